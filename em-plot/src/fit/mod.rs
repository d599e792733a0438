//! The figure of a fit: which views it gets, and in what order.

mod choice;
mod histogram;
mod plane;
mod profile;
mod scatter;
mod subject;
mod survival;
mod trend;
mod view;

use em_core::{Dataset, Error, Mixture, MixtureComponent, Result, Rows, Selection};
use em_families::{AnyComponent, Model};

use crate::{Axis, Figure, Panel, Point, Style};
use subject::{Sample, Subject};
use view::View;

/// A sample of this many rows draws as well as all of them.
pub const ENOUGH_ROWS: usize = 100_000;

/// The panels in a strip across iterations.
const STRIP: usize = 4;

/// What to show of a fit. The views follow from the model:
///
/// | Columns | View |
/// | --- | --- |
/// | one measurement or count | a histogram, with each component's density and their sum |
/// | two measurements | the rows tinted by responsibility, with an ellipse for each component |
/// | three to five | every pair of them |
/// | more | the plane in which the components differ most, and a profile of the means |
/// | times, shares, angles and other numbers | a histogram of each; for censored times, survival curves |
/// | other counts, bits and levels | profiles of the rates and probabilities |
/// | a response | the rows along each predictor, with the line of each component |
/// | covariates | each component's share along each |
#[derive(Clone, Copy)]
pub struct FitPlot<'a> {
    model: &'a Model,
    rows: Rows<'a, f64>,
    trace: &'a [f64],
    choice: Option<(&'a Selection<AnyComponent>, &'a [String])>,
    iterations: &'a [(usize, Mixture<AnyComponent>)],
}

impl<'a> FitPlot<'a> {
    /// A model over its rows, or a sample of them: `cells` holds one row after another, in the order
    /// of [`Model::row_names`], with NaN for a missing cell.
    pub fn new(model: &'a Model, cells: &'a [f64]) -> Self {
        let rows = Rows::row_major(cells, model.mixture.n_columns());
        Self { model, rows, trace: &[], choice: None, iterations: &[] }
    }

    /// Makes each row count that many times.
    pub fn weighted(self, weights: &'a [f64]) -> Self {
        Self { rows: self.rows.weighted(weights), ..self }
    }

    /// Adds the objective after each iteration, if there are at least two.
    pub fn trace(self, trace: &'a [f64]) -> Self {
        Self { trace, ..self }
    }

    /// Adds the criterion against k, with a line for each of the `families` that were chosen among.
    pub fn choice(self, selection: &'a Selection<AnyComponent>, families: &'a [String]) -> Self {
        Self { choice: Some((selection, families)), ..self }
    }

    /// Adds a strip of the mixture at four of these iterations, each given with its number.
    pub fn iterations(self, iterations: &'a [(usize, Mixture<AnyComponent>)]) -> Self {
        Self { iterations, ..self }
    }

    /// The figure.
    pub fn figure(&self) -> Result<Figure> {
        let sample = self.sample()?;
        let subject = Subject::new(self.model, &self.model.mixture, &sample);
        let mut figure = view::all(Figure::default().heading(self.title()), &subject)?;
        if self.iterations.len() > 1 {
            figure = figure.heading("Iteration by iteration").row(150.0, self.strip(&subject)?);
        }
        if self.trace.len() > 1 {
            figure = figure.row(130.0, [self.trace_panel()]);
        }
        if let Some((selection, names)) = self.choice {
            figure = choice::add(figure, selection, names);
        }
        Ok(figure)
    }

    /// The main view alone, as a small panel for a figure of your own.
    pub fn panel(&self) -> Result<Panel> {
        let sample = self.sample()?;
        let subject = Subject::new(self.model, &self.model.mixture, &sample);
        View::main(&subject).panel(&subject, scatter::MOST_DOTS / 3)
    }

    fn sample(&self) -> Result<Sample> {
        self.model.check()?;
        Sample::new(Dataset::new(self.rows)?)
    }

    fn title(&self) -> String {
        let (spec, k) = (&self.model.spec, self.model.mixture.k());
        let form = match spec.has_covariance() {
            _ if spec.given.is_regression() => " regression".into(),
            _ if let Some(count) = spec.factors => format!(", {count}-factor covariance"),
            true => format!(", {} covariance", spec.structure),
            false => String::new(),
        };
        format!("{k} component{} ({}{form})", if k == 1 { "" } else { "s" }, spec.name())
    }

    /// EM moves most at first, so the panels lie closer together there.
    fn strip(&self, fitted: &Subject) -> Result<Vec<Panel>> {
        let (view, n) = (View::main(fitted), self.iterations.len());
        let panel = |place: usize| {
            let spread = (n as f64).powf(place as f64 / (STRIP - 1) as f64).round() as usize - 1;
            let (number, mixture) = &self.iterations[spread.max(place)];
            if !mixture.components()[0].is_like(&self.model.mixture.components()[0]) {
                return Err(Error::parameter("iterations", "they must have the model's family and columns"));
            }
            let panel =
                view.panel(&Subject::new(self.model, mixture, fitted.sample), scatter::MOST_DOTS / 8)?;
            Ok(panel.titled(format!("iteration {number}")).with_axis_text(true, place == 0))
        };
        (0..STRIP.min(n)).map(panel).collect()
    }

    fn trace_panel(&self) -> Panel {
        let (last, label) =
            (self.trace.len() - 1, if self.model.spec.prior { "log-posterior" } else { "log-likelihood" });
        let shown = (0..last).step_by(last.div_ceil(1000)).chain([last]);
        let points: Vec<Point> = shown.map(|at| ((at + 1) as f64, self.trace[at])).collect();
        let x = Axis::around("iteration", [1.0, self.trace.len() as f64]).whole();
        // The axis has a least height, so that rounding errors do not look like a climb.
        let below = self.trace[last] - (1e-3 * self.trace[last].abs()).min(0.5);
        let mut panel = Panel::new(x, Axis::around(label, self.trace.iter().copied().chain([below])));
        if last < 60 {
            panel.dotted_line(&points, Style::INK)
        } else {
            panel.line(points, Style::INK)
        }
        panel
    }
}
