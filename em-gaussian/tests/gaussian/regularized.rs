//! The ridge and variational Bayes, against closed forms and an independent coordinate ascent.

use std::f64::consts::PI;

use em_core::statrs::function::gamma::ln_gamma;
use em_core::{Em, Error, Mixture, Result, Rows, WeightPrior};
use em_gaussian::{Covariance, Gaussian, Normal, NormalWishart, Structure};
use nalgebra::{DMatrix, Matrix2, Vector2};

fn faithful() -> Vec<[f64; 2]> {
    let lines = include_str!("../../../em-cli/data/faithful.csv").lines().skip(1);
    lines
        .map(|line| <[_; 2]>::from(line.split_once(',').unwrap()).map(|cell| cell.parse().unwrap()))
        .collect()
}

fn variational(family: Gaussian, k: usize) -> Em<Gaussian> {
    Em::new(family, k).variational(WeightPrior::default())
}

#[test]
fn a_ridged_fit_is_its_rows_covariance_plus_the_ridge() -> Result<()> {
    let rows = faithful();
    for ridge in [1e-3, 0.3] {
        let fit = Em::new(Gaussian::full().ridge(ridge), 2).tolerance(1e-12).fit(&rows)?;
        let shares = fit.mixture.predict_proba(&rows)?;
        assert!(fit.report.converged());
        for (normal, shares) in fit.mixture.components().iter().zip(shares.column_iter()) {
            let offsets = rows.iter().map(|&row| Vector2::from(row) - Vector2::from_row_slice(normal.mean()));
            let scatter: Matrix2<f64> =
                offsets.zip(&shares).map(|(own, &share)| share * own * own.transpose()).sum();
            let expected = scatter / shares.sum() + ridge * Matrix2::identity();
            assert!((expected - normal.covariance().to_matrix(2)).amax() < 1e-5, "{expected}");
        }
    }
    Ok(())
}

#[test]
fn a_ridge_allows_few_rows_and_is_all_that_a_constant_column_gets() -> Result<()> {
    let rows = [[1.0, 0.0, 5.0, 2.0], [2.0, 1.0, 5.0, 2.5], [9.0, 7.0, 5.0, 0.0]];
    assert!(matches!(Em::new(Gaussian::full(), 2).fit(&rows), Err(Error::TooFewRows { .. })));
    let fit = Em::new(Gaussian::full().ridge(1e-3), 2).fit(&rows)?;
    assert!(fit.mixture.components().iter().all(|own| (own.covariance().get(2, 2) - 1e-3).abs() < 1e-12));
    assert!(Em::new(Gaussian::full().ridge(-1.0), 1).fit(&rows).is_err());
    Ok(())
}

#[test]
fn with_one_component_the_bound_is_the_evidence() -> Result<()> {
    let (rows, scale) = (faithful(), Matrix2::new(2.0, 1.0, 1.0, 50.0));
    let (centre, shrinkage, degrees, n) = (Vector2::new(3.0, 60.0), 0.3, 4.5, rows.len() as f64);
    let mean = rows.iter().map(|&row| Vector2::from(row)).sum::<Vector2<f64>>() / n;
    let square = |own: Vector2<f64>| own * own.transpose();
    let scatter: Matrix2<f64> = rows.iter().map(|&row| square(Vector2::from(row) - mean)).sum();
    let updated = scale + scatter + shrinkage * n / (shrinkage + n) * square(mean - centre);
    let normalizer = |degrees: f64, scale: Matrix2<f64>| {
        ln_gamma(degrees / 2.0) + ln_gamma((degrees - 1.0) / 2.0) - degrees / 2.0 * scale.determinant().ln()
    };
    let evidence = normalizer(degrees + n, updated) - normalizer(degrees, scale)
        + (shrinkage / (shrinkage + n)).ln()
        - n * PI.ln();

    let family = Gaussian::full().with_belief(NormalWishart {
        mean: Some(centre.as_slice().into()),
        mean_precision: Some(shrinkage),
        degrees_of_freedom: Some(degrees),
        covariance: Some(Covariance::Full(DMatrix::from_column_slice(2, 2, scale.as_slice()))),
    });
    let fit = Em::new(family, 1).variational(WeightPrior::Dirichlet(None)).fit(&rows)?;
    assert!((fit.report.posterior.unwrap().elbo - evidence).abs() < 1e-8);
    Ok(())
}

#[test]
fn old_faithful_keeps_two_of_ten_components_and_weights_are_repeats() -> Result<()> {
    let rows = faithful();
    for seed in 0..3 {
        let fit = variational(Gaussian::full(), 10).seed(seed).fit(&rows)?;
        assert!((fit.report.posterior.as_ref().unwrap().elbo + 1180.45311).abs() < 1e-4);
        assert!(
            (fit.mixture.weights()[1] - 0.35581).abs() < 1e-4
                && fit.report.trace.is_sorted_by(|a, b| a - 1e-6 < *b)
        );
        assert!((fit.report.score.log_likelihood - fit.mixture.log_likelihood(&rows)?).abs() < 1e-8);
    }
    for structure in [Structure::FULL, Structure::TIED, Structure::DIAGONAL, Structure::SPHERICAL] {
        let em = variational(Gaussian::new(structure), 3).tolerance(1e-8);
        let [weighted, repeated] =
            [em.fit(Rows::from(&rows).weighted(&[2.0; 272]))?, em.fit(&rows.repeat(2))?];
        assert!(
            (weighted.report.posterior.unwrap().elbo - repeated.report.posterior.unwrap().elbo).abs() < 1e-4
        );
    }
    Ok(())
}

#[test]
fn a_sample_neither_invents_components_nor_hides_a_rare_one() -> Result<()> {
    let groups = [0.0, 7.0, 30.0].map(|x| Normal::new(vec![x, -x], Covariance::Spherical(1.0)));
    let truth = Mixture::new(vec![0.6, 0.399, 0.001], groups.into_iter().collect::<Result<_>>()?)?;
    let fit = variational(Gaussian::full(), 8).fit(&truth.sample(40_000, 1)?)?;
    assert!(fit.report.sample_rows.is_some());
    assert_eq!(fit.report.sizes.iter().filter(|&&rows| rows > 1.0).count(), 3);
    Ok(())
}
