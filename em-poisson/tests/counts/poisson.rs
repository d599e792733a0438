//! Poisson mixtures against the laws, statrs and closed forms.

use em_core::conformance::Kit;
use em_core::{Em, Error, Mixture, Notice, Result, Rows};
use em_poisson::{Counts, Poisson};
use statrs::distribution::Discrete;

const GAP: f64 = f64::NAN;

fn mixture(rates: [[f64; 2]; 2]) -> Result<Mixture<Counts>> {
    Mixture::new(vec![0.25, 0.75], vec![Counts::new(rates[0].into())?, Counts::new(rates[1].into())?])
}

#[test]
fn it_obeys_the_laws() -> Result<()> {
    Kit::new(Poisson::new(), mixture([[0.5, 300.0], [6.0, 330.0]])?).check();
    Kit::new(Poisson::new().with_prior(), mixture([[1.0, 4.0], [7.0, 2.0]])?).check();
    Ok(())
}

#[test]
fn the_density_is_that_of_statrs() -> Result<()> {
    for (rate, count) in [(0.01, 0), (0.01, 9), (3.5, 2), (180.0, 171), (2e6, 2_001_000)] {
        let mixture = Mixture::new(vec![1.0], vec![Counts::new(vec![rate, 9.0])?])?;
        let expected = statrs::distribution::Poisson::new(rate).unwrap().ln_pmf(count);
        assert!((mixture.score_row(&[count as f64, GAP])? - expected).abs() < 1e-7);
        assert!((mixture.score_row(&[count as f32, f32::NAN])? - expected).abs() < 1e-5);
    }
    Ok(())
}

#[test]
fn known_labels_give_the_means_of_the_observed_cells() -> Result<()> {
    let cells = [[0.0, 2.0], [0.0, GAP], [4.0, 6.0], [8.0, 1.0]];
    let rows = Rows::from(&cells).labelled(&[Some(0), Some(0), Some(1), Some(1)]);
    // The prior adds a row at the column means, [3, 3].
    let cases =
        [(Poisson::new(), [0.0, 2.0, 6.0, 3.5]), (Poisson::new().with_prior(), [1.0, 2.5, 5.0, 10.0 / 3.0])];
    for (family, expected) in cases {
        let fit = Em::new(family, 2).fit(rows)?;
        let rates = fit.mixture.components().iter().flat_map(Counts::rate);
        assert!(rates.zip(expected).all(|(rate, expected)| (rate - expected).abs() < 1e-12), "{fit:?}");
    }
    Ok(())
}

#[test]
fn the_search_finds_the_maximum_of_the_death_notices() -> Result<()> {
    // Hasselblad (1969): how many days had 0, 1, 2, … notices.
    let days = [162.0, 267.0, 271.0, 185.0, 111.0, 61.0, 27.0, 8.0, 3.0, 1.0];
    let notices: Vec<f64> = (0..10).map(f64::from).collect();
    let report = Em::new(Poisson::new(), 2).fit(Rows::from(&notices).weighted(&days))?.report;
    assert!((report.score.log_likelihood + 1989.9459).abs() < 1e-3 && report.converged());
    Ok(())
}

#[test]
fn excess_zeros_are_a_component() -> Result<()> {
    let rows = mixture([[0.0, 0.0], [5.0, 3.0]])?.sample(2000, 0)?;
    let fit = Em::new(Poisson::new(), 2).fit(&rows)?;
    assert!(fit.mixture.components()[0].rate()[0] < 0.01 && (fit.mixture.weights()[0] - 0.25).abs() < 0.03);
    assert!(fit.report.converged());
    Ok(())
}

#[test]
fn a_constant_column_is_named() -> Result<()> {
    let fit = Em::new(Poisson::new(), 1).fit(&[[1.0, 4.0], [3.0, 4.0]])?;
    assert_eq!(fit.report.notices, [Notice::Constant { columns: vec![1] }]);
    Ok(())
}

#[test]
fn a_missing_count_follows_from_the_others() -> Result<()> {
    let mixture = mixture([[1.0, 10.0], [2.0, 50.0]])?;
    // At a count of 0 the odds of the first component are 0.25 e⁻¹ to 0.75 e⁻².
    let (first, given) = (1.0 / (1.0 + 3.0 / std::f64::consts::E), mixture.conditional(&[0.0, GAP])?);
    assert!((given.weights()[0] - first).abs() < 1e-14);
    assert_eq!(given.components(), mixture.marginal(&[1])?.components());
    assert_eq!(mixture.impute(&[[0.0, GAP]])?, [0.0, (50.0 - 40.0 * first).round()]);
    Ok(())
}

#[test]
fn what_is_not_a_count_or_a_rate_is_refused() {
    for bad in [-9.0, 2.5, 1e16] {
        let result = Em::new(Poisson::new(), 1).fit(&[[1.0, 2.0], [3.0, bad]]);
        assert!(matches!(result, Err(Error::Cell { row: 1, column: 1, value, .. }) if value == bad));
    }
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(Counts::new(vec![bad]), Err(Error::Parameter { name: "rate", .. })));
    }
    assert!(serde_json::from_str::<Counts>(r#"{"rate": [-1]}"#).is_err());
}

/// With one component, λ / (1 − e^−λ) is the mean of the counts above 0, and the zeros are fitted exactly.
#[test]
fn a_zero_inflated_fit_solves_its_equations() -> Result<()> {
    let rows = Rows::from(&[0, 1, 2, 3, 6]).weighted(&[50.0, 15.0, 20.0, 10.0, 5.0]);
    let mixture = Em::new(Poisson::new(), 1).zero_inflated().tolerance(1e-12).fit(rows)?.mixture;
    let rate = mixture.components()[0].rate()[0];
    assert!((rate / -(-rate).exp_m1() - 115.0 / 50.0).abs() < 1e-6);
    assert!((mixture.density(&[0.0])? - 0.5).abs() < 1e-6);
    assert_eq!((mixture.n_parameters(), mixture.predict(&[0, 1])?), (2, vec![1, 0]));
    assert!((mixture.impute(&[GAP])?[0] - 1.0).abs() < 1e-12);
    Ok(())
}

/// These counts have slightly fewer zeros than a Poisson's, and about half of their resamples have more.
#[test]
fn a_zero_weight_at_its_limit_has_the_spread_of_its_resamples() -> Result<()> {
    let rows = || Rows::from(&[0, 1, 2, 3, 4]).weighted(&[360.0, 375.0, 185.0, 61.0, 19.0]);
    let em = Em::new(Poisson::new(), 1).zero_inflated();
    let weight = em.bootstrap(&em.fit(rows())?.mixture, rows(), 200)?.extra_weight.unwrap();
    // Unconstrained, its standard error would be 1 / √(n (e^λ − 1 − λ)) = 0.037.
    assert!(weight.parameter.value < 1e-3, "{weight:?}");
    assert!((0.005..0.037).contains(&weight.standard_error) && weight.interval[1] > 0.02, "{weight:?}");
    Ok(())
}
