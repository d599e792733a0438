//! The parameters of one component, and draws from it.

use em_core::Error;
use em_gaussian::{Covariance, Normal, Structure};
use nalgebra::DMatrix;

use crate::support::{assert_near, draw, mixture, moments, parts};

#[test]
fn draws_have_the_mean_and_covariance() {
    for (structure, d) in
        [(Structure::FULL, 1), (Structure::FULL, 4), (Structure::FULL, 9), (Structure::DIAGONAL, 5)]
    {
        let truth = mixture(structure, 1, d, 5.0, 1);
        let (n, mean, scatter) = moments(&draw(&truth, 40_000, 0).0, |_| true);
        let (expected, covariance) = parts(&truth.components()[0]);
        assert!((mean - expected).amax() < 0.04);
        assert_near((scatter / n).as_slice(), covariance.as_slice(), 0.03);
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
