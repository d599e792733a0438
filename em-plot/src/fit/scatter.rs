//! Rows as dots that are tinted by responsibility, or as their density if they are many.

use std::collections::HashSet;

use em_core::{Result, Rows};
use em_families::Kind;

use super::plane::Plane;
use super::subject::Subject;
use super::{ENOUGH_ROWS, density};
use crate::draw::span;
use crate::{Axis, Panel, Point, Style};

/// The most dots in a panel.
pub(super) const MOST_DOTS: usize = 3000;

/// The most rows × components, or × columns, that are evaluated.
const MOST_CELLS: usize = 1 << 24;

/// The rows that are drawn.
pub(super) struct Cloud<'a> {
    subject: &'a Subject<'a>,
    dots: Vec<Dot>,
    /// The most dots that its panels have room for.
    most: usize,
    /// Whether the rows differ in weight.
    is_sized: bool,
}

pub(super) struct Dot {
    row: usize,
    /// With any missing ones filled in.
    pub cells: Vec<f64>,
    class: usize,
    style: Style,
}

impl<'a> Cloud<'a> {
    pub fn new(subject: &'a Subject<'a>, most: usize) -> Result<Self> {
        let (data, mixture) = (&subject.sample.data, subject.mixture);
        // All rows of a group decide its component.
        let enough = if mixture.has_groups() {
            usize::MAX
        } else {
            ENOUGH_ROWS.min(MOST_CELLS / mixture.k().max(data.n_columns()))
        };
        let taken = &subject.sample.shuffled[..data.n_rows().min(enough)];
        let cells: Vec<f64> = taken.iter().flat_map(|&row| data.row(row)).collect();
        let rows = Rows::row_major(&cells, data.n_columns());
        let renumber = |error: em_core::Error| error.map_row(|at| data.row_number(taken[at]));
        let (posterior, filled) = (mixture.predict_classes(rows).map_err(renumber)?, mixture.impute(rows)?);

        let (lightest, heaviest) = span(taken.iter().map(|&row| data.weight(row)));
        let is_sized = lightest < heaviest;
        let usual =
            (11.0 / (taken.len() as f64).powf(0.23)).min(4.0) * if most < MOST_DOTS { 0.6 } else { 1.0 };
        let dot = |(at, (&row, cells)): (usize, (&usize, &[f64]))| {
            let (class, chances) = (posterior.components[at], posterior.probabilities.row(at));
            let rivals = (0..chances.len()).filter(|&other| other != class);
            let lead = chances[class] - rivals.map(|other| chances[other]).fold(0.0, f64::max);
            let scale = if is_sized { (2.0 * (data.weight(row) / heaviest).sqrt()).max(0.4) } else { 1.0 };
            let style =
                subject.class_style(class).towards(Style::PALE, 1.0 - 0.85 * lead).sized(usual * scale);
            Dot { row, cells: cells.to_vec(), class, style }
        };
        let dots = taken.iter().zip(filled.chunks(data.n_columns())).enumerate().map(dot).collect();
        Ok(Self { subject, dots, most, is_sized })
    }

    fn is_dense(&self) -> bool {
        self.dots.len() > self.most
    }

    /// A density shows the shape of a class better than the ellipses of its several components would.
    fn has_ellipses(&self) -> bool {
        !self.is_dense() || self.subject.mixture.n_classes() == self.subject.mixture.k()
    }

    /// The rows that have a value in `column`.
    pub fn answered(&self, column: usize) -> impl Iterator<Item = &Dot> {
        self.dots.iter().filter(move |dot| !self.subject.sample.data.cell(dot.row, column).is_nan())
    }

    /// Adds some of its rows to `panel`, each at its place. Dots of which `is_guess` holds are hollow.
    pub fn draw<'b>(
        &self,
        panel: &mut Panel,
        rows: impl Iterator<Item = (Point, &'b Dot)>,
        is_guess: impl Fn(&Dot) -> bool,
    ) {
        if self.is_dense() {
            let rows = rows.map(|(at, dot)| (at, dot.class, self.subject.sample.data.weight(dot.row)));
            return density::draw(panel, self.subject, rows.collect(), self.most);
        }
        rows.for_each(|(at, dot)| panel.dot(at, if is_guess(dot) { dot.style.hollow() } else { dot.style }));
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
        let rows = self.dots.iter().map(|dot| (plane.place(|column| dot.cells[column]), dot));
        self.draw(&mut panel, rows, |dot| self.is_filled_in(dot, plane));
        for &j in subject.drawn.iter().filter(|_| self.has_ellipses()) {
            panel.line(plane.ellipse(subject, j), subject.style(j).towards(Style::INK, 0.45).sized(1.5));
        }
        // Past the number of colours, names tell the classes apart. On an ellipse they must not hide a small one.
        let (names, mixture, mut named) = (subject.model.class_names(), subject.mixture, HashSet::new());
        let mut heaviest = subject.drawn.clone();
        heaviest.sort_by(|&a, &b| mixture.weights()[b].total_cmp(&mixture.weights()[a]));
        heaviest.retain(|&j| mixture.n_classes() > Style::COLOURS && named.insert(mixture.class_of(j)));
        for j in heaviest {
            let top = plane.ellipse(subject, j).into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
            let place = top
                .filter(|_| self.has_ellipses())
                .unwrap_or_else(|| plane.place(|column| subject.mean(j, column)));
            panel.tag(place, &names[mixture.class_of(j)]);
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
        self.draw(&mut panel, self.dots.iter().map(|dot| (place(dot), dot)), |_| false);
        for &j in &subject.drawn {
            panel.line([0.0, most].map(|trials| (trials, subject.mean(j, 0))), subject.style(j));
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
        let is_dense = self.is_dense();
        let gappy = if is_dense { "Some rows" } else { "Hollow dots" };
        let sentences = [
            (
                planes.iter().any(Plane::is_projection),
                "The view is the plane in which the components differ most.".into(),
            ),
            (is_dense, "Darker cells hold more rows. Each has the colour of most of them.".into()),
            (
                !is_dense && self.subject.mixture.k() > 1,
                "Dots fade to grey where two colours are equally likely.".into(),
            ),
            (!planes.is_empty() && self.has_ellipses(), format!("Ellipses reach 2 {unit}.")),
            (!is_dense && self.is_sized, "Larger dots weigh more.".into()),
            (any_filled_in, format!("{gappy} have missing cells, placed at their expected values.")),
            (self.dots.len() < n, format!("These are {} random rows.", self.dots.len())),
            (outside > 0, format!("Rows beyond the axes: {outside}.")),
        ];
        sentences
            .into_iter()
            .filter_map(|(applies, text)| applies.then_some(text))
            .collect::<Vec<String>>()
            .join(" ")
    }
}
