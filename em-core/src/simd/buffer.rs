//! Memory for kernels.

use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use super::Real;

/// The bytes of a cache line.
const LINE: usize = 64;

/// A buffer that starts on a cache line, so that no vector load straddles two.
#[derive(Debug)]
pub struct Aligned<F> {
    storage: Vec<F>,
    start: usize,
}

impl<F: Real> Aligned<F> {
    /// The values that a buffer may have to skip.
    const SLACK: usize = LINE / size_of::<F>();

    /// A buffer of `len` zeros.
    pub fn zeros(len: usize) -> Self {
        Self::within(vec![F::zero(); len + Self::SLACK], 0)
    }

    /// `values` in their own memory, cut or filled up with zeros to `len`.
    pub(crate) fn resized(mut values: Vec<F>, len: usize) -> Self {
        values.truncate(len);
        values.reserve_exact(len + Self::SLACK - values.len());
        values.resize(len + Self::SLACK, F::zero());
        values.shrink_to_fit();
        Self::within(values, len)
    }

    /// The part of a `storage` with slack that starts on a line, to which its first so many values are `moved`.
    fn within(mut storage: Vec<F>, moved: usize) -> Self {
        let start = storage.as_ptr().align_offset(LINE).min(Self::SLACK);
        storage.copy_within(..moved, start);
        storage.truncate(start + storage.len() - Self::SLACK);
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

/// An aligned buffer of arbitrary values, which goes back to its thread's spares when dropped. So
/// a kernel that is set up for every block or pass allocates once.
pub struct Scratch<F: Real> {
    buffer: Aligned<F>,
    len: usize,
}

impl<F: Real> Scratch<F> {
    /// A buffer of `len` values.
    #[inline]
    pub fn new(len: usize) -> Self {
        let spare = F::spare_buffers().with_borrow_mut(Vec::pop);
        Self {
            buffer: spare.filter(|buffer| buffer.len() >= len).unwrap_or_else(|| Aligned::zeros(len)),
            len,
        }
    }

    /// A buffer of `len` zeros.
    pub fn zeros(len: usize) -> Self {
        let mut scratch = Self::new(len);
        scratch.fill(F::zero());
        scratch
    }
}

impl<F: Real> Drop for Scratch<F> {
    #[inline]
    fn drop(&mut self) {
        let buffer = std::mem::replace(&mut self.buffer, Aligned { storage: Vec::new(), start: 0 });
        // A thread keeps only a few, of moderate size.
        F::spare_buffers().with_borrow_mut(|spare| {
            if spare.len() < 16 && buffer.len() <= 1 << 20 {
                spare.push(buffer);
            }
        });
    }
}

impl<F: Real> Deref for Scratch<F> {
    type Target = [F];

    #[inline(always)]
    fn deref(&self) -> &[F] {
        &self.buffer[..self.len]
    }
}

impl<F: Real> DerefMut for Scratch<F> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [F] {
        &mut self.buffer[..self.len]
    }
}

/// Lends `work` a [`Scratch`] of `len` values. Calls may nest.
#[inline]
pub fn with_scratch<F: Real, T>(len: usize, work: impl FnOnce(&mut [F]) -> T) -> T {
    work(&mut Scratch::new(len))
}

/// Calls a range of memory into the cache in small steps, so that arithmetic hides the wait.
pub struct Lookahead<'a, F> {
    cells: &'a [F],
    next: usize,
    lines_each: usize,
}

impl<'a, F> Lookahead<'a, F> {
    /// Fetches as much as `cells` holds, from `distance` cells past its start, in so many `steps`.
    /// What lies beyond a block's cells is the next block's.
    pub fn new(cells: &'a [F], distance: usize, steps: usize) -> Self {
        Self { cells, next: distance, lines_each: size_of_val(cells).div_ceil(64 * steps.max(1)) }
    }

    /// Fetches the next few cache lines.
    #[inline(always)]
    pub fn step(&mut self) {
        for _ in 0..self.lines_each {
            prefetch_index::prefetch_index(self.cells, self.next);
            self.next += 64 / size_of::<F>();
        }
    }
}

/// Parameters kept in both precisions, so that an inner loop converts nothing.
#[derive(Clone, Debug)]
pub struct Coefficients {
    narrow: OnceLock<Box<[f32]>>,
    wide: Vec<f64>,
}

impl Coefficients {
    /// The values in the precision `F`.
    #[inline(always)]
    pub fn get<F: Real>(&self) -> &[F] {
        let narrow = || self.wide.iter().map(|&value| value as f32).collect();
        F::pick(
            if size_of::<F>() == size_of::<f32>() { self.narrow.get_or_init(narrow) } else { &[] },
            &self.wide,
        )
    }
}

impl From<Vec<f64>> for Coefficients {
    fn from(wide: Vec<f64>) -> Self {
        Self { narrow: OnceLock::new(), wide }
    }
}

impl PartialEq for Coefficients {
    fn eq(&self, other: &Self) -> bool {
        self.wide == other.wide
    }
}

impl Deref for Coefficients {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.wide
    }
}
