//! Many wide diagonal components at once.
//!
//! With u the row about one common centre, every log-density is linear in (u, u²), and the
//! statistics are sums of the same features: two matrix products. That form cancels when a
//! component is far from the centre for its width, so it is used only where few digits are lost.
//! When rows have weight in few components, the product runs in `f32` just to find those, and they
//! are then computed exactly.

use em_core::kernel::{Kernel, Separate, accumulate_sparse};
use em_core::simd::{self, Coefficients, Simd, SimdBase, Vector, store, with_scratch};
use em_core::{BLOCK_ROWS, Block, Real, for_tiles, vectorized};

use super::tiles::{PANEL, combine, dots, spaced, tile_len};
use crate::{Covariance, Normal, sums};

/// The squared distance from the centre up to which a product in `f64` keeps ten digits, and one in
/// `f32` is good enough to screen with.
const FARTHEST: f64 = 1e5;

pub struct Diagonals<'a> {
    /// Serves the blocks and components that the products do not.
    separate: Separate<'a, Normal>,
    /// u = (x − centre) × scale. The centre is exact in the rows' precision.
    centre: Vec<f64>,
    scale: Vec<f64>,
    /// Whether the squares enter the densities only by their sum.
    spherical: bool,
    /// For each panel of components, the coefficients of 1, of each u and of the squares.
    coefficients: Coefficients,
    /// The largest squared distance of a mean from the centre, in its own standard deviations.
    spread: f64,
    screening: bool,
    /// The components and rows that passed the screen in this block; empty if it had none.
    near: Vec<(usize, usize)>,
    /// For each component, Σ w u and Σ w u² of each column, then Σ w.
    about_centre: Vec<f64>,
}

