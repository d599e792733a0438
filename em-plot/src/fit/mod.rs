//! The figure of a fit: which views it gets, and in what order.

mod choice;
mod course;
mod density;
mod histogram;
mod intervals;
mod levels;
mod page;
mod plane;
mod profile;
mod scatter;
mod subject;
mod survival;
mod trend;
mod view;

use em_core::{Bootstrap, Dataset, Error, Merging, Mixture, Result, Rows, Selection};
use em_families::table::Table;
use em_families::{AnyComponent, Model, Replay};

use crate::{Figure, Panel, Style};
pub use page::{PAGE, Part};
use subject::{Sample, Subject};
use view::View;

/// A sample of this many rows draws as well as all of them.
pub const ENOUGH_ROWS: usize = 100_000;

/// What to show of a fit. The views follow from the model:
///
/// | Columns | View |
/// | --- | --- |
/// | one measurement or count | a histogram, with each component's density and their sum |
/// | two measurements | the rows tinted by responsibility, with an ellipse for each component |
/// | three to five | every pair of them |
/// | more | the plane in which the components differ most, and a profile of the means |
/// | times, shares, angles and other numbers | a histogram of each; for censored times, survival curves |
/// | other counts and bits | profiles of the rates and probabilities |
/// | levels | a stacked bar for each class |
/// | a response | the rows along each predictor, with the line of each component |
/// | covariates | each component's share along each |
///
/// Rows that are too many for dots are drawn as a density.
#[derive(Clone, Copy)]
pub struct FitPlot<'a> {
    model: &'a Model,
    rows: Rows<'a, f64>,
    parts: &'a [Part],
    columns: &'a [String],
    bootstrap: Option<&'a Bootstrap>,
    merging: Option<&'a Merging>,
    choice: Option<Choice<'a>>,
    start: Option<&'a Mixture<AnyComponent>>,
    trace: &'a [f64],
    iterations: &'a [(usize, Mixture<AnyComponent>)],
}

#[derive(Clone, Copy)]
enum Choice<'a> {
    Selection(&'a Selection<AnyComponent>, &'a [String]),
    Table(&'a Table),
}

/// A part as it is drawn: first what is in the colours of the components, and then what is not.
struct Section {
    part: Part,
    coloured: Figure,
    plain: Figure,
}

impl<'a> FitPlot<'a> {
    /// A model over its rows, or a sample of them: `cells` holds one row after another, in the order
    /// of [`Model::row_names`], with NaN for a missing cell.
    pub fn new(model: &'a Model, cells: &'a [f64]) -> Self {
        let rows = Rows::row_major(cells, model.mixture.n_columns());
        Self {
            model,
            rows,
            parts: &[],
            columns: &[],
            bootstrap: None,
            merging: None,
            choice: None,
            start: None,
            trace: &[],
            iterations: &[],
        }
    }

    /// Makes each row count that many times.
    pub fn weighted(self, weights: &'a [f64]) -> Self {
        Self { rows: self.rows.weighted(weights), ..self }
    }

    /// Draws these parts in this order, on as long a page as they take. Unless a run is given, [`Part::Iterations`] and
    /// [`Part::Trace`] show a [replay](Model::replay).
    pub fn parts(self, parts: &'a [Part]) -> Self {
        Self { parts, ..self }
    }

    /// Draws these columns and no others.
    pub fn columns(self, columns: &'a [String]) -> Self {
        Self { columns, ..self }
    }

    /// Adds the intervals of the model's estimates.
    pub fn intervals(self, bootstrap: &'a Bootstrap) -> Self {
        Self { bootstrap: Some(bootstrap), ..self }
    }

    /// Adds how the model's components were merged.
    pub fn merging(self, merging: &'a Merging) -> Self {
        Self { merging: Some(merging), ..self }
    }

    /// Begins a replay at this mixture.
    pub fn start(self, start: &'a Mixture<AnyComponent>) -> Self {
        Self { start: Some(start), ..self }
    }

    /// Adds the objective after each iteration, if there are at least two.
    pub fn trace(self, trace: &'a [f64]) -> Self {
        Self { trace, ..self }
    }

    /// Adds the criterion against k, with a line for each of the `families` that were chosen among.
    pub fn choice(self, selection: &'a Selection<AnyComponent>, families: &'a [String]) -> Self {
        Self { choice: Some(Choice::Selection(selection, families)), ..self }
    }

    /// The same from the table of a choice.
    pub fn table(self, table: &'a Table) -> Self {
        Self { choice: Some(Choice::Table(table)), ..self }
    }

    /// Adds a strip of the mixture at four of these iterations, each given with its number.
    pub fn iterations(self, iterations: &'a [(usize, Mixture<AnyComponent>)]) -> Self {
        Self { iterations, ..self }
    }

