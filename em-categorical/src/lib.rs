//! Mixtures of categorical answers: latent class analysis.
//!
//! Each column holds level numbers 0, 1, 2, …. Columns are independent within a component, and a
//! NaN cell is left out.
//!
//! ```
//! use em_categorical::Categorical;
//! use em_core::Em;
//!
//! let rows = [[0.0, 2.0], [0.0, 2.0], [0.0, f64::NAN], [1.0, 0.0]];
//! let fit = Em::new(Categorical::new(), 1).fit(&rows)?;
//! assert_eq!(fit.mixture.components()[0].p().next(), Some(&[0.75, 0.25][..]));
//! # Ok::<(), em_core::Error>(())
//! ```

mod component;
mod family;

pub use component::Answers;
pub use family::Categorical;

/// The most levels of one column.
pub const MAX_LEVELS: usize = 10_000;
