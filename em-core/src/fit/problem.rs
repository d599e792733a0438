//! Settings bound to data, and the M-step.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Em, Notice, Start, Volume};
use crate::error::same_length;
use crate::source::Metered;
use crate::{
    Cutoff, Dataset, Degenerate, Draw, Error, Family, Fixed, Mixture, MixtureComponent, Noise, Overview,
    Real, Result, Source, Statistics, Summary,
};

/// What is learnt of the data once, whatever the model.
pub(crate) struct Survey {
    pub summary: Summary,
    /// The rows that the search works on, weighted to stand for all.
    pub sample: Dataset,
    /// Each observation's chance to be in the sample; infinite if that is all the rows.
    pub rate: f64,
}

impl Survey {
    /// Describes, checks and samples `data` for a fit of up to `em.k` components.
    pub fn take<Fam: Family>(em: &Em<Fam>, data: &dyn Source<Fam::Component>) -> Result<Self> {
        let mut summary = data.summarize(em.k)?;
        if summary.rows == 0 {
            return Err(Error::NoRows);
        }
        if let Some(column) = summary.columns.iter().position(|column| column.weight == 0.0) {
            return Err(Error::EmptyColumn { column });
        }
        let component = match &em.start {
            Start::Model(model) => model.components[0].clone(),
            _ => em.family.broad(&summary)?,
        };
        data.check(&component, em.k)?;
        let k = if matches!(em.start, Start::Model(_)) { 1 } else { em.k };
        let rate = crate::search::sampling_rate(&summary, &component, k, em.effort);
        let data = Metered::new(data, summary.unit());
        let sample = data.draw(Draw { rate, seed: em.seed, surprising: None })?;
        // The rounding bounds the likelihood, so it must depend on neither the seed nor k.
        match summary.rounding_rate() {
            own if own.min(rate) == f64::INFINITY => summary.measure_rounding(&sample),
            rate => summary.measure_rounding(&data.draw(Draw { rate, seed: 0, surprising: None })?),
        }
        Ok(Self { summary, sample, rate })
    }

    /// How many observations a row of the sample stands for, at the least.
    pub fn thinning(&self) -> f64 {
        self.rate.recip().max(1.0)
    }

    pub fn is_whole(&self) -> bool {
        self.rate == f64::INFINITY
    }
}

/// A fit's settings, checked against the data, with its family adapted to it.
/// With [`Mixture::expect`] it lets you take EM's steps by hand.
#[derive(Clone)]
pub struct Problem<Fam: Family> {
    pub(crate) em: Em<Fam>,
    pub(crate) survey: Arc<Survey>,
    pub(crate) broad: Fam::Component,
    pub(crate) volume: Option<f64>,
    pub(crate) notices: Vec<Notice>,
}

/// The share of the rows that a noise term starts with.
pub(crate) const FIRST_NOISE_WEIGHT: f64 = 0.05;

impl<Fam: Family> Problem<Fam> {
    pub(crate) fn new(em: &Em<Fam>, survey: Arc<Survey>) -> Result<Self> {
        let (mut em, summary) = (em.clone(), &survey.summary);
        let given = if let Start::Model(model) = &em.start { Some(model) } else { None };
        if given.is_none() && summary.distinct_rows() < em.k && summary.labelled < summary.rows {
            return Err(Error::TooFewDistinctRows { distinct: summary.distinct_rows(), k: em.k });
        }
        if let Some(label) = summary.last_label.filter(|&label| label >= em.k) {
            return Err(Error::parameter(
                "k",
                format!("the labels need {} components, not {}", label + 1, em.k),
            ));
        }
        let notices = em.family.prepare(
            &Overview { summary, fixed: &em.fixed, sample: &survey.sample, first_column: 0 },
            em.k,
        )?;
        let volume = match em.noise {
            Some(Volume::Given(volume)) => Some(volume),
            Some(Volume::OfData) => Some(em.family.volume(&summary.columns)),
            None => given.and_then(Mixture::noise).map(|noise| noise.volume),
        };
        if let Some(volume) = volume {
            crate::mixture::check_volume(volume)?;
            refuse_noise_with_missing(summary)?;
        }
        let broad =
            given.map_or_else(|| em.family.broad(summary), |given| em.family.adopt(&given.components[0]))?;
        let fixable = || [vec![Fixed::WEIGHT], em.family.fixable(&broad)].concat();
        if let Some((name, _)) = em.fixed.entries.iter().find(|(name, _)| !fixable().contains(&name.as_str()))
        {
            return Err(Error::parameter(
                "fixed parameter",
                format!("{name:?} is not one of {}", fixable().join(", ")),
            ));
        }
        Ok(Self { em, broad, volume, notices, survey })
    }

    /// The M-step: the mixture that best explains the `statistics` that `mixture` expected.
    pub fn maximize(
        &self,
        mixture: &Mixture<Fam::Component>,
        statistics: &Statistics,
    ) -> Result<Mixture<Fam::Component>> {
        same_length("counts", statistics.counts.len(), "terms", mixture.n_terms())?;
        same_length(
            "sums",
            statistics.sums.len(),
            "statistics",
            mixture.k() * mixture.components[0].n_statistics(),
        )?;
        self.m_step(mixture, &statistics.clone().scaled(self.survey.summary.unit().recip()))
    }

