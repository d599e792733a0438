//! Moves of single components: merge two that share a group, and split one that covers two.
//!
//! Each merge and split is priced by a small fit to the rows concerned, weighted by their
//! responsibilities. By Jensen's inequality the whole mixture gains at least what such a fit does,
//! and a round of them costs a few passes however many components there are.

use rayon::prelude::*;

use super::neighbours::Neighbours;
use super::starts::{Ground, Kind};
use crate::fit::{Goal, Problem, Ranked};
use crate::random::{stream, subseed};
use crate::{Cutoff, Dataset, Family, Fixed, Mixture, MixtureComponent, Source};

/// The neighbours that may adjust to a change when it is priced again.
const NEIGHBOURS: usize = 4;

/// New components for some places of a mixture.
#[derive(Clone)]
pub(super) struct Move<C> {
    /// The place, the mixing weight and the component.
    changes: Vec<(usize, f64, C)>,
    /// The gain in log-likelihood that the small fits predict.
    pub promise: f64,
}

impl<C: MixtureComponent> Move<C> {
    /// The move that puts each patch's components in the places that the patches take up together.
    fn new(patches: &[&Patch<C>], mixture: &Mixture<C>) -> Self {
        let places = patches.iter().flat_map(|patch| &patch.places);
        let terms = patches.iter().flat_map(|patch| patch.terms(mixture));
        let changes =
            places.zip(terms).map(|(&place, (weight, component))| (place, weight, component.clone()));
        Self { changes: changes.collect(), promise: patches.iter().map(|patch| patch.gain).sum() }
    }

    pub fn apply(&self, mixture: &Mixture<C>, fixed: &Fixed) -> Mixture<C> {
        let mut moved = mixture.clone();
        let reweigh = !self.places().any(|place| fixed.holds(Fixed::WEIGHT, place));
        for (place, weight, component) in &self.changes {
            moved.components[*place] = component.clone();
            moved.weights[*place] = if reweigh { *weight } else { mixture.weights[*place] };
        }
        moved
    }

    fn places(&self) -> impl Iterator<Item = usize> {
        self.changes.iter().map(|change| change.0)
    }

    /// Whether even the first of the sorted `moves` would lose far more than chance could make up.
    pub fn are_hopeless(moves: &[Self], significant: f64) -> bool {
        moves.first().is_none_or(|first| first.promise < -2.0 * significant)
    }

    /// What to try of the sorted `moves`: as one move, all that promise over `least` and share no
    /// place, if there are several; then each alone.
    pub fn trials(moves: Vec<Self>, least: f64) -> impl Iterator<Item = Self> {
        let (mut all, mut count) = (Self { changes: Vec::new(), promise: 0.0 }, 0);
        for next in moves.iter().take_while(|next| next.promise > least) {
            if next.places().all(|place| all.places().all(|taken| taken != place)) {
                all.changes.extend_from_slice(&next.changes);
                all.promise += next.promise;
                count += 1;
            }
        }
        (count > 1).then_some(all).into_iter().chain(moves)
    }
}

/// Other components, perhaps more or fewer, for the rows of those at some places.
struct Patch<C> {
    places: Vec<usize>,
    mixture: Mixture<C>,
    gain: f64,
    /// What has been taken off the gain, as the work of a thinned sample.
    by_chance: f64,
}

impl<C: MixtureComponent> Patch<C> {
    /// The new components with their weights in `whole`.
    fn terms(&self, whole: &Mixture<C>) -> impl Iterator<Item = (f64, &C)> {
        let share: f64 = self.places.iter().map(|&j| whole.weights[j]).sum();
        self.mixture.weights.iter().map(move |weight| weight * share).zip(&self.mixture.components)
    }
}

/// Prices moves of one mixture on one ground.
pub(super) struct Pricer<'a, Fam: Family> {
    /// The problem without what ties it to the whole mixture: noise and fixed weights.
    local: Problem<Fam>,
    ground: &'a Ground,
    current: &'a Ranked<Fam::Component>,
    mixture: &'a Mixture<Fam::Component>,
    neighbours: Neighbours,
    round: usize,
    /// Whether rows of the ground stand for several, which magnifies gains by chance.
    thinned: bool,
}

impl<'a, Fam: Family> Pricer<'a, Fam> {
    pub fn new(
        problem: &Problem<Fam>,
        ground: &'a Ground,
        current: &'a Ranked<Fam::Component>,
        round: usize,
        thinned: bool,
    ) -> Self {
        let (mut local, mixture) = (problem.clone(), &current.run.at.mixture);
        (local.volume, local.em.fixed, local.em.accelerate) = (None, Fixed::default(), false);
        Self { local, ground, current, mixture, neighbours: Neighbours::new(mixture, ground), round, thinned }
    }

