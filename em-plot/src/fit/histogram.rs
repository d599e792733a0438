//! One column: its histogram, each class's share of the density, and their sum.

use std::collections::BTreeMap;
use std::f64::consts::{LN_10, TAU};

use em_core::{Marginal, Mixture, Result};
use em_families::Cells;

use super::subject::{Subject, finest_step, percent};
use crate::draw::span;
use crate::{Axis, Panel, Point, Style};

/// The points of a curve, before those that are added around thin components.
const CURVE_POINTS: usize = 240;

/// Times get a logarithmic axis if they span so many powers of ten, and their mean is so many times their median.
/// That of an exponential is 1.44 times.
const DECADES: f64 = 2.0;
const SKEWED: f64 = 1.6;

/// A bar of zeros that is so many times the height of any other runs off the axis.
const TOWERING: f64 = 3.0;

pub(super) struct Histogram {
    column: usize,
    is_count: bool,
    /// Whether places along the axis are base-10 logarithms.
    is_logarithmic: bool,
    /// The left edge of the first bar, and the width of each.
    start: f64,
    width: f64,
    /// The share of the column's weight in each bar, over its width.
    heights: Vec<f64>,
    /// The rows outside all bars.
    outside: usize,
}

/// The range of a column's base-10 logarithms, if it holds times that are skewed enough for such an axis.
fn logarithmic_range(subject: &Subject, column: usize) -> Option<(f64, f64)> {
    if subject.cells(column) != Some(Cells::Lifetimes) {
        return None;
    }
    let mut values: Vec<f64> = subject.sample.cells(column).map(|cell| cell.0).collect();
    let ((low, high), middle) = (span(values.iter().copied()), values.len() / 2);
    let is_skewed = low > 0.0
        && (high / low).log10() >= DECADES
        && subject.sample.columns[column].mean
            >= SKEWED * *values.select_nth_unstable_by(middle, f64::total_cmp).1;
    is_skewed.then(|| (low.log10(), high.log10()))
}

impl Histogram {
    pub fn new(subject: &Subject, column: usize) -> Self {
        match logarithmic_range(subject, column) {
            Some(range) => Self::over(subject, column, range, true),
            None => Self::over(subject, column, subject.range(column), false),
        }
    }

    fn over(subject: &Subject, column: usize, (low, high): (f64, f64), is_logarithmic: bool) -> Self {
        let (low, high) = if low <= high { (low, high) } else { (0.0, 0.0) };
        let is_count = subject.cells(column) == Some(Cells::Counts);
        let placed =
            move |(value, weight): (f64, f64)| (if is_logarithmic { value.log10() } else { value }, weight);
        let cells =
            || subject.sample.cells(column).map(placed).filter(move |cell| (low..=high).contains(&cell.0));
        let n = cells().count();
        // A bar spans a whole number of the data's steps, or rounded data would look like a comb.
        let step = match finest_step(cells().map(|cell| cell.0), high - low) {
            _ if is_count => 1.0,
            gap if gap.is_finite() => gap.min((high - low) / 8.0),
            _ => subject.spread(subject.drawn[0], column).max(1e-12 * low.abs()),
        };
        let bars = (3.2 * (n as f64).cbrt()).clamp(if is_count { 60.0 } else { 20.0 }, 120.0);
        let width = step * ((high - low) / bars / step).round().max(1.0);
        // A single value gets empty bars beside it.
        let margin = if low == high && !is_count { 4.0 * width } else { 0.0 };
        let start = low - margin - step / 2.0;
        let bar = |value: f64| ((value - start) / width) as usize;
        let mut heights = vec![0.0; bar(high + margin) + 1];
        cells().for_each(|(value, weight)| {
            heights[bar(value)] += weight / subject.sample.columns[column].weight / width
        });
        Self {
            column,
            is_count,
            is_logarithmic,
            start,
            width,
            heights,
            outside: subject.sample.cells(column).count() - n,
        }
    }

    fn edge(&self, bar: usize) -> f64 {
        self.start + bar as f64 * self.width
    }

    /// The place of component `j` along the axis, and its spread there.
    fn shape(&self, subject: &Subject, j: usize) -> (f64, f64) {
        let (mean, spread) = (subject.mean(j, self.column), subject.spread(j, self.column));
        if self.is_logarithmic { (mean.log10(), spread / mean / LN_10) } else { (mean, spread) }
    }

