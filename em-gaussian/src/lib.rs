//! Gaussian mixtures in one or many dimensions.
//!
//! [`Gaussian`] is the family: a covariance [`Structure`] and an optional prior. [`Normal`] is a
//! fitted component. For wide rows, [`Factors`] is the family and [`Analyser`] its component. NaN cells get the exact conditional E-step.
//!
//! ```
//! use em_core::Em;
//! use em_gaussian::Gaussian;
//!
//! let heights = [158.0, 161.5, 163.0, 160.0, 165.5, 179.0, 183.5, 181.0, 177.5, 185.0];
//! let fit = Em::new(Gaussian::full(), 2).fit(&heights)?;
//! assert!((fit.mixture.components()[0].mean()[0] - 161.6).abs() < 1e-3);
//! assert_eq!(fit.mixture.predict(&[162.0, 180.0])?, [0, 1]);
//! # Ok::<(), em_core::Error>(())
//! ```
//!
//! No ridge is added unasked, but no covariance is narrower than the rounding of the data. A constant column,
//! or one that others determine, is set apart. The fit's notices tell of both.

mod bound;
mod columns;
mod covariance;
mod estimate;
mod factor;
mod factors;
mod family;
mod kernels;
mod marginal;
mod missing;
mod normal;
mod prepared;
mod prior;
mod sample;
mod structure;
mod sums;
mod variational;

pub use covariance::Covariance;
pub use factors::{Analyser, Factors};
pub use family::Gaussian;
pub use normal::Normal;
pub use structure::Structure;
pub use variational::NormalWishart;
