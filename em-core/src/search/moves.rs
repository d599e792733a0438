//! Moves of single components: merge two that share a group, and split one that covers two.
//!
//! Each merge and split is priced by a small fit to the rows concerned, so a round of proposals
//! costs a few passes however many components there are.

use rayon::prelude::*;

use super::starts::{Ground, Kind};
use crate::fit::{Goal, Problem, Ranked};
use crate::random::stream;
use crate::{Cutoff, Family, Fixed, Mixture, MixtureComponent, Source};

/// The least responsibility with which a row takes part in a component's small fits.
const LEAST_SHARE: f64 = 0.03;

/// The rows of one component, with their shares of weight.
type Members = Vec<(usize, f64)>;

/// New components for some places of a mixture.
#[derive(Clone)]
pub(super) struct Move<C> {
    /// The place, the mixing weight and the component.
    changes: Vec<(usize, f64, C)>,
    /// The gain in log-likelihood that the small fits predict.
    pub promise: f64,
}

impl<C: MixtureComponent> Move<C> {
    pub fn apply(&self, mixture: &Mixture<C>, fixed: &Fixed) -> Mixture<C> {
        let mut moved = mixture.clone();
        let reweigh = !self.changes.iter().any(|change| fixed.holds(Fixed::WEIGHT, change.0));
        for (place, weight, component) in &self.changes {
            moved.components[*place] = component.clone();
            moved.weights[*place] = if reweigh { *weight } else { mixture.weights[*place] };
        }
        moved
    }

    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.changes.iter().map(|change| change.0)
    }

    /// The best of `moves`, which are sorted, that promise over `least` and share no place, as one.
    pub fn combine(moves: &[Self], least: f64) -> Option<Self> {
        let mut all = Self { changes: Vec::new(), promise: 0.0 };
        for next in moves.iter().take_while(|next| next.promise > least) {
            if next.places().all(|place| all.places().all(|taken| taken != place)) {
                all.changes.extend_from_slice(&next.changes);
                all.promise += next.promise;
            }
        }
        (all.promise > 0.0).then_some(all)
    }
}

/// Two components for the rows of one or two, and the log-likelihood of those rows under them.
struct Pair<C> {
    mixture: Mixture<C>,
    log_likelihood: f64,
}

impl<C: MixtureComponent> Pair<C> {
    fn at(&self, places: [usize; 2], weight: f64) -> impl Iterator<Item = (usize, f64, C)> {
        (0..2).map(move |i| (places[i], weight * self.mixture.weights[i], self.mixture.components[i].clone()))
    }
}

/// What replacing two components by one would cost, and what dividing their rows afresh would gain.
struct Merge<C> {
    places: [usize; 2],
    merged: C,
    loss: f64,
    redivided: Option<(Pair<C>, f64)>,
}

/// Prices moves of one mixture on one ground.
pub(super) struct Pricer<'a, Fam: Family> {
    /// The problem without what ties it to the whole mixture: noise and fixed weights.
    local: Problem<Fam>,
    ground: &'a Ground,
    current: &'a Ranked<Fam::Component>,
    seed: u64,
    round: usize,
}

impl<'a, Fam: Family> Pricer<'a, Fam> {
    pub fn new(
        problem: &Problem<Fam>,
        ground: &'a Ground,
        current: &'a Ranked<Fam::Component>,
        round: usize,
    ) -> Self {
        let mut local = problem.clone();
        (local.volume, local.em.fixed, local.em.accelerate) = (None, Fixed::default(), false);
        Self { local, ground, current, seed: crate::random::subseed(problem.em.seed, !(round as u64)), round }
    }