    /// The density of component `j` at some places along the axis.
    fn curve(&self, subject: &Subject, j: usize, places: &[f64]) -> Result<Vec<f64>> {
        let value = |&place: &f64| match self.is_logarithmic {
            true => 10f64.powf(place),
            false if subject.is_angle(self.column) => place.rem_euclid(TAU),
            false => place,
        };
        let values: Vec<f64> = places.iter().map(value).collect();
        let alone = Mixture::new(vec![1.0], vec![subject.mixture.components()[j].marginal(&[self.column])?])?;
        let stretch = |value: f64| if self.is_logarithmic { value * LN_10 } else { 1.0 };
        Ok(alone
            .densities(&values)?
            .iter()
            .zip(values)
            .map(|(density, value)| density * stretch(value))
            .collect())
    }

    /// Whether the first bar is of zeros, and towers over the others.
    fn has_tower(&self) -> bool {
        let rest = span(self.heights[1..].iter().copied()).1;
        self.is_count && self.start < 0.0 && rest > 0.0 && self.heights[0] > TOWERING * rest
    }

    /// The components that are much thinner than a bar.
    fn spikes(&self, subject: &Subject) -> Vec<usize> {
        let is_spike = |&j: &usize| {
            let (mean, spread) = self.shape(subject, j);
            (self.start..=self.edge(self.heights.len())).contains(&mean) && spread < self.width / 5.0
        };
        subject.drawn.iter().copied().filter(is_spike).collect()
    }

    /// Where the curves are evaluated.
    fn grid(&self, subject: &Subject) -> Vec<f64> {
        let (low, high) = (self.start, self.edge(self.heights.len()));
        let (from, to) = (low - 0.05 * (high - low), high + 0.05 * (high - low));
        let step = (to - from) / CURVE_POINTS as f64;
        let even = (0..=CURVE_POINTS).map(|i| from + i as f64 * step);
        let thin = subject.drawn.iter().filter(|&&j| self.shape(subject, j).1 < 4.0 * step);
        let around = |&j: &usize| {
            let (mean, spread) = self.shape(subject, j);
            (-32..=32).map(move |i| mean + f64::from(i) / 4.0 * spread)
        };
        let mut grid: Vec<f64> =
            even.chain(thin.flat_map(around).filter(|x| (from..to).contains(x))).collect();
        if self.is_count {
            let most = subject.trials().unwrap_or(f64::INFINITY).min(high.floor());
            grid.iter_mut().for_each(|count| *count = count.round().min(most).max(low.ceil()));
        }
        grid.sort_unstable_by(f64::total_cmp);
        grid.dedup();
        grid
    }

