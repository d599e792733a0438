//! The guide's faster component.

use em_core::conformance::Kit;
use em_core::random::Random;
use em_core::{
    Block, ColumnSummary, Degenerate, Family, Mixture, MixtureComponent, Parameter, Real, Result, Sample,
    Summary, simd,
};
use rand::RngExt;

/// The wait for a second event: f(x) = rate² x exp(−rate × x).
#[derive(Clone)]
struct SecondEvent {
    rate: f64,
}

/// ln x for each row. No parameter enters it.
struct Logarithms<F>(Vec<F>);

impl<F: Real> Logarithms<F> {
    fn of(rows: &Block<F>) -> Self {
        let mut values = rows.column(0).to_vec();
        simd::ln(&mut values);
        Self(values)
    }
}

impl MixtureComponent for SecondEvent {
    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        rows.with_derived(0, || Logarithms::of(rows), |ln_x| out.copy_from_slice(&ln_x.0));
        let (rate, constant) = (F::of(self.rate), F::of(2.0 * self.rate.ln()));
        simd::map(out, rows.column(0), |ln_x, x| constant + ln_x - rate * x);
    }

    /// The standard deviation of x is √2 / rate.
    fn standardize(&self, _typical: &[f64], change: &mut [f64]) {
        change[0] *= self.rate / std::f64::consts::SQRT_2;
    }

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
        rows.require("a time above 0", |x| x > 0.0)
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        sums[0] += simd::dot(weights, rows.column(0));
    }

    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        (sums[0] > 0.0).then(|| Self { rate: 2.0 * count / sums[0] }).ok_or(Degenerate("the times total 0"))
    }
}

impl Sample for SecondEvent {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        row[0] = random.sample_iter::<f64, _>(rand_distr::Exp1).take(2).sum::<f64>() / self.rate;
        Ok(())
    }
}

#[derive(Clone)]
struct SecondEvents;

impl Family for SecondEvents {
    type Component = SecondEvent;

    fn broad(&self, summary: &Summary) -> Result<SecondEvent> {
        Ok(SecondEvent { rate: 2.0 / summary.columns[0].mean })
    }

    /// ln x has the same spread at every rate.
    fn coordinates(&self, _columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        out.push(row[0].ln());
    }
}

#[test]
fn it_obeys_the_laws() -> Result<()> {
    let truth = Mixture::new(vec![0.5, 0.5], vec![SecondEvent { rate: 0.5 }, SecondEvent { rate: 6.0 }])?;
    Kit::without_serde(SecondEvents, truth).check();
    Ok(())
}
