//! Fits against published figures and closed forms.

use serde_json::json;

use crate::{Desk, FAITHFUL, IRIS, assert_near, cells};

const COINS: &str = "heads,coin\n5,B\n9,A\n8,A\n4,B\n7,A\n";
const COINS_START: &str = r#"{"format": 1, "family": "binomial", "columns": ["heads"],
    "weights": [0.5, 0.5], "components": [{"p": [0.6]}, {"p": [0.5]}]}"#;

#[test]
fn old_faithful_has_its_known_maximum() {
    let desk = Desk::new();
    assert!(desk.run("fit faithful.csv -k 2").contains("log-likelihood -1130.26 with 11 free parameters"));
    let report = desk.json("fit faithful.csv -k 2 -o model.json");
    assert_near(&report["bic"], 2322.19, 0.01);
    assert_near(&report["maxima"][0]["objective"], -1130.26, 0.02);
    assert_eq!(report["converged"], true);
    assert_near(&desk.json("score model.json faithful.csv")["bic"], report["bic"].as_f64().unwrap(), 1e-8);
    assert_near(&desk.json("fit faithful.csv -k 2 --f32")["log_likelihood"], -1130.264, 0.01);
    assert_eq!(desk.json("fit faithful.csv -k 2 --threads 1")["model"], report["model"]);
}

/// Do and Batzoglou (2008).
#[test]
fn the_two_coins_take_their_published_steps() {
    let desk = Desk::new().with("coins.csv", COINS).with("start.json", COINS_START);
    for (options, a, b) in [
        ("--start start.json --steps 1", 0.71, 0.58),
        ("--start start.json --steps 10", 0.80, 0.52),
        ("--family binomial --labels coin", 0.80, 0.45),
    ] {
        let report = desk.json(&format!("fit coins.csv --trials 10 --fix weights {options}"));
        assert_near(&report["model"]["components"][0]["p"][0], a, 0.005);
        assert_near(&report["model"]["components"][1]["p"][0], b, 0.005);
        assert_eq!(report["n_parameters"], 2);
    }
}

#[test]
fn the_coins_lesson_shows_the_published_figures() {
    let desk = Desk::new();
    assert!(desk.run("demo").contains("coins"));
    let lesson = desk.run("demo coins");
    let has_line =
        |figures: &[&str]| lesson.lines().any(|line| figures.iter().all(|figure| line.contains(figure)));
    for figures in [
        &["0.80", "0.45"][..],
        &["0.80", "0.20", "7.2", "0.8"],
        &["21.3", "8.6", "11.7", "8.4"],
        &["0.71", "0.58"],
        &["ten steps", "A = 0.80", "B = 0.52"],
    ] {
        assert!(has_line(figures), "no line has {figures:?}:\n{lesson}");
    }
}

#[test]
fn a_fixed_parameter_stays_in_the_chosen_component() {
    let desk = Desk::new().with("coins.csv", COINS).with("start.json", COINS_START);
    let report = desk.json("fit coins.csv --trials 10 --start start.json --fix probabilities=1");
    assert_eq!(report["model"]["components"][1]["p"][0], 0.5);
    assert_ne!(report["model"]["components"][0]["p"][0], 0.6);
    desk.refuses("fit faithful.csv -k 2 --fix means", "--start");
    desk.refuses("fit coins.csv --trials 10 --start start.json -k 3", "2 components");
}

/// mclust chooses EEE with 3 components by BIC.
#[test]
fn a_choice_lists_every_candidate() {
    let desk = Desk::new();
    let report = desk.json("fit faithful.csv -k 2..3 --covariance tied,full");
    assert_eq!(
        (&report["model"]["covariance"], &report["sizes"].as_array().unwrap().len()),
        (&json!("tied"), &3)
    );
    assert_near(&report["bic"], 2314.3, 0.05);
    assert_near(&report["candidates"][1]["bic"], 2322.19, 0.01);

    let text = desk.with("few.csv", "x\n1\n1.5\n8\n").run("fit few.csv -k 1..4");
    assert!(text.contains("k=4: the data has only 3 distinct rows"), "{text}");
}

