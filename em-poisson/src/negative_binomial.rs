//! Counts that vary more than Poisson's.

use em_core::rand::RngExt;
use em_core::rand_distr::{Gamma, Poisson};
use em_core::statrs::function::beta::checked_beta_reg;
use em_core::statrs::function::factorial::ln_factorial;
use em_core::univariate::{Cells, ColumnSummary, Random, Range, Support, Univariate, Values, newton};

/// The largest size is as good as a Poisson, and the least mean as 0.
const SIZES: [f64; 2] = [1e-4, 1e9];
const MEANS: [f64; 2] = [1e-12, Support::LARGEST_COUNT];

/// From here on, five terms of Stirling's series are exact.
const STIRLING: f64 = 12.0;

/// A Poisson count whose rate has a gamma distribution. Its variance is mean + mean² / size.
///
/// ```
/// use em_core::Em;
/// use em_poisson::{NegativeBinomial, Univariate};
///
/// let fit = Em::new(NegativeBinomial::family(), 1).fit(&[0, 0, 1, 2, 7, 14])?;
/// assert!((fit.mixture.components()[0].columns()[0].mean - 4.0).abs() < 1e-9);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NegativeBinomial {
    /// The mean count.
    pub mean: f64,
    /// The shape of that gamma distribution. The larger it is, the more like a Poisson.
    pub size: f64,
}

impl NegativeBinomial {
    /// From the mean and the dispersion 1 / size.
    fn new(mean: f64, dispersion: f64) -> Self {
        let size = if dispersion > 0.0 { 1.0 / dispersion } else { f64::INFINITY };
        Self { mean: mean.clamp(MEANS[0], MEANS[1]), size: size.clamp(SIZES[0], SIZES[1]) }
    }

    /// The size r raised by whole steps to where Stirling's series holds, Π (1 + x / (r + j)) over those steps,
    /// and that product's derivative in x.
    fn raised(&self, x: Values) -> (f64, Values, Values) {
        let (mut r, mut products, mut slopes) = (self.size, x.all(1.0), x.all(0.0));
        while r < STIRLING {
            let inverse = 1.0 / r;
            em_core::vectorized!(_ => for ((product, slope), x) in products.iter_mut().zip(slopes.iter_mut()).zip(x.iter()) {
                let factor = 1.0 + x * inverse;
                (*product, *slope) = (*product * factor, *slope * factor + *product * inverse);
            });
            r += 1.0;
        }
        (r, products, slopes)
    }
}

/// ln Γ(x) less (x − ½) ln x − x + ½ ln 2π.
#[inline(always)]
fn stirling(x: f64) -> f64 {
    let (v, w) = (1.0 / x, 1.0 / x * (1.0 / x));
    v * (1.0 / 12.0 - w * (1.0 / 360.0 - w * (1.0 / 1260.0 - w * (1.0 / 1680.0 - w * (1.0 / 1188.0)))))
}

/// ln x − ψ(x).
#[inline(always)]
fn log_less_digamma(x: f64) -> f64 {
    let (v, w) = (1.0 / x, 1.0 / x * (1.0 / x));
    0.5 * v + w * (1.0 / 12.0 - w * (1.0 / 120.0 - w * (1.0 / 252.0 - w * (1.0 / 240.0 - w * (1.0 / 132.0)))))
}

impl Univariate for NegativeBinomial {
    const SUPPORT: Support = Support::Counts;
    const PARAMETERS: &[(&str, Range)] = &[("mean", Range::Within(MEANS)), ("size", Range::Within(SIZES))];
    const STEPS: usize = 4;

    fn from_parameters(values: &[f64]) -> Self {
        Self { mean: values[0], size: values[1] }
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.mean, self.size]
    }

    fn broad(column: &ColumnSummary) -> Self {
        Self::new(column.mean, (column.variance - column.mean) / column.mean.powi(2))
    }

    /// ln Γ(x + size) − ln Γ(size) is taken as one difference, which keeps its digits at any size.
    fn log_density(&self, cells: &Cells) -> Values {
        let (Self { mean, size }, x) = (*self, cells.values());
        let (r, product, _) = self.raised(x);
        let slope = (r * mean / (size + mean)).ln() - 1.0;
        let constant = -size * (mean / size).ln_1p() - stirling(r);
        let rest = |ratio: f64, x: f64| (x + r - 0.5) * ratio + stirling(x + r) + slope * x + constant;
        (x * (1.0 / r)).ln_1p().zip(&x, rest)
            - product.ln()
            - cells.derived(|x| x.map(|x| ln_factorial(x as u64)))
    }

    /// The mean is that of x at any size. The dispersion takes Newton's step, with a curvature that is near the
    /// information c for usual cells and grows with the gradient, so that no step is much longer than 1/√c.
    fn statistics(&self, cells: &Cells) -> Vec<Values> {
        let (Self { mean, size }, x) = (*self, cells.values());
        let (r, product, slope) = self.raised(x);
        let skipped: f64 = (0..(r - size).round() as u32).map(|j| 1.0 / (size + f64::from(j))).sum();
        let (constant, scale) = (log_less_digamma(r) + skipped - (mean / size).ln_1p(), 1.0 / (size + mean));
        let rest = |ratio: f64, x: f64| ratio + (constant - log_less_digamma(x + r)) + (mean - x) * scale;
        let gradient = ((x * (1.0 / r)).ln_1p().zip(&x, rest) - slope / product) * (-size * size);
        let root = mean * size * scale * std::f64::consts::FRAC_1_SQRT_2;
        let mut all = newton::statistics(
            [1.0 / size],
            [gradient],
            &[gradient.map(|own| root * (0.5 * root + own.abs()))],
        );
        all.push(x);
        all
    }

    fn estimate(means: &[f64]) -> Option<Self> {
        let [dispersion] = newton::step(&means[..2])?;
        (means[2] >= 0.0).then(|| Self::new(means[2], dispersion))
    }

    fn mean(&self) -> f64 {
        self.mean
    }

    fn variance(&self) -> f64 {
        self.mean + self.mean * self.mean / self.size
    }

    fn cdf(&self, x: f64) -> f64 {
        checked_beta_reg(self.size, x + 1.0, self.size / (self.size + self.mean)).unwrap_or(f64::NAN)
    }

    fn sample(&self, random: &mut Random) -> f64 {
        let rate = Gamma::new(self.size, self.mean / self.size).map_or(0.0, |gamma| random.sample(gamma));
        Poisson::new(rate.min(MEANS[1] / 2.0)).map_or(0.0, |poisson| random.sample(poisson))
    }
}
