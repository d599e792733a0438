//! The mixing weights: a part of the model whose sums are the counts, with an M-step of its own.

use crate::linear::Design;
use crate::mixture::{Weighting, check_volume};
use crate::source::{refuse_noise_with_missing, refuse_relative_weights};
use crate::{
    Dataset, Degenerate, Em, Error, Family, Fixed, Logit, Mixture, MixtureComponent, Noise, Result, Start,
    Statistics, Summary, Volume,
};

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
    /// The columns of a row that follow those of the components, and what they are for.
    n_columns: usize,
    design: Option<Design>,
    has_groups: bool,
}

impl Mixing {
    /// The weights that the settings ask for. The family is prepared.
    pub fn new<Fam: Family>(em: &Em<Fam>, summary: &Summary, sample: &Dataset) -> Result<Self> {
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
        let (n_columns, design, has_groups) =
            (em.n_weight_columns(), covariates(em, summary, sample)?, em.is_grouped());
        if has_groups {
            refuse_relative_weights(summary)?;
            if sample.groups()?.count() < em.k {
                let problem = "has fewer groups than there are components; fit fewer";
                return Err(Error::Column { column: summary.columns.len() - 1, problem });
            }
        }
        let fixed = em.fixed.clone();
        let own =
            Self { fixed, prior_rows, volume, is_volume_estimated, has_zeros, n_columns, design, has_groups };
        let conflict = match own.design {
            Some(_) if prior_rows > 0.0 || own.is_constrained() => {
                "weights with covariates take no prior, and cannot be fixed"
            }
            None if em.is_two_step => "two steps need covariates",
            _ => return Ok(own),
        };
        Err(Error::unsupported(conflict, "change or leave out one of them"))
    }

    /// The same without covariates, for the first of two steps.
    pub fn without_covariates(&self) -> Self {
        Self { design: None, ..self.clone() }
    }

    pub fn has_groups(&self) -> bool {
        self.has_groups
    }

    /// Whether rows have covariates or a group.
    pub fn has_columns(&self) -> bool {
        self.n_columns > 0
    }

    /// Constant weights for its rows.
    pub fn plain(&self) -> Weighting {
        Weighting::ignoring(self.n_columns)
    }

    /// The same prior, with every weight free and no further term.
    pub fn unconstrained(&self) -> Self {
        Self { prior_rows: self.prior_rows, n_columns: self.n_columns, ..Self::default() }
    }

    /// Whether any weight is fixed.
    pub fn is_constrained(&self) -> bool {
        self.fixed.entries.iter().any(|(name, _)| name == Fixed::WEIGHT)
    }

    fn is_free(&self, term: usize) -> bool {
        !self.fixed.holds(Fixed::WEIGHT, term)
    }

    /// A start with the covariates, groups or further term that is asked for.
    pub fn adopt<C: MixtureComponent>(&self, mut start: Mixture<C>) -> Result<Mixture<C>> {
        let logit = self.design.as_ref().map(|design| match start.logit() {
            Some(own) => Logit::new(design.clone(), own.coefficients().to_vec()),
            None => Logit::constant(design, &start.weights),
        });
        start.weighting =
            Weighting { logit: logit.transpose()?, has_groups: self.has_groups, ..self.plain() };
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

    /// The M-step, which joins new `components` to new weights.
    pub fn maximize<C: MixtureComponent>(
        &self,
        mixture: &Mixture<C>,
        components: Vec<C>,
        statistics: &Statistics,
    ) -> Result<Mixture<C>, Degenerate> {
        let logit = mixture.logit().map(|logit| logit.reestimate(&statistics.mixing)).transpose()?;
        let (weighting, counts) = (Weighting { logit, ..mixture.weighting }, mixture.counts_in(statistics));
        if !counts.iter().all(|&count| count >= 0.0) {
            return Err(Degenerate("the statistics are impossible"));
        }
        let classes = mixture.classes.clone();
        let mut next =
            Mixture { weights: Vec::new(), components, weighting, classes, n_parameters: None, ..*mixture };
        next.set_term_weights(self.shares(mixture, counts));
        Ok(next)
    }

    /// πⱼ ∝ countⱼ + the prior's rows, among the terms whose weight is free.
    fn shares<C: MixtureComponent>(&self, mixture: &Mixture<C>, counts: &[f64]) -> Vec<f64> {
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
            * self.design.as_ref().map_or(1, Design::n_terms)
            + usize::from(self.is_volume_estimated)
    }
}

/// The design of the covariates that the settings or their start have, if they have any.
fn covariates<Fam: Family>(em: &Em<Fam>, summary: &Summary, sample: &Dataset) -> Result<Option<Design>> {
    let columns = &summary.columns[..summary.columns.len() - usize::from(em.is_grouped())];
    let design = match em.given_start().and_then(Mixture::logit) {
        Some(logit) => logit.design().centred_on(columns),
        None if em.covariates.is_empty() => return Ok(None),
        None => Design::of(&em.covariates, columns)?,
    };
    if let Some(column) =
        (columns.len() - design.columns().len()..columns.len()).find(|&at| columns[at].missing > 0)
    {
        let problem =
            "has missing cells, and the weights depend on it; fill them in, or leave out those rows";
        return Err(Error::Column { column, problem });
    }
    design
        .check_rank(columns, (0..sample.n_rows()).map(|row| sample.row(row).take(columns.len()).collect()))?;
    Ok(Some(design))
}
