//! The 14 covariance structures.

use em_core::conformance::Kit;
use em_core::{Em, Result};
use em_gaussian::{Gaussian, Structure};
use nalgebra::DMatrix;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{assert_near, assert_normal, draw, mixture, moments, parts, seeded, with_labels};

#[test]
fn every_structure_obeys_the_laws() {
    for structure in Structure::all() {
        let failures = Kit::new(Gaussian::new(structure), mixture(structure, 2, 3, 4.0, 1)).failures();
        assert!(failures.is_empty(), "{structure}: {failures:#?}");
    }
}

#[test]
fn priors_and_other_widths_obey_the_laws() {
    for structure in [Structure::FULL, Structure::DIAGONAL, Structure::SPHERICAL, Structure::TIED] {
        Kit::new(Gaussian::new(structure).with_prior(), mixture(structure, 2, 2, 3.0, 2)).check();
    }
    for (structure, d) in [(Structure::FULL, 1), (Structure::FULL, 9), (Structure::DIAGONAL, 11)] {
        Kit::new(Gaussian::new(structure), mixture(structure, 2, d, 2.0, 3)).check();
    }
}

#[test]
fn parameters_are_counted_as_celeux_and_govaert_count_them() {
    // With 3 components of 4 columns.
    let counts = [1, 3, 4, 6, 10, 12, 10, 12, 16, 18, 22, 24, 28, 30];
    assert_eq!(Structure::all().map(|structure| structure.n_parameters(3, 4)), counts);
}

#[test]
fn known_labels_give_the_closed_forms() -> Result<()> {
    let (rows, groups) = draw(&mixture(Structure::FULL, 3, 4, 1.0, 4), 301, 0);
    let own = [0, 1, 2].map(|j| moments(&rows, |row| groups[row] == j));
    let pooled = own.iter().map(|own| &own.2).sum::<DMatrix<f64>>() / 301.0;
    let diagonal = |matrix: &DMatrix<f64>| DMatrix::from_diagonal(&matrix.diagonal());
    let sphere = |matrix: &DMatrix<f64>| DMatrix::identity(4, 4) * matrix.trace() / 4.0;
    let volume = |matrix: &DMatrix<f64>| matrix.determinant().powf(0.25);
    let shared_volume = own.iter().map(|own| volume(&own.2)).sum::<f64>() / 301.0;
    for (j, (count, mean, scatter)) in own.iter().enumerate() {
        let full = scatter / *count;
        let forms = [
            ("VII", sphere(&full)),
            ("EII", sphere(&pooled)),
            ("VVI", diagonal(&full)),
            ("EEI", diagonal(&pooled)),
            ("EVV", scatter * shared_volume / volume(scatter)),
            ("EEE", pooled.clone()),
            ("VVV", full),
        ];
        for (code, covariance) in forms {
            let em = Em::new(Gaussian::new(code.parse()?), 3);
            let fit = with_labels(&rows, &groups, |rows| em.fit(rows))?;
            assert_normal(&fit.mixture.components()[j], mean, &covariance, 1e-11);
        }
    }
    Ok(())
}

#[test]
fn a_fit_shares_exactly_what_its_code_says() -> Result<()> {
    let (rows, _) = draw(&mixture(Structure::FULL, 2, 3, 5.0, 5), 400, 0);
    for structure in Structure::all() {
        let fit = Em::new(Gaussian::new(structure), 2).effort(0.0).fit(&rows)?;
        let [a, b] = [0, 1].map(|j| parts(&fit.mixture.components()[j]).1);
        let shape = |matrix: &DMatrix<f64>| {
            let mut lengths =
                if structure.has_correlations() { matrix.symmetric_eigenvalues() } else { matrix.diagonal() };
            if structure.has_correlations() {
                lengths.as_mut_slice().sort_by(f64::total_cmp);
            }
            lengths / matrix.determinant().cbrt()
        };
        // Matrices with the same axes commute.
        let gaps =
            [a.determinant() - b.determinant(), (shape(&a) - shape(&b)).norm(), (&a * &b - &b * &a).norm()];
        let varying: Vec<bool> = structure.code().chars().map(|letter| letter == 'V').collect();
        assert_eq!(varying, gaps.map(|gap| gap.abs() > 1e-9), "{structure}");
    }
    Ok(())
}

#[test]
fn bic_finds_the_structure_and_k() -> Result<()> {
    let truth: Structure = "EEV".parse()?;
    let (rows, _) = draw(&mixture(truth, 3, 3, 6.0, 6), 1500, 0);
    let families = Structure::all().map(Gaussian::new);
    let choice = Em::new(Gaussian::full(), 1).select(2..=4).among(families).fit(&rows)?;
    assert_eq!((Structure::all()[choice.chosen().family], choice.chosen().k), (truth, 3));
    Ok(())
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn the_objective_never_falls(seed: u64, d in 1..6_usize, k in 2..5_usize, gap in 0.0..3.0, prior: bool) {
        let (rows, _) = draw(&mixture(Structure::FULL, 3, d, gap, seed), 201, seed);
        for structure in Structure::all() {
            let family = if prior { Gaussian::new(structure).with_prior() } else { Gaussian::new(structure) };
            let em = Em::new(family, k).seed(seed).effort(0.0).max_passes(40).weight_prior(if prior { 2.0 } else { 1.0 });
            for accelerate in [false, true] {
                match em.clone().accelerate(accelerate).fit(&rows) {
                    Ok(fit) => {
                        let trace = fit.report.trace;
                        prop_assert!(trace.is_sorted_by(|a, b| *a <= b + 1e-9), "{}: {:?}", structure, trace);
                    }
                    // One run, with no search, may collapse unless there is a prior.
                    Err(error) => prop_assert!(!prior && matches!(error, em_core::Error::Degenerate(_))),
                }
            }
        }
    }

    /// Spheres and structures with axes depend on the columns' proportions, so those get one scale.
    #[test]
    fn a_fit_moves_with_its_data(
        seed: u64,
        structure in select(Structure::all().to_vec()),
        powers in proptest::array::uniform3(-9..9),
        offset in -1e6..1e6,
    ) {
        let free = ["EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVV", "VVV"].contains(&structure.code().as_str());
        let scales = [0, 1, 2].map(|i| 10_f64.powi(powers[if free { i } else { 0 }]));
        let (rows, _) = draw(&mixture(structure, 2, 3, 4.0, seed), 300, seed);
        let moved = DMatrix::from_fn(300, 3, |row, i| (rows[(row, i)] + offset) * scales[i]);
        let em = Em::new(Gaussian::new(structure), 2).effort(0.1);
        let (plain, fit) = (em.fit(&rows)?, em.fit(&moved)?);
        let memberships = (fit.mixture.predict_proba(&moved)?, plain.mixture.predict_proba(&rows)?);
        assert_near(memberships.0.as_slice(), memberships.1.as_slice(), 1e-3);
        let jacobian = 300.0 * scales.map(f64::ln).iter().sum::<f64>();
        assert_near(&[fit.report.score.log_likelihood + jacobian], &[plain.report.score.log_likelihood], 1e-7);
        for (moved, plain) in fit.mixture.components().iter().zip(plain.mixture.components()) {
            let back = [0, 1, 2].map(|i| moved.mean()[i] / scales[i] - offset);
            assert_near(&back, plain.mean(), 1e-4);
        }
    }
}
