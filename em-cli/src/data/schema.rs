//! Which columns make a row, and reading them.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Error, Result, anyhow};
use em_core::Rows;
use em_families::Model;
use em_table::{Batch, Reader, Selection, quoted};

use super::field::Role;
use super::{Field, Input};
use crate::report::list;

/// The columns to read from any file, by name.
#[derive(Clone, Debug)]
pub struct Schema {
    /// The cells of a row, then any labels, then any weights.
    pub fields: Vec<Field>,
    /// Whether the weights are relative even if they are whole.
    pub is_relative: bool,
}

/// Rows as the libraries take them.
#[derive(Default)]
pub struct Cells {
    /// One row after another.
    pub values: Vec<f64>,
    pub width: usize,
    pub labels: Option<Vec<Option<usize>>>,
    pub weights: Option<Vec<f64>>,
    pub is_relative: bool,
}

/// A few megabytes of one input.
pub struct Chunk<'a> {
    pub cells: Cells,
    /// The lines of the rows, and the columns that are copied.
    pub batch: Batch,
    pub input: &'a Input,
}

/// Whether a row counts. One of weight 0 is ignored, whatever it holds.
pub(super) fn counts(weights: &Option<Vec<f64>>, row: usize) -> bool {
    weights.as_ref().is_none_or(|weights| weights[row] != 0.0)
}

impl Cells {
    pub fn n_rows(&self) -> usize {
        self.values.len() / self.width.max(1)
    }

    pub fn rows(&self) -> Rows<'_, f64> {
        self.rows_with(&self.values)
    }

    /// These rows' weights and labels, with other values.
    pub fn rows_with<'a, F: em_core::Real>(&'a self, values: &'a [F]) -> Rows<'a, F> {
        let rows = Rows::row_major(values, self.width);
        let rows = self.weights.as_ref().map_or(rows, |weights| rows.weighted(weights));
        let rows = if self.is_relative { rows.relative() } else { rows };
        self.labels.as_ref().map_or(rows, |labels| rows.labelled(labels))
    }

    /// Appends a range of the rows of `other`.
    pub fn extend(&mut self, other: &Self, rows: std::ops::Range<usize>) {
        (self.width, self.is_relative) = (other.width, other.is_relative);
        self.values.extend(&other.values[rows.start * other.width..rows.end * other.width]);
        if let Some(labels) = &other.labels {
            self.labels.get_or_insert_default().extend(&labels[rows.clone()]);
        }
        if let Some(weights) = &other.weights {
            self.weights.get_or_insert_default().extend(&weights[rows]);
        }
    }
}

impl Chunk<'_> {
    /// The file and line of a row.
    pub fn place(&self, row: usize) -> String {
        format!("{}: {}", self.input, self.batch.place(row))
    }
}

impl Schema {
    /// The columns of a model's rows, with its levels.
    pub fn of(model: &Model) -> Self {
        let field = |(column, name): (usize, &String)| {
            let modelled = column < model.columns.len();
            let role = if modelled { model.spec.kind_of(column).cells().into() } else { Role::Number };
            match model.levels.get(name) {
                Some(levels) => Field::settled(name, role, levels),
                None => Field::new(name, Role::Number),
            }
        };
        Self { fields: model.row_names().iter().enumerate().map(field).collect(), is_relative: false }
    }

    /// Also reads labels, which are `known` or else learnt.
    pub fn labelled(mut self, column: Option<&str>, known: Option<&[String]>) -> Self {
        let field = |name| {
            known.map_or(Field::new(name, Role::Label), |known| Field::settled(name, Role::Label, known))
        };
        self.fields.extend(column.map(field));
        self
    }

    pub fn weighted(mut self, column: Option<&str>, is_relative: bool) -> Self {
        self.fields.extend(column.map(|name| Field::new(name, Role::Weight)));
        Self { is_relative, ..self }
    }

    /// The fields that make a row.
    pub fn row(&self) -> &[Field] {
        &self.fields[..self.fields.partition_point(|field| !matches!(field.role, Role::Label | Role::Weight))]
    }

    pub fn labels(&self) -> Option<&[String]> {
        self.fields.iter().find(|field| field.role == Role::Label).map(|field| &field.levels[..])
    }

    /// The levels of the row's columns, as a model holds them.
    pub fn levels(&self) -> BTreeMap<String, Vec<String>> {
        let known = |field: &Field| Some((field.name.clone(), field.levels[..field.known?].to_vec()));
        self.row().iter().filter_map(known).collect()
    }

    /// The position in a file of each field.
    pub fn find(&self, input: &Input, reader: &Reader) -> Result<Vec<usize>> {
        let names = self.fields.iter().map(|field| field.name.as_str());
        let positions = reader.find_all(names).map_err(|error| input.blame(error))?;
        let mut seen = HashSet::new();
        match positions.iter().find(|&&position| !seen.insert(position)) {
            Some(&twice) => {
                let name = quoted(&reader.columns()[twice].name);
                Err(input.blame(format!("column {name} is asked for twice; give each column one role")))
            }
            None => Ok(positions),
        }
    }

