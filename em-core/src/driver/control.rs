//! The length of a step. EM's own goes from the statistics that gave the current mixture to those that
//! it expects. Acceleration goes beyond them, and a step that loses is taken only part of the way, so
//! an M-step need only head uphill.

use super::accelerate::{Accelerator, Forecast};
use super::run::Point;
use crate::component::rebase;
use crate::{Family, Mixture, MixtureComponent, Problem, Result, Statistics};

/// EM's own step is cut by this ratio while it loses, down to this length.
const CUT: f64 = 0.25;
const SHORTEST: f64 = 1e-4;

#[derive(Clone)]
pub(crate) struct Control<C> {
    accelerator: Option<Accelerator<C>>,
    /// The statistics whose M-step is the current mixture, expressed about it. A start has none.
    origin: Option<Statistics>,
    /// Those of the step on trial, unless it is EM's own.
    trial: Option<Statistics>,
    /// The share of EM's own step that is to be tried.
    length: f64,
}

impl<C: MixtureComponent> Control<C> {
    pub(super) fn new() -> Self {
        Self { accelerator: None, origin: None, trial: None, length: 1.0 }
    }

    /// The mixture to try after `at`, unless it is that of EM's own step.
    pub(super) fn longer_or_shorter_step(
        &mut self,
        problem: &Problem<impl Family<Component = C>>,
        at: &Point<C>,
    ) -> Option<Mixture<C>> {
        let (statistics, mixture) =
            self.longer_step(problem, at).or_else(|| self.shorter_step(problem, at)).unzip();
        self.trial = statistics;
        mixture
    }

    fn longer_step(
        &mut self,
        problem: &Problem<impl Family<Component = C>>,
        at: &Point<C>,
    ) -> Option<(Statistics, Mixture<C>)> {
        let accelerator = self.accelerator.as_mut()?;
        loop {
            let statistics = accelerator.propose(&at.mixture)?;
            match problem.m_step(&at.mixture, &statistics) {
                // Only EM's own step may bring a component to a bound: an overshoot would look the same.
                Ok(mixture) if held(&mixture) <= held(&at.mixture) => return Some((statistics, mixture)),
                _ => accelerator.shorten(),
            }
        }
    }

    fn shorter_step(
        &self,
        problem: &Problem<impl Family<Component = C>>,
        at: &Point<C>,
    ) -> Option<(Statistics, Mixture<C>)> {
        let mut statistics =
            self.origin.as_ref().filter(|_| self.length < 1.0)?.clone().scaled(1.0 - self.length);
        statistics.add_scaled(self.length, &at.statistics);
        let mixture = problem.m_step(&at.mixture, &statistics).ok()?;
        Some((statistics, mixture))
    }

    /// Shortens the step from `at` if it loses at `next`, and says whether it did.
    pub(super) fn retreats_from(&mut self, next: &Result<Point<C>>, at: &Point<C>) -> bool {
        let slack = if self.accelerator.is_some() && self.trial.is_some() {
            at.rounding
        } else {
            at.negligible_loss()
        };
        let loses = next.as_ref().is_ok_and(|next| next.gain_over(at) < -slack);
        let fails = next.as_ref().is_err_and(|error| error.is_of_run());
        match &mut self.accelerator {
            Some(accelerator) if self.trial.is_some() && (loses || fails) => accelerator.retreat(),
            _ if loses && self.origin.is_some() => {
                self.accelerator = None;
                self.length *= CUT;
            }
            _ => return false,
        }
        true
    }

    /// Whether EM's own step loses however short it is, as it does at a maximum that rounding blurs.
    pub(super) fn is_stuck(&self) -> bool {
        self.length < SHORTEST
    }

    /// Learns from the step from `before` to `at`.
    pub(super) fn arrive(&mut self, before: Point<C>, at: &Point<C>, accelerate: bool) -> Option<Forecast> {
        if accelerate && self.trial.is_none() && self.accelerator.is_none() {
            self.accelerator = Some(Accelerator::new(&before));
        }
        let mut origin = self.trial.take().unwrap_or(before.statistics);
        rebase(&mut origin, &before.mixture.components, &at.mixture.components);
        self.origin = Some(origin);
        self.length = 1.0;
        Some(self.accelerator.as_mut()?.arrive(at))
    }

    /// Frees the accelerator's history, which is many times the size of the mixture.
    pub fn rest(&mut self) {
        self.accelerator = None;
    }
}

/// The number of components that are held at a bound.
fn held<C: MixtureComponent>(mixture: &Mixture<C>) -> usize {
    mixture.components.iter().filter(|component| !component.held_columns().is_empty()).count()
}
