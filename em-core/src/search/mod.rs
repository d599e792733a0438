//! The search for the best regular maximum, in stages:
//!
//! 1. **Start**: race starts of varied kinds on the sample.
//! 2. **Move** components of the best run while that helps. Stages 1 and 2 take turns.
//! 3. **Revisit**: if the sample was not all the rows, move components again, judged on all.
//! 4. **Finish**: climb to convergence. A run that goes bad there gives way to the next.
//!
//! `policy` has the numbers. Budgets count arithmetic and not time, so the result is repeatable.

mod insertion;
mod moves;
mod neighbours;
mod policy;
mod race;
mod starts;

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::OnceLock;

use self::moves::Pricer;
use self::policy::*;
pub(crate) use self::policy::{STARTS, SURPRISING};
pub(crate) use self::race::{NO_START, Pace, Race};
pub(crate) use self::starts::Points;
use self::starts::{Seeding, is_same_partition};
use crate::driver::{Driver, Ranked, Run, released};
use crate::erased::{in_parallel, sorted};
use crate::random::{stream, subseed};
use crate::{Draw, Family, Mixture, Observer, Problem, Progress, Result, Stage, Start, Stop};

pub(crate) struct Search<'a, 'o, Fam: Family> {
    problem: &'a Problem<Fam>,
    policy: Policy,
    /// The driver on all rows.
    driver: &'a Driver<'a, Fam>,
    observer: &'a mut Observer<'o, Fam::Component>,
    /// The starts that have been made, and the rounds of moves.
    starts: usize,
    rounds: usize,
    first_partition: OnceLock<Vec<usize>>,
    interrupted: bool,
}

impl<'a, 'o, Fam: Family> Search<'a, 'o, Fam> {
    pub fn new(driver: &'a Driver<Fam>, observer: &'a mut Observer<'o, Fam::Component>) -> Self {
        let (problem, policy) = (driver.problem, Policy::new(driver.problem));
        Self {
            problem,
            policy,
            driver,
            observer,
            starts: 0,
            rounds: 0,
            first_partition: OnceLock::new(),
            interrupted: false,
        }
    }

    /// Whether the settings and the data call for more than one start.
    fn is_wanted(&self) -> bool {
        let Problem { em, summary, .. } = self.problem;
        let is_asked = matches!(em.start, Start::Search) && em.effort > 0.0 && em.steps.is_none();
        is_asked && em.max_iterations >= LEAST_ITERATIONS && em.k > 1 && summary.labelled < summary.rows
    }

    /// Searches as the settings ask. Returns the fit's run, then the others that ended on all rows.
    pub fn run(mut self) -> Result<Vec<Ranked<Fam::Component>>> {
        let problem @ Problem { em, subsample, .. } = self.problem;
        let points = Points::new(problem, subsample.rows.clone(), subsample.thinning())?;
        let (seeding, tries) = match em.start {
            Start::KMeans(tries) => (Seeding::KMeans, tries),
            Start::Random(tries) => (Seeding::RandomRows, tries),
            _ if em.max_iterations < LEAST_ITERATIONS => (Seeding::KMeans, em.effort.max(1.0) as usize),
            _ => (Seeding::KMeans, 1),
        };
        if !self.is_wanted() && (tries == 1 || em.steps.is_some()) {
            let groups = points.partition(seeding, em.k, &mut stream(em.seed, 0));
            return self.finish_from(points.estimate(problem, &groups, em.k)?);
        }

        let thinned = problem.on_sample();
        let on_sample = Driver::on_sample(&thinned, &points.data, points.thinning);
        let mut race = Race::new(&on_sample, self.policy.on_sample);
        if self.is_wanted() {
            self.explore(&mut race, &points)?;
        } else {
            (race.pace.sprint, race.pace.stride) = (WHOLE_RUN, WHOLE_RUN);
            while self.starts < tries && self.show(&race) {
                self.start(&mut race, &points, FIELD[1].min(tries - self.starts), &[seeding])?;
            }
        }
        if subsample.is_whole() {
            self.driver.add_passes(on_sample.passes());
        }
        self.finish_best(race)
    }

