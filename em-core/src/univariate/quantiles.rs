//! What follows from a cdf alone.

use std::f64::consts::PI;

use super::{Support, Univariate};
use crate::special::least_where;

/// The quadrature's nodes on either side of the median, and their spacing. The last leaves a tail of 2 × 10⁻¹⁴.
const NODES: i32 = 12;
const SPACING: f64 = 0.25;

/// The least x whose cdf reaches `p`.
pub(super) fn quantile<D: Univariate>(distribution: &D, p: f64) -> f64 {
    let is_count = D::SUPPORT == Support::Counts;
    least_where(D::SUPPORT.ends(), |x| distribution.cdf(if is_count { x.floor() } else { x }) >= p)
}

/// E f(X) = ∫ f(quantile(p)) dp, by the tanh-sinh rule, which suits a quantile that is unbounded at 0 or 1.
pub(super) fn expectation<D: Univariate>(distribution: &D, f: impl Fn(f64) -> f64) -> f64 {
    if matches!(D::SUPPORT, Support::Counts | Support::Angles) {
        return f64::NAN;
    }
    let term = |node: i32| {
        let t = f64::from(node) * SPACING;
        let p = 1.0 / (1.0 + (-PI * t.sinh()).exp());
        f(quantile(distribution, p)) * PI * t.cosh() * p * (1.0 - p) * SPACING
    };
    (-NODES..=NODES).map(term).sum()
}
