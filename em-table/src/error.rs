//! What can go wrong in reading a table.

use crate::{Flaw, MAX_COLUMNS, MAX_LEVELS, MAX_ROW_BYTES, Place, printable, quoted};

/// The result of reading a table.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a table cannot be read. Messages are safe to print, and leave the file's name to the caller.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(
    missing_docs,
    reason = "each variant's message explains its fields, in which lines and columns count from 1"
)]
pub enum Error {
    /// The input could not be opened, read or decompressed.
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// There is no data.
    #[error("the file has no rows of data")]
    NoRows,

    /// The file is of a kind that is not read.
    #[error("this is {what}; {remedy}")]
    Unsupported { what: &'static str, remedy: &'static str },

    /// A binary file contradicts its format or its own header.
    #[error("the {format} file is damaged or incomplete ({}); export it again", printable(detail))]
    Damaged { format: &'static str, detail: String },

    /// A chosen cell cannot be read in the way that was asked.
    #[error("{place}, column {}: {} {flaw}", quoted(column), quoted(value))]
    BadCell { place: Place, column: String, value: String, flaw: Flaw },

    /// The first row is numbers that may be names.
    #[error("line {line} may be a header of numbers or the first row of data; give --header or --no-header")]
    Header { line: u64 },

    /// A row has too few cells.
    #[error(
        "line {line} has {found} of the table's {expected} cells and ends before column {}: {}; \
         complete the row, with NA for missing cells, or remove it",
        quoted(column),
        quoted(row)
    )]
    ShortRow { line: u64, found: usize, expected: usize, column: String, row: String },

    /// A row has a value beyond the last column.
    #[error(
        "line {line} has {} in column {column}, but the table ends at column {expected}; \
         remove the cell, put quotes around a cell that holds the separator, or give --separator",
        quoted(value)
    )]
    LongRow { line: u64, column: usize, expected: usize, value: String },

    /// A quoted cell runs over other rows.
    #[error("line {line} opens a quote that would swallow the rows below it; close it or remove it")]
    OpenQuote { line: u64 },

    /// A row at the foot sums up the others.
    #[error("line {line} is a totals row or an average, not an observation; remove it")]
    Totals { line: u64 },

    /// No column has the name.
    #[error("there is no column {}; the nearest name is {}", quoted(name), quoted(nearest))]
    NoSuchColumn { name: String, nearest: String },

    /// Several columns match the name equally well.
    #[error("{} matches both column {first} and column {second}; rename one of them", quoted(name))]
    AmbiguousColumn { name: String, first: usize, second: usize },

    /// A modelled Parquet column holds several values in each row.
    #[error("column {} holds lists; give each element a column of its own, or leave it out", quoted(column))]
    ListColumn { column: String },

    /// The file has more than [`MAX_COLUMNS`] columns.
    #[error("the table has {found} columns and the limit is {MAX_COLUMNS}; each observation must be a row")]
    TooManyColumns { found: u64 },

    /// A row is longer than [`MAX_ROW_BYTES`].
    #[error("line {line} is longer than {} MiB; look for an unclosed quote", MAX_ROW_BYTES >> 20)]
    RowTooLong { line: u64 },

    /// A column that is read as levels has more than [`MAX_LEVELS`] of them.
    #[error("column {} has more than {MAX_LEVELS} distinct values; leave it out", quoted(column))]
    TooManyLevels { column: String },
}
