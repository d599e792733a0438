//! Components of two families in one mixture.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::component::Separate;
use crate::data::{Memo, padded};
use crate::family::first_places;
use crate::pass::Kernel;
use crate::random::Random;
use crate::{
    Belief, Block, ColumnSummary, Degenerate, Distribution, Error, Family, Fixed, Flaw, MAX_COMPONENTS,
    Marginal, MixtureComponent, Notice, Overview, Parameter, Real, Result, Sample, Summary, Support, Tally,
};

/// Two families on the same columns: the first `count` components are of `first`, and the rest of `second`.
///
/// A row need only lie in the support of one. Nest it for more kinds.
///
/// ```
/// use em_core::{Either, Em, Kinds};
/// use em_gaussian::Gaussian;
/// use em_lifetime::{Exponential, Univariate};
///
/// let waits = [0.1, 0.3, 0.4, 0.8, 1.1, 1.9, 3.2, 19.0, 19.6, 20.1, 20.3, 21.0];
/// let fit = Em::new(Kinds::new(Exponential::family(), 1, Gaussian::full()), 2).fit(&waits)?;
/// let Either::Second(normal) = &fit.mixture.components()[1] else { panic!() };
/// assert!((normal.mean()[0] - 20.0).abs() < 1e-3);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Kinds<A, B> {
    /// The family of the leading components.
    pub first: A,
    /// Their number.
    pub count: usize,
    /// The family of the others.
    pub second: B,
}

impl<A, B> Kinds<A, B> {
    /// `count` components of `first`, and any more of `second`.
    pub fn new(first: A, count: usize, second: B) -> Self {
        Self { first, count, second }
    }
}

/// A component of [`Kinds`]. Its density is 0 at a row that its own family would refuse.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Either<A, B> {
    /// One of the first family.
    First(A),
    /// One of the second.
    Second(B),
}

use Either::{First, Second};

/// Evaluates a call on whichever component it is. With `=> Self`, the result is a component again.
macro_rules! ask {
    ($either:expr, $own:ident => $call:expr) => {
        match $either {
            First($own) => $call,
            Second($own) => $call,
        }
    };
    ($either:expr, $own:ident => $call:expr => Self) => {
        match $either {
            First($own) => $call.map(First),
            Second($own) => $call.map(Second),
        }
    };
}

/// A block in which each row that a component of type `C` refuses is replaced by one that it allows.
struct Allowed<C, F> {
    refused: Vec<usize>,
    cells: Vec<F>,
    memo: Memo,
    of: PhantomData<C>,
}

impl<C: MixtureComponent, F: Real> Allowed<C, F> {
    fn new(component: &C, rows: &Block<F>) -> Self {
        let (n, len) = (rows.n_rows(), padded::<F>(1));
        let is_allowed = |&row: &usize| {
            let cells: Vec<F> =
                rows.columns().flat_map(|column| std::iter::repeat_n(column[row], len)).collect();
            component.check(&Block::new(&cells, len, rows.has_missing(), None)).is_ok()
        };
        let (allowed, refused): (Vec<usize>, Vec<usize>) = (0..n).partition(is_allowed);
        let mut cells = rows.cells().to_vec();
        for column in cells.chunks_exact_mut(n) {
            let stand_in = column[allowed.first().copied().unwrap_or(0)];
            refused.iter().for_each(|&row| column[row] = stand_in);
        }
        Self { refused, cells, memo: Memo::default(), of: PhantomData }
    }
}

