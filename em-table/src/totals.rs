//! Recognises a totals row at the foot of a table, which would pass for an extreme observation.

use crate::{Batch, Place, Selection};

/// Whether a cell labels its row as a summary of the others.
pub(crate) fn is_label(cell: &[u8]) -> bool {
    let word = cell.trim_ascii();
    let word = word.strip_suffix(b":").unwrap_or(word);
    ["total", "totals", "grand total", "sum"].iter().any(|label| label.as_bytes().eq_ignore_ascii_case(word))
}

/// Running sums of the numeric columns, for a totals row that has no label.
pub(crate) struct Sums {
    columns: Vec<Sum>,
    last_row: Option<Place>,
}

/// `sum` and `largest` cover the rows above `last`.
#[derive(Default)]
struct Sum {
    position: usize,
    sum: f64,
    largest: f64,
    last: f64,
}

impl Sums {
    pub fn new(selection: &Selection) -> Self {
        let numeric = selection.values.iter().enumerate().filter(|(_, (_, levels))| levels.is_none());
        let columns = numeric.map(|(position, _)| Sum { position, ..Sum::default() }).collect();
        Self { columns, last_row: None }
    }

    pub fn add(&mut self, batch: &Batch) {
        for row in (0..batch.rows()).map(|row| batch.row(row)) {
            for column in &mut self.columns {
                let above = std::mem::replace(&mut column.last, row[column.position]);
                if !above.is_nan() {
                    column.sum += above;
                    column.largest = column.largest.max(above.abs());
                }
            }
        }
        self.last_row = batch.rows().checked_sub(1).map(|row| batch.place(row)).or(self.last_row);
    }

    /// The last row so far, if each of its numbers is the sum of those above.
    pub fn totals_row(&self) -> Option<Place> {
        let mut filled = self.columns.iter().filter(|column| !column.last.is_nan());
        let adds_up =
            filled.clone().all(|column| (column.last - column.sum).abs() <= 1e-4 * column.sum.abs());
        // Small counts add up by chance.
        let stands_out = filled.any(|column| column.last.abs() > 4.0 * column.largest);
        self.last_row.filter(|_| adds_up && stands_out)
    }
}
