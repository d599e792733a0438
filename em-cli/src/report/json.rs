//! Reports for programs.

use em_core::{Bootstrap, Candidate, Estimate, Score};
use em_families::{AnyComponent, Model};
use serde_json::{Value, json};

use super::parameters::{columns, level};
use crate::fit::{Choice, Outcome};

/// One object with the keys of all `parts`, less any that are null.
fn joined(parts: impl IntoIterator<Item = Value>) -> Value {
    let entries = parts
        .into_iter()
        .flat_map(|part| if let Value::Object(entries) = part { entries } else { Default::default() });
    entries.filter(|(_, value)| !value.is_null()).collect()
}

fn criteria(score: &Score) -> Value {
    json!({
        "log_likelihood": score.log_likelihood,
        "n_parameters": score.n_parameters,
        "bic": score.bic(),
        "aic": score.aic(),
        "icl": score.icl(),
    })
}

pub fn score(score: &Score, notices: &[String]) -> Value {
    let mean = score.log_likelihood / score.n;
    let rest = json!({ "n": score.n, "mean_log_likelihood": mean, "certainty": score.certainty(), "notices": notices });
    joined([criteria(score), rest])
}

pub fn fit(outcome: &Outcome, notices: &[String]) -> Value {
    let Outcome { table, model, report, .. } = outcome;
    let left_out =
        outcome.left_out.iter().map(|(column, reason)| json!({ "column": column, "reason": reason }));
    let run = json!({
        "converged": report.converged(),
        "stop": report.stop,
        "passes": report.passes,
        "trace": report.trace,
        "sizes": report.sizes,
        "maxima": report.maxima,
        "sample_rows": report.sample_rows,
        "data": {
            "rows": table.n_rows,
            "missing_cells": report.missing_cells,
            "relative_weights": report.has_relative_weights,
            "left_out": left_out.collect::<Value>(),
            "streamed": table.is_streamed,
        },
        "criterion": outcome.choice.as_ref().map(|choice| choice.selection.criterion),
        "candidates": outcome.choice.as_ref().map(candidates),
        "bootstrap": outcome.bootstrap.as_ref().map(|bootstrap| estimates(model, bootstrap)),
        "ratio_tests": (!outcome.ratio_tests.is_empty()).then_some(&outcome.ratio_tests),
        "seconds": outcome.seconds,
    });
    joined([json!({ "model": model.to_json() }), score(&report.score, notices), run])
}

fn candidates(Choice { selection, specs }: &Choice) -> Value {
    let entry = |candidate: &Candidate<AnyComponent>| {
        let spec = &specs[candidate.family];
        let name =
            json!({ "k": candidate.k, "covariance": spec.has_covariance().then(|| spec.structure.code()) });
        match &candidate.fit {
            Err(error) => joined([name, json!({ "error": error.to_string() })]),
            Ok(fit) => {
                let standing = json!({
                    "chosen": std::ptr::eq(candidate, selection.chosen()),
                    "near_tie": selection.is_near_tie(candidate),
                    "searched": candidate.searched,
                    "borrowed": candidate.borrowed,
                    "regular": fit.report.is_regular(),
                });
                joined([name, criteria(&fit.report.score), standing])
            }
        }
    };
    selection.candidates.iter().map(entry).collect()
}

fn estimates(model: &Model, bootstrap: &Bootstrap) -> Value {
    let entry = |estimate: &Estimate| {
        joined([json!({
            "name": estimate.parameter.name,
            "columns": columns(model, estimate.parameter.place),
            "level": level(model, estimate.parameter.place),
            "value": estimate.parameter.value,
            "standard_error": estimate.standard_error,
            "interval": estimate.interval,
        })])
    };
    let estimates: Value =
        bootstrap.estimates.iter().map(|own| own.iter().map(entry).collect::<Value>()).collect();
    json!({ "replicates": bootstrap.replicates, "failed": bootstrap.failed, "estimates": estimates })
}
