//! Each kind of bad input gets its own error, with its place.

use em_core::{Dataset, Em, Error, Mixture, Noise, Product, Rows, Start, Volume};
use em_gaussian::{Gaussian, Normal};
use nalgebra::DMatrix;

use crate::support::{on_line, rows, three_groups};

macro_rules! assert_refused {
    ($result:expr, $error:pat) => {
        let result = $result.map(drop);
        assert!(matches!(result, Err($error)), "{result:?}");
    };
}

const VALUES: [f64; 8] = [1.0, 2.5, 3.0, 4.2, 11.0, 12.5, 13.1, 14.0];

fn em(k: usize) -> Em<Gaussian> {
    Em::new(Gaussian::full(), k)
}

#[test]
fn data_with_no_shape_is_refused() {
    assert_refused!(em(1).fit(&[0.0_f64; 0]), Error::NoRows);
    assert_refused!(em(1).fit(&Vec::<Vec<f64>>::new()), Error::NoRows);
    assert_refused!(em(1).fit(Rows::from(&VALUES).weighted(&[0.0; 8])), Error::NoRows);
    assert_refused!(em(1).fit(Rows::row_major(&VALUES, 0)), Error::NoColumns);
    assert_refused!(
        em(1).fit(&[vec![1.0, 2.0], vec![3.0]]),
        Error::RaggedRow { row: 1, found: 1, expected: 2 }
    );
    assert_refused!(
        em(1).fit(Rows::row_major(&VALUES, 3)),
        Error::RaggedRow { row: 2, found: 2, expected: 3 }
    );
    assert_refused!(em(1).fit(&[[1.0, f64::NAN], [2.0, f64::NAN]]), Error::EmptyColumn { column: 1 });
}

#[test]
fn an_absurd_k_is_refused() {
    assert_refused!(em(0).fit(&VALUES), Error::Components { k: 0 });
    assert_refused!(em(usize::MAX).fit(&VALUES), Error::Components { k: usize::MAX });
    assert_refused!(em(9).fit(&VALUES), Error::TooFewDistinctRows { distinct: 8, k: 9 });
    assert_refused!(em(1).select(0..3).fit(&VALUES), Error::Components { k: 0 });
    assert_refused!(em(1).select(1..).fit(&VALUES), Error::Components { .. });
    assert_refused!(em(1).select([]).fit(&VALUES), Error::Parameter { name: "candidates", .. });
}

#[test]
fn a_bad_cell_is_found_wherever_the_rows_are_moved() {
    let mut rows = rows(3.0, 700, 0);
    rows.cells.iter_mut().step_by(14).for_each(|x| *x = f64::NAN);
    let weights: Vec<f64> = (0..700).map(|row| f64::from(row % 5)).collect();
    for bad in [f64::INFINITY, f64::NEG_INFINITY, 1e200] {
        rows.cells[2 * 603 + 1] = bad;
        assert_refused!(
            em(2).fit(Rows::from(&rows).weighted(&weights)),
            Error::Cell { row: 603, column: 1, .. }
        );
        assert_refused!(three_groups(3.0).predict(&rows), Error::Cell { row: 603, column: 1, .. });
    }
    assert_refused!(
        three_groups(3.0).score_row(&[0.0, f64::INFINITY]),
        Error::Cell { row: 0, column: 1, .. }
    );
}

#[test]
fn bad_weights_and_labels_are_refused() {
    let rows = Rows::from(&VALUES);
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        let weights = [1.0, 1.0, bad, 1.0, 1.0, 1.0, 1.0, 1.0];
        assert_refused!(em(2).fit(rows.weighted(&weights)), Error::Weight { row: 2, .. });
    }
    assert_refused!(em(2).fit(rows.weighted(&[1.0])), Error::Length { what: "weights", found: 1, .. });
    assert_refused!(em(2).fit(rows.labelled(&[None])), Error::Length { what: "labels", found: 1, .. });
    for bad in [2, usize::MAX] {
        let labels = [None, Some(0), None, Some(bad), None, None, None, None];
        assert_refused!(em(2).fit(rows.labelled(&labels)), Error::Label { row: 3, .. });
    }
}

