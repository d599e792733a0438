//! The components' parameters, by column name.

use std::collections::{HashMap, HashSet};

use em_core::{Estimate, Notice, Parameter, Place, Posterior};
use em_families::Names;
use em_families::report::Outcome;

use super::layout::{Page, count, digits, significant};

/// The most components, lines of one parameter and pairs of columns that a short report shows.
const COMPONENTS: usize = 20;
const LINES: usize = 24;
const PAIRS: usize = 10;
/// The answers of a survey make a profile, which is read whole. So many lines are no survey.
const PROFILE: usize = 500;

/// The mark of an estimate at an end of its range.
const AT_LIMIT: &str = "^";

/// One parameter's name, and the indices of its values that are shown.
type Group = (&'static str, Vec<usize>);

pub fn show(page: &mut Page, outcome: &Outcome, long: bool) {
    let (model, all) = (&outcome.model, outcome.model.mixture.components());
    let last_used = |own: &Posterior| own.rows.iter().rposition(|&rows| rows >= Posterior::IN_USE);
    let used = outcome.report.posterior.as_ref().and_then(last_used).map_or(all.len(), |last| last + 1);
    let shown = if long { all } else { &all[..used.min(COMPONENTS)] };
    let components: Vec<Vec<Parameter>> = (0..shown.len()).map(|j| model.mixture.parameters_of(j)).collect();
    let (names, listed) = (&model.names(), union(&components));
    let groups = groups(names, &listed, long);

    let mut limits = vec![&[][..]; all.len()];
    for notice in &outcome.report.notices {
        if let Notice::AtLimit { component, parameters } = notice {
            limits[*component] = parameters;
        }
    }

    let mut rows = sizes(outcome, shown.len());
    if let Some(bootstrap) = &outcome.bootstrap {
        page.table(&rows);
        for (j, estimates) in bootstrap.estimates.iter().take(shown.len()).enumerate() {
            page.table(&with_errors(names, &format!("Component {j}"), estimates, long, limits[j]));
        }
        if let (Some(name), Some(weight)) = (model.mixture.extra_term(), bootstrap.extra_weight) {
            page.table(&with_errors(names, &format!("The {name} term"), &[weight], long, &[]));
        }
        page.paragraph(&format!(
            "Errors and percentile intervals from {}.",
            count(bootstrap.replicates, "resample")
        ));
    } else {
        let by_key =
            |own: &Vec<Parameter>| own.iter().map(|&parameter| (key(&parameter), parameter)).collect();
        let components: Vec<HashMap<_, Parameter>> = components.iter().map(by_key).collect();
        rows.extend(lines(names, &listed, &groups, |at| {
            let each = components.iter().map(|own| own.get(&key(&listed[at])));
            let values = each.clone().flatten().map(|parameter| parameter.value);
            let spread = values.clone().fold(f64::MIN, f64::max) - values.clone().fold(f64::MAX, f64::min);
            // Shared parameters differ by rounding at most.
            let digits = Some(digits(values, spread)).filter(|&digits| digits < 12).unwrap_or(4);
            let cell = |(own, limits): (Option<&Parameter>, &&[Parameter])| {
                own.map(|own| marked(names, own, digits, limits))
            };
            each.zip(&limits).map(|own| cell(own).unwrap_or_default()).collect()
        }));
        page.table(&rows);
        if !model.conditions().is_empty() {
            page.paragraph("Add --bootstrap 999 for standard errors and intervals.");
        }
    }
    if model.mixture.logit().is_some() {
        page.paragraph("Odds are against component 0, and weights are averages.");
    }
    if limits[..shown.len()].iter().any(|own| !own.is_empty()) {
        page.paragraph(&format!("{AT_LIMIT} at an end of its range"));
    }

    let hidden = [
        (used.saturating_sub(shown.len()), "more component"),
        (all.len() - shown.len().max(used), "empty component"),
        (listed.len() - groups.iter().map(|group| group.1.len()).sum::<usize>(), "more parameter"),
    ];
    let hidden: Vec<String> =
        hidden.iter().filter(|hidden| hidden.0 > 0).map(|&(n, noun)| count(n, noun)).collect();
    if !hidden.is_empty() {
        page.paragraph(&format!("Add --long or --json for {}.", hidden.join(" and ")));
    }
}

fn key(parameter: &Parameter) -> (&'static str, Place) {
    (parameter.name, parameter.place)
}

/// The parameters that any of `components` has. They differ if those are of several kinds.
fn union(components: &[Vec<Parameter>]) -> Vec<Parameter> {
    let mut seen = HashSet::new();
    components.iter().flatten().filter(|parameter| seen.insert(key(parameter))).copied().collect()
}

/// The header, and the rows that say how large each of the first `k` components and any further term is.
fn sizes(Outcome { model, report, .. }: &Outcome, k: usize) -> Vec<Vec<String>> {
    let (mixture, extra) = (&model.mixture, model.mixture.extra_term());
    let row = |name: &str, cells: &mut dyn Iterator<Item = String>| {
        [name.into()].into_iter().chain(cells).collect()
    };
    let weights = mixture.weights()[..k].iter().copied().chain(mixture.extra_weight());
    let sizes = report.sizes[..k].iter().chain(report.sizes.get(mixture.k()));
    let mut rows = vec![row("Component", &mut (0..k).map(|j| j.to_string()).chain(extra.map(String::from)))];
    rows.extend(model.labels.iter().map(|labels| row("label", &mut labels[..k].iter().cloned())));
    rows.push(row("weight", &mut weights.map(|weight| format!("{weight:.4}"))));
    rows.push(row("rows", &mut sizes.map(|size| format!("{size:.1}"))));
    rows
}

/// One component's estimates. Its weight comes before its parameters.
fn with_errors(
    names: &Names,
    title: &str,
    estimates: &[Estimate],
    long: bool,
    limits: &[Parameter],
) -> Vec<Vec<String>> {
    let cells = |&Estimate { parameter, standard_error, interval: [low, high] }: &Estimate| {
        let digits = digits([low, high].into_iter(), standard_error);
        let number = |value, digits| number(names, parameter.place, value, digits);
        vec![
            marked(names, &parameter, digits, limits),
            number(standard_error, 2),
            number(low, digits),
            number(high, digits),
        ]
    };
    let header = [title, "estimate", "std. error", "2.5%", "97.5%"].map(String::from);
    let parameters: Vec<Parameter> = estimates[1..].iter().map(|estimate| estimate.parameter).collect();
    let weight = [vec!["weight".into()], cells(&estimates[0])].concat();
    [
        vec![header.into(), weight],
        lines(names, &parameters, &groups(names, &parameters, long), |at| cells(&estimates[at + 1])),
    ]
    .concat()
}

/// The parameters by name. A short report cuts long groups, and shows pairs of columns all or not at all.
fn groups(names: &Names, parameters: &[Parameter], long: bool) -> Vec<Group> {
    let is_pair = |parameter: &Parameter| matches!(parameter.place, Place::Pair(..));
    let hide_pairs = !long && parameters.iter().filter(|parameter| is_pair(parameter)).count() > PAIRS;
    let shown: Vec<usize> =
        (0..parameters.len()).filter(|&at| !(hide_pairs && is_pair(&parameters[at]))).collect();
    let key = |at: usize| (parameters[at].name, parameters[at].place == Place::Whole);
    let group = |group: &[usize]| {
        let most = if names.is_chance(parameters[group[0]].place) { PROFILE } else { LINES };
        (key(group[0]).0, group[..if long || group.len() <= most { group.len() } else { LINES / 2 }].into())
    };
    shown.chunk_by(|&a, &b| key(a) == key(b)).map(group).collect()
}

/// A heading for each group, then a row with the `cells` of each of its parameters.
fn lines(
    names: &Names,
    parameters: &[Parameter],
    groups: &[Group],
    cells: impl Fn(usize) -> Vec<String>,
) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for (name, members) in groups {
        rows.extend((parameters[members[0]].place != Place::Whole).then(|| vec![name.to_string()]));
        for &at in members {
            let label =
                describe(names, parameters[at].place).map_or(name.to_string(), |place| format!("  {place}"));
            rows.push([vec![label], cells(at)].concat());
        }
    }
    rows
}

fn describe(names: &Names, place: Place) -> Option<String> {
    let level = names.level(place).map(|level| format!(" = {level}"));
    (place != Place::Whole).then(|| names.columns(place).join(", ") + &level.unwrap_or_default())
}

/// An estimate, with a mark if it is one of the `limits`.
fn marked(names: &Names, parameter: &Parameter, digits: usize, limits: &[Parameter]) -> String {
    let mark = if limits.contains(parameter) { AT_LIMIT } else { "" };
    format!("{mark}{}", number(names, parameter.place, parameter.value, digits))
}

/// Probabilities of levels have fixed decimals, since they often round to 0.
fn number(names: &Names, place: Place, value: f64, digits: usize) -> String {
    if names.is_chance(place) { format!("{value:.4}") } else { significant(value, digits) }
}
