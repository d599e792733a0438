//! The cells of a dataset: blocks of rows, each column by column.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::groups::Groups;
use super::{BLOCK_ROWS, Memo, Rows, padded};
use crate::random::mix;
use crate::simd::Aligned;
use crate::{Real, Result};

/// The least cells that a thread takes.
const SHARE: usize = 1 << 16;

pub(super) struct Packed<F> {
    pub cells: Aligned<F>,
    pub n_rows: usize,
    pub n_columns: usize,
    /// Whether each block has a missing cell, and what components have derived from it.
    pub blocks: Vec<(bool, Memo)>,
    /// The caller's number for each row, unless it is the row's own.
    pub order: Option<Vec<usize>>,
    pub groups: OnceLock<Result<Groups<F>, usize>>,
}

impl<F: Real> Packed<F> {
    /// A copy of all `rows`, or of those that are `kept`.
    pub fn copied(rows: &Rows<F>, kept: Option<Vec<usize>>) -> Result<Self> {
        let shape = [kept.as_ref().map_or(rows.n_rows(), Vec::len), rows.n_columns()];
        Self::filled(Aligned::zeros(padded::<F>(shape[0]) * shape[1]), shape, kept, |chosen, block| {
            rows.pack(chosen, block)
        })
    }

    /// The same in the memory of `cells`, which lie row after row. Each block takes the place of its own rows.
    pub fn in_place(mut cells: Vec<F>, d: usize, kept: Option<Vec<usize>>) -> Result<Self> {
        let n_rows = kept.as_ref().map_or(cells.len() / d, Vec::len);
        kept.iter()
            .flatten()
            .enumerate()
            .for_each(|(at, row)| cells.copy_within(row * d..(row + 1) * d, at * d));
        Self::filled(Aligned::resized(cells, padded::<F>(n_rows) * d), [n_rows, d], kept, |chosen, block| {
            let (own, all) = (block.to_vec(), Vec::from_iter(0..chosen.len()));
            Rows::row_major(&own, d).pack(&all, block).map_err(|error| error.map_row(|at| chosen[at]))
        })
    }

    /// Has `fill` write each block, given the caller's numbers of its rows, and tell whether a cell is missing.
    fn filled(
        mut cells: Aligned<F>,
        [n_rows, n_columns]: [usize; 2],
        order: Option<Vec<usize>>,
        fill: impl Fn(&[usize], &mut [F]) -> Result<bool> + Sync,
    ) -> Result<Self> {
        let block_len = BLOCK_ROWS * n_columns.max(1);
        let pack = |(index, block): (usize, &mut [F])| {
            let chosen: Vec<usize> =
                rows_of(index, n_rows).map(|row| order.as_ref().map_or(row, |order| order[row])).collect();
            Ok((fill(&chosen, block)?, Memo::default()))
        };
        let blocks: Vec<Result<_>> = cells
            .par_chunks_mut(block_len)
            .enumerate()
            .with_min_len(SHARE / block_len + 1)
            .map(pack)
            .collect();
        let blocks = blocks.into_iter().collect::<Result<_>>()?;
        let mut packed = Self { cells, n_rows, n_columns, blocks, order, groups: OnceLock::new() };
        if packed.blocks.iter().any(|block| block.0) {
            packed.sort_by_missing_cells();
        }
        Ok(packed)
    }

    /// Sorts the rows by their number of missing cells, and so that those that miss the same cells are adjacent.
    fn sort_by_missing_cells(&mut self) {
        let d = self.n_columns;
        let mut keys = vec![(Gaps::default(), 0); self.n_rows];
        let blocks = keys.par_chunks_mut(BLOCK_ROWS).zip(self.cells.par_chunks(BLOCK_ROWS * d)).enumerate();
        blocks.with_min_len(SHARE / (BLOCK_ROWS * d) + 1).for_each(|(index, (keys, block))| {
            keys.iter_mut().zip(index * BLOCK_ROWS..).for_each(|(key, row)| key.1 = row);
            for (column, cells) in block.chunks_exact(block.len() / d).enumerate() {
                keys.iter_mut().zip(cells).filter(|(_, x)| x.is_nan()).for_each(|(key, _)| key.0.add(column));
            }
        });
        keys.par_sort_unstable();
        for (block, keys) in self.blocks.iter_mut().zip(keys.chunks(BLOCK_ROWS)) {
            block.0 = keys.iter().any(|key| key.0 != Gaps::default());
        }
        let mut rows: Vec<usize> = keys.into_iter().map(|(_, row)| row).collect();
        rows.shrink_to_fit();

        // A column at a time, so that there is no second copy of the rows.
        let mut sorted = Vec::new();
        for column in 0..d {
            rows.par_iter()
                .with_min_len(SHARE)
                .map(|&row| self.cell(row, column))
                .collect_into_vec(&mut sorted);
            for (block, own) in self.cells.chunks_mut(BLOCK_ROWS * d).zip(sorted.chunks(BLOCK_ROWS)) {
                let len = block.len() / d;
                let (cells, padding) = block[column * len..][..len].split_at_mut(own.len());
                cells.copy_from_slice(own);
                padding.fill(own[own.len() - 1]);
            }
        }
        if let Some(order) = &self.order {
            rows.iter_mut().for_each(|row| *row = order[*row]);
        }
        self.order = Some(rows);
    }

    /// Where a row's first cell lies, and how far apart its cells are.
    #[inline]
    fn place(&self, row: usize) -> (usize, usize) {
        let first = row - row % BLOCK_ROWS;
        (first * self.n_columns + row % BLOCK_ROWS, padded::<F>(self.n_rows - first).min(BLOCK_ROWS))
    }

    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> F {
        let (first, step) = self.place(row);
        self.cells[first + column * step]
    }

    /// Some of the rows, in the order given.
    pub fn subset(&self, rows: &[usize]) -> Self {
        let n_columns = self.n_columns;
        let mut cells = Aligned::zeros(padded::<F>(rows.len()) * n_columns);
        let pack = |(block, rows): (&mut [F], &[usize])| {
            let len = padded::<F>(rows.len());
            let place = |at: usize| self.place(rows[at.min(rows.len() - 1)]);
            let (places, cells): (Vec<_>, &[F]) = ((0..len).map(place).collect(), &self.cells);
            for (column, out) in block.chunks_exact_mut(len).enumerate() {
                out.iter_mut()
                    .zip(&places)
                    .for_each(|(out, (first, step))| *out = cells[first + column * step]);
            }
            (rows.iter().any(|row| self.blocks[row / BLOCK_ROWS].0), Memo::default())
        };
        let blocks =
            cells.chunks_mut(BLOCK_ROWS * n_columns).zip(rows.chunks(BLOCK_ROWS)).map(pack).collect();
        Self { cells, n_rows: rows.len(), n_columns, blocks, order: None, groups: OnceLock::new() }
    }
}

/// Those of so many rows that a block holds.
pub(super) fn rows_of(index: usize, n_rows: usize) -> Range<usize> {
    index * BLOCK_ROWS..n_rows.min((index + 1) * BLOCK_ROWS)
}

/// The missing cells of a row: their number, and a hash of their columns.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Gaps {
    count: u32,
    hash: u64,
}

impl Gaps {
    fn add(&mut self, column: usize) {
        *self = Self { count: self.count + 1, hash: mix(self.hash ^ (column as u64 + 1)) };
    }
}
