//! The library's fits. Each returns a model, and its report as JSON.

use std::ops::ControlFlow;

use em_core::{Observer, OnlineState, Progress, Result, Source, Stage};
use em_families::report::{self, Outcome};
use em_families::{AnyComponent, AnyFamily, Settings, Structure, precision};
use pyo3::prelude::*;
use serde_json::json;

use crate::data::{AnyRows, Arrays, Data, View, with_rows};
use crate::model::Model;
use crate::schema::Schema;
use crate::work::{Caller, watched};
use crate::{parse, refusal, refused};

/// A model, its report, and what [`Online`] needs to go on from it.
type Fitted = (Model, String, Vec<u8>);

/// The part of an online state that is not in the model.
fn running(state: &OnlineState<AnyComponent>) -> Vec<u8> {
    postcard::to_vec(&(&state.summary, &state.statistics, &state.memory)).expect("numbers can be written")
}

fn fitted(outcome: Outcome) -> Fitted {
    let (report, running) = (outcome.to_json().to_string(), running(&outcome.online));
    (outcome.model.into(), report, running)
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

/// Settings bound to columns.
#[pyclass(frozen, module = "em_mixtures._core")]
#[derive(Clone)]
pub struct Plan(em_families::Plan);

impl Plan {
    fn run<'a, T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Caller<'a>) -> Result<T> + Send,
    ) -> PyResult<T> {
        watched(py, &self.0.settings().stop, work)?.map_err(|error| refused(self.0.schema().explain(&error)))
    }

    /// Runs `work` on the rows of `view`, with an observer that calls any `show`.
    fn run_on<'a, T: Send>(
        &self,
        py: Python,
        view: View<'a>,
        show: Option<&'a Py<PyAny>>,
        work: impl FnOnce(&dyn Source<AnyComponent>, &mut Observer<AnyComponent>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (plan, is_narrow) = (&self.0, matches!(view, View::Here(AnyRows::Narrow(_))));
        let outcome = watched(py, &plan.settings().stop, |caller| {
            work(&*view.open(caller, plan.first().0, plan.schema())?, &mut observer(caller, show))
        })?;
        outcome.map_err(|error| match plan.schema().explain(&error) {
            own if is_narrow && precision::may_cause(&error) => {
                refusal(format!("{own}. Single precision may be the cause, so try float64"))
            }
            own => refused(own),
        })
    }
}

#[pymethods]
impl Plan {
    #[new]
    fn new(settings: &str, schema: &Schema, start: Option<&Model>) -> PyResult<Self> {
        let settings = Settings { start: start.map(|start| start.model.clone()), ..parse(settings)? };
        em_families::Plan::new(settings, schema.0.clone()).map(Self).map_err(refused)
    }

    /// Fits its one model.
    fn fit(&self, py: Python, data: Data, show: Option<Py<PyAny>>) -> PyResult<Fitted> {
        self.run_on(py, data.view()?, show.as_ref(), |source, observer| {
            self.0.fit(source, None, observer).map(fitted)
        })
    }

    /// Makes a choice, with any ratio tests of so many `replicates`. Returns the winner, the model of each candidate,
    /// and their table as JSON.
    fn choose(
        &self,
        py: Python,
        data: Data,
        show: Option<Py<PyAny>>,
        replicates: Option<usize>,
    ) -> PyResult<(Fitted, Vec<Option<Model>>, String)> {
        let tested = match (&data, replicates) {
            (_, None) => None,
            (Data::Here(arrays), Some(replicates)) => Some((arrays.wide()?, replicates)),
            (Data::Elsewhere(_), _) => {
                return Err(refusal("ratio_test needs the rows in memory; leave it out"));
            }
        };
        self.run_on(py, data.view()?, show.as_ref(), |source, observer| {
            tested.map(|_| self.0.check_ratio_test(source)).transpose()?;
            let mut outcome = self.0.choose(source, observer)?;
            outcome.judge(source)?;
            tested
                .map(|(rows, replicates)| self.0.ratio_tests(&mut outcome, rows, replicates, drop))
                .transpose()?;
            let models = outcome.models().into_iter().map(|model| model.cloned().map(Model::from)).collect();
            let table = json!(outcome.table).to_string();
            Ok((fitted(outcome), models, table))
        })
    }

    /// The errors of `model` as JSON, by name and as a figure takes them; and any notice about them.
    fn bootstrap(
        &self,
        py: Python,
        model: &Model,
        rows: Arrays,
        replicates: usize,
    ) -> PyResult<(String, String, Option<String>)> {
        let (rows, model) = (rows.wide()?, &model.model);
        let errors = self.run(py, |_| self.0.bootstrap(model, rows, replicates))?;
        Ok((
            report::bootstrap(model, &errors).to_string(),
            json!(errors).to_string(),
            report::bootstrap_notice(&errors),
        ))
    }

    fn ratio_test(&self, py: Python, rows: Arrays, replicates: usize) -> PyResult<String> {
        let (rows, (spec, k)) = (rows.wide()?, self.0.first());
        let test = self.run(py, |_| self.0.ratio_test(spec, k, rows, replicates))?;
        Ok(json!(test).to_string())
    }

    /// Online EM from nothing, or that goes on from a `model` and its running statistics.
    fn online(&self, state: Option<(PyRef<Model>, Vec<u8>)>) -> PyResult<Online> {
        let (plan, em) = (self.clone(), self.0.em().map_err(refusal)?);
        let Some((model, running)) = state else {
            return Ok(Online { plan, online: em_core::Online::new(em) });
        };
        let (summary, statistics, memory) = postcard::from_bytes(&running).map_err(refusal)?;
        let mut state = OnlineState { mixture: model.model.mixture.clone(), summary, statistics, memory };
        // A model that cannot be drawn from goes on with no search.
        state.imagine_rows().ok();
        Ok(Online { plan, online: em_core::Online::resume(em, state) })
    }
}

/// Online EM. It never changes: a batch gives a new one, so a batch that fails loses nothing.
#[pyclass(frozen, module = "em_mixtures._core")]
pub struct Online {
    plan: Plan,
    online: em_core::Online<AnyFamily>,
}

#[pymethods]
impl Online {
    fn learn(&self, py: Python, rows: Arrays) -> PyResult<(Self, Model)> {
        let (rows, plan, mut online) = (rows.rows()?, self.plan.clone(), self.online.clone());
        let mixture = plan.run(py, |_| with_rows!(rows, |rows| online.partial_fit(rows)).cloned())?;
        let model = plan.0.model(plan.0.first().0, mixture);
        Ok((Self { plan, online }, model.into()))
    }

    /// What it needs, beside its model, to go on later.
    fn running(&self) -> Vec<u8> {
        self.online.state().map(running).unwrap_or_default()
    }
}

/// The codes of the 14 covariance structures, from the simplest.
#[pyfunction]
pub fn structures() -> [String; 14] {
    Structure::all().map(Structure::code)
}

/// The code of the covariance structure that has this name.
#[pyfunction]
pub fn structure(name: &str) -> PyResult<String> {
    name.parse().map(Structure::code).map_err(refusal)
}
