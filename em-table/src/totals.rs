//! Recognises a totals row at the foot of a table, which would pass for an extreme observation.

use crate::{Batch, Error, Place, Result, Selection};

/// Whether a cell labels its row as a summary of the others.
pub(crate) fn is_label(cell: &[u8]) -> bool {
    let word = cell.trim_ascii();
    let word = word.strip_suffix(b":").unwrap_or(word);
    ["total", "totals", "grand total", "sum"].iter().any(|label| label.as_bytes().eq_ignore_ascii_case(word))
}

/// Running sums of the columns, for a totals row that has no label.
#[derive(Default)]
pub(crate) struct Sums {
    /// The positions in a row of the numbers, as opposed to levels.
    numeric: Vec<usize>,
    last: Vec<f64>,
    last_place: Option<Place>,
    /// The sum and the largest magnitude in each column, above the last row.
    sums: Vec<f64>,
    largest: Vec<f64>,
}

impl Sums {
    pub fn new(selection: &Selection) -> Self {
        let zeros = vec![0.0; selection.values.len()];
        let numeric = (0..zeros.len()).filter(|&i| selection.values[i].1.is_none()).collect();
        Self { numeric, last: zeros.clone(), last_place: None, sums: zeros.clone(), largest: zeros }
    }

    pub fn add(&mut self, batch: &Batch) {
        let Some(last) = batch.rows().checked_sub(1).filter(|_| !self.numeric.is_empty()) else { return };
        for row in std::iter::once(&self.last[..]).chain((0..last).map(|row| batch.row(row))) {
            for ((&value, sum), largest) in row.iter().zip(&mut self.sums).zip(&mut self.largest) {
                *sum += if value.is_nan() { 0.0 } else { value };
                *largest = if value.abs() > *largest { value.abs() } else { *largest };
            }
        }
        self.last.copy_from_slice(batch.row(last));
        self.last_place = Some(batch.place(last));
    }

    /// Fails, once, if each number in the last row is the sum of those above.
    pub fn finish(&mut self) -> Result<()> {
        let mut filled = self.numeric.iter().copied().filter(|&i| !self.last[i].is_nan());
        let adds_up =
            filled.clone().all(|i| (self.last[i] - self.sums[i]).abs() <= 1e-4 * self.sums[i].abs());
        // Small counts add up by chance.
        let stands_out = filled.any(|i| self.last[i].abs() > 4.0 * self.largest[i]);
        match self.last_place.take() {
            // Only text comes from spreadsheets.
            Some(Place::Line(line)) if adds_up && stands_out => Err(Error::Totals { line }),
            _ => Ok(()),
        }
    }
}
