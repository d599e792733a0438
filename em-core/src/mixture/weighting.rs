//! What the mixing weights are of, and what they depend on.

use serde::{Deserialize, Serialize};

use super::logit::{Logit, Odds};
use crate::pass::Kernel;
use crate::{Block, Real};

/// A row is the cells of the components, then any covariates, then any group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Weighting {
    /// The cells after those of the components. The small fits of a search ignore them.
    pub n_columns: usize,
    /// With a logit, the weights themselves are its averages.
    pub logit: Option<Logit>,
    pub has_groups: bool,
}

impl Weighting {
    /// The same weights for each row, which has so many further `columns`.
    pub fn ignoring(columns: usize) -> Self {
        Self { n_columns: columns, ..Self::default() }
    }

    pub fn is_absent(&self) -> bool {
        *self == Self::default()
    }

    /// The cells that its logit and its groups read.
    pub fn n_read(&self) -> usize {
        self.logit.as_ref().map_or(0, |logit| logit.design().columns().len()) + usize::from(self.has_groups)
    }

    /// The logit, if it is of single rows.
    pub fn row_logit(&self) -> Option<&Logit> {
        self.logit.as_ref().filter(|_| !self.has_groups)
    }

    /// The length of [`Statistics::mixing`](crate::Statistics::mixing): any logit's sums, then any counts of groups.
    pub fn n_sums(&self, k: usize) -> usize {
        self.logit.as_ref().map_or(0, Logit::n_sums) + if self.has_groups { k } else { 0 }
    }
}

/// The kernel of components that read only the first columns of a row. With a logit, it adds ln πⱼ(x) to their
/// log-densities, and its sums follow theirs.
pub(super) struct Leading<'a, F> {
    pub kernel: Box<dyn Kernel<F> + 'a>,
    pub columns: usize,
    pub odds: Option<Odds<'a>>,
}

impl<F: Real> Kernel<F> for Leading<'_, F> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        self.kernel.log_densities(&rows.select(0..self.columns), out);
        self.odds.iter_mut().for_each(|odds| odds.add_log_weights(rows, out));
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        self.kernel.accumulate(&rows.select(0..self.columns), weights, counts);
        self.odds.iter_mut().for_each(|odds| odds.accumulate(rows, weights));
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        [self.kernel.finish(), self.odds.map_or_else(Vec::new, Odds::finish)].concat()
    }
}