/// The standard errors of mclust's nonparametric bootstrap.
#[test]
fn the_bootstrap_agrees_with_mclust() {
    let report = Desk::new().json("fit faithful.csv -k 2 --bootstrap 999");
    for (j, errors) in [[0.029, 0.029, 0.60], [0.029, 0.033, 0.46]].into_iter().enumerate() {
        for (at, error) in errors.into_iter().enumerate() {
            assert_near(&report["bootstrap"]["estimates"][j][at]["standard_error"], error, 0.1 * error);
        }
    }
    assert_eq!(report["bootstrap"]["estimates"][0][2]["columns"], json!(["waiting"]));
}

#[test]
fn the_ratio_test_rejects_one_component() {
    let report = Desk::new().json("fit faithful.csv -k 1 --ratio-test 9");
    assert_near(&report["ratio_tests"][0]["statistic"], 2.0 * (1289.797 - 1130.264), 0.01);
    assert_eq!(report["ratio_tests"][0]["p_value"], 0.1);
}

#[test]
fn noise_takes_the_outliers() {
    let desk = Desk::new().with("wild.csv", format!("{FAITHFUL}0.1,120\n7,20\n"));
    let report = desk.json("fit wild.csv -k 2 --noise -o model.json");
    assert_near(&report["model"]["noise"]["volume"], 6.9 * 100.0, 1e-9);
    let predicted = desk.run("predict model.json wild.csv");
    assert!(predicted.starts_with("component,p_0,p_1,p_noise,log_density\n"));
    let components: Vec<_> = cells(&predicted).iter().map(|row| row[0]).collect();
    assert_eq!((&components[..2], &components[272..]), (&["1", "0"][..], &["noise", "noise"][..]));
}

#[test]
fn priors_add_their_rows() {
    let desk = Desk::new().with("a.csv", "x,group\n1,a\n1,a\n1,a\n0,b\n");
    let model = &desk.json("fit a.csv --family bernoulli --labels group --prior --weight-prior 2")["model"];
    assert_near(&model["weights"][0], 4.0 / 6.0, 1e-9);
    assert_near(&model["components"][0]["p"][0], 4.0 / 5.0, 1e-9);
}

#[test]
fn a_mixed_model_gives_each_column_its_family() {
    let desk = Desk::new().with("a.csv", "town,visits,mass\nb,0,1.5\na,4,2.5\nb,2,5\n");
    let model = &desk.json("fit a.csv -k 1 --column-family visits=poisson")["model"];
    assert_eq!(model["columns"], json!(["mass", "visits", "town"]));
    assert_near(&model["components"][0]["gaussian"]["mean"][0], 3.0, 1e-9);
    assert_near(&model["components"][0]["poisson"]["rate"][0], 2.0, 1e-9);
    assert_near(&model["components"][0]["categorical"]["p"][0][0], 1.0 / 3.0, 1e-9);
}

#[test]
fn options_that_do_not_apply_are_refused() {
    let desk = Desk::new();
    desk.refuses("fit faithful.csv", "-k");
    desk.refuses("fit faithful.csv -k 9..1", "rising range");
    desk.refuses("fit faithful.csv -k 2 --df 4", "--df does not apply");
    desk.refuses("fit faithful.csv -k 2 --family binomial", "--trials");
    desk.refuses("fit iris.csv -k 2 --labels species", "3 distinct labels");
    desk.refuses("fit faithful.csv -k 2 --plot fit.pdf", ".svg or .png");
}

#[test]
fn a_model_with_spare_components_opens_again() {
    let desk = Desk::new().with("iris.csv", IRIS.replacen("virginica", "", 40));
    let labels = &desk.json("fit iris.csv --labels species -k 5 -o model.json")["model"]["labels"];
    assert_eq!(labels, &json!(["setosa", "versicolor", "virginica", "", ""]));
    assert_eq!(cells(&desk.run("predict model.json iris.csv"))[0].last(), Some(&"setosa"));
    assert_eq!(&desk.json("fit iris.csv --labels species --start model.json")["model"]["labels"], labels);
}

#[test]
fn relative_weights_count_the_rows() {
    let table = "x,count,share\n0,10,0.1\n1,40,0.4\n2,30,0.3\n5,20,0.2\n";
    let desk = Desk::new().with("t.csv", table);
    let fit = |options: &str| {
        desk.json(&format!("fit t.csv -k 1 --family poisson --columns x -o m.json {options}"))
    };
    assert_near(&fit("--weights count")["n"], 100.0, 0.0);
    for options in ["--weights share", "--weights count --relative-weights"] {
        // The rate is 2, and the weights are scaled to a total of 4.
        let log_likelihood = 4.0 * (2.0 * 2_f64.ln() - 2.0 - 0.3 * 2_f64.ln() - 0.2 * 120_f64.ln());
        for report in [fit(options), desk.json(&format!("score m.json t.csv {options}"))] {
            assert_near(&report["bic"], 4_f64.ln() - 2.0 * log_likelihood, 1e-10);
        }
    }
}

