//! What a pass returns.

use serde::{Deserialize, Serialize};

use crate::{Mixture, MixtureComponent, Tally};

/// The outcome of an E-step: sums over rows, so those of separate pieces [`merge`](Self::merge).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// Σ weight × ln p(row). A labelled row counts in its own component only.
    pub log_likelihood: f64,
    /// −Σ weight × ln(the row's largest responsibility): half of what ICL adds to BIC.
    pub doubt: f64,
    /// The total responsibility of each component, then of any noise.
    pub counts: Vec<f64>,
    /// The sufficient statistics of each component, one after another. Where the family that made the
    /// mixture needs only a total of some, such as the scatters of tied Gaussians, only that is exact.
    pub sums: Vec<f64>,
}

impl Statistics {
    /// The statistics of two pieces together, under one mixture. The default value is no rows.
    pub fn merge(mut self, other: &Self) -> Self {
        if self.counts.is_empty() {
            return other.clone();
        }
        self.add_scaled(1.0, other);
        self
    }

    /// The total weight of the rows.
    pub fn weight(&self) -> f64 {
        self.counts.iter().sum()
    }

    /// Adds a block, whose log-likelihood would be `best` if each row had its largest term only.
    pub(super) fn add_block(&mut self, log_likelihood: f64, best: f64, counts: &[f64]) {
        self.log_likelihood += log_likelihood;
        self.doubt += (log_likelihood - best).max(0.0);
        self.counts.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }

    pub(crate) fn add_scaled(&mut self, factor: f64, other: &Self) {
        self.log_likelihood += factor * other.log_likelihood;
        self.doubt += factor * other.doubt;
        self.counts.iter_mut().zip(&other.counts).for_each(|(a, b)| *a += factor * b);
        self.sums.iter_mut().zip(&other.sums).for_each(|(a, b)| *a += factor * b);
    }

    pub(crate) fn scaled(mut self, factor: f64) -> Self {
        let totals = [&mut self.log_likelihood, &mut self.doubt];
        self.counts.iter_mut().chain(&mut self.sums).chain(totals).for_each(|value| *value *= factor);
        self
    }

    /// Each of `mixture`'s components with its count and sums.
    pub(crate) fn tallies<'a, C: MixtureComponent>(&'a self, mixture: &'a Mixture<C>) -> Vec<Tally<'a, C>> {
        let width = self.sums.len() / mixture.k();
        let tally = |(j, component)| Tally {
            component,
            count: self.counts[j],
            sums: &self.sums[j * width..][..width],
        };
        mixture.components().iter().enumerate().map(tally).collect()
    }

    /// Turns what the components `from` accumulated into what `to` would have.
    pub(crate) fn rebase<C: MixtureComponent>(&mut self, from: &[C], to: &[C]) {
        let width = self.sums.len() / from.len();
        for (j, (from, to)) in from.iter().zip(to).enumerate() {
            from.rebase(to, self.counts[j], &mut self.sums[j * width..][..width]);
        }
    }
}
