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
    Borrowed,
    Screened,
    Flawed,
    Failed,
}

impl Standing {
    /// Its place in the choice, if it has one, and how far its figures can be trusted.
    fn all(candidate: &Candidate<AnyComponent>, selection: &Selection<AnyComponent>) -> Vec<Self> {
        let Ok(fit) = &candidate.fit else { return vec![Self::Failed] };
        let standings = [
            (Self::Chosen, std::ptr::eq(candidate, selection.chosen())),
            (Self::NearTie, selection.is_near_tie(candidate)),
            (Self::Borrowed, candidate.borrowed),
            (Self::Screened, !candidate.searched && fit.report.is_regular()),
            (Self::Flawed, !fit.report.is_regular()),
        ];
        standings.into_iter().filter(|standing| standing.1).map(|standing| standing.0).collect()
    }

    /// Its mark in the table, and what that means.
    fn mark(self) -> (char, &'static str) {
        match self {
            Self::Chosen => ('*', "chosen"),
            Self::NearTie => ('=', "a near tie, within 2"),
            Self::Borrowed => ('+', "better than a fit of this model alone"),
            Self::Screened => ('~', "only screened, so it may be lower"),
            Self::Flawed => ('!', "has a spurious component"),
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
        let marks: String = Standing::all(candidate, selection).into_iter().map(|own| own.mark().0).collect();
        format!("{lag}{marks:1}")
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
        for same_k in all.chunk_by(|a, b| a.k == b.k) {
            rows[0].push(format!("{} ", same_k[0].k));
            for (family, row) in rows[1..].iter_mut().enumerate() {
                row.push(
                    same_k.iter().find(|candidate| candidate.family == family).map_or_else(String::new, lag),
                );
            }
        }
        rows.retain(|row| row[1..].iter().any(|cell| !cell.is_empty()));
    }
    page.table(&rows);

    let marks: BTreeSet<_> = all.iter().flat_map(|candidate| Standing::all(candidate, selection)).collect();
    let legend = marks
        .into_iter()
        .map(Standing::mark)
        .map(|(mark, meaning)| format!("{mark} {meaning}").replace(' ', GLUE));
    page.paragraph(&legend.collect::<Vec<_>>().join("   "));
    if all.len() < specs.len() * all.chunk_by(|a, b| a.k == b.k).count() {
        page.paragraph("Structures that are one model are shown once.");
    }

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