    /// [`maximize`](Self::maximize) for statistics in which an observation weighs 1.
    pub(crate) fn m_step(
        &self,
        mixture: &Mixture<Fam::Component>,
        statistics: &Statistics,
    ) -> Result<Mixture<Fam::Component>> {
        if !statistics.counts.iter().all(|&count| count >= 0.0)
            || !statistics.sums.iter().all(|sum| sum.is_finite())
        {
            return Err(Degenerate("the statistics are impossible").into());
        }
        let components = self.em.family.maximize(&statistics.tallies(mixture), &self.em.fixed)?;
        let mut weights = self.reweigh(mixture, &statistics.counts);
        let noise = mixture.noise.and_then(|noise| Some(Noise { weight: weights.pop()?, ..noise }));
        Ok(Mixture { weights, components, noise, n_parameters: None })
    }

    /// πⱼ ∝ countⱼ + concentration − 1, among the terms whose weight is free.
    fn reweigh(&self, mixture: &Mixture<Fam::Component>, counts: &[f64]) -> Vec<f64> {
        let mut weights: Vec<f64> = mixture.term_weights().collect();
        let free = || (0..counts.len()).filter(|&j| !self.em.fixed.holds(Fixed::WEIGHT, j));
        let count = |j: usize| counts[j] + (self.em.concentration - 1.0);
        let fixed: f64 =
            (0..counts.len()).filter(|&j| self.em.fixed.holds(Fixed::WEIGHT, j)).map(|j| weights[j]).sum();
        let total: f64 = free().map(count).sum();
        if total > 0.0 {
            free().for_each(|j| weights[j] = (1.0 - fixed).max(0.0) * count(j) / total);
        }
        weights
    }

    /// What EM climbs: the log-likelihood plus the log of any prior.
    pub fn objective(&self, mixture: &Mixture<Fam::Component>, statistics: &Statistics) -> f64 {
        statistics.log_likelihood / self.survey.summary.unit() + self.log_prior(mixture)
    }

    pub(crate) fn log_prior(&self, mixture: &Mixture<Fam::Component>) -> f64 {
        let extra_rows = self.em.concentration - 1.0;
        let of_weights = if extra_rows > 0.0 {
            extra_rows * mixture.term_weights().map(f64::ln).sum::<f64>()
        } else {
            0.0
        };
        of_weights + self.em.family.log_prior(&mixture.component_refs())
    }

    pub(crate) fn n_parameters(&self, mixture: &Mixture<Fam::Component>) -> usize {
        let free_weights = (0..mixture.n_terms()).filter(|&j| !self.em.fixed.holds(Fixed::WEIGHT, j)).count();
        free_weights.saturating_sub(1)
            + usize::from(self.em.noise == Some(Volume::OfData))
            + self.em.family.n_parameters(&mixture.component_refs(), &self.em.fixed)
    }

    /// A given start in the family's form, with the noise that the settings ask for.
    pub fn adopt(&self, model: &Mixture<Fam::Component>) -> Result<Mixture<Fam::Component>> {
        let components = model.components.iter().map(|component| self.em.family.adopt(component));
        self.add_noise(Mixture { components: components.collect::<Result<_>>()?, ..model.clone() })
    }

    pub(crate) fn add_noise(&self, model: Mixture<Fam::Component>) -> Result<Mixture<Fam::Component>> {
        let Some(volume) = self.volume else { return Ok(model) };
        let (weight, scale) =
            model.noise.map_or((FIRST_NOISE_WEIGHT, 1.0 - FIRST_NOISE_WEIGHT), |noise| (noise.weight, 1.0));
        let weights = model.weights.iter().map(|w| w * scale).collect();
        Mixture::with_noise(weights, model.components, Some(Noise { weight, volume }))
    }

    /// `k` copies of the broad component with equal weights.
    pub(crate) fn blank(&self, k: usize) -> Mixture<Fam::Component> {
        Mixture {
            weights: vec![1.0 / k as f64; k],
            components: vec![self.broad.clone(); k],
            noise: None,
            n_parameters: None,
        }
    }

    /// The M-step of given responsibilities, run twice so that the sums re-centre.
    pub(crate) fn estimate<F: Real>(
        &self,
        data: &Dataset<F>,
        n_rows: usize,
        memberships: &DMatrix<f64>,
    ) -> Result<Mixture<Fam::Component>> {
        same_length("rows of memberships", memberships.nrows(), "rows", n_rows)?;
        same_length("columns of memberships", memberships.ncols(), "components", self.em.k)?;
        let invalid = |row: &usize| {
            memberships.row(*row).min() < 0.0 || !(0.999..1.001).contains(&memberships.row(*row).sum())
        };
        if let Some(row) = (0..n_rows).find(invalid) {
            return Err(Error::parameter(
                "memberships",
                format!("those of row {row} must be at least 0 and sum to 1"),
            ));
        }
        let mut mixture = self.blank(self.em.k);
        for _ in 0..2 {
            let mut statistics = Statistics::default();
            for (j, component) in mixture.components.iter().enumerate() {
                let share =
                    data.with_weights(|row| data.weight(row) * memberships[(data.row_number(row), j)]);
                let alone = Mixture::new(vec![1.0], vec![component.clone()])?;
                let part = share.with_labels(|_| None).pass(&alone, Cutoff::Rounding)?;
                statistics.counts.extend(part.counts);
                statistics.sums.extend(part.sums);
            }
            mixture = self.maximize(&mixture, &statistics)?;
        }
        Ok(mixture)
    }
}

/// Noise has no density for a part of a row.
pub(crate) fn refuse_noise_with_missing(summary: &Summary) -> Result<()> {
    match summary.missing() {
        0 => Ok(()),
        _ => Err(Error::unsupported(
            "a noise term does not handle missing cells",
            "leave out the noise or those rows",
        )),
    }
}
