//! The extension module `em_mixtures._core`: a thin layer over `em-core` and `em-families`.
//!
//! Settings and reports cross the boundary as JSON, and rows as borrowed NumPy arrays. The
//! package's `_core.pyi` gives the Python signatures.

mod data;
mod fit;
mod model;
mod remote;
mod settings;
mod work;

use pyo3::prelude::*;

/// A refusal of the library, as Python users expect it.
fn refusal(error: impl ToString) -> PyErr {
    pyo3::exceptions::PyValueError::new_err(error.to_string())
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        fit::{Online, bootstrap, fit, select},
        model::Model,
        remote::answer,
        settings::{families, structure, structures},
        work::set_threads,
    };

    #[pymodule_export]
    const MAX_MODEL_BYTES: usize = em_families::MAX_MODEL_BYTES;
}
