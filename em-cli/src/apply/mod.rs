//! The commands that apply a saved model. They stream, unless rows come in groups.

mod score;
mod stretch;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use em_families::{Cells, Column, Kind, Model, Schema, Trials};
use em_table::{Dialect, Reader, Row, Writer, is_missing};

use crate::args::{self, Saved};
use crate::data::{Input, expand, find};
use crate::{model_file, output};
pub use score::score;
use stretch::Stretch;

/// About how many numbers are computed before they are written.
const OUTPUT_CELLS: usize = 1 << 20;

impl Saved {
    /// Loads the model, once it is sure that `output` replaces neither it nor the `data`.
    pub fn load(&self, data: &[Input], output: Option<&PathBuf>) -> Result<Model> {
        output::check_paths(output, data.iter().map(|input| &input.path).chain([&self.model]))?;
        model_file::load(&self.model, self.trials.as_ref())
    }
}

/// The columns of the model's conditions, if a file has those and none that are modelled.
fn conditions_alone(model: &Model, reader: &Reader) -> Option<Schema> {
    let (mut schema, places) = (Schema::of(model), model.conditions());
    schema.columns = places.iter().map(|&at| schema.columns[at].clone()).collect();
    let is_absent = |name: &String| reader.find(name).is_err();
    (!places.is_empty() && model.columns.iter().all(is_absent)).then_some(schema)
}

pub fn predict(args: &args::Predict) -> Result<()> {
    let inputs = Input::all(&args.data, &args.reading.options())?;
    let model = args.saved.load(&inputs, args.output.as_ref())?;
    let (named, first, is_regression) =
        (Schema::of(&model), inputs[0].open()?, model.spec.given.is_regression());
    let conditions = conditions_alone(&model, &first);
    let (is_unanswered, mut schema) = (conditions.is_some(), conditions.unwrap_or_else(|| named.clone()));

    let kept = expand(&args.keep, &inputs[0], &first)?;
    let terms =
        (0..model.mixture.k()).map(|j| j.to_string()).chain(model.mixture.extra_term().map(String::from));
    let mut header: Vec<String> = kept.iter().map(|&column| first.columns()[column].name.clone()).collect();
    header.extend(["component".into()].into_iter().chain(terms.map(|term| format!("p_{term}"))));
    header.extend((!is_unanswered).then(|| "log_density".into()));
    let n_factors = model.spec.factors.unwrap_or(0);
    header.extend((1..=n_factors).map(|factor| format!("factor_{factor}")));
    header.extend(is_regression.then(|| "expected".into()));
    // Unless components share classes, their own probabilities are those of the labels.
    let (classes, labels) = (model.mixture.n_classes(), model.classes());
    let pooled = if classes < model.mixture.k() { classes } else { 0 };
    header.extend(model.class_names().iter().take(pooled).map(|name| format!("p_label_{name}")));
    header.extend(labels.as_ref().map(|_| "label".into()));

    let (mut header, mut first) = (Some(header), Some(first));
    let open = |input: &Input| {
        let reader = first.take().map_or_else(|| input.open(), Ok)?;
        expand(&args.keep, input, &reader).map(|kept| (reader, Some(kept)))
    };
    output::write(args.output.as_deref(), |out: &mut dyn Write| {
        let mut writer = Writer::new(out, Dialect::default());
        Stretch::each(&model, &mut schema, &inputs, open, |mut stretch| {
            if is_unanswered {
                stretch.cells.values = model.unanswered(&stretch.cells.values);
                stretch.cells.width = named.columns.len();
            }
            stretch.parts(&model).try_for_each(|(first, rows)| {
                let found = stretch.placed(model.mixture.predict_all(rows), &named, first)?;
                let expected = is_regression.then(|| model.mixture.expected(rows, 0)).transpose();
                let expected = stretch.placed(expected, &named, first)?;
                let scores = model.factor_scores(rows, &found.components);
                let by_class = labels.as_ref().map(|labels| (labels, model.mixture.by_class(found.clone())));
                header.take().map(|header| writer.header(header)).transpose()?;
                Ok(writer.rows(rows.n_rows(), |i, row| {
                    (0..kept.len()).for_each(|column| row.text(stretch.text(first + i, column)));
                    let component = found.components[i];
                    write_term(row, &model, component);
                    found.probabilities.row(i).iter().for_each(|&p| row.float(p));
                    if !is_unanswered {
                        row.float(found.log_densities[i]);
                    }
                    scores[i * n_factors..][..n_factors].iter().for_each(|&score| row.float(score));
                    expected.iter().for_each(|expected| row.float(expected[i]));
                    if let Some((labels, found)) = &by_class {
                        found.probabilities.row(i).iter().take(pooled).for_each(|&p| row.float(p));
                        row.text(labels.get(found.components[i]).map_or("", String::as_str));
                    }
                })?)
            })
        })
    })?;
    if is_unanswered {
        let absent = em_families::text::list(model.columns.iter().cloned());
        output::notice(&format!("the data lacks {absent}, so the memberships are the mixing weights"));
    }
    schema.unseen().for_each(|notice| output::notice(&notice));
    Ok(())
}

pub fn impute(args: &args::Impute) -> Result<()> {
    let options = args.reading.options();
    let inputs = Input::all(std::slice::from_ref(&args.data), &options)?;
    let model = args.saved.load(&inputs, args.output.as_ref())?;
    let (named, first) = (Schema::of(&model), inputs[0].open()?);
    let (mut schema, columns, dialect) = (named.clone(), first.columns().to_vec(), first.dialect());
    let mut header = first.has_header().then(|| columns.iter().map(|column| &column.heading));
    // For each column of the file, its place in a row.
    let mut places = vec![None; columns.len()];
    let positions = find(&schema, &inputs[0], &first)?.into_iter();
    positions.enumerate().for_each(|(place, position)| places[position] = Some(place));

    let mut first = Some(first);
    let open = |input: &Input| {
        let reader = first.take().map_or_else(|| input.open(), Ok)?;
        let is_alike = reader.columns().iter().map(|own| &own.name).eq(columns.iter().map(|own| &own.name));
        ensure!(is_alike, "{input} has other columns than {}; impute it by itself", inputs[0]);
        Ok((reader, Some((0..columns.len()).collect())))
    };
    output::write(args.output.as_deref(), |out| {
        let mut writer = Writer::new(out, dialect);
        Stretch::each(&model, &mut schema, &inputs, open, |stretch| {
            stretch.parts(&model).try_for_each(|(first, rows)| {
                let filled = stretch.placed(model.mixture.impute(rows), &named, first)?;
                header.take().map(|header| writer.header(header)).transpose()?;
                Ok(writer.rows(rows.n_rows(), |i, row| {
                    for (position, place) in places.iter().enumerate() {
                        let text = stretch.text(first + i, position);
                        let missing = place.filter(|_| is_missing(text) || options.marks_missing(text));
                        match missing.map(|column| (column, filled[i * stretch.cells.width + column])) {
                            Some((column, value)) if !value.is_nan() => {
                                write_cell(row, &named.columns[column], value)
                            }
                            _ => row.text(text),
                        }
                    }
                })?)
            })
        })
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
