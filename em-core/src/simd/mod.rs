//! Vector instructions, chosen at run time.
//!
//! A plain component needs only the functions over columns: [`sum`], [`dot`], [`weighted_sum`],
//! [`exp`], [`ln`] and [`map`]. A hand-written kernel is an `#[inline(always)]` function that is generic over
//! [`Simd`] and [`Real`], entered through [`vectorized!`](crate::vectorized).
//!
//! ```
//! use em_core::simd;
//!
//! let mut values = [0.0, 1.0, 2.0_f64];
//! simd::exp(&mut values);
//! simd::ln(&mut values);
//! assert!((simd::dot(&values, &values) - 5.0).abs() < 1e-14);
//! ```

mod buffer;
mod columns;
pub(crate) mod math;
pub(crate) mod real;

use std::cell::Cell;

pub use buffer::{Aligned, Coefficients, Lookahead, Scratch, with_scratch};
pub use columns::{dot, exp, ln, map, sum, weighted_sum};
#[doc(hidden)]
pub use fearless_simd::dispatch;
pub use fearless_simd::{Level, prelude::*};
pub(crate) use real::Real;
pub use real::compiled_once;

/// The widest vector of `F` that the instruction set `S` has.
pub type Vector<F, S> = <F as SimdFloatElement>::Native<S>;

/// Evaluates an expression with the best instruction set, which it binds to a name.
///
/// ```
/// use em_core::simd::{SimdBase, Vector};
///
/// fn lanes<S: em_core::simd::Simd>(_: S) -> usize {
///     Vector::<f64, S>::LEN
/// }
/// assert!(em_core::vectorized!(simd => lanes(simd)) >= 2);
/// ```
#[macro_export]
macro_rules! vectorized {
    ($simd:pat => $work:expr) => {
        $crate::simd::dispatch!($crate::simd::level(), $simd => $work)
    };
}

thread_local!(static FORCED: Cell<Option<Level>> = const { Cell::new(None) });

/// The instruction set in use.
#[inline]
pub fn level() -> Level {
    FORCED.get().unwrap_or_else(Level::new)
}

/// Runs `test` once for each instruction set of this processor, forcing it on the calling thread.
pub fn at_every_level(mut test: impl FnMut()) {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let lower = [best.as_sse4_2().map(Level::Sse4_2), best.as_avx2().map(Level::Avx2)];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let lower: [Option<Level>; 0] = [];
    for level in [Level::baseline()].into_iter().chain(lower.into_iter().flatten()).chain([best]) {
        FORCED.set(Some(level));
        test();
    }
    FORCED.set(None);
}

/// The first `N` vectors of `values`.
#[inline(always)]
pub fn load<const N: usize, F: Real, S: Simd>(simd: S, values: &[F]) -> [Vector<F, S>; N] {
    let lanes = Vector::<F, S>::LEN;
    let values = &values[..N * lanes];
    let mut vectors = [splat(simd, F::zero()); N];
    for (i, vector) in vectors.iter_mut().enumerate() {
        *vector = Vector::<F, S>::from_slice(simd, &values[i * lanes..][..lanes]);
    }
    vectors
}

/// Writes `vectors` to the front of `values`.
#[inline(always)]
pub fn store<const N: usize, F: Real, S: Simd>(vectors: [Vector<F, S>; N], values: &mut [F]) {
    let lanes = Vector::<F, S>::LEN;
    let values = &mut values[..N * lanes];
    for (i, vector) in vectors.iter().enumerate() {
        vector.store_slice(&mut values[i * lanes..][..lanes]);
    }
}

/// A vector with `value` in every lane.
#[inline(always)]
pub fn splat<F: Real, S: Simd>(simd: S, value: F) -> Vector<F, S> {
    Vector::<F, S>::splat(simd, value)
}

/// Covers `0..len` with tiles of `$wide` vectors and then single vectors. The body sees the tile's
/// first row and, as a constant, its number of vectors.
#[macro_export]
macro_rules! for_tiles {
    ($len:expr, $lanes:expr, $wide:literal, |$at:ident, $vectors:ident| $body:expr) => {{
        let (len, lanes) = ($len, $lanes);
        let mut $at = 0;
        while $at + $wide * lanes <= len {
            const $vectors: usize = $wide;
            $body;
            $at += $wide * lanes;
        }
        while $at < len {
            const $vectors: usize = 1;
            $body;
            $at += lanes;
        }
    }};
}
