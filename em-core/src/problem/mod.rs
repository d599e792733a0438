//! Settings bound to data, and the M-step.

mod mixing;
mod subsample;
mod variational;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use mixing::Mixing;
use nalgebra::DMatrix;
pub(crate) use subsample::{Subsample, summarize_and_sample};
pub use variational::Posterior;
pub(crate) use variational::Variational;

use crate::component::{one_of_each_kind, width};
use crate::error::same_length;
use crate::family::first_places;
use crate::{
    BLOCK_ROWS, Dataset, Degenerate, Em, Error, Family, Fixed, Mixture, MixtureComponent, Notice, Overview,
    Real, Result, Start, Statistics, Summary, Tally, simd,
};

/// A fit's settings, checked against the data, with its family adapted to it.
/// With [`Mixture::expect`] it lets you take EM's steps by hand.
#[derive(Clone)]
pub struct Problem<Fam: Family> {
    pub(crate) em: Em<Fam>,
    pub(crate) summary: Arc<Summary>,
    pub(crate) subsample: Subsample,
    /// The family's [`kinds`](Family::kinds), or those of a given start.
    broads: Vec<Fam::Component>,
    pub(crate) mixing: Mixing,
    pub(crate) variational: Option<Variational>,
    pub(crate) notices: Vec<Notice>,
    /// Whether the M-step leaves the components as they are, as in the second of two steps.
    holds_components: bool,
}

impl<Fam: Family> Problem<Fam> {
    pub(crate) fn new(em: &Em<Fam>, summary: Arc<Summary>, subsample: Subsample) -> Result<Self> {
        let mut em = em.clone();
        let has_start = em.given_start().is_some();
        if let Some(label) = summary.last_label.filter(|&label| label >= em.k) {
            return Err(Error::parameter(
                "k",
                format!("the labels need {} components, not {}", label + 1, em.k),
            ));
        }
        let own = of_components(&em, &summary)?;
        if !has_start && summary.distinct_rows() < em.k && summary.labelled < summary.rows {
            // Under a ridge or a posterior, components may be alike or empty.
            let is_lenient = em.variational.is_some() || em.family.penalty(&em.family.broad(&own)?) > 0.0;
            if !is_lenient || summary.n().round() < em.k as f64 {
                return Err(Error::TooFewDistinctRows { distinct: summary.distinct_rows(), k: em.k });
            }
        }
        let (sample, variational) = (&subsample.rows, subsample.sums.as_deref());
        let overview = Overview { summary: &own, fixed: &em.fixed, variational, sample, first_column: 0 };
        let notices = em.family.prepare(&overview, em.k)?;
        let variational = Variational::new(&em, summary.n())?;
        let mixing = Mixing::new(&em, &summary, &subsample.rows)?;
        let mut broads = broads(&em, &own)?;
        if has_start {
            broads = broads.iter().map(|own| em.family.adopt(own)).collect::<Result<_>>()?;
        }
        let fixable = || {
            let own = one_of_each_kind(&broads).into_iter().flat_map(|kind| em.family.fixable(kind));
            [Fixed::WEIGHT].into_iter().chain(own).collect::<Vec<_>>()
        };
        if let Some((name, _)) = em.fixed.entries.iter().find(|(name, _)| !fixable().contains(&name.as_str()))
        {
            return Err(Error::parameter(
                "fixed parameter",
                format!("{name:?} is not one of {}", fixable().join(", ")),
            ));
        }
        Ok(Self { em, summary, subsample, broads, mixing, variational, notices, holds_components: false })
    }

    /// The problem for a few components of the kind at `place`, on their own rows: plain EM, with no further
    /// term and nothing fixed.
    pub(crate) fn for_part(&self, place: usize) -> Self {
        let em =
            Em { fixed: Fixed::default(), accelerate: false, max_iterations: usize::MAX, ..self.em.clone() };
        let broads = vec![self.broads[place.min(self.broads.len() - 1)].clone()];
        Self { em, mixing: self.mixing.unconstrained(), variational: None, broads, ..self.clone() }
    }

