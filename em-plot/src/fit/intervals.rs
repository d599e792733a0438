//! Estimates with their bootstrap intervals.

use std::collections::HashMap;

use em_core::{Bootstrap, Estimate, Place};

use super::subject::{Subject, greatest};
use super::view::ABREAST;
use crate::{Axis, Figure, Panel};

/// The most probabilities, which share a panel, and the most other parameters, which get one each.
const MOST_CHANCES: usize = 16;
const MOST_OTHERS: usize = 9;

/// The height of one component's interval, and the range of that of all components'.
const WHISKER: f64 = 6.0;
const HEIGHTS: [f64; 2] = [16.0, 60.0];

/// One parameter, in each component that estimates it.
struct Item<'a> {
    name: &'static str,
    place: Place,
    estimates: Vec<(usize, &'a Estimate)>,
}

impl Item<'_> {
    /// The column and any level that it is about.
    fn subject(&self, subject: &Subject) -> String {
        let names = subject.model.names();
        names.columns(self.place).concat()
            + &names.level(self.place).map(|level| format!(" = {level}")).unwrap_or_default()
    }

    fn spread(&self) -> f64 {
        let (low, high) = crate::draw::span(self.estimates.iter().map(|own| own.1.parameter.value));
        high - low
    }
}

/// The parameters of whole components or of single shown columns that vary. Log-odds are shown as odds ratios.
fn items<'a>(subject: &Subject, bootstrap: &'a Bootstrap) -> Vec<Item<'a>> {
    let (mut items, mut places) = (Vec::<Item>::new(), HashMap::new());
    for &j in &subject.drawn {
        for estimate in &bootstrap.estimates[j] {
            let (name, place) = (estimate.parameter.name, estimate.parameter.place);
            if !matches!(place, Place::Pair(..)) && !name.ends_with("log-odds") {
                let at = *places.entry((name, place)).or_insert(items.len());
                items.extend((at == items.len()).then(|| Item { name, place, estimates: Vec::new() }));
                items[at].estimates.push((j, estimate));
            }
        }
    }
    items.retain(|item| item.estimates.iter().any(|own| own.1.standard_error > 0.0));
    items.retain(|item| item.place.column().is_none_or(|column| subject.shown.contains(&column)));
    items
}

fn panel(subject: &Subject, label: String, y: Axis, items: &[&Item]) -> Panel {
    let estimates = items.iter().flat_map(|item| &item.estimates);
    let ends = estimates.flat_map(|(_, own)| own.interval.into_iter().chain([own.parameter.value]));
    let mut panel = Panel::new(Axis::around(label, ends), y);
    for (at, item) in items.iter().enumerate() {
        for &(j, Estimate { parameter, interval, .. }) in &item.estimates {
            let height = at as f64 + 0.7 * ((j as f64 + 0.5) / subject.mixture.k() as f64 - 0.5);
            panel.line(interval.map(|end| (end, height)), subject.style(j));
            panel.dot((parameter.value, height), subject.style(j).sized(2.8));
        }
    }
    panel
}

pub(super) fn figure(subject: &Subject, bootstrap: &Bootstrap) -> Figure {
    let all = items(subject, bootstrap);
    let names = subject.model.names();
    let (chances, others): (Vec<&Item>, Vec<&Item>) =
        all.iter().partition(|item| names.is_chance(item.place));
    let spreads: Vec<f64> = chances.iter().map(|item| item.spread()).collect();
    let chances: Vec<&Item> =
        greatest(subject.most(MOST_CHANCES), &spreads).into_iter().map(|at| chances[at]).collect();
    let others = &others[..others.len().min(subject.most(MOST_OTHERS))];

    let height = (WHISKER * subject.mixture.k() as f64).clamp(HEIGHTS[0], HEIGHTS[1]);
    let alone = |item: &&Item| {
        let label = [item.name.into(), item.subject(subject)].into_iter().filter(|part| !part.is_empty());
        panel(subject, label.collect::<Vec<_>>().join(": "), Axis::named(vec![String::new()]), &[item])
    };
    let rows = others.chunks(ABREAST).map(|row| row.iter().map(alone).collect()).collect();
    let names = Axis::named(chances.iter().map(|item| item.subject(subject)).collect());
    let shared = (!chances.is_empty()).then(|| panel(subject, "probability".into(), names, &chances));
    let shown = chances.len() + others.len();
    let rest = if shown < all.len() {
        format!(" These are {shown} of {} parameters.", all.len())
    } else {
        String::new()
    };
    Figure::default()
        .heading("Estimates")
        .grid(1.6 * height, rows)
        .row(height * chances.len() as f64, shared)
        .note(format!("Lines are 95% percentile intervals from {} resamples.{rest}", bootstrap.replicates))
}
