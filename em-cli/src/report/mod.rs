//! What a fit or a score tells its reader, as text within 80 columns or as JSON.

mod choice;
mod classes;
mod description;
mod layout;
mod parameters;

use anyhow::Result;
use em_core::{Classification, Criterion, Deviance, Maximum, Posterior, Score};
use em_families::report::{self, Outcome, joined};
use em_families::text::list;
use em_families::{Crosstab, Given, Kind, Layout, Spec, Trials};
use serde_json::{Value, json};

use crate::data::Table;
use crate::fit::Circumstances;
use crate::{args, output};
pub use description::description;
use layout::{Page, amount, count, significant};

/// The maxima that the text lists.
const MAXIMA: usize = 5;

/// A report that is ready to print.
pub struct Report {
    text: String,
    /// The notices for standard error.
    notices: Vec<String>,
}

impl Report {
    pub fn print(&self) -> Result<()> {
        self.notices.iter().for_each(|notice| output::notice(notice));
        output::print(&self.text)
    }
}

pub fn fit(outcome: &Outcome, circumstances: &Circumstances, args: &args::Fit) -> Report {
    let left_out = left_out(circumstances).map(|columns| format!("left out: {columns}"));
    let mut notices: Vec<String> = left_out.into_iter().chain(outcome.notices.clone()).collect();
    if args.json {
        return Report { text: output::json(&to_json(outcome, circumstances, &notices)), notices };
    }
    // The text has them too.
    if output::streams_are_one() {
        notices.clear();
    }
    Report { text: text(outcome, circumstances, args.long), notices }
}

fn to_json(outcome: &Outcome, circumstances: &Circumstances, notices: &[String]) -> Value {
    let Circumstances { table, left_out, seconds_to_read, seconds_to_fit, .. } = circumstances;
    let mut json = joined([json!({ "model": outcome.model.to_json() }), outcome.to_json()]);
    json["notices"] = notices.into();
    json["data"]["rows"] = table.n_rows.into();
    json["data"]["left_out"] =
        left_out.iter().map(|(column, reason)| json!({ "column": column, "reason": reason })).collect();
    json["data"]["streamed"] = table.is_streamed.into();
    json["seconds"] = json!({ "read": seconds_to_read, "fit": seconds_to_fit });
    json
}

pub fn score(score: &Score, confusion: Option<&Crosstab>, notices: &[String], as_json: bool) -> String {
    if as_json {
        let rate = confusion.and_then(|table| table.error_rate);
        let table = confusion
            .map(|own| json!({ "labels": own.labels, "classes": own.classes, "counts": own.counts }));
        let rest = json!({ "error_rate": rate, "confusion": table, "notices": notices });
        return output::json(&joined([report::score(score), rest]));
    }
    let mut page = Page::default();
    page.entry("Rows", &amount(score.n));
    page.entry("Per row", &format!("log-likelihood {}", significant(score.log_likelihood / score.n, 6)));
    criteria(&mut page, score, None);
    page.entry("Separation", &certainty(score));
    confusion.into_iter().for_each(|table| classes::confusion(&mut page, table));
    page.into()
}

fn text(outcome: &Outcome, circumstances: &Circumstances, long: bool) -> String {
    let (Outcome { model, report, .. }, mut page) = (outcome, Page::default());
    page.entry("Data", &data(outcome, &circumstances.table));
    if let Some(columns) = left_out(circumstances) {
        page.entry("Left out", &columns);
    }
    let noise =
        model.mixture.noise().map(|noise| format!(" and noise of volume {}", significant(noise.volume, 4)));
    let extra = noise.or(model.mixture.zero_weight().map(|_| " and a point mass at 0".into()));
    let classes = Some(model.mixture.n_classes()).filter(|&classes| classes < model.mixture.k());
    let noun = if outcome.merging.is_some() { "cluster" } else { "class" };
    let classes = classes.map(|classes| format!(" in {}", count(classes, noun))).unwrap_or_default();
    let components = count(model.mixture.k(), "component") + &classes + &extra.unwrap_or_default();
    page.entry("Model", &format!("{components}; {}", family(&model.spec)));
    if outcome.candidates.is_some() {
        choice::candidates(&mut page, &outcome.table);
    }
    choice::ratio_tests(&mut page, &outcome.ratio_tests);
    if let Some(merging) = &outcome.merging {
        classes::mergers(&mut page, merging, model.mixture.n_classes());
    }
    parameters::show(&mut page, outcome, long);
    if let Some(found) = &outcome.classification {
        classes::classification(&mut page, model, found, long);
    }

    page.gap();
    criteria(&mut page, &report.score, outcome.table.chosen().deviance);
    let entropy = outcome.classification.as_ref().and_then(Classification::relative_entropy);
    // The certainty is of components, and takes a row's label for sure.
    let sure = (model.mixture.k() > 1 && model.labels.is_none()).then(|| certainty(&report.score));
    let separation: Vec<String> =
        entropy.map(|own| format!("entropy {own:.3}")).into_iter().chain(sure).collect();
    if !separation.is_empty() {
        page.entry("Separation", &separation.join("; "));
    }
    if let Some(Posterior { elbo, .. }) = report.posterior {
        page.entry("Bound", &format!("{elbo:.2} on the log-evidence, by variational Bayes"));
    }
    page.entry("Stop", &format!("{} ({} over the data)", report.stop, count(report.passes, "pass")));
    if let Some(rows) = report.sample_rows {
        page.entry("Search", &format!("began on a sample of {}", count(rows, "row")));
    }
    if report.maxima.iter().map(|maximum| maximum.times).sum::<usize>() > 1 {
        let (shown, lower) =
            report.maxima.split_at(if long { report.maxima.len() } else { report.maxima.len().min(MAXIMA) });
        let shown =
            shown.iter().map(maximum).chain((!lower.is_empty()).then(|| format!("{} more", lower.len())));
        let has_prior = report.maxima.iter().any(|maximum| maximum.objective != maximum.log_likelihood);
        let order = if has_prior && report.maxima.len() > 1 { "; ranked with the prior" } else { "" };
        page.entry("Maxima met", &(shown.collect::<Vec<_>>().join(", ") + order));
    }
    outcome.notices.iter().for_each(|notice| page.entry("Note", notice));
    page.into()
}

