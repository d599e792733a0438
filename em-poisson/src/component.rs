//! One Poisson component.

use em_core::random::Random;
use em_core::simd::{dot, map, sum, weighted_sum};
use em_core::{
    BLOCK_ROWS, Block, Degenerate, Distribution, Error, Marginal, MixtureComponent, Parameter, Real, Result,
    Sample, Support, missing_columns,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use statrs::function::factorial::ln_factorial;

/// Independent counts: f(x) = Π λᵢ^xᵢ exp(−λᵢ) / xᵢ!.
///
/// Its statistics are, for each column, Σ w x and Σ w over the cells that are not missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Counts {
    rate: Vec<f64>,
}

#[derive(Deserialize)]
struct Unchecked {
    rate: Vec<f64>,
}

impl TryFrom<Unchecked> for Counts {
    type Error = Error;

    fn try_from(unchecked: Unchecked) -> Result<Self> {
        Self::new(unchecked.rate)
    }
}

/// The largest rate.
pub(crate) const LARGEST: f64 = Support::LARGEST_COUNT;

/// −Σ ln x! for each row. No parameter enters it, so it is computed once for a whole fit.
struct Constants([f64; BLOCK_ROWS]);

impl Constants {
    fn of<F: Real>(rows: &Block<F>) -> Self {
        let mut totals = [0.0; BLOCK_ROWS];
        for column in rows.columns() {
            // A missing cell converts to 0, and ln 0! is 0.
            totals.iter_mut().zip(column).for_each(|(total, x)| *total -= ln_factorial(x.wide() as u64));
        }
        Self(totals)
    }
}

/// ln λ, finite even at 0, so that 0 × ln 0 is 0.
pub(crate) fn logarithm(rate: f64) -> f64 {
    rate.max(f64::MIN_POSITIVE).ln()
}

impl Counts {
    /// Counts with these means.
    pub fn new(rate: Vec<f64>) -> Result<Self> {
        match rate.iter().find(|rate| !(0.0..=LARGEST).contains(*rate)) {
            Some(rate) => {
                Err(Error::parameter("rate", format!("it must be from 0 to {LARGEST:e}, not {rate}")))
            }
            None => Ok(Self { rate }),
        }
    }

    /// Each column's mean λ.
    pub fn rate(&self) -> &[f64] {
        &self.rate
    }
}

impl MixtureComponent for Counts {
    fn handles_missing(&self) -> bool {
        true
    }

    fn n_columns(&self) -> usize {
        self.rate.len()
    }

    fn n_statistics(&self) -> usize {
        2 * self.rate.len()
    }

    fn parameters(&self) -> Vec<Parameter> {
        Parameter::per_column("rate", &self.rate)
    }

    fn check<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        Support::Counts.check(rows)
    }

    /// The large terms cancel, so they are added in `f64` whatever the precision of the rows.
    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        let mut totals = rows.with_derived(0, || Constants::of(rows), |constants| constants.0);
        let mut constant = 0.0;
        for (column, &rate) in rows.columns().zip(&self.rate) {
            let ln_rate = logarithm(rate);
            if rows.has_missing() {
                map(&mut totals, column, |total, x| {
                    if x.is_nan() { total } else { total + (x.wide() * ln_rate - rate) }
                });
            } else {
                map(&mut totals, column, move |total, x| total + x.wide() * ln_rate);
                constant -= rate;
            }
        }
        map(out, &totals, move |_, total| F::of(total + constant));
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        let count = sum(weights);
        for (column, [total, observed]) in rows.columns().zip(sums.as_chunks_mut().0) {
            if rows.has_missing() {
                *total += weighted_sum(weights, column, |x| x);
                *observed += weighted_sum(weights, column, |_| F::one());
            } else {
                (*total, *observed) = (*total + dot(weights, column), *observed + count);
            }
        }
    }

    /// λ = Σ w x / Σ w. An extrapolated total may pass 0; reflecting it keeps λ from locking there.
    fn reestimate(&self, _count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        let mean = |(&old, &[total, observed]): (&f64, &[f64; 2])| {
            if observed > 0.0 { total.abs() / observed } else { old }
        };
        Self::new(self.rate.iter().zip(sums.as_chunks().0).map(mean).collect())
            .map_err(|_| Degenerate("a rate overflowed"))
    }

    /// A count's variance is its rate.
    fn standardize(&self, _typical: &[f64], change: &mut [f64]) {
        for ([total, observed], rate) in change.as_chunks_mut().0.iter_mut().zip(&self.rate) {
            (*total, *observed) = ((*total - rate * *observed) / rate.max(1e-6).sqrt(), 0.0);
        }
    }
}

impl Sample for Counts {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        for (x, &rate) in row.iter_mut().zip(&self.rate) {
            // The only valid rate that the sampler refuses is 0.
            *x = rand_distr::Poisson::new(rate).map_or(0.0, |poisson| random.sample(poisson));
        }
        Ok(())
    }
}

impl Marginal for Counts {
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        Self::new(columns.iter().map(|&column| self.rate[column]).collect())
    }

    /// The nearest count to the mean, so that the filled row is valid.
    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        for column in missing_columns(row) {
            row[column] =
                components.iter().map(|(weight, counts)| weight * counts.rate[column]).sum::<f64>().round();
        }
    }
}

impl Distribution for Counts {
    fn support_of(&self, _column: usize) -> Support {
        Support::Counts
    }

    fn mean_of(&self, column: usize) -> f64 {
        self.rate[column]
    }

    fn variance_of(&self, column: usize) -> f64 {
        self.rate[column]
    }

    /// The only valid rate that the function refuses is 0.
    fn cdf_of(&self, column: usize, x: f64) -> f64 {
        statrs::function::gamma::checked_gamma_ur(x + 1.0, self.rate[column]).unwrap_or(1.0)
    }
}
