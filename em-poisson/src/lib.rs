//! Mixtures of counts: [`Poisson`], [`NegativeBinomial`] and [`Multinomial`]. A NaN cell is left out, and
//! [`Em::zero_inflated`](em_core::Em::zero_inflated) adds a point mass at 0.
//!
//! Poisson's is the smallest family that is written against the core's traits themselves: `component.rs` has the
//! density, the statistics and the estimate, and `family.rs` the start and the prior.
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
mod multinomial;
mod negative_binomial;

pub use component::Counts;
pub use em_core::univariate::{PerColumn, Univariate};
pub use family::Poisson;
pub use multinomial::{Multinomial, Shares};
pub use negative_binomial::NegativeBinomial;
