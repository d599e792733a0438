//! The shared part of families whose columns take a few values each.

mod codes;
mod lookup;
mod panel;

use std::sync::Arc;

use crate::pass::Kernel;
use crate::{Block, Real};

/// ln of a probability of 0. It is finite, so a row that no component allows still has memberships.
const LOG_ZERO: f64 = -708.0;

/// Probabilities for independent columns, where column c takes the values 0, 1, … below its number
/// of levels. A component of such columns can hand all its row work to this table, which has a
/// fast [`kernel`](Self::kernel).
///
/// The statistics are the total weight of each level of each column. A missing cell is left out.
#[derive(Clone, Debug, PartialEq)]
pub struct LevelTable {
    levels: Arc<[usize]>,
    probabilities: Vec<f64>,
    logarithms: Vec<f64>,
}

impl LevelTable {
    /// A table with these probabilities for the levels of each column.
    pub fn new<P: AsRef<[f64]>>(columns: impl IntoIterator<Item = P>) -> Self {
        let (mut levels, mut probabilities) = (Vec::new(), Vec::<f64>::new());
        for column in columns {
            levels.push(column.as_ref().len());
            probabilities.extend(column.as_ref());
        }
        let mut logarithms = probabilities.clone();
        crate::simd::ln(&mut logarithms);
        logarithms.iter_mut().for_each(|logarithm| *logarithm = logarithm.max(LOG_ZERO));
        Self { levels: levels.into(), probabilities, logarithms }
    }

    /// The number of levels of each column.
    pub fn levels(&self) -> &[usize] {
        &self.levels
    }

    /// ln of the probability of each level of each column.
    pub fn logarithms(&self) -> &[f64] {
        &self.logarithms
    }

    /// The probabilities of each column.
    pub fn columns(&self) -> impl Iterator<Item = &[f64]> {
        self.split(&self.probabilities)
    }

    fn split<'a>(&self, mut values: &'a [f64]) -> impl Iterator<Item = &'a [f64]> {
        self.levels.iter().filter_map(move |&levels| values.split_off(..levels))
    }

    /// Writes Σ ln P(cell) for each row.
    pub fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        out.fill(F::zero());
        for (column, logarithms) in rows.columns().zip(self.split(&self.logarithms)) {
            for (out, x) in out.iter_mut().zip(column).filter(|(_, x)| !x.is_nan()) {
                *out += F::of(logarithms[x.wide() as usize]);
            }
        }
    }

    /// Adds each row's weight to the sums of its levels.
    pub fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        let mut first = 0;
        for (column, levels) in rows.columns().zip(self.levels()) {
            for (weight, x) in weights.iter().zip(column).filter(|(_, x)| !x.is_nan()) {
                sums[first + x.wide() as usize] += weight.wide();
            }
            first += levels;
        }
    }

    /// Each level's share of its column's `sums`, with `extra` added to each. A column with no
    /// weight keeps its probabilities.
    pub fn proportions(&self, sums: &[f64], extra: f64) -> Vec<f64> {
        let mut proportions = Vec::with_capacity(sums.len());
        for (sums, old) in self.split(sums).zip(self.columns()) {
            // An extrapolated sum may pass 0. Reflecting it keeps the probability from locking there.
            let counts = sums.iter().map(|sum| sum.abs() + extra);
            let total: f64 = counts.clone().sum();
            proportions
                .extend(counts.zip(old).map(|(count, &old)| if total > 0.0 { count / total } else { old }));
        }
        proportions
    }

    /// [`MixtureComponent::standardize`](crate::MixtureComponent::standardize): the chi-squared ruler.
    pub fn standardize(typical: &[f64], change: &mut [f64]) {
        change.iter_mut().zip(typical).for_each(|(change, typical)| *change /= typical.max(1e-6).sqrt());
    }

    /// A kernel that treats `tables`, which have the same levels, all at once.
    pub fn kernel<'a, F: Real>(tables: impl IntoIterator<Item = &'a Self>) -> Box<dyn Kernel<F> + 'a> {
        type Make<F> = for<'a> fn(Vec<&'a LevelTable>) -> Box<dyn Kernel<F> + 'a>;
        static NARROW: Make<f32> = |tables| Box::new(lookup::Lookup::new(tables));
        static WIDE: Make<f64> = |tables| Box::new(lookup::Lookup::new(tables));
        crate::simd::compiled_once::<Make<F>>(&NARROW, &WIDE)(tables.into_iter().collect())
    }
}
