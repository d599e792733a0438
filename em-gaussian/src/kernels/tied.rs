//! Components that share a full covariance, for the price of one.
//!
//! Each log-density is that of a common component at the centre, plus a linear function of the row.
//! The total scatter is that of all rows about the centre, less what the means explain.

use em_core::kernel::{Kernel, Separate, Stretch};
use em_core::{BLOCK_ROWS, Block, MixtureComponent, Real, Result, simd};
use nalgebra::DVector;

use super::features::FeatureSums;
use super::quadratics::{Quadratics, Squares};
use crate::{Normal, sums};

pub struct Tied<'a, F> {
    separate: Separate<'a, Normal>,
    common: Normal,
    /// The log-densities less that of `common`.
    slopes: Quadratics<F>,
}

impl<'a, F: Real> Tied<'a, F> {
    /// `None` unless `normals` have one covariance, and enough columns and components to gain by it.
    pub fn new(normals: &[&'a Normal]) -> Option<Self> {
        let (first, d) = (normals[0], normals[0].mean.len());
        let is_shared = || normals[1..].iter().all(|normal| normal.covariance == first.covariance);
        if !first.covariance.is_full() || d < 4 || normals.len() * d < 12 || normals.len() < 2 || !is_shared()
        {
            return None;
        }
        let slopes = Quadratics::near_centre(normals, Squares::None, |normal, frame, coefficients| {
            let offset = DVector::from_fn(d, |i, _| normal.mean[i] - frame.centre[i]);
            let whitened = &normal.whitening * &offset;
            // The second part counts the terms that strong correlations cancel.
            let mut distance = whitened.norm_squared();
            for (i, column) in normal.whitening.column_iter().enumerate() {
                coefficients[i] = column.dot(&whitened) / frame.scale[i];
                distance += column.norm_squared() * offset[i] * offset[i];
            }
            (-0.5 * whitened.norm_squared(), distance)
        })?;
        Some(Self {
            separate: Separate::new(normals),
            common: first.moved_to(slopes.frame.centre.clone()),
            slopes,
        })
    }

    /// Sets the statistics of the complete blocks ahead, with only the total scatter exact.
    fn expect_pooled(&mut self, stretch: &mut Stretch<F>) -> Result<()> {
        let all: Vec<usize> = (0..self.separate.components.len()).collect();
        let mut firsts = FeatureSums::new(all.len(), self.common.n_columns(), Squares::None);
        let mut total = vec![0.0; self.common.n_statistics()];
        for block in stretch.ahead().take_while(|block| !block.has_missing()) {
            let (weights, counts) = stretch.weigh(|out| self.log_densities(&block, out))?;
            firsts.add(&block, self.common.mean(), weights, counts, &all);
            let row_weights = &mut [F::zero(); BLOCK_ROWS][..block.n_rows()];
            weights
                .chunks_exact(block.n_rows())
                .for_each(|own| simd::map(row_weights, own, |sum, w| sum + w));
            self.common.accumulate(&block, row_weights, &mut total);
        }
        self.share_out(total, &firsts, stretch.offsets());
        Ok(())
    }

    /// Gives each component its own Σ w t, its count × Σ, and its mixing weight's share of the scatter
    /// that is left. `total` holds the statistics of all rows about the centre.
    fn share_out(&mut self, mut total: Vec<f64>, firsts: &FeatureSums, log_weights: &[f64]) {
        let (Separate { components, sums }, common) = (&mut self.separate, &self.common);
        let (d, width) = (common.mean.len(), total.len());
        let covariance: Vec<f64> =
            (0..d).flat_map(|i| (0..=i).map(move |j| common.covariance.get(j, i))).collect();
        let mut moved = vec![0.0; width];
        for ((normal, first), sums) in components.iter().zip(firsts.iter()).zip(sums.chunks_exact_mut(width))
        {
            moved[..d].copy_from_slice(&first[1..=d]);
            moved[d..].fill(0.0);
            sums::rebase(normal, &common.mean, &normal.mean, first[0], &mut moved);
            sums[..d].copy_from_slice(&moved[..d]);
            for (at, covariance) in (d..).zip(&covariance) {
                sums[at] = first[0] * covariance;
                total[at] += moved[at] - sums[at];
            }
        }
        for (share, sums) in log_weights.iter().map(|x| x.exp()).zip(sums.chunks_exact_mut(width)) {
            simd::map(&mut sums[d..], &total[d..], |sum, left| sum + share * left);
        }
    }
}

impl<F: Real> Kernel<F> for Tied<'_, F> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        if rows.has_missing() {
            return self.separate.log_densities(rows, out);
        }
        let common = &mut [F::zero(); BLOCK_ROWS][..rows.n_rows()];
        self.common.log_density(rows, common);
        self.slopes.evaluate(rows, out);
        out.chunks_exact_mut(rows.n_rows())
            .for_each(|own| simd::map(own, common, |own, common| own + common));
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        self.separate.accumulate(rows, weights, counts);
    }

    fn expect(mut self: Box<Self>, stretch: &mut Stretch<F>) -> Result<Vec<f64>> {
        if stretch.may_pool() {
            self.expect_pooled(stretch)?;
        }
        stretch.complete(&mut *self)?;
        Ok(self.finish())
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        self.separate.sums
    }
}
