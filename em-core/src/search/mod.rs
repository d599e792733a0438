//! The search for the best regular maximum: a race of varied starts, then moves of single
//! components. It works on the survey's sample, within a budget that counts arithmetic and not
//! time, so that its result is repeatable.

mod moves;
mod neighbours;
mod pockets;
mod polish;
mod refocus;
mod starts;

use rayon::prelude::*;

pub(crate) use self::refocus::refocus;
pub(crate) use self::starts::{Ground, Kind};
use crate::fit::{Goal, Problem, Ranked, Run};
use crate::random::stream;
use crate::{
    Degenerate, Error, Family, Maximum, MixtureComponent, Observer, Progress, Result, Source, Stage, Start,
    Stop,
};

/// The multiply-adds that the default effort may spend, however small the data.
const LEAST_BUDGET: f64 = 1.2e9;

/// On large data, the passes over all rows that the default effort is worth.
const BUDGET_PASSES: f64 = 8.0;

/// Moves need more passes than starts. On all of a dataset they may take so many, or so many multiply-adds.
const MOVE_BUDGET: (f64, f64) = (1500.0, 4e10);

/// Up to so many components, starts find maxima that moves do not.
const FEW: usize = 5;

/// Starts that are raced at once.
const FIELD: usize = 8;

/// The passes after which a race drops its slower runners.
const SPRINT: usize = 8;

/// Where the final run begins.
pub(crate) struct Found<C> {
    pub run: Run<C>,
    pub maxima: Vec<Maximum>,
    /// Whether the search saw only a sample, which may have missed a small group.
    pub refocus: bool,
}

impl<C> Found<C> {
    pub fn given(run: Run<C>) -> Self {
        Self { run, maxima: Vec::new(), refocus: false }
    }
}

pub(crate) struct Search<'a, Fam: Family> {
    problem: &'a Problem<Fam>,
    ground: Ground,
    best: Option<Ranked<Fam::Component>>,
    maxima: Vec<Maximum>,
    failure: Option<Error>,
    /// Differences in the objective below this do not matter to the search.
    tolerance: f64,
    /// Passes over the sample: allowed for starts, allowed for moves, and spent.
    budget: usize,
    move_budget: usize,
    spent: usize,
    starts: usize,
    rounds: usize,
    /// Whether each component of the best run has a clear group of its own.
    clear: bool,
    interrupted: bool,
}

impl<'a, Fam: Family> Search<'a, Fam> {
    pub fn new(problem: &'a Problem<Fam>) -> Result<Self> {
        let (survey, k) = (&problem.survey, problem.em.k);
        let (rows, width, d) =
            (survey.sample.n_rows() as f64, problem.broad.n_statistics(), problem.broad.n_columns());
        let row_cost = problem.blank(1).row_cost() as f64 * k as f64;
        // An M-step and its bookkeeping run far below the speed of the kernels.
        let pass_cost = rows * row_cost + (k * (30_000 + width * (400 + 4 * d.min(width / d)))) as f64;
        let allowance = LEAST_BUDGET.max(BUDGET_PASSES * survey.summary.rows as f64 * row_cost);
        let for_moves = if survey.is_whole() { MOVE_BUDGET.0.min(MOVE_BUDGET.1 / pass_cost) } else { 0.0 };
        Ok(Self {
            problem,
            ground: Ground::new(problem, survey.sample.clone(), survey.unit)?,
            best: None,
            maxima: Vec::new(),
            failure: None,
            tolerance: survey.unit
                * (2e-7 * rows * (k * width) as f64).min(0.05 * (k * width) as f64).max(5e-3),
            budget: (problem.em.effort * allowance / pass_cost) as usize,
            move_budget: (problem.em.effort * for_moves.max(allowance / pass_cost)) as usize,
            spent: 0,
            starts: 0,
            rounds: 0,
            clear: false,
            interrupted: false,
        })
    }

