//! How the model was chosen: the candidates, and tests of k.

use em_core::{Criterion, RatioTest};
use em_families::table::{Line, Standing, Table};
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

pub fn candidates(page: &mut Page, table @ Table { criterion, families, lines }: &Table) {
    let best = table.chosen().value(*criterion).unwrap_or_default();
    let lag = |line: &Line| {
        let lag = line.value(*criterion).map(|value| value - best);
        let lag = lag.map(|lag| format!("{lag:.*}", usize::from(lag.abs() < 99.95))).unwrap_or_default();
        let marks: String = MARKS.iter().filter(|mark| mark.2(&line.standing)).map(|mark| mark.0).collect();
        format!("{lag}{marks:1}")
    };
    let by_k = || lines.chunk_by(|a, b| a.k == b.k);
    if families.len() == 1 {
        page.table(&criteria(table, lag));
    } else {
        page.entry("Choice", &format!("each model's {criterion} above the best, which is {best:.2}"));
        let header = ["k".into()].into_iter().chain(by_k().map(|same| format!("{} ", same[0].k))).collect();
        let row = |(family, name): (usize, &String)| -> Vec<String> {
            let cells =
                by_k().map(|same| same.iter().find(|own| own.family == family).map(lag).unwrap_or_default());
            [name.clone()].into_iter().chain(cells).collect()
        };
        let rows =
            families.iter().enumerate().map(row).filter(|row| row[1..].iter().any(|cell| !cell.is_empty()));
        page.table(&[header].into_iter().chain(rows).collect::<Vec<_>>());
    }
    let used = MARKS.iter().filter(|mark| lines.iter().any(|line| mark.2(&line.standing)));
    let legend = used.map(|(mark, meaning, _)| format!("{mark} {meaning}").replace(' ', GLUE));
    page.paragraph(&legend.collect::<Vec<_>>().join("   "));
    if lines.len() < families.len() * by_k().count() {
        page.paragraph("Structures that are one model are shown once.");
    }
    failures(page, table);
    if families.len() == 1 {
        page.table(&diagnostics(table));
    }
}

/// A column of a table: its heading, and the cell of each line that has one.
type Column<'a> = (String, Box<dyn Fn(&Line) -> Option<String> + 'a>);

fn column<'a>(heading: impl ToString, cell: impl Fn(&Line) -> Option<String> + 'a) -> Column<'a> {
    (heading.to_string(), Box::new(cell))
}

/// A row for each k, without the columns that would be empty.
fn by_k(table: &Table, mut columns: Vec<Column>) -> Vec<Vec<String>> {
    columns.retain(|column| table.lines.iter().any(|line| column.1(line).is_some()));
    columns.insert(0, column("k", |line| Some(line.k.to_string())));
    let row = |line| columns.iter().map(|column| column.1(line).unwrap_or_default()).collect();
    [columns.iter().map(|column| column.0.clone()).collect()]
        .into_iter()
        .chain(table.lines.iter().map(row))
        .collect()
}

fn criteria(table: &Table, lag: impl Fn(&Line) -> String) -> Vec<Vec<String>> {
    let usual = [Criterion::Aic, Criterion::Bic, Criterion::Abic, Criterion::Caic];
    let shown = usual.into_iter().chain(Some(table.criterion).filter(|own| !usual.contains(own)));
    let mut columns = vec![
        column("log-lik.", |line| Some(format!("{:.2}", line.score?.log_likelihood))),
        column("parameters", |line| Some(line.score?.n_parameters.to_string())),
    ];
    columns.extend(shown.map(|own| column(own, move |line| Some(format!("{:.1}", line.value(own)?)))));
    columns.push(column(format!("Δ{} ", table.criterion), |line| Some(lag(line))));
    by_k(table, columns)
}

fn diagnostics(table: &Table) -> Vec<Vec<String>> {
    let columns = vec![
        column("entropy", |line| Some(format!("{:.3}", line.entropy?))),
        column("smallest class", |line| Some(format!("{:.1}%", 100.0 * line.smallest_class?))),
        column("G²", |line| Some(format!("{:.2}", line.deviance?.g_squared))),
        column("df", |line| Some(line.deviance?.degrees_of_freedom.to_string())),
        column("p against k − 1", |line| Some(format!("{:.4}", line.p_value?))),
    ];
    by_k(table, columns)
}

/// The first few reasons for which candidates failed.
fn failures(page: &mut Page, table: &Table) {
    let failed = table.lines.iter().filter_map(|line| {
        let name = format!("{} k={}", table.families[line.family], line.k).replace(' ', GLUE);
        Some((name, line.standing.error.clone()?))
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
