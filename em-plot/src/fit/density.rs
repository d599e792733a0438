//! Many rows, counted in a grid of cells.

use std::collections::BTreeMap;

use super::subject::{Subject, finest_step};
use crate::{Axis, Panel, Point, Style};

/// The cells of a panel, for each dot that it has room for.
const CELLS_PER_DOT: f64 = 1.5;

/// How far from white the colours of the emptiest and the fullest cells are.
const DEPTH: [f64; 2] = [0.22, 1.0];

/// Cells along one axis.
struct Ruler {
    start: f64,
    width: f64,
}

impl Ruler {
    /// About so many. Each spans a whole number of the steps of the `values`, or rounded data would come in stripes.
    fn new(axis: &Axis, values: impl Iterator<Item = f64> + Clone, count: f64) -> Self {
        let (low, high) = axis.ends();
        let first = values.clone().fold(f64::INFINITY, f64::min);
        let step = finest_step(values, high - low).min((high - low) / 12.0);
        Self { start: first - step / 2.0, width: step * ((high - low) / count / step).round().max(1.0) }
    }

    fn cell(&self, value: f64) -> usize {
        ((value - self.start) / self.width) as usize
    }

    fn edge(&self, cell: usize) -> f64 {
        self.start + cell as f64 * self.width
    }
}

/// Adds `rows`, each with its place, class and weight, to a panel that has room for so many `dots`.
pub(super) fn draw(panel: &mut Panel, subject: &Subject, mut rows: Vec<(Point, usize, f64)>, dots: usize) {
    rows.retain(|&((x, y), ..)| panel.x.holds(x) && panel.y.holds(y));
    let side = (CELLS_PER_DOT * dots as f64).sqrt();
    let across = Ruler::new(&panel.x, rows.iter().map(|row| row.0.0), side);
    let up = Ruler::new(&panel.y, rows.iter().map(|row| row.0.1), side);
    let mut cells: BTreeMap<_, BTreeMap<usize, f64>> = BTreeMap::new();
    for ((x, y), class, weight) in rows {
        *cells.entry((across.cell(x), up.cell(y))).or_default().entry(class).or_default() += weight;
    }
    let (least, most) = crate::draw::span(cells.values().map(|classes| classes.values().sum()));
    for ((x, y), classes) in cells {
        let Some((&class, _)) = classes.iter().max_by(|a, b| a.1.total_cmp(b.1)) else { continue };
        let fullness = (classes.values().sum::<f64>() / least).ln() / (most / least).ln().max(1.0);
        let style =
            Style::WHITE.towards(subject.class_style(class), DEPTH[0] + (DEPTH[1] - DEPTH[0]) * fullness);
        panel.block([(across.edge(x), up.edge(y)), (across.edge(x + 1), up.edge(y + 1))], style, "");
    }
}
