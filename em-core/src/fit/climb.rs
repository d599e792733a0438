//! The EM loop.

use std::ops::ControlFlow;

use super::accelerate::Accelerator;
use super::stopping::{Outlook, largest_change};
use super::{Observer, Problem, Progress, Stage, Stop};
use crate::{Error, Family, Mixture, MixtureComponent, Result, Source, Statistics};

/// A mixture with its E-step.
#[derive(Clone)]
pub(crate) struct Point<C> {
    pub mixture: Mixture<C>,
    pub statistics: Statistics,
    pub objective: f64,
}

/// One climb. It can be paused, compared with others, and resumed.
#[derive(Clone)]
pub(crate) struct Run<C> {
    pub at: Point<C>,
    pub trace: Vec<f64>,
    pub passes: usize,
    pub stop: Option<Stop>,
    pub outlook: Outlook,
    accelerator: Option<Accelerator<C>>,
}

/// How far to climb.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    /// The remaining gain that counts as none.
    pub tolerance: f64,
    /// The most passes to add.
    pub passes: usize,
    /// Whether this is the run that the user's own tests and steps apply to.
    pub is_final: bool,
}

impl Goal {
    pub fn rough(tolerance: f64, passes: usize) -> Self {
        Self { tolerance, passes, is_final: false }
    }
}

/// Plain steps before any extrapolation, so that a run settles into the basin of its start.
const PLAIN_STEPS: usize = 3;

impl<Fam: Family> Problem<Fam> {
    /// A run at `mixture`, after its first E-step.
    pub(crate) fn begin(
        &self,
        mixture: Mixture<Fam::Component>,
        data: &dyn Source<Fam::Component>,
    ) -> Result<Run<Fam::Component>> {
        let mut passes = 0;
        let at = self.expect(mixture, data, &mut passes)?;
        Ok(Run { at, trace: Vec::new(), passes, stop: None, outlook: Outlook::default(), accelerator: None })
    }

    pub(crate) fn climb(
        &self,
        run: &mut Run<Fam::Component>,
        data: &dyn Source<Fam::Component>,
        goal: Goal,
    ) -> Result<()> {
        self.climb_observed(run, data, goal, &mut |_| ControlFlow::Continue(()))
    }

    /// Iterates until there is a reason to stop.
    pub(crate) fn climb_observed(
        &self,
        run: &mut Run<Fam::Component>,
        data: &dyn Source<Fam::Component>,
        goal: Goal,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<()> {
        let steps = self.em.steps.filter(|_| goal.is_final);
        let limit = run.passes.saturating_add(goal.passes);
        let (mut iteration, mut settled) = (0, false);
        let stop = loop {
            match steps {
                _ if self.em.is_stopped() => break Stop::Interrupted,
                Some(steps) if iteration == steps => break Stop::Steps,
                Some(_) => {}
                None if run.outlook.is_within(goal.tolerance) => break Stop::Converged,
                None if settled => break Stop::ParametersSettled,
                None if run.passes >= limit => break Stop::PassLimit,
                None => {}
            }
            let before = self.iterate(run, data, self.em.accelerate && steps.is_none())?;
            iteration += 1;
            let tolerance = self.em.parameter_tolerance;
            settled =
                goal.is_final && tolerance > 0.0 && largest_change(&before, &run.at.mixture) < tolerance;
            let progress = Progress {
                stage: Stage::Iteration(iteration),
                mixture: &run.at.mixture,
                objective: run.at.objective,
            };
            if observer(&progress).is_break() {
                break Stop::Interrupted;
            }
        };
        run.stop = Some(stop);
        Ok(())
    }

    /// One accepted step: an extrapolated one if it gains, or else EM's own. Returns the mixture before it.
    fn iterate(
        &self,
        run: &mut Run<Fam::Component>,
        data: &dyn Source<Fam::Component>,
        accelerate: bool,
    ) -> Result<Mixture<Fam::Component>> {
        let next = match self.leap(run, data)? {
            Some(next) => next,
            None => {
                self.expect(self.maximize(&run.at.mixture, &run.at.statistics)?, data, &mut run.passes)?
            }
        };
        let before = std::mem::replace(&mut run.at, next);
        // A start may lie outside the family, and a floor that takes hold changes the objective.
        if run.trace.is_empty() || floors(&run.at.mixture) != floors(&before.mixture) {
            (run.trace, run.outlook, run.accelerator) = (vec![run.at.objective], Outlook::default(), None);
            return Ok(before.mixture);
        }
        run.trace.push(run.at.objective);
        if accelerate && run.accelerator.is_none() && run.trace.len() >= PLAIN_STEPS {
            run.accelerator = Some(Accelerator::new(&before));
        }
        let forecast = run.accelerator.as_mut().map(|accelerator| accelerator.arrive(&run.at));
        run.outlook.record(run.at.objective - before.objective, self.rounding(&run.at), forecast);
        Ok(before.mixture)
    }

    /// Tries the accelerator's ever shorter steps until one is possible and loses nothing.
    fn leap(
        &self,
        run: &mut Run<Fam::Component>,
        data: &dyn Source<Fam::Component>,
    ) -> Result<Option<Point<Fam::Component>>> {
        let Some(accelerator) = &mut run.accelerator else { return Ok(None) };
        while let Some(statistics) = accelerator.propose(&run.at.mixture) {
            let possible = self.maximize(&run.at.mixture, &statistics).ok();
            let Some(mixture) = possible.filter(|mixture| floors(mixture) == floors(&run.at.mixture)) else {
                accelerator.shorten();
                continue;
            };
            match self.expect(mixture, data, &mut run.passes) {
                Ok(next) if next.objective >= run.at.objective - self.rounding(&run.at) => {
                    return Ok(Some(next));
                }
                Ok(_) | Err(Error::Impossible { .. } | Error::Degenerate(_)) => accelerator.retreat(),
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    fn expect(
        &self,
        mixture: Mixture<Fam::Component>,
        data: &dyn Source<Fam::Component>,
        passes: &mut usize,
    ) -> Result<Point<Fam::Component>> {
        let (statistics, taken) = mixture.expect_checked(data)?;
        *passes += taken;
        if !statistics.log_likelihood.is_finite() {
            return Err(crate::Degenerate("the log-likelihood is not finite").into());
        }
        Ok(Point { objective: self.objective(&mixture, &statistics), mixture, statistics })
    }

    /// The error with which an objective is known.
    fn rounding(&self, at: &Point<Fam::Component>) -> f64 {
        self.survey.summary.epsilon * (at.objective.abs() + at.statistics.weight())
    }
}

/// The number of floors at which the components are held.
pub(crate) fn floors<C: MixtureComponent>(mixture: &Mixture<C>) -> usize {
    mixture.components.iter().map(|component| component.held_columns().len()).sum()
}
