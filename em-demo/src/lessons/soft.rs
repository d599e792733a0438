//! k-means beside the Gaussian mixtures that start from it.

use em_core::{Em, Mixture, Result, Samples, Start, kmeans};
use em_gaussian::{Covariance, Gaussian, Normal, Structure};
use em_plot::{Axis, Figure, Panel, Style};
use nalgebra::DMatrix;

use super::{agreement, counterparts, grid, panel};
use crate::Lesson;
use crate::text::Text;

const SEED: u64 = 0;
const K: usize = 3;
const STRUCTURES: [(Structure, &str); 4] = [
    (Structure::SPHERICAL, "circles of any size"),
    (Structure::DIAGONAL, "upright ellipses"),
    (Structure::TIED, "one ellipse for all"),
    (Structure::FULL, "any ellipses"),
];

fn simulate() -> Result<Samples> {
    let normal = |mean: [f64; 2], [x, xy, y]: [f64; 3]| {
        Normal::new(mean.into(), Covariance::Full(DMatrix::from_row_slice(2, 2, &[x, xy, xy, y])))
    };
    let groups = [
        normal([0.0, 0.0], [6.0, 5.0, 4.6]),
        normal([-2.2, 2.2], [0.25, 0.0, 0.25]),
        normal([4.5, -1.5], [1.6, 0.0, 1.6]),
    ];
    Mixture::new(vec![0.45, 0.25, 0.3], groups.into_iter().collect::<Result<_>>()?)?.sample(600, SEED)
}

pub fn teach() -> Result<Lesson> {
    let points = simulate()?;
    let (truth, hard) = (&points.components, kmeans(&points, K, SEED)?);
    let order = counterparts(&hard.labels, truth, K);
    let labels: Vec<usize> =
        hard.labels.iter().filter_map(|label| order.iter().position(|j| j == label)).collect();
    let start = DMatrix::from_fn(labels.len(), K, |row, j| f64::from(labels[row] == j));

    let mut lines = vec![format!("k-means|straight borders|{:.1}%|0", agreement(&labels, truth))];
    let mut bordered = plain_panel(&points, &labels);
    add_borders(&mut bordered, &hard.centres);
    let mut panels = vec![
        plain_panel(&points, truth).titled("the true groups"),
        bordered.titled(format!("k-means: {:.1}% right", agreement(&labels, truth))),
    ];
    for (structure, shapes) in STRUCTURES {
        let fit =
            Em::new(Gaussian::new(structure), K).start(Start::Memberships(start.clone())).fit(&points)?;
        let found = fit.mixture.predict_all(&points)?;
        let (right, bic) = (agreement(&found.components, truth), fit.report.score.bic());
        let doubtful = found.probabilities.row_iter().filter(|chances| chances.max() < 0.9).count();
        lines.push(format!("{structure}|{shapes}|{right:.1}%|{doubtful}|{bic:.0}"));
        panels.push(
            panel(&fit.mixture, &["x", "y"], &points.cells)?
                .titled(format!("{structure}: {right:.1}% right")),
        );
    }

    let mut text = Text::new("Hard and soft borders");
    text.say(
        "These 600 simulated points form three groups: a long slanted one, a tight one and a wide one. \
         k-means gives each point wholly to the nearest centre. Its borders are straight and lie midway \
         between the centres, so they cut the long group apart.",
    );
    text.say(
        "A Gaussian mixture also learns each group's size and shape, and shares a point between the groups \
         that could have made it. Each fit below starts from the k-means answer.",
    );
    text.table("method|what it can draw|right|in doubt|BIC", lines);
    text.say(
        "A point is in doubt if no group has 90% of it; k-means has no doubts, even where it is wrong. Only \
         full covariances can give one group a slant of its own. BIC, where lower is better, picks them \
         without seeing the true groups.",
    );

    let (x, y) = axes();
    let mut panels = panels.into_iter().map(|panel| panel.with_axes(x.clone(), y.clone()));
    let mut row =
        |is_last| (0..3).zip(&mut panels).map(|(at, panel)| panel.with_axis_text(is_last, at == 0)).collect();
    let figure = Figure::default()
        .heading("k-means, and Gaussian mixtures started from it")
        .grid(205.0, vec![row(false), row(true)])
        .note("Dots fade to grey where two components are equally likely. Ellipses reach 2 standard deviations.");
    Ok(Lesson { text: text.finish(), figure })
}

/// In the proportions of a panel, so that circles look round.
fn axes() -> (Axis, Axis) {
    (Axis::new("x", -8.5, 8.5), Axis::new("y", -8.5, 7.5))
}

fn plain_panel(points: &Samples, labels: &[usize]) -> Panel {
    let (x, y) = axes();
    let mut panel = Panel::new(x, y);
    for (point, &label) in points.cells.chunks(2).zip(labels) {
        panel.dot((point[0], point[1]), Style::series(label).towards(Style::PALE, 0.15).sized(1.8));
    }
    panel
}

/// Each border bisects two centres, for as long as the third is further off.
fn add_borders(panel: &mut Panel, centres: &[Vec<f64>]) {
    for third in 0..K {
        let [a, b, c] = [1, 2, 0].map(|turn| &centres[(third + turn) % K]);
        let along =
            |t: f64| ((a[0] + b[0]) / 2.0 + t * (a[1] - b[1]), (a[1] + b[1]) / 2.0 - t * (a[0] - b[0]));
        let is_border = |&(x, y): &(f64, f64)| (x - a[0]).hypot(y - a[1]) <= (x - c[0]).hypot(y - c[1]) + 0.1;
        panel.line(grid(-2.5, 2.5).into_iter().map(along).filter(is_border), Style::INK.sized(1.2));
    }
}
