//! Independent groups of columns, each with its own family.

use serde::{Deserialize, Serialize};

use crate::component::check_rows;
use crate::family::first_places;
use crate::pass::Kernel;
use crate::random::Random;
use crate::simd::{self, with_scratch};
use crate::{
    Belief, Block, ColumnSummary, Degenerate, Distribution, Error, Family, Fixed, Flaw, Marginal,
    MixtureComponent, Notice, Overview, Parameter, Place, Real, Result, Sample, Summary, Support, Tally,
};

/// `first` on the leading columns and `second` on the rest, independent within a component.
///
/// A product of families is a family, and its components are products of theirs. Nest products for
/// more than two groups.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Product<A, B> {
    /// The part for the leading columns.
    pub first: A,
    /// The number of leading columns.
    pub split: usize,
    /// The part for the other columns.
    pub second: B,
}

impl<A, B> Product<A, B> {
    /// `first` on the first `split` columns and `second` on the rest.
    pub fn new(first: A, split: usize, second: B) -> Self {
        Self { first, split, second }
    }

    fn unzip<'a>(products: impl IntoIterator<Item = &'a Self>) -> (Vec<&'a A>, Vec<&'a B>) {
        products.into_iter().map(|product| (&product.first, &product.second)).unzip()
    }
}

impl<A: MixtureComponent, B: MixtureComponent> Product<A, B> {
    fn of(first: A, second: B) -> Self {
        Self { split: first.n_columns(), first, second }
    }

    /// Columns of the two parts, with the product's numbers.
    fn join_columns(&self, first: Vec<usize>, second: Vec<usize>) -> Vec<usize> {
        first.into_iter().chain(second.into_iter().map(|column| column + self.split)).collect()
    }

    /// Parameters of the two parts, with the product's numbers for their columns.
    fn join(&self, first: Vec<Parameter>, second: Vec<Parameter>) -> Vec<Parameter> {
        let shift = |parameter: Parameter| {
            let place = match parameter.place {
                Place::Whole => Place::Whole,
                Place::Column(column) => Place::Column(column + self.split),
                Place::Pair(a, b) => Place::Pair(a + self.split, b + self.split),
                Place::Level(column, level) => Place::Level(column + self.split, level),
            };
            Parameter { place, ..parameter }
        };
        first.into_iter().chain(second.into_iter().map(shift)).collect()
    }
}

fn halves<'a, F: Real>(rows: &Block<'a, F>, split: usize) -> (Block<'a, F>, Block<'a, F>) {
    (rows.select(0..split), rows.select(split..rows.n_columns()))
}

