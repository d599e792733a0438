//! The M-step of a distribution that has no sufficient statistics.
//!
//! At parameters θ, let g be the gradient of a cell's log-density and H its curvature, any positive
//! definite stand-in for minus the Hessian. The statistics are H and Hθ + g, and the estimate H⁻¹(Hθ + g)
//! is Newton's step. They hold θ within them, so they need no `rebase`, and acceleration can extrapolate them.
//! The fit is the same for any H. One that is too large takes more passes, and one too small has its steps cut.
//!
//! ```
//! use em_core::univariate::{Values, newton};
//!
//! // One step finds the mean of a Gaussian of variance 1, from anywhere.
//! let (x, mean) = (Values::from_iter([3.0]), 10.0);
//! let statistics = newton::statistics([mean], [x - mean], &[x.all(1.0)]);
//! assert_eq!(newton::step(&[statistics[0][0], statistics[1][0]]), Some([3.0]));
//! ```

use nalgebra::{DMatrix, DVector};

use super::Values;

/// The place of an entry of a symmetric matrix in its lower triangle, row by row.
fn place(i: usize, j: usize) -> usize {
    i.max(j) * (i.max(j) + 1) / 2 + i.min(j)
}

/// Each cell's statistics at a `point` θ. The `curvature` is the lower triangle of H, row by row.
#[inline]
pub fn statistics<const P: usize>(
    point: [f64; P],
    gradient: [Values; P],
    curvature: &[Values],
) -> Vec<Values> {
    let mut all = Vec::with_capacity(P + curvature.len());
    all.extend_from_slice(&gradient);
    for (i, target) in all.iter_mut().enumerate() {
        for (j, &parameter) in point.iter().enumerate() {
            crate::simd::map(target, &curvature[place(i, j)], |target, h| target + h * parameter);
        }
    }
    all.extend_from_slice(curvature);
    all
}

/// The next point, from the means of the [`statistics`]. `None` unless their H is positive definite.
pub fn step<const P: usize>(means: &[f64]) -> Option<[f64; P]> {
    let (target, curvature) = means.split_at(P);
    let factor = DMatrix::from_fn(P, P, |i, j| curvature[place(i, j)]).cholesky()?;
    factor.solve(&DVector::from_column_slice(target)).as_slice().try_into().ok()
}
