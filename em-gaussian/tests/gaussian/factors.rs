//! Factor analysers against the dense Gaussians that they stand for, and against closed forms.

use em_core::conformance::Kit;
use em_core::{Cutoff, Dataset, Distribution, Em, Marginal, Mixture, Notice, Rows, Source};
use em_gaussian::{Analyser, Covariance, Factors, Gaussian, Normal};
use nalgebra::{DMatrix, DVector};

/// A component whose numbers have no pattern, about `centre`.
fn analyser(d: usize, q: usize, centre: f64, is_spherical: bool) -> Analyser {
    let wave = |i: usize| (centre + (i * i) as f64).sin();
    let noise = match is_spherical {
        true => Covariance::Spherical(0.6),
        false => Covariance::Diagonal((0..d).map(|j| 0.8 + 0.4 * wave(j)).collect()),
    };
    let loadings = DMatrix::from_fn(d, q, |j, factor| 1.5 * wave(7 + j + d * factor));
    Analyser::new((0..d).map(|j| centre + wave(j + 3)).collect(), loadings, noise).unwrap()
}

fn pair(d: usize, q: usize, is_spherical: bool) -> Mixture<Analyser> {
    Mixture::new(vec![0.6, 0.4], [0.0, 4.0].map(|centre| analyser(d, q, centre, is_spherical)).into())
        .unwrap()
}

fn matrix(own: &Analyser) -> DMatrix<f64> {
    own.loadings() * own.loadings().transpose() + own.noise().to_matrix(own.mean().len())
}

fn dense(own: &Analyser) -> Normal {
    Normal::new(own.mean().into(), Covariance::Full(matrix(own))).unwrap()
}

fn assert_same(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= 1e-9 * (1.0 + expected.abs()), "{found} is not {expected}");
    }
}

#[test]
fn both_kinds_of_noise_pass_the_kit() {
    Kit::new(Factors::new(2), pair(7, 2, false)).check();
    Kit::new(Factors::spherical(1), pair(3, 1, true)).check();
}

#[test]
fn densities_and_imputations_are_those_of_the_dense_gaussian() {
    for (d, q) in [(2, 1), (33, 3), (70, 7)] {
        let own = pair(d, q, false);
        let whole = Mixture::new(own.weights().into(), own.components().iter().map(dense).collect()).unwrap();
        let mut rows = own.sample(300, 1).unwrap();
        assert_same(&own.score_samples(&rows).unwrap(), &whole.score_samples(&rows).unwrap());
        rows.cells.iter_mut().step_by(13).for_each(|x| *x = f64::NAN);
        assert_same(&own.score_samples(&rows).unwrap(), &whole.score_samples(&rows).unwrap());
        assert_same(&own.impute(&rows).unwrap(), &whole.impute(&rows).unwrap());
    }
}

#[test]
fn a_screened_pass_has_the_statistics_of_every_density() {
    // Far apart, a quarter of the columns will do. Nearer, all are needed, and nearest no screen helps.
    for (d, gap, offset) in [(128, 4.0, 1e6), (128, 0.25, 0.0), (40, 0.6, 0.0), (32, 0.01, 0.0)] {
        let components = (0..16).map(|j| analyser(d, 2, offset + gap * f64::from(j), j % 2 == 0));
        let mixture = Mixture::new(vec![1.0 / 16.0; 16], components.collect()).unwrap();
        let mut rows = mixture.sample(8200, 1).unwrap();
        // This row overflows `f32`.
        rows.cells[700 * d] = if offset == 0.0 { 1e25 } else { offset };
        let data = Dataset::new(&rows).unwrap();
        let [screened, whole] =
            [Cutoff::Rounding, Cutoff::Underflow].map(|cutoff| data.pass(&mixture, cutoff).unwrap());
        assert_same(&[screened.log_likelihood], &[whole.log_likelihood]);
        assert_same(&screened.counts, &whole.counts);
        assert_same(&screened.sums, &whole.sums);
    }
}

