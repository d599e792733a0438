//! The mixing weights: a part of the model whose sums are the counts, with an M-step of its own.

use crate::mixture::check_volume;
use crate::source::refuse_noise_with_missing;
use crate::{Em, Family, Fixed, Mixture, MixtureComponent, Noise, Result, Start, Summary, Volume};

/// The share of the rows that noise or a point mass starts with.
const FIRST_WEIGHT: f64 = 0.05;

/// How the weights of the components, and of any noise or point mass, are estimated.
#[derive(Clone, Debug, Default)]
pub(crate) struct Mixing {
    fixed: Fixed,
    /// The rows that a Dirichlet prior adds to each term.
    prior_rows: f64,
    /// The volume of the noise, and whether it is a parameter that the data gave.
    volume: Option<f64>,
    is_volume_estimated: bool,
    has_zeros: bool,
}

impl Mixing {
    /// The weights that the settings ask for. The family is prepared.
    pub fn new<Fam: Family>(em: &Em<Fam>, summary: &Summary) -> Result<Self> {
        let volume = match (em.noise, &em.start) {
            (Some(Volume::Given(volume)), _) => Some(volume),
            (Some(Volume::OfData), _) => Some(em.family.volume(&summary.columns)),
            (None, Start::Model(model)) => model.noise.map(|noise| noise.volume),
            (None, _) => None,
        };
        if let Some(volume) = volume {
            check_volume(volume)?;
            refuse_noise_with_missing(summary)?;
        }
        let is_volume_estimated = em.noise == Some(Volume::OfData);
        let has_zeros =
            em.is_zero_inflated || matches!(&em.start, Start::Model(model) if model.zero_weight.is_some());
        let prior_rows = em.concentration - 1.0;
        Ok(Self { fixed: em.fixed.clone(), prior_rows, volume, is_volume_estimated, has_zeros })
    }

    /// The same prior, with every weight free and no further term.
    pub fn unconstrained(&self) -> Self {
        Self { prior_rows: self.prior_rows, ..Self::default() }
    }

    /// Whether any weight is fixed.
    pub fn is_constrained(&self) -> bool {
        self.fixed.entries.iter().any(|(name, _)| name == Fixed::WEIGHT)
    }

    fn is_free(&self, term: usize) -> bool {
        !self.fixed.holds(Fixed::WEIGHT, term)
    }

    /// A start with the further term that is asked for.
    pub fn adopt<C: MixtureComponent>(&self, mut start: Mixture<C>) -> Result<Mixture<C>> {
        if self.volume.is_none() && !self.has_zeros {
            return Ok(start);
        }
        let own = start.extra_weight();
        if own.is_none() {
            start.weights.iter_mut().for_each(|weight| *weight *= 1.0 - FIRST_WEIGHT);
        }
        let weight = own.unwrap_or(FIRST_WEIGHT);
        let noise = self.volume.map(|volume| Noise { weight, volume });
        Mixture { noise, zero_weight: self.has_zeros.then_some(weight), n_parameters: None, ..start }
            .checked()
    }

    /// `mixture`, with its further term at the first weight again if that has under one of the `n` rows. EM
    /// multiplies a weight by a factor, so on other rows it would seem to have converged near 0.
    pub fn revived<C: MixtureComponent>(&self, mixture: &Mixture<C>, n: f64) -> Result<Mixture<C>> {
        match mixture.extra_weight() {
            Some(weight) if weight * n < 1.0 && !self.is_constrained() => {
                let weights = mixture.weights.iter().map(|own| own / (1.0 - weight)).collect();
                self.adopt(Mixture { weights, noise: None, zero_weight: None, ..mixture.clone() })
            }
            _ => Ok(mixture.clone()),
        }
    }

    /// The M-step: πⱼ ∝ countⱼ + the prior's rows, among the terms whose weight is free.
    pub fn maximize<C: MixtureComponent>(&self, mixture: &Mixture<C>, counts: &[f64]) -> Vec<f64> {
        let mut weights: Vec<f64> = mixture.term_weights().collect();
        let terms = 0..counts.len();
        let taken: f64 = terms.clone().filter(|&j| !self.is_free(j)).map(|j| weights[j]).sum();
        let free = terms.filter(|&j| self.is_free(j));
        let total: f64 = free.clone().map(|j| counts[j] + self.prior_rows).sum();
        if total > 0.0 {
            free.for_each(|j| weights[j] = (1.0 - taken).max(0.0) * (counts[j] + self.prior_rows) / total);
        }
        weights
    }

    pub fn log_prior<C: MixtureComponent>(&self, mixture: &Mixture<C>) -> f64 {
        if self.prior_rows > 0.0 {
            self.prior_rows * mixture.term_weights().map(f64::ln).sum::<f64>()
        } else {
            0.0
        }
    }

    pub fn n_parameters(&self, terms: usize) -> usize {
        (0..terms).filter(|&j| self.is_free(j)).count().saturating_sub(1)
            + usize::from(self.is_volume_estimated)
    }
}
