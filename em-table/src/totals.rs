//! Recognises totals and averages at the foot of a table, which would pass for observations.

use crate::{Batch, Error, Place, Result, Selection};

const LABELS: [&str; 8] = ["total", "totals", "grand total", "sum", "average", "avg", "mean", "median"];

/// The foot of a table is its last so many lines, but no more than its later half.
const FOOT_LINES: u64 = 8;

/// A sum is off by no more than this share. It is so many times any of its terms, since small counts add up by chance.
const ROUNDING: f64 = 1e-4;
const STANDS_OUT: f64 = 4.0;

/// Whether a cell labels its row as a summary of the others.
pub(crate) fn is_label(cell: &[u8]) -> bool {
    let word = cell.trim_ascii();
    LABELS.iter().any(|label| label.as_bytes().eq_ignore_ascii_case(word.strip_suffix(b":").unwrap_or(word)))
}

#[derive(Default)]
pub(crate) struct Foot {
    /// The first line that has such a label. If that lies above the foot, the word is a level like any other.
    pub labelled: Option<u64>,
    /// The last line that holds the sums of those above it.
    summing: Option<u64>,
    /// The first and the last line with a number. Only text comes from spreadsheets.
    lines: Option<(u64, u64)>,
    /// For each column of numbers, its position in a row, its sum and its largest magnitude.
    columns: Vec<(usize, f64, f64)>,
}

impl Foot {
    pub fn new(selection: &Selection) -> Self {
        let numeric = (0..selection.values.len()).filter(|&i| selection.values[i].1.is_none());
        Self { columns: numeric.map(|i| (i, 0.0, 0.0)).collect(), ..Self::default() }
    }

    pub fn add(&mut self, batch: &Batch) {
        for (values, place) in batch.values.chunks_exact(batch.width().max(1)).zip(&batch.places) {
            let Place::Line(line) = *place else { return };
            let mut filled = self.columns.iter().filter(|column| !values[column.0].is_nan());
            if filled.clone().all(|&(i, sum, _)| (values[i] - sum).abs() <= ROUNDING * sum.abs())
                && filled.any(|&(i, _, largest)| values[i].abs() > STANDS_OUT * largest)
            {
                self.summing = Some(line);
            }
            for (i, sum, largest) in self.columns.iter_mut().filter(|column| !values[column.0].is_nan()) {
                (*sum, *largest) = (*sum + values[*i], largest.max(values[*i].abs()));
                self.lines = Some((self.lines.map_or(line, |lines| lines.0), line));
            }
        }
    }

    pub fn check(&self) -> Result<()> {
        let Some((first, last)) = self.lines else { return Ok(()) };
        let is_in_foot = |&line: &u64| line + FOOT_LINES > last && 2 * line > first + last;
        let line = self.labelled.into_iter().chain(self.summing).filter(is_in_foot).min();
        line.map_or(Ok(()), |line| Err(Error::Totals { line }))
    }
}
