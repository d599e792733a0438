//! The commands that apply a saved model. All of them stream.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use em_core::{BLOCK_ROWS, Dataset, Rows, Statistics, Summary};
use em_families::{Cells, Column, Kind, Model, Schema, Trials};
use em_table::{Dialect, Row, Writer, is_missing};

use crate::args::{self, Saved, refused};
use crate::data::{Chunk, Input, expand, find, read};
use crate::{model_file, output, report};

/// About how many numbers are computed before they are written.
const OUTPUT_CELLS: usize = 1 << 20;

impl Saved {
    /// Loads the model, once it is sure that `output` replaces neither it nor the `data`.
    pub fn load(&self, data: &[Input], output: Option<&PathBuf>) -> Result<Model> {
        output::check_paths(output, data.iter().map(|input| &input.path).chain([&self.model]))?;
        model_file::load(&self.model, self.trials.as_ref())
    }
}

/// The result of a library call on a chunk's rows from `first` on, with any error placed in the file.
fn placed<T>(result: em_core::Result<T>, schema: &Schema, chunk: &Chunk, first: usize) -> Result<T> {
    result.map_err(|error| refused(&schema.explain(&error), |row| chunk.place(first + row)))
}

/// A chunk's rows in parts, each with its first row, so that a large k takes no more memory.
fn parts<'a>(chunk: &'a Chunk, k: usize) -> impl Iterator<Item = (usize, Rows<'a, f64>)> {
    let (step, width) = ((OUTPUT_CELLS / k).max(BLOCK_ROWS), chunk.cells.width);
    (0..)
        .step_by(step)
        .zip(chunk.cells.values.chunks(step * width).map(move |part| Rows::row_major(part, width)))
}

pub fn predict(args: &args::Predict) -> Result<()> {
    let inputs = Input::all(&args.data, &args.reading.options())?;
    let model = args.saved.load(&inputs, args.output.as_ref())?;
    let (mut schema, k) = (Schema::of(&model), model.mixture.k());
    let probabilities =
        (0..k).map(|j| format!("p_{j}")).chain(model.mixture.extra_term().map(|name| format!("p_{name}")));
    let results = ["component".into()].into_iter().chain(probabilities).chain(["log_density".into()]);
    let mut results = Some(results.chain(model.labels.as_ref().map(|_| "label".into())));

    let write = |out: &mut dyn Write| {
        let mut writer = Writer::new(out, Dialect::default());
        for input in &inputs {
            let reader = input.open()?;
            let kept = expand(&args.keep, input, &reader)?;
            let names: Vec<String> =
                kept.iter().map(|&column| reader.columns()[column].name.clone()).collect();
            read(&mut schema, input, reader, Some(kept), |schema, chunk| {
                parts(&chunk, k).try_for_each(|(first, rows)| {
                    let found = placed(model.mixture.predict_all(rows), schema, &chunk, first)?;
                    if let Some(results) = results.take() {
                        writer.header(names.iter().cloned().chain(results))?;
                    }
                    Ok(writer.rows(rows.n_rows(), |i, row| {
                        (0..names.len()).for_each(|column| row.text(chunk.batch.text(first + i, column)));
                        let component = found.components[i];
                        write_term(row, &model, component);
                        found.probabilities.row(i).iter().for_each(|&p| row.float(p));
                        row.float(found.log_densities[i]);
                        if let Some(labels) = &model.labels {
                            row.text(labels.get(component).map_or("", String::as_str));
                        }
                    })?)
                })
            })?;
        }
        Ok(())
    };
    output::write(args.output.as_deref(), write)?;
    schema.unseen().for_each(|notice| output::notice(&notice));
    Ok(())
}

pub fn score(args: &args::Score) -> Result<()> {
    let inputs = Input::all(&args.data, &args.reading.options())?;
    let model = args.saved.load(&inputs, None)?;
    let mut schema = Schema::of(&model);
    if let Some(name) = &args.weights {
        schema.add_weights(name, args.relative_weights);
    }
    let (mut summary, mut statistics) = (Summary::default(), Statistics::default());
    for input in &inputs {
        read(&mut schema, input, input.open()?, None, |schema, chunk| {
            let rows = placed(Dataset::new(chunk.cells.rows()), schema, &chunk, 0)?;
            if rows.n_rows() > 0 {
                let part = placed(model.mixture.expect(&rows), schema, &chunk, 0)?;
                statistics = std::mem::take(&mut statistics).merge(&part);
                summary = std::mem::take(&mut summary).merge(Summary::of(&rows, 0));
            }
            Ok(())
        })?;
    }
    ensure!(summary.rows > 0, "there is nothing to score; give at least one row with a weight above 0");
    let total = model.mixture.score_parts(&summary, statistics).map_err(|error| anyhow!("{error}"))?;
    let notices: Vec<String> = schema.unseen().collect();
    notices.iter().for_each(|notice| output::notice(notice));
    output::print(&report::score(&total, &notices, args.json))
}

