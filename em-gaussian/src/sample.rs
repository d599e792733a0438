//! Drawing x = μ + L z, where Σ = L Lᵀ.

use em_core::random::Random;
use em_core::{Result, Sample};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::{Covariance, Normal};

/// The cells of a row that are worked out together.
const BAND: usize = 4;

/// L, in the order that a draw reads it.
#[derive(Clone)]
pub enum Root {
    Diagonal(Vec<f64>),
    /// For each band of rows, each column up to the diagonal.
    Bands(Vec<Vec<[f64; BAND]>>),
}

impl Root {
    fn of(covariance: &Covariance, d: usize) -> Self {
        let Covariance::Full(matrix) = covariance else {
            return Self::Diagonal((0..d).map(|i| covariance.get(i, i).sqrt()).collect());
        };
        let root = matrix.clone().cholesky().expect("a component's covariance has been factored").unpack();
        let part = |first: usize, j: usize| {
            std::array::from_fn(|i| if first + i < d { root[(first + i, j)] } else { 0.0 })
        };
        let band = |first: usize| (0..d.min(first + BAND)).map(|j| part(first, j)).collect();
        Self::Bands((0..d).step_by(BAND).map(band).collect())
    }
}

impl Sample for Normal {
    #[inline]
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        let mean = &self.mean[..row.len()];
        match &**self.root.get_or_init(|| Box::new(Root::of(&self.covariance, mean.len()))) {
            Root::Diagonal(deviations) => {
                for (x, (mean, deviation)) in row.iter_mut().zip(mean.iter().zip(deviations)) {
                    *x = mean + deviation * random.sample::<f64, _>(StandardNormal);
                }
            }
            Root::Bands(bands) => {
                row.fill_with(|| random.sample(StandardNormal));
                // Going backwards, no band overwrites a z that is still needed.
                for (index, band) in bands.iter().enumerate().rev() {
                    let mut sums = [0.0; BAND];
                    for (column, z) in band.iter().zip(&*row) {
                        sums = std::array::from_fn(|i| sums[i] + column[i] * z);
                    }
                    for (i, sum) in (index * BAND..).zip(sums) {
                        if i < row.len() {
                            row[i] = mean[i] + sum;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
