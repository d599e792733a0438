//! Censored times: the share that lasts beyond each time, by Kaplan and Meier and by the model.

use em_core::{Marginal, Mixture, Result};

use super::subject::Subject;
use crate::{Axis, Panel, Point, Style};

/// The points of a curve, and the most steps of the estimate that are drawn.
const CURVE_POINTS: u32 = 240;
const MOST_STEPS: usize = 1000;

pub(super) const NOTE: &str = "The dotted line is the Kaplan–Meier estimate. Each component's curve is scaled by its weight, so they add up.";

pub(super) fn panel(subject: &Subject, column: usize, events: usize) -> Result<Panel> {
    let (last, mixture) = (subject.sample.columns[column].max, subject.mixture);
    let mut panel =
        Panel::new(Axis::around(subject.row[column].0, [0.0, last]), Axis::new("share surviving", 0.0, 1.04));
    panel.line(kaplan_meier(subject, column, events), Style::NOISE.sized(2.0));

    // Curves bend most near 0.
    let times = (0..=CURVE_POINTS).map(|at| last * (f64::from(at) / f64::from(CURVE_POINTS)).powi(2));
    let whole = mixture.column(column)?;
    if mixture.k() > 1 {
        panel.line(times.clone().map(|time| (time, 1.0 - whole.cdf(time))), Style::INK.sized(1.6));
    }
    for &j in &subject.drawn {
        let own = Mixture::new(vec![1.0], vec![mixture.components()[j].marginal(&[column])?])?.column(0)?;
        panel.line(
            times.clone().map(|time| (time, mixture.weights()[j] * (1.0 - own.cdf(time)))),
            subject.style(j),
        );
    }
    Ok(panel)
}

/// The corners of Π (1 − events at t / weight at risk at t). At a tie, censored rows are still at risk.
fn kaplan_meier(subject: &Subject, column: usize, events: usize) -> Vec<Point> {
    let data = &subject.sample.data;
    let mut rows: Vec<usize> = (0..data.n_rows()).filter(|&row| !data.cell(row, column).is_nan()).collect();
    rows.sort_by(|&a, &b| {
        data.cell(a, column)
            .total_cmp(&data.cell(b, column))
            .then(data.cell(b, events).total_cmp(&data.cell(a, events)))
    });
    let (mut at_risk, mut share, mut corners) =
        (subject.sample.columns[column].weight, 1.0, vec![(0.0, 1.0)]);
    for part in rows.chunks(rows.len().div_ceil(MOST_STEPS).max(1)) {
        let (time, before) = (data.cell(part[part.len() - 1], column), share);
        for &row in part {
            share *= (1.0 - data.cell(row, events) * data.weight(row) / at_risk).max(0.0);
            at_risk -= data.weight(row);
        }
        corners.extend([(time, before), (time, share)]);
    }
    corners
}
