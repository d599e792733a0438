//! Arithmetic that several families share.

use statrs::function::gamma::digamma;

use crate::{Error, Result};

/// The least number between two `ends` at which a condition holds, if it holds from there on; else the upper end.
/// It halves the numbers themselves, so it is exact after 64 steps at any scale.
///
/// ```
/// let root = em_core::special::least_where([0.0, f64::INFINITY], |x| x * x >= 1e-40);
/// assert!((root / 1e-20 - 1.0).abs() < 1e-15);
/// ```
pub fn least_where(ends: [f64; 2], holds: impl Fn(f64) -> bool) -> f64 {
    let number = |rank: i64| f64::from_bits(rank.unsigned_abs()).copysign(rank as f64);
    let [mut low, mut high] = ends.map(|x| x.abs().to_bits().cast_signed() * if x < 0.0 { -1 } else { 1 });
    while low < high {
        let middle = low + (high.abs_diff(low) / 2).cast_signed();
        if holds(number(middle)) { high = middle } else { low = middle + 1 }
    }
    number(low)
}

/// The a within a `range` at which ln a − ψ(a) equals `gap`: the shape of a gamma distribution whose
/// ln E x − E ln x is that gap.
///
/// ```
/// let euler = 0.577_215_664_901_532_9;
/// assert!((em_core::special::gamma_shape(euler, [0.1, 100.0]) - 1.0).abs() < 1e-10);
/// ```
pub fn gamma_shape(gap: f64, [least, most]: [f64; 2]) -> f64 {
    // The left side falls like 1/a, so scaling a by the ratio of the sides converges quickly.
    let mut shape = most;
    for _ in 0..50 {
        let next = (shape * (shape.ln() - digamma(shape)) / gap.max(f64::MIN_POSITIVE)).clamp(least, most);
        if (next / std::mem::replace(&mut shape, next) - 1.0).abs() < 1e-12 {
            break;
        }
    }
    shape
}

/// Checks that `values` are shares of a whole. Typed ones whose sum misses 1 by under 2% are scaled, and saved
/// ones are left alone, so that they reload exactly.
///
/// ```
/// let mut thirds = [0.33; 3];
/// em_core::special::make_shares("p", &mut thirds)?;
/// assert!((thirds[0] - 1.0 / 3.0).abs() < 1e-15);
/// # Ok::<(), em_core::Error>(())
/// ```
pub fn make_shares(name: &'static str, values: &mut [f64]) -> Result<()> {
    let total: f64 = values.iter().sum();
    if values.iter().any(|&value| value < 0.0) || !(0.98..=1.02).contains(&total) {
        return Err(Error::parameter(
            name,
            format!("they must be at least 0 and sum to 1, and they sum to {total}"),
        ));
    }
    if (total - 1.0).abs() > 1e-12 {
        values.iter_mut().for_each(|value| *value /= total);
    }
    Ok(())
}

/// The least variance of a component where values are rounded to steps of h: h²/2π, at which a Gaussian claims
/// probability 1 for a cell.
pub fn least_variance(rounding: f64) -> f64 {
    rounding * rounding / std::f64::consts::TAU
}