    /// Moves that may help, the most promising first. With `redivide`, also new divisions of pairs.
    pub fn moves(&self, redivide: bool) -> Vec<Move<Fam::Component>> {
        let mixture = &self.current.run.at.mixture;
        let (members, pairs) = neighbourhoods(mixture, self.ground);
        let (mut splits, mut merges): (Vec<_>, Vec<_>) = rayon::join(
            || {
                (0..mixture.k())
                    .into_par_iter()
                    .filter(|_| mixture.k() > 2)
                    .filter_map(|j| Some((j, self.split(j, &members[j])?)))
                    .collect()
            },
            || pairs.par_iter().filter_map(|&places| self.merge(places, &members, redivide)).collect(),
        );
        splits.sort_by(|a, b| b.1.1.total_cmp(&a.1.1));
        merges.sort_by(|a, b| a.loss.total_cmp(&b.loss));

        let mut moves = Vec::new();
        for (rank, merge) in merges.iter().enumerate() {
            let [kept, freed] = merge.places;
            let weight = mixture.weights[kept] + mixture.weights[freed];
            if let Some((pair, gain)) = &merge.redivided {
                moves.push(Move { changes: pair.at(merge.places, weight).collect(), promise: *gain });
            }
            // Pairing like ranks gives many moves that share no place, and so can be made at once.
            for (j, (pair, gain)) in splits
                .iter()
                .skip(rank.saturating_sub(3))
                .take(7)
                .filter(|split| !merge.places.contains(&split.0))
            {
                let changes =
                    pair.at([*j, freed], mixture.weights[*j]).chain([(kept, weight, merge.merged.clone())]);
                moves.push(Move { changes: changes.collect(), promise: gain - merge.loss });
            }
        }
        moves.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        moves
    }

    /// The best division of one component's rows, and its gain.
    fn split(&self, j: usize, rows: &[(usize, f64)]) -> Option<(Pair<Fam::Component>, f64)> {
        let ground = (rows.len() >= 4).then(|| self.ground.subset(rows))?;
        let whole = self.single(&ground, &self.current.run.at.mixture.components[j])?.1;
        let kinds = [Kind::KMeans, Kind::cycle(1 + (self.round + j) % 7)];
        let pairs = kinds
            .into_iter()
            .zip([2 * j, 2 * j + 1])
            .filter_map(|(kind, task)| self.divide(&ground, kind, task));
        let best = pairs.max_by(|a, b| a.log_likelihood.total_cmp(&b.log_likelihood))?;
        let gain = best.log_likelihood - whole;
        Some((best, gain))
    }

    fn merge(
        &self,
        places: [usize; 2],
        members: &[Members],
        redivide: bool,
    ) -> Option<Merge<Fam::Component>> {
        let mixture = &self.current.run.at.mixture;
        let mut rows = [members[places[0]].as_slice(), &members[places[1]]].concat();
        rows.sort_by_key(|row| row.0);
        rows.dedup_by(|next, kept| (next.0 == kept.0).then(|| kept.1 += next.1).is_some());
        let ground = (!rows.is_empty()).then(|| self.ground.subset(&rows))?;

        let total: f64 = places.iter().map(|&j| mixture.weights[j]).sum();
        let both = Mixture::new(
            places.map(|j| mixture.weights[j] / total).into(),
            places.map(|j| mixture.components[j].clone()).into(),
        )
        .ok()?;
        let mut statistics = ground.data.pass(&both, Cutoff::Rounding).ok()?;
        let before = statistics.log_likelihood;
        statistics.rebase(&both.components, &self.local.blank(2).components);
        let (first, second) = statistics.sums.split_at(statistics.sums.len() / 2);
        statistics.sums = first.iter().zip(second).map(|(a, b)| a + b).collect();
        statistics.counts = vec![statistics.weight()];
        let merged = self.local.maximize(&self.local.blank(1), &statistics).ok()?;
        let after = ground.data.pass(&merged, Cutoff::Rounding).ok()?.log_likelihood;

        // What a flawed component gains is not real, so losing it costs nothing.
        let flawed = self.current.flaws.iter().any(|flaw| places.contains(&flaw.0));
        let before = if flawed { before.min(after) - self.ground.unit } else { before };
        let kind = Kind::cycle(self.round + places[0] + places[1]);
        let redivided =
            redivide.then(|| self.divide(&ground, kind, (places[0] + 2) * mixture.k() + places[1])).flatten();
        let redivided = redivided.map(|pair| {
            let gain = pair.log_likelihood - before;
            (pair, gain)
        });
        Some(Merge { places, merged: merged.components.into_iter().next()?, loss: before - after, redivided })
    }

