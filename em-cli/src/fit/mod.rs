//! `em fit`: read, fit or choose, infer, and report.

mod checkpoint;
mod files;
mod options;
mod watch;

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use em_core::{Progress, Source, Stop};
use em_families::report::{Outcome, bootstrap_notice};
use em_families::{AnyComponent, Plan, precision};

use crate::args::{self, refused};
use crate::data::{Input, LeftOut, Table};
use crate::interrupt::was_interrupted;
use crate::{model_file, output, report};
use checkpoint::Checkpoint;
use watch::Watch;

/// A sample for a plot or a check holds at most so many cells, but at least so many rows.
const SAMPLE_CELLS: usize = 1 << 20;
const SAMPLE_ROWS: usize = 1000;

fn sample_rows(table: &Table) -> usize {
    em_plot::ENOUGH_ROWS.min(SAMPLE_CELLS / table.schema.columns.len()).max(SAMPLE_ROWS)
}

/// What the command adds to the report of a fit.
pub struct Circumstances {
    pub table: Table,
    /// The columns that are not modelled, each with the reason.
    pub left_out: Vec<LeftOut>,
    /// The columns that a plot is to show, if not all.
    pub drawn: Vec<String>,
    pub seconds_to_read: f64,
    pub seconds_to_fit: f64,
}

pub fn run(args: &args::Fit) -> Result<()> {
    let mut inputs = Input::all(&args.data, &args.reading.options())?;
    files::check_paths(args, &inputs)?;

    let watch = Watch::new();
    let began = Instant::now();
    inputs.iter_mut().try_for_each(Input::make_repeatable)?;
    let settings = options::settings(args, &inputs[0])?;
    let (schema, left_out) = options::schema(args, &settings, &inputs)?;
    let of_options = |refusal| refused(&refusal, |_| String::new());
    // A wrong option should not wait for the rows to be read.
    settings.specs(&schema).map_err(of_options)?;
    let drawn = files::drawn_columns(args, &settings, &schema, &inputs[0])?;
    let (table, held) = Table::read(inputs, schema, args.memory)?;
    let plan = Plan::new(settings, table.schema.clone()).map_err(of_options)?;
    ensure!(
        !table.is_streamed || args.bootstrap.or(args.ratio_test).is_none(),
        "--bootstrap and --ratio-test cannot stream, and the data does not fit in memory; \
         leave them out, or allow more memory"
    );
    ensure!(
        !table.is_streamed || plan.settings().given.group.is_none(),
        "--group cannot stream, since the rows of a group may lie anywhere, and the data does not fit in memory; \
         allow more memory"
    );
    let explain = |error| match args.f32 && precision::may_cause(&error) {
        true => anyhow!("{}. Single precision may be the cause, so try without --f32", table.explain(error)),
        false => table.explain(error),
    };
    let unrounded = args.f32.then(|| table.gather(held.as_ref(), sample_rows(&table))).transpose()?;
    let source =
        if args.f32 { table.source::<f32>(held) } else { table.source::<f64>(held) }.map_err(explain)?;
    let mut checkpoint =
        args.checkpoint.as_ref().map(|path| Checkpoint::open(path, &plan, &table, args.f32)).transpose()?;

    if args.ratio_test.is_some() {
        plan.check_ratio_test(&*source).map_err(explain)?;
    }

    let seconds_to_read = began.elapsed().as_secs_f64();
    let mut outcome =
        fit(&plan, &*source, &watch, checkpoint.as_mut(), args.output.as_deref()).map_err(explain)?;
    let seconds_to_fit = began.elapsed().as_secs_f64() - seconds_to_read;
    let judged = judge(args, &mut outcome, &*source, &watch).map_err(explain);
    drop(source);
    if let Some(cells) = unrounded {
        precision::check(&outcome.model, &cells.values)
            .map_err(|refusal| anyhow!("{refusal}; leave out --f32, or subtract a constant from it"))?;
    }
    outcome.notices.extend(checkpoint.as_ref().and_then(Checkpoint::notice));
    if outcome.report.stop == Stop::PassLimit {
        outcome.notices.push("the fit has not converged; raise --max-passes".into());
    }

    let circumstances = Circumstances { table, left_out, drawn, seconds_to_read, seconds_to_fit };
    conclude(args, &plan, outcome, &circumstances, &watch, checkpoint).and(judged)
}

