//! Marks on a pair of axes.

use super::canvas::{Anchor, Area, Canvas, shorten, text_width};
use super::{Axis, Point, Style};

/// The sizes of text, and the height of a line of it.
const TICK: u32 = 11;
const LABEL: u32 = 12;
const LINE: f64 = 16.0;

/// The most room that a name on an axis takes.
const NAME_WIDTH: f64 = 190.0;

/// Marks on a pair of axes, drawn in the order that they are added.
#[derive(Clone, Debug)]
pub struct Panel {
    title: String,
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    marks: Vec<Mark>,
}

#[derive(Clone, Debug)]
enum Mark {
    Line(Vec<Point>, Style),
    Dot(Point, Style),
    Bar { from: f64, to: f64, height: f64 },
    Tag(Point, String),
    Image { shades: Vec<f64>, side: usize, style: Style },
}

/// The room that a panel's text needs around its axes.
#[derive(Clone, Copy)]
pub(super) struct Margins {
    pub left: f64,
    pub top: f64,
    pub bottom: f64,
}

fn tick_count(pixels: f64, each: f64) -> usize {
    ((pixels / each) as usize).clamp(3, 8)
}

impl Panel {
    /// An empty panel.
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { title: String::new(), x, y, marks: Vec::new() }
    }

    /// A square image with no axes, row by row from the top, whose `shades` run from 0 (blank) to 1.
    pub fn image(shades: &[f64], style: Style) -> Self {
        let (axis, side) = (Axis::new("", 0.0, 1.0).unmarked(), shades.len().isqrt());
        let image = Mark::Image { shades: shades[..side * side].to_vec(), side, style };
        Self { marks: vec![image], ..Self::new(axis.clone(), axis) }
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
        if self.holds(at) {
            self.marks.push(Mark::Dot(at, style));
        }
    }

    /// Adds a line with a marker at each point.
    pub fn dotted_line(&mut self, points: &[Point], style: Style) {
        self.line(points.iter().copied(), style.sized(1.4));
        points.iter().for_each(|&point| self.dot(point, style.sized(3.0)));
    }

    /// Adds a short text on a white ground, if it lies within the axes and covers no earlier one.
    pub fn tag(&mut self, at: Point, text: impl Into<String>) {
        if self.holds(at) {
            self.marks.push(Mark::Tag(at, text.into()));
        }
    }

    pub(crate) fn bar(&mut self, from: f64, to: f64, height: f64) {
        if height > 0.0 {
            self.marks.push(Mark::Bar { from, to, height });
        }
    }

    pub(crate) fn holds(&self, (x, y): Point) -> bool {
        self.x.holds(x) && self.y.holds(y)
    }

    pub(super) fn margins(&self, height: f64) -> Margins {
        let lines = |text: &str| if text.is_empty() { 0.0 } else { LINE };
        let (x, y) = (self.x.scale(3), self.y.scale(tick_count(height, 45.0)));
        let widest = y.ticks.iter().map(|tick| text_width(&tick.1, TICK).min(NAME_WIDTH) + 9.0);
        let numbers = if x.ticks.is_empty() { 0.0 } else { 20.0 };
        Margins {
            left: if self.y.bare {
                0.0
            } else {
                lines(&self.y.label) + lines(&y.unit) + widest.fold(0.0, f64::max)
            },
            top: 1.4 * lines(&self.title),
            bottom: if self.x.bare { 0.0 } else { numbers + lines(&self.x.label) + lines(&x.unit) },
        }
    }

    /// Where a point falls. One far outside is brought nearer, so that a line to it is quick to draw.
    fn place(&self, area: Area, (x, y): Point) -> Point {
        let (across, up) = (self.x.share(x).clamp(-9.0, 10.0), self.y.share(y).clamp(-9.0, 10.0));
        (area.left + across * area.width, area.top + (1.0 - up) * area.height)
    }

    /// Draws the marks in `area`, and the text in the margins, of which the left is `indent` wide.
    pub(super) fn draw(&self, canvas: &mut Canvas, area: Area, indent: f64) {
        let (title, centre) = (shorten(&self.title, LABEL, area.width + 12.0), area.left + area.width / 2.0);
        canvas.text(&title, (centre, area.top - 12.0), LABEL, Anchor::Middle, Style::INK);
        self.draw_x_axis(canvas, area);
        self.draw_y_axis(canvas, area, indent);
        let mut tags = Vec::new();
        canvas.clipped(area, |canvas| {
            self.marks.iter().for_each(|mark| self.draw_mark(canvas, area, mark, &mut tags));
        });
        if !matches!(self.marks[..], [Mark::Image { .. }]) {
            let (right, bottom) = (area.left + area.width, area.top + area.height);
            canvas.line(
                vec![(area.left, area.top), (area.left, bottom), (right, bottom)],
                Style::MUTED.sized(1.0),
            );
        }
    }

    fn draw_x_axis(&self, canvas: &mut Canvas, area: Area) {
        let (scale, bottom) = (self.x.scale(tick_count(area.width, 70.0)), area.top + area.height);
        let widest = scale.ticks.iter().map(|tick| text_width(&tick.1, TICK) + 6.0).fold(1.0, f64::max);
        let pitch =
            scale.ticks.get(1).map_or(1.0, |next| self.x.share(next.0) - self.x.share(scale.ticks[0].0));
        let stride = (widest / (pitch * area.width).abs()).ceil().max(1.0) as usize;
        for (value, text) in scale.ticks.iter().step_by(stride) {
            let (x, half) = (area.left + self.x.share(*value) * area.width, text_width(text, TICK) / 2.0);
            canvas.line(vec![(x, area.top), (x, bottom)], Style::GRID);
            if !self.x.bare && x - half >= area.left - 8.0 && x + half <= area.left + area.width + 8.0 {
                canvas.line(vec![(x, bottom), (x, bottom + 3.0)], Style::MUTED.sized(1.0));
                canvas.text(text, (x, bottom + 12.0), TICK, Anchor::Middle, Style::MUTED);
            }
        }
        if !self.x.bare {
            let (label, centre) = (shorten(&self.x.label, LABEL, area.width), area.left + area.width / 2.0);
            canvas.text(&label, (centre, bottom + 28.0), LABEL, Anchor::Middle, Style::INK);
            canvas.text(&scale.unit, (centre, bottom + 28.0 + LINE), TICK - 1, Anchor::Middle, Style::MUTED);
        }
    }

    fn draw_y_axis(&self, canvas: &mut Canvas, area: Area, indent: f64) {
        let scale = self.y.scale(tick_count(area.height, 45.0));
        for (value, text) in &scale.ticks {
            let y = area.top + (1.0 - self.y.share(*value)) * area.height;
            canvas.line(vec![(area.left, y), (area.left + area.width, y)], Style::GRID);
            if !self.y.bare {
                canvas.text(
                    &shorten(text, TICK, NAME_WIDTH),
                    (area.left - 6.0, y),
                    TICK,
                    Anchor::End,
                    Style::MUTED,
                );
            }
        }
        if !self.y.bare {
            let (x, middle) = (area.left - indent + 6.0, area.top + area.height / 2.0);
            canvas.upright_text(&shorten(&self.y.label, LABEL, area.height), (x, middle), LABEL, Style::INK);
            canvas.upright_text(&scale.unit, (x + LINE, middle), TICK - 1, Style::MUTED);
        }
    }

    fn draw_mark(&self, canvas: &mut Canvas, area: Area, mark: &Mark, tags: &mut Vec<Area>) {
        let place = |point| self.place(area, point);
        match mark {
            Mark::Line(points, style) => canvas.line(points.iter().copied().map(place).collect(), *style),
            Mark::Dot(at, style) => canvas.marker(place(*at), *style),
            Mark::Bar { from, to, height } => {
                let ((left, top), (right, bottom)) = (place((*from, *height)), place((*to, 0.0)));
                let gap = (0.06 * (right - left)).min(2.0);
                let bar =
                    Area { left: left + gap, top, width: right - left - 2.0 * gap, height: bottom - top };
                canvas.fill(bar, Style::PALE);
            }
            Mark::Tag(at, text) => {
                let ((x, y), text) = (place(*at), shorten(text, TICK, area.width - 6.0));
                let (width, height) = (text_width(&text, TICK) + 5.0, 14.0);
                let left = (x - width / 2.0).min(area.left + area.width - width).max(area.left);
                let top = (y - height / 2.0).min(area.top + area.height - height).max(area.top);
                let covers = |old: &Area| {
                    (old.top - top).abs() < height && old.left < left + width && left < old.left + old.width
                };
                if !tags.iter().any(covers) {
                    let tag = Area { left, top, width, height };
                    canvas.fill(tag, Style::PAPER);
                    canvas.text(
                        &text,
                        (left + width / 2.0, top + height / 2.0),
                        TICK,
                        Anchor::Middle,
                        Style::INK,
                    );
                    tags.push(tag);
                }
            }
            Mark::Image { shades, side, style } => {
                let cell = (area.width.min(area.height) / *side as f64).floor();
                let left = (area.left + (area.width - cell * *side as f64) / 2.0).round();
                for (at, &shade) in shades.iter().enumerate() {
                    let (left, top) =
                        (left + (at % side) as f64 * cell, area.top.ceil() + (at / side) as f64 * cell);
                    canvas.fill(
                        Area { left, top, width: cell, height: cell },
                        Style::GRID.towards(*style, shade),
                    );
                }
            }
        }
    }
}
