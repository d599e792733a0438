//! Times, angles and counts, an outside family, and `describe`.

use std::f64::consts::TAU;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::{Desk, assert_near, cells};

/// Weeks of remission under 6-MP (Freireich and others 1963): 9 relapses in 359 weeks.
fn remissions(words: [&str; 2]) -> String {
    let relapsed = [6, 6, 6, 7, 10, 13, 16, 22, 23].map(|weeks| (weeks, words[1]));
    let censored = [6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35].map(|weeks| (weeks, words[0]));
    let rows: String =
        relapsed.iter().chain(&censored).map(|(weeks, event)| format!("{weeks},{event}\n")).collect();
    format!("weeks,relapsed\n{rows}")
}

#[test]
fn events_may_be_numbers_or_words_and_the_model_remembers_them() {
    for words in [["0", "1"], ["No", "yes"], ["FALSE", "TRUE"]] {
        let desk = Desk::new().with("mp.csv", remissions(words));
        let fit = desk.json("fit mp.csv -k 1 --family exponential --event Relapsed -o mp.json --plot mp.svg");
        assert_near(&fit["model"]["components"][0]["rate"][0], 9.0 / 359.0, 1e-12);
        assert_near(
            &desk.json("score mp.json mp.csv")["log_likelihood"],
            9.0 * (9_f64 / 359.0).ln() - 9.0,
            1e-9,
        );
        assert!(desk.read("mp.svg").contains("share surviving"));
        assert_eq!(cells(&desk.run("sample mp.json -n 1"))[0][1], "1");
    }
}

#[test]
fn what_is_no_event_or_outside_the_support_is_refused_with_its_place() {
    let desk =
        Desk::new().with("words.csv", remissions(["well", "ill"])).with("two.csv", remissions(["1", "2"]));
    desk.refuses("fit words.csv -k 1 --family weibull --event relapsed", "is not an event; write 1 or yes");
    desk.refuses("fit two.csv -k 1 --family weibull --event relapsed", "line 2, column 'relapsed'");
    let desk = desk.with("bits.csv", remissions(["0", "1"]));
    desk.refuses("fit bits.csv -k 1 --family weibull", "a column of events must be named");
    desk.refuses("fit two.csv -k 1 --event relapsed", "--event does not apply to this gaussian model");
    desk.refuses("fit iris.csv -k 1 --family gamma --event species", "--event names 1 for 4 columns");
    desk.refuses("fit faithful.csv -k 2 --zero-inflated", "--zero-inflated does not apply");
    desk.refuses("fit faithful.csv -k 2 --family gamma --prior", "no prior");
    desk.refuses("fit faithful.csv -k 2 --family beta", "line 2, column 'eruptions': expected a share");
    desk.refuses(
        "fit faithful.csv -k 2 --family von-mises",
        "column 'waiting': expected an angle in radians",
    );
}

#[test]
fn given_columns_follow_their_own_family_in_a_mixed_model() {
    let table = "b,t,e,u,f,c,m,n,x\n1,2,1,5,0,3,4,9,0.5\n0,4,0,7,1,1,2,2,1.5\n2,6,1,9,1,2,2,5,4.0\n";
    let desk = Desk::new().with("all.csv", table);
    let families = "--column-family t=weibull,u=exponential,b=binomial,c=binomial";
    let fit = desk
        .json(&format!("fit all.csv -k 1 {families} --trials m,n --event e,f -o all.json --plot all.svg"));
    let own = &fit["model"]["components"][0];
    assert_near(&own["exponential"]["rate"][0], 2.0 / 21.0, 1e-12);
    assert_near(&own["binomial"]["p"][0], 3.0 / 8.0, 1e-12);
    assert_near(&own["binomial"]["p"][1], 6.0 / 16.0, 1e-12);
    let total = fit["log_likelihood"].as_f64().unwrap();
    assert_near(&desk.json("score all.json all.csv")["log_likelihood"], total, 1e-9);

    // One component's columns are independent, so the likelihoods of two parts add up.
    let part = |columns: &str| {
        desk.run(&format!("describe all.json --columns {columns} -o part.json"));
        desk.json("score part.json all.csv")["log_likelihood"].as_f64().unwrap()
    };
    assert!((part("t,c") + part("x,b,u") - total).abs() < 1e-9);
    assert_near(
        &desk.json("describe all.json --given t=3,m=8,n=8 --columns b")["columns"][0]["mean"],
        3.0,
        1e-9,
    );
}

