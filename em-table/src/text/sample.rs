//! The first rows of a file, from which its layout is judged.

use std::collections::BTreeMap;

use em_families::text::trim;

use super::records::Records;
use crate::cell::{Class, classify};
use crate::{Error, Kind, MAX_COLUMNS, Options, Result};

pub(super) struct Row {
    pub cells: Vec<String>,
    pub classes: Vec<Class>,
    pub line: u64,
    /// The byte after it.
    pub end: usize,
    pub starts_with_quote: bool,
}

impl Row {
    /// A cell without its padding, empty beyond the end of the row.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| trim(cell))
    }

    pub fn class(&self, column: usize) -> Class {
        self.classes.get(column).copied().unwrap_or(Class::Missing)
    }

    /// The number of cells that are not empty.
    pub fn filled(&self) -> usize {
        (0..self.cells.len()).filter(|&i| !self.cell(i).is_empty()).count()
    }

    /// The number of cells up to the last one that is not empty.
    pub fn extent(&self) -> usize {
        (0..self.cells.len()).rfind(|&i| !self.cell(i).is_empty()).map_or(0, |i| i + 1)
    }

    pub fn has(&self, class: Class) -> bool {
        self.classes.contains(&class)
    }

    /// Whether the row is a `#` comment, and does not start with `# of rooms`, `#N/A` or `#ff0000`.
    pub fn is_comment(&self) -> bool {
        let is_set_off =
            self.cell(0).split(' ').next().is_some_and(|word| word.bytes().all(|byte| byte == b'#'));
        let is_data = self.class(0) != Class::Word || self.has(Class::Number);
        self.cell(0).starts_with('#') && !self.cell(0).starts_with("# of ") && (is_set_off || !is_data)
    }
}

/// The first rows that are not empty.
pub(super) fn read(bytes: &[u8], separator: u8, limit: usize, options: &Options) -> Result<Vec<Row>> {
    let mut records = Records::new(bytes, separator, 1);
    let (mut rows, mut counted) = (Vec::new(), 0);
    while counted < limit && records.advance() {
        if records.record.len() > MAX_COLUMNS + 1 {
            return Err(Error::TooManyColumns { found: records.record.len() as u64 });
        }
        let cells: Vec<String> =
            records.record.iter().map(|cell| String::from_utf8_lossy(cell).into()).collect();
        let row = Row {
            classes: cells.iter().map(|cell| classify(cell, options)).collect(),
            cells,
            line: records.line,
            end: records.end() + usize::from(bytes[records.end() - 1..].starts_with(b"\r\n")),
            starts_with_quote: records.written().starts_with(b"\""),
        };
        counted += usize::from(!row.is_comment() && !records.is_empty());
        rows.extend((!records.is_empty()).then_some(row));
    }
    Ok(rows)
}

/// The commonest number of cells in the later half of the rows, which a title cannot sway.
pub(super) fn usual_length(rows: &[Row]) -> Option<usize> {
    let mut lengths: Vec<_> =
        rows.iter().filter(|row| !row.is_comment()).map(|row| row.cells.len()).collect();
    if lengths.is_empty() {
        lengths.extend(rows.last().map(|row| row.cells.len()));
    }
    let mut counts = BTreeMap::new();
    for (i, &length) in lengths.iter().enumerate() {
        let (later, all) = counts.entry(length).or_insert((0, 0));
        *later += usize::from(2 * i + 2 >= lengths.len());
        *all += 1;
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(length, _)| length)
}

pub(super) fn kind(rows: &[Row], column: usize) -> Kind {
    Kind::of(rows.iter().map(|row| (row.class(column), row.cell(column))))
}
