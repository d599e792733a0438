//! A whole fit: the search, then the report.

mod conclude;
mod online;
mod report;
mod reservoir;

use std::ops::ControlFlow;

pub(crate) use conclude::conclude;
pub use online::{Memory, Online, OnlineState};
pub use report::{Fit, Maximum, Report};
use reservoir::Reservoir;

use crate::driver::Driver;
use crate::problem::summarize_and_sample;
use crate::search::Search;
use crate::{
    Cutoff, Dataset, Em, Error, Family, Observer, Problem, Progress, Real, Result, Rows, Score, Source, Start,
};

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
        // A thread of the pool hands out work sooner than one outside it.
        rayon::scope(|_| self.fit_observed(data, &mut |_| ControlFlow::Continue(())))
    }

    /// Fits the mixture and shows `observer` each round of the search and each iteration on all
    /// rows. If it breaks, the best mixture so far is returned, marked as [`Stop::Interrupted`](crate::Stop::Interrupted).
    pub fn fit_observed(
        &self,
        data: &dyn Source<Fam::Component>,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<Fit<Fam::Component>> {
        solve(&self.prepare(data)?, data, observer)
    }

    /// Checks the settings and the data, and adapts the family to it.
    pub fn prepare(&self, data: &dyn Source<Fam::Component>) -> Result<Problem<Fam>> {
        self.check()?;
        let (summary, subsample) = summarize_and_sample(self, data)?;
        Problem::new(self, summary, subsample)
    }
}

/// Finds a start, and climbs from it on all rows.
pub(crate) fn solve<Fam: Family>(
    problem: &Problem<Fam>,
    data: &dyn Source<Fam::Component>,
    observer: &mut Observer<Fam::Component>,
) -> Result<Fit<Fam::Component>> {
    let Some([first, second]) = problem.two_steps() else { return solve_at_once(problem, data, observer) };
    let classes = solve_at_once(&first, data, &mut |progress| match second.adopt(progress.mixture) {
        Ok(mixture) => observer(&Progress { mixture: &mixture, ..*progress }),
        Err(_) => ControlFlow::Continue(()),
    })?;
    let driver = Driver::on_all(&second, data);
    driver.add_passes(classes.report.passes);
    let mut fit =
        conclude(&driver, Search::new(&driver, observer).climb_from(second.adopt(&classes.mixture)?)?);
    fit.report.stop = if classes.report.converged() { fit.report.stop } else { classes.report.stop };
    Ok(fit)
}

fn solve_at_once<Fam: Family>(
    problem: &Problem<Fam>,
    data: &dyn Source<Fam::Component>,
    observer: &mut Observer<Fam::Component>,
) -> Result<Fit<Fam::Component>> {
    let driver = Driver::on_all(problem, data);
    let search = Search::new(&driver, observer);
    let ends = match &problem.em.start {
        _ if let Some(mixture) = &problem.em.checkpoint => {
            mixture.check_source(data)?;
            search.finish_from(problem.adopt(mixture)?)?
        }
        Start::Model(model) => search.finish_from(problem.adopt(model)?)?,
        Start::Memberships(_) => {
            return Err(Error::unsupported("memberships belong to rows in memory", "call `fit`"));
        }
        _ => search.run()?,
    };
    let (objective, mut fit) = (ends[0].objective(), conclude(&driver, ends));
    if let Some(variational) = problem.variational {
        // The mixture that predicts has a likelihood of its own.
        let (posterior, mixture) = variational.conclude(&problem.em.family, fit.mixture, objective);
        let statistics = driver.rows.pass(&mixture, Cutoff::Rounding)?;
        fit.statistics = statistics.clone().scaled(problem.summary.n() / statistics.weight());
        fit.report.score = Score::new(&mixture, &fit.statistics, problem.summary.n());
        fit.report.passes += 1;
        (fit.report.posterior, fit.mixture) = (Some(posterior), mixture);
    }
    Ok(fit)
}
