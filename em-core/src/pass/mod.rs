//! The E-step: one fused pass over the rows, a block at a time, with no n×k matrix.

mod kernel;
mod posterior;
mod statistics;
mod stretch;
mod totals;

pub(crate) use kernel::FEW_STATISTICS;
pub use kernel::Kernel;
pub(crate) use posterior::Posterior;
pub use statistics::Statistics;
pub(crate) use stretch::Terms;
pub use stretch::{Pair, Stretch};

use crate::Real;

/// How small a responsibility may be left out of a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cutoff {
    /// One that is lost in rounding beside the row's largest.
    Rounding,
    /// Only one that underflows. A component whose every responsibility is tiny needs this.
    Underflow,
}

impl Cutoff {
    /// How far the logarithm of a term that is kept may lie below that of its row's largest.
    pub(crate) fn margin<F: Real>(self) -> f64 {
        match self {
            // ln(100 / ε).
            Self::Rounding => f64::from(F::MANTISSA_BITS) * std::f64::consts::LN_2 + 4.6,
            // Leave room to divide by the total without reaching the slow subnormal numbers.
            Self::Underflow => crate::simd::math::exp_limit::<F>().wide() - 15.0,
        }
    }
}

/// What a pass may leave out.
#[derive(Clone, Copy)]
pub(crate) struct Economy {
    pub cutoff: Cutoff,
    /// Whether a total may stand for the sums of a shared parameter.
    pub may_pool: bool,
}
