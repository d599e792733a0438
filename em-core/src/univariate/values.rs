//! A number for each cell of a block, with arithmetic.

use std::fmt;
use std::ops::{Add, Deref, DerefMut, Div, Mul, Neg, Sub};

use crate::{BLOCK_ROWS, simd};

/// A number for each of some cells. Operators act on each, with vector instructions and no allocation.
///
/// ```
/// use em_core::univariate::Values;
///
/// let x = Values::from_iter([1.0, 2.0, 4.0]);
/// let y = (2.0 * x.ln()).exp() - x * x;
/// assert!(y.iter().all(|y| y.abs() < 1e-13));
/// ```
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct Values {
    cells: [f64; BLOCK_ROWS],
    len: usize,
}

impl Values {
    /// So many zeros, up to [`BLOCK_ROWS`].
    pub fn zeros(len: usize) -> Self {
        Self { cells: [0.0; BLOCK_ROWS], len: len.min(BLOCK_ROWS) }
    }

    /// `f` of each. It runs on vectors if it is plain arithmetic.
    #[inline]
    pub fn map(mut self, f: impl Fn(f64) -> f64) -> Self {
        simd::map(&mut self, &[0.0; BLOCK_ROWS], |x, _: f64| f(x));
        self
    }

    /// `f` of each and its partner in `other`.
    #[inline]
    pub fn zip(mut self, other: &Self, f: impl Fn(f64, f64) -> f64) -> Self {
        simd::map(&mut self, other, f);
        self
    }

    /// As many copies of one number.
    #[inline]
    pub fn all(mut self, value: f64) -> Self {
        self.fill(value);
        self
    }

    /// eˣ.
    #[inline]
    pub fn exp(mut self) -> Self {
        simd::exp(&mut self);
        self
    }

    /// ln x.
    #[inline]
    pub fn ln(mut self) -> Self {
        simd::ln(&mut self);
        self
    }

    /// ln(1 + x), with what the sum rounds off put back.
    pub fn ln_1p(self) -> Self {
        (self + 1.0)
            .ln()
            .zip(&self, |ln, x| if x < 1.0 { ln + (x - (1.0 + x - 1.0)) / (1.0 + x) } else { ln })
    }
}

/// Panics beyond [`BLOCK_ROWS`] values.
impl FromIterator<f64> for Values {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut all = Self::zeros(0);
        for value in values {
            all.cells[all.len] = value;
            all.len += 1;
        }
        all
    }
}

impl Deref for Values {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.cells[..self.len]
    }
}

impl DerefMut for Values {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.cells[..self.len]
    }
}

impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.deref().fmt(f)
    }
}

impl Neg for Values {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        self.map(f64::neg)
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl $operator for Values {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                self.zip(&other, f64::$method)
            }
        }

        impl $operator<f64> for Values {
            type Output = Self;

            #[inline]
            fn $method(self, other: f64) -> Self {
                self.map(move |x| x.$method(other))
            }
        }

        impl $operator<Values> for f64 {
            type Output = Values;

            #[inline]
            fn $method(self, other: Values) -> Values {
                other.map(move |x| self.$method(x))
            }
        }
    )*};
}

operators!(Add::add, Sub::sub, Mul::mul, Div::div);
