//! Moves of single components: one goes where that costs little, and one comes where that gains most.
//!
//! Each change is priced by a small fit to the rows concerned, weighted by their responsibilities.
//! By Jensen's inequality the whole mixture gains at least what such a fit does, and a round of them
//! costs a few passes however many components there are.
//!
//! Under variational Bayes, the number in use may change. A merger, a deletion or an addition is then a move by
//! itself, and its price counts what the bound charges.

use super::insertion::insert;
use super::neighbours::Neighbours;
use super::policy::*;
use super::starts::{Points, Seeding};
use crate::component::one_of_each_kind;
use crate::driver::{Driver, Goal, Ranked};
use crate::erased::{best, in_parallel};
use crate::random::{stream, subseed};
use crate::{Family, Flaw, Logit, Mixture, MixtureComponent, Problem};

/// Other components, one fewer or one more, for the rows of those at some places.
#[derive(Clone)]
pub(super) struct Patch<C> {
    pub places: Vec<usize>,
    /// The new components, each with its weight in the whole mixture.
    pub terms: Vec<(f64, C)>,
    pub gain: f64,
}

impl<C> Patch<C> {
    /// The components that it adds, less those that it takes away.
    fn surplus(&self) -> isize {
        self.terms.len() as isize - self.places.len() as isize
    }

    fn overlaps(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.places.iter().any(|place| other.places.contains(place))
    }
}

/// The gain that the small fits predict for some patches together.
fn promise<C>(patches: &[&Patch<C>]) -> f64 {
    patches.iter().map(|patch| patch.gain).sum()
}

/// The sorted `offers` of a `significant` gain that share no component, and have `room`. Making them at once saves
/// rounds when k is large.
fn all_sure_gains<'a, C>(offers: &[Vec<&'a Patch<C>>], significant: f64, room: usize) -> Vec<&'a Patch<C>> {
    let mut together: Vec<&Patch<C>> = Vec::new();
    for offer in offers.iter().take_while(|offer| promise(offer) > significant) {
        let surplus: isize = together.iter().chain(offer).map(|patch| patch.surplus()).sum();
        if surplus <= room as isize
            && !offer.iter().any(|patch| together.iter().any(|taken| patch.overlaps(taken)))
        {
            together.extend(offer);
        }
    }
    together
}

/// A mixture after a merger and an addition, or after several.
pub(super) struct Move<C> {
    pub mixture: Mixture<C>,
    /// The gain that the small fits predict.
    pub promise: f64,
    /// The components that it replaces.
    pub places: Vec<usize>,
}

fn places<C>(patches: &[&Patch<C>]) -> Vec<usize> {
    patches.iter().flat_map(|patch| &patch.places).copied().collect()
}

/// What the M-step would make of the `leader`'s lightest component if that had no rows.
fn vacant<Fam: Family>(problem: &Problem<Fam>, leader: &Ranked<Fam::Component>) -> Option<Fam::Component> {
    let (mixture, mut statistics) = (&leader.run.at.mixture, leader.run.at.statistics.clone());
    let (j, width) =
        (best(0..mixture.k(), 1, |&j| -mixture.weights[j])[0], statistics.sums.len() / mixture.k());
    statistics.counts[j] = 0.0;
    statistics.sums[j * width..][..width].fill(0.0);
    Some(problem.m_step(mixture, &statistics).ok()?.components.swap_remove(j))
}

/// Prices the moves of one mixture.
pub(super) struct Pricer<'a, Fam: Family> {
    problem: &'a Problem<Fam>,
    local: Problem<Fam>,
    points: &'a Points,
    leader: &'a Ranked<Fam::Component>,
    mixture: &'a Mixture<Fam::Component>,
    neighbours: Neighbours,
    /// The places that the round is about, which hold components of one kind.
    kin: Vec<usize>,
    /// The places that are not in use, and under variational Bayes the component that a place is left with.
    unused: Vec<usize>,
    vacant: Option<Fam::Component>,
    /// The EM steps of a split or an insertion.
    steps: usize,
    has_held_weights: bool,
    seed: u64,
    split: Seeding,
}

impl<'a, Fam: Family> Pricer<'a, Fam> {
    pub fn new(
        problem: &'a Problem<Fam>,
        points: &'a Points,
        leader: &'a Ranked<Fam::Component>,
        round: usize,
    ) -> Self {
        let mixture = &leader.run.at.mixture;
        let used = problem.used(mixture);
        let places =
            |kind| used.iter().copied().filter(|&j| mixture.components[j].is_same_kind(kind)).collect();
        let mut kinds: Vec<Vec<usize>> =
            one_of_each_kind(&mixture.components).into_iter().map(places).collect();
        // A merger takes two of a kind.
        kinds.retain(|places| places.len() > 1);
        let kin = kinds.into_iter().cycle().nth(round).unwrap_or(vec![used.first().copied().unwrap_or(0)]);
        let local = problem.for_part(kin[0]);
        let (seed, split) = (subseed(problem.em.seed, !(round as u64)), SPLITS[round % SPLITS.len()]);
        let neighbours = Neighbours::new(mixture, &points.data);
        let steps = local_steps(local.broad().n_statistics());
        Self {
            problem,
            unused: (0..mixture.k()).filter(|j| used.binary_search(j).is_err()).collect(),
            vacant: problem.variational.and_then(|_| vacant(problem, leader)),
            local,
            points,
            leader,
            mixture,
            neighbours,
            kin,
            steps,
            has_held_weights: problem.mixing.is_constrained(),
            seed,
            split,
        }
    }

