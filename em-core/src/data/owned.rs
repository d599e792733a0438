//! Rows that are gathered in one buffer.

use std::any::Any;
use std::ops::Range;

use super::packed::Packed;
use super::{Dataset, Rows};
use crate::{Real, Result};

/// What [`Rows`] borrows, owned. It becomes a [`Dataset`] with no second copy of its cells.
///
/// ```
/// use em_core::OwnedRows;
///
/// let rows = OwnedRows { values: vec![0.5, 1.0, 2.5, 3.0], width: 2, ..OwnedRows::default() };
/// assert_eq!(rows.pack()?.cell(1, 0), 2.5);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct OwnedRows<F = f64> {
    /// One row after another.
    pub values: Vec<F>,
    /// The number of columns.
    pub width: usize,
    /// Any [labels](Rows::labelled).
    pub labels: Option<Vec<Option<usize>>>,
    /// Any [weights](Rows::weighted).
    pub weights: Option<Vec<f64>>,
    /// Whether whole weights are [relative](Rows::relative) too.
    pub is_relative: bool,
}

impl<F: Real> OwnedRows<F> {
    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.values.len() / self.width.max(1)
    }

    /// The rows, borrowed.
    pub fn rows(&self) -> Rows<'_, F> {
        let rows = Rows::row_major(&self.values, self.width);
        let rows = self.weights.as_ref().map_or(rows, |weights| rows.weighted(weights));
        let rows = if self.is_relative { rows.relative() } else { rows };
        self.labels.as_ref().map_or(rows, |labels| rows.labelled(labels))
    }

    /// Appends some `rows` of `other`, whose shape it takes. It panics if there are no such rows.
    pub fn extend(&mut self, other: &Self, rows: Range<usize>) {
        (self.width, self.is_relative) = (other.width, other.is_relative);
        self.values.extend(&other.values[rows.start * other.width..rows.end * other.width]);
        if let Some(labels) = &other.labels {
            self.labels.get_or_insert_default().extend(&labels[rows.clone()]);
        }
        if let Some(weights) = &other.weights {
            self.weights.get_or_insert_default().extend(&weights[rows]);
        }
    }

    /// The same in the precision `G`.
    pub fn cast<G: Real>(self) -> OwnedRows<G> {
        let Self { values, width, labels, weights, is_relative } = self;
        OwnedRows { values: converted(values), width, labels, weights, is_relative }
    }

    /// Checks and packs the rows, as [`Dataset::new`] would.
    pub fn pack(mut self) -> Result<Dataset<F>> {
        let kept = self.rows().weighty()?;
        let packed = Packed::in_place(std::mem::take(&mut self.values), self.width, kept)?;
        Dataset::of(packed, &self.rows())
    }
}

/// `values` in the precision `G`. They are given up from the end, in parts, so that both are never held in full.
fn converted<F: Real, G: Real>(mut values: Vec<F>) -> Vec<G> {
    const PARTS: usize = 8;
    if let Some(same) = (&mut values as &mut dyn Any).downcast_mut() {
        return std::mem::take(same);
    }
    let mut all = vec![G::zero(); values.len()];
    for part in all.rchunks_mut(values.len() / PARTS + 1) {
        let taken = values.drain(values.len() - part.len()..);
        part.iter_mut().zip(taken).for_each(|(out, value)| *out = G::of(value.wide()));
        values.shrink_to_fit();
    }
    all
}
