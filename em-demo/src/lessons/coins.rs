//! The example of Do and Batzoglou (2008).

use em_bernoulli::{Binomial, Successes, Trials};
use em_core::{Em, Mixture, Result};
use em_plot::{Axis, Figure, Panel, Point, Style};

use super::{fit_labelled, steps};
use crate::Lesson;
use crate::text::{Text, cells};

const TOSSES: u64 = 10;
const HEADS: [f64; 5] = [5.0, 9.0, 8.0, 4.0, 7.0];
const COINS: [usize; 5] = [1, 0, 0, 1, 0];
const NAMES: [&str; 2] = ["A", "B"];
const GUESS: [f64; 2] = [0.6, 0.5];
const STEPS: usize = 10;

fn bias(mixture: &Mixture<Successes>, coin: usize) -> f64 {
    mixture.components()[coin].p()[0]
}

fn biases(mixture: &Mixture<Successes>) -> String {
    format!("A = {:.2} and B = {:.2}", bias(mixture, 0), bias(mixture, 1))
}

pub fn teach() -> Result<Lesson> {
    let em = Em::new(Binomial::new(Trials::Fixed(TOSSES)), 2).fix_weights();
    let known = fit_labelled(em.clone(), &HEADS, &COINS)?.mixture;
    let guess = GUESS.iter().map(|&p| Successes::new(vec![p], Trials::Fixed(TOSSES)));
    let path = steps(em, Mixture::new(vec![0.5; 2], guess.collect::<Result<_>>()?)?, &HEADS, STEPS)?;

    let mut text = Text::new("Two coins");
    text.say(format!(
        "In each of five rounds, coin A or coin B is picked at random and tossed ten times. The rounds give \
         {} heads (Do and Batzoglou, 2008). What is each coin's chance of heads?",
        HEADS.map(|heads| heads.to_string()).join(", ")
    ));
    text.say(format!(
        "With the coins known ({}), count each one's heads and divide by its tosses: {}.",
        COINS.map(|coin| NAMES[coin]).join(", "),
        biases(&known)
    ));
    text.say(format!(
        "With the coins hidden, guess {}, and keep the weights at one half. The E-step shares each round \
         between the coins, by how likely each is to have given it:",
        biases(&path[0])
    ));
    let chances = path[0].predict_proba(&HEADS)?;
    let shares = |round: usize| {
        let (heads, tails) = (HEADS[round], TOSSES as f64 - HEADS[round]);
        let (a, b) = (chances[(round, 0)], chances[(round, 1)]);
        [a * heads, a * tails, b * heads, b * tails]
    };
    let totals = [0, 1, 2, 3].map(|cell| (0..HEADS.len()).map(|round| shares(round)[cell]).sum::<f64>());
    let tenths = |counts: [f64; 4]| cells(counts.map(|count| format!("{count:.1}")));
    let round = |i: usize| {
        format!("{}|{}|{:.2}|{:.2}|{}", i + 1, HEADS[i], chances[(i, 0)], chances[(i, 1)], tenths(shares(i)))
    };
    text.table(
        "round|heads|P(A)|P(B)|A heads|A tails|B heads|B tails",
        (0..HEADS.len()).map(round).chain([format!("total||||{}", tenths(totals))]),
    );
    text.say(format!(
        "The M-step divides as if those shares were real counts: {}. Then repeat:",
        biases(&path[1])
    ));
    let line = |coin: usize| {
        format!("{}|{}", NAMES[coin], cells(path.iter().map(|at| format!("{:.2}", bias(at, coin)))))
    };
    text.table(&format!("step|{}", cells((0..=STEPS).map(|step| step.to_string()))), [line(0), line(1)]);
    text.say(format!("After ten steps, {}, with no word of which coin was which.", biases(&path[STEPS])));
    Ok(Lesson { text: text.finish(), figure: figure(&known, &path)? })
}

fn figure(known: &Mixture<Successes>, path: &[Mixture<Successes>]) -> Result<Figure> {
    let step = Axis::around("step", [0.0, STEPS as f64]).whole();
    let mut estimates =
        Panel::new(step, Axis::new("chance of heads", 0.4, 0.85)).titled("M-steps: the estimates");
    for (coin, name) in NAMES.iter().enumerate() {
        estimates.line(
            [0, STEPS].map(|step| (step as f64, bias(known, coin))),
            Style::series(coin).dashed().sized(1.0),
        );
        let points: Vec<Point> = (0..=STEPS).map(|step| (step as f64, bias(&path[step], coin))).collect();
        estimates.dotted_line(&points, Style::series(coin));
        estimates.tag((7.5, bias(known, coin) + 0.02), format!("{name} if the coins are known"));
    }
    let (step, chance) =
        (Axis::new("step", -0.5, 13.5).whole(), Axis::around("chance that it was coin A", [0.0, 1.0]));
    let mut rounds = Panel::new(step, chance).titled("E-steps: the five rounds");
    for (heads, coin) in HEADS.into_iter().zip(COINS) {
        let point = |step: usize| Ok((step as f64, path[step].predict_proba(&[heads])?[0]));
        let points: Vec<Point> = (0..=STEPS).map(point).collect::<Result<_>>()?;
        rounds.dotted_line(&points, Style::series(coin));
        rounds.tag((12.0, points[STEPS].1), format!("{heads} heads"));
    }
    let keys = [0, 1].map(|coin| (Style::series(coin), format!("coin {}", NAMES[coin])));
    let note = "A round has the colour of the coin that was really tossed, which EM is not told.";
    Ok(Figure::default().heading("Two coins").keys(keys).row(270.0, [rounds, estimates]).note(note))
}
