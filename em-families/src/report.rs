//! What a fit found, by name, and as JSON. A front end only lays it out.

use em_core::{
    Bootstrap, Classification, Contingency, Estimate, Fit, Merging, Mixture, Notice, OnlineState, RatioTest,
    Report, Result, Score, Source,
};
use serde_json::{Value, json};

use crate::table::{Line, Table};
use crate::{AnyComponent, Model, Schema};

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
    /// The figures of each candidate, or of the one fit.
    pub table: Table,
    /// If the model was chosen, that of each line of the table that has a fit.
    pub candidates: Option<Vec<Option<Model>>>,
    /// How clearly the model sorts the rows, once it is [judged](Self::judge).
    pub classification: Option<Classification>,
    /// How its components were [merged](Self::merge), if they were.
    pub merging: Option<Merging>,
    /// The standard errors, once they are added.
    pub bootstrap: Option<Bootstrap>,
    /// The tests of k, once they are added.
    pub ratio_tests: Vec<RatioTest>,
    /// What the user should know, with columns by name.
    pub notices: Vec<String>,
}

impl Outcome {
    pub(crate) fn new(model: Model, fit: &Fit<AnyComponent>, schema: &Schema) -> Self {
        let mut notices = Notice::describe_all(&fit.report.notices, &model.row_names());
        notices.extend(schema.notices());
        Self {
            table: Table::of_fit(fit, &model.spec),
            model,
            report: fit.report.clone(),
            online: fit.online_state(),
            candidates: None,
            classification: None,
            merging: None,
            bootstrap: None,
            ratio_tests: Vec::new(),
            notices,
        }
    }

    /// The model of each line of the table that has one.
    pub fn models(&self) -> Vec<Option<&Model>> {
        self.candidates
            .as_ref()
            .map_or_else(|| vec![Some(&self.model)], |all| all.iter().map(Option::as_ref).collect())
    }

    /// Adds each model's entropy and any G² on the `data` that it was fitted to, and the classification table.
    pub fn judge(&mut self, data: &dyn Source<AnyComponent>) -> Result<()> {
        let mixtures = Vec::from_iter(self.models().into_iter().flatten().map(|model| &model.mixture));
        let contingency = Contingency::new(&self.model.spec.family()?, &self.model.mixture, data)?;
        let deviance =
            |mixture: &&Mixture<_>| contingency.as_ref().map(|table| table.deviance(mixture)).transpose();
        let deviances = mixtures.iter().map(deviance).collect::<Result<Vec<_>>>()?;
        let figures = data.classify(&mixtures)?.into_iter().zip(deviances);
        for (line, (found, deviance)) in
            self.table.lines.iter_mut().filter(|line| line.score.is_some()).zip(figures)
        {
            (line.entropy, line.deviance) = (found.relative_entropy(), deviance);
            if line.standing.chosen {
                self.classification = Some(found);
            }
        }
        Ok(())
    }

    /// Makes the model a [merged](Model::merged) one. The table stays that of the components.
    pub fn merge(&mut self, data: &dyn Source<AnyComponent>, clusters: Option<usize>) -> Result<()> {
        let (model, merging) = self.model.merged(data, clusters)?;
        self.classification = Some(model.mixture.classification(data)?);
        (self.model, self.merging) = (model, Some(merging));
        Ok(())
    }

    /// The report, without the model. A key that does not apply is left out.
    pub fn to_json(&self) -> Value {
        let (report, choice) = (&self.report, self.candidates.as_ref().map(|_| &self.table));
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
            "criterion": choice.map(|choice| choice.criterion),
            "candidates": choice.map(|choice| choice.lines.iter().map(Line::to_json).collect::<Value>()),
            "classification": self.classification.as_ref().map(|found| classification(&self.model, found)),
            "merging": self.merging,
            "bootstrap": self.bootstrap.as_ref().map(|errors| bootstrap(&self.model, errors)),
            "ratio_tests": (!self.ratio_tests.is_empty()).then_some(&self.ratio_tests),
        });
        joined([self.table.chosen().figures(), run])
    }
}

/// How clearly a `model` sorts some rows into its classes.
pub fn classification(model: &Model, found: &Classification) -> Value {
    joined([json!({
        "classes": model.class_names(),
        "shares": found.shares(),
        "table": found.table(),
        "entropy": found.relative_entropy(),
    })])
}

/// A score with its criteria.
pub fn score(score: &Score) -> Value {
    joined([json!({
        "log_likelihood": score.log_likelihood,
        "n_parameters": score.n_parameters,
        "bic": score.bic(),
        "aic": score.aic(),
        "icl": score.icl(),
        "abic": score.abic(),
        "caic": score.caic(),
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
