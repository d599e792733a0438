//! A line for each component, down a list of columns.

use std::collections::HashSet;

use em_core::{MixtureComponent, Place};
use em_families::{Cells, Kind};

use super::subject::{Subject, greatest};
use crate::draw::span;
use crate::{Axis, Figure, Panel, Point};

/// The height of an item in a long list.
pub(super) const ITEM_HEIGHT: f64 = 16.0;

pub(super) struct Profile {
    quantity: &'static str,
    /// Values that the axis holds, whatever the components' are.
    anchors: &'static [f64],
    items: Vec<Item>,
    /// The most items that the figure of a fit lists.
    most: usize,
}

/// A column, or one level of it.
struct Item {
    name: String,
    /// Lines join the items of one group: the levels of a column, or all columns that have none.
    group: Option<usize>,
    /// For each component.
    values: Vec<f64>,
}

impl Profile {
    /// The means of the measurements, on a common scale.
    pub fn means(subject: &Subject) -> Self {
        let item = |&column: &usize| {
            let summary = subject.sample.columns[column];
            let values = (0..subject.mixture.k())
                .map(|j| (subject.mean(j, column) - summary.mean) / summary.variance.sqrt());
            Item { name: subject.row[column].0.into(), group: None, values: values.collect() }
        };
        let quantity = "mean, in standard deviations from the column's mean";
        Self { quantity, anchors: &[-1.0, 1.0], most: 16, items: subject.measured.iter().map(item).collect() }
    }

    /// The probabilities and the mean counts, as far as the model has any. Columns of levels are left out unless
    /// `with_levels`.
    pub fn discrete(subject: &Subject, with_levels: bool) -> Vec<Self> {
        let spec = &subject.model.spec;
        let anchors: &[f64] = if spec.uses(Kind::Multinomial) { &[0.0] } else { &[0.0, 1.0] };
        let mut chances = Self { quantity: "probability", anchors, most: 30, items: Vec::new() };
        let quantity = if spec.uses(Kind::Poisson) { "rate" } else { "mean" };
        let mut rates = Self { quantity, anchors: &[0.0], most: 30, items: Vec::new() };

        // Families of levels, and of counts out of a total, have probabilities for parameters.
        let has_chances = |column: usize| {
            subject.cells(column) == Some(Cells::TwoValues)
                || (with_levels && subject.cells(column) == Some(Cells::Levels))
                || matches!(subject.row[column].1.kind(), Some(Kind::Binomial | Kind::Multinomial))
        };
        let (names, components) = (subject.model.names(), subject.mixture.components());
        let shown = HashSet::<&usize>::from_iter(&subject.shown);
        let table: Vec<_> = components.iter().map(MixtureComponent::parameters).collect();
        for (at, parameter) in table[0].iter().enumerate() {
            if let Some(column) =
                parameter.place.column().filter(|&column| has_chances(column) && shown.contains(&column))
            {
                let level = names.level(parameter.place).map(|level| format!(" = {level}"));
                chances.items.push(Item {
                    name: format!("{}{}", subject.row[column].0, level.unwrap_or_default()),
                    group: matches!(parameter.place, Place::Level(..)).then_some(column),
                    values: table.iter().map(|own| own.get(at).map_or(0.0, |own| own.value)).collect(),
                });
            }
        }
        for column in
            subject.holding(|cells| cells == Cells::Counts).into_iter().filter(|&at| !has_chances(at))
        {
            let values = (0..components.len()).map(|j| subject.mean(j, column)).collect();
            rates.items.push(Item { name: subject.row[column].0.into(), group: None, values });
        }
        [chances, rates].into_iter().filter(|profile| !profile.items.is_empty()).collect()
    }

    /// A panel of the `most` items in which the components differ most.
    pub fn panel(&self, subject: &Subject, most: usize) -> Panel {
        let scores: Vec<f64> =
            self.items.iter().map(|item| subject.disagreement(|j| item.values[j])).collect();
        let mut items: Vec<&Item> = greatest(most, &scores).into_iter().map(|at| &self.items[at]).collect();
        if items.len() < self.items.len() {
            // A selection has no order of its own, and its lines cross least when like items are together.
            let lowest =
                |item: &Item| greatest(1, &item.values.iter().map(|value| -value).collect::<Vec<_>>());
            items.sort_by_cached_key(|item| {
                item.group.ok_or_else(|| (greatest(1, &item.values), lowest(item)))
            });
        }
        let (low, high) = span(items.iter().flat_map(|item| &item.values).chain(self.anchors).copied());
        let names = items.iter().map(|item| item.name.clone()).collect();
        let mut panel = Panel::new(Axis::around(self.quantity, [low, high]), Axis::named(names));
        let places: Vec<usize> = (0..items.len()).collect();
        for &j in &subject.drawn {
            // Components with equal values sit a little apart, so that none is hidden.
            let shift = 0.4 * ((j as f64 + 0.5) / subject.mixture.k() as f64 - 0.5);
            for group in places.chunk_by(|&a, &b| items[a].group == items[b].group) {
                let points: Vec<Point> =
                    group.iter().map(|&at| (items[at].values[j], at as f64 + shift)).collect();
                panel.dotted_line(&points, subject.style(j));
            }
        }
        panel
    }

    pub fn add(&self, figure: Figure, subject: &Subject) -> Figure {
        let (n, most) = (self.items.len(), subject.most(self.most).min(self.items.len()));
        let height = (ITEM_HEIGHT * most as f64).max((36 * most.min(6)) as f64);
        let figure = figure.row(height, [self.panel(subject, most)]);
        match n > most {
            true => figure.note(format!("These are the {most} of {n} in which the components differ most.")),
            false => figure,
        }
    }
}
