//! The three forms of a covariance.

use em_core::{Error, Result};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

/// A covariance. It serialises as a number, a list or a list of rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub enum Covariance {
    /// One variance for every column.
    Spherical(f64),
    /// A variance for each column.
    Diagonal(Vec<f64>),
    /// A symmetric positive definite matrix.
    Full(DMatrix<f64>),
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a covariance must be a number, a list of numbers or a list of rows")]
enum Written {
    Number(f64),
    List(Vec<f64>),
    Rows(Vec<Vec<f64>>),
}

impl From<Covariance> for Written {
    fn from(covariance: Covariance) -> Self {
        match covariance {
            Covariance::Spherical(variance) => Self::Number(variance),
            Covariance::Diagonal(variances) => Self::List(variances),
            Covariance::Full(matrix) => {
                Self::Rows(matrix.row_iter().map(|row| row.iter().copied().collect()).collect())
            }
        }
    }
}

impl TryFrom<Written> for Covariance {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        match written {
            Written::Number(variance) => Ok(Self::Spherical(variance)),
            Written::List(variances) => Ok(Self::Diagonal(variances)),
            Written::Rows(rows) if rows.iter().all(|row| row.len() == rows.len()) => {
                Ok(Self::Full(DMatrix::from_fn(rows.len(), rows.len(), |i, j| rows[i][j])))
            }
            Written::Rows(_) => Err(Error::parameter("covariance", "the matrix must be square")),
        }
    }
}

impl Covariance {
    /// The entry in row `i` and column `j`.
    pub fn get(&self, i: usize, j: usize) -> f64 {
        match self {
            Self::Full(matrix) => matrix[(i, j)],
            _ if i != j => 0.0,
            Self::Diagonal(variances) => variances[i],
            Self::Spherical(variance) => *variance,
        }
    }

    /// The whole matrix, for `d` columns.
    pub fn to_matrix(&self, d: usize) -> DMatrix<f64> {
        DMatrix::from_fn(d, d, |i, j| self.get(i, j))
    }

    pub(crate) fn is_full(&self) -> bool {
        matches!(self, Self::Full(_))
    }

    /// The covariance of some columns, in the same form.
    pub(crate) fn select(&self, columns: &[usize]) -> Self {
        match self {
            Self::Spherical(_) => self.clone(),
            Self::Diagonal(variances) => Self::Diagonal(columns.iter().map(|&i| variances[i]).collect()),
            Self::Full(matrix) => Self::Full(matrix.select_rows(columns).select_columns(columns)),
        }
    }

    /// Checks the size and the symmetry, and removes any asymmetry from rounding.
    pub(crate) fn checked(mut self, d: usize) -> Result<Self> {
        let invalid = |problem: String| Err(Error::parameter("covariance", problem));
        match &mut self {
            Self::Diagonal(variances) if variances.len() != d => {
                return invalid(format!("it has {} variances for a mean of {d} columns", variances.len()));
            }
            Self::Full(matrix) if matrix.shape() != (d, d) => {
                return invalid(format!(
                    "it is {} × {} for a mean of {d} columns",
                    matrix.nrows(),
                    matrix.ncols()
                ));
            }
            Self::Full(matrix) => {
                for (i, j) in (0..d).flat_map(|i| (0..i).map(move |j| (i, j))) {
                    let scale = matrix[(i, i)].abs().sqrt() * matrix[(j, j)].abs().sqrt();
                    if !(0.0..=1e-6 * scale).contains(&(matrix[(i, j)] - matrix[(j, i)]).abs()) {
                        return invalid(format!(
                            "it must be finite and symmetric, and entries ({i}, {j}) and ({j}, {i}) differ"
                        ));
                    }
                }
                matrix.fill_upper_triangle_with_lower_triangle();
            }
            _ => {}
        }
        Ok(self)
    }
}
