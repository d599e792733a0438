//! Whether a density integrates to 1 and is that of its sampler.
//!
//! For a known density q and any region, the mean of q / (f + q) over draws from f and the mean of
//! f / (f + q) over draws from q are both ∫ f q / (f + q). If f is c times too large, so is the
//! second mean beside the first. Each term lies between 0 and 1, so no tail can mislead the test.

use rand::RngExt;

use super::{Kit, Verdict};
use crate::random::{Random, stream};
use crate::{Family, Mixture, Sample};

/// Draws from each density, and those that q is made from.
const DRAWS: usize = 10_000;
const PILOT_DRAWS: usize = 1000;

/// The values in each bar of a histogram.
const BAR: usize = 32;

/// One column's factor of q: whole numbers by their frequency, and a histogram of the other values.
struct Histogram {
    column: usize,
    sorted: Vec<f64>,
    /// The edges of bars of equal probability, for the values that are not whole.
    edges: Vec<f64>,
    /// The share of such values.
    fractional: f64,
}

impl Histogram {
    fn new(column: usize, pilot: &[&[f64]]) -> Self {
        let mut sorted: Vec<f64> = pilot.iter().map(|row| row[column]).collect();
        sorted.sort_by(f64::total_cmp);
        let mut edges: Vec<f64> = sorted.iter().copied().filter(|x| x.fract() != 0.0).step_by(BAR).collect();
        edges.dedup();
        // Too few of them to make a bar are rounded, since q may be any density.
        if edges.len() < 2 {
            sorted.iter_mut().for_each(|x| *x = x.round());
        }
        let fractional = sorted.iter().filter(|x| x.fract() != 0.0).count() as f64 / sorted.len() as f64;
        Self { column, sorted, edges, fractional }
    }

    fn draw(&self, random: &mut Random) -> f64 {
        let value = self.sorted[random.random_range(0..self.sorted.len())];
        if value.fract() == 0.0 {
            return value;
        }
        let bar = random.random_range(1..self.edges.len());
        random.random_range(self.edges[bar - 1]..self.edges[bar])
    }

    fn density(&self, x: f64) -> f64 {
        if x.fract() == 0.0 {
            let count = self.sorted.partition_point(|&y| y <= x) - self.sorted.partition_point(|&y| y < x);
            return count as f64 / self.sorted.len() as f64;
        }
        match self.edges.partition_point(|&edge| edge <= x) {
            bar if bar == 0 || bar == self.edges.len() => 0.0,
            bar => {
                self.fractional / ((self.edges.len() - 1) as f64 * (self.edges[bar] - self.edges[bar - 1]))
            }
        }
    }
}

/// The mean of the `terms` of the rows that are `inside` a region, over all rows, and its variance.
fn mean(terms: &[(Vec<f64>, f64)], inside: &dyn Fn(&[f64]) -> bool) -> (f64, f64) {
    let moment = |power| {
        terms.iter().filter(|(row, _)| inside(row)).map(|(_, term)| term.powi(power)).sum::<f64>()
            / DRAWS as f64
    };
    (moment(1), (moment(2) - moment(1).powi(2)).max(0.0) / DRAWS as f64)
}

impl<Fam: Family<Component: Sample>> Kit<Fam> {
    /// Tries component `j` on rows whose `hidden` columns are missing.
    pub(super) fn normalises(&self, j: usize, hidden: &[usize]) -> Verdict {
        let alone = Mixture::new(vec![1.0], vec![self.truth.components()[j].clone()])?;
        let mut draws = self.sample(&alone, PILOT_DRAWS + 2 * DRAWS)?;
        for row in draws.cells.chunks_exact_mut(draws.n_columns) {
            hidden.iter().for_each(|&column| row[column] = f64::NAN);
        }
        let rows: Vec<&[f64]> = draws.cells.chunks_exact(draws.n_columns).collect();
        let (pilot, rows) = rows.split_at(PILOT_DRAWS);
        let histograms: Vec<Histogram> = (0..draws.n_columns)
            .filter(|column| !hidden.contains(column) && !self.given.contains(column))
            .map(|column| Histogram::new(column, pilot))
            .collect();
        let log_q = |row: &[f64]| histograms.iter().map(|q| q.density(row[q.column]).ln()).sum::<f64>();

        let (mut from_f, mut from_q, mut random) = (Vec::new(), Vec::new(), stream(!self.seed, 0));
        for (own, other) in rows[..DRAWS].iter().zip(&rows[DRAWS..]) {
            let log_f = alone.score_row(own).map_err(|_| format!("the drawn row {own:?} has no density"))?;
            from_f.push((own.to_vec(), 1.0 / (1.0 + (log_f - log_q(own)).exp())));
            let mut row = other.to_vec();
            histograms.iter().for_each(|q| row[q.column] = q.draw(&mut random));
            let term = alone.score_row(&row).map_or(0.0, |log_f| 1.0 / (1.0 + (log_q(&row) - log_f).exp()));
            from_q.push((row, term));
        }

        // Bernstein's bound: the last term covers regions that few draws reach.
        let compare = |region: String, inside: &dyn Fn(&[f64]) -> bool| -> Verdict {
            let (sampler, density) = (mean(&from_f, inside), mean(&from_q, inside));
            if (sampler.0 - density.0).abs() <= 6.0 * (sampler.1 + density.1).sqrt() + 15.0 / DRAWS as f64 {
                return Ok(());
            }
            let ratio = density.0 / sampler.0;
            Err(format!("{region} the density of component {j} is about {ratio:.2} times the sampler's")
                .into())
        };
        compare("over all rows".into(), &|_| true)?;
        for q in &histograms {
            let (column, [low, high]) =
                (q.column, [1, 3].map(|quarter| q.sorted[quarter * q.sorted.len() / 4]));
            compare(format!("where column {column} is at most {low:.3}"), &|row| row[column] <= low)?;
            compare(format!("where column {column} is at least {high:.3}"), &|row| row[column] >= high)?;
        }
        Ok(())
    }
}