/// Hands `work` rows that `component` allows, unless it allows none, and the places of those that are stand-ins.
fn with_allowed<C: MixtureComponent + 'static, F: Real>(
    component: &C,
    rows: &Block<F>,
    work: impl FnOnce(Option<&Block<F>>, &[usize]),
) {
    let Err(error) = component.check(rows) else { return work(Some(rows), &[]) };
    let variant = error.row().unwrap_or(0) as u64;
    rows.with_derived(
        variant,
        || Allowed::new(component, rows),
        |Allowed { refused, cells, memo, .. }| {
            let block = Block::new(cells, rows.n_rows(), rows.has_missing(), Some(memo));
            work((refused.len() < rows.n_rows()).then_some(&block), refused)
        },
    )
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl<A: MixtureComponent + 'static, B: MixtureComponent + 'static> MixtureComponent for Either<A, B> {
    fn handles_missing(&self) -> bool {
        ask!(self, own => own.handles_missing())
    }

    fn n_columns(&self) -> usize {
        ask!(self, own => own.n_columns())
    }

    fn given_columns(&self) -> Vec<usize> {
        ask!(self, own => own.given_columns())
    }

    fn n_statistics(&self) -> usize {
        ask!(self, own => own.n_statistics())
    }

    fn parameters(&self) -> Vec<Parameter> {
        ask!(self, own => own.parameters())
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        ask!(self, own => with_allowed(own, rows, |rows, refused| {
            rows.into_iter().for_each(|rows| own.log_density(rows, out));
            refused.iter().for_each(|&row| out[row] = F::neg_infinity());
        }))
    }

    /// A refused row has no density, and so no weight.
    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        ask!(self, own => with_allowed(own, rows, |rows, _| {
            rows.into_iter().for_each(|rows| own.accumulate(rows, weights, sums))
        }))
    }

    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        ask!(self, own => own.reestimate(count, sums) => Self)
    }

    fn n_parameters(&self) -> usize {
        ask!(self, own => own.n_parameters())
    }

    fn n_steps(&self) -> usize {
        ask!(self, own => own.n_steps())
    }

    fn periods(&self) -> Vec<Option<f64>> {
        ask!(self, own => own.periods())
    }

    /// The other kind may allow what this one does not.
    fn check<F: Real>(&self, _rows: &Block<F>) -> Result<()> {
        Ok(())
    }

    fn rebase(&self, to: &Self, count: f64, sums: &mut [f64]) {
        match (self, to) {
            (First(own), First(to)) => own.rebase(to, count, sums),
            (Second(own), Second(to)) => own.rebase(to, count, sums),
            _ => {}
        }
    }

    fn standardize(&self, typical: &[f64], change: &mut [f64]) {
        ask!(self, own => own.standardize(typical, change))
    }

    fn held_columns(&self) -> Vec<usize> {
        ask!(self, own => own.held_columns())
    }

    fn is_same_kind(&self, other: &Self) -> bool {
        match (self, other) {
            (First(own), First(other)) => own.is_same_kind(other),
            (Second(own), Second(other)) => own.is_same_kind(other),
            _ => false,
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (First(own), First(other)) => own.is_like(other),
            (Second(own), Second(other)) => own.is_like(other),
            _ => (self.n_columns(), self.given_columns()) == (other.n_columns(), other.given_columns()),
        }
    }

    fn kernel<'a, F: Real>(components: &[&'a Self]) -> Box<dyn Kernel<F> + 'a> {
        Box::new(Separate::new(components))
    }
}

impl<A: Sample + 'static, B: Sample + 'static> Sample for Either<A, B> {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        ask!(self, own => own.sample(random, row))
    }

    fn sample_given(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        ask!(self, own => own.sample_given(random, row))
    }
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl<A: Marginal + 'static, B: Marginal + 'static> Marginal for Either<A, B> {
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        ask!(self, own => own.marginal(columns) => Self)
    }

    fn conditional(&self, row: &[f64]) -> Result<Self> {
        ask!(self, own => own.conditional(row) => Self)
    }

    /// The guess of the likelier kind, since a blend of the two may lie in the support of neither.
    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        let (firsts, seconds) = sort(components.iter().map(|term| term.1));
        let total = |places: &[usize]| places.iter().map(|&at| components[at].0).sum::<f64>();
        let shares =
            |places: &[usize]| places.iter().map(|&at| components[at].0 / total(places)).collect::<Vec<_>>();
        if total(&firsts.0) > total(&seconds.0) {
            A::impute(&shares(&firsts.0).into_iter().zip(firsts.1).collect::<Vec<_>>(), row)
        } else if total(&seconds.0) > 0.0 {
            B::impute(&shares(&seconds.0).into_iter().zip(seconds.1).collect::<Vec<_>>(), row)
        }
    }
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl<A: Distribution + 'static, B: Distribution + 'static> Distribution for Either<A, B> {
    fn support_of(&self, column: usize) -> Support {
        ask!(self, own => own.support_of(column))
    }

    fn mean_of(&self, column: usize) -> f64 {
        ask!(self, own => own.mean_of(column))
    }

    fn variance_of(&self, column: usize) -> f64 {
        ask!(self, own => own.variance_of(column))
    }

    fn cdf_of(&self, column: usize, x: f64) -> f64 {
        ask!(self, own => own.cdf_of(column, x))
    }

    fn mean_given(&self, column: usize, row: &[f64]) -> f64 {
        ask!(self, own => own.mean_given(column, row))
    }

    fn covariance_of(&self, first: usize, second: usize) -> f64 {
        ask!(self, own => own.covariance_of(first, second))
    }
}

