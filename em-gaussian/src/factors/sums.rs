//! The algebra of a factor analyser's statistics, and its M-step.

use std::f64::consts::FRAC_1_SQRT_2;

use em_core::Degenerate;
use nalgebra::{DMatrix, DMatrixViewMut, DVector, DVectorViewMut};

use super::Analyser;
use super::component::scale_rows;
use crate::factor::{cholesky, invert_lower, principal_axes};
use crate::normal::SINGULAR;
use crate::sums::Moments;
use crate::{Covariance, Normal};

/// The sweeps after which a singular value decomposition is given up.
const SWEEPS: usize = 1000;

/// The expected sums over weighted rows, of t = x − μ, the factors z and their products. The first two are the
/// statistics of a diagonal Gaussian.
pub struct Sums<'a> {
    pub t: DVectorViewMut<'a, f64>,
    pub tt: DVectorViewMut<'a, f64>,
    pub tz: DMatrixViewMut<'a, f64>,
    pub z: DVectorViewMut<'a, f64>,
    pub zz: DMatrixViewMut<'a, f64>,
}

impl<'a> Sums<'a> {
    pub fn of(analyser: &Analyser, mut sums: &'a mut [f64]) -> Self {
        let (d, q) = analyser.loadings.shape();
        let [t, tt, tz, z, zz] =
            [d, d, d * q, q, q * q].map(|len| sums.split_off_mut(..len).expect("there is room for each"));
        Self {
            t: t.into(),
            tt: tt.into(),
            tz: DMatrixViewMut::from_slice(tz, d, q),
            z: z.into(),
            zz: DMatrixViewMut::from_slice(zz, q, q),
        }
    }
}

/// A step of parameter-expanded EM (Liu, Rubin and Wu, 1998). It estimates the factors' own mean and covariance too,
/// and folds them into μ and Λ, so the length of a strong factor settles in one step and not in hundreds.
pub struct Estimate {
    mean: Vec<f64>,
    loadings: DMatrix<f64>,
    /// The variance of each column, and what the factors leave of it.
    pub variances: DVector<f64>,
    pub noise: DVector<f64>,
}

impl Estimate {
    /// Λ = Cov(t, z) L⁻ᵀ, where L Lᵀ = Cov(z). `epsilon` is that of [`Moments::new`].
    pub fn new(from: &Analyser, count: f64, sums: &[f64], epsilon: Option<f64>) -> Result<Self, Degenerate> {
        let Moments { mean, scatter } = Moments::new(&from.residual, count, sums, false, epsilon);
        let mut averages: Vec<f64> = sums.iter().map(|sum| sum / count).collect();
        let Sums { t, mut tz, z, mut zz, .. } = Sums::of(from, &mut averages);
        tz.ger(-1.0, &t, &z, 1.0);
        zz.ger(-1.0, &z, &z, 1.0);
        let loadings = tz * invert_lower(&cholesky(zz.into_owned()).ok_or(SINGULAR)?).transpose();
        let variances = scatter.column(0) / count;
        let noise = &variances - loadings.component_mul(&loadings).column_sum();
        Ok(Self { mean, loadings, variances, noise })
    }

    /// The component, turned so that Λᵀ Ψ⁻¹ Λ is diagonal and falls. Each factor points the way of its column
    /// in `directions`.
    pub fn with_noise(self, noise: Covariance, directions: &DMatrix<f64>) -> Result<Analyser, Degenerate> {
        let residual = Normal::factor(self.mean, noise)?;
        let weighted = scale_rows(&self.loadings, |j| residual.precision[j]);
        let (axes, strengths) = principal_axes(self.loadings.tr_mul(&weighted)).ok_or(SINGULAR)?;
        let mut order: Vec<usize> = (0..axes.ncols()).collect();
        order.sort_by(|&a, &b| strengths[b].total_cmp(&strengths[a]));
        let (mut axes, overlaps) = (axes.select_columns(&order), weighted.tr_mul(directions));
        for (mut axis, overlap) in axes.column_iter_mut().zip(overlaps.column_iter()) {
            axis *= axis.dot(&overlap).signum();
        }
        Analyser::of(residual, self.loadings * axes)
    }
}

/// Moves the origin of t, and turns z by the rotation that best lays the loadings of `from` on those of `to`.
pub fn rebase(from: &Analyser, to: &Analyser, count: f64, sums: &mut [f64]) {
    crate::sums::rebase(&from.residual, from.mean(), to.mean(), count, sums);
    let Sums { mut tz, mut z, mut zz, .. } = Sums::of(from, sums);
    let shift = DVector::from_fn(tz.nrows(), |j, _| from.mean()[j] - to.mean()[j]);
    tz.ger(1.0, &shift, &z, 1.0);
    // Procrustes' rotation is U Vᵀ. Any other gives the same estimate, so none will do if that fails.
    let weight = |j: usize| (from.residual.precision[j] * to.residual.precision[j]).sqrt();
    let overlaps = from.loadings.tr_mul(&scale_rows(&to.loadings, weight));
    if let Some(turn) =
        overlaps.try_svd(true, true, f64::EPSILON, SWEEPS).and_then(|svd| Some(svd.u? * svd.v_t?))
    {
        tz.copy_from(&(&tz * &turn));
        z.copy_from(&turn.tr_mul(&z));
        zz.copy_from(&turn.tr_mul(&(&zz * &turn)));
    }
}

/// Replaces a change in the statistics by that which it makes in μ, Λ and Ψ, in standard deviations.
///
/// A change v in μ, or in a column of Λ, is split into the factors y = M⁻¹ Λᵀ Ψ⁻¹ v that explain it and the whitened
/// rest, whose squares total vᵀ Σ⁻¹ v. Of the factors of Λ's change, the part that only turns it counts for nothing.
pub fn standardize(analyser: &Analyser, change: &mut [f64]) {
    let (loadings, precisions) = (&analyser.loadings, &analyser.residual.precision);
    let Sums { mut t, mut tt, mut tz, mut z, mut zz } = Sums::of(analyser, change);
    let regression = scale_rows(loadings, |j| precisions[j]) * &analyser.doubt;
    tz.gemm(-0.5, loadings, &zz, 1.0);
    tt.axpy(-2.0, &loadings.component_mul(&tz).column_sum(), 1.0);

    z.copy_from(&regression.tr_mul(&t));
    t.gemv(-1.0, loadings, &z, 1.0);
    let explained = regression.tr_mul(&tz);
    tz.gemm(-1.0, loadings, &explained, 1.0);
    zz.copy_from(&((&explained + explained.transpose()) * FRAC_1_SQRT_2));

    let scales = DVector::from_fn(t.len(), |j, _| precisions[j].sqrt());
    t.component_mul_assign(&scales);
    tz.column_iter_mut().for_each(|mut column| column.component_mul_assign(&scales));
    tt.zip_apply(&scales, |change, scale| *change *= scale * scale * FRAC_1_SQRT_2);
    if matches!(analyser.noise(), Covariance::Spherical(_)) {
        tt.fill(tt.mean());
    }
}
