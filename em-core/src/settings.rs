//! The settings of a fit.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::error::{check_k, same_length};
use crate::linear::Predictor;
use crate::{Error, Family, Fixed, Mixture, Result};

/// A fit of `k` components of a family. The defaults search for the best regular maximum of the
/// likelihood and converge to it; the same data and settings give the same bits.
///
/// The crate's front page has an example.
#[derive(Clone, Debug)]
pub struct Em<Fam: Family> {
    pub(crate) family: Fam,
    pub(crate) k: usize,
    pub(crate) seed: u64,
    pub(crate) start: Start<Fam::Component>,
    pub(crate) effort: f64,
    pub(crate) tolerance: Option<f64>,
    pub(crate) is_tolerance_per_row: bool,
    pub(crate) parameter_tolerance: f64,
    pub(crate) max_passes: usize,
    pub(crate) max_iterations: usize,
    pub(crate) variational: Option<WeightPrior>,
    pub(crate) steps: Option<usize>,
    pub(crate) accelerate: bool,
    pub(crate) fixed: Fixed,
    pub(crate) concentration: f64,
    pub(crate) noise: Option<Volume>,
    pub(crate) is_zero_inflated: bool,
    pub(crate) covariates: Vec<Predictor>,
    pub(crate) is_two_step: bool,
    pub(crate) has_groups: bool,
    pub(crate) checkpoint: Option<Mixture<Fam::Component>>,
    pub(crate) stop_flag: Option<Arc<AtomicBool>>,
}

/// Where EM begins.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Start<C> {
    /// Varied starts raced against each other, then moves of single components while they help.
    Search,
    /// The best of so many runs from k-means++ with Lloyd steps.
    KMeans(usize),
    /// The best of so many runs from centres at random rows.
    Random(usize),
    /// This mixture, with no search. The components keep their order.
    Model(Mixture<C>),
    /// The M-step of these responsibilities: a row for each row, a column for each component.
    Memberships(DMatrix<f64>),
}

/// The volume that a noise term is spread over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Volume {
    /// This one.
    Given(f64),
    /// That of the smallest box, parallel to the axes, that holds the data. mclust takes the box
    /// along the principal axes if that is smaller.
    OfData,
}

/// The prior on the mixing weights under variational Bayes, with its concentration α. That is 1/k if it is `None`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WeightPrior {
    /// A Dirichlet process: each component, from the largest down, takes a Beta(1, α) share of what is left.
    Sticks(Option<f64>),
    /// A symmetric Dirichlet distribution.
    Dirichlet(Option<f64>),
}

impl Default for WeightPrior {
    fn default() -> Self {
        Self::Sticks(None)
    }
}

impl<Fam: Family> Em<Fam> {
    /// A fit of `k` components with the default settings.
    pub fn new(family: Fam, k: usize) -> Self {
        Self {
            family,
            k,
            seed: 0,
            start: Start::Search,
            effort: 1.0,
            tolerance: None,
            is_tolerance_per_row: false,
            parameter_tolerance: 0.0,
            max_passes: 10_000,
            max_iterations: usize::MAX,
            variational: None,
            steps: None,
            accelerate: true,
            fixed: Fixed::default(),
            concentration: 1.0,
            noise: None,
            is_zero_inflated: false,
            covariates: Vec::new(),
            is_two_step: false,
            has_groups: false,
            checkpoint: None,
            stop_flag: None,
        }
    }

    /// The seed of every random choice. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Where to begin. The default is [`Start::Search`].
    pub fn start(self, start: Start<Fam::Component>) -> Self {
        Self { start, ..self }
    }

    /// Scales the time that the search may take, from 0 (one run from k-means) to 1000. The default is 1.
    pub fn effort(self, effort: f64) -> Self {
        Self { effort, ..self }
    }

