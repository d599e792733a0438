//! Pictures of mixture models, as SVG and PNG.
//!
//! [`FitPlot`] chooses the views that suit a model and returns a [`Figure`]. Other figures are put
//! together from [`Panel`]s. The font is built in, so a PNG needs nothing from the system.
//!
//! ```
//! use em_core::Em;
//! use em_families::{Kind, Model, Spec};
//! use em_plot::{FitPlot, Format};
//!
//! let (spec, calls) = (Spec::new(Kind::Poisson), [0.0, 1.0, 2.0, 38.0, 42.0]);
//! let fit = Em::new(spec.family()?, 2).fit(&calls)?;
//! let model = Model::new(spec, vec!["calls".into()], fit.mixture)?;
//! let figure = FitPlot::new(&model, &calls).trace(&fit.report.trace).figure()?;
//! assert!(figure.render(Format::of("calls.png")?)?.starts_with(b"\x89PNG"));
//! # Ok::<(), em_core::Error>(())
//! ```

mod draw;
mod fit;

pub use draw::{Axis, Figure, Format, Panel, Point, Style};
pub use fit::{ENOUGH_ROWS, FitPlot, PAGE, Part};
