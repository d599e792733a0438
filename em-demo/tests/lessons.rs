//! Each lesson's text shows what it claims. The figures are left in `target/tmp` to be looked at.

use em_core::{Dataset, Em, Mixture, Start};
use em_demo::{LESSONS, run};
use em_gaussian::{Gaussian, Normal};
use em_plot::Format;
use proptest::prelude::*;

fn text(name: &str) -> String {
    run(name).unwrap().text
}

fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace().filter_map(|word| word.trim_end_matches(['%', ',', '.']).parse().ok()).collect()
}

/// The numbers in each table line that begins with `start`.
fn lines(text: &str, start: &str) -> Vec<Vec<f64>> {
    text.lines().filter_map(|line| line.strip_prefix("  ")?.strip_prefix(start)).map(numbers).collect()
}

/// The table lines that begin with a number and have so many.
fn steps(text: &str, width: usize) -> Vec<Vec<f64>> {
    let numbered =
        text.lines().filter(|line| line.starts_with("  ") && line[2..].starts_with(char::is_numeric));
    numbered.map(numbers).filter(|line| line.len() == width).collect()
}

/// The running text from `phrase` on.
fn from(text: &str, phrase: &str) -> String {
    text.replace('\n', " ").split_once(phrase).expect(phrase).1.into()
}

#[test]
fn every_lesson_is_brief_repeatable_and_drawn() {
    assert_eq!(LESSONS.len(), 7);
    for topic in LESSONS {
        let (lesson, name) = (run(topic.name).unwrap(), topic.name);
        assert!(lesson.text.lines().all(|line| line.chars().count() <= 80), "{}", lesson.text);
        assert!(lesson.text.lines().count() <= 45 && topic.summary.len() <= 68, "{name}");
        assert!(lesson.text.contains(if name == "coins" { "Batzoglou" } else { "simulated" }), "{name}");
        assert_eq!(lesson.text, text(name));
        let png = lesson.figure.render(Format::Png).unwrap();
        assert!(png.starts_with(b"\x89PNG") && png.len() < 400_000, "{name}");
        std::fs::write(format!("{}/lesson-{name}.png", env!("CARGO_TARGET_TMPDIR")), png).unwrap();
        println!("{}", lesson.text);
    }
}

#[test]
fn an_unknown_lesson_lists_the_others() {
    let message = run("dice").unwrap_err().to_string();
    assert!(message.contains("\"dice\"") && message.contains("coins, balls"), "{message}");
}

#[test]
fn coins_has_the_published_figures() {
    let text = text("coins");
    assert!(from(&text, "coins known (B, A, A, B, A)").contains("tosses: A = 0.80 and B = 0.45."));
    assert!(from(&text, "coins hidden").starts_with(", guess A = 0.60 and B = 0.50"));
    assert_eq!(steps(&text, 8)[1], [2.0, 9.0, 0.80, 0.20, 7.2, 0.8, 1.8, 0.2]);
    assert_eq!(lines(&text, "total"), [[21.3, 8.6, 11.7, 8.4]]);
    assert!(from(&text, "real counts: ").starts_with("A = 0.71 and B = 0.58"));
    assert!(from(&text, "After ten steps, ").starts_with("A = 0.80 and B = 0.52"));
}

#[test]
fn balls_averages_then_infers_then_climbs() {
    let text = text("balls");
    let places = &lines(&text, "at")[0];
    let colours = text.lines().find_map(|line| line.strip_prefix("  colour")).unwrap().split_whitespace();
    let blue: Vec<f64> = colours.zip(places).filter(|ball| ball.0 == "B").map(|ball| *ball.1).collect();
    let mean = blue.iter().sum::<f64>() / blue.len() as f64;
    let variance = blue.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / blue.len() as f64;
    let known = &lines(&text, "estimate")[0];
    assert!((known[1] - mean).abs() < 0.006 && (known[2] - variance).abs() < 0.006);

    let term = |own: &[f64], x: f64| own[0] * (-(x - own[1]).powi(2) / (2.0 * own[2])).exp() / own[2].sqrt();
    let percents = &lines(&text, "blue")[0];
    for (&x, percent) in places.iter().zip(percents) {
        assert!((100.0 / (1.0 + term(&known[3..], x) / term(known, x)) - percent).abs() < 2.0);
    }
    assert!(percents.iter().any(|percent| (5.0..95.0).contains(percent)), "some ball is in doubt");

    let path = steps(&text, 8);
    assert!(path.len() > 5 && path.is_sorted_by(|a, b| a[7] <= b[7]));
    let last = &path[path.len() - 1];
    assert!((last[2] - known[1]).abs() < 0.6 && (last[5] - known[4]).abs() < 0.6);
}