    /// One component refitted to `ground`, and its log-likelihood.
    fn single(&self, ground: &Ground, component: &Fam::Component) -> Option<(Fam::Component, f64)> {
        let mut run =
            self.local.begin(Mixture::new(vec![1.0], vec![component.clone()]).ok()?, &ground.data).ok()?;
        self.local.climb(&mut run, &ground.data, Goal::rough(0.0, 1)).ok()?;
        Some((run.at.mixture.components.pop()?, run.at.statistics.log_likelihood))
    }

    /// Two regular components for `ground`, after a few steps from a start of this `kind`.
    fn divide(&self, ground: &Ground, kind: Kind, task: usize) -> Option<Pair<Fam::Component>> {
        let groups = ground.partition(kind, 2, &mut stream(self.seed, task as u64));
        let mut run = self.local.begin_from(ground, &groups, 2).ok()?;
        self.local.climb(&mut run, &ground.data, Goal::rough(1e3 * ground.unit, 4)).ok()?;
        let Ranked { run, flaws } = self.local.rank(run, &ground.data, ground.unit);
        flaws
            .is_empty()
            .then_some(Pair { log_likelihood: run.at.statistics.log_likelihood, mixture: run.at.mixture })
    }
}

/// Each component's rows with their shares of weight, and the pairs of components that are neighbours:
/// each with the one that most often comes second on its rows.
fn neighbourhoods<C: MixtureComponent>(
    mixture: &Mixture<C>,
    ground: &Ground,
) -> (Vec<Members>, Vec<[usize; 2]>) {
    let (data, k, offsets) = (&ground.data, mixture.k(), mixture.log_weights());
    let mut members = vec![Vec::new(); k];
    let mut seconds = vec![Vec::new(); k];
    let mut live = offsets.clone();
    mixture.scan(data, 0..data.n_blocks(), |index, posterior| {
        let (len, rows) = (posterior.top.len(), data.rows_of(index));
        for (at, row) in rows.clone().enumerate().step_by(1 + data.n_rows() / (32 * k)) {
            let (mut first, mut second) = ((f64::MIN, 0), (f64::MIN, 0));
            for (j, offset) in offsets[..k].iter().enumerate() {
                let term = (offset + posterior.terms[j * len + at], j);
                if term.0 > second.0 {
                    (first, second) = if term.0 > first.0 { (term, first) } else { (first, term) };
                }
            }
            seconds[first.1].push((second.1, data.weight(row)));
        }
        posterior.exponentiate(Cutoff::Rounding, &mut live);
        for (term, members) in posterior
            .terms
            .chunks_exact(len)
            .zip(&mut members)
            .zip(&live)
            .filter(|(_, live)| **live > 0.0)
            .map(|x| x.0)
        {
            for ((row, share), total) in rows.clone().zip(term).zip(&*posterior.total) {
                if *share > LEAST_SHARE * total {
                    members.push((row, data.weight(row) * share / total));
                }
            }
        }
    });
    let partner = |j: usize| {
        let mut votes = vec![0.0; k];
        seconds[j].iter().for_each(|&(other, weight)| votes[other] += weight);
        // A component that comes first nowhere goes with the one that holds its heaviest row.
        if let Some(own) =
            members[j].iter().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| seconds[j].is_empty())
        {
            for (vote, rows) in votes.iter_mut().zip(&members) {
                *vote = rows.binary_search_by_key(&own.0, |row| row.0).map_or(0.0, |at| rows[at].1);
            }
        }
        let other = (0..k).filter(|&other| other != j).max_by(|&a, &b| votes[a].total_cmp(&votes[b]))?;
        Some([j.min(other), j.max(other)])
    };
    let mut pairs: Vec<[usize; 2]> = (0..k).filter_map(partner).collect();
    pairs.sort_unstable();
    pairs.dedup();
    (members, pairs)
}
