//! Drawing rows.

use rand::{Rng, RngExt};
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;
use rayon::prelude::*;

use super::Mixture;
use crate::component::modelled_columns;
use crate::erased::in_parallel;
use crate::random::{Random, stream};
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
    /// The component that each row came from; k for a point mass.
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
        let sampler = self.sampler()?;
        let (mut cells, mut components) = (zeros(n * n_columns), zeros(n));
        let draw = |(task, (cells, components)): (usize, (&mut [f64], &mut [usize]))| {
            let mut random = stream(seed, task as u64);
            cells
                .chunks_exact_mut(n_columns)
                .zip(components)
                .try_for_each(|(row, component)| sampler.fill(&mut random, row).map(|term| *component = term))
        };
        let tasks = cells.chunks_mut(STREAM_ROWS * n_columns.max(1)).zip(components.chunks_mut(STREAM_ROWS));
        in_parallel(tasks.enumerate(), draw).into_iter().collect::<Result<()>>()?;
        Ok(Samples { cells, n_columns, components })
    }

    /// [`sample`](Self::sample), with a seed that is drawn from any generator.
    pub fn sample_with(&self, n: usize, generator: &mut (impl Rng + ?Sized)) -> Result<Samples> {
        self.sample(n, generator.random())
    }

    /// The mixture as a distribution of `rand`, unless it cannot be drawn from.
    ///
    /// ```
    /// use em_core::Mixture;
    /// use em_core::rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
    ///
    /// let mixture = Mixture::new(vec![1.0], vec![em_poisson::Counts::new(vec![3.0, 0.0])?])?;
    /// let row: Vec<f64> = Xoshiro256PlusPlus::seed_from_u64(1).sample(mixture.sampler()?);
    /// assert_eq!(row[1], 0.0);
    /// # Ok::<(), em_core::Error>(())
    /// ```
    pub fn sampler(&self) -> Result<Sampler<'_, C>> {
        if self.weighting.n_columns > 0 {
            return Err(Error::unsupported(
                "the model cannot draw covariates or groups",
                "fit without them to sample",
            ));
        }
        let choice = WeightedAliasIndex::new(self.weights.iter().copied().chain(self.zero_weight).collect())
            .map_err(|_| Error::unsupported("the mixture is all noise", "there is nothing to draw from"))?;
        let (mut random, mut row) = (stream(0, 0), vec![0.0; self.n_columns()]);
        self.components.iter().try_for_each(|component| component.sample(&mut random, &mut row))?;
        Ok(Sampler { mixture: self, choice })
    }
}

/// Draws single rows of a mixture with any generator. [`Mixture::sample_with`] is quicker for many.
#[derive(Clone, Debug)]
pub struct Sampler<'a, C> {
    mixture: &'a Mixture<C>,
    choice: WeightedAliasIndex<f64>,
}

impl<C: Sample> Sampler<'_, C> {
    /// Overwrites `row` with a draw, and returns its term.
    #[inline]
    fn fill(&self, random: &mut Random, row: &mut [f64]) -> Result<usize> {
        let (term, components) = (self.choice.sample(random), &self.mixture.components);
        components.get(term).unwrap_or(&components[0]).sample(random, row)?;
        if term == components.len() {
            modelled_columns(&components[0]).into_iter().for_each(|column| row[column] = 0.0);
        }
        Ok(term)
    }
}

impl<C: Sample> Distribution<Vec<f64>> for Sampler<'_, C> {
    fn sample<R: Rng + ?Sized>(&self, generator: &mut R) -> Vec<f64> {
        let mut row = vec![0.0; self.mixture.n_columns()];
        self.fill(&mut stream(generator.random(), 0), &mut row).expect("each component has been drawn from");
        row
    }
}
