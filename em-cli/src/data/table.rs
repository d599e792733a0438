//! The data of a fit: in memory if it fits, and otherwise read again at each pass.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Error, Result, anyhow, bail, ensure};
use em_core::{Dataset, Pieces, Real, Source};
use em_families::{AnyComponent, Schema};

use super::memory::room_for_rows;
use super::read::counts;
use super::{Chunk, Input, OwnedRows, find, read};
use crate::args::refused;

/// Chunks in memory are joined into pieces of at least so many cells and rows, to keep many threads busy.
const PIECE_CELLS: usize = 1 << 19;
const PIECE_ROWS: usize = 1 << 13;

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
) -> Result<usize> {
    let mut next = 0;
    for input in inputs {
        read(schema, input, input.open()?, Vec::new(), |_, chunk| {
            let first = next;
            next += chunk.cells.n_rows();
            visit(first, chunk)
        })?;
    }
    Ok(next)
}

impl Table {
    /// Reads the inputs. Their rows come back too if they fit in `memory`, or else in what is available.
    pub fn read(
        inputs: Vec<Input>,
        mut schema: Schema,
        memory: Option<u64>,
    ) -> Result<(Self, Vec<OwnedRows>)> {
        // A wrong name in the last file should not wait for the others to be read.
        inputs.iter().skip(1).try_for_each(|input| find(&schema, input, &input.open()?).map(drop))?;
        // Beside its cells, a row may have a label and a place in the order of missing cells.
        let row_bytes = size_of::<f64>() * (schema.columns.len() + 1);
        let (mut room, mut held) = (None, Some(Vec::new()));
        let n_rows = scan(&mut schema, &inputs, |first, chunk| {
            // The room is measured once the reader's threads have taken their share of the address space.
            let room = *room.get_or_insert_with(|| room_for_rows(memory));
            held.take_if(|_| ((first + chunk.cells.n_rows()) * row_bytes) as u64 > room);
            if let Some(held) = &mut held {
                held.push(chunk.cells);
            }
            Ok(())
        })?;

        let (is_streamed, mut held) = (held.is_none(), held.unwrap_or_default());
        for (at, column) in schema.columns.iter_mut().enumerate() {
            let Some(numbers) = column.settle()? else { continue };
            for cells in &mut held {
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
        let n_rows = scan(&mut self.schema.clone(), &self.inputs, visit)?;
        ensure!(
            n_rows == self.n_rows,
            "the data changed from {} rows to {n_rows} during the fit; fit a copy",
            self.n_rows
        );
        Ok(())
    }

    /// What the driver runs its passes on, in precision `F`. `held` is what [`read`](Self::read) returned.
    pub fn source<F: Real>(&self, held: Vec<OwnedRows>) -> Result<Box<dyn Source<AnyComponent> + '_>> {
        let (mut pieces, mut first, mut held) = (Vec::new(), 0, held.into_iter());
        while let Some(mut piece) = held.next() {
            while (piece.values.len() < PIECE_CELLS || piece.n_rows() < PIECE_ROWS)
                && let Some(more) = held.next()
            {
                piece.extend(&more, 0..more.n_rows());
            }
            pieces.push(pack::<F>(&piece, first).map_err(|error| self.explain(error))?);
            first += piece.n_rows();
        }
        Ok(Box::new(Packed(self, pieces)))
    }

    /// All rows that count, or about `most` of them taken at random.
    pub fn gather(&self, most: usize) -> Result<OwnedRows> {
        let (mut gathered, share) = (OwnedRows::default(), most as f64 / self.n_rows as f64);
        let is_taken = |row: usize| {
            let mut hasher = DefaultHasher::new();
            row.hash(&mut hasher);
            hasher.finish() as f64 <= share * u64::MAX as f64
        };
        self.scan(|first, Chunk { cells, .. }| {
            let taken =
                (0..cells.n_rows()).filter(|&row| counts(&cells.weights, row) && is_taken(first + row));
            taken.for_each(|row| gathered.extend(&cells, row..row + 1));
            Ok(())
        })?;
        Ok(gathered)
    }

    /// A hash of every cell that is read, and of what the cells stand for.
    pub fn fingerprint(&self) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        self.schema.columns.iter().for_each(|column| (&column.name, column.levels()).hash(&mut hasher));
        self.scan(|_, Chunk { cells, .. }| {
            cells
                .values
                .iter()
                .chain(cells.weights.iter().flatten())
                .for_each(|x| x.to_bits().hash(&mut hasher));
            cells.labels.iter().flatten().for_each(|label| label.hash(&mut hasher));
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

fn pack<F: Real>(cells: &OwnedRows, first: usize) -> em_core::Result<Dataset<F>> {
    let narrowed;
    let values = match (&cells.values as &dyn std::any::Any).downcast_ref::<Vec<F>>() {
        Some(values) => values,
        None => {
            narrowed = cells.values.iter().map(|&value| F::of(value)).collect();
            &narrowed
        }
    };
    let piece = Dataset::new(cells.rows_with(values)).map_err(|error| error.map_row(|row| first + row))?;
    Ok(piece.starting_at(first))
}

/// The pieces of a table that are held, which are none if it is streamed.
struct Packed<'a, F>(&'a Table, Vec<Dataset<F>>);

impl<F: Real> Pieces for Packed<'_, F> {
    type Real = F;

    fn for_each(&self, visit: &mut dyn FnMut(&Dataset<F>) -> em_core::Result<()>) -> em_core::Result<()> {
        if !self.0.is_streamed {
            return self.1.iter().try_for_each(visit);
        }
        let scanned = self.0.scan(|first, chunk| {
            let piece = pack(&chunk.cells, first);
            drop(chunk);
            piece.and_then(|piece| visit(&piece)).map_err(|error| anyhow!(error))
        });
        // The driver recovers from some of its own errors, so it gets them back as they were.
        scanned.map_err(|error| error.downcast().unwrap_or_else(|other| em_core::Error::Source(other.into())))
    }
}