/// The places of some components, and the components.
type Placed<'a, C> = (Vec<usize>, Vec<&'a C>);

/// The components of the first kind, and those of the second.
fn sort<'a, A, B>(components: impl IntoIterator<Item = &'a Either<A, B>>) -> (Placed<'a, A>, Placed<'a, B>) {
    let (mut firsts, mut seconds) = (Placed::default(), Placed::default());
    for (place, component) in components.into_iter().enumerate() {
        match component {
            First(own) => firsts.extend([(place, own)]),
            Second(own) => seconds.extend([(place, own)]),
        }
    }
    (firsts, seconds)
}

/// The M-step of one `family`, for its components among `tallies`.
fn maximize<Fam: Family, C>(
    family: &Fam,
    (places, components): &Placed<Fam::Component>,
    tallies: &[Tally<C>],
    fixed: &Fixed,
) -> Result<std::vec::IntoIter<Fam::Component>, Degenerate> {
    let own = |(&place, &component): (&usize, _)| Tally {
        component,
        count: tallies[place].count,
        sums: tallies[place].sums,
    };
    let own: Vec<_> = places.iter().zip(components).map(own).collect();
    Ok(if own.is_empty() { Vec::new() } else { family.maximize(&own, &fixed.among(places))? }.into_iter())
}

