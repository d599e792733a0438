//! Variational Bayes, as EM with a tilted E-step and one more term in the objective.
//!
//! While a fit runs, a mixture's weights are the shares Nⱼ / n of the rows that gave its posterior. Those and the
//! components determine the whole posterior, so the driver, its acceleration and every source serve as they are.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use statrs::function::beta::ln_beta;
use statrs::function::gamma::{digamma, ln_gamma};

use crate::component::width;
use crate::erased::sorted;
use crate::{
    Belief, Cutoff, Em, Error, Family, Mixture, MixtureComponent, Result, Source, Statistics, WeightPrior,
};

/// A component with fewer rows than this is its prior, to as many digits. One of them stands for all in a pass.
const NO_ROWS: f64 = 1e-6;

/// What variational Bayes believes of the weights, and the bound that it reached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Posterior {
    /// The lower bound on ln p(data), with every constant.
    pub elbo: f64,
    /// The rows Nⱼ that each component's posterior rests on.
    pub rows: Vec<f64>,
    /// E ln πⱼ.
    pub log_weights: Vec<f64>,
    /// The [tilt](Belief::tilt) of each component. The E-step adds it and E ln πⱼ to the component's log-density.
    pub tilts: Vec<f64>,
    /// The α of the prior on the weights.
    pub concentration: f64,
    /// The Beta of each stick, or under a Dirichlet that of each weight.
    pub betas: Vec<[f64; 2]>,
    /// The part of the bound that no estimate changes: ln of the constant factors of the priors and of the density.
    pub constants: f64,
    /// The prior of the components, as their family describes it.
    pub prior: Value,
}

impl Posterior {
    /// A component is in use if it has at least so many rows.
    pub const IN_USE: f64 = 0.5;
}

/// The weights' posterior, with E πⱼ and KL(posterior ‖ prior).
struct Weights {
    posterior: Posterior,
    means: Vec<f64>,
    divergence: f64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Variational {
    has_sticks: bool,
    concentration: f64,
    /// The observations that the rows count as, and those that each of these stands for. A sample counts as no more
    /// than it is, or its accidents would pass for components.
    n: f64,
    thinning: f64,
}

impl Variational {
    /// What the settings ask for, on `n` observations. The family is prepared.
    pub fn new<Fam: Family>(em: &Em<Fam>, n: f64) -> Result<Option<Self>> {
        let Some(prior @ (WeightPrior::Sticks(given) | WeightPrior::Dirichlet(given))) = em.variational
        else {
            return Ok(None);
        };
        if em.family.belief().is_none() {
            return Err(Error::unsupported(
                "this family has no variational Bayes",
                "use Gaussian components",
            ));
        }
        let has_term =
            em.noise.is_some() || em.given_start().is_some_and(|start| start.extra_term().is_some());
        if has_term || em.concentration > 1.0 || !em.fixed.entries.is_empty() || em.n_weight_columns() > 0 {
            em.refuse_variational("noise, another prior, fixed parameters, covariates or groups")?;
        }
        match given.unwrap_or(1.0 / em.k as f64) {
            concentration @ 1e-100..=1e10 => Ok(Some(Self {
                has_sticks: matches!(prior, WeightPrior::Sticks(_)),
                concentration,
                n,
                thinning: 1.0,
            })),
            other => {
                Err(Error::parameter("concentration", format!("it must be from 1e-100 to 1e10, not {other}")))
            }
        }
    }

    /// The same on a sample of this total `weight`, each of whose rows stands for `thinning` observations.
    pub fn on_sample(self, weight: f64, thinning: f64) -> Self {
        Self { n: weight / thinning, thinning, ..self }
    }

    /// The statistics that the M-step is to see.
    pub fn thinned(&self, statistics: &Statistics) -> Statistics {
        statistics.clone().scaled(self.n / statistics.weight())
    }

    /// Whether a component of this weight is in use.
    pub fn is_used(&self, weight: f64) -> bool {
        weight * self.n >= Posterior::IN_USE
    }

    fn weights(&self, belief: &dyn Belief, shares: &[f64]) -> Weights {
        let (alpha, k) = (self.concentration, shares.len());
        let rows: Vec<f64> = shares.iter().map(|share| share * self.n).collect();
        let (mut betas, mut log_weights, mut means) = (vec![[0.0; 2]; k], vec![0.0; k], vec![0.0; k]);
        let (log_normalizer, log_posterior): (f64, f64);
        if self.has_sticks {
            // The bound is highest with the largest first.
            let (order, mut later) = (sorted(0..k, |&a, &b| rows[b].total_cmp(&rows[a])), 0.0);
            for &j in order.iter().rev() {
                (betas[j], later) = ([1.0 + rows[j], alpha + later], later + rows[j]);
            }
            let (mut log_left, mut left) = (0.0, 1.0);
            for j in order {
                let ([a, b], both) = (betas[j], digamma(betas[j][0] + betas[j][1]));
                (log_weights[j], means[j]) = (log_left + digamma(a) - both, left * a / (a + b));
                (log_left, left) = (log_left + digamma(b) - both, left * b / (a + b));
            }
            log_normalizer = k as f64 * alpha.ln();
            log_posterior = betas.iter().map(|&[a, b]| -ln_beta(a, b)).sum();
        } else {
            let total = self.n + k as f64 * alpha;
            for (j, own) in rows.iter().map(|rows| rows + alpha).enumerate() {
                (betas[j], log_weights[j], means[j]) =
                    ([own, total - own], digamma(own) - digamma(total), own);
            }
            log_normalizer = ln_gamma(k as f64 * alpha) - k as f64 * ln_gamma(alpha);
            log_posterior = ln_gamma(total) - betas.iter().map(|beta| ln_gamma(beta[0])).sum::<f64>();
        }
        let divergence = log_posterior - log_normalizer + crate::simd::dot(&rows, &log_weights);
        let tilts = rows.iter().map(|&rows| belief.tilt(rows)).collect();
        let posterior = Posterior {
            rows,
            log_weights,
            tilts,
            concentration: alpha,
            betas,
            constants: log_normalizer + k as f64 * belief.log_normalizer(self.n / k as f64),
            ..Posterior::default()
        };
        Weights { posterior, means, divergence }
    }

