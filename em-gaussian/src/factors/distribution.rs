//! Scores, draws, marginals and conditionals of a factor analyser.

use em_core::random::Random;
use em_core::simd;
use em_core::{Distribution, Marginal, Result, Sample, Support, missing_columns};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::Analyser;
use super::gaps::Gap;
use crate::marginal::cdf;

impl Analyser {
    /// The expected factors, given the cells of `row` that are not NaN.
    ///
    /// # Panics
    ///
    /// If `row` has fewer cells than the component has columns.
    pub fn scores(&self, row: &[f64]) -> Vec<f64> {
        Gap::new(self, &missing_columns(&row[..self.mean().len()])).factors(self.evidence(row)).data.into()
    }
}

impl Sample for Analyser {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        self.residual.sample(random, row)?;
        for loadings in self.loadings.as_slice().chunks(self.mean().len().max(1)) {
            let factor: f64 = random.sample(StandardNormal);
            simd::map(row, loadings, |x, loading| x + factor * loading);
        }
        Ok(())
    }
}

impl Marginal for Analyser {
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        let mean = columns.iter().map(|&column| self.mean()[column]).collect();
        Self::new(mean, self.loadings.select_rows(columns), self.noise().select(columns))
    }

    fn conditional(&self, row: &[f64]) -> Result<Self> {
        let missing = missing_columns(row);
        let gap = Gap::new(self, &missing);
        let mean = gap.means(&gap.factors(self.evidence(row))).collect();
        Self::new(mean, gap.loadings(), self.noise().select(&missing))
    }

    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        let missing = missing_columns(row);
        let mut means = vec![0.0; missing.len()];
        for (p, analyser) in components {
            let gap = Gap::new(analyser, &missing);
            let factors = gap.factors(analyser.evidence(row));
            means.iter_mut().zip(gap.means(&factors)).for_each(|(sum, mean)| *sum += p * mean);
        }
        missing.iter().zip(means).for_each(|(&column, mean)| row[column] = mean);
    }
}

impl Distribution for Analyser {
    fn support_of(&self, _column: usize) -> Support {
        Support::Real
    }

    fn mean_of(&self, column: usize) -> f64 {
        self.mean()[column]
    }

    fn variance_of(&self, column: usize) -> f64 {
        self.covariance_of(column, column)
    }

    fn cdf_of(&self, column: usize, x: f64) -> f64 {
        cdf(self, column, x)
    }

    fn covariance_of(&self, first: usize, second: usize) -> f64 {
        self.loadings.row(first).dot(&self.loadings.row(second)) + self.noise().get(first, second)
    }
}
