use em_bernoulli::{Binomial, Successes, Trials};
use em_core::conformance::Kit;
use em_core::{Em, Error, Mixture, Result, Rows, Start};
use statrs::distribution::Discrete;

use crate::{GAP, assert_within};

fn coins(p: &[&[f64]], trials: Trials) -> Result<Mixture<Successes>> {
    let coins = p.iter().map(|p| Successes::new(p.to_vec(), trials));
    Mixture::new(vec![1.0 / p.len() as f64; p.len()], coins.collect::<Result<_>>()?)
}

fn probabilities(mixture: &Mixture<Successes>) -> Vec<f64> {
    mixture.components().iter().flat_map(Successes::p).copied().collect()
}

#[test]
fn it_obeys_the_laws() -> Result<()> {
    let (few, many) = (Trials::Fixed(12), Trials::Fixed(5000));
    Kit::new(Binomial::new(few).with_prior(), coins(&[&[0.1, 0.6], &[0.5, 0.9]], few)?).check();
    Kit::new(Binomial::new(many), coins(&[&[0.3], &[0.33]], many)?).check();
    Ok(())
}

#[test]
fn the_density_is_that_of_statrs_wherever_the_trials_are_given() -> Result<()> {
    for (p, n, x) in [(0.3, 1, 1), (0.3, 10, 0), (0.0, 5, 0), (1.0, 5, 5), (0.31, 3_000_000, 931_000)] {
        let expected = statrs::distribution::Binomial::new(p, n).unwrap().ln_pmf(x);
        let (fixed, by_row) = (coins(&[&[p]], Trials::Fixed(n))?, coins(&[&[p, 0.5]], Trials::LastColumn)?);
        let found = [fixed.score_row(&[x as f32])?, by_row.score_row(&[x as f64, GAP, n as f64])?];
        assert_within(&found, &[expected; 2], 1e-6);
    }
    Ok(())
}

#[test]
fn the_two_coins_of_do_and_batzoglou() -> Result<()> {
    let (heads, ten) = ([5.0, 9.0, 8.0, 4.0, 7.0], Trials::Fixed(10));
    let known = Rows::from(&heads).labelled(&[Some(1), Some(0), Some(0), Some(1), Some(0)]);
    let fit = |em: Em<Binomial>, rows| em.fit::<f64>(rows).map(|fit| probabilities(&fit.mixture));
    assert_within(&fit(Em::new(Binomial::new(ten), 2), known)?, &[0.8, 0.45], 1e-14);
    assert_within(
        &fit(Em::new(Binomial::new(ten).with_prior(), 2), known)?,
        &[25.0 / 32.0, 10.0 / 22.0],
        1e-14,
    );
    let hidden =
        Em::new(Binomial::new(ten), 2).start(Start::Model(coins(&[&[0.6], &[0.5]], ten)?)).fix_weights();
    assert_within(&fit(hidden.clone().steps(1), Rows::from(&heads))?, &[0.71, 0.58], 0.005);
    assert_within(&fit(hidden.steps(10), Rows::from(&heads))?, &[0.80, 0.52], 0.005);
    Ok(())
}

#[test]
fn deep_counts_group_by_rate_and_not_by_depth() -> Result<()> {
    let mut rows = vec![[0.0, 0.0]; 3];
    for (seed, n) in (0..60).map(|row| (row, 200_000 * (1 + row % 19))) {
        let p = [0.0, 0.30, 0.31][seed as usize % 3];
        rows.push([coins(&[&[p]], Trials::Fixed(n))?.sample(1, seed)?.cells[0], n as f64]);
    }
    let fit = Em::new(Binomial::new(Trials::LastColumn), 3).fit(&rows)?;
    assert_within(&probabilities(&fit.mixture), &[0.0, 0.30, 0.31], 5e-4);
    assert_eq!((fit.report.score.n_parameters, fit.report.converged()), (5, true));
    Ok(())
}

#[test]
fn a_missing_count_is_out_of_its_own_rows_trials() -> Result<()> {
    let mixture = coins(&[&[0.1, 0.2], &[0.9, 0.7]], Trials::LastColumn)?;
    assert_eq!(mixture.impute(&[[90.0, GAP, 100.0], [0.0, GAP, 0.0]])?, [90.0, 70.0, 100.0, 0.0, 0.0, 0.0]);
    assert_eq!(
        mixture.conditional(&[2.0, GAP, 20.0])?.components()[0],
        Successes::new(vec![0.2], Trials::Fixed(20))?
    );
    assert_within(&[mixture.marginal(&[1, 2])?.score_row(&[1.0, 1.0])?.exp()], &[0.45], 1e-14);
    assert!(matches!(mixture.marginal(&[0]), Err(Error::Parameter { name: "columns", .. })));
    assert!(matches!(mixture.sample(1, 0), Err(Error::Unsupported { .. })));
    Ok(())
}

#[test]
fn impossible_counts_are_refused() {
    let by_row = Em::new(Binomial::new(Trials::LastColumn), 1);
    for (row, at) in [([6.0, 5.0], 0), ([-1.0, 5.0], 0), ([1.5, 5.0], 0), ([1.0, 2.5], 1), ([1.0, GAP], 1)] {
        let result = by_row.fit(&[[1.0, 4.0], row]);
        assert!(matches!(result, Err(Error::Cell { row: 1, column, .. }) if column == at), "{result:?}");
    }
    assert!(matches!(by_row.fit(&[3.0, 4.0]), Err(Error::Unsupported { .. })));
    let fixed = |n| Em::new(Binomial::new(Trials::Fixed(n)), 1).fit(&[3.0, 11.0]);
    assert!(matches!(fixed(10), Err(Error::Cell { row: 1, value: 11.0, .. })));
    assert!(matches!(fixed(0), Err(Error::Parameter { name: "trials", .. })));
}

#[test]
fn a_row_that_lacks_both_counts_is_missing() -> Result<()> {
    let (em, rows) = (Em::new(Binomial::new(Trials::LastColumn), 1), [[3.0, 10.0], [GAP, GAP], [1.0, 6.0]]);
    let fit = em.fit(&rows)?;
    assert_within(fit.mixture.components()[0].p(), &[0.25], 1e-12);
    assert_within(
        &[fit.report.score.log_likelihood],
        &[fit.mixture.log_likelihood(&[rows[0], rows[2]])?],
        1e-12,
    );
    assert!(fit.mixture.impute(&[rows[1]])?.iter().all(|cell| cell.is_nan()));
    assert!(matches!(em.fit(&[[3.0, 10.0], [1.0, GAP]]), Err(Error::Cell { row: 1, column: 1, .. })));
    Ok(())
}

#[test]
fn the_trials_are_given_and_not_modelled() -> Result<()> {
    let em = Em::new(Binomial::new(Trials::LastColumn), 1);
    assert_eq!(em.fit(&[[3.0, 10.0], [GAP, GAP]])?.report.missing_cells, 1);
    let noisy = em.noise(em_core::Volume::OfData).fit(&[[3.0, 10.0], [4.0, 500.0], [9.0, 20.0]])?;
    assert_eq!(noisy.mixture.noise().map(|noise| noise.volume), Some(6.0));
    Ok(())
}
