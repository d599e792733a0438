//! One Gaussian component.

use std::f64::consts::TAU;
use std::sync::OnceLock;

use em_core::kernel::Kernel;
use em_core::simd::{self, Coefficients, Scratch};
use em_core::{Block, Degenerate, Error, MixtureComponent, Parameter, Place, Real, Result};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::factor::{cholesky, invert_lower};
use crate::kernels::Routines;
use crate::missing::{self, Correction};
use crate::sample::Root;
use crate::{Covariance, kernels, sums};

pub(crate) const SINGULAR: Degenerate = Degenerate("a covariance became singular");

/// The density (2π)^(−d/2) |Σ|^(−1/2) exp(−½ (x − μ)ᵀ Σ⁻¹ (x − μ)).
///
/// Its statistics are Σ w (x − μ) and Σ w (x − μ)(x − μ)ᵀ, about its own mean so that no digits cancel.
///
/// ```
/// use em_core::Mixture;
/// use em_gaussian::{Covariance, Normal};
///
/// let standard = Normal::new(vec![0.0, 0.0], Covariance::Spherical(1.0))?;
/// let density = Mixture::new(vec![1.0], vec![standard])?.score_row(&[0.0, 0.0])?.exp();
/// assert!((density - 1.0 / std::f64::consts::TAU).abs() < 1e-15);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct Normal {
    pub(crate) mean: Coefficients,
    pub(crate) covariance: Covariance,
    /// The inverse of each variance, or for a full Σ = L Lᵀ the rows of L⁻¹ in the kernel's order.
    pub(crate) precision: Coefficients,
    /// ln of the density at the mean.
    pub(crate) log_peak: f64,
    /// L⁻¹, for a full covariance.
    pub(crate) whitening: DMatrix<f64>,
    /// The columns in which its family's M-step held it at the bound.
    pub(crate) held: Vec<usize>,
    inverse: OnceLock<Box<DMatrix<f64>>>,
    /// What [`Sample`](em_core::Sample) needs.
    pub(crate) root: OnceLock<Box<Root>>,
}

#[derive(Serialize, Deserialize)]
struct Written {
    mean: Vec<f64>,
    covariance: Covariance,
}

impl From<Normal> for Written {
    fn from(normal: Normal) -> Self {
        Self { mean: normal.mean.to_vec(), covariance: normal.covariance }
    }
}

impl TryFrom<Written> for Normal {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        Self::new(written.mean, written.covariance)
    }
}

impl PartialEq for Normal {
    fn eq(&self, other: &Self) -> bool {
        self.mean == other.mean && self.covariance == other.covariance
    }
}

impl std::fmt::Debug for Normal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Normal").field("mean", &self.mean()).field("covariance", &self.covariance).finish()
    }
}

impl Normal {
    /// A Gaussian with a finite mean and a positive definite covariance.
    pub fn new(mean: Vec<f64>, covariance: Covariance) -> Result<Self> {
        if let Some(value) = mean.iter().find(|value| !value.is_finite()) {
            return Err(Error::parameter("mean", format!("it must be finite, not {value}")));
        }
        let covariance = covariance.checked(mean.len())?;
        Self::factor(mean, covariance).map_err(|_| {
            Error::parameter("covariance", "it must be positive definite: finite variances above 0, and correlations that can hold together")
        })
    }

    /// A Gaussian on the line.
    pub fn univariate(mean: f64, variance: f64) -> Result<Self> {
        Self::new(vec![mean], Covariance::Spherical(variance))
    }

    /// μ.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// Σ.
    pub fn covariance(&self) -> &Covariance {
        &self.covariance
    }

    /// The standard deviation of each column.
    ///
    /// ```
    /// assert_eq!(em_gaussian::Normal::univariate(0.0, 9.0)?.std_dev(), [3.0]);
    /// # Ok::<(), em_core::Error>(())
    /// ```
    pub fn std_dev(&self) -> Vec<f64> {
        (0..self.mean.len()).map(|column| self.covariance.get(column, column).sqrt()).collect()
    }

