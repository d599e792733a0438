//! A Bernoulli mixture on images.

use em_bernoulli::{Bernoulli, Bits};
use em_core::{Em, Mixture, Result};
use em_plot::{Figure, Panel, Style};

use super::{agreement, counterparts};
use crate::Lesson;
use crate::text::{Text, cells};

const SEED: u64 = 0;
const SIDE: usize = 8;
const IMAGES: usize = 400;
const FLIPPED: f64 = 0.2;

/// Four prototypes, side by side.
const PROTOTYPES: [&str; SIDE] = [
    "######## ##....## ...##... ..####..",
    "######## ###..### ...##... .######.",
    "##...... ######## ...##... ##....##",
    "######.. ##.##.## ######## ##....##",
    "######.. ##....## ######## ##....##",
    "##...... ##....## ...##... ##....##",
    "######## ##....## ...##... .######.",
    "######## ##....## ...##... ..####..",
];
const K: usize = 4;

/// Each pixel's chance of being on, in images of prototype `j`.
fn noisy(j: usize) -> Result<Bits> {
    let pixels = PROTOTYPES.iter().flat_map(|row| row.chars().skip(j * (SIDE + 1)).take(SIDE));
    Bits::new(pixels.map(|pixel| if pixel == '#' { 1.0 - FLIPPED } else { FLIPPED }).collect())
}

/// Images side by side, two characters to a pixel.
fn show(text: &mut Text, captions: impl IntoIterator<Item = String>, images: &[&[f64]]) {
    let shade = |p: &f64| ["  ", "▒▒", "██"][usize::from(*p > 0.4) + usize::from(*p > 0.6)];
    let line = |y: usize| {
        cells(
            images.iter().map(|image| image[y * SIDE..][..SIDE].iter().map(shade).collect::<String>() + " "),
        )
    };
    let captions = captions.into_iter().map(|caption| format!("{caption:0$}", 2 * SIDE + 1));
    text.table(&cells(captions), (0..SIDE).map(line));
}

pub fn teach() -> Result<Lesson> {
    let truth = Mixture::new(vec![1.0 / K as f64; K], (0..K).map(noisy).collect::<Result<_>>()?)?;
    let images = truth.sample(IMAGES, SEED)?;
    let fitted = Em::new(Bernoulli::new(), K).fit(&images)?.mixture;
    let found = fitted.predict(&images)?;
    let order = counterparts(&found, &images.components, K);
    let recovered: Vec<&[f64]> = order.iter().map(|&j| fitted.components()[j].p()).collect();
    let shares: Vec<String> = order.iter().map(|&j| format!("weight {:.2}", fitted.weights()[j])).collect();
    let examples: Vec<&[f64]> = images.cells.chunks(SIDE * SIDE).take(8).collect();

    let mut text = Text::new("Patterns in noise");
    text.say(format!(
        "Each of {IMAGES} simulated images is one of {K} hidden prototypes, with every pixel flipped at a \
         chance of {FLIPPED}. Here are the first few:"
    ));
    show(&mut text, (1..=K).map(|number| format!("image {number}")), &examples[..K]);
    text.say(
        "A Bernoulli component holds each pixel's chance of being on. The E-step shares each image among the \
         components, and the M-step averages the images by those shares, so the noise cancels:",
    );
    show(&mut text, shares.clone(), &recovered);
    let pixels =
        recovered.iter().zip(truth.components()).flat_map(|(ours, theirs)| ours.iter().zip(theirs.p()));
    let right = pixels.filter(|(ours, theirs)| ours.round() == theirs.round()).count();
    let expected: Vec<usize> = images.components.iter().map(|&j| order[j]).collect();
    text.say(format!(
        "Rounded to on or off, {right} of the {} pixels match the prototypes, and {:.1}% of the images go to \
         the right one.",
        K * SIDE * SIDE,
        agreement(&found, &expected)
    ));

    let component = |j: usize| Panel::image(recovered[j], Style::INK).titled(&shares[j]);
    let figure = Figure::default()
        .heading(format!("Eight of {IMAGES} noisy images"))
        .row(72.0, examples.iter().map(|image| Panel::image(image, Style::INK)))
        .heading("The components that EM finds")
        .row(160.0, (0..K).map(component))
        .note("The darker a pixel, the greater its chance of being on.");
    Ok(Lesson { text: text.finish(), figure })
}
