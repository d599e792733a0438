//! Times with a constant hazard.

use em_core::rand::RngExt;
use em_core::rand_distr::Exp1;
use em_core::univariate::{Cells, ColumnSummary, Random, Range, Support, Univariate, Values};

/// A component with no events has its mean this many times beyond the mean of its times.
const LEAST_EVENTS: f64 = 1e-12;

/// f(t) = rate × exp(−rate × t).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exponential {
    /// Events in a unit of time.
    pub rate: f64,
}

impl Univariate for Exponential {
    const SUPPORT: Support = Support::NonNegative;
    const PARAMETERS: &[(&str, Range)] = &[("rate", Range::Positive)];
    const IS_LIFETIME: bool = true;

    fn from_parameters(values: &[f64]) -> Self {
        Self { rate: values[0] }
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.rate]
    }

    fn broad(column: &ColumnSummary) -> Self {
        Self { rate: 1.0 / column.mean.abs() }
    }

    fn log_density(&self, t: &Cells) -> Values {
        self.rate.ln() - self.rate * t.values()
    }

    fn log_survival(&self, t: &Cells) -> Values {
        -self.rate * t.values()
    }

    /// The time and the events.
    fn statistics(&self, t: &Cells) -> Vec<Values> {
        let t = t.values();
        vec![t, t.all(1.0)]
    }

    fn censored_statistics(&self, t: &Cells) -> Vec<Values> {
        let t = t.values();
        vec![t, t.all(0.0)]
    }

    /// Times of 0 alone give the largest rate, which the rounding then bounds.
    fn estimate(means: &[f64]) -> Option<Self> {
        let rate = (means[1].max(LEAST_EVENTS) / means[0]).min(f64::MAX.sqrt());
        (means[0] >= 0.0 && means[1] >= 0.0).then_some(Self { rate })
    }

    fn widened(&self, variance: f64) -> Option<Self> {
        Some(Self { rate: 1.0 / variance.sqrt() })
    }

    fn mean(&self) -> f64 {
        1.0 / self.rate
    }

    fn variance(&self) -> f64 {
        self.mean().powi(2)
    }

    fn cdf(&self, t: f64) -> f64 {
        -(-self.rate * t).exp_m1()
    }

    fn sample(&self, random: &mut Random) -> f64 {
        random.sample::<f64, _>(Exp1) / self.rate
    }
}