    /// Converges when the total log-likelihood is projected to gain less than this; 0 turns the
    /// test off. The default is 10⁻⁵ on small problems and grows with rows × parameters, but stays
    /// far below the statistical noise of the log-likelihood.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), is_tolerance_per_row: false, ..self }
    }

    /// A [`tolerance`](Self::tolerance) for the mean log-likelihood of an observation.
    pub fn tolerance_per_row(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), is_tolerance_per_row: true, ..self }
    }

    /// Also converges when an iteration changes no parameter by this much. Off by default: the
    /// change depends on units, and slow EM takes tiny steps far from the maximum.
    pub fn parameter_tolerance(self, parameter_tolerance: f64) -> Self {
        Self { parameter_tolerance, ..self }
    }

    /// Stops the final run after so many passes over the data, beyond the one that scores its start. The
    /// default is 10,000.
    pub fn max_passes(self, max_passes: usize) -> Self {
        Self { max_passes, ..self }
    }

    /// Lets no run take more than so many iterations from its start or its latest move, in the search or after it.
    /// Under a dozen are too few for a search, so each unit of [`effort`](Self::effort) is then one start from k-means.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    /// Fits by variational Bayes, for a family that has a [`Belief`](crate::Belief). Then `k` is an upper bound, and
    /// the components that the data does not need are left empty. [`Report::posterior`](crate::Report::posterior) has the bound.
    ///
    /// ```
    /// use em_core::{Em, WeightPrior};
    /// use em_gaussian::Gaussian;
    ///
    /// let times: Vec<f64> = (0..200).map(|at| f64::from(at % 2 * 30 + at % 7 + at % 11)).collect();
    /// let fit = Em::new(Gaussian::full(), 8).variational(WeightPrior::default()).fit(&times)?;
    /// assert_eq!(fit.mixture.weights().iter().filter(|&&weight| weight > 0.01).count(), 2);
    /// # Ok::<(), em_core::Error>(())
    /// ```
    pub fn variational(self, weights: WeightPrior) -> Self {
        Self { variational: Some(weights), ..self }
    }

    /// Takes exactly so many plain EM steps: no search, acceleration or stop test.
    pub fn steps(self, steps: usize) -> Self {
        Self { steps: Some(steps), ..self }
    }

    /// Whether to extrapolate EM's steps. The default is true.
    pub fn accelerate(self, accelerate: bool) -> Self {
        Self { accelerate, ..self }
    }

    /// Keeps the mixing weights as they start: equal, unless the start is a model.
    pub fn fix_weights(self) -> Self {
        self.fix(Fixed::WEIGHT)
    }

    /// Keeps the parameter `name` (`"weight"`, `"mean"`, `"covariance"`, `"p"`, …) of every
    /// component as it is in the starting model.
    pub fn fix(mut self, name: &str) -> Self {
        self.fixed.entries.push((name.into(), None));
        self
    }

    /// Keeps the parameter `name` of one component as it is in the starting model.
    pub fn fix_in(mut self, component: usize, name: &str) -> Self {
        self.fixed.entries.push((name.into(), Some(component)));
        self
    }

    /// Puts a symmetric Dirichlet prior on the mixing weights, as if each component had
    /// `concentration` − 1 more rows. The default, 1, is flat.
    pub fn weight_prior(self, concentration: f64) -> Self {
        Self { concentration, ..self }
    }

    /// Adds a uniform term that absorbs outliers.
    pub fn noise(self, volume: Volume) -> Self {
        Self { noise: Some(volume), ..self }
    }

    /// Adds a point mass at 0, for counts with more zeros than their family explains. Like noise, it is
    /// not one of the `k` components.
    pub fn zero_inflated(self) -> Self {
        Self { is_zero_inflated: true, ..self }
    }

    /// Makes the mixing weights a multinomial logit of these, which follow the components' cells in a row. With
    /// [`groups`](Self::groups), all rows of a group must have the same.
    pub fn covariates(self, covariates: impl IntoIterator<Item = Predictor>) -> Self {
        Self { covariates: covariates.into_iter().collect(), ..self }
    }

    /// Fits the components without the [`covariates`](Self::covariates), and then holds them and fits the logit
    /// (Bakk and Kuha 2018). The covariates then cannot change what the classes mean.
    pub fn two_step(self) -> Self {
        Self { is_two_step: true, ..self }
    }

    /// Makes all rows that have the same last cell share a component. They may come in any order, and are all held
    /// in memory. A row's weight is its number of repeats within its group.
    pub fn groups(self) -> Self {
        Self { has_groups: true, ..self }
    }

    /// Goes on from a `mixture` that an observer of the same fit saw in its iterations on all rows.
    /// Only the search on the sample is skipped, so the fit ends as an unbroken one would.
    pub fn resume(self, mixture: Mixture<Fam::Component>) -> Self {
        Self { checkpoint: Some(mixture), ..self }
    }

    /// Stops every run within an iteration once `flag` is set, from any thread. A fit or a choice
    /// then returns its best so far as [`Stop::Interrupted`](crate::Stop::Interrupted), and a
    /// bootstrap or a test returns [`Error::Interrupted`].
    pub fn stop_when(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop_flag: Some(flag), ..self }
    }

    /// The mixture that a fit starts from, if that is given.
    pub(crate) fn given_start(&self) -> Option<&Mixture<Fam::Component>> {
        if let Start::Model(model) = &self.start { Some(model) } else { None }
    }

    /// Whether these settings or their start have groups.
    pub(crate) fn is_grouped(&self) -> bool {
        self.has_groups || self.given_start().is_some_and(Mixture::has_groups)
    }

    /// The columns of a row that follow those of the components.
    pub(crate) fn n_weight_columns(&self) -> usize {
        let of_start =
            self.given_start().and_then(Mixture::logit).map(|logit| logit.design().columns().len());
        of_start.unwrap_or(self.covariates.len()) + usize::from(self.is_grouped())
    }

    /// Refuses variational Bayes, for work that does not go with it.
    pub(crate) fn refuse_variational(&self, work: &str) -> Result<()> {
        let what = format!("variational Bayes does not combine with {work}");
        self.variational.map_or(Ok(()), |_| Err(Error::unsupported(what, "leave one out")))
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop_flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_k(self.k)?;
        if let Some(mixture) = &self.checkpoint {
            same_length("components to resume", mixture.k(), "components to fit", self.k)?;
        }
        let ranges = [
            ("effort", self.effort, 0.0, 1e3),
            ("tolerance", self.tolerance.unwrap_or(0.0), 0.0, 1e100),
            ("parameter tolerance", self.parameter_tolerance, 0.0, 1e100),
            ("weight prior", self.concentration, 1.0, 1e100),
        ];
        if let Some((name, value, low, high)) =
            ranges.into_iter().find(|&(_, value, low, high)| !(low..=high).contains(&value))
        {
            return Err(Error::parameter(name, format!("it must be from {low} to {high:e}, not {value}")));
        }
        if let Some(Volume::Given(volume)) = self.noise {
            crate::mixture::check_volume(volume)?;
        }
        if let Some(index) =
            self.fixed.entries.iter().filter_map(|entry| entry.1).find(|&index| index >= self.k)
        {
            return Err(Error::parameter(
                "fixed component",
                format!("{index} must be below k, which is {}", self.k),
            ));
        }
        match &self.start {
            Start::Model(model) => {
                same_length("components in the start", model.k(), "components to fit", self.k)
            }
            _ if self.fixed.holds_components() => Err(Error::unsupported(
                "a fixed parameter has no value",
                "start from a model that gives it one",
            )),
            Start::KMeans(tries) | Start::Random(tries) if !(1..=100_000).contains(tries) => Err(
                Error::parameter("number of starts", format!("it must be from 1 to 100,000, not {tries}")),
            ),
            _ => Ok(()),
        }
    }
}
