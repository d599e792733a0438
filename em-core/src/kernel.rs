//! The E-step's view of all components at once.

use crate::data::padded;
use crate::simd::{Simd, SimdBase, SimdMask, Vector, with_scratch};
use crate::{BLOCK_ROWS, Block, MixtureComponent, Real, vectorized};

/// Evaluates and tallies every component of a mixture on a run of blocks, on one thread.
///
/// In `out` and `weights`, component j has the j-th stretch of `rows.n_rows()` values.
pub trait Kernel<F> {
    /// Writes each component's log-densities.
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]);

    /// Like `log_densities`, but may write −∞ wherever `offsets[j]` + ln fⱼ is over `margin` below the
    /// row's largest, since the responsibility would be lost in rounding.
    fn leading_log_densities(&mut self, rows: &Block<F>, _offsets: &[f64], _margin: f64, out: &mut [F]) {
        self.log_densities(rows, out);
    }

    /// Adds the block that `log_densities` just saw to the sums. `counts` totals each component's
    /// weights; where it is 0, they are all 0.
    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]);

    /// The sums of each component, one after another.
    fn finish(self: Box<Self>) -> Vec<f64>;
}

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
            sums: vec![0.0; components.len() * components[0].n_statistics()],
        }
    }
}

impl<F: Real, C: MixtureComponent> Kernel<F> for Separate<'_, C> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        for (component, out) in self.components.iter().zip(out.chunks_exact_mut(rows.n_rows())) {
            component.log_density(rows, out);
        }
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        let width = self.sums.len() / self.components.len();
        for (j, weights) in weights.chunks_exact(rows.n_rows()).enumerate().filter(|&(j, _)| counts[j] > 0.0)
        {
            let (component, sums) = (self.components[j], &mut self.sums[j * width..][..width]);
            if !accumulate_sparse(component, rows, weights, sums) {
                component.accumulate(rows, weights, sums);
            }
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
    // Moving a cell costs about as much as eight vector lanes of arithmetic.
    let most = (rows.n_rows() * sums.len() / (8 * rows.n_columns() + 8)).min(rows.n_rows() / 2);
    let mut chosen = [0; BLOCK_ROWS];
    let found =
        (sums.len() >= 12).then(|| vectorized!(simd => weighted_rows(simd, weights, &mut chosen, most)));
    let Some(count) = found.flatten() else { return false };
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
    let (lanes, mut count) = (Vector::<F, S>::LEN, 0);
    for (word, weights) in weights.chunks(64).enumerate() {
        let mut bits = 0;
        for (i, weights) in weights.chunks_exact(lanes).enumerate() {
            bits |= Vector::<F, S>::from_slice(simd, weights).simd_gt(F::zero()).to_bitmask() << (i * lanes);
        }
        if count + bits.count_ones() as usize > most {
            return None;
        }
        while bits != 0 {
            chosen[count] = (word * 64) as u16 + bits.trailing_zeros() as u16;
            count += 1;
            bits &= bits - 1;
        }
    }
    Some(count)
}
