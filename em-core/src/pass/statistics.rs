//! What a pass returns.

use serde::{Deserialize, Serialize};

/// The outcome of an E-step: sums over rows, so those of separate pieces [`merge`](Self::merge).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// Σ weight × ln p(row). A labelled row counts in its own component only.
    pub log_likelihood: f64,
    /// −Σ weight × ln(the row's largest responsibility): half of what ICL adds to BIC.
    pub doubt: f64,
    /// The total responsibility of each component, then of any noise or point mass.
    pub counts: Vec<f64>,
    /// The sufficient statistics of each component, one after another.
    pub sums: Vec<f64>,
    /// The sums of the mixing weights where those are not the `counts`: with covariates or groups.
    #[serde(default)]
    pub mixing: Vec<f64>,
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
        self.mixing.iter_mut().zip(&other.mixing).for_each(|(a, b)| *a += factor * b);
    }

    pub(crate) fn scaled(mut self, factor: f64) -> Self {
        let totals = [&mut self.log_likelihood, &mut self.doubt];
        self.counts
            .iter_mut()
            .chain(&mut self.sums)
            .chain(&mut self.mixing)
            .chain(totals)
            .for_each(|value| *value *= factor);
        self
    }
}
