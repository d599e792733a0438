//! What a distribution must do to be mixed.

mod distribution;
mod parameter;
mod separate;

use std::mem::discriminant;

pub use distribution::{Distribution, Marginal, Sample, Support, missing_columns};
pub(crate) use parameter::nearest_turn;
pub use parameter::{Parameter, Place};
pub use separate::{Dense, Separate, accumulate_sparse};

use crate::pass::Kernel;
use crate::{Block, Degenerate, Real, Result, Statistics};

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

    /// The number of cells in a row, with any that are [given](Self::given_columns).
    fn n_columns(&self) -> usize;

    /// The columns that the density is conditional on, such as predictors or trials. Starts, noise and
    /// notices look only at the others, which are modelled.
    fn given_columns(&self) -> Vec<usize> {
        Vec::new()
    }

    /// The number of sums that [`accumulate`](Self::accumulate) adds to. All components of one
    /// [kind](Self::is_same_kind) have the same number.
    fn n_statistics(&self) -> usize;

    /// The parameters by name, for reports, standard errors and the test on their change.
    fn parameters(&self) -> Vec<Parameter>;

    /// Writes ln f(row), with every normalising constant, for each row.
    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]);

    /// Adds Σ weight × statistic(row) to `sums`.
    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]);

    /// The component of greatest weighted likelihood, from `sums` that `self` accumulated with
    /// weights that total `count` > 0. A step towards it, such as Newton's, will do. If that loses, the
    /// driver shortens it by blending the sums with those that gave `self`, so they must give `self` again.
    ///
    /// Acceleration tries sums that no data could give, such as a negative total of positive
    /// values. Answer those with [`Degenerate`].
    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate>;

    /// The number of free parameters.
    fn n_parameters(&self) -> usize {
        self.parameters().len()
    }

    /// About how many M-steps take it to its estimate for given rows: 1 if its statistics are sufficient.
    /// The search takes as many to make a start.
    fn n_steps(&self) -> usize {
        1
    }

    /// The period of each of the [`parameters`](Self::parameters) that has one, as an angle has 2π.
    fn periods(&self) -> Vec<Option<f64>> {
        vec![None; self.parameters().len()]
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

    /// Whether `other` is the same distribution but for its parameters: by default, the same variant of an
    /// enum. A fit keeps the kinds that [`Family::kinds`](crate::Family::kinds) gives it.
    fn is_same_kind(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other)
    }

    /// Whether `other` may share a mixture: it reads the same rows, and if of this kind into the same statistics.
    fn is_like(&self, other: &Self) -> bool {
        self.n_columns() == other.n_columns()
            && (self.n_statistics() == other.n_statistics() || !self.is_same_kind(other))
    }

    /// The E-step's worker for `components`. Replace it to treat them all at once.
    fn kernel<'a, F: Real>(components: &[&'a Self]) -> Box<dyn Kernel<F> + 'a> {
        Box::new(Separate::new(components))
    }
}

/// The room that each of `components` has among the sums of all: that of the kind which needs most.
pub(crate) fn width<'a, C: MixtureComponent + 'a>(components: impl IntoIterator<Item = &'a C>) -> usize {
    components.into_iter().map(C::n_statistics).max().unwrap_or(0)
}

/// The first of `components` of each kind.
pub(crate) fn one_of_each_kind<C: MixtureComponent>(components: &[C]) -> Vec<&C> {
    let mut kinds: Vec<&C> = Vec::new();
    for component in components {
        if !kinds.iter().any(|known| known.is_same_kind(component)) {
            kinds.push(component);
        }
    }
    kinds
}

/// The columns that are not given.
pub(crate) fn modelled_columns(component: &impl MixtureComponent) -> Vec<usize> {
    let given = component.given_columns();
    (0..component.n_columns()).filter(|column| !given.contains(column)).collect()
}

/// Refuses rows that `component` cannot take.
pub(crate) fn check_rows<F: Real>(component: &impl MixtureComponent, rows: &Block<F>) -> Result<()> {
    if !component.handles_missing() {
        rows.require_complete("a value, since this family does not handle missing cells")?;
    }
    component.check(rows)
}

/// Turns the `statistics` that the components `from` accumulated into what `to` would have.
pub(crate) fn rebase<C: MixtureComponent>(statistics: &mut Statistics, from: &[C], to: &[C]) {
    let width = statistics.sums.len() / from.len();
    for (j, (from, to)) in from.iter().zip(to).enumerate() {
        from.rebase(to, statistics.counts[j], &mut statistics.sums[j * width..][..from.n_statistics()]);
    }
}