    /// The problem on its subsample.
    pub(crate) fn on_sample(&self) -> Cow<'_, Self> {
        let Some(variational) = self.variational else { return Cow::Borrowed(self) };
        let rows = &self.subsample.rows;
        let weight = (0..rows.n_rows()).map(|row| rows.weight(row)).sum();
        Cow::Owned(Self {
            variational: Some(variational.on_sample(weight, self.subsample.thinning())),
            ..self.clone()
        })
    }

    /// The places of the components that are in use, which are all but under variational Bayes.
    pub(crate) fn used(&self, mixture: &Mixture<Fam::Component>) -> Vec<usize> {
        (0..mixture.k())
            .filter(|&j| self.variational.is_none_or(|own| own.is_used(mixture.weights[j])))
            .collect()
    }

    /// The problems of a fit in two steps: of the components with constant weights, and then of the weights alone.
    pub(crate) fn two_steps(&self) -> Option<[Self; 2]> {
        self.em.is_two_step.then(|| {
            [
                Self { mixing: self.mixing.without_covariates(), ..self.clone() },
                Self { holds_components: true, ..self.clone() },
            ]
        })
    }

    /// The broad component of the last place, by whose size the work is planned.
    pub(crate) fn broad(&self) -> &Fam::Component {
        &self.broads[self.broads.len() - 1]
    }

    /// Whether the components are of several kinds.
    pub(crate) fn has_kinds(&self) -> bool {
        self.broads.len() > 1
    }

    /// The M-step: the mixture that best explains the `statistics` that `mixture` expected.
    pub fn maximize(
        &self,
        mixture: &Mixture<Fam::Component>,
        statistics: &Statistics,
    ) -> Result<Mixture<Fam::Component>> {
        same_length("counts", statistics.counts.len(), "terms", mixture.n_terms())?;
        same_length("sums", statistics.sums.len(), "statistics", mixture.k() * width(&mixture.components))?;
        let mixing = mixture.weighting.n_sums(mixture.k());
        same_length("sums of the weights", statistics.mixing.len(), "that they need", mixing)?;
        let next = self.m_step(mixture, &statistics.clone().scaled(self.summary.unit().recip()))?;
        let n_parameters = self.n_parameters(&next);
        Ok(next.with_n_parameters(n_parameters))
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
        let thinned = self.variational.map(|own| own.thinned(statistics));
        let statistics = thinned.as_ref().unwrap_or(statistics);
        let width = statistics.sums.len() / mixture.k();
        let tally = |(j, component): (usize, _)| Tally {
            component,
            count: statistics.counts[j],
            sums: &statistics.sums[j * width..][..Fam::Component::n_statistics(component)],
        };
        let tallies: Vec<_> = mixture.components.iter().enumerate().map(tally).collect();
        let components = match self.holds_components {
            true => mixture.components.clone(),
            false => self.em.family.maximize(&tallies, &self.em.fixed)?,
        };
        Ok(self.mixing.maximize(mixture, components, statistics)?)
    }

    /// What EM climbs: the log-likelihood plus the log of any prior.
    pub fn objective(&self, mixture: &Mixture<Fam::Component>, statistics: &Statistics) -> f64 {
        statistics.log_likelihood / self.summary.unit() + self.log_prior(mixture)
    }

    pub(crate) fn log_prior(&self, mixture: &Mixture<Fam::Component>) -> f64 {
        match self.variational {
            Some(variational) => variational.log_prior(&self.em.family, mixture),
            None => self.mixing.log_prior(mixture) + self.em.family.log_prior(&mixture.component_refs()),
        }
    }

    pub(crate) fn n_parameters(&self, mixture: &Mixture<Fam::Component>) -> usize {
        let used: Vec<_> = self.used(mixture).into_iter().map(|j| &mixture.components[j]).collect();
        self.mixing.n_parameters(mixture.n_terms() + used.len() - mixture.k())
            + self.em.family.n_parameters(&used, &self.em.fixed)
    }

    /// A given start in the family's form, with any further term that the settings ask for.
    pub fn adopt(&self, model: &Mixture<Fam::Component>) -> Result<Mixture<Fam::Component>> {
        let components = model.components.iter().map(|component| self.em.family.adopt(component));
        self.mixing.adopt(Mixture { components: components.collect::<Result<_>>()?, ..model.clone() })
    }

    /// `k` broad components with equal weights.
    pub(crate) fn blank(&self, k: usize) -> Mixture<Fam::Component> {
        let mixture = Mixture::unchecked(vec![1.0 / k as f64; k], first_places(&self.broads, k).collect());
        Mixture { weighting: self.mixing.plain(), ..mixture }
    }

    /// The estimate from given responsibilities. One more step lets the sums re-centre.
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
        for _ in 0..=mixture.n_steps() {
            let mut statistics = Statistics::default();
            for (j, component) in mixture.components.iter().enumerate() {
                let share = |row| data.weight(row) * memberships[(data.row_number(row), j)];
                let mut shares: Vec<F> = (0..data.n_rows()).map(|row| F::of(share(row))).collect();
                let part = weigh_alone(component, data, &mut shares, |_, densities, shares| {
                    // A component of one kind may not allow the rows of another.
                    simd::map(
                        shares,
                        densities,
                        |share, own| if own.is_finite() { share } else { F::zero() },
                    );
                    0.0
                });
                statistics.counts.extend(part.counts);
                statistics.sums.extend(part.sums);
                statistics.sums.resize((j + 1) * width(&mixture.components), 0.0);
            }
            mixture = self.maximize(&mixture, &statistics)?;
        }
        Ok(mixture)
    }
}