    /// Visits the rows of an input, with the text of the `copied` columns.
    pub fn read<'a>(
        &mut self,
        input: &'a Input,
        reader: Reader,
        copied: Vec<usize>,
        mut visit: impl FnMut(&Self, Chunk<'a>) -> Result<()>,
    ) -> Result<()> {
        let plan: Vec<(usize, bool)> = (self.find(input, &reader)?.into_iter().zip(&self.fields))
            .map(|(position, field)| (position, field.is_read_as_levels(&reader.columns()[position])))
            .collect();
        let select = |selection, (field, &(position, as_levels)): (&Field, _)| {
            field.select(selection, position, as_levels)
        };
        let mut batches =
            reader.select(self.fields.iter().zip(&plan).fold(Selection::new(), select).verbatim(copied));
        while let Some(batch) = batches.next() {
            let mut batch = batch.map_err(|error| input.blame(error))?;
            let mut last = |role| {
                self.fields.iter().position(|field| field.role == role).map(|at| batch.remove_column(at))
            };
            let (weights, mut labels) = (last(Role::Weight), last(Role::Label));
            let (width, mut values) = (batch.width(), batch.take_values());
            for (at, (field, &(position, as_levels))) in self.fields.iter_mut().zip(&plan).enumerate() {
                let (cells, stride) = match (field.role, &mut labels) {
                    (Role::Number | Role::Weight, _) => continue,
                    (Role::Label, Some(labels)) => (&mut labels[..], 1),
                    _ => (&mut values[at..], width),
                };

                let cell = |(row, &cell)| if counts(&weights, row) { cell } else { f64::NAN };
                let mut column: Vec<f64> = cells.iter().step_by(stride).enumerate().map(cell).collect();
                field.encode(&mut column, as_levels.then(|| batches.levels(position))).map_err(
                    |(row, fault)| {
                        input.blame(format!("{}, column {}: {fault}", batch.place(row), quoted(&field.name)))
                    },
                )?;
                cells.iter_mut().step_by(stride).zip(column).for_each(|(cell, level)| *cell = level);
            }
            let known = |label: f64| (!label.is_nan()).then_some(label as usize);
            let labels = labels.map(|labels| labels.into_iter().map(known).collect());
            let cells = Cells { values, width, labels, weights, is_relative: self.is_relative };
            visit(self, Chunk { cells, batch, input })?;
        }
        Ok(())
    }

    /// A notice for each column in which levels were met that the model does not know.
    pub fn unseen(&self) -> impl Iterator<Item = String> {
        self.row().iter().filter(|field| !field.unseen().is_empty()).map(|field| {
            let (name, levels) =
                (quoted(&field.name), list(field.unseen().iter().map(|level| quoted(level))));
            format!("column {name} has levels that the model has not seen, which count as missing: {levels}")
        })
    }

    /// A notice for each column with levels that may be misspelt.
    pub fn look_alikes(&self) -> impl Iterator<Item = String> {
        self.fields.iter().filter_map(|field| {
            let ([first, second], name) = (field.look_alikes()?.map(quoted), quoted(&field.name));
            Some(format!("column {name} has both {first} and {second}, which count as different"))
        })
    }

    /// An error of the libraries, with names for its numbers. `place` finds a row.
    pub fn explain(&self, error: em_core::Error, place: impl FnOnce(usize) -> String) -> Error {
        use em_core::Error::{Cell, Column, EmptyColumn, Impossible, Weight};
        let name = |column: usize| quoted(&self.fields[column].name);
        let shown = |value: f64| match value.abs() {
            size if size.is_nan() => "a missing cell".into(),
            1e16.. => format!("{value:e}"),
            _ => value.to_string(),
        };
        match error {
            Cell { column, .. } if self.fields[column].role == Role::Level => {
                let n = self.fields[column].levels.len();
                anyhow!("column {} has {n} distinct values, too many for a model; leave it out", name(column))
            }
            Cell { row, column, value, expected } => anyhow!(
                "{}, column {}: expected {expected}, found {}; correct or remove it",
                place(row),
                name(column),
                shown(value)
            ),
            Weight { row, value } => anyhow!(
                "{}, column {}: a weight must be a finite number of at least 0, not {}; correct it",
                place(row),
                name(self.fields.len() - 1),
                shown(value)
            ),
            Impossible { row } => {
                anyhow!(
                    "{}: every component gives this row a probability of 0; correct or remove it",
                    place(row)
                )
            }
            EmptyColumn { column } => anyhow!("column {} has only missing cells; leave it out", name(column)),
            Column { column, problem } => anyhow!("column {} {problem}", name(column)),
            other => anyhow!("{other}"),
        }
    }
}
