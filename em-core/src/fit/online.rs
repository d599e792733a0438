//! Online EM, for data that is seen once.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Fit, Reservoir};
use crate::component::rebase;
use crate::error::unless_failed;
use crate::family::first_places;
use crate::problem::Subsample;
use crate::search::SURPRISING;
use crate::{
    ColumnSummary, Dataset, Draw, Em, Error, Family, Mixture, MixtureComponent, Problem, Real, Result, Rows,
    Sample, Start, Statistics, Summary,
};

/// The sample is searched again once the rows since, each × its importance, weigh this share of those before.
const GROWTH: f64 = 0.5;

/// A row is no more surprising than one that lies this far below the usual log-density.
const MOST_SURPRISE: f64 = 30.0;

/// A fit of a sample gains half its number of parameters by chance. It takes over if it gains so many times that.
const CHANCE: f64 = 4.0;

/// A mixture that learns from one batch at a time, of any size and in any order.
///
/// It adds each batch's statistics to its own, and keeps a sample of at most 16,384 rows. Whenever the rows have grown
/// by half, or sooner if they surprise it, that sample gets a whole fit, which takes over if it is better. Until the rows are
/// enough for a fit, every component covers them all.
///
/// ```
/// use em_core::{Em, Online};
/// use em_poisson::Poisson;
///
/// let mut online = Online::new(Em::new(Poisson::new(), 2));
/// for calls in [[1.0, 0.0, 2.0], [2.0, 1.0, 0.0], [41.0, 38.0, 41.0]] {
///     online.partial_fit(&calls)?;
/// }
/// let busy = &online.state().unwrap().mixture.components()[1];
/// assert!((busy.rate()[0] - 40.0).abs() < 1e-6);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Online<Fam: Family> {
    em: Em<Fam>,
    problem: Option<Problem<Fam>>,
    state: Option<OnlineState<Fam::Component>>,
}

/// What an [`Online`] fit has learnt, in a form that can be saved. It holds some of the rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "C: MixtureComponent + Deserialize<'de>"))]
pub struct OnlineState<C> {
    /// The current mixture.
    pub mixture: Mixture<C>,
    /// A description of every row so far.
    pub summary: Summary,
    /// The running statistics for one unit of weight, expressed about the mixture.
    pub statistics: Statistics,
    /// The rows that it keeps, and when they are due for a search. Without them it only adds statistics.
    #[serde(default)]
    pub memory: Option<Memory>,
}

/// What an [`Online`] fit needs in order to search again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    rows: Reservoir,
    /// The importance that is yet to arrive before the next search.
    patience: f64,
    /// The log-density below which a row is surprising, once there has been a search.
    usual: Option<f64>,
}

impl<Fam: Family<Component: fmt::Debug> + fmt::Debug> fmt::Debug for Online<Fam> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Online").field("em", &self.em).field("state", &self.state).finish_non_exhaustive()
    }
}

impl<C: Clone> Fit<C> {
    /// The state from which [`Online::resume`] goes on, with this fit's rows as the first batch. A fit keeps none of
    /// them, so there is no further search without [`OnlineState::imagine_rows`].
    pub fn online_state(&self) -> OnlineState<C> {
        let statistics = self.statistics.clone().scaled(1.0 / self.summary.n());
        OnlineState { mixture: self.mixture.clone(), summary: self.summary.clone(), statistics, memory: None }
    }
}

impl<C: Sample> OnlineState<C> {
    /// If it keeps no rows, lets draws from its mixture stand for them, rounded as they were.
    pub fn imagine_rows(&mut self) -> Result<()> {
        let Self { mixture, summary, memory: memory @ None, .. } = self else { return Ok(()) };
        let n = (summary.n() as usize).clamp(1, Reservoir::capacity(mixture.n_columns()) / 2);
        let mut draws = mixture.sample(n, 0)?;
        for (x, &ColumnSummary { min, max, rounding, .. }) in
            draws.cells.iter_mut().zip(summary.columns.iter().cycle())
        {
            *x = if rounding > 0.0 { min + ((*x - min) / rounding).round() * rounding } else { *x }
                .clamp(min, max);
        }
        let (mut own, weights) = (Memory::default(), vec![summary.weight / n as f64; n]);
        let draws = Dataset::new(Rows::from(&draws).weighted(&weights))?;
        own.rows.offer(&draws, 0, |_| 1.0);
        own.rest(mixture, &draws, summary);
        *memory = Some(own);
        Ok(())
    }
}