impl<Fam: Family> fmt::Debug for Problem<Fam> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Problem")
            .field("k", &self.em.k)
            .field("summary", &self.summary)
            .finish_non_exhaustive()
    }
}

/// The description of the columns that the components read.
fn of_components<Fam: Family>(em: &Em<Fam>, summary: &Summary) -> Result<Summary> {
    match summary.columns.len().checked_sub(em.n_weight_columns()) {
        Some(d @ 1..) => Ok(summary.select(0..d)),
        _ => Err(Error::unsupported(
            "no column is left to model",
            "put those before the covariates or the group",
        )),
    }
}

/// A rough component for each of the first places, of which the last serves all further ones.
fn broads<Fam: Family>(em: &Em<Fam>, summary: &Summary) -> Result<Vec<Fam::Component>> {
    match &em.start {
        Start::Model(model) if one_of_each_kind(&model.components).len() > 1 => Ok(model.components.clone()),
        Start::Model(model) => Ok(model.components[..1].to_vec()),
        _ => em.family.kinds(summary).map(|kinds| kinds.into_iter().take(em.k).collect()),
    }
}

/// The statistics of a lone component on rows that weigh `shares`. From its log-densities on each
/// block, `weigh` may set those, and returns the block's part of the log-likelihood.
pub(crate) fn weigh_alone<C: MixtureComponent, F: Real>(
    component: &C,
    data: &Dataset<F>,
    shares: &mut [F],
    weigh: impl Fn(usize, &mut [F], &mut [F]) -> f64,
) -> Statistics {
    let (mut kernel, mut log_likelihood, mut count) = (C::kernel(&[component]), 0.0, 0.0);
    for ((index, block), shares) in data.blocks().enumerate().zip(shares.chunks_mut(BLOCK_ROWS)) {
        let block = block.select(0..component.n_columns());
        simd::with_scratch(block.n_rows(), |column| {
            kernel.log_densities(&block, column);
            log_likelihood += weigh(index, &mut column[..shares.len()], shares);
            column.fill(F::zero());
            column[..shares.len()].copy_from_slice(shares);
            let own = simd::sum(shares);
            kernel.accumulate(&block, column, &[own]);
            count += own;
        });
    }
    Statistics { log_likelihood, counts: vec![count], sums: kernel.finish(), ..Statistics::default() }
}
