//! Angles.

use std::f64::consts::{PI, TAU};

use em_core::rand::RngExt;
use em_core::univariate::{Cells, ColumnSummary, Random, Range, Support, Univariate, Values};

/// The least is as good as uniform, and the most has a spread of 0.06°.
const CONCENTRATIONS: [f64; 2] = [1e-6, 1e6];

/// f(x) = exp(concentration × cos(x − mean)) / 2π I₀(concentration), for each radian.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VonMises {
    /// The mean direction. An estimate is from −π to π.
    pub mean: f64,
    /// κ: about 1 / variance when it is large, and 0 for the uniform distribution.
    pub concentration: f64,
}

/// Σ term(n) Iₙ(κ) / I₀(κ) over n ≥ 1, by Miller's recurrence down from an order beyond which none matters.
fn bessel_sum(kappa: f64, term: impl Fn(f64) -> f64) -> f64 {
    let (mut own, mut above, mut total, step) = (1.0, 0.0, 0.0, 2.0 / kappa);
    for n in (1..=(9.0 * kappa.sqrt()) as u32 + 12).rev().map(f64::from) {
        total += term(n) * own;
        (own, above) = (n * step * own + above, own);
    }
    total / own
}

/// The length of the mean unit vector, I₁(κ) / I₀(κ).
fn resultant(kappa: f64) -> f64 {
    bessel_sum(kappa, |n| f64::from(n == 1.0))
}

impl VonMises {
    /// Newton's steps from the approximation of Banerjee and others (2005).
    fn with_resultant(mean: f64, r: f64) -> Self {
        let clamp = |kappa: f64| kappa.clamp(CONCENTRATIONS[0], CONCENTRATIONS[1]);
        let mut kappa = clamp(r * (2.0 - r * r) / (1.0 - r * r).max(0.0));
        for _ in 0..5 {
            let own = resultant(kappa);
            kappa = clamp(kappa + (r - own) / (1.0 - own * own - own / kappa));
        }
        Self { mean, concentration: kappa }
    }

    /// The cdf from the mean to `x`, by its Fourier series. It grows by 1 with each turn.
    fn integral(&self, x: f64) -> f64 {
        let offset = x - self.mean;
        (offset + 2.0 * bessel_sum(self.concentration, |n| (n * offset).sin() / n)) / TAU
    }
}

fn cosines(x: Values) -> Values {
    x.map(f64::cos)
}

fn sines(x: Values) -> Values {
    x.map(f64::sin)
}

impl Univariate for VonMises {
    const SUPPORT: Support = Support::Angles;
    const PARAMETERS: &[(&str, Range)] =
        &[("mean", Range::Angle), ("concentration", Range::Within(CONCENTRATIONS))];

    fn from_parameters(values: &[f64]) -> Self {
        Self { mean: values[0], concentration: values[1] }
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.mean, self.concentration]
    }

    fn broad(_column: &ColumnSummary) -> Self {
        Self { mean: 0.0, concentration: CONCENTRATIONS[0] }
    }

    /// e^κ / I₀ = 1 + 2 Σ Iₙ / I₀.
    fn log_density(&self, x: &Cells) -> Values {
        let (kappa, (sin, cos)) = (self.concentration, self.mean.sin_cos());
        let peak = ((1.0 + 2.0 * bessel_sum(kappa, |_| 1.0)) / TAU).ln();
        x.derived(cosines)
            .zip(&x.derived(sines), |cos_x, sin_x| peak + kappa * (cos * cos_x + sin * sin_x - 1.0))
    }

    fn statistics(&self, x: &Cells) -> Vec<Values> {
        vec![x.derived(cosines), x.derived(sines)]
    }

    fn estimate(means: &[f64]) -> Option<Self> {
        let r = means[0].hypot(means[1]);
        (r < 1.0 + 1.0 / CONCENTRATIONS[1]).then(|| Self::with_resultant(means[1].atan2(means[0]), r))
    }

    fn widened(&self, variance: f64) -> Option<Self> {
        Some(Self::with_resultant(self.mean, (-variance / 2.0).exp()))
    }

    fn mean(&self) -> f64 {
        self.mean
    }

    fn variance(&self) -> f64 {
        -2.0 * resultant(self.concentration).ln()
    }

    fn cdf(&self, x: f64) -> f64 {
        self.integral(x) - self.integral(-PI)
    }

    /// Rejection from a wrapped Cauchy distribution (Best and Fisher 1979).
    fn sample(&self, random: &mut Random) -> f64 {
        let kappa = self.concentration;
        let r = (1.0 + (2.0 * kappa).hypot(1.0)) / (2.0 * kappa);
        loop {
            let (sin, cos) = random.random_range(-PI..PI).sin_cos();
            let c = kappa * (r * r - 1.0) / (r + cos);
            if random.random::<f64>() <= c * (1.0 - c).exp() {
                let x = self.mean + (sin * (r * r - 1.0).sqrt()).atan2(1.0 + r * cos);
                return (x + PI).rem_euclid(TAU) - PI;
            }
        }
    }
}
