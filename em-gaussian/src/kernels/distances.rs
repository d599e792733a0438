//! Squared Mahalanobis distances q, written as offset + factor × q.

use em_core::simd::{Simd, SimdBase, SimdFloat, Vector, load, splat, store, with_scratch};
use em_core::{Block, Real, for_tiles, vectorized};
use nalgebra::DMatrix;

use crate::{Covariance, Normal};

/// Rows of L⁻¹ that are multiplied at once: with four vectors of rows, twelve registers of sums.
const PANEL: usize = 3;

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
        tile_len::<F>(rows),
        |tile| vectorized!(simd => full_with::<FIRST, F, _>(simd, normal, rows, line, tile, out)),
    );
}

/// Room for four of the widest vectors of each column.
fn tile_len<F: Real>(rows: &Block<F>) -> usize {
    rows.n_columns() * 4 * 64 / size_of::<F>()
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
    let mut z = [[splat(simd, F::zero()); N]; ROWS];
    for (centred, coefficients) in tile.chunks_exact(N * Vector::<F, S>::LEN).zip(panel.as_chunks::<ROWS>().0)
    {
        let t = load::<N, F, S>(simd, centred);
        for v in 0..N {
            for i in 0..ROWS {
                z[i][v] = t[v].mul_add(coefficients[i], z[i][v]);
            }
        }
    }
    for z in z {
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
    for_tiles!(rows.n_rows(), Vector::<F, S>::LEN, 8, |at, N| {
        let [mut q] = diagonal_tile::<N, 1, false, F, S>(simd, [normal], &rows.cells()[at..], rows.n_rows());
        for q in &mut q {
            *q = q.mul_add(factor, offset);
        }
        store::<N, F, S>(q, &mut out[at..]);
    });
}

/// The log-densities of diagonal components, two at a time on a tile of rows that is copied together.
pub fn diagonal_densities<F: Real>(normals: &[&Normal], rows: &Block<F>, out: &mut [F]) {
    let spherical = normals.iter().all(|normal| matches!(normal.covariance, Covariance::Spherical(_)));
    with_scratch(tile_len::<F>(rows), |tile| match spherical {
        true => vectorized!(simd => pairs_with::<true, F, _>(simd, normals, rows, tile, out)),
        false => vectorized!(simd => pairs_with::<false, F, _>(simd, normals, rows, tile, out)),
    });
}

#[inline(always)]
fn pairs_with<const SPHERICAL: bool, F: Real, S: Simd>(
    simd: S,
    normals: &[&Normal],
    rows: &Block<F>,
    tile: &mut [F],
    out: &mut [F],
) {
    let (lanes, n) = (Vector::<F, S>::LEN, rows.n_rows());
    for_tiles!(n, lanes, 4, |at, N| {
        for (copy, column) in tile.chunks_exact_mut(N * lanes).zip(rows.columns()) {
            store::<N, F, S>(load::<N, F, S>(simd, &column[at..]), copy);
        }
        for (index, pair) in normals.chunks(2).enumerate() {
            let mut q = diagonal_tile::<N, 2, SPHERICAL, F, S>(
                simd,
                [pair[0], pair[pair.len() - 1]],
                tile,
                N * lanes,
            );
            for c in 0..2 {
                let Some(normal) = pair.get(c) else { break };
                let factor = F::of(if SPHERICAL { -0.5 * normal.precision[0] } else { -0.5 });
                for q in &mut q[c] {
                    *q = q.mul_add(factor, F::of(normal.log_peak));
                }
                store::<N, F, S>(q[c], &mut out[(2 * index + c) * n + at..]);
            }
        }
    });
}

/// Σ (x − μ)² / σ² for `C` components, without the σ² if `SPHERICAL`. Columns are `stride` apart.
#[inline(always)]
fn diagonal_tile<const N: usize, const C: usize, const SPHERICAL: bool, F: Real, S: Simd>(
    simd: S,
    normals: [&Normal; C],
    cells: &[F],
    stride: usize,
) -> [[Vector<F, S>; N]; C] {
    let d = normals[0].mean.len();
    let (mut means, mut precisions): ([&[F]; C], [&[F]; C]) = ([&[]; C], [&[]; C]);
    for c in 0..C {
        (means[c], precisions[c]) = (&normals[c].mean.get()[..d], &normals[c].precision.get()[..d]);
    }
    let mut q = [[splat(simd, F::zero()); N]; C];
    for column in 0..d {
        let x = load::<N, F, S>(simd, &cells[column * stride..]);
        for v in 0..N {
            for c in 0..C {
                let t = x[v] - means[c][column];
                q[c][v] = t.mul_add(if SPHERICAL { t } else { t * precisions[c][column] }, q[c][v]);
            }
        }
    }
    q
}