#[test]
fn heights_recovers_the_groups() {
    let text = text("heights");
    let (hidden, known) = (&lines(&text, "sex hidden")[0], &lines(&text, "sex known")[0]);
    for (at, tolerance) in [0.08, 1.5, 0.8].repeat(2).into_iter().enumerate() {
        assert!((hidden[at] - known[at]).abs() < tolerance, "{hidden:?} against {known:?}");
    }
    // The median error of a mean of 500 is 0.67 σ / √500.
    let (blind, told) = (&lines(&text, "sex hidden")[1], &lines(&text, "sex known")[1]);
    assert!((told[1] - 0.18).abs() < 0.08 && blind.iter().zip(told).all(|(blind, told)| *blind > 2.0 * told));
    let term = |own: &[f64]| own[0] * (-0.5 * ((174.0 - own[1]) / own[2]).powi(2)).exp() / own[2];
    let woman = term(hidden) / (term(hidden) + term(&hidden[3..]));
    assert!((numbers(&from(&text, "P(woman)"))[0] - woman).abs() < 0.02);
}

#[test]
fn soft_borders_beat_hard_ones() {
    let text = text("soft");
    let (hard, full) = (&lines(&text, "k-means")[0], &lines(&text, "full")[0]);
    assert!(hard[0] < 85.0 && full[0] > 97.0);
    for simpler in ["spherical", "diagonal", "tied"].map(|name| lines(&text, name).remove(0)) {
        assert!(simpler[0] < full[0] && simpler[2] > full[2]);
    }
}

#[test]
fn the_bound_touches_and_the_likelihood_gains_more() {
    let (touching, gaining) = (steps(&text("bound"), 6), steps(&text("bound"), 5));
    assert_eq!((touching.len(), gaining.len()), (5, 5));
    for ([line, next], step) in touching.array_windows().zip(gaining) {
        let [_, _, q, entropy, bound, likelihood] = line[..] else { unreachable!() };
        let [_, m, top, q_gain, gain] = step[..] else { unreachable!() };
        assert!((q + entropy - likelihood).abs() < 0.002 && bound == likelihood);
        assert!(m == next[1] && (top - q - q_gain).abs() < 0.002);
        assert!(0.0 < q_gain && q_gain < gain && (likelihood + gain - next[5]).abs() < 0.002);
    }
}

#[test]
fn each_pitfall_shows() {
    let text = text("pitfalls");
    assert!(lines(&text, "a bad start")[0][3] < lines(&text, "a search")[0][3] - 20.0);
    // Once the spike has its row alone, a hundredth of the spread gains ln 100.
    let heights = &lines(&text, "log-likelihood")[0];
    assert!(heights[2..].array_windows().all(|[a, b]| (b - a - 100_f64.ln()).abs() < 0.11));
    let sizes = steps(&text, 4);
    assert!(sizes.len() == 6 && sizes.is_sorted_by(|a, b| a[1] < b[1]));
    assert!(sizes.iter().all(|line| line[0] == 3.0 || (line[2] < sizes[1][2] && line[3] > sizes[1][3])));
}

#[test]
fn patterns_recovers_every_pixel() {
    let text = text("patterns");
    let [right, all, images] = numbers(&from(&text, "Rounded"))[..] else { panic!("{text}") };
    assert!(right == 256.0 && all == 256.0 && images > 95.0);
    let third_row = ["████            ", "████████████████", "      ████      ", "████        ████"];
    assert!(text.contains(&third_row.join("   ")), "{text}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, rng_seed: prop::test_runner::RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn from_any_start_the_likelihood_gains_at_least_what_q_gains(
        means in [-2.0..2.0, -2.0..2.0], variances in [0.5..4.0, 0.5..4.0], weight in 0.1..0.9, seed: u64,
    ) {
        let components = [0, 1].map(|j| Normal::univariate(means[j], variances[j]).unwrap());
        let now = Mixture::new(vec![weight, 1.0 - weight], components.into())?;
        let rows = Mixture::new(vec![1.0], vec![Normal::univariate(0.5, 3.0)?])?.sample(60, seed)?;
        let data = Dataset::new(&rows)?;
        let problem = Em::new(Gaussian::full(), 2).start(Start::Model(now.clone())).prepare(&data)?;
        let next = problem.maximize(&now, &now.expect(&data)?)?;
        let q_gain = now.bound(&next, &rows)?.q - now.bound(&now, &rows)?.q;
        prop_assert!(q_gain >= 0.0);
        prop_assert!(next.log_likelihood(&rows)? - now.log_likelihood(&rows)? >= q_gain - 1e-9);
    }
}
