//! Judging a run: whether its components are real, and what to report.

use super::{Fit, Maximum, Notice, Problem, Report, Run, Start, Stop};
use crate::{Cutoff, Dataset, Family, Flaw, Mixture, MixtureComponent, Score, Statistics};

/// The fewest rows that make a spike real, beyond two for each column.
const SPIKE_ROWS: f64 = 8.0;

/// The least share of a real spike's rows that is its alone.
const SPIKE_PURITY: f64 = 0.98;

/// A run and how flawed it is.
#[derive(Clone)]
pub(crate) struct Ranked<C> {
    pub run: Run<C>,
    /// The components with a flaw.
    pub flaws: Vec<(usize, Flaw)>,
}

impl<C> Ranked<C> {
    pub fn objective(&self) -> f64 {
        self.run.at.objective
    }

    /// A collapse is the worst flaw, since the likelihood that it gains is set by a floor.
    fn demerits(&self) -> usize {
        self.flaws.iter().map(|&(_, flaw)| if flaw == Flaw::Collapsed { 2 } else { 1 }).sum()
    }

    /// Whether this run is less flawed than `other`, or as flawed and higher by over `margin`.
    pub fn beats(&self, other: &Self, margin: f64) -> bool {
        (other.demerits(), self.objective()) > (self.demerits(), other.objective() + margin)
    }

    /// Sorts the best first.
    pub fn sort(runs: &mut [Self]) {
        runs.sort_by(|a, b| a.demerits().cmp(&b.demerits()).then(b.objective().total_cmp(&a.objective())));
    }
}

impl<Fam: Family> Problem<Fam> {
    /// Finds the flaws of `run`, in whose data one observation weighs `unit`. `sample` stands for that data.
    pub(crate) fn rank(
        &self,
        run: Run<Fam::Component>,
        sample: &Dataset,
        unit: f64,
    ) -> Ranked<Fam::Component> {
        let mixture = &run.at.mixture;
        let mut purities = None;
        let mut flaw = |j: usize, component: &Fam::Component| {
            let rows = run.at.statistics.counts[j] / unit;
            if rows < 1e-3 {
                return Some(Flaw::Empty);
            }
            if !component.held_columns().is_empty() {
                let few = rows < SPIKE_ROWS.max(2.0 * component.n_columns() as f64) + 0.5;
                if few || purities.get_or_insert_with(|| purity(mixture, sample))[j] < SPIKE_PURITY {
                    return Some(Flaw::Collapsed);
                }
            }
            self.em.family.flaw(component, rows)
        };
        let flaws =
            mixture.components.iter().enumerate().filter_map(|(j, component)| Some((j, flaw(j, component)?)));
        Ranked { flaws: flaws.collect(), run }
    }

    /// The result of a run on all rows.
    pub(crate) fn conclude(&self, mut run: Run<Fam::Component>, maxima: Vec<Maximum>) -> Fit<Fam::Component> {
        let (survey, summary) = (&self.survey, &self.survey.summary);
        if !matches!(self.em.start, Start::Model(_))
            && summary.labelled == 0
            && self.em.fixed.entries.iter().all(|entry| entry.1.is_none())
        {
            sort_components(&mut run.at.mixture, &mut run.at.statistics);
        }
        let Ranked { run, flaws } = self.rank(run, &survey.sample, summary.unit());
        let mut notices = self.notices.clone();
        for (component, columns) in
            run.at.mixture.components.iter().map(MixtureComponent::held_columns).enumerate()
        {
            match flaws.iter().find(|flawed| flawed.0 == component) {
                Some(&(_, flaw)) => notices.push(Notice::Flawed { component, flaw }),
                None if !columns.is_empty() => notices.push(Notice::Spike { component, columns }),
                None => {}
            }
        }
        let n_parameters = self.n_parameters(&run.at.mixture);
        let report = Report {
            score: Score::new(&run.at.statistics, summary.weight, n_parameters),
            stop: run.stop.unwrap_or(Stop::Interrupted),
            passes: run.passes,
            trace: run.trace,
            sizes: run.at.statistics.counts.clone(),
            sample_rows: (!survey.is_whole() && !matches!(self.em.start, Start::Model(_)))
                .then(|| survey.sample.n_rows()),
            maxima,
            missing_cells: summary.missing(),
            notices,
        };
        Fit {
            mixture: run.at.mixture.with_n_parameters(n_parameters),
            report,
            summary: summary.clone(),
            statistics: run.at.statistics,
        }
    }
}

/// For each component, Σ r² / Σ r: the responsibility that it has for its own rows.
fn purity<C: MixtureComponent>(mixture: &Mixture<C>, data: &Dataset) -> Vec<f64> {
    let mut sums = vec![(0.0, 0.0); mixture.n_terms()];
    let mut live = vec![0.0; mixture.n_terms()];
    mixture.scan(data, 0..data.n_blocks(), |index, posterior| {
        posterior.exponentiate(Cutoff::Rounding, &mut live);
        for (term, (first, second)) in posterior.terms.chunks_exact(posterior.top.len()).zip(&mut sums) {
            for ((row, share), total) in data.rows_of(index).zip(term).zip(&*posterior.total) {
                *first += data.weight(row) * share / total;
                *second += data.weight(row) * (share / total).powi(2);
            }
        }
    });
    sums.into_iter().map(|(first, second)| second / first).collect()
}

/// Orders the components by their parameters, so that equal fits read alike.
fn sort_components<C: MixtureComponent>(mixture: &mut Mixture<C>, statistics: &mut Statistics) {
    let key =
        |component: &C| component.parameters().iter().take(16).map(|parameter| parameter.value).collect();
    let keys: Vec<Vec<f64>> = mixture.components.iter().map(key).collect();
    let mut order: Vec<usize> = (0..mixture.k()).collect();
    order.sort_by(|&a, &b| {
        keys[a]
            .iter()
            .zip(&keys[b])
            .map(|(a, b)| a.total_cmp(b))
            .fold(std::cmp::Ordering::Equal, std::cmp::Ordering::then)
    });
    let width = statistics.sums.len() / order.len();
    statistics.sums = order.iter().flat_map(|&j| &statistics.sums[j * width..][..width]).copied().collect();
    statistics.counts =
        order.iter().copied().chain(order.len()..mixture.n_terms()).map(|j| statistics.counts[j]).collect();
    mixture.weights = order.iter().map(|&j| mixture.weights[j]).collect();
    mixture.components = order.iter().map(|&j| mixture.components[j].clone()).collect();
}
