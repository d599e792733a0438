//! Regressions and log-odds in the model file, where each coefficient goes by the name of its term.

use std::collections::{BTreeMap, HashSet};

use em_core::linear::{Coding, Design};
use em_core::{Error, Logit, Place, Result};
use em_regression::{Line, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One linear predictor.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Coefficients {
    intercept: f64,
    #[serde(default)]
    coefficients: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variance: Option<f64>,
}

/// The terms of some columns after the intercept, named as `dose` and `arm=placebo`.
pub(crate) struct Terms {
    design: Design,
    names: Vec<String>,
}

fn invalid(problem: String) -> Error {
    Error::parameter("coefficients", problem)
}

impl Terms {
    /// The terms of `columns`, of which some have `levels`. Numbers are centred as the rows of a fit call for.
    pub fn new(columns: &[String], levels: &BTreeMap<String, Vec<String>>) -> Result<Self> {
        let coding = |name| levels.get(name).map_or(Coding::About(0.0), |own| Coding::Levels(own.len()));
        let design = Design::new(columns.iter().map(coding).collect())?;
        let name = |place| match place {
            Place::Level(at, level) => Some(format!("{}={}", columns[at], levels[&columns[at]][level])),
            other => Some(columns[other.column()?].clone()),
        };
        let (names, mut seen): (Vec<String>, _) =
            (design.places(0).into_iter().filter_map(name).collect(), HashSet::new());
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            return Err(invalid(format!("two terms are called {name:?}; rename a column")));
        }
        Ok(Self { design, names })
    }

    /// Whether a `design` has these terms.
    pub fn are_of(&self, design: &Design) -> bool {
        *design == self.design
    }

    fn write(&self, values: &[f64], variance: Option<f64>) -> Coefficients {
        let coefficients =
            self.names.iter().cloned().zip(values[1..].iter().map(|&own| own.into())).collect();
        Coefficients { intercept: values[0], coefficients, variance }
    }

    fn read(&self, written: &Coefficients) -> Result<Vec<f64>> {
        if let Some(name) = written.coefficients.keys().find(|name| !self.names.contains(name)) {
            return Err(invalid(format!("{name:?} is not one of the terms {:?}", self.names)));
        }
        let value = |name: &String| {
            let value = written.coefficients.get(name).and_then(Value::as_f64);
            value.ok_or_else(|| invalid(format!("there must be a number for {name:?}")))
        };
        [Ok(written.intercept)].into_iter().chain(self.names.iter().map(value)).collect()
    }

    pub fn write_line(&self, line: &Line) -> Value {
        serde_json::json!(self.write(line.coefficients(), line.variance()))
    }

    pub fn read_line(&self, json: Value, response: Response) -> Result<Line> {
        let written = serde_json::from_value(json).map_err(|error| invalid(error.to_string()))?;
        Line::new(response, self.design.clone(), self.read(&written)?, written.variance)
    }

    pub fn write_logit(&self, logit: &Logit) -> Vec<Coefficients> {
        logit.coefficients().iter().map(|own| self.write(own, None)).collect()
    }

    pub fn read_logit(&self, written: &[Coefficients]) -> Result<Logit> {
        Logit::new(self.design.clone(), written.iter().map(|own| self.read(own)).collect::<Result<_>>()?)
    }
}
