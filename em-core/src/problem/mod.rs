//! Settings bound to data, and the M-step.

mod mixing;
mod subsample;

use std::sync::Arc;

use mixing::Mixing;
use nalgebra::DMatrix;
pub(crate) use subsample::{Subsample, summarize_and_sample};

use crate::error::same_length;
use crate::{
    Cutoff, Dataset, Degenerate, Em, Error, Family, Fixed, Mixture, MixtureComponent, Notice, Overview, Real,
    Result, Source, Start, Statistics, Summary, Tally,
};

/// A fit's settings, checked against the data, with its family adapted to it.
/// With [`Mixture::expect`] it lets you take EM's steps by hand.
#[derive(Clone)]
pub struct Problem<Fam: Family> {
    pub(crate) em: Em<Fam>,
    pub(crate) summary: Arc<Summary>,
    pub(crate) subsample: Subsample,
    pub(crate) broad: Fam::Component,
    pub(crate) mixing: Mixing,
    pub(crate) notices: Vec<Notice>,
}

impl<Fam: Family> Problem<Fam> {
    pub(crate) fn new(em: &Em<Fam>, summary: Arc<Summary>, subsample: Subsample) -> Result<Self> {
        let mut em = em.clone();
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
        let overview =
            Overview { summary: &summary, fixed: &em.fixed, sample: &subsample.rows, first_column: 0 };
        let notices = em.family.prepare(&overview, em.k)?;
        let mixing = Mixing::new(&em, &summary)?;
        let broad = match given {
            Some(given) => em.family.adopt(&given.components[0])?,
            None => em.family.broad(&summary)?,
        };
        let fixable = || [vec![Fixed::WEIGHT], em.family.fixable(&broad)].concat();
        if let Some((name, _)) = em.fixed.entries.iter().find(|(name, _)| !fixable().contains(&name.as_str()))
        {
            return Err(Error::parameter(
                "fixed parameter",
                format!("{name:?} is not one of {}", fixable().join(", ")),
            ));
        }
        Ok(Self { em, summary, subsample, broad, mixing, notices })
    }

    /// The problem for a few of the components on their own rows: plain EM, with no noise and nothing fixed.
    pub(crate) fn for_part(&self) -> Self {
        let em = Em { fixed: Fixed::default(), accelerate: false, ..self.em.clone() };
        Self { em, mixing: self.mixing.unconstrained(), ..self.clone() }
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
        self.m_step(mixture, &statistics.clone().scaled(self.summary.unit().recip()))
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
        let width = statistics.sums.len() / mixture.k();
        let tally = |(j, component)| Tally {
            component,
            count: statistics.counts[j],
            sums: &statistics.sums[j * width..][..width],
        };
        let tallies: Vec<_> = mixture.components.iter().enumerate().map(tally).collect();
        let components = self.em.family.maximize(&tallies, &self.em.fixed)?;
        let (weights, noise) = self.mixing.maximize(mixture, &statistics.counts);
        Ok(Mixture { weights, components, noise, n_parameters: None })
    }

    /// What EM climbs: the log-likelihood plus the log of any prior.
    pub fn objective(&self, mixture: &Mixture<Fam::Component>, statistics: &Statistics) -> f64 {
        statistics.log_likelihood / self.summary.unit() + self.log_prior(mixture)
    }

    pub(crate) fn log_prior(&self, mixture: &Mixture<Fam::Component>) -> f64 {
        self.mixing.log_prior(mixture) + self.em.family.log_prior(&mixture.component_refs())
    }

    pub(crate) fn n_parameters(&self, mixture: &Mixture<Fam::Component>) -> usize {
        self.mixing.n_parameters(mixture.n_terms())
            + self.em.family.n_parameters(&mixture.component_refs(), &self.em.fixed)
    }

    /// A given start in the family's form, with the noise that the settings ask for.
    pub fn adopt(&self, model: &Mixture<Fam::Component>) -> Result<Mixture<Fam::Component>> {
        let components = model.components.iter().map(|component| self.em.family.adopt(component));
        self.mixing.adopt(Mixture { components: components.collect::<Result<_>>()?, ..model.clone() })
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