pub fn impute(args: &args::Impute) -> Result<()> {
    let options = args.reading.options();
    let inputs = Input::all(std::slice::from_ref(&args.data), &options)?;
    let model = args.saved.load(&inputs, args.output.as_ref())?;
    let (mut schema, first) = (Schema::of(&model), inputs[0].open()?);
    let (columns, dialect) = (first.columns().to_vec(), first.dialect());
    let mut header = first.has_header().then(|| columns.iter().map(|column| &column.heading));
    // For each column of the file, its place in a row.
    let mut places = vec![None; columns.len()];
    let positions = find(&schema, &inputs[0], &first)?.into_iter();
    positions.enumerate().for_each(|(place, position)| places[position] = Some(place));

    output::write(args.output.as_deref(), |out| {
        let (mut writer, mut first) = (Writer::new(out, dialect), Some(first));
        let mut write = |schema: &Schema, chunk: Chunk| {
            parts(&chunk, model.mixture.k()).try_for_each(|(first, rows)| {
                let filled = placed(model.mixture.impute(rows), schema, &chunk, first)?;
                header.take().map(|header| writer.header(header)).transpose()?;
                Ok(writer.rows(rows.n_rows(), |i, row| {
                    for (position, place) in places.iter().enumerate() {
                        let text = chunk.batch.text(first + i, position);
                        let missing = place.filter(|_| is_missing(text) || options.marks_missing(text));
                        match missing.map(|column| (column, filled[i * chunk.cells.width + column])) {
                            Some((column, value)) if !value.is_nan() => {
                                write_cell(row, &schema.columns[column], value)
                            }
                            _ => row.text(text),
                        }
                    }
                })?)
            })
        };
        for input in &inputs {
            let reader = first.take().map_or_else(|| input.open(), Ok)?;
            let is_alike =
                reader.columns().iter().map(|own| &own.name).eq(columns.iter().map(|own| &own.name));
            ensure!(is_alike, "{input} has other columns than {}; impute it by itself", inputs[0]);
            read(&mut schema, input, reader, Some((0..columns.len()).collect()), &mut write)?;
        }
        Ok(())
    })?;
    schema.unseen().for_each(|notice| output::notice(&notice));
    Ok(())
}

pub fn sample(args: &args::Sample) -> Result<()> {
    let model = args.saved.load(&[], args.output.as_ref())?;
    let columns = Schema::of(&model).columns;
    let width = columns.len();
    ensure!(
        !model.spec.takes_trials() || matches!(model.spec.trials, Some(Trials::Fixed(_))),
        "the model takes its trials from each row; give a number with --trials"
    );
    let draw = |n, seed| model.mixture.sample(n, seed).map_err(|error| anyhow!("{error}"));
    draw(1, args.seed)?;
    if model.mixture.noise().is_some() {
        output::notice("noise has no location, so the rows come from the components alone");
    }
    output::write(args.output.as_deref(), |out| {
        let mut writer = Writer::new(out, Dialect::default());
        writer.header(
            columns
                .iter()
                .map(|column| column.name.as_str())
                .chain(args.with_component.then_some("component")),
        )?;
        let step = (OUTPUT_CELLS / width).max(1);
        for (part, first) in (0u64..).zip((0..args.n).step_by(step)) {
            // A large odd stride keeps the parts of one seed apart from those of the next.
            let seed = args.seed.wrapping_add(part.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let drawn = draw(step.min(args.n - first), seed)?;
            writer.rows(drawn.components.len(), |i, row| {
                columns
                    .iter()
                    .zip(&drawn.cells[i * width..])
                    .for_each(|(column, &x)| write_cell(row, column, x));
                if args.with_component {
                    write_term(row, &model, drawn.components[i]);
                }
            })?;
        }
        Ok(())
    })
}

/// Writes the number of a component, or the name of a further term.
fn write_term(row: &mut Row, model: &Model, term: usize) {
    match model.mixture.extra_term().filter(|_| term == model.mixture.k()) {
        Some(name) => row.text(name),
        None => row.integer(term),
    }
}

/// Writes a value of one of the model's columns as the data would hold it.
fn write_cell(row: &mut Row, column: &Column, value: f64) {
    let cells = column.role.kind().map(Kind::cells);
    match column.levels() {
        _ if value.fract() != 0.0 => row.float(value),
        Some(levels) => row.text(&levels[value as usize]),
        None if matches!(cells, Some(Cells::Counts | Cells::TwoValues | Cells::Levels)) => {
            row.integer(value as i128)
        }
        None => row.float(value),
    }
}
