//! The EM loop.

use std::ops::ControlFlow;

use super::accelerate::Accelerator;
use super::stopping::{Outlook, largest_change};
use super::{Observer, Problem, Progress, Stage, Stop};
use crate::error::unless_failed;
use crate::source::Metered;
use crate::{Family, Mixture, MixtureComponent, Result, Statistics};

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
    /// The E-steps that it has taken, rejected ones too.
    pub steps: usize,
    pub stop: Option<Stop>,
    pub outlook: Outlook,
    accelerator: Option<Accelerator<C>>,
}

impl<C> Run<C> {
    /// The larger gain of its latest two iterations; an accelerated run's gains are uneven.
    pub fn latest_gain(&self) -> f64 {
        self.trace
            .windows(2)
            .rev()
            .take(2)
            .map(|pair| pair[1] - pair[0])
            .reduce(f64::max)
            .unwrap_or(f64::INFINITY)
    }

    /// Frees the accelerator's history, which is many times the size of the mixture.
    pub fn rest(&mut self) {
        self.accelerator = None;
    }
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

/// An expected number of events that counts as none. At a maximum, any other is about 1 or more.
const NEGLIGIBLE_EVENTS: f64 = 1e-2;

/// A count is set free by raising it to this, so that a row with that event can join the component.
const RELEASED_EVENTS: f64 = 1.0;

/// What rounding those off may lose: a tenth of the finest default tolerance.
const NEGLIGIBLE_LOSS: f64 = 1e-6;

impl<Fam: Family> Problem<Fam> {
    /// A run at `mixture`, after its first E-step.
    pub(crate) fn begin(
        &self,
        mixture: Mixture<Fam::Component>,
        data: &Metered<Fam::Component>,
    ) -> Result<Run<Fam::Component>> {
        let at = self.expect(mixture, data)?;
        Ok(Run {
            at,
            trace: Vec::new(),
            steps: 1,
            stop: None,
            outlook: Outlook::default(),
            accelerator: None,
        })
    }

    pub(crate) fn climb(
        &self,
        run: &mut Run<Fam::Component>,
        data: &Metered<Fam::Component>,
        goal: Goal,
    ) -> Result<()> {
        self.climb_observed(run, data, goal, &mut |_| ControlFlow::Continue(()))
    }

    /// The final climb, on all rows.
    pub(crate) fn converge(
        &self,
        run: &mut Run<Fam::Component>,
        data: &Metered<Fam::Component>,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<()> {
        self.climb_observed(run, data, self.final_goal(), observer)?;
        if run.stop == Some(Stop::Converged) { self.round_off(run, data) } else { Ok(()) }
    }

    /// Iterates until there is a reason to stop.
    pub(crate) fn climb_observed(
        &self,
        run: &mut Run<Fam::Component>,
        data: &Metered<Fam::Component>,
        goal: Goal,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<()> {
        let steps = self.em.steps.filter(|_| goal.is_final);
        let limit = run.steps.saturating_add(goal.passes);
        let (mut iteration, mut settled) = (0, false);
        let stop = loop {
            match steps {
                _ if self.em.is_stopped() => break Stop::Interrupted,
                Some(steps) if iteration == steps => break Stop::Steps,
                Some(_) => {}
                None if run.outlook.is_within(goal.tolerance) => break Stop::Converged,
                None if settled => break Stop::ParametersSettled,
                None if run.steps >= limit => break Stop::PassLimit,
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
        data: &Metered<Fam::Component>,
        accelerate: bool,
    ) -> Result<Mixture<Fam::Component>> {
        let next = match self.leap(run, data)? {
            Some(next) => next,
            None => {
                run.steps += 1;
                self.expect(self.m_step(&run.at.mixture, &run.at.statistics)?, data)?
            }
        };
        let before = std::mem::replace(&mut run.at, next);
        // A start may lie outside the family, so the first step may lose.
        if run.trace.is_empty() {
            run.trace.push(run.at.objective);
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
        data: &Metered<Fam::Component>,
    ) -> Result<Option<Point<Fam::Component>>> {
        let Some(accelerator) = &mut run.accelerator else { return Ok(None) };
        while let Some(statistics) = accelerator.propose(&run.at.mixture) {
            // Only EM's own step may bring a component to a bound: an overshoot would look the same.
            let possible = self.m_step(&run.at.mixture, &statistics).ok();
            let Some(mixture) = possible.filter(|mixture| held(mixture) <= held(&run.at.mixture)) else {
                accelerator.shorten();
                continue;
            };
            run.steps += 1;
            match unless_failed(self.expect(mixture, data))? {
                Some(next) if next.objective >= run.at.objective - self.rounding(&run.at) => {
                    return Ok(Some(next));
                }
                _ => accelerator.retreat(),
            }
        }
        Ok(None)
    }

    /// Takes the estimates of a converged run that are all but 0 or 1 there, unless that loses. Left
    /// where they stopped, they would decide the memberships of a row that no component allows.
    fn round_off(&self, run: &mut Run<Fam::Component>, data: &Metered<Fam::Component>) -> Result<()> {
        let Some(next) =
            self.with_events(&run.at, |events| *events *= f64::from(*events >= NEGLIGIBLE_EVENTS))
        else {
            return Ok(());
        };
        let next = unless_failed(self.expect(next, data))?;
        if let Some(next) = next
            .filter(|next| next.objective >= run.at.objective - NEGLIGIBLE_LOSS.max(self.rounding(&run.at)))
        {
            run.trace.push(next.objective);
            run.at = next;
        }
        Ok(())
    }

    /// The M-step of `at` with each probability that is stuck near 0 or 1 set free, if there is one.
    pub(crate) fn released(&self, at: &Point<Fam::Component>) -> Option<Mixture<Fam::Component>> {
        self.with_events(at, |events| *events = events.max(RELEASED_EVENTS))
    }

    /// The M-step after an `edit` of the counts of events, if that changes any.
    fn with_events(&self, at: &Point<Fam::Component>, edit: fn(&mut f64)) -> Option<Mixture<Fam::Component>> {
        let mut statistics = at.statistics.clone();
        let sums = statistics.sums.chunks_mut(self.broad.n_statistics().max(1));
        for (component, sums) in at.mixture.components.iter().zip(sums) {
            self.em.family.edit_events(component, sums, edit);
        }
        (statistics != at.statistics).then(|| self.m_step(&at.mixture, &statistics).ok()).flatten()
    }

    fn expect(
        &self,
        mixture: Mixture<Fam::Component>,
        data: &Metered<Fam::Component>,
    ) -> Result<Point<Fam::Component>> {
        let statistics = data.expect(&mixture)?;
        if !statistics.log_likelihood.is_finite() {
            return Err(crate::Degenerate("the log-likelihood is not finite").into());
        }
        Ok(Point { objective: statistics.log_likelihood + self.log_prior(&mixture), mixture, statistics })
    }

    /// The error with which an objective is known.
    fn rounding(&self, at: &Point<Fam::Component>) -> f64 {
        self.survey.summary.epsilon * (at.objective.abs() + at.statistics.weight())
    }
}

/// The number of components that are held at a bound.
fn held<C: MixtureComponent>(mixture: &Mixture<C>) -> usize {
    mixture.components.iter().filter(|component| !component.held_columns().is_empty()).count()
}
