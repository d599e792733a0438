//! The page: headings, keys, grids of panels and notes, from top to bottom.

use em_core::{Error, Result};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::chart::Margins;
use super::style::Marker;
use super::text::{LINE, SMALL, font, shorten, text_width};
use super::{Area, Format, Panel, Style, format, mark, units};

/// The width of the page, its border, and the room beside and above a panel.
const WIDTH: f64 = 760.0;
const BORDER: f64 = 16.0;
const GAP: f64 = 18.0;
const SPACE: f64 = 12.0;
pub(crate) const ROOM: f64 = WIDTH - 2.0 * BORDER;

/// The greatest height, at which a PNG takes 700 MB to draw.
const TALLEST: f64 = 20_000.0;

/// The size of a heading, and the characters in a line of a note.
const HEADING: u32 = 15;
const NOTE_COLUMNS: usize = 116;

/// The length of a key's line, and the most room that its text takes.
const KEY_LINE: f64 = 26.0;
const KEY_TEXT: f64 = 400.0;

/// A page, filled from the top. Keys and notes have lines of their own, so they never cover data.
///
/// ```
/// use em_plot::{Axis, Figure, Format, Panel, Style};
///
/// let mut panel = Panel::new(Axis::new("x", 0.0, 4.0).whole(), Axis::new("y", 0.0, 10.0));
/// panel.dotted_line(&[(1.0, 1.0), (2.0, 4.0), (3.0, 9.0)], Style::series(0));
/// let figure = Figure::default().heading("Squares").row(200.0, [panel]);
/// assert!(figure.render(Format::Svg)?.starts_with(b"<svg"));
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Figure {
    /// Each with its height, which for panels is that of their axes.
    rows: Vec<(f64, Row)>,
}

#[derive(Clone, Debug)]
enum Row {
    Text(String, u32, Style),
    /// Each with its left edge.
    Keys(Vec<(f64, Style, String)>),
    Grid(Vec<Vec<Panel>>),
}

/// Panels side by side, each as wide as the others within its margins.
struct Strip<'a> {
    width: f64,
    height: f64,
    panels: Vec<(&'a Panel, Margins)>,
}

/// The strips of a grid whose axes are `height` high and line up.
fn strips(rows: &[Vec<Panel>], height: f64) -> impl Iterator<Item = Strip<'_>> {
    let indent = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|panel| panel.left(height)).fold(0.0, f64::max)
    };
    let indents: Vec<f64> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(indent).collect();
    let width = ((ROOM + GAP - indents.iter().sum::<f64>()) / indents.len() as f64 - GAP).max(1.0);
    rows.iter().filter(|row| !row.is_empty()).map(move |row| {
        let top = row.iter().map(Panel::top).fold(0.0, f64::max) + SPACE;
        let bottom = row.iter().map(|panel| panel.bottom(width)).fold(0.0, f64::max);
        let panels = row.iter().zip(indents.iter().map(|&left| Margins { left, top, bottom })).collect();
        Strip { width, height: (top + height + bottom).ceil(), panels }
    })
}

impl Figure {
    /// Adds a heading.
    pub fn heading(mut self, text: impl Into<String>) -> Self {
        self.rows.push((2.0 * LINE, Row::Text(text.into(), HEADING, Style::INK)));
        self
    }

    /// Adds what each style stands for.
    pub fn keys(mut self, keys: impl IntoIterator<Item = (Style, impl Into<String>)>) -> Self {
        let mut left = ROOM;
        for (style, text) in keys {
            let text = shorten(&text.into(), SMALL, KEY_TEXT);
            let width = KEY_LINE + text_width(&text, SMALL) + GAP;
            if left + width > ROOM {
                self.rows.push((GAP, Row::Keys(Vec::new())));
                left = 0.0;
            }
            if let Some((_, Row::Keys(line))) = self.rows.last_mut() {
                line.push((left, style, text));
            }
            left += width;
        }
        self
    }

    /// Adds panels side by side, with axes `height` pixels high. The page is 760 wide.
    pub fn row(self, height: f64, panels: impl IntoIterator<Item = Panel>) -> Self {
        self.grid(height, vec![panels.into_iter().collect()])
    }

    /// Adds rows of panels whose axes line up.
    pub fn grid(mut self, height: f64, rows: Vec<Vec<Panel>>) -> Self {
        if rows.iter().any(|row| !row.is_empty()) {
            self.rows.push((height.max(1.0), Row::Grid(rows)));
        }
        self
    }

