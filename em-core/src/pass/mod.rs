//! The E-step: one fused pass over the rows, a block at a time, with no n×k matrix.

mod posterior;
mod statistics;

use std::ops::Range;

pub(crate) use posterior::Posterior;
pub use statistics::Statistics;

use crate::kernel::Kernel;
use crate::parallel::reduce;
use crate::simd::with_scratch;
use crate::{BLOCK_ROWS, Dataset, Error, Mixture, MixtureComponent, Real, Result};

/// How small a responsibility may be left out of a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cutoff {
    /// One that is lost in rounding beside the row's largest.
    Rounding,
    /// Only one that underflows. A component whose every responsibility is tiny needs this.
    Underflow,
}

impl Cutoff {
    /// ln of the smallest share of a row's top term that is kept.
    pub(crate) fn floor<F: Real>(self) -> F {
        match self {
            Self::Rounding => (F::epsilon() * F::of(0.01)).ln(),
            // Leave room to divide by the total without reaching the slow subnormal numbers.
            Self::Underflow => F::of(15.0) - crate::simd::math::exp_limit::<F>(),
        }
    }
}

/// The log-likelihood of `mixture` and its expected statistics.
pub(crate) fn pass<F: Real, C: MixtureComponent>(
    mixture: &Mixture<C>,
    data: &Dataset<F>,
    cutoff: Cutoff,
) -> Result<Statistics> {
    let (components, offsets) = (mixture.component_refs(), mixture.log_weights());
    let piece =
        |blocks| pass_blocks(C::kernel(&components), &offsets, components.len(), data, blocks, cutoff);
    reduce(data.n_blocks(), mixture.row_cost(), &piece, &|left, right| Ok(left?.merge(&right?)))
}

fn pass_blocks<F: Real>(
    mut kernel: Box<dyn Kernel<F> + '_>,
    offsets: &[f64],
    k: usize,
    data: &Dataset<F>,
    blocks: Range<usize>,
    cutoff: Cutoff,
) -> Result<Statistics> {
    let mut total = Statistics { counts: vec![0.0; offsets.len()], ..Statistics::default() };
    let mut counts = total.counts.clone();
    with_scratch(Posterior::<F>::scratch_len(offsets.len(), BLOCK_ROWS), |scratch| {
        for index in blocks {
            let (block, rows) = (data.block(index), data.rows_of(index));
            let mut posterior = Posterior::new(scratch, offsets, block.n_rows());
            posterior.evaluate(&mut *kernel, k, &block, data.labels_of(index), Some(cutoff));
            posterior.exponentiate(cutoff, &mut counts);
            if let Some(row) = posterior.impossible_row() {
                return Err(Error::Impossible { row: data.row_number(rows.start + row.min(rows.len() - 1)) });
            }
            let (best, doubt) = posterior.normalize(rows.len(), data.weights_of(index), &mut counts);
            kernel.accumulate(&block, &posterior.terms[..k * block.n_rows()], &counts);
            total.log_likelihood += best + doubt;
            total.doubt += doubt;
            total.counts.iter_mut().zip(&counts).for_each(|(total, count)| *total += count);
        }
        Ok(Statistics { sums: kernel.finish(), ..total })
    })
}
