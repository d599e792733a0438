//! Online EM, for data that is seen once.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Fit;
use crate::component::rebase;
use crate::data::LEAST_ROWS;
use crate::problem::Subsample;
use crate::{
    Dataset, Draw, Em, Error, Family, Mixture, MixtureComponent, Problem, Real, Result, Rows, Start,
    Statistics, Summary,
};

/// How slowly old batches are forgotten. Above ½, the estimate converges (Cappé and Moulines 2009).
const DECAY: f64 = 0.7;

/// A mixture that learns from one batch at a time.
///
/// The first batch gets a whole fit, search included, so it must show every group. Each later one
/// moves the running statistics towards its own by (its weight / all weight so far)^0.7. Batches
/// must come in random order; sorted data needs a [`Source`](crate::Source) that can be read again.
#[derive(Clone)]
pub struct Online<Fam: Family> {
    em: Em<Fam>,
    problem: Option<Problem<Fam>>,
    state: Option<OnlineState<Fam::Component>>,
}

/// What an [`Online`] fit has learnt, in a form that can be saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "C: MixtureComponent + Deserialize<'de>"))]
pub struct OnlineState<C> {
    /// The current mixture.
    pub mixture: Mixture<C>,
    /// A description of every row so far.
    pub summary: Summary,
    /// The running statistics for one unit of weight, expressed about the mixture.
    pub statistics: Statistics,
}

impl<Fam: Family<Component: fmt::Debug> + fmt::Debug> fmt::Debug for Online<Fam> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Online").field("em", &self.em).field("state", &self.state).finish_non_exhaustive()
    }
}

impl<C: Clone> Fit<C> {
    /// The state from which [`Online::resume`] goes on, with this fit's rows as the first batch.
    pub fn online_state(&self) -> OnlineState<C> {
        let statistics = self.statistics.clone().scaled(1.0 / self.summary.n());
        OnlineState { mixture: self.mixture.clone(), summary: self.summary.clone(), statistics }
    }
}

impl<Fam: Family> Online<Fam> {
    /// A fit that has seen nothing.
    pub fn new(em: Em<Fam>) -> Self {
        Self { em, problem: None, state: None }
    }

    /// A fit that goes on from a saved [`state`](Self::state).
    pub fn resume(em: Em<Fam>, state: OnlineState<Fam::Component>) -> Self {
        Self { em, problem: None, state: Some(state) }
    }

    /// What has been learnt, if anything.
    pub fn state(&self) -> Option<&OnlineState<Fam::Component>> {
        self.state.as_ref()
    }

    /// Learns from one batch and returns the mixture. A batch that is refused changes nothing.
    pub fn partial_fit<'a, F: Real>(
        &mut self,
        rows: impl Into<Rows<'a, F>>,
    ) -> Result<&Mixture<Fam::Component>> {
        if self.em.n_weight_columns() + self.state.as_ref().map_or(0, |own| own.mixture.weighting.n_columns)
            > 0
        {
            return Err(Error::unsupported(
                "online EM takes no covariates or groups",
                "fit all the rows at once",
            ));
        }
        let batch = Dataset::new(rows)?;
        let state = match self.state.clone() {
            Some(state) => self.update(state, &batch)?,
            None => self.em.fit_source(&batch)?.online_state(),
        };
        Ok(&self.state.insert(state).mixture)
    }

    fn update<F: Real>(
        &mut self,
        old: OnlineState<Fam::Component>,
        batch: &Dataset<F>,
    ) -> Result<OnlineState<Fam::Component>> {
        let expected = old.mixture.expect(batch)?;
        let mut summary = old.summary.clone().merge(Summary::of(batch, 0));
        let step = (expected.weight() / summary.weight).powf(DECAY);
        let mut running = old.statistics.scaled(1.0 - step);
        running.add_scaled(step / expected.weight(), &expected);

        // The first rows may not show how finely a column is rounded, or that it varies at all.
        let is_unmeasured = old.summary.rows < LEAST_ROWS
            || summary.columns.iter().any(|column| column.rounding == 0.0 && column.varies());
        if is_unmeasured {
            summary.measure_rounding(batch);
        }
        let problem = match self.problem.take().filter(|_| !is_unmeasured) {
            Some(problem) => problem,
            None => {
                let draw = Draw::<Fam::Component> { rate: f64::INFINITY, seed: 0, surprising: None };
                let subsample = Subsample {
                    rate: draw.rate,
                    is_collapsed: false,
                    rows: draw.take_from(batch, summary.unit())?,
                };
                let em = self.em.clone().start(Start::Model(old.mixture.clone()));
                Problem::new(&em, summary.clone().into(), subsample)?
            }
        };
        let problem = self.problem.insert(problem);
        let mixture = problem.m_step(&old.mixture, &running.clone().scaled(summary.n()))?;
        rebase(&mut running, &old.mixture.components, &mixture.components);
        let n_parameters = problem.n_parameters(&mixture);
        Ok(OnlineState { mixture: mixture.with_n_parameters(n_parameters), summary, statistics: running })
    }
}