    /// Adds a little blank space.
    pub(crate) fn gap(mut self) -> Self {
        self.rows.push((SPACE, Row::Keys(Vec::new())));
        self
    }

    /// Adds another figure below.
    pub(crate) fn above(mut self, other: Self) -> Self {
        self.rows.extend(other.rows);
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// With its panels this `share` of their height, but for those that list names.
    pub(crate) fn squeezed(mut self, share: f64) -> Self {
        for (height, row) in &mut self.rows {
            if matches!(row, Row::Grid(rows) if rows.iter().flatten().all(|panel| panel.y.names().is_empty()))
            {
                *height *= share;
            }
        }
        self
    }

    /// The height of the page, in pixels.
    pub fn height(&self) -> f64 {
        let height = |(height, row): &(f64, Row)| match row {
            Row::Grid(rows) => strips(rows, *height).map(|strip| strip.height).sum(),
            _ => *height,
        };
        self.rows.iter().map(height).sum::<f64>() + BORDER
    }

    /// Adds a paragraph of small print.
    pub fn note(mut self, text: impl Into<String>) -> Self {
        let text = text.into();
        for line in textwrap::wrap(&text, NOTE_COLUMNS).into_iter().filter(|line| !line.is_empty()) {
            self.rows.push((GAP, Row::Text(line.into(), SMALL, Style::MUTED)));
        }
        self
    }

    /// The bytes of the file.
    pub fn render(&self, format: Format) -> Result<Vec<u8>> {
        let height = self.height();
        if height > TALLEST {
            let what = format!("a figure of {height:.0} pixels is over the limit of {TALLEST}");
            return Err(Error::unsupported(what, "draw fewer columns or panels"));
        }
        let size = (units(WIDTH) as u32, units(height) as u32);
        let bytes = match format {
            Format::Svg => format::svg(self, size),
            Format::Png => format::png(self, size),
        };
        bytes.map_err(Error::Source)
    }

    pub(super) fn draw<B: DrawingBackend>(&self, page: Area<B>) -> DrawResult<(), B> {
        page.fill(&WHITE)?;
        let mut rest = page.margin(units(BORDER / 4.0), 0, units(BORDER), 0);
        let mut next = |height: f64| {
            let (area, below) = rest.split_vertically(units(height));
            rest = below;
            area
        };
        for (height, row) in &self.rows {
            match row {
                Row::Text(text, size, style) => {
                    write(&next(*height), 0, &shorten(text, *size, ROOM), *size, *style)?
                }
                Row::Keys(keys) => draw_keys(&next(*height), keys)?,
                Row::Grid(rows) => {
                    strips(rows, *height).try_for_each(|strip| strip.draw(next(strip.height)))?
                }
            }
        }
        page.present()
    }
}

/// Writes along the bottom of `area`.
fn write<B: DrawingBackend>(
    area: &Area<B>,
    left: i32,
    text: &str,
    size: u32,
    style: Style,
) -> DrawResult<(), B> {
    let font = font(size, style).pos(Pos::new(HPos::Left, VPos::Bottom));
    area.draw_text(text, &font, (left, area.dim_in_pixel().1 as i32))
}

fn draw_keys<B: DrawingBackend>(area: &Area<B>, keys: &[(f64, Style, String)]) -> DrawResult<(), B> {
    let middle = area.dim_in_pixel().1 as i32 - units(0.65 * f64::from(SMALL));
    for (left, style, text) in keys {
        let [start, centre, end, after] = [0.0, 0.5, 1.0, 1.2].map(|by| units(left + by * KEY_LINE));
        if !style.hollow && style.marker != Marker::Swatch {
            mark::line(area, vec![(start, middle), (end, middle)], style.sized(1.6))?;
        }
        mark::marker(area, (centre, middle), style.sized(style.size.max(3.5)))?;
        write(area, after, text, SMALL, Style::INK)?;
    }
    Ok(())
}

impl Strip<'_> {
    fn draw<B: DrawingBackend>(&self, mut area: Area<B>) -> DrawResult<(), B> {
        for (panel, margins) in &self.panels {
            let (own, rest) = area.split_horizontally(units(margins.left + self.width));
            panel.draw(&own, *margins)?;
            area = rest.margin(0, 0, units(GAP), 0);
        }
        Ok(())
    }
}
