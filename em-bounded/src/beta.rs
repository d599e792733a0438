//! Shares between 0 and 1.

use em_core::rand::RngExt;
use em_core::statrs::function::beta::{checked_beta_reg, ln_beta};
use em_core::statrs::function::gamma::digamma;
use em_core::univariate::{Cells, ColumnSummary, Random, Range, Support, Univariate, Values};

/// Above the largest α + β, the terms of the density cancel too many digits.
const LARGEST: f64 = 1e6;

/// f(x) = x^(α − 1) (1 − x)^(β − 1) / B(α, β).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beta {
    /// α. The mean is α / (α + β).
    pub alpha: f64,
    /// β.
    pub beta: f64,
}

impl Beta {
    fn with_moments(mean: f64, variance: f64) -> Self {
        let total = (mean * (1.0 - mean) / variance - 1.0).min(LARGEST);
        Self { alpha: mean * total, beta: (1.0 - mean) * total }
    }

    /// Newton's step for ψ(α) − ψ(α + β) = E ln x and its twin, cut so that neither parameter loses over half.
    fn improved(self, [ln_x, ln_rest]: [f64; 2]) -> Self {
        let Self { alpha, beta } = self;
        let trigamma = |x: f64| (digamma(x * (1.0 + 1e-4)) - digamma(x * (1.0 - 1e-4))) / (2e-4 * x);
        let (shared, psi) = (trigamma(alpha + beta), digamma(alpha + beta));
        let (a, b) = (trigamma(alpha) - shared, trigamma(beta) - shared);
        let (g, h) = (ln_x + psi - digamma(alpha), ln_rest + psi - digamma(beta));
        let step = [b * g + shared * h, a * h + shared * g].map(|own| own / (a * b - shared * shared));
        let length = 1.0 / (-2.0 * step[0] / alpha).max(-2.0 * step[1] / beta).max(1.0);
        Self { alpha: alpha + length * step[0], beta: beta + length * step[1] }
    }
}

fn ln_rest(x: Values) -> Values {
    (-x).ln_1p()
}

impl Univariate for Beta {
    const SUPPORT: Support = Support::Shares;
    const PARAMETERS: &[(&str, Range)] = &[("alpha", Range::Positive), ("beta", Range::Positive)];

    fn from_parameters(values: &[f64]) -> Self {
        Self { alpha: values[0], beta: values[1] }
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.alpha, self.beta]
    }

    fn broad(_column: &ColumnSummary) -> Self {
        Self { alpha: 1.0, beta: 1.0 }
    }

    fn log_density(&self, x: &Cells) -> Values {
        let (Self { alpha, beta }, constant) = (*self, -ln_beta(self.alpha, self.beta));
        x.ln().zip(&x.derived(ln_rest), |ln_x, ln_rest| {
            constant + (alpha - 1.0) * ln_x + (beta - 1.0) * ln_rest
        })
    }

    fn statistics(&self, x: &Cells) -> Vec<Values> {
        vec![x.ln(), x.derived(ln_rest)]
    }

    /// The start solves the equations with ψ(x) ≈ ln(x − ½), which is as good as exact for the narrowest.
    fn estimate(means: &[f64]) -> Option<Self> {
        let (x, rest) = (means[0].exp(), means[1].exp());
        let gap = Some(1.0 - x - rest).filter(|&gap| gap > -1.0 / LARGEST)?;
        let total = 0.5 / gap.max(0.5 / LARGEST);
        let mut own = Self { alpha: 0.5 + x * total, beta: 0.5 + rest * total };
        for _ in (0..50).filter(|_| total < LARGEST) {
            let next = own.improved([means[0], means[1]]);
            let change = (next.alpha / own.alpha - 1.0).abs() + (next.beta / own.beta - 1.0).abs();
            own = next;
            if change < 1e-7 {
                break;
            }
        }
        Some(own)
    }

    /// Near an end, no beta with this mean is that wide; it then gets half the variance that one can have.
    fn widened(&self, variance: f64) -> Option<Self> {
        Some(Self::with_moments(self.mean(), variance.min(self.mean() * (1.0 - self.mean()) / 2.0)))
    }

    fn mean(&self) -> f64 {
        self.alpha / (self.alpha + self.beta)
    }

    fn variance(&self) -> f64 {
        self.mean() * (1.0 - self.mean()) / (self.alpha + self.beta + 1.0)
    }

    fn cdf(&self, x: f64) -> f64 {
        checked_beta_reg(self.alpha, self.beta, x).unwrap_or(f64::NAN)
    }

    fn sample(&self, random: &mut Random) -> f64 {
        let share =
            em_core::rand_distr::Beta::new(self.alpha, self.beta).map_or(f64::NAN, |own| random.sample(own));
        share.clamp(f64::MIN_POSITIVE, 1_f64.next_down())
    }
}
