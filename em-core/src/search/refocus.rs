//! A second look, on all rows, for what the search's sample was too small to show.

use super::moves::{Move, Pricer};
use super::{Ground, Kind, is_blurred, significance};
use crate::fit::{Goal, Problem, Ranked, Run};
use crate::random::{stream, subseed};
use crate::{Draw, Error, Family, Observer, Result, Source, Stop};

/// The most cells of the second sample, unless the first is nearly as large.
const MOST_CELLS: f64 = 1e6;

/// The most passes that a run takes before moves are priced, unless its groups overlap heavily.
const SETTLING: usize = 12;

/// The better, after a few steps on all rows, of `run` and a k-means start on a larger sample. Where
/// groups overlap heavily, the best run on a small sample has fitted its noise and is slow to forget it.
pub(super) fn challenge<Fam: Family>(
    problem: &Problem<Fam>,
    run: Run<Fam::Component>,
    data: &dyn Source<Fam::Component>,
) -> Result<Run<Fam::Component>> {
    let (summary, k, seed) = (&problem.survey.summary, problem.em.k, problem.em.seed);
    let rows = (MOST_CELLS / summary.columns.len() as f64).min(16.0 * problem.survey.sample.n_rows() as f64);
    let rate = problem.survey.rate.max(rows / summary.weight);
    let ground = Ground::new(
        problem,
        data.sample(&Draw { rate, seed: !seed, surprising: None })?.pack()?,
        problem.survey.unit,
    )?;
    let start =
        problem.estimate_groups(&ground, &ground.partition(Kind::Settled, k, &mut stream(!seed, 0)), k);
    let mut runs = Vec::new();
    for run in [Ok(run), start.and_then(|start| problem.begin(start, data))] {
        match run.and_then(|mut run| problem.climb(&mut run, data, Goal::rough(0.0, 2)).map(|()| run)) {
            Ok(run) => runs.push(problem.rank(run, &problem.survey.sample, summary.unit())),
            Err(error) if runs.is_empty() || matches!(error, Error::Source(_)) => return Err(error),
            Err(_) => {}
        }
    }
    let passes = runs.iter().map(|ranked| ranked.run.passes).sum();
    Ranked::sort(&mut runs);
    let mut run = runs.swap_remove(0).run;
    run.passes = passes;
    Ok(run)
}

/// Moves components of `run` while that helps. Moves are priced on a sample that favours small
/// components and rows that are poorly explained, and are judged on all rows.
pub(crate) fn refocus<Fam: Family>(
    problem: &Problem<Fam>,
    mut run: Run<Fam::Component>,
    data: &dyn Source<Fam::Component>,
    observer: &mut Observer<Fam::Component>,
) -> Result<Run<Fam::Component>> {
    let (survey, unit) = (&problem.survey, problem.survey.summary.unit());
    let significant = significance(problem) * unit;
    // Pricing costs a row about as much as 15 components do in a pass.
    let (rows, d) = (survey.summary.rows as f64, survey.summary.columns.len() as f64);
    let rate = ((rows * problem.em.k as f64 / 10.0).min(MOST_CELLS / d) / survey.summary.weight)
        .max(2.0 * survey.rate);
    let mut failures = 0;
    for round in 0..problem.em.k + 4 {
        let settling = if is_blurred(&run) { 8 * SETTLING } else { SETTLING };
        problem.climb_observed(&mut run, data, Goal::rough(significant, settling), observer)?;
        if run.stop == Some(Stop::Interrupted) {
            break;
        }
        let best = problem.rank(run, &survey.sample, unit);
        let (mixture, mut passes) = (&best.run.at.mixture, best.run.passes + 1);
        let mut densities = mixture.log_densities(&survey.sample, 0..survey.sample.n_blocks());
        let rare = densities.len() / 50;
        let (usual, _) = *densities.select_nth_unstable_by(rare, |a, b| a.0.total_cmp(&b.0)).1;
        let draw = Draw {
            rate,
            seed: subseed(problem.em.seed, round as u64),
            surprising: Some((mixture.clone(), usual)),
        };
        let ground = Ground::new(problem, data.sample(&draw)?.pack()?, unit)?;
        let moves = Pricer::new(problem, &ground, &best, round, true).moves(failures > 0);
        let hopeless = Move::are_hopeless(&moves, significant);

        let least = if best.flaws.is_empty() { 0.0 } else { f64::MIN };
        let mut winner = None;
        for next in Move::trials(moves, significant).take(2).filter(|next| next.promise > least) {
            match judge(problem, &next, &best, data, &mut passes) {
                Ok(trial) if trial.beats(&best, unit) => {
                    winner = Some(trial);
                    break;
                }
                Err(error @ Error::Source(_)) => return Err(error),
                _ => {}
            }
        }
        let leapt = winner.as_ref().is_some_and(|winner| winner.beats(&best, 0.5 * significant));
        failures = if leapt { 0 } else { failures + 1 };
        run = winner.unwrap_or(best).run;
        run.passes = passes;
        if hopeless || failures as f64 >= 2.0 * problem.em.effort {
            break;
        }
    }
    Ok(run)
}

/// Makes a move and climbs until it is ahead of `best`, or clearly will not be soon.
fn judge<Fam: Family>(
    problem: &Problem<Fam>,
    next: &Move<Fam::Component>,
    best: &Ranked<Fam::Component>,
    data: &dyn Source<Fam::Component>,
    passes: &mut usize,
) -> Result<Ranked<Fam::Component>> {
    let mut trial = problem.begin(next.apply(&best.run.at.mixture, &problem.em.fixed), data)?;
    loop {
        let before = trial.at.objective;
        problem.climb(&mut trial, data, Goal::rough(0.0, 2))?;
        let (lag, gain) = (best.objective() - trial.at.objective, trial.at.objective - before);
        if lag < 0.0 || lag > 4.0 * gain || trial.passes >= SETTLING {
            *passes += trial.passes;
            return Ok(problem.rank(trial, &problem.survey.sample, problem.survey.summary.unit()));
        }
    }
}
