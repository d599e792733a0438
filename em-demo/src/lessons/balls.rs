//! The two easy problems that EM alternates between.

use std::ops::ControlFlow;

use em_core::{Dataset, Em, Mixture, Result, Start};
use em_gaussian::{Gaussian, Normal};
use em_plot::{Axis, Figure, Panel, Style};

use super::{fit_labelled, grid, moments, two_gaussians};
use crate::Lesson;
use crate::text::{Text, cells};

const COLOURS: [&str; 2] = ["blue", "yellow"];
const SEED: u64 = 3;
const SETTLED: f64 = 0.001;
const PARAMETERS: &str = "blue share|mean|variance|yellow share|mean|variance";

/// The places of the balls, from left to right, and their colours.
fn simulate() -> Result<(Vec<f64>, Vec<usize>)> {
    let drawn = two_gaussians([(3.3, 1.1), (7.0, 1.3)])?.sample(12, SEED)?;
    let mut balls: Vec<_> =
        drawn.cells.iter().map(|x| (10.0 * x).round() / 10.0).zip(drawn.components).collect();
    balls.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(balls.into_iter().unzip())
}

/// The mixtures from a random start until the parameters settle.
fn climb(places: &[f64]) -> Result<Vec<Mixture<Normal>>> {
    let whole = Em::new(Gaussian::full(), 1).fit(places)?.mixture;
    let mut means = whole.sample(2, SEED + 1)?.cells;
    means.sort_by(f64::total_cmp);
    let mut path = vec![two_gaussians([0, 1].map(|j| (means[j], moments(&whole, 0).1.sqrt())))?];
    let em = Em::new(Gaussian::full(), 2).start(Start::Model(path[0].clone())).accelerate(false);
    em.tolerance(0.0).parameter_tolerance(SETTLED).fit_observed(&Dataset::new(places)?, &mut |progress| {
        path.push(progress.mixture.clone());
        ControlFlow::Continue(())
    })?;
    Ok(path)
}

fn parameters(mixture: &Mixture<Normal>) -> String {
    cells([0, 1].map(|j| {
        let (mean, variance) = moments(mixture, j);
        format!("{:.2}|{mean:.2}|{variance:.2}", mixture.weights()[j])
    }))
}

pub fn teach() -> Result<Lesson> {
    let (places, colours) = simulate()?;
    let known = fit_labelled(Em::new(Gaussian::full(), 2), &places, &colours)?.mixture;
    let (chances, path) = (known.predict_proba(&places)?, climb(&places)?);
    let (header, last) = (format!("at|{}", cells(places.iter().map(|x| format!("{x:.1}")))), path.len() - 1);

    let mut text = Text::new("Blue and yellow balls");
    text.say("Twelve simulated balls lie on a line. Each colour scatters as a Gaussian.");
    text.table(
        &header,
        [format!("colour|{}", cells(colours.iter().map(|&j| COLOURS[j][..1].to_uppercase())))],
    );
    text.say("Act 1: the colours are known. Take the mean and variance of each colour.");
    text.table(&format!("|{PARAMETERS}"), [format!("estimate|{}", parameters(&known))]);
    text.say(
        "Act 2: those parameters are known, and the colours are not. Bayes' rule gives each ball's \
         probability of each colour, here in percent.",
    );
    let line = |j: usize| {
        format!("{}|{}", COLOURS[j], cells(chances.column(j).iter().map(|p| format!("{:.0}", 100.0 * p))))
    };
    text.table(&header, [line(0), line(1)]);
    text.say(
        "Act 3: neither is known. Put the means at random, then alternate act 2 (the E-step) with act 1 (the \
         M-step), in which a ball counts towards each colour by its probability.",
    );
    let shown = (0..=last).filter(|&step| step <= 3 || step % 5 == 0 || step == last);
    let line = |step: usize| {
        Ok(format!("{step}|{}|{:.3}", parameters(&path[step]), path[step].log_likelihood(&places)?))
    };
    text.table(&format!("step|{PARAMETERS}|log-likelihood"), shown.map(line).collect::<Result<Vec<_>>>()?);
    text.say(format!(
        "Step {last} moves no parameter by {SETTLED}, so EM stops. It finds two groups but cannot name them: \
         calling the left one blue is our choice."
    ));

    let (inferred, told) = (|mixture| panel(mixture, &places, None), panel(&known, &places, Some(&colours))?);
    let acts = [
        told.titled("Act 1: colours give parameters"),
        chances_panel(&known, &places)?.titled("Act 2: parameters give colours"),
    ];
    let frame = |(at, step): (usize, usize)| {
        Ok(inferred(&path[step])?.titled(format!("step {step}")).with_axis_text(true, at == 0))
    };
    let strip =
        [0, last / 4, last / 2, last].into_iter().enumerate().map(frame).collect::<Result<Vec<_>>>()?;
    let figure = Figure::default().heading("Blue and yellow balls").row(160.0, acts);
    let note = "In acts 1 and 3, curves are share × density. Where colours are inferred, a ball is shaded by its probability of each.";
    Ok(Lesson {
        text: text.finish(),
        figure: figure.heading("Act 3: neither is known").row(140.0, strip).note(note),
    })
}

fn shade(yellow: f64) -> Style {
    Style::series(0).towards(Style::series(1), yellow).sized(4.5)
}

/// The line that the balls lie on.
fn ground(places: &[f64]) -> (Vec<f64>, Axis) {
    let (low, high) = (places[0] - 2.0, places[places.len() - 1] + 2.0);
    (grid(low, high), Axis::new("place", low, high))
}

/// The probability of yellow along the line, with each ball at its own.
fn chances_panel(mixture: &Mixture<Normal>, places: &[f64]) -> Result<Panel> {
    let (line, x) = ground(places);
    let mut panel = Panel::new(x, Axis::new("probability of yellow", -0.08, 1.08));
    panel.line(
        line.iter().copied().zip(mixture.predict_proba(&line)?.column(1).iter().copied()),
        Style::MUTED,
    );
    for (&place, &yellow) in places.iter().zip(mixture.predict_proba(places)?.column(1)) {
        panel.dot((place, yellow), shade(yellow));
    }
    Ok(panel)
}

/// The two curves over the balls, which have their true `colours` if those are given.
fn panel(mixture: &Mixture<Normal>, places: &[f64], colours: Option<&[usize]>) -> Result<Panel> {
    let (line, x) = ground(places);
    let (along, balls) = (mixture.predict_all(&line)?, mixture.predict_proba(places)?);
    let mut panel = Panel::new(x, Axis::new("density", -0.04, 0.35));
    for j in 0..2 {
        let density = |i: usize| (line[i], along.probabilities[(i, j)] * along.log_densities[i].exp());
        panel.line((0..line.len()).map(density), Style::series(j));
    }
    for (i, &place) in places.iter().enumerate() {
        let yellow = colours.map_or(balls[(i, 1)], |colours| colours[i] as f64);
        panel.dot((place, -0.02), shade(yellow));
    }
    Ok(panel)
}
