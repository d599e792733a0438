//! Means and covariances of a whole mixture.

use nalgebra::DMatrix;

use super::Mixture;
use crate::Distribution;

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
        DMatrix::from_fn(d, d, |a, b| if a == b { variances[a] } else { between(a, b) })
    }

    /// The mean and the variance of one column.
    pub(super) fn moments(&self, column: usize) -> [f64; 2] {
        if self.components[0].given_columns().contains(&column) {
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
