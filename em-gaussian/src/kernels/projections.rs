//! The two products of factor analysers: rows onto their factors, and columns with the factors.
//!
//! A block of wide rows outgrows the caches, so every component has its turn at one chunk of columns before the next.

use std::ops::Range;

use em_core::simd::{Lookahead, Scratch, Simd, SimdBase, SimdFloat, Vector, load, splat, store};
use em_core::{Block, Real, for_tiles, vectorized};

use super::tiles::{PANEL, combine, tile_len};
use crate::Normal;

/// The columns of a chunk.
const CHUNK: usize = 64;
/// The usual length of a tile: four vectors of four lanes.
const TILE: usize = 16;

fn chunks(d: usize) -> impl Iterator<Item = Range<usize>> {
    (0..d).step_by(CHUNK).map(move |first| first..d.min(first + CHUNK))
}

/// Fetches the chunk after these `columns`, in so many `steps`.
fn next_chunk<'a, F: Real>(rows: &Block<'a, F>, columns: &Range<usize>, steps: usize) -> Lookahead<'a, F> {
    let cells = rows.select(columns.clone()).cells();
    Lookahead::new(cells, cells.len(), steps)
}

/// The columns of a `matrix` of so many `rows`, in panels as [`combine`] reads them.
pub fn pack_panels<F: Real>(matrix: &[F], rows: usize) -> Vec<F> {
    let mut panels = vec![F::zero(); matrix.len().next_multiple_of(PANEL * rows.max(1))];
    for (at, column) in matrix.chunks(rows.max(1)).enumerate() {
        let places = panels[at / PANEL * PANEL * rows + at % PANEL..].iter_mut().step_by(PANEL);
        places.zip(column).for_each(|(place, &entry)| *place = entry);
    }
    panels
}

/// With t = x − μ of a `diagonal` Gaussian, adds to `out` a column of each row's Σ t² / variance, and then one of
/// Pᵀ t for each column of the matrix P in `panels`.
pub struct Projection<'a, F> {
    pub diagonal: &'a Normal,
    pub panels: &'a [F],
    pub out: &'a mut [F],
}

pub fn project<F: Real>(rows: &Block<F>, all: &mut [Projection<F>]) {
    let mut tile = Scratch::new(tile_len::<F>(CHUNK));
    for columns in chunks(rows.n_columns()) {
        let mut ahead = next_chunk(rows, &columns, all.len() * rows.n_rows().div_ceil(TILE));
        for own in &mut *all {
            vectorized!(simd => own.add(simd, rows, columns.clone(), &mut tile, &mut ahead));
        }
    }
}

impl<F: Real> Projection<'_, F> {
    #[inline(always)]
    fn add<S: Simd>(
        &mut self,
        simd: S,
        rows: &Block<F>,
        columns: Range<usize>,
        tile: &mut [F],
        ahead: &mut Lookahead<F>,
    ) {
        let (n, d, lanes) = (rows.n_rows(), rows.n_columns(), Vector::<F, S>::LEN);
        let (chunk, panels) = (rows.select(columns.clone()), &self.panels[columns.start * PANEL..]);
        let means: &[F] = &self.diagonal.mean.get()[columns.clone()];
        let precisions: &[F] = &self.diagonal.precision.get()[columns];
        let (squares, products) = self.out.split_at_mut(n);
        for_tiles!(n, lanes, 4, |at, N| {
            ahead.step();
            let tile = &mut tile[..means.len() * N * lanes];
            let mut totals = load::<N, F, S>(simd, &squares[at..]);
            let columns = chunk.columns().zip(tile.chunks_exact_mut(N * lanes));
            for ((column, centred), (&mean, &precision)) in columns.zip(means.iter().zip(precisions)) {
                let mut t = load::<N, F, S>(simd, &column[at..]);
                for v in 0..N {
                    t[v] -= mean;
                    totals[v] = (t[v] * precision).mul_add(t[v], totals[v]);
                }
                store::<N, F, S>(t, centred);
            }
            store::<N, F, S>(totals, &mut squares[at..]);
            for (panel, products) in panels.chunks(d * PANEL).zip(products.chunks_exact_mut(PANEL * n)) {
                let parts = combine::<N, PANEL, F, S>(simd, [F::zero(); PANEL], tile, panel);
                for (i, part) in parts.iter().enumerate() {
                    let mut sums = load::<N, F, S>(simd, &products[i * n + at..]);
                    for v in 0..N {
                        sums[v] += part[v];
                    }
                    store::<N, F, S>(sums, &mut products[i * n + at..]);
                }
            }
        });
    }
}

