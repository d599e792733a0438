//! The prior of Fraley and Raftery (2007).

use em_core::{Em, Result};
use em_gaussian::{Gaussian, Structure};
use nalgebra::DMatrix;

use crate::support::{assert_normal, draw, mixture, moments, with_labels};

#[test]
fn known_labels_give_the_posterior_mode() -> Result<()> {
    let (n, d, k, shrinkage) = (40.0, 3.0, 2.0_f64, 0.01);
    let (rows, groups) = draw(&mixture(Structure::FULL, 2, 3, 4.0, 1), 40, 0);
    let (_, centre, scatter) = moments(&rows, |_| true);
    let (freedom, scale) = (d + 2.0, scatter / (n - 1.0) / k.powf(2.0 / d));
    let own = [0, 1].map(|j| {
        let (count, mean, scatter) = moments(&rows, |row| groups[row] == j);
        let pull =
            (&mean - &centre) * (&mean - &centre).transpose() * (shrinkage * count / (shrinkage + count));
        (count, (mean * count + &centre * shrinkage) / (count + shrinkage), scatter + pull)
    });
    let tied = (&scale + &own[0].2 + &own[1].2) / (freedom + n + k + d + 1.0);
    for (j, (count, mean, scatter)) in own.iter().enumerate() {
        let full = (&scale + scatter) / (freedom + count + d + 2.0);
        let diagonal = DMatrix::from_diagonal(&full.diagonal());
        for (family, covariance) in
            [(Gaussian::full(), &full), (Gaussian::diagonal(), &diagonal), (Gaussian::tied(), &tied)]
        {
            let fit = with_labels(&rows, &groups, |rows| Em::new(family.with_prior(), 2).fit(rows))?;
            assert_normal(&fit.mixture.components()[j], mean, covariance, 1e-11);
        }
    }
    Ok(())
}

#[test]
fn a_full_covariance_needs_no_more_rows_than_columns() -> Result<()> {
    let (rows, groups) = draw(&mixture(Structure::FULL, 2, 20, 8.0, 2), 14, 0);
    let fit = Em::new(Gaussian::full().with_prior(), 2).fit(&rows)?;
    assert_eq!(fit.mixture.predict(&rows)?, groups);
    assert!(fit.report.converged() && fit.report.is_regular());
    Ok(())
}
