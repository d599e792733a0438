//! When a run has converged.

use super::accelerate::Forecast;
use super::{Goal, Problem};
use crate::{Family, Mixture, MixtureComponent};

/// Iterations in a row that must promise little. One is not enough: just after a long step, fast
/// directions hide slow ones.
const WINDOW: usize = 4;

/// A step this far below the tolerance leaves less than it unless EM's rate is above 0.99995.
const NEGLIGIBLE: f64 = 1e-4;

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
        // EM cannot lose, so a loss is an error of rounding too, which a thin component magnifies.
        let rounding = rounding.max(-gain);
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

    /// The projected remaining gain, on the cautious side.
    pub fn remaining(&self) -> f64 {
        self.recent.iter().sum::<f64>().min(self.plain_gain / NEGLIGIBLE)
    }

    pub fn is_within(&self, tolerance: f64) -> bool {
        self.remaining() < tolerance
    }
}

impl<Fam: Family> Problem<Fam> {
    /// The goal of the run on all rows.
    ///
    /// With p parameters, the maximised log-likelihood varies by about √(p/2) between samples. The
    /// default tolerance grows with the cost of a pass, up to a small fraction of that.
    pub(crate) fn final_goal(&self) -> Goal {
        let summary = &self.survey.summary;
        let parameters = (self.em.k * (self.broad.n_parameters() + 1)) as f64;
        let default = (3e-9 * summary.rows as f64 * parameters).clamp(1e-5, 0.03 * parameters.sqrt());
        let rows = if self.em.is_tolerance_per_row { summary.n() } else { 1.0 };
        Goal {
            tolerance: self.em.tolerance.map_or(default, |tolerance| tolerance * rows),
            passes: self.em.max_passes,
            is_final: true,
        }
    }
}

/// The largest absolute change in a weight or a parameter.
pub(super) fn largest_change<C: MixtureComponent>(before: &Mixture<C>, after: &Mixture<C>) -> f64 {
    let values = |mixture: &Mixture<C>| -> Vec<f64> {
        let parameters = mixture.components.iter().flat_map(C::parameters).map(|parameter| parameter.value);
        mixture.term_weights().chain(parameters).collect()
    };
    values(before).iter().zip(values(after)).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}
