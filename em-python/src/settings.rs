//! An estimator's parameters, as the library's settings.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use em_core::{Em, Error, Mixture, Result, Start, Volume};
use em_families::{AnyComponent, AnyFamily, Kind, Layout, Model, Spec, Structure, Trials};
use pyo3::prelude::*;
use serde::Deserialize;

use crate::refusal;

/// What to fit and how. Python passes it as JSON.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    // The keys of the model file.
    family: String,
    families: Vec<String>,
    covariance: Option<String>,
    trials: Option<Trials>,
    df: Option<f64>,
    prior: bool,
    pub columns: Vec<String>,
    levels: BTreeMap<String, Vec<String>>,
    labels: Option<Vec<String>>,
    // The fit.
    k: usize,
    seed: u64,
    start: Beginning,
    tolerance: Option<f64>,
    max_passes: usize,
    accelerate: bool,
    fixed: Vec<String>,
    noise: Noise,
    /// Raised to stop a fit with these settings.
    #[serde(skip)]
    pub stop: Arc<AtomicBool>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Beginning {
    Search(f64),
    Kmeans(usize),
    Random(usize),
    Model(String),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
enum Noise {
    OfData(bool),
    Volume(f64),
}

impl FromPyObject<'_, '_> for Settings {
    type Error = PyErr;

    fn extract(json: Borrowed<PyAny>) -> PyResult<Self> {
        serde_json::from_str(&json.extract::<String>()?).map_err(refusal)
    }
}

impl Settings {
    pub fn spec(&self) -> Result<Spec> {
        let layout = match self.family.as_str() {
            "mixed" => Layout::Mixed(self.families.iter().map(|name| name.parse()).collect::<Result<_>>()?),
            name => Layout::Single(name.parse()?),
        };
        let structure = self.covariance.as_deref().map_or(Ok(Structure::FULL), str::parse)?;
        Ok(Spec { layout, structure, trials: self.trials.clone(), df: self.df, prior: self.prior })
    }

    pub fn em(&self) -> Result<Em<AnyFamily>> {
        let em = Em::new(self.spec()?.family()?, self.k)
            .stop_when(self.stop.clone())
            .seed(self.seed)
            .max_passes(self.max_passes)
            .accelerate(self.accelerate);
        let em = self.tolerance.into_iter().fold(em, Em::tolerance_per_row);
        let em = self.fixed.iter().fold(em, |em, name| em.fix(name));
        let em = match self.noise {
            Noise::OfData(false) => em,
            Noise::OfData(true) => em.noise(Volume::OfData),
            Noise::Volume(volume) => em.noise(Volume::Given(volume)),
        };
        Ok(match &self.start {
            Beginning::Search(effort) => em.effort(*effort),
            Beginning::Kmeans(tries) => em.start(Start::KMeans(*tries)),
            Beginning::Random(tries) => em.start(Start::Random(*tries)),
            Beginning::Model(model) => em.start(Start::Model(self.start_from(model)?)),
        })
    }

    fn start_from(&self, model: &str) -> Result<Mixture<AnyComponent>> {
        let Model { spec, mixture, .. } = Model::from_json(model)?;
        if spec.layout != self.spec()?.layout || spec.trials != self.trials {
            return Err(Error::unsupported(
                "the start has other families or trials than this fit",
                "fit with warm_start=False",
            ));
        }
        Ok(mixture)
    }

    /// The model of a fit with these settings, or with another `spec`.
    pub fn model(&self, spec: Spec, mixture: Mixture<AnyComponent>) -> Result<crate::model::Model> {
        let (columns, levels) = (self.columns.clone(), self.levels.clone());
        let unlabelled = |labels: &[String]| (labels.len()..mixture.k()).map(|j| format!("component {j}"));
        let labels =
            self.labels.as_ref().map(|labels| labels.iter().cloned().chain(unlabelled(labels)).collect());
        let model = Model { spec, columns, levels, labels, mixture };
        model.check().map(|()| crate::model::Model(model))
    }
}

/// The codes of the 14 covariance structures, from the simplest.
#[pyfunction]
pub fn structures() -> [String; 14] {
    Structure::all().map(Structure::code)
}

/// The code of the covariance structure that has this name.
#[pyfunction]
pub fn structure(name: &str) -> PyResult<String> {
    name.parse().map(Structure::code).map_err(refusal)
}

/// The names of the families, in the order that a mixed model's columns must have.
#[pyfunction]
pub fn families() -> Vec<&'static str> {
    Kind::ALL.iter().map(|kind| kind.name()).collect()
}
