//! What a fit writes beside its model: the table, the candidates and the plot.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use em_families::files::same_file;
use em_families::report::Outcome;
use em_families::table::{COLUMNS, Line};
use em_families::text::quoted;
use em_families::{Plan, Schema, Settings};
use em_plot::{FitPlot, Format, Part};
use em_table::{Dialect, Writer};
use serde_json::Value;

use super::{Circumstances, sample_rows};
use crate::data::{Input, expand};
use crate::{args, model_file, output};

/// Refuses, before any work, outputs that cannot be written.
pub fn check_paths(args: &args::Fit, inputs: &[Input]) -> Result<()> {
    args.plot.as_ref().map(Format::of).transpose()?;
    let outputs = [&args.output, &args.plot, &args.table, &args.checkpoint].into_iter().flatten();
    output::check_paths(outputs, inputs.iter().map(|input| &input.path).chain(&args.start))?;
    let Some(folder) = &args.models else { return Ok(()) };
    let name = folder.display();
    ensure!(
        !args.data.iter().any(|data| same_file(data, folder)),
        "{name} is an input; give --models another folder"
    );
    std::fs::create_dir_all(folder).map_err(|error| anyhow!("cannot make the folder {name}: {error}"))
}

/// The columns that the plot is to show. Refuses any that the fit will not have, and so any such panel.
pub fn drawn_columns(
    args: &args::Fit,
    settings: &Settings,
    schema: &Schema,
    input: &Input,
) -> Result<Vec<String>> {
    let absent = [
        (Part::Shares, settings.given.covariates.is_empty()),
        (Part::Intervals, args.bootstrap.is_none()),
        (Part::Merging, !args.merge && args.clusters.is_none()),
        (Part::Choice, !settings.is_choice()),
        (Part::Iterations, args.labels.is_some()),
        (Part::Trace, args.labels.is_some()),
    ];
    if let Some((part, _)) = absent.iter().find(|(part, is_absent)| *is_absent && args.panels.contains(part))
    {
        return Err(part.refusal().into());
    }
    let reader = input.open()?;
    let places = expand(&args.plot_columns, input, &reader)?;
    let name = |place: usize| {
        let own =
            schema.row().iter().find(|column| reader.find(&column.name).is_ok_and(|found| found == place));
        let name = quoted(&reader.columns()[place].name);
        own.map(|column| column.name.clone())
            .ok_or_else(|| anyhow!("column {name} is not in the model; leave it out of --plot-columns"))
    };
    places.into_iter().map(name).collect()
}

/// Writes a line for each model, with the columns that any has.
pub fn save_table(args: &args::Fit, outcome: &Outcome) -> Result<()> {
    let Some(path) = &args.table else { return Ok(()) };
    let records: Vec<Value> = outcome.table.lines.iter().map(Line::to_json).collect();
    let keys: Vec<&str> =
        COLUMNS.into_iter().filter(|key| records.iter().any(|own| own.get(key).is_some())).collect();
    output::write(Some(path), |out| {
        let mut writer = Writer::new(out, Dialect::default());
        writer.header(&keys)?;
        Ok(writer.rows(records.len(), |at, row| {
            for key in &keys {
                match &records[at][key] {
                    Value::Number(number) if let Some(whole) = number.as_i64() => row.integer(whole),
                    Value::Number(number) => row.float(number.as_f64().unwrap_or(f64::NAN)),
                    Value::Bool(flag) => row.text(&flag.to_string()),
                    other => row.text(other.as_str().unwrap_or_default()),
                }
            }
        })?)
    })
}

/// Writes the model of each line of the table, as `k3.json`, `k3-VEV.json` or `k3-VVI-q2.json`.
pub fn save_models(args: &args::Fit, outcome: &Outcome) -> Result<()> {
    let Some(folder) = &args.models else { return Ok(()) };
    let has_families = outcome.table.families.len() > 1;
    for (line, model) in outcome.table.lines.iter().zip(outcome.models()) {
        let Some(model) = model else { continue };
        let family = line.covariance.iter().cloned().chain(line.factors.map(|count| format!("q{count}")));
        let parts: Vec<String> =
            [format!("k{}", line.k)].into_iter().chain(family.filter(|_| has_families)).collect();
        let path = folder.join(parts.join("-") + ".json");
        output::check_paths([&path], args.data.iter().chain(&args.start))?;
        model_file::save(&path, model, line.standing.converged)?;
    }
    Ok(())
}

pub fn save_plot(
    path: &Path,
    args: &args::Fit,
    plan: &Plan,
    outcome: &Outcome,
    circumstances: &Circumstances,
) -> Result<()> {
    let Circumstances { table, drawn, .. } = circumstances;
    let cells = table.gather(None, sample_rows(table))?;
    let mut plot = FitPlot::new(&outcome.model, &cells.values).parts(&args.panels).columns(drawn);
    plot = cells.weights.as_ref().map_or(plot, |weights| plot.weighted(weights));
    plot = outcome.bootstrap.as_ref().map_or(plot, |bootstrap| plot.intervals(bootstrap));
    plot = outcome.merging.as_ref().map_or(plot, |merging| plot.merging(merging));
    plot = outcome.candidates.as_ref().map_or(plot, |_| plot.table(&outcome.table));
    plot = plan.settings().start.as_ref().map_or(plot, |start| plot.start(&start.mixture));
    output::save(path, &plot.figure()?.render(Format::of(path)?)?)
}