/// Sets `out` to itself plus what `second` writes.
fn add_to<F: Real>(out: &mut [F], second: impl FnOnce(&mut [F])) {
    with_scratch(out.len(), |rest| {
        second(rest);
        simd::map(out, rest, |a, b| a + b);
    });
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl<A: MixtureComponent, B: MixtureComponent> MixtureComponent for Product<A, B> {
    fn handles_missing(&self) -> bool {
        true
    }

    fn n_columns(&self) -> usize {
        self.first.n_columns() + self.second.n_columns()
    }

    fn given_columns(&self) -> Vec<usize> {
        self.join_columns(self.first.given_columns(), self.second.given_columns())
    }

    fn n_statistics(&self) -> usize {
        self.first.n_statistics() + self.second.n_statistics()
    }

    fn parameters(&self) -> Vec<Parameter> {
        self.join(self.first.parameters(), self.second.parameters())
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        let (left, right) = halves(rows, self.split);
        self.first.log_density(&left, out);
        add_to(out, |rest| self.second.log_density(&right, rest));
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        let ((left, right), sums) = (halves(rows, self.split), sums.split_at_mut(self.first.n_statistics()));
        self.first.accumulate(&left, weights, sums.0);
        self.second.accumulate(&right, weights, sums.1);
    }

    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        let sums = sums.split_at(self.first.n_statistics());
        Ok(Self::of(self.first.reestimate(count, sums.0)?, self.second.reestimate(count, sums.1)?))
    }

    fn n_parameters(&self) -> usize {
        self.first.n_parameters() + self.second.n_parameters()
    }

    fn n_steps(&self) -> usize {
        self.first.n_steps().max(self.second.n_steps())
    }

    fn periods(&self) -> Vec<Option<f64>> {
        [self.first.periods(), self.second.periods()].concat()
    }

    fn check<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        if self.split != self.first.n_columns() {
            return Err(Error::parameter(
                "split",
                format!("it must be the first part's {} columns", self.first.n_columns()),
            ));
        }
        let (left, right) = halves(rows, self.split);
        check_rows(&self.first, &left)?;
        check_rows(&self.second, &right)
    }

    fn rebase(&self, to: &Self, count: f64, sums: &mut [f64]) {
        let sums = sums.split_at_mut(self.first.n_statistics());
        self.first.rebase(&to.first, count, sums.0);
        self.second.rebase(&to.second, count, sums.1);
    }

    fn standardize(&self, typical: &[f64], change: &mut [f64]) {
        let (typical, change) =
            (typical.split_at(self.first.n_statistics()), change.split_at_mut(self.first.n_statistics()));
        self.first.standardize(typical.0, change.0);
        self.second.standardize(typical.1, change.1);
    }

    fn held_columns(&self) -> Vec<usize> {
        self.join_columns(self.first.held_columns(), self.second.held_columns())
    }

    fn is_same_kind(&self, other: &Self) -> bool {
        self.first.is_same_kind(&other.first) && self.second.is_same_kind(&other.second)
    }

    fn is_like(&self, other: &Self) -> bool {
        self.split == other.split && self.first.is_like(&other.first) && self.second.is_like(&other.second)
    }

    fn kernel<'a, F: Real>(components: &[&'a Self]) -> Box<dyn Kernel<F> + 'a> {
        let (firsts, seconds) = Self::unzip(components.iter().copied());
        Box::new(Both {
            first: A::kernel(&firsts),
            second: B::kernel(&seconds),
            split: components[0].split,
            widths: components
                .iter()
                .map(|own| [own.first.n_statistics(), own.second.n_statistics()])
                .collect(),
        })
    }
}

struct Both<'a, F> {
    first: Box<dyn Kernel<F> + 'a>,
    second: Box<dyn Kernel<F> + 'a>,
    split: usize,
    /// The number of sums in the two parts of each component.
    widths: Vec<[usize; 2]>,
}

impl<F: Real> Kernel<F> for Both<'_, F> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        let (left, right) = halves(rows, self.split);
        self.first.log_densities(&left, out);
        add_to(out, |rest| self.second.log_densities(&right, rest));
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        let (left, right) = halves(rows, self.split);
        self.first.accumulate(&left, weights, counts);
        self.second.accumulate(&right, weights, counts);
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        let (k, parts) = (self.widths.len(), [self.first.finish(), self.second.finish()]);
        let width = self.widths.iter().map(|[first, second]| first + second).max().unwrap_or(0);
        let mut all = Vec::with_capacity(k * width);
        for (j, widths) in self.widths.iter().enumerate() {
            parts.iter().zip(widths).for_each(|(sums, &len)| all.extend(&sums[j * sums.len() / k..][..len]));
            all.resize((j + 1) * width, 0.0);
        }
        all
    }
}

impl<A: Sample, B: Sample> Sample for Product<A, B> {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        let (left, right) = row.split_at_mut(self.first.n_columns());
        self.first.sample(random, left)?;
        self.second.sample(random, right)
    }

    fn sample_given(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        let (left, right) = row.split_at_mut(self.first.n_columns());
        self.first.sample_given(random, left)?;
        self.second.sample_given(random, right)
    }
}