impl Memory {
    /// Waits for the next search, after one that left `mixture` on this `sample`.
    fn rest<C: MixtureComponent>(&mut self, mixture: &Mixture<C>, sample: &Dataset, summary: &Summary) {
        self.usual = Some(mixture.low_density(sample, SURPRISING));
        self.patience = GROWTH * summary.weight;
    }

    /// Takes in a `batch`, in which a row is the more important the worse `mixture` explains it.
    fn take<F: Real, C: MixtureComponent>(&mut self, batch: &Dataset<F>, mixture: &Mixture<C>, seed: u64) {
        let densities = mixture.log_densities(batch, 0..batch.n_blocks());
        let surprise =
            |row: usize| self.usual.map_or(0.0, |usual| (usual - densities[row].0).min(MOST_SURPRISE));
        let importances: Vec<f64> =
            (0..batch.n_rows()).map(|row| 1.0 + surprise(row).max(0.0).powi(2)).collect();
        self.patience -=
            importances.iter().enumerate().map(|(row, own)| own * batch.weight(row)).sum::<f64>();
        self.rows.offer(batch, seed, |row| importances[row]);
    }
}

impl<Fam: Family> Online<Fam> {
    /// A fit that has seen nothing.
    pub fn new(em: Em<Fam>) -> Self {
        Self { em, problem: None, state: None }
    }

    /// A fit that goes on from a saved [`state`](Self::state).
    pub fn resume(em: Em<Fam>, state: OnlineState<Fam::Component>) -> Self {
        Self { em, problem: None, state: Some(state) }
    }

    /// What has been learnt, if anything.
    pub fn state(&self) -> Option<&OnlineState<Fam::Component>> {
        self.state.as_ref()
    }

