//! Mixtures of regressions. A row is its response, any exposure or trials, and then its predictors.
//!
//! ```
//! use em_core::Em;
//! use em_regression::{Predictor, Regression, Response};
//!
//! // Two lines that cross, with a little noise.
//! let row = |at: i32| {
//!     let x = f64::from(at) / 10.0;
//!     [if at % 2 == 0 { 2.0 * x } else { 9.0 - x } + f64::from(at * 7 % 5 - 2) / 20.0, x]
//! };
//! let family = Regression::new(Response::Linear, [Predictor::Number]);
//! let fit = Em::new(family, 2).fit(&(0..60).map(row).collect::<Vec<_>>())?;
//! assert!((fit.mixture.components()[1].coefficients()[1] + 1.0).abs() < 0.02);
//! # Ok::<(), em_core::Error>(())
//! ```

mod component;
mod family;
mod response;

pub use component::Line;
pub use em_core::linear::{Coding, Design, Predictor};
pub use family::Regression;
pub use response::Response;