fn data(Outcome { model, report, .. }: &Outcome, table: &Table) -> String {
    let mut facts = vec![count(table.n_rows, "row")];
    if report.has_relative_weights {
        facts[0] += " with relative weights";
    } else if report.score.n != table.n_rows as f64 {
        facts[0] += &format!(" of total weight {}", amount(report.score.n));
    }
    if let Some(groups) = report.score.n_groups {
        facts[0] += &format!(" in {}", count(groups, "group"));
    }
    facts.push(count(model.columns.len(), "column"));
    facts.extend((report.missing_cells > 0).then(|| count(report.missing_cells, "missing cell")));
    facts.extend(table.is_streamed.then(|| "streamed".into()));
    format!("{}: {}", list(table.inputs.iter().map(ToString::to_string)), facts.join(", "))
}

fn left_out(Circumstances { left_out, .. }: &Circumstances) -> Option<String> {
    let columns = left_out.iter().map(|(name, reason)| format!("{name} ({reason})"));
    (!left_out.is_empty()).then(|| list(columns))
}

/// The family and its options in words.
fn family(spec: &Spec) -> String {
    let group = |kinds: &[Kind]| format!("{} {}", kinds.len(), kinds[0]);
    let mut facts = vec![match &spec.layout {
        Layout::Single(kind) => kind.to_string(),
        Layout::Mixed(kinds) => format!("mixed ({})", list(kinds.chunk_by(Kind::eq).map(group))),
    }];
    let Given { predictors, shared, exposure, covariates, group, .. } = &spec.given;
    if spec.given.is_regression() {
        facts[0] += " regression";
    }
    facts.extend(spec.has_covariance().then(|| match (spec.structure.to_string(), spec.structure.code()) {
        _ if spec.given.is_regression() => {
            if spec.has_tied_variance() { "one variance" } else { "a variance each" }.into()
        }
        (name, _) if let Some(factors) = spec.factors => {
            format!("{} and {name} noise", count(factors, "factor"))
        }
        (name, code) if name == code => format!("{code} covariance"),
        (name, code) => format!("{name} covariance ({code})"),
    }));
    facts.extend(spec.df.map(|df| format!("{df} degrees of freedom")));
    facts.extend(spec.trials.iter().map(|trials| match trials {
        Trials::Fixed(n) => count(*n as usize, "trial"),
        _ => format!("trials in {}", list(trials.columns().iter().cloned())),
    }));
    facts.extend((spec.ridge > 0.0).then(|| format!("a ridge of {}", spec.ridge)));
    facts.extend(spec.prior.then(|| "with a prior".into()));
    let roles = [
        ("events in", &spec.events[..]),
        ("exposure in", exposure.as_slice()),
        ("predictors", predictors),
        ("shared", shared),
        ("covariates", covariates),
        ("groups by", group.as_slice()),
    ];
    let roles = roles.into_iter().filter(|(_, names)| !names.is_empty());
    let roles = roles.map(|(role, names)| format!("; {role} {}", list(names.iter().cloned())));
    facts.join(", ") + &roles.collect::<String>()
}

fn criteria(page: &mut Page, score: &Score, deviance: Option<Deviance>) {
    let parameters = count(score.n_parameters, "free parameter");
    page.entry("Fit", &format!("log-likelihood {:.2} with {parameters}", score.log_likelihood));
    if let Some(Deviance { g_squared, degrees_of_freedom, .. }) = deviance {
        page.entry("G²", &format!("{g_squared:.2} on {degrees_of_freedom} degrees of freedom"));
    }
    let all = [Criterion::Bic, Criterion::Aic, Criterion::Icl, Criterion::Abic, Criterion::Caic];
    let all = all.map(|own| format!("{own}{}{:.2}", layout::GLUE, score.by(own)));
    page.entry("Criteria", &all.join(", "));
}

fn certainty(score: &Score) -> String {
    let unit = if score.n_groups.is_some() { "group" } else { "row" };
    format!("a typical {unit} is {:.1}% sure of its component", 100.0 * score.certainty())
}

fn maximum(maximum: &Maximum) -> String {
    let flaw = if maximum.regular { "" } else { ", spurious" };
    // Spaces that do not break keep a maximum on one line.
    format!("{:.2} ({}{flaw})", maximum.log_likelihood, count(maximum.times, "run"))
        .replace(' ', layout::GLUE)
}