impl<A: Marginal, B: Marginal> Marginal for Product<A, B> {
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        let split = self.first.n_columns();
        let (left, right) = columns.split_at(columns.partition_point(|&column| column < split));
        let right: Vec<usize> = right.iter().map(|column| column - split).collect();
        Ok(Self::of(self.first.marginal(left)?, self.second.marginal(&right)?))
    }

    fn conditional(&self, row: &[f64]) -> Result<Self> {
        let (left, right) = row.split_at(self.split);
        Ok(Self::of(self.first.conditional(left)?, self.second.conditional(right)?))
    }

    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        let (left, right) = row.split_at_mut(components[0].1.split);
        let (firsts, seconds): (Vec<_>, Vec<_>) =
            components.iter().map(|&(p, both)| ((p, &both.first), (p, &both.second))).unzip();
        A::impute(&firsts, left);
        B::impute(&seconds, right);
    }
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl<A: Distribution, B: Distribution> Distribution for Product<A, B> {
    fn support_of(&self, column: usize) -> Support {
        column
            .checked_sub(self.split)
            .map_or_else(|| self.first.support_of(column), |at| self.second.support_of(at))
    }

    fn mean_of(&self, column: usize) -> f64 {
        column
            .checked_sub(self.split)
            .map_or_else(|| self.first.mean_of(column), |at| self.second.mean_of(at))
    }

    fn variance_of(&self, column: usize) -> f64 {
        column
            .checked_sub(self.split)
            .map_or_else(|| self.first.variance_of(column), |at| self.second.variance_of(at))
    }

    fn cdf_of(&self, column: usize, x: f64) -> f64 {
        column
            .checked_sub(self.split)
            .map_or_else(|| self.first.cdf_of(column, x), |at| self.second.cdf_of(at, x))
    }

    fn mean_given(&self, column: usize, row: &[f64]) -> f64 {
        let (left, right) = row.split_at(self.split);
        column
            .checked_sub(self.split)
            .map_or_else(|| self.first.mean_given(column, left), |at| self.second.mean_given(at, right))
    }

    fn covariance_of(&self, first: usize, second: usize) -> f64 {
        match [first, second].map(|column| column.checked_sub(self.split)) {
            [None, None] => self.first.covariance_of(first, second),
            [Some(first), Some(second)] => self.second.covariance_of(first, second),
            _ => 0.0,
        }
    }
}

fn split_tally<'a, A: MixtureComponent, B>(tally: &Tally<'a, Product<A, B>>) -> (Tally<'a, A>, Tally<'a, B>) {
    let Tally { component, count, sums } = *tally;
    let (first, second) = sums.split_at(component.first.n_statistics());
    (
        Tally { component: &component.first, count, sums: first },
        Tally { component: &component.second, count, sums: second },
    )
}

