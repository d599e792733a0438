//! Weighted first and second moments about a component's mean.

use em_core::simd::{self, Simd, SimdBase, SimdFloat, Vector, load, splat, store, with_scratch};
use em_core::{Block, Real, vectorized};

use super::distances::first_panel;
use super::tiles::{dots, spaced};
use crate::Normal;
use crate::sums::triangle;

pub fn moments<F: Real>(normal: &Normal, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
    let (d, n) = (rows.n_columns(), rows.n_rows());
    let job = Job { mean: normal.mean.get(), rows, weights };
    match d {
        _ if d <= 1 || !normal.covariance.is_full() => vectorized!(simd => job.diagonal(simd, sums)),
        2 => vectorized!(simd => job.panel::<2, 2, true, false, _>(simd, 0, &mut [], sums)),
        3 => vectorized!(simd => job.panel::<3, 1, true, false, _>(simd, 0, &mut [], sums)),
        _ => with_scratch(
            (d + 3) * spaced::<F>(n),
            |scratch| vectorized!(simd => job.full(simd, scratch, sums)),
        ),
    }
    restore_mean(normal, weights, sums);
}

/// In `f32` the kernels centre on a rounded mean. This moves the first moments to the exact one.
fn restore_mean<F: Real>(normal: &Normal, weights: &[F], sums: &mut [f64]) {
    if size_of::<F>() < size_of::<f64>() {
        let mass = simd::sum(weights);
        sums.iter_mut()
            .zip(normal.mean())
            .for_each(|(sum, &mean)| *sum += mass * (F::of(mean).wide() - mean));
    }
}

struct Job<'a, F> {
    mean: &'a [F],
    rows: &'a Block<'a, F>,
    weights: &'a [F],
}

impl<F: Real> Job<'_, F> {
    #[inline(always)]
    fn diagonal<S: Simd>(&self, simd: S, sums: &mut [f64]) {
        for first in (0..self.mean.len()).step_by(4) {
            match self.mean.len() - first {
                1 => self.panel::<1, 4, false, false, S>(simd, first, &mut [], sums),
                2 => self.panel::<2, 2, false, false, S>(simd, first, &mut [], sums),
                3 => self.panel::<3, 1, false, false, S>(simd, first, &mut [], sums),
                _ => self.panel::<4, 1, false, false, S>(simd, first, &mut [], sums),
            }
        }
    }

    /// Each panel of three columns gives its own triangle, then its products with earlier columns.
    /// `scratch` holds w t for the panel, then t for every column so far.
    #[inline(always)]
    fn full<S: Simd>(&self, simd: S, scratch: &mut [F], sums: &mut [f64]) {
        let mut first = first_panel(self.mean.len());
        match first {
            1 => self.panel::<1, 4, true, true, S>(simd, 0, scratch, sums),
            2 => self.panel::<2, 2, true, true, S>(simd, 0, scratch, sums),
            _ => self.panel::<3, 1, true, true, S>(simd, 0, scratch, sums),
        }
        while first < self.mean.len() {
            self.panel::<3, 1, true, true, S>(simd, first, scratch, sums);
            for earlier in (0..first).step_by(4) {
                match first - earlier {
                    1 => self.products::<1, S>(simd, first, earlier, scratch, sums),
                    2 => self.products::<2, S>(simd, first, earlier, scratch, sums),
                    3 => self.products::<3, S>(simd, first, earlier, scratch, sums),
                    _ => self.products::<4, S>(simd, first, earlier, scratch, sums),
                }
            }
            first += 3;
        }
    }

    /// The moments of `A` columns from `first`, with their products if `FULL`. `U` sets of sums take
    /// turns, so that a narrow panel does not wait on its own additions.
    #[inline(always)]
    fn panel<const A: usize, const U: usize, const FULL: bool, const KEEP: bool, S: Simd>(
        &self,
        simd: S,
        first: usize,
        scratch: &mut [F],
        sums: &mut [f64],
    ) {
        let (lanes, n, d, zero) =
            (Vector::<F, S>::LEN, self.rows.n_rows(), self.mean.len(), splat(simd, F::zero()));
        let (mut columns, mut mean): ([&[F]; A], _) = ([&[]; A], [zero; A]);
        for i in 0..A {
            (columns[i], mean[i]) = (&self.rows.column(first + i)[..n], splat(simd, self.mean[first + i]));
        }
        let mut kept: [[&mut [F]; A]; 2] =
            [std::array::from_fn(|_| &mut [][..]), std::array::from_fn(|_| &mut [][..])];
        if KEEP {
            let (weighted, centred) = scratch.split_at_mut(3 * spaced::<F>(n));
            for (kept, from) in kept.iter_mut().zip([weighted, &mut centred[first * spaced::<F>(n)..]]) {
                kept.iter_mut()
                    .zip(from.chunks_exact_mut(spaced::<F>(n)))
                    .for_each(|(kept, from)| *kept = from);
            }
            assert!(kept.as_flattened().iter().all(|kept| kept.len() >= n));
        }
        let weights = &self.weights[..n];
        let (mut ones, mut twos) = ([[zero; A]; U], [[[zero; A]; A]; U]);
        let mut at = 0;
        'rows: loop {
            for u in 0..U {
                if at + lanes > n {
                    break 'rows;
                }
                let ([w], mut t) = (load::<1, F, S>(simd, &weights[at..at + lanes]), [zero; A]);
                for i in 0..A {
                    t[i] = load::<1, F, S>(simd, &columns[i][at..at + lanes])[0] - mean[i];
                    let weighted = w * t[i];
                    ones[u][i] += weighted;
                    for j in if FULL { 0 } else { i }..i + 1 {
                        twos[u][i][j] = weighted.mul_add(t[j], twos[u][i][j]);
                    }
                    if KEEP {
                        store::<1, F, S>([weighted], &mut kept[0][i][at..at + lanes]);
                        store::<1, F, S>([t[i]], &mut kept[1][i][at..at + lanes]);
                    }
                }
                at += lanes;
            }
        }
        for i in 0..A {
            for u in 1..U {
                let (one, two) = (ones[u][i], twos[u][i]);
                ones[0][i] += one;
                for j in 0..A {
                    twos[0][i][j] += two[j];
                }
            }
            sums[first + i] += ones[0][i].reduce_sum().wide();
            for j in if FULL { 0 } else { i }..i + 1 {
                sums[d + first + j + if FULL { triangle(first + i) } else { 0 }] +=
                    twos[0][i][j].reduce_sum().wide();
            }
        }
    }

    /// Σ w tᵢ tⱼ for the three columns i from `first` and the `B` columns j from `earlier`.
    #[inline(always)]
    fn products<const B: usize, S: Simd>(
        &self,
        simd: S,
        first: usize,
        earlier: usize,
        scratch: &[F],
        sums: &mut [f64],
    ) {
        let n = self.rows.n_rows();
        let column = |index: usize| &scratch[index * spaced::<F>(n)..];
        let centred = std::array::from_fn(|j| column(3 + earlier + j));
        for (i, totals) in dots::<B, F, S>(simd, n, [0, 1, 2].map(column), centred).into_iter().enumerate() {
            let row = &mut sums[self.mean.len() + triangle(first + i) + earlier..][..B];
            row.iter_mut().zip(totals).for_each(|(sum, total)| *sum += total.wide());
        }
    }
}
