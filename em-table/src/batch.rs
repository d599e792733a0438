//! Rows that have been read.

use std::fmt;

/// Where a row is in its file, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The line of a text file on which the row starts.
    Line(u64),
    /// The row of a binary file.
    Row(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
        }
    }
}

/// Consecutive rows of the selected columns. Methods panic on a row or column that is out of range.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    width: usize,
    pub(crate) values: Vec<f64>,
    text_width: usize,
    text: String,
    text_ends: Vec<usize>,
    pub(crate) places: Vec<Place>,
}

impl Batch {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.places.len()
    }

    /// The number of columns that were read as numbers or levels.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The numbers and levels, row after row. NaN marks a missing cell.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Moves the values out without copying them. [`text`](Self::text) and [`place`](Self::place) still work.
    pub fn take_values(&mut self) -> Vec<f64> {
        self.width = 0;
        std::mem::take(&mut self.values)
    }

    /// The numbers and levels of one row.
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }

    /// The numbers or levels of one column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        assert!(column < self.width, "column {column} of {}", self.width);
        self.values.chunks_exact(self.width).map(move |row| row[column])
    }

    /// Removes a column of values in place, and returns it.
    pub fn remove_column(&mut self, column: usize) -> Vec<f64> {
        let removed = self.column(column).collect();
        self.drop_column(column);
        removed
    }

    pub(crate) fn drop_column(&mut self, column: usize) {
        let mut positions = (0..self.width).cycle();
        self.values.retain(|_| positions.next() != Some(column));
        self.width -= 1;
    }

    /// A cell as written. `column` counts the verbatim columns only.
    pub fn text(&self, row: usize, column: usize) -> &str {
        assert!(column < self.text_width, "verbatim column {column} of {}", self.text_width);
        let cell = row * self.text_width + column;
        let start = cell.checked_sub(1).map_or(0, |previous| self.text_ends[previous]);
        &self.text[start..self.text_ends[cell]]
    }

    /// Where a row is in the file, for messages.
    pub fn place(&self, row: usize) -> Place {
        self.places[row]
    }

    pub(crate) fn new(selection: &crate::Selection) -> Self {
        Self { width: selection.values.len(), text_width: selection.verbatim.len(), ..Self::default() }
    }

    pub(crate) fn push_text(&mut self, text: &str) {
        self.text.push_str(text);
        self.text_ends.push(self.text.len());
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.values.extend(&other.values);
        self.text_ends.extend(other.text_ends.iter().map(|end| self.text.len() + end));
        self.text.push_str(&other.text);
        self.places.extend(&other.places);
    }
}
