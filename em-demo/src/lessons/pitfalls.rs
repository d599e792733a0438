//! Three ways in which a rising likelihood misleads.

use em_core::{Em, Mixture, Result, Start};
use em_gaussian::{Gaussian, Normal};
use em_plot::{Axis, Figure, Panel, Point, Style};

use super::{moments, panel};
use crate::Lesson;
use crate::text::{Text, cells};

const SEED: u64 = 1;
const MEANS: [f64; 3] = [0.0, 6.0, 12.0];
const ROWS: usize = 150;
const UNSEEN: usize = 5000;
const MOST_COMPONENTS: usize = 7;

/// Gaussians on a line, each given by its weight, mean and standard deviation.
fn gaussians(shapes: &[[f64; 3]]) -> Result<Mixture<Normal>> {
    let components = shapes.iter().map(|[_, mean, spread]| Normal::univariate(*mean, spread * spread));
    Mixture::new(shapes.iter().map(|shape| shape[0]).collect(), components.collect::<Result<_>>()?)
}

pub fn teach() -> Result<Lesson> {
    let truth = gaussians(&MEANS.map(|mean| [1.0 / 3.0, mean, 1.0]))?;
    let (rows, unseen) = (truth.sample(ROWS, SEED)?.cells, truth.sample(UNSEEN, SEED + 1)?.cells);
    let em = Em::new(Gaussian::full(), MEANS.len());
    let best = em.fit(&rows)?.mixture;

    let mut text = Text::new("What goes wrong");
    text.say(format!("These {ROWS} simulated values come from three Gaussians, about 0, 6 and 12."));
    let stuck = local_maximum(&mut text, &em, &best, &rows)?;
    let collapse = collapse(&mut text, &best, &rows)?;
    let sizes = too_many(&mut text, &em, &rows, &unseen)?;
    let view = |mixture| panel(mixture, &["value"], &rows);
    let figure = Figure::default()
        .heading("What goes wrong")
        .row(170.0, [view(&stuck)?.titled("1. A local maximum"), view(&best)?.titled("The best maximum")])
        .row(170.0, [collapse.titled("2. A collapse"), sizes.titled("3. Too many components")])
        .note(
            "In the last panel, the black line is of the fitted values, and the dashed one of unseen values.",
        );
    Ok(Lesson { text: text.finish(), figure })
}

fn local_maximum(
    text: &mut Text,
    em: &Em<Gaussian>,
    best: &Mixture<Normal>,
    rows: &[f64],
) -> Result<Mixture<Normal>> {
    let start = gaussians(&[[0.2, -1.0, 1.0], [0.2, 1.0, 1.0], [0.6, 9.0, 3.0]])?;
    let stuck = em.clone().start(Start::Model(start)).fit(rows)?.mixture;
    let line = |(name, mixture): (&str, &Mixture<Normal>)| {
        let means = cells((0..mixture.k()).map(|j| format!("{:.1}", moments(mixture, j).0)));
        Ok(format!("{name}|{means}|{:.1}", mixture.log_likelihood(rows)?))
    };
    text.say(
        "1. A local maximum. Start two components in one group, and EM converges with both still there, since it \
         only climbs. The remedy is many starts, and moves of whole components.",
    );
    let lines = [("a bad start", &stuck), ("a search", best)].map(line);
    text.table("from|mean|mean|mean|log-likelihood", lines.into_iter().collect::<Result<Vec<_>>>()?);
    Ok(stuck)
}

/// The log-likelihood as one more component closes in on the largest value.
fn collapse(text: &mut Text, best: &Mixture<Normal>, rows: &[f64]) -> Result<Panel> {
    let (largest, share) = (rows.iter().copied().fold(f64::MIN, f64::max), 1.0 / ROWS as f64);
    let with_spike = |zeros: i32| {
        let rest = (0..best.k())
            .map(|j| [best.weights()[j] * (1.0 - share), moments(best, j).0, moments(best, j).1.sqrt()]);
        let shapes: Vec<[f64; 3]> = rest.chain([[share, largest, 10f64.powi(-zeros)]]).collect();
        Ok((f64::from(zeros), gaussians(&shapes)?.log_likelihood(rows)?))
    };
    let points = (0..=8).step_by(2).map(with_spike).collect::<Result<Vec<Point>>>()?;
    text.say(
        "2. A collapse. Put a fourth component on the largest value, and narrow it. The likelihood grows without \
         end, for a model of no use. So em keeps a component as wide as the data's rounding, and calls one on a \
         handful of rows spurious.",
    );
    text.table(
        &format!("spread|{}", cells(points.iter().map(|point| format!("{:.0e}", 10f64.powf(-point.0))))),
        [format!("log-likelihood|{}", cells(points.iter().map(|point| format!("{:.1}", point.1))))],
    );
    let x = Axis::around("−log₁₀ of its spread", points.iter().map(|point| point.0)).whole();
    let mut panel = Panel::new(x, Axis::around("log-likelihood", points.iter().map(|point| point.1)));
    panel.dotted_line(&points, Style::INK);
    Ok(panel)
}

fn too_many(text: &mut Text, em: &Em<Gaussian>, rows: &[f64], unseen: &[f64]) -> Result<Panel> {
    let (mut seen, mut new, mut lines) = (Vec::new(), Vec::new(), Vec::new());
    for candidate in em.select(2..=MOST_COMPONENTS).fit(rows)?.candidates {
        let (k, fit) = (candidate.k, candidate.fit?);
        let (own, other) = (
            fit.report.score.log_likelihood / ROWS as f64,
            fit.mixture.log_likelihood(unseen)? / UNSEEN as f64,
        );
        lines.push(format!("{k}|{own:.3}|{other:.3}|{:.1}", fit.report.score.bic()));
        seen.push((k as f64, own));
        new.push((k as f64, other));
    }
    text.say(
        "3. Too many components. Each new one raises the log-likelihood of a fitted value, but past three it fits \
         chance, and unseen values score worse. BIC, where lower is better, sees that without them.",
    );
    text.table("k|fitted|unseen|BIC", lines);
    let x = Axis::around("components, k", seen.iter().map(|point| point.0)).whole();
    let mut panel = Panel::new(
        x,
        Axis::around("log-likelihood of a value", seen.iter().chain(&new).map(|point| point.1)),
    );
    panel.dotted_line(&seen, Style::INK);
    panel.dotted_line(&new, Style::series(5).dashed());
    Ok(panel)
}
