//! Choosing k and the family by an information criterion.
//!
//! Every candidate is screened by short runs from starts that the candidates of one k share. The
//! leaders then get the whole search.

use std::ops::ControlFlow;
use std::sync::Arc;

use rayon::prelude::*;

use crate::error::check_k;
use crate::fit::{Goal, Ranked, Run, Survey};
use crate::random::stream;
use crate::search::{Ground, Kind};
use crate::{
    Criterion, Dataset, Degenerate, Em, Error, Family, Fit, Mixture, Observer, Problem, Progress, Real,
    Result, Rows, Source, Stage, Start, Stop,
};

/// A criterion within this of the best is a near tie: the data barely tells the two apart.
const NEAR_TIE: f64 = 2.0;

/// The candidates that get the whole search whatever their screening, and the lag behind the best
/// within which up to as many more do.
const LEADERS: usize = 4;
const LEADERS_LAG: f64 = 20.0;

/// The most candidates of one choice.
const MOST_CANDIDATES: usize = 10_000;

/// A choice among numbers of components and families, made by [`Em::select`].
#[derive(Clone)]
pub struct Select<Fam: Family> {
    em: Em<Fam>,
    ks: Vec<usize>,
    families: Vec<Fam>,
    criterion: Criterion,
}

/// One model of a choice.
#[derive(Debug)]
pub struct Candidate<C> {
    /// Its place in the list of families.
    pub family: usize,
    /// Its number of components.
    pub k: usize,
    /// Its fit, or the reason that it has none.
    pub fit: Result<Fit<C>>,
    /// Whether it had the whole search. If not, it lagged after screening, and its fit is rough.
    pub searched: bool,
}

/// The outcome of a choice.
#[derive(Debug)]
pub struct Selection<C> {
    /// Every candidate, by k and then by family.
    pub candidates: Vec<Candidate<C>>,
    /// The criterion that chose.
    pub criterion: Criterion,
    best: usize,
}

impl<C> Candidate<C> {
    /// The value of `criterion`, if there is a fit.
    pub fn value(&self, criterion: Criterion) -> Option<f64> {
        self.fit.as_ref().ok().map(|fit| fit.report.score.by(criterion))
    }

    /// A fit with a flawed component loses to any without.
    fn rank(&self, criterion: Criterion) -> (u8, f64) {
        self.fit
            .as_ref()
            .map_or((2, 0.0), |fit| (u8::from(!fit.report.is_regular()), fit.report.score.by(criterion)))
    }
}

impl<C> Selection<C> {
    /// The winner.
    pub fn chosen(&self) -> &Candidate<C> {
        &self.candidates[self.best]
    }

    /// The winner's fit.
    pub fn best(&self) -> &Fit<C> {
        self.chosen().fit.as_ref().expect("a choice without any fit is an error")
    }

    /// Whether `candidate` is regular, not the winner, and within 2 of it.
    pub fn is_near_tie(&self, candidate: &Candidate<C>) -> bool {
        let (ours, best) = (candidate.rank(self.criterion), self.chosen().rank(self.criterion));
        !std::ptr::eq(candidate, self.chosen()) && ours.0 == best.0 && ours.1 <= best.1 + NEAR_TIE
    }
}

impl<Fam: Family> Em<Fam> {
    /// Chooses k among `ks`, in place of this fit's own, by BIC.
    pub fn select(&self, ks: impl IntoIterator<Item = usize>) -> Select<Fam> {
        let ks = ks.into_iter().take(MOST_CANDIDATES + 1).collect();
        Select { em: self.clone(), ks, families: vec![self.family.clone()], criterion: Criterion::Bic }
    }
}

/// A candidate with what its search needs.
type Entry<Fam> =
    (Candidate<<Fam as Family>::Component>, Option<(Problem<Fam>, Option<Run<<Fam as Family>::Component>>)>);