#[test]
fn like_notices_are_one_sentence_and_limits_are_marked() {
    let rows: String =
        (0..60).map(|row| format!("{},{},{}\n", row % 2 * 40, row % 2 * 30 + row % 7, row % 2)).collect();
    let desk = Desk::new().with("t.csv", format!("dose,age,smokes\n{rows}"));
    let notices = &desk.json("fit t.csv -k 2 --columns dose,age --covariance diagonal")["notices"];
    assert!(
        notices[0].as_str().unwrap().starts_with("components 0, 1 are as narrow as the rounding of dose")
    );
    assert_eq!(notices.as_array().unwrap().len(), 1);
    let report = desk.run("fit t.csv -k 2 --columns age,smokes --column-family smokes=bernoulli");
    assert!(report.contains("^0.0000  ^1.0000") && report.contains("p of smokes"), "{report}");
}

#[test]
fn resamples_that_lose_a_component_or_do_not_converge_are_left_out() {
    // A resample lacks both of the two far rows with a chance of about 1/e².
    let desk = Desk::new().with("a.csv", format!("n\n{}60\n64\n", "1\n2\n4\n".repeat(20)));
    let errors = &desk.json("fit a.csv -k 2 --family poisson --bootstrap 400")["bootstrap"];
    assert_near(&errors["failed"], 400.0 * (-2f64).exp(), 20.0);
    assert!(errors["estimates"][1][1]["interval"][0].as_f64() > Some(59.0));

    let short = desk.command("fit faithful.csv -k 3 --bootstrap 20 --max-passes 2").output().unwrap();
    assert!(String::from_utf8(short.stderr).unwrap().contains("most replicates reached the pass limit"));
}

#[test]
fn a_ridge_is_added_and_saved_and_variational_bayes_reports_its_bound() {
    let desk = Desk::new();
    let [plain, ridged] =
        ["", "--ridge 0.5"].map(|ridge| desk.json(&format!("fit faithful.csv -k 1 {ridge}")));
    let variance = |fit: &serde_json::Value| fit["model"]["components"][0]["covariance"][0][0].clone();
    assert_near(&variance(&ridged), variance(&plain).as_f64().unwrap() + 0.5, 1e-9);
    assert_eq!(ridged["model"]["ridge"], 0.5);
    desk.refuses("fit faithful.csv -k 1 --family gamma --ridge 1", "--ridge does not apply");

    assert_near(&desk.json("fit faithful.csv -k 10 --variational")["elbo"], -1180.45311, 1e-4);
    assert!(desk.run("fit faithful.csv -k 10 --variational --dirichlet").contains("8 empty components"));
    desk.refuses("fit faithful.csv -k 1..3 --variational", "--variational finds k itself");
    desk.refuses("fit faithful.csv -k 3 --variational --covariance VEV", "no VEV covariance");
}

#[test]
fn factors_are_chosen_saved_and_scored() {
    let desk = Desk::new();
    let fit = desk.json("fit iris.csv -k 2..3 --factors 1..2 --covariance spherical -o model.json");
    assert_eq!(fit["candidates"].as_array().unwrap().len(), 4);
    let (model, q) = (&fit["model"], fit["model"]["factors"].as_u64().unwrap() as usize);
    assert_eq!(model["components"][0]["loadings"][3].as_array().unwrap().len(), q);
    let again = desk.json("score model.json iris.csv");
    assert_near(&again["log_likelihood"], fit["log_likelihood"].as_f64().unwrap(), 1e-9);
    assert!(desk.run("predict model.json iris.csv").contains(&format!(",factor_{q}\n")));
    desk.refuses("fit iris.csv -k 2 --factors 4", "fewer than the columns");
    desk.refuses("fit iris.csv -k 2 --factors 1 --covariance full", "diagonal or spherical");
    desk.refuses("fit iris.csv -k 2 --factors 1 --family student-t", "only to Gaussian");
}
