//! Mixtures for yes-or-no data: vectors of 0 and 1 ([`Bernoulli`]), and counts of successes
//! ([`Binomial`]). Columns are independent within a component, and a NaN cell is left out.
//!
//! ```
//! use em_bernoulli::{Binomial, Trials};
//! use em_core::Em;
//!
//! // Heads in five rounds of ten tosses, each round with one of two coins.
//! let fit = Em::new(Binomial::new(Trials::Fixed(10)), 2).fix_weights().fit(&[5.0, 9.0, 8.0, 4.0, 7.0])?;
//! assert!((fit.mixture.components()[1].p()[0] - 0.797).abs() < 1e-3);
//! # Ok::<(), em_core::Error>(())
//! ```

mod bernoulli;
mod binomial;

pub use bernoulli::{Bernoulli, Bits};
pub use binomial::{Binomial, Successes, Trials};
use em_core::{Error, Result};

fn check_probabilities(p: &[f64]) -> Result<()> {
    match p.iter().find(|p| !(0.0..=1.0).contains(*p)) {
        Some(p) => Err(Error::parameter("p", format!("a probability must be from 0 to 1, not {p}"))),
        None => Ok(()),
    }
}

/// The successes, and the failures, that the Beta(2, 2) prior adds.
const PRIOR_COUNT: f64 = 1.0;
