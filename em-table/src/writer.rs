//! Rows to CSV.

use std::io::{self, Write};

use rayon::prelude::*;

use crate::cell::is_number;
use crate::{Dialect, printable};

/// The rows that one thread formats at a time, and the pieces held in memory at once.
const PIECE_ROWS: usize = 1024;
const PIECES: usize = 32;

/// Writes CSV that is safe to open in a spreadsheet or print to a terminal.
///
/// ```
/// use em_table::{Dialect, Writer};
///
/// let (names, shares) = (["a, b", "=1+1"], [0.1, f64::NAN]);
/// let mut out = Vec::new();
/// let mut writer = Writer::new(&mut out, Dialect::default());
/// writer.header(["name", "group", "share"])?;
/// writer.rows(2, |i, row| {
///     row.text(names[i]);
///     row.integer(i + 1);
///     row.float(shares[i]);
/// })?;
/// assert_eq!(out, b"name,group,share\n\"a, b\",1,0.1\n'=1+1,2,\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Writer<W> {
    out: W,
    dialect: Dialect,
}

impl<W: Write> Writer<W> {
    /// Writes to `out` in large pieces and flushes it after each call, so it needs no buffer.
    pub fn new(out: W, dialect: Dialect) -> Self {
        Self { out, dialect }
    }

    /// Writes a row of column names.
    pub fn header(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        let mut row = Row::new(self.dialect);
        names.into_iter().for_each(|name| row.text(name.as_ref()));
        row.end();
        self.out.write_all(&row.bytes)?;
        self.out.flush()
    }

    /// Writes `count` rows in order. `fill` adds the cells of row `i`, and runs on several threads.
    pub fn rows(&mut self, count: usize, fill: impl Fn(usize, &mut Row) + Sync) -> io::Result<()> {
        let dialect = self.dialect;
        let format = |&first: &usize| {
            let mut row = Row::new(dialect);
            for i in first..count.min(first + PIECE_ROWS) {
                fill(i, &mut row);
                row.end();
            }
            row.bytes
        };
        for firsts in (0..count).step_by(PIECE_ROWS).collect::<Vec<_>>().chunks(PIECES) {
            let pieces: Vec<_> = firsts.par_iter().map(format).collect();
            pieces.iter().try_for_each(|piece| self.out.write_all(piece))?;
        }
        self.out.flush()
    }
}

/// A row of output, to which cells are added from left to right.
pub struct Row {
    /// Finished rows, then this row's cells, each followed by a separator.
    bytes: Vec<u8>,
    start: usize,
    dialect: Dialect,
}

impl Row {
    /// Adds text, quoted where needed. Control codes are escaped, except tabs and line breaks, and text that a
    /// spreadsheet would run as a formula gets an apostrophe in front.
    pub fn text(&mut self, text: &str) {
        let is_formula =
            matches!(text.trim().as_bytes(), [b'=' | b'+' | b'-' | b'@', _, ..]) && !is_number(text);
        // A spreadsheet may split on another separator, and find a formula after it.
        let needs_quotes = text.contains([char::from(self.dialect.separator), '"', '\n', '\t'])
            || (text.contains([',', ';']) && !is_number(text))
            || (text.is_empty() && self.dialect.separator == b' ');
        self.bytes.extend(needs_quotes.then_some(b'"'));
        self.bytes.extend(is_formula.then_some(b'\''));
        for part in text.split_inclusive(['"', '\n', '\t']) {
            let body = part.strip_suffix("\r\n").unwrap_or(part.trim_end_matches(['\n', '\t']));
            self.bytes.extend(printable(body).as_bytes());
            self.bytes.extend(&part.as_bytes()[body.len()..]);
            self.bytes.extend(part.ends_with('"').then_some(b'"'));
        }
        self.bytes.extend(needs_quotes.then_some(b'"'));
        self.bytes.push(self.dialect.separator);
    }

    /// Adds a whole number.
    pub fn integer(&mut self, value: impl itoa::Integer) {
        self.plain(itoa::Buffer::new().format(value));
    }

    /// Adds a number in the shortest form that reads back exactly. NaN becomes an empty cell, or `NA` between
    /// spaces.
    pub fn float(&mut self, value: f64) {
        let mut buffer = zmij::Buffer::new();
        match (value.is_nan(), self.dialect) {
            (true, Dialect { separator: b' ', .. }) => self.plain("NA"),
            (true, _) => self.plain(""),
            (_, Dialect { decimal_comma: true, .. }) => self.text(&buffer.format(value).replace('.', ",")),
            _ => self.plain(buffer.format(value)),
        }
    }

    fn new(dialect: Dialect) -> Self {
        Self { bytes: Vec::new(), start: 0, dialect }
    }

    fn plain(&mut self, cell: &str) {
        self.bytes.extend_from_slice(cell.as_bytes());
        self.bytes.push(self.dialect.separator);
    }

    fn end(&mut self) {
        self.bytes.truncate(self.bytes.len().saturating_sub(1).max(self.start));
        // Readers skip a blank line, which would shift the rows below it.
        if self.bytes.len() == self.start {
            self.bytes.extend(b"NA");
        }
        self.bytes.push(b'\n');
        self.start = self.bytes.len();
    }
}
