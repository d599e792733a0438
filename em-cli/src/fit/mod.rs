//! `em fit`: read, fit or choose, infer, and report.

mod checkpoint;
mod plan;
mod watch;

use std::time::Instant;

use anyhow::{Result, ensure};
use em_core::{Bootstrap, Fit, Notice, RatioTest, Report, Selection, Source, Stop};
use em_families::{AnyComponent, Model, Spec};
use em_plot::{FitPlot, Format};

use crate::data::{Input, LeftOut, Table};
use crate::{args, model_file, output, report};
use checkpoint::Checkpoint;
use plan::Plan;
use watch::Watch;
pub use watch::{INTERRUPTED, was_interrupted};

/// A plot's sample holds at most so many cells.
const PLOT_CELLS: usize = 1 << 20;

/// All that a fit found, for its reports.
pub struct Outcome {
    pub table: Table,
    /// The columns that are not modelled, each with the reason.
    pub left_out: Vec<LeftOut>,
    pub model: Model,
    pub report: Report,
    pub choice: Option<Choice>,
    pub bootstrap: Option<Bootstrap>,
    pub ratio_tests: Vec<RatioTest>,
    pub notices: Vec<String>,
    pub seconds: Seconds,
}

/// The candidates of a choice, and the spec that each one's `family` stands for.
pub struct Choice {
    pub selection: Selection<AnyComponent>,
    pub specs: Vec<Spec>,
}

#[derive(serde::Serialize)]
pub struct Seconds {
    read: f64,
    fit: f64,
}

pub fn run(args: &args::Fit) -> Result<()> {
    let format = args.plot.as_ref().map(Format::of).transpose()?;
    let outputs = [&args.output, &args.plot, &args.checkpoint].into_iter().flatten();
    output::check_paths(outputs, args.data.iter().chain(&args.start))?;

    let mut watch = Watch::new(args.plot.is_some());
    let began = Instant::now();
    let inputs = args.data.iter().map(|path| Input::repeatable(path)).collect::<Result<Vec<_>>>()?;
    let (plan, schema) = Plan::new(args, &inputs)?;
    let (table, held) = Table::read(inputs, schema, args.memory)?;
    let plan = plan.settle(&table.schema)?;
    ensure!(
        !table.is_streamed || args.bootstrap.or(args.ratio_test).is_none(),
        "--bootstrap and --ratio-test cannot stream, and the data does not fit in memory; \
         leave them out, or allow more memory"
    );
    let source = if args.f32 { table.source::<f32>(held) } else { table.source::<f64>(held) }?;
    let mut checkpoint =
        args.checkpoint.as_ref().map(|path| Checkpoint::open(path, &plan, &table)).transpose()?;

    let read = began.elapsed().as_secs_f64();
    let (Fit { mixture, report, .. }, choice) =
        fit(&plan, &table, &*source, &mut watch, checkpoint.as_mut())?;
    let seconds = Seconds { read, fit: began.elapsed().as_secs_f64() - read };
    drop(source);

    let spec = &plan.specs[choice.as_ref().map_or(0, |choice| choice.selection.chosen().family)];
    let model = plan.model(spec, &table.schema, mixture);
    if let Some(path) = &args.output {
        let mut json = model.to_json();
        if matches!(report.stop, Stop::Interrupted | Stop::PassLimit) {
            json["converged"] = false.into();
        }
        output::save(path, model_file::readable(&json).as_bytes())?;
    }
    let mut notices = Notice::describe_all(&report.notices, &model.row_names());
    notices.extend(table.schema.unseen().chain(table.schema.look_alikes()));
    notices.extend(checkpoint.as_ref().and_then(Checkpoint::notice));
    if report.stop == Stop::PassLimit {
        notices.push("the fit has not converged; raise --max-passes".into());
    }
    let left_out = plan.left_out.clone();
    let mut outcome = Outcome {
        table,
        left_out,
        model,
        report,
        choice,
        bootstrap: None,
        ratio_tests: Vec::new(),
        notices,
        seconds,
    };

    // Whatever goes wrong from here on, the fit is still reported.
    let inferred = if was_interrupted() { Ok(()) } else { infer(&plan, &mut outcome, &watch) };
    let plotted = args.plot.as_ref().zip(format).map_or(Ok(()), |(path, format)| {
        watch.show("drawing".into());
        output::save(path, &plot(&outcome, &watch, format)?)
    });
    drop(watch);
    let reported = report::fit(&outcome, args);
    checkpoint.map_or(Ok(()), |checkpoint| checkpoint.finish(&outcome))?;
    inferred.and(plotted).and(reported)
}

/// Fits the one model of the plan, or chooses among its models.
fn fit(
    plan: &Plan,
    table: &Table,
    source: &dyn Source<AnyComponent>,
    watch: &mut Watch,
    mut checkpoint: Option<&mut Checkpoint>,
) -> Result<(Fit<AnyComponent>, Option<Choice>)> {
    let mut em = plan.em(&plan.specs[0], *plan.ks.start())?;
    if let Some(mixture) = checkpoint.as_ref().and_then(|checkpoint| checkpoint.resumed()) {
        em = em.resume(mixture.clone());
    }
    let families = plan.specs.iter().map(Spec::family).collect::<Result<Vec<_>, _>>()?;
    watch.begin_fit();
    let observer = &mut |progress: &em_core::Progress<AnyComponent>| {
        if let Some(checkpoint) = &mut checkpoint {
            checkpoint.observe(progress);
        }
        watch.observe(progress)
    };
    let found = if plan.is_choice() {
        let select = em.select(plan.ks.clone()).among(families).criterion(plan.args.criterion);
        let chosen = |selection: Selection<_>| {
            (selection.best().clone(), Some(Choice { selection, specs: plan.specs.clone() }))
        };
        select.fit_observed(source, observer).map(chosen)
    } else {
        em.fit_observed(source, observer).map(|fit| (fit, None))
    };
    found.map_err(|error| table.explain(error))
}

/// Adds the bootstrap and the likelihood-ratio tests that were asked for.
fn infer(plan: &Plan, outcome: &mut Outcome, watch: &Watch) -> Result<()> {
    let (args, table, model) = (plan.args, &outcome.table, &outcome.model);
    if args.bootstrap.or(args.ratio_test).is_none() {
        return Ok(());
    }
    let (cells, k) = (table.gather(usize::MAX)?, model.mixture.k());
    let explain = |error| table.explain(error);
    if let Some(replicates) = args.bootstrap {
        watch.show(format!("refitting {replicates} resamples"));
        let bootstrap =
            plan.em(&model.spec, k)?.bootstrap(&model.mixture, cells.rows(), replicates).map_err(explain)?;
        if bootstrap.failed > 0 {
            outcome.notices.push(format!(
                "{} of the {replicates} resamples could not be fitted, so the standard errors may be too small",
                bootstrap.failed
            ));
        }
        outcome.bootstrap = Some(bootstrap);
    }
    if let Some(replicates) = args.ratio_test {
        for k in *plan.ks.start()..=k {
            watch.show(format!("testing {k} components against {}", k + 1));
            let test = plan.em(&model.spec, k)?.likelihood_ratio_test(cells.rows(), replicates);
            outcome.ratio_tests.push(test.map_err(explain)?);
        }
    }
    Ok(())
}

fn plot(outcome: &Outcome, watch: &Watch, format: Format) -> Result<Vec<u8>> {
    let Outcome { table, model, report, choice, .. } = outcome;
    let cells = table.gather(em_plot::ENOUGH_ROWS.min(PLOT_CELLS / model.columns.len()).max(1000))?;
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
