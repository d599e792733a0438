//! Mixtures of multivariate Student t distributions, which outliers barely move.
//!
//! A t variable is a Gaussian whose precision is multiplied by a hidden u ~ Gamma(ν/2, ν/2). EM
//! weighs each row by its expected u, so the kernels, covariance structures, prior and handling of
//! missing cells are those of `em-gaussian`.
//!
//! ```
//! use em_core::Em;
//! use em_gaussian::Gaussian;
//! use em_student::StudentT;
//!
//! let values = [9.0, 9.5, 10.0, 10.0, 10.5, 11.0, 500.0];
//! let fit = Em::new(StudentT::new(Gaussian::full()).df(3.0), 1).fit(&values)?;
//! assert!((fit.mixture.components()[0].mean()[0] - 10.0).abs() < 0.01);
//! # Ok::<(), em_core::Error>(())
//! ```

mod component;
mod family;

pub use component::Student;
pub use family::StudentT;
