//! Drawing rows.

use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;
use rayon::prelude::*;

use super::Mixture;
use crate::erased::in_parallel;
use crate::random::stream;
use crate::{Error, Result, Rows, Sample};

/// Rows that one random stream draws.
const STREAM_ROWS: usize = 4096;

/// Rows drawn from a mixture, in random order.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    /// The cells, one row after another.
    pub cells: Vec<f64>,
    /// The number of cells in a row.
    pub n_columns: usize,
    /// The component that each row came from.
    pub components: Vec<usize>,
}

impl<'a> From<&'a Samples> for Rows<'a, f64> {
    fn from(samples: &'a Samples) -> Self {
        Rows::row_major(&samples.cells, samples.n_columns)
    }
}

/// Clearing on one thread would take as long as drawing on several.
fn zeros<T: Default + Clone + Send>(len: usize) -> Vec<T> {
    rayon::iter::repeat_n(T::default(), len).with_min_len(1 << 16).collect()
}

impl<C: Sample> Mixture<C> {
    /// Draws `n` rows. One seed gives the same rows at any thread count.
    ///
    /// Noise has a volume but no location, so the rows come from the components alone.
    pub fn sample(&self, n: usize, seed: u64) -> Result<Samples> {
        let n_columns = self.n_columns();
        if n.checked_mul(n_columns).is_none_or(|cells| cells > 1 << 32) {
            return Err(Error::parameter(
                "sample size",
                format!("{n} rows are over 2³² cells; draw them in parts"),
            ));
        }
        let choice = WeightedAliasIndex::new(self.weights.clone())
            .map_err(|_| Error::unsupported("the mixture is all noise", "there is nothing to draw from"))?;
        let (mut cells, mut components) = (zeros(n * n_columns), zeros(n));
        let draw = |(task, (cells, components)): (usize, (&mut [f64], &mut [usize]))| {
            let mut random = stream(seed, task as u64);
            cells.chunks_exact_mut(n_columns).zip(components).try_for_each(|(row, component)| {
                *component = choice.sample(&mut random);
                self.components[*component].sample(&mut random, row)
            })
        };
        let tasks = cells.chunks_mut(STREAM_ROWS * n_columns.max(1)).zip(components.chunks_mut(STREAM_ROWS));
        in_parallel(tasks.enumerate(), draw).into_iter().collect::<Result<()>>()?;
        Ok(Samples { cells, n_columns, components })
    }
}
