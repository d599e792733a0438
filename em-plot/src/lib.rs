//! Pictures of mixture models, as SVG and PNG.

use std::path::Path;

use em_core::{Error, Mixture, Result, Selection};
use em_families::{AnyComponent, Model};

/// A sample of this many rows draws as well as all of them.
pub const ENOUGH_ROWS: usize = 100_000;

/// The kind of file that a figure is written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Scalable vector graphics.
    Svg,
    /// A bitmap.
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

/// Panels on a page.
#[derive(Clone, Debug)]
pub struct Figure;

impl Figure {
    /// The bytes of the file.
    pub fn render(&self, _format: Format) -> Result<Vec<u8>> {
        Err(Error::unsupported("plots are not written yet", "leave out the plot"))
    }
}

/// What to show of a fit.
#[derive(Clone, Copy)]
#[expect(dead_code)]
pub struct FitPlot<'a> {
    model: &'a Model,
    cells: &'a [f64],
}

impl<'a> FitPlot<'a> {
    /// A model over its rows, or a sample of them: `cells` holds one row after another, in the order
    /// of [`Model::row_names`], with NaN for a missing cell.
    pub fn new(model: &'a Model, cells: &'a [f64]) -> Self {
        Self { model, cells }
    }

    /// Makes each row count that many times.
    pub fn weighted(self, _weights: &'a [f64]) -> Self {
        self
    }

    /// Adds the objective at each iteration, if there are at least two.
    pub fn trace(self, _trace: &'a [f64]) -> Self {
        self
    }

    /// Adds the criterion against k, with a line for each of the `families` that were chosen among.
    pub fn choice(self, _selection: &'a Selection<AnyComponent>, _families: &'a [String]) -> Self {
        self
    }

    /// Adds a strip of the mixture at some of these iterations, each given with its number.
    pub fn iterations(self, _iterations: &'a [(usize, Mixture<AnyComponent>)]) -> Self {
        self
    }

    /// The figure.
    pub fn figure(&self) -> Result<Figure> {
        Ok(Figure)
    }
}
