//! The library's fits. Each returns a model, and its report as JSON.

use std::ops::ControlFlow;

use em_core::{
    Candidate, Criterion, Fit, Notice, OnlineState, Progress, Report, Result, Stage, Statistics, Summary,
};
use em_families::{AnyComponent, AnyFamily, Spec};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::data::{Arrays, Data, with_rows};
use crate::model::{Model, criteria};
use crate::refusal;
use crate::settings::Settings;
use crate::work::{Caller, watched};

/// A model, its report, and what [`Online`] needs to go on from it.
type Fitted = (Model, String, Vec<u8>);

fn describe(report: &Report) -> Value {
    let mut json = json!(report);
    json["score"] = criteria(&report.score);
    json["converged"] = report.converged().into();
    json["regular"] = report.is_regular().into();
    json["notices"] = Notice::describe_all(&report.notices, &[]).into();
    json
}

/// The part of an online state that is not in the model.
fn running(state: &OnlineState<AnyComponent>) -> Vec<u8> {
    postcard::to_stdvec(&(&state.summary, &state.statistics)).expect("sums and counts can be written")
}

fn fitted(settings: &Settings, spec: Spec, fit: &Fit<AnyComponent>) -> Result<Fitted> {
    Ok((
        settings.model(spec, fit.mixture.clone())?,
        describe(&fit.report).to_string(),
        running(&fit.online_state()),
    ))
}

/// Calls `show`, if there is one, with each stage, its count and the objective.
fn observer<'a>(
    caller: &Caller<'a>,
    show: Option<&'a Py<PyAny>>,
) -> impl FnMut(&Progress<AnyComponent>) -> ControlFlow<()> {
    move |progress| {
        let Some(show) = show else { return ControlFlow::Continue(()) };
        let arguments = match progress.stage {
            Stage::Candidates(count) => ("candidates", count, progress.objective),
            Stage::Search(count) => ("search", count, progress.objective),
            Stage::Iteration(count) => ("iteration", count, progress.objective),
        };
        caller
            .ask(move |py| show.call1(py, arguments).map(drop))
            .map_or(ControlFlow::Break(()), ControlFlow::Continue)
    }
}

#[pyfunction]
pub fn fit(py: Python, settings: Settings, data: Data, show: Option<Py<PyAny>>) -> PyResult<Fitted> {
    let view = data.view()?;
    watched(py, &settings.stop, |caller| {
        let (em, spec) = (settings.em()?, settings.spec()?);
        let source = view.open(caller, &spec, &settings.columns)?;
        fitted(&settings, spec.clone(), &em.fit_observed(&*source, &mut observer(caller, show.as_ref()))?)
    })
}

/// Chooses among `ks` and `structures`. Returns the winner, and every candidate as JSON.
#[pyfunction]
pub fn select(
    py: Python,
    settings: Settings,
    data: Data,
    show: Option<Py<PyAny>>,
    ks: Vec<usize>,
    structures: Vec<String>,
    criterion: &str,
) -> PyResult<(Fitted, String)> {
    let (view, criterion) =
        (data.view()?, serde_json::from_value::<Criterion>(criterion.into()).map_err(refusal)?);
    watched(py, &settings.stop, |caller| {
        let spec = settings.spec()?;
        let with = |structure: &String| Ok(Spec { structure: structure.parse()?, ..spec.clone() });
        let specs = structures.iter().map(with).collect::<Result<Vec<_>>>()?;
        let families = specs.iter().map(Spec::family).collect::<Result<Vec<_>>>()?;
        let source = view.open(caller, &spec, &settings.columns)?;
        let select = settings.em()?.select(ks).among(families).criterion(criterion);
        let selection = select.fit_observed(&*source, &mut observer(caller, show.as_ref()))?;

        let row = |candidate: &Candidate<AnyComponent>| {
            let fit = candidate.fit.as_ref();
            json!({
                "k": candidate.k,
                "structure": structures[candidate.family],
                "score": fit.ok().map(|fit| criteria(&fit.report.score)),
                "regular": fit.is_ok_and(|fit| fit.report.is_regular()),
                "searched": candidate.searched,
                "borrowed": candidate.borrowed,
                "near_tie": selection.is_near_tie(candidate),
                "chosen": std::ptr::eq(candidate, selection.chosen()),
                "error": fit.err().map(ToString::to_string),
            })
        };
        let best = fitted(&settings, specs[selection.chosen().family].clone(), selection.best())?;
        Ok((best, selection.candidates.iter().map(row).collect::<Value>().to_string()))
    })
}

#[pyfunction]
pub fn bootstrap(
    py: Python,
    settings: Settings,
    model: &Model,
    rows: Arrays,
    replicates: usize,
) -> PyResult<String> {
    let rows = rows.rows()?;
    watched(py, &settings.stop, |_| {
        let em = settings.em()?;
        Ok(json!(with_rows!(rows, |rows| em.bootstrap(&model.0.mixture, rows, replicates))?).to_string())
    })
}

/// Online EM. It never changes: a batch gives a new one, so a batch that fails loses nothing.
#[pyclass(frozen, module = "em_mixtures._core")]
pub struct Online {
    settings: Settings,
    online: em_core::Online<AnyFamily>,
}

#[pymethods]
impl Online {
    /// A fit that has seen nothing, or that goes on from a model and its running statistics.
    #[new]
    fn new(settings: Settings, start: Option<(PyRef<Model>, Vec<u8>)>) -> PyResult<Self> {
        let em = settings.em().map_err(refusal)?;
        let Some((model, running)) = start else {
            return Ok(Self { settings, online: em_core::Online::new(em) });
        };
        let (summary, statistics): (Summary, Statistics) = postcard::from_bytes(&running).map_err(refusal)?;
        let state = OnlineState { mixture: model.0.mixture.clone(), summary, statistics };
        Ok(Self { settings, online: em_core::Online::resume(em, state) })
    }

    fn learn(&self, py: Python, rows: Arrays) -> PyResult<(Self, Model, Vec<u8>)> {
        let (rows, settings) = (rows.rows()?, &self.settings);
        watched(py, &settings.stop, |_| {
            let mut online = self.online.clone();
            let mixture = with_rows!(rows, |rows| online.partial_fit(rows))?.clone();
            let running = online.state().map(running).unwrap_or_default();
            Ok((
                Self { settings: settings.clone(), online },
                settings.model(settings.spec()?, mixture)?,
                running,
            ))
        })
    }
}
