//! What variational Bayes needs of a family.

use serde_json::Value;

/// A family's conjugate prior, as variational Bayes sees it.
///
/// A component stands for its posterior, which it determines together with its number of `rows`. The M-step is
/// that of the posterior mode under [`log_prior`](super::Family::log_prior).
pub trait Belief {
    /// E ln f(x) over the posterior, less the component's own ln f(x).
    fn tilt(&self, rows: f64) -> f64;

    /// What must be taken from the component's `log_prior` to give −KL(posterior ‖ prior).
    fn cost(&self, rows: f64) -> f64;

    /// ln of the constant factors of a component's prior, and of its density on so many `rows`.
    fn log_normalizer(&self, rows: f64) -> f64;

    /// The parameters of the prior, for a report.
    fn describe(&self) -> Value;
}
