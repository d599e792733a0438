//! What the views draw from: the rows, and a mixture's parameters column by column.

use em_core::{ColumnSummary, Dataset, Distribution, Error, Mixture, Result, Summary, Support};
use em_families::{AnyComponent, Cells, Kind, Model, Role, Trials};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::scatter::MOST_DOTS;
use crate::Style;
use crate::draw::span;

/// The most components that get a line of their own, and the most that get a key.
pub(super) const MOST_DRAWN: usize = 120;
const MOST_KEYS: usize = 24;

/// The rows.
pub(super) struct Sample {
    pub data: Dataset,
    pub columns: Vec<ColumnSummary>,
    /// A few rows drawn at random by weight, which find the axes and the trends.
    pub picked: Vec<usize>,
    /// All rows in random order.
    pub shuffled: Vec<usize>,
}

impl Sample {
    pub fn new(data: Dataset) -> Result<Self> {
        if data.n_rows() == 0 {
            return Err(Error::NoRows);
        }
        // Each row waits an exponential time whose rate is its weight, and the first to arrive win.
        let mut random = em_core::random::stream(0, 0);
        let wait = |row| (-random.random::<f64>().ln() / data.weight(row), row);
        let mut waits: Vec<(f64, usize)> = (0..data.n_rows()).map(wait).collect();
        waits.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let picked = waits.iter().take(MOST_DOTS).map(|wait| wait.1).collect();
        let mut shuffled: Vec<usize> = (0..data.n_rows()).collect();
        shuffled.shuffle(&mut random);
        Ok(Self { columns: Summary::of(&data, 0).columns, picked, shuffled, data })
    }

    /// The observed cells of a column, with their weights.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = (f64, f64)> + Clone {
        let rows = 0..self.data.n_rows();
        rows.map(move |row| (self.data.cell(row, column), self.data.weight(row)))
            .filter(|cell| !cell.0.is_nan())
    }
}

/// The part of a component that models `column`, and the column's place in that part.
pub(super) fn part(component: &AnyComponent, column: usize) -> (&AnyComponent, usize) {
    let AnyComponent::Mixed(both) = component else { return (component, column) };
    if column < both.split { part(&both.first, column) } else { part(&both.second, column - both.split) }
}

/// A mixture over rows.
#[derive(Clone)]
pub(super) struct Subject<'a> {
    pub model: &'a Model,
    pub mixture: &'a Mixture<AnyComponent>,
    pub sample: &'a Sample,
    /// The name and the role of each cell of a row.
    pub row: Vec<(&'a str, Role)>,
    /// The columns that were asked for, in that order; or else all.
    pub shown: Vec<usize>,
    is_chosen: bool,
    /// The heaviest components, in their own order.
    pub drawn: Vec<usize>,
    /// The columns of measurements that vary.
    pub measured: Vec<usize>,
    /// The columns of measurements that do not, and so are left out.
    pub constant: Vec<usize>,
}

impl<'a> Subject<'a> {
    pub fn new(model: &'a Model, sample: &'a Sample, chosen: Vec<usize>) -> Self {
        let (row, mixture, is_chosen) = (model.row(), &model.mixture, !chosen.is_empty());
        let shown = if is_chosen { chosen } else { (0..row.len()).collect() };
        let modelled = || shown.iter().copied().filter(|&at| row[at].1.kind().is_some());
        let measurements =
            modelled().filter(|&at| row[at].1.kind().map(Kind::cells) == Some(Cells::Measurements));
        let (mut measured, mut constant): (Vec<_>, Vec<_>) =
            measurements.partition(|&column| sample.columns[column].min < sample.columns[column].max);
        if !constant.is_empty() && constant.len() == modelled().count() {
            measured.push(constant.remove(0));
        }
        let drawn = greatest(MOST_DRAWN, mixture.weights());
        Self { model, mixture, sample, row, shown, is_chosen, drawn, measured, constant }
    }

    /// The same rows under another `mixture`.
    pub fn under(&self, mixture: &'a Mixture<AnyComponent>) -> Self {
        Self { mixture, drawn: greatest(MOST_DRAWN, mixture.weights()), ..self.clone() }
    }

    /// The most columns of one view: the `usual` number, unless they were asked for.
    pub fn most(&self, usual: usize) -> usize {
        if self.is_chosen { usize::MAX } else { usual }
    }

    /// The shown columns whose cells are of these kinds.
    pub fn holding(&self, is_own: fn(Cells) -> bool) -> Vec<usize> {
        self.shown.iter().copied().filter(|&at| self.cells(at).is_some_and(is_own)).collect()
    }

    /// The look of a class.
    pub fn class_style(&self, class: usize) -> Style {
        if class < self.mixture.n_classes() { Style::series(class) } else { Style::NOISE }
    }

    /// The look of a component, which is that of its class.
    pub fn style(&self, j: usize) -> Style {
        self.class_style(self.mixture.class_of(j))
    }

    /// What a column holds, if it is modelled.
    pub fn cells(&self, column: usize) -> Option<Cells> {
        self.row[column].1.kind().map(Kind::cells)
    }

    /// The columns of times and other numbers that get a panel each.
    pub fn quantities(&self) -> Vec<usize> {
        self.holding(|cells| matches!(cells, Cells::Lifetimes | Cells::Quantities))
    }

