//! Moving components of the best run, on the search's sample.

use rayon::prelude::*;

use super::moves::{Move, Pricer};
use super::{FEW, SPRINT, Search, significance};
use crate::fit::Ranked;
use crate::{Family, Flaw, Observer};

impl<Fam: Family> Search<'_, Fam> {
    /// Moves components while that helps. Returns whether every move is so far from helping that
    /// more starts are not worth their cost, as when each component has a clear group of its own.
    pub(super) fn polish(&mut self, observer: &mut Observer<Fam::Component>) -> bool {
        let (problem, k) = (self.problem, self.problem.em.k);
        let Some(mut current) = self.best.clone() else { return false };
        let significant = significance(problem) * self.ground.unit;
        let patience = if problem.survey.is_whole() {
            (problem.em.effort * if k > FEW { 14.0 } else { k as f64 / 2.0 }).ceil() as usize
        } else {
            1
        };
        let mut failures = 0;
        for _ in 0..60 + k {
            let moves = Pricer::new(problem, &self.ground, &current, self.rounds, false)
                .moves(k <= FEW || failures % 2 == 1);
            self.rounds += 1;
            self.spent += 4 + 60 / k;
            // Each round that fails lowers the loss from which a move is still worth a trial.
            if k > FEW
                && current.flaws.is_empty()
                && Move::are_hopeless(&moves, significant / (1.0 + failures as f64 / 8.0))
            {
                return Move::are_hopeless(&moves, 3.0 * significant)
                    || 2 * self.spent > self.budget
                    || !problem.survey.is_whole();
            }
            // Beyond the budget, only a gain that chance cannot explain is pursued.
            let spare = self.spent < self.move_budget;
            let least = if spare { self.tolerance } else { significant };
            let worthwhile = |next: &Move<_>| spare || next.promise > least || !current.flaws.is_empty();
            let trials =
                Move::trials(moves, least).enumerate().filter(|&(rank, _)| rank == 0 || rank > failures % 7);
            let trials = trials
                .map(|(_, next)| next)
                .take(if spare || self.budget >= 4 * SPRINT { 2 } else { 1 })
                .filter(worthwhile)
                .collect();
            let finished = self.try_moves(&current, trials, spare);

            // A run that leaps ahead with a flaw is followed, since the next move may mend that.
            let leaps = |run: &&Ranked<_>| {
                let collapsed = run.flaws.iter().any(|flaw| flaw.1 == Flaw::Collapsed);
                run.objective() > current.objective() + significant && !collapsed
            };
            let better = finished.first().filter(|run| run.beats(&current, self.tolerance));
            let is_best = |run: &Ranked<_>| self.best.as_ref().is_some_and(|best| !best.beats(run, 0.0));
            failures = if better.is_some_and(|run| run.beats(&current, least) && is_best(run)) {
                0
            } else {
                failures + 1
            };
            if let Some(next) = better.or_else(|| finished.iter().find(leaps)) {
                current = next.clone();
            }
            if !self.show(observer) || failures >= if spare { patience } else { 1 } {
                break;
            }
        }
        false
    }

    /// Sprints from each move, and finishes those that may overtake `current`.
    fn try_moves(
        &mut self,
        current: &Ranked<Fam::Component>,
        moves: Vec<Move<Fam::Component>>,
        spare: bool,
    ) -> Vec<Ranked<Fam::Component>> {
        let (problem, data) = (self.problem, &self.ground.data);
        let begin =
            |next: Move<_>| problem.begin(next.apply(&current.run.at.mixture, &problem.em.fixed), data);
        let (sprint, stride, doubt) = match spare {
            true => (SPRINT, self.stride().max(2 * SPRINT), significance(problem) * self.ground.unit),
            false if self.budget < 4 * SPRINT => (1, 0, 0.0),
            false => (SPRINT / 2, SPRINT / 2, 0.0),
        };
        let mut runners = self.advance(moves.into_par_iter().map(begin).collect(), sprint);
        runners.retain(|runner| {
            runner.beats(current, 0.0)
                || runner.objective() + runner.run.outlook.remaining().min(doubt) > current.objective()
        });
        self.finish(runners.into_iter().map(|runner| Ok(runner.run)).collect(), stride)
    }
}