    /// The most promising moves, best first, but for those at places that have been `tried`.
    pub fn moves(&self, significant: f64, tried: &[Vec<usize>]) -> Vec<Move<Fam::Component>> {
        let may_resize = self.vacant.is_some();
        let additions = if self.kin.len() > 1 || may_resize { self.additions() } else { Vec::new() };
        if additions.is_empty() && !may_resize {
            return Vec::new();
        }
        let mergers = in_parallel(self.pairs(), |pair| self.merge(pair).map(|patch| self.charged(patch)));
        let mergers = best(mergers.into_iter().flatten(), PAIRED, |patch| patch.gain);
        let deletions = self.kin.iter().filter(|_| may_resize && self.kin.len() > 1);
        let deletions: Vec<_> = deletions.map(|&j| self.charged(self.delete(j))).collect();

        let mut offers = Vec::new();
        for merger in &mergers {
            offers.extend(
                additions.iter().filter(|added| !merger.overlaps(added)).map(|added| vec![merger, added]),
            );
        }
        let alone =
            mergers.iter().chain(&deletions).chain(additions.iter().filter(|_| !self.unused.is_empty()));
        offers.extend(alone.filter(|_| may_resize).map(|patch| vec![patch]));
        // An insertion has no places, and is another one in each round.
        offers.retain(|offer| offer[offer.len() - 1].places.is_empty() || !tried.contains(&places(offer)));
        let mut offers = best(offers, usize::MAX, |offer| promise(offer));
        let together = all_sure_gains(&offers, significant, self.unused.len());
        if offers.first().is_some_and(|first| together.len() > first.len()) {
            offers.insert(0, together);
        }
        let is_varied = |&at: &usize| {
            let repeats = offers[..at].iter().filter(|other| {
                other.len() == 2 && offers[at].get(1).is_some_and(|own| std::ptr::eq(other[1], *own))
            });
            repeats.count() < OFFERS_OF_ONE
        };
        (0..offers.len()).filter(is_varied).take(OFFERS).map(|at| self.apply(&offers[at])).collect()
    }

    /// The pairs that may merge.
    fn pairs(&self) -> Vec<[usize; 2]> {
        if self.vacant.is_none() || self.kin.len() > ALL_PAIRS {
            return self.neighbours.pairs(&self.kin, self.points);
        }
        self.kin.iter().enumerate().flat_map(|(at, &b)| self.kin[..at].iter().map(move |&a| [a, b])).collect()
    }

    /// `patch`, with what the variational bound charges for it in its gain.
    fn charged(&self, patch: Patch<Fam::Component>) -> Patch<Fam::Component> {
        let Some(variational) = self.problem.variational else { return patch };
        let overhead = |mixture: &Mixture<_>| variational.overhead(&self.problem.em.family, mixture);
        // An addition with no place of its own needs a merger beside it, and the two are charged about alike.
        if self.unused.is_empty() && patch.surplus() > 0 {
            let saved = overhead(&self.apply(&[&self.delete(self.kin[0])]).mixture) - overhead(self.mixture);
            return Patch { gain: patch.gain - saved, ..patch };
        }
        let after = self.apply(&[&patch]).mixture;
        Patch { gain: patch.gain + overhead(&after) - overhead(self.mixture), ..patch }
    }

    /// The move of `patches`. Their surplus goes to places that are not in use, and any that they leave is vacant.
    fn apply(&self, patches: &[&Patch<Fam::Component>]) -> Move<Fam::Component> {
        let (mut mixture, places) = (self.mixture.clone(), places(patches));
        let mut terms = patches.iter().flat_map(|patch| &patch.terms).cloned();
        for &place in &places {
            if let Some(term) = terms.next().or_else(|| Some((0.0, self.vacant.clone()?))) {
                (mixture.weights[place], mixture.components[place]) = term;
            }
        }
        for (&place, term) in self.unused.iter().zip(terms) {
            (mixture.weights[place], mixture.components[place]) = term;
        }
        let scale = self.mixture.weights.iter().sum::<f64>() / mixture.weights.iter().sum::<f64>();
        mixture.weights.iter_mut().for_each(|weight| *weight *= scale);
        if self.has_held_weights {
            mixture.weights.clone_from(&self.mixture.weights);
        }
        // The covariates are fitted afresh, which takes a few steps of the race.
        mixture.weighting.logit =
            self.mixture.logit().and_then(|own| Logit::constant(own.design(), &mixture.weights).ok());
        Move { mixture, promise: promise(patches), places }
    }