impl<A: Family, B: Family> Product<A, B> {
    fn summaries(&self, summary: &Summary) -> Result<(Summary, Summary)> {
        let d = summary.columns.len();
        if !(1..d).contains(&self.split) {
            return Err(Error::parameter(
                "split",
                format!("{} must leave each part some of the {d} columns", self.split),
            ));
        }
        Ok((summary.select(0..self.split), summary.select(self.split..d)))
    }
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl<A: Family, B: Family> Family for Product<A, B> {
    type Component = Product<A::Component, B::Component>;

    fn broad(&self, summary: &Summary) -> Result<Self::Component> {
        let (left, right) = self.summaries(summary)?;
        Ok(Product::of(self.first.broad(&left)?, self.second.broad(&right)?))
    }

    fn kinds(&self, summary: &Summary) -> Result<Vec<Self::Component>> {
        let (left, right) = self.summaries(summary)?;
        let (firsts, seconds) = (self.first.kinds(&left)?, self.second.kinds(&right)?);
        let k = firsts.len().max(seconds.len());
        Ok(first_places(&firsts, k)
            .zip(first_places(&seconds, k))
            .map(|(first, second)| Product::of(first, second))
            .collect())
    }

    fn prepare(&mut self, data: &Overview, k: usize) -> Result<Vec<Notice>> {
        let (left, right) = self.summaries(data.summary)?;
        let mut notices = self.first.prepare(&Overview { summary: &left, variational: None, ..*data }, k)?;
        let rest = self.second.prepare(
            &Overview {
                summary: &right,
                first_column: data.first_column + self.split,
                variational: None,
                ..*data
            },
            k,
        )?;
        notices.extend(rest.into_iter().map(|notice| notice.shift_columns(self.split)));
        Ok(notices)
    }

    fn adopt(&self, component: &Self::Component) -> Result<Self::Component> {
        if component.split != self.split {
            return Err(Error::parameter(
                "split",
                format!("the start's is {} and the family's {}", component.split, self.split),
            ));
        }
        Ok(Product::of(self.first.adopt(&component.first)?, self.second.adopt(&component.second)?))
    }

    fn coordinates(&self, columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        self.first.coordinates(&columns[..self.split], &row[..self.split], out);
        self.second.coordinates(&columns[self.split..], &row[self.split..], out);
    }

    fn reestimate(&self, tally: &Tally<Self::Component>) -> Result<Self::Component, Degenerate> {
        let (first, second) = split_tally(tally);
        Ok(Product::of(self.first.reestimate(&first)?, self.second.reestimate(&second)?))
    }

    /// The kernel of a product asks those of its parts block by block, which pools nothing.
    fn pools_statistics(&self) -> bool {
        false
    }

    fn maximize(
        &self,
        tallies: &[Tally<Self::Component>],
        fixed: &Fixed,
    ) -> Result<Vec<Self::Component>, Degenerate> {
        let (firsts, seconds): (Vec<_>, Vec<_>) = tallies.iter().map(split_tally).unzip();
        let parts =
            self.first.maximize(&firsts, fixed)?.into_iter().zip(self.second.maximize(&seconds, fixed)?);
        Ok(parts.map(|(first, second)| Product::of(first, second)).collect())
    }

    fn n_parameters(&self, components: &[&Self::Component], fixed: &Fixed) -> usize {
        let (firsts, seconds) = Product::unzip(components.iter().copied());
        self.first.n_parameters(&firsts, fixed) + self.second.n_parameters(&seconds, fixed)
    }

    fn fixable(&self, component: &Self::Component) -> Vec<&'static str> {
        [self.first.fixable(&component.first), self.second.fixable(&component.second)].concat()
    }

    fn log_prior(&self, components: &[&Self::Component]) -> f64 {
        let (firsts, seconds) = Product::unzip(components.iter().copied());
        self.first.log_prior(&firsts) + self.second.log_prior(&seconds)
    }

    fn penalty(&self, component: &Self::Component) -> f64 {
        self.first.penalty(&component.first) + self.second.penalty(&component.second)
    }

    /// Its parts' posteriors are not joined.
    fn belief(&self) -> Option<&dyn Belief> {
        None
    }

    fn flaw(&self, component: &Self::Component, rows: f64) -> Option<Flaw> {
        self.first.flaw(&component.first, rows).or_else(|| self.second.flaw(&component.second, rows))
    }

    fn thin_columns(&self, component: &Self::Component) -> Vec<Vec<usize>> {
        let mut seconds = self.second.thin_columns(&component.second);
        seconds.iter_mut().flatten().for_each(|column| *column += self.split);
        [self.first.thin_columns(&component.first), seconds].concat()
    }

    fn edit_events(&self, component: &Self::Component, sums: &mut [f64], edit: fn(&mut f64)) {
        let sums = sums.split_at_mut(component.first.n_statistics());
        self.first.edit_events(&component.first, sums.0, edit);
        self.second.edit_events(&component.second, sums.1, edit);
    }

    fn limits(&self, component: &Self::Component) -> Vec<Parameter> {
        component.join(self.first.limits(&component.first), self.second.limits(&component.second))
    }

    fn n_outcomes(&self, component: &Self::Component) -> f64 {
        self.first.n_outcomes(&component.first) * self.second.n_outcomes(&component.second)
    }

    fn volume(&self, columns: &[ColumnSummary]) -> f64 {
        self.first.volume(&columns[..self.split]) * self.second.volume(&columns[self.split..])
    }

    fn contains(&self, other: &Self) -> bool {
        self.split == other.split && self.first.contains(&other.first) && self.second.contains(&other.second)
    }
}
