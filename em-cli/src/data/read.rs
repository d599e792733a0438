//! Reading the columns of a schema from a file.

use std::collections::HashMap;

use anyhow::Result;
use em_core::OwnedRows;
use em_families::{Column, Role, Schema};
use em_table::{Batch, Reader, Selection, quoted};

use super::Input;
use crate::args::refused;

/// The distinct numbers of a two-valued column that are told apart. Any after the second is an error.
const MOST_VALUES: usize = 16;

/// A few megabytes of one input.
pub struct Chunk<'a> {
    pub cells: OwnedRows,
    /// The lines of the rows, and the columns that are copied.
    pub batch: Batch,
    pub input: &'a Input,
}

/// Whether a row counts. One of weight 0 is ignored, whatever it holds.
pub(super) fn counts(weights: &Option<Vec<f64>>, row: usize) -> bool {
    weights.as_ref().is_none_or(|weights| weights[row] != 0.0)
}

impl Chunk<'_> {
    /// The file and line of a row.
    pub fn place(&self, row: usize) -> String {
        format!("{}: {}", self.input, self.batch.place(row))
    }
}

/// The position in a file of each of the schema's columns.
pub fn find(schema: &Schema, input: &Input, reader: &Reader) -> Result<Vec<usize>> {
    let names = schema.columns.iter().map(|column| column.name.as_str());
    let positions = reader.find_all(names).map_err(|error| input.blame(error))?;
    let mut seen = HashMap::new();
    let mut roles = positions.iter().zip(schema.columns.iter().map(|column| column.role));
    match roles.find(|&(position, role)| seen.insert(position, role).is_some_and(|own| !role.goes_with(own)))
    {
        Some((&twice, _)) => {
            let name = quoted(&reader.columns()[twice].name);
            Err(input.blame(format!("column {name} is asked for twice; give each column one role")))
        }
        None => Ok(positions),
    }
}

/// Has the reader take each of `columns` from its position.
pub(super) fn select(reader: &Reader, columns: &[Column], positions: &[usize]) -> Selection {
    let mut selection = Selection::new();
    for (column, &position) in columns.iter().zip(positions) {
        selection = match column.dictionary() {
            Some(levels) if is_spelt(column, &reader.columns()[position]) => {
                selection.levels_from(position, levels.clone())
            }
            _ if column.role == Role::Weights => selection.weights(position),
            _ => selection.numbers([position]),
        };
    }
    selection
}

/// Whether the reader keeps the spellings of a column of levels. Two-valued numbers are quicker to read as numbers.
fn is_spelt(column: &Column, in_file: &em_table::Column) -> bool {
    !column.is_two_valued() || in_file.kind != em_table::Kind::Numeric
}

/// Visits the rows of an input, and the schema learns from them. Output that lines up with the input gives the
/// columns that are `copied`, and gets their text and any rows of empty cells.
pub fn read<'a>(
    schema: &mut Schema,
    input: &'a Input,
    reader: Reader,
    copied: Option<Vec<usize>>,
    mut visit: impl FnMut(&Schema, Chunk<'a>) -> Result<()>,
) -> Result<()> {
    let positions = find(schema, input, &reader)?;
    let in_file = reader.columns().to_vec();
    let mut selection = select(&reader, &schema.columns, &positions);
    if let Some(copied) = copied {
        selection = selection.verbatim(copied).empty_rows();
    }
    let mut batches = reader.select(selection);
    while let Some(batch) = batches.next() {
        let mut batch = batch.map_err(|error| input.blame(error))?;
        let mut take = |role| {
            schema.columns.iter().position(|column| column.role == role).map(|at| batch.remove_column(at))
        };
        let weights = take(Role::Weights);
        let mut labels = take(Role::Labels);
        let width = batch.width();
        let mut values = batch.take_values();

        for (at, column) in
            schema.columns.iter_mut().enumerate().filter(|(_, column)| column.levels().is_some())
        {
            let (cells, stride) = match &mut labels {
                Some(labels) if column.role == Role::Labels => (&mut labels[..], 1),
                _ => (&mut values[at..], width),
            };
            let counted = |(row, &cell)| if counts(&weights, row) { cell } else { f64::NAN };
            let mut own: Vec<f64> = cells.iter().step_by(stride).enumerate().map(counted).collect();
            let encoded = if is_spelt(column, &in_file[positions[at]]) {
                column.encode(&mut own, batches.levels(positions[at]))
            } else {
                let spellings = spell(&mut own);
                column.encode(&mut own, &spellings)
            };
            encoded.map_err(|refusal| refused(&refusal, |row| format!("{input}: {}", batch.place(row))))?;
            cells.iter_mut().step_by(stride).zip(own).for_each(|(cell, level)| *cell = level);
        }

        let known = |label: f64| (!label.is_nan()).then_some(label as usize);
        let labels = labels.map(|labels| labels.into_iter().map(known).collect());
        let cells = OwnedRows { values, width, labels, weights, is_relative: schema.has_relative_weights };
        input.check_unchanged()?;
        visit(schema, Chunk { cells, batch, input })?;
    }
    input.check_unchanged()
}

/// Turns numbers into places in a list of their spellings.
fn spell(cells: &mut [f64]) -> Vec<String> {
    let mut values: Vec<f64> = Vec::new();
    for cell in cells.iter_mut().filter(|cell| !cell.is_nan()) {
        if values.len() < MOST_VALUES && !values.contains(cell) {
            // Adding 0 turns −0 into 0.
            values.push(*cell + 0.0);
        }
        *cell = values.iter().position(|value| value == cell).map_or(f64::NAN, |place| place as f64);
    }
    values.iter().map(f64::to_string).collect()
}
