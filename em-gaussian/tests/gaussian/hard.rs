//! Simulated data of the kinds on which EM goes wrong, fitted with the default settings.

use em_core::{Em, Error, Fit, Flaw, Mixture, Notice, Result, Rows, Start};
use em_gaussian::{Covariance, Gaussian, Normal, Structure};
use nalgebra::DMatrix;

use crate::support::{assert_near, draw, mixture};

/// Round groups, each given as its share of the rows, its mean and its standard deviation.
fn spheres(groups: &[(f64, &[f64], f64)]) -> Mixture<Normal> {
    let total: f64 = groups.iter().map(|group| group.0).sum();
    let normals =
        groups.iter().map(|own| Normal::new(own.1.into(), Covariance::Spherical(own.2 * own.2)).unwrap());
    Mixture::new(groups.iter().map(|group| group.0 / total).collect(), normals.collect()).unwrap()
}

/// Checks that a default fit is regular and ends as high as EM does from the truth.
#[track_caller]
fn assert_found(family: Gaussian, truth: &Mixture<Normal>, n: usize) {
    for seed in 0..2 {
        let ((rows, _), em) = (draw(truth, n, seed), Em::new(family.clone(), truth.k()).seed(seed));
        let found = em.fit(&rows).unwrap().report;
        let best = em.start(Start::Model(truth.clone())).fit(&rows).unwrap().report;
        let lag = best.score.log_likelihood - found.score.log_likelihood;
        assert!(
            lag < 0.01 && found.converged() && found.notices.is_empty(),
            "seed {seed}: {lag}, {:?}",
            found.notices
        );
    }
}

fn fit(structure: Structure, k: usize, rows: &DMatrix<f64>) -> Result<Fit<Normal>> {
    Em::new(Gaussian::new(structure), k).fit(rows)
}

#[test]
fn large_offsets_lose_no_digits() {
    let truth = spheres(&[(6.0, &[1.75e12, 20.0], 200.0), (4.0, &[1.75e12 + 3000.0, 900.0], 100.0)]);
    for family in [Gaussian::full(), Gaussian::diagonal(), Gaussian::spherical(), Gaussian::tied()] {
        assert_found(family, &truth, 300);
    }
}

#[test]
fn large_offsets_in_f32_give_the_answer_of_f64() -> Result<()> {
    let narrow = draw(&spheres(&[(1.0, &[2000.0, 3000.0], 1.0), (1.0, &[2006.0, 3000.0], 1.0)]), 400, 0)
        .0
        .cast::<f32>();
    let em = Em::new(Gaussian::full(), 2);
    let (ours, wide) = (em.fit(&narrow)?.report, em.fit(&narrow.cast::<f64>())?.report);
    assert!((ours.score.log_likelihood - wide.score.log_likelihood).abs() < 0.02 && ours.converged());
    Ok(())
}

#[test]
fn tiny_units_in_many_columns_do_not_overflow() {
    assert_found(Gaussian::diagonal(), &spheres(&[(5.0, &[0.0; 48], 1e-9), (4.0, &[3e-9; 48], 1e-9)]), 90);
}

#[test]
fn a_tight_group_survives_beside_a_wide_one() {
    let truth = spheres(&[(6.0, &[0.0, 0.0], 3e4), (4.0, &[5e4, -2e4], 1e-3)]);
    assert_found(Gaussian::full(), &truth, 300);
    assert_found(Gaussian::diagonal(), &truth, 300);
}

#[test]
fn parallel_cigars_are_not_cut_across() -> Result<()> {
    let cigar = |at: f64| {
        Normal::new(vec![at, -at], Covariance::Full(DMatrix::from_row_slice(2, 2, &[32.0, 31.9, 31.9, 32.0])))
    };
    let truth = Mixture::new(vec![1.0 / 3.0; 3], vec![cigar(-1.8)?, cigar(0.0)?, cigar(1.8)?])?;
    assert_found(Gaussian::full(), &truth, 450);
    assert_found(Gaussian::tied(), &truth, 450);
    Ok(())
}

#[test]
fn small_groups_are_found_beside_a_large_one() {
    let small = [[12.0, 0.0], [12.0, 2.5], [14.0, 1.0]];
    let groups =
        [(36.0, &[0.0, 0.0][..], 2.5), (1.0, &small[0], 0.3), (1.0, &small[1], 0.3), (1.0, &small[2], 0.3)];
    assert_found(Gaussian::full(), &spheres(&groups), 1200);
}

#[test]
fn many_unequal_groups_are_found() -> Result<()> {
    let components = mixture(Structure::FULL, 12, 3, 7.0, 1).components().to_vec();
    let weights = (0..12).map(|j| f64::from(1 + (5 * j) % 12) / 78.0).collect();
    assert_found(Gaussian::full(), &Mixture::new(weights, components)?, 3000);
    Ok(())
}

#[test]
fn a_small_far_group_is_found_among_200_000_rows() -> Result<()> {
    let (mut rows, _) = draw(&spheres(&[(1.0, &[0.0, 0.0], 1.0), (1.0, &[6.0, 0.0], 1.0)]), 200_000, 0);
    rows.rows_mut(123_456, 30).column_mut(1).add_scalar_mut(40.0);
    for seed in 0..3 {
        let report = Em::new(Gaussian::full(), 3).seed(seed).fit(&rows)?.report;
        assert!(report.sizes.iter().any(|size| (size - 30.0).abs() < 0.01), "seed {seed}: {report:?}");
    }
    Ok(())
}

