//! Rounded, tied and gappy data: the bound under the covariances, and the rule on handfuls.

use std::f64::consts::TAU;

use em_core::random::stream;
use em_core::{Em, Fit, Mixture, MixtureComponent, Notice, Online, Result, Start, Volume};
use em_gaussian::{Covariance, Gaussian, Normal, Structure};
use nalgebra::{DMatrix, DVector};
use proptest::prelude::*;
use proptest::sample::select;
use rand::RngExt;

use crate::support::{assert_near, assert_normal, draw, mixture, moments, parts, seeded, with_labels};

/// `rows` with each column rounded to its step.
fn rounded(rows: &DMatrix<f64>, steps: &[f64]) -> DMatrix<f64> {
    DMatrix::from_fn(rows.nrows(), rows.ncols(), |row, i| (rows[(row, i)] / steps[i]).round() * steps[i])
}

/// The rounding of a column that is 9 parts in 10 a spike at -1000, as the spike's variance shows it.
fn rounding_of(values: &[f64]) -> Result<f64> {
    let cells = [vec![-1000.0; 9 * values.len()], values.into()].concat();
    let fit = Em::new(Gaussian::full(), 2).fit(&cells)?;
    Ok((TAU * fit.mixture.components()[0].covariance().get(0, 0)).sqrt())
}

fn height(fit: &Fit<Normal>) -> f64 {
    fit.report.score.log_likelihood
}

#[test]
fn a_thin_covariance_is_raised_only_where_it_is_under_the_bound() -> Result<()> {
    let steps = [1.0, 0.5, 0.25];
    let (mut rows, groups) = draw(&mixture(Structure::FULL, 2, 3, 4.0, 1), 400, 0);
    for row in (0..400).filter(|&row| groups[row] == 1) {
        rows[(row, 1)] = rows[(row, 0)] / 2.0;
    }
    let rows = rounded(&rows, &steps);
    let fit = with_labels(&rows, &groups, |rows| Em::new(Gaussian::full(), 2).fit(rows))?;
    let units = DMatrix::from_diagonal(&DVector::from_column_slice(&steps));
    for (j, normal) in fit.mixture.components().iter().enumerate() {
        let ((count, mean, scatter), inverse) =
            (moments(&rows, |row| groups[row] == j), units.clone().try_inverse());
        let mut eigen =
            inverse.map(|inverse| &inverse * scatter / count * &inverse).unwrap().symmetric_eigen();
        assert_eq!(eigen.eigenvalues.min() < 1.0 / TAU, j == 1);
        eigen.eigenvalues.apply(|value| *value = value.max(1.0 / TAU));
        assert_normal(normal, &mean, &(&units * eigen.recompose() * &units), 1e-10);
    }
    assert_eq!(fit.report.notices, [Notice::Spike { component: 1, columns: vec![0, 1] }]);
    Ok(())
}

/// The second group is at the bound in one column, so the volume decides its variance in the other.
#[test]
fn equal_volumes_at_the_bound_match_a_direct_search() -> Result<()> {
    let (mut rows, groups) = draw(&mixture(Structure::SPHERICAL, 2, 2, 9.0, 2), 300, 0);
    (0..300).filter(|&row| groups[row] == 1).for_each(|row| rows[(row, 1)] = 0.0);
    let rows = rounded(&rows, &[0.5; 2]);
    let ([(n, _, first), (m, _, second)], least) =
        ([0, 1].map(|j| moments(&rows, |row| groups[row] == j)), 0.25 / TAU);
    let cost = |volume: f64| {
        let spread =
            2.0 * (first[(0, 0)] * first[(1, 1)]).sqrt() / volume + second[(0, 0)] * least / volume.powi(2);
        2.0 * (n + m) * volume.ln() + spread
    };
    let best =
        (1..200_000).map(|step| 1e-5 * f64::from(step)).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap();
    let fit = with_labels(&rows, &groups, |rows| Em::new(Gaussian::new("EVI".parse()?), 2).fit(rows))?;
    assert_near(
        parts(&fit.mixture.components()[1]).1.diagonal().as_slice(),
        &[best * best / least, least],
        1e-4,
    );
    Ok(())
}

#[test]
fn the_rounding_is_the_smallest_gap_that_is_no_float_error() -> Result<()> {
    let grid: Vec<f64> = (0..40).map(|step| 0.25 * f64::from(step % 17)).collect();
    let differences: Vec<f64> =
        grid.iter().zip(1..).map(|(x, at)| (x + 1234.1 * f64::from(at)) - 1234.1 * f64::from(at)).collect();
    assert_near(&[rounding_of(&grid)?, rounding_of(&differences)?], &[0.25; 2], 1e-8);
    Ok(())
}

#[test]
fn two_values_are_not_taken_for_one_step() -> Result<()> {
    let rows = [[1.0, 2.0], [1.0, 4.0], [1.0, 0.0], [10.0, 2.0], [10.0, 4.0], [10.0, 0.0]];
    for family in [Gaussian::diagonal(), Gaussian::full()] {
        let fit = Em::new(family, 2).fit(&rows)?;
        let means: Vec<f64> = fit.mixture.components().iter().map(|normal| normal.mean()[0]).collect();
        assert_near(&means, &[1.0, 10.0], 1e-9);
    }
    Ok(())
}

