//! The figure of a fit.

use std::path::PathBuf;

use em_core::{Bootstrap, Merging};
use em_families::files::write_atomically;
use em_families::table::Table;
use em_plot::{FitPlot, Format, Part};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use serde::Deserialize;

use crate::model::Model;
use crate::work::sweep;
use crate::{parse, refusal};

/// What to draw, and what the library has found before.
#[derive(Deserialize)]
struct Request {
    panels: Vec<String>,
    columns: Vec<String>,
    table: Option<Table>,
    merging: Option<Merging>,
    bootstrap: Option<Bootstrap>,
}

/// A picture of a fit, as `plot` returns it. A notebook shows it, and `save` writes it.
#[pyclass(frozen, module = "em_mixtures._core")]
pub struct Figure(em_plot::Figure);

impl Figure {
    fn render(&self, py: Python, format: Format) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.render(format)).map_err(refusal)
    }
}

#[pymethods]
impl Figure {
    /// A `model` over `cells` in row-major order.
    #[new]
    fn new(
        py: Python,
        model: &Model,
        cells: PyReadonlyArray2<f64>,
        weights: Option<PyReadonlyArray1<f64>>,
        start: Option<&Model>,
        request: &str,
    ) -> PyResult<Self> {
        let Request { panels, columns, table, merging, bootstrap } = parse(request)?;
        let parts: Vec<Part> =
            panels.iter().map(|name| name.parse()).collect::<Result<_, _>>().map_err(refusal)?;
        let mut plot = FitPlot::new(&model.model, cells.as_slice()?).parts(&parts).columns(&columns);
        if let Some(weights) = &weights {
            plot = plot.weighted(weights.as_slice()?);
        }
        plot = table.as_ref().map_or(plot, |table| plot.table(table));
        plot = merging.as_ref().map_or(plot, |merging| plot.merging(merging));
        plot = bootstrap.as_ref().map_or(plot, |bootstrap| plot.intervals(bootstrap));
        plot = start.map_or(plot, |start| plot.start(&start.model.mixture));
        sweep(py, || plot.figure())?.map(Self).map_err(|error| crate::refused(model.schema.explain(&error)))
    }

    /// The figure as scalable vector graphics.
    fn to_svg(&self, py: Python) -> PyResult<String> {
        String::from_utf8(self.render(py, Format::Svg)?).map_err(refusal)
    }

    /// The bytes of a PNG file.
    fn to_png(&self, py: Python) -> PyResult<Vec<u8>> {
        self.render(py, Format::Png)
    }

    /// Writes a file whose name ends in .svg or .png.
    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        let bytes = self.render(py, Format::of(&path).map_err(refusal)?)?;
        Ok(py.detach(|| write_atomically(path, |out| out.write_all(&bytes)))?)
    }

    fn _repr_svg_(&self, py: Python) -> PyResult<String> {
        self.to_svg(py)
    }
}