    /// The column that has the events of a column of times.
    pub fn events_of(&self, column: usize) -> Option<usize> {
        let times = self.row.iter().filter(|own| own.1 == self.row[column].1).count();
        Some(column + times).filter(|&at| self.row.get(at).is_some_and(|own| own.1 == Role::Event))
    }

    pub fn is_angle(&self, column: usize) -> bool {
        self.mixture.components()[0].support_of(column) == Support::Angles
    }

    /// The centre of component `j` in a column; a share if the trials vary.
    pub fn mean(&self, j: usize, column: usize) -> f64 {
        let (low, (part, at)) =
            (self.sample.columns[column].min, part(&self.mixture.components()[j], column));
        match part {
            AnyComponent::StudentT(student) => student.mean()[at],
            AnyComponent::Binomial(successes) => successes.p()[at] * self.trials().unwrap_or(1.0),
            _ if self.is_angle(column) => low + (part.mean_of(at) - low).rem_euclid(std::f64::consts::TAU),
            _ => Some(part.mean_of(at))
                .filter(|mean| mean.is_finite())
                .unwrap_or(self.sample.columns[column].mean),
        }
    }

    /// The covariance of two columns in component `j`; for a Student t, the scale.
    pub fn covariance(&self, j: usize, a: usize, b: usize) -> f64 {
        let component = &self.mixture.components()[j];
        match (part(component, a), part(component, b)) {
            // The parts of a component are independent.
            ((first, _), (second, _)) if !std::ptr::eq(first, second) => 0.0,
            ((AnyComponent::StudentT(student), a), (_, b)) => student.scale().get(a, b),
            _ if a == b => component.variance_of(a),
            _ => component.covariance_of(a, b),
        }
    }

    /// The standard deviation of component `j` in a column, or else that of the cells; for counts, at least 1.
    pub fn spread(&self, j: usize, column: usize) -> f64 {
        let own = Some(self.covariance(j, column, column)).filter(|variance| variance.is_finite());
        let least = if self.cells(column) == Some(Cells::Counts) { 1.0 } else { 0.0 };
        own.unwrap_or(self.sample.columns[column].variance).sqrt().max(least)
    }

    /// The trials of binomial columns, if all rows have the same.
    pub fn trials(&self) -> Option<f64> {
        if let Some(Trials::Fixed(n)) = self.model.spec.trials { Some(n as f64) } else { None }
    }

    /// The variance of the components' `values` about their weighted mean.
    pub fn disagreement(&self, value: impl Fn(usize) -> f64) -> f64 {
        let terms = || self.drawn.iter().map(|&j| (self.mixture.weights()[j], value(j)));
        let total: f64 = terms().map(|term| term.0).sum();
        let mean = terms().map(|(weight, value)| weight * value).sum::<f64>() / total;
        terms().map(|(weight, value)| weight * (value - mean).powi(2)).sum::<f64>() / total
    }

    /// The range of a column, without cells so far from every component that they would crush the rest.
    pub fn range(&self, column: usize) -> (f64, f64) {
        if self.is_angle(column) {
            return span(self.sample.cells(column).map(|cell| cell.0));
        }
        let reach = |&j: &usize| [-3.0, 3.0].map(|z| self.mean(j, column) + z * self.spread(j, column));
        within_reach(self.sample.cells(column).map(|cell| cell.0), self.drawn.iter().flat_map(reach))
    }

    /// The name and the weight of each class, and then of any further term.
    pub fn captions(&self) -> Vec<String> {
        let weights = self.mixture.class_totals(self.mixture.term_weights());
        self.model
            .class_names()
            .iter()
            .zip(weights)
            .map(|(name, weight)| format!("{name}: {}", percent(weight)))
            .collect()
    }

    /// The style and the caption of each, unless the classes are too many.
    pub fn keys(&self) -> Vec<(Style, String)> {
        let classes = self.mixture.n_classes();
        let keys =
            self.captions().into_iter().enumerate().skip(if classes > MOST_KEYS { classes } else { 0 });
        keys.map(|(class, caption)| (self.class_style(class), caption)).collect()
    }
}

pub(super) fn percent(share: f64) -> String {
    match 100.0 * share {
        ..0.1 => "<0.1%".into(),
        share @ (..1.0 | 99.0..99.95) => format!("{share:.1}%"),
        share => format!("{share:.0}%"),
    }
}

/// The least gap between some `values` that lie within a range of this `length`; infinite if there is none.
pub(super) fn finest_step(values: impl Iterator<Item = f64> + Clone, length: f64) -> f64 {
    let mut values: Vec<f64> = values.clone().step_by(values.count() / 20_000 + 1).collect();
    values.sort_unstable_by(f64::total_cmp);
    span(values.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 1e-9 * length)).0
}

/// The range of the `values` that lie near the range of the components' `extents`, or else of them all.
pub(super) fn within_reach(
    values: impl Iterator<Item = f64>,
    extents: impl Iterator<Item = f64>,
) -> (f64, f64) {
    let ((low, high), values) = (span(extents), values.collect::<Vec<_>>());
    let near =
        span(values.iter().copied().filter(|value| (2.0 * low - high..=2.0 * high - low).contains(value)));
    if near.0 <= near.1 { near } else { span(values) }
}

/// The places of the `n` greatest `scores`, ascending.
pub(super) fn greatest(n: usize, scores: &[f64]) -> Vec<usize> {
    let mut places: Vec<usize> = (0..scores.len()).collect();
    places.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    places.truncate(n);
    places.sort_unstable();
    places
}
