//! The ruler by which acceleration measures a change in the statistics, found from the formulas themselves.

use nalgebra::DMatrix;

use super::{Cells, Univariate, Values, in_range};
use crate::random::stream;

/// The draws that the information is averaged over. A rough ruler will do.
const DRAWS: usize = 48;

/// Each statistic is nudged by this share of its size.
const NUDGE: f64 = 1e-8;

/// R such that |R c|² is the Fisher information of one cell in a change c of the `means` of the statistics.
///
/// A nudge of one mean changes the estimate, and so the log-density of each draw: that is its score.
pub(super) fn ruler<D: Univariate>(means: &[f64]) -> Option<DMatrix<f64>> {
    let estimate = |means: &[f64]| D::estimate(means).and_then(in_range);
    let (centre, mut random) = (estimate(means)?, stream(0, 0));
    let draws: Values = (0..DRAWS).map(|_| centre.sample(&mut random)).collect();
    let mut scores = DMatrix::zeros(DRAWS, means.len());
    Cells::with(draws, |x| {
        for (at, statistic) in centre.statistics(x).iter().enumerate() {
            let nudge = NUDGE * statistic.iter().map(|own| own.abs()).sum::<f64>() / DRAWS as f64;
            let nudged = |by: f64| {
                let mut means = means.to_vec();
                means[at] += by;
                Some(estimate(&means)?.log_density(x))
            };
            let score = (nudged(nudge)? - nudged(-nudge)?) / (2.0 * nudge);
            scores.column_mut(at).copy_from_slice(&score.map(|own| if own.is_finite() { own } else { 0.0 }));
        }
        Some(())
    })?;
    Some(scores.qr().r() / (DRAWS as f64).sqrt())
}
