//! The manual's commands print what it shows.

use crate::Desk;

/// Whether two lines agree, but for the last digit of a number.
fn agree(shown: &str, found: &str) -> bool {
    let is_near = |(shown, found): (&str, &str)| {
        let digits = shown.split_once('.').map_or(0, |parts| parts.1.len()).min(6);
        let numbers = shown.parse::<f64>().ok().zip(found.parse::<f64>().ok()).filter(|_| digits > 0);
        shown == found || numbers.is_some_and(|(a, b)| (a - b).abs() < 1.5 * 0.1_f64.powi(digits as i32))
    };
    let [shown, found] =
        [shown, found].map(|line| Vec::from_iter(line.split([' ', ',']).filter(|word| !word.is_empty())));
    shown.len() == found.len() && shown.into_iter().zip(found).all(is_near)
}

/// Runs each command of a `page`, but for the slow ones, and looks for the lines that it shows in their order.
fn follow(page: &str) {
    let desk = Desk::new().with("election.csv", include_str!("../../data/election.csv"));
    let desk = desk.with("cells.csv", include_str!("../../data/cells.csv"));
    let blocks = page.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    let commands =
        blocks.flat_map(|block| block.split("$ em ").skip(1)).filter_map(|own| own.split_once('\n'));
    let commands: Vec<_> = commands.filter(|(words, _)| !words.contains("--ratio-test")).collect();
    assert!(commands.len() > 1);
    for (words, shown) in commands {
        let output = desk.run(words.split(" | ").next().unwrap());
        let mut found = output.lines();
        for line in shown.lines().filter(|line| !["", "…"].contains(line)) {
            assert!(found.any(|own| agree(line, own)), "em {words} does not print\n{line}\nbut\n{output}");
        }
    }
}

#[test]
fn the_latent_class_analysis_runs() {
    follow(include_str!("../../../docs/latent-classes.md"));
}

#[test]
fn the_classifier_and_the_clusters_run() {
    follow(include_str!("../../../docs/classes.md"));
}
