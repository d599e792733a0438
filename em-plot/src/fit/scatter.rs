//! Rows as dots, tinted by responsibility.

use std::collections::HashSet;

use em_core::{Result, Rows};
use em_families::Kind;

use super::plane::Plane;
use super::subject::Subject;
use crate::draw::span;
use crate::{Axis, Panel, Style};

/// The most dots in a panel.
pub(super) const MOST_DOTS: usize = 3000;

/// The rows that are drawn.
pub(super) struct Cloud<'a> {
    subject: &'a Subject<'a>,
    dots: Vec<Dot>,
    /// Whether a dot's area follows its row's weight. In a sample, its chance of being drawn does.
    is_sized: bool,
}

struct Dot {
    row: usize,
    /// With any missing ones filled in.
    cells: Vec<f64>,
    style: Style,
    radius: f64,
}

impl<'a> Cloud<'a> {
    pub fn new(subject: &'a Subject<'a>, most: usize) -> Result<Self> {
        let (data, mixture, picked) = (&subject.sample.data, subject.mixture, &subject.sample.picked);
        let picked = &picked[..most.min(picked.len())];
        // All rows of a group decide its component.
        let is_picked: HashSet<&usize> = picked.iter().collect();
        let others = (0..data.n_rows()).filter(|row| mixture.has_groups() && !is_picked.contains(row));
        let scored: Vec<usize> = picked.iter().copied().chain(others).collect();
        let cells: Vec<f64> = scored.iter().flat_map(|&row| data.row(row)).collect();
        let rows = Rows::row_major(&cells, data.n_columns());
        let renumber = |error: em_core::Error| error.map_row(|at| data.row_number(scored[at]));
        let (posterior, filled) = (mixture.predict_all(rows).map_err(renumber)?, mixture.impute(rows)?);

        let (lightest, heaviest) = span(picked.iter().map(|&row| data.weight(row)));
        let is_sized = lightest < heaviest && picked.len() == data.n_rows();
        let usual =
            (11.0 / (picked.len() as f64).powf(0.23)).min(4.0) * if most < MOST_DOTS { 0.6 } else { 1.0 };
        let dot = |(at, (&row, cells)): (usize, (&usize, &[f64]))| {
            let (j, chances) = (posterior.components[at], posterior.probabilities.row(at));
            let rival = (0..chances.len())
                .filter(|&other| other != j)
                .map(|other| chances[other])
                .fold(0.0, f64::max);
            let own = if j < mixture.k() { Style::series(j) } else { Style::NOISE };
            let scale = if is_sized { (2.0 * (data.weight(row) / heaviest).sqrt()).max(0.4) } else { 1.0 };
            let style = own.towards(Style::PALE, 0.15 + 0.85 * (1.0 - (chances[j] - rival)));
            Dot { row, cells: cells.to_vec(), style, radius: usual * scale }
        };
        let dots = picked.iter().zip(filled.chunks(data.n_columns())).enumerate().map(dot).collect();
        Ok(Self { subject, dots, is_sized })
    }

    /// The cells and the style of each dot that has a value in `column`.
    pub fn answered(&self, column: usize) -> impl Iterator<Item = (&[f64], Style)> {
        let dots =
            self.dots.iter().filter(move |dot| !self.subject.sample.data.cell(dot.row, column).is_nan());
        dots.map(|dot| (&dot.cells[..], dot.style.sized(dot.radius)))
    }

    fn is_filled_in(&self, dot: &Dot, plane: &Plane) -> bool {
        plane
            .x
            .columns()
            .chain(plane.y.columns())
            .any(|column| self.subject.sample.data.cell(dot.row, column).is_nan())
    }

    pub fn panel(&self, plane: &Plane) -> Panel {
        let (subject, mut panel) = (self.subject, Panel::new(plane.x.axis.clone(), plane.y.axis.clone()));
        for dot in &self.dots {
            let style = if self.is_filled_in(dot, plane) { dot.style.hollow() } else { dot.style };
            panel.dot(plane.place(|column| dot.cells[column]), style.sized(dot.radius));
        }
        for &j in &subject.drawn {
            panel.line(plane.ellipse(subject, j), Style::series(j).towards(Style::INK, 0.45).sized(1.5));
        }
        // Past the number of colours, numbers tell the components apart. They must not hide a small one.
        for &j in subject.drawn.iter().filter(|_| subject.mixture.k() > Style::COLOURS) {
            if let Some(top) = plane.ellipse(subject, j).into_iter().max_by(|a, b| a.1.total_cmp(&b.1)) {
                panel.tag(top, j.to_string());
            }
        }
        panel
    }

    /// One binomial column: each row's share of successes against its trials.
    pub fn funnel(&self) -> Panel {
        let (subject, names) = (self.subject, self.subject.model.row_names());
        let place = |dot: &Dot| (dot.cells[1], dot.cells[0] / dot.cells[1]);
        let most = span(self.dots.iter().map(|dot| place(dot).0)).1;
        let shares =
            self.dots.iter().map(|dot| place(dot).1).chain(subject.drawn.iter().map(|&j| subject.mean(j, 0)));
        let x = Axis::around(&names[1], [0.0, most]).whole();
        let mut panel = Panel::new(x, Axis::around(names[..2].join(" / "), shares));
        self.dots.iter().for_each(|dot| panel.dot(place(dot), dot.style.sized(dot.radius)));
        for &j in &subject.drawn {
            panel.line([0.0, most].map(|trials| (trials, subject.mean(j, 0))), Style::series(j));
        }
        panel
    }

    /// How to read the panels of these planes, and what they leave out.
    pub fn note(&self, planes: &[Plane]) -> String {
        let (n, spec) = (self.subject.sample.data.n_rows(), &self.subject.model.spec);
        let is_outside = |dot: &&Dot| {
            planes.iter().any(|plane| {
                let (x, y) = plane.place(|column| dot.cells[column]);
                !(plane.x.axis.holds(x) && plane.y.axis.holds(y))
            })
        };
        let outside = self.dots.iter().filter(is_outside).count();
        let any_filled_in =
            self.dots.iter().any(|dot| planes.iter().any(|plane| self.is_filled_in(dot, plane)));
        let unit = if spec.uses(Kind::StudentT) { "scale units" } else { "standard deviations" };
        let sentences = [
            (
                planes.iter().any(Plane::is_projection),
                "The view is the plane in which the components differ most.".into(),
            ),
            (
                self.subject.mixture.k() > 1,
                "Dots fade to grey where two components are equally likely.".into(),
            ),
            (!planes.is_empty(), format!("Ellipses reach 2 {unit}.")),
            (self.is_sized, "Larger dots weigh more.".into()),
            (any_filled_in, "Hollow dots have missing cells, placed at their expected values.".into()),
            (self.dots.len() < n, format!("The dots are {} random rows.", self.dots.len())),
            (outside > 0, format!("Dots beyond the axes: {outside}.")),
        ];
        sentences
            .into_iter()
            .filter_map(|(applies, text)| applies.then_some(text))
            .collect::<Vec<String>>()
            .join(" ")
    }
}
