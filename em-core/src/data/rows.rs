//! A caller's data, borrowed as it lies.

use nalgebra::{Dim, IsContiguous, Matrix, RawStorage, Scalar};

use crate::error::same_length;
use crate::{Error, Real, Result};

/// The rows that are packed together. A block has a whole number of them.
pub(super) const TILE: usize = 8;

/// The relative error within which a weight is a whole number, as a share × its total is.
const WHOLE: f64 = 1e-12;

/// Borrowed rows, with optional weights and labels. A NaN is a missing cell.
///
/// Methods take `impl Into<Rows>`: a nalgebra matrix with a row for each observation, a slice of
/// arrays or of vectors, or a slice of single values.
///
/// ```
/// use em_core::Rows;
///
/// let counts = [3.0, 1.0];
/// let rows = Rows::from(&[[0.5, 1.0], [2.5, f64::NAN]]).weighted(&counts);
/// assert_eq!((rows.n_rows(), rows.n_columns()), (2, 2));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a, F> {
    cells: Storage<'a, F>,
    n_rows: usize,
    n_columns: usize,
    pub(crate) weights: Option<&'a [f64]>,
    is_relative: bool,
    pub(crate) labels: Option<&'a [Option<usize>]>,
}

#[derive(Clone, Copy, Debug)]
enum Storage<'a, F> {
    ByRow(&'a [F]),
    ByColumn(&'a [F]),
    Nested(&'a [Vec<F>]),
}

impl<'a, F: Real> Rows<'a, F> {
    fn new(cells: Storage<'a, F>, n_rows: usize, n_columns: usize) -> Self {
        Self { cells, n_rows, n_columns, weights: None, is_relative: false, labels: None }
    }

    /// Cells stored one row after another.
    pub fn row_major(cells: &'a [F], n_columns: usize) -> Self {
        Self::new(Storage::ByRow(cells), cells.len() / n_columns.max(1), n_columns)
    }

    /// Cells stored one column after another.
    pub fn column_major(cells: &'a [F], n_columns: usize) -> Self {
        Self::new(Storage::ByColumn(cells), cells.len() / n_columns.max(1), n_columns)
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

    /// Checks everything but the cells' values.
    pub(crate) fn check_shape(&self) -> Result<()> {
        let (row, expected) = (self.n_rows, self.n_columns);
        match self.cells {
            Storage::Nested([]) => return Ok(()),
            _ if expected == 0 => return Err(Error::NoColumns),
            Storage::Nested(rows) => {
                if let Some(row) = rows.iter().position(|row| row.len() != expected) {
                    return Err(Error::RaggedRow { row, found: rows[row].len(), expected });
                }
            }
            Storage::ByRow(cells) | Storage::ByColumn(cells) if cells.len() % expected != 0 => {
                return Err(Error::RaggedRow { row, found: cells.len() % expected, expected });
            }
            _ => {}
        }
        same_length("labels", self.labels.map_or(row, <[_]>::len), "rows", row)?;
        same_length("weights", self.weights.map_or(row, <[_]>::len), "rows", row)?;
        let weights = self.weights.unwrap_or_default();
        match weights.iter().position(|&weight| !(weight >= 0.0 && F::of(weight).is_finite())) {
            Some(row) => Err(Error::Weight { row, value: weights[row] }),
            None => Ok(()),
        }
    }

    #[inline(always)]
    pub(crate) fn cell(&self, row: usize, column: usize) -> F {
        match self.cells {
            Storage::ByRow(cells) => cells[row * self.n_columns + column],
            Storage::ByColumn(cells) => cells[column * self.n_rows + row],
            Storage::Nested(rows) => rows[row][column],
        }
    }

    /// Writes the `chosen` rows to `block` column by column, repeating the last to fill it.
    /// Returns whether a cell is missing.
    pub(crate) fn pack(&self, chosen: &[usize], block: &mut [F]) -> Result<bool> {
        let (d, len) = (self.n_columns, block.len() / self.n_columns);
        // A few rows at a time, so that the lines being read stay in the cache across the columns.
        for first in (0..len).step_by(TILE) {
            let rows: [usize; TILE] = std::array::from_fn(|at| chosen[(first + at).min(chosen.len() - 1)]);
            let mut write = |column: usize, cells: [F; TILE]| {
                block[column * len + first..][..TILE].copy_from_slice(&cells)
            };
            let lines = match self.cells {
                Storage::ByRow(cells) => rows.map(|row| &cells[row * d..][..d]),
                Storage::Nested(cells) => rows.map(|row| &cells[row][..d]),
                Storage::ByColumn(cells) => {
                    (0..d)
                        .for_each(|column| write(column, rows.map(|row| cells[column * self.n_rows + row])));
                    continue;
                }
            };
            (0..d).for_each(|column| write(column, lines.map(|line| line[column])));
        }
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

impl<'a, F: Real + Scalar, R: Dim, C: Dim, S> From<&'a Matrix<F, R, C, S>> for Rows<'a, F>
where
    S: RawStorage<F, R, C> + IsContiguous,
{
    fn from(matrix: &'a Matrix<F, R, C, S>) -> Self {
        Self::column_major(matrix.as_slice(), matrix.ncols())
    }
}

/// Conversions from a slice, a vector and an array of one type of row.
macro_rules! rows_from {
    ([$($generics:tt)*] $row:ty => $float:ty, |$rows:ident| $view:expr) => {
        impl<'a, $($generics)*> From<&'a [$row]> for Rows<'a, $float> {
            fn from($rows: &'a [$row]) -> Self {
                $view
            }
        }

        impl<'a, $($generics)*> From<&'a Vec<$row>> for Rows<'a, $float> {
            fn from(rows: &'a Vec<$row>) -> Self {
                rows.as_slice().into()
            }
        }

        impl<'a, const N: usize, $($generics)*> From<&'a [$row; N]> for Rows<'a, $float> {
            fn from(rows: &'a [$row; N]) -> Self {
                rows.as_slice().into()
            }
        }
    };
}

rows_from!([F: Real, const D: usize] [F; D] => F, |rows| Self::row_major(rows.as_flattened(), D));
rows_from!([F: Real] Vec<F> => F, |rows| Self::new(Storage::Nested(rows), rows.len(), rows.first().map_or(0, Vec::len)));
rows_from!([] f64 => f64, |values| Self::row_major(values, 1));
rows_from!([] f32 => f32, |values| Self::row_major(values, 1));
