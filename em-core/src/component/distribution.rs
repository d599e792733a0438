//! What a component may offer beyond a fit: draws, marginals and moments.

use serde::Serialize;

use super::MixtureComponent;
use crate::random::Random;
use crate::{Error, Result};

/// A component that rows can be drawn from.
pub trait Sample: MixtureComponent {
    /// Overwrites `row` with a draw.
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()>;

    /// Draws the modelled cells of a `row` whose given cells, such as predictors, are known.
    fn sample_given(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        self.sample(random, row)
    }
}

/// A component whose columns can be taken apart. The defaults keep them together, which suits a single column.
pub trait Marginal: MixtureComponent {
    /// The distribution of `columns`, which are in range and ascending.
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        if columns.len() == self.n_columns() {
            return Ok(self.clone());
        }
        Err(Error::unsupported("this family's columns cannot be taken apart", "ask for all of them"))
    }

    /// The distribution of the NaN cells of `row` given the others. By default, as if they were independent.
    fn conditional(&self, row: &[f64]) -> Result<Self> {
        self.marginal(&missing_columns(row))
    }

    /// Replaces the NaN cells of `row` by the best guess under a mixture of `components` with these
    /// posterior probabilities: the mean of a quantity, the likeliest level of a category. By default they stay.
    fn impute(_components: &[(f64, &Self)], _row: &mut [f64]) {}
}

/// A component that describes each of its modelled columns. What does not exist is NaN, as the mean of a
/// Cauchy distribution is, or that of a count whose trials are given row by row.
pub trait Distribution: Sample + Marginal {
    /// The values that a column may hold.
    fn support_of(&self, column: usize) -> Support;

    /// The mean of a column; for angles, the mean direction.
    fn mean_of(&self, column: usize) -> f64;

    /// The variance of a column; for angles, −2 ln(the length of the mean unit vector).
    fn variance_of(&self, column: usize) -> f64;

    /// P(the column ≤ `x`), for an `x` in its support. Angles count from −π.
    fn cdf_of(&self, column: usize, x: f64) -> f64;

    /// The mean of a column in a `row` whose given cells, such as predictors, are known.
    fn mean_given(&self, column: usize, _row: &[f64]) -> f64 {
        self.mean_of(column)
    }

    /// The covariance of two different columns.
    fn covariance_of(&self, _first: usize, _second: usize) -> f64 {
        0.0
    }
}

/// The values that a column may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Support {
    /// Any number.
    Real,
    /// A number above 0.
    Positive,
    /// A number of at least 0.
    NonNegative,
    /// A number between 0 and 1, and neither of them.
    Shares,
    /// A whole number of at least 0.
    Counts,
    /// An angle in radians. Those that differ by 2π are one.
    Angles,
}

impl Support {
    /// The ends of its range.
    pub fn ends(self) -> [f64; 2] {
        match self {
            Self::Real => [f64::NEG_INFINITY, f64::INFINITY],
            Self::Positive | Self::NonNegative | Self::Counts => [0.0, f64::INFINITY],
            Self::Shares => [0.0, 1.0],
            Self::Angles => [-std::f64::consts::PI, std::f64::consts::PI],
        }
    }

    /// Refuses the cells of `rows` that lie outside it.
    pub fn check<F: crate::Real>(self, rows: &crate::Block<F>) -> Result<()> {
        match self {
            Self::Real => Ok(()),
            Self::Positive => rows.require("a number above 0", |x| x > 0.0),
            Self::NonNegative => rows.require("a number of at least 0", |x| x >= 0.0),
            Self::Shares => rows
                .require("a share above 0 and below 1 (move 0 or 1 in by half its rounding)", |x| {
                    (x > 0.0) & (x < 1.0)
                }),
            Self::Counts => rows.require("a whole number of at least 0", |x| {
                (0.0..=Self::LARGEST_COUNT).contains(&x) & (x == x.floor())
            }),
            // A turn either way, and its rounding. More would be degrees or hours.
            Self::Angles => {
                rows.require("an angle in radians, from -2π to 2π (degrees × π/180)", |x| x.abs() <= 6.3)
            }
        }
    }

    /// The largest count: above it, not every whole number is an `f64`.
    pub const LARGEST_COUNT: f64 = 9e15;

    /// The mean and variance of a blend of parts, each with its weight, mean and variance.
    pub(crate) fn blend(self, parts: &[[f64; 3]]) -> [f64; 2] {
        let total = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            parts.iter().map(|&[weight, mean, variance]| weight * term(mean, variance)).sum()
        };
        if self == Self::Angles {
            let [x, y] = [f64::cos, f64::sin]
                .map(|axis| total(&|mean, variance| axis(mean) * (-variance / 2.0).exp()));
            return [y.atan2(x), -2.0 * x.hypot(y).ln()];
        }
        let centre = total(&|mean, _| mean);
        [centre, total(&|mean, variance| variance + (mean - centre).powi(2))]
    }
}

/// The columns of `row` that are missing.
pub fn missing_columns(row: &[f64]) -> Vec<usize> {
    (0..row.len()).filter(|&column| row[column].is_nan()).collect()
}