/// Adds the entropies, and merges components if that is asked for.
fn judge(
    args: &args::Fit,
    outcome: &mut Outcome,
    source: &dyn Source<AnyComponent>,
    watch: &Watch,
) -> em_core::Result<()> {
    if was_interrupted() {
        return Ok(());
    }
    watch.show("classifying".into());
    outcome.judge(source)?;
    if args.merge || args.clusters.is_some() { outcome.merge(source, args.clusters) } else { Ok(()) }
}

/// Infers, reports, saves and draws. Whichever fails, the others are still done.
fn conclude(
    args: &args::Fit,
    plan: &Plan,
    mut outcome: Outcome,
    circumstances: &Circumstances,
    watch: &Watch,
    checkpoint: Option<Checkpoint>,
) -> Result<()> {
    let is_finished = !matches!(outcome.report.stop, Stop::Interrupted | Stop::PassLimit);
    let save = |outcome: &Outcome| {
        args.output.as_ref().map_or(Ok(()), |path| model_file::save(path, &outcome.model, is_finished))
    };
    let (mut saved, mut inferred) = (None, Ok(()));
    if args.bootstrap.or(args.ratio_test).is_some() && !was_interrupted() {
        // Inference is long, and the fit must outlast whatever ends it.
        saved = Some(watch.undisturbed(|| save(&outcome)));
        let report = report::fit(&outcome, circumstances, args);
        watch.on_interrupt(move || report.print());
        inferred = infer(args, plan, &circumstances.table, &mut outcome, watch);
    }
    let (reported, saved) = watch.undisturbed(|| {
        let reported = report::fit(&outcome, circumstances, args).print();
        let saved = saved.unwrap_or_else(|| save(&outcome));
        (reported, saved.and_then(|()| checkpoint.map_or(Ok(()), |checkpoint| checkpoint.finish(&outcome))))
    });
    let listed =
        watch.undisturbed(|| files::save_table(args, &outcome).and(files::save_models(args, &outcome)));
    let plotted = args.plot.as_ref().map_or(Ok(()), |path| {
        watch.show("drawing".into());
        files::save_plot(path, args, plan, &outcome, circumstances)
    });
    saved.and(inferred).and(listed).and(plotted).and(reported)
}

/// Fits the one model of the plan, or chooses among its models.
fn fit(
    plan: &Plan,
    source: &dyn Source<AnyComponent>,
    watch: &Watch,
    mut checkpoint: Option<&mut Checkpoint>,
    output: Option<&Path>,
) -> em_core::Result<Outcome> {
    let resumed = checkpoint.as_ref().and_then(|checkpoint| checkpoint.resumed().cloned());
    // The mixtures of a choice do not say which candidate they are.
    let output = output.filter(|_| !plan.settings().is_choice());
    watch.show("fitting".into());
    watch.on_interrupt(|| Ok(()));
    let observer = &mut |progress: &Progress<AnyComponent>| {
        if let Some(checkpoint) = &mut checkpoint {
            checkpoint.observe(progress);
        }
        if let Some(path) = output {
            let (model, path) = (plan.model(plan.first().0, progress.mixture.clone()), path.to_owned());
            watch.on_interrupt(move || {
                model_file::save(&path, &model, false)?;
                output::notice(&format!("{} holds the best model so far", path.display()));
                Ok(())
            });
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
    let cells = table.gather(None, usize::MAX)?;
    let explain = |error| table.explain(error);
    if let Some(replicates) = args.bootstrap {
        watch.show(format!("refitting {replicates} resamples"));
        let bootstrap = plan.bootstrap(&outcome.model, cells.rows(), replicates).map_err(explain)?;
        outcome.notices.extend(bootstrap_notice(&bootstrap));
        outcome.bootstrap = Some(bootstrap);
    }
    if let Some(replicates) = args.ratio_test {
        let show = |k| watch.show(format!("testing {k} components against {}", k + 1));
        plan.ratio_tests(outcome, cells.rows(), replicates, show).map_err(explain)?;
    }
    Ok(())
}
