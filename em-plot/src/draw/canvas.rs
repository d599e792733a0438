//! Shapes and text in pixels, handed to kuva.

use std::f64::consts::TAU;
use std::path::Path;

use em_core::{Error, Result};
use kuva::RasterBackend;
use kuva::backend::svg::SvgBackend;
use kuva::render::color::Color;
pub(super) use kuva::render::render::TextAnchor as Anchor;
use kuva::render::render::{PathData, Primitive, Scene, build_path};

use super::style::Marker;
use super::{Point, Style};

/// The kind of file that a figure is written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Scalable vector graphics.
    Svg,
    /// A bitmap, at two pixels for each of the SVG's.
    Png,
}

impl Format {
    /// The format that a file's extension names.
    pub fn of(path: impl AsRef<Path>) -> Result<Self> {
        match path.as_ref().extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "svg" => Ok(Self::Svg),
            Some(extension) if extension == "png" => Ok(Self::Png),
            _ => Err(Error::parameter("plot file", format!("{:?} must end in .svg or .png", path.as_ref()))),
        }
    }
}

/// A box on the page, measured from the top left.
#[derive(Clone, Copy, Debug)]
pub(super) struct Area {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

pub(super) struct Canvas(Scene);

/// A slight overestimate of the width of `text`.
pub(super) fn text_width(text: &str, size: u32) -> f64 {
    let ems = |c| match c {
        'i' | 'j' | 'l' | ' ' | '.' | ',' | ':' | ';' | '\'' => 0.33,
        'f' | 'r' | 't' | '(' | ')' | '-' => 0.42,
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '\u{2000}'.. => 1.0,
        _ if c.is_lowercase() || c.is_numeric() => 0.64,
        _ => 0.8,
    };
    text.chars().map(ems).sum::<f64>() * f64::from(size)
}

/// `text` with its middle left out if it is wider than `room`. Long names often differ only at the end.
pub(crate) fn shorten(text: &str, size: u32, room: f64) -> String {
    let visible = |c: char| match c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') {
        true => c.escape_default().collect(),
        false => vec![c],
    };
    let chars: Vec<char> = text.chars().flat_map(visible).collect();
    let keep = |n: usize| match n < chars.len() {
        true => chars[..n - n / 3].iter().chain(&['…']).chain(&chars[chars.len() - n / 3..]).collect(),
        false => String::from_iter(&chars),
    };
    (1..=chars.len().min(200)).rev().map(keep).find(|text| text_width(text, size) <= room).unwrap_or_default()
}

fn colour(style: Style) -> Color {
    let [red, green, blue] = style.colour;
    Color::Rgb(red, green, blue)
}

impl Canvas {
    pub fn new(width: f64) -> Self {
        let font_family = Some("DejaVu Sans, Verdana, Arial, sans-serif".into());
        Self(Scene { font_family, ..Scene::new(width, 0.0) })
    }

    pub fn finish(mut self, height: f64, format: Format) -> Result<Vec<u8>> {
        self.0.height = height.ceil();
        match format {
            Format::Svg => Ok(SvgBackend::default().render_scene(&self.0).into_bytes()),
            Format::Png => {
                let backend = RasterBackend::new().with_scale(2.0);
                backend.render_scene(&self.0).map_err(|problem| Error::Source(problem.into()))
            }
        }
    }

    /// Draws within `area` only.
    pub fn clipped(&mut self, area: Area, draw: impl FnOnce(&mut Self)) {
        let Area { left: x, top: y, width, height } = area;
        // Named by its place, so that figures on one web page cannot mix theirs up.
        let id = format!("clip-{x:.0}-{y:.0}-{width:.0}-{height:.0}");
        let rect = format!(r#"<rect x="{x}" y="{y}" width="{width:.1}" height="{height:.1}"/>"#);
        self.0.defs.push(format!(r#"<clipPath id="{id}">{rect}</clipPath>"#));
        self.0.add(Primitive::ClipStart { x, y, width, height, id });
        draw(self);
        self.0.add(Primitive::ClipEnd);
    }

    /// Text whose middle is at the height of `at`.
    pub fn text(&mut self, text: &str, at: Point, size: u32, anchor: Anchor, style: Style) {
        self.write(text, (at.0, at.1 + 0.36 * f64::from(size)), size, anchor, style, None);
    }

    /// Text that reads upwards, centred on `at`.
    pub fn upright_text(&mut self, text: &str, at: Point, size: u32, style: Style) {
        self.write(text, (at.0 + 0.36 * f64::from(size), at.1), size, Anchor::Middle, style, Some(-90.0));
    }

    fn write(&mut self, text: &str, at: Point, size: u32, anchor: Anchor, style: Style, rotate: Option<f64>) {
        if !text.is_empty() {
            // kuva reads what stands between dollar signs as a formula.
            let (content, color) = (text.replace('$', r"\$"), Some(colour(style)));
            self.0.add(Primitive::Text {
                x: at.0,
                y: at.1,
                content,
                size,
                anchor,
                rotate,
                bold: false,
                color,
            });
        }
    }

    pub fn line(&mut self, points: Vec<Point>, style: Style) {
        let (stroke, stroke_dasharray) = (colour(style), style.dash.map(String::from));
        self.0.add(Primitive::PolyLine { points, stroke, stroke_width: style.size, stroke_dasharray });
    }

    pub fn fill(&mut self, Area { left: x, top: y, width, height }: Area, style: Style) {
        let fill = colour(style);
        self.0.add(Primitive::Rect {
            x,
            y,
            width,
            height,
            fill,
            stroke: None,
            stroke_width: None,
            opacity: None,
        });
    }

    pub fn marker(&mut self, (x, y): Point, style: Style) {
        let (r, outline) = (style.size, 0.8 + style.size / 12.0);
        let corner = |turns: f64, reach: f64| {
            (x + reach * r * (turns * TAU).sin(), y - reach * r * (turns * TAU).cos())
        };
        let polygon = |sides: u32, first: f64, reach: f64| {
            let corners = (0..sides).map(|i| corner(first + f64::from(i) / f64::from(sides), reach));
            build_path(&corners.collect::<Vec<_>>()) + "Z"
        };
        let (fill, stroke) =
            if style.hollow { (Color::None, colour(style)) } else { (colour(style), Color::None) };
        let d = match style.marker {
            Marker::Circle => {
                let (stroke, stroke_width) = style.hollow.then_some((stroke, outline)).unzip();
                let circle =
                    Primitive::Circle { cx: x, cy: y, r, fill, fill_opacity: None, stroke, stroke_width };
                return self.0.add(circle);
            }
            Marker::Cross => {
                for turns in [0.125, 0.375] {
                    let pen = Style { dash: None, size: outline, ..style };
                    self.line(vec![corner(turns, 1.4), corner(turns, -1.4)], pen);
                }
                return;
            }
            Marker::Triangle => polygon(3, 0.0, 1.45),
            Marker::Square => polygon(4, 0.125, 1.25),
            Marker::Diamond => polygon(4, 0.0, 1.35),
        };
        let path = PathData {
            d,
            fill: Some(fill),
            stroke,
            stroke_width: outline,
            opacity: None,
            stroke_dasharray: None,
        };
        self.0.add(Primitive::Path(Box::new(path)));
    }
}
