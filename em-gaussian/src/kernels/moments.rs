//! Weighted first and second moments about a component's mean.

use std::ops::Range;

use em_core::simd::{self, Scratch, Simd, SimdBase, SimdFloat, Vector, load, splat, store};
use em_core::{Block, Real, vectorized};

use super::distances::first_panel;
use super::tiles::{PANEL, dots, spaced};
use crate::Normal;
use crate::sums::triangle;

pub fn moments<F: Real>(normal: &Normal, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
    let (d, job) = (normal.mean.len(), Job::new(normal, rows, weights));
    match d {
        _ if d <= 1 || !normal.covariance.is_full() => {
            return diagonal_moments(normal, rows, 0..d, weights, sums);
        }
        2 => _ = vectorized!(simd => job.panel::<2, 2, true, false, _>(simd, 0, &mut [], sums)),
        3 => _ = vectorized!(simd => job.panel::<3, 1, true, false, _>(simd, 0, &mut [], sums)),
        _ => return Centred::new(rows, normal.mean.get()).moments(normal, weights, sums),
    }
    restore_mean(normal, 0..d, weights, sums);
}

/// The moments of some `columns` of a diagonal component.
pub fn diagonal_moments<F: Real>(
    normal: &Normal,
    rows: &Block<F>,
    columns: Range<usize>,
    weights: &[F],
    sums: &mut [f64],
) {
    let job = Job::new(normal, rows, weights);
    vectorized!(simd => job.diagonal(simd, columns.clone(), sums));
    restore_mean(normal, columns, weights, sums);
}

/// In `f32` the kernels centre on a rounded mean. This moves the first moments to the exact one.
fn restore_mean<F: Real>(normal: &Normal, columns: Range<usize>, weights: &[F], sums: &mut [f64]) {
    if size_of::<F>() < size_of::<f64>() {
        let mass = simd::sum(weights);
        columns.for_each(|i| sums[i] += mass * (F::of(normal.mean[i]).wide() - normal.mean[i]));
    }
}

/// A block's columns about a centre, which full components near it can share.
pub struct Centred<'a, F: Real> {
    centre: &'a [F],
    /// Room for a panel of weighted columns, then the centred ones.
    columns: Scratch<F>,
    mean: Scratch<F>,
}

impl<'a, F: Real> Centred<'a, F> {
    pub fn new(rows: &Block<F>, centre: &'a [F]) -> Self {
        let stride = spaced::<F>(rows.n_rows());
        let mut columns = Scratch::new((PANEL + centre.len()) * stride);
        vectorized!(_ => for (i, &centre) in centre.iter().enumerate() {
            columns[(PANEL + i) * stride..].iter_mut().zip(rows.column(i)).for_each(|(u, &x)| *u = x - centre);
        });
        Self { centre, columns, mean: Scratch::new(centre.len()) }
    }

    pub fn moments(&mut self, normal: &Normal, weights: &[F], sums: &mut [f64]) {
        for ((offset, mean), centre) in self.mean.iter_mut().zip(normal.mean()).zip(self.centre) {
            *offset = F::of(mean - centre.wide());
        }
        let stride = spaced::<F>(weights.len());
        let (weighted, cells) = self.columns.split_at_mut(PANEL * stride);
        let job = Job { mean: &self.mean, cells, stride, weights };
        vectorized!(simd => job.full(simd, weighted, sums));
    }
}

/// The moments of t = cell − mean, in columns that are `stride` apart.
struct Job<'a, F> {
    mean: &'a [F],
    cells: &'a [F],
    stride: usize,
    weights: &'a [F],
}

impl<'a, F: Real> Job<'a, F> {
    fn new(normal: &'a Normal, rows: &Block<'a, F>, weights: &'a [F]) -> Self {
        Self {
            mean: normal.mean.get(),
            cells: rows.cells(),
            stride: rows.n_rows(),
            weights: &weights[..rows.n_rows()],
        }
    }

    #[inline(always)]
    fn diagonal<S: Simd>(&self, simd: S, columns: Range<usize>, sums: &mut [f64]) {
        for first in columns.clone().step_by(4) {
            match columns.end - first {
                1 => _ = self.panel::<1, 4, false, false, S>(simd, first, &mut [], sums),
                2 => _ = self.panel::<2, 2, false, false, S>(simd, first, &mut [], sums),
                3 => _ = self.panel::<3, 1, false, false, S>(simd, first, &mut [], sums),
                _ => _ = self.panel::<4, 1, false, false, S>(simd, first, &mut [], sums),
            }
        }
    }

