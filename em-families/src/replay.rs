//! A run of plain EM, to be watched. A fit has no such path: its search races many runs, and moves components.

use std::ops::ControlFlow;

use em_core::{Dataset, Em, Error, Mixture, Progress, Result, Rows, Start, Volume};

use crate::{AnyComponent, AnyFamily, Model};

/// The random starts that are tried for one that ends at the model, and the most iterations of each.
const TRIES: u64 = 5;
const ITERATIONS: usize = 500;

/// A run has reached the model if its log-likelihood is this close.
const REACHED: f64 = 0.5;

/// One run of EM with no search or acceleration.
#[derive(Clone, Debug)]
pub struct Replay {
    /// The mixture at the start, at iterations 1, 2, 4, 8, … and at the last.
    pub iterations: Vec<(usize, Mixture<AnyComponent>)>,
    /// The objective after each iteration.
    pub trace: Vec<f64>,
    /// How far its log-likelihood ends below the model's, unless it has reached that.
    pub shortfall: Option<f64>,
}

impl Model {
    /// Plain EM on `rows` from a `start`, or else from random rows: of a few tries, the one that gets nearest the model.
    pub fn replay(&self, rows: Rows<f64>, start: Option<&Mixture<AnyComponent>>) -> Result<Replay> {
        if self.label_column.is_some() {
            return Err(Error::unsupported(
                "a fit to labels has no replay",
                "leave out the iterations and the trace",
            ));
        }
        let mut em = self.spec.em(self.mixture.k())?.accelerate(false).max_iterations(ITERATIONS);
        if let Some(noise) = self.mixture.noise() {
            em = em.noise(Volume::Given(noise.volume));
        }
        if self.mixture.zero_weight().is_some() {
            em = em.zero_inflated();
        }
        let (data, goal) = (Dataset::new(rows)?, self.mixture.log_likelihood(rows)?);
        let from = |start, seed| run(em.clone().start(start).seed(seed), &data, goal);
        if let Some(start) = start {
            return from(Start::Model(start.clone()), 0);
        }
        let mut best = from(Start::Random(1), 0);
        let lag =
            |run: &Result<Replay>| run.as_ref().map_or(f64::INFINITY, |run| run.shortfall.unwrap_or(0.0));
        for seed in 1..TRIES {
            if lag(&best) > 0.0 {
                best = std::cmp::min_by(best, from(Start::Random(1), seed), |a, b| lag(a).total_cmp(&lag(b)));
            }
        }
        best
    }
}

fn run(em: Em<AnyFamily>, data: &Dataset, goal: f64) -> Result<Replay> {
    let start = em.clone().steps(0).fit_source(data)?.mixture;
    let mut iterations = vec![(0_usize, start.clone())];
    let observer = &mut |progress: &Progress<AnyComponent>| {
        let next = iterations[iterations.len() - 1].0 + 1;
        iterations.pop_if(|last| last.0 > 0 && !last.0.is_power_of_two());
        iterations.push((next, progress.mixture.clone()));
        ControlFlow::Continue(())
    };
    let report = em.start(Start::Model(start)).fit_observed(data, observer)?.report;
    let shortfall = Some(goal - report.score.log_likelihood).filter(|&lag| lag > REACHED);
    Ok(Replay { iterations, trace: report.trace, shortfall })
}
