//! Scores the default fit on generated data. A fit hits if it ends within 0.001 a row of EM from the truth.
//!
//! `cargo bench -p em-benches --bench corpus -- [FIRST_SEED [SETS_OF_EACH_KIND [KIND...]]]`

mod regressions;
mod sets;

use std::error::Error;
use std::time::Instant;

use em_core::{Em, Mixture, Rows, Start};
use em_families::{AnyComponent, AnyFamily};

/// How far below EM from the truth a fit may end, for each row.
const SLACK: f64 = 1e-3;

/// Rows, with the mixture that they were drawn from and what to fit.
struct Set {
    em: Em<AnyFamily>,
    truth: Mixture<AnyComponent>,
    cells: Vec<f64>,
    about: String,
}

/// The name of a kind of data, and what draws a set of it from a seed.
type Kind = (&'static str, Box<dyn Fn(u64) -> em_core::Result<Set>>);

fn kinds() -> impl Iterator<Item = Kind> {
    let plain =
        sets::SCENARIOS.iter().map(|kind| -> Kind { (kind.name, Box::new(|seed| kind.generate(seed))) });
    plain.chain(
        regressions::SCENARIOS
            .iter()
            .map(|kind| -> Kind { (kind.name, Box::new(|seed| kind.generate(seed))) }),
    )
}

#[derive(Default)]
struct Totals {
    sets: usize,
    hits: usize,
    passes: usize,
    seconds: f64,
}

impl Totals {
    fn print(&self, name: &str) {
        let Self { sets, hits, passes, seconds } = *self;
        let (passes, milliseconds) = (passes / sets.max(1), 1e3 * seconds / sets as f64);
        println!("{name:<18} {hits:>4} of {sets:<4} {passes:>6} passes {milliseconds:>8.1} ms");
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut words = std::env::args().skip(1).filter(|word| word != "--bench");
    let first: u64 = words.next().map_or(Ok(0), |word| word.parse())?;
    let count: u64 = words.next().map_or(Ok(20), |word| word.parse())?;
    let chosen: Vec<String> = words.collect();

    let mut all = Totals::default();
    for (name, generate) in
        kinds().filter(|kind| chosen.is_empty() || chosen.iter().any(|name| name == kind.0))
    {
        let mut own = Totals::default();
        for seed in first..first + count {
            let Set { em, truth, cells, about } = generate(seed)?;
            let (rows, em) = (Rows::row_major(&cells, truth.n_columns()), em.seed(seed));
            let began = Instant::now();
            let found = match em.fit(rows) {
                // Rounding may leave a set with fewer distinct rows than groups.
                Err(em_core::Error::TooFewDistinctRows { .. }) => continue,
                fit => fit?.report,
            };
            let seconds = began.elapsed().as_secs_f64();
            let target = em.start(Start::Model(truth)).fit(rows)?.report;
            // The search is meant to pass over a maximum that rests on a handful of rows.
            if !target.is_regular() {
                continue;
            }
            let lag = (target.score.log_likelihood - found.score.log_likelihood) / found.score.n;
            let hit = lag <= SLACK && found.is_regular();
            if !hit {
                let flaw = if found.is_regular() { "" } else { ", with a flaw" };
                println!("  missed {name} {seed} ({about}) by {lag:.4} a row{flaw}");
            }
            for totals in [&mut own, &mut all] {
                totals.sets += 1;
                totals.hits += usize::from(hit);
                totals.passes += found.passes;
                totals.seconds += seconds;
            }
        }
        own.print(name);
    }
    all.print("all");
    Ok(())
}
