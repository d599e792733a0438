//! The parts of the figure of a fit, and how many of them go on a page.

use std::fmt;
use std::str::FromStr;

use em_core::{Error, Result};

use crate::Figure;

/// The height of a page as wide as a figure, in the proportions of A4.
pub const PAGE: f64 = 1075.0;

/// The shares of their height to which panels are squeezed in turn, before a part is left out.
const SQUEEZES: [f64; 4] = [1.0, 0.85, 0.7, 0.6];

/// A part of the figure of a fit. By default it has those that apply, in this order, as far as they fit a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// The rows under the components.
    Data,
    /// Each class's probabilities, rates or means, down the columns.
    Profiles,
    /// Each component's weight along each covariate.
    Shares,
    /// The estimates with their bootstrap intervals.
    Intervals,
    /// The entropy against the number of clusters.
    Merging,
    /// The criterion against k.
    Choice,
    /// The mixture at four iterations of a run.
    Iterations,
    /// The objective at each.
    Trace,
}

impl Part {
    /// Every part.
    pub const ALL: [Self; 8] = [
        Self::Data,
        Self::Profiles,
        Self::Shares,
        Self::Intervals,
        Self::Merging,
        Self::Choice,
        Self::Iterations,
        Self::Trace,
    ];

    /// The error for a fit that does not have this part.
    pub fn refusal(self) -> Error {
        let needs = match self {
            Self::Data => "measurements, times, a lone count or a predictor among the columns",
            Self::Profiles => "levels, bits, several counts or over five measurements among the columns",
            Self::Shares => "a covariate among the columns",
            Self::Intervals => "a bootstrap",
            Self::Merging => "merged components",
            Self::Choice => "a choice of model",
            Self::Iterations | Self::Trace => "a fit with no labels, and a run of several iterations",
        };
        Error::unsupported(format!("the panel '{self}' needs {needs}"), "add that, or leave the panel out")
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Part {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|part| part.to_string().eq_ignore_ascii_case(name.trim())).ok_or_else(
            || {
                Error::parameter(
                    "panel",
                    format!("{name:?} is not one of {}", Self::ALL.map(|part| part.to_string()).join(", ")),
                )
            },
        )
    }
}

/// `figure` on one page, if squeezing it a little will do.
pub(super) fn squeezed(figure: &Figure) -> Option<Figure> {
    SQUEEZES.iter().map(|&share| figure.clone().squeezed(share)).find(|figure| figure.height() <= PAGE)
}

/// The first of `parts`, and each other that still fits a page. `join` makes one figure of some, given those left out.
pub(super) fn fill<T>(parts: Vec<T>, join: impl Fn(&[&T], &[&T]) -> Figure) -> Figure {
    let (mut kept, mut left_out) = (Vec::new(), Vec::new());
    for (at, part) in parts.iter().enumerate() {
        kept.push(part);
        let rest = [left_out.clone(), parts[at + 1..].iter().collect()].concat();
        if at > 0 && squeezed(&join(&kept, &rest)).is_none() {
            left_out.extend(kept.pop());
        }
    }
    let figure = join(&kept, &left_out);
    squeezed(&figure).unwrap_or(figure)
}
