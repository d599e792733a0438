//! The kernels against statrs and plain sums, at every instruction set.

use em_core::{Dataset, Em, Error, Real, Rows, simd};
use em_gaussian::{Covariance, Gaussian, Normal, Structure};
use nalgebra::DMatrix;

use crate::support::{assert_near, assert_normal, draw, ln_pdf, mixture, parts};

/// Checks one E-step and M-step in the precision `F`.
fn assert_plain_step<F: Real>(structure: Structure, d: usize, n: usize, tolerance: f64) {
    let start = mixture(structure, 1 + d % 5, d, 0.3, d as u64);
    let rows = draw(&start, n, 0).0.map(|x| F::of(x).wide());
    let cells: Vec<F> = rows.iter().map(|&x| F::of(x)).collect();
    let (k, view) = (start.k(), Rows::column_major(&cells, d));
    let joint = DMatrix::from_fn(n, k, |row, j| {
        let (mean, covariance) = parts(&start.components()[j]);
        ln_pdf(&mean, &covariance, &rows.row(row).transpose()).exp() / k as f64
    });
    let totals = joint.column_sum();
    let expected = |j: usize| {
        let r = joint.column(j).component_div(&totals);
        let mean = rows.transpose() * &r / r.sum();
        let centred = DMatrix::from_fn(n, d, |row, i| (rows[(row, i)] - mean[i]) * (r[row] / r.sum()).sqrt());
        let full = centred.transpose() * centred;
        (mean, if structure == Structure::FULL { full } else { DMatrix::from_diagonal(&full.diagonal()) })
    };
    let expected: Vec<_> = (0..k).map(expected).collect();
    let data = Dataset::new(view).unwrap();
    let problem = Em::new(Gaussian::new(structure), k).prepare(&data).unwrap();
    simd::at_every_level(|| {
        let densities: Vec<f64> = start.score_samples(view).unwrap().into_iter().map(F::wide).collect();
        assert_near(&densities, totals.map(f64::ln).as_slice(), tolerance);
        let next = problem.maximize(&start, &start.expect(&data).unwrap()).unwrap();
        for (normal, (mean, covariance)) in next.components().iter().zip(&expected) {
            assert_normal(normal, mean, covariance, 100.0 * tolerance);
        }
    });
}

#[test]
fn every_instruction_set_takes_the_plain_step() {
    for d in (1..=20).chain([33]) {
        for structure in [Structure::FULL, Structure::DIAGONAL] {
            assert_plain_step::<f64>(structure, d, 21 + 18 * d, 1e-12);
            assert_plain_step::<f32>(structure, d, 21 + 18 * d, 1e-5);
        }
    }
}

#[test]
fn invalid_parameters_are_refused() {
    let covariances = [
        Covariance::Full(DMatrix::from_row_slice(2, 2, &[1.0, 2.0, 2.0, 1.0])),
        Covariance::Full(DMatrix::from_row_slice(2, 2, &[1.0, 1.0, 1.0, 1.0])),
        Covariance::Full(DMatrix::from_row_slice(2, 2, &[1.0, 0.5, 0.0, 1.0])),
        Covariance::Full(DMatrix::from_row_slice(2, 2, &[1.0, f64::NAN, 0.0, 1.0])),
        Covariance::Full(DMatrix::from_row_slice(1, 1, &[1.0])),
        Covariance::Diagonal(vec![-1.0, -1.0]),
        Covariance::Diagonal(vec![1.0]),
        Covariance::Spherical(0.0),
        Covariance::Spherical(f64::INFINITY),
    ];
    for covariance in covariances {
        let result = Normal::new(vec![0.0; 2], covariance.clone());
        assert!(matches!(result, Err(Error::Parameter { name: "covariance", .. })), "{covariance:?}");
    }
    assert!(matches!(Normal::univariate(f64::NAN, 1.0), Err(Error::Parameter { name: "mean", .. })));
    assert!("VIV".parse::<Structure>().is_err());
}
