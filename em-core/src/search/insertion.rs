//! One more component, for a small group that the others hide or share.
//!
//! With the mixture p held still, EM fits w and f in (1 − w) p + w f. A step
//! costs about what one component does in a pass.

use rand::RngExt;

use super::moves::Patch;
use super::policy::{SEED_ROWS, SEED_SHARE};
use super::starts::{PSEUDO_ROWS, Points, lowest};
use crate::problem::weigh_alone;
use crate::random::Random;
use crate::{BLOCK_ROWS, Cutoff, Family, Problem, simd};

/// Grows a component from a few rows, whose log-densities under the mixture are `densities`. Those
/// of even `attempt`s are the worst explained, and the others are the nearest to a badly explained one.
pub(super) fn insert<Fam: Family>(
    problem: &Problem<Fam>,
    points: &Points,
    densities: &[f64],
    attempt: usize,
    steps: usize,
    random: &mut Random,
) -> Option<Patch<Fam::Component>> {
    let (data, n) = (&points.data, points.data.n_rows() as f64);
    let mut log_uniform = |low: f64, high: f64| (low * (high / low).max(1.0).powf(random.random())) as usize;
    let size = log_uniform(SEED_ROWS * (data.n_columns() + 2) as f64, SEED_SHARE * n / problem.em.k as f64);
    let seeds = if attempt.is_multiple_of(2) {
        lowest(densities, size)
    } else {
        points.nearest(*lowest(densities, log_uniform(1.0, n)).last()?, size)
    };

    let total: f64 = (0..data.n_rows()).map(|row| data.weight(row)).sum();
    let mut shares: Vec<f64> =
        (0..data.n_rows()).map(|row| data.weight(row) * PSEUDO_ROWS * points.thinning / total).collect();
    seeds.into_iter().for_each(|row| shares[row] = data.weight(row));
    let mut alone = problem.blank(1);
    let mut statistics = weigh_alone(&alone.components[0], data, &mut shares, |_, _, _| 0.0);
    for _ in 1..alone.n_steps() {
        alone = problem.m_step(&alone, &statistics).ok()?;
        statistics = weigh_alone(&alone.components[0], data, &mut shares, |_, _, _| 0.0);
    }
    for _ in 0..steps {
        let weight = statistics.weight() / total;
        alone = problem.m_step(&alone, &statistics).ok()?;
        let bayes = |index, own: &mut [f64], shares: &mut [f64]| {
            let odds = (weight / (1.0 - weight)).ln();
            simd::map(own, &densities[data.rows_of(index)], |own, others| odds + own - others);
            share_out(own, data.weights_of(index).unwrap_or(&[1.0; BLOCK_ROWS]), shares)
        };
        statistics = weigh_alone(&alone.components[0], data, &mut shares, bayes);
        statistics.log_likelihood += total * (-weight).ln_1p();
    }
    let (rows, gain) = (statistics.weight(), statistics.log_likelihood);
    let is_real =
        gain.is_finite() && problem.em.family.flaw(&alone.components[0], rows / points.thinning).is_none();
    is_real.then(|| Patch {
        places: Vec::new(),
        terms: vec![(rows / total, alone.components.remove(0))],
        gain,
    })
}

/// From ln of the odds w f / (1 − w) p, sets each share to weight × odds / (1 + odds), and returns
/// Σ weight × ln(1 + odds).
fn share_out(odds: &mut [f64], weights: &[f64], shares: &mut [f64]) -> f64 {
    let least = -Cutoff::Rounding.margin::<f64>();
    simd::map(shares, odds, |_, odds| odds.clamp(least, Cutoff::Underflow.margin::<f64>()));
    simd::exp(shares);
    simd::map(shares, odds, |share, odds| if odds > least { share } else { 0.0 });
    simd::map(odds, shares, |_, odds| 1.0 + odds);
    simd::map(shares, odds, |odds, total| odds / total);
    simd::map(shares, weights, |share, weight| share * weight);
    simd::ln(odds);
    simd::dot(odds, weights)
}
