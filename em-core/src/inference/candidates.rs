//! The candidates of a choice, and the three ways in which each gets a fit: a screening, the whole
//! search, and a start at the fit of another.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::Candidate;
use super::classes::Partition;
use crate::driver::{Driver, Goal, Ranked};
use crate::erased::{best, in_parallel, sorted};
use crate::error::unless_failed;
use crate::fit::{conclude, solve};
use crate::problem::Subsample;
use crate::random::stream;
use crate::search::{NO_START, Pace, Points, Race, STARTS};
use crate::{Em, Family, Fit, Mixture, MixtureComponent, Observer, Problem, Result, Source, Stop, Summary};

/// The starts that the candidates of one k share: k-means, plain and decorrelated.
const FRESH_STARTS: usize = 2;

/// The lightest components of a larger fit, each of which is left out for one start.
const LEFT_OUT: usize = 3;

/// A screening run has 3 passes to take the lead, and then 16 more.
const SPRINT: usize = 3;
const STRIDE: usize = 19;

/// A screening tells runs apart to this much, and to this much more for each row: far less than a
/// criterion's penalty for one parameter.
const TOLERANCE: [f64; 2] = [0.5, 2e-4];

/// The steps on all rows that a candidate takes without the whole search, unless the sample is all.
const ROUGH_STEPS: usize = 4;

/// Fits of one model whose log-likelihoods are this close agree, beyond the tolerance of each.
const AGREEMENT: f64 = 1e-2;

/// A candidate with what is needed to improve it.
pub(super) struct Entry<Fam: Family> {
    pub candidate: Candidate<Fam::Component>,
    /// `None` if the model was refused.
    pub problem: Option<Problem<Fam>>,
    /// The best screening run on the sample, and whether it is newer than the fit.
    screened: Option<Ranked<Fam::Component>>,
    is_stale: bool,
    /// Whether its components are shared among classes, so that its starts are all the search that it has.
    has_classes: bool,
    /// The passes over all rows that it has had.
    passes: usize,
}

/// An entry with no fit yet for each of `families` with `k` components, unless an earlier one is the same model.
pub(super) fn entries<Fam: Family>(
    em: &Em<Fam>,
    families: &[Fam],
    k: usize,
    summary: &Arc<Summary>,
    subsample: &Subsample,
) -> Vec<Entry<Fam>> {
    let prepare = |family: &Fam| {
        Problem::new(&Em { k, family: family.clone(), ..em.clone() }, summary.clone(), subsample.clone())
    };
    let mut entries: Vec<Entry<Fam>> = Vec::new();
    for (family, problem) in in_parallel(families, prepare).into_iter().enumerate() {
        let (problem, error) = match problem {
            Ok(problem) => (Some(problem), NO_START.into()),
            Err(error) => (None, error),
        };
        let candidate = Candidate { family, k, fit: Err(error), searched: false, borrowed: false };
        let entry =
            Entry { candidate, problem, screened: None, is_stale: false, has_classes: false, passes: 0 };
        if !entries.iter().any(|other| other.contains(&entry) && entry.contains(other)) {
            entries.push(entry);
        }
    }
    entries
}

/// Short runs for `entries` of one k: from fresh partitions, or from what a `larger` mixture makes of
/// the rows without one of its lightest components.
pub(super) fn screen<Fam: Family>(
    entries: &mut [Entry<Fam>],
    larger: Option<&Mixture<Fam::Component>>,
    data: &dyn Source<Fam::Component>,
) -> Result<()> {
    let Some(lead) = entries.iter().rev().find_map(|entry| entry.problem.clone()) else { return Ok(()) };
    let (k, sample) = (lead.em.k, &lead.subsample.rows);
    let points = Points::new(&lead, sample.clone(), lead.subsample.thinning())?;
    let race_all = |entries: &mut [Entry<Fam>], starts: &[Vec<usize>]| {
        in_parallel(entries, |entry| entry.race(&points, starts)).into_iter().collect::<Result<()>>()
    };
    let fresh = |index: usize| points.partition(STARTS[index], k, &mut stream(lead.em.seed, !(index as u64)));
    let starts: Vec<_> = match larger {
        Some(larger) => lightest_left_out(larger).map(|mixture| mixture.likeliest(sample)).collect(),
        None => in_parallel(0..k.min(FRESH_STARTS), fresh),
    };
    race_all(entries, &starts)?;
    // What one family found is often the best start for the others.
    let leader = entries.iter().filter_map(Entry::screened_bic).min_by(|a, b| a.0.total_cmp(&b.0));
    if let Some(groups) =
        leader.filter(|_| k > 1 && entries.len() > 1).map(|leader| leader.1.likeliest(sample))
    {
        race_all(entries, &[groups])?;
    }
    entries.iter_mut().try_for_each(|entry| entry.bring_to_all_rows(data))
}

