//! Many diagonal or spherical components as two matrix products: with u the row about one common
//! centre, every log-density is linear in u and its squares, and the statistics are their sums.

use em_core::kernel::{Kernel, Separate, Stretch};
use em_core::{Block, Real, Result, simd};

use super::features::FeatureSums;
use super::quadratics::{Quadratics, Squares};
use crate::{Covariance, Normal, sums};

pub struct Diagonals<'a, F> {
    /// Serves the blocks and components that the products do not.
    separate: Separate<'a, Normal>,
    densities: Quadratics<F>,
    /// The squares that are summed.
    summed: Squares,
    about_centre: Option<FeatureSums>,
}

impl<'a, F: Real> Diagonals<'a, F> {
    /// `None` unless the products suit `normals`.
    pub fn new(normals: &[&'a Normal]) -> Option<Self> {
        let (k, d) = (normals.len(), normals[0].mean.len());
        let are_round = normals.iter().all(|normal| matches!(normal.covariance, Covariance::Spherical(_)));
        // With few components or columns, preparing the features costs more than they save.
        if normals[0].covariance.is_full() || d < 4 || k < if are_round { 3 } else { 8 } {
            return None;
        }
        let squares = if are_round { Squares::Sums(d) } else { Squares::Each };
        let densities = Quadratics::near_centre(normals, squares, |normal, frame, coefficients| {
            let ((linear, squares), mut distance) = (coefficients.split_at_mut(d), 0.0);
            for (i, (linear, scale)) in linear.iter_mut().zip(&frame.scale).enumerate() {
                let (offset, precision) =
                    ((normal.mean[i] - frame.centre[i]) * scale, normal.precision[i] / scale / scale);
                (*linear, squares[if are_round { 0 } else { i }]) = (precision * offset, -0.5 * precision);
                // A width far from the first component's would leave the range of `f32`.
                distance += if (1e-12..1e12).contains(&precision) { *linear * offset } else { f64::INFINITY };
            }
            (normal.log_peak - 0.5 * distance, distance)
        })?;
        Some(Self { separate: Separate::new(normals), densities, summed: Squares::Each, about_centre: None })
    }
}

impl<F: Real> Kernel<F> for Diagonals<'_, F> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        if rows.has_missing() {
            self.separate.log_densities(rows, out)
        } else {
            self.densities.evaluate(rows, out)
        }
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        if rows.has_missing() {
            return self.separate.accumulate(rows, weights, counts);
        }
        let dense: Vec<usize> =
            self.separate.gather(rows, weights, counts).map(|dense| dense.index).collect();
        if !dense.is_empty() {
            let empty = || FeatureSums::new(self.separate.components.len(), rows.n_columns(), self.summed);
            self.about_centre.get_or_insert_with(empty).add(
                rows,
                &self.densities.frame.centre,
                weights,
                counts,
                &dense,
            );
        }
    }

    fn expect(mut self: Box<Self>, stretch: &mut Stretch<F>) -> Result<Vec<f64>> {
        if stretch.may_pool() {
            self.summed = self.densities.squares;
        }
        stretch.complete(&mut *self)?;
        Ok(self.finish())
    }

    fn finish(mut self: Box<Self>) -> Vec<f64> {
        let centre = &self.densities.frame.centre;
        let (d, features) = (centre.len(), self.summed.features(centre.len()));
        let mut part = vec![0.0; 2 * d];
        let each = self.separate.components.iter().zip(self.separate.sums.chunks_exact_mut(2 * d));
        for ((normal, total), raw) in each.zip(self.about_centre.iter().flat_map(FeatureSums::iter)) {
            part[..features].copy_from_slice(&raw[1..=features]);
            part[features..].fill(0.0);
            sums::rebase(normal, centre, &normal.mean, raw[0], &mut part);
            total.iter_mut().zip(&part).for_each(|(total, part)| *total += part);
        }
        for total in self.separate.sums.chunks_exact_mut(2 * d).filter(|_| self.summed != Squares::Each) {
            let mean_square = simd::sum(&total[d..]) / d as f64;
            total[d..].fill(mean_square);
        }
        self.separate.sums
    }
}
