//! The algebra of a component's statistics. They are Σ w t, then either Σ w t² or the lower
//! triangle of Σ w t tᵀ row by row, with t = x − μ.

use std::f64::consts::FRAC_1_SQRT_2;

use em_core::simd::Scratch;
use em_core::vectorized;
use nalgebra::DMatrix;

use crate::Normal;
use crate::factor::add_columns;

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
        let (d, kept) = (normal.mean.len(), 1.0 - 16.0 * epsilon.unwrap_or(0.0));
        let (mut scatter, mut mean) =
            (scatter(normal, sums, full), Vec::from_iter(sums[..d].iter().map(|sum| sum / mass)));
        for (i, &sum) in sums[..d].iter().enumerate() {
            let entries = scatter.as_mut_slice();
            entries[if full { i * d + i } else { i }] -= kept * sum * mean[i];
            for j in (0..i).take_while(|_| full) {
                entries[i * d + j] -= sum * mean[j];
                entries[j * d + i] = entries[i * d + j];
            }
        }
        mean.iter_mut().zip(normal.mean()).for_each(|(shift, old)| *shift += old);
        Self { mean, scatter }
    }

    /// The moments when the mean stays where it is.
    pub fn about_own_mean(normal: &Normal, sums: &[f64], full: bool) -> Self {
        Self { mean: normal.mean.to_vec(), scatter: scatter(normal, sums, full) }
    }
}

/// The second moments as a matrix, or its diagonal as a column.
fn scatter(normal: &Normal, sums: &[f64], full: bool) -> DMatrix<f64> {
    let d = normal.mean.len();
    if !full {
        return DMatrix::from_vec(d, 1, (0..d).map(|i| sums[second(normal, i, i)]).collect());
    }
    let mut entries = vec![0.0; d * d];
    for i in 0..d {
        let first = if normal.covariance.is_full() { 0 } else { i };
        for (j, &sum) in (first..=i).zip(&sums[second(normal, i, first)..]) {
            (entries[i * d + j], entries[j * d + i]) = (sum, sum);
        }
    }
    DMatrix::from_vec(d, d, entries)
}

/// Moves the origin of `sums` of `normal` from `from` to `to`: t becomes t + δ.
pub fn rebase(normal: &Normal, from: &[f64], to: &[f64], mass: f64, sums: &mut [f64]) {
    let (d, is_full) = (to.len(), normal.covariance.is_full());
    let (firsts, seconds) = sums.split_at_mut(d);
    for i in (0..d).rev() {
        let delta = from[i] - to[i];
        let moved = firsts[i] + mass * delta;
        let (start, columns) = if is_full { (triangle(i), 0..i + 1) } else { (i, i..i + 1) };
        let deltas = from[columns.clone()].iter().zip(&to[columns.clone()]).map(|(from, to)| from - to);
        for ((sum, other), first) in seconds[start..].iter_mut().zip(deltas).zip(&firsts[columns]) {
            *sum += moved * other + delta * first;
        }
        firsts[i] = moved;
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
    // With S = T + Tᵀ for the upper triangle T, W S Wᵀ = Y + Yᵀ for Y = (W T) Wᵀ.
    let whitening = normal.whitening.as_slice();
    let (firsts, seconds) = change.split_at_mut(d);
    let mut room = Scratch::zeros(2 * d * d + d);
    let (half, room) = room.split_at_mut(d * d);
    let (whole, whitened) = room.split_at_mut(d * d);
    vectorized!(_ => {
        for (j, column) in half.chunks_exact_mut(d).enumerate() {
            seconds[triangle(j) + j] *= 0.5;
            add_columns(column, whitening, d, j + 1, |p| seconds[triangle(j) + p]);
        }
        for (j, column) in whole.chunks_exact_mut(d).enumerate() {
            add_columns(column, half, d, j + 1, |p| whitening[p * d + j]);
        }
        add_columns(whitened, whitening, d, d, |p| firsts[p]);
    });
    firsts.copy_from_slice(whitened);
    for i in 0..d {
        let row = &mut seconds[triangle(i)..][..=i];
        row.iter_mut().enumerate().for_each(|(j, sum)| *sum = whole[i * d + j] + whole[j * d + i]);
        row[i] *= FRAC_1_SQRT_2;
    }
}
