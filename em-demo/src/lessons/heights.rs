//! Two overlapping groups, with and without their labels.

use em_core::{Em, Mixture, Result};
use em_gaussian::{Gaussian, Normal};
use em_plot::{Figure, Style};

use super::{agreement, fit_labelled, moments, panel, two_gaussians};
use crate::Lesson;
use crate::text::{Text, cells};

const SEED: u64 = 0;
const NEW_HEIGHT: f64 = 174.0;

fn line(name: &str, mixture: &Mixture<Normal>) -> String {
    let group = |j| {
        let (mean, variance) = moments(mixture, j);
        format!("{:.2}|{mean:.1}|{:.1}", mixture.weights()[j], variance.sqrt())
    };
    format!("{name}|{}", cells([0, 1].map(group)))
}

pub fn teach() -> Result<Lesson> {
    let truth = two_gaussians([(163.0, 6.0), (178.0, 7.0)])?;
    let (people, em) = (truth.sample(1000, SEED)?, Em::new(Gaussian::full(), 2));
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
    text.say(
        "A spread is a standard deviation. The groups overlap, so without the labels the estimates \
         vary much more from one sample to the next.",
    );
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
        "That rule is right for {:.1}% of the 1,000. The fit that was told everyone's sex is right for {:.1}%.",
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
