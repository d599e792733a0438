//! Counts that share a total.

use em_core::conformance::{Kit, Law};
use em_core::{Em, Mixture, Result};
use em_poisson::{Multinomial, Shares};

/// The kit's test of the density sums over totals, on which this one is conditional. The next test stands in.
#[test]
fn it_obeys_the_laws() -> Result<()> {
    let part = |p: [f64; 4]| Shares::new(p.into()).map(|own| own.with_total(15));
    let truth =
        Mixture::new(vec![0.4, 0.6], vec![part([0.1, 0.2, 0.3, 0.4])?, part([0.5, 0.3, 0.15, 0.05])?])?;
    Kit::new(Multinomial::new(), truth.clone()).skip(Law::Density).check();
    Kit::new(Multinomial::new().with_prior(), truth).skip(Law::Density).check();
    Ok(())
}

#[test]
fn the_density_is_given_the_observed_total() -> Result<()> {
    let own = Mixture::new(vec![1.0], vec![Shares::new(vec![0.5, 0.3, 0.2])?.with_total(4)])?;
    assert!((own.density(&[2.0, 1.0, 1.0])? - 12.0 * 0.25 * 0.3 * 0.2).abs() < 1e-15);
    assert!((own.density(&[f64::NAN, 2.0, 1.0])? - 3.0 * 0.36 * 0.4).abs() < 1e-15);
    assert_eq!(own.impute(&[[f64::NAN, 6.0, 4.0]])?, [10.0, 6.0, 4.0]);
    let drawn = own.sample(20_000, 1)?.cells;
    assert!((drawn.chunks(3).filter(|row| row == &[2.0, 1.0, 1.0]).count() as f64 / 2e4 - 0.18).abs() < 0.01);
    assert!((own.covariance()[(0, 1)] + 0.6).abs() < 1e-15);
    Ok(())
}

/// Each row gives one ratio, 1 to 2 and 2 to 5.
#[test]
fn missing_counts_leave_the_ratios_of_the_others() -> Result<()> {
    let fit = Em::new(Multinomial::new(), 1)
        .tolerance(1e-12)
        .fit(&[[10.0, 20.0, f64::NAN], [f64::NAN, 4.0, 10.0]])?;
    assert!(
        fit.mixture.components()[0]
            .p()
            .iter()
            .zip([1.0, 2.0, 5.0])
            .all(|(p, part)| (8.0 * p - part).abs() < 1e-5)
    );
    Ok(())
}