    /// Moves that may help, the most promising first. `thorough` divides more pairs afresh.
    pub fn moves(&self, thorough: bool) -> Vec<Move<Fam::Component>> {
        let (k, pairs) = (self.mixture.k(), self.neighbours.pairs());
        let significant = super::significance(&self.local) * self.ground.unit;
        let sort = |patches: &mut [Patch<_>]| patches.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        let (mut splits, mut merges): (Vec<_>, Vec<_>) = rayon::join(
            || (0..k).into_par_iter().filter(|_| k > 2).filter_map(|j| self.divide(&[j], 2)).collect(),
            || pairs.par_iter().filter_map(|places| self.merge(places)).collect(),
        );
        sort(&mut splits);
        sort(&mut merges);
        let overlapping = |count: usize| merges.par_iter().take(count).map(|merge| merge.places.as_slice());
        let redivided: Vec<_> =
            overlapping(if thorough { k } else { 2 }).filter_map(|pair| self.divide(pair, 2)).collect();

        let best_split = splits.first().map_or(0.0, |split| split.gain.max(0.0));
        let each = self.current.run.at.statistics.weight() / k as f64;
        let is_close = merges
            .first()
            .is_some_and(|merge| -merge.gain < 4.0 * best_split + 8.0 * significant + 0.4 * each);
        // While a plain split pays well for a merge, finer prices can wait for a later round.
        let is_obvious =
            merges.first().is_some_and(|merge| best_split > 4.0 * significant - 4.0 * merge.gain);
        if k > super::FEW && is_close && !is_obvious {
            // A group that several components share shows in the rows of none alone.
            let tangles = self.neighbours.tangles(1 + k / 12, self.ground);
            let shared = overlapping(1 + k / 4).chain(tangles.par_iter().map(Vec::as_slice));
            splits.par_extend(shared.filter_map(|places| self.divide(places, places.len() + 1)));
            sort(&mut splits);
            // A price is truer when the neighbours may adjust, which is worth finding out for the leaders.
            let leaders = (2 + splits.iter().filter(|split| split.gain > significant).count()).min(2 + k / 8);
            let patches: Vec<_> =
                splits.iter_mut().take(leaders).chain(merges.iter_mut().take(leaders)).collect();
            patches
                .into_par_iter()
                .for_each(|patch| patch.gain = patch.gain.max(self.reprice(patch).unwrap_or(f64::MIN)));
            sort(&mut splits);
            sort(&mut merges);
        }

        // A division that gains about nothing is the present one again.
        let is_new = |patch: &&Patch<_>| {
            patch.gain > 0.1 * significant || (k <= super::FEW && patch.gain < -0.1 * significant)
        };
        let mut moves: Vec<_> =
            redivided.iter().filter(is_new).map(|patch| Move::new(&[patch], self.mixture)).collect();
        for (rank, merge) in merges.iter().enumerate() {
            // Pairing like ranks gives many moves that share no place, and so can be made at once.
            let apart = |split: &&Patch<_>| split.places.iter().all(|place| !merge.places.contains(place));
            let partners = splits.iter().skip(rank.saturating_sub(3)).take(8).filter(apart);
            moves.extend(partners.map(|split| Move::new(&[merge, split], self.mixture)));
        }
        moves.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        moves
    }

    /// The best of a few divisions into `parts` of the rows of the components at `places`.
    fn divide(&self, places: &[usize], parts: usize) -> Option<Patch<Fam::Component>> {
        let rows = self.neighbours.rows(places);
        let ground = (rows.len() >= 2 * parts).then(|| self.ground.subset(&rows))?;
        let task = places
            .iter()
            .fold(subseed(self.round as u64, parts as u64), |task, &place| subseed(task, place as u64));
        let mut random = stream(self.local.em.seed, task);
        let first =
            if self.round.is_multiple_of(3) || parts > 2 { Kind::KMeans } else { Kind::cycle(task as usize) };
        let regular = |run| {
            Some(self.local.rank(run, &ground.data, ground.unit)).filter(|ranked| ranked.flaws.is_empty())
        };
        let sprint = |groups: Vec<usize>| {
            let mut run = self.local.begin_from(&ground, &groups, parts).ok()?;
            self.local.climb(&mut run, &ground.data, Goal::rough(0.0, 1)).ok()?;
            regular(run)
        };
        let kinds = [first, Kind::Pocket].into_iter().take(if parts == 2 { 2 } else { 1 });
        let outliers = (parts == 2).then(|| ground.outliers()).flatten();
        let sprints =
            kinds.map(|kind| ground.partition(kind, parts, &mut random)).chain(outliers).filter_map(sprint);
        let mut run = sprints.max_by(|a, b| a.objective().total_cmp(&b.objective()))?.run;
        self.local.climb(&mut run, &ground.data, Goal::rough(0.0, 3)).ok()?;
        let run = regular(run)?.run;
        let gain = run.at.statistics.log_likelihood - self.refit(self.part(places)?, &ground.data, 1)?;
        let by_chance = if self.thinned { self.gain_by_chance(&ground, &run.at.mixture) } else { 0.0 };
        // Without a new component, only the extra steps fit the sample's noise.
        let (gain, by_chance) = if parts > places.len() {
            (gain - by_chance, by_chance)
        } else {
            (self.replacing(places, gain - 0.1 * by_chance), 0.0)
        };
        Some(Patch { places: places.to_vec(), mixture: run.at.mixture, gain, by_chance })
    }

