//! From the runs of a search to a fit and its report.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::{Fit, Maximum, Report};
use crate::driver::{Driver, Ranked, Run};
use crate::erased::sorted;
use crate::matching::pair_off;
use crate::{
    Family, Mixture, MixtureComponent, Notice, Parameter, Problem, Score, Start, Statistics, Stop, Summary,
};

/// Two fits disagree if they put more than this share of the rows in different components.
const DISAGREEMENT: f64 = 0.1;

/// The leading parameters that order the components. Later ones would hardly ever decide.
const SORTED_BY: usize = 16;

/// The fit of the first of `ends`, which are runs on all rows.
pub(crate) fn conclude<Fam: Family>(
    driver: &Driver<Fam>,
    mut ends: Vec<Ranked<Fam::Component>>,
) -> Fit<Fam::Component> {
    let problem = driver.problem;
    let Problem { em, summary, subsample, .. } = problem;
    let maxima = ends.iter().filter(|end| end.run.has_converged()).map(|end| Maximum {
        objective: end.objective(),
        log_likelihood: problem.variational.map_or(end.run.at.statistics.log_likelihood, |_| end.objective()),
        times: end.times,
        regular: end.flaws.is_empty(),
    });
    let maxima = maxima.collect();
    let mut run = ends.remove(0).run;
    let separating = separating_columns(&run.at.mixture, &run.at.statistics, summary);
    if (em.given_start().is_none() || em.variational.is_some())
        && summary.labelled == 0
        && em.fixed.entries.iter().all(|entry| entry.1.is_none())
    {
        sort_components(&mut run.at.mixture, &mut run.at.statistics, em.variational.is_some());
    }
    let best = driver.rank(run);
    let n_parameters = problem.n_parameters(&best.run.at.mixture);
    let mut notices = notices(problem, &best, &ends, n_parameters);
    notices.extend((!separating.is_empty()).then_some(Notice::Separation { columns: separating }));
    let Run { at, stop, trace, .. } = best.run;
    let mixture = at.mixture.with_n_parameters(n_parameters);
    let report = Report {
        score: Score::new(&mixture, &at.statistics, summary.n()),
        stop: stop.unwrap_or(Stop::Interrupted),
        passes: driver.passes(),
        trace,
        sizes: at.statistics.counts.clone(),
        sample_rows: (!subsample.is_whole() && !matches!(em.start, Start::Model(_)))
            .then(|| subsample.rows.n_rows()),
        maxima,
        missing_cells: summary.missing(),
        has_relative_weights: summary.is_relative,
        notices,
        posterior: None,
    };
    Fit { mixture, report, summary: Summary::clone(summary), statistics: at.statistics }
}

/// The covariates with a coefficient that has no finite estimate.
fn separating_columns<C: MixtureComponent>(
    mixture: &Mixture<C>,
    statistics: &Statistics,
    summary: &Summary,
) -> Vec<usize> {
    let Some(logit) = mixture.logit() else { return Vec::new() };
    let (design, variances) = (logit.design(), logit.curvature(&statistics.mixing).variances());
    let columns = &summary.columns[..summary.columns.len() - usize::from(mixture.has_groups())];
    let (places, each) =
        (design.places(mixture.components[0].n_columns()), variances.chunks(design.n_terms()));
    each.flat_map(|own| design.unbounded(own, columns)).filter_map(|term| places[term].column()).collect()
}