    /// Searches as the settings ask, and begins a run on all rows at the best that it met.
    pub fn run(
        mut self,
        data: &dyn Source<Fam::Component>,
        rival: Option<Run<Fam::Component>>,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<Found<Fam::Component>> {
        let (problem, em, survey) = (self.problem, &self.problem.em, &self.problem.survey);

        let (kind, tries) = match em.start {
            Start::KMeans(tries) => (Some(Kind::KMeans), tries),
            Start::Random(tries) => (Some(Kind::RandomRows), tries),
            _ => ((!problem.searches()).then_some(Kind::KMeans), 1),
        };
        if let (Some(kind), true) = (kind, tries == 1 || em.steps.is_some()) {
            let groups = self.ground.partition(kind, em.k, &mut stream(em.seed, 0));
            return Ok(Found::given(
                problem.begin(problem.estimate_groups(&self.ground, &groups, em.k)?, data)?,
            ));
        }
        self.finish(rival.into_iter().map(Ok).collect(), 500);
        match kind {
            Some(kind) => {
                while self.starts < tries && self.show(observer) {
                    let runs = self.launch(FIELD.min(tries - self.starts), |_| kind);
                    self.finish(runs, 500);
                }
            }
            None => self.explore(observer),
        }

        let best =
            self.best.ok_or_else(|| self.failure.unwrap_or(Degenerate("no start gave a mixture").into()))?;
        let exact = survey.is_whole() && survey.summary.epsilon == f64::EPSILON;
        let mut run = if exact { Run::clone(&best.run) } else { problem.begin(best.run.at.mixture, data)? };
        run.passes = if exact { 0 } else { run.passes } + if survey.is_whole() { self.spent } else { 0 };
        if kind.is_none() && !survey.is_whole() && !self.clear && !self.interrupted {
            run = refocus::challenge(problem, run, data)?;
        }
        run.stop = self.interrupted.then_some(Stop::Interrupted);
        self.maxima.sort_by(|a, b| b.regular.cmp(&a.regular).then(b.objective.total_cmp(&a.objective)));
        Ok(Found { run, maxima: self.maxima, refocus: kind.is_none() && !survey.is_whole() })
    }

    /// Alternates races and moves until the starts agree or the budget is spent.
    fn explore(&mut self, observer: &mut Observer<Fam::Component>) {
        let mut polished = None;
        loop {
            self.race();
            // Among groups that overlap heavily, moves on a sample would only chase its noise.
            if !self.problem.survey.is_whole() && self.best.as_ref().is_some_and(|best| is_blurred(&best.run))
            {
                self.show(observer);
                return;
            }
            let objective = |search: &Self| search.best.as_ref().map(Ranked::objective);
            if objective(self) != polished {
                self.clear = self.polish(observer);
                if self.clear && self.problem.em.effort <= 1.0 {
                    return;
                }
                polished = objective(self);
            }
            let hopeful = self.best.is_none() && self.starts < 3 * FIELD;
            if !self.show(observer)
                || self.is_settled()
                || (self.spent + 8 * SPRINT >= self.budget && !hopeful)
            {
                return;
            }
        }
    }

    /// Whether so many runs ended at the best maximum that a better one is unlikely to be in reach.
    fn is_settled(&self) -> bool {
        let Some(best) = self.best.as_ref().filter(|best| best.flaws.is_empty()) else { return false };
        let at_best = self
            .maxima
            .iter()
            .filter(|maximum| self.is_same(maximum, best))
            .map(|maximum| maximum.times)
            .sum::<usize>();
        let effort = self.problem.em.effort;
        let needed = |share: f64, starts: f64| {
            at_best as f64 >= share * self.starts as f64 && self.starts as f64 >= starts * effort
        };
        needed(0.85, 16.0) || needed(0.4, 48.0) || at_best as f64 >= 24.0 * effort.max(1.0)
    }

    /// Sprints a field of new starts, and lets the leaders finish; all of them, if that is cheap.
    fn race(&mut self) {
        let widest = if self.problem.em.k > FEW && self.starts == 0 { FIELD / 4 } else { FIELD };
        let field = (self.budget.saturating_sub(self.spent) / (6 * SPRINT)).clamp(2, widest) & !1;
        if self.budget < 2 * SPRINT && self.starts == 0 {
            let runs = self.launch(1, Kind::cycle);
            self.finish(runs, 2);
            return;
        }
        let runs = self.launch(field, Kind::cycle);
        let mut runners = self.advance(runs, SPRINT);
        if self.budget < 100 * FIELD {
            runners.truncate(field / 2);
        }
        self.finish(runners.into_iter().map(|runner| Ok(runner.run)).collect(), self.stride());
    }

    /// The most passes that one run may take to finish.
    fn stride(&self) -> usize {
        (self.budget / 16).clamp(SPRINT, 100)
    }

    fn launch(
        &mut self,
        count: usize,
        kind: impl Fn(usize) -> Kind + Sync,
    ) -> Vec<Result<Run<Fam::Component>>> {
        let (problem, ground, em) = (self.problem, &self.ground, &self.problem.em);
        let start = |index: usize| {
            problem.begin_from(
                ground,
                &ground.partition(kind(index), em.k, &mut stream(em.seed, index as u64)),
                em.k,
            )
        };
        let runs = (self.starts..self.starts + count).into_par_iter().map(start).collect();
        self.starts += count;
        self.spent += 4 * count;
        runs
    }

    /// Climbs each run for up to so many passes. Returns those that survive, best first.
    fn advance(
        &mut self,
        runs: Vec<Result<Run<Fam::Component>>>,
        passes: usize,
    ) -> Vec<Ranked<Fam::Component>> {
        let (problem, ground, goal) = (self.problem, &self.ground, Goal::rough(self.tolerance, passes));
        let climb = |run: Result<Run<Fam::Component>>| {
            let mut run = run?;
            run.passes = 0;
            problem.climb(&mut run, &ground.data, goal)?;
            Ok(problem.rank(run, &ground.data, ground.unit))
        };
        let mut survivors = Vec::new();
        for outcome in runs.into_par_iter().map(climb).collect::<Vec<_>>() {
            self.spent += outcome.as_ref().map_or(SPRINT, |ranked| ranked.run.passes);
            match outcome {
                Ok(ranked) => survivors.push(ranked),
                Err(error) => self.failure = Some(error),
            }
        }
        Ranked::sort(&mut survivors);
        survivors
    }

    /// Climbs the runs, records where they end, and keeps the best. Returns them, best first.
    fn finish(
        &mut self,
        runs: Vec<Result<Run<Fam::Component>>>,
        passes: usize,
    ) -> Vec<Ranked<Fam::Component>> {
        let finished = self.advance(runs, passes);
        for ranked in &finished {
            if ranked.run.stop == Some(Stop::Converged) {
                match self.maxima.iter().position(|maximum| self.is_same(maximum, ranked)) {
                    Some(known) => self.maxima[known].times += 1,
                    None => self.maxima.push(Maximum {
                        objective: ranked.objective(),
                        times: 1,
                        regular: ranked.flaws.is_empty(),
                    }),
                }
            }
            if self.best.as_ref().is_none_or(|best| ranked.beats(best, self.tolerance)) {
                self.best = Some(ranked.clone());
            }
        }
        finished
    }

    fn is_same(&self, maximum: &Maximum, run: &Ranked<Fam::Component>) -> bool {
        maximum.regular == run.flaws.is_empty()
            && (maximum.objective - run.objective()).abs() <= 2.0 * self.tolerance
    }

    /// Shows the observer the best run. Returns whether to go on.
    fn show(&mut self, observer: &mut Observer<Fam::Component>) -> bool {
        if let Some(best) = self.best.as_ref().filter(|_| !self.interrupted) {
            let stage = Stage::Search(self.starts + self.rounds);
            self.interrupted =
                observer(&Progress { stage, mixture: &best.run.at.mixture, objective: best.objective() })
                    .is_break();
        }
        self.interrupted |= self.problem.em.is_stopped();
        !self.interrupted
    }
}

/// Whether a typical row is under 60% sure of its component.
fn is_blurred<C>(run: &Run<C>) -> bool {
    run.at.statistics.doubt > 0.5 * run.at.statistics.weight()
}

/// A gain in log-likelihood that one more component seldom makes by chance.
fn significance<Fam: Family>(problem: &Problem<Fam>) -> f64 {
    problem.broad.n_parameters() as f64 + 5.0
}

/// Matches `k` things to `k` others, cheapest `(cost, thing, other)` first; the rest go in order.
pub(crate) fn pair_off(k: usize, mut offers: Vec<(f64, usize, usize)>) -> Vec<usize> {
    offers.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut partners, mut taken) = (vec![None; k], vec![false; k]);
    for (_, thing, other) in offers {
        if partners[thing].is_none() && !taken[other] {
            (partners[thing], taken[other]) = (Some(other), true);
        }
    }
    let mut free = (0..k).filter(|&other| !taken[other]);
    partners.into_iter().map(|partner| partner.or_else(|| free.next()).unwrap_or_default()).collect()
}
