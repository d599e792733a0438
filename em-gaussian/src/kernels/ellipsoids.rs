//! Full covariances that centre each row once for all components.
//!
//! L⁻¹ (x − μ) = L⁻¹ (x − centre) + L⁻¹ (centre − μ), which loses the digits of the second term.

use em_core::kernel::{Dense, Kernel, Separate};
use em_core::{Block, Real};

use super::distances::{Whitener, whitened_distances};
use super::moments::Centred;
use super::tiles::PANEL;
use crate::Normal;

pub struct Ellipsoids<'a, F> {
    separate: Separate<'a, Normal>,
    centre: Vec<F>,
    /// L⁻¹ (centre − μ) of each component.
    shifts: Vec<F>,
}

impl<'a, F: Real> Ellipsoids<'a, F> {
    /// `None` unless the components are full, wide and near enough to each other.
    pub fn new(normals: &[&'a Normal]) -> Option<Self> {
        let d = normals[0].mean.len();
        if !normals[0].covariance.is_full() || d <= PANEL || normals.len() < 2 {
            return None;
        }
        let (centre, mut shifts) = (super::centre::<F>(normals), Vec::with_capacity(normals.len() * d));
        let mut sums = vec![[0.0; 2]; d];
        for normal in normals {
            sums.fill([0.0; 2]);
            for (j, column) in normal.whitening.as_slice().chunks_exact(d).enumerate() {
                for ([shift, size], entry) in sums[j..].iter_mut().zip(&column[j..]) {
                    let term = entry * (centre[j] - normal.mean[j]);
                    (*shift, *size) = (*shift + term, *size + term.abs());
                }
            }
            if !sums.iter().all(|[_, size]| *size <= super::farthest::<F>()) {
                return None;
            }
            shifts.extend(sums.iter().map(|&[shift, _]| F::of(shift)));
        }
        Some(Self {
            separate: Separate::new(normals),
            centre: centre.into_iter().map(F::of).collect(),
            shifts,
        })
    }
}

impl<F: Real> Kernel<F> for Ellipsoids<'_, F> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        if rows.has_missing() {
            return self.separate.log_densities(rows, out);
        }
        let each = self.separate.components.iter().zip(self.shifts.chunks_exact(self.centre.len()));
        let whiteners: Vec<_> = each
            .map(|(normal, shift)| Whitener {
                matrix: normal.precision.get(),
                shift,
                offset: F::of(normal.log_peak),
            })
            .collect();
        whitened_distances(&whiteners, &self.centre, F::of(-0.5), rows, out);
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        if rows.has_missing() {
            return self.separate.accumulate(rows, weights, counts);
        }
        let mut centred = None;
        for Dense { component, weights, sums, .. } in self.separate.gather(rows, weights, counts) {
            centred.get_or_insert_with(|| Centred::new(rows, &self.centre)).moments(component, weights, sums);
        }
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        self.separate.sums
    }
}
