//! Which rows each component of a mixture holds, and which components lie next to each other.

use std::ops::Range;

use super::policy::CROWD;
use super::starts::Points;
use crate::data::parallel::reduce;
use crate::erased::{best, in_parallel};
use crate::{Cutoff, Dataset, Mixture, MixtureComponent};

/// The least responsibility with which a row counts as a component's.
const LEAST_SHARE: f64 = 0.02;

/// Rows, ascending, with their shares of weight.
pub(super) type Members = Vec<(usize, f64)>;

pub(super) struct Neighbours {
    members: Vec<Members>,
    /// Each row's likeliest two components.
    likeliest: Vec<[usize; 2]>,
    /// Each row's log-density.
    pub densities: Vec<f64>,
}

impl Neighbours {
    pub fn new<C: MixtureComponent>(mixture: &Mixture<C>, data: &Dataset) -> Self {
        reduce(
            data.n_blocks(),
            mixture.row_cost(),
            &|blocks| Self::in_blocks(mixture, data, blocks),
            &Self::and,
        )
    }

    fn and(mut self, next: Self) -> Self {
        self.members.iter_mut().zip(next.members).for_each(|(own, more)| own.extend(more));
        self.likeliest.extend(next.likeliest);
        self.densities.extend(next.densities);
        self
    }

    fn in_blocks<C: MixtureComponent>(mixture: &Mixture<C>, data: &Dataset, blocks: Range<usize>) -> Self {
        let (k, mut live) = (mixture.k(), vec![0.0; mixture.n_terms()]);
        let (mut members, mut likeliest, mut densities) = (vec![Members::new(); k], Vec::new(), Vec::new());
        mixture.scan(data, blocks, |index, posterior| {
            let rows = data.rows_of(index);
            likeliest.extend(posterior.top_two(k).take(rows.len()));
            posterior.exponentiate(Cutoff::Rounding, &mut live);
            for (j, term) in posterior.terms.chunks_exact(posterior.top.len()).take(k).enumerate() {
                let shares = rows.clone().zip(term).zip(&*posterior.total).take_while(|_| live[j] > 0.0);
                let held = shares.filter(|&((_, share), total)| *share > LEAST_SHARE * total);
                members[j].extend(held.map(|((row, share), total)| (row, data.weight(row) * share / total)));
            }
            densities.extend(posterior.log_densities().take(rows.len()));
        });
        Self { members, likeliest, densities }
    }

    /// Each component at `places` with the one there whose centre is nearest. They may share no row, as when one column tells them apart.
    pub fn pairs(&self, places: &[usize], points: &Points) -> Vec<[usize; 2]> {
        let centres: Vec<Vec<f64>> = in_parallel(&self.members, |rows| points.centre(rows));
        let pair = |j: usize| {
            let distance = |other: usize| {
                centres[j].iter().zip(&centres[other]).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
            };
            let others =
                places.iter().copied().filter(|&other| other != j).map(|other| (distance(other), other));
            others.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| [j.min(other), j.max(other)])
        };
        let mut pairs: Vec<_> = places.iter().copied().filter_map(pair).collect();
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// The `most` components that share the most rows, Σ w r (1 − r), each with those that it shares most with.
    pub fn crowds(&self, most: usize, data: &Dataset) -> Vec<Vec<usize>> {
        let totals: Vec<f64> =
            self.members.iter().map(|rows| rows.iter().map(|member| shared(member, data)).sum()).collect();
        largest(&totals, most).into_iter().map(|j| self.crowd(j, data)).collect()
    }

    /// Component `j`, and the few that it shares most rows with.
    fn crowd(&self, j: usize, data: &Dataset) -> Vec<usize> {
        let mut votes = vec![0.0; self.members.len()];
        for member in &self.members[j] {
            let two = self.likeliest[member.0];
            votes[two[usize::from(two[0] == j)]] += shared(member, data);
        }
        votes[j] = f64::INFINITY;
        largest(&votes, CROWD)
    }

    /// Σ w ln(1 − r): what the rows of component `j` lose if the others must explain them as they are.
    pub fn loss_without(&self, j: usize, data: &Dataset) -> f64 {
        let loss = |&(row, share): &(usize, f64)| {
            data.weight(row) * (1.0 - share / data.weight(row)).max(f64::EPSILON).ln()
        };
        -self.members[j].iter().map(loss).sum::<f64>()
    }

    /// The rows of the components at `places` together.
    pub fn rows(&self, places: &[usize]) -> Members {
        let mut rows: Members = places.iter().flat_map(|&j| &self.members[j]).copied().collect();
        rows.sort_by_key(|row| row.0);
        rows.dedup_by(|next, kept| (next.0 == kept.0).then(|| kept.1 += next.1).is_some());
        rows
    }
}

/// The places of the `most` largest `values` that are above 0.
fn largest(values: &[f64], most: usize) -> Vec<usize> {
    best((0..values.len()).filter(|&at| values[at] > 0.0), most, |&at| values[at])
}

/// w r (1 − r): how much of a member's row is shared.
fn shared(&(row, share): &(usize, f64), data: &Dataset) -> f64 {
    share * (1.0 - share / data.weight(row))
}
