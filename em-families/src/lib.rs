//! The model layer: all that lies between a table with names and the driver's numbers. The command line
//! and the Python package both stand on it.
//!
//! | To decide | Use |
//! | --- | --- |
//! | which spellings are one level, and which are missing | [`Levels`] |
//! | what a column is for, and how its values become numbers | [`Column`], [`Schema`] |
//! | what a model is conditional on | [`Given`] |
//! | which options go together | [`Settings`] |
//! | what is fitted, and what is reported | [`Plan`], [`report`], [`table`] |
//! | how classes are named, merged and judged | [`Model::classes`], [`Model::merged`], [`Confusion`] |
//! | which families there are | [`Kind`], [`Plugin`] |
//! | what is saved, and how | [`Model`], [`files`] |
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use em_core::Dataset;
//! use em_families::{Families, Holds, Kind, Model, Plan, Schema, Settings};
//!
//! let settings = Settings { k: vec![2], ..Settings::default() };
//! let schema = Schema::new(&Families::Single(Kind::Poisson), &[("calls".into(), Holds::Numbers)], &settings);
//! let plan = Plan::new(settings, schema)?;
//! let fit = |calls: &[f64]| plan.fit(&Dataset::new(calls)?, None, &mut |_| ControlFlow::Continue(()));
//!
//! let model = fit(&[0.0, 1.0, 2.0, 38.0, 42.0])?.model;
//! assert_eq!(Model::from_json(&model.to_json().to_string())?, model);
//! let refusal = plan.schema().explain(&fit(&[1.0, -2.0]).unwrap_err());
//! assert!(refusal.to_string().starts_with("row 1, column 'calls': expected a whole number"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A program that has its own columns needs only a [`Spec`], which names a family and builds an [`AnyFamily`].

mod any;
mod classes;
mod coefficients;
mod column;
pub mod describe;
mod factors;
pub mod files;
mod given;
mod levels;
mod model;
mod parts;
mod plan;
mod plugin;
pub mod precision;
mod refusal;
mod registry;
mod replay;
pub mod report;
mod schema;
mod settings;
mod spec;
pub mod table;
pub mod text;

pub use any::{AnyComponent, AnyFamily, Component, OtherComponent, OtherFamily};
pub use classes::{Confusion, Crosstab};
pub use column::{Column, Role, are_two_values};
pub use em_categorical::MAX_LEVELS;
pub use em_gaussian::Structure;
pub use given::Given;
pub use levels::{Levels, Matching, is_missing};
pub use model::{FORMAT, MAX_MODEL_BYTES, Model, Names};
pub use plan::Plan;
pub use plugin::{Cells, Plugin};
pub use refusal::{Refusal, Setting};
pub use registry::{Kind, Registered};
pub use replay::Replay;
pub use schema::{Families, Holds, Schema};
pub use settings::{Settings, Starts};
pub use spec::{Layout, Spec, Trials};
