//! The vector code for complete rows. Lanes run across rows, so one column is as efficient as many.

mod distances;
mod moments;

pub use distances::{distances, pack_whitening};
use em_core::kernel::{Kernel, Separate, accumulate_sparse};
use em_core::{Block, Real};
pub use moments::moments;

use crate::Normal;

/// Wide diagonal components. Each cell takes part in little arithmetic, so a part of the block is
/// kept in the first-level cache while every component uses it.
pub struct Diagonals<'a>(pub Separate<'a, Normal>);

impl<F: Real> Kernel<F> for Diagonals<'_> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        if rows.has_missing() {
            return self.0.log_densities(rows, out);
        }
        distances::diagonal_densities(&self.0.components, rows, out);
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        if rows.has_missing() {
            return self.0.accumulate(rows, weights, counts);
        }
        let each = self
            .0
            .components
            .iter()
            .zip(weights.chunks_exact(rows.n_rows()))
            .zip(self.0.sums.chunks_exact_mut(2 * rows.n_columns()));
        let mut dense = Vec::new();
        for (((&normal, weights), sums), &count) in each.zip(counts) {
            if count > 0.0 && !accumulate_sparse(normal, rows, weights, sums) {
                dense.push((normal, weights, sums));
            }
        }
        moments::diagonal_moments(rows, &mut dense);
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        self.0.sums
    }
}
