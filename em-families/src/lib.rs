//! Every built-in family behind one type, for programs that choose at run time, and the model file.
//!
//! A [`Spec`] names a family and its options and builds an [`AnyFamily`]. A [`Model`] is a fitted
//! mixture with the names that tie it to a table, and is what the model file holds.
//!
//! ```
//! use em_core::Em;
//! use em_families::{Kind, Model, Spec};
//!
//! let spec = Spec::new("poisson".parse::<Kind>()?);
//! let fit = Em::new(spec.family()?, 2).fit(&[0.0, 1.0, 2.0, 38.0, 42.0])?;
//! let model = Model::new(spec, vec!["calls".into()], fit.mixture)?;
//! assert_eq!(Model::from_json(&model.to_json().to_string())?, model);
//! # Ok::<(), em_core::Error>(())
//! ```

mod any;
mod model;
mod registry;
mod spec;

pub use em_gaussian::Structure;
pub use model::{FORMAT, MAX_MODEL_BYTES, Model};
pub use registry::{AnyComponent, AnyFamily, Cells, Kind};
pub use spec::{Layout, Spec, Trials};
