//! Which rows each component of a mixture holds, and which components lie next to each other.

use super::starts::Ground;
use crate::{Cutoff, Mixture, MixtureComponent};

/// The least responsibility with which a row counts as a component's.
const LEAST_SHARE: f64 = 0.02;

/// Rows, ascending, with their shares of weight.
pub(super) type Members = Vec<(usize, f64)>;

pub(super) struct Neighbours {
    members: Vec<Members>,
    /// For each component, the others that come second on its rows, those that share most first.
    runners_up: Vec<Vec<usize>>,
}

impl Neighbours {
    pub fn new<C: MixtureComponent>(mixture: &Mixture<C>, ground: &Ground) -> Self {
        let (data, k) = (&ground.data, mixture.k());
        let (mut members, mut live) = (vec![Members::new(); k], vec![0.0; mixture.n_terms()]);
        let mut places = Vec::with_capacity(data.n_rows());
        mixture.scan(data, 0..data.n_blocks(), |index, posterior| {
            let rows = data.rows_of(index);
            places.extend(posterior.top_two(k).take(rows.len()));
            posterior.exponentiate(Cutoff::Rounding, &mut live);
            for (j, term) in posterior.terms.chunks_exact(posterior.top.len()).take(k).enumerate() {
                let shares = rows.clone().zip(term).zip(&*posterior.total).take_while(|_| live[j] > 0.0);
                let held = shares.filter(|&((_, share), total)| *share > LEAST_SHARE * total);
                members[j].extend(held.map(|((row, share), total)| (row, data.weight(row) * share / total)));
            }
        });
        let runners_up = |(j, rows): (usize, &Members)| {
            let mut votes = vec![0.0; k];
            for &(row, share) in rows {
                // A row counts by how much of it is shared, and a little in any case.
                votes[places[row][usize::from(places[row][0] == j)]] +=
                    share * (1.001 - share / data.weight(row));
            }
            // A component with no rows can go with any other.
            votes[(j + 1) % k] += f64::from(rows.is_empty());
            let mut others: Vec<usize> = (0..k).filter(|&other| other != j && votes[other] > 0.0).collect();
            others.sort_by(|&a, &b| votes[b].total_cmp(&votes[a]));
            others
        };
        Self { runners_up: members.iter().enumerate().map(runners_up).collect(), members }
    }

    /// Each component with its nearest neighbour.
    pub fn pairs(&self) -> Vec<[usize; 2]> {
        let nearest =
            self.runners_up.iter().enumerate().filter_map(|(j, others)| Some((j, *others.first()?)));
        let mut pairs: Vec<_> = nearest.map(|(j, other)| [j.min(other), j.max(other)]).collect();
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// Up to `most` components that share the most rows with others, Σ w r (1 − r), each with two neighbours.
    pub fn tangles(&self, most: usize, ground: &Ground) -> Vec<Vec<usize>> {
        let shared = |rows: &Members| {
            rows.iter().map(|&(row, share)| share * (1.0 - share / ground.data.weight(row))).sum()
        };
        let mut ranked: Vec<(usize, f64)> = self.members.iter().map(shared).enumerate().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().take(most).map(|(j, _)| [vec![j], self.around(&[j], 2)].concat()).collect()
    }

    /// About the log-likelihood that is lost if the others take over a component's rows as they are:
    /// −Σ w ln(1 − r), less the Σ w r that their larger weights win back.
    pub fn cost_of_deleting(&self, j: usize, ground: &Ground) -> f64 {
        let cost = |&(row, share): &(usize, f64)| {
            let weight = ground.data.weight(row);
            -weight * (1.0 - share / weight).max(1e-15).ln() - share
        };
        self.members[j].iter().map(cost).sum()
    }

    /// Up to `most` other components that lie next to those at `places`.
    pub fn around(&self, places: &[usize], most: usize) -> Vec<usize> {
        let mut around = Vec::new();
        for other in
            (0..most).flat_map(|rank| places.iter().filter_map(move |&j| self.runners_up[j].get(rank)))
        {
            if around.len() < most && !places.contains(other) && !around.contains(other) {
                around.push(*other);
            }
        }
        around
    }

    /// The rows of the components at `places` together.
    pub fn rows(&self, places: &[usize]) -> Members {
        let mut rows: Members = places.iter().flat_map(|&j| &self.members[j]).copied().collect();
        rows.sort_by_key(|row| row.0);
        rows.dedup_by(|next, kept| (next.0 == kept.0).then(|| kept.1 += next.1).is_some());
        rows
    }
}
