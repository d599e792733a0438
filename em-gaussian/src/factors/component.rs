//! One factor analyser.

use em_core::kernel::Kernel;
use em_core::simd::{self, Coefficients, Scratch};
use em_core::{Block, Degenerate, Error, MixtureComponent, Parameter, Real, Result};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::kernel::Together;
use super::projected::Projected;
use super::sums::{self, Estimate, Sums};
use crate::factor::{cholesky, invert_lower};
use crate::kernels::pack_panels;
use crate::normal::SINGULAR;
use crate::{Covariance, Normal};

/// The M-steps that turn loadings from anywhere to near those of given rows. Each is a step of the power method.
const STEPS: usize = 3;

/// The most factors. An M-step grows with their cube.
const MOST_FACTORS: usize = 1000;

/// The Gaussian of x = μ + Λ z + e, for Q standard factors z and independent noise e. Its covariance is ΛΛᵀ + Ψ.
///
/// ```
/// use em_gaussian::{Analyser, Covariance};
/// use nalgebra::DMatrix;
///
/// let analyser = Analyser::new(vec![0.0, 0.0], DMatrix::repeat(2, 1, 1.0), Covariance::Spherical(1.0))?;
/// assert!((analyser.scores(&[1.0, 2.0])[0] - 1.0).abs() < 1e-12);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct Analyser {
    /// The Gaussian of μ + e.
    pub(super) residual: Normal,
    pub(super) loadings: DMatrix<f64>,
    /// The precision of z given a whole row: M = I + Λᵀ Ψ⁻¹ Λ = L Lᵀ.
    pub(super) information: DMatrix<f64>,
    /// L⁻¹.
    pub(super) whitening: DMatrix<f64>,
    /// P = Ψ⁻¹ Λ L⁻ᵀ, in the kernel's order. By Woodbury's identity, Σ⁻¹ = Ψ⁻¹ − P Pᵀ.
    pub(super) panels: Coefficients,
    /// The covariance of z given a whole row: M⁻¹.
    pub(super) doubt: DMatrix<f64>,
    /// ln of the density at the mean.
    pub(super) log_peak: f64,
}

#[derive(Serialize, Deserialize)]
struct Written {
    mean: Vec<f64>,
    loadings: Vec<Vec<f64>>,
    noise: Covariance,
}

impl From<Analyser> for Written {
    fn from(Analyser { residual, loadings, .. }: Analyser) -> Self {
        let loadings = loadings.row_iter().map(|row| row.iter().copied().collect()).collect();
        Self { mean: residual.mean.to_vec(), loadings, noise: residual.covariance }
    }
}

impl TryFrom<Written> for Analyser {
    type Error = Error;

    fn try_from(Written { mean, loadings, noise }: Written) -> Result<Self> {
        let q = loadings.first().map_or(0, Vec::len);
        if loadings.iter().any(|row| row.len() != q) {
            return Err(Error::parameter("loadings", "every column must have as many loadings"));
        }
        Self::new(mean, DMatrix::from_fn(loadings.len(), q, |j, factor| loadings[j][factor]), noise)
    }
}

impl PartialEq for Analyser {
    fn eq(&self, other: &Self) -> bool {
        self.residual == other.residual && self.loadings == other.loadings
    }
}

impl Analyser {
    /// A component whose `loadings` have a row for each column, and whose `noise` is spherical or diagonal.
    pub fn new(mean: Vec<f64>, loadings: DMatrix<f64>, noise: Covariance) -> Result<Self> {
        let (d, (rows, q)) = (mean.len(), loadings.shape());
        if rows != d || q == 0 {
            let problem = format!("the loadings are {rows} × {q}, and need a row for each of {d} columns");
            return Err(Error::parameter("loadings", problem));
        }
        check_limit(q)?;
        if noise.is_full() {
            return Err(Error::parameter("noise", "the noise must be one variance, or one for each column"));
        }
        Self::of(Normal::new(mean, noise)?, loadings).map_err(|_| {
            Error::parameter("loadings", "the loadings must be finite, and not vast beside the noise")
        })
    }

    pub(super) fn of(residual: Normal, loadings: DMatrix<f64>) -> Result<Self, Degenerate> {
        let weighted = scale_rows(&loadings, |j| residual.precision[j]);
        let information = loadings.tr_mul(&weighted) + DMatrix::identity(loadings.ncols(), loadings.ncols());
        let whitening = invert_lower(&cholesky(information.clone()).ok_or(SINGULAR)?);
        let panels = pack_panels((weighted * whitening.transpose()).as_slice(), loadings.nrows());
        if !panels.iter().chain(&information).all(|entry| entry.is_finite()) {
            return Err(SINGULAR);
        }
        let (doubt, log_peak) =
            (whitening.tr_mul(&whitening), residual.log_peak + whitening.map_diagonal(f64::ln).sum());
        Ok(Self { residual, loadings, information, whitening, panels: panels.into(), doubt, log_peak })
    }

