//! The driver: [`Em`] holds the settings, a [`Problem`] binds them to data, and `climb` iterates.

mod accelerate;
mod climb;
mod notice;
mod online;
mod problem;
mod rank;
mod report;
mod review;
mod settings;
mod stopping;

use std::ops::ControlFlow;

pub(crate) use climb::{Goal, Run};
pub use notice::Notice;
pub use online::{Online, OnlineState};
pub use problem::Problem;
pub(crate) use problem::{Survey, refuse_noise_with_missing};
pub(crate) use rank::Ranked;
pub use report::{Fit, Maximum, Observer, Progress, Report, Stage, Stop};
pub use settings::{Em, Start, Volume};

use crate::search::Search;
use crate::source::Metered;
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
        self.prepare(data)?.solve(data, observer)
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

    /// Finds a start, and climbs from it on all rows.
    pub(crate) fn solve(
        &self,
        data: &dyn Source<Fam::Component>,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<Fit<Fam::Component>> {
        let metered = Metered::new(data, self.survey.summary.unit());
        let search = Search::new(self, &metered, observer);
        let ends = match &self.em.start {
            _ if let Some(mixture) = &self.em.checkpoint => {
                mixture.check_source(data)?;
                search.finish_from(self.adopt(mixture)?)?
            }
            Start::Model(model) => search.finish_from(self.adopt(model)?)?,
            Start::Memberships(_) => {
                return Err(Error::unsupported("memberships belong to rows in memory", "call `fit`"));
            }
            _ => search.run()?,
        };
        Ok(self.conclude(ends, metered.passes()))
    }
}
