//! A fitted model and what can be asked of it.

use std::io;
use std::path::PathBuf;

use em_core::{Mixture, OneColumn, Real, Result};
use em_families::files::write_atomically;
use em_families::{AnyComponent, Schema, report};
use numpy::ndarray::{Array2, ShapeBuilder};
use numpy::{Element, IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rayon::prelude::*;

use crate::data::{Arrays, Data, View, with_rows};
use crate::work::{sweep, watched};
use crate::{refusal, refused};

/// The content of a model file.
#[pyclass(frozen, module = "em_mixtures._core")]
pub struct Model {
    pub model: em_families::Model,
    pub schema: Schema,
}

impl From<em_families::Model> for Model {
    fn from(model: em_families::Model) -> Self {
        Self { schema: Schema::of(&model), model }
    }
}

impl Model {
    fn ask<T: Send>(&self, py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
        sweep(py, work)?.map_err(|error| refused(self.schema.explain(&error)))
    }

    /// A function of one column's distribution, at each of `values`.
    fn of_column(
        &self,
        py: Python,
        column: usize,
        values: Vec<f64>,
        at: fn(&OneColumn<AnyComponent>, f64) -> f64,
    ) -> PyResult<Vec<f64>> {
        self.ask(py, || {
            let own = self.model.mixture.column(column)?;
            Ok(values.into_par_iter().map(|value| at(&own, value)).collect())
        })
    }
}

fn indices(py: Python, components: Vec<usize>) -> Bound<PyArray1<isize>> {
    components.into_iter().map(usize::cast_signed).collect::<Vec<_>>().into_pyarray(py)
}

/// A matrix that owns `cells`, which lie one column after another if `by_column`.
fn matrix<F: Real + Element>(py: Python, cells: Vec<F>, width: usize, by_column: bool) -> Bound<PyArray2<F>> {
    let shape = (cells.len() / width, width).set_f(by_column);
    Array2::from_shape_vec(shape, cells).expect("the cells fill whole rows").into_pyarray(py)
}

#[pymethods]
impl Model {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        em_families::Model::from_json(json).map(Self::from).map_err(refusal)
    }

    fn __getnewargs__(&self) -> (String,) {
        (self.to_json(),)
    }

    fn to_json(&self) -> String {
        self.model.to_json().to_string()
    }

    fn save(&self, py: Python, path: PathBuf) -> io::Result<()> {
        py.detach(|| write_atomically(path, |out| writeln!(out, "{}", self.to_json())))
    }

    /// The same components with other weights, and no further term.
    fn with_weights(&self, weights: Vec<f64>) -> PyResult<Self> {
        let own = &self.model.mixture;
        let mixture = Mixture::new(weights, own.components().into());
        let mixture = mixture
            .and_then(|new| new.with_classes((0..own.k()).map(|j| own.class_of(j)).collect()))
            .map_err(refusal)?;
        Ok(Self { model: em_families::Model { mixture, ..self.model.clone() }, schema: self.schema.clone() })
    }

    /// The three letters of the covariance structure.
    #[getter]
    fn structure(&self) -> String {
        self.model.spec.structure.code()
    }

    fn predict<'py>(&self, py: Python<'py>, rows: Arrays) -> PyResult<Bound<'py, PyArray1<isize>>> {
        with_rows!(rows.rows()?, |rows| Ok(indices(py, self.ask(py, || self.model.mixture.predict(rows))?)))
    }

    fn predict_proba<'py>(&self, py: Python<'py>, rows: Arrays) -> PyResult<Bound<'py, PyAny>> {
        with_rows!(rows.rows()?, |rows| {
            let probabilities = self.ask(py, || self.model.mixture.predict_proba(rows))?;
            let terms = probabilities.ncols();
            Ok(matrix(py, probabilities.data.into(), terms, true).into_any())
        })
    }

    /// The label of each class, if it has labels.
    fn classes(&self) -> Option<Vec<String>> {
        self.model.classes()
    }

    /// The likeliest class of each row, and the probabilities of all.
    fn predict_classes<'py>(&self, py: Python<'py>, rows: Arrays) -> PyResult<Bound<'py, PyTuple>> {
        with_rows!(rows.rows()?, |rows| {
            let all = self.ask(py, || self.model.mixture.predict_classes(rows))?;
            let classes = all.probabilities.ncols();
            (indices(py, all.components), matrix(py, all.probabilities.data.into(), classes, true))
                .into_pyobject(py)
        })
    }

    fn classification(&self, py: Python, rows: Arrays) -> PyResult<String> {
        let rows = rows.rows()?;
        let found = self.ask(py, || self.model.mixture.classification(&*rows.pack(0)?))?;
        Ok(report::classification(&self.model, &found).to_string())
    }

    /// The model of so many clusters, and its mergers as JSON.
    fn merged(&self, py: Python, rows: Arrays, clusters: Option<usize>) -> PyResult<(Self, String)> {
        let rows = rows.rows()?;
        let (model, merging) = self.ask(py, || self.model.merged(&*rows.pack(0)?, clusters))?;
        Ok((model.into(), serde_json::json!(merging).to_string()))
    }

    fn component_log_densities<'py>(&self, py: Python<'py>, rows: Arrays) -> PyResult<Bound<'py, PyAny>> {
        with_rows!(rows.rows()?, |rows| {
            let densities = self.ask(py, || self.model.mixture.component_log_densities(rows))?;
            Ok(matrix(py, densities.data.into(), self.model.mixture.k(), true).into_any())
        })
    }

    fn score_samples<'py>(&self, py: Python<'py>, rows: Arrays) -> PyResult<Bound<'py, PyAny>> {
        with_rows!(rows.rows()?, |rows| {
            Ok(self.ask(py, || self.model.mixture.score_samples(rows))?.into_pyarray(py).into_any())
        })
    }

    fn predict_all<'py>(&self, py: Python<'py>, rows: Arrays) -> PyResult<Bound<'py, PyTuple>> {
        with_rows!(rows.rows()?, |rows| {
            let all = self.ask(py, || self.model.mixture.predict_all(rows))?;
            let terms = all.probabilities.ncols();
            let probabilities = matrix(py, all.probabilities.data.into(), terms, true);
            (indices(py, all.components), probabilities, all.log_densities.into_pyarray(py)).into_pyobject(py)
        })
    }

    fn densities<'py>(&self, py: Python<'py>, rows: Arrays) -> PyResult<Bound<'py, PyArray1<f64>>> {
        with_rows!(rows.rows()?, |rows| Ok(self
            .ask(py, || self.model.mixture.densities(rows))?
            .into_pyarray(py)))
    }

    /// The places in a row that decide its component before it has any modelled cell.
    fn conditions(&self) -> Vec<usize> {
        self.model.conditions()
    }

    /// Whole rows from the cells at those places, one row after another.
    fn unanswered<'py>(
        &self,
        py: Python<'py>,
        cells: PyReadonlyArray1<f64>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        Ok(matrix(py, self.model.unanswered(cells.as_slice()?), self.model.mixture.n_columns(), false))
    }

    /// The expected response of each row.
    fn expected<'py>(&self, py: Python<'py>, rows: Arrays) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let rows = rows.wide()?;
        Ok(self.ask(py, || self.model.mixture.expected(rows, 0))?.into_pyarray(py))
    }

    /// The expected factors of each row in one `component`, or else in its likeliest.
    fn factor_scores<'py>(
        &self,
        py: Python<'py>,
        rows: Arrays,
        component: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let scores = with_rows!(rows.rows()?, |rows| self.ask(py, || {
            let likeliest = self.model.mixture.predict(rows)?.into_iter();
            Ok(self.model.factor_scores(rows, &Vec::from_iter(likeliest.map(|own| component.unwrap_or(own)))))
        }))?;
        Ok(matrix(py, scores, self.model.spec.factors.unwrap_or(1), false))
    }

    /// The mean and the variance of each cell of a row.
    fn moments(&self) -> (Vec<f64>, Vec<f64>) {
        (self.model.mixture.mean(), self.model.mixture.variance())
    }

    fn covariance<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        matrix(py, self.model.mixture.covariance().data.into(), self.model.mixture.n_columns(), true)
    }

    fn cdf(&self, py: Python, column: usize, points: Vec<f64>) -> PyResult<Vec<f64>> {
        self.of_column(py, column, points, OneColumn::cdf)
    }

    fn quantiles(&self, py: Python, column: usize, probabilities: Vec<f64>) -> PyResult<Vec<f64>> {
        self.of_column(py, column, probabilities, OneColumn::quantile)
    }

    fn cutoffs(&self, py: Python, column: usize) -> PyResult<String> {
        self.ask(py, || Ok(serde_json::json!(self.model.mixture.column(column)?.cutoffs()).to_string()))
    }

    fn marginal(&self, columns: Vec<String>) -> PyResult<Self> {
        self.model.marginal(&columns).map(Self::from).map_err(refused)
    }

    fn conditional(&self, given: Vec<(String, String)>) -> PyResult<Self> {
        self.model.conditional(&given).map(Self::from).map_err(refused)
    }

    fn impute<'py>(&self, py: Python<'py>, rows: Arrays) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let cells = with_rows!(rows.rows()?, |rows| self.ask(py, || self.model.mixture.impute(rows)))?;
        Ok(matrix(py, cells, self.model.mixture.n_columns(), false))
    }

    fn score(&self, py: Python, data: Data) -> PyResult<String> {
        let (view, model) = (data.view()?, &self.model);
        let score = watched(py, &false.into(), |caller| match view {
            View::Here(rows) => with_rows!(rows, |rows| model.mixture.score(rows)),
            View::Elsewhere(_) => {
                model.mixture.score_source(&*view.open(caller, &model.spec, &self.schema)?)
            }
        })?;
        Ok(report::score(&score.map_err(|error| refused(self.schema.explain(&error)))?).to_string())
    }

    fn sample<'py>(&self, py: Python<'py>, n: usize, seed: u64) -> PyResult<Bound<'py, PyTuple>> {
        let samples = self.ask(py, || self.model.mixture.sample(n, seed))?;
        (matrix(py, samples.cells, samples.n_columns, false), indices(py, samples.components))
            .into_pyobject(py)
    }
}