    /// The best ways to use one more component: to split one, to divide a crowd afresh, or to insert it.
    fn additions(&self) -> Vec<Patch<Fam::Component>> {
        let k = self.kin.len();
        // A split needs two other components to merge.
        let mut regions: Vec<Vec<usize>> =
            self.kin.iter().filter(|_| k > 2 || !self.unused.is_empty()).map(|&j| vec![j]).collect();
        if k > FEW {
            let crowds = self.neighbours.crowds((CROWDED * k as f64).ceil() as usize, &self.points.data);
            regions.extend(crowds.into_iter().filter(|crowd| crowd.iter().all(|j| self.kin.contains(j))));
        }
        let divisions = in_parallel(regions, |places| self.divide(&places)).into_iter().flatten();
        let insertions = in_parallel(0..INSERTIONS, |attempt| {
            let random = &mut stream(self.seed, !(attempt as u64));
            insert(&self.local, self.points, &self.neighbours.densities, attempt, self.steps, random)
        });
        let insertion = best(insertions.into_iter().flatten(), 1, |patch| patch.gain);
        best(insertion.into_iter().chain(divisions).map(|patch| self.charged(patch)), PAIRED, |patch| {
            patch.gain
        })
    }

    /// No component for the rows of that at `place`. The others share its weight.
    fn delete(&self, place: usize) -> Patch<Fam::Component> {
        let (rows, share) = (self.leader.run.at.statistics.weight(), self.mixture.weights[place]);
        let gain = -self.neighbours.loss_without(place, &self.points.data) - rows * (-share).ln_1p();
        Patch { places: vec![place], terms: Vec::new(), gain }
    }

    /// One component for the two at `places`.
    fn merge(&self, places: [usize; 2]) -> Option<Patch<Fam::Component>> {
        let rows = self.neighbours.rows(&places);
        let subset = (!rows.is_empty()).then(|| self.points.data.subset(&rows))?;
        let driver = Driver::on_sample(&self.local, &subset, self.points.thinning);
        let both = self.part(&places)?;
        let heavier = places[usize::from(both.weights[1] >= both.weights[0])];
        let merged = driver.climb_from(self.part(&[heavier])?, Goal::rough(0.0, both.n_steps())).ok()?.at;
        let gain = merged.statistics.log_likelihood - driver.begin(both).ok()?.at.statistics.log_likelihood;
        Some(self.patch(&places, merged.mixture, gain))
    }

    /// One more component for the rows of those at `places`.
    fn divide(&self, places: &[usize]) -> Option<Patch<Fam::Component>> {
        let rows = self.neighbours.rows(places);
        let parts = places.len() + 1;
        // If parts of equal size would be handfuls, any division has one.
        let each = rows.iter().map(|row| row.1).sum::<f64>() / self.points.thinning / parts as f64;
        let flaw = self.local.em.family.flaw(&self.mixture.components[places[0]], each);
        let points =
            (rows.len() >= 2 * parts && flaw != Some(Flaw::Handful)).then(|| self.points.subset(&rows))?;
        let seeding = if parts == 2 { self.split } else { Seeding::KMeans };
        let groups = points.partition(seeding, parts, &mut stream(self.seed, places[0] as u64));
        let driver = Driver::on_sample(&self.local, &points.data, points.thinning);
        let climb = |start, steps| driver.climb_from(start, Goal::rough(0.0, steps)).ok();
        let Ranked { run, flaws, .. } =
            driver.rank(climb(points.estimate(&self.local, &groups, parts).ok()?, self.steps)?);
        let gain =
            run.at.statistics.log_likelihood - climb(self.part(places)?, 1)?.at.statistics.log_likelihood;
        flaws.is_empty().then(|| self.patch(places, run.at.mixture, gain))
    }

    /// The patch that puts `part` at `places`. What a flawed component gains is not real, so replacing
    /// it counts as a gain.
    fn patch(&self, places: &[usize], part: Mixture<Fam::Component>, gain: f64) -> Patch<Fam::Component> {
        let total: f64 = places.iter().map(|&j| self.mixture.weights[j]).sum();
        let terms = part.weights.iter().map(|weight| weight * total).zip(part.components).collect();
        let mends = self.leader.flaws.iter().any(|flaw| places.contains(&flaw.0));
        let gain = if mends { gain.max(self.points.thinning) } else { gain };
        Patch { places: places.to_vec(), terms, gain }
    }

    /// The components at `places` as a mixture of their own.
    fn part(&self, places: &[usize]) -> Option<Mixture<Fam::Component>> {
        let total: f64 = places.iter().map(|&j| self.mixture.weights[j]).sum();
        let weights = places.iter().map(|&j| self.mixture.weights[j] / total).collect();
        let part =
            Mixture::new(weights, places.iter().map(|&j| self.mixture.components[j].clone()).collect());
        Some(Mixture { weighting: self.local.mixing.plain(), ..part.ok()? })
    }
}
