//! The exact E-step for rows with missing cells.
//!
//! With Λ = Σ⁻¹, the missing part m of a row given its observed part o is Gaussian, with covariance
//! C = Λₘₘ⁻¹ and mean μₘ − C Λₘₒ (xₒ − μₒ). Filled with that mean, the row has the Mahalanobis
//! distance of its observed part. So the complete kernels serve, with two corrections: the density
//! is divided by the conditional's peak, and the second moments gain C.

use std::f64::consts::TAU;
use std::ops::Range;

use em_core::simd::{self, with_scratch};
use em_core::{BLOCK_ROWS, Block, Real};

use crate::{Normal, sums};

/// Adjacent rows that miss the same columns. A dataset puts such rows together.
struct Runs(Vec<(Range<usize>, Vec<usize>)>);

impl Runs {
    fn of<F: Real>(rows: &Block<F>) -> Self {
        let (n, mut changes) = (rows.n_rows(), [false; BLOCK_ROWS]);
        for column in rows.columns() {
            for (change, (a, b)) in changes.iter_mut().zip(column.iter().zip(&column[1..])) {
                *change |= a.is_nan() != b.is_nan();
            }
        }
        let (mut runs, mut start) = (Vec::new(), 0);
        for end in (1..=n).filter(|&end| end == n || changes[end - 1]) {
            let missing: Vec<usize> =
                (0..rows.n_columns()).filter(|&column| rows.column(column)[start].is_nan()).collect();
            if !missing.is_empty() {
                runs.push((start..end, missing));
            }
            start = end;
        }
        Self(runs)
    }
}

/// Some missing cells of a block, with their conditional covariance.
pub enum Gap<'a, F> {
    /// The NaN cells of one column that is independent of the others.
    Column { column: usize, cells: &'a [F], variance: f64 },
    /// The same columns in a run of rows.
    Run { rows: Range<usize>, columns: &'a [usize], covariance: &'a [f64], log_determinant: f64 },
}

impl<F: Real> Gap<'_, F> {
    /// Turns log-densities of the filled rows into those of their observed parts.
    pub fn integrate_out(&self, out: &mut [F]) {
        match self {
            Self::Column { cells, variance, .. } => {
                let width = F::of(0.5 * (TAU * variance).ln());
                simd::map(out, cells, |density, x| if x.is_nan() { density + width } else { density });
            }
            Self::Run { rows, columns, log_determinant, .. } => {
                let width = F::of(0.5 * (columns.len() as f64 * TAU.ln() + log_determinant));
                out[rows.clone()].iter_mut().for_each(|density| *density += width);
            }
        }
    }

    pub fn add_covariance(&self, normal: &Normal, weights: &[F], sums: &mut [f64]) {
        match self {
            Self::Column { column, cells, variance } => with_scratch(weights.len(), |lost| {
                lost.copy_from_slice(weights);
                simd::map(lost, cells, |weight, x| if x.is_nan() { weight } else { F::zero() });
                sums[sums::second(normal, *column, *column)] += variance * simd::sum(lost);
            }),
            Self::Run { rows, columns, covariance, .. } => {
                let weight = simd::sum(&weights[rows.clone()]);
                for (a, &i) in columns.iter().enumerate() {
                    for (b, &j) in columns[..=a].iter().enumerate() {
                        sums[sums::second(normal, i, j)] += weight * covariance[a * columns.len() + b];
                    }
                }
            }
        }
    }
}

/// Calls `complete` on `rows` with each missing cell at its conditional mean, then `correct` on each gap.
#[inline]
pub fn with_gaps_filled<F: Real, T: ?Sized>(
    normal: &Normal,
    rows: &Block<F>,
    out: &mut T,
    complete: impl FnOnce(&Block<F>, &mut T),
    mut correct: impl FnMut(Gap<F>, &mut T),
) {
    if !rows.has_missing() {
        return complete(rows, out);
    }
    with_scratch(rows.cells().len(), |filled| {
        for ((filled, cells), &mean) in
            filled.chunks_exact_mut(rows.n_rows()).zip(rows.columns()).zip(normal.mean.get())
        {
            simd::map(filled, cells, |_, x| if x.is_nan() { mean } else { x });
        }
        if !normal.covariance.is_full() {
            complete(&rows.with_cells(filled), out);
            for (column, cells) in rows.columns().enumerate() {
                correct(Gap::Column { column, cells, variance: normal.covariance.get(column, column) }, out);
            }
            return;
        }
        rows.with_derived(
            0,
            || Runs::of(rows),
            |Runs(runs)| {
                let (mut covariances, mut log_determinants) = (Vec::new(), Vec::with_capacity(runs.len()));
                for (run, missing) in runs {
                    let start = covariances.len();
                    covariances.extend(
                        missing.iter().flat_map(|&i| missing.iter().map(move |&j| normal.inverse()[(i, j)])),
                    );
                    log_determinants.push(-invert(&mut covariances[start..], missing.len()));
                    regress(normal, rows, run.clone(), missing, &covariances[start..], filled);
                }
                complete(&rows.with_cells(filled), out);
                let mut rest = &covariances[..];
                for ((run, columns), log_determinant) in runs.iter().zip(log_determinants) {
                    let covariance;
                    (covariance, rest) = rest.split_at(columns.len().pow(2));
                    correct(Gap::Run { rows: run.clone(), columns, covariance, log_determinant }, out);
                }
            },
        );
    });
}

/// Adds −C Λₘₒ (xₒ − μₒ) to the missing cells of one run.
fn regress<F: Real>(
    normal: &Normal,
    rows: &Block<F>,
    run: Range<usize>,
    missing: &[usize],
    covariance: &[f64],
    filled: &mut [F],
) {
    let (inverse, n) = (normal.inverse(), rows.n_rows());
    em_core::vectorized!(_ => for (&target, covariance) in missing.iter().zip(covariance.chunks_exact(missing.len())) {
        let out = &mut filled[target * n..][run.clone()];
        for (column, cells) in rows.columns().enumerate().filter(|(_, cells)| !cells[run.start].is_nan()) {
            let slope = F::of(-missing.iter().zip(covariance).map(|(&i, c)| c * inverse[(i, column)]).sum::<f64>());
            let mean = normal.mean.get::<F>()[column];
            for (out, &x) in out.iter_mut().zip(&cells[run.clone()]) {
                *out += slope * (x - mean);
            }
        }
    });
}

/// Inverts a small positive definite matrix in place, by Gauss–Jordan steps, which unlike a library
/// call allocate nothing. Returns ln of its determinant.
fn invert(matrix: &mut [f64], size: usize) -> f64 {
    let mut log_determinant = 0.0;
    for p in 0..size {
        let pivot = std::mem::replace(&mut matrix[p * size + p], 1.0);
        log_determinant += pivot.ln();
        matrix[p * size..][..size].iter_mut().for_each(|entry| *entry /= pivot);
        for i in (0..size).filter(|&i| i != p) {
            let factor = std::mem::take(&mut matrix[i * size + p]);
            (0..size).for_each(|j| matrix[i * size + j] -= factor * matrix[p * size + j]);
        }
    }
    log_determinant
}
