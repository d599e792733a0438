//! Sums of exponential times.

use em_core::rand::RngExt;
use em_core::special::gamma_shape;
use em_core::statrs::function::gamma::{checked_gamma_lr, ln_gamma};
use em_core::univariate::{Cells, ColumnSummary, Random, Range, Support, Univariate, Values};

use crate::tails::gamma_tail;

/// Above the largest shape, the terms of the density cancel too many digits.
const SHAPES: [f64; 2] = [1e-3, 1e6];

/// f(t) = rate^shape × t^(shape − 1) × exp(−rate × t) / Γ(shape).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gamma {
    /// The square of the mean over the variance.
    pub shape: f64,
    /// The shape over the mean.
    pub rate: f64,
}

impl Gamma {
    fn with_mean(mean: f64, shape: f64) -> Self {
        let shape = shape.clamp(SHAPES[0], SHAPES[1]);
        Self { shape, rate: shape / mean }
    }
}

impl Univariate for Gamma {
    const SUPPORT: Support = Support::Positive;
    const PARAMETERS: &[(&str, Range)] = &[("shape", Range::Within(SHAPES)), ("rate", Range::Positive)];
    const IS_LIFETIME: bool = true;

    fn from_parameters(values: &[f64]) -> Self {
        Self { shape: values[0], rate: values[1] }
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.shape, self.rate]
    }

    fn broad(column: &ColumnSummary) -> Self {
        Self::with_mean(column.mean.abs(), column.mean.powi(2) / column.variance)
    }

    fn log_density(&self, t: &Cells) -> Values {
        let (Self { shape, rate }, constant) = (*self, self.shape * self.rate.ln() - ln_gamma(self.shape));
        t.ln().zip(&t.values(), |ln_t, t| constant + (shape - 1.0) * ln_t - rate * t)
    }

    fn log_survival(&self, t: &Cells) -> Values {
        gamma_tail(self.shape, self.rate * t.values(), self.rate.ln() + t.ln()).log_chance
    }

    fn statistics(&self, t: &Cells) -> Vec<Values> {
        vec![t.values(), t.ln()]
    }

    fn censored_statistics(&self, t: &Cells) -> Vec<Values> {
        let tail = gamma_tail(self.shape, self.rate * t.values(), self.rate.ln() + t.ln());
        vec![tail.mean / self.rate, tail.mean_log - self.rate.ln()]
    }

    fn estimate(means: &[f64]) -> Option<Self> {
        // The gap is below 0 only by rounding, or by extrapolation.
        let gap = means[0].ln() - means[1];
        (gap > -1.0 / SHAPES[1]).then(|| Self::with_mean(means[0], gamma_shape(gap, SHAPES)))
    }

    fn widened(&self, variance: f64) -> Option<Self> {
        Some(Self::with_mean(self.mean(), self.mean().powi(2) / variance))
    }

    fn mean(&self) -> f64 {
        self.shape / self.rate
    }

    fn variance(&self) -> f64 {
        self.mean() / self.rate
    }

    fn cdf(&self, t: f64) -> f64 {
        checked_gamma_lr(self.shape, self.rate * t).unwrap_or(f64::from(self.rate * t > 0.0))
    }

    fn sample(&self, random: &mut Random) -> f64 {
        let standard =
            em_core::rand_distr::Gamma::new(self.shape, 1.0).map_or(f64::NAN, |own| random.sample(own));
        (standard / self.rate).max(f64::MIN_POSITIVE)
    }
}
