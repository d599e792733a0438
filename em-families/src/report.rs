//! What a fit found, by name, and as JSON. A front end only lays it out.

use em_core::{
    Bootstrap, Candidate, Estimate, Fit, Notice, OnlineState, RatioTest, Report, Score, Selection,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{AnyComponent, Model, Schema, Spec};

/// All that a fit found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The fitted model.
    pub model: Model,
    /// The driver's account.
    pub report: Report,
    /// What online EM can go on from.
    pub online: OnlineState<AnyComponent>,
    /// The candidates, if the model was chosen.
    pub choice: Option<Choice>,
    /// The standard errors, once they are added.
    pub bootstrap: Option<Bootstrap>,
    /// The tests of k, once they are added.
    pub ratio_tests: Vec<RatioTest>,
    /// What the user should know, with columns by name.
    pub notices: Vec<String>,
}

/// The candidates of a choice.
#[derive(Debug)]
pub struct Choice {
    /// Their fits.
    pub selection: Selection<AnyComponent>,
    /// The spec that each one's `family` stands for.
    pub specs: Vec<Spec>,
    /// How each fared.
    pub standings: Vec<Standing>,
}

/// How a candidate fared. [`Candidate`] and [`Selection`] explain the flags.
#[derive(Clone, Debug, Serialize)]
#[expect(missing_docs, reason = "they are documented where they come from")]
pub struct Standing {
    pub chosen: bool,
    pub near_tie: bool,
    pub searched: bool,
    pub borrowed: bool,
    /// Whether it has a fit, and that has no flawed component.
    pub regular: bool,
    /// Why it has no fit.
    pub error: Option<String>,
}

impl Outcome {
    pub(crate) fn new(model: Model, fit: &Fit<AnyComponent>, schema: &Schema) -> Self {
        let mut notices = Notice::describe_all(&fit.report.notices, &model.row_names());
        notices.extend(schema.notices());
        Self {
            model,
            report: fit.report.clone(),
            online: fit.online_state(),
            choice: None,
            bootstrap: None,
            ratio_tests: Vec::new(),
            notices,
        }
    }

    /// The report, without the model. A key that does not apply is left out.
    pub fn to_json(&self) -> Value {
        let (report, choice) = (&self.report, self.choice.as_ref());
        let run = json!({
            "notices": self.notices,
            "converged": report.converged(),
            "regular": report.is_regular(),
            "stop": report.stop,
            "passes": report.passes,
            "trace": report.trace,
            "sizes": report.sizes,
            "elbo": report.posterior.as_ref().map(|posterior| posterior.elbo),
            "posterior": report.posterior,
            "maxima": report.maxima,
            "sample_rows": report.sample_rows,
            "data": { "missing_cells": report.missing_cells, "relative_weights": report.has_relative_weights },
            "criterion": choice.map(|choice| choice.selection.criterion),
            "candidates": choice.map(Choice::to_json),
            "bootstrap": self.bootstrap.as_ref().map(|errors| bootstrap(&self.model, errors)),
            "ratio_tests": (!self.ratio_tests.is_empty()).then_some(&self.ratio_tests),
        });
        joined([score(&report.score), run])
    }
}

impl Choice {
    pub(crate) fn new(selection: Selection<AnyComponent>, specs: &[Spec], schema: &Schema) -> Self {
        let standing = |candidate: &Candidate<AnyComponent>| Standing {
            chosen: std::ptr::eq(candidate, selection.chosen()),
            near_tie: selection.is_near_tie(candidate),
            searched: candidate.searched,
            borrowed: candidate.borrowed,
            regular: candidate.fit.as_ref().is_ok_and(|fit| fit.report.is_regular()),
            error: candidate.fit.as_ref().err().map(|error| schema.explain(error).to_string()),
        };
        Self {
            standings: selection.candidates.iter().map(standing).collect(),
            selection,
            specs: specs.into(),
        }
    }

    fn to_json(&self) -> Value {
        let entry = |(candidate, standing): (&Candidate<AnyComponent>, &Standing)| {
            let spec = &self.specs[candidate.family];
            let name = json!({ "k": candidate.k, "covariance": spec.has_covariance().then(|| spec.structure.code()), "factors": spec.factors });
            let figures = candidate.fit.as_ref().map(|fit| score(&fit.report.score));
            joined([name, figures.unwrap_or_default(), json!(standing)])
        };
        self.selection.candidates.iter().zip(&self.standings).map(entry).collect()
    }
}

/// A score with its criteria.
pub fn score(score: &Score) -> Value {
    joined([json!({
        "log_likelihood": score.log_likelihood,
        "n_parameters": score.n_parameters,
        "bic": score.bic(),
        "aic": score.aic(),
        "icl": score.icl(),
        "n": score.n,
        "groups": score.n_groups,
        "mean_log_likelihood": score.log_likelihood / score.n,
        "certainty": score.certainty(),
    })])
}

/// The estimates of each of `model`'s components, with their errors.
pub fn bootstrap(model: &Model, bootstrap: &Bootstrap) -> Value {
    let names = model.names();
    let entry = |estimate: &Estimate| {
        joined([json!({
            "name": estimate.parameter.name,
            "columns": names.columns(estimate.parameter.place),
            "level": names.level(estimate.parameter.place),
            "value": estimate.parameter.value,
            "standard_error": estimate.standard_error,
            "interval": estimate.interval,
        })])
    };
    let estimates: Value =
        bootstrap.estimates.iter().map(|own| own.iter().map(entry).collect::<Value>()).collect();
    joined([json!({
        "replicates": bootstrap.replicates,
        "failed": bootstrap.failed,
        "estimates": estimates,
        "extra_weight": bootstrap.extra_weight.as_ref().map(entry),
    })])
}

/// The notice for resamples that were left out, if any were.
pub fn bootstrap_notice(&Bootstrap { replicates, failed, .. }: &Bootstrap) -> Option<String> {
    let all = replicates + failed;
    (failed > 0).then(|| {
        format!(
            "{failed} of the {all} resamples are left out, since they reached the pass limit, lost a \
             component or collapsed; the standard errors may be too small"
        )
    })
}

/// One object with the keys of all `parts`, less any that are null.
pub fn joined(parts: impl IntoIterator<Item = Value>) -> Value {
    let mut all = serde_json::Map::new();
    for part in parts {
        if let Value::Object(entries) = part {
            all.extend(entries.into_iter().filter(|(_, value)| !value.is_null()));
        }
    }
    all.into()
}
