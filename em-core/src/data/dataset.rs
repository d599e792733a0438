//! Rows packed into blocks, once.

use std::sync::Arc;

use super::groups::{Groups, refusal};
use super::packed::{Packed, rows_of};
use super::storage::TILE;
use super::{BLOCK_ROWS, Block, Rows, padded};
use crate::{Error, MAX_COMPONENTS, Real, Result};

/// The label of a row whose component is unknown.
pub(crate) const UNLABELLED: u32 = u32::MAX;

/// Checked rows in the layout that the kernels read. Build one to fit the same data many times.
///
/// Rows of weight 0 are left out, and rows that miss the same cells are put together.
/// A clone shares the cells.
///
/// ```
/// use em_core::{Dataset, Rows};
///
/// let data = Dataset::new(Rows::from(&[1.0, 2.0, 4.0]).weighted(&[2.0, 0.0, 1.0]))?;
/// assert_eq!(data.n_rows(), 2);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Dataset<F = f64> {
    packed: Arc<Packed<F>>,
    weights: Option<Arc<[F]>>,
    pub(super) is_relative: bool,
    labels: Option<Arc<[u32]>>,
    first_row: usize,
}

impl<F: Real> std::fmt::Debug for Dataset<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Dataset")
            .field("n_rows", &self.n_rows())
            .field("n_columns", &self.n_columns())
            .finish_non_exhaustive()
    }
}

