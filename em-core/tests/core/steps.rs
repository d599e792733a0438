//! An M-step that only heads uphill, and may overshoot.

use em_core::{
    Block, Degenerate, Em, Family, Mixture, MixtureComponent, Parameter, Real, Result, Start, Summary, simd,
};
use em_poisson::{Counts, Poisson};

use crate::support::assert_close;

/// A Poisson count whose M-step is one of Newton's on ln rate, with the sums of iterated least squares.
/// The density lacks its constant.
#[derive(Clone, Debug)]
struct LogRate(f64);

impl MixtureComponent for LogRate {
    fn n_columns(&self) -> usize {
        1
    }

    fn n_statistics(&self) -> usize {
        2
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::new("ln rate", self.0)]
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        simd::map(out, rows.column(0), |_, x| x * F::of(self.0) - F::of(self.0.exp()));
    }

    /// With a third of the information, the step is three times too long, and by itself never settles.
    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        let expected = self.0.exp() * simd::sum(weights);
        sums[0] += expected / 3.0;
        sums[1] += expected / 3.0 * self.0 + simd::dot(weights, rows.column(0)) - expected;
    }

    fn reestimate(&self, _count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        (sums[0] > 0.0).then_some(Self(sums[1] / sums[0])).ok_or(Degenerate("there is no information"))
    }
}

#[derive(Clone)]
struct LogRates;

impl Family for LogRates {
    type Component = LogRate;

    fn broad(&self, summary: &Summary) -> Result<LogRate> {
        Ok(LogRate(summary.columns[0].mean.ln()))
    }
}

#[test]
fn a_step_that_loses_is_shortened() -> Result<()> {
    let truth = Mixture::new(vec![0.4, 0.6], vec![Counts::new(vec![3.0])?, Counts::new(vec![20.0])?])?;
    let rows = truth.sample(500, 1)?;
    let exact = Em::new(Poisson::new(), 2).fit(&rows)?.mixture;
    let start = Mixture::new(vec![0.5, 0.5], vec![LogRate(1.3), LogRate(3.1)])?;
    let em = Em::new(LogRates, 2).start(Start::Model(start));

    let unchecked = em.clone().steps(3).fit(&rows)?.report.trace;
    assert!(!unchecked.is_sorted(), "the plain steps must overshoot: {unchecked:?}");
    for accelerate in [false, true] {
        let fit = em.clone().accelerate(accelerate).fit(&rows)?;
        assert!(
            fit.report.converged() && fit.report.trace.is_sorted_by(|a, b| a - 1e-6 <= *b),
            "{:?}",
            fit.report
        );
        for (own, exact) in fit.mixture.components().iter().zip(exact.components()) {
            assert_close(&[own.0.exp()], exact.rate(), 1e-3);
        }
    }
    Ok(())
}