#[test]
fn a_model_of_another_shape_is_refused() {
    let model = three_groups(3.0);
    assert_refused!(model.predict(&VALUES), Error::Shape { model: 2, data: 1 });
    assert_refused!(model.score(&VALUES), Error::Shape { model: 2, data: 1 });
    assert_refused!(model.score_row(&VALUES), Error::Shape { model: 2, data: 8 });
    assert_refused!(model.impute(&VALUES), Error::Shape { model: 2, data: 1 });
    assert_refused!(
        em(3).start(Start::Model(model.clone())).fit(&VALUES),
        Error::Shape { model: 2, data: 1 }
    );
    assert_refused!(em(2).start(Start::Model(model)).fit(&rows(3.0, 50, 0)), Error::Length { found: 3, .. });
}

#[test]
fn an_invalid_mixture_is_refused_when_built_and_when_loaded() {
    let two = || on_line(&[[0.5, 0.0, 1.0], [0.5, 5.0, 1.0]]).components().to_vec();
    for weights in [[0.5, 0.6], [1.5, -0.5], [f64::NAN, 1.0]] {
        assert_refused!(Mixture::new(weights.into(), two()), Error::Parameter { name: "weights", .. });
    }
    assert_refused!(Mixture::new(vec![1.0], two()), Error::Length { .. });
    assert_refused!(Mixture::<Normal>::new(vec![], vec![]), Error::Components { k: 0 });
    let unlike = vec![two()[0].clone(), three_groups(1.0).components()[0].clone()];
    assert_refused!(Mixture::new(vec![0.5; 2], unlike), Error::Parameter { name: "components", .. });
    let noise = Some(Noise { weight: 0.2, volume: 0.0 });
    assert_refused!(
        Mixture::with_noise(vec![0.4; 2], two(), noise),
        Error::Parameter { name: "noise volume", .. }
    );
    let text = r#"{"weights": [0.4], "components": [{"mean": [0], "covariance": 1}]}"#;
    assert!(serde_json::from_str::<Mixture<Normal>>(text).unwrap_err().to_string().contains("sum to 1"));
    assert_refused!(three_groups(1.0).sample(usize::MAX, 0), Error::Parameter { name: "sample size", .. });
}

#[test]
fn a_mixture_of_no_columns_is_refused() {
    let nothing = Normal::new(vec![], em_gaussian::Covariance::Spherical(1.0));
    assert_refused!(Mixture::new(vec![1.0], vec![nothing.unwrap()]), Error::NoColumns);
}

#[test]
fn bad_settings_are_refused_by_name() {
    let start = Start::Model(on_line(&[[0.5, 0.0, 1.0], [0.5, 5.0, 1.0]]));
    let settings = [
        ("effort", em(2).effort(-1.0)),
        ("tolerance", em(2).tolerance(f64::NAN)),
        ("parameter tolerance", em(2).parameter_tolerance(-1.0)),
        ("weight prior", em(2).weight_prior(0.5)),
        ("noise volume", em(2).noise(Volume::Given(-1.0))),
        ("number of starts", em(2).start(Start::KMeans(0))),
        ("fixed component", em(2).start(start.clone()).fix_in(2, "mean")),
        ("fixed parameter", em(2).start(start).fix("median")),
        ("memberships", em(2).start(Start::Memberships(DMatrix::repeat(8, 2, 0.7)))),
        ("memberships", em(2).start(Start::Memberships(DMatrix::repeat(8, 2, f64::NAN)))),
    ];
    for (expected, em) in settings {
        let result = em.fit(&VALUES);
        assert!(
            matches!(result, Err(Error::Parameter { name, .. }) if name == expected),
            "{expected}: {result:?}"
        );
    }
    assert_refused!(
        em(2).start(Start::Memberships(DMatrix::repeat(7, 2, 0.5))).fit(&VALUES),
        Error::Length { .. }
    );
    assert_refused!(em(2).fix("mean").fit(&VALUES), Error::Unsupported { .. });
}

#[test]
fn what_does_not_combine_says_so() {
    let gappy = [1.0, 2.0, f64::NAN, 4.0, 9.0, 3.5];
    assert_refused!(em(1).noise(Volume::OfData).fit(&gappy), Error::Unsupported { .. });
    let refusal = em(1).weight_prior(2.0).likelihood_ratio_test(&gappy, 9).unwrap_err().to_string();
    assert!(refusal.starts_with("the likelihood-ratio test takes no prior;"), "{refusal}");
    assert_refused!(em(1).likelihood_ratio_test(&VALUES, 0), Error::Parameter { .. });
    let product = Em::new(Product::new(Gaussian::full(), 1, Gaussian::full()), 1);
    assert_refused!(product.prepare(&Dataset::new(&VALUES).unwrap()), Error::Parameter { name: "split", .. });
}