    /// Stages 1 and 2 in turn, until enough runs agree or the budget is spent.
    fn explore(&mut self, race: &mut Race<Fam>, points: &Points) -> Result<()> {
        let (em, policy) = (&self.problem.em, self.policy);
        if em.k > FEW || (policy.is_overfitted && policy.start_budget < FEW_PASSES) {
            // What k-means gets wrong is plain after one step. Later, EM hides it by stretching components.
            (race.pace.sprint, race.pace.stride) = (1, 1);
            self.start(race, points, FIELD[0], &STARTS)?;
            self.relocate(race, Some(points), 0)?;
            race.pace = policy.on_sample;
        }
        let mut moved: Option<Ranked<Fam::Component>> = None;
        while self.show(race) {
            let is_new =
                |leader| moved.as_ref().is_none_or(|moved| Ranked::beats(leader, moved, race.resolution));
            let is_worthwhile =
                self.rounds == 0 || !policy.is_overfitted || self.spent(race) < policy.start_budget;
            if is_worthwhile && race.leader().is_some_and(is_new) {
                let is_clear = self.relocate(race, Some(points), policy.move_budget)?;
                let used = race.leader().map_or(0, |leader| self.problem.used(&leader.run.at.mixture).len());
                if is_clear && used > MANY && em.effort <= 1.0 {
                    break;
                }
                moved = race.leader().map(Ranked::at_rest);
            }
            let left = policy.budget_for(race.leader()).saturating_sub(self.spent(race));
            let is_settled = |leader: &Ranked<_>| {
                left == 0 || (leader.flaws.is_empty() && leader.times as f64 >= AGREEING * em.effort)
            };
            if self.interrupted || race.leader().map_or(self.starts >= FAILING, is_settled) {
                break;
            }
            let affordable = left / (START_COST * race.pace.sprint) / FIELD[0] * FIELD[0];
            self.start(race, points, affordable.clamp(FIELD[0], FIELD[1]), &STARTS)?;
        }
        Ok(())
    }

    /// The passes over the sample that the search has cost.
    fn spent(&self, race: &Race<Fam>) -> usize {
        race.driver.passes() + START_COST * self.starts + PRICING_COST * self.rounds
    }

    /// Stage 1: races so many new starts, of these `kinds` in turn.
    fn start(
        &mut self,
        race: &mut Race<Fam>,
        points: &Points,
        count: usize,
        kinds: &[Seeding],
    ) -> Result<()> {
        let em = &self.problem.em;
        let used =
            race.leader().map_or(em.k, |leader| race.driver.problem.used(&leader.run.at.mixture).len());
        // Only earlier fields count, so that threads leave no trace.
        let first = &self.first_partition;
        let earlier = first.get();
        let begin = |index: usize| {
            // If the leader has left some components empty, starts use as many as it does, or one more.
            let k = (used + index / kinds.len() % 2).min(em.k);
            let (kind, random) = (kinds[index % kinds.len()], &mut stream(em.seed, index as u64));
            let mut groups = points.partition(kind, k, random);
            // With few components k-means keeps finding one partition, from which a run would find nothing new.
            if index == 0 {
                first.get_or_init(|| groups.clone());
            } else if kinds.len() > 1 && earlier.is_some_and(|first| is_same_partition(first, &groups)) {
                groups = points.partition(Seeding::Whitened, k, random);
            }
            points.begin(race.driver, &groups)
        };
        let runs = in_parallel(self.starts..self.starts + count, begin);
        self.starts += count;
        race.enter(runs)
    }

