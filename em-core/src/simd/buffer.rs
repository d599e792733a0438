//! Memory for kernels.

use std::ops::{Deref, DerefMut};

use crate::Real;

/// A buffer that starts on a cache line, so that no vector load straddles two.
#[derive(Debug)]
pub struct Aligned<F> {
    storage: Vec<F>,
    start: usize,
}

impl<F: Real> Aligned<F> {
    /// A buffer of `len` zeros.
    pub fn zeros(len: usize) -> Self {
        let slack = 64 / size_of::<F>();
        let mut storage = vec![F::zero(); len + slack];
        let start = storage.as_ptr().align_offset(64).min(slack);
        storage.truncate(start + len);
        Self { storage, start }
    }
}

impl<F> Deref for Aligned<F> {
    type Target = [F];

    #[inline(always)]
    fn deref(&self) -> &[F] {
        &self.storage[self.start..]
    }
}

impl<F> DerefMut for Aligned<F> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [F] {
        &mut self.storage[self.start..]
    }
}

/// Lends `work` an aligned buffer of `len` arbitrary values. Each thread reuses its buffers, so a
/// kernel that is called for every block allocates once. Calls may nest.
#[inline]
pub fn with_scratch<F: Real, T>(len: usize, work: impl FnOnce(&mut [F]) -> T) -> T {
    let spare = F::spare_buffers().with_borrow_mut(Vec::pop);
    let mut buffer = spare.filter(|buffer| buffer.len() >= len).unwrap_or_else(|| Aligned::zeros(len));
    let result = work(&mut buffer[..len]);
    F::spare_buffers().with_borrow_mut(|spare| spare.push(buffer));
    result
}

/// Parameters kept in both precisions, so that an inner loop converts nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Coefficients {
    narrow: Vec<f32>,
    wide: Vec<f64>,
}

impl Coefficients {
    /// The values in the precision `F`.
    #[inline(always)]
    pub fn get<F: Real>(&self) -> &[F] {
        F::pick(&self.narrow, &self.wide)
    }
}

impl From<Vec<f64>> for Coefficients {
    fn from(wide: Vec<f64>) -> Self {
        Self { narrow: wide.iter().map(|&value| value as f32).collect(), wide }
    }
}

impl Deref for Coefficients {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.wide
    }
}
