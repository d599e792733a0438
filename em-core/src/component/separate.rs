//! The default kernel, which asks each component in turn.

use super::{MixtureComponent, width};
use crate::data::padded;
use crate::pass::{FEW_STATISTICS, Kernel};
use crate::simd::{Simd, SimdBase, SimdMask, Vector, with_scratch};
use crate::{BLOCK_ROWS, Block, Real, vectorized};

/// The default [`Kernel`]: it asks each component in turn.
pub struct Separate<'a, C> {
    /// The components.
    pub components: Vec<&'a C>,
    /// The sums of each component, one after another.
    pub sums: Vec<f64>,
}

impl<'a, C: MixtureComponent> Separate<'a, C> {
    /// A kernel with empty sums.
    pub fn new(components: &[&'a C]) -> Self {
        Self {
            components: components.to_vec(),
            sums: vec![0.0; components.len() * width(components.iter().copied())],
        }
    }

    /// As it is iterated, accumulates the components that have weight on few rows, and yields the
    /// others that have any. The arguments are those of [`Kernel::accumulate`].
    pub fn gather<'b, F: Real>(
        &'b mut self,
        rows: &'b Block<F>,
        weights: &'b [F],
        counts: &'b [f64],
    ) -> impl Iterator<Item = Dense<'b, C, F>> {
        let (n, width, mut rest) =
            (rows.n_rows(), self.sums.len() / self.components.len(), &mut self.sums[..]);
        self.components.iter().enumerate().filter_map(move |(index, &component)| {
            let (weights, sums) = (&weights[index * n..][..n], rest.split_off_mut(..width)?);
            let sums = &mut sums[..component.n_statistics()];
            let is_dense = counts[index] > 0.0 && !accumulate_sparse(component, rows, weights, sums);
            is_dense.then_some(Dense { index, component, weights, sums })
        })
    }
}

/// A component that has weight on many rows of a block.
pub struct Dense<'a, C, F> {
    /// Its place in the mixture.
    pub index: usize,
    /// The component.
    pub component: &'a C,
    /// Its weight on each row.
    pub weights: &'a [F],
    /// The sums that are yet to be added to.
    pub sums: &'a mut [f64],
}

impl<F: Real, C: MixtureComponent> Kernel<F> for Separate<'_, C> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        for (component, out) in self.components.iter().zip(out.chunks_exact_mut(rows.n_rows())) {
            component.log_density(rows, out);
        }
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        for Dense { component, weights, sums, .. } in self.gather(rows, weights, counts) {
            component.accumulate(rows, weights, sums);
        }
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        self.sums
    }
}

/// If few rows have any weight, gathers them into a short block, accumulates that and returns true.
pub fn accumulate_sparse<F: Real>(
    component: &impl MixtureComponent,
    rows: &Block<F>,
    weights: &[F],
    sums: &mut [f64],
) -> bool {
    if sums.len() < FEW_STATISTICS {
        return false;
    }
    // Moving a cell costs about as much as eight vector lanes of arithmetic.
    let most = (rows.n_rows() * sums.len() / (8 * rows.n_columns() + 8)).min(rows.n_rows() / 2);
    let mut chosen = [0; BLOCK_ROWS];
    let Some(count) = vectorized!(simd => weighted_rows(simd, weights, &mut chosen, most)) else {
        return false;
    };
    if count == 0 {
        return true;
    }
    let len = padded::<F>(count);
    let last = chosen[count - 1];
    chosen[count..len].fill(last);
    with_scratch(len * (rows.n_columns() + 1), |scratch: &mut [F]| {
        for (out, column) in scratch.chunks_exact_mut(len).zip(std::iter::once(weights).chain(rows.columns()))
        {
            for (out, &row) in out.iter_mut().zip(&chosen) {
                *out = column[usize::from(row)];
            }
        }
        let (weights, cells) = scratch.split_at_mut(len);
        weights[count..].fill(F::zero());
        component.accumulate(&Block::new(cells, len, rows.has_missing(), None), weights, sums);
    });
    true
}

/// Lists the rows whose weight is not 0, unless there are more than `most`.
#[inline(always)]
fn weighted_rows<F: Real, S: Simd>(
    simd: S,
    weights: &[F],
    chosen: &mut [u16; BLOCK_ROWS],
    most: usize,
) -> Option<usize> {
    let (lanes, mut words, mut count) = (Vector::<F, S>::LEN, [0u64; BLOCK_ROWS / 64], 0);
    for (bits, weights) in words.iter_mut().zip(weights.chunks(64)) {
        for (i, weights) in weights.chunks_exact(lanes).enumerate() {
            *bits |= Vector::<F, S>::from_slice(simd, weights).simd_gt(F::zero()).to_bitmask() << (i * lanes);
        }
        count += bits.count_ones() as usize;
        if count > most {
            return None;
        }
    }
    let mut next = 0;
    for (word, mut bits) in words.into_iter().enumerate() {
        while bits != 0 {
            chosen[next] = (word * 64) as u16 + bits.trailing_zeros() as u16;
            (next, bits) = (next + 1, bits & (bits - 1));
        }
    }
    Some(count)
}
