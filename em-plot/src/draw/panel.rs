//! Marks on a pair of axes.

use super::mark::Mark;
use super::{Axis, Point, Style};

/// The share of a bar's width that is left blank on each side.
const BAR_GAP: f64 = 0.06;

/// Marks on a pair of axes, drawn in the order that they are added.
#[derive(Clone, Debug)]
pub struct Panel {
    pub(super) title: String,
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    pub(super) marks: Vec<Mark>,
    /// The least room for the names of its y axis, which lines it up with others.
    pub(crate) indent: Option<f64>,
}

impl Panel {
    /// An empty panel.
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { title: String::new(), x, y, marks: Vec::new(), indent: None }
    }

    /// A square image with no axes, row by row from the top, whose `shades` run from 0 (blank) to 1.
    pub fn image(shades: &[f64], style: Style) -> Self {
        let (axis, side) = (Axis::new("", 0.0, 1.0).unmarked(), shades.len().isqrt());
        let image = Mark::Image { shades: shades[..side * side].to_vec(), side, style };
        Self { marks: vec![image], ..Self::new(axis.clone(), axis) }.with_axis_text(false, false)
    }

    /// With a title above it.
    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// With other axes, such as those of a neighbour.
    pub fn with_axes(self, x: Axis, y: Axis) -> Self {
        Self { x, y, ..self }
    }

    /// With the text of the x axis, and of the y axis, only where asked for.
    pub fn with_axis_text(mut self, x: bool, y: bool) -> Self {
        (self.x.bare, self.y.bare) = (!x, !y);
        self
    }

    /// Adds a line through `points`, with a gap at any that is not finite.
    pub fn line(&mut self, points: impl IntoIterator<Item = Point>, style: Style) {
        let points: Vec<Point> = points.into_iter().collect();
        let pieces = points.split(|(x, y)| !(x + y).is_finite()).filter(|piece| piece.len() > 1);
        self.marks.extend(pieces.map(|piece| Mark::Line(piece.to_vec(), style)));
    }

    /// Adds a marker, if it lies within the axes.
    pub fn dot(&mut self, at: Point, style: Style) {
        self.marks.push(Mark::Dot(at, style));
    }

    /// Adds a line with a marker at each point.
    pub fn dotted_line(&mut self, points: &[Point], style: Style) {
        self.line(points.iter().copied(), style.sized(1.4));
        points.iter().for_each(|&point| self.dot(point, style.sized(3.0)));
    }

    /// Adds a short text on a white ground, if it lies within the axes and covers no earlier one.
    pub fn tag(&mut self, at: Point, text: impl Into<String>) {
        self.marks.push(Mark::Tag(at, text.into()));
    }

    /// Adds a bar of a histogram.
    pub(crate) fn bar(&mut self, from: f64, to: f64, height: f64) {
        let gap = BAR_GAP * (to - from);
        if height > 0.0 {
            self.block([(from + gap, height), (to - gap, 0.0)], Style::PALE, "");
        }
    }

    /// Fills a rectangle, and writes `text` in it if that fits.
    pub(crate) fn block(&mut self, corners: [Point; 2], style: Style, text: impl Into<String>) {
        self.marks.push(Mark::Block(corners, style, text.into()));
    }

    /// With x upright and y along the bottom.
    pub(crate) fn transposed(mut self) -> Self {
        self.marks.iter_mut().flat_map(Mark::points).for_each(|point| *point = (point.1, point.0));
        Self { x: self.y.turned(), y: self.x.turned(), ..self }
    }

    pub(super) fn holds(&self, (x, y): Point) -> bool {
        self.x.holds(x) && self.y.holds(y)
    }
}
