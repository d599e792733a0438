//! Saved models at work.

use std::f64::consts::PI;

use crate::{Desk, assert_near, cells};

const MIXED: &str = include_str!("models/mixed.json");

/// These files must open in every later version. Each density is worked out by hand.
#[test]
fn format_1_files_keep_their_meaning() {
    let normal = |z: f64| (-0.5 * z * z).exp() / (2.0 * PI).sqrt();
    let cauchy = |z: f64| 1.0 / (PI * (1.0 + z * z));
    let poisson = |rate: f64| (-rate).exp() * rate * rate / 2.0;
    let data = "x,y,count,trials,smokes,town\n1,0,2,3,yes,Bath\n";
    for (model, density) in [
        (
            include_str!("models/gaussian.json"),
            0.25 * normal(1.0) * normal(0.0) + 0.7 * normal(1.0) * normal(0.5) / 2.0 + 0.05 / 100.0,
        ),
        (include_str!("models/student-t.json"), 0.25 * cauchy(1.0) + 0.75 * cauchy(1.0) / 2.0),
        (include_str!("models/poisson.json"), 0.25 * poisson(1.0) + 0.75 * poisson(4.0)),
        (include_str!("models/bernoulli.json"), 0.25 * 0.1 + 0.75 * 0.8),
        (include_str!("models/binomial.json"), 0.25 * 3.0 * 0.01 * 0.9 + 0.75 * 3.0 * 0.64 * 0.2),
        (include_str!("models/categorical.json"), 0.25 * 0.3 + 0.75 * 0.6),
        (MIXED, 0.25 * normal(1.0) * poisson(1.0) * 0.1 + 0.75 * normal(9.0) * poisson(4.0) * 0.9),
    ] {
        let desk = Desk::new().with("model.json", model).with("row.csv", data);
        assert_near(&desk.json("score model.json row.csv")["log_likelihood"], density.ln(), 1e-9);
    }
}

#[test]
fn predict_keeps_identifiers_and_names_unseen_levels() {
    let desk =
        Desk::new().with("model.json", MIXED).with("a.csv", "who,x,count,town\n007,,,bath\n=1+1,NA,,York\n");
    let (predicted, notices) = desk.both("predict model.json a.csv --keep who");
    assert!(predicted.starts_with("who,component,p_0,p_1,log_density\n"));
    let rows = cells(&predicted);
    assert_eq!((rows[0][0], rows[1][0]), ("007", "'=1+1"));
    assert_near(&rows[0][2].parse().unwrap(), 0.025 / 0.7, 1e-12);
    assert_near(&rows[1][2].parse().unwrap(), 0.25, 1e-12);
    assert!(notices.contains("'town'") && notices.contains("'York'"), "{notices}");
}

#[test]
fn predict_names_labelled_components() {
    let desk = Desk::new();
    desk.run("fit iris.csv --labels species --covariance tied -o model.json");
    let predicted = desk.run("predict model.json iris.csv --keep species");
    // Fisher's linear discriminant misplaces 3 of the 150.
    assert_eq!(cells(&predicted).iter().filter(|row| row.first() != row.last()).count(), 3);
}

#[test]
fn impute_fills_the_gaps_and_nothing_else() {
    let desk =
        Desk::new().with("model.json", MIXED).with("a.csv", "note;x;count;town\n;10,50;4;NA\nok;;0;York\n");
    let filled = desk.run("impute model.json a.csv");
    let lines: Vec<&str> = filled.lines().collect();
    assert_eq!(lines[..2], ["note;x;count;town", ";10,50;4;Bath"]);
    let x = lines[2].strip_prefix("ok;").and_then(|rest| rest.strip_suffix(";0;York")).unwrap();
    let (first, second) = (0.25 * (-1f64).exp(), 0.75 * (-4f64).exp());
    assert_near(&x.replace(',', ".").parse().unwrap(), 10.0 * second / (first + second), 1e-9);
}

#[test]
fn samples_are_repeatable_and_give_back_the_model() {
    let desk = Desk::new().with("model.json", MIXED);
    desk.run("sample model.json -n 4000 --with-component -o drawn.csv");
    assert_eq!(desk.run("sample model.json -n 4000 --with-component"), desk.read("drawn.csv"));
    assert_ne!(desk.run("sample model.json -n 4000 --with-component --seed 1"), desk.read("drawn.csv"));
    let model = &desk.json("fit drawn.csv --column-family count=poisson --labels component")["model"];
    assert_near(&model["weights"][0], 0.25, 0.03);
    assert_near(&model["components"][1]["poisson"]["rate"][0], 4.0, 0.15);
    assert_eq!(model["levels"]["town"], serde_json::json!(["Ayr", "Bath"]));
    assert_near(&model["components"][1]["categorical"]["p"][0][1], 0.9, 0.03);
}

#[test]
fn a_saved_model_reloads_exactly() {
    let desk = Desk::new();
    desk.run("fit iris.csv -k 2 --family mixed -o first.json");
    desk.run("fit iris.csv --start first.json --steps 0 -o second.json");
    let parse = |name| serde_json::from_str::<serde_json::Value>(&desk.read(name)).unwrap();
    assert_eq!(parse("first.json")["components"], parse("second.json")["components"]);
    assert_eq!(
        parse("first.json")["levels"]["species"],
        serde_json::json!(["setosa", "versicolor", "virginica"])
    );
    desk.with("new.json", r#"{"format": 2}"#).refuses("sample new.json -n 1", "upgrade");
}