    /// The figure.
    pub fn figure(&self) -> Result<Figure> {
        let sample = self.sample()?;
        let subject = self.subject(&sample)?;
        let lacks_run = self.trace.is_empty() && self.iterations.is_empty();
        let wants_run = self.parts.iter().any(|part| matches!(part, Part::Iterations | Part::Trace));
        let replay =
            (lacks_run && wants_run).then(|| self.model.replay(self.rows, self.start)).transpose()?;
        let plot = replay.as_ref().map_or(*self, |run| self.iterations(&run.iterations).trace(&run.trace));
        let parts = if self.parts.is_empty() { &Part::ALL } else { self.parts };
        let mut sections: Vec<Section> =
            parts.iter().map(|&part| plot.section(part, &subject)).collect::<Result<_>>()?;
        let is_empty = |section: &Section| section.coloured.is_empty() && section.plain.is_empty();
        let join =
            |kept: &[&Section], left_out: &[&Section]| self.join(&subject, kept, left_out, replay.as_ref());
        if self.parts.is_empty() && !sections.iter().all(is_empty) {
            sections.retain(|section| !is_empty(section));
            return Ok(page::fill(sections, join));
        }
        if let Some(section) = sections.iter().find(|section| is_empty(section)) {
            return Err(section.part.refusal());
        }
        let figure = join(&Vec::from_iter(&sections), &[]);
        Ok(page::squeezed(&figure).unwrap_or(figure))
    }

    /// The main view alone, as a small panel for a figure of your own.
    pub fn panel(&self) -> Result<Panel> {
        let sample = self.sample()?;
        let subject = self.subject(&sample)?;
        View::main(&subject).ok_or_else(|| Part::Data.refusal())?.panel(&subject, scatter::MOST_DOTS / 3)
    }

    /// A part, which is empty if the fit does not have it.
    fn section(&self, part: Part, subject: &Subject) -> Result<Section> {
        let coloured = match (part, self.bootstrap) {
            (Part::Data, _) => view::rows(subject)?,
            (Part::Profiles, _) => view::profiles(subject),
            (Part::Shares, _) => view::shares(subject),
            (Part::Intervals, Some(bootstrap)) if bootstrap.estimates.len() != self.model.mixture.k() => {
                return Err(Error::parameter("bootstrap", "it must be of the model that is drawn"));
            }
            (Part::Intervals, Some(bootstrap)) => intervals::figure(subject, bootstrap),
            (Part::Iterations, _) if self.iterations.len() > 1 => {
                course::strip(subject, self.iterations, self.rows)?
            }
            _ => Figure::default(),
        };
        let plain = match (part, self.choice) {
            (Part::Profiles, _) => levels::figure(subject),
            (Part::Merging, _) if let Some(merging) = self.merging => {
                choice::of_clusters(merging, self.model.mixture.n_classes())
            }
            (Part::Choice, Some(Choice::Table(table))) => choice::figure(table),
            (Part::Choice, Some(Choice::Selection(selection, names))) => {
                let count = selection.candidates.iter().map(|own| own.family + 1).max().unwrap_or(0);
                let name =
                    |family: usize| names.get(family).cloned().unwrap_or_else(|| format!("family {family}"));
                choice::figure(&Table::new(selection, (0..count).map(name).collect()))
            }
            (Part::Trace, _) => course::trace(subject, self.trace),
            _ => Figure::default(),
        };
        Ok(Section { part, coloured, plain })
    }

    /// The title and some sections, with the key before the first that needs it.
    fn join(
        &self,
        subject: &Subject,
        kept: &[&Section],
        left_out: &[&Section],
        replay: Option<&Replay>,
    ) -> Figure {
        let has_sum = kept.iter().any(|section| section.part == Part::Data) && view::has_sum(subject);
        let mut keys = Some(subject.keys().into_iter().chain(has_sum.then(|| (Style::INK, "sum".into()))));
        let mut figure = Figure::default().heading(self.title());
        for Section { coloured, plain, .. } in kept {
            let keys = keys.take_if(|_| !coloured.is_empty()).into_iter().flatten();
            figure = figure.keys(keys).above(coloured.clone()).above(plain.clone());
        }
        let names: Vec<String> = left_out.iter().map(|section| section.part.to_string()).collect();
        let crowded = (!names.is_empty())
            .then(|| format!("Panels that the page has no room for: {}.", names.join(", ")));
        replay
            .map(|run| course::note(run, self.start.is_some()))
            .into_iter()
            .chain(crowded)
            .fold(figure, Figure::note)
    }

    fn subject<'b>(&'b self, sample: &'b Sample) -> Result<Subject<'b>> {
        let mut columns = Vec::new();
        for name in self.columns {
            let first =
                self.model.find(name).map_err(|refusal| Error::parameter("plot", refusal.to_string()))?;
            // A predictor may be a covariate too.
            let row = self.model.row();
            columns.extend(
                (0..row.len())
                    .filter(|&at| row[at].0 == row[first].0 && !columns.contains(&at))
                    .collect::<Vec<_>>(),
            );
        }
        Ok(Subject::new(self.model, sample, columns))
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
        let counted =
            |count: usize, [one, many]: [&str; 2]| format!("{count} {}", if count == 1 { one } else { many });
        let noun = if self.merging.is_some() { ["cluster", "clusters"] } else { ["class", "classes"] };
        let classes = Some(self.model.mixture.n_classes()).filter(|&classes| classes < k);
        let classes = classes.map(|count| format!(" in {}", counted(count, noun))).unwrap_or_default();
        format!("{}{classes} ({}{form})", counted(k, ["component", "components"]), spec.name())
    }
}
