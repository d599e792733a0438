//! What a distribution must do to be mixed.

use serde::Serialize;

use crate::kernel::{Kernel, Separate};
use crate::random::Random;
use crate::{Block, Degenerate, Real, Result};

/// One fitted distribution: a density, weighted sufficient statistics, and an estimate from them.
///
/// Statistics are a flat list of sums over rows, so the driver can add, scale and extrapolate them.
/// The driver keeps the sum of the weights itself. `docs/extending.md` builds a component step by step.
pub trait MixtureComponent: Clone + Send + Sync {
    /// Whether [`log_density`](Self::log_density) and [`accumulate`](Self::accumulate) use the
    /// observed part of a row that has NaN cells. If not, such rows are refused.
    fn handles_missing(&self) -> bool {
        false
    }

    /// The number of cells in a row, with any that are given and not modelled, such as predictors.
    fn n_columns(&self) -> usize;

    /// The number of sums that [`accumulate`](Self::accumulate) adds to. All components of a
    /// mixture have the same number.
    fn n_statistics(&self) -> usize;

    /// The parameters by name, for reports, standard errors and the test on their change.
    fn parameters(&self) -> Vec<Parameter>;

    /// Writes ln f(row), with every normalising constant, for each row.
    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]);

    /// Adds Σ weight × statistic(row) to `sums`.
    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]);

    /// The component of greatest weighted likelihood, from `sums` that `self` accumulated with
    /// weights that total `count` > 0.
    ///
    /// Acceleration tries sums that no data could give, such as a negative total of positive
    /// values. Answer those with [`Degenerate`].
    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate>;

    /// The number of free parameters.
    fn n_parameters(&self) -> usize {
        self.parameters().len()
    }

    /// Refuses rows outside the support, usually with [`Block::require`]. Infinities never get here.
    fn check<F: Real>(&self, _rows: &Block<F>) -> Result<()> {
        Ok(())
    }

    /// Turns `sums` that `self` accumulated into those that `to` would have. A component whose sums
    /// are taken about its own parameters, as Σ (x − mean) is, must implement this.
    fn rebase(&self, _to: &Self, _count: f64, _sums: &mut [f64]) {}

    /// Maps a `change` in the statistics, linearly, to standard deviations of one row's statistics,
    /// whose averages are `typical`. This is the ruler by which acceleration measures its steps: a
    /// truer one saves passes, and no choice changes the result.
    fn standardize(&self, typical: &[f64], change: &mut [f64]) {
        for (change, &typical) in change.iter_mut().zip(typical) {
            *change = if typical == 0.0 { 0.0 } else { *change / typical };
        }
    }

    /// The columns in which the component would be narrower, but is held at a bound.
    fn held_columns(&self) -> Vec<usize> {
        Vec::new()
    }

    /// Whether `other` reads the same rows into the same statistics, and so may share a mixture.
    fn is_like(&self, other: &Self) -> bool {
        (self.n_columns(), self.n_statistics()) == (other.n_columns(), other.n_statistics())
    }

    /// The E-step's worker for `components`. Replace it to treat them all at once.
    fn kernel<'a, F: Real>(components: &[&'a Self]) -> Box<dyn Kernel<F> + 'a> {
        Box::new(Separate::new(components))
    }
}

/// A component that rows can be drawn from.
pub trait Sample: MixtureComponent {
    /// Overwrites `row` with a draw.
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()>;
}

/// A component whose columns can be taken apart.
pub trait Marginal: MixtureComponent {
    /// The distribution of `columns`, which are in range and ascending.
    fn marginal(&self, columns: &[usize]) -> Result<Self>;

    /// The distribution of the NaN cells of `row` given the others.
    fn conditional(&self, row: &[f64]) -> Result<Self>;

    /// Replaces the NaN cells of `row` by the best guess under a mixture of `components` with these
    /// posterior probabilities: the mean of a quantity, the likeliest level of a category.
    fn impute(components: &[(f64, &Self)], row: &mut [f64]);
}

/// The columns of `row` that are missing.
pub fn missing_columns(row: &[f64]) -> Vec<usize> {
    (0..row.len()).filter(|&column| row[column].is_nan()).collect()
}

/// One named number of a component.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Parameter {
    /// What it is, such as `"mean"`.
    pub name: &'static str,
    /// What part of a row it describes.
    pub place: Place,
    /// Its value.
    pub value: f64,
}

/// What part of a row a [`Parameter`] describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Place {
    /// The component as a whole.
    Whole,
    /// One column.
    Column(usize),
    /// Two columns together.
    Pair(usize, usize),
    /// A column, and one of its levels.
    Level(usize, usize),
}

impl Parameter {
    /// A parameter of the component as a whole.
    pub fn new(name: &'static str, value: f64) -> Self {
        Self { name, place: Place::Whole, value }
    }

    /// One parameter for each column.
    pub fn per_column(name: &'static str, values: &[f64]) -> Vec<Self> {
        values
            .iter()
            .enumerate()
            .map(|(column, &value)| Self { name, place: Place::Column(column), value })
            .collect()
    }
}