    /// Learns from one batch and returns the mixture. A batch that is refused changes nothing.
    pub fn partial_fit<'a, F: Real>(
        &mut self,
        rows: impl Into<Rows<'a, F>>,
    ) -> Result<&Mixture<Fam::Component>> {
        self.em.check()?;
        self.em.refuse_variational("online EM")?;
        if self.em.n_weight_columns() + self.state.as_ref().map_or(0, |own| own.mixture.weighting.n_columns)
            > 0
        {
            return Err(Error::unsupported(
                "online EM takes no covariates or groups",
                "fit all the rows at once",
            ));
        }
        let batch = Dataset::new(rows)?;
        let own = Some(Summary::of(&batch, 0)).filter(|own| own.rows > 0).ok_or(Error::NoRows)?;
        let mut state = match &self.state {
            Some(old) => OnlineState { summary: old.summary.clone().merge(own), ..old.clone() },
            None => {
                let (mixture, statistics) = (self.covering(&own)?, Statistics::default());
                OnlineState { mixture, summary: own, statistics, memory: Some(Memory::default()) }
            }
        };
        state.mixture.check_width(batch.n_columns())?;
        state.mixture.check_source(&batch)?;
        state.memory.iter_mut().for_each(|memory| memory.take(&batch, &state.mixture, self.em.seed));

        let mut problem = self.problem.clone();
        let is_added = match state.statistics.counts.is_empty() {
            true => false,
            false if state.memory.is_none() => self.add(&mut state, &batch, &mut problem).map(|()| true)?,
            false => unless_failed(self.add(&mut state, &batch, &mut problem))?.is_some(),
        };
        if !is_added || state.memory.as_ref().is_some_and(|memory| memory.patience <= 0.0) {
            self.search(&mut state, is_added)?;
            problem = None;
        }
        self.problem = problem;
        Ok(&self.state.insert(state).mixture)
    }

    /// The given start, or else components that each cover all the rows.
    fn covering(&self, summary: &Summary) -> Result<Mixture<Fam::Component>> {
        let Em { family, k, .. } = &self.em;
        let broad =
            || Mixture::new(vec![1.0 / *k as f64; *k], first_places(&family.kinds(summary)?, *k).collect());
        self.em.given_start().cloned().map_or_else(broad, Ok)
    }

    /// Adds the statistics of a `batch`, which the summary has already, and takes an M-step.
    fn add<F: Real>(
        &self,
        state: &mut OnlineState<Fam::Component>,
        batch: &Dataset<F>,
        problem: &mut Option<Problem<Fam>>,
    ) -> Result<()> {
        let (expected, _) = state.mixture.expect_checked(batch, false)?;
        let step = expected.weight() / state.summary.weight;
        let mut running = state.statistics.clone().scaled(1.0 - step);
        running.add_scaled(step / expected.weight(), &expected);

        let problem = match problem {
            Some(problem) => problem,
            None => problem.insert(self.problem_of(state, batch)?),
        };
        let mixture = problem.m_step(&state.mixture, &running.clone().scaled(state.summary.n()))?;
        rebase(&mut running, &state.mixture.components, &mixture.components);
        let n_parameters = problem.n_parameters(&mixture);
        (state.mixture, state.statistics) = (mixture.with_n_parameters(n_parameters), running);
        Ok(())
    }

    /// The problem whose M-step serves until the next search. Its family sees the sample, or else the `batch`.
    fn problem_of<F: Real>(
        &self,
        state: &OnlineState<Fam::Component>,
        batch: &Dataset<F>,
    ) -> Result<Problem<Fam>> {
        let (rate, summary) = (f64::INFINITY, &state.summary);
        let rows = match &state.memory {
            Some(memory) => memory.rows.dataset(summary.is_relative)?,
            None => {
                Draw::<Fam::Component> { rate, seed: 0, surprising: None }.take_from(batch, summary.unit())?
            }
        };
        let em = self.em.clone().start(Start::Model(state.mixture.clone()));
        Problem::new(&em, summary.clone().into(), Subsample { rows, rate, is_collapsed: false, sums: None })
    }

    /// Fits the sample. That fit takes over unless the state `is_current` and about as good.
    fn search(&self, state: &mut OnlineState<Fam::Component>, is_current: bool) -> Result<()> {
        let Some(memory) = &mut state.memory else { return Ok(()) };
        let sample = memory.rows.dataset(state.summary.is_relative)?;
        let fit = match self.em.fit_source(&sample) {
            Err(Error::TooFewRows { .. } | Error::TooFewDistinctRows { .. } | Error::EmptyColumn { .. })
                if memory.usual.is_none() =>
            {
                state.mixture = self.covering(&state.summary)?;
                return Ok(());
            }
            fit => fit?,
        };
        if fit.report.stop == crate::Stop::Interrupted {
            return Err(Error::Interrupted);
        }
        for (column, measured) in state.summary.columns.iter_mut().zip(&fit.summary.columns) {
            (column.rounding, column.is_given) = (measured.rounding, measured.is_given);
        }
        // Uneven weights make the sample worth fewer rows, and chance gains larger.
        let weights = memory.rows.weights();
        let unevenness =
            weights.len() as f64 * crate::simd::dot(&weights, &weights) / state.summary.weight.powi(2);
        let chance = CHANCE * unevenness * fit.report.score.n_parameters as f64 / 2.0;
        let own = is_current.then(|| state.mixture.score_source(&sample).ok()).flatten();
        if memory.rows.is_whole()
            || own.is_none_or(|own| own.log_likelihood + chance < fit.report.score.log_likelihood)
        {
            let OnlineState { mixture, statistics, .. } = fit.online_state();
            (state.mixture, state.statistics) = (mixture, statistics);
        }
        memory.rest(&state.mixture, &sample, &state.summary);
        Ok(())
    }
}
