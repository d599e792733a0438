//! The criterion against k, with a line for each family; and the entropy against the number of clusters.

use em_core::Merging;
use em_families::table::{Line, Table};

use crate::draw::span;
use crate::{Axis, Figure, Panel, Point, Style};

/// The radii of the rings around the winner and its near ties.
const CHOSEN: f64 = 8.0;
const TIE: f64 = 5.5;

pub(super) fn figure(table @ Table { criterion, families, lines }: &Table) -> Figure {
    let mut regular: Vec<Point> =
        lines.iter().filter(|line| line.standing.regular).map(|line| place(table, line)).collect();
    regular.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (chosen, ks) = (table.chosen(), span(lines.iter().map(|line| line.k as f64)));
    let values = |points: &[Point]| span(points.iter().map(|point| point.1).chain(chosen.value(*criterion)));
    let mut panels = vec![panel(table, ks, values(&regular))];
    // Poor models stretch the axis, so the leaders get one of their own.
    let leaders = &regular[..regular.len().min((regular.len() / 8).max(4))];
    let (near, all) = (values(leaders), values(&regular));
    if near.1 - near.0 < (all.1 - all.0) / 5.0 {
        let (first, last) = span(leaders.iter().map(|point| point.0));
        let ks = ((first - 1.0).max(ks.0), (last + 1.0).min(ks.1));
        panels.push(panel(table, ks, near).titled("close to the best"));
    }

    let named = families.iter().enumerate().filter(|_| families.len() > 1);
    let any_tie = lines.iter().any(|line| line.standing.near_tie);
    let rings = [Some((ring(CHOSEN), "chosen")), any_tie.then(|| (ring(TIE), "near tie"))];
    let keys =
        named.map(|(family, name)| (style(table, family), name.as_str())).chain(rings.into_iter().flatten());
    let failed = lines.iter().filter(|line| line.score.is_none()).count();
    let flawed = lines.iter().filter(|line| is_flawed(line)).count();
    let sentences = [
        Some("Lower is better.".into()),
        (flawed > 0)
            .then(|| format!("Models with a flawed component, drawn hollow if on the scale: {flawed}.")),
        (failed > 0).then(|| format!("Models that could not be fitted: {failed}.")),
    ];
    let family = families.get(chosen.family).filter(|_| families.len() > 1).map(|name| format!(", {name}"));
    Figure::default()
        .heading(format!("{criterion} chooses k = {}{}", chosen.k, family.unwrap_or_default()))
        .keys(keys)
        .row(if families.len() > 1 { 260.0 } else { 170.0 }, panels)
        .note(sentences.into_iter().flatten().collect::<Vec<String>>().join(" "))
}

/// A lone family takes no component's colour.
fn style(table: &Table, family: usize) -> Style {
    if table.families.len() > 1 { Style::series(family) } else { Style::INK }
}

fn ring(radius: f64) -> Style {
    if radius == CHOSEN { Style::INK } else { Style::MUTED }.hollow().sized(radius)
}

fn is_flawed(line: &Line) -> bool {
    line.score.is_some() && !line.standing.regular
}

fn place(table: &Table, line: &Line) -> Point {
    (line.k as f64, line.value(table.criterion).unwrap_or(f64::NAN))
}

fn panel(table: &Table, ks: (f64, f64), values: (f64, f64)) -> Panel {
    let x = Axis::around("components, k", [ks.0 - 0.1, ks.1 + 0.1]).whole();
    let margin = (0.03 * (values.1 - values.0)).max(0.5);
    let mut panel =
        Panel::new(x, Axis::around(table.criterion.to_string(), [values.0 - margin, values.1 + margin]));
    for family in 0..table.families.len() {
        let (style, own) = (style(table, family), table.lines.iter().filter(|own| own.family == family));
        let point = |own| if is_flawed(own) { (f64::NAN, f64::NAN) } else { place(table, own) };
        panel.dotted_line(&own.clone().map(point).collect::<Vec<_>>(), style);
        own.filter(|own| is_flawed(own))
            .for_each(|own| panel.dot(place(table, own), style.hollow().sized(3.0)));
    }
    for tie in table.lines.iter().filter(|line| line.standing.near_tie) {
        panel.dot(place(table, tie), ring(TIE));
    }
    panel.dot(place(table, table.chosen()), ring(CHOSEN));
    panel
}

/// The entropy that is left after each merger, with a ring at so many `clusters`.
pub(super) fn of_clusters(merging: &Merging, clusters: usize) -> Figure {
    let (k, entropies) = (merging.mergers.len() + 1, merging.mergers.iter().map(|merger| merger.entropy));
    let points: Vec<Point> =
        (1..=k).rev().map(|left| left as f64).zip([merging.entropy].into_iter().chain(entropies)).collect();
    let x = Axis::around("clusters", [0.9, k as f64 + 0.1]).whole();
    let mut panel = Panel::new(x, Axis::around("entropy", [-0.03 * merging.entropy, 1.03 * merging.entropy]));
    panel.dotted_line(&points, Style::INK);
    points
        .iter()
        .filter(|point| point.0 == clusters as f64)
        .for_each(|&point| panel.dot(point, ring(CHOSEN)));
    Figure::default().heading(format!("Components merged into {clusters}")).row(150.0, [panel])
}
