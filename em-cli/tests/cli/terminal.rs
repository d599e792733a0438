//! What reaches a terminal or a pipe.

use std::process::Stdio;

use crate::Desk;

#[test]
fn reports_fit_80_columns() {
    let header: Vec<_> =
        (0..200).map(|column| format!("a_rather_long_name_for_a_measurement_number_{column}")).collect();
    let row = |row: usize| {
        (0..200).map(|column| ((row + 3) * (column + 7) % 101).to_string()).collect::<Vec<_>>().join(",")
    };
    let rows: Vec<_> = [header.join(",")].into_iter().chain((0..40).map(row)).collect();
    let desk = Desk::new().with("wide.csv", rows.join("\n"));
    for words in [
        "fit wide.csv -k 2 --covariance diagonal --effort 0",
        "fit faithful.csv -k 12 --covariance tied --effort 0",
        "fit iris.csv -k 1..2 --covariance all --effort 0 --bootstrap 5",
    ] {
        let report = desk.run(words);
        assert!(
            report.lines().all(|line| line.chars().count() <= 80) && report.lines().count() < 100,
            "{report}"
        );
    }
}

#[test]
fn control_codes_in_names_stay_text() {
    let desk = Desk::new().with("a.csv", "x\u{1b}[2J,y\u{9b},z\u{1b}]0\n1,1,a\n2,1,b\n4,1,c\n");
    for words in ["fit a.csv -k 1 -o model.json", "fit a.csv -k 1 --json", "sample model.json -n 1"] {
        let (out, notices) = desk.both(words);
        assert!(out.contains("[2J") && !(out + &notices).contains(['\u{1b}', '\u{9b}']), "{words}");
    }
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let desk = Desk::new();
    desk.run("fit faithful.csv -k 1 -o model.json");
    let mut child = desk
        .command("sample model.json -n 1000000000")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn help_has_examples_and_shells_have_completions() {
    let desk = Desk::new();
    for command in ["", "fit", "predict", "score", "impute", "sample", "demo"] {
        assert!(desk.run(&format!("{command} --help")).contains(&format!("\n  em {command}")), "{command}");
    }
    assert!(desk.run("completions bash").contains("--covariance"));
}

#[test]
fn plots_are_written_in_the_format_of_their_name() {
    let desk = Desk::new();
    desk.run("fit faithful.csv -k 1..2 --plot fit.svg");
    assert!(desk.read("fit.svg").contains("<svg") && desk.read("fit.svg").contains("eruptions"));
    desk.run("demo coins --plot coins.png");
    assert!(std::fs::read(desk.0.path().join("coins.png")).unwrap().starts_with(b"\x89PNG"));
}
