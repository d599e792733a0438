//! One latent class.

use em_core::kernel::Kernel;
use em_core::random::Random;
use em_core::{
    Block, Degenerate, Distribution, Error, LevelTable, Marginal, MixtureComponent, Parameter, Place, Real,
    Result, Sample, Support, missing_columns,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::MAX_LEVELS;

/// Independent answers: f(x) = Π pᵢ(xᵢ).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct Answers {
    pub(crate) table: LevelTable,
}

#[derive(Serialize, Deserialize)]
struct Written {
    p: Vec<Vec<f64>>,
}

impl From<Answers> for Written {
    fn from(answers: Answers) -> Self {
        Self { p: answers.p().map(<[f64]>::to_vec).collect() }
    }
}

impl TryFrom<Written> for Answers {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        Self::new(written.p)
    }
}

impl Answers {
    /// Answers with these probabilities for the levels of each column. Each column's must sum to 1;
    /// typed ones that miss it by under 2% are scaled.
    pub fn new(mut p: Vec<Vec<f64>>) -> Result<Self> {
        for (column, p) in p.iter_mut().enumerate() {
            if p.len() > MAX_LEVELS || em_core::special::make_shares("p", p).is_err() {
                let problem = format!(
                    "column {column} must have at most {MAX_LEVELS} probabilities, at least 0, that sum to 1"
                );
                return Err(Error::parameter("p", problem));
            }
        }
        Ok(Self { table: LevelTable::new(p) })
    }

    /// The probabilities of each column's levels.
    pub fn p(&self) -> impl Iterator<Item = &[f64]> {
        self.table.columns()
    }

    /// The number of levels of each column.
    pub fn levels(&self) -> &[usize] {
        self.table.levels()
    }

    /// The mean of a function of one column's level.
    fn average(&self, column: usize, of: impl Fn(f64) -> f64) -> f64 {
        self.p().nth(column).into_iter().flatten().enumerate().map(|(level, p)| p * of(level as f64)).sum()
    }

    pub(crate) fn estimate(&self, sums: &[f64], prior_count: f64) -> Self {
        let proportions = self.table.proportions(sums, prior_count);
        let mut rest = &proportions[..];
        Self { table: LevelTable::new(self.levels().iter().filter_map(|&levels| rest.split_off(..levels))) }
    }
}

impl MixtureComponent for Answers {
    fn handles_missing(&self) -> bool {
        true
    }

    fn n_columns(&self) -> usize {
        self.levels().len()
    }

    fn n_statistics(&self) -> usize {
        self.table.logarithms().len()
    }

    fn parameters(&self) -> Vec<Parameter> {
        let levels = self
            .p()
            .enumerate()
            .flat_map(|(column, p)| (0..p.len()).map(move |level| (Place::Level(column, level), p[level])));
        levels.map(|(place, value)| Parameter { name: "p", place, value }).collect()
    }

    fn n_parameters(&self) -> usize {
        self.n_statistics() - self.n_columns()
    }

    fn check<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        self.levels().iter().enumerate().try_for_each(|(column, &levels)| {
            let known = |x: f64| (x >= 0.0) & (x < levels as f64) & (x == x.floor());
            rows.select(column..column + 1)
                .require("the number of a level that the model has, counted from 0", known)
        })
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

    fn is_like(&self, other: &Self) -> bool {
        self.levels() == other.levels()
    }

    fn kernel<'a, F: Real>(components: &[&'a Self]) -> Box<dyn Kernel<F> + 'a> {
        LevelTable::kernel(components.iter().map(|answers| &answers.table))
    }
}

impl Sample for Answers {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        for (x, p) in row.iter_mut().zip(self.p()) {
            let mut rest: f64 = random.random();
            let reached = p.iter().position(|p| {
                rest -= p;
                rest < 0.0
            });
            *x = reached.unwrap_or(p.len() - 1) as f64;
        }
        Ok(())
    }
}

impl Marginal for Answers {
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        let p: Vec<&[f64]> = self.p().collect();
        Ok(Self { table: LevelTable::new(columns.iter().map(|&column| p[column])) })
    }

    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        let tables: Vec<(f64, Vec<&[f64]>)> =
            components.iter().map(|(weight, answers)| (*weight, answers.p().collect())).collect();
        for column in missing_columns(row) {
            let chance =
                |level: usize| tables.iter().map(|(weight, p)| weight * p[column][level]).sum::<f64>();
            let levels = (0..tables[0].1[column].len()).rev();
            row[column] = levels.max_by(|&a, &b| chance(a).total_cmp(&chance(b))).unwrap_or(0) as f64;
        }
    }
}

/// The moments are those of the levels' numbers.
impl Distribution for Answers {
    fn support_of(&self, _column: usize) -> Support {
        Support::Counts
    }

    fn mean_of(&self, column: usize) -> f64 {
        self.average(column, |level| level)
    }

    fn variance_of(&self, column: usize) -> f64 {
        let mean = self.mean_of(column);
        self.average(column, |level| (level - mean).powi(2))
    }

    fn cdf_of(&self, column: usize, x: f64) -> f64 {
        1.0 - self.average(column, |level| f64::from(level > x))
    }
}
