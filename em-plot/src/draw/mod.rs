//! Pages, panels and marks. Nothing here knows of mixtures.

mod axis;
mod canvas;
mod figure;
mod panel;
mod style;

pub use axis::Axis;
pub(crate) use axis::span;
pub use canvas::Format;
pub(crate) use canvas::shorten;
pub use figure::Figure;
pub use panel::Panel;
pub use style::Style;

/// A place: across, then up.
pub type Point = (f64, f64);
