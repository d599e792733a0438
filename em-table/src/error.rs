//! What can go wrong in reading a table.

use crate::{Flaw, MAX_COLUMNS, MAX_LEVELS, MAX_ROW_BYTES, Place, printable, quoted};

/// The result of reading a table.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table cannot be read. Messages are safe to print, and leave the file's name to the caller.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input could not be opened, read or decompressed.
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// There is no data.
    #[error("the file has no rows of data")]
    NoRows,

    /// The file is of a kind that is not read.
    #[error("this is {what}; {remedy}")]
    Unsupported {
        /// What the file is.
        what: &'static str,
        /// How to get a file that can be read.
        remedy: &'static str,
    },

    /// A binary file contradicts its format or its own header.
    #[error("the {format} file is damaged or incomplete ({}); export it again", printable(detail))]
    Damaged {
        /// The name of the format.
        format: &'static str,
        /// What is wrong with the file.
        detail: String,
    },

    /// A chosen cell cannot be read in the way that was asked.
    #[error("{place}, column {}: {} {flaw}", quoted(column), quoted(value))]
    BadCell {
        /// The cell's row.
        place: Place,
        /// The name of the cell's column.
        column: String,
        /// The cell as written.
        value: String,
        /// What is wrong with it.
        flaw: Flaw,
    },

    /// A row has too few cells.
    #[error(
        "line {line} has {found} of the table's {expected} cells and ends before column {}: {}; \
         complete the row, with NA for missing cells, or remove it",
        quoted(column),
        quoted(row)
    )]
    ShortRow {
        /// The row's line.
        line: u64,
        /// The cells in the row.
        found: usize,
        /// The columns in the table.
        expected: usize,
        /// The name of the first column without a cell.
        column: String,
        /// The row as written.
        row: String,
    },

    /// A row has a value beyond the last column.
    #[error(
        "line {line} has {} in column {column}, but the table ends at column {expected}; \
         remove the cell, or put quotes around a cell that holds the separator",
        quoted(value)
    )]
    LongRow {
        /// The row's line.
        line: u64,
        /// The position of the extra cell, from 1.
        column: usize,
        /// The columns in the table.
        expected: usize,
        /// The extra cell.
        value: String,
    },

    /// A quoted cell runs to the end of the file.
    #[error("line {line} opens a quote that is never closed; close it or remove it")]
    OpenQuote {
        /// The line on which the row starts.
        line: u64,
    },

    /// The last row sums up the others.
    #[error("line {line} is a totals row, not an observation; remove it")]
    Totals {
        /// The row's line.
        line: u64,
    },

    /// No column has the name.
    #[error("there is no column {}; the nearest name is {}", quoted(name), quoted(nearest))]
    NoSuchColumn {
        /// The name that was asked for.
        name: String,
        /// The most similar name in the file.
        nearest: String,
    },

    /// Several columns match the name equally well.
    #[error("{} matches both column {first} and column {second}; rename one of them", quoted(name))]
    AmbiguousColumn {
        /// The name that was asked for.
        name: String,
        /// The position of one match, from 1.
        first: usize,
        /// The position of another.
        second: usize,
    },

    /// A chosen Parquet column holds several values in each row.
    #[error("column {} holds lists; give each element a column of its own, or leave it out", quoted(column))]
    ListColumn {
        /// The column's name.
        column: String,
    },

    /// The file has more than [`MAX_COLUMNS`] columns.
    #[error("the table has {found} columns and the limit is {MAX_COLUMNS}; each observation must be a row")]
    TooManyColumns {
        /// The columns in the file.
        found: u64,
    },

    /// A row is longer than [`MAX_ROW_BYTES`].
    #[error("line {line} is longer than {} MiB; look for an unclosed quote", MAX_ROW_BYTES >> 20)]
    RowTooLong {
        /// The line on which the row starts.
        line: u64,
    },

    /// A column that is read as levels has more than [`MAX_LEVELS`] of them.
    #[error("column {} has more than {MAX_LEVELS} distinct values; leave it out", quoted(column))]
    TooManyLevels {
        /// The column's name.
        column: String,
    },
}
