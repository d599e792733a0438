//! What the views draw from: the rows, and a mixture's parameters column by column.

use em_core::{ColumnSummary, Dataset, Error, Mixture, Result, Summary};
use em_families::{AnyComponent, Cells, Kind, Model, Trials};
use rand::RngExt;

use super::scatter::MOST_DOTS;
use crate::Style;
use crate::draw::span;

/// The most components that get a line of their own, and the most that get a key.
pub(super) const MOST_DRAWN: usize = 120;
const MOST_KEYS: usize = 24;

/// The rows, with those that are drawn as dots.
pub(super) struct Sample {
    pub data: Dataset,
    pub columns: Vec<ColumnSummary>,
    /// Rows drawn at random by weight, in the order of drawing, so that the first few are a sample too.
    pub picked: Vec<usize>,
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
        Ok(Self { columns: Summary::of(&data, 0).columns, picked, data })
    }

    /// The observed cells of a column, with their weights.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = (f64, f64)> {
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
pub(super) struct Subject<'a> {
    pub model: &'a Model,
    pub mixture: &'a Mixture<AnyComponent>,
    pub sample: &'a Sample,
    /// The heaviest components, in their own order.
    pub drawn: Vec<usize>,
    /// The columns of measurements that vary.
    pub measured: Vec<usize>,
    /// The columns of measurements that do not, and so are left out.
    pub constant: Vec<usize>,
}

impl<'a> Subject<'a> {
    pub fn new(model: &'a Model, mixture: &'a Mixture<AnyComponent>, sample: &'a Sample) -> Self {
        let measurements =
            (0..model.columns.len()).filter(|&at| model.spec.kind_of(at).cells() == Cells::Measurements);
        let (mut measured, mut constant): (Vec<_>, Vec<_>) =
            measurements.partition(|&column| sample.columns[column].min < sample.columns[column].max);
        if constant.len() == model.columns.len() {
            measured.push(constant.remove(0));
        }
        let drawn = greatest(MOST_DRAWN, mixture.weights());
        Self { model, mixture, sample, drawn, measured, constant }
    }

    /// The centre of component `j` in a column of measurements or counts; a share if the trials vary.
    pub fn mean(&self, j: usize, column: usize) -> f64 {
        let (part, at) = part(&self.mixture.components()[j], column);
        match part {
            AnyComponent::Gaussian(normal) => normal.mean()[at],
            AnyComponent::StudentT(student) => student.mean()[at],
            AnyComponent::Poisson(counts) => counts.rate()[at],
            AnyComponent::Binomial(successes) => successes.p()[at] * self.trials().unwrap_or(1.0),
            AnyComponent::Bernoulli(_) | AnyComponent::Categorical(_) | AnyComponent::Mixed(_) => {
                unreachable!("only measurements and counts are drawn along an axis")
            }
        }
    }

    /// The covariance of two columns of measurements in component `j`; for a Student t, the scale.
    pub fn covariance(&self, j: usize, a: usize, b: usize) -> f64 {
        let (first, a) = part(&self.mixture.components()[j], a);
        let (second, b) = part(&self.mixture.components()[j], b);
        if !std::ptr::eq(first, second) {
            // The parts of a component are independent.
            return 0.0;
        }
        match first {
            AnyComponent::Gaussian(normal) => normal.covariance().get(a, b),
            AnyComponent::StudentT(student) => student.scale().get(a, b),
            AnyComponent::Poisson(_)
            | AnyComponent::Binomial(_)
            | AnyComponent::Bernoulli(_)
            | AnyComponent::Categorical(_)
            | AnyComponent::Mixed(_) => unreachable!("only measurements have ellipses"),
        }
    }

    /// The standard deviation of component `j` in a column of measurements; for counts, at least that.
    pub fn spread(&self, j: usize, column: usize) -> f64 {
        match self.model.spec.kind_of(column) {
            Kind::Gaussian | Kind::StudentT => self.covariance(j, column, column).sqrt(),
            Kind::Poisson | Kind::Binomial => self.mean(j, column).sqrt().max(1.0),
            Kind::Bernoulli | Kind::Categorical => {
                unreachable!("bits and levels are not drawn along an axis")
            }
        }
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
        let reach = |&j: &usize| [-3.0, 3.0].map(|z| self.mean(j, column) + z * self.spread(j, column));
        within_reach(self.sample.cells(column).map(|cell| cell.0), self.drawn.iter().flat_map(reach))
    }

    /// Each component's style, number, label and weight, and then those of any noise.
    pub fn keys(&self) -> Vec<(Style, String)> {
        let percent = |weight: f64| match 100.0 * weight {
            ..0.1 => "<0.1%".into(),
            share @ (..1.0 | 99.0..99.95) => format!("{share:.1}%"),
            share => format!("{share:.0}%"),
        };
        let key = |(j, &weight): (usize, &f64)| {
            let label = self.model.labels.iter().flatten().nth(j).map(|label| format!(" {label}"));
            (Style::series(j), format!("{j}{}: {}", label.unwrap_or_default(), percent(weight)))
        };
        let weights = self.mixture.weights().iter().filter(|_| self.mixture.k() <= MOST_KEYS);
        let noise =
            self.mixture.noise().map(|noise| (Style::NOISE, format!("noise: {}", percent(noise.weight))));
        weights.enumerate().map(key).chain(noise).collect()
    }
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