    /// One component for two: their merger, or the heavier alone if that costs less, as it does when
    /// the lighter one lies between several.
    fn merge(&self, places: &[usize; 2]) -> Option<Patch<Fam::Component>> {
        let (rows, both) = (self.neighbours.rows(places), self.part(places)?);
        let data = (!rows.is_empty()).then(|| self.ground.data.subset(&rows))?;
        let mut statistics = data.pass(&both, Cutoff::Rounding).ok()?;
        let lighter = usize::from(both.weights[1] < both.weights[0]);
        let heavier = self.part(&[places[1 - lighter]])?;
        statistics.rebase(&both.components, &[heavier.components.as_slice(); 2].concat());
        let (first, second) = statistics.sums.split_at(statistics.sums.len() / 2);
        statistics.sums = first.iter().zip(second).map(|(a, b)| a + b).collect();
        statistics.counts = vec![statistics.weight()];
        let mixture = self.local.maximize(&heavier, &statistics).ok()?;
        let gain = data.pass(&mixture, Cutoff::Rounding).ok()?.log_likelihood - statistics.log_likelihood;
        let deletion = -self.neighbours.cost_of_deleting(places[lighter], self.ground);
        let (mixture, gain) = if deletion > gain { (heavier, deletion) } else { (mixture, gain) };
        Some(Patch { places: places.to_vec(), mixture, gain: self.replacing(places, gain), by_chance: 0.0 })
    }

    /// The gain of `patch` after a few steps in which its neighbours adjust.
    fn reprice(&self, patch: &Patch<Fam::Component>) -> Option<f64> {
        let around = self.neighbours.around(&patch.places, NEIGHBOURS);
        let region = [patch.places.as_slice(), &around].concat();
        let data = self.ground.data.subset(&self.neighbours.rows(&region));
        let others = around.iter().map(|&j| (self.mixture.weights[j], &self.mixture.components[j]));
        let patched = mixture_of(patch.terms(self.mixture).chain(others))?;
        let gain = self.refit(patched, &data, 6)? - self.refit(self.part(&region)?, &data, 2)?;
        Some(gain - patch.by_chance)
    }

    /// What a flawed component gains is not real, so replacing it always counts as a gain.
    fn replacing(&self, places: &[usize], measured: f64) -> f64 {
        let flawed = self.current.flaws.iter().any(|flaw| places.contains(&flaw.0));
        if flawed { measured.max(self.ground.unit) } else { measured }
    }

    /// A new component gains about one for each parameter by chance, times the weight of its rows.
    fn gain_by_chance(&self, ground: &Ground, divided: &Mixture<Fam::Component>) -> f64 {
        let lightest = (0..divided.k()).min_by(|&a, &b| divided.weights[a].total_cmp(&divided.weights[b]));
        let own =
            ground.groups_of(divided).into_iter().enumerate().filter(|&(_, group)| Some(group) == lightest);
        let (sum, squares) = own
            .map(|(row, _)| ground.data.weight(row))
            .fold((0.0, 0.0), |(sum, squares), w| (sum + w, squares + w * w));
        super::significance(&self.local) * f64::max(squares / sum - ground.unit, 0.0)
    }

    /// The components at `places` as a mixture of their own.
    fn part(&self, places: &[usize]) -> Option<Mixture<Fam::Component>> {
        mixture_of(places.iter().map(|&j| (self.mixture.weights[j], &self.mixture.components[j])))
    }

    /// The log-likelihood of `data` after so many steps from `mixture`.
    fn refit(&self, mixture: Mixture<Fam::Component>, data: &Dataset, steps: usize) -> Option<f64> {
        let mut run = self.local.begin(mixture, data).ok()?;
        self.local.climb(&mut run, data, Goal::rough(0.0, steps)).ok()?;
        Some(run.at.statistics.log_likelihood)
    }
}

fn mixture_of<'a, C: MixtureComponent + 'a>(terms: impl Iterator<Item = (f64, &'a C)>) -> Option<Mixture<C>> {
    let (weights, components): (Vec<f64>, Vec<C>) =
        terms.map(|(weight, component)| (weight, component.clone())).unzip();
    let total: f64 = weights.iter().sum();
    Mixture::new(weights.iter().map(|weight| weight / total).collect(), components).ok()
}
