//! Predictors, covariates and groups.

use crate::{Desk, IRIS, assert_near, cells};

/// Twelve plants in each of two soils, measured on four days. Every other one grows twice as fast.
fn growth(plants: std::ops::Range<u32>) -> String {
    let row = |(day, plant): (u32, u32)| {
        let noise = f64::from((7 * plant + 13 * day * day) % 11) / 20.0;
        let height = f64::from(5 * (plant / 12) + day * (1 + plant % 2)) + noise;
        format!("p{plant},{},{day},{height}\n", ["clay", "sand"][plant as usize / 12])
    };
    let rows = (0..4).flat_map(|day| plants.clone().map(move |plant| (day, plant)));
    format!("plant,soil,day,height\n{}", rows.map(row).collect::<String>())
}

const GROWTH: &str = "-k 2 --predictors day,soil --shared soil --group plant";

#[test]
fn a_grouped_regression_is_saved_with_its_coding_and_applies_across_files() {
    let desk = Desk::new().with("all.csv", growth(0..24));
    let fit = desk.json(&format!("fit all.csv {GROWTH} -o model.json --plot fit.svg"));
    assert_eq!((&fit["groups"], &fit["n_parameters"]), (&24.into(), &8.into()));
    assert_near(&fit["model"]["components"][0]["coefficients"]["soil=sand"], 5.0, 0.1);
    assert!(desk.read("fit.svg").contains("sand"));

    // The early days are in one file, and the later ones in another.
    let all = desk.read("all.csv");
    let (early, late) = all.split_at(all.match_indices('\n').nth(24).unwrap().0 + 1);
    let desk = desk.with("early.csv", early).with("late.csv", format!("plant,soil,day,height\n{late}"));
    assert_near(
        &desk.json("score model.json early.csv late.csv")["log_likelihood"],
        fit["log_likelihood"].as_f64().unwrap(),
        1e-9,
    );
    let predicted = desk.run("predict model.json early.csv late.csv");
    assert!(
        cells(&predicted)
            .chunks(2)
            .all(|pair| pair[0][0] == cells(&predicted)[0][0] && pair[1][0] != pair[0][0])
    );

    let desk = desk.with("gap.csv", "plant,soil,day,height\nnew,clay,3,6.3\nnew,clay,10,\n");
    assert_near(
        &cells(&desk.run("impute model.json gap.csv"))[1][3].parse::<f64>().unwrap().into(),
        20.3,
        0.6,
    );
}

#[test]
fn rows_with_no_response_get_the_expected_one_and_their_mixing_weights() {
    let model = r#"{"format": 1, "family": "poisson", "columns": ["claims"], "exposure": "years", "predictors": ["sex"],
        "covariates": ["sex"], "levels": {"sex": ["f", "m"]}, "weights": [0.5, 0.5],
        "weight_model": [{"intercept": 0, "coefficients": {"sex=m": 0}}, {"intercept": 0, "coefficients": {"sex=m": 1}}],
        "components": [{"intercept": 0, "coefficients": {"sex=m": 0}}, {"intercept": 1, "coefficients": {"sex=m": -1}}]}"#;
    let desk = Desk::new().with("model.json", model).with("new.csv", "sex,years\nF,2\nm,3\n");
    let (predicted, notice) = desk.both("predict model.json new.csv");
    assert!(predicted.starts_with("component,p_0,p_1,expected\n") && notice.contains("lacks claims"));
    let number = |row: usize, column: usize| cells(&predicted)[row][column].parse::<f64>().unwrap().into();
    assert_near(&number(0, 3), 1.0 + 1_f64.exp(), 1e-12);
    assert_near(&number(1, 2), 1.0 / (1.0 + (-1_f64).exp()), 1e-12);
    assert_near(&number(1, 3), 3.0, 1e-12);

    let desk = desk
        .with("odd.csv", "sex,years\nf,2\nx,3\n")
        .with("bad.json", model.replace("sex=m\": -1", "sex=x\": -1"));
    desk.refuses("predict model.json odd.csv", "line 3, column 'sex': the model has no coefficient for 'x'");
    desk.refuses("predict bad.json new.csv", "component 1: \"sex=x\" is not one of the terms");
}

#[test]
fn covariates_reach_the_maximum_of_stepmix_from_the_search_or_from_a_plain_model() {
    let (desk, columns) = (Desk::new(), "-k 3 --covariance diagonal --columns petal_length,petal_width");
    assert_near(
        &desk.json(&format!("fit iris.csv {columns} --covariates sepal_width"))["log_likelihood"],
        -121.07266,
        1e-3,
    );
    desk.run(&format!("fit iris.csv {columns} -o plain.json"));
    assert_near(
        &desk.json("fit iris.csv --start plain.json --covariates sepal_width")["log_likelihood"],
        -121.07266,
        1e-3,
    );
    let report = desk.run(&format!(
        "fit iris.csv {columns} --covariates sepal_width --two-step --bootstrap 20 --plot fit.svg"
    ));
    assert!(report.contains("odds ratio") && desk.read("fit.svg").contains("share"));
}

#[test]
fn a_streamed_fit_is_the_fit_in_memory() {
    let desk = Desk::new().with("many.csv", IRIS.to_owned() + &IRIS.split_once('\n').unwrap().1.repeat(2000));
    let fit = "fit many.csv -k 2 --columns sepal_width --predictors sepal_length,species --covariates species --steps 2";
    let (held, streamed) = (desk.json(fit), desk.json(&format!("{fit} --memory 64M")));
    assert_eq!(streamed["data"]["streamed"], true);
    assert_near(&streamed["log_likelihood"], held["log_likelihood"].as_f64().unwrap(), 1e-5);
    desk.refuses("fit many.csv -k 2 --group species --memory 64M", "--group cannot stream");
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    let desk = Desk::new();
    for (options, message) in [
        ("--predictors sepal_length", "--predictors needs one response, and 3 columns are modelled"),
        (
            "--predictors sepal_length --family gamma --columns sepal_width",
            "set the family to gaussian, poisson",
        ),
        ("--predictors sepal_length --shared species", "--shared names 'species', which is no predictor"),
        ("--exposure sepal_length", "set the family to poisson"),
        ("--two-step", "--two-step needs covariates"),
        ("--covariates species --noise", "--covariates does not combine with noise"),
        ("--covariates species --group species", "asked for twice"),
        (
            "--group species --covariates sepal_length",
            "line 3, column 'sepal_length': expected the same covariate",
        ),
    ] {
        desk.refuses(&format!("fit iris.csv -k 2 {options}"), message);
    }
    desk.refuses("fit iris.csv -k 4 --group species", "'species' has fewer groups");
}
