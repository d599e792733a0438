//! Vectors of 0 and 1.

use em_core::kernel::Kernel;
use em_core::random::Random;
use em_core::{
    Block, ColumnSummary, Degenerate, Distribution, Error, Family, LevelTable, Marginal, MixtureComponent,
    Notice, Overview, Parameter, Real, Result, Sample, Summary, Support, Tally, missing_columns,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::PRIOR_COUNT;

/// The family of [`Bits`].
///
/// ```
/// use em_bernoulli::Bernoulli;
/// use em_core::Em;
///
/// let rows = [[1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0, 0.0, 1.0], [0.0, 0.0, 1.0]];
/// let fit = Em::new(Bernoulli::new(), 2).fit(&rows)?;
/// assert!((fit.mixture.weights()[0] - 0.6).abs() < 1e-6);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Bernoulli {
    prior_count: f64,
}

impl Bernoulli {
    /// The family with no prior.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts a Beta(2, 2) prior on each probability, as if one more 0 and one more 1 had been seen.
    pub fn with_prior(self) -> Self {
        Self { prior_count: PRIOR_COUNT }
    }
}

/// Independent bits: f(x) = Π pᵢ^xᵢ (1 − pᵢ)^(1 − xᵢ).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct Bits {
    p: Vec<f64>,
    table: LevelTable,
}

#[derive(Serialize, Deserialize)]
struct Written {
    p: Vec<f64>,
}

impl From<Bits> for Written {
    fn from(bits: Bits) -> Self {
        Self { p: bits.p }
    }
}

impl TryFrom<Written> for Bits {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        Self::new(written.p)
    }
}

impl Bits {
    /// Bits that are 1 with these probabilities.
    pub fn new(p: Vec<f64>) -> Result<Self> {
        crate::check_probabilities(&p)?;
        Ok(Self::of(p))
    }

    fn of(p: Vec<f64>) -> Self {
        Self { table: LevelTable::new(p.iter().map(|&p| [1.0 - p, p])), p }
    }

    /// Each column's probability of a 1.
    pub fn p(&self) -> &[f64] {
        &self.p
    }

    fn estimate(&self, sums: &[f64], prior_count: f64) -> Self {
        Self::of(self.table.proportions(sums, prior_count).into_iter().skip(1).step_by(2).collect())
    }
}

impl MixtureComponent for Bits {
    fn handles_missing(&self) -> bool {
        true
    }

    fn n_columns(&self) -> usize {
        self.p.len()
    }

    fn n_statistics(&self) -> usize {
        2 * self.p.len()
    }

    fn parameters(&self) -> Vec<Parameter> {
        Parameter::per_column("p", &self.p)
    }

    fn check<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        rows.require("0 or 1", |x| (x == 0.0) | (x == 1.0))
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        self.table.log_density(rows, out);
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        self.table.accumulate(rows, weights, sums);
    }

    fn reestimate(&self, _count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        Ok(self.estimate(sums, 0.0))
    }

    fn standardize(&self, typical: &[f64], change: &mut [f64]) {
        LevelTable::standardize(typical, change);
    }

    fn kernel<'a, F: Real>(components: &[&'a Self]) -> Box<dyn Kernel<F> + 'a> {
        LevelTable::kernel(components.iter().map(|bits| &bits.table))
    }
}

impl Sample for Bits {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        row.iter_mut().zip(&self.p).for_each(|(x, &p)| *x = f64::from(random.random::<f64>() < p));
        Ok(())
    }
}

impl Marginal for Bits {
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        Self::new(columns.iter().map(|&column| self.p[column]).collect())
    }

    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        for column in missing_columns(row) {
            row[column] =
                components.iter().map(|(weight, bits)| weight * bits.p[column]).sum::<f64>().round();
        }
    }
}

impl Distribution for Bits {
    fn support_of(&self, _column: usize) -> Support {
        Support::Counts
    }

    fn mean_of(&self, column: usize) -> f64 {
        self.p[column]
    }

    fn variance_of(&self, column: usize) -> f64 {
        self.p[column] * (1.0 - self.p[column])
    }

    fn cdf_of(&self, column: usize, x: f64) -> f64 {
        if x < 1.0 { 1.0 - self.p[column] } else { 1.0 }
    }
}

impl Family for Bernoulli {
    type Component = Bits;

    fn broad(&self, summary: &Summary) -> Result<Bits> {
        Bits::new(vec![0.5; summary.columns.len()])
    }

    fn prepare(&mut self, data: &Overview, _k: usize) -> Result<Vec<Notice>> {
        Ok(Vec::from_iter(data.constant_notice()))
    }

    /// Every difference between two rows counts alike, however rare its column's ones.
    fn coordinates(&self, _columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        out.extend(row.iter().map(|x| 2.0 * x - 1.0));
    }

    fn reestimate(&self, tally: &Tally<Bits>) -> Result<Bits, Degenerate> {
        Ok(tally.component.estimate(tally.sums, self.prior_count))
    }

    fn log_prior(&self, components: &[&Bits]) -> f64 {
        self.prior_count
            * components.iter().map(|bits| em_core::simd::sum(bits.table.logarithms())).sum::<f64>()
    }

    fn edit_events(&self, _bits: &Bits, sums: &mut [f64], edit: fn(&mut f64)) {
        sums.iter_mut().for_each(edit);
    }

    fn limits(&self, bits: &Bits) -> Vec<Parameter> {
        bits.parameters().into_iter().filter(|p| p.value == 0.0 || p.value == 1.0).collect()
    }

    fn n_outcomes(&self, bits: &Bits) -> f64 {
        (bits.p.len() as f64).exp2()
    }

    fn contains(&self, other: &Self) -> bool {
        self.prior_count == other.prior_count
    }
}