    /// Stage 2 on the `sample`, or else stage 3: moves components of the leader while that helps.
    /// Returns whether all moves are hopeless, as when each component has a clear group of its own.
    fn relocate(&mut self, race: &mut Race<Fam>, sample: Option<&Points>, budget: usize) -> Result<bool> {
        let (problem, em, thinning) = (race.driver.problem, &self.problem.em, race.driver.thinning);
        let size = problem.summary.n() / thinning / em.k as f64;
        let hopeless = thinning * self.policy.hopeless(size, race.pace);
        let significant = thinning * self.policy.significant;
        // The best leader that a round began with, and the moves that have failed since.
        let (mut best, mut tried, mut failures) = (None::<Ranked<_>>, Vec::new(), 0.0);
        for _ in 0..em.k + ROUNDS {
            self.interrupted |= match sample {
                Some(_) => race.resume_leader(&mut |_| ControlFlow::Continue(()))?,
                None => race.resume_leader(self.observer)?,
            };
            let Some(leader) = race.leader().filter(|_| !self.interrupted).map(Ranked::at_rest) else {
                break;
            };
            // A move that seemed to mend a flaw may have brought it back by now.
            let has_relapsed =
                !leader.flaws.is_empty() && best.as_ref().is_some_and(|best| !leader.beats(best, 0.0));
            if has_relapsed {
                failures = f64::max(failures, 1.0);
            } else if failures == 0.0 {
                tried.clear();
            }
            if failures >= self.patience(race, budget) {
                break;
            }
            let points = sample.cloned().map_or_else(|| self.focused_sample(&leader.run.at.mixture), Ok)?;
            let mut moves = Pricer::new(problem, &points, &leader, self.rounds).moves(significant, &tried);
            self.rounds += 1;
            moves.retain(|next| next.promise > hopeless);
            if moves.is_empty() {
                return Ok(true);
            }

            let margin = PROGRESS * significant;
            // The caller's source may not bear two passes at once.
            let (most, at_once) =
                if sample.is_some() && race.pace.stride > 1 { (OFFERS, TRIALS) } else { (TRIALS, 1) };
            for trials in moves[..most.min(moves.len())].chunks(at_once) {
                if !race.ends[0].beats(&leader, margin) {
                    tried.extend(trials.iter().map(|next| next.places.clone()));
                    race.enter(in_parallel(trials, |next| race.driver.begin(next.mixture.clone())))?;
                }
            }
            // A trial gets steps that would have raised the leader too.
            let drift = if leader.run.has_converged() || race.pace.stride == 1 {
                0.0
            } else {
                leader.run.latest_gain() * race.pace.stride as f64 * DRIFT
            };
            let has_gained = !has_relapsed && race.ends[0].beats(&leader, margin + drift);
            failures = if has_gained { 0.0 } else { failures + 1.0 };
            best = best.into_iter().chain([leader]).min_by(Ranked::order);
            if failures >= self.patience(race, budget) || (sample.is_some() && !self.show(race)) {
                break;
            }
        }
        Ok(false)
    }

    /// The rounds without progress that end the moves.
    fn patience(&self, race: &Race<Fam>, budget: usize) -> f64 {
        self.problem.em.effort * if self.spent(race) < budget { PATIENCE } else { 1.0 }
    }

    /// A second sample, which favours small components and the rows that `mixture` explains badly.
    fn focused_sample(&self, mixture: &Mixture<Fam::Component>) -> Result<Points> {
        let Problem { summary, subsample, .. } = self.problem;
        let rows = FOCUSED_CELLS / (mixture.n_columns() as f64 + ROW_OVERHEAD);
        let rate = (rows / summary.n()).max(FOCUSED_GROWTH * subsample.rate);
        let usual = mixture.low_density(&subsample.rows, SURPRISING);
        let seed = subseed(self.problem.em.seed, self.rounds as u64);
        let draw = Draw { rate, seed, surprising: Some((mixture.clone(), usual)) };
        Points::new(self.problem, draw.take_from(self.driver.rows, summary.unit())?, 1.0)
    }

