//! Wide diagonal components, a few columns at a time, so that every component finds those in the cache.

use std::ops::Range;

use em_core::kernel::{Dense, Kernel, Separate};
use em_core::simd::{Lookahead, Simd, SimdBase, Vector};
use em_core::{Block, Real, vectorized};

use super::distances::add_diagonal_distances;
use super::moments::diagonal_moments;
use crate::Normal;

/// The columns of a stripe.
const WIDTH: usize = 8;

pub struct Stripes<'a>(Separate<'a, Normal>);

impl<'a> Stripes<'a> {
    /// `None` unless the components are diagonal and wide.
    pub fn new(normals: &[&'a Normal]) -> Option<Self> {
        (!normals[0].covariance.is_full() && normals[0].mean.len() > 2 * WIDTH)
            .then(|| Self(Separate::new(normals)))
    }
}

fn lanes<F: Real, S: Simd>(_: S) -> usize {
    Vector::<F, S>::LEN
}

fn stripes(d: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..d).step_by(WIDTH).map(move |first| first..d.min(first + WIDTH))
}

impl<F: Real> Kernel<F> for Stripes<'_> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        if rows.has_missing() {
            return self.0.log_densities(rows, out);
        }
        let tiles = vectorized!(simd => rows.n_rows() / (8 * lanes::<F, _>(simd)));
        let steps = rows.n_columns().div_ceil(WIDTH) * self.0.components.len() * tiles;
        let mut ahead = Lookahead::new(rows.cells(), 2 * WIDTH * rows.n_rows(), steps);
        for columns in stripes(rows.n_columns()) {
            for (normal, out) in self.0.components.iter().zip(out.chunks_exact_mut(rows.n_rows())) {
                add_diagonal_distances(
                    normal,
                    rows,
                    columns.clone(),
                    [normal.log_peak, -0.5].map(F::of),
                    &mut ahead,
                    out,
                );
            }
        }
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        if rows.has_missing() {
            return self.0.accumulate(rows, weights, counts);
        }
        let mut dense: Vec<_> = self.0.gather(rows, weights, counts).collect();
        // The last columns are the likeliest to be in the cache still.
        for columns in stripes(rows.n_columns()).rev() {
            for Dense { component, weights, sums, .. } in &mut dense {
                diagonal_moments(component, rows, columns.clone(), weights, sums);
            }
        }
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        self.0.sums
    }
}
