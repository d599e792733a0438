//! A line for each component, down a list of columns.

use em_families::AnyComponent;

use super::subject::{Subject, greatest, part};
use crate::draw::span;
use crate::{Axis, Figure, Panel, Point, Style};

/// The height of an item in a long list.
const ITEM_HEIGHT: f64 = 16.0;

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
            Item { name: subject.model.columns[column].clone(), group: None, values: values.collect() }
        };
        let quantity = "mean, in standard deviations from the column's mean";
        Self { quantity, anchors: &[-1.0, 1.0], most: 16, items: subject.measured.iter().map(item).collect() }
    }

    /// The probabilities and the rates, as far as the model has any.
    pub fn discrete(subject: &Subject) -> Vec<Self> {
        let mut chances = Self { quantity: "probability", anchors: &[0.0, 1.0], most: 30, items: Vec::new() };
        let mut rates = Self { quantity: "rate", anchors: &[0.0], most: 30, items: Vec::new() };
        for (column, name) in subject.model.columns.iter().enumerate() {
            let parts: Vec<_> =
                subject.mixture.components().iter().map(|component| part(component, column)).collect();
            let table: Vec<&[f64]> = parts.iter().map(|&(part, at)| parameters(part, at)).collect();
            let levels = subject.model.levels.get(name);
            let level = |at: usize| {
                format!("{name} = {}", levels.map_or_else(|| at.to_string(), |levels| levels[at].clone()))
            };
            let item = |name, group, at: usize| Item {
                name,
                group,
                values: table.iter().map(|own| own[at]).collect(),
            };
            match parts[0].0 {
                AnyComponent::Poisson(_) => rates.items.push(item(name.clone(), None, 0)),
                AnyComponent::Bernoulli(_) if levels.is_some() => chances.items.push(item(level(1), None, 0)),
                AnyComponent::Bernoulli(_) | AnyComponent::Binomial(_) => {
                    chances.items.push(item(name.clone(), None, 0));
                }
                AnyComponent::Categorical(_) => {
                    chances.items.extend((0..table[0].len()).map(|at| item(level(at), Some(column), at)));
                }
                AnyComponent::Gaussian(_) | AnyComponent::StudentT(_) | AnyComponent::Mixed(_) => {}
            }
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
                panel.dotted_line(&points, Style::series(j));
            }
        }
        panel
    }

    pub fn add(&self, figure: Figure, subject: &Subject) -> Figure {
        let (n, most) = (self.items.len(), self.most);
        let height = (ITEM_HEIGHT * n as f64).max((36 * n.min(6)) as f64).min(ITEM_HEIGHT * most as f64);
        let figure = figure.row(height, [self.panel(subject, most)]);
        match n > most {
            true => figure.note(format!("These are the {most} of {n} in which the components differ most.")),
            false => figure,
        }
    }
}

/// The probabilities or the rate of one column; none for a measurement.
fn parameters(part: &AnyComponent, column: usize) -> &[f64] {
    match part {
        AnyComponent::Poisson(counts) => &counts.rate()[column..=column],
        AnyComponent::Bernoulli(bits) => &bits.p()[column..=column],
        AnyComponent::Binomial(successes) => &successes.p()[column..=column],
        AnyComponent::Categorical(answers) => answers.p().nth(column).unwrap_or_default(),
        AnyComponent::Gaussian(_) | AnyComponent::StudentT(_) | AnyComponent::Mixed(_) => &[],
    }
}
