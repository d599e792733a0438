//! Covariates on the mixing weights, and groups of rows, against their likelihood written out.

use std::collections::BTreeMap;

use em_core::linear::Predictor;
use em_core::random::stream;
use em_core::{Em, Error, Logit, Mixture, Notice, Online, Result, Rows};
use em_poisson::{Counts, Poisson};
use rand::RngExt;
use rand::seq::SliceRandom;
use statrs::distribution::Discrete;

use crate::support::{assert_close, values};

/// A count, a covariate and a group, for `groups` groups of `size` rows in random order.
fn visits(groups: u32, size: usize) -> Vec<[f64; 3]> {
    let (random, mut rows) = (&mut stream(5, 0), Vec::new());
    for group in 0..groups {
        let age = f64::from(random.random_range(20..80));
        let rate = if random.random_bool(1.0 / (1.0 + (0.06 * (50.0 - age)).exp())) { 7.0 } else { 2.0 };
        let counts = rand_distr::Poisson::new(rate).unwrap();
        rows.extend((0..size).map(|_| [random.sample(counts), age, f64::from(group)]));
    }
    rows.shuffle(random);
    rows
}

fn without_group(rows: &[[f64; 3]]) -> Vec<[f64; 2]> {
    rows.iter().map(|&[count, age, _]| [count, age]).collect()
}

/// The log-likelihood at two rates, and the intercept and slope of the second's log-odds.
fn written_out(rows: &[[f64; 3]], [low, high, intercept, slope]: [f64; 4]) -> f64 {
    let mut groups = BTreeMap::new();
    for &[count, age, group] in rows {
        let share = 1.0 / (1.0 + (-intercept - slope * age).exp());
        let terms = groups.entry(group as u32).or_insert([1.0 - share, share]);
        for (term, rate) in terms.iter_mut().zip([low, high]) {
            *term *= statrs::distribution::Poisson::new(rate).unwrap().pmf(count as u64);
        }
    }
    groups.values().map(|[first, second]| (first + second).ln()).sum()
}

fn numbers(mixture: &Mixture<Counts>) -> [f64; 4] {
    let constant = [(mixture.weights()[1] / mixture.weights()[0]).ln(), 0.0];
    let odds = mixture.logit().map_or(&constant[..], |logit| &logit.coefficients()[1]);
    [mixture.components()[0].rate()[0], mixture.components()[1].rate()[0], odds[0], odds[1]]
}

/// Asserts that a fit `reached` the likelihood written out, and that no small step in a `free` number gains.
#[track_caller]
fn assert_maximum(rows: &[[f64; 3]], mixture: &Mixture<Counts>, reached: f64, free: std::ops::Range<usize>) {
    assert_close(&[reached], &[written_out(rows, numbers(mixture))], 1e-12);
    for (at, step) in free.flat_map(|at| [(at, -2e-3), (at, 2e-3)]) {
        let mut moved = numbers(mixture);
        moved[at] += step;
        assert!(written_out(rows, moved) < reached, "{moved:?}");
    }
}

fn em() -> Em<Poisson> {
    Em::new(Poisson::new(), 2).tolerance(1e-9)
}

#[test]
fn covariates_and_groups_reach_the_maximum_alone_and_together() -> Result<()> {
    let (single, repeated) = (visits(400, 1), visits(300, 3));
    let fit = em().covariates([Predictor::Number]).fit(&without_group(&single))?;
    assert_maximum(&single, &fit.mixture, fit.report.score.log_likelihood, 0..4);

    let fit =
        em().groups().fit(&repeated.iter().map(|&[count, _, group]| [count, group]).collect::<Vec<_>>())?;
    assert_maximum(&repeated, &fit.mixture, fit.report.score.log_likelihood, 0..3);
    assert_eq!((fit.report.score.n_groups, fit.report.score.n_parameters), (Some(300), 3));

    let fit = em().covariates([Predictor::Number]).groups().fit(&repeated)?;
    assert_maximum(&repeated, &fit.mixture, fit.report.score.log_likelihood, 0..4);
    let densities = fit.mixture.score_samples(&repeated)?;
    assert_close(&[densities.iter().sum()], &[fit.report.score.log_likelihood], 1e-12);
    assert_eq!(
        serde_json::from_value::<Mixture<Counts>>(serde_json::json!(fit.mixture)).unwrap(),
        fit.mixture
    );
    Ok(())
}

#[test]
fn two_steps_hold_the_classes_of_the_plain_fit() -> Result<()> {
    let rows = visits(400, 1);
    let plain = em().fit(&rows.iter().map(|row| row[0]).collect::<Vec<_>>())?.mixture;
    let fit = em().covariates([Predictor::Number]).two_step().fit(&without_group(&rows))?;
    assert_close(&numbers(&fit.mixture)[..2], &numbers(&plain)[..2], 1e-4);
    assert_maximum(&rows, &fit.mixture, fit.report.score.log_likelihood, 2..4);
    Ok(())
}

#[test]
fn a_weight_is_a_repeat_within_its_group() -> Result<()> {
    let rows = visits(60, 3);
    let weights: Vec<f64> = (0..rows.len()).map(|row| (row % 3 + 1) as f64).collect();
    let repeated: Vec<[f64; 3]> =
        rows.iter().zip(&weights).flat_map(|(&row, &times)| vec![row; times as usize]).collect();
    let em = em().covariates([Predictor::Number]).groups();
    let weighted = em.fit(Rows::from(&rows).weighted(&weights))?.mixture;
    assert_close(&values(&weighted), &values(&em.fit(&repeated)?.mixture), 1e-4);
    assert!(matches!(
        em.fit(Rows::from(&rows).weighted(&weights).relative()),
        Err(Error::Unsupported { .. })
    ));
    Ok(())
}

#[test]
fn the_bootstrap_draws_whole_groups() -> Result<()> {
    // Thirty rows leave no doubt of a group's component, so a weight is a share of 50 groups and not of 1,500 rows.
    let rows: Vec<[f64; 2]> = visits(50, 30).iter().map(|&[count, _, group]| [count, group]).collect();
    let mixture = em().groups().fit(&rows)?.mixture;
    let (share, errors) = (mixture.weights()[0], em().groups().bootstrap(&mixture, &rows, 300)?);
    assert_close(
        &[errors.estimates[0][0].standard_error / (share * (1.0 - share) / 50.0).sqrt()],
        &[1.0],
        0.15,
    );
    Ok(())
}

#[test]
fn bad_covariates_get_a_notice_or_a_refusal() -> Result<()> {
    let (em, rows) = (em().covariates([Predictor::Number]), visits(100, 2));
    let apart: Vec<[f64; 2]> =
        (0..60).map(|at| [f64::from(at % 3 + 30 * (at / 30)), f64::from(at)]).collect();
    assert_eq!(em.fit(&apart)?.report.notices, [Notice::Separation { columns: vec![1] }]);

    let mut varying = rows.clone();
    varying[199][1] += 1.0;
    assert!(matches!(em.clone().groups().fit(&varying), Err(Error::Cell { row: 199, column: 1, .. })));
    varying[7][1] = f64::NAN;
    assert!(matches!(em.fit(&without_group(&varying)), Err(Error::Column { column: 1, .. })));
    assert!(Online::new(em.clone()).partial_fit(&without_group(&rows)).is_err());

    let fit = em.fit(&without_group(&rows))?;
    assert!(matches!(fit.mixture.predict(&[[1.0, f64::NAN]]), Err(Error::Cell { column: 1, .. })));
    assert!(Logit::new(fit.mixture.logit().unwrap().design().clone(), vec![vec![0.0]; 2]).is_err());
    Ok(())
}
