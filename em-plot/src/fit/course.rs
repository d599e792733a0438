//! The course of a run of EM: the mixture at some iterations, and the objective at each.

use em_core::{Error, Mixture, MixtureComponent, Result, Rows};
use em_families::{AnyComponent, Replay};

use super::scatter::MOST_DOTS;
use super::subject::Subject;
use super::view::View;
use crate::{Axis, Figure, Panel, Point, Style};

/// The panels in a strip across iterations.
const STRIP: usize = 4;

/// The main view at a few of `iterations`, in the colours of the fit. EM moves most at first, so they lie closer there.
pub(super) fn strip(
    fitted: &Subject,
    iterations: &[(usize, Mixture<AnyComponent>)],
    rows: Rows<f64>,
) -> Result<Figure> {
    let (Some(view), n @ 1..) = (View::main(fitted), iterations.len()) else { return Ok(Figure::default()) };
    let spread =
        |place: usize| ((n as f64).powf(place as f64 / (STRIP - 1) as f64).round() as usize - 1).max(place);
    let (numbers, mut path): (Vec<usize>, Vec<_>) =
        (0..STRIP.min(n)).map(|place| iterations[spread(place)].clone()).unzip();
    if !path.iter().all(|own| own.components()[0].is_like(&fitted.mixture.components()[0])) {
        return Err(Error::parameter("iterations", "they must have the model's family and columns"));
    }
    fitted.mixture.align(&mut path, rows)?;
    let panel = |(place, mixture)| {
        let panel = view.panel(&fitted.under(mixture), MOST_DOTS / 8)?;
        Ok(panel.titled(format!("iteration {}", numbers[place])).with_axis_text(true, place == 0))
    };
    let panels = path.iter().enumerate().map(panel).collect::<Result<Vec<_>>>()?;
    Ok(Figure::default().heading("Iteration by iteration").row(150.0, panels))
}

/// The objective after each iteration.
pub(super) fn trace(subject: &Subject, trace: &[f64]) -> Figure {
    let last @ 1.. = trace.len().saturating_sub(1) else { return Figure::default() };
    let label = if subject.model.spec.prior { "log-posterior" } else { "log-likelihood" };
    let shown = (0..last).step_by(last.div_ceil(1000)).chain([last]);
    let points: Vec<Point> = shown.map(|at| ((at + 1) as f64, trace[at])).collect();
    let x = Axis::around("iteration", [1.0, trace.len() as f64]).whole();
    // The axis has a least height, so that rounding errors do not look like a climb.
    let below = trace[last] - (1e-3 * trace[last].abs()).min(0.5);
    let mut panel = Panel::new(x, Axis::around(label, trace.iter().copied().chain([below])));
    if last < 60 {
        panel.dotted_line(&points, Style::INK)
    } else {
        panel.line(points, Style::INK)
    }
    Figure::default().row(130.0, [panel])
}

/// What run a `replay` is.
pub(super) fn note(replay: &Replay, has_start: bool) -> String {
    let start = if has_start { "the given start" } else { "random rows, with no search" };
    let end = replay.shortfall.map_or("reaches the fit".into(), |lag| format!("ends {lag:.1} below the fit"));
    format!("This run is plain EM from {start}. It {end}.")
}
