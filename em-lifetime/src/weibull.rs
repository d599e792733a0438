//! Times whose hazard is a power of the time.

use std::f64::consts::PI;

use em_core::rand::RngExt;
use em_core::rand_distr::Exp1;
use em_core::statrs::function::gamma::ln_gamma;
use em_core::univariate::{Cells, ColumnSummary, Random, Range, Support, Univariate, Values, newton};

/// Below the least shape, draws overflow. Above the most, Newton's equations cancel too many digits.
const SHAPES: [f64; 2] = [0.02, 1e4];

/// The scale of a component with no events goes no further than e to this power.
const FARTHEST: f64 = 300.0;

/// P(T > t) = exp(−(t / scale)^shape).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weibull {
    /// Below 1 the hazard falls with time, and above 1 it rises.
    pub shape: f64,
    /// The time by which 63% have had their event.
    pub scale: f64,
}

impl Weibull {
    /// The shape whose ln t has this variance, which is π² / 6 shape².
    fn shape_of(log_variance: f64) -> f64 {
        (PI / (6.0 * log_variance).sqrt()).clamp(SHAPES[0], SHAPES[1])
    }

    /// The cumulative hazard eᶻ, where z = shape × ln(t / scale).
    #[inline]
    fn hazard(&self, t: &Cells) -> Values {
        let (shape, ln_scale) = (self.shape, self.scale.ln());
        t.ln().map(move |y| shape * (y - ln_scale)).exp()
    }

    /// With z = shape × ln t − b, the log-likelihood event × (ln shape + z) − eᶻ is concave in the shape and b.
    /// Its curvature in z is taken as at least `event`, so that no step moves z by much more than 1.
    fn newton(&self, t: &Cells, event: f64) -> Vec<Values> {
        let (shape, y, hazard) = (self.shape, t.ln(), self.hazard(t));
        let (slope, bend) = (event / shape, |hazard: f64| if hazard > event { hazard } else { event });
        let gradient = [hazard.zip(&y, |hazard, y| slope + (event - hazard) * y), hazard - event];
        let own = event / (shape * shape);
        let curvature = [
            hazard.zip(&y, |hazard, y| own + bend(hazard) * y * y),
            hazard.zip(&y, |hazard, y| -bend(hazard) * y),
            hazard.map(bend),
        ];
        newton::statistics([shape, shape * self.scale.ln()], gradient, &curvature)
    }
}

impl Univariate for Weibull {
    const SUPPORT: Support = Support::Positive;
    const PARAMETERS: &[(&str, Range)] = &[("shape", Range::Within(SHAPES)), ("scale", Range::Positive)];
    const STEPS: usize = 6;
    const IS_LIFETIME: bool = true;

    fn from_parameters(values: &[f64]) -> Self {
        Self { shape: values[0], scale: values[1] }
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.shape, self.scale]
    }

    /// Wide enough that the longest time has a hazard of no more than e².
    fn broad(column: &ColumnSummary) -> Self {
        let shape = Self::shape_of((column.variance / column.mean.powi(2)).ln_1p());
        Self { shape: shape.min(2.0 / (column.max / column.mean).ln()), scale: column.mean.abs() }
    }

    fn log_density(&self, t: &Cells) -> Values {
        let (shape, constant) = (self.shape, self.shape.ln() - self.shape * self.scale.ln());
        self.hazard(t).zip(&t.ln(), |hazard, y| constant + (shape - 1.0) * y - hazard)
    }

    fn log_survival(&self, t: &Cells) -> Values {
        -self.hazard(t)
    }

    fn statistics(&self, t: &Cells) -> Vec<Values> {
        self.newton(t, 1.0)
    }

    fn censored_statistics(&self, t: &Cells) -> Vec<Values> {
        self.newton(t, 0.0)
    }

    fn estimate(means: &[f64]) -> Option<Self> {
        let [shape, b] = newton::step(means).filter(|&[shape, _]| shape > 0.0)?;
        Some(Self { shape: shape.clamp(SHAPES[0], SHAPES[1]), scale: (b / shape).min(FARTHEST).exp() })
    }

    fn widened(&self, variance: f64) -> Option<Self> {
        let is_narrower = |shape| Self { shape, ..*self }.variance() <= variance;
        Some(Self { shape: em_core::special::least_where([SHAPES[0], self.shape], is_narrower), ..*self })
    }

    fn mean(&self) -> f64 {
        self.scale * ln_gamma(1.0 + 1.0 / self.shape).exp()
    }

    fn variance(&self) -> f64 {
        self.mean().powi(2)
            * (ln_gamma(1.0 + 2.0 / self.shape) - 2.0 * ln_gamma(1.0 + 1.0 / self.shape)).exp_m1()
    }

    fn cdf(&self, t: f64) -> f64 {
        -(-(t / self.scale).powf(self.shape)).exp_m1()
    }

    fn sample(&self, random: &mut Random) -> f64 {
        (self.scale * random.sample::<f64, _>(Exp1).powf(1.0 / self.shape)).max(f64::MIN_POSITIVE)
    }
}
