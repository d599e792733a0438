//! The model file reloads exactly, and a damaged one gives an error or a model that works.

use em_core::{Em, Result, Volume};
use em_families::{Kind, Model, Spec, Structure};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{read, separable, typed};

/// A file of each family, and one of all.
fn files() -> Vec<Value> {
    Kind::ALL.chunks(1).chain([&separable()[..]]).map(typed).collect()
}

/// Fits rows drawn from `truth` and checks that the saved fit comes back with the same bits.
fn assert_reloads(truth: &Model, spec: Spec, noise: bool) -> Result<()> {
    let (rows, em) = (truth.mixture.sample(150, 0)?, Em::new(spec.family()?, 2).steps(3));
    let fit = if noise { em.noise(Volume::OfData) } else { em }.fit(&rows)?;
    let mut model = Model::new(spec, truth.columns.clone(), fit.mixture)?;
    model.labels = Some(vec!["low".into(), "\"high\"\n".into()]);
    if model.spec.uses(Kind::Categorical) {
        model.levels.insert("categorical 2".into(), ["a", "é", ""].map(String::from).into());
    }
    let loaded = read(&model.to_json())?;
    assert_eq!(loaded, model);
    assert_eq!(loaded.mixture.predict_all(&rows)?, model.mixture.predict_all(&rows)?);
    Ok(())
}

#[test]
fn every_family_and_structure_reloads_exactly() -> Result<()> {
    for file in files() {
        let truth = read(&file)?;
        assert_reloads(&truth, truth.spec.clone(), false)?;
        let prior = Spec { prior: true, ..truth.spec.clone() }.family().is_ok();
        assert_reloads(&truth, Spec { prior, df: Some(3.5), ..truth.spec.clone() }, true)?;
        for structure in Structure::all().into_iter().filter(|_| truth.spec.has_covariance()) {
            assert_reloads(&truth, Spec { structure, ..truth.spec.clone() }, false)?;
        }
    }
    Ok(())
}

#[test]
fn a_typed_file_may_mix_forms_and_has_its_parameters_counted() -> Result<()> {
    let mut file = typed(&[Kind::Gaussian]);
    file["converged"] = json!(false);
    file["components"][0]["covariance"] = json!(2.0);
    file["components"][1]["covariance"] = json!([[2.0, 0.0], [0.0, 2.0]]);
    for (structure, count) in [("full", 11), ("tied", 8), ("diagonal", 9), ("EII", 6)] {
        file["covariance"] = json!(structure);
        let mixture = Model::from_json(&format!("\u{feff}{file}"))?.mixture;
        assert_eq!(mixture.n_parameters(), count);
        // Half way between the means, both densities are e⁻¹ / 4π.
        assert!((mixture.score_row(&[2.0, 1.0])? + 1.0 + (2.0 * std::f64::consts::TAU).ln()).abs() < 1e-14);
    }
    Ok(())
}

#[test]
fn each_mistake_is_named() {
    let mistakes = [
        (Kind::Poisson, "format", json!(2), "upgrade"),
        (Kind::Poisson, "family", json!("cauchy"), "not one of"),
        (Kind::Poisson, "family", json!("mixed"), "families"),
        (Kind::Poisson, "family", json!("gaussian"), "component 0: missing field `mean`"),
        (Kind::Poisson, "wieghts", json!([1]), "unknown field"),
        (Kind::Poisson, "weights", json!([0.9, 0.9]), "sum to 1"),
        (Kind::Poisson, "columns", json!(["a"]), "names 1 columns"),
        (Kind::Poisson, "columns", json!(["a", "a"]), "twice"),
        (Kind::Poisson, "labels", json!(["a"]), "labels"),
        (Kind::Poisson, "labels", json!(["a", "a", "b"]), "labels"),
        (Kind::Poisson, "levels", json!({"poisson 1": ["a", "b"]}), "levels"),
        (Kind::Bernoulli, "levels", json!({"bernoulli 1": ["a", "a", "b"]}), "levels"),
        (Kind::Categorical, "levels", json!({"categorical 2": ["a", "b"]}), "levels"),
        (Kind::Binomial, "trials", json!(null), "trials"),
        (Kind::Gaussian, "covariance", json!("diagonal"), "no correlations"),
        (Kind::StudentT, "df", json!(9), "its df is 4"),
    ];
    for (kind, key, value, words) in mistakes {
        let mut file = typed(&[kind]);
        file[key] = value;
        let message = read(&file).expect_err(words).to_string();
        assert!(message.contains(words), "{message}");
    }
    assert!(Model::from_json(&"[".repeat(100_000)).is_err());
}

/// The JSON pointer of everything inside `value`.
fn places(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (format!("{at}/{index}"), item)).collect()
        }
        Value::Object(items) => items.iter().map(|(key, item)| (format!("{at}/{key}"), item)).collect(),
        _ => Vec::new(),
    };
    children.into_iter().flat_map(|(place, child)| [places(child, &place), vec![place]].concat()).collect()
}

/// If `text` is accepted, uses the model, which may refuse but must not panic or give a NaN.
fn try_out(text: &str) {
    let Ok(model) = Model::from_json(text) else { return };
    assert_eq!(read(&model.to_json()).unwrap().to_json(), model.to_json());
    let (mixture, width) = (&model.mixture, model.row_names().len());
    let drawn = mixture.sample(3, 0).map(|rows| rows.cells).unwrap_or_default();
    for row in drawn.chunks(width).map(Vec::from).chain([vec![1.0; width], vec![f64::NAN; width]]) {
        if let Ok(all) = mixture.predict_all(&[row]) {
            assert!(all.probabilities.iter().chain(&all.log_densities).all(|x| x.is_finite()), "{text}");
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_values_never_panic(file: Index, edits in proptest::collection::vec(any::<[Index; 2]>(), 1..3)) {
        let mut file = file.get(&files()).clone();
        file["noise"] = json!(null);
        let strays = json!([
            null, 0, -1, 1, 0.5, 1e308, 1e-320, u64::MAX, "", "poisson", "mixed", [], [[]], {}, [1], [[1]],
            {"weight": 0.01, "volume": 1e-320}
        ]);
        for [place, stray] in edits {
            // A value may also be replaced by any other of the same file.
            let places = places(&file, "");
            let others = places.iter().filter_map(|place| file.pointer(place)).step_by(3);
            let choices: Vec<Value> = strays.as_array().unwrap().iter().chain(others).cloned().collect();
            *file.pointer_mut(place.get::<String>(&places)).unwrap() = stray.get(&choices).clone();
        }
        try_out(&file.to_string());
    }

    #[test]
    fn damaged_text_never_panics(file: Index, at: Index, cut in 0..6_usize, stray in "[-0-9e.,:\"{}\\[\\]]{0,2}") {
        let text = file.get(&files()).to_string();
        let at = at.index(text.len());
        prop_assert!(Model::from_json(&text[..at]).is_err());
        try_out(&[&text[..at], &stray, &text[text.len().min(at + cut)..]].concat());
    }
}
