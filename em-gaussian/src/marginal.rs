//! Marginals, conditionals and moments of a Gaussian.

use em_core::{Distribution, Marginal, Result, Support, missing_columns};
use nalgebra::{DMatrix, DVector};

use crate::{Covariance, Normal};

impl Normal {
    /// The mean of the `missing` columns given the other cells of `row`, and their covariance if
    /// the columns are correlated: μₘ − C Λₘₒ (xₒ − μₒ) and C = Λₘₘ⁻¹.
    fn given(&self, row: &[f64], missing: &[usize]) -> (DVector<f64>, Option<DMatrix<f64>>) {
        let mean = DVector::from_fn(missing.len(), |i, _| self.mean[missing[i]]);
        if !self.covariance.is_full() || missing.is_empty() {
            return (mean, None);
        }
        let offsets =
            DVector::from_fn(row.len(), |i, _| if row[i].is_nan() { 0.0 } else { row[i] - self.mean[i] });
        let rows = self.inverse().select_rows(missing);
        let covariance = nalgebra::Cholesky::new_unchecked(rows.select_columns(missing)).inverse();
        (mean - &covariance * (rows * offsets), Some(covariance))
    }
}

/// The cdf of one column of a `gaussian`.
pub(crate) fn cdf(gaussian: &impl Distribution, column: usize, x: f64) -> f64 {
    0.5 * libm::erfc((gaussian.mean_of(column) - x) / (2.0 * gaussian.variance_of(column)).sqrt())
}

impl Marginal for Normal {
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        Self::new(columns.iter().map(|&column| self.mean[column]).collect(), self.covariance.select(columns))
    }

    fn conditional(&self, row: &[f64]) -> Result<Self> {
        let missing = missing_columns(row);
        let (mean, covariance) = self.given(row, &missing);
        Self::new(
            mean.data.into(),
            covariance.map_or_else(|| self.covariance.select(&missing), Covariance::Full),
        )
    }

    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        let missing = missing_columns(row);
        let mean = components
            .iter()
            .fold(DVector::zeros(missing.len()), |sum, (p, normal)| sum + *p * normal.given(row, &missing).0);
        missing.iter().zip(&mean).for_each(|(&column, &mean)| row[column] = mean);
    }
}

impl Distribution for Normal {
    fn support_of(&self, _column: usize) -> Support {
        Support::Real
    }

    fn mean_of(&self, column: usize) -> f64 {
        self.mean[column]
    }

    fn variance_of(&self, column: usize) -> f64 {
        self.covariance.get(column, column)
    }

    fn cdf_of(&self, column: usize, x: f64) -> f64 {
        cdf(self, column, x)
    }

    fn covariance_of(&self, first: usize, second: usize) -> f64 {
        self.covariance.get(first, second)
    }
}