impl<'a> Diagonals<'a> {
    pub fn new<F: Real>(normals: &[&'a Normal]) -> Self {
        let (k, d) = (normals.len(), normals[0].mean.len());
        let centre: Vec<f64> = (0..d)
            .map(|i| F::of(normals.iter().map(|normal| normal.mean[i]).sum::<f64>() / k as f64).wide())
            .collect();
        let scale: Vec<f64> =
            normals[0].precision.iter().map(|precision| F::of(precision.sqrt()).wide()).collect();
        let variance: Vec<f64> = scale.iter().map(|scale| (scale * scale).recip()).collect();
        let spherical = normals.iter().all(|normal| matches!(normal.covariance, Covariance::Spherical(_)));
        let width = 1 + d + if spherical { 1 } else { d };
        let (mut coefficients, mut spread) = (vec![0.0; k.next_multiple_of(PANEL) * width], 0.0);
        for (j, normal) in normals.iter().enumerate() {
            let (own, mut distance) = (&mut coefficients[j / PANEL * PANEL * width + j % PANEL..], 0.0);
            for i in 0..d {
                let (offset, precision) =
                    ((normal.mean[i] - centre[i]) * scale[i], normal.precision[i] * variance[i]);
                own[PANEL * (1 + i)] = precision * offset;
                own[PANEL * (1 + d + if spherical { 0 } else { i })] = -0.5 * precision;
                // A width far from the first component's would leave the range of `f32`.
                distance += if (1e-12..1e12).contains(&precision) {
                    precision * offset * offset
                } else {
                    f64::INFINITY
                };
            }
            own[0] = normal.log_peak - 0.5 * distance;
            spread = f64::max(spread, distance);
        }
        Self {
            separate: Separate::new(normals),
            centre,
            scale,
            spherical,
            coefficients: coefficients.into(),
            spread,
            screening: k >= 16 && spread <= FARTHEST,
            near: Vec::new(),
            about_centre: vec![0.0; k * (2 * d + 1)],
        }
    }

    /// Whether the products in the precision `F` may stand for the exact sums.
    fn is_accurate<F: Real>(&self, rows: &Block<F>) -> bool {
        let farthest =
            if size_of::<F>() == size_of::<f64>() { FARTHEST } else { 8.0 * rows.n_columns() as f64 };
        self.spread <= farthest && !rows.has_missing()
    }

    /// Writes every log-density by a product in the precision `G`.
    fn multiply<F: Real, G: Real>(&self, rows: &Block<F>, out: &mut [G]) {
        with_scratch(
            tile_len::<G>(2 * rows.n_columns() + 1),
            |tile| vectorized!(simd => self.multiply_with(simd, rows, tile, out)),
        );
    }

    #[inline(always)]
    fn multiply_with<F: Real, G: Real, S: Simd>(
        &self,
        simd: S,
        rows: &Block<F>,
        tile: &mut [G],
        out: &mut [G],
    ) {
        let (lanes, n, d, k) =
            (Vector::<G, S>::LEN, rows.n_rows(), rows.n_columns(), self.separate.components.len());
        let width = 1 + d + if self.spherical { 1 } else { d };
        for_tiles!(n, lanes, 4, |at, N| {
            let len = N * lanes;
            let (ones, rest) = tile[..width * len].split_at_mut(len);
            let (linear, squares) = rest.split_at_mut(d * len);
            ones.fill(G::one());
            squares[..len].fill(G::zero());
            for (i, u) in linear.chunks_exact_mut(len).enumerate() {
                let (centre, scale, cells) =
                    (F::of(self.centre[i]), F::of(self.scale[i]), &rows.cells()[i * n + at..][..len]);
                let mut vectors = [simd::splat(simd, G::zero()); N];
                for (v, vector) in vectors.iter_mut().enumerate() {
                    *vector = Vector::<G, S>::from_fn(
                        simd,
                        #[inline(always)]
                        |lane| G::of(((cells[v * lanes + lane] - centre) * scale).wide()),
                    );
                }
                store::<N, G, S>(vectors, u);
                let square = &mut squares[if self.spherical { 0 } else { i * len }..];
                let before = if self.spherical {
                    simd::load::<N, G, S>(simd, square)
                } else {
                    [simd::splat(simd, G::zero()); N]
                };
                for v in 0..N {
                    vectors[v] = vectors[v] * vectors[v] + before[v];
                }
                store::<N, G, S>(vectors, square);
            }
            for (index, panel) in self.coefficients.get::<G>().chunks_exact(PANEL * width).enumerate() {
                let densities = combine::<N, PANEL, G, S>(simd, tile, panel);
                for (i, densities) in densities.into_iter().enumerate() {
                    if PANEL * index + i < k {
                        store::<N, G, S>(densities, &mut out[(PANEL * index + i) * n + at..]);
                    }
                }
            }
        });
    }

    /// Lists in `near` the densities that may come within `margin` of their row's top. Gives up, and
    /// returns false, if too many do.
    fn screen<F: Real>(&mut self, rows: &Block<F>, offsets: &[f64], margin: f64, rough: &mut [f32]) -> bool {
        let n = rows.n_rows();
        self.multiply(rows, rough);
        let mut least = [f32::NEG_INFINITY; BLOCK_ROWS];
        for (rough, &offset) in rough.chunks_exact(n).zip(offsets) {
            simd::map(&mut least, rough, |top, density| {
                if density + offset as f32 > top { density + offset as f32 } else { top }
            });
        }
        // The slack covers the product's rounding, which grows with the size of its terms.
        let error = 4e-7 * (rows.n_columns() as f32 + 8.0);
        let slack = margin as f32
            + error * (8.0 * self.spread as f32 + 2.0 * self.separate.components[0].log_peak.abs() as f32);
        least.iter_mut().for_each(|top| *top -= slack + 4.0 * error * top.abs());

        let most = rough.len() / 12;
        for (j, (rough, &offset)) in rough.chunks_exact(n).zip(offsets).enumerate() {
            // A NaN, from a row that overflows `f32`, is not far.
            let is_far = |(density, least): (&f32, &f32)| density + (offset as f32) < *least;
            for (chunk, (rough, least)) in
                rough.as_chunks::<16>().0.iter().zip(least.as_chunks::<16>().0).enumerate()
            {
                if !rough.iter().zip(least).fold(true, |all, pair| all & is_far(pair)) {
                    self.near.extend(
                        (0..16)
                            .filter(|&at| !is_far((&rough[at], &least[at])))
                            .map(|at| (j, 16 * chunk + at)),
                    );
                }
            }
            if self.near.len() > most {
                return false;
            }
        }
        true
    }

    /// Adds the sums about the centre for the `dense` components, two columns at a time.
    #[inline(always)]
    fn sum_with<F: Real, S: Simd>(
        &mut self,
        simd: S,
        rows: &Block<F>,
        weights: &[F],
        dense: &[usize],
        scratch: &mut [F],
    ) {
        let (n, d) = (rows.n_rows(), rows.n_columns());
        for first in (0..d).step_by(2) {
            for (i, features) in (first..d).zip(scratch.chunks_exact_mut(2 * spaced::<F>(n))) {
                let (centre, (linear, squares)) =
                    (F::of(self.centre[i]), features.split_at_mut(spaced::<F>(n)));
                for ((u, square), &x) in linear.iter_mut().zip(squares).zip(rows.column(i)) {
                    (*u, *square) = (x - centre, (x - centre) * (x - centre));
                }
            }
            // A last lone column, or a short last panel, is padded with repeats whose results are dropped.
            let features = [0, 1, 2, 3].map(|at| &scratch[at % (2 * (d - first)) * spaced::<F>(n)..]);
            for panel in dense.chunks(PANEL) {
                let own = [0, 1, 2].map(|at| &weights[panel[at.min(panel.len() - 1)] * n..]);
                for (&j, totals) in panel.iter().zip(dots::<4, F, S>(simd, n, own, features)) {
                    let sums = &mut self.about_centre[j * (2 * d + 1)..][2 * first..2 * d];
                    sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum += total.wide());
                }
            }
        }
    }
}

