//! The extension module `em_mixtures._core`: a thin layer over the model layer, `em-families`.
//!
//! Settings and reports cross the boundary as JSON, and rows as borrowed NumPy arrays. The
//! package's `_core.pyi` gives the Python signatures.

mod data;
mod figure;
mod model;
mod plan;
mod remote;
mod schema;
mod work;

use em_families::{Refusal, Setting};
use pyo3::prelude::*;

/// A refusal of the library, as Python users expect it.
fn refusal(error: impl ToString) -> PyErr {
    pyo3::exceptions::PyValueError::new_err(error.to_string())
}

/// The same with the estimators' names for the settings.
fn refused(own: Refusal) -> PyErr {
    let name = |setting| match setting {
        Setting::K | Setting::PerClass => "n_components",
        Setting::Covariance => "a covariance type",
        Setting::Factors => "n_factors",
        Setting::Ridge => "reg_covar",
        Setting::Start => "a start",
        _ => setting.name(),
    };
    refusal(own.describe(|row| format!("row {row}"), name))
}

/// A value from JSON. An error has no line and column, which would mean nothing to the user.
fn parse<T: serde::de::DeserializeOwned>(json: &str) -> PyResult<T> {
    serde_json::from_str(json).and_then(serde_json::from_value).map_err(refusal)
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        figure::Figure,
        model::Model,
        plan::{Online, Plan, structure, structures},
        remote::answer,
        schema::Schema,
        work::set_threads,
    };

    #[pymodule_export]
    const MAX_LEVELS: usize = em_families::MAX_LEVELS;
    #[pymodule_export]
    const MAX_MODEL_BYTES: usize = em_families::MAX_MODEL_BYTES;
}