#[test]
fn scores_and_conditionals_follow_the_textbook() {
    let (own, row) = (analyser(5, 2, 1.0, false), [0.3, f64::NAN, 2.0, f64::NAN, -1.0]);
    let seen = own.marginal(&[0, 2, 4]).unwrap();
    let offsets = DVector::from_vec(vec![0.3, 2.0, -1.0]) - DVector::from_row_slice(seen.mean());
    let scores = seen.loadings().transpose() * matrix(&seen).try_inverse().unwrap() * offsets;
    assert_same(&own.scores(&row), scores.as_slice());

    let (found, expected) = (own.conditional(&row).unwrap(), dense(&own).conditional(&row).unwrap());
    assert_same(found.mean(), expected.mean());
    assert_same(matrix(&found).as_slice(), expected.covariance().to_matrix(2).as_slice());
    assert_same(&[found.cdf_of(1, 0.5)], &[expected.cdf_of(1, 0.5)]);
}

/// Tipping and Bishop (1999): the noise is the mean of the minor eigenvalues, and the factors carry the rest.
#[test]
fn one_spherical_component_is_the_principal_components() {
    let rows = pair(6, 3, false).sample(500, 2).unwrap();
    let covariance = Em::new(Gaussian::full(), 1).fit(&rows).unwrap().mixture.covariance();
    let mut variances: Vec<f64> = covariance.symmetric_eigenvalues().data.into();
    variances.sort_by(|a, b| b.total_cmp(a));
    let noise = variances[2..].iter().sum::<f64>() / 4.0;

    let fit = Em::new(Factors::spherical(2), 1).tolerance(1e-9).fit(&rows).unwrap();
    let own = &fit.mixture.components()[0];
    let expected = DMatrix::from_diagonal(&DVector::from_fn(2, |i, _| variances[i] - noise));
    assert!((own.noise().get(0, 0) - noise).abs() < 1e-4);
    assert!((own.loadings().tr_mul(own.loadings()) - expected).amax() < 1e-3);
    assert_eq!(fit.report.score.n_parameters, 6 + 11 + 1);
}

#[test]
fn groups_of_fewer_rows_than_columns_are_found_wherever_they_lie() {
    let truth = pair(90, 2, false);
    let rows = truth.sample(80, 3).unwrap();
    let moved: Vec<f64> = rows.cells.iter().map(|x| 1e6 + x).collect();
    for cells in [&rows.cells, &moved] {
        let rows_of = Rows::row_major(cells, 90);
        let found = Em::new(Factors::new(2), 2).fit(rows_of).unwrap().mixture.predict(rows_of).unwrap();
        assert!(
            found.iter().zip(&rows.components).all(|(a, b)| (*a == found[0]) == (*b == rows.components[0]))
        );
    }
    let refusal = Em::new(Gaussian::full(), 2).fit(&rows).unwrap_err().to_string();
    assert!(refusal.contains("factors"), "{refusal}");
}

#[test]
fn noise_stops_at_the_rounding_and_a_constant_column_is_set_apart() {
    let mut rows = pair(5, 1, false).sample(200, 4).unwrap();
    for row in rows.cells.as_chunks_mut::<5>().0 {
        *row = [row[0].round(), row[0].round(), row[2], row[3], 7.0];
    }
    let fit = Em::new(Factors::new(1), 1).fit(&rows).unwrap();
    assert_same(&[fit.mixture.components()[0].noise().get(1, 1)], &[1.0 / std::f64::consts::TAU]);
    assert!(fit.report.notices.contains(&Notice::Constant { columns: vec![4] }));
    assert!(fit.report.notices.contains(&Notice::Spike { component: 0, columns: vec![0, 1] }));
    assert_eq!(fit.report.score.n_parameters, 3 * 4);
}

#[test]
fn impossible_numbers_of_factors_are_refused() {
    let refusal = Analyser::new(vec![0.0], DMatrix::zeros(1, 1001), Covariance::Spherical(1.0)).unwrap_err();
    assert!(refusal.to_string().contains("limit of 1000"));
    let rows = pair(4, 1, false).sample(9, 5).unwrap();
    for (q, k, expected) in [(0, 1, "at least 1"), (4, 1, "fewer than the columns"), (3, 2, "fewer factors")]
    {
        let refusal = Em::new(Factors::new(q), k).fit(&rows).unwrap_err().to_string();
        assert!(refusal.contains(expected), "{refusal}");
    }
}
