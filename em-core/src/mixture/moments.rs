//! Means and covariances of a whole mixture.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::Mixture;
use crate::{BLOCK_ROWS, Distribution, Error, Real, Result, Rows};

impl<C: Distribution> Mixture<C> {
    /// The mean of each column; NaN where there is none. Noise has no location, and so no part in any moment.
    ///
    /// ```
    /// use em_core::Mixture;
    /// use em_poisson::Counts;
    ///
    /// let calls = Mixture::new(vec![0.5, 0.5], vec![Counts::new(vec![2.0])?, Counts::new(vec![8.0])?])?;
    /// assert_eq!((calls.mean(), calls.variance()), (vec![5.0], vec![5.0 + 9.0]));
    /// # Ok::<(), em_core::Error>(())
    /// ```
    pub fn mean(&self) -> Vec<f64> {
        (0..self.n_columns()).map(|column| self.moments(column)[0]).collect()
    }

    /// The variance of each column, within the components and between them.
    pub fn variance(&self) -> Vec<f64> {
        (0..self.n_columns()).map(|column| self.moments(column)[1]).collect()
    }

    /// The covariance of each two columns.
    pub fn covariance(&self) -> DMatrix<f64> {
        let (means, variances, d) = (self.mean(), self.variance(), self.n_columns());
        let between = |a: usize, b: usize| {
            let product = |(weight, term): (f64, Option<&C>)| {
                let offset = |column: usize| term.map_or(0.0, |own| own.mean_of(column)) - means[column];
                weight * (term.map_or(0.0, |own| own.covariance_of(a, b)) + offset(a) * offset(b))
            };
            self.located_terms().map(product).sum()
        };
        let is_known = |column: usize| !means[column].is_nan();
        DMatrix::from_fn(d, d, |a, b| match (a == b, is_known(a) && is_known(b)) {
            (true, _) => variances[a],
            (false, true) => between(a, b),
            (false, false) => f64::NAN,
        })
    }

    /// The mean of one modelled `column` at each of `rows`, from its given cells alone: the expected response.
    pub fn expected<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>, column: usize) -> Result<Vec<f64>> {
        let (rows, d) = (rows.into(), self.components[0].n_columns());
        if column >= d || self.given_columns().contains(&column) {
            return Err(Error::parameter("column", format!("{column} is not a modelled one")));
        }
        // This refuses bad rows.
        self.predict(rows)?;
        let expected = |at: usize| {
            let row: Vec<f64> = (0..rows.n_columns()).map(|column| rows.cell(at, column).wide()).collect();
            let terms = self.weights_at(&row)?.into_iter().zip(&self.components);
            let total: f64 = terms.map(|(weight, own)| weight * own.mean_given(column, &row[..d])).sum();
            Ok(total / (1.0 - self.noise.map_or(0.0, |noise| noise.weight)))
        };
        (0..rows.n_rows()).into_par_iter().with_min_len(BLOCK_ROWS).map(expected).collect()
    }

    /// The mean and the variance of one column.
    pub(super) fn moments(&self, column: usize) -> [f64; 2] {
        if self.given_columns().contains(&column) {
            return [f64::NAN; 2];
        }
        let part = |(weight, term): (f64, Option<&C>)| {
            term.map_or([weight, 0.0, 0.0], |own| [weight, own.mean_of(column), own.variance_of(column)])
        };
        self.components[0].support_of(column).blend(&self.located_terms().map(part).collect::<Vec<_>>())
    }

    /// Each term that has a weight and a location, with its share of them all. A point mass has no component.
    pub(super) fn located_terms(&self) -> impl Iterator<Item = (f64, Option<&C>)> {
        let total = 1.0 - self.noise.map_or(0.0, |noise| noise.weight);
        let components = self.weights.iter().copied().zip(self.components.iter().map(Some));
        let terms = components.chain(self.zero_weight.map(|weight| (weight, None)));
        terms.filter(|term| term.0 > 0.0).map(move |(weight, term)| (weight / total, term))
    }
}
