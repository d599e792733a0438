//! The page: headings, keys, grids of panels and notes, from top to bottom.

use em_core::Result;
use kuva::render::render_utils::wrap_text;

use super::canvas::{Anchor, Area, Canvas, shorten, text_width};
use super::{Format, Panel, Style};

/// The width of the page, its border, and the space between panels.
const WIDTH: f64 = 760.0;
const BORDER: f64 = 16.0;
const GAP: f64 = 18.0;
const ROOM: f64 = WIDTH - 2.0 * BORDER;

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
    blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
enum Block {
    Heading(String),
    Keys(Vec<(Style, String)>),
    Grid { height: f64, rows: Vec<Vec<Panel>> },
    Note(String),
}

impl Figure {
    fn with(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }

    /// Adds a heading.
    pub fn heading(self, text: impl Into<String>) -> Self {
        self.with(Block::Heading(text.into()))
    }

    /// Adds what each style stands for.
    pub fn keys(self, keys: impl IntoIterator<Item = (Style, impl Into<String>)>) -> Self {
        self.with(Block::Keys(keys.into_iter().map(|(style, text)| (style, text.into())).collect()))
    }

    /// Adds panels side by side, with axes `height` pixels high. The page is 760 wide.
    pub fn row(self, height: f64, panels: impl IntoIterator<Item = Panel>) -> Self {
        self.grid(height, vec![panels.into_iter().collect()])
    }

    /// Adds rows of panels whose axes line up.
    pub fn grid(self, height: f64, rows: Vec<Vec<Panel>>) -> Self {
        self.with(Block::Grid { height, rows })
    }

    /// Adds a paragraph of small print.
    pub fn note(self, text: impl Into<String>) -> Self {
        self.with(Block::Note(text.into()))
    }

    /// The bytes of the file.
    pub fn render(&self, format: Format) -> Result<Vec<u8>> {
        let mut page = Page { canvas: Canvas::new(WIDTH), top: 4.0 };
        for block in &self.blocks {
            match block {
                Block::Heading(text) => page.text(text, 15, 34.0, Style::INK),
                Block::Keys(keys) => page.keys(keys),
                Block::Grid { height, rows } => page.grid(*height, rows),
                Block::Note(text) => page.note(text),
            }
        }
        page.canvas.finish(page.top + 10.0, format)
    }
}

/// A canvas that is filled down to `top`.
struct Page {
    canvas: Canvas,
    top: f64,
}

impl Page {
    fn text(&mut self, text: &str, size: u32, height: f64, style: Style) {
        let at = (BORDER, self.top + 0.6 * height);
        self.canvas.text(&shorten(text, size, ROOM), at, size, Anchor::Start, style);
        self.top += height;
    }

    fn note(&mut self, text: &str) {
        if !text.is_empty() {
            wrap_text(text, 116).iter().for_each(|line| self.text(line, 11, 16.0, Style::MUTED));
            self.top += 6.0;
        }
    }

    fn keys(&mut self, keys: &[(Style, String)]) {
        let mut left = WIDTH;
        for (style, text) in keys {
            let text = shorten(text, 11, 260.0);
            let width = 31.0 + text_width(&text, 11);
            if left + width > WIDTH - BORDER {
                (left, self.top) = (BORDER, self.top + 18.0);
            }
            let y = self.top - 8.0;
            if !style.hollow {
                self.canvas.line(vec![(left, y), (left + 26.0, y)], style.sized(1.6));
            }
            self.canvas.marker((left + 13.0, y), style.sized(style.size.max(3.5)));
            self.canvas.text(&text, (left + 31.0, y), 11, Anchor::Start, Style::INK);
            left += width + 14.0;
        }
    }

    fn grid(&mut self, height: f64, rows: &[Vec<Panel>]) {
        let indent = |column: usize| {
            let panels = rows.iter().filter_map(|row| row.get(column));
            panels.map(|panel| panel.margins(height).left).fold(0.0, f64::max)
        };
        let indents: Vec<f64> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(indent).collect();
        let width = (ROOM + GAP - indents.iter().sum::<f64>()) / indents.len() as f64 - GAP;
        for row in rows.iter().filter(|row| !row.is_empty()) {
            let margins = row.iter().map(|panel| panel.margins(height));
            let (above, below) =
                margins.fold((0.0, 0.0), |most, own| (own.top.max(most.0), own.bottom.max(most.1)));
            let (mut left, top) = (BORDER, (self.top + 10.0 + above).round());
            for (panel, &indent) in row.iter().zip(&indents) {
                panel.draw(
                    &mut self.canvas,
                    Area { left: (left + indent).round(), top, width, height },
                    indent,
                );
                left += indent + width + GAP;
            }
            self.top = top + height + below + 4.0;
        }
    }
}
