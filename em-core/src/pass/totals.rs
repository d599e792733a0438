//! The last step of Bayes' rule: the logarithm and the inverse of each row's total.

use std::f64::consts::LN_2;

use crate::simd::{self, Simd, SimdBase, Vector, load, math, splat, store, with_scratch};
use crate::{Real, for_tiles, vectorized};

/// The largest |ln total| at which a product of four totals stays in range.
pub fn reach<F: Real>() -> F {
    math::exp_limit::<F>() * F::of(0.2)
}

/// Σ weight × value over the first `rows`.
pub fn sum<F: Real>(values: &[F], rows: usize, weights: Option<&[F]>) -> f64 {
    weights.map_or_else(|| simd::sum(&values[..rows]), |weights| simd::dot(weights, values))
}

/// Σ weight × ln total over the first `rows`. The logarithms must be within [`reach`].
pub fn log_sum<F: Real>(totals: &mut [F], rows: usize, weights: Option<&[F]>) -> f64 {
    totals[rows..].fill(F::one());
    let Some(weights) = weights else { return vectorized!(simd => multiply::<false, F, _>(simd, totals)) };
    with_scratch(totals.len(), |logarithms| {
        logarithms.copy_from_slice(totals);
        simd::ln(logarithms);
        simd::dot(weights, logarithms)
    })
}

/// Returns the [`log_sum`], and replaces each total by weight / total, which is 0 beyond the first `rows`.
pub fn invert<F: Real>(totals: &mut [F], rows: usize, weights: Option<&[F]>) -> f64 {
    let sum = if let Some(weights) = weights {
        let sum = log_sum(totals, rows, Some(weights));
        simd::map(totals, weights, |total, weight| weight / total);
        sum
    } else {
        totals[rows..].fill(F::one());
        vectorized!(simd => multiply::<true, F, _>(simd, totals))
    };
    totals[rows..].fill(F::zero());
    sum
}

/// One logarithm serves the product of all totals, and one division a product of four.
#[inline(always)]
fn multiply<const INVERT: bool, F: Real, S: Simd>(simd: S, totals: &mut [F]) -> f64 {
    let (mut exponents, mut mantissas) = (splat(simd, F::zero()), splat(simd, F::one()));
    for_tiles!(totals.len(), Vector::<F, S>::LEN, 4, |at, N| {
        let total = load::<N, F, S>(simd, &totals[at..]);
        let mut products = total;
        for i in (0..N).skip(1) {
            products[i] *= products[i - 1];
        }
        let (exponent, mantissa) = math::split::<F, S>(simd, products[N - 1]);
        (exponents, mantissas) = (exponents + exponent, mantissas * mantissa);
        if INVERT {
            let mut inverses = [splat(simd, F::one()) / products[N - 1]; N];
            for i in (0..N).skip(1).rev() {
                inverses[i - 1] = inverses[i] * total[i];
                inverses[i] *= products[i - 1];
            }
            store::<N, F, S>(inverses, &mut totals[at..]);
        }
    });
    exponents.reduce_sum().wide() * LN_2 + math::ln::<F, S>(simd, mantissas).reduce_sum().wide()
}
