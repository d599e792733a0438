//! The `em` command: arguments, files and reports. The statistics are in the libraries.
//!
//! A program gets the whole command, with a family of its own beside the built-in ones, from [`main_with`].

mod apply;
mod args;
mod data;
mod describe;
mod fit;
mod interrupt;
mod model_file;
mod output;
mod report;

use std::io::{self, ErrorKind};
use std::panic;
use std::process::ExitCode;
use std::sync::Mutex;

use anyhow::{Result, anyhow};
use clap::{CommandFactory, Parser};

use args::{Cli, Command};
pub use em_families::{Kind, Plugin};

/// Runs the command, in which `--family` also takes `name`. For several, [register](Kind::register) each.
///
/// ```no_run
/// use em_core::Kinds;
/// use em_lifetime::{Exponential, Univariate, Weibull};
///
/// fn main() -> std::process::ExitCode {
///     em_cli::main_with("bathtub", Kinds::new(Exponential::family(), 1, Weibull::family()))
/// }
/// ```
pub fn main_with(name: &'static str, family: impl Plugin) -> ExitCode {
    match Kind::register(name, family) {
        Ok(_) => main(),
        Err(error) => {
            output::error(&error.to_string());
            ExitCode::FAILURE
        }
    }
}

/// Runs the command on the program's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    // A reader that has seen enough, as `head` has, is no failure.
    let is_closed_pipe = |error: &anyhow::Error| {
        error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    };
    let failure = without_panics(|| run(cli)).err().filter(|error| !is_closed_pipe(error));
    failure.iter().for_each(|error| output::error(&error.to_string()));
    match failure {
        _ if interrupt::was_interrupted() => ExitCode::from(interrupt::INTERRUPTED),
        Some(_) => ExitCode::FAILURE,
        None => ExitCode::SUCCESS,
    }
}

fn run(cli: Cli) -> Result<()> {
    let affordable = data::economise(if let Command::Fit(fit) = &cli.command { fit.memory } else { None })?;
    interrupt::listen();
    if let Some(threads) = cli.threads.map(usize::from).or(affordable) {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    }
    // A thread of the pool hands out work sooner than one outside it.
    rayon::scope(|_| match cli.command {
        Command::Fit(args) => fit::run(&args),
        Command::Predict(args) => apply::predict(&args),
        Command::Score(args) => apply::score(&args),
        Command::Impute(args) => apply::impute(&args),
        Command::Sample(args) => apply::sample(&args),
        Command::Describe(args) => describe::run(&args),
        Command::Demo(args) => demo(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "em", &mut script);
            output::print(str::from_utf8(&script)?)
        }
    })
}

fn demo(args: &args::Demo) -> Result<()> {
    let Some(name) = &args.name else {
        let line = |topic: &em_demo::Topic| format!("  {:9} {}\n", topic.name, topic.summary);
        let list: String = em_demo::LESSONS.iter().map(line).collect();
        return output::print(&format!(
            "Take a lesson with `em demo NAME`; add --plot FILE to draw it.\n\n{list}"
        ));
    };
    let format = args.plot.as_ref().map(em_plot::Format::of).transpose()?;
    let lesson = em_demo::run(name)?;
    if let Some((path, format)) = args.plot.as_ref().zip(format) {
        output::save(path, &lesson.figure.render(format)?)?;
    }
    output::print(&lesson.text)
}

/// Reports a panic only if it gets this far. The Parquet decoder panics on some damaged files, and the
/// reader turns that into an error of its own.
fn without_panics(run: impl FnOnce() -> Result<()>) -> Result<()> {
    static LAST: Mutex<String> = Mutex::new(String::new());
    panic::set_hook(Box::new(|panic| drop(LAST.lock().map(|mut last| *last = panic.to_string()))));
    panic::catch_unwind(panic::AssertUnwindSafe(run)).unwrap_or_else(|_| {
        Err(anyhow!(
            "this is a bug in em: {}",
            LAST.lock().map(|last| last.replace('\n', " ")).unwrap_or_default()
        ))
    })
}
