//! Squared Mahalanobis distances q, written as offset + factor × q.

use em_core::simd::{Lookahead, Simd, SimdBase, SimdFloat, Vector, load, splat, store, with_scratch};
use em_core::{Block, Real, for_tiles, vectorized};
use nalgebra::DMatrix;

use super::tiles::{PANEL, combine, tile_len};
use crate::Normal;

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

pub fn distances<F: Real>(normal: &Normal, rows: &Block<F>, line: [f64; 2], out: &mut [F]) {
    let (d, line) = (normal.mean.len(), line.map(F::of));
    match d {
        0 => out.fill(line[0]),
        _ if !normal.covariance.is_full() => {
            vectorized!(simd => diagonal_with(simd, normal, rows, line, out))
        }
        1 => vectorized!(simd => narrow_with::<1, F, _>(simd, normal, rows, line, out)),
        2 => vectorized!(simd => narrow_with::<2, F, _>(simd, normal, rows, line, out)),
        3 => vectorized!(simd => narrow_with::<3, F, _>(simd, normal, rows, line, out)),
        _ => {
            let whitener = Whitener { matrix: normal.precision.get(), shift: &[], offset: line[0] };
            whitened_distances(&[whitener], normal.mean.get(), line[1], rows, out);
        }
    }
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
        std::array::from_fn(|j| std::array::from_fn(|i| normal.precision.get::<F>()[j * D + i]));
    let (columns, out): ([&[F]; D], _) = (std::array::from_fn(|j| rows.column(j)), &mut out[..n]);
    for_tiles!(n, lanes, 4, |at, N| {
        let zero = splat(simd, F::zero());
        let (mut z, mut q) = ([[zero; N]; D], [zero; N]);
        for j in 0..D {
            let x = load::<N, F, S>(simd, &columns[j][at..]);
            for v in 0..N {
                let t = x[v] - mean[j];
                for i in j..D {
                    z[i][v] = if j == 0 { t * whitening[j][i] } else { t.mul_add(whitening[j][i], z[i][v]) };
                }
                q[v] = if j == 0 { z[j][v] * z[j][v] } else { z[j][v].mul_add(z[j][v], q[v]) };
            }
        }
        for q in &mut q {
            *q = q.mul_add(factor, offset);
        }
        store::<N, F, S>(q, &mut out[at..]);
    });
}

/// One component's q = |L⁻¹ (x − centre) + shift|².
pub struct Whitener<'a, F> {
    /// From [`pack_whitening`].
    pub matrix: &'a [F],
    /// Empty if the centre is the mean.
    pub shift: &'a [F],
    pub offset: F,
}

/// Writes a column of `out` for each of `whiteners`.
pub fn whitened_distances<F: Real>(
    whiteners: &[Whitener<F>],
    centre: &[F],
    factor: F,
    rows: &Block<F>,
    out: &mut [F],
) {
    with_scratch(
        tile_len::<F>(centre.len()),
        |tile| vectorized!(simd => full_with(simd, whiteners, centre, factor, rows, tile, out)),
    );
}

/// Works on a tile of centred rows that is copied together.
#[inline(always)]
fn full_with<F: Real, S: Simd>(
    simd: S,
    whiteners: &[Whitener<F>],
    centre: &[F],
    factor: F,
    rows: &Block<F>,
    tile: &mut [F],
    out: &mut [F],
) {
    let (lanes, n, d, first) = (Vector::<F, S>::LEN, rows.n_rows(), centre.len(), first_panel(centre.len()));
    let mut ahead = Lookahead::new(
        rows.cells(),
        rows.cells().len(),
        n / (4 * lanes) * whiteners.len() * d.div_ceil(PANEL),
    );
    for_tiles!(n, lanes, 4, |at, N| {
        for (column, (centred, &centre)) in tile.chunks_exact_mut(N * lanes).zip(centre).enumerate() {
            let mut x = load::<N, F, S>(simd, &rows.cells()[column * n + at..]);
            for x in &mut x {
                *x -= centre;
            }
            store::<N, F, S>(x, centred);
        }
        for (j, &Whitener { matrix, shift, offset }) in whiteners.iter().enumerate() {
            let mut q = [splat(simd, F::zero()); N];
            let mut rest = match first {
                1 => add_squares::<N, 1, F, S>(simd, tile, 0, matrix, shift, &mut q),
                2 => add_squares::<N, 2, F, S>(simd, tile, 0, matrix, shift, &mut q),
                _ => add_squares::<N, PANEL, F, S>(simd, tile, 0, matrix, shift, &mut q),
            };
            let mut row = first;
            ahead.step();
            while row < d {
                ahead.step();
                rest = add_squares::<N, PANEL, F, S>(simd, tile, row, rest, shift, &mut q);
                row += PANEL;
            }
            for q in &mut q {
                *q = q.mul_add(factor, offset);
            }
            store::<N, F, S>(q, &mut out[j * n + at..]);
        }
    });
}

/// Adds to `q` the squares of the `ROWS` rows from `first`, whose panel begins `matrix`. Returns the rest.
#[inline(always)]
fn add_squares<'a, const N: usize, const ROWS: usize, F: Real, S: Simd>(
    simd: S,
    tile: &[F],
    first: usize,
    matrix: &'a [F],
    shift: &[F],
    q: &mut [Vector<F, S>; N],
) -> &'a [F] {
    let (rectangle, rest) = matrix.split_at(ROWS * first);
    let (triangle, rest) = rest.split_at(ROWS * ROWS);
    let (earlier, own) = tile.split_at(first * N * Vector::<F, S>::LEN);
    let shift = shift.get(first..).and_then(<[F]>::first_chunk).map_or([F::zero(); ROWS], |shift| *shift);
    let (mut z, own) =
        (combine::<N, ROWS, F, S>(simd, shift, earlier, rectangle), &own[..ROWS * N * Vector::<F, S>::LEN]);
    for column in 0..ROWS {
        let x = load::<N, F, S>(simd, &own[column * N * Vector::<F, S>::LEN..]);
        for v in 0..N {
            for row in column..ROWS {
                z[row][v] = x[v].mul_add(triangle[column * ROWS + row], z[row][v]);
            }
        }
    }
    for z in z {
        for v in 0..N {
            q[v] = z[v].mul_add(z[v], q[v]);
        }
    }
    rest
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
