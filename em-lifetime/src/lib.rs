//! Mixtures of times: exponential, gamma, Weibull and lognormal, with or without right-censoring.
//!
//! ```
//! use em_core::Em;
//! use em_lifetime::{Exponential, Univariate};
//!
//! // Hours, and whether the part failed then or was still working.
//! let parts = [[2.0, 1.0], [3.0, 1.0], [5.0, 0.0]];
//! let fit = Em::new(Exponential::family().censored(), 1).fit(&parts)?;
//! assert!((fit.mixture.components()[0].columns()[0].rate - 0.2).abs() < 1e-12);
//! # Ok::<(), em_core::Error>(())
//! ```

mod exponential;
mod gamma;
mod lognormal;
mod tails;
mod weibull;

pub use em_core::univariate::{PerColumn, Univariate};
pub use exponential::Exponential;
pub use gamma::Gamma;
pub use lognormal::LogNormal;
pub use weibull::Weibull;
