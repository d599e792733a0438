//! Many factor analysers of which few matter to any row.
//!
//! A row is at least as far from a component as some of its cells are from that component's marginal. So a share of
//! the columns, in `f32`, gives a ceiling of each density. A row's likeliest component on those columns is evaluated
//! exactly, and then only those whose ceilings come within the margin of that value.

use em_core::simd::{self, Scratch};
use em_core::{BLOCK_ROWS, Block, MixtureComponent, Real};

use super::Analyser;
use super::component::scale_rows;
use super::projected::Projected;
use super::shortlist::{Shortlist, padded_rows};
use crate::Covariance;

/// The fewest components, columns and blocks that repay setting a screen up.
const FEWEST_COMPONENTS: usize = 16;
const FEWEST_COLUMNS: usize = 32;
const FEWEST_BLOCKS: usize = 4;
/// The first screen reads one column in so many, and the second reads all.
const THINNING: usize = 4;
/// A screen has failed if it leaves over one pair in so many.
const SPARSITY: usize = 10;

pub struct Screen {
    columns: Vec<Column>,
    /// The components on those columns, in standard units.
    marginals: Vec<Analyser>,
}

struct Column {
    index: usize,
    centre: f64,
    scale: f64,
    /// The variance of the means, in units of the noise.
    separation: f64,
}

impl Column {
    fn new(all: &[&Analyser], index: usize) -> Self {
        let average =
            |of: &dyn Fn(&Analyser) -> f64| all.iter().map(|own| of(own)).sum::<f64>() / all.len() as f64;
        let (centre, noise) =
            (average(&|own| own.mean()[index]), average(&|own| own.noise().get(index, index)));
        let separation = average(&|own| (own.mean()[index] - centre).powi(2)) / noise;
        Self { index, centre, scale: noise.sqrt().recip(), separation }
    }

    fn standard(&self, x: f64) -> f64 {
        (x - self.centre) * self.scale
    }
}

impl Screen {
    /// A screen for so many `blocks`, if one may pay.
    pub fn new(all: &[&Analyser], blocks: usize) -> Option<Self> {
        let d = all[0].n_columns();
        if all.len() < FEWEST_COMPONENTS || d < FEWEST_COLUMNS || blocks < FEWEST_BLOCKS {
            return None;
        }
        Self::on(all, if d / THINNING < FEWEST_COLUMNS { d } else { d / THINNING })
    }

    /// The screen to try once this one has failed.
    pub fn widened(&self, all: &[&Analyser]) -> Option<Self> {
        let d = all[0].n_columns();
        if self.columns.len() < d { Self::on(all, d) } else { None }
    }

    /// A screen on the `count` columns that best tell the components apart.
    fn on(all: &[&Analyser], count: usize) -> Option<Self> {
        let mut columns: Vec<Column> = (0..all[0].n_columns()).map(|index| Column::new(all, index)).collect();
        columns.select_nth_unstable_by(count - 1, |a, b| b.separation.total_cmp(&a.separation));
        columns.truncate(count);
        let indices: Vec<usize> = columns.iter().map(|column| column.index).collect();
        let marginal = |own: &&Analyser| {
            let mean = columns.iter().map(|column| column.standard(own.mean()[column.index])).collect();
            let loadings = scale_rows(&own.loadings.select_rows(&indices), |at| columns[at].scale);
            let noise = columns
                .iter()
                .map(|&Column { index, scale, .. }| own.noise().get(index, index) * scale * scale);
            Analyser::new(mean, loadings, Covariance::Diagonal(noise.collect())).ok()
        };
        let marginals = all.iter().map(marginal).collect::<Option<_>>()?;
        Some(Self { columns, marginals })
    }

    pub fn takes<F: Real>(rows: &Block<F>) -> bool {
        !rows.has_missing() && rows.n_rows() == Block::<f32>::padded_len(rows.n_rows())
    }

    /// Writes the log-densities that may come within `margin` of their row's top, and −∞ for the others. Returns the
    /// rows' leaders and their rivals, unless those are too many.
    pub fn evaluate<F: Real>(
        &self,
        all: &[&Analyser],
        rows: &Block<F>,
        offsets: &[f64],
        margin: f64,
        out: &mut [F],
    ) -> Option<[Shortlist<F>; 2]> {
        let (n, distances) = (rows.n_rows(), self.least_distances(rows));
        let terms = |j: usize, log_peak: f64| {
            distances[j * n..][..n]
                .iter()
                .map(move |&distance| offsets[j] + log_peak - 0.5 * f64::from(distance))
        };
        let mut leaders = [(f64::NEG_INFINITY, 0); BLOCK_ROWS];
        for (j, marginal) in self.marginals.iter().enumerate() {
            for (leader, term) in leaders.iter_mut().zip(terms(j, marginal.log_peak)) {
                *leader = if term > leader.0 { (term, j) } else { *leader };
            }
        }
        let mut lists = vec![Vec::new(); all.len()];
        (0..n).for_each(|row| lists[leaders[row].1].push(row));
        out.fill(F::neg_infinity());
        let first = Shortlist::evaluate(all, rows, lists, out);

        let level = |row: usize, leader: usize| offsets[leader] + out[leader * n + row].wide() - margin;
        let levels: Vec<f64> = (0..n).map(|row| level(row, leaders[row].1)).collect();
        let rivals = |(j, own): (usize, &&Analyser)| {
            let ceilings = terms(j, own.log_peak).enumerate();
            ceilings
                .filter(|&(row, ceiling)| ceiling >= levels[row] && leaders[row].1 != j)
                .map(|(row, _)| row)
                .collect()
        };
        let lists: Vec<Vec<usize>> = all.iter().enumerate().map(rivals).collect();
        let is_short = padded_rows::<F>(&lists) * SPARSITY <= all.len() * BLOCK_ROWS;
        is_short.then(|| [first, Shortlist::evaluate(all, rows, lists, out)])
    }

    /// A lower bound of each component's squared distance to each row.
    fn least_distances<F: Real>(&self, rows: &Block<F>) -> Scratch<f32> {
        let (n, d) = (rows.n_rows(), self.columns.len());
        let mut cells = Scratch::new(n * d);
        for (out, column) in cells.chunks_exact_mut(n).zip(&self.columns) {
            simd::map(out, rows.column(column.index), |_, x| column.standard(x.wide()) as f32);
        }
        let marginals = Vec::from_iter(&self.marginals);
        let projected = Projected::new(&marginals, &Block::from_columns(&cells, n));
        let mut distances = Scratch::new(marginals.len() * n);
        for (j, (own, out)) in marginals.iter().zip(distances.chunks_exact_mut(n)).enumerate() {
            // The sums lose at most half this share of tᵀ Ψ⁻¹ t. Rounding the row and the mean moves t by up to ε μ
            // more, whose product with t is within the other half and the allowance.
            let epsilon = f64::from(f32::EPSILON);
            let slack = 4.0 * epsilon * (d + 8) as f64 * (own.n_factors() as f64).sqrt();
            let squares = own
                .mean()
                .iter()
                .zip(own.residual.precision.iter())
                .map(|(mean, precision)| mean * mean * precision);
            let allowance = (2.0 * epsilon * epsilon / slack * squares.sum::<f64>()) as f32;
            projected.distances(j, own, slack, out);
            // A row that overflows may be anywhere.
            simd::map(out, projected.u(j, 0), |rest, _| {
                if rest.is_finite() { (rest - allowance).max(0.0) } else { 0.0 }
            });
        }
        distances
    }
}
