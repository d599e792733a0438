//! Bayes' rule on one block, in log space: rⱼ = exp(ln πⱼ + ln fⱼ − base) / total.

use super::{Cutoff, Kernel, Terms};
use crate::data::UNLABELLED;
use crate::random::mix;
use crate::simd::{Select, Simd, SimdBase, SimdMask, Vector, load, map, math, splat, store};
use crate::{BLOCK_ROWS, Block, Real, for_tiles, vectorized};

/// The log-density of a point mass at each row.
struct PointMass<F>(Vec<F>);

impl<F: Real> PointMass<F> {
    fn at(zeros: &[usize], rows: &Block<F>) -> Self {
        let mut terms = vec![F::zero(); rows.n_rows()];
        for &column in zeros {
            map(
                &mut terms,
                rows.column(column),
                |term, x| if x.abs() > F::zero() { F::neg_infinity() } else { term },
            );
        }
        Self(terms)
    }
}

/// The terms of a mixture on one block: the components, then any noise or point mass.
pub(crate) struct Posterior<'a, F> {
    /// A column for each term: its log-densities, then its shares, then responsibilities.
    pub terms: &'a mut [F],
    /// Each row's largest ln πⱼ fⱼ.
    pub top: &'a mut [F],
    /// The base of each row's shares, if that is not `top`.
    pub base: &'a mut [F],
    /// The sum of each row's shares, which is at least 1.
    pub total: &'a mut [F],
    /// ln πⱼ.
    offsets: &'a [f64],
}

impl<'a, F: Real> Posterior<'a, F> {
    pub fn scratch_len(terms: usize, rows: usize) -> usize {
        (terms + 3) * rows
    }

    pub fn new(scratch: &'a mut [F], offsets: &'a [f64], rows: usize) -> Self {
        let (top, rest) = scratch.split_at_mut(rows);
        let (base, rest) = rest.split_at_mut(rows);
        let (total, rest) = rest.split_at_mut(rows);
        Self { terms: &mut rest[..offsets.len() * rows], top, base, total, offsets }
    }

    /// Has `kernel` write the log-densities of its `k` components: all, or those within a `margin`
    /// of the top. Any further term has its density in its offset, and allows only 0 in the columns `zeros`.
    /// A labelled row keeps the terms of its class only.
    pub fn evaluate(
        &mut self,
        kernel: &mut (impl Kernel<F> + ?Sized),
        &Terms { k, ref zeros, ref classes, .. }: &Terms,
        rows: &Block<F>,
        labels: Option<&[u32]>,
        margin: Option<f64>,
    ) {
        let (components, extra) = self.terms.split_at_mut(k * self.top.len());
        if zeros.is_empty() {
            extra.fill(F::zero());
        } else {
            let variant = zeros.iter().fold(0, |hash, &column| mix(hash ^ column as u64));
            rows.with_derived(variant, || PointMass::at(zeros, rows), |own| extra.copy_from_slice(&own.0));
        }
        match margin.filter(|_| labels.is_none()) {
            Some(margin) => kernel.leading_log_densities(rows, &self.offsets[..k], margin, components),
            None => kernel.log_densities(rows, components),
        }
        if let Some(labels) = labels {
            self.obey(labels, classes);
        }
    }

