//! How the model was chosen: the candidates, and tests of k.

use std::collections::BTreeSet;

use em_core::{Candidate, RatioTest, Selection};
use em_families::{AnyComponent, Spec};

use super::layout::{GLUE, Page, list};
use crate::fit::Choice;

/// The distinct reasons for failure that the text gives.
const FAILURES: usize = 4;

/// How a candidate fared.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Chosen,
    NearTie,
    Searched,
    Screened,
    Flawed,
    Failed,
}

impl Standing {
    fn of(candidate: &Candidate<AnyComponent>, selection: &Selection<AnyComponent>) -> Self {
        match &candidate.fit {
            Err(_) => Self::Failed,
            _ if std::ptr::eq(candidate, selection.chosen()) => Self::Chosen,
            _ if selection.is_near_tie(candidate) => Self::NearTie,
            Ok(fit) if !fit.report.is_regular() => Self::Flawed,
            _ if candidate.searched => Self::Searched,
            _ => Self::Screened,
        }
    }

    /// Its mark in the table, and what that means.
    fn mark(self) -> (char, &'static str) {
        match self {
            Self::Chosen => ('*', "chosen"),
            Self::NearTie => ('=', "a near tie, within 2"),
            Self::Searched => (' ', ""),
            Self::Screened => ('~', "only screened, so it may be lower"),
            Self::Flawed => ('!', "set aside for a spurious component"),
            Self::Failed => ('x', "failed"),
        }
    }
}

/// What tells a spec apart from the others of a choice.
pub fn candidate_name(spec: &Spec) -> String {
    if spec.has_covariance() { spec.structure.code() } else { spec.name().into() }
}

pub fn candidates(page: &mut Page, Choice { selection, specs }: &Choice) {
    let (all, criterion) = (&selection.candidates, selection.criterion);
    let (name, best) = (format!("{criterion:?}").to_uppercase(), selection.best().report.score.by(criterion));
    let lag = |candidate: &Candidate<_>| {
        let lag = candidate.value(criterion).map(|value| value - best);
        let lag = lag.map(|lag| format!("{lag:.*}", usize::from(lag.abs() < 99.95))).unwrap_or_default();
        format!("{lag}{}", Standing::of(candidate, selection).mark().0)
    };
    let mut rows: Vec<Vec<String>> = Vec::new();
    if specs.len() == 1 {
        rows.push(["k", "log-likelihood", "parameters", &name, "above best "].map(String::from).into());
        for candidate in all {
            let figures = candidate.fit.as_ref().map(|fit| fit.report.score).map(|score| {
                [
                    format!("{:.2}", score.log_likelihood),
                    score.n_parameters.to_string(),
                    format!("{:.2}", score.by(criterion)),
                ]
            });
            rows.push(
                [&[candidate.k.to_string()][..], &figures.unwrap_or_default(), &[lag(candidate)]].concat(),
            );
        }
    } else {
        page.entry("Choice", &format!("each model's {name} above the best, which is {best:.2}"));
        rows.extend(["k".into()].into_iter().chain(specs.iter().map(candidate_name)).map(|name| vec![name]));
        for candidate in all {
            rows[0].extend((candidate.family == 0).then(|| format!("{} ", candidate.k)));
            rows[1 + candidate.family].push(lag(candidate));
        }
    }
    page.table(&rows);

    let marks = all.iter().map(|candidate| Standing::of(candidate, selection));
    let marks: BTreeSet<_> = marks.filter(|&standing| standing != Standing::Searched).collect();
    let legend = marks
        .into_iter()
        .map(Standing::mark)
        .map(|(mark, meaning)| format!("{mark} {meaning}").replace(' ', GLUE));
    page.paragraph(&legend.collect::<Vec<_>>().join("   "));

    failures(page, selection, specs);
}

/// The first few reasons for which candidates failed.
fn failures(page: &mut Page, selection: &Selection<AnyComponent>, specs: &[Spec]) {
    let failed = selection.candidates.iter().filter_map(|candidate| {
        let name = format!("{}{GLUE}k={}", candidate_name(&specs[candidate.family]), candidate.k);
        Some((name, candidate.fit.as_ref().err()?.to_string()))
    });
    let mut failed: Vec<(String, String)> = failed.collect();
    for _ in 0..FAILURES {
        let Some((_, reason)) = failed.first().cloned() else { return };
        let names = failed.extract_if(.., |other| other.1 == reason).map(|other| other.0);
        page.entry("Failed", &format!("{}: {reason}", list(names)));
    }
    if !failed.is_empty() {
        page.paragraph(&format!("Add --json for the reasons of {} more.", failed.len()));
    }
}

pub fn ratio_tests(page: &mut Page, tests: &[RatioTest]) {
    if tests.is_empty() {
        return;
    }
    let row = |test: &RatioTest| {
        let RatioTest { k, statistic, replicates, p_value } = test;
        vec![
            format!("{k} against {}", k + 1),
            format!("{statistic:.2}"),
            replicates.len().to_string(),
            format!("{p_value:.4}"),
        ]
    };
    let header = ["Likelihood-ratio test", "statistic", "replicates", "p-value"].map(String::from).into();
    page.table(&[header].into_iter().chain(tests.iter().map(row)).collect::<Vec<_>>());
    page.paragraph("A small p-value calls for the larger number of components.");
}
