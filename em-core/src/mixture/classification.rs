//! How clearly a mixture sorts rows into its classes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Mixture;
use super::classes::likeliest;
use crate::data::parallel::reduce;
use crate::{Cutoff, Dataset, Error, MixtureComponent, Real, Result, simd};

/// Beyond so many classes, nobody reads their table.
const MOST_TABULATED: usize = 256;

/// Sums over the rows of their probabilities of each [class](Mixture::class_of), whatever their labels. With groups,
/// each group counts once. The default is that of no rows.
///
/// ```
/// use em_core::{Dataset, Mixture};
/// use em_poisson::Counts;
///
/// let twins = Mixture::new(vec![0.5; 2], vec![Counts::new(vec![3.0])?; 2])?;
/// let found = twins.classification(&Dataset::new(&[2.0, 5.0])?)?;
/// assert!(found.relative_entropy().unwrap() < 1e-12);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Classification {
    /// −Σ weight × Σ p ln p.
    pub entropy: f64,
    /// The weight of the rows to which each class is likeliest.
    pub assigned: Vec<f64>,
    /// For those rows, Σ weight × p of each class. It is empty for over 256 classes.
    totals: Vec<f64>,
}

/// −Σ weight × p ln p.
pub(crate) fn entropy(probabilities: &[f64], weights: &[f64]) -> f64 {
    simd::with_scratch(weights.len(), |terms: &mut [f64]| {
        simd::map(terms, probabilities, |_, p| p.max(f64::MIN_POSITIVE));
        simd::ln(terms);
        simd::map(terms, probabilities, |ln, p| -p * ln);
        simd::dot(terms, weights)
    })
}

impl Classification {
    /// From a column of `probabilities` for each class.
    fn new(probabilities: &[f64], weights: &[f64]) -> Self {
        let (n, classes) = (weights.len(), probabilities.len() / weights.len());
        let (leaders, mut assigned) = (likeliest(probabilities, n), vec![0.0; classes]);
        leaders.iter().zip(weights).for_each(|(&leader, weight)| assigned[leader] += weight);
        let mut totals = vec![0.0; if classes > MOST_TABULATED { 0 } else { classes * classes }];
        for (totals, column) in totals.chunks_mut(classes).zip(probabilities.chunks(n)) {
            (0..n).for_each(|row| totals[leaders[row]] += weights[row] * column[row]);
        }
        Self { entropy: probabilities.chunks(n).map(|own| entropy(own, weights)).sum(), assigned, totals }
    }

    /// That of two sets of rows together.
    pub fn merge(mut self, other: Self) -> Self {
        if self.assigned.is_empty() {
            return other;
        }
        self.entropy += other.entropy;
        self.assigned.iter_mut().zip(other.assigned).for_each(|(total, more)| *total += more);
        self.totals.iter_mut().zip(other.totals).for_each(|(total, more)| *total += more);
        self
    }

    /// 1 − entropy / (n ln classes): 1 if no row is in doubt, and 0 if each is evenly shared. One class has none.
    pub fn relative_entropy(&self) -> Option<f64> {
        let (n, classes) = (self.assigned.iter().sum::<f64>(), self.assigned.len());
        (classes > 1).then(|| (1.0 - self.entropy / (n * (classes as f64).ln())).clamp(0.0, 1.0))
    }

    /// The share of the rows that are assigned to each class.
    pub fn shares(&self) -> Vec<f64> {
        let total: f64 = self.assigned.iter().sum();
        self.assigned.iter().map(|rows| rows / total).collect()
    }

    /// The classification table: for the rows that are assigned to each class, their mean probability of each. A class
    /// with no rows has an empty line, and with over 256 classes there are no lines.
    pub fn table(&self) -> Vec<Vec<f64>> {
        let lines = self.assigned.iter().enumerate().filter(|_| !self.totals.is_empty());
        let line = |(class, &rows): (usize, &f64)| {
            let totals = self.totals[class..].iter().step_by(self.assigned.len());
            totals.filter(|_| rows > 0.0).map(|total| total / rows).collect()
        };
        lines.map(line).collect()
    }
}

impl<C: MixtureComponent> Mixture<C> {
    /// The classification of rows that are known to be valid.
    pub(crate) fn classify<F: Real>(&self, data: &Dataset<F>) -> Result<Classification> {
        self.check_width(data.n_columns())?;
        if self.has_groups() {
            let columns = self.group_probabilities(data)?;
            return Ok(Classification::new(&columns, &vec![1.0; columns.len() / self.n_class_terms()]));
        }
        let piece = |blocks: Range<usize>| {
            let mut total = Classification::default();
            self.class_probabilities(data, blocks, |probabilities, weights| {
                total = std::mem::take(&mut total).merge(Classification::new(probabilities, weights));
            })?;
            Ok(total)
        };
        reduce(data.n_blocks(), self.row_cost(), &piece, &|left: Result<_>, right| Ok(left?.merge(right?)))
    }

    /// For each class, a column of its probability in each group.
    pub(super) fn group_probabilities<F: Real>(&self, data: &Dataset<F>) -> Result<Vec<f64>> {
        let (shares, k) = (self.group_shares(&data.unlabelled())?, self.k());
        let n = shares.len() / k;
        let mut columns = vec![0.0; n * self.n_class_terms()];
        shares
            .iter()
            .enumerate()
            .for_each(|(at, share)| columns[self.class_of(at % k) * n + at / k] += share);
        Ok(columns)
    }

    /// Visits each of `blocks` with a column of probabilities for each class, and the weights of its rows.
    pub(crate) fn class_probabilities<F: Real>(
        &self,
        data: &Dataset<F>,
        blocks: Range<usize>,
        mut visit: impl FnMut(&[f64], &[f64]),
    ) -> Result<()> {
        blocks.clone().try_for_each(|index| self.check_covariates_of(data, index))?;
        let (mut live, mut impossible) = (vec![0.0; self.n_terms()], None);
        self.scan(&data.unlabelled(), blocks, |index, posterior| {
            posterior.exponentiate(Cutoff::Rounding, &mut live);
            impossible = impossible.or(posterior.impossible_row().map(|row| data.row_number_in(index, row)));
            let weights: Vec<f64> = data.rows_of(index).map(|row| data.weight(row)).collect();
            let n = weights.len();
            let mut columns = vec![0.0; n * self.n_class_terms()];
            for (term, shares) in posterior.terms.chunks_exact(posterior.top.len()).enumerate() {
                simd::map(&mut columns[self.class_of(term) * n..][..n], shares, |p, share| p + share.wide());
            }
            for column in columns.chunks_mut(n) {
                simd::map(column, posterior.total, |p, total| p / total.wide());
            }
            visit(&columns, &weights);
        });
        impossible.map_or(Ok(()), |row| Err(Error::Impossible { row }))
    }
}
