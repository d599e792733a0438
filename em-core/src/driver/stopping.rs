//! When a run has converged.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Run;
use super::accelerate::Forecast;
use crate::component::nearest_turn;
use crate::{Family, Mixture, MixtureComponent, Problem};

/// With p parameters, the maximised log-likelihood varies by about √(p/2) between samples. The default
/// tolerance is this for each row and parameter, since a pass costs as much, but at least this, and at
/// most this share of √p.
const TOLERANCE: [f64; 3] = [1e-8, 1e-5, 0.03];

/// Iterations in a row that must promise little. One is not enough: just after a long step, fast
/// directions hide slow ones.
const WINDOW: usize = 4;

/// A step this far below the tolerance leaves less than it unless EM's rate is above 0.99995.
const NEGLIGIBLE: f64 = 1e-4;

/// Why a fit stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The projected remaining gain fell below the tolerance, or no step gains.
    Converged,
    /// The change in the parameters fell below its tolerance.
    ParametersSettled,
    /// The passes ran out.
    PassLimit,
    /// The steps that were asked for were taken.
    Steps,
    /// The observer stopped it.
    Interrupted,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Converged => "converged",
            Self::ParametersSettled => "converged: the parameters settled",
            Self::PassLimit => "not converged: the pass limit was reached",
            Self::Steps => "stopped after the steps asked for",
            Self::Interrupted => "not converged: interrupted",
        })
    }
}

impl Stop {
    pub(crate) fn is_convergence(self) -> bool {
        matches!(self, Self::Converged | Self::ParametersSettled)
    }
}

/// How far to climb.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Goal {
    /// The remaining gain that counts as none.
    pub tolerance: f64,
    /// The change in every parameter that does.
    parameter_tolerance: f64,
    /// The most passes to add.
    passes: usize,
    /// A number of plain steps to take, in place of all the above.
    pub steps: Option<usize>,
}

/// How far a climb has come.
#[derive(Default)]
pub(super) struct Count {
    /// E-steps, those of rejected steps too.
    pub passes: usize,
    pub iterations: usize,
    pub has_settled: bool,
}

impl Goal {
    /// The goal of a run in a search.
    pub fn rough(tolerance: f64, passes: usize) -> Self {
        Self { tolerance, parameter_tolerance: 0.0, passes, steps: None }
    }

    /// The goal of the final run, to which the user's own tests apply.
    pub fn of<Fam: Family>(problem @ Problem { em, summary, .. }: &Problem<Fam>) -> Self {
        let parameters = (em.k * (problem.broad().n_parameters() + 1)) as f64;
        let tolerance = match em.tolerance {
            Some(tolerance) if em.is_tolerance_per_row => tolerance * summary.n(),
            Some(tolerance) => tolerance,
            None => (TOLERANCE[0] * summary.rows as f64 * parameters)
                .clamp(TOLERANCE[1], TOLERANCE[2] * parameters.sqrt()),
        };
        Self {
            tolerance,
            parameter_tolerance: em.parameter_tolerance,
            passes: em.max_passes,
            steps: em.steps,
        }
    }

    /// The stop test.
    pub(super) fn reason_to_stop(&self, count: &Count, run: &Run<impl MixtureComponent>) -> Option<Stop> {
        match self.steps {
            Some(steps) => (count.iterations == steps).then_some(Stop::Steps),
            None if run.outlook.is_within(self.tolerance) => Some(Stop::Converged),
            None if run.control.is_stuck() && self.tolerance > 0.0 => Some(Stop::Converged),
            None if count.has_settled => Some(Stop::ParametersSettled),
            None => (count.passes >= self.passes).then_some(Stop::PassLimit),
        }
    }

    /// Whether no weight or parameter changed by as much as its tolerance.
    pub(super) fn is_settled<C: MixtureComponent>(&self, before: &Mixture<C>, after: &Mixture<C>) -> bool {
        let values = |mixture: &Mixture<C>| -> Vec<f64> {
            let parameters =
                mixture.components.iter().flat_map(C::parameters).map(|parameter| parameter.value);
            mixture.term_weights().chain(parameters).collect()
        };
        let periods =
            || after.term_weights().map(|_| None).chain(after.components.iter().flat_map(C::periods));
        let is_near = |((a, b), period)| (nearest_turn(a, b, period) - b).abs() < self.parameter_tolerance;
        self.parameter_tolerance > 0.0
            && values(before).into_iter().zip(values(after)).zip(periods()).all(is_near)
    }
}

/// The gain that a run is projected to have left.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outlook {
    /// For each recent iteration, its gain plus the gain projected after it.
    recent: [f64; WINDOW],
    last_gain: f64,
    /// A bound on what the next plain step gains.
    plain_gain: f64,
}

impl Default for Outlook {
    fn default() -> Self {
        Self { recent: [f64::INFINITY; WINDOW], last_gain: 0.0, plain_gain: f64::INFINITY }
    }
}

impl Outlook {
    /// Takes in an iteration that gained `gain`, give or take `rounding`.
    pub fn record(&mut self, gain: f64, rounding: f64, forecast: Option<Forecast>) {
        let sure = if gain <= 2.0 * rounding { 0.0 } else { gain };
        let (remaining, plain_gain) = match forecast {
            Some(Forecast { remaining, plain_gain }) => (remaining, plain_gain.max(sure)),
            // Aitken: gains that shrink by a factor ρ add up to gain × ρ / (1 − ρ).
            None if sure < self.last_gain => (sure * sure / (self.last_gain - sure), sure + rounding),
            None => (if sure == 0.0 { 0.0 } else { f64::INFINITY }, sure + rounding),
        };
        self.recent.rotate_left(1);
        self.recent[WINDOW - 1] = sure + remaining;
        (self.last_gain, self.plain_gain) = (sure, plain_gain);
    }

    /// Takes in a first step. It projects nothing, but if it changes next to nothing, the start had converged.
    pub fn record_first(&mut self, gain: f64, rounding: f64) {
        self.plain_gain = gain.abs() + rounding;
    }

    /// Whether the projected remaining gain, on the cautious side, is under `tolerance`.
    pub fn is_within(&self, tolerance: f64) -> bool {
        self.recent.iter().sum::<f64>().min(self.plain_gain / NEGLIGIBLE) < tolerance
    }
}