    /// Stages 3 and 4 for the leader of a `race` on the sample, then for the next regular runs while they go bad.
    fn finish_best(mut self, mut race: Race<Fam>) -> Result<Vec<Ranked<Fam::Component>>> {
        let Problem { summary, subsample, .. } = self.problem;
        let is_exact = subsample.is_whole() && summary.epsilon == f64::EPSILON;
        let (mut waiting, mut ends) =
            (VecDeque::from(std::mem::take(&mut race.ends)), Vec::<Ranked<_>>::new());
        for _ in 0..FINALISTS {
            let Some(next) = waiting.pop_front_if(|next| ends.is_empty() || next.flaws.is_empty()) else {
                break;
            };
            let run = if is_exact { Ok(next.run) } else { self.driver.begin(next.run.at.mixture) };
            let end = run.and_then(|run| self.finish(run, next.times, ends.is_empty()));
            ends.extend(race.unless_failed(end)?);
            if self.interrupted || ends.last().is_some_and(|end| end.flaws.is_empty()) {
                break;
            }
        }
        let mut ends = sorted(ends, Ranked::order).into_iter();
        let mut best = ends.next().ok_or(race.failure)?;
        if self.interrupted {
            best.run.stop = Some(Stop::Interrupted);
        }
        let others = ends.chain(waiting.into_iter().filter(|_| subsample.is_whole()));
        Ok([best].into_iter().chain(sorted(others, Ranked::order)).collect())
    }

    /// Stages 3 and 4 from a mixture.
    pub fn finish_from(mut self, mixture: Mixture<Fam::Component>) -> Result<Vec<Ranked<Fam::Component>>> {
        Ok(vec![self.finish(self.driver.begin(mixture)?, 1, true)?])
    }

    /// Stage 4 alone from a mixture.
    pub fn climb_from(mut self, mixture: Mixture<Fam::Component>) -> Result<Vec<Ranked<Fam::Component>>> {
        Ok(vec![self.finish(self.driver.begin(mixture)?, 1, false)?])
    }

    /// Stages 3 and 4 for one run on all rows, whose start the search met so many `times`. Only the first
    /// is revisited: moves would lead another to where that one went bad.
    fn finish(
        &mut self,
        mut run: Run<Fam::Component>,
        mut times: usize,
        is_first: bool,
    ) -> Result<Ranked<Fam::Component>> {
        let driver = self.driver;
        if is_first && self.is_wanted() && !self.problem.subsample.is_whole() && !self.interrupted {
            let mut race = Race::new(driver, self.policy.on_all_rows);
            race.record(Ranked { times, ..driver.rank(run) });
            // A sample supports fewer components than all rows do, so under variational Bayes some are yet to be found.
            self.relocate(&mut race, None, self.problem.variational.map_or(0, |_| usize::MAX))?;
            Ranked { run, times, .. } = race.ends.into_iter().next().ok_or(race.failure)?;
            // A level that a small class lacked in the sample has a probability of 0, which EM would keep.
            if let Some(released) = released(driver.problem, &run).filter(|_| !self.interrupted) {
                run = driver.begin(released)?;
            }
        }
        if !self.interrupted {
            driver.converge(&mut run, self.observer)?;
            self.interrupted = run.stop == Some(Stop::Interrupted);
        }
        Ok(Ranked { times, ..driver.rank(run) })
    }

    /// Shows the observer the leader. Returns whether to go on.
    fn show(&mut self, race: &Race<Fam>) -> bool {
        if let Some(leader) = race.leader().filter(|_| !self.interrupted) {
            let stage = Stage::Search(self.starts + self.rounds);
            let progress = Progress { stage, mixture: &leader.run.at.mixture, objective: leader.objective() };
            self.interrupted = (self.observer)(&progress).is_break() || self.problem.em.is_stopped();
        }
        !self.interrupted
    }
}
