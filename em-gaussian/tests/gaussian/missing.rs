//! Missing cells, marginals and conditionals, against the formulas of Little and Rubin.

use em_core::{Em, Error, Mixture, Result, Rows, Start};
use em_gaussian::{Gaussian, Normal, Structure};
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use rand::RngExt;

use crate::support::{assert_near, assert_normal, draw, ln_pdf, mixture, parts, seeded};

/// What one component makes of one row.
struct Completed {
    /// The density of the observed cells.
    density: f64,
    /// The row, with μₘ + Σₘₒ Σₒₒ⁻¹ (xₒ − μₒ) in its gaps.
    row: DVector<f64>,
    /// Σₘₘ − Σₘₒ Σₒₒ⁻¹ Σₒₘ, and 0 for the observed cells.
    covariance: DMatrix<f64>,
}

fn complete(normal: &Normal, row: &[f64]) -> Completed {
    let (mean, covariance) = parts(normal);
    let seen: Vec<usize> = (0..row.len()).filter(|&i| !row[i].is_nan()).collect();
    if seen.is_empty() {
        return Completed { density: 1.0, row: mean, covariance };
    }
    let (x, centre) = (DVector::from_column_slice(row).select_rows(&seen), mean.select_rows(&seen));
    let across = covariance.select_columns(&seen);
    let slopes = &across * across.select_rows(&seen).try_inverse().unwrap();
    Completed {
        density: ln_pdf(&centre, &across.select_rows(&seen), &x).exp(),
        row: mean + &slopes * (x - centre),
        covariance: covariance - slopes * across.transpose(),
    }
}

/// p(observed cells), and each component's posterior probability and completion.
fn posterior(mixture: &Mixture<Normal>, row: &[f64], label: Option<usize>) -> (f64, Vec<(f64, Completed)>) {
    let term = |(j, normal)| {
        let own = complete(normal, row);
        (if label.is_none_or(|label| label == j) { mixture.weights()[j] * own.density } else { 0.0 }, own)
    };
    let terms: Vec<(f64, Completed)> = mixture.components().iter().enumerate().map(term).collect();
    let total: f64 = terms.iter().map(|term| term.0).sum();
    (total, terms.into_iter().map(|(joint, own)| (joint / total, own)).collect())
}

