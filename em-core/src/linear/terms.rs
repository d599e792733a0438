//! The arithmetic of a linear predictor on one block.

use crate::simd::{Aligned, Simd, SimdBase, SimdFloat, Vector, load, splat, store};
use crate::{for_tiles, vectorized};

/// The sums that one sweep over the rows adds to, as many as stay in registers.
const ABREAST: usize = 4;

/// The terms of a block's rows, less their centres. [`Design::with_terms`](super::Design::with_terms) gives them.
#[derive(Debug)]
pub struct Terms {
    /// One term after another, of which the first is all ones.
    pub(super) cells: Aligned<f64>,
    pub(super) len: usize,
}

impl Terms {
    fn term(&self, at: usize) -> &[f64] {
        &self.cells[at * self.len..][..self.len]
    }

    /// Writes each row's linear predictor, for [centred](super::Design::centred) coefficients.
    pub fn predict(&self, centred: &[f64], out: &mut [f64]) {
        vectorized!(simd => self.predict_with(simd, centred, out))
    }

    /// Adds Σ value × term to the sum of each term.
    pub fn add_moments(&self, values: &[f64], sums: &mut [f64]) {
        vectorized!(simd => self.add_with(simd, values, 0, sums))
    }

    /// Adds Σ value × term × term to a lower triangle, row by row.
    pub fn add_products(&self, values: &[f64], mut triangle: &mut [f64]) {
        vectorized!(simd => for at in 0..self.cells.len() / self.len {
            self.add_with(simd, values, at, triangle.split_off_mut(..=at).unwrap_or_default());
        })
    }

    #[inline(always)]
    fn predict_with<S: Simd>(&self, simd: S, centred: &[f64], out: &mut [f64]) {
        for_tiles!(self.len, Vector::<f64, S>::LEN, 8, |at, N| {
            let mut totals = [splat(simd, centred[0]); N];
            for (term, &coefficient) in self.cells.chunks_exact(self.len).zip(centred).skip(1) {
                let (term, coefficient) = (load::<N, f64, S>(simd, &term[at..]), splat(simd, coefficient));
                for i in 0..N {
                    totals[i] = term[i].mul_add(coefficient, totals[i]);
                }
            }
            store::<N, f64, S>(totals, &mut out[at..]);
        });
    }

    /// Adds Σ value × the term `by` × term to the `sums` of the first terms.
    #[inline(always)]
    fn add_with<S: Simd>(&self, simd: S, values: &[f64], by: usize, sums: &mut [f64]) {
        for (first, sums) in (0..).step_by(ABREAST).zip(sums.chunks_mut(ABREAST)) {
            match sums.len() {
                1 => self.sweep::<1, S>(simd, values, by, first, sums),
                2 => self.sweep::<2, S>(simd, values, by, first, sums),
                3 => self.sweep::<3, S>(simd, values, by, first, sums),
                _ => self.sweep::<ABREAST, S>(simd, values, by, first, sums),
            }
        }
    }

    #[inline(always)]
    fn sweep<const T: usize, S: Simd>(
        &self,
        simd: S,
        values: &[f64],
        by: usize,
        first: usize,
        sums: &mut [f64],
    ) {
        let (values, by) = (&values[..self.len], self.term(by));
        let terms: [&[f64]; T] = std::array::from_fn(|at| self.term(first + at));
        let mut totals = [[splat(simd, 0.0); 2]; T];
        for_tiles!(self.len, Vector::<f64, S>::LEN, 2, |at, N| {
            let (values, by) = (load::<N, f64, S>(simd, &values[at..]), load::<N, f64, S>(simd, &by[at..]));
            for (totals, term) in totals.iter_mut().zip(terms) {
                let term = load::<N, f64, S>(simd, &term[at..]);
                for i in 0..N {
                    totals[i] = (values[i] * by[i]).mul_add(term[i], totals[i]);
                }
            }
        });
        for at in 0..T {
            sums[at] += (totals[at][0] + totals[at][1]).reduce_sum();
        }
    }
}
