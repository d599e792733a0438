//! One climb. It can be paused, compared with others, and resumed.

use super::control::Control;
use super::stopping::{Goal, Outlook, Stop};
use crate::{Mixture, MixtureComponent, Statistics};

/// Plain steps before any extrapolation, so that a run settles into the basin of its start.
const PLAIN_STEPS: usize = 3;

/// A tenth of the finest default tolerance.
const NEGLIGIBLE_LOSS: f64 = 1e-6;

/// A mixture with its E-step.
#[derive(Clone)]
pub(crate) struct Point<C> {
    pub mixture: Mixture<C>,
    pub statistics: Statistics,
    pub objective: f64,
    /// The error with which the objective is known.
    pub rounding: f64,
    /// What the M-step charges each component for a row.
    pub penalties: Vec<f64>,
}

impl<C> Point<C> {
    /// The gain of a step from `before`, less what the M-step charges for it on the rows of `before`.
    pub fn gain_over(&self, before: &Self) -> f64 {
        let each = self.penalties.iter().zip(&before.penalties).zip(&before.statistics.counts);
        self.objective - before.objective - each.map(|((own, old), rows)| rows * (own - old)).sum::<f64>()
    }

    /// A loss from here that is not worth another pass.
    pub fn negligible_loss(&self) -> f64 {
        self.rounding.max(NEGLIGIBLE_LOSS)
    }
}

#[derive(Clone)]
pub(crate) struct Run<C> {
    pub at: Point<C>,
    /// The objective after each accepted step.
    pub trace: Vec<f64>,
    /// The E-steps that it has taken, rejected ones too.
    pub passes: usize,
    pub stop: Option<Stop>,
    pub outlook: Outlook,
    pub control: Control<C>,
}

impl<C: MixtureComponent> Run<C> {
    pub(super) fn new(at: Point<C>) -> Self {
        Self {
            at,
            trace: Vec::new(),
            passes: 1,
            stop: None,
            outlook: Outlook::default(),
            control: Control::new(),
        }
    }

    /// Accepts a step.
    pub(super) fn move_to(&mut self, next: Point<C>, goal: Goal, accelerate: bool) {
        let gain = next.gain_over(&self.at);
        let before = std::mem::replace(&mut self.at, next);
        self.trace.push(self.at.objective);
        let mut forecast = None;
        if goal.steps.is_none() {
            forecast = self.control.arrive(before, &self.at, accelerate && self.trace.len() >= PLAIN_STEPS);
        }
        // A start may lie outside the family, so the first step may lose.
        if self.trace.len() > 1 {
            self.outlook.record(gain, self.at.rounding, forecast);
        } else {
            self.outlook.record_first(gain, self.at.rounding);
        }
    }

    /// The larger gain of its latest two iterations; an accelerated run's gains are uneven.
    pub fn latest_gain(&self) -> f64 {
        let gains = self.trace.windows(2).map(|pair| pair[1] - pair[0]);
        gains.rev().take(2).reduce(f64::max).unwrap_or(f64::INFINITY)
    }

    pub fn has_converged(&self) -> bool {
        self.stop.is_some_and(Stop::is_convergence)
    }
}
