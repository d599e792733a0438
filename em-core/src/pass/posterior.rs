//! Bayes' rule on one block, in log space: rⱼ = exp(ln πⱼ + ln fⱼ − top) / total.

use super::Cutoff;
use crate::data::UNLABELLED;
use crate::kernel::Kernel;
use crate::simd::{Select, Simd, SimdBase, SimdFloat, SimdMask, Vector, load, math, splat, store};
use crate::{BLOCK_ROWS, Block, Real, for_tiles, vectorized};

/// The terms of a mixture on one block: the components, then any noise.
pub(crate) struct Posterior<'a, F> {
    /// A stretch for each term: its log-densities, then their exponentials, then responsibilities.
    pub terms: &'a mut [F],
    /// Each row's largest ln πⱼ fⱼ.
    pub top: &'a mut [F],
    /// Each row's Σⱼ πⱼ fⱼ / exp(top), which is at least 1.
    pub total: &'a mut [F],
    scale: &'a mut [F],
    /// ln πⱼ.
    offsets: &'a [f64],
}

impl<'a, F: Real> Posterior<'a, F> {
    pub fn scratch_len(terms: usize, rows: usize) -> usize {
        (terms + 3) * rows
    }

    pub fn new(scratch: &'a mut [F], offsets: &'a [f64], rows: usize) -> Self {
        let (top, rest) = scratch.split_at_mut(rows);
        let (total, rest) = rest.split_at_mut(rows);
        let (scale, rest) = rest.split_at_mut(rows);
        Self { terms: &mut rest[..offsets.len() * rows], top, total, scale, offsets }
    }

    /// Has `kernel` write the log-densities of its `k` components, all of them unless there is a
    /// `cutoff`. The noise's is already in its offset. A labelled row keeps its own term only.
    pub fn evaluate(
        &mut self,
        kernel: &mut dyn Kernel<F>,
        k: usize,
        rows: &Block<F>,
        labels: Option<&[u32]>,
        cutoff: Option<Cutoff>,
    ) {
        let (components, noise) = self.terms.split_at_mut(k * self.top.len());
        noise.fill(F::zero());
        match cutoff.filter(|_| labels.is_none()) {
            Some(cutoff) => kernel.leading_log_densities(
                rows,
                &self.offsets[..k],
                -cutoff.floor::<F>().wide(),
                components,
            ),
            None => kernel.log_densities(rows, components),
        }
        let Some(labels) = labels else { return };
        for (j, term) in self.terms.chunks_exact_mut(self.top.len()).enumerate() {
            vectorized!(_ => for (value, &label) in term.iter_mut().zip(labels) {
                *value = if label == UNLABELLED || label == j as u32 { *value } else { F::neg_infinity() };
            });
        }
    }

    /// Each row's likeliest two of the first `k` terms, from their log-densities.
    pub fn top_two(&self, k: usize) -> impl Iterator<Item = [usize; 2]> + use<F> {
        let rows = self.top.len();
        let (mut values, mut places) = ([[F::neg_infinity(); BLOCK_ROWS]; 2], [[F::zero(); BLOCK_ROWS]; 2]);
        vectorized!(_ => for (j, term) in self.terms.chunks_exact(rows).take(k).enumerate() {
            let (place, offset) = (F::of(j as f64), F::of(self.offsets[j]));
            for (at, &density) in term.iter().enumerate().take(BLOCK_ROWS) {
                let new = (density + offset, place);
                let (first, second) = ((values[0][at], places[0][at]), (values[1][at], places[1][at]));
                let loser = if new.0 > first.0 { first } else { new };
                (values[0][at], places[0][at]) = if new.0 > first.0 { new } else { first };
                (values[1][at], places[1][at]) = if loser.0 > second.0 { loser } else { second };
            }
        });
        (0..rows).map(move |at| [places[0][at], places[1][at]].map(|place| place.wide() as u32 as usize))
    }

    /// Fills `top` and `total`, and sets `live[j]` to 0 if term j is negligible in every row, else 1.
    pub fn exponentiate(&mut self, cutoff: Cutoff, live: &mut [f64]) {
        let floor = cutoff.floor();
        vectorized!(simd => self.exponentiate_with(simd, floor, live));
    }

