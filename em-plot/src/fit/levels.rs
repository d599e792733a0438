//! Columns of levels: for each class, a bar that is divided among them.

use std::collections::BTreeMap;

use em_core::{MixtureComponent, Place};
use em_families::Cells;

use super::subject::{Subject, greatest, percent};
use crate::{Axis, Figure, Panel, Style};

/// The height of a column's bars, and the share of that and of their width that they fill.
const BAR_HEIGHT: f64 = 24.0;
const FILLED: [f64; 2] = [0.8, 0.95];

/// The height that the columns may take unless they were asked for, and what a key of levels adds to it.
const ROOM: f64 = 880.0;
const KEY_HEIGHT: f64 = 46.0;

/// Up to so many levels can be told apart by colour. More are named in their bars.
const MOST_COLOURED: usize = 12;
/// Those take the colours in this stride, so that neighbours differ.
const STRIDE: usize = 5;

/// One column.
struct Item {
    name: String,
    levels: Vec<String>,
    /// For each class, the probability of each level.
    chances: Vec<Vec<f64>>,
}

fn items(subject: &Subject) -> Vec<Item> {
    let (mixture, names) = (subject.mixture, subject.model.names());
    let columns = subject.holding(|cells| cells == Cells::Levels);
    let mut chances: BTreeMap<_, _> =
        columns.iter().map(|&at| (at, vec![Vec::new(); mixture.n_classes()])).collect();
    let sizes = mixture.class_totals(mixture.term_weights());
    for (j, component) in mixture.components().iter().enumerate().filter(|_| !columns.is_empty()) {
        let class = mixture.class_of(j);
        let share = mixture.weights()[j] / sizes[class].max(f64::MIN_POSITIVE);
        for parameter in component.parameters() {
            if let Place::Level(column, level) = parameter.place
                && let Some(own) = chances.get_mut(&column).map(|classes| &mut classes[class])
            {
                own.resize(own.len().max(level + 1), 0.0);
                own[level] += share * parameter.value;
            }
        }
    }
    let item = |column: usize| {
        let chances = chances.remove(&column)?;
        let levels =
            (0..chances[0].len()).filter_map(|level| names.level(Place::Level(column, level))).collect();
        Some(Item { name: subject.row[column].0.into(), levels, chances })
    };
    columns.into_iter().filter_map(item).collect()
}

/// The variance of the classes' probabilities, over all levels.
fn disagreement(subject: &Subject, item: &Item) -> f64 {
    (0..item.levels.len())
        .map(|at| subject.disagreement(|j| item.chances[subject.mixture.class_of(j)][at]))
        .sum()
}

/// The bars of columns that have the same levels.
fn panel(subject: &Subject, items: &[&Item]) -> Panel {
    let classes = subject.captions().into_iter().take(subject.mixture.n_classes()).collect();
    let names = items.iter().map(|item| item.name.clone()).collect();
    let mut panel = Panel::new(Axis::levels("class, and its weight", classes), Axis::named(names));
    for (place, item) in items.iter().enumerate() {
        let [top, bottom] = [-0.5, 0.5].map(|side| place as f64 + side * FILLED[0]);
        for (class, chances) in item.chances.iter().enumerate() {
            let mut left = class as f64 - FILLED[1] / 2.0;
            for (level, (&chance, name)) in
                chances.iter().zip(&item.levels).enumerate().filter(|own| *own.1.0 > 0.0)
            {
                let (style, text) = match item.levels.len() {
                    count @ ..=MOST_COLOURED => (Style::level(level, count), percent(chance)),
                    _ => (Style::level(level * STRIDE % MOST_COLOURED, MOST_COLOURED), name.clone()),
                };
                panel.block([(left, top), (left + FILLED[1] * chance, bottom)], style, text);
                left += FILLED[1] * chance;
            }
        }
    }
    panel
}

/// The bars of every column of levels that there is room for.
pub(super) fn figure(subject: &Subject) -> Figure {
    let all = items(subject);
    let scores: Vec<f64> = all.iter().map(|item| disagreement(subject, item)).collect();
    let best = |count| greatest(count, &scores).into_iter().map(|at| &all[at]).collect::<Vec<_>>();
    let fits = |items: &Vec<&Item>| {
        BAR_HEIGHT * items.len() as f64
            + KEY_HEIGHT * items.chunk_by(|a, b| a.levels == b.levels).count() as f64
            <= ROOM
    };
    let items = best(subject.most((1..=all.len()).take_while(|&count| fits(&best(count))).count()));

    let groups: Vec<&[&Item]> = items.chunk_by(|a, b| a.levels == b.levels).collect();
    let panels: Vec<Panel> = groups.iter().map(|group| panel(subject, group)).collect();
    let (indent, mut figure) =
        (panels.iter().map(|panel| panel.y.widest_name()).reduce(f64::max), Figure::default());
    for (at, (group, mut panel)) in groups.iter().zip(panels).enumerate() {
        let (levels, count) = (group[0].levels.iter().enumerate(), group[0].levels.len());
        panel.indent = indent;
        figure = figure
            .gap()
            .keys(
                levels
                    .filter(|_| count <= MOST_COLOURED)
                    .map(|(level, name)| (Style::level(level, count), name)),
            )
            .row(BAR_HEIGHT * group.len() as f64, [panel.with_axis_text(at + 1 == groups.len(), true)]);
    }
    if items.iter().any(|item| item.levels.len() > MOST_COLOURED) {
        figure = figure
            .note(format!("Over {MOST_COLOURED} levels run in order, and are named where there is room."));
    }
    if items.len() < all.len() {
        figure = figure.note(format!(
            "These are the {} of {} in which the classes differ most.",
            items.len(),
            all.len()
        ));
    }
    figure
}
