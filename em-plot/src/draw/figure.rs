//! The page: headings, keys, grids of panels and notes, from top to bottom.

use em_core::{Error, Result};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::chart::Margins;
use super::text::{LINE, SMALL, font, shorten, text_width};
use super::{Area, Format, Panel, Style, format, mark, units};

/// The width of the page, its border, and the room beside and above a panel.
const WIDTH: f64 = 760.0;
const BORDER: f64 = 16.0;
const GAP: f64 = 18.0;
const SPACE: f64 = 12.0;
const ROOM: f64 = WIDTH - 2.0 * BORDER;

/// The size of a heading, and the characters in a line of a note.
const HEADING: u32 = 15;
const NOTE_COLUMNS: usize = 116;

/// The length of a key's line, and the most room that its text takes.
const KEY_LINE: f64 = 26.0;
const KEY_TEXT: f64 = 260.0;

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
    /// Each with its height.
    rows: Vec<(f64, Row)>,
}

#[derive(Clone, Debug)]
enum Row {
    Text(String, u32, Style),
    /// Each with its left edge.
    Keys(Vec<(f64, Style, String)>),
    Panels {
        width: f64,
        panels: Vec<(Panel, Margins)>,
    },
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
        let indent = |column: usize| {
            let panels = rows.iter().filter_map(|row| row.get(column));
            panels.map(|panel| panel.margins(height).left).fold(0.0, f64::max)
        };
        let indents: Vec<f64> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(indent).collect();
        let width = (ROOM + GAP - indents.iter().sum::<f64>()) / indents.len() as f64 - GAP;
        for row in rows.into_iter().filter(|row| !row.is_empty()) {
            let top = row.iter().map(|panel| panel.margins(height).top).fold(0.0, f64::max) + SPACE;
            let bottom = row.iter().map(|panel| panel.margins(height).bottom).fold(0.0, f64::max);
            let panels = row.into_iter().zip(indents.iter().map(|&left| Margins { left, top, bottom }));
            let row = Row::Panels { width: width.max(1.0), panels: panels.collect() };
            self.rows.push((top + height.max(1.0) + bottom, row));
        }
        self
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
        let height = self.rows.iter().map(|row| row.0.ceil()).sum::<f64>() + BORDER;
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
        for (height, row) in &self.rows {
            let (area, below) = rest.split_vertically(units(height.ceil()));
            row.draw(area)?;
            rest = below;
        }
        page.present()
    }
}

impl Row {
    fn draw<B: DrawingBackend>(&self, mut area: Area<B>) -> DrawResult<(), B> {
        let bottom = area.dim_in_pixel().1 as i32;
        let font = |size, style| font(size, style).pos(Pos::new(HPos::Left, VPos::Bottom));
        match self {
            Self::Text(text, size, style) => {
                area.draw_text(&shorten(text, *size, ROOM), &font(*size, *style), (0, bottom))?;
            }
            Self::Keys(keys) => {
                let middle = bottom - units(0.65 * f64::from(SMALL));
                for (left, style, text) in keys {
                    let [start, centre, end, after] =
                        [0.0, 0.5, 1.0, 1.2].map(|by| units(left + by * KEY_LINE));
                    if !style.hollow {
                        mark::line(&area, vec![(start, middle), (end, middle)], style.sized(1.6))?;
                    }
                    mark::marker(&area, (centre, middle), style.sized(style.size.max(3.5)))?;
                    area.draw_text(text, &font(SMALL, Style::INK), (after, bottom))?;
                }
            }
            Self::Panels { width, panels } => {
                for (panel, margins) in panels {
                    let (own, rest) = area.split_horizontally(units(margins.left + width));
                    panel.draw(&own, *margins)?;
                    area = rest.margin(0, 0, units(GAP), 0);
                }
            }
        }
        Ok(())
    }
}
