//! Mixtures of Poisson counts. Columns are independent within a component, and a NaN cell is left out.
//!
//! This is the smallest complete family, and the one to copy: `component.rs` has the density, the
//! statistics and the estimate, and `family.rs` the start and the prior.
//!
//! ```
//! use em_core::Em;
//! use em_poisson::Poisson;
//!
//! let fit = Em::new(Poisson::new(), 2).fit(&[0.0, 1.0, 2.0, 1.0, 38.0, 42.0, 45.0, 35.0])?;
//! assert!((fit.mixture.components()[1].rate()[0] - 40.0).abs() < 1e-6);
//! # Ok::<(), em_core::Error>(())
//! ```

mod component;
mod family;

pub use component::Counts;
pub use family::Poisson;
