//! The working precision.

use std::any::Any;
use std::cell::RefCell;
use std::thread::LocalKey;

use fearless_simd::SimdFloatElement;
use num_traits::{Float, NumAssign};

use super::Aligned;

/// The precision of the rows and of the arithmetic within a block: `f32` or `f64`.
///
/// Parameters and totals are always `f64`, so one model serves rows of either precision.
pub trait Real: Float + NumAssign + SimdFloatElement + Precision + Send + Sync + 'static {
    /// The nearest value of this precision.
    fn of(value: f64) -> Self;

    /// The same value as an `f64`.
    fn wide(self) -> f64;
}

/// Of two statics, the one that is of the type `T` of the working precision. Functions that statics point to
/// are compiled once, where generic calls would be compiled again in every crate that makes them.
///
/// ```
/// use em_core::{Real, simd};
///
/// fn total<F: Real>(values: &[F]) -> f64 {
///     static NARROW: fn(&[f32]) -> f64 = simd::sum;
///     static WIDE: fn(&[f64]) -> f64 = simd::sum;
///     simd::compiled_once::<fn(&[F]) -> f64>(&NARROW, &WIDE)(values)
/// }
/// assert_eq!(total(&[1.0_f32, 2.0]), 3.0);
/// ```
#[inline]
pub fn compiled_once<T: Any>(narrow: &'static dyn Any, wide: &'static dyn Any) -> &'static T {
    wide.downcast_ref().or(narrow.downcast_ref()).expect("one static is for `f32` and the other for `f64`")
}

/// What the vector code must know of a floating-point format. Not exported, so `Real` is sealed.
pub trait Precision: SimdFloatElement + 'static {
    const MANTISSA_BITS: u32;
    const EXPONENT_BIAS: f64;
    /// A Chebyshev fit of (eʳ − 1) / r on |r| ≤ ½ ln 2, highest power first.
    const EXP_POLYNOMIAL: &'static [Self];
    /// Terms of the series of atanh that reach this precision.
    const LN_TERMS: usize;

    fn pick<'a>(narrow: &'a [f32], wide: &'a [f64]) -> &'a [Self];
    fn spare_buffers() -> &'static LocalKey<RefCell<Vec<Aligned<Self>>>>;
}

macro_rules! real {
    ($float:ty, |$narrow:pat_param, $wide:pat_param| $pick:expr, $ln_terms:expr, $exp:expr) => {
        impl Real for $float {
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }
        }

        impl Precision for $float {
            const MANTISSA_BITS: u32 = Self::MANTISSA_DIGITS - 1;
            const EXPONENT_BIAS: f64 = (Self::MAX_EXP - 1) as f64;
            const EXP_POLYNOMIAL: &'static [Self] = &$exp;
            const LN_TERMS: usize = $ln_terms;

            #[inline(always)]
            fn pick<'a>($narrow: &'a [f32], $wide: &'a [f64]) -> &'a [Self] {
                $pick
            }

            fn spare_buffers() -> &'static LocalKey<RefCell<Vec<Aligned<Self>>>> {
                thread_local!(static SPARE: RefCell<Vec<Aligned<$float>>> = const { RefCell::new(Vec::new()) });
                &SPARE
            }
        }
    };
}

real!(f32, |narrow, _| narrow, 5, [0.008363173, 0.041875646, 0.16666578, 0.4999937, 1.0]);
real!(
    f64,
    |_, wide| wide,
    10,
    [
        2.7620075879983367e-07,
        2.7632640675430236e-06,
        2.4801521322368692e-05,
        0.0001984119064754424,
        0.0013888888917196719,
        0.008333333367311603,
        0.041666666666624164,
        0.16666666666615648,
        0.5000000000000001,
        1.0000000000000013
    ]
);