/// A few steps for `entries` of one k from each of these `partitions`. With none, the entries are dropped.
pub(super) fn screen_classes<Fam: Family>(
    entries: &mut Vec<Entry<Fam>>,
    partitions: Vec<Partition>,
    data: &dyn Source<Fam::Component>,
) -> Result<()> {
    entries.retain(|_| !partitions.is_empty());
    let Some(lead) = entries.iter().find_map(|entry| entry.problem.as_ref()) else { return Ok(()) };
    let points = Points::new(lead, lead.subsample.rows.unlabelled(), lead.subsample.thinning())?;
    for entry in entries {
        entry.has_classes = true;
        for Partition { groups, classes } in &partitions {
            let Some(problem) = &entry.problem else { break };
            if let Some(start) = unless_failed(points.estimate(problem, groups, classes.len()))? {
                entry.borrow(&start.with_classes(classes.clone())?, data)?;
            }
        }
    }
    Ok(())
}

/// `mixture` without each of its lightest components in turn. The weights are left as they are.
fn lightest_left_out<C: MixtureComponent>(mixture: &Mixture<C>) -> impl Iterator<Item = Mixture<C>> {
    best(0..mixture.weights.len(), LEFT_OUT, |&j| -mixture.weights[j]).into_iter().map(|j| {
        let mut rest = mixture.clone().plain();
        rest.weights.remove(j);
        rest.components.remove(j);
        rest
    })
}

/// Starts each entry that lies below a model nested in it from the fit of that model.
pub(super) fn restore_nesting<Fam: Family>(
    entries: &mut [Entry<Fam>],
    data: &dyn Source<Fam::Component>,
) -> Result<()> {
    let size = |entry: &Entry<Fam>| {
        entry.candidate.fit.as_ref().map_or(usize::MAX, |fit| fit.mixture.n_parameters())
    };
    for index in sorted(0..entries.len(), |&a, &b| size(&entries[a]).cmp(&size(&entries[b]))) {
        let entry = &entries[index];
        let nested = entries
            .iter()
            .filter(|other| entry.nests(other))
            .filter_map(|other| other.candidate.fit.as_ref().ok());
        let height = |fit: &Fit<_>| fit.report.score.log_likelihood;
        let highest =
            nested.filter(|fit| fit.report.is_regular()).max_by(|a, b| height(a).total_cmp(&height(b)));
        if let Some(highest) = highest
            .filter(|&highest| entry.candidate.fit.as_ref().map_or(true, |own| height(highest) > height(own)))
        {
            let start = padded(highest.mixture.clone(), entry.candidate.k);
            entries[index].borrow(&start, data)?;
        }
    }
    Ok(())
}

/// The same density with `k` components, but for any covariates: the heaviest is doubled until there are enough.
fn padded<C: MixtureComponent>(mut mixture: Mixture<C>, k: usize) -> Mixture<C> {
    if mixture.k() < k {
        mixture = mixture.plain();
    }
    while mixture.weights.len() < k {
        let heaviest =
            (0..mixture.weights.len()).max_by(|&a, &b| mixture.weights[a].total_cmp(&mixture.weights[b]));
        let heaviest = heaviest.unwrap_or_default();
        mixture.weights[heaviest] /= 2.0;
        mixture.weights.push(mixture.weights[heaviest]);
        mixture.components.push(mixture.components[heaviest].clone());
    }
    mixture
}

impl<Fam: Family> Entry<Fam> {
    fn contains(&self, other: &Self) -> bool {
        self.problem
            .as_ref()
            .zip(other.problem.as_ref())
            .is_some_and(|(own, other)| own.em.family.contains(&other.em.family))
    }

