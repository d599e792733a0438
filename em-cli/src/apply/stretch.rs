//! The rows that a model is applied to at once: a few megabytes, or all of them if they come in groups.

use anyhow::Result;
use em_core::{BLOCK_ROWS, OwnedRows, Rows};
use em_families::{Model, Schema};
use em_table::Reader;

use super::OUTPUT_CELLS;
use crate::args::refused;
use crate::data::{Chunk, Input, read};

#[derive(Default)]
pub struct Stretch<'a> {
    pub cells: OwnedRows,
    /// The chunks that they came from, each with its first row.
    chunks: Vec<(usize, Chunk<'a>)>,
}

impl<'a> Stretch<'a> {
    /// Visits the rows of `inputs`, each of which `open` gives a reader and any columns that are copied.
    pub fn each(
        model: &Model,
        schema: &mut Schema,
        inputs: &'a [Input],
        mut open: impl FnMut(&Input) -> Result<(Reader, Option<Vec<usize>>)>,
        mut visit: impl FnMut(Self) -> Result<()>,
    ) -> Result<()> {
        let mut held = Self::default();
        for input in inputs {
            let (reader, copied) = open(input)?;
            read(schema, input, reader, copied, |_, chunk| {
                held.push(chunk);
                if model.mixture.has_groups() { Ok(()) } else { visit(std::mem::take(&mut held)) }
            })?;
        }
        if held.chunks.is_empty() { Ok(()) } else { visit(held) }
    }

    fn push(&mut self, mut chunk: Chunk<'a>) {
        let (first, cells) = (self.cells.n_rows(), std::mem::take(&mut chunk.cells));
        if first == 0 {
            self.cells = cells
        } else {
            self.cells.extend(&cells, 0..cells.n_rows())
        }
        self.chunks.push((first, chunk));
    }

    /// The chunk of a row, and its number there.
    fn find(&self, row: usize) -> (&Chunk<'a>, usize) {
        let (first, chunk) = &self.chunks[self.chunks.partition_point(|own| own.0 <= row) - 1];
        (chunk, row - first)
    }

    /// A cell of a column that is copied.
    pub fn text(&self, row: usize, column: usize) -> &str {
        let (chunk, row) = self.find(row);
        chunk.batch.text(row, column)
    }

    /// The result of a library call on its rows from `first` on, with any error placed in the file.
    pub fn placed<T>(&self, result: em_core::Result<T>, schema: &Schema, first: usize) -> Result<T> {
        let place = |row| {
            let (chunk, row) = self.find(first + row);
            chunk.place(row)
        };
        result.map_err(|error| refused(&schema.explain(&error), place))
    }

    /// Its rows in parts, each with its first row, so that a large k takes no more memory.
    pub fn parts(&self, model: &Model) -> impl Iterator<Item = (usize, Rows<'_, f64>)> {
        let (mixture, width) = (&model.mixture, self.cells.width);
        let rows = if mixture.has_groups() { self.cells.n_rows() } else { OUTPUT_CELLS / mixture.k() };
        let step = rows.max(BLOCK_ROWS);
        let parts = self.cells.values.chunks(step * width).map(move |part| Rows::row_major(part, width));
        (0..).step_by(step).zip(parts)
    }
}