impl<F: Real> Dataset<F> {
    /// Checks and packs `rows`.
    pub fn new<'a>(rows: impl Into<Rows<'a, F>>) -> Result<Self> {
        let rows = rows.into();
        Self::of(Packed::copied(&rows, rows.weighty()?)?, &rows)
    }

    /// The `packed` cells, with the weights and labels of `rows`.
    pub(super) fn of(packed: Packed<F>, rows: &Rows<F>) -> Result<Self> {
        let is_relative = rows.has_relative_weights();
        let mut data =
            Self { packed: Arc::new(packed), weights: None, is_relative, labels: None, first_row: 0 };
        if let Some(weights) = rows.weights {
            data = data.with_weights(|row| weights[data.row_number(row)]);
        }
        if let Some(labels) = rows.labels {
            if let Some(row) = labels.iter().position(|&label| label >= Some(MAX_COMPONENTS)) {
                return Err(Error::Label { row, label: labels[row].unwrap_or_default(), k: MAX_COMPONENTS });
            }
            data = data.with_labels(|row| labels[data.row_number(row)]);
        }
        Ok(data)
    }

    /// Numbers the rows from `first_row`, for a piece of a larger whole. The numbers appear in
    /// errors and decide which rows a sample takes.
    pub fn starting_at(self, first_row: usize) -> Self {
        Self { first_row, ..self }
    }

    /// The number of rows whose weight is above 0.
    pub fn n_rows(&self) -> usize {
        self.packed.n_rows
    }

    /// The number of columns.
    pub fn n_columns(&self) -> usize {
        self.packed.n_columns
    }

    /// One cell. Rows are in the dataset's own order.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> f64 {
        self.packed.cell(row, column).wide()
    }

    /// The cells of one row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        self.block(row / BLOCK_ROWS).columns().map(move |column| column[row % BLOCK_ROWS].wide())
    }

    /// Sets `out` to the rows of one block and its padding, one row after another.
    pub(crate) fn copy_rows(&self, index: usize, out: &mut Vec<f64>) {
        let (block, d) = (self.block(index), self.n_columns());
        out.resize(block.cells().len(), 0.0);
        // A few rows at a time, so that each line that is read is used up.
        for (first, rows) in (0..).step_by(TILE).zip(out.chunks_exact_mut(TILE * d)) {
            for (column, cells) in block.columns().enumerate() {
                cells[first..][..TILE]
                    .iter()
                    .enumerate()
                    .for_each(|(row, x)| rows[row * d + column] = x.wide());
            }
        }
    }

    /// The weight of one row.
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row].wide())
    }

    /// The weight that counts as one observation, as in [`Summary::unit`](crate::Summary::unit).
    pub(crate) fn unit(&self) -> f64 {
        match &self.weights {
            Some(weights) if self.is_relative => crate::simd::sum(weights) / weights.len() as f64,
            _ => 1.0,
        }
    }

    /// The known component of one row.
    pub fn label(&self, row: usize) -> Option<usize> {
        self.labels
            .as_ref()
            .map(|labels| labels[row])
            .filter(|&label| label != UNLABELLED)
            .map(|label| label as usize)
    }

    /// The caller's number for one row.
    pub fn row_number(&self, row: usize) -> usize {
        self.first_row + self.packed.order.as_ref().map_or(row, |order| order[row])
    }

    /// The caller's number for a `row` of a block. Padding has that of the row it repeats.
    pub(crate) fn row_number_in(&self, block: usize, row: usize) -> usize {
        let rows = self.rows_of(block);
        self.row_number(rows.start + row.min(rows.len() - 1))
    }

    /// Each block in turn.
    pub fn blocks(&self) -> impl Iterator<Item = Block<'_, F>> {
        (0..self.n_blocks()).map(|index| self.block(index))
    }

    /// The groups that its last column tells.
    pub(crate) fn groups(&self) -> Result<&Groups<F>> {
        let groups = self.packed.groups.get_or_init(|| Groups::of(self)).as_ref();
        groups.map_err(|&row| {
            refusal(self, [row, self.n_columns() - 1], "a group, as a number that is held exactly")
        })
    }

    pub(crate) fn n_blocks(&self) -> usize {
        self.packed.blocks.len()
    }

    /// The rows that a block holds, without its padding.
    pub(crate) fn rows_of(&self, index: usize) -> std::ops::Range<usize> {
        rows_of(index, self.n_rows())
    }

    #[inline]
    pub(crate) fn block(&self, index: usize) -> Block<'_, F> {
        let (rows, (has_missing, memo)) = (self.rows_of(index), &self.packed.blocks[index]);
        let len = padded::<F>(rows.len());
        let cells = &self.packed.cells[rows.start * self.n_columns()..][..len * self.n_columns()];
        Block::new(cells, len, *has_missing, Some(memo))
    }

    pub(crate) fn weights_of(&self, index: usize) -> Option<&[F]> {
        self.weights.as_ref().map(|weights| &weights[self.rows_of(index)])
    }

    pub(crate) fn labels_of(&self, index: usize) -> Option<&[u32]> {
        self.labels.as_ref().map(|labels| &labels[self.rows_of(index)])
    }

    /// The same cells with other weights.
    pub(crate) fn with_weights(&self, mut weight: impl FnMut(usize) -> f64) -> Self {
        Self { weights: Some((0..self.n_rows()).map(|row| F::of(weight(row))).collect()), ..self.clone() }
    }

    /// The same cells with other labels.
    pub(crate) fn with_labels(&self, label: impl Fn(usize) -> Option<usize>) -> Self {
        let code = |row| label(row).map_or(UNLABELLED, |label| label as u32);
        Self { labels: Some((0..self.n_rows()).map(code).collect()), ..self.clone() }
    }

    /// The same cells with no labels.
    pub(crate) fn unlabelled(&self) -> Self {
        Self { labels: None, ..self.clone() }
    }

    /// Some of the rows, in the order given, with the weights given and no labels.
    pub(crate) fn subset(&self, rows: &[(usize, f64)]) -> Self {
        let packed = self.packed.subset(&Vec::from_iter(rows.iter().map(|row| row.0)));
        let weights =
            rows.iter().any(|row| row.1 != 1.0).then(|| rows.iter().map(|row| F::of(row.1)).collect());
        Self { packed: Arc::new(packed), weights, is_relative: false, labels: None, first_row: 0 }
    }
}