    /// Each panel of three columns gives its own triangle, then its products with earlier columns.
    #[inline(always)]
    fn full<S: Simd>(&self, simd: S, weighted: &mut [F], sums: &mut [f64]) {
        let mut first = first_panel(self.mean.len());
        match first {
            1 => _ = self.panel::<1, 4, true, false, S>(simd, 0, &mut [], sums),
            2 => _ = self.panel::<2, 2, true, false, S>(simd, 0, &mut [], sums),
            _ => _ = self.panel::<3, 1, true, false, S>(simd, 0, &mut [], sums),
        }
        while first < self.mean.len() {
            let ones = self.panel::<3, 1, true, true, S>(simd, first, weighted, sums);
            for earlier in (0..first).step_by(4) {
                match first - earlier {
                    1 => self.products::<1, S>(simd, first, earlier, weighted, ones, sums),
                    2 => self.products::<2, S>(simd, first, earlier, weighted, ones, sums),
                    3 => self.products::<3, S>(simd, first, earlier, weighted, ones, sums),
                    _ => self.products::<4, S>(simd, first, earlier, weighted, ones, sums),
                }
            }
            first += PANEL;
        }
    }

    /// The moments of `A` columns from `first`, with their products if `FULL`. Returns each Σ w t, and
    /// writes w t to `weighted` if `KEEP`. `U` sets of sums take turns, so that a narrow panel does not
    /// wait on its own additions.
    #[inline(always)]
    fn panel<const A: usize, const U: usize, const FULL: bool, const KEEP: bool, S: Simd>(
        &self,
        simd: S,
        first: usize,
        mut weighted: &mut [F],
        sums: &mut [f64],
    ) -> [f64; A] {
        let (lanes, weights, d, zero) =
            (Vector::<F, S>::LEN, self.weights, self.mean.len(), splat(simd, F::zero()));
        let (n, mut columns, mut mean): (_, [&[F]; A], _) = (weights.len(), [&[]; A], [zero; A]);
        let mut kept: [&mut [F]; A] = std::array::from_fn(|_| &mut [][..]);
        for i in 0..A {
            (columns[i], mean[i]) =
                (&self.cells[(first + i) * self.stride..][..n], splat(simd, self.mean[first + i]));
            if KEEP {
                let own;
                (own, weighted) = weighted.split_at_mut(self.stride);
                kept[i] = &mut own[..n];
            }
        }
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
                        store::<1, F, S>([weighted], &mut kept[i][at..at + lanes]);
                    }
                }
                at += lanes;
            }
        }
        let mut totals = [0.0; A];
        for i in 0..A {
            for u in 1..U {
                let (one, two) = (ones[u][i], twos[u][i]);
                ones[0][i] += one;
                for j in 0..A {
                    twos[0][i][j] += two[j];
                }
            }
            totals[i] = ones[0][i].reduce_sum().wide();
            sums[first + i] += totals[i];
            for j in if FULL { 0 } else { i }..i + 1 {
                sums[d + first + j + if FULL { triangle(first + i) } else { 0 }] +=
                    twos[0][i][j].reduce_sum().wide();
            }
        }
        totals
    }

    /// Σ w tᵢ tⱼ = Σ w tᵢ cellⱼ − meanⱼ Σ w tᵢ, for the three columns i from `first` and the `B` columns
    /// j from `earlier`.
    #[inline(always)]
    fn products<const B: usize, S: Simd>(
        &self,
        simd: S,
        first: usize,
        earlier: usize,
        weighted: &[F],
        ones: [f64; PANEL],
        sums: &mut [f64],
    ) {
        let (left, mut right) =
            ([weighted, &weighted[self.stride..], &weighted[2 * self.stride..]], [self.cells; B]);
        for (j, column) in right.iter_mut().enumerate() {
            *column = &self.cells[(earlier + j) * self.stride..];
        }
        let (totals, mean) =
            (dots::<B, F, S>(simd, self.weights.len(), left, right), &self.mean[earlier..][..B]);
        for i in 0..PANEL {
            let row = &mut sums[self.mean.len() + triangle(first + i) + earlier..][..B];
            for j in 0..B {
                row[j] += totals[i][j].wide() - mean[j].wide() * ones[i];
            }
        }
    }
}
