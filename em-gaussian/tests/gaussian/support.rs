//! Simulated data, and plain formulas to compare with.

use em_core::random::{Random, stream};
use em_core::{Mixture, Rows};
use em_gaussian::{Covariance, Normal, Structure};
use nalgebra::{DMatrix, DVector};
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;
use statrs::distribution::{Continuous, MultivariateNormal};

/// The same `cases` at every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Checks that two lists differ by at most `tolerance` × the largest expected value.
#[track_caller]
pub fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let allowed = tolerance * expected.iter().fold(0.0, |most, x| x.abs().max(most));
    let near =
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= allowed);
    assert!(near, "{found:?} ≉ {expected:?}");
}

#[track_caller]
pub fn assert_normal(found: &Normal, mean: &DVector<f64>, covariance: &DMatrix<f64>, tolerance: f64) {
    assert_near(found.mean(), mean.as_slice(), tolerance);
    assert_near(parts(found).1.as_slice(), covariance.as_slice(), tolerance);
}

/// The mean and the covariance matrix.
pub fn parts(normal: &Normal) -> (DVector<f64>, DMatrix<f64>) {
    (DVector::from_column_slice(normal.mean()), normal.covariance().to_matrix(normal.mean().len()))
}

/// ln of the density by statrs.
pub fn ln_pdf(mean: &DVector<f64>, covariance: &DMatrix<f64>, x: &DVector<f64>) -> f64 {
    MultivariateNormal::new_from_nalgebra(mean.clone(), covariance.clone()).unwrap().ln_pdf(x)
}

/// `k` equally likely components of `d` columns in `structure`, with means `gap` apart in column 0.
pub fn mixture(structure: Structure, k: usize, d: usize, gap: f64, seed: u64) -> Mixture<Normal> {
    let code = structure.code().into_bytes();
    let component = |j: usize| {
        // A part that is equal is drawn from the same stream for every component.
        let random = |part: usize| stream(seed, (part + if code[part] == b'V' { 3 * j } else { 0 }) as u64);
        let uniform =
            |mut random: Random, columns| DMatrix::from_fn(d, columns, |_, _| random.random_range(-1.0..1.0));
        let volume = f64::exp(0.5 * uniform(random(0), 1)[0]);
        let shape: DMatrix<f64> = uniform(random(1), 1);
        let variances = shape.add_scalar(-shape.mean()).map(|x| volume * x.exp());
        let covariance = match (code[1], code[2]) {
            (b'I', _) => Covariance::Spherical(volume),
            (_, b'I') => Covariance::Diagonal(variances.data.into()),
            _ => {
                let axes = uniform(random(2), d).qr().q();
                Covariance::Full(&axes * DMatrix::from_diagonal(&variances.column(0)) * axes.transpose())
            }
        };
        let mean = (0..d).map(|i| gap * if i == 0 { j } else { (i + j) % 2 } as f64);
        Normal::new(mean.collect(), covariance).unwrap()
    };
    Mixture::new(vec![1.0 / k as f64; k], (0..k).map(component).collect()).unwrap()
}

/// `n` rows of `mixture`, and the component of each.
pub fn draw(mixture: &Mixture<Normal>, n: usize, seed: u64) -> (DMatrix<f64>, Vec<usize>) {
    let rows = mixture.sample(n, seed).unwrap();
    (DMatrix::from_row_slice(n, rows.n_columns, &rows.cells), rows.components)
}

/// `rows` with their components as labels.
pub fn with_labels<T>(rows: &DMatrix<f64>, groups: &[usize], work: impl FnOnce(Rows<f64>) -> T) -> T {
    work(Rows::from(rows).labelled(&groups.iter().copied().map(Some).collect::<Vec<_>>()))
}

/// The count, the mean and the scatter Σ (x − mean)(x − mean)ᵀ of the rows that `chosen` takes.
pub fn moments(rows: &DMatrix<f64>, chosen: impl Fn(usize) -> bool) -> (f64, DVector<f64>, DMatrix<f64>) {
    let mut own = rows.select_rows(&(0..rows.nrows()).filter(|&row| chosen(row)).collect::<Vec<_>>());
    let mean = own.row_mean();
    own.row_iter_mut().for_each(|mut row| row -= &mean);
    (own.nrows() as f64, mean.transpose(), own.transpose() * own)
}
