//! Text in the built-in font.

use std::sync::Once;

use plotters::prelude::*;
use plotters::style::register_font;

use super::{Style, pixels, units};

/// A PNG has the first of these built in. An SVG leaves the choice to its viewer.
const FAMILY: &str = "DejaVu Sans, Verdana, Arial, sans-serif";

/// The ems in a line, whose height is what plotters calls a font's size.
const LINE_EMS: f64 = 1.2;

/// The sizes of small print and of labels, and the height of a line of either.
pub(super) const SMALL: u32 = 11;
pub(super) const LABEL: u32 = 12;
pub(super) const LINE: f64 = 16.0;

/// The most characters that are worth measuring.
const LONGEST: usize = 200;
/// The most lines of a label.
const MOST_LINES: usize = 3;

pub(super) fn font(size: u32, style: Style) -> TextStyle<'static> {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| assert!(register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular()).is_ok()));
    (FAMILY, units(LINE_EMS * f64::from(size))).into_font().color(&style.rgb())
}

pub(super) fn text_width(text: &str, size: u32) -> f64 {
    // The font lacks East Asian scripts, which an SVG's viewer draws as wide as a dash.
    let text = text.replace(|c| c >= '\u{2e80}', "—");
    pixels(font(size, Style::INK).font.box_size(&text).expect("the font is registered").0)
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
    let mut versions = (1..=chars.len().min(LONGEST)).rev().map(keep);
    versions.find(|text| text_width(text, size) <= room).unwrap_or_default()
}

/// `text` in lines no wider than `room`. It is shortened only if that would take too many.
pub(super) fn wrap(text: &str, size: u32, room: f64) -> Vec<String> {
    let (mut lines, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let ends = rest.char_indices().map(|(at, c)| at + c.len_utf8()).take(LONGEST);
        let end = ends.take_while(|&end| text_width(&rest[..end], size) <= room).last().unwrap_or(rest.len());
        let end = match rest[..end].rfind([' ', '_']) {
            _ if end == rest.len() || lines.len() + 1 == MOST_LINES => rest.len(),
            gap => gap.map_or(end, |gap| gap + 1),
        };
        lines.push(shorten(rest[..end].trim_end(), size, room));
        rest = &rest[end..];
    }
    lines
}
