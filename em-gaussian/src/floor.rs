//! What happens when a component collapses.
//!
//! Nothing is added to a regular covariance. Once a column's variance given the earlier columns
//! has all but vanished, it is held at h²/2π, where h is the column's resolution: the density of a
//! repeated value is then 1/h, as if it were spread over one step of the rounding. In terms of
//! regressions on earlier columns the likelihood separates, so the held M-step is still exact.

use std::f64::consts::TAU;

use em_core::Degenerate;
use nalgebra::DMatrix;

use crate::columns::Columns;
use crate::{Covariance, Normal};

pub const SINGULAR: Degenerate = Degenerate("a covariance became singular");

/// The share of a column's variance below which its conditional variance is mostly rounding error.
pub fn numerical(epsilon: f64) -> f64 {
    epsilon.cbrt().powi(2)
}

/// Decides when a component of some data has collapsed.
pub struct Floor<'a> {
    pub columns: &'a Columns,
    pub epsilon: f64,
    /// [`numerical`] of `epsilon`.
    pub numerical: f64,
    /// The observations behind the covariance.
    pub rows: f64,
}

impl Floor<'_> {
    /// The floor for a column with this `pivot`, if under a hundredth of a row differs from the rest.
    fn engaged(&self, column: usize, pivot: f64, variance: f64, mean: f64) -> Option<f64> {
        let (step, ulp) = (self.columns.resolution[column].powi(2), (self.epsilon * mean).powi(2));
        let collapsed = pivot * self.rows.max(1.0) <= 0.01 * step
            || pivot <= self.numerical * variance
            || pivot <= 0.01 * ulp;
        collapsed.then(|| (step / TAU).max(30.0 * self.numerical * variance).max(ulp))
    }

    /// The component with these parameters, held at its old `floors` and at any new ones.
    pub fn build(
        &self,
        mean: Vec<f64>,
        covariance: Covariance,
        floors: &[f64],
        may_hold: bool,
    ) -> Result<Normal, Degenerate> {
        let regular = |normal: &Normal| {
            let engaged = |&i: &usize| {
                self.engaged(i, normal.pivot(i), normal.covariance.get(i, i), normal.mean[i]).is_some()
            };
            floors.is_empty() && !self.columns.free.iter().any(engaged)
        };
        let (mean, mut covariance) = match Normal::factor(mean, covariance) {
            Ok(normal) if regular(&normal) => return Ok(normal),
            _ if !may_hold => return Err(SINGULAR),
            Ok(normal) => (normal.mean.to_vec(), normal.covariance),
            Err(parts) => parts,
        };
        let mut floors = if floors.is_empty() { vec![0.0; mean.len()] } else { floors.to_vec() };
        let mut hold = |column: usize, pivot: f64, variance: f64| {
            let floor = &mut floors[column];
            // A floor lets go only well above itself, or a component could cycle through it.
            if pivot > 4.0 * *floor || *floor == 0.0 {
                let is_free = self.columns.free.binary_search(&column).is_ok();
                *floor =
                    self.engaged(column, pivot, variance, mean[column]).filter(|_| is_free).unwrap_or(0.0);
            }
            pivot.max(*floor)
        };
        match &mut covariance {
            Covariance::Full(matrix) => self.hold_pivots(matrix, hold),
            Covariance::Diagonal(variances) => {
                variances.iter_mut().enumerate().for_each(|(i, variance)| *variance = hold(i, *variance, 0.0))
            }
            // One variance serves every column, so the finest column sets its floor.
            Covariance::Spherical(variance) => {
                let finest = (0..mean.len())
                    .min_by(|&a, &b| self.columns.resolution[a].total_cmp(&self.columns.resolution[b]));
                *variance = hold(finest.ok_or(SINGULAR)?, *variance, 0.0);
            }
        }
        let mut normal = Normal::factor(mean, covariance).map_err(|_| SINGULAR)?;
        if floors.iter().any(|&floor| floor > 0.0) {
            normal.floors = floors;
        }
        Ok(normal)
    }

    /// With Σ = L D Lᵀ and L of unit diagonal, replaces each pivot of D by what `hold` makes of it.
    fn hold_pivots(&self, matrix: &mut DMatrix<f64>, mut hold: impl FnMut(usize, f64, f64) -> f64) {
        let (d, variances) = (matrix.nrows(), matrix.diagonal());
        let mut rest = matrix.clone();
        for i in 0..d {
            let pivot = rest[(i, i)];
            let held = hold(i, pivot, variances[i].abs());
            // Slopes on a residual that is all rounding error mean nothing.
            let informative = pivot > self.numerical * variances[i].abs() && pivot > 1e-12 * held;
            let slopes = nalgebra::DVector::from_fn(d, |j, _| match j {
                _ if j == i => 1.0,
                _ if j > i && informative => rest[(j, i)] / pivot,
                _ => 0.0,
            });
            rest.ger(-pivot, &slopes, &slopes, 1.0);
            matrix.ger(held - pivot, &slopes, &slopes, 1.0);
        }
        matrix.fill_upper_triangle_with_lower_triangle();
    }
}
