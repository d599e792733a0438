//! `em fit`: read, fit or choose, infer, and report.

mod checkpoint;
mod options;
mod watch;

use std::time::Instant;

use anyhow::{Result, ensure};
use em_core::{Progress, Source, Stop};
use em_families::report::{Outcome, bootstrap_notice};
use em_families::{AnyComponent, Plan};
use em_plot::{FitPlot, Format};

use crate::args::{self, refused};
use crate::data::{Input, LeftOut, Table};
use crate::{output, report};
use checkpoint::Checkpoint;
use watch::Watch;
pub use watch::{INTERRUPTED, was_interrupted};

/// A plot's sample holds at most so many cells, but at least so many rows.
const PLOT_CELLS: usize = 1 << 20;
const PLOT_ROWS: usize = 1000;

/// What the command adds to the report of a fit.
pub struct Circumstances {
    pub table: Table,
    /// The columns that are not modelled, each with the reason.
    pub left_out: Vec<LeftOut>,
    pub seconds_to_read: f64,
    pub seconds_to_fit: f64,
}

pub fn run(args: &args::Fit) -> Result<()> {
    let format = args.plot.as_ref().map(Format::of).transpose()?;
    let outputs = [&args.output, &args.plot, &args.checkpoint].into_iter().flatten();
    output::check_paths(outputs, args.data.iter().chain(&args.start))?;

    let mut watch = Watch::new(args.plot.is_some());
    let began = Instant::now();
    let inputs = args.data.iter().map(|path| Input::repeatable(path)).collect::<Result<Vec<_>>>()?;
    let settings = options::settings(args)?;
    let (schema, left_out) = options::schema(args, settings.start.as_ref(), &inputs)?;
    let of_options = |refusal| refused(&refusal, |_| String::new());
    // A wrong option should not wait for the rows to be read.
    settings.specs(&schema).map_err(of_options)?;
    let (table, held) = Table::read(inputs, schema, args.memory)?;
    let plan = Plan::new(settings, table.schema.clone()).map_err(of_options)?;
    ensure!(
        !table.is_streamed || args.bootstrap.or(args.ratio_test).is_none(),
        "--bootstrap and --ratio-test cannot stream, and the data does not fit in memory; \
         leave them out, or allow more memory"
    );
    let source = if args.f32 { table.source::<f32>(held) } else { table.source::<f64>(held) }?;
    let mut checkpoint =
        args.checkpoint.as_ref().map(|path| Checkpoint::open(path, &plan, &table, args.f32)).transpose()?;

    let seconds_to_read = began.elapsed().as_secs_f64();
    let mut outcome =
        fit(&plan, &*source, &mut watch, checkpoint.as_mut()).map_err(|error| table.explain(error))?;
    let seconds_to_fit = began.elapsed().as_secs_f64() - seconds_to_read;
    drop(source);

    if let Some(path) = &args.output {
        let mut json = outcome.model.to_json();
        if matches!(outcome.report.stop, Stop::Interrupted | Stop::PassLimit) {
            json["converged"] = false.into();
        }
        output::save(path, output::json(&json).as_bytes())?;
    }
    outcome.notices.extend(checkpoint.as_ref().and_then(Checkpoint::notice));
    if outcome.report.stop == Stop::PassLimit {
        outcome.notices.push("the fit has not converged; raise --max-passes".into());
    }

    // Whatever goes wrong from here on, the fit is still reported.
    let inferred = if was_interrupted() { Ok(()) } else { infer(args, &plan, &table, &mut outcome, &watch) };
    let plotted = args.plot.as_ref().zip(format).map_or(Ok(()), |(path, format)| {
        watch.show("drawing".into());
        output::save(path, &plot(&outcome, &table, &watch, format)?)
    });
    drop(watch);
    let reported =
        report::fit(&outcome, &Circumstances { table, left_out, seconds_to_read, seconds_to_fit }, args);
    checkpoint.map_or(Ok(()), |checkpoint| checkpoint.finish(&outcome))?;
    inferred.and(plotted).and(reported)
}

/// Fits the one model of the plan, or chooses among its models.
fn fit(
    plan: &Plan,
    source: &dyn Source<AnyComponent>,
    watch: &mut Watch,
    mut checkpoint: Option<&mut Checkpoint>,
) -> em_core::Result<Outcome> {
    let resumed = checkpoint.as_ref().and_then(|checkpoint| checkpoint.resumed().cloned());
    watch.begin_fit();
    let observer = &mut |progress: &Progress<AnyComponent>| {
        if let Some(checkpoint) = &mut checkpoint {
            checkpoint.observe(progress);
        }
        watch.observe(progress)
    };
    if plan.settings().is_choice() {
        plan.choose(source, observer)
    } else {
        plan.fit(source, resumed, observer)
    }
}

/// Adds the bootstrap and the likelihood-ratio tests that were asked for.
fn infer(args: &args::Fit, plan: &Plan, table: &Table, outcome: &mut Outcome, watch: &Watch) -> Result<()> {
    if args.bootstrap.or(args.ratio_test).is_none() {
        return Ok(());
    }
    let cells = table.gather(usize::MAX)?;
    let explain = |error| table.explain(error);
    if let Some(replicates) = args.bootstrap {
        watch.show(format!("refitting {replicates} resamples"));
        let bootstrap = plan.bootstrap(&outcome.model, cells.rows(), replicates).map_err(explain)?;
        outcome.notices.extend(bootstrap_notice(&bootstrap));
        outcome.bootstrap = Some(bootstrap);
    }
    if let Some(replicates) = args.ratio_test {
        for k in plan.first().1..=outcome.model.mixture.k() {
            watch.show(format!("testing {k} components against {}", k + 1));
            let test = plan.ratio_test(&outcome.model.spec, k, cells.rows(), replicates);
            outcome.ratio_tests.push(test.map_err(explain)?);
        }
    }
    Ok(())
}

fn plot(outcome: &Outcome, table: &Table, watch: &Watch, format: Format) -> Result<Vec<u8>> {
    let Outcome { model, report, choice, .. } = outcome;
    let cells = table.gather(em_plot::ENOUGH_ROWS.min(PLOT_CELLS / model.columns.len()).max(PLOT_ROWS))?;
    let plot = FitPlot::new(model, &cells.values).trace(&report.trace);
    let plot = cells.weights.as_ref().map_or(plot, |weights| plot.weighted(weights));
    let names: Vec<String> =
        choice.iter().flat_map(|choice| &choice.specs).map(report::candidate_name).collect();
    let plot = match choice {
        Some(choice) => plot.choice(&choice.selection, &names),
        None => plot.iterations(watch.iterations()),
    };
    Ok(plot.figure()?.render(format)?)
}
