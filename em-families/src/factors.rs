//! Factor analysers in the model layer: what they combine with, their part of the file, and their scores.

use em_core::{Error, Real, Result, Rows};
use em_gaussian::{Analyser, Factors};
use serde_json::Value;

use crate::plugin::parse;
use crate::{Cells, Kind, Layout, Model, Plugin, Refusal, Setting, Spec, Structure};

impl Plugin for Factors {
    fn cells(&self) -> Cells {
        Cells::Measurements
    }

    fn with(&self, spec: &Spec) -> Result<Self> {
        spec.check_factors().map_err(|refusal| Error::parameter("model", refusal.to_string()))?;
        let count = spec.factors.unwrap_or_default();
        Ok(if spec.structure == Structure::SPHERICAL { Self::spherical(count) } else { Self::new(count) })
    }

    fn read(json: Value, spec: &Spec) -> Result<Analyser> {
        let analyser: Analyser = parse(json)?;
        let (own, count) = (analyser.n_factors(), spec.factors.unwrap_or_default());
        if own == count {
            return Ok(analyser);
        }
        Err(Error::parameter("loadings", format!("it has {own} factors and the model has {count}")))
    }
}

impl Spec {
    /// The structure of a model that names none.
    pub(crate) fn usual_structure(has_factors: bool) -> Structure {
        if has_factors { Structure::DIAGONAL } else { Structure::FULL }
    }

    /// Refuses what factors do not combine with.
    pub(crate) fn check_factors(&self) -> Result<(), Refusal> {
        let problem = if self.factors.is_none() {
            return Ok(());
        } else if self.layout != Layout::Single(Kind::Gaussian) || self.given.is_regression() {
            "applies only to Gaussian columns with no predictors; leave it out, or set the family"
        } else if ![Structure::DIAGONAL, Structure::SPHERICAL].contains(&self.structure) {
            "takes noise that is diagonal or spherical; make the covariance one of those"
        } else if self.prior || self.ridge != 0.0 {
            "takes no prior or ridge; leave that out"
        } else {
            return Ok(());
        };
        Setting::Factors.refuse(problem)
    }
}

impl Model {
    /// The expected factors of each row under one of the `components`, such as its likeliest, one row after another.
    /// They are NaN for a row of noise, and there are none if the model has no factors.
    pub fn factor_scores<F: Real>(&self, rows: Rows<F>, components: &[usize]) -> Vec<f64> {
        let Some(count) = self.spec.factors else { return Vec::new() };
        let scores = |(row, &component): (usize, &usize)| match self
            .mixture
            .components()
            .get(component)
            .and_then(|own| own.get::<Analyser>())
        {
            Some(analyser) => analyser.scores(&Vec::from_iter(rows.row(row).map(Real::wide))),
            None => vec![f64::NAN; count],
        };
        components.iter().enumerate().flat_map(scores).collect()
    }
}
