//! The upper tails of the standard gamma and Gaussian distributions, for many points at once. They are worked
//! out in logarithms, since a time may lie far beyond a component.

use em_core::statrs::consts::LN_SQRT_2PI;
use em_core::statrs::function::gamma::{digamma, ln_gamma};
use em_core::univariate::Values;
use em_core::{simd, vectorized};

/// A gamma tail starts so many standard deviations, and so much more, above the mean. Before it, 1 − P keeps
/// twelve digits, and in it the continued fraction has converged at this depth.
const TAIL_START: f64 = 3.0;
const DEPTH: u32 = 36;

/// With R the Gaussian tail over the density, a Chebyshev fit of (z + 5) R(z) in (z − 5) / (z + 5) for all
/// z ≥ 0, highest power first. It is exact to rounding.
const MILLS: [f64; 21] = [
    1.2912874213654849e-08,
    -5.9226128658589914e-09,
    -1.4573727205857554e-07,
    7.476919614349497e-08,
    1.0573006226025633e-06,
    -8.10888036367098e-07,
    -6.9179805616112204e-06,
    9.956429010606643e-06,
    4.180171633069977e-05,
    -0.0001247270507920554,
    -0.00014882918529688415,
    0.0013658565999337816,
    -0.001999962677058995,
    -0.007503282358809736,
    0.052125502482600936,
    -0.17325473413322579,
    0.4136447157294455,
    -0.7859110755444265,
    1.2415470615739104,
    -1.6678665951889888,
    1.9280810471531578,
];

/// ln of a density that is too small to matter, and whose exponential does not underflow.
const NEGLIGIBLE: f64 = -700.0;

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
    let front = log_front.map(|own| own.max(NEGLIGIBLE)).exp();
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

/// A standard Gaussian's P(Z > z) and its density. Where z > 0, both are divided by that density.
fn scaled_normal_tail(z: &Values) -> (Values, Values) {
    let (inverse, mut ratio) = (z.map(|z| 1.0 / (z.abs() + 5.0)), z.all(0.0));
    for powers in MILLS.as_chunks::<7>().0 {
        simd::map(&mut ratio, &inverse, |sum, inverse| {
            powers.iter().fold(sum, |sum, own| sum * (1.0 - 10.0 * inverse) + own)
        });
    }
    let mut density = z.map(log_density);
    simd::map(&mut density, z, |own, z| {
        if z > 0.0 {
            0.0
        } else if own > NEGLIGIBLE {
            own
        } else {
            NEGLIGIBLE
        }
    });
    simd::exp(&mut density);
    simd::map(&mut ratio, &inverse, |ratio, inverse| ratio * inverse);
    simd::map(&mut ratio, &density, |ratio, density| ratio * density);
    simd::map(&mut ratio, z, |tail, z| if z > 0.0 { tail } else { 1.0 - tail });
    (ratio, density)
}

#[inline(always)]
fn log_density(z: f64) -> f64 {
    -0.5 * z * z - LN_SQRT_2PI
}

/// ln P(Z > z) of a standard Gaussian.
pub fn normal_log_tail(z: Values) -> Values {
    scaled_normal_tail(&z).0.ln().zip(&z, |tail, z| if z > 0.0 { tail + log_density(z) } else { tail })
}

/// The hazard of a standard Gaussian: its density over P(Z > z).
pub fn normal_hazard(z: Values) -> Values {
    let (tail, density) = scaled_normal_tail(&z);
    density / tail
}
