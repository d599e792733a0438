//! A mixture as a distribution.

use em_core::rand::rngs::Xoshiro256PlusPlus;
use em_core::rand::{RngExt, SeedableRng};
use em_core::statrs::distribution::{self as reference, Continuous, ContinuousCDF, DiscreteCDF};
use em_core::{Boundary, Mixture, Noise, Result};
use em_poisson::Counts;
use proptest::prelude::*;

use crate::support::{assert_close, on_line, seeded, three_groups};

#[test]
fn moments_are_those_of_many_draws_from_any_generator() -> Result<()> {
    let (mixture, mut generator) = (three_groups(3.0), Xoshiro256PlusPlus::seed_from_u64(1));
    let rows =
        nalgebra::DMatrix::from_row_slice(100_000, 2, &mixture.sample_with(100_000, &mut generator)?.cells);
    assert_close(&mixture.mean(), rows.row_mean().as_slice(), 0.02);
    let covariance = rows.transpose() * &rows / 1e5 - rows.row_mean().transpose() * rows.row_mean();
    assert_close(mixture.covariance().as_slice(), covariance.as_slice(), 0.02);
    let sampler = mixture.sampler()?;
    let total: f64 = (0..10_000).map(|_| generator.sample(&sampler)[1]).sum();
    assert_close(&[total / 1e4], &[0.9], 0.06);
    Ok(())
}

#[test]
fn a_column_is_a_distribution_of_statrs() -> Result<()> {
    fn read(own: &(impl Continuous<f64, f64> + ContinuousCDF<f64, f64>)) -> [f64; 4] {
        [own.pdf(1.0), own.sf(5.0), own.inverse_cdf(0.1), own.min().signum()]
    }
    assert_close(
        &read(&on_line(&[[1.0, 2.0, 9.0]]).column(0)?),
        &read(&reference::Normal::new(2.0, 3.0).unwrap()),
        1e-9,
    );
    Ok(())
}

#[test]
fn counts_have_whole_quantiles_and_no_density_between_them() -> Result<()> {
    let calls = Mixture::with_zeros(vec![0.8], vec![Counts::new(vec![6.0])?], Some(0.2))?;
    let (own, poisson) = (calls.column(0)?, reference::Poisson::new(6.0).unwrap());
    assert_close(&[own.cdf(4.7), own.cdf(-0.5)], &[0.2 + 0.8 * poisson.cdf(4), 0.0], 1e-12);
    assert_eq!([0.1, 0.6].map(|p| own.quantile(p)), [0.0, poisson.inverse_cdf(0.5) as f64]);
    assert_eq!(calls.densities(&[-1.0, 2.5, f64::INFINITY])?, [0.0; 3]);
    assert_eq!(own.cutoffs(), [Boundary { at: 1.0, below: 1, above: 0 }]);
    Ok(())
}

/// With equal weights and means, and deviations of 1 and 3, the densities cross at ±1.5 √(ln 3).
#[test]
fn a_wide_component_wins_on_both_sides_of_a_narrow_one() -> Result<()> {
    let plain = on_line(&[[0.5, 0.0, 1.0], [0.5, 0.0, 9.0]]);
    let noise = Some(Noise { weight: 0.2, volume: 50.0 });
    for mixture in [Mixture::with_noise(vec![0.4; 2], plain.components().to_vec(), noise)?, plain] {
        let (cutoffs, root) = (mixture.column(0)?.cutoffs(), 1.5 * 3_f64.ln().sqrt());
        assert_eq!(Vec::from_iter(cutoffs.iter().map(|own| (own.below, own.above))), [(1, 0), (0, 1)]);
        assert_close(&[cutoffs[0].at, cutoffs[1].at, mixture.variance()[0]], &[-root, root, 5.0], 1e-12);
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn quantiles_invert_the_cdf_at_any_scale(p in 1e-9..0.999_f64, gap in 0.0..9.0_f64, power in -40..40) {
        let unit = 10_f64.powi(power);
        let own = on_line(&[[0.3, 0.0, unit * unit], [0.7, gap * unit, 4.0 * unit * unit]]).column(0).unwrap();
        prop_assert!((own.cdf(own.quantile(p)) / p - 1.0).abs() < 1e-12);
    }
}
