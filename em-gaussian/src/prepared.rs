//! The Gaussian family once it has seen the data, and its M-step.

use em_core::{Degenerate, Fixed, MixtureComponent, Tally};

use crate::bound::{Bound, Spread, TOUCHING};
use crate::columns::Columns;
use crate::estimate::{Step, for_components};
use crate::normal::SINGULAR;
use crate::prior::Prior;
use crate::structure::Part;
use crate::sums::Moments;
use crate::variational::Conjugate;
use crate::{Covariance, Normal, Structure};

/// A matrix at the bound is held in the columns that come within this ratio of the nearest to it.
pub const HELD_SHARE: f64 = 4.0;

#[derive(Clone, Debug)]
pub struct Prepared {
    /// The structure that gives the covariances their form, and the simplest that is the same model.
    pub asked: Structure,
    pub structure: Structure,
    pub columns: Columns,
    pub bound: Bound,
    pub prior: Option<Prior>,
    /// Under variational Bayes, what that prior belongs to.
    pub conjugate: Option<Conjugate>,
    /// What is added to each variance.
    pub ridge: f64,
    pub epsilon: f64,
    /// What each column is multiplied by for a start.
    pub scales: Vec<f64>,
    /// The most rows that are too few for a component, and for one that is held at the bound.
    pub handful: [f64; 2],
    /// Whether no covariance is fixed.
    pub is_all_estimated: bool,
}

impl Prepared {
    /// The family with no data: no bound, prior or flaw.
    pub fn plain(structure: Structure, d: usize) -> Self {
        let columns = Columns::plain(d);
        Self {
            asked: structure,
            structure,
            bound: columns.bound(0.0),
            columns,
            prior: None,
            conjugate: None,
            ridge: 0.0,
            epsilon: 0.0,
            scales: Vec::new(),
            handful: [f64::MIN; 2],
            is_all_estimated: false,
        }
    }

    /// Each mean by itself, then together the covariances that are neither fixed nor without rows.
    pub fn maximize(
        &self,
        tallies: &[Tally<Normal>],
        masses: &[f64],
        fixed: &Fixed,
    ) -> Result<Vec<Normal>, Degenerate> {
        let count = |j: usize| tallies[j].count + self.prior.as_ref().map_or(0.0, |prior| prior.rows);
        let is_estimated = |j: usize| count(j) > 0.0 && !fixed.holds("covariance", j);

        let mut means = Vec::new();
        let mut scatters = Vec::new();
        for (j, tally) in tallies.iter().enumerate() {
            // A posterior with no rows is the prior.
            let moves = (tally.count > 0.0 || self.conjugate.is_some()) && !fixed.holds("mean", j);
            let Moments { mean, scatter } =
                self.moments(tally, moves.then_some(masses[j].max(f64::MIN_POSITIVE)));
            means.push(mean);
            if is_estimated(j) {
                scatters.push(scatter);
            }
        }

        let estimated: Vec<usize> = (0..tallies.len()).filter(|&j| is_estimated(j)).collect();
        if !estimated.is_empty() && !self.columns.free.is_empty() {
            let counts: Vec<f64> = estimated.iter().map(|&j| count(j)).collect();
            let previous = |at: usize| self.spread_of(tallies[estimated[at]].component);
            let step = Step { structure: self.structure, counts: &counts, previous: &previous };
            scatters = step.estimate(scatters, &self.bound).ok_or(SINGULAR)?;
        }

        let mut estimates = scatters.into_iter();
        let parts =
            (0..).zip(means).map(|(j, mean)| (mean, is_estimated(j).then(|| estimates.next()).flatten()));
        let normal = |j: usize, (mean, estimate)| match estimate {
            Some(estimate) => self.normal(mean, estimate),
            None => Normal::factor(mean, tallies[j].component.covariance.clone()),
        };
        for_components(parts.collect(), tallies[0].sums.len(), normal).into_iter().collect()
    }

    /// The mean, and the scatter of the free columns, with any prior. A mean without a `mass` stays.
    fn moments(&self, tally: &Tally<Normal>, mass: Option<f64>) -> Moments {
        let full = self.asked.has_correlations();
        let mut moments = match mass {
            Some(mass) => Moments::new(tally.component, mass, tally.sums, full, Some(self.epsilon)),
            None => Moments::about_own_mean(tally.component, tally.sums, full),
        };
        moments.scatter = self.columns.restrict(moments.scatter, full);
        for i in (0..moments.scatter.nrows()).filter(|_| self.ridge > 0.0) {
            moments.scatter[(i, if full { i } else { 0 })] += self.ridge * tally.count;
        }
        if let Some(prior) = &self.prior {
            prior.update(&mut moments, &self.columns, mass);
        }
        moments
    }

    /// A component's covariance in the free columns.
    fn spread_of(&self, normal: &Normal) -> Spread {
        let (d, full) = (normal.n_columns(), self.asked.has_correlations());
        let entry = |i: usize, j: usize| normal.covariance.get(i, if full { j } else { i });
        self.columns.restrict(Spread::from_fn(d, if full { d } else { 1 }, entry), full)
    }

    /// The component with this `estimate` of the free columns' covariance.
    fn normal(&self, mean: Vec<f64>, estimate: Spread) -> Result<Normal, Degenerate> {
        let Self { asked, columns, bound, .. } = self;
        let mut floors = Vec::new();
        if !columns.free.is_empty() && !bound.is_cleared_by(&estimate) {
            floors.extend((0..estimate.nrows()).map(|i| bound.under(&estimate, i)));
        }
        let covariance = if asked.has_correlations() {
            Covariance::Full(columns.extend(estimate, true))
        } else if asked.shape == Part::Identity && columns.all_free() {
            Covariance::Spherical(estimate[0])
        } else {
            Covariance::Diagonal(columns.extend(estimate, false).data.into())
        };
        let mut normal = Normal::factor(mean, covariance)?;
        normal.held = held_columns(&normal, &columns.free, &floors);
        Ok(normal)
    }
}

/// The `free` columns that come nearest to their `floors`, given the others.
fn held_columns(normal: &Normal, free: &[usize], floors: &[f64]) -> Vec<usize> {
    let shares: Vec<f64> = free
        .iter()
        .zip(floors)
        .map(|(&column, floor)| floor / normal.residual_variance(column, free))
        .collect();
    // A direction at the bound spreads a share of 1 over the columns that it crosses.
    let least = shares.iter().copied().fold(0.0, f64::max)
        / if normal.covariance.is_full() { HELD_SHARE } else { TOUCHING };
    free.iter().zip(shares).filter(|&(_, share)| share >= least).map(|(&column, _)| column).collect()
}
