//! One thread's part of a pass. A kernel supplies densities, in the form that suits it, and gets
//! responsibilities back.

use std::ops::Range;

use super::totals::{invert, log_sum, reach, sum};
use super::{Cutoff, Economy, FEW_STATISTICS, Kernel, Posterior, Statistics};
use crate::simd::{self, with_scratch};
use crate::{BLOCK_ROWS, Block, Dataset, Error, Real, Result, vectorized};

/// The blocks that [`Kernel::expect`] must get through. Each way of weighing applies Bayes' rule
/// to the next block, adds its log-likelihood and counts to the pass, and moves on.
pub struct Stretch<'a, F> {
    data: &'a Dataset<F>,
    blocks: Range<usize>,
    terms: &'a Terms,
    economy: Economy,
    /// Whether a responsibility of 0 saves no work, so that shares need not be of the top term.
    is_light: bool,
    scratch: &'a mut [F],
    /// The counts of the latest block.
    counts: &'a mut [f64],
    total: Statistics,
}

/// What a pass must know of a mixture, beside its kernel.
pub(crate) struct Terms {
    /// ln πⱼ of the `k` components, then of any noise with its density, or of any point mass.
    pub offsets: Vec<f64>,
    pub k: usize,
    /// The sums of a component.
    pub width: usize,
    /// The columns in which a point mass lies at 0.
    pub zeros: Vec<usize>,
    /// The label that each component takes, unless that is its own number.
    pub classes: Vec<usize>,
}

/// A component on a row of a block, for [`Stretch::weigh_pairs`].
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    /// The component.
    pub component: u32,
    /// The row.
    pub row: u32,
    /// The log-density, and after weighing the responsibility × the row's weight.
    pub value: f64,
}

impl<'a, F: Real> Stretch<'a, F> {
    /// The statistics of some `blocks`.
    pub(crate) fn run(
        mut kernel: Box<dyn Kernel<F> + '_>,
        terms: &Terms,
        data: &Dataset<F>,
        blocks: Range<usize>,
        economy: Economy,
    ) -> Result<Statistics> {
        let &Terms { ref offsets, k, width, .. } = terms;
        let total = Statistics { counts: vec![0.0; offsets.len()], ..Statistics::default() };
        let (mut counts, is_light) = (total.counts.clone(), k <= 16 && width < FEW_STATISTICS);
        let is_usual =
            economy.cutoff == Cutoff::Rounding && offsets.len() == k && data.labels_of(0).is_none();
        with_scratch(Posterior::<F>::scratch_len(offsets.len(), BLOCK_ROWS), |scratch| {
            let counts = &mut counts[..];
            let mut stretch = Stretch { data, blocks, terms, economy, is_light, scratch, counts, total };
            let sums = if is_usual {
                kernel.expect(&mut stretch)?
            } else {
                stretch.complete(&mut *kernel)?;
                kernel.finish()
            };
            assert!(stretch.blocks.is_empty(), "`Kernel::expect` must weigh every block");
            Ok(Statistics { sums, ..stretch.total })
        })
    }

    /// The blocks that are yet to be weighed.
    pub fn ahead(&self) -> impl ExactSizeIterator<Item = Block<'a, F>> + use<'a, F> {
        let data = self.data;
        self.blocks.clone().map(|index| data.block(index))
    }