#[test]
fn heaped_values_grow_no_spike() -> Result<()> {
    let groups = [64.0, 69.3].map(|mean| Normal::univariate(mean, 6.0).unwrap());
    let (heights, _) = draw(&Mixture::new(vec![0.5; 2], groups.into())?, 900, 0);
    let steps = [1.0, 1.0, 1.0, 1.0, 0.5, 0.5, 0.5, 0.5, 0.5, 0.1];
    let heaped: Vec<f64> =
        heights.iter().zip(steps.iter().cycle()).map(|(x, step)| (x / step).round() * step).collect();
    let fit = Em::new(Gaussian::full(), 2).fit(&heaped)?;
    assert!(fit.mixture.components().iter().all(|normal| normal.covariance().get(0, 0) > 3.0), "{fit:?}");
    Ok(())
}

#[test]
fn the_bound_is_the_same_for_every_seed() -> Result<()> {
    let (mut rows, _) = draw(&mixture(Structure::FULL, 1, 1, 0.0, 0), 100_000, 0);
    rows.rows_mut(0, 30_000).fill(9.0);
    let spike = |seed| {
        Em::new(Gaussian::full(), 2).seed(seed).fit(&rows).map(|fit| parts(&fit.mixture.components()[1]).1)
    };
    assert_eq!(spike(0)?, spike(1)?);
    Ok(())
}

#[test]
fn a_group_on_an_exact_line_converges_in_every_structure() -> Result<()> {
    let (mut rows, groups) = draw(&mixture(Structure::FULL, 2, 3, 3.0, 3), 400, 0);
    (0..400).filter(|&row| groups[row] == 1).for_each(|row| rows[(row, 2)] = rows[(row, 0)] - rows[(row, 1)]);
    for structure in Structure::all() {
        let fit = Em::new(Gaussian::new(structure), 2).effort(0.1).fit(&rows)?;
        assert!(fit.report.converged() && fit.report.is_regular(), "{structure}: {:?}", fit.report);
        assert!(structure != Structure::FULL || fit.mixture.predict(&rows)? == groups);
    }
    Ok(())
}

#[test]
fn a_constant_column_follows_its_units() -> Result<()> {
    let rows = rounded(&draw(&mixture(Structure::FULL, 1, 2, 0.0, 4), 200, 0).0, &[0.01, 0.1]);
    for (constant, step) in [(0.0, 0.01), (7.0, 0.01), (0.1 + 0.2, 0.01), (0.0025, 1e-4)] {
        let mut wider = rows.clone().insert_column(2, constant);
        wider[(0, 2)] *= 1.0 + f64::EPSILON;
        let fit = Em::new(Gaussian::full(), 1).fit(&wider)?;
        assert_eq!(fit.report.notices, [Notice::Constant { columns: vec![2] }]);
        let [usual, new] =
            [constant, constant + 5.0 * step].map(|x| fit.mixture.score_row(&[0.0, 0.0, x]).unwrap());
        assert_near(&[usual - new], &[25.0 * TAU / 2.0], 1e-6);
    }
    Ok(())
}

#[test]
fn a_constant_column_gives_the_noise_no_more_and_no_less() -> Result<()> {
    let (mut rows, _) = draw(&mixture(Structure::FULL, 1, 1, 0.0, 5), 300, 0);
    (0..30).for_each(|row| rows[row] = 2.0 * row as f64 - 30.0);
    let sizes = |rows: &DMatrix<f64>| {
        Em::new(Gaussian::full(), 1).noise(Volume::OfData).fit(rows).map(|fit| fit.report.sizes)
    };
    assert_near(&sizes(&rows.clone().insert_column(1, 0.0))?, &sizes(&rows)?, 1e-4);
    Ok(())
}

#[test]
fn single_rows_do_not_coarsen_the_bound_of_an_online_fit() -> Result<()> {
    let (rows, _) = draw(&mixture(Structure::FULL, 2, 1, 30.0, 6), 300, 0);
    let mut online =
        Online::resume(Em::new(Gaussian::full(), 2), Em::new(Gaussian::full(), 2).fit(&rows)?.online_state());
    assert!(online.partial_fit(&[15.0])?.components().iter().all(|normal| normal.held_columns().is_empty()));
    Ok(())
}

#[test]
fn a_handful_loses_under_a_prior() -> Result<()> {
    for seed in 0..3 {
        let (mut rows, _) = draw(&mixture(Structure::FULL, 2, 8, 3.0, seed), 150, seed);
        rows.row_mut(0).add_scalar_mut(4.0);
        let report = Em::new(Gaussian::full().with_prior(), 3).seed(seed).fit(&rows)?.report;
        assert!(report.sizes.iter().all(|&size| size > 16.0), "{:?}", report.sizes);
    }
    Ok(())
}