#[test]
fn far_rows_still_have_memberships() -> Result<()> {
    let mixture = spheres(&[(1.0, &[0.0], 1.0), (1.0, &[5.0], 1.0)]);
    assert_eq!(mixture.predict_proba(&[-1e6, 1e6])?, DMatrix::from_row_slice(2, 2, &[1.0, 0.0, 0.0, 1.0]));
    assert_near(&mixture.score_samples(&[-1e6])?, &[-0.5e12], 1e-11);
    Ok(())
}

#[test]
fn a_spike_is_a_component_at_the_floor_of_the_resolution() -> Result<()> {
    let mut rows = draw(&spheres(&[(1.0, &[30.0], 4.0)]), 200, 0).0.map(|x| (x * 10.0).round() / 10.0);
    rows.rows_mut(0, 60).fill(0.0);
    let Fit { mixture, report, .. } = fit(Structure::FULL, 2, &rows)?;
    assert_eq!(report.notices, [Notice::Spike { component: 0, columns: vec![0] }]);
    assert_near(&report.sizes, &[60.0, 140.0], 1e-6);
    assert_near(&[mixture.components()[0].covariance().get(0, 0)], &[0.01 / std::f64::consts::TAU], 1e-9);
    Ok(())
}

#[test]
fn rounded_data_grows_no_component_on_each_value() -> Result<()> {
    for seed in 0..2 {
        let rows = draw(&spheres(&[(6.0, &[10.0], 1.0), (4.0, &[17.0], 1.3)]), 400, seed).0.map(f64::round);
        let choice = Em::new(Gaussian::full(), 1).select(1..=7).fit(&rows)?;
        assert_eq!((choice.chosen().k, &choice.best().report.notices[..]), (2, &[][..]), "seed {seed}");
    }
    Ok(())
}

/// Checks that `wider`, which has a useless column, gets the fit of `rows` and this notice.
#[track_caller]
fn assert_set_apart(structure: Structure, rows: &DMatrix<f64>, wider: &DMatrix<f64>, notice: Notice) {
    let (plain, ours) = (fit(structure, 2, rows).unwrap(), fit(structure, 2, wider).unwrap());
    assert_eq!(ours.report.notices, [notice], "{structure}");
    assert_eq!(ours.report.score.n_parameters, plain.report.score.n_parameters, "{structure}");
    let memberships =
        (ours.mixture.predict_proba(wider).unwrap(), plain.mixture.predict_proba(rows).unwrap());
    assert_near(memberships.0.as_slice(), memberships.1.as_slice(), 2e-3);
}

#[test]
fn constant_and_dependent_columns_change_no_membership() {
    let (rows, _) = draw(&mixture(Structure::FULL, 2, 2, 3.5, 2), 300, 0);
    let mut total = rows.clone().insert_column(2, 7.0);
    total.set_column(2, &(rows.column(0) * 2.0 - rows.column(1)).add_scalar(7.0));
    for structure in Structure::all() {
        assert_set_apart(
            structure,
            &rows,
            &rows.clone().insert_column(1, 0.1),
            Notice::Constant { columns: vec![1] },
        );
        if structure.has_correlations() {
            assert_set_apart(structure, &rows, &total, Notice::Dependent { columns: vec![2] });
        }
    }
}

#[test]
fn what_cannot_be_fitted_is_refused_with_a_remedy() -> Result<()> {
    let (wide, groups) = draw(&mixture(Structure::DIAGONAL, 2, 50, 3.0, 0), 30, 0);
    let error = fit(Structure::FULL, 2, &wide).unwrap_err();
    assert!(
        matches!(error, Error::TooFewRows { rows: 30, columns: 50, .. })
            && error.to_string().contains("diagonal")
    );
    assert_eq!(fit(Structure::DIAGONAL, 2, &wide)?.mixture.predict(&wide)?, groups);
    let repeats = DMatrix::from_fn(90, 2, |row, column| (row % 3 * (column + 1)) as f64);
    assert!(matches!(
        fit(Structure::FULL, 5, &repeats),
        Err(Error::TooFewDistinctRows { distinct: 3, k: 5 })
    ));
    Ok(())
}

#[test]
fn wild_rows_of_no_weight_change_nothing() -> Result<()> {
    let (rows, _) = draw(&mixture(Structure::FULL, 2, 2, 4.0, 3), 200, 0);
    let (wild, weights) = (rows.clone().insert_rows(200, 20, 1e9), [vec![1.0; 200], vec![0.0; 20]].concat());
    let ours = Em::new(Gaussian::full(), 2).fit(Rows::from(&wild).weighted(&weights))?;
    assert_near(&[ours.report.score.bic()], &[fit(Structure::FULL, 2, &rows)?.report.score.bic()], 1e-9);
    Ok(())
}

#[test]
fn an_empty_component_of_a_given_start_is_kept_and_reported() -> Result<()> {
    let (rows, _) = draw(&spheres(&[(1.0, &[0.0, 0.0], 1.0)]), 200, 0);
    let start = Start::Model(spheres(&[(1.0, &[0.5, 0.0], 1.0), (1.0, &[1e4, 1e4], 1.0)]));
    for structure in Structure::all() {
        let Fit { mixture, report, .. } =
            Em::new(Gaussian::new(structure), 2).start(start.clone()).fit(&rows)?;
        assert_eq!(report.notices, [Notice::Flawed { component: 1, flaw: Flaw::Empty }], "{structure}");
        assert_eq!((mixture.weights(), mixture.components()[1].mean()), (&[1.0, 0.0][..], &[1e4; 2][..]));
        assert!(report.score.log_likelihood.is_finite());
    }
    Ok(())
}
