//! Latent class tables, classifiers and merged clusters.

use serde_json::json;

use crate::{Desk, IRIS, assert_near, cells};

/// The 1982 General Social Survey's four items on surveys, as McCutcheon (1987) tabulates them: 3 × 2 × 2 × 3 answers.
fn survey() -> String {
    let counts = [
        2, 0, 6, 4, 1, 23, 3, 2, 9, 9, 2, 43, 25, 5, 71, 35, 2, 419, 16, 5, 42, 25, 4, 270, 2, 0, 1, 3, 0,
        26, 12, 8, 13, 23, 6, 85,
    ];
    let line = |(at, count): (usize, &u32)| {
        format!("{},{},{},{},{count}\n", at / 12, at / 6 % 2, at / 3 % 2, at % 3)
    };
    "purpose,accuracy,understanding,cooperation,n\n".to_owned()
        + &counts.iter().enumerate().map(line).collect::<String>()
}

const SURVEY: &str = "fit survey.csv --family categorical --weights n";

#[test]
fn the_table_has_the_published_figures() {
    let desk = Desk::new().with("survey.csv", survey());
    let report = desk.json(&format!("{SURVEY} -k 1..3 --table table.csv --models all"));
    for (key, value, within) in [
        ("abic", 5587.4, 0.05),
        ("caic", 5670.93, 0.01),
        ("entropy", 0.667, 5e-4),
        ("g_squared", 21.89, 0.01),
        ("df", 15.0, 0.0),
    ] {
        assert_near(&report[key], value, within);
        assert_near(&report["candidates"][2][key], value, within);
    }
    assert_near(&report["candidates"][1]["g_squared"], 79.34, 0.01);
    assert_near(&report["smallest_class"], 0.172, 1e-3);

    let table = desk.read("table.csv");
    assert!(table.starts_with(
        "k,log_likelihood,n_parameters,aic,bic,abic,caic,icl,entropy,smallest_class,g_squared,df,chosen,"
    ));
    for (line, k) in cells(&table).iter().zip(1..) {
        let score = desk.json(&format!("score all/k{k}.json survey.csv --weights n"));
        assert_near(&score["abic"], line[5].parse().unwrap(), 1e-6);
    }
    let tested = desk.json(&format!("{SURVEY} -k 1..2 --ratio-test 4 --effort 0.2"));
    assert_eq!(tested["candidates"][1]["p_value"], 0.2);
}

#[test]
fn a_profile_is_shown_whole() {
    let line = |row: usize| {
        Vec::from_iter((0..12).map(|item| ((row * row + row * item) / 3 % 4).to_string())).join(",") + "\n"
    };
    let desk = Desk::new().with("long.csv", (0..60).map(line).collect::<String>());
    let report = desk.run("fit long.csv --no-header --family categorical -k 2");
    assert!(report.contains("x12 = 2") && !report.contains("--long"), "{report}");
}

#[test]
fn what_cannot_work_is_refused_before_the_fit() {
    let desk = Desk::new().with("t.csv", "x,n,w\n1,9,0.5\n2,9,1.5\n7,8,1\n");
    for (words, cause) in [
        ("t.csv -k 1 --columns x --weights w --ratio-test 9", "takes no relative weights;"),
        (
            "t.csv -k 1 --columns x --family binomial --trials n --ratio-test 9",
            "takes no column that is given",
        ),
        ("iris.csv -k 2 --clusters 3", "more than the 2 components"),
        ("iris.csv --labels species --per-class 2..3 -k 4", "at least 6 and at most 9"),
        ("iris.csv --labels species --per-class 2 --fix weights", "--per-class takes no fixed parameters"),
        ("iris.csv -k 2 --plot a.svg --panels intervals", "needs a bootstrap"),
        ("iris.csv -k 2 --plot a.svg --plot-columns species", "'species' is not in the model"),
        ("iris.csv -k 2 --table iris.csv", "is an input"),
    ] {
        desk.refuses(&format!("fit {words} -o model.json"), cause);
    }
    assert!(!desk.has("model.json"));
}

#[test]
fn a_class_may_have_several_components() {
    // Setosa and virginica lie on either side of versicolor.
    let desk = Desk::new().with("two.csv", IRIS.replace("setosa", "outer").replace("virginica", "outer"));
    let report = desk.json("fit two.csv --labels species --per-class 1..2 -o model.json");
    assert_eq!(report["model"]["labels"], json!(["outer", "outer", "versicolor"]));
    // That is quadratic discriminant analysis of the three species, which misplaces three irises.
    let score = desk.json("score model.json two.csv");
    assert_near(&score["error_rate"], 0.02, 1e-12);
    assert_eq!(score["confusion"]["counts"], json!([[99.0, 1.0], [2.0, 48.0]]));
    let predictions = desk.run("predict model.json two.csv");
    assert!(
        predictions.starts_with("component,p_0,p_1,p_2,log_density,p_label_outer,p_label_versicolor,label\n")
    );
    assert_eq!(cells(&predictions).iter().filter(|line| line[7] == "outer").count(), 101);

    // Labels that the model lacks are errors, and data with no labels is still scored.
    assert_near(&desk.json("score model.json iris.csv")["error_rate"], 102.0 / 150.0, 1e-12);
    let desk = desk.with("bare.csv", IRIS.replace("species", "other"));
    assert_eq!(desk.json("score model.json bare.csv")["log_likelihood"], score["log_likelihood"]);
    let again = desk.json("fit two.csv --labels species --start model.json");
    assert_near(&again["log_likelihood"], report["log_likelihood"].as_f64().unwrap(), 1e-3);
}

#[test]
fn classes_share_the_components_that_no_unlabelled_row_needs() {
    let report = Desk::new().json("fit iris.csv --labels species -k 6");
    assert!(report["sizes"].as_array().unwrap().iter().all(|size| size.as_f64().unwrap() > 5.0));
    assert!(report["model"]["labels"].as_array().unwrap().iter().all(|label| label != ""));
}

#[test]
fn variational_bayes_takes_labels() {
    let sizes = &Desk::new().json("fit iris.csv --labels species --variational")["sizes"];
    (0..3).for_each(|j| assert_near(&sizes[j], 50.0, 1e-9));
}

#[test]
fn the_long_eruptions_are_one_cluster() {
    let desk = Desk::new();
    let report = desk.json("fit faithful.csv -k 3 --covariance tied --merge -o model.json");
    assert_eq!(report["model"]["labels"], json!(["A", "B", "B"]));
    let predictions = desk.run("predict model.json faithful.csv");
    assert_eq!(cells(&predictions).iter().filter(|line| line[7] == "B").count(), 175);
    assert_eq!(desk.json("score model.json faithful.csv")["n_parameters"], report["n_parameters"]);
}

#[test]
fn of_two_words_the_one_that_agrees_is_1() {
    let desk = Desk::new().with("t.csv", "a,b\nno,yes\ntrue,false\ntrue,false\n");
    assert_eq!(
        desk.json("fit t.csv -k 1 --family bernoulli")["model"]["levels"],
        json!({"a": ["no", "true"], "b": ["false", "yes"]})
    );
}
