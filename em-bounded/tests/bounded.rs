//! Mixtures of shares and of angles against the laws, statrs and SciPy.

use std::f64::consts::PI;

use em_bounded::{Beta, PerColumn, Univariate, VonMises};
use em_core::conformance::Kit;
use em_core::statrs::distribution::{self as reference, Continuous, ContinuousCDF};
use em_core::{Em, Mixture, Result};

fn mixture<D: Univariate>(parts: &[Vec<D>]) -> Result<Mixture<PerColumn<D>>> {
    let components = parts.iter().cloned().map(PerColumn::new).collect::<Result<_>>()?;
    Mixture::new(vec![1.0 / parts.len() as f64; parts.len()], components)
}

fn angle(mean: f64, concentration: f64) -> VonMises {
    VonMises { mean, concentration }
}

#[test]
fn both_obey_the_laws() -> Result<()> {
    let beta = |alpha, beta| Beta { alpha, beta };
    let shares = mixture(&[vec![beta(0.7, 6.0), beta(30.0, 20.0)], vec![beta(9.0, 4.0), beta(2.0, 2.0)]])?;
    Kit::new(Beta::family(), shares).check();
    let angles =
        mixture(&[vec![angle(-1.0, 0.8), angle(0.5, 300.0)], vec![angle(3.0, 6.0), angle(0.7, 90.0)]])?;
    Kit::new(VonMises::family(), angles).check();
    Ok(())
}

#[test]
fn the_densities_are_those_of_statrs_and_scipy() -> Result<()> {
    let own = mixture(&[vec![Beta { alpha: 0.6, beta: 40.0 }]])?.column(0)?;
    let other = reference::Beta::new(0.6, 40.0).unwrap();
    for x in [1e-9, 0.02, 0.9] {
        assert!((own.ln_pdf(x) - other.ln_pdf(x)).abs() < 1e-10 && (own.cdf(x) - other.cdf(x)).abs() < 1e-12);
    }
    assert_eq!([own.density(-0.1), own.cdf(-0.1), own.density(1.5), own.cdf(1.5)], [0.0, 0.0, 0.0, 1.0]);
    for (concentration, x, log_density, cdf) in [
        (0.01, -1.0, -1.84726663313, 0.34044763785),
        (3.0, -3.0, -1.29717536535, 0.04476758948),
        (3.0, 2.0, -0.79043700255, 0.36004234850),
        (40.0, 2.7, 0.12499918589, 0.89598260152),
    ] {
        let own = mixture(&[vec![angle(2.5, concentration)]])?.column(0)?;
        assert!((own.ln_pdf(x) - log_density).abs() < 1e-10 && (own.cdf(x) - cdf).abs() < 1e-10);
    }
    Ok(())
}

#[test]
fn estimates_hold_from_the_widest_to_the_narrowest() -> Result<()> {
    for (alpha, beta) in [(0.1, 0.3), (0.2, 900.0), (4e4, 7e4)] {
        let rows = mixture(&[vec![Beta { alpha, beta }]])?.sample(4000, 1)?;
        let own = Em::new(Beta::family(), 1).fit(&rows)?.mixture.components()[0].columns()[0];
        assert!((own.alpha / alpha - 1.0).abs() < 0.15 && (own.beta / beta - 1.0).abs() < 0.15, "{own:?}");
    }
    for concentration in [0.5, 2e5] {
        let rows = mixture(&[vec![angle(1.0, concentration)]])?.sample(4000, 1)?;
        let own = Em::new(VonMises::family(), 1).fit(&rows)?.mixture.components()[0].columns()[0];
        assert!((own.concentration / concentration - 1.0).abs() < 0.15, "{own:?}");
    }
    Ok(())
}

/// The standard error of a mean direction is about 1 / √(n κ), wherever it points.
#[test]
fn an_angle_near_pi_has_the_errors_of_any_other() -> Result<()> {
    let rows = mixture(&[vec![angle(PI, 20.0)], vec![angle(0.0, 20.0)]])?.sample(200, 1)?;
    let em = Em::new(VonMises::family(), 2);
    for estimates in em.bootstrap(&em.fit(&rows)?.mixture, &rows, 200)?.estimates {
        assert!((estimates[1].standard_error * 2000_f64.sqrt() - 1.0).abs() < 0.3, "{estimates:?}");
    }
    let around = mixture(&[vec![angle(3.0, 9.0)], vec![angle(-3.0, 9.0)]])?;
    assert!((around.mean()[0].abs() - PI).abs() < 1e-12);
    Ok(())
}
