//! The exponential and the logarithm of a vector.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::{Real, Simd, SimdBase, SimdFloat, Vector, splat};

/// The largest |x| for which eˣ is a normal number.
#[inline(always)]
pub fn exp_limit<F: Real>() -> F {
    F::of((F::EXPONENT_BIAS - 2.0) * LN_2)
}

/// eˣ, for |x| within [`exp_limit`].
#[inline(always)]
pub fn exp<const N: usize, F: Real, S: Simd>(simd: S, x: [Vector<F, S>; N]) -> [Vector<F, S>; N] {
    exp_less::<N, F, S>(simd, x, splat(simd, F::zero()))
}

/// eˣ − `less`, where eˣ = 2ⁿ eʳ with |r| ≤ ½ ln 2.
#[inline(always)]
pub fn exp_less<const N: usize, F: Real, S: Simd>(
    simd: S,
    mut x: [Vector<F, S>; N],
    less: Vector<F, S>,
) -> [Vector<F, S>; N] {
    // Adding this rounds to a whole number, and leaves the biased exponent in the lowest bits.
    let shift = F::of(1.5 * (1u64 << F::MANTISSA_BITS) as f64 + F::EXPONENT_BIAS);
    let (pairs, last) = F::EXP_POLYNOMIAL.as_chunks::<2>();
    let (mut r, mut square, mut power) = (x, x, x);
    for i in 0..N {
        let shifted = x[i].mul_add(F::of(LOG2_E), shift);
        r[i] = (shifted - shift).mul_add(F::of(-LN_2), x[i]);
        power[i] = Vector::<F, S>::from_bits(shifted.to_bits() << F::MANTISSA_BITS);
    }
    for i in 0..N {
        square[i] = r[i] * r[i];
    }
    // Even and odd powers make two short chains, and the vectors advance together, so that all overlap.
    let (mut a, mut b) = ([splat(simd, pairs[0][0]); N], [splat(simd, pairs[0][1]); N]);
    for pair in &pairs[1..] {
        for i in 0..N {
            (a[i], b[i]) = (a[i].mul_add(square[i], pair[0]), b[i].mul_add(square[i], pair[1]));
        }
    }
    for i in 0..N {
        let (even, odd) = match last {
            [last] => (b[i], a[i].mul_add(square[i], *last)),
            _ => (a[i], b[i]),
        };
        x[i] = even.mul_add(square[i], odd.mul_add(r[i], F::one()));
    }
    for i in 0..N {
        x[i] = x[i].mul_sub(power[i], less);
    }
    x
}

/// n and m such that x = 2ⁿ m and √½ ≤ m < √2, for normal x > 0.
#[inline(always)]
pub fn split<F: Real, S: Simd>(simd: S, x: Vector<F, S>) -> (Vector<F, S>, Vector<F, S>) {
    let whole = (1u64 << F::MANTISSA_BITS) as f64;
    let one = splat(simd, F::one()).to_bits();
    let exponent = (x.to_bits() + one - splat(simd, F::of(FRAC_1_SQRT_2)).to_bits()) >> F::MANTISSA_BITS;
    let n = Vector::<F, S>::from_bits(exponent | splat(simd, F::of(whole)).to_bits())
        - F::of(whole + F::EXPONENT_BIAS);
    (n, Vector::<F, S>::from_bits(x.to_bits() + one - (exponent << F::MANTISSA_BITS)))
}

/// ln x = n ln 2 + 2 atanh((m − 1) / (m + 1)), with n and m from [`split`].
#[inline(always)]
pub fn ln<F: Real, S: Simd>(simd: S, x: Vector<F, S>) -> Vector<F, S> {
    let (n, m) = split::<F, S>(simd, x);
    let s = (m - F::one()) / (m + F::one());
    let mut series = Vector::<F, S>::splat(simd, F::zero());
    for term in (0..F::LN_TERMS).rev() {
        series = series.mul_add(s * s, F::of(2.0 / (2 * term + 1) as f64));
    }
    n.mul_add(F::of(LN_2), series * s)
}