#[test]
fn a_point_mass_is_a_term_beside_the_components() {
    let desk = Desk::new().with("trips.csv", "trips,n\n0,60\n30,15\n34,25\n");
    let fit = desk
        .json("fit trips.csv -k 1 --family poisson --weights n --zero-inflated --bootstrap 99 -o trips.json");
    assert_near(&fit["model"]["zero_weight"], 0.6, 1e-6);
    assert_near(&fit["model"]["components"][0]["rate"][0], 32.5, 1e-6);
    assert_eq!(fit["n_parameters"], 2);
    assert_near(&fit["bootstrap"]["extra_weight"]["standard_error"], (0.6_f64 * 0.4 / 100.0).sqrt(), 0.015);
    assert!(desk.run("predict trips.json trips.csv").starts_with("component,p_0,p_zero,log_density\nzero,"));
    let drawn = desk.run("sample trips.json -n 1000 --with-component");
    assert!((550..650).contains(&cells(&drawn).iter().filter(|row| row[..] == ["0", "zero"]).count()));
    assert_near(&desk.json("describe trips.json")["columns"][0]["mean"], 13.0, 1e-5);
}

#[test]
fn describe_gives_quantiles_cutoffs_marginals_and_conditionals() {
    let model = r#"{"format": 1, "family": "gaussian", "columns": ["x", "y"], "weights": [0.5, 0.5], "components": [
        {"mean": [0, 0], "covariance": [[1, 0.5], [0.5, 1]]}, {"mean": [4, 10], "covariance": [[1, 0], [0, 1]]}]}"#;
    let desk = Desk::new().with("model.json", model);
    let x = &desk.json("describe model.json --columns X --quantiles 0.5 --at 2")["columns"][0];
    assert_near(&x["sd"], 5_f64.sqrt(), 1e-12);
    assert_near(&x["quantiles"][0][1], 2.0, 1e-9);
    assert_near(&x["cutoffs"][0]["at"], 2.0, 1e-9);
    assert_near(&x["points"][0]["density"], (-2_f64).exp() / TAU.sqrt(), 1e-12);
    assert_near(&desk.json("describe model.json --given x=2 -o y.json")["columns"][0]["mean"], 5.5, 1e-9);
    assert!(desk.run("describe y.json").contains("component 0 gives way to 1 at"));
    desk.refuses("describe model.json --columns z", "column 'z' is not in the model");
    desk.refuses("describe model.json --given x=tall", "cannot be 'tall'");
    desk.refuses("describe model.json --given x=1,y=2", "no modelled column is left");
}

#[test]
fn an_outside_family_has_the_whole_command() {
    let program = Path::new(env!("CARGO_BIN_EXE_em")).with_file_name("examples").join("log_logistic");
    let desk = Desk::new().with("mp.csv", remissions(["0", "1"]));
    let run = |words: &str| -> Value {
        let done = Command::new(&program).args(words.split(' ')).current_dir(&desk.0).output();
        serde_json::from_slice(&done.expect("`cargo test` with no target builds the examples").stdout)
            .unwrap()
    };
    let fit = run("fit mp.csv -k 1 --family log-logistic --event relapsed -o mp.json --plot mp.svg --json");
    // SciPy's `fisk.fit` on these censored times.
    assert_near(&fit["model"]["components"][0]["shape"][0], 1.6840, 1e-3);
    assert_near(&run("score mp.json mp.csv --json")["log_likelihood"], -41.14410, 1e-4);
    assert!(desk.has("mp.svg"));
    desk.refuses("score mp.json mp.csv", "\"log-logistic\" is not one of");
}
