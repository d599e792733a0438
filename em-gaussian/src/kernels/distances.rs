//! Squared Mahalanobis distances q, written as offset + factor × q.

use em_core::simd::{Simd, SimdBase, SimdFloat, Vector, load, splat, store, with_scratch};
use em_core::{Block, Real, for_tiles, vectorized};
use nalgebra::DMatrix;

use super::tiles::{PANEL, combine, tile_len};
use crate::{Covariance, Normal};

/// The short panel comes first, where the rows of the triangle are shortest.
pub fn first_panel(d: usize) -> usize {
    (d + PANEL - 1) % PANEL + 1
}

/// The lower triangle `whitening` in the order that the kernel reads: a panel of rows at a time,
/// column by column.
pub fn pack_whitening(whitening: &DMatrix<f64>) -> Vec<f64> {
    let d = whitening.nrows();
    let mut packed = Vec::with_capacity(d * (d + PANEL) / 2 + PANEL);
    for end in (first_panel(d)..=d).step_by(PANEL) {
        for column in 0..end {
            packed.extend((end.saturating_sub(PANEL)..end).map(|row| whitening[(row, column)]));
        }
    }
    packed
}

pub fn distances<F: Real>(normal: &Normal, rows: &Block<F>, [offset, factor]: [f64; 2], out: &mut [F]) {
    let (d, line) = (rows.n_columns(), [F::of(offset), F::of(factor)]);
    match (&normal.covariance, first_panel(d)) {
        _ if d == 0 => out.fill(line[0]),
        (Covariance::Full(_), 1) => full::<1, F>(normal, rows, line, out),
        (Covariance::Full(_), 2) => full::<2, F>(normal, rows, line, out),
        (Covariance::Full(_), _) => full::<3, F>(normal, rows, line, out),
        _ => vectorized!(simd => diagonal_with(simd, normal, rows, line, out)),
    }
}

fn full<const FIRST: usize, F: Real>(normal: &Normal, rows: &Block<F>, line: [F; 2], out: &mut [F]) {
    if rows.n_columns() == FIRST {
        return vectorized!(simd => narrow_with::<FIRST, F, _>(simd, normal, rows, line, out));
    }
    with_scratch(
        tile_len::<F>(rows.n_columns()),
        |tile| vectorized!(simd => full_with::<FIRST, F, _>(simd, normal, rows, line, tile, out)),
    );
}

/// A row that is one panel wide needs no memory but registers.
#[inline(always)]
fn narrow_with<const D: usize, F: Real, S: Simd>(
    simd: S,
    normal: &Normal,
    rows: &Block<F>,
    [offset, factor]: [F; 2],
    out: &mut [F],
) {
    let (lanes, n) = (Vector::<F, S>::LEN, rows.n_rows());
    let mean: [F; D] = std::array::from_fn(|j| normal.mean.get()[j]);
    let whitening: [[F; D]; D] =
        std::array::from_fn(|j| std::array::from_fn(|i| normal.precision.get()[j * D + i]));
    let columns: [&[F]; D] = std::array::from_fn(|j| rows.column(j));
    for_tiles!(n, lanes, 4, |at, N| {
        let zero = splat(simd, F::zero());
        let (mut z, mut q) = ([[zero; N]; D], [splat(simd, offset); N]);
        for j in 0..D {
            let x = load::<N, F, S>(simd, &columns[j][at..]);
            for v in 0..N {
                let t = x[v] - mean[j];
                for i in j..D {
                    z[i][v] = if j == 0 { t * whitening[j][i] } else { t.mul_add(whitening[j][i], z[i][v]) };
                }
                q[v] = (z[j][v] * factor).mul_add(z[j][v], q[v]);
            }
        }
        store::<N, F, S>(q, &mut out[at..]);
    });
}

/// q = |L⁻¹ (x − μ)|², on a tile of centred rows that is copied together.
#[inline(always)]
fn full_with<const FIRST: usize, F: Real, S: Simd>(
    simd: S,
    normal: &Normal,
    rows: &Block<F>,
    [offset, factor]: [F; 2],
    tile: &mut [F],
    out: &mut [F],
) {
    let (lanes, n, d) = (Vector::<F, S>::LEN, rows.n_rows(), rows.n_columns());
    let (mean, (first, rest)) = (normal.mean.get::<F>(), normal.precision.get::<F>().split_at(FIRST * FIRST));
    for_tiles!(n, lanes, 4, |at, N| {
        for (column, (centred, &mean)) in tile.chunks_exact_mut(N * lanes).zip(mean).enumerate() {
            let mut x = load::<N, F, S>(simd, &rows.cells()[column * n + at..]);
            for x in &mut x {
                *x -= mean;
            }
            store::<N, F, S>(x, centred);
        }
        let mut q = [splat(simd, F::zero()); N];
        add_squares::<N, FIRST, F, S>(simd, tile, first, &mut q);
        let (mut end, mut rest) = (FIRST, rest);
        while end < d {
            end += PANEL;
            let panel;
            (panel, rest) = rest.split_at(PANEL * end);
            add_squares::<N, PANEL, F, S>(simd, tile, panel, &mut q);
        }
        for q in &mut q {
            *q = q.mul_add(factor, offset);
        }
        store::<N, F, S>(q, &mut out[at..]);
    });
}

/// Adds to `q` the squares of `ROWS` rows of L⁻¹ times the tile.
#[inline(always)]
fn add_squares<const N: usize, const ROWS: usize, F: Real, S: Simd>(
    simd: S,
    tile: &[F],
    panel: &[F],
    q: &mut [Vector<F, S>; N],
) {
    for z in combine::<N, ROWS, F, S>(simd, tile, panel) {
        for v in 0..N {
            q[v] = z[v].mul_add(z[v], q[v]);
        }
    }
}

#[inline(always)]
fn diagonal_with<F: Real, S: Simd>(
    simd: S,
    normal: &Normal,
    rows: &Block<F>,
    [offset, factor]: [F; 2],
    out: &mut [F],
) {
    let (n, mean, precision) = (rows.n_rows(), normal.mean.get::<F>(), normal.precision.get::<F>());
    for_tiles!(n, Vector::<F, S>::LEN, 8, |at, N| {
        let mut q = [splat(simd, offset); N];
        for (column, (&mean, &precision)) in mean.iter().zip(precision).enumerate() {
            let x = load::<N, F, S>(simd, &rows.cells()[column * n + at..]);
            for v in 0..N {
                let t = x[v] - mean;
                q[v] = t.mul_add(t * (precision * factor), q[v]);
            }
        }
        store::<N, F, S>(q, &mut out[at..]);
    });
}
