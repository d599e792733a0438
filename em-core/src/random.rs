//! Random streams that depend on the seed alone.

use rand::SeedableRng;
/// The versions of the sampling crates that [`Random`] works with.
pub use {rand, rand_distr};

/// The generator behind every draw. Its output is fixed by the ChaCha standard.
pub type Random = rand::rngs::ChaCha8Rng;

/// The generator for one numbered task, so that tasks draw the same numbers in any order.
pub fn stream(seed: u64, task: u64) -> Random {
    Random::seed_from_u64(subseed(seed, task))
}

pub(crate) fn subseed(seed: u64, task: u64) -> u64 {
    mix(mix(seed) ^ task)
}

/// A number in [0, 1) that belongs to one row.
pub(crate) fn uniform(seed: u64, row: usize) -> f64 {
    (subseed(seed, row as u64) >> 11) as f64 / (1u64 << 53) as f64
}

/// The SplitMix64 hash.
pub(crate) fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}
