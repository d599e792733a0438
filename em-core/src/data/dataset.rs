//! Rows packed into blocks, once.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::groups::{Groups, refusal};
use super::storage::TILE;
use super::{BLOCK_ROWS, Block, Memo, Rows, padded};
use crate::simd::Aligned;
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

struct Packed<F> {
    cells: Aligned<F>,
    n_rows: usize,
    n_columns: usize,
    /// Whether each block has a missing cell, and what components have derived from it.
    blocks: Vec<(bool, Memo)>,
    /// The caller's number for each row, unless it is the row's own.
    order: Option<Vec<usize>>,
    groups: OnceLock<Result<Groups<F>, usize>>,
}

impl<F: Real> Packed<F> {
    fn new(rows: &Rows<F>, order: Option<Vec<usize>>) -> Result<Self> {
        let (n_rows, n_columns) = (order.as_ref().map_or(rows.n_rows(), Vec::len), rows.n_columns());
        let mut cells = Aligned::zeros(padded::<F>(n_rows) * n_columns);
        let block_len = BLOCK_ROWS * n_columns.max(1);
        let pack = |(index, block): (usize, &mut [F])| {
            let range = index * BLOCK_ROWS..n_rows.min((index + 1) * BLOCK_ROWS);
            let chosen: Vec<usize> =
                order.as_ref().map_or_else(|| range.clone().collect(), |order| order[range.clone()].to_vec());
            Ok((rows.pack(&chosen, block)?, Memo::default()))
        };
        let blocks: Vec<Result<_>> = cells
            .par_chunks_mut(block_len)
            .enumerate()
            .with_min_len((1 << 16) / block_len + 1)
            .map(pack)
            .collect();
        Ok(Self {
            cells,
            n_rows,
            n_columns,
            blocks: blocks.into_iter().collect::<Result<_>>()?,
            order,
            groups: OnceLock::new(),
        })
    }
}

impl<F: Real> Dataset<F> {
    /// Checks and packs `rows`.
    pub fn new<'a>(rows: impl Into<Rows<'a, F>>) -> Result<Self> {
        let rows = rows.into();
        rows.check_shape()?;
        let weightless = rows.weights.filter(|weights| weights.contains(&0.0));
        let order = weightless.map(|weights| (0..weights.len()).filter(|&row| weights[row] > 0.0).collect());
        let mut packed = Packed::new(&rows, order)?;
        if packed.blocks.iter().any(|block| block.0) {
            let order =
                by_missing_cells(&rows, packed.order.take().unwrap_or_else(|| (0..rows.n_rows()).collect()));
            drop(packed);
            packed = Packed::new(&rows, Some(order))?;
        }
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
        let first = row - row % BLOCK_ROWS;
        let len = padded::<F>(self.n_rows() - first).min(BLOCK_ROWS);
        self.packed.cells[first * self.n_columns() + column * len + row % BLOCK_ROWS].wide()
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
        index * BLOCK_ROWS..self.n_rows().min((index + 1) * BLOCK_ROWS)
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
        let n_columns = self.n_columns();
        let mut cells = Aligned::zeros(padded::<F>(rows.len()) * n_columns);
        let pack = |(block, rows): (&mut [F], &[(usize, f64)])| {
            let len = padded::<F>(rows.len());
            // Where each row's first cell lies, and how far apart its cells are.
            let place = |at: usize| {
                let row = rows[at.min(rows.len() - 1)].0;
                let first = row - row % BLOCK_ROWS;
                (first * n_columns + row % BLOCK_ROWS, padded::<F>(self.n_rows() - first).min(BLOCK_ROWS))
            };
            let (places, cells): (Vec<_>, &[F]) = ((0..len).map(place).collect(), &self.packed.cells);
            for (column, out) in block.chunks_exact_mut(len).enumerate() {
                out.iter_mut()
                    .zip(&places)
                    .for_each(|(out, (first, step))| *out = cells[first + column * step]);
            }
            (rows.iter().any(|row| self.packed.blocks[row.0 / BLOCK_ROWS].0), Memo::default())
        };
        let blocks =
            cells.chunks_mut(BLOCK_ROWS * n_columns).zip(rows.chunks(BLOCK_ROWS)).map(pack).collect();
        let packed =
            Packed { cells, n_rows: rows.len(), n_columns, blocks, order: None, groups: OnceLock::new() };
        let weights =
            rows.iter().any(|row| row.1 != 1.0).then(|| rows.iter().map(|row| F::of(row.1)).collect());
        Self { packed: Arc::new(packed), weights, is_relative: false, labels: None, first_row: 0 }
    }
}

/// `order` sorted by the number of missing cells, and so that rows that miss the same cells are adjacent.
fn by_missing_cells<F: Real>(rows: &Rows<F>, order: Vec<usize>) -> Vec<usize> {
    let pattern = |row: usize| {
        let missing = (0..rows.n_columns()).filter(|&column| rows.cell(row, column).is_nan());
        missing
            .fold((0, 0), |(count, hash), column| (count + 1, crate::random::mix(hash ^ (column as u64 + 1))))
    };
    let mut keyed: Vec<((u32, u64), usize)> = order.into_par_iter().map(|row| (pattern(row), row)).collect();
    keyed.par_sort_unstable();
    keyed.into_iter().map(|(_, row)| row).collect()
}
