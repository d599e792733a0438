//! Lines, markers, bars, tags and images, as plotters' elements.

use std::f64::consts::TAU;

use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::style::Marker;
use super::text::{SMALL, font, shorten, text_width};
use super::{Area, Panel, Point, Style, pixels, units};

/// How many times an axis's length a point can lie beyond it. One further out is brought nearer.
const FAR: f64 = 1e9;

/// The height of a tag, and the room on each side of its text.
const TAG_HEIGHT: f64 = 14.0;
const TAG_PADDING: f64 = 2.5;

/// Units across and down.
type Place = (i32, i32);

#[derive(Clone, Debug)]
pub(super) enum Mark {
    Line(Vec<Point>, Style),
    Dot(Point, Style),
    Block([Point; 2], Style, String),
    Tag(Point, String),
    Image { shades: Vec<f64>, side: usize, style: Style },
}

impl Mark {
    pub fn points(&mut self) -> &mut [Point] {
        match self {
            Self::Line(points, _) => points,
            Self::Block(corners, ..) => corners,
            Self::Dot(at, _) | Self::Tag(at, _) => std::slice::from_mut(at),
            Self::Image { .. } => &mut [],
        }
    }
}

/// Draws the marks of `panel` in the `area` within its axes.
pub(super) fn draw_all<B: DrawingBackend>(area: &Area<B>, panel: &Panel) -> DrawResult<(), B> {
    let (width, height) = area.dim_in_pixel();
    let share = |(x, y): Point| (panel.x.share(x).clamp(-FAR, FAR), panel.y.share(y).clamp(-FAR, FAR));
    let place = |(x, y): Point| (units(x * pixels(width)), units((1.0 - y) * pixels(height)));
    let mut tags: Vec<[Place; 2]> = Vec::new();
    for mark in &panel.marks {
        match mark {
            Mark::Line(points, style) => {
                let segments = points.windows(2).filter_map(|pair| clip(share(pair[0]), share(pair[1])));
                let segments: Vec<_> = segments.map(|ends| ends.map(place)).filter(|[a, b]| a != b).collect();
                for piece in segments.chunk_by(joins) {
                    let ends = piece.iter().map(|segment| segment[1]);
                    line(area, std::iter::once(piece[0][0]).chain(ends).collect(), *style)?;
                }
            }
            Mark::Dot(at, style) if panel.holds(*at) => marker(area, place(share(*at)), *style)?,
            Mark::Tag(at, text) if panel.holds(*at) => {
                let (x, y) = place(share(*at));
                let text = shorten(text, SMALL, pixels(width) - 2.0 * TAG_PADDING);
                let [across, up] =
                    [text_width(&text, SMALL) / 2.0 + TAG_PADDING, TAG_HEIGHT / 2.0].map(units);
                let x = x.min(width as i32 - across).max(across);
                let y = y.min(height as i32 - up).max(up);
                let [from, to] = [(x - across, y - up), (x + across, y + up)];
                if !tags.iter().any(|[a, b]| a.0 < to.0 && from.0 < b.0 && a.1 < to.1 && from.1 < b.1) {
                    area.draw(&Rectangle::new([from, to], WHITE.filled()))?;
                    let font = font(SMALL, Style::INK).pos(Pos::new(HPos::Center, VPos::Bottom));
                    area.draw_text(&text, &font, (x, to.1))?;
                    tags.push([from, to]);
                }
            }
            Mark::Dot(..) | Mark::Tag(..) => {}
            Mark::Block(corners, style, text) => {
                let [a, b] = corners.map(share).map(|(x, y)| place((x.clamp(0.0, 1.0), y.clamp(0.0, 1.0))));
                let [from, to] = [(a.0.min(b.0), a.1.min(b.1)), (a.0.max(b.0), a.1.max(b.1))];
                area.draw(&Rectangle::new([from, to], style.rgb().filled()))?;
                if !text.is_empty() && units(text_width(text, SMALL) + TAG_PADDING) <= to.0 - from.0 {
                    let font = font(SMALL, style.contrast()).pos(Pos::new(HPos::Center, VPos::Bottom));
                    area.draw_text(
                        text,
                        &font,
                        (from.0.midpoint(to.0), from.1.midpoint(to.1) + units(TAG_HEIGHT / 2.0)),
                    )?;
                }
            }
            Mark::Image { shades, side, style } => {
                let length = width.min(height);
                let square = area.clone().shrink(((width - length) / 2, 0), (length, length));
                for (cell, &shade) in square.split_evenly((*side, *side)).iter().zip(shades) {
                    // Cells overlap, or an SVG would show seams.
                    let cell = cell.margin(0, -units(1.0), 0, -units(1.0));
                    cell.fill(&Style::GRID.towards(*style, shade).rgb())?;
                }
            }
        }
    }
    Ok(())
}

/// The part of a segment in the unit square. plotters would bend the rest along the square's edge.
fn clip(from: Point, to: Point) -> Option<[Point; 2]> {
    let (mut enters, mut leaves) = (0f64, 1f64);
    for (a, b) in [(from.0, to.0), (from.1, to.1)] {
        if a != b {
            let crossings = [-a / (b - a), (1.0 - a) / (b - a)];
            enters = enters.max(crossings[0].min(crossings[1]));
            leaves = leaves.min(crossings[0].max(crossings[1]));
        } else if !(0.0..=1.0).contains(&a) {
            return None;
        }
    }
    let along = |t: f64| (from.0 * (1.0 - t) + to.0 * t, from.1 * (1.0 - t) + to.1 * t);
    (enters <= leaves).then(|| [along(enters), along(leaves)])
}

/// Whether one segment carries on from another. Where a line turns back, a PNG would lose its ink.
fn joins([a, b]: &[Place; 2], [c, d]: &[Place; 2]) -> bool {
    b == c && (b.0 - a.0) * (d.0 - c.0) + (b.1 - a.1) * (d.1 - c.1) >= 0
}

pub(super) fn line<B: DrawingBackend>(area: &Area<B>, path: Vec<Place>, style: Style) -> DrawResult<(), B> {
    match style.dash {
        Some((dash, gap)) => area.draw(&DashedPathElement::new(path, units(dash), units(gap), style.pen())),
        None => area.draw(&PathElement::new(path, style.pen())),
    }
}

pub(super) fn marker<B: DrawingBackend>(area: &Area<B>, (x, y): Place, style: Style) -> DrawResult<(), B> {
    let outline = style.sized(0.8 + style.size / 12.0).pen();
    let pen = if style.hollow { outline } else { style.rgb().filled() };
    // The reach gives each polygon about the area of the circle.
    let (sides, turn, reach) = match style.marker {
        Marker::Circle => return area.draw(&Circle::new((x, y), units(style.size), pen)),
        Marker::Cross => return area.draw(&Cross::new((x, y), units(style.size), outline)),
        Marker::Triangle => (3, 0.0, 1.45),
        Marker::Square | Marker::Swatch => (4, 0.125, 1.25),
        Marker::Diamond => (4, 0.0, 1.35),
    };
    let corner = |i: u32| {
        let (sin, cos) = (TAU * (turn + f64::from(i) / f64::from(sides))).sin_cos();
        (x + units(reach * style.size * sin), y - units(reach * style.size * cos))
    };
    let corners: Vec<_> = (0..=sides).map(corner).collect();
    if style.hollow {
        area.draw(&PathElement::new(corners, pen))
    } else {
        area.draw(&Polygon::new(corners, pen))
    }
}