    /// −KL(posterior ‖ prior), and Σ Nⱼ × what the E-step adds to ln(πⱼ fⱼ).
    fn terms<Fam: Family>(&self, family: &Fam, mixture: &Mixture<Fam::Component>) -> [f64; 2] {
        let belief = belief(family);
        let Weights { posterior: Posterior { rows, log_weights, tilts, .. }, divergence, .. } =
            self.weights(belief, &mixture.weights);
        let cost: f64 = rows.iter().map(|&rows| belief.cost(rows)).sum();
        let added = (0..mixture.k()).filter(|&j| rows[j] > 0.0);
        let added = added.map(|j| rows[j] * (log_weights[j] + tilts[j] - mixture.weights[j].ln()));
        [family.log_prior(&mixture.component_refs()) - cost - divergence, added.sum()]
            .map(|own| self.thinning * own)
    }

    /// What the bound adds to the log-likelihood of [`expect`](Self::expect).
    pub fn log_prior<Fam: Family>(&self, family: &Fam, mixture: &Mixture<Fam::Component>) -> f64 {
        self.terms(family, mixture)[0]
    }

    /// About what it adds to the plain log-likelihood, for the price of a move.
    pub fn overhead<Fam: Family>(&self, family: &Fam, mixture: &Mixture<Fam::Component>) -> f64 {
        self.terms(family, mixture).iter().sum()
    }

    /// The E-step: a plain one with the weights exp(E ln πⱼ + tiltⱼ), which sum to under 1.
    pub fn expect<Fam: Family>(
        &self,
        family: &Fam,
        mixture: &Mixture<Fam::Component>,
        data: &dyn Source<Fam::Component>,
    ) -> Result<Statistics> {
        let Posterior { rows, log_weights, tilts, .. } =
            self.weights(belief(family), &mixture.weights).posterior;
        let offsets: Vec<f64> = log_weights.iter().zip(tilts).map(|(weight, tilt)| weight + tilt).collect();
        let top = offsets.iter().copied().fold(f64::MIN, f64::max);
        let weights: Vec<f64> = offsets.iter().map(|offset| (offset - top).exp()).collect();
        let total: f64 = weights.iter().sum();

        // The components that the pass sees, and the place among those of each one's stand-in.
        let (mut seen, mut empty) = (Mixture::unchecked(Vec::new(), Vec::new()), None);
        let mut place = |j: usize| {
            let next = seen.k();
            let place = if rows[j] < NO_ROWS { *empty.get_or_insert(next) } else { next };
            if place == next {
                seen.components.push(mixture.components[j].clone());
                seen.weights.push(0.0);
            }
            seen.weights[place] += weights[j] / total;
            place
        };
        let places: Vec<usize> = (0..mixture.k()).map(&mut place).collect();
        let found = if family.pools_statistics() {
            data.pooled_pass(&seen)
        } else {
            data.pass(&seen, Cutoff::Rounding)
        }?;
        if found.counts.is_empty() {
            return Err(Error::NoRows);
        }

        let log_likelihood = found.log_likelihood + found.weight() * (top + total.ln());
        let (mut all, width) = (
            Statistics { log_likelihood, doubt: found.doubt, ..Statistics::default() },
            width(&seen.components),
        );
        for (j, place) in places.into_iter().enumerate() {
            let share = weights[j] / total / seen.weights[place].max(f64::MIN_POSITIVE);
            all.counts.push(share * found.counts[place]);
            all.sums.extend(found.sums[place * width..][..width].iter().map(|sum| share * sum));
            seen.components[place].rebase(&mixture.components[j], all.counts[j], &mut all.sums[j * width..]);
        }
        Ok(all)
    }

    /// The posterior of a `mixture` whose bound is `elbo`, and that mixture with the posterior means as its weights.
    pub fn conclude<Fam: Family>(
        &self,
        family: &Fam,
        mixture: Mixture<Fam::Component>,
        elbo: f64,
    ) -> (Posterior, Mixture<Fam::Component>) {
        let Weights { posterior, means, .. } = self.weights(belief(family), &mixture.weights);
        let weights = means.iter().map(|mean| mean / means.iter().sum::<f64>()).collect();
        (Posterior { elbo, prior: belief(family).describe(), ..posterior }, Mixture { weights, ..mixture })
    }
}

fn belief(family: &impl Family) -> &dyn Belief {
    family.belief().expect("the problem has checked that it has one")
}