    /// μ.
    pub fn mean(&self) -> &[f64] {
        self.residual.mean()
    }

    /// Λ, with a row for each column. A fit makes Λᵀ Ψ⁻¹ Λ diagonal, with the strongest factor first.
    pub fn loadings(&self) -> &DMatrix<f64> {
        &self.loadings
    }

    /// Ψ.
    pub fn noise(&self) -> &Covariance {
        self.residual.covariance()
    }

    /// Q.
    pub fn n_factors(&self) -> usize {
        self.loadings.ncols()
    }
}

pub(super) fn check_limit(factors: usize) -> Result<()> {
    if factors > MOST_FACTORS {
        let what = format!("{factors} factors are over the limit of {MOST_FACTORS}");
        return Err(Error::unsupported(what, "use fewer"));
    }
    Ok(())
}

/// `matrix` with each row multiplied by its `scale`.
pub(super) fn scale_rows(matrix: &DMatrix<f64>, scale: impl Fn(usize) -> f64) -> DMatrix<f64> {
    let (scales, mut scaled) = (Vec::from_iter((0..matrix.nrows()).map(scale)), matrix.clone());
    for column in scaled.as_mut_slice().chunks_mut(scales.len().max(1)) {
        simd::map(column, &scales, |entry, scale| entry * scale);
    }
    scaled
}

/// The free parameters of a component of `d` columns and `q` factors. A rotation of those changes nothing.
pub(super) fn n_parameters(d: usize, q: usize, is_spherical: bool) -> usize {
    let q = q.min(d);
    d + d * q - q * q.saturating_sub(1) / 2 + if is_spherical { 1 } else { d }
}

impl MixtureComponent for Analyser {
    fn handles_missing(&self) -> bool {
        true
    }

    fn n_columns(&self) -> usize {
        self.loadings.nrows()
    }

    fn n_statistics(&self) -> usize {
        let (d, q) = self.loadings.shape();
        d * (q + 2) + q * (q + 1)
    }

    fn parameters(&self) -> Vec<Parameter> {
        let mut parameters = self.residual.parameters();
        let noise = parameters.split_off(self.n_columns());
        for (factor, loadings) in self.loadings.as_slice().chunks(self.n_columns().max(1)).enumerate() {
            parameters
                .extend(Parameter::per_column(Parameter::name(format!("factor {}", factor + 1)), loadings));
        }
        parameters.extend(noise.into_iter().map(|variance| Parameter { name: "noise", ..variance }));
        parameters
    }

    fn n_parameters(&self) -> usize {
        n_parameters(self.n_columns(), self.n_factors(), matches!(self.noise(), Covariance::Spherical(_)))
    }

    fn n_steps(&self) -> usize {
        STEPS
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        let mut widths = Scratch::zeros(rows.n_rows());
        let filled = self.fill(rows, |row, gap| widths[row] = F::of(gap.log_width()));
        Projected::new(&[self], &rows.with_cells(&filled)).log_densities(&[self], out);
        simd::map(out, &widths, |density, width| density + width);
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        let mut own = Sums::of(self, sums);
        let filled = self.fill(rows, |row, gap| gap.add_covariances(weights[row].wide(), &mut own));
        let rows = rows.with_cells(&filled);
        Projected::new(&[self], &rows).accumulate(&[self], &rows, weights, sums);
    }

    /// A step towards the estimate, with noise in this component's own form and no bound.
    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        let estimate = Estimate::new(self, count, sums, None)?;
        let noise = match self.noise() {
            Covariance::Spherical(_) => Covariance::Spherical(estimate.noise.mean()),
            _ => Covariance::Diagonal(estimate.noise.as_slice().into()),
        };
        estimate.with_noise(noise, &self.loadings.map(|_| 1.0))
    }

    fn rebase(&self, to: &Self, count: f64, sums: &mut [f64]) {
        sums::rebase(self, to, count, sums);
    }

    fn standardize(&self, _typical: &[f64], change: &mut [f64]) {
        sums::standardize(self, change);
    }

    fn held_columns(&self) -> Vec<usize> {
        self.residual.held_columns()
    }

    fn kernel<'a, F: Real>(components: &[&'a Self]) -> Box<dyn Kernel<F> + 'a> {
        Box::new(Together::new(components))
    }
}
