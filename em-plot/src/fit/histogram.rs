//! One column: its histogram, each component's share of the density, and their sum.

use em_core::{Marginal, Mixture, Result};
use em_families::Cells;

use super::subject::Subject;
use crate::draw::span;
use crate::{Axis, Panel, Point, Style};

/// The points of a curve, before those that are added around thin components.
const CURVE_POINTS: usize = 240;

pub(super) struct Histogram {
    column: usize,
    is_count: bool,
    /// The left edge of the first bar, and the width of each.
    start: f64,
    width: f64,
    /// The share of the column's weight in each bar, over its width.
    heights: Vec<f64>,
    /// The rows outside all bars.
    outside: usize,
}

impl Histogram {
    pub fn new(subject: &Subject, column: usize) -> Self {
        Self::over(subject, column, subject.range(column))
    }

    fn over(subject: &Subject, column: usize, (low, high): (f64, f64)) -> Self {
        let (low, high) = if low <= high { (low, high) } else { (0.0, 0.0) };
        let is_count = subject.cells(column) == Some(Cells::Counts);
        let cells = || subject.sample.cells(column).filter(|cell| (low..=high).contains(&cell.0));
        let n = cells().count();
        let mut values: Vec<f64> = cells().map(|cell| cell.0).step_by(n / 20_000 + 1).collect();
        values.sort_unstable_by(f64::total_cmp);
        // A bar spans a whole number of the data's steps, or rounded data would look like a comb.
        let gaps = values.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 1e-9 * (high - low));
        let step = match span(gaps).0 {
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
        Self { column, is_count, start, width, heights, outside: subject.sample.cells(column).count() - n }
    }

    fn edge(&self, bar: usize) -> f64 {
        self.start + bar as f64 * self.width
    }

    /// The components that are much thinner than a bar.
    fn spikes(&self, subject: &Subject) -> Vec<usize> {
        let is_spike = |&j: &usize| {
            let is_inside =
                (self.start..=self.edge(self.heights.len())).contains(&subject.mean(j, self.column));
            is_inside && subject.spread(j, self.column) < self.width / 5.0
        };
        subject.drawn.iter().copied().filter(is_spike).collect()
    }

    /// Where the curves are evaluated.
    fn grid(&self, subject: &Subject) -> Vec<f64> {
        let (low, high) = (self.start, self.edge(self.heights.len()));
        let (from, to) = (low - 0.05 * (high - low), high + 0.05 * (high - low));
        let step = (to - from) / CURVE_POINTS as f64;
        let even = (0..=CURVE_POINTS).map(|i| from + i as f64 * step);
        let thin = subject.drawn.iter().filter(|&&j| subject.spread(j, self.column) < 4.0 * step);
        let around = |&j: &usize| {
            let (mean, spread) = (subject.mean(j, self.column), subject.spread(j, self.column));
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
        let (mut sum, mut curves, mut peak) = (vec![noise.unwrap_or(0.0); grid.len()], Vec::new(), 0.0);
        if let (Some(weight), Some(0.0)) = (mixture.zero_weight(), grid.first()) {
            sum[0] += weight;
        }
        for (j, (component, weight)) in mixture.components().iter().zip(mixture.weights()).enumerate() {
            let alone = Mixture::new(vec![1.0], vec![component.marginal(&[self.column])?])?;
            let curve: Vec<f64> = alone.densities(&grid)?.iter().map(|density| weight * density).collect();
            sum.iter_mut().zip(&curve).for_each(|(sum, density)| *sum += density);
            if !spikes.contains(&j) {
                peak = curve.iter().copied().fold(peak, f64::max);
            }
            if subject.drawn.contains(&j) {
                curves.push((j, curve));
            }
        }

        let top = self.top(subject, &spikes, peak, span(sum.iter().copied()).1);
        let x = Axis::around(subject.row[self.column].0, [self.start, self.edge(self.heights.len())]);
        let mut panel = match self.is_count {
            true => Panel::new(x.whole(), Axis::new("probability", 0.0, top)),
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
        curves.iter().for_each(|(j, curve)| draw(curve, Style::series(*j)));
        mixture
            .zero_weight()
            .into_iter()
            .for_each(|weight| panel.dot((0.0, weight), Style::NOISE.sized(4.0)));
        for j in spikes {
            panel.tag((subject.mean(j, self.column), top), format!("{j} ↑"));
        }
        Ok(panel)
    }

    /// The top of the axis. Spikes run off it, so that the rest can be seen.
    fn top(&self, subject: &Subject, spikes: &[usize], peak: f64, peak_of_sum: f64) -> f64 {
        let tallest = span(self.heights.iter().copied()).1;
        if spikes.is_empty() {
            return 1.08 * tallest.max(peak_of_sum.min(3.0 * tallest));
        }
        let is_clear = |bar: &usize| {
            let reach = self.edge(*bar) - self.width / 2.0..self.edge(bar + 1) + self.width / 2.0;
            !spikes.iter().any(|&j| reach.contains(&subject.mean(j, self.column)))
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
            Ok(Self::over(subject, self.column, range)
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
            (self.outside > 0).then(|| format!("Rows beyond the axis: {}.", self.outside)),
            (missing > 0).then(|| format!("Rows that lack this cell: {missing}.")),
        ];
        sentences.into_iter().flatten().collect::<Vec<String>>().join(" ")
    }
}
