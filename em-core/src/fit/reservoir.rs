//! A bounded sample of a stream, by priority sampling (Duffield, Lund and Thorup 2007).

use serde::{Deserialize, Serialize};

use crate::random::uniform;
use crate::{Dataset, Real, Result, Rows};

/// The most rows that are kept, if they have at most so many cells, and the least that this may be.
const MOST_ROWS: usize = 1 << 14;
const MOST_CELLS: usize = 1 << 21;
const LEAST_ROWS: usize = 1 << 11;

/// The rows that online EM keeps: all of the first, and then a sample that favours those that surprised it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Reservoir {
    rows: Vec<Entry>,
    /// One row after another.
    cells: Vec<f64>,
    /// A row is kept while its priority is above this.
    bar: f64,
    /// The rows that it was offered.
    offered: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Entry {
    weight: f64,
    label: Option<usize>,
    /// Its weight × its importance, and that over a uniform number.
    size: f64,
    priority: f64,
}

impl Reservoir {
    /// The most rows of so many `columns` that it holds.
    pub fn capacity(columns: usize) -> usize {
        (MOST_CELLS / columns).clamp(LEAST_ROWS, MOST_ROWS)
    }

    /// Whether it has every row that it was offered.
    pub fn is_whole(&self) -> bool {
        self.bar == 0.0
    }

    /// Offers each row of `batch`. Its chance grows with its weight and its `importance`.
    pub fn offer<F: Real>(&mut self, batch: &Dataset<F>, seed: u64, importance: impl Fn(usize) -> f64) {
        for row in 0..batch.n_rows() {
            let (weight, label) = (batch.weight(row), batch.label(row));
            let size = weight * importance(row);
            let priority = size / (1.0 - uniform(seed, self.offered + row));
            if priority > self.bar {
                self.rows.push(Entry { weight, label, size, priority });
                self.cells.extend(batch.row(row));
            }
            if self.rows.len() > Self::capacity(batch.n_columns()) {
                self.halve(batch.n_columns());
            }
        }
        self.offered += batch.n_rows();
    }

    fn halve(&mut self, width: usize) {
        let mut priorities: Vec<f64> = self.rows.iter().map(|row| row.priority).collect();
        self.bar = *priorities.select_nth_unstable_by(self.rows.len() / 2, f64::total_cmp).1;
        let kept = self.cells.chunks_exact(width).zip(&self.rows).filter(|(_, row)| row.priority > self.bar);
        self.cells = kept.flat_map(|(cells, _)| cells).copied().collect();
        self.rows.retain(|row| row.priority > self.bar);
    }

    /// The weight that each row stands for.
    pub fn weights(&self) -> Vec<f64> {
        self.rows.iter().map(|row| row.weight * (self.bar / row.size).max(1.0)).collect()
    }

    /// Its rows. Those of a sample count as no more observations than they are, and so do any whose weights are relative.
    pub fn dataset(&self, is_relative: bool) -> Result<Dataset> {
        let (weights, labels): (_, Vec<_>) =
            (self.weights(), self.rows.iter().map(|row| row.label).collect());
        let mut rows = Rows::row_major(&self.cells, self.cells.len() / self.rows.len().max(1));
        if weights.iter().any(|&weight| weight != 1.0) {
            rows = rows.weighted(&weights);
        }
        if labels.iter().any(Option::is_some) {
            rows = rows.labelled(&labels);
        }
        Dataset::new(if is_relative || !self.is_whole() { rows.relative() } else { rows })
    }
}
