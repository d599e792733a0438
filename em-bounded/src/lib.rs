//! Mixtures on a bounded range: the beta distribution for shares, and von Mises's for angles.
//!
//! ```
//! use em_bounded::{Univariate, VonMises};
//! use em_core::Em;
//!
//! // Headings on both sides of ±π are one group.
//! let fit = Em::new(VonMises::family(), 1).fit(&[3.0, 3.1, -3.1, -3.0])?;
//! assert!(fit.mixture.components()[0].columns()[0].mean.abs() > 3.14);
//! # Ok::<(), em_core::Error>(())
//! ```

mod beta;
mod von_mises;

pub use beta::Beta;
pub use em_core::univariate::{PerColumn, Univariate};
pub use von_mises::VonMises;