/// Evaluates a call on a component and its family.
macro_rules! ask_family {
    ($kinds:expr, $either:expr, ($family:ident, $own:ident) => $call:expr) => {
        match ($either, $kinds) {
            (First($own), Kinds { first: $family, .. }) => $call,
            (Second($own), Kinds { second: $family, .. }) => $call,
        }
    };
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl<A: Family<Component: 'static>, B: Family<Component: 'static>> Family for Kinds<A, B> {
    type Component = Either<A::Component, B::Component>;

    fn broad(&self, summary: &Summary) -> Result<Self::Component> {
        self.second.broad(summary).map(Second)
    }

    fn kinds(&self, summary: &Summary) -> Result<Vec<Self::Component>> {
        let (firsts, seconds) = (self.first.kinds(summary)?, self.second.kinds(summary)?);
        let firsts = first_places(&firsts, self.count.min(MAX_COMPONENTS)).map(First);
        Ok(firsts.chain(seconds.into_iter().map(Second)).collect())
    }

    fn prepare(&mut self, data: &Overview, k: usize) -> Result<Vec<Notice>> {
        if k < self.count {
            return Err(Error::parameter(
                "k",
                format!("it must be at least the {} of the first kind", self.count),
            ));
        }
        let fixed = [0..self.count, self.count..k].map(|places| data.fixed.among(&Vec::from_iter(places)));
        let mut notices = self
            .first
            .prepare(&Overview { fixed: &fixed[0], variational: None, ..*data }, self.count.max(1))?;
        notices.extend(
            self.second.prepare(
                &Overview { fixed: &fixed[1], variational: None, ..*data },
                (k - self.count).max(1),
            )?,
        );
        Ok(notices)
    }

    fn adopt(&self, component: &Self::Component) -> Result<Self::Component> {
        match component {
            First(own) => self.first.adopt(own).map(First),
            Second(own) => self.second.adopt(own).map(Second),
        }
    }

    /// Both families' own, since either may tell the groups apart.
    fn coordinates(&self, columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        self.first.coordinates(columns, row, out);
        self.second.coordinates(columns, row, out);
    }

    fn reestimate(
        &self,
        &Tally { component, count, sums }: &Tally<Self::Component>,
    ) -> Result<Self::Component, Degenerate> {
        match component {
            First(component) => self.first.reestimate(&Tally { component, count, sums }).map(First),
            Second(component) => self.second.reestimate(&Tally { component, count, sums }).map(Second),
        }
    }

    fn maximize(
        &self,
        tallies: &[Tally<Self::Component>],
        fixed: &Fixed,
    ) -> Result<Vec<Self::Component>, Degenerate> {
        let (firsts, seconds) = sort(tallies.iter().map(|tally| tally.component));
        let mut firsts = maximize(&self.first, &firsts, tallies, fixed)?;
        let mut seconds = maximize(&self.second, &seconds, tallies, fixed)?;
        let next = |tally: &Tally<Self::Component>| match tally.component {
            First(_) => firsts.next().map(First),
            Second(_) => seconds.next().map(Second),
        };
        Ok(tallies.iter().filter_map(next).collect())
    }

    /// Each component is asked in turn, which pools nothing.
    fn pools_statistics(&self) -> bool {
        false
    }

    fn n_parameters(&self, components: &[&Self::Component], fixed: &Fixed) -> usize {
        let ((first_places, firsts), (second_places, seconds)) = sort(components.iter().copied());
        let first =
            (!firsts.is_empty()).then(|| self.first.n_parameters(&firsts, &fixed.among(&first_places)));
        let second =
            (!seconds.is_empty()).then(|| self.second.n_parameters(&seconds, &fixed.among(&second_places)));
        first.unwrap_or(0) + second.unwrap_or(0)
    }

    fn fixable(&self, component: &Self::Component) -> Vec<&'static str> {
        ask_family!(self, component, (family, own) => family.fixable(own))
    }

    fn log_prior(&self, components: &[&Self::Component]) -> f64 {
        let ((_, firsts), (_, seconds)) = sort(components.iter().copied());
        let first = (!firsts.is_empty()).then(|| self.first.log_prior(&firsts));
        let second = (!seconds.is_empty()).then(|| self.second.log_prior(&seconds));
        first.unwrap_or(0.0) + second.unwrap_or(0.0)
    }

    fn penalty(&self, component: &Self::Component) -> f64 {
        ask_family!(self, component, (family, own) => family.penalty(own))
    }

    /// Its parts' posteriors are not joined.
    fn belief(&self) -> Option<&dyn Belief> {
        None
    }

    fn flaw(&self, component: &Self::Component, rows: f64) -> Option<Flaw> {
        ask_family!(self, component, (family, own) => family.flaw(own, rows))
    }

    fn thin_columns(&self, component: &Self::Component) -> Vec<Vec<usize>> {
        ask_family!(self, component, (family, own) => family.thin_columns(own))
    }

    fn edit_events(&self, component: &Self::Component, sums: &mut [f64], edit: fn(&mut f64)) {
        ask_family!(self, component, (family, own) => family.edit_events(own, sums, edit))
    }

    fn limits(&self, component: &Self::Component) -> Vec<Parameter> {
        ask_family!(self, component, (family, own) => family.limits(own))
    }

    fn n_outcomes(&self, component: &Self::Component) -> f64 {
        ask_family!(self, component, (family, own) => family.n_outcomes(own))
    }

    fn volume(&self, columns: &[ColumnSummary]) -> f64 {
        self.first.volume(columns).max(self.second.volume(columns))
    }

    fn contains(&self, other: &Self) -> bool {
        self.count == other.count && self.first.contains(&other.first) && self.second.contains(&other.second)
    }
}