/// The cells of `n` rows, one after another, with a `share` of them missing.
fn gappy(mixture: &Mixture<Normal>, n: usize, share: f64, seed: u64) -> Vec<f64> {
    let mut random = em_core::random::stream(seed, 99);
    let cells = draw(mixture, n, seed).0.transpose();
    cells.iter().map(|&x| if random.random_bool(share) { f64::NAN } else { x }).collect()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_step_is_the_textbook_step(seed: u64, d in 1..11_usize, share in 0.02..0.6, full: bool, extras: bool) {
        let structure = if full { Structure::FULL } else { Structure::DIAGONAL };
        let start = mixture(structure, 2, d, 1.0, !seed);
        let cells = gappy(&mixture(Structure::FULL, 2, d, 1.5, seed), 299, share, seed);
        let weights: Vec<f64> = (0..299).map(|row| if extras { 0.7 * f64::from(row % 4) } else { 1.0 }).collect();
        let labels: Vec<_> = (0..299).map(|row| (extras && row % 5 < 2).then_some(row % 5)).collect();
        let rows = Rows::row_major(&cells, d);
        let rows = if extras { rows.weighted(&weights).labelled(&labels) } else { rows };

        let mut log_likelihood = 0.0;
        let mut sums = vec![(0.0, DVector::zeros(d), DMatrix::zeros(d, d)); 2];
        for ((row, weight), &label) in cells.chunks(d).zip(&weights).zip(&labels) {
            let (density, terms) = posterior(&start, row, label);
            log_likelihood += weight * density.ln();
            for ((count, first, second), (r, own)) in sums.iter_mut().zip(terms) {
                *count += weight * r;
                *second += (&own.row * own.row.transpose() + own.covariance) * (weight * r);
                *first += own.row * (weight * r);
            }
        }
        let mean_weight = weights.iter().sum::<f64>() / weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
        assert_near(&[start.log_likelihood(rows)?], &[log_likelihood / mean_weight], 1e-12);
        let next = Em::new(Gaussian::new(structure), 2).start(Start::Model(start)).steps(1).fit(rows)?.mixture;
        for (j, (count, first, second)) in sums.into_iter().enumerate() {
            let mean = first / count;
            let covariance = second / count - &mean * mean.transpose();
            let covariance = if full { covariance } else { DMatrix::from_diagonal(&covariance.diagonal()) };
            assert_normal(&next.components()[j], &mean, &covariance, 1e-9);
            assert_near(&[next.weights()[j]], &[count / weights.iter().sum::<f64>()], 1e-12);
        }
    }

    #[test]
    fn marginals_conditionals_and_imputation_follow_the_formulas(seed: u64, d in 2..7_usize, form in 0..3_usize) {
        let mixture = mixture([Structure::FULL, Structure::DIAGONAL, Structure::SPHERICAL][form], 3, d, 1.0, seed);
        let cells = gappy(&mixture, 12, 0.4, seed);
        let imputed = mixture.impute(Rows::row_major(&cells, d))?;
        for (row, imputed) in cells.chunks(d).zip(imputed.chunks(d)) {
            let (gaps, seen): (Vec<usize>, Vec<usize>) = (0..d).partition(|&i| row[i].is_nan());
            let (density, terms) = posterior(&mixture, row, None);
            assert_near(imputed, terms.iter().map(|(r, own)| &own.row * *r).sum::<DVector<f64>>().as_slice(), 1e-10);
            if !seen.is_empty() {
                let observed: Vec<f64> = seen.iter().map(|&i| row[i]).collect();
                prop_assert!(seen.iter().all(|&i| imputed[i] == row[i]));
                assert_near(&[mixture.marginal(&seen)?.score_row(&observed)?.exp()], &[density], 1e-11);
            }
            if !gaps.is_empty() {
                let given = mixture.conditional(row)?;
                for ((weight, normal), (r, own)) in given.weights().iter().zip(given.components()).zip(terms) {
                    let covariance = own.covariance.select_rows(&gaps).select_columns(&gaps);
                    assert_normal(normal, &own.row.select_rows(&gaps), &covariance, 1e-9);
                    prop_assert!((weight - r).abs() < 1e-12);
                }
            }
        }
    }
}

#[test]
fn cells_missing_at_random_leave_no_bias() -> Result<()> {
    // y = x + noise, and y is hidden wherever x is above 0, so the observed y average −0.8.
    let (mut rows, _) = draw(&mixture("EII".parse()?, 1, 2, 0.0, 0), 4000, 1);
    let spread = rows.column(0).variance().sqrt();
    for mut row in rows.row_iter_mut() {
        row /= spread;
        row[1] = if row[0] > 0.0 { f64::NAN } else { row[0] + 0.3 * row[1] };
    }
    let fit = Em::new(Gaussian::full(), 1).fit(&rows)?;
    assert!(fit.mixture.components()[0].mean()[1].abs() < 0.06 && fit.report.converged());
    assert_eq!(fit.report.missing_cells, rows.iter().filter(|x| x.is_nan()).count());
    Ok(())
}

#[test]
fn impossible_marginals_and_conditionals_are_refused() {
    let mixture = mixture(Structure::FULL, 2, 3, 1.0, 0);
    for columns in [&[][..], &[3], &[1, 0], &[1, 1]] {
        assert!(matches!(mixture.marginal(columns), Err(Error::Parameter { name: "columns", .. })));
    }
    assert!(matches!(mixture.conditional(&[0.0; 3]), Err(Error::Parameter { name: "row", .. })));
    assert!(matches!(mixture.conditional(&[f64::NAN]), Err(Error::Shape { .. })));
}
