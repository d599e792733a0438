//! The vector code. Lanes run across rows, so one column is as efficient as many.
//!
//! `distances` and `moments` serve one component, about its own mean, and are always accurate. The
//! kernels that `choose` picks from share work between components where that costs few digits.

mod diagonals;
mod distances;
mod ellipsoids;
mod features;
mod gaps;
mod moments;
mod pairs;
mod projections;
mod quadratics;
mod screen;
mod tied;
mod tiles;
mod wide;

pub use distances::pack_whitening;
use em_core::kernel::{Kernel, Separate};
use em_core::{Block, Real};
pub use projections::{Cross, Projection, pack_panels};

use crate::Normal;
use crate::missing::Correction;

/// The ways into the kernels, in one precision.
pub struct Routines<F> {
    /// Writes offset + factor × each row's squared Mahalanobis distance.
    pub distances: fn(&Normal, &Block<F>, [f64; 2], &mut [F]),
    /// Adds the weighted moments about the mean.
    pub moments: fn(&Normal, &Block<F>, &[F], &mut [f64]),
    /// Moves missing cells from their means to their conditional means.
    pub regress: fn(&Normal, &Block<F>, &mut [F], Correction<F>),
    pub project: fn(&Block<F>, &mut [Projection<F>]),
    pub cross: fn(&Block<F>, &mut [Cross<F>]),
    pub choose: for<'a> fn(&[&'a Normal]) -> Box<dyn Kernel<F> + 'a>,
}

impl<F: Real> Routines<F> {
    const ALL: Self = Self {
        distances: distances::distances,
        moments: moments::moments,
        regress: gaps::regress,
        project: projections::project,
        cross: projections::cross,
        choose,
    };

    #[inline]
    pub fn get() -> &'static Self {
        static NARROW: Routines<f32> = Routines::ALL;
        static WIDE: Routines<f64> = Routines::ALL;
        em_core::simd::compiled_once(&NARROW, &WIDE)
    }
}

/// The fastest kernel for `normals`.
fn choose<'a, F: Real>(normals: &[&'a Normal]) -> Box<dyn Kernel<F> + 'a> {
    if normals.len() >= screen::FEWEST { Box::new(screen::Screened::new(normals)) } else { dense(normals) }
}

/// The fastest kernel that evaluates every component on every row.
fn dense<'a, F: Real>(normals: &[&'a Normal]) -> Box<dyn Kernel<F> + 'a> {
    if let Some(kernel) = diagonals::Diagonals::new(normals) {
        Box::new(kernel)
    } else if let Some(kernel) = tied::Tied::new(normals) {
        Box::new(kernel)
    } else if let Some(kernel) = ellipsoids::Ellipsoids::new(normals) {
        Box::new(kernel)
    } else if let Some(kernel) = wide::Wide::new(normals) {
        Box::new(kernel)
    } else {
        Box::new(Separate::new(normals))
    }
}

/// The largest term, in standard deviations, that may cancel in a whitened cell. It costs three
/// digits in `f64`, and one in `f32`.
fn farthest<F>() -> f64 {
    if size_of::<F>() == size_of::<f64>() { 1e3 } else { 16.0 }
}

/// The average of the means, rounded to the precision of the rows.
fn centre<F: Real>(normals: &[&Normal]) -> Vec<f64> {
    let mut sums = vec![0.0; normals[0].mean.len()];
    for normal in normals {
        sums.iter_mut().zip(normal.mean()).for_each(|(sum, mean)| *sum += mean);
    }
    sums.into_iter().map(|sum| F::of(sum / normals.len() as f64).wide()).collect()
}
