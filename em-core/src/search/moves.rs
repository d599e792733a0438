//! Moves of single components: one goes where that costs little, and one comes where that gains most.
//!
//! Each change is priced by a small fit to the rows concerned, weighted by their responsibilities.
//! By Jensen's inequality the whole mixture gains at least what such a fit does, and a round of them
//! costs a few passes however many components there are.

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
    fn overlaps(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.places.iter().any(|place| other.places.contains(place))
    }
}

/// The gain that the small fits predict for some patches together.
fn promise<C>(patches: &[&Patch<C>]) -> f64 {
    patches.iter().map(|patch| patch.gain).sum()
}

/// The sorted `offers` of a `significant` gain that share no component. Making them at once saves
/// rounds when k is large.
fn all_sure_gains<'a, C>(offers: &[Vec<&'a Patch<C>>], significant: f64) -> Vec<&'a Patch<C>> {
    let mut together: Vec<&Patch<C>> = Vec::new();
    for offer in offers.iter().take_while(|offer| promise(offer) > significant) {
        if !offer.iter().any(|patch| together.iter().any(|taken| patch.overlaps(taken))) {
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

/// Prices the moves of one mixture.
pub(super) struct Pricer<'a, Fam: Family> {
    local: Problem<Fam>,
    points: &'a Points,
    leader: &'a Ranked<Fam::Component>,
    mixture: &'a Mixture<Fam::Component>,
    neighbours: Neighbours,
    /// The places that the round is about, which hold components of one kind.
    kin: Vec<usize>,
    /// The EM steps of a split or an insertion.
    steps: usize,
    has_held_weights: bool,
    seed: u64,
    split: Seeding,
}

impl<'a, Fam: Family> Pricer<'a, Fam> {
    pub fn new(
        problem: &Problem<Fam>,
        points: &'a Points,
        leader: &'a Ranked<Fam::Component>,
        round: usize,
    ) -> Self {
        let mixture = &leader.run.at.mixture;
        let places = |kind| (0..mixture.k()).filter(|&j| mixture.components[j].is_same_kind(kind)).collect();
        let mut kinds: Vec<Vec<usize>> =
            one_of_each_kind(&mixture.components).into_iter().map(places).collect();
        // A merger takes two of a kind.
        kinds.retain(|places| places.len() > 1);
        let kin = kinds.into_iter().cycle().nth(round).unwrap_or(vec![0]);
        let local = problem.for_part(kin[0]);
        let (seed, split) = (subseed(problem.em.seed, !(round as u64)), SPLITS[round % SPLITS.len()]);
        let neighbours = Neighbours::new(mixture, &points.data);
        let steps = local_steps(local.broad().n_statistics());
        Self {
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
        let additions = if self.kin.len() > 1 { self.additions() } else { Vec::new() };
        if additions.is_empty() {
            return Vec::new();
        }
        let mergers = in_parallel(self.neighbours.pairs(&self.kin, self.points), |pair| self.merge(pair));
        let mergers = best(mergers.into_iter().flatten(), PAIRED, |patch| patch.gain);

        let mut offers = Vec::new();
        for merger in &mergers {
            offers.extend(
                additions.iter().filter(|added| !merger.overlaps(added)).map(|added| vec![merger, added]),
            );
        }
        // An insertion has no places, and is another one in each round.
        offers.retain(|offer| offer[1].places.is_empty() || !tried.contains(&places(offer)));
        let mut offers = best(offers, usize::MAX, |offer| promise(offer));
        let together = all_sure_gains(&offers, significant);
        if offers.first().is_some_and(|first| together.len() > first.len()) {
            offers.insert(0, together);
        }
        let is_varied = |&at: &usize| {
            let repeats =
                offers[..at].iter().filter(|other| other.len() == 2 && std::ptr::eq(other[1], offers[at][1]));
            repeats.count() < OFFERS_OF_ONE
        };
        (0..offers.len()).filter(is_varied).take(OFFERS).map(|at| self.apply(&offers[at])).collect()
    }

    /// The move of `patches` that together keep the number of components.
    fn apply(&self, patches: &[&Patch<Fam::Component>]) -> Move<Fam::Component> {
        let (mut mixture, places) = (self.mixture.clone(), places(patches));
        for (&place, term) in places.iter().zip(patches.iter().flat_map(|patch| &patch.terms)) {
            (mixture.weights[place], mixture.components[place]) = term.clone();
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
        let mut regions: Vec<Vec<usize>> = self.kin.iter().filter(|_| k > 2).map(|&j| vec![j]).collect();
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
        best(insertion.into_iter().chain(divisions), PAIRED, |patch| patch.gain)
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
