//! Times whose logarithm is Gaussian.

use std::f64::consts::{SQRT_2, TAU};

use em_core::rand::RngExt;
use em_core::rand_distr::StandardNormal;
use em_core::univariate::{Cells, ColumnSummary, Random, Range, Support, Univariate, Values};

use crate::tails::{normal_hazard, normal_log_tail};

/// Below the least, the sums of squares cancel too many digits. Above the most, draws overflow.
const LOG_SDS: [f64; 2] = [1e-4, 50.0];

/// ln t is Gaussian.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogNormal {
    /// The mean of ln t, which is ln of the median.
    pub log_mean: f64,
    /// The standard deviation of ln t.
    pub log_sd: f64,
}

impl LogNormal {
    fn new(log_mean: f64, log_variance: f64) -> Self {
        Self { log_mean, log_sd: log_variance.max(0.0).sqrt().clamp(LOG_SDS[0], LOG_SDS[1]) }
    }

    fn standardized(&self, t: &Cells) -> Values {
        let (centre, scale) = (self.log_mean, 1.0 / self.log_sd);
        t.ln().map(|y| (y - centre) * scale)
    }
}

impl Univariate for LogNormal {
    const SUPPORT: Support = Support::Positive;
    const PARAMETERS: &[(&str, Range)] = &[("log_mean", Range::Real), ("log_sd", Range::Within(LOG_SDS))];
    const IS_LIFETIME: bool = true;

    fn from_parameters(values: &[f64]) -> Self {
        Self { log_mean: values[0], log_sd: values[1] }
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.log_mean, self.log_sd]
    }

    fn broad(column: &ColumnSummary) -> Self {
        let log_variance = (column.variance / column.mean.powi(2)).ln_1p();
        Self::new(column.mean.ln() - log_variance / 2.0, log_variance)
    }

    fn log_density(&self, t: &Cells) -> Values {
        let (centre, fall, peak) =
            (self.log_mean, 0.5 / self.log_sd.powi(2), -(self.log_sd * TAU.sqrt()).ln());
        t.ln().map(|y| peak - y - fall * (y - centre) * (y - centre))
    }

    fn log_survival(&self, t: &Cells) -> Values {
        normal_log_tail(self.standardized(t))
    }

    fn statistics(&self, t: &Cells) -> Vec<Values> {
        let y = t.ln();
        vec![y, y * y]
    }

    /// With h the standard hazard, E y = μ + σ h and E y² = μ² + σ² + σ h (ln t + μ).
    fn censored_statistics(&self, t: &Cells) -> Vec<Values> {
        let Self { log_mean: centre, log_sd } = *self;
        let (shift, square) =
            (log_sd * normal_hazard(self.standardized(t)), centre * centre + log_sd * log_sd);
        vec![centre + shift, t.ln().zip(&shift, |y, shift| square + shift * (y + centre))]
    }

    fn estimate(means: &[f64]) -> Option<Self> {
        let log_variance = means[1] - means[0] * means[0];
        (log_variance > -LOG_SDS[0].powi(2)).then(|| Self::new(means[0], log_variance))
    }

    /// About the same median m, the variance is m² w (w − 1), where w = exp σ².
    fn widened(&self, variance: f64) -> Option<Self> {
        let w = 0.5 + (0.25 + variance / (2.0 * self.log_mean).exp()).sqrt();
        Some(Self::new(self.log_mean, w.ln()))
    }

    fn mean(&self) -> f64 {
        (self.log_mean + self.log_sd.powi(2) / 2.0).exp()
    }

    fn variance(&self) -> f64 {
        self.mean().powi(2) * self.log_sd.powi(2).exp_m1()
    }

    fn cdf(&self, t: f64) -> f64 {
        0.5 * libm::erfc((self.log_mean - t.ln()) / (self.log_sd * SQRT_2))
    }

    fn sample(&self, random: &mut Random) -> f64 {
        (self.log_mean + self.log_sd * random.sample::<f64, _>(StandardNormal)).exp()
    }
}