    #[inline(always)]
    fn exponentiate_with<S: Simd>(&mut self, simd: S, floor: F, live: &mut [f64]) {
        let (rows, lanes, zero) = (self.top.len(), Vector::<F, S>::LEN, splat(simd, F::zero()));
        for_tiles!(rows, lanes, 8, |at, N| {
            let mut top = [splat(simd, F::min_value()); N];
            for (term, &offset) in self.terms.chunks_exact(rows).zip(self.offsets) {
                let values = load::<N, F, S>(simd, &term[at..]);
                for i in 0..N {
                    top[i] = top[i].max(values[i] + F::of(offset));
                }
            }
            store::<N, F, S>(top, &mut self.top[at..]);
        });
        self.total.fill(F::zero());
        for ((term, &offset), live) in self.terms.chunks_exact_mut(rows).zip(self.offsets).zip(live) {
            *live = 0.0;
            for_tiles!(rows, lanes, 4, |at, N| {
                let (mut x, top) =
                    (load::<N, F, S>(simd, &term[at..]), load::<N, F, S>(simd, &self.top[at..]));
                let mut largest = splat(simd, F::min_value());
                for i in 0..N {
                    x[i] = x[i] + F::of(offset) - top[i];
                    largest = largest.max(x[i]);
                }
                let mut shares = [zero; N];
                if largest.simd_gt(floor).any_true() {
                    let mut total = load::<N, F, S>(simd, &self.total[at..]);
                    let mut bounded = x;
                    for x in &mut bounded {
                        *x = x.max(floor);
                    }
                    shares = math::exp::<N, F, S>(simd, bounded);
                    for i in 0..N {
                        shares[i] = x[i].simd_gt(floor).select(shares[i], zero);
                        total[i] += shares[i];
                    }
                    store::<N, F, S>(total, &mut self.total[at..]);
                    *live = 1.0;
                }
                store::<N, F, S>(shares, &mut term[at..]);
            });
        }
    }

    /// A row to which no term gives a finite density.
    pub fn impossible_row(&self) -> Option<usize> {
        let possible = |total: &F| *total >= F::one();
        if vectorized!(_ => self.total.iter().fold(true, |all, total| all & possible(total))) {
            return None;
        }
        self.total.iter().position(|total| !possible(total))
    }

    /// Turns the live terms into responsibilities × weights, which are 0 beyond the first `rows`,
    /// and totals them in `counts`. Returns Σ weight × top and Σ weight × ln total.
    pub fn normalize(&mut self, rows: usize, weights: Option<&[F]>, counts: &mut [f64]) -> (f64, f64) {
        match weights {
            Some(weights) => self.scale[..rows].copy_from_slice(weights),
            None => self.scale[..rows].fill(F::one()),
        }
        self.scale[rows..].fill(F::zero());
        self.total[rows..].fill(F::one());
        vectorized!(simd => self.normalize_with(simd, weights.is_some(), counts))
    }

    #[inline(always)]
    fn normalize_with<S: Simd>(&mut self, simd: S, weighted: bool, counts: &mut [f64]) -> (f64, f64) {
        let (rows, lanes, zero) = (self.top.len(), Vector::<F, S>::LEN, splat(simd, F::zero()));
        let (mut best, mut doubt) = (zero, zero);
        for_tiles!(rows, lanes, 8, |at, N| {
            let (top, total) =
                (load::<N, F, S>(simd, &self.top[at..]), load::<N, F, S>(simd, &self.total[at..]));
            let mut scale = load::<N, F, S>(simd, &self.scale[at..]);
            // One logarithm serves a product of totals: eight of them, each at most k, cannot overflow.
            let mut product = splat(simd, F::one());
            for i in 0..N {
                best = scale[i].mul_add(top[i], best);
                if weighted {
                    doubt = scale[i].mul_add(math::ln::<F, S>(simd, total[i]), doubt);
                }
                product *= total[i];
                scale[i] /= total[i];
            }
            if !weighted {
                doubt += math::ln::<F, S>(simd, product);
            }
            store::<N, F, S>(scale, &mut self.scale[at..]);
        });
        for (term, count) in self.terms.chunks_exact_mut(rows).zip(counts).filter(|(_, live)| **live > 0.0) {
            let mut sums = [zero; 4];
            for_tiles!(rows, lanes, 4, |at, N| {
                let (mut shares, scale) =
                    (load::<N, F, S>(simd, &term[at..]), load::<N, F, S>(simd, &self.scale[at..]));
                for i in 0..N {
                    shares[i] *= scale[i];
                    sums[i] += shares[i];
                }
                store::<N, F, S>(shares, &mut term[at..]);
            });
            *count = ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum().wide();
        }
        (best.reduce_sum().wide(), doubt.reduce_sum().wide())
    }
}
