//! Runs that race each other on the same rows, and where they ended.

use super::policy::{KEPT, Policy};
use crate::driver::{Driver, Goal, Ranked, Run};
use crate::erased::in_parallel;
use crate::{Degenerate, Error, Family, Observer, Result, Stop};

pub const NO_START: Degenerate = Degenerate("no start gave a mixture");

/// How far the runs of a race go.
#[derive(Clone, Copy)]
pub(crate) struct Pace {
    /// The remaining gain that counts as none, for rows that each stand for one observation.
    pub tolerance: f64,
    /// The passes between two looks at the runs.
    pub sprint: usize,
    /// The most passes of one run.
    pub stride: usize,
    /// A run is given up when it lags by more than it would gain in so many steps like its latest.
    pub catch_up: f64,
}

pub(crate) struct Race<'a, Fam: Family> {
    pub driver: &'a Driver<'a, Fam>,
    pub pace: Pace,
    /// Maxima this close are one.
    pub resolution: f64,
    /// Where the runs ended, best first. Those that converged to one maximum are one entry.
    pub ends: Vec<Ranked<Fam::Component>>,
    /// Why the latest run that failed did.
    pub failure: Error,
}

impl<'a, Fam: Family> Race<'a, Fam> {
    pub fn new(driver: &'a Driver<Fam>, pace: Pace) -> Self {
        let resolution = driver.thinning * Policy::new(driver.problem).resolution;
        Self { driver, pace, resolution, ends: Vec::new(), failure: NO_START.into() }
    }

    pub fn leader(&self) -> Option<&Ranked<Fam::Component>> {
        self.ends.first()
    }

    /// Climbs all `runs` a sprint at a time, until each has ended or cannot catch the leader.
    pub fn enter(&mut self, mut runs: Vec<Result<Run<Fam::Component>>>) -> Result<()> {
        let Pace { tolerance, sprint, stride, catch_up } = self.pace;
        let (driver, goal) = (self.driver, Goal::rough(self.driver.thinning * tolerance, sprint));
        let climb = |run: Result<_>| Ok(driver.rank(driver.climb(run?, goal)?));
        while !runs.is_empty() {
            let mut field = Vec::new();
            for outcome in in_parallel(runs, climb) {
                field.extend(self.unless_failed(outcome)?);
            }
            let leader = field.iter().chain(self.leader()).min_by(|a, b| a.order(b));
            let lead = leader.map_or(f64::MIN, Ranked::objective);
            runs = Vec::new();
            for runner in field {
                let run = &runner.run;
                let is_hopeful = lead - runner.objective() <= catch_up * run.latest_gain();
                if is_hopeful
                    && run.stop == Some(Stop::PassLimit)
                    && run.passes < stride
                    && driver.may_go_on(run)
                {
                    runs.push(Ok(runner.run));
                } else {
                    self.record(runner);
                }
            }
        }
        Ok(())
    }

    /// Lets the leader go on if it has not converged, so that no other run wins by its extra steps.
    /// Returns whether it was interrupted.
    pub fn resume_leader(&mut self, observer: &mut Observer<Fam::Component>) -> Result<bool> {
        if self.leader().is_none_or(|leader| leader.run.has_converged()) {
            return Ok(false);
        }
        let Ranked { mut run, times, .. } = self.ends.remove(0);
        let goal = Goal::rough(self.driver.thinning * self.pace.tolerance, self.pace.stride);
        let climbed = self.driver.climb_observed(&mut run, goal, observer);
        let is_interrupted = run.stop == Some(Stop::Interrupted);
        if self.unless_failed(climbed)?.is_some() {
            self.record(Ranked { times, ..self.driver.rank(run) });
        }
        Ok(is_interrupted)
    }

    /// Notes the failure of a run, and passes on any other error.
    pub fn unless_failed<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.is_of_run() => self.failure = error,
            other => return other.map(Some),
        }
        Ok(None)
    }

    pub fn record(&mut self, mut end: Ranked<Fam::Component>) {
        let is_same = |other: &Ranked<_>| {
            other.run.has_converged()
                && end.run.has_converged()
                && other.demerits == end.demerits
                && (other.objective() - end.objective()).abs() <= self.resolution
        };
        if let Some(known) = self.ends.iter().position(is_same) {
            let known = self.ends.remove(known);
            // The first run stands for all, so that more effort changes no digit unless it finds another maximum.
            end = Ranked { times: known.times + end.times, ..known };
        }
        self.ends.insert(self.ends.partition_point(|other| other.order(&end).is_le()), end);
        self.ends.truncate(KEPT);
        // Only the leader is likely to go on.
        self.ends.iter_mut().skip(1).for_each(|end| end.run.control.rest());
    }
}
