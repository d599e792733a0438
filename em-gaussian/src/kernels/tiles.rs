//! The two matrix products that wide rows spend their time in. Each keeps twelve vectors of sums in registers.

use em_core::Real;
use em_core::simd::{Simd, SimdBase, SimdFloat, Vector, load, splat};

/// Outputs that are computed at once.
pub const PANEL: usize = 3;

/// Room for four of the widest vectors of each of so many columns.
pub fn tile_len<F>(columns: usize) -> usize {
    columns * 4 * 64 / size_of::<F>()
}

/// The distance between columns of scratch. The extra cache line keeps them out of each other's cache sets.
pub fn spaced<F>(rows: usize) -> usize {
    rows + 64 / size_of::<F>()
}

/// `OUT` constants plus linear combinations of the columns of `tile`, which are `N` vectors long.
/// `panel` holds the `OUT` coefficients of each column in turn.
#[inline(always)]
pub fn combine<const N: usize, const OUT: usize, F: Real, S: Simd>(
    simd: S,
    constants: [F; OUT],
    tile: &[F],
    panel: &[F],
) -> [[Vector<F, S>; N]; OUT] {
    let mut sums = [[splat(simd, F::zero()); N]; OUT];
    for i in 0..OUT {
        sums[i] = [splat(simd, constants[i]); N];
    }
    for (column, coefficients) in tile.chunks_exact(N * Vector::<F, S>::LEN).zip(panel.as_chunks::<OUT>().0) {
        let x = load::<N, F, S>(simd, column);
        for v in 0..N {
            for i in 0..OUT {
                sums[i][v] = x[v].mul_add(coefficients[i], sums[i][v]);
            }
        }
    }
    sums
}

/// The dot product of each of `left` with each of `right`, over `n` rows.
#[inline(always)]
pub fn dots<const B: usize, F: Real, S: Simd>(
    simd: S,
    n: usize,
    mut left: [&[F]; PANEL],
    mut right: [&[F]; B],
) -> [[F; B]; PANEL] {
    let (lanes, zero) = (Vector::<F, S>::LEN, splat(simd, F::zero()));
    for column in &mut left {
        *column = &column[..n];
    }
    for column in &mut right {
        *column = &column[..n];
    }
    let (mut sums, mut at) = ([[zero; B]; PANEL], 0);
    while at + lanes <= n {
        let mut x = [zero; PANEL];
        for i in 0..PANEL {
            [x[i]] = load::<1, F, S>(simd, &left[i][at..at + lanes]);
        }
        for j in 0..B {
            let [y] = load::<1, F, S>(simd, &right[j][at..at + lanes]);
            for i in 0..PANEL {
                sums[i][j] = x[i].mul_add(y, sums[i][j]);
            }
        }
        at += lanes;
    }
    let mut totals = [[F::zero(); B]; PANEL];
    for i in 0..PANEL {
        for j in 0..B {
            totals[i][j] = sums[i][j].reduce_sum();
        }
    }
    totals
}
