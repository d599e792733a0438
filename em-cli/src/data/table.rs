//! The data of a fit: in memory if it fits, and otherwise read again at each pass.

use std::hash::Hasher;

use anyhow::{Error, Result, anyhow, bail};
use em_core::{Dataset, OwnedRows, Pieces, Real, Source};
use em_families::{AnyComponent, Schema};
use serde_json::json;
use twox_hash::XxHash64;

use super::memory::{Guarded, room_for_rows};
use super::read::counts;
use super::{Chunk, Input, find, read};
use crate::args::refused;

/// Files that have been read through once, so that their size and their levels are known.
pub struct Table {
    pub inputs: Vec<Input>,
    pub schema: Schema,
    pub n_rows: usize,
    pub is_streamed: bool,
}

/// Visits the rows of several inputs, with the number of each chunk's first row.
fn scan(
    schema: &mut Schema,
    inputs: &[Input],
    mut visit: impl FnMut(usize, Chunk) -> Result<()>,
) -> Result<()> {
    let mut next = 0;
    for input in inputs {
        read(schema, input, input.open()?, None, |_, chunk| {
            let first = next;
            next += chunk.cells.n_rows();
            visit(first, chunk)
        })?;
    }
    Ok(())
}

impl Table {
    /// Reads the inputs. Their rows come back too if they fit in `memory`, or else in what is available.
    pub fn read(
        inputs: Vec<Input>,
        mut schema: Schema,
        memory: Option<u64>,
    ) -> Result<(Self, Option<OwnedRows>)> {
        // A wrong name in the last file should not wait for the others to be read.
        inputs.iter().skip(1).try_for_each(|input| find(&schema, input, &input.open()?).map(drop))?;
        // Beside its cells, a row may have a label and a place in the order of missing cells.
        let row_bytes = size_of::<f64>() * (schema.columns.len() + 1);
        let (mut n_rows, mut room, mut held) = (0, None, Some(OwnedRows::default()));
        scan(&mut schema, &inputs, |first, chunk| {
            n_rows = first + chunk.cells.n_rows();
            // The room is measured once the reader's threads have taken their share of the address space.
            let room = *room.get_or_insert_with(|| room_for_rows(memory));
            held.take_if(|_| (n_rows * row_bytes) as u64 > room);
            if let Some(held) = &mut held {
                held.extend(&chunk.cells, 0..chunk.cells.n_rows());
            }
            Ok(())
        })?;

        let is_streamed = held.is_none();
        // With no rows there is no width to pack them by.
        held.take_if(|_| n_rows == 0);
        for (at, column) in schema.columns.iter_mut().enumerate() {
            let Some(numbers) = column.settle().map_err(|refusal| refused(&refusal, |_| String::new()))?
            else {
                continue;
            };
            if let Some(cells) = &mut held {
                if at < cells.width {
                    let column = cells.values[at..].iter_mut().step_by(cells.width);
                    column.filter(|cell| !cell.is_nan()).for_each(|cell| *cell = numbers[*cell as usize]);
                } else {
                    cells
                        .labels
                        .iter_mut()
                        .flatten()
                        .flatten()
                        .for_each(|label| *label = numbers[*label] as usize);
                }
            }
        }
        Ok((Self { inputs, schema, n_rows, is_streamed }, held))
    }

    /// Reads the inputs again.
    fn scan(&self, visit: impl FnMut(usize, Chunk) -> Result<()>) -> Result<()> {
        scan(&mut self.schema.clone(), &self.inputs, visit)
    }

    /// What the driver runs its passes on, in precision `F`. `held` is what [`read`](Self::read) returned.
    pub fn source<F: Real>(
        &self,
        held: Option<OwnedRows>,
    ) -> em_core::Result<Box<dyn Source<AnyComponent> + '_>> {
        Ok(Box::new(Guarded {
            source: Packed(self, held.map(|held| held.cast::<F>().pack()).transpose()?),
            rows: self.n_rows,
            columns: self.schema.columns.len(),
        }))
    }

    /// All rows that count, or about `most` of them taken at random: of those `held`, or else from the inputs.
    pub fn gather(&self, held: Option<&OwnedRows>, most: usize) -> Result<OwnedRows> {
        let (mut gathered, mut rows) = (OwnedRows::default(), 0_u64..);
        let bar = most as f64 / self.n_rows as f64 * u64::MAX as f64;
        let mut take = |cells: &OwnedRows| {
            for (row, number) in (0..cells.n_rows()).zip(&mut rows) {
                if counts(&cells.weights, row) && XxHash64::oneshot(0, &number.to_le_bytes()) as f64 <= bar {
                    gathered.extend(cells, row..row + 1);
                }
            }
        };
        match held {
            Some(held) => take(held),
            None => self.scan(|_, chunk| {
                take(&chunk.cells);
                Ok(())
            })?,
        }
        Ok(gathered)
    }

    /// A hash of every cell that is read, and of what the cells stand for. It is the same on any machine.
    pub fn fingerprint(&self) -> Result<u64> {
        let mut hasher = XxHash64::with_seed(0);
        for column in &self.schema.columns {
            hasher.write(json!([column.name, column.role, column.levels()]).to_string().as_bytes());
        }
        self.scan(|_, Chunk { cells, .. }| {
            for (row, values) in cells.values.chunks(cells.width).enumerate() {
                let weight = cells.weights.as_ref().map(|weights| weights[row]);
                let label =
                    cells.labels.as_ref().map(|labels| labels[row].map_or(-1.0, |label| label as f64));
                values.iter().chain(&weight).chain(&label).for_each(|x| hasher.write(&x.to_le_bytes()));
            }
            Ok(())
        })?;
        Ok(hasher.finish())
    }

    /// An error of the libraries, with the file, line and column that it is about.
    pub fn explain(&self, error: em_core::Error) -> Error {
        refused(&self.schema.explain(&error), |row| {
            let mut place = format!("data row {}", row + 1);
            let _stopped = self.scan(|first, chunk| {
                if row < first + chunk.cells.n_rows() {
                    place = chunk.place(row - first);
                    bail!("found");
                }
                Ok(())
            });
            place
        })
    }
}

/// A table with its rows, unless it is streamed.
struct Packed<'a, F>(&'a Table, Option<Dataset<F>>);

impl<F: Real> Pieces for Packed<'_, F> {
    type Real = F;

    fn only_piece(&self) -> Option<&Dataset<F>> {
        self.1.as_ref()
    }

    fn for_each(&self, visit: &mut dyn FnMut(&Dataset<F>) -> em_core::Result<()>) -> em_core::Result<()> {
        if let Some(held) = &self.1 {
            return visit(held);
        }
        let scanned = self.0.scan(|first, Chunk { cells, batch, .. }| {
            drop(batch);
            let piece = cells.cast().pack().map_err(|error| error.map_row(|row| first + row));
            piece.and_then(|piece| visit(&piece.starting_at(first))).map_err(|error| anyhow!(error))
        });
        // The driver recovers from some of its own errors, so it gets them back as they were.
        scanned.map_err(|error| error.downcast().unwrap_or_else(|other| em_core::Error::Source(other.into())))
    }
}