/// With t = x − `means` on the `chosen` rows, adds to `sums` Σ w t, Σ w t², and then Σ v t for each further column v
/// in `panels`. Their first is w.
pub struct Cross<'a, F> {
    pub means: &'a [F],
    pub chosen: Vec<usize>,
    pub panels: Vec<F>,
    pub sums: &'a mut [f64],
}

pub fn cross<F: Real>(rows: &Block<F>, all: &mut [Cross<F>]) {
    let mut tile = Scratch::new(tile_len::<F>(rows.n_rows() + 1));
    for columns in chunks(rows.n_columns()) {
        let mut ahead = next_chunk(rows, &columns, all.len() * CHUNK / TILE);
        for own in &mut *all {
            vectorized!(simd => own.add(simd, rows, columns.clone(), &mut tile, &mut ahead));
        }
    }
}

impl<F: Real> Cross<'_, F> {
    /// Here lanes run across columns, since a component has few of a block's rows.
    #[inline(always)]
    fn add<S: Simd>(
        &mut self,
        simd: S,
        rows: &Block<F>,
        columns: Range<usize>,
        tile: &mut [F],
        ahead: &mut Lookahead<F>,
    ) {
        let (n, d, lanes) = (rows.n_rows(), rows.n_columns(), Vector::<F, S>::LEN);
        for_tiles!(columns.len(), lanes, 4, |at, N| {
            ahead.step();
            let (first, width) = (columns.start + at, (columns.len() - at).min(N * lanes));
            let (tile, spare) = tile.split_at_mut(self.chosen.len() * N * lanes);
            let (cells, means) = (&rows.cells()[first * n..], &self.means[first..][..width]);
            for (centred, &row) in tile.chunks_exact_mut(N * lanes).zip(&self.chosen) {
                for j in 0..N * lanes {
                    centred[j] = if j < width { cells[j * n + row] - means[j] } else { F::zero() };
                }
            }
            let mut squares = [splat(simd, F::zero()); N];
            for (centred, weights) in tile.chunks_exact(N * lanes).zip(self.panels.as_chunks::<PANEL>().0) {
                let t = load::<N, F, S>(simd, centred);
                for v in 0..N {
                    squares[v] = (t[v] * weights[0]).mul_add(t[v], squares[v]);
                }
            }
            let mut outputs = self.sums.chunks_exact_mut(d).map(|sums| &mut sums[first..][..width]);
            let (firsts, seconds) = (outputs.next(), outputs.next());
            add_lanes::<N, F, S>(squares, spare, seconds);
            let mut outputs = firsts.into_iter().chain(outputs);
            for panel in self.panels.chunks_exact(PANEL * self.chosen.len()) {
                for totals in combine::<N, PANEL, F, S>(simd, [F::zero(); PANEL], tile, panel) {
                    add_lanes::<N, F, S>(totals, spare, outputs.next());
                }
            }
        });
    }
}

#[inline(always)]
fn add_lanes<const N: usize, F: Real, S: Simd>(
    totals: [Vector<F, S>; N],
    spare: &mut [F],
    sums: Option<&mut [f64]>,
) {
    store::<N, F, S>(totals, spare);
    let (Some(sums), totals) = (sums, &spare[..N * Vector::<F, S>::LEN]) else { return };
    // Only a length that is known here makes vector code.
    if sums.len() == totals.len() {
        for j in 0..totals.len() {
            sums[j] += totals[j].wide();
        }
    } else {
        sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum += total.wide());
    }
}