    /// Factors a covariance of the right size.
    pub(crate) fn factor(mean: Vec<f64>, covariance: Covariance) -> Result<Self, Degenerate> {
        let d = mean.len();
        let (precision, whitening, log_determinant): (Vec<f64>, _, f64) = match &covariance {
            Covariance::Full(matrix) => {
                let root = cholesky(matrix.clone()).ok_or(SINGULAR)?;
                let (whitening, log_determinant) =
                    (invert_lower(&root), 2.0 * log_product((0..d).map(|i| root[(i, i)])));
                (kernels::pack_whitening(&whitening), whitening, log_determinant)
            }
            _ => {
                let variances = (0..d).map(|i| covariance.get(i, i));
                (variances.clone().map(f64::recip).collect(), DMatrix::zeros(0, 0), log_product(variances))
            }
        };
        if !log_determinant.is_finite() || !precision.iter().chain(&mean).all(|value| value.is_finite()) {
            return Err(SINGULAR);
        }
        Ok(Self {
            mean: mean.into(),
            covariance,
            precision: precision.into(),
            log_peak: -0.5 * (d as f64 * TAU.ln() + log_determinant),
            whitening,
            held: Vec::new(),
            inverse: OnceLock::new(),
            root: OnceLock::new(),
        })
    }

    /// The same covariance about another mean.
    pub(crate) fn moved_to(&self, mean: Vec<f64>) -> Self {
        Self { mean: mean.into(), ..self.clone() }
    }

    /// The variance of one of `columns` given the rest of them. They must be independent of any other
    /// column, given those before it.
    pub(crate) fn residual_variance(&self, column: usize, columns: &[usize]) -> f64 {
        if self.covariance.is_full() {
            columns.iter().map(|&row| self.whitening[(row, column)].powi(2)).sum::<f64>().recip()
        } else {
            self.covariance.get(column, column)
        }
    }

    pub(crate) fn log_determinant(&self) -> f64 {
        -2.0 * self.log_peak - self.mean.len() as f64 * TAU.ln()
    }

    /// tr Σ⁻¹.
    pub(crate) fn total_precision(&self) -> f64 {
        if self.covariance.is_full() { self.whitening.norm_squared() } else { self.precision.iter().sum() }
    }

    /// Σ⁻¹, for a full covariance.
    pub(crate) fn inverse(&self) -> &DMatrix<f64> {
        self.inverse.get_or_init(|| Box::new(self.whitening.transpose() * &self.whitening))
    }

    /// Writes each row's squared Mahalanobis distance, over its observed cells.
    pub fn distances<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        let filled = rows.has_missing().then(|| missing::fill(self, rows, Correction::None));
        let rows = filled.as_ref().map_or(*rows, |filled| rows.with_cells(filled));
        (Routines::get().distances)(self, &rows, [0.0, 1.0], out);
    }

    /// Writes ln of the density at the mean, over each row's observed cells.
    pub fn log_peaks<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        out.fill(F::of(self.log_peak));
        if rows.has_missing() {
            missing::fill(self, rows, Correction::Widths(out));
        }
    }

    /// [`reestimate`](MixtureComponent::reestimate) for a scale mixture, whose scaled weights total `mass`.
    pub fn reestimate_scaled(&self, count: f64, mass: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        let sums::Moments { mean, scatter } =
            sums::Moments::new(self, mass, sums, self.covariance.is_full(), None);
        let covariance = match self.covariance {
            Covariance::Spherical(_) => Covariance::Spherical(scatter.mean() / count),
            Covariance::Diagonal(_) => Covariance::Diagonal((scatter / count).data.into()),
            Covariance::Full(_) => Covariance::Full(scatter / count),
        };
        Self::factor(mean, covariance)
    }

    /// [`accumulate`](MixtureComponent::accumulate) for a scale mixture of Gaussians, such as
    /// Student's t: `scaled` is each row's weight × its expected precision factor.
    pub fn accumulate_scaled<F: Real>(&self, rows: &Block<F>, weights: &[F], scaled: &[F], sums: &mut [f64]) {
        if !rows.has_missing() {
            return (Routines::get().moments)(self, rows, scaled, sums);
        }
        let filled = missing::fill(self, rows, Correction::Covariances { weights, sums });
        (Routines::get().moments)(self, &rows.with_cells(&filled), scaled, sums);
    }
}

