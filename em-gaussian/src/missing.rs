//! The exact E-step for rows with missing cells.
//!
//! With Λ = Σ⁻¹, the missing part m of a row given its observed part o is Gaussian, with covariance
//! C = Λₘₘ⁻¹ and mean μₘ − C Λₘₒ (xₒ − μₒ). Filled with that mean, the row has the Mahalanobis
//! distance of its observed part. So the complete kernels serve, with two corrections: the density
//! is divided by the conditional's peak, and the second moments gain C.

use std::f64::consts::TAU;

use em_core::simd::{self, Scratch};
use em_core::{Block, Real};

use crate::kernels::Routines;
use crate::{Normal, sums};

/// What is to be added for the uncertainty of the missing cells.
pub enum Correction<'a, F> {
    None,
    /// To each row's log-density: −ln of the conditional's peak.
    Widths(&'a mut [F]),
    /// To the second moments: each row's C × its weight.
    Covariances {
        weights: &'a [F],
        sums: &'a mut [f64],
    },
}

/// The cells of `rows`, with each missing one at its conditional mean.
pub fn fill<F: Real>(normal: &Normal, rows: &Block<F>, mut correction: Correction<F>) -> Scratch<F> {
    let mut filled = Scratch::new(rows.cells().len());
    for ((filled, cells), &mean) in
        filled.chunks_exact_mut(rows.n_rows()).zip(rows.columns()).zip(normal.mean.get())
    {
        simd::map(filled, cells, move |_, x| if x.is_nan() { mean } else { x });
    }
    if normal.covariance.is_full() {
        (Routines::get().regress)(normal, rows, &mut filled, correction);
        return filled;
    }
    // Independent columns keep their means and variances.
    for (column, cells) in rows.columns().enumerate() {
        let variance = normal.covariance.get(column, column);
        match &mut correction {
            Correction::None => {}
            Correction::Widths(out) => {
                let width = F::of(0.5 * (TAU * variance).ln());
                simd::map(out, cells, move |sum, x| if x.is_nan() { sum + width } else { sum });
            }
            Correction::Covariances { weights, sums } => simd::with_scratch(cells.len(), |lost| {
                simd::map(lost, cells, |_, x| if x.is_nan() { F::one() } else { F::zero() });
                sums[sums::second(normal, column, column)] += variance * simd::dot(lost, weights);
            }),
        }
    }
    filled
}
