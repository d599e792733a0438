//! Some rows of a block for each component, gathered into short blocks and evaluated there.

use em_core::simd::Scratch;
use em_core::{BLOCK_ROWS, Block, MixtureComponent, Real};

use super::Analyser;
use super::projected::Projected;

/// The rows of each component that has any.
pub struct Shortlist<F: Real> {
    parts: Vec<Part<F>>,
    /// The short blocks, one after another.
    cells: Scratch<F>,
}

struct Part<F: Real> {
    component: usize,
    rows: Vec<usize>,
    /// Where its block starts in `cells`.
    first: usize,
    projected: Projected<F>,
}

/// The rows of all the short blocks that these `lists` would fill.
pub fn padded_rows<F: Real>(lists: &[Vec<usize>]) -> usize {
    lists.iter().map(|list| Block::<F>::padded_len(list.len())).sum()
}

impl<F: Real> Shortlist<F> {
    /// Writes to `out` each component's log-densities of the rows in its list.
    pub fn evaluate(all: &[&Analyser], rows: &Block<F>, lists: Vec<Vec<usize>>, out: &mut [F]) -> Self {
        let (cells, mut first, mut parts) = (gather(rows, &lists), 0, Vec::new());
        for (component, list) in lists.into_iter().enumerate().filter(|(_, list)| !list.is_empty()) {
            let (own, mut densities) = (&all[component..=component], [F::zero(); BLOCK_ROWS]);
            let block = short_block(&cells[first..], list.len(), rows.n_columns());
            let projected = Projected::new(own, &block);
            projected.log_densities(own, &mut densities);
            for (row, density) in list.iter().zip(densities) {
                out[component * rows.n_rows() + row] = density;
            }
            parts.push(Part { component, rows: list, first, projected });
            first += block.cells().len();
        }
        Self { parts, cells }
    }

    /// Adds the statistics of the listed rows, given each component's `weights` on the whole block.
    pub fn accumulate(&self, all: &[&Analyser], weights: &[F], sums: &mut [f64]) {
        let (n, width) = (weights.len() / all.len(), all[0].n_statistics());
        for &Part { component, ref rows, first, ref projected } in &self.parts {
            let block = short_block(&self.cells[first..], rows.len(), all[0].n_columns());
            let mut own = [F::zero(); BLOCK_ROWS];
            own.iter_mut().zip(rows).for_each(|(own, row)| *own = weights[component * n + row]);
            projected.accumulate(&all[component..=component], &block, &own, &mut sums[component * width..]);
        }
    }
}

fn short_block<F: Real>(cells: &[F], rows: usize, columns: usize) -> Block<'_, F> {
    let len = Block::<F>::padded_len(rows);
    Block::from_columns(&cells[..len * columns], len)
}

/// A block for each list. All take their turn at a few columns, while those are in the cache.
fn gather<F: Real>(rows: &Block<F>, lists: &[Vec<usize>]) -> Scratch<F> {
    const COLUMNS: usize = 8;
    const { assert!(BLOCK_ROWS == 1 << u8::BITS) };
    let (n, d) = (rows.n_rows(), rows.n_columns());
    let mut cells = Scratch::new(padded_rows::<F>(lists) * d);
    let padded = |list: &Vec<usize>| -> Vec<u8> {
        list.iter().cycle().take(Block::<F>::padded_len(list.len())).map(|&row| row as u8).collect()
    };
    let lists: Vec<Vec<u8>> = lists.iter().filter(|list| !list.is_empty()).map(padded).collect();
    // A byte cannot index past a whole block's column, so no row needs a check.
    let mut columns = [[F::zero(); BLOCK_ROWS]; COLUMNS];
    for (first, chunk) in (0..).step_by(COLUMNS).zip(rows.cells().chunks(COLUMNS * n)) {
        columns.iter_mut().zip(chunk.chunks_exact(n)).for_each(|(out, own)| out[..n].copy_from_slice(own));
        let mut rest = &mut cells[..];
        for list in &lists {
            let block = rest.split_off_mut(..list.len() * d).expect("there is room for each");
            for (out, column) in block[first * list.len()..].chunks_exact_mut(list.len()).zip(&columns) {
                for (out, rows) in out.as_chunks_mut::<8>().0.iter_mut().zip(list.as_chunks::<8>().0) {
                    *out = rows.map(|row| column[usize::from(row)]);
                }
            }
        }
    }
    cells
}
