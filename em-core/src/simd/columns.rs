//! The operations on a column that the compiler does not vectorise by itself.

use super::{Real, Simd, SimdBase, SimdFloat, SimdMask, Vector, load, math, splat, store};
use crate::{for_tiles, vectorized};

/// Σ values.
pub fn sum<F: Real>(values: &[F]) -> f64 {
    vectorized!(simd => sum_of_products::<false, F, _>(simd, values, values))
}

/// Σ aᵢ bᵢ, over the length of the shorter.
pub fn dot<F: Real>(a: &[F], b: &[F]) -> f64 {
    let len = a.len().min(b.len());
    vectorized!(simd => sum_of_products::<true, F, _>(simd, &a[..len], &b[..len]))
}

/// Σ weight × statistic(x) over the cells x of `column` that are not missing.
#[inline]
pub fn weighted_sum<F: Real>(weights: &[F], column: &[F], statistic: impl Fn(F) -> F) -> f64 {
    super::with_scratch(column.len(), |values| {
        map(values, column, |_, x| if x.is_nan() { F::zero() } else { statistic(x) });
        dot(weights, values)
    })
}

/// Replaces each value x by its exponential, to within about |x| + 4 units in the last place.
pub fn exp<F: Real>(values: &mut [F]) {
    vectorized!(simd => exp_in_place(simd, values));
}

/// Replaces each value by its natural logarithm.
pub fn ln<F: Real>(values: &mut [F]) {
    vectorized!(simd => ln_in_place(simd, values));
}

/// Sets `out[i] = update(out[i], column[i])`, compiled for the widest vectors at hand.
#[inline]
pub fn map<T: Real, F: Real>(out: &mut [T], column: &[F], update: impl Fn(T, F) -> T) {
    let len = out.len().min(column.len());
    let ((tiles, rest), (columns, last)) =
        (out[..len].as_chunks_mut::<16>(), column[..len].as_chunks::<16>());
    vectorized!(_ => {
        // A tile is written only once it is all computed. Else each write might change what `update` has borrowed.
        for (out, column) in tiles.iter_mut().zip(columns) {
            let mut tile = *out;
            for at in 0..tile.len() {
                tile[at] = update(tile[at], column[at]);
            }
            *out = tile;
        }
        for (out, &x) in rest.iter_mut().zip(last) {
            *out = update(*out, x);
        }
    });
}

#[inline(always)]
fn sum_of_products<const PRODUCTS: bool, F: Real, S: Simd>(simd: S, a: &[F], b: &[F]) -> f64 {
    let tile = 4 * Vector::<F, S>::LEN;
    let mut totals = [splat(simd, F::zero()); 4];
    for (a, b) in a.chunks_exact(tile).zip(b.chunks_exact(tile)) {
        let (a, b) = (load::<4, F, S>(simd, a), load::<4, F, S>(simd, b));
        for i in 0..4 {
            totals[i] = if PRODUCTS { a[i].mul_add(b[i], totals[i]) } else { a[i] + totals[i] };
        }
    }
    let mut total = ((totals[0] + totals[1]) + (totals[2] + totals[3])).reduce_sum();
    for i in a.len() / tile * tile..a.len() {
        total += if PRODUCTS { a[i] * b[i] } else { a[i] };
    }
    total.wide()
}

#[inline(always)]
fn exp_in_place<F: Real, S: Simd>(simd: S, values: &mut [F]) {
    let (lanes, whole) = (Vector::<F, S>::LEN, values.len() - values.len() % Vector::<F, S>::LEN);
    for_tiles!(whole, lanes, 4, |at, N| {
        let x = load::<N, F, S>(simd, &values[at..]);
        let mut is_in_range = true;
        for x in x {
            is_in_range &= x.abs().simd_le(math::exp_limit::<F>()).all_true();
        }
        if is_in_range {
            store::<N, F, S>(math::exp::<N, F, S>(simd, x), &mut values[at..]);
        } else {
            values[at..][..N * lanes].iter_mut().for_each(|x| *x = x.exp());
        }
    });
    values[whole..].iter_mut().for_each(|x| *x = x.exp());
}

#[inline(always)]
fn ln_in_place<F: Real, S: Simd>(simd: S, values: &mut [F]) {
    for chunk in values.chunks_mut(Vector::<F, S>::LEN) {
        let x = (chunk.len() == Vector::<F, S>::LEN).then(|| load::<1, F, S>(simd, chunk));
        match x {
            Some([x]) if (x.simd_ge(F::min_positive_value()) & x.simd_le(F::max_value())).all_true() => {
                math::ln::<F, S>(simd, x).store_slice(chunk);
            }
            _ => chunk.iter_mut().for_each(|x| *x = x.ln()),
        }
    }
}