    pub fn panel(&self, subject: &Subject) -> Result<Panel> {
        let (grid, spikes, mixture) = (self.grid(subject), self.spikes(subject), subject.mixture);
        // Noise has a density in one column only if that is the whole row.
        let noise =
            mixture.noise().filter(|_| mixture.n_columns() == 1).map(|noise| noise.weight / noise.volume);
        let (mut sum, mut curves, mut peak) = (vec![noise.unwrap_or(0.0); grid.len()], BTreeMap::new(), 0.0);
        if let (Some(weight), Some(0.0)) = (mixture.zero_weight(), grid.first()) {
            sum[0] += weight;
        }
        for (j, weight) in mixture.weights().iter().enumerate() {
            let curve: Vec<f64> =
                self.curve(subject, j, &grid)?.iter().map(|density| weight * density).collect();
            sum.iter_mut().zip(&curve).for_each(|(sum, density)| *sum += density);
            if !spikes.contains(&j) {
                peak = curve.iter().copied().fold(peak, f64::max);
            }
            if subject.drawn.contains(&j) {
                let class = curves.entry(mixture.class_of(j)).or_insert_with(|| vec![0.0; grid.len()]);
                class.iter_mut().zip(curve).for_each(|(total, density)| *total += density);
            }
        }

        let top = self.top(subject, &spikes, peak, span(sum.iter().copied()).1);
        let x = Axis::around(subject.row[self.column].0, [self.start, self.edge(self.heights.len())]);
        let mut panel = match self.is_count {
            true => Panel::new(x.whole(), Axis::new("probability", 0.0, top)),
            _ if self.is_logarithmic => Panel::new(x.logarithmic(), Axis::new("density of log₁₀", 0.0, top)),
            false => Panel::new(x, Axis::new("density", 0.0, top)),
        };
        for (bar, &height) in self.heights.iter().enumerate() {
            panel.bar(self.edge(bar), self.edge(bar + 1), height);
        }
        let mut draw = |curve: &[f64], style: Style| {
            // Tails that lie on the axis would only hide each other.
            let shows = |i: usize| {
                curve[i.saturating_sub(1)..(i + 2).min(curve.len())].iter().any(|&y| y > top / 500.0)
            };
            let points: Vec<Point> =
                (0..grid.len()).map(|i| (grid[i], if shows(i) { curve[i] } else { f64::NAN })).collect();
            if self.is_count && grid.len() <= 60 {
                panel.dotted_line(&points, style)
            } else {
                panel.line(points, style)
            }
        };
        if mixture.k() > 1 || mixture.extra_term().is_some() {
            draw(&sum, Style::INK.sized(2.6));
        }
        if let Some(density) = noise {
            draw(&vec![density; grid.len()], Style::NOISE);
        }
        curves.iter().for_each(|(&class, curve)| draw(curve, subject.class_style(class)));
        mixture
            .zero_weight()
            .into_iter()
            .for_each(|weight| panel.dot((0.0, weight), Style::NOISE.sized(4.0)));
        for j in spikes {
            panel.tag((self.shape(subject, j).0, top), format!("{j} ↑"));
        }
        if self.has_tower() {
            panel.tag((self.edge(1), top), format!("↑ {}", percent(self.heights[0] * self.width)));
        }
        Ok(panel)
    }

    /// The top of the axis. Spikes run off it, so that the rest can be seen.
    fn top(&self, subject: &Subject, spikes: &[usize], peak: f64, peak_of_sum: f64) -> f64 {
        let tallest = span(self.heights.iter().copied()).1;
        if self.has_tower() {
            return 1.4 * span(self.heights[1..].iter().copied()).1;
        } else if spikes.is_empty() {
            return 1.08 * tallest.max(peak_of_sum.min(3.0 * tallest));
        }
        let is_clear = |bar: &usize| {
            let reach = self.edge(*bar) - self.width / 2.0..self.edge(bar + 1) + self.width / 2.0;
            !spikes.iter().any(|&j| reach.contains(&self.shape(subject, j).0))
        };
        let rest = (0..self.heights.len()).filter(is_clear).map(|bar| self.heights[bar]).fold(peak, f64::max);
        if rest > 0.0 { 1.4 * rest } else { 1.2 * tallest }
    }

    /// A panel for each of the first few spikes that hold more than one value.
    pub fn close_ups(&self, subject: &Subject) -> Result<Vec<Panel>> {
        let range = |j: usize| {
            let (mean, spread) = (subject.mean(j, self.column), subject.spread(j, self.column));
            let values = subject.sample.cells(self.column).map(|cell| cell.0);
            (j, span(values.filter(|value| (value - mean).abs() < 4.0 * spread)))
        };
        let ranges = self.spikes(subject).into_iter().map(range).filter(|(_, (low, high))| low < high);
        let panel = |(j, range)| {
            Ok(Self::over(subject, self.column, range, false)
                .panel(subject)?
                .titled(format!("around component {j}")))
        };
        ranges.take(3).map(panel).collect()
    }

    pub fn note(&self, subject: &Subject) -> String {
        let missing = subject.sample.columns[self.column].missing;
        let sentences = [
            (!self.spikes(subject).is_empty())
                .then(|| "An arrow marks a component that is thinner than a bar.".into()),
            self.has_tower().then(|| "The first bar runs off the axis.".into()),
            (self.outside > 0).then(|| format!("Rows beyond the axis: {}.", self.outside)),
            (missing > 0).then(|| format!("Rows that lack this cell: {missing}.")),
        ];
        sentences.into_iter().flatten().collect::<Vec<String>>().join(" ")
    }
}
