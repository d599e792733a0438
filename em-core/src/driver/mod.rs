//! The EM loop.
//!
//! `control` lengthens a step that crawls and shortens one that loses, `stopping` has the stop test, and
//! `rank` compares the runs that end.

mod accelerate;
mod control;
mod progress;
mod rank;
mod run;
mod stopping;
mod zeros;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use progress::{Observer, Progress, Stage};
pub(crate) use rank::Ranked;
use run::Point;
pub(crate) use run::Run;
use stopping::Count;
pub(crate) use stopping::Goal;
pub use stopping::Stop;
pub(crate) use zeros::released;

use crate::problem::Subsample;
use crate::{Dataset, Degenerate, Em, Family, Mixture, Problem, Result, Source};

/// Runs EM for one problem on some rows.
pub(crate) struct Driver<'a, Fam: Family> {
    pub problem: &'a Problem<Fam>,
    pub rows: &'a dyn Source<Fam::Component>,
    /// What an observation weighs in the rows, and the observations that a row stands for.
    unit: f64,
    pub thinning: f64,
    passes: AtomicUsize,
}

impl<'a, Fam: Family> Driver<'a, Fam> {
    /// Alternates M-steps and E-steps until there is a reason to stop. A run [begins](Self::begin) with an E-step.
    pub fn climb_observed(
        &self,
        run: &mut Run<Fam::Component>,
        goal: Goal,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<()> {
        let (problem, mut count) = (self.problem, Count::default());
        run.stop = Some(loop {
            if problem.em.is_stopped() {
                break Stop::Interrupted;
            }
            if let Some(stop) = goal.reason_to_stop(&count, run) {
                break stop;
            }
            if !self.may_go_on(run) {
                break Stop::PassLimit;
            }

            // The M-step: of the expected statistics, or of others that lie beyond or short of them.
            let mixture = match run.control.longer_or_shorter_step(problem, &run.at) {
                Some(mixture) => mixture,
                None => problem.m_step(&run.at.mixture, &run.at.statistics)?,
            };
            // The E-step, which also tells whether the step gained.
            let next = self.e_step(mixture);
            count.passes += 1;
            run.passes += 1;
            if run.control.retreats_from(&next, &run.at) {
                continue;
            }

            let next = next?;
            count.iterations += 1;
            count.has_settled = goal.is_settled(&run.at.mixture, &next.mixture);
            run.move_to(next, goal, problem.em.accelerate);
            let Point { mixture, objective, .. } = &run.at;
            if observer(&Progress {
                stage: Stage::Iteration(count.iterations),
                mixture,
                objective: *objective,
            })
            .is_break()
            {
                break Stop::Interrupted;
            }
        });
        Ok(())
    }

    /// The expected statistics of `mixture`, and its objective.
    fn e_step(&self, mixture: Mixture<Fam::Component>) -> Result<Point<Fam::Component>> {
        let Problem { em: Em { family, .. }, variational, .. } = self.problem;
        let (statistics, passes) = match variational {
            Some(variational) => (variational.expect(family, &mixture, self.rows)?, 1),
            None => mixture.expect_checked(self.rows, family.pools_statistics())?,
        };
        self.add_passes(passes);
        let statistics = statistics.scaled(self.unit.recip());
        if !statistics.log_likelihood.is_finite() {
            return Err(Degenerate("the log-likelihood is not finite").into());
        }
        let objective = statistics.log_likelihood + self.problem.log_prior(&mixture);
        let rounding = self.problem.summary.epsilon * (objective.abs() + statistics.weight());
        let penalties = mixture.components.iter().map(|component| family.penalty(component)).collect();
        Ok(Point { mixture, statistics, objective, rounding, penalties })
    }

    /// Whether `run` has any iterations left.
    pub fn may_go_on(&self, run: &Run<Fam::Component>) -> bool {
        run.trace.len() < self.problem.em.max_iterations
    }

    /// A driver on all the rows.
    pub fn new(problem: &'a Problem<Fam>, rows: &'a dyn Source<Fam::Component>) -> Self {
        Self { problem, rows, unit: problem.summary.unit(), thinning: 1.0, passes: AtomicUsize::new(0) }
    }

    /// A driver on the `rows` that the problem was prepared on, or on the distinct ones if it has them.
    pub fn on_all(problem: &'a Problem<Fam>, rows: &'a dyn Source<Fam::Component>) -> Self {
        let Subsample { rows: distinct, is_collapsed, .. } = &problem.subsample;
        if *is_collapsed { Self::on_sample(problem, distinct, 1.0) } else { Self::new(problem, rows) }
    }

    /// A driver on a sample, each of whose rows stands for `thinning` observations.
    pub fn on_sample(problem: &'a Problem<Fam>, rows: &'a Dataset, thinning: f64) -> Self {
        Self { unit: 1.0, thinning, ..Self::new(problem, rows) }
    }

    /// A run at `mixture`, after its first E-step.
    pub fn begin(&self, mixture: Mixture<Fam::Component>) -> Result<Run<Fam::Component>> {
        self.e_step(mixture).map(Run::new)
    }

    /// A run from `mixture` to the `goal`.
    pub fn climb_from(&self, mixture: Mixture<Fam::Component>, goal: Goal) -> Result<Run<Fam::Component>> {
        self.climb(self.begin(mixture)?, goal)
    }

    pub fn climb(&self, mut run: Run<Fam::Component>, goal: Goal) -> Result<Run<Fam::Component>> {
        self.climb_observed(&mut run, goal, &mut |_| ControlFlow::Continue(())).map(|()| run)
    }

    /// The final climb.
    pub fn converge(
        &self,
        run: &mut Run<Fam::Component>,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<()> {
        self.climb_observed(run, Goal::of(self.problem), observer)?;
        if run.stop == Some(Stop::Converged) && self.may_go_on(run) {
            zeros::round_off(self, run)
        } else {
            Ok(())
        }
    }

    /// The passes over its rows so far.
    pub fn passes(&self) -> usize {
        self.passes.load(Ordering::Relaxed)
    }

    /// Counts passes that were made by other means.
    pub fn add_passes(&self, passes: usize) {
        self.passes.fetch_add(passes, Ordering::Relaxed);
    }
}