    fn obey(&mut self, labels: &[u32], classes: &[usize]) {
        for (j, term) in self.terms.chunks_exact_mut(self.top.len()).enumerate() {
            let own = classes.get(j).copied().unwrap_or(j) as u32;
            vectorized!(_ => for (value, &label) in term.iter_mut().zip(labels) {
                *value = if label == UNLABELLED || label == own { *value } else { F::neg_infinity() };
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

    /// Fills `top`, and returns its largest lead over the first term, which it leaves in `base`.
    pub fn find_top(&mut self) -> F {
        vectorized!(simd => self.find_top_with(simd))
    }

    #[inline(always)]
    fn find_top_with<S: Simd>(&mut self, simd: S) -> F {
        let (rows, mut lead) = (self.top.len(), splat(simd, F::zero()));
        let (first, others) = self.terms.split_at(rows);
        for_tiles!(rows, Vector::<F, S>::LEN, 4, |at, N| {
            let mut base = load::<N, F, S>(simd, &first[at..]);
            for base in &mut base {
                *base += F::of(self.offsets[0]);
            }
            let mut top = base;
            for (j, &offset) in self.offsets[1..].iter().enumerate() {
                let values = load::<N, F, S>(simd, &others[j * rows + at..]);
                for i in 0..N {
                    top[i] = (values[i] + F::of(offset)).max(top[i]);
                }
            }
            for i in 0..N {
                lead = (top[i] - base[i]).max(lead);
            }
            store::<N, F, S>(base, &mut self.base[at..]);
            store::<N, F, S>(top, &mut self.top[at..]);
        });
        lead.reduce_max()
    }

    /// Writes the first term that reaches each row's `top`.
    pub fn write_leaders(&self, out: &mut [usize]) {
        let (rows, mut places) = (self.top.len(), [F::zero(); BLOCK_ROWS]);
        vectorized!(simd => self.find_leaders(simd, &mut places[..rows]));
        out.iter_mut().zip(places).for_each(|(out, place)| *out = place.wide() as u32 as usize);
    }

    #[inline(always)]
    fn find_leaders<S: Simd>(&self, simd: S, out: &mut [F]) {
        for_tiles!(out.len(), Vector::<F, S>::LEN, 4, |at, N| {
            let (top, mut place) =
                (load::<N, F, S>(simd, &self.top[at..]), splat(simd, F::of(self.offsets.len() as f64)));
            let mut places = [place; N];
            for (j, &offset) in self.offsets.iter().enumerate().rev() {
                let values = load::<N, F, S>(simd, &self.terms[j * out.len() + at..]);
                place -= F::one();
                for i in 0..N {
                    places[i] = (values[i] + F::of(offset)).simd_eq(top[i]).select(place, places[i]);
                }
            }
            store::<N, F, S>(places, &mut out[at..]);
        });
    }

    /// A row to which no term gives a finite density, once `top` is found.
    pub fn impossible_row(&self) -> Option<usize> {
        if vectorized!(_ => self.top.iter().fold(true, |all, top| all & (top.abs() < F::infinity()))) {
            return None;
        }
        self.top.iter().position(|top| !top.is_finite())
    }

    /// Fills `top`, turns the terms into shares of it and fills `total`. Sets `live[j]` to 0 if
    /// term j is negligible in every row, else to 1.
    pub fn exponentiate(&mut self, cutoff: Cutoff, live: &mut [f64]) {
        self.find_top();
        self.share(false, cutoff, live);
    }

    /// Each row's ln p(row), once it is exponentiated. This uses up `total`.
    pub fn log_densities(&mut self) -> impl Iterator<Item = f64> {
        crate::simd::ln(self.total);
        self.top.iter().zip(&*self.total).map(|(&top, &rest)| (top + rest).wide())
    }

    /// The rest of `exponentiate`. Shares `of_first` term save that term's own exponentials.
    pub fn share(&mut self, of_first: bool, cutoff: Cutoff, live: &mut [f64]) {
        let floor = F::of(-cutoff.margin::<F>());
        vectorized!(simd => self.share_with(simd, of_first, floor, live));
    }

    #[inline(always)]
    fn share_with<S: Simd>(&mut self, simd: S, of_first: bool, floor: F, live: &mut [f64]) {
        let (rows, floor, zero) = (self.top.len(), splat(simd, floor), splat(simd, F::zero()));
        let (base, total) = (if of_first { &self.base[..rows] } else { &*self.top }, &mut self.total[..rows]);
        // Taking this from every share leaves exactly 0 at the floor, and is lost in rounding at the top.
        let [least] = math::exp::<1, F, S>(simd, [floor]);
        let mut terms = self.terms.chunks_exact_mut(rows).zip(self.offsets).zip(live);
        if of_first && let Some(((first, _), live)) = terms.next() {
            first.fill(F::one());
            *live = 1.0;
        }
        total.fill(if of_first { F::one() } else { F::zero() });
        for ((term, &offset), live) in terms {
            let (offset, mut is_live) = (splat(simd, F::of(offset)), false);
            for_tiles!(rows, Vector::<F, S>::LEN, 4, |at, N| {
                let (mut x, base) = (load::<N, F, S>(simd, &term[at..]), load::<N, F, S>(simd, &base[at..]));
                for i in 0..N {
                    x[i] = (x[i] + offset - base[i]).max(floor);
                }
                let mut shares = [zero; N];
                if x[1..].iter().fold(x[0], |largest, &x| largest.max(x)).simd_gt(floor).any_true() {
                    shares = math::exp_less::<N, F, S>(simd, x, least);
                    let mut sums = load::<N, F, S>(simd, &total[at..]);
                    for i in 0..N {
                        sums[i] += shares[i];
                    }
                    store::<N, F, S>(sums, &mut total[at..]);
                    is_live = true;
                }
                store::<N, F, S>(shares, &mut term[at..]);
            });
            *live = f64::from(is_live);
        }
    }

    /// Multiplies the live terms by `total`, once [`invert`](super::totals::invert) has had it, and sums them in `counts`.
    pub fn normalize(&mut self, counts: &mut [f64]) {
        vectorized!(simd => self.normalize_with(simd, counts));
    }

    #[inline(always)]
    fn normalize_with<S: Simd>(&mut self, simd: S, counts: &mut [f64]) {
        let (rows, scale) = (self.total.len(), &*self.total);
        for (term, count) in self.terms.chunks_exact_mut(rows).zip(counts).filter(|(_, live)| **live > 0.0) {
            let mut sums = [splat(simd, F::zero()); 4];
            for_tiles!(rows, Vector::<F, S>::LEN, 4, |at, N| {
                let (mut shares, scale) =
                    (load::<N, F, S>(simd, &term[at..]), load::<N, F, S>(simd, &scale[at..]));
                for i in 0..N {
                    shares[i] *= scale[i];
                    sums[i] += shares[i];
                }
                store::<N, F, S>(shares, &mut term[at..]);
            });
            *count = ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum().wide();
        }
    }
}