    /// Whether the model of `other` is a special case of this one. With fixed weights or several kinds, none of another k is.
    fn nests(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.candidate, &other.candidate);
        let Some(problem) = &self.problem else { return false };
        (theirs.k == own.k || (theirs.k < own.k && !problem.mixing.is_constrained() && !problem.has_kinds()))
            && (theirs.family == own.family || self.contains(other))
    }

    /// Races runs from these partitions of the sample against the best so far.
    fn race(&mut self, points: &Points, starts: &[Vec<usize>]) -> Result<()> {
        let Some(problem) = &self.problem else { return Ok(()) };
        let tolerance = TOLERANCE[0] + TOLERANCE[1] * points.data.n_rows() as f64;
        let driver = Driver::on_sample(problem, &points.data, points.thinning);
        let pace = Pace { tolerance, sprint: SPRINT, stride: STRIDE, catch_up: 1.0 };
        let mut race = Race::new(&driver, pace);
        let before = self.screened.as_ref().map(Ranked::objective);
        race.ends.extend(self.screened.take());
        race.enter(starts.iter().map(|groups| points.begin(&driver, groups)).collect())?;
        self.screened = race.ends.into_iter().next();
        self.is_stale |= self.screened.as_ref().map(Ranked::objective) != before;
        self.passes += if problem.subsample.is_whole() { driver.passes() } else { 0 };
        Ok(())
    }

    fn screened_bic(&self) -> Option<(f64, &Mixture<Fam::Component>)> {
        let (problem, best) =
            (self.problem.as_ref()?, self.screened.as_ref().filter(|best| best.flaws.is_empty())?);
        let penalty = problem.n_parameters(&best.run.at.mixture) as f64 * problem.summary.n().ln();
        Some((penalty - 2.0 * best.objective(), &best.run.at.mixture))
    }

    /// Makes a fit of the best screening run, if that is new.
    fn bring_to_all_rows(&mut self, data: &dyn Source<Fam::Component>) -> Result<()> {
        let (Some(problem), Some(best), true) =
            (&self.problem, &self.screened, std::mem::take(&mut self.is_stale))
        else {
            return Ok(());
        };
        if problem.subsample.is_whole() {
            self.offer(Ok(rough_fit(&Driver::on_all(problem, data), best.clone())), 0.0).map(drop)
        } else {
            self.borrow(&best.run.at.mixture.clone(), data)
        }
    }

    /// Gives it the whole search, exactly as a fit of this model alone would have.
    pub fn search(
        &mut self,
        data: &dyn Source<Fam::Component>,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<()> {
        let Some(problem) = &self.problem else { return Ok(()) };
        if self.has_classes {
            self.candidate.searched = true;
            let Ok(screened) = std::mem::replace(&mut self.candidate.fit, Err(NO_START.into())) else {
                return Ok(());
            };
            return self.borrow(&screened.mixture, data).map(|()| self.candidate.borrowed = false);
        }
        let (Problem { em, summary, subsample, .. }, broad) = (problem, problem.broad());
        let has_own_sample =
            subsample.is_collapsed || Subsample::rate_for(summary, broad, em.k, em.effort) == subsample.rate;
        let alone =
            if has_own_sample { solve(problem, data, observer) } else { em.fit_observed(data, observer) };
        let screened = std::mem::replace(&mut self.candidate.fit, Err(NO_START.into()));
        self.candidate.searched = true;
        self.offer(alone, 0.0)?;
        match screened {
            Ok(mut screened) if self.is_beaten_by(&screened, AGREEMENT) => {
                if !self.is_interrupted() {
                    return self.borrow(&screened.mixture, data);
                }
                screened.report.stop = Stop::Interrupted;
                self.candidate.fit = Ok(screened);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn is_interrupted(&self) -> bool {
        self.candidate.fit.as_ref().is_ok_and(|fit| fit.report.stop == Stop::Interrupted)
    }

    /// Climbs from `start`: to convergence if the entry has had the whole search, or else a few steps.
    fn borrow(&mut self, start: &Mixture<Fam::Component>, data: &dyn Source<Fam::Component>) -> Result<()> {
        let Some(problem) = &self.problem else { return Ok(()) };
        let (driver, searched) = (Driver::on_all(problem, data), self.candidate.searched);
        let fit = driver.begin(problem.adopt(start)?).and_then(|mut run| {
            if searched {
                driver.converge(&mut run, &mut |_| ControlFlow::Continue(()))?;
                return Ok(conclude(&driver, vec![driver.rank(run)]));
            }
            let run = driver.climb(run, Goal::rough(problem.subsample.thinning(), ROUGH_STEPS))?;
            Ok(rough_fit(&driver, driver.rank(run)))
        });
        let margin = if searched { AGREEMENT + Goal::of(problem).tolerance } else { 0.0 };
        self.candidate.borrowed |= self.offer(fit, margin)? && searched;
        Ok(())
    }

    /// Keeps `fit` if it is better by over `margin`, and says whether it was.
    fn offer(&mut self, fit: Result<Fit<Fam::Component>>, margin: f64) -> Result<bool> {
        let fit = unless_failed(fit)?;
        self.passes += fit.as_ref().map_or(0, |fit| fit.report.passes);
        let better = fit.filter(|fit| self.is_beaten_by(fit, margin));
        let is_better = better.is_some();
        if let Some(fit) = better {
            self.candidate.fit = Ok(fit);
        }
        if let Ok(fit) = &mut self.candidate.fit {
            fit.report.passes = self.passes;
        }
        Ok(is_better)
    }

    fn is_beaten_by(&self, other: &Fit<Fam::Component>, margin: f64) -> bool {
        let (Some(problem), Ok(own)) = (&self.problem, &self.candidate.fit) else { return true };
        let objective = |fit: &Fit<_>| fit.report.score.log_likelihood + problem.log_prior(&fit.mixture);
        (other.report.is_regular(), objective(other)) > (own.report.is_regular(), objective(own) + margin)
    }
}

/// The fit of a run whose tolerance was too loose to call it converged.
fn rough_fit<Fam: Family>(driver: &Driver<Fam>, mut end: Ranked<Fam::Component>) -> Fit<Fam::Component> {
    if !end.run.outlook.is_within(Goal::of(driver.problem).tolerance) {
        end.run.stop = Some(Stop::PassLimit);
    }
    conclude(driver, vec![end])
}
