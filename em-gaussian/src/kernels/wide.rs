//! A few wide diagonal components, some columns at a time, so that each finds those in the cache.
//!
//! (x − μ) / σ is one multiply-add, which loses the digits of μ / σ.

use std::ops::Range;

use em_core::kernel::{Dense, Kernel, Separate};
use em_core::simd::{Lookahead, Simd, SimdBase, SimdFloat, Vector, load, splat, store};
use em_core::{Block, Real, for_tiles, vectorized};

use super::moments::diagonal_moments;
use crate::Normal;

/// The columns that are taken at a time.
const WIDTH: usize = 8;

pub struct Wide<'a, F> {
    separate: Separate<'a, Normal>,
    /// For each component and column, a and b such that (a x + b)² = ½ ((x − μ) / σ)².
    lines: Vec<[F; 2]>,
}

impl<'a, F: Real> Wide<'a, F> {
    /// `None` unless the components are diagonal, wide and near enough to the origin.
    pub fn new(normals: &[&'a Normal]) -> Option<Self> {
        if normals[0].covariance.is_full() || normals[0].mean.len() < WIDTH {
            return None;
        }
        let columns = normals.iter().flat_map(|normal| normal.mean.iter().zip(&normal.precision[..]));
        let line = |(mean, precision): (&f64, &f64)| {
            let slope = F::of((0.5 * precision).sqrt());
            let intercept = -mean * slope.wide();
            (intercept.abs() <= super::farthest::<F>()).then_some([slope, F::of(intercept)])
        };
        Some(Self { lines: columns.map(line).collect::<Option<_>>()?, separate: Separate::new(normals) })
    }

    #[inline(always)]
    fn log_densities_with<S: Simd>(&self, simd: S, rows: &Block<F>, out: &mut [F]) {
        let (lanes, n, d, normals) =
            (Vector::<F, S>::LEN, rows.n_rows(), rows.n_columns(), &self.separate.components);
        let steps = d.div_ceil(WIDTH) * normals.len() * n / (8 * lanes);
        let mut ahead = Lookahead::new(rows.cells(), 2 * WIDTH * n, steps);
        for columns in column_groups(d) {
            let cells = rows.select(columns.clone()).cells();
            for (j, normal) in normals.iter().enumerate() {
                let (lines, out) = (&self.lines[j * d..][columns.clone()], &mut out[j * n..][..n]);
                for_tiles!(n, lanes, 8, |at, N| {
                    ahead.step();
                    let peak = [splat(simd, F::of(normal.log_peak)); N];
                    let mut densities =
                        if columns.start == 0 { peak } else { load::<N, F, S>(simd, &out[at..]) };
                    for (column, &[slope, intercept]) in lines.iter().enumerate() {
                        let x = load::<N, F, S>(simd, &cells[column * n + at..]);
                        for v in 0..N {
                            let z = x[v].mul_add(slope, intercept);
                            densities[v] = z.mul_add(-z, densities[v]);
                        }
                    }
                    store::<N, F, S>(densities, &mut out[at..]);
                });
            }
        }
    }
}

fn column_groups(d: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..d).step_by(WIDTH).map(move |first| first..d.min(first + WIDTH))
}

impl<F: Real> Kernel<F> for Wide<'_, F> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        if rows.has_missing() {
            return self.separate.log_densities(rows, out);
        }
        vectorized!(simd => self.log_densities_with(simd, rows, out));
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        if rows.has_missing() {
            return self.separate.accumulate(rows, weights, counts);
        }
        let mut dense: Vec<_> = self.separate.gather(rows, weights, counts).collect();
        // The last columns are the likeliest to be in the cache still.
        for columns in column_groups(rows.n_columns()).rev() {
            for Dense { component, weights, sums, .. } in &mut dense {
                diagonal_moments(component, rows, columns.clone(), weights, sums);
            }
        }
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        self.separate.sums
    }
}
