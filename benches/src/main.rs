//! Our side of the comparison: runs one job, given as JSON, and prints its timings as JSON.

use std::error::Error;
use std::hint::black_box;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use em_core::{Dataset, Em, Family, Mixture, Real, Rows, Start};
use em_families::{AnyFamily, Model, Structure};
use em_table::{Dialect, Reader, Selection, Writer};
use serde::Deserialize;
use serde_json::{Value, json};

/// The guide's plain component, by a link to its source.
#[expect(dead_code, reason = "the example's own `main` is not called")]
mod exponential;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Deserialize)]
struct Job {
    task: Task,
    /// A table of the rows.
    data: PathBuf,
    /// A model file: the family, k, and the start of the tasks that take one.
    model: Value,
    #[serde(default)]
    f32: bool,
    /// The steps after which to report the log-likelihood, or the bootstrap's replicates.
    #[serde(default)]
    count: usize,
    #[serde(default)]
    seed: u64,
    /// A table of rows that a first fit is scored on.
    unseen: Option<PathBuf>,
    /// A log-likelihood; the time at which a fit passes it is reported.
    target: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task {
    Iteration,
    InstructionSets,
    Exponential,
    Fit,
    FirstFit,
    Variational,
    Operations,
    Sweep,
    Bootstrap,
    Table,
}

fn main() -> Result<()> {
    let job: Job = serde_json::from_reader(std::io::stdin())?;
    let (cells, d) = read(&job.data)?;
    let result = if job.f32 {
        run(&job, Rows::row_major(&cells.iter().map(|&x| x as f32).collect::<Vec<_>>(), d))?
    } else {
        run(&job, Rows::row_major(&cells, d))?
    };
    println!("{result}");
    Ok(())
}

fn read(path: &std::path::Path) -> Result<(Vec<f64>, usize)> {
    let reader = Reader::open(path)?;
    let d = reader.columns().len();
    Ok((reader.select(Selection::new().numbers(0..d)).read_all()?.take_values(), d))
}

fn run<F: Real>(job: &Job, rows: Rows<F>) -> Result<Value> {
    let model = Model::from_json(&job.model.to_string())?;
    let (mixture, em) = (&model.mixture, model.spec.em(model.mixture.k())?);
    Ok(match job.task {
        Task::Iteration => iteration(em.start(Start::Model(mixture.clone())), rows, job.count)?,
        Task::FirstFit => first_fit(&em.seed(job.seed), rows, job)?,
        Task::InstructionSets => {
            // A level is forced on one thread, so the caller must allow only one.
            let (em, mut each) = (em.start(Start::Model(mixture.clone())), Vec::new());
            let time = || iteration(em.clone(), rows, job.count).ok().map(|timing| timing["seconds"].clone());
            rayon::scope(|_| em_core::simd::at_every_level(|| each.push(time())));
            json!({ "widest": each.pop(), "next": each.pop() })
        }
        Task::Exponential => {
            let rates = job.model["components"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|own| own["rate"][0].as_f64());
            let start = Mixture::new(
                mixture.weights().to_vec(),
                rates.map(|rate| exponential::Exponential { rate }).collect(),
            )?;
            iteration(
                Em::new(exponential::Exponentials, start.k()).start(Start::Model(start)),
                rows,
                job.count,
            )?
        }
        Task::Fit => fit(&em, rows, job.target)?,
        Task::Variational => {
            let em = em.variational(em_core::WeightPrior::default());
            let (seconds, fit) = fastest(|| em.fit(rows))?;
            let posterior = fit.report.posterior.ok_or("there is no posterior")?;
            let used = fit.mixture.weights().iter().filter(|&&weight| weight > 0.01).count();
            json!({ "seconds": seconds, "elbo": posterior.elbo, "constants": posterior.constants, "used": used })
        }
        Task::Operations => json!({
            "predict": fastest(|| mixture.predict(rows))?.0,
            "predict_proba": fastest(|| mixture.predict_proba(rows))?.0,
            "score_samples": fastest(|| mixture.score_samples(rows))?.0,
            "sample": fastest(|| mixture.sample(rows.n_rows(), 0))?.0,
            "k-means start": fastest(|| em.clone().start(Start::KMeans(1)).steps(0).fit(rows))?.0,
        }),
        Task::Sweep => {
            let families = Structure::all()
                .map(|structure| em_families::Spec { structure, ..model.spec.clone() }.family());
            let select = em.select(1..=9).among(families.into_iter().collect::<em_core::Result<Vec<_>>>()?);
            let (seconds, choice) = fastest(|| select.fit(rows))?;
            json!({ "seconds": seconds, "bic": choice.best().report.score.bic() })
        }
        Task::Bootstrap => {
            let fitted = em.fit(rows)?.mixture;
            json!({ "seconds": fastest(|| em.bootstrap(&fitted, rows, job.count))?.0 })
        }
        Task::Table => {
            let (seconds, (cells, d)) = fastest(|| read(&job.data))?;
            let write = || {
                let mut writer =
                    Writer::new(std::fs::File::create(job.data.with_extension("out"))?, Dialect::default());
                writer.rows(cells.len() / d, |index, row| {
                    cells[index * d..][..d].iter().for_each(|&x| row.float(x))
                })
            };
            json!({ "read": seconds, "write": fastest(write)?.0 })
        }
    })
}

/// The shortest of at least three runs, unless they are long, and of as many as fit in half a second, with the last result.
fn fastest<T, E: Into<Box<dyn Error>>>(
    mut work: impl FnMut() -> std::result::Result<T, E>,
) -> Result<(f64, T)> {
    let (began, mut best) = (Instant::now(), f64::INFINITY);
    for run in 1.. {
        let start = Instant::now();
        let result = black_box(work().map_err(Into::into)?);
        best = best.min(start.elapsed().as_secs_f64());
        if began.elapsed().as_secs_f64() > if run >= 3 { 0.5 } else { 3.0 } {
            return Ok((best, result));
        }
    }
    unreachable!("time passes")
}

/// The time of one plain iteration, as the difference between a long and a short run.
fn iteration<Fam: Family, F: Real>(em: Em<Fam>, rows: Rows<F>, steps: usize) -> Result<Value> {
    let data = Dataset::new(rows)?;
    let run = |steps| fastest(|| em.clone().steps(steps).fit_source(&data));
    let ((short, fit), (long, _)) = (run(steps)?, run(steps + 20)?);
    Ok(json!({ "seconds": (long - short) / 20.0, "log_likelihood": fit.report.score.log_likelihood }))
}

/// The default fit as a new process makes it, and the mean log-density of any unseen rows.
fn first_fit<F: Real>(em: &Em<AnyFamily>, rows: Rows<F>, job: &Job) -> Result<Value> {
    let began = Instant::now();
    let mixture = em.fit(rows)?.mixture;
    let mut result = json!({ "seconds": began.elapsed().as_secs_f64() });
    if let Some((cells, d)) = job.unseen.as_deref().map(read).transpose()? {
        result["score"] =
            (mixture.log_likelihood(Rows::row_major(&cells, d))? / (cells.len() / d) as f64).into();
    }
    Ok(result)
}

/// The default fit, and when it passed `target`.
fn fit<F: Real>(em: &Em<AnyFamily>, rows: Rows<F>, target: Option<f64>) -> Result<Value> {
    // In the search, and in the iterations on all rows.
    let mut passed = [f64::INFINITY; 2];
    let (seconds, fit) = fastest(|| {
        let began = Instant::now();
        em.fit_observed(&Dataset::new(rows)?, &mut |progress| {
            if Some(progress.objective) >= target {
                let earliest =
                    &mut passed[usize::from(matches!(progress.stage, em_core::Stage::Iteration(_)))];
                *earliest = earliest.min(began.elapsed().as_secs_f64());
            }
            ControlFlow::Continue(())
        })
    })?;
    let report = fit.report;
    // A search on a sample only estimates the log-likelihood.
    let passed = if report.sample_rows.is_some() { passed[1] } else { passed[0].min(passed[1]) };
    Ok(
        json!({ "seconds": seconds, "passed": passed.min(seconds), "log_likelihood": report.score.log_likelihood, "passes": report.passes }),
    )
}
