//! The driver: [`Em`] holds the settings, a [`Problem`] binds them to data, and `climb` iterates.

mod accelerate;
mod climb;
mod online;
mod problem;
mod report;
mod review;
mod settings;
mod stopping;

use std::ops::ControlFlow;

pub(crate) use climb::{Goal, Run, floors};
pub use online::{Online, OnlineState};
pub use problem::Problem;
pub(crate) use problem::{Survey, refuse_noise_with_missing};
pub use report::{Fit, Maximum, Notice, Observer, Progress, Report, Stage, Stop};
pub(crate) use review::Ranked;
pub use settings::{Em, Start, Volume};

use crate::search::{Found, Search};
use crate::{Dataset, Error, Family, Real, Result, Rows, Source};

impl<Fam: Family> Em<Fam> {
    /// Fits the mixture to `rows`.
    pub fn fit<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<Fit<Fam::Component>> {
        let rows = rows.into();
        let data = Dataset::new(rows)?;
        if let Start::Memberships(memberships) = &self.start {
            let start = self.prepare(&data)?.estimate(&data, rows.n_rows(), memberships)?;
            return self.clone().start(Start::Model(start)).fit_source(&data);
        }
        self.fit_source(&data)
    }

    /// Fits the mixture to data that is packed already or lies elsewhere.
    pub fn fit_source(&self, data: &dyn Source<Fam::Component>) -> Result<Fit<Fam::Component>> {
        self.fit_observed(data, &mut |_| ControlFlow::Continue(()))
    }

    /// Fits the mixture and shows `observer` each round of the search and each iteration on all
    /// rows. If it breaks, the best mixture so far is returned, marked as [`Stop::Interrupted`].
    pub fn fit_observed(
        &self,
        data: &dyn Source<Fam::Component>,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<Fit<Fam::Component>> {
        self.prepare(data)?.solve(data, None, observer)
    }

    /// Checks the settings and the data, and adapts the family to it.
    pub fn prepare(&self, data: &dyn Source<Fam::Component>) -> Result<Problem<Fam>> {
        self.check()?;
        Problem::new(self, Survey::take(self, data)?.into())
    }
}

impl<Fam: Family> Problem<Fam> {
    /// Whether the settings and the data call for more than one start.
    pub(crate) fn searches(&self) -> bool {
        let (em, summary) = (&self.em, &self.survey.summary);
        matches!(em.start, Start::Search)
            && em.k > 1
            && em.effort > 0.0
            && em.steps.is_none()
            && summary.labelled < summary.rows
    }

    /// Finds a start, which must beat `rival` if there is one, and climbs from it on all rows.
    pub(crate) fn solve(
        &self,
        data: &dyn Source<Fam::Component>,
        rival: Option<Run<Fam::Component>>,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<Fit<Fam::Component>> {
        let found = match &self.em.start {
            _ if let Some(mixture) = &self.em.checkpoint => {
                mixture.check_source(data)?;
                let refocus = self.searches() && !self.survey.is_whole();
                Found { refocus, ..Found::given(self.begin(self.adopt(mixture)?, data)?) }
            }
            Start::Model(model) => Found::given(self.begin(self.adopt(model)?, data)?),
            Start::Memberships(_) => {
                return Err(Error::unsupported("memberships belong to rows in memory", "call `fit`"));
            }
            _ => Search::new(self)?.run(data, rival, observer)?,
        };
        let Found { mut run, maxima, mut refocus } = found;
        // A component may waste away only in the last, slow part of a climb, so a flaw gets a second look.
        for last in [!self.searches(), true] {
            if refocus && run.stop != Some(Stop::Interrupted) {
                run = crate::search::refocus(self, run, data, observer)?;
            }
            if run.stop != Some(Stop::Interrupted) {
                self.climb_observed(&mut run, data, self.final_goal(), observer)?;
            }
            let ranked = self.rank(run, &self.survey.sample, self.survey.summary.unit());
            (run, refocus) = (ranked.run, !ranked.flaws.is_empty());
            if last || !refocus || run.stop != Some(Stop::Converged) {
                break;
            }
        }
        Ok(self.conclude(run, maxima))
    }
}
