//! The upper tails of the standard gamma and Gaussian distributions, for many points at once. They are worked
//! out in logarithms, since a time may lie far beyond a component.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use em_core::statrs::function::gamma::{digamma, ln_gamma};
use em_core::univariate::Values;
use em_core::vectorized;

/// A gamma tail starts so many standard deviations, and so much more, above the mean. Before it, 1 − P keeps
/// twelve digits, and in it the continued fraction has converged at this depth.
const TAIL_START: f64 = 3.0;
const DEPTH: u32 = 36;

/// Beyond this, a Gaussian tail nears underflow, and its asymptotic series is exact.
const FAR: f64 = 35.0;

/// What is known of a variable that exceeds x.
pub struct Tail {
    /// ln P(X > x).
    pub log_chance: Values,
    /// E X and E ln X, given that.
    pub mean: Values,
    pub mean_log: Values,
}

/// The tail of a gamma variable of shape `a` and rate 1. E ln X is the derivative of ln Γ(a, x) in a.
pub fn gamma_tail(a: f64, x: Values, ln_x: Values) -> Tail {
    let (start, psi) = (a + TAIL_START * (a.sqrt() + 1.0), digamma(a));
    let ln_gamma = ln_gamma(a);
    // ln(xᵃ e⁻ˣ / Γ(a)).
    let log_front = ln_x.zip(&x, |ln_x, x| a * ln_x - x - ln_gamma);

    // P = front × series, and Q = front / fraction.
    let (series, series_slope) = series(a, x.map(|x| if x < start { x } else { 0.0 }));
    let front = log_front.map(|own| own.max(-700.0)).exp();
    let chance = front.zip(&series, |front, series| (1.0 - front * series).max(f64::MIN_POSITIVE));
    let hazard = front / chance;
    let mean_log = psi - hazard * ((ln_x - psi) * series + series_slope);
    let mut tail = Tail { log_chance: chance.ln(), mean: a + hazard, mean_log };
    if x.iter().any(|&x| x >= start) {
        let (fraction, slope) = fraction(a, x.map(|x| x.max(start)));
        let (log_chance, mean_log) = (log_front - fraction.ln(), ln_x - slope / fraction);
        for at in (0..x.len()).filter(|&at| x[at] >= start) {
            (tail.log_chance[at], tail.mean[at], tail.mean_log[at]) =
                (log_chance[at], a + fraction[at], mean_log[at]);
        }
    }
    tail
}

/// Σ xⁿ / (a (a + 1) … (a + n)) by Horner's rule, and its derivative in a.
fn series(a: f64, x: Values) -> (Values, Values) {
    let (largest, mut term) = (x.iter().copied().fold(0.0, f64::max), 1.0);
    let is_needed = |&n: &u32| {
        term *= largest / (a + f64::from(n));
        term > f64::EPSILON / 16.0
    };
    let (mut sums, mut slopes) = (x.all(0.0), x.all(0.0));
    for n in (0..=(1..).take_while(is_needed).count()).rev() {
        let inverse = 1.0 / (a + n as f64);
        vectorized!(_ => for ((sum, slope), x) in sums.iter_mut().zip(slopes.iter_mut()).zip(x.iter()) {
            *sum = (1.0 + x * *sum) * inverse;
            *slope = (x * *slope - *sum) * inverse;
        });
    }
    (sums, slopes)
}

/// Legendre's x + 1 − a − 1 (1 − a) / (x + 3 − a − 2 (2 − a) / …), and its derivative in a.
fn fraction(a: f64, x: Values) -> (Values, Values) {
    let (mut values, mut slopes) = (x + (f64::from(2 * DEPTH + 1) - a), x.all(-1.0));
    for n in (1..=DEPTH).rev().map(f64::from) {
        vectorized!(_ => for ((value, slope), x) in values.iter_mut().zip(slopes.iter_mut()).zip(x.iter()) {
            let inverse = 1.0 / *value;
            let rest = n * (n - a) * inverse;
            (*value, *slope) = (x + (2.0 * n - 1.0 - a) - rest, (n + rest * *slope) * inverse - 1.0);
        });
    }
    (values, slopes)
}

/// ln P(Z > z) of a standard Gaussian, and its hazard φ(z) / P(Z > z).
pub fn normal_tail(z: Values) -> (Values, Values) {
    let log_density = z.map(|z| -0.5 * (z * z + TAU.ln()));
    let mut log_chance = z.map(|z| 0.5 * libm::erfc(z.min(FAR) * FRAC_1_SQRT_2)).ln();
    for at in (0..z.len()).filter(|&at| z[at] > FAR) {
        let series =
            [9.0, 7.0, 5.0, 3.0, 1.0].iter().fold(1.0, |rest, odd| 1.0 - odd * rest / (z[at] * z[at]));
        log_chance[at] = log_density[at] + (series / z[at]).ln();
    }
    (log_chance, (log_density - log_chance).exp())
}
