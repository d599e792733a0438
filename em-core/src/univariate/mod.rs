//! Distributions on the line, from their formulas alone.
//!
//! Implement [`Univariate`], and [`Independent`] makes a family of it: on any number of columns, with missing
//! cells, right-censoring, a bound at the rounding of the data, marginals, saving and vector instructions.
//! `docs/extending.md` builds one, and `em-lifetime` has four.

mod cells;
mod component;
mod family;
mod kernel;
pub mod newton;
mod quantiles;
mod ruler;
mod saving;
mod values;

use std::fmt::Debug;

pub use cells::Cells;
pub use component::PerColumn;
pub use family::Independent;
pub use values::Values;

pub use crate::random::Random;
pub use crate::{ColumnSummary, Support};

/// A distribution of one number. Its formulas take many [`Cells`] at once, none of them missing.
pub trait Univariate: Clone + Debug + PartialEq + Send + Sync + 'static {
    /// The values that a cell may hold.
    const SUPPORT: Support;

    /// The name and the range of each parameter. A fit sorts its components by the first.
    const PARAMETERS: &[(&str, Range)];

    /// About how many M-steps take it to its estimate: 1 if its statistics are sufficient.
    const STEPS: usize = 1;

    /// Whether cells may be right-censored. It then needs [`censored_statistics`](Self::censored_statistics).
    const IS_LIFETIME: bool = false;

    /// The distribution with these [`PARAMETERS`](Self::PARAMETERS), which are in range.
    fn from_parameters(values: &[f64]) -> Self;

    /// The value of each parameter.
    fn parameters(&self) -> Vec<f64>;

    /// A rough fit to a whole column, which is yet to be checked. Parameters are then brought into range.
    fn broad(column: &ColumnSummary) -> Self;

    /// ln f(x), with every normalising constant.
    fn log_density(&self, x: &Cells) -> Values;

    /// Each cell's sufficient statistics, or else those of [`newton`].
    fn statistics(&self, x: &Cells) -> Vec<Values>;

    /// The best distribution for these weighted means of the statistics, or `None` if no data could give them.
    fn estimate(means: &[f64]) -> Option<Self>;

    /// The mean; for an angle, the mean direction. NaN if there is none. The default integrates the cdf's
    /// quantiles, which is slow, and takes it that the mean exists. Counts and angles have no default but NaN.
    fn mean(&self) -> f64 {
        quantiles::expectation(self, |x| x)
    }

    /// The variance; for an angle, −2 ln(the length of the mean unit vector). The default is as for the mean.
    fn variance(&self) -> f64 {
        let mean = self.mean();
        quantiles::expectation(self, |x| (x - mean).powi(2))
    }

    /// P(X ≤ `x`), for an `x` in the support. Angles count from −π.
    fn cdf(&self, x: f64) -> f64;

    /// A draw. By default, the quantile of a uniform number, which is slow.
    fn sample(&self, random: &mut Random) -> f64 {
        quantiles::quantile(self, rand::RngExt::sample(random, rand::distr::Open01))
    }

    /// About the same mean with a larger `variance`. A fit asks for it where a component would be narrower than
    /// the rounding of the data. Without it, such a component is a [flaw](crate::Flaw::Thin).
    fn widened(&self, _variance: f64) -> Option<Self> {
        None
    }

    /// ln P(X > t), for times t above 0. The default loses the far tail.
    fn log_survival(&self, t: &Cells) -> Values {
        t.values().map(|t| (-self.cdf(t)).ln_1p())
    }

    /// The [`statistics`](Self::statistics) of times that are only known to exceed t: their expectations, or
    /// the terms of [`newton`] for the log of the survival.
    fn censored_statistics(&self, _t: &Cells) -> Vec<Values> {
        Vec::new()
    }

    /// The family with this distribution in each column.
    fn family() -> Independent<Self> {
        Independent::default()
    }
}

/// The values that a parameter may take.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Range {
    /// Any finite number.
    Real,
    /// A finite number above 0.
    Positive,
    /// A number from the first to the second. An estimate at either is marked.
    Within([f64; 2]),
    /// An angle in radians, with a period of 2π.
    Angle,
}

impl Range {
    fn ends(self) -> [f64; 2] {
        match self {
            Self::Real | Self::Angle => [f64::MIN, f64::MAX],
            Self::Positive => [f64::MIN_POSITIVE, f64::MAX],
            Self::Within(ends) => ends,
        }
    }

    fn holds(self, value: f64) -> bool {
        (self.ends()[0]..=self.ends()[1]).contains(&value)
    }

    fn describe(self) -> String {
        match self {
            Self::Real | Self::Angle => "finite".into(),
            Self::Positive => "finite and above 0".into(),
            Self::Within([least, most]) => format!("from {least:e} to {most:e}"),
        }
    }
}

/// `distribution`, if all its parameters are in range.
fn in_range<D: Univariate>(distribution: D) -> Option<D> {
    let mut each = D::PARAMETERS.iter().zip(distribution.parameters());
    each.all(|((_, range), value)| range.holds(value)).then_some(distribution)
}
