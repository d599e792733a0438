//! Simulated data and comparisons.

use em_core::{Mixture, MixtureComponent, Samples};
use em_gaussian::{Covariance, Normal};
use nalgebra::DMatrix;
use proptest::test_runner::{Config, RngSeed};

/// The same `cases` at every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(close),
        "{found:?} ≉ {expected:?}"
    );
}

/// The weights, then every parameter of every component.
pub fn values<C: MixtureComponent>(mixture: &Mixture<C>) -> Vec<f64> {
    let parameters = mixture.components().iter().flat_map(C::parameters).map(|parameter| parameter.value);
    mixture.weights().iter().copied().chain(parameters).collect()
}

/// Gaussians on the line, each given as weight, mean and variance.
pub fn on_line(terms: &[[f64; 3]]) -> Mixture<Normal> {
    let normals = terms.iter().map(|term| Normal::univariate(term[1], term[2]).unwrap());
    Mixture::new(terms.iter().map(|term| term[0]).collect(), normals.collect()).unwrap()
}

/// Three tilted groups in the plane, about `gap` apart.
pub fn three_groups(gap: f64) -> Mixture<Normal> {
    let group = |x: f64, y: f64, tilt: f64| {
        let covariance = Covariance::Full(DMatrix::from_row_slice(2, 2, &[1.0, tilt, tilt, 1.5]));
        Normal::new(vec![x * gap, y * gap], covariance).unwrap()
    };
    let groups = vec![group(0.0, 0.0, 0.6), group(0.5, 1.0, -0.4), group(1.0, 0.0, 0.0)];
    Mixture::new(vec![0.5, 0.3, 0.2], groups).unwrap()
}

/// `n` rows of [`three_groups`].
pub fn rows(gap: f64, n: usize, seed: u64) -> Samples {
    three_groups(gap).sample(n, seed).unwrap()
}

/// The table of Hasselblad (1969): how many of 1,096 days had 0, 1, 2, … death notices.
pub const NOTICES: [f64; 10] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0];
pub const DAYS: [f64; 10] = [162.0, 267.0, 271.0, 185.0, 111.0, 61.0, 27.0, 8.0, 3.0, 1.0];