/// About a tenth of these rows are complete, and a component can always pass through its few.
#[test]
fn a_handful_of_rows_observed_together_loses() -> Result<()> {
    let mut collapsed = 0;
    for seed in 0..4 {
        let (truth, mut random) = (mixture(Structure::FULL, 3, 4, 3.0, seed), stream(seed, 9));
        let rows = rounded(&draw(&truth, 150, seed).0, &[0.1; 4])
            .map(|x| if random.random_bool(0.42) { f64::NAN } else { x });
        let Fit { mixture, report, .. } = Em::new(Gaussian::full(), 3).seed(seed).fit(&rows)?;
        let is_held = mixture.components().iter().any(|normal| normal.held_columns().len() > 2);
        assert!(report.converged() && !(is_held && report.is_regular()), "seed {seed}: {report:?}");
        collapsed += usize::from(
            report.maxima.iter().any(|other| !other.regular && other.objective > report.maxima[0].objective),
        );
    }
    assert!(collapsed > 0);
    Ok(())
}

/// Three groups, rounded to `steps`, of which the last is constant in one column.
fn awkward(seed: u64, steps: &[f64]) -> DMatrix<f64> {
    let (mut rows, groups) = draw(&mixture(Structure::FULL, 3, steps.len(), 3.0, seed), 300, seed);
    (0..300).filter(|&row| groups[row] == 2).for_each(|row| rows[(row, 1)] = 0.0);
    rounded(&rows, steps)
}

fn steps() -> impl Strategy<Value = Vec<f64>> {
    proptest::collection::vec(select(&[0.01, 0.5, 1.0, 2.0][..]), 2..4)
}

/// Each pair of structures of which the second is a special case of the first.
fn nested_pairs() -> Vec<[Structure; 2]> {
    let freedom =
        |structure: Structure| structure.code().chars().map(|letter| "IEV".find(letter)).collect::<Vec<_>>();
    let pairs =
        Structure::all().into_iter().flat_map(|general| Structure::all().map(|special| [general, special]));
    pairs.filter(|[a, b]| a != b && freedom(*a).iter().zip(freedom(*b)).all(|(a, b)| *a >= b)).collect()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn every_structure_climbs_within_the_bound(seed: u64, steps in steps(), k in 2..5_usize) {
        let rows = awkward(seed, &steps);
        for structure in Structure::all() {
            let fit = Em::new(Gaussian::new(structure), k).seed(seed).effort(0.0).steps(12).fit(&rows)?;
            prop_assert!(fit.report.trace.is_sorted_by(|a, b| *a <= b + 1e-6), "{}: {:?}", structure, fit.report.trace);
            for normal in fit.mixture.components() {
                let peak = Mixture::new(vec![1.0], vec![normal.clone()])?.score_row(normal.mean())?;
                prop_assert!(peak.exp() * steps.iter().product::<f64>() < 1.0 + 1e-6, "{}", structure);
            }
        }
    }

    #[test]
    fn a_general_structure_ends_no_lower_than_its_special_case(seed: u64, steps in steps(), pair in select(nested_pairs())) {
        let rows = awkward(seed, &steps);
        let [general, special] = pair.map(|structure| Em::new(Gaussian::new(structure), 3).seed(seed).fit(&rows).unwrap());
        prop_assert!(height(&general) > height(&special) - 0.01, "{:?}: {} {}", pair, height(&general), height(&special));
    }

    #[test]
    fn one_more_component_ends_no_lower(seed: u64, steps in steps(), k in 1..5_usize, structure in select(Structure::all().to_vec())) {
        let rows = awkward(seed, &steps);
        let [fewer, more] = [k, k + 1].map(|k| Em::new(Gaussian::new(structure), k).seed(seed).fit(&rows).unwrap());
        prop_assert!(height(&more) > height(&fewer) - 0.01, "{}: {} {}", structure, height(&more), height(&fewer));
    }
}

#[test]
fn both_laws_hold_throughout_a_choice() -> Result<()> {
    let (rows, nested) = (awkward(7, &[0.5, 1.0, 0.01]), nested_pairs());
    let choice = Em::new(Gaussian::full(), 1)
        .effort(0.2)
        .select(1..=5)
        .among(Structure::all().map(Gaussian::new))
        .fit(&rows)?;
    for (general, special) in
        choice.candidates.iter().flat_map(|a| choice.candidates.iter().map(move |b| (a, b)))
    {
        let pair = [general, special].map(|candidate| Structure::all()[candidate.family]);
        if let (Ok(ours), Ok(theirs)) = (&general.fit, &special.fit)
            && special.k <= general.k
            && theirs.report.is_regular()
            && (pair[0] == pair[1] || nested.contains(&pair))
        {
            assert!(height(ours) > height(theirs) - 0.02, "{pair:?} with {} and {}", general.k, special.k);
        }
    }
    Ok(())
}

#[test]
fn a_start_under_the_bound_is_raised_to_it() -> Result<()> {
    let start = Mixture::new(vec![1.0], vec![Normal::new(vec![3.0], Covariance::Spherical(1e-9))?])?;
    let values = [vec![3.0; 98], vec![2.0, 4.0]].concat();
    let fit = Em::new(Gaussian::full(), 1).start(Start::Model(start)).fit(&values)?;
    assert_near(&[height(&fit)], &[-TAU], 1e-12);
    Ok(())
}
