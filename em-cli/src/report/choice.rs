//! How the model was chosen: the candidates, and tests of k.

use em_core::RatioTest;
use em_families::Spec;
use em_families::report::{Choice, Standing};
use em_families::text::list;

use super::layout::{GLUE, Page};

/// The distinct reasons for failure that the text gives.
const FAILURES: usize = 4;

/// A mark in the table, what it means, and which candidates get it.
type Mark = (char, &'static str, fn(&Standing) -> bool);

const MARKS: [Mark; 6] = [
    ('*', "chosen", |own| own.chosen),
    ('=', "a near tie, within 2", |own| own.near_tie),
    ('+', "better than a fit of this model alone", |own| own.borrowed),
    ('~', "only screened, so it may be lower", |own| own.regular && !own.searched),
    ('!', "has a spurious component", |own| !own.regular && own.error.is_none()),
    ('x', "failed", |own| own.error.is_some()),
];

/// What tells a spec apart from the others of a choice.
pub fn candidate_name(spec: &Spec) -> String {
    match spec.factors {
        Some(factors) => format!("{}{GLUE}Q={factors}", spec.structure),
        None if spec.has_covariance() => spec.structure.code(),
        None => spec.name().into(),
    }
}

pub fn candidates(page: &mut Page, choice @ Choice { selection, specs, standings }: &Choice) {
    let (all, criterion) = (&selection.candidates, selection.criterion);
    let (name, best) = (format!("{criterion:?}").to_uppercase(), selection.best().report.score.by(criterion));
    let lag = |at: usize| {
        let lag = all[at].value(criterion).map(|value| value - best);
        let lag = lag.map(|lag| format!("{lag:.*}", usize::from(lag.abs() < 99.95))).unwrap_or_default();
        let marks: String = MARKS.iter().filter(|mark| mark.2(&standings[at])).map(|mark| mark.0).collect();
        format!("{lag}{marks:1}")
    };
    let mut rows: Vec<Vec<String>> = Vec::new();
    if specs.len() == 1 {
        rows.push(["k", "log-likelihood", "parameters", &name, "above best "].map(String::from).into());
        for (at, candidate) in all.iter().enumerate() {
            let figures = candidate.fit.as_ref().map(|fit| fit.report.score).map(|score| {
                [
                    format!("{:.2}", score.log_likelihood),
                    score.n_parameters.to_string(),
                    format!("{:.2}", score.by(criterion)),
                ]
            });
            rows.push([&[candidate.k.to_string()][..], &figures.unwrap_or_default(), &[lag(at)]].concat());
        }
    } else {
        page.entry("Choice", &format!("each model's {name} above the best, which is {best:.2}"));
        rows.extend(["k".into()].into_iter().chain(specs.iter().map(candidate_name)).map(|name| vec![name]));
        for same_k in all.chunk_by(|a, b| a.k == b.k) {
            rows[0].push(format!("{} ", same_k[0].k));
            for (family, row) in rows[1..].iter_mut().enumerate() {
                row.push(
                    all.iter()
                        .position(|own| (own.k, own.family) == (same_k[0].k, family))
                        .map_or_else(String::new, lag),
                );
            }
        }
        rows.retain(|row| row[1..].iter().any(|cell| !cell.is_empty()));
    }
    page.table(&rows);

    let used = MARKS.iter().filter(|mark| standings.iter().any(mark.2));
    let legend = used.map(|(mark, meaning, _)| format!("{mark} {meaning}").replace(' ', GLUE));
    page.paragraph(&legend.collect::<Vec<_>>().join("   "));
    if all.len() < specs.len() * all.chunk_by(|a, b| a.k == b.k).count() {
        page.paragraph("Structures that are one model are shown once.");
    }

    failures(page, choice);
}

/// The first few reasons for which candidates failed.
fn failures(page: &mut Page, Choice { selection, specs, standings }: &Choice) {
    let failed = selection.candidates.iter().zip(standings).filter_map(|(candidate, standing)| {
        let name = format!("{}{GLUE}k={}", candidate_name(&specs[candidate.family]), candidate.k);
        Some((name, standing.error.clone()?))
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
        let RatioTest { k, statistic, replicates, p_value, .. } = test;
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