    /// ln of each component's mixing weight.
    pub fn offsets(&self) -> &'a [f64] {
        &self.terms.offsets[..self.terms.k]
    }

    /// A responsibility counts as 0 where ln πⱼ fⱼ is this far below the row's largest.
    pub fn margin(&self) -> f64 {
        self.economy.cutoff.margin::<F>()
    }

    /// Whether the family [reads only a total](crate::Family::pools_statistics) of some sums, so that
    /// only that total need be exact.
    pub fn may_pool(&self) -> bool {
        self.economy.may_pool
    }

    /// Takes every block ahead through `kernel`'s densities and sums.
    pub fn complete(&mut self, kernel: &mut (impl Kernel<F> + ?Sized)) -> Result<()> {
        let (terms, margin) = (self.terms, self.margin());
        for block in self.ahead() {
            let labels = self.data.labels_of(self.blocks.start);
            self.posterior().evaluate(kernel, terms, &block, labels, Some(margin));
            let (weights, counts) = self.weigh_terms()?;
            kernel.accumulate(&block, weights, counts);
        }
        Ok(())
    }

    /// Has `fill` write each component's log-densities, as [`Kernel::log_densities`] does. Returns
    /// the `weights` and `counts` that [`Kernel::accumulate`] takes.
    pub fn weigh(&mut self, fill: impl FnOnce(&mut [F])) -> Result<(&[F], &[f64])> {
        fill(self.posterior().terms);
        self.weigh_terms()
    }

    fn posterior(&mut self) -> Posterior<'_, F> {
        Posterior::new(self.scratch, &self.terms.offsets, self.data.block(self.blocks.start).n_rows())
    }

    fn weigh_terms(&mut self) -> Result<(&[F], &[f64])> {
        let index = self.advance();
        let (rows, weights) = (self.data.rows_of(index).len(), self.data.weights_of(index));
        let len = self.data.block(index).n_rows();
        let mut posterior = Posterior::new(self.scratch, &self.terms.offsets, len);
        let of_first = posterior.find_top() < reach() && self.is_light;
        let best = sum(posterior.top, rows, weights);
        if !best.is_finite() {
            refuse_impossible(self.data, index, posterior.impossible_row())?;
        }
        posterior.share(of_first, self.economy.cutoff, self.counts);
        let base = if of_first { sum(posterior.base, rows, weights) } else { best };
        let log_likelihood = base + invert(posterior.total, rows, weights);
        posterior.normalize(self.counts);
        self.total.add_block(log_likelihood, best, self.counts);
        Ok((&posterior.terms[..self.terms.k * len], self.counts))
    }

    /// Weighs a shortlist, which must hold every pair that is within the [`margin`](Self::margin),
    /// each once. Drops the pairs of weight 0.
    pub fn weigh_pairs(&mut self, pairs: &mut Vec<Pair>) -> Result<()> {
        let index = self.advance();
        let (rows, margin) = (self.data.rows_of(index).len(), self.margin());
        let (mut tops, mut totals) = ([f64::NEG_INFINITY; BLOCK_ROWS], [0.0; BLOCK_ROWS]);
        for Pair { component, row, value } in pairs.iter_mut() {
            *value += self.terms.offsets[*component as usize];
            tops[*row as usize] = tops[*row as usize].max(*value);
        }
        refuse_impossible(self.data, index, tops[..rows].iter().position(|top| !top.is_finite()))?;
        pairs.retain(|pair| (pair.row as usize) < rows && pair.value > tops[pair.row as usize] - margin);
        let mut shares: Vec<f64> = pairs.iter().map(|pair| pair.value - tops[pair.row as usize]).collect();
        simd::exp(&mut shares);
        pairs.iter().zip(&shares).for_each(|(pair, share)| totals[pair.row as usize] += share);

        let weights = self.wide_weights(index);
        let best = sum(&tops, rows, weights.as_deref());
        let log_likelihood = best + invert(&mut totals, rows, weights.as_deref());
        self.counts.fill(0.0);
        for (pair, share) in pairs.iter_mut().zip(shares) {
            pair.value = share * totals[pair.row as usize];
            self.counts[pair.component as usize] += pair.value;
        }
        self.total.add_block(log_likelihood, best, self.counts);
        Ok(())
    }

    /// Whether [`weigh_lines`](Self::weigh_lines) can take rows whose ln p(row) is at least `least`.
    pub(crate) fn takes_lines(least: f64) -> bool {
        least > -reach::<f64>()
    }

    /// Turns a line of probabilities πⱼ fⱼ for each row into responsibilities × the row's weight.
    /// This takes no exponential.
    pub(crate) fn weigh_lines<const W: usize>(&mut self, lines: &mut [[f64; W]]) {
        let index = self.advance();
        let (rows, weights) = (self.data.rows_of(index).len(), self.wide_weights(index));
        let (mut tops, mut totals, mut counts) = ([0.0; BLOCK_ROWS], [0.0; BLOCK_ROWS], [0.0; W]);
        vectorized!(_ => for ((line, top), total) in lines.iter().zip(&mut tops).zip(&mut totals) {
            *top = line[1..].iter().fold(line[0], |top, &term| if term > top { term } else { top });
            *total = line[1..].iter().fold(line[0], |total, term| total + term);
        });
        let best = log_sum(&mut tops, rows, weights.as_deref());
        let log_likelihood = invert(&mut totals, rows, weights.as_deref());
        vectorized!(_ => {
            let mut sums = [0.0; W];
            for (line, scale) in lines.iter_mut().zip(totals) {
                for j in 0..W {
                    line[j] *= scale;
                    sums[j] += line[j];
                }
            }
            counts = sums;
        });
        self.total.add_block(log_likelihood, best, &counts);
    }

    fn advance(&mut self) -> usize {
        self.blocks.next().expect("a block is left to weigh")
    }

    fn wide_weights(&self, index: usize) -> Option<Vec<f64>> {
        self.data.weights_of(index).map(|weights| weights.iter().map(|weight| weight.wide()).collect())
    }
}

fn refuse_impossible<F: Real>(data: &Dataset<F>, block: usize, row: Option<usize>) -> Result<()> {
    row.map_or(Ok(()), |row| Err(Error::Impossible { row: data.row_number_in(block, row) }))
}