/// ln Π values, with a logarithm only when the product nears the limits of `f64`. NaN unless all are above 0.
pub(crate) fn log_product(values: impl Iterator<Item = f64>) -> f64 {
    let (mut logarithm, mut product) = (0.0, 1.0);
    for value in values {
        if (1e-100..1e100).contains(&(product * value)) {
            product *= value;
        } else {
            (logarithm, product) = (logarithm + f64::ln(product) + value.ln(), 1.0);
        }
    }
    logarithm + product.ln()
}

impl MixtureComponent for Normal {
    fn handles_missing(&self) -> bool {
        true
    }

    fn n_columns(&self) -> usize {
        self.mean.len()
    }

    fn n_statistics(&self) -> usize {
        let d = self.mean.len();
        d + if self.covariance.is_full() { sums::triangle(d) } else { d }
    }

    fn parameters(&self) -> Vec<Parameter> {
        let (d, mut parameters) = (self.mean.len(), Parameter::per_column("mean", &self.mean));
        match &self.covariance {
            Covariance::Spherical(variance) => parameters.push(Parameter::new("variance", *variance)),
            Covariance::Diagonal(variances) => {
                parameters.extend(Parameter::per_column("variance", variances))
            }
            Covariance::Full(matrix) => {
                parameters.extend(Parameter::per_column("variance", matrix.diagonal().as_slice()));
                let pair = |(i, j)| Parameter {
                    name: "covariance",
                    place: Place::Pair(i, j),
                    value: matrix[(i, j)],
                };
                parameters.extend((0..d).flat_map(|i| (i + 1..d).map(move |j| (i, j))).map(pair));
            }
        }
        parameters
    }

    fn n_parameters(&self) -> usize {
        if matches!(self.covariance, Covariance::Spherical(_)) {
            self.mean.len() + 1
        } else {
            self.n_statistics()
        }
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        let complete = |rows: &Block<F>, out: &mut [F]| {
            (Routines::get().distances)(self, rows, [self.log_peak, -0.5], out)
        };
        if !rows.has_missing() {
            return complete(rows, out);
        }
        let mut widths = Scratch::zeros(rows.n_rows());
        complete(&rows.with_cells(&missing::fill(self, rows, Correction::Widths(&mut widths))), out);
        simd::map(out, &widths, |density, width| density + width);
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        self.accumulate_scaled(rows, weights, weights, sums);
    }

    /// The weighted mean and covariance, in this component's own form and with no bound.
    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        self.reestimate_scaled(count, count, sums)
    }

    fn rebase(&self, to: &Self, count: f64, sums: &mut [f64]) {
        sums::rebase(self, &self.mean, &to.mean, count, sums);
    }

    fn standardize(&self, _typical: &[f64], change: &mut [f64]) {
        sums::standardize(self, change);
    }

    fn held_columns(&self) -> Vec<usize> {
        self.held.clone()
    }

    fn is_like(&self, other: &Self) -> bool {
        self.mean.len() == other.mean.len()
            && (self.mean.len() == 1 || self.covariance.is_full() == other.covariance.is_full())
    }

    fn kernel<'a, F: Real>(components: &[&'a Self]) -> Box<dyn Kernel<F> + 'a> {
        (Routines::get().choose)(components)
    }
}
