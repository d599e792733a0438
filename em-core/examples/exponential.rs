//! A mixture of exponential waiting times, written against `em-core` alone.

use em_core::{Block, Degenerate, Em, Family, MixtureComponent, Parameter, Real, Result, Summary, simd};
use serde::{Deserialize, Serialize};

/// f(x) = rate × exp(−rate × x).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exponential {
    /// Events in a unit of time.
    pub rate: f64,
}

impl MixtureComponent for Exponential {
    fn n_columns(&self) -> usize {
        1
    }

    fn n_statistics(&self) -> usize {
        1
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::new("rate", self.rate)]
    }

    fn check<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        rows.require("a time of at least 0", |x| x >= 0.0)
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        let (rate, ln_rate) = (F::of(self.rate), F::of(self.rate.ln()));
        simd::map(out, rows.column(0), |_, x| ln_rate - rate * x);
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        sums[0] += simd::dot(weights, rows.column(0));
    }

    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        if sums[0] > 0.0 { Ok(Self { rate: count / sums[0] }) } else { Err(Degenerate("every time is 0")) }
    }
}

/// The family: exponentials, each with its own rate.
#[derive(Clone)]
pub struct Exponentials;

impl Family for Exponentials {
    type Component = Exponential;

    fn broad(&self, summary: &Summary) -> Result<Exponential> {
        Ok(Exponential { rate: 1.0 / summary.columns[0].mean })
    }
}

/// Tells slow waits from quick ones.
pub fn main() -> Result<()> {
    // Evenly spaced quantiles of two exponentials: 300 slow waits and 700 quick ones.
    let quantiles =
        |n: u32, rate: f64| (0..n).map(move |i| -((f64::from(i) + 0.5) / f64::from(n)).ln() / rate);
    let times: Vec<f64> = quantiles(300, 0.1).chain(quantiles(700, 2.0)).collect();

    let fit = Em::new(Exponentials, 2).fit(&times)?;
    println!("{:?} with weights {:.2?}", fit.mixture.components(), fit.mixture.weights());
    assert!((fit.mixture.components()[1].rate - 2.0).abs() < 0.05);
    Ok(())
}
