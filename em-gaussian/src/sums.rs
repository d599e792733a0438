//! The algebra of a component's statistics. They are Σ w t, then either Σ w t² or the lower
//! triangle of Σ w t tᵀ row by row, with t = x − μ.

use std::f64::consts::FRAC_1_SQRT_2;

use nalgebra::DMatrix;

use crate::Normal;

/// The number of entries in the first `rows` rows of a lower triangle.
pub fn triangle(rows: usize) -> usize {
    rows * (rows + 1) / 2
}

/// Where the second moment of columns `i` ≥ `j` lies among the statistics of `normal`.
#[inline]
pub fn second(normal: &Normal, i: usize, j: usize) -> usize {
    normal.mean.len() + if normal.covariance.is_full() { triangle(i) + j } else { i }
}

/// A weighted mean, and the scatter Σ w (x − mean)(x − mean)ᵀ: a matrix, or its diagonal as a column.
pub struct Moments {
    pub mean: Vec<f64>,
    pub scatter: DMatrix<f64>,
}

impl Moments {
    /// The moments of rows of total weight `mass`. With the working `epsilon`, each variance is
    /// raised by its own rounding error, which vanishes as the mean settles; a long move of the
    /// mean then cannot pass for a collapse.
    pub fn new(normal: &Normal, mass: f64, sums: &[f64], full: bool, epsilon: Option<f64>) -> Self {
        let shift = |i: usize| sums[i] / mass;
        let mut scatter = scatter(normal, sums, full);
        let (d, kept) = (normal.mean.len(), 1.0 - 16.0 * epsilon.unwrap_or(0.0));
        for i in 0..d {
            scatter[(i, if full { i } else { 0 })] -= kept * sums[i] * shift(i);
            for j in (0..i).filter(|_| full) {
                scatter[(i, j)] -= sums[i] * shift(j);
                scatter[(j, i)] = scatter[(i, j)];
            }
        }
        Self { mean: (0..d).map(|i| normal.mean[i] + shift(i)).collect(), scatter }
    }

    /// The moments when the mean stays where it is.
    pub fn about_own_mean(normal: &Normal, sums: &[f64], full: bool) -> Self {
        Self { mean: normal.mean.to_vec(), scatter: scatter(normal, sums, full) }
    }
}

/// The second moments as a matrix, or its diagonal as a column.
fn scatter(normal: &Normal, sums: &[f64], full: bool) -> DMatrix<f64> {
    let d = normal.mean.len();
    let entry = |i: usize, j: usize| {
        sums[if full { second(normal, i.max(j), i.min(j)) } else { second(normal, i, i) }]
    };
    DMatrix::from_fn(d, if full { d } else { 1 }, entry)
}

/// Moves the origin of `sums` of `normal` from `from` to `to`: t becomes t + δ.
pub fn rebase(normal: &Normal, from: &[f64], to: &[f64], mass: f64, sums: &mut [f64]) {
    let delta = |i: usize| from[i] - to[i];
    for i in (0..to.len()).rev() {
        let moved = sums[i] + mass * delta(i);
        for j in if normal.covariance.is_full() { 0 } else { i }..=i {
            sums[second(normal, i, j)] += moved * delta(j) + delta(i) * sums[j];
        }
        sums[i] = moved;
    }
}

/// Whitens a change in the statistics. Of whitened rows z, each zᵢ and zᵢzⱼ has variance 1, and zᵢ² has 2.
pub fn standardize(normal: &Normal, change: &mut [f64]) {
    let d = normal.mean.len();
    if !normal.covariance.is_full() {
        for (i, precision) in normal.precision.iter().enumerate() {
            change[i] *= precision.sqrt();
            change[d + i] *= precision * FRAC_1_SQRT_2;
        }
        return;
    }
    let whitening = &normal.whitening;
    let scatter = scatter(normal, change, true);
    let scatter = whitening * (whitening * scatter).transpose();
    for i in (0..d).rev() {
        change[i] = (0..=i).map(|j| whitening[(i, j)] * change[j]).sum();
        for j in 0..=i {
            change[second(normal, i, j)] = scatter[(i, j)] * if i == j { FRAC_1_SQRT_2 } else { 1.0 };
        }
    }
}