/// What the user should know of the `best` run.
fn notices<Fam: Family>(
    problem: &Problem<Fam>,
    best: &Ranked<Fam::Component>,
    others: &[Ranked<Fam::Component>],
    n_parameters: usize,
) -> Vec<Notice> {
    let (mixture, summary, mut notices) = (&best.run.at.mixture, &problem.summary, problem.notices.clone());
    for (j, component) in problem.used(mixture).into_iter().map(|j| (j, &mixture.components[j])) {
        if let Some(&(_, flaw)) = best.flaws.iter().find(|flawed| flawed.0 == j) {
            notices.push(Notice::Flawed { component: j, flaw });
            continue;
        }
        let is_estimate = |parameter: &Parameter| {
            !problem.em.fixed.holds(parameter.name, j)
                && parameter.place.column().is_none_or(|column| !summary.columns[column].is_constant())
        };
        let parameters: Vec<_> =
            problem.em.family.limits(component).into_iter().filter(is_estimate).collect();
        let columns = component.held_columns();
        notices.extend((!columns.is_empty()).then_some(Notice::Spike { component: j, columns }));
        notices.extend((!parameters.is_empty()).then_some(Notice::AtLimit { component: j, parameters }));
    }
    let cells = problem.em.family.n_outcomes(problem.broad()) - 1.0;
    if n_parameters as f64 > cells
        && mixture.k() > 1
        && summary.labelled == 0
        && !problem.mixing.has_columns()
    {
        notices.push(Notice::Unidentified { parameters: n_parameters, cells: cells as usize });
    } else {
        notices.extend(ambiguity(problem, best, others, n_parameters));
    }
    notices
}

/// The notice for another regular maximum that disagrees with `best`, and is within the noise of
/// its log-likelihood, √(p/2) for p parameters.
fn ambiguity<Fam: Family>(
    problem: &Problem<Fam>,
    best: &Ranked<Fam::Component>,
    others: &[Ranked<Fam::Component>],
    n_parameters: usize,
) -> Option<Notice> {
    let (sample, noise) = (&problem.subsample.rows, (n_parameters as f64 / 2.0).sqrt());
    let is_near =
        |other: &&Ranked<_>| other.run.has_converged() && other.flaws.is_empty() && !best.beats(other, noise);
    let mut ours = None;
    others.iter().filter(is_near).find_map(|other| {
        let ours = ours.get_or_insert_with(|| best.run.at.mixture.likeliest(sample));
        let mut table = BTreeMap::new();
        for (row, theirs) in other.run.at.mixture.likeliest(sample).into_iter().enumerate() {
            *table.entry((ours[row], theirs)).or_insert(0.0) += sample.weight(row);
        }
        let partners =
            pair_off(problem.em.k, table.iter().map(|(&(a, b), weight)| (-weight, a, b)).collect());
        let moved = table.iter().filter(|&(&(a, b), _)| partners[a] != b).map(|entry| entry.1).sum::<f64>();
        let share = moved / table.values().sum::<f64>();
        let lag = (best.objective() - other.objective()).max(0.0);
        (share > DISAGREEMENT).then_some(Notice::Ambiguous { lag, share })
    })
}

/// Orders the components by their parameters, or `by_weight` from the heaviest, so that equal fits read alike.
/// Each place keeps its kind.
fn sort_components<C: MixtureComponent>(
    mixture: &mut Mixture<C>,
    statistics: &mut Statistics,
    by_weight: bool,
) {
    let key = |(component, weight): (&C, &f64)| match by_weight {
        true => vec![-weight],
        false => component.parameters().iter().take(SORTED_BY).map(|parameter| parameter.value).collect(),
    };
    let keys: Vec<Vec<f64>> = mixture.components.iter().zip(&mixture.weights).map(key).collect();
    let mut order: Vec<usize> = Vec::new();
    for kin in mixture.components.chunk_by(C::is_same_kind) {
        let places = order.len()..order.len() + kin.len();
        order.extend(sorted(places, |&a, &b| keys[a].partial_cmp(&keys[b]).unwrap_or(Ordering::Equal)));
    }
    let width = statistics.sums.len() / order.len();
    statistics.sums = order.iter().flat_map(|&j| &statistics.sums[j * width..][..width]).copied().collect();
    statistics.counts =
        order.iter().copied().chain(order.len()..mixture.n_terms()).map(|j| statistics.counts[j]).collect();
    if mixture.has_groups() {
        let counts = statistics.mixing.split_off(statistics.mixing.len() - order.len());
        statistics.mixing.extend(order.iter().map(|&j| counts[j]));
    }
    mixture.reorder(&order);
}