/// x − μ for one row.
#[inline(always)]
fn offsets_of<'a, F: Real>(
    normal: &'a Normal,
    rows: &Block<'a, F>,
    row: usize,
) -> impl Iterator<Item = f64> + use<'a, F> {
    let (cells, n) = (&rows.cells()[row..], rows.n_rows());
    normal.mean.iter().enumerate().map(move |(i, mean)| cells[i * n].wide() - mean)
}

impl<F: Real> Kernel<F> for Diagonals<'_> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        self.near.clear();
        if self.is_accurate(rows) { self.multiply(rows, out) } else { self.separate.log_densities(rows, out) }
    }

    fn leading_log_densities(&mut self, rows: &Block<F>, offsets: &[f64], margin: f64, out: &mut [F]) {
        self.near.clear();
        let applies = self.screening && !rows.has_missing() && rows.n_rows().is_multiple_of(16);
        if applies {
            self.screening = with_scratch(out.len(), |rough| self.screen(rows, offsets, margin, rough));
        }
        if !applies || !self.screening {
            return self.log_densities(rows, out);
        }
        out.fill(F::neg_infinity());
        for &(j, row) in &self.near {
            let (normal, mut distance) = (self.separate.components[j], 0.0);
            for (t, precision) in offsets_of(normal, rows, row).zip(&normal.precision[..]) {
                distance += t * t * precision;
            }
            out[j * rows.n_rows() + row] = F::of(normal.log_peak - 0.5 * distance);
        }
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        let (n, d, mut dense) = (rows.n_rows(), rows.n_columns(), Vec::new());
        for &(j, row) in &self.near {
            let (weight, (ones, twos)) =
                (weights[j * n + row].wide(), self.separate.sums[2 * d * j..].split_at_mut(d));
            for ((t, one), two) in offsets_of(self.separate.components[j], rows, row).zip(ones).zip(twos) {
                (*one, *two) = (*one + weight * t, *two + weight * t * t);
            }
        }
        if !self.near.is_empty() {
            return;
        }
        if !self.is_accurate(rows) {
            return self.separate.accumulate(rows, weights, counts);
        }
        for (j, (&normal, sums)) in
            self.separate.components.iter().zip(self.separate.sums.chunks_exact_mut(2 * d)).enumerate()
        {
            if counts[j] > 0.0 && !accumulate_sparse(normal, rows, &weights[j * n..][..n], sums) {
                self.about_centre[j * (2 * d + 1) + 2 * d] += counts[j];
                dense.push(j);
            }
        }
        if !dense.is_empty() {
            with_scratch(
                4 * spaced::<F>(n),
                |scratch| vectorized!(simd => self.sum_with(simd, rows, weights, &dense, scratch)),
            );
        }
    }

    fn finish(mut self: Box<Self>) -> Vec<f64> {
        let d = self.centre.len();
        let each = self.separate.components.iter().zip(self.separate.sums.chunks_exact_mut(2 * d));
        for ((normal, total), raw) in
            each.zip(self.about_centre.chunks_exact(2 * d + 1)).filter(|(_, raw)| raw[2 * d] > 0.0)
        {
            let mut part: Vec<f64> = (0..2 * d).map(|at| raw[2 * (at % d) + at / d]).collect();
            sums::rebase(normal, &self.centre, &normal.mean, raw[2 * d], &mut part);
            simd::map(total, &part, |total, part| total + part);
        }
        self.separate.sums
    }
}