impl<Fam: Family> Select<Fam> {
    /// Also chooses among `families`, in place of the fit's own. They must take the same rows.
    pub fn among(self, families: impl IntoIterator<Item = Fam>) -> Self {
        Self { families: families.into_iter().collect(), ..self }
    }

    /// The criterion to choose by.
    pub fn criterion(self, criterion: Criterion) -> Self {
        Self { criterion, ..self }
    }

    /// Fits every candidate to `rows` and chooses.
    pub fn fit<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<Selection<Fam::Component>> {
        self.fit_observed(&Dataset::new(rows)?, &mut |_| ControlFlow::Continue(()))
    }

    /// [`fit`](Self::fit) for any source, with an observer that sees the best candidate so far. If
    /// it breaks, the choice is among those fitted by then.
    pub fn fit_observed(
        &self,
        data: &dyn Source<Fam::Component>,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<Selection<Fam::Component>> {
        let survey = Arc::new(Survey::take(&self.widest()?, data)?);
        let mut entries: Vec<Entry<Fam>> = Vec::new();
        let mut going = true;
        for &k in &self.ks {
            if going {
                entries.extend(self.screen(k, None, &survey, data));
                going = self.show(&entries, observer) && !self.em.is_stopped();
            }
        }
        if going {
            self.look_back(&mut entries, &survey, data);
        }
        while going {
            let leaders = self.leaders(&entries, &survey);
            if leaders.is_empty() {
                break;
            }
            let chosen = entries
                .iter_mut()
                .enumerate()
                .filter(|(index, _)| leaders.contains(index))
                .map(|(_, entry)| entry);
            if survey.is_whole() {
                chosen
                    .collect::<Vec<_>>()
                    .into_par_iter()
                    .for_each(|entry| self.search(entry, data, &mut |_| ControlFlow::Continue(())));
            } else {
                chosen.take(1).for_each(|entry| self.search(entry, data, observer));
            }
            let interrupted = |entry: &Entry<Fam>| {
                entry.0.fit.as_ref().is_ok_and(|fit| fit.report.stop == Stop::Interrupted)
            };
            going = !entries.iter().any(interrupted) && self.show(&entries, observer);
        }

        let best = self.order(&entries)[0];
        let mut candidates: Vec<_> = entries.into_iter().map(|entry| entry.0).collect();
        match &mut candidates[best].fit {
            Ok(fit) if !going => fit.report.stop = Stop::Interrupted,
            Ok(_) => {}
            Err(_) => return Err(candidates.swap_remove(best).fit.err().unwrap_or(Error::NoRows)),
        }
        Ok(Selection { candidates, criterion: self.criterion, best })
    }

    /// The settings of the largest candidate, checked.
    fn widest(&self) -> Result<Em<Fam>> {
        self.ks.iter().try_for_each(|&k| check_k(k))?;
        if !(1..=MOST_CANDIDATES).contains(&(self.ks.len() * self.families.len())) {
            return Err(Error::parameter("candidates", format!("there must be from 1 to {MOST_CANDIDATES}")));
        }
        if !matches!(self.em.start, Start::Search) || self.em.steps.is_some() || self.em.checkpoint.is_some()
        {
            return Err(Error::unsupported(
                "a choice of model makes its own starts",
                "give no start or steps, or one model",
            ));
        }
        let em = Em {
            k: self.ks.iter().copied().max().unwrap_or(1),
            family: self.families[0].clone(),
            ..self.em.clone()
        };
        em.check().map(|()| em)
    }

    /// Screens again with one component fewer than the best has. A small group that those starts
    /// missed would otherwise make the larger model win.
    fn look_back(&self, entries: &mut [Entry<Fam>], survey: &Arc<Survey>, data: &dyn Source<Fam::Component>) {
        let Candidate { k, fit: Ok(best), .. } = &entries[self.order(entries)[0]].0 else { return };
        let fewer = entries.iter().position(|entry| entry.0.k > 1 && entry.0.k + 1 == *k);
        let Some(first) = fewer else { return };
        let again = self.screen(k - 1, Some(&best.mixture), survey, data);
        for (old, new) in entries[first..].iter_mut().zip(again) {
            if new.0.rank(self.criterion) < old.0.rank(self.criterion) {
                *old = new;
            }
        }
    }

    /// Short runs for every family with `k` components: from fresh partitions, or from what a `larger`
    /// mixture makes of the rows without one of its lightest components.
    fn screen(
        &self,
        k: usize,
        larger: Option<&Mixture<Fam::Component>>,
        survey: &Arc<Survey>,
        data: &dyn Source<Fam::Component>,
    ) -> Vec<Entry<Fam>> {
        let prepare =
            |family: &Fam| Problem::new(&Em { k, family: family.clone(), ..self.em.clone() }, survey.clone());
        let problems: Vec<Result<Problem<Fam>>> = self.families.par_iter().map(prepare).collect();
        let lead = problems.iter().rev().flatten().next();
        let ground = lead.and_then(|problem| Ground::new(problem, survey.sample.clone(), survey.unit).ok());
        let mut runs: Vec<Option<Ranked<Fam::Component>>> = problems.iter().map(|_| None).collect();
        if let Some(ground) = &ground {
            let partition = |index: usize| {
                ground.partition(Kind::cycle(index), k, &mut stream(self.em.seed, !(index as u64)))
            };
            let starts: Vec<_> = match larger {
                Some(larger) => lightest_left_out(larger).map(|mixture| ground.groups_of(&mixture)).collect(),
                None => (0..k.min(2)).into_par_iter().map(partition).collect(),
            };
            improve(&problems, &mut runs, ground, &starts);
            // What one family found is often the best start for the others.
            let value = |(problem, run): (&Result<Problem<Fam>>, &Option<Ranked<Fam::Component>>)| {
                let (problem, run) =
                    (problem.as_ref().ok()?, run.as_ref().filter(|run| run.flaws.is_empty())?);
                let penalty = problem.n_parameters(&run.run.at.mixture) as f64 * survey.summary.weight.ln();
                Some((penalty - 2.0 * run.objective(), run.run.at.mixture.clone()))
            };
            let leader = problems.iter().zip(&runs).filter_map(value).min_by(|a, b| a.0.total_cmp(&b.0));
            if let Some((_, mixture)) = leader.filter(|_| k > 1 && problems.len() > 1) {
                improve(&problems, &mut runs, ground, &[ground.groups_of(&mixture)]);
            }
        }
        let enter =
            |(family, (problem, run)): (usize, (Result<Problem<Fam>>, Option<Ranked<_>>))| match problem {
                Ok(problem) => {
                    let run = run.map(|ranked| ranked.run);
                    (
                        Candidate {
                            family,
                            k,
                            fit: on_all_rows(&problem, run.clone(), data),
                            searched: false,
                        },
                        Some((problem, run)),
                    )
                }
                Err(error) => (Candidate { family, k, fit: Err(error), searched: false }, None),
            };
        problems.into_iter().zip(runs).enumerate().map(enter).collect()
    }

    /// The candidates that should have the whole search and have not had it.
    fn leaders(&self, entries: &[Entry<Fam>], survey: &Survey) -> Vec<usize> {
        let order = self.order(entries);
        let best = entries[order[0]].0.rank(self.criterion).1;
        let few = self.families.len() == 1 && entries.len() <= 12 && survey.is_whole();
        let places = ((LEADERS as f64 * self.em.effort).ceil() as usize).max(1);
        let leads = |&(place, index): &(usize, usize)| {
            let lag = entries[index].0.rank(self.criterion).1 - best;
            few || place == 0
                || (place < places && survey.is_whole())
                || (place < 2 * places && lag < LEADERS_LAG * survey.unit)
        };
        order
            .into_iter()
            .enumerate()
            .filter(leads)
            .map(|(_, index)| index)
            .filter(|&index| entries[index].1.is_some())
            .collect()
    }

    fn search(
        &self,
        (candidate, pending): &mut Entry<Fam>,
        data: &dyn Source<Fam::Component>,
        observer: &mut Observer<Fam::Component>,
    ) {
        if let Some((problem, rival)) = pending.take() {
            (candidate.fit, candidate.searched) = (problem.solve(data, rival, observer), true);
        }
    }

    fn order(&self, entries: &[Entry<Fam>]) -> Vec<usize> {
        let mut order: Vec<usize> = (0..entries.len()).collect();
        let rank = |index: usize| entries[index].0.rank(self.criterion);
        order.sort_by(|&a, &b| rank(a).0.cmp(&rank(b).0).then(rank(a).1.total_cmp(&rank(b).1)));
        order
    }

    /// Shows the observer the best candidate. Returns whether to go on.
    fn show(&self, entries: &[Entry<Fam>], observer: &mut Observer<Fam::Component>) -> bool {
        let Ok(Fit { mixture, report, .. }) = &entries[self.order(entries)[0]].0.fit else { return true };
        observer(&Progress {
            stage: Stage::Candidates(entries.len()),
            mixture,
            objective: report.score.log_likelihood,
        })
        .is_continue()
    }
}

/// `mixture` without each of its three lightest components in turn. The weights are left as they are.
fn lightest_left_out<C: Clone>(mixture: &Mixture<C>) -> impl Iterator<Item = Mixture<C>> {
    let mut order: Vec<usize> = (0..mixture.weights.len()).collect();
    order.sort_by(|&a, &b| mixture.weights[a].total_cmp(&mixture.weights[b]));
    order.into_iter().take(3).map(|j| {
        let mut rest = mixture.clone();
        rest.weights.remove(j);
        rest.components.remove(j);
        rest
    })
}

/// For each problem, sprints from `starts` and lets the best go on if it may beat the run so far.
fn improve<Fam: Family>(
    problems: &[Result<Problem<Fam>>],
    runs: &mut [Option<Ranked<Fam::Component>>],
    ground: &Ground,
    starts: &[Vec<usize>],
) {
    let tolerance = ground.unit * (0.5 + 2e-4 * ground.data.n_rows() as f64);
    problems.par_iter().zip(runs).with_max_len(1).for_each(|(problem, best)| {
        let Ok(problem) = problem else { return };
        let climb = |mut run: Run<Fam::Component>, passes: usize| {
            problem.climb(&mut run, &ground.data, Goal::rough(tolerance, passes)).ok()?;
            Some(problem.rank(run, &ground.data, ground.unit))
        };
        let sprint = |groups: &Vec<usize>| climb(problem.begin_from(ground, groups, problem.em.k).ok()?, 3);
        let mut runners: Vec<_> = starts.iter().filter_map(sprint).collect();
        Ranked::sort(&mut runners);
        let hopeful = runners
            .into_iter()
            .next()
            .filter(|runner| best.as_ref().is_none_or(|best| runner.beats(best, -4.0 * tolerance)));
        if let Some(run) = hopeful
            .and_then(|runner| climb(runner.run, 16))
            .filter(|run| best.as_ref().is_none_or(|best| run.beats(best, 0.0)))
        {
            *best = Some(run);
        }
    });
}

/// The fit of a screening run. One on a sample first takes a few steps on all rows.
fn on_all_rows<Fam: Family>(
    problem: &Problem<Fam>,
    run: Option<Run<Fam::Component>>,
    data: &dyn Source<Fam::Component>,
) -> Result<Fit<Fam::Component>> {
    let mut run = run.ok_or(Degenerate("a component became singular from every start"))?;
    if !problem.survey.is_whole() {
        run = problem.begin(run.at.mixture, data)?;
        problem.climb(&mut run, data, Goal::rough(problem.survey.unit, 4))?;
    }
    // The screening's tolerance is too loose to call the fit converged.
    if !run.outlook.is_within(problem.final_goal().tolerance) {
        run.stop = Some(Stop::PassLimit);
    }
    Ok(problem.conclude(run, Vec::new()))
}
