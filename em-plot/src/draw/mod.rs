//! Pages, panels and marks, drawn by plotters. Nothing here knows of mixtures.

mod axis;
mod chart;
mod figure;
mod format;
mod mark;
mod panel;
mod style;
mod text;

pub use axis::Axis;
pub(crate) use axis::span;
pub use figure::Figure;
pub(crate) use figure::ROOM;
pub use format::Format;
pub use panel::Panel;
pub use style::Style;
pub(crate) use text::shorten;

/// A place: across, then up.
pub type Point = (f64, f64);

/// A part of the page.
type Area<B> = plotters::drawing::DrawingArea<B, plotters::coord::Shift>;

/// The units in a pixel. plotters counts in whole units, and curves in whole pixels would be jagged.
const UNITS: u32 = 4;

fn units(pixels: f64) -> i32 {
    (pixels * f64::from(UNITS)).round() as i32
}

fn pixels(units: u32) -> f64 {
    f64::from(units) / f64::from(UNITS)
}
