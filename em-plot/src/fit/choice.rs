//! The criterion against k, with a line for each family.

use em_core::{Candidate, Selection};
use em_families::AnyComponent;

use crate::draw::span;
use crate::{Axis, Figure, Panel, Point, Style};

type Choice = Selection<AnyComponent>;

pub(super) fn add(figure: Figure, selection: &Choice, names: &[String]) -> Figure {
    let (candidates, chosen) = (&selection.candidates, selection.chosen());
    let criterion = format!("{:?}", selection.criterion).to_uppercase();
    let name = |family: usize| names.get(family).cloned().unwrap_or_else(|| format!("family {family}"));
    let families = candidates.iter().map(|candidate| candidate.family + 1).max().unwrap_or(0);

    let mut regular: Vec<Point> =
        candidates.iter().filter(|own| !is_flawed(own)).map(|own| place(selection, own)).collect();
    regular.retain(|point| point.1.is_finite());
    regular.sort_by(|a, b| a.1.total_cmp(&b.1));
    let best = place(selection, chosen);
    let values = |points: &[Point]| span(points.iter().map(|point| point.1).chain([best.1]));
    let ks = span(candidates.iter().map(|candidate| candidate.k as f64));
    let mut panels = vec![panel(selection, families, &criterion, ks, values(&regular))];
    // Poor models stretch the axis, so the leaders get one of their own.
    let leaders = &regular[..regular.len().min((regular.len() / 8).max(4))];
    let (near, all) = (values(leaders), values(&regular));
    if near.1 - near.0 < (all.1 - all.0) / 5.0 {
        let (first, last) = span(leaders.iter().map(|point| point.0));
        let ks = ((first - 1.0).max(ks.0), (last + 1.0).min(ks.1));
        panels.push(panel(selection, families, &criterion, ks, near).titled("close to the best"));
    }

    let lines = (0..families).filter(|_| families > 1).map(|family| (Style::series(family), name(family)));
    let any_tie = candidates.iter().any(|candidate| selection.is_near_tie(candidate));
    let rings = [Some((CHOSEN, "chosen".into())), any_tie.then(|| (TIE, "near tie".into()))];
    let keys = lines.chain(rings.into_iter().flatten().map(|(size, text)| (ring(size), text)));
    let failed = candidates.iter().filter(|candidate| candidate.fit.is_err()).count();
    let flawed = candidates.iter().filter(|candidate| is_flawed(candidate)).count();
    let sentences = [
        Some("Lower is better.".into()),
        (flawed > 0)
            .then(|| format!("Models with a flawed component, drawn hollow if on the scale: {flawed}.")),
        (failed > 0).then(|| format!("Models that could not be fitted: {failed}.")),
    ];
    let family = if families > 1 { format!(", {}", name(chosen.family)) } else { String::new() };
    figure
        .heading(format!("{criterion} chooses k = {}{family}", chosen.k))
        .keys(keys)
        .row(280.0, panels)
        .note(sentences.into_iter().flatten().collect::<Vec<String>>().join(" "))
}

/// The radii of the rings around the winner and its near ties.
const CHOSEN: f64 = 8.0;
const TIE: f64 = 5.5;

fn ring(radius: f64) -> Style {
    if radius == CHOSEN { Style::INK } else { Style::MUTED }.hollow().sized(radius)
}

fn is_flawed(candidate: &Candidate<AnyComponent>) -> bool {
    candidate.fit.as_ref().is_ok_and(|fit| !fit.report.is_regular())
}

fn place(selection: &Choice, candidate: &Candidate<AnyComponent>) -> Point {
    (candidate.k as f64, candidate.value(selection.criterion).unwrap_or(f64::NAN))
}

fn panel(selection: &Choice, families: usize, criterion: &str, ks: (f64, f64), values: (f64, f64)) -> Panel {
    let x = Axis::around("components, k", [ks.0 - 0.1, ks.1 + 0.1]).whole();
    let margin = (0.03 * (values.1 - values.0)).max(0.5);
    let mut panel = Panel::new(x, Axis::around(criterion, [values.0 - margin, values.1 + margin]));
    for family in 0..families {
        let (style, own) =
            (Style::series(family), selection.candidates.iter().filter(|own| own.family == family));
        let point = |own| if is_flawed(own) { (f64::NAN, f64::NAN) } else { place(selection, own) };
        panel.dotted_line(&own.clone().map(point).collect::<Vec<_>>(), style);
        own.filter(|own| is_flawed(own))
            .for_each(|own| panel.dot(place(selection, own), style.hollow().sized(3.0)));
    }
    for tie in selection.candidates.iter().filter(|candidate| selection.is_near_tie(candidate)) {
        panel.dot(place(selection, tie), ring(TIE));
    }
    panel.dot(place(selection, selection.chosen()), ring(CHOSEN));
    panel
}
