//! Two overlapping groups, with and without their labels.

use em_core::{Em, Mixture, Result};
use em_gaussian::{Gaussian, Normal};
use em_plot::{Figure, Style};

use super::{agreement, fit_labelled, moments, panel, two_gaussians};
use crate::Lesson;
use crate::text::{Text, cells};

const SEED: u64 = 0;
const PEOPLE: usize = 1000;
const SAMPLES: u32 = 40;
const NEW_HEIGHT: f64 = 174.0;

fn line(name: &str, mixture: &Mixture<Normal>) -> String {
    let group = |j| {
        let (mean, variance) = moments(mixture, j);
        format!("{:.2}|{mean:.1}|{:.1}", mixture.weights()[j], variance.sqrt())
    };
    format!("{name}|{}", cells([0, 1].map(group)))
}

/// The median error of the women's share, mean and spread over many samples: with the labels hidden, and known.
fn errors(truth: &Mixture<Normal>) -> Result<[[f64; 3]; 2]> {
    let women = |mixture: &Mixture<Normal>| {
        [mixture.weights()[0], moments(mixture, 0).0, moments(mixture, 0).1.sqrt()]
    };
    let mut estimates = Vec::new();
    for seed in 1..=SAMPLES {
        let (people, em) = (truth.sample(PEOPLE, seed.into())?, Em::new(Gaussian::full(), 2).effort(0.0));
        estimates.push(
            [em.fit(&people)?, fit_labelled(em, &people.cells, &people.components)?]
                .map(|fit| women(&fit.mixture)),
        );
    }
    let median = |way: usize, at: usize| {
        let mut errors: Vec<f64> =
            estimates.iter().map(|own| (own[way][at] - women(truth)[at]).abs()).collect();
        *errors.select_nth_unstable_by(estimates.len() / 2, f64::total_cmp).1
    };
    Ok([0, 1].map(|way| [0, 1, 2].map(|at| median(way, at))))
}

pub fn teach() -> Result<Lesson> {
    let truth = two_gaussians([(163.0, 6.0), (178.0, 7.0)])?;
    let (people, em) = (truth.sample(PEOPLE, SEED)?, Em::new(Gaussian::full(), 2));
    let hidden = em.fit(&people)?.mixture;
    let known = fit_labelled(em, &people.cells, &people.components)?.mixture;

    let mut text = Text::new("Heights");
    text.say(
        "Here are the simulated heights of 1,000 people, in centimetres, with each person's sex hidden. EM \
         fits two Gaussians to the heights alone, and we take the shorter group for the women.",
    );
    text.table(
        "|share of women|mean|spread|share of men|mean|spread",
        [line("sex hidden (EM)", &hidden), line("sex known", &known), line("simulated from", &truth)],
    );
    text.say(format!(
        "A spread is a standard deviation. One sample does not show what hiding the labels costs, so here is the \
         typical error of each estimate over {SAMPLES} such samples."
    ));
    let [blind, told] = errors(&truth)?;
    let row = |name: &str, own: [f64; 3]| format!("{name}|{:.3}|{:.2}|{:.2}", own[0], own[1], own[2]);
    text.table(
        "error in the women's|share|mean|spread",
        [row("sex hidden (EM)", blind), row("sex known", told)],
    );
    text.say(format!(
        "Without the labels, the mean is {:.1} times as far off. To make up for that takes about {:.0} times the people.",
        blind[1] / told[1],
        (blind[1] / told[1]).powi(2)
    ));
    let chances = hidden.predict_proba(&[NEW_HEIGHT])?;
    text.say(format!(
        "To classify a new height, compare share × density in the two groups. At {NEW_HEIGHT} cm that gives \
         P(woman) = {:.2} and P(man) = {:.2}.",
        chances[0], chances[1]
    ));
    let right = |mixture: &Mixture<Normal>| {
        mixture.predict(&people).map(|found| agreement(&found, &people.components))
    };
    text.say(format!(
        "That rule is right for {:.1}% of the 1,000. The fit that was told everyone's sex is right for {:.1}%. \
         Here the labels hardly help: most mistakes are people of middling height, whom no rule can tell apart.",
        right(&hidden)?,
        right(&known)?
    ));

    let view = |mixture| panel(mixture, &["height (cm)"], &people.cells);
    let figure = Figure::default()
        .heading("The heights of 1,000 simulated people")
        .keys([(Style::series(0), "women"), (Style::series(1), "men"), (Style::INK, "sum")])
        .row(260.0, [view(&hidden)?.titled("sex hidden (EM)"), view(&known)?.titled("sex known")]);
    Ok(Lesson { text: text.finish(), figure })
}
