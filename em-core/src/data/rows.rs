//! A caller's data, borrowed as it lies.

use super::storage::{Cells, Storage};
use crate::error::same_length;
use crate::{Error, Real, Result};

/// The relative error within which a weight is a whole number, as a share × its total is.
const WHOLE: f64 = 1e-12;

/// Borrowed rows, with optional weights and labels. A NaN is a missing cell.
///
/// Methods take `impl Into<Rows>`: a slice of arrays, of vectors or of single values, or a reference to a
/// matrix or view with a row for each observation, of nalgebra or (with that feature) of ndarray.
/// Integers and booleans are read as `f64`.
///
/// ```
/// use em_core::Rows;
///
/// let counts = [3.0, 1.0];
/// let rows = Rows::from(&[[0.5, 1.0], [2.5, f64::NAN]]).weighted(&counts);
/// assert_eq!((rows.n_rows(), rows.n_columns()), (2, 2));
/// assert_eq!(Rows::from(&[3_u32, 0, 7]).n_rows(), 3);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a, F> {
    cells: Cells<'a, F>,
    n_rows: usize,
    n_columns: usize,
    pub(crate) weights: Option<&'a [f64]>,
    is_relative: bool,
    pub(crate) labels: Option<&'a [Option<usize>]>,
}

impl<'a, F: Real> Rows<'a, F> {
    pub(super) fn new(cells: Cells<'a, F>, n_rows: usize, n_columns: usize) -> Self {
        Self { cells, n_rows, n_columns, weights: None, is_relative: false, labels: None }
    }

    /// Cells stored one row after another.
    pub fn row_major(cells: &'a [F], n_columns: usize) -> Self {
        Self::new(Cells::Real(Storage::ByRow(cells)), cells.len() / n_columns.max(1), n_columns)
    }

    /// Cells stored one column after another.
    pub fn column_major(cells: &'a [F], n_columns: usize) -> Self {
        Self::new(Cells::Real(Storage::ByColumn(cells)), cells.len() / n_columns.max(1), n_columns)
    }

    /// Makes each row count that many times: a weight of 3 equals three rows, and 0 equals none.
    /// Unless all are whole numbers, the weights are [`relative`](Self::relative).
    pub fn weighted(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Calls the weights relative, as those of a survey are, even if they are whole numbers. They are
    /// scaled to a mean of 1, so the number of observations is that of the rows whose weight is above 0.
    ///
    /// ```
    /// use em_core::{Dataset, Rows, Summary};
    ///
    /// let rows = Rows::from(&[1.0, 2.0, 4.0]).weighted(&[200.0, 300.0, 100.0]);
    /// assert_eq!(Summary::of(&Dataset::new(rows)?, 0).n(), 600.0);
    /// assert_eq!(Summary::of(&Dataset::new(rows.relative())?, 0).n(), 3.0);
    /// # Ok::<(), em_core::Error>(())
    /// ```
    pub fn relative(self) -> Self {
        Self { is_relative: true, ..self }
    }

    /// The same cells with no weights or labels.
    pub(crate) fn bare(&self) -> Self {
        Self::new(self.cells, self.n_rows, self.n_columns)
    }

    pub(crate) fn has_relative_weights(&self) -> bool {
        let is_fraction = |weight: &f64| (weight - weight.round()).abs() > WHOLE * weight;
        self.weights.is_some_and(|weights| self.is_relative || weights.iter().any(is_fraction))
    }

    /// Gives the component of each row for which it is known.
    pub fn labelled(self, labels: &'a [Option<usize>]) -> Self {
        Self { labels: Some(labels), ..self }
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The number of columns.
    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    /// The cells of one row. It panics if there is no such row.
    pub fn row(&self, row: usize) -> impl Iterator<Item = F> {
        (0..self.n_columns).map(move |column| self.cell(row, column))
    }

    /// Checks everything but the cells' values.
    pub(crate) fn check_shape(&self) -> Result<()> {
        let row = self.n_rows;
        self.cells.table().check(self.n_columns)?;
        same_length("labels", self.labels.map_or(row, <[_]>::len), "rows", row)?;
        same_length("weights", self.weights.map_or(row, <[_]>::len), "rows", row)?;
        let weights = self.weights.unwrap_or_default();
        match weights.iter().position(|&weight| !(weight >= 0.0 && F::of(weight).is_finite())) {
            Some(row) => Err(Error::Weight { row, value: weights[row] }),
            None => Ok(()),
        }
    }

    /// Checks their shape, and lists the rows whose weight is above 0, unless those are all.
    pub(super) fn weighty(&self) -> Result<Option<Vec<usize>>> {
        self.check_shape()?;
        let weights = self.weights.filter(|weights| weights.contains(&0.0));
        Ok(weights.map(|weights| (0..weights.len()).filter(|&row| weights[row] > 0.0).collect()))
    }

    #[inline(always)]
    pub(crate) fn cell(&self, row: usize, column: usize) -> F {
        self.cells.table().cell([self.n_rows, self.n_columns], row, column)
    }

    /// Writes the `chosen` rows to `block` column by column, repeating the last to fill it.
    /// Returns whether a cell is missing.
    pub(crate) fn pack(&self, chosen: &[usize], block: &mut [F]) -> Result<bool> {
        let len = block.len() / self.n_columns;
        self.cells.table().pack([self.n_rows, self.n_columns], chosen, block);
        // Sums of squares must not overflow.
        let limit = F::max_value().sqrt() * F::of(1e-4);
        if crate::vectorized!(_ => block.iter().fold(true, |all, x| all & (x.abs() <= limit))) {
            return Ok(false);
        }
        let Some(at) = block.iter().position(|x| x.abs() > limit) else { return Ok(true) };
        let value = block[at].wide();
        let expected = if value.is_finite() { "a number small enough to square" } else { "a finite number" };
        Err(Error::Cell { row: chosen[at % len], column: at / len, value, expected })
    }
}
