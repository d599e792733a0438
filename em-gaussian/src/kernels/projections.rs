//! The two products of a factor analyser: its rows onto its factors, and its columns with the factors.

use em_core::simd::{Scratch, Simd, SimdBase, SimdFloat, Vector, load, splat, store};
use em_core::{Block, Real, for_tiles, vectorized};
use nalgebra::DMatrix;

use super::tiles::{PANEL, combine, dots, spaced, tile_len};
use crate::Normal;

/// The columns that are centred at once. A block is then read in order, and a tile stays in the first cache.
const CHUNK: usize = 32;

/// The columns that are multiplied by a panel of factors at once.
const BAND: usize = 4;

/// The columns of `matrix` in panels, as [`project`] reads them.
pub fn pack_panels(matrix: &DMatrix<f64>) -> Vec<f64> {
    let (d, q) = matrix.shape();
    let mut panels = vec![0.0; d * q.next_multiple_of(PANEL)];
    for (factor, column) in matrix.column_iter().enumerate() {
        let places = panels.iter_mut().skip(factor / PANEL * PANEL * d + factor % PANEL).step_by(PANEL);
        places.zip(column).for_each(|(place, &entry)| *place = entry);
    }
    panels
}

/// With t = x − μ of a `diagonal` Gaussian: a column of each row's Σ t² / variance, and then one of Pᵀ t for each
/// column of the matrix P in `panels`.
pub fn project<F: Real>(diagonal: &Normal, panels: &[F], rows: &Block<F>) -> Scratch<F> {
    let (n, d) = (rows.n_rows(), rows.n_columns());
    let mut out = Scratch::zeros(n * (1 + panels.len() / d.max(1)));
    let (squares, products) = out.split_at_mut(n);
    let mut tile = Scratch::new(tile_len::<F>(CHUNK));
    for first in (0..d).step_by(CHUNK) {
        let columns = first..d.min(first + CHUNK);
        let chunk = Chunk {
            rows: rows.select(columns.clone()),
            means: &diagonal.mean.get()[columns.clone()],
            precisions: &diagonal.precision.get()[columns],
            panels: panels[first * PANEL..].chunks(d * PANEL),
        };
        vectorized!(simd => chunk.add(simd, &mut tile, squares, products));
    }
    out
}

/// Some columns of a block, with their coefficients.
struct Chunk<'a, F> {
    rows: Block<'a, F>,
    means: &'a [F],
    precisions: &'a [F],
    panels: std::slice::Chunks<'a, F>,
}

impl<F: Real> Chunk<'_, F> {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, tile: &mut [F], squares: &mut [F], products: &mut [F]) {
        let (n, lanes) = (self.rows.n_rows(), Vector::<F, S>::LEN);
        for_tiles!(n, lanes, 4, |at, N| {
            let tile = &mut tile[..self.means.len() * N * lanes];
            let mut totals = load::<N, F, S>(simd, &squares[at..]);
            let columns = self.rows.columns().zip(tile.chunks_exact_mut(N * lanes));
            for ((column, centred), (&mean, &precision)) in
                columns.zip(self.means.iter().zip(self.precisions))
            {
                let mut t = load::<N, F, S>(simd, &column[at..]);
                for v in 0..N {
                    t[v] -= mean;
                    totals[v] = (t[v] * precision).mul_add(t[v], totals[v]);
                }
                store::<N, F, S>(t, centred);
            }
            store::<N, F, S>(totals, &mut squares[at..]);
            for (panel, products) in self.panels.clone().zip(products.chunks_exact_mut(PANEL * n)) {
                let parts = combine::<N, PANEL, F, S>(simd, [F::zero(); PANEL], tile, panel);
                for (i, part) in parts.iter().enumerate() {
                    let mut sums = load::<N, F, S>(simd, &products[i * n + at..]);
                    for v in 0..N {
                        sums[v] += part[v];
                    }
                    store::<N, F, S>(sums, &mut products[i * n + at..]);
                }
            }
        });
    }
}

/// With t = x − `means`, adds Σ w t, Σ w t², and then Σ v t for each further column v of `weights`. Its first is w.
pub fn cross<F: Real>(means: &[F], rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
    let mut centred = Scratch::zeros(BAND * spaced::<F>(rows.n_rows()));
    vectorized!(simd => cross_with(simd, means, rows, weights, &mut centred, sums));
}

#[inline(always)]
fn cross_with<F: Real, S: Simd>(
    simd: S,
    means: &[F],
    rows: &Block<F>,
    weights: &[F],
    centred: &mut [F],
    sums: &mut [f64],
) {
    let (n, d, lanes) = (rows.n_rows(), rows.n_columns(), Vector::<F, S>::LEN);
    let (stride, count) = (spaced::<F>(n), weights.len() / n);
    for first in (0..d).step_by(BAND) {
        let band = BAND.min(d - first);
        for (j, centred) in (first..first + band).zip(centred.chunks_exact_mut(stride)) {
            let mut total = splat(simd, F::zero());
            let cells = rows.column(j).chunks_exact(lanes).zip(weights.chunks_exact(lanes));
            for ((x, w), centred) in cells.zip(centred.chunks_exact_mut(lanes)) {
                let t = load::<1, F, S>(simd, x)[0] - means[j];
                total = (t * load::<1, F, S>(simd, w)[0]).mul_add(t, total);
                t.store_slice(centred);
            }
            sums[d + j] += total.reduce_sum().wide();
        }
        let right: [&[F]; BAND] = std::array::from_fn(|j| &centred[j * stride..]);
        for panel in (0..count).step_by(PANEL) {
            let left = std::array::from_fn(|i| &weights[(panel + i).min(count - 1) * n..]);
            for (v, totals) in (panel..count).zip(dots::<BAND, F, S>(simd, n, left, right)) {
                let sums = &mut sums[if v == 0 { 0 } else { (v + 1) * d } + first..][..band];
                sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum += total.wide());
            }
        }
    }
}
