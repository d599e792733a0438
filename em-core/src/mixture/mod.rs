//! A mixture and what can be asked of it.

mod classes;
mod classification;
mod column;
mod display;
mod groups;
mod logit;
mod marginal;
mod moments;
mod predict;
mod sample;
mod weighting;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use classification::Classification;
pub(crate) use classification::entropy;
pub use column::{Boundary, OneColumn};
pub use logit::Logit;
use logit::Odds;
pub use predict::Predictions;
pub use sample::{Sampler, Samples};
use weighting::Leading;
pub(crate) use weighting::Weighting;

use crate::component::{modelled_columns, one_of_each_kind, width};
use crate::data::parallel::reduce;
use crate::error::{check_k, same_length};
use crate::pass::{Economy, Kernel, Stretch, Terms};
use crate::special::make_shares;
use crate::{Block, Dataset, Error, MixtureComponent, Parameter, Real, Result, Statistics};

/// The density p(x) = Σⱼ πⱼ fⱼ(x), with at most one further term: noise, or a point mass at 0.
///
/// It is built by [`Em::fit`](crate::Em::fit) or from known parameters, and is always valid:
/// deserialising goes through the same checks as [`Mixture::new`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<C>", bound(deserialize = "C: MixtureComponent + Deserialize<'de>"))]
pub struct Mixture<C> {
    pub(crate) weights: Vec<f64>,
    pub(crate) components: Vec<C>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) noise: Option<Noise>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) zero_weight: Option<f64>,
    #[serde(skip_serializing_if = "Weighting::is_absent")]
    pub(crate) weighting: Weighting,
    /// The class of each component, unless each is its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) classes: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) n_parameters: Option<usize>,
}

/// A uniform term that absorbs outliers. Results number it k, after the components.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    /// Its mixing weight. With the components' weights it sums to 1.
    pub weight: f64,
    /// The volume that it is spread over: its density is 1 / volume.
    pub volume: f64,
}

#[derive(Deserialize)]
struct Unchecked<C> {
    weights: Vec<f64>,
    components: Vec<C>,
    noise: Option<Noise>,
    zero_weight: Option<f64>,
    #[serde(default)]
    weighting: Weighting,
    #[serde(default)]
    classes: Vec<usize>,
    n_parameters: Option<usize>,
}

impl<C: MixtureComponent> TryFrom<Unchecked<C>> for Mixture<C> {
    type Error = Error;

    fn try_from(
        Unchecked { weights, components, noise, zero_weight, weighting, classes, n_parameters }: Unchecked<C>,
    ) -> Result<Self> {
        Self { weights, components, noise, zero_weight, weighting, classes, n_parameters }.checked()
    }
}

impl<C: MixtureComponent> Mixture<C> {
    /// A mixture of known components. The weights must sum to 1; typed ones that miss it by under
    /// 2% are scaled.
    pub fn new(weights: Vec<f64>, components: Vec<C>) -> Result<Self> {
        Self::with_noise(weights, components, None)
    }

    /// A mixture of known components and, if given, noise.
    pub fn with_noise(weights: Vec<f64>, components: Vec<C>, noise: Option<Noise>) -> Result<Self> {
        Self { noise, ..Self::unchecked(weights, components) }.checked()
    }

    pub(crate) fn unchecked(weights: Vec<f64>, components: Vec<C>) -> Self {
        let (weighting, classes) = (Weighting::default(), Vec::new());
        Self { weights, components, noise: None, zero_weight: None, weighting, classes, n_parameters: None }
    }

    /// A mixture of known components of counts and, if its weight is given, a point mass at 0.
    pub fn with_zeros(weights: Vec<f64>, components: Vec<C>, zero_weight: Option<f64>) -> Result<Self> {
        Self { zero_weight, ..Self::unchecked(weights, components) }.checked()
    }

    /// The same components for rows that go on with covariates. Its own weights then stand for their averages.
    pub fn with_logit(self, logit: Logit) -> Result<Self> {
        let weighting = Weighting { n_columns: 0, logit: Some(logit), ..self.weighting };
        Self { weighting, n_parameters: None, ..self }.checked()
    }

    /// The same mixture for rows that end in their group. All rows of a group share a component.
    pub fn with_groups(mut self) -> Result<Self> {
        self.weighting.has_groups = true;
        self.checked()
    }

    /// The same weights, classes and any further term, with other components.
    pub fn with_components<D: MixtureComponent>(&self, components: Vec<D>) -> Result<Mixture<D>> {
        let Self { noise, zero_weight, .. } = *self;
        let (weights, weighting, classes) =
            (self.weights.clone(), self.weighting.clone(), self.classes.clone());
        Mixture { weights, components, noise, zero_weight, weighting, classes, n_parameters: None }.checked()
    }

    pub(crate) fn checked(mut self) -> Result<Self> {
        check_k(self.k())?;
        same_length("weights", self.weights.len(), "components", self.k())?;
        self.check_classes()?;
        let kinds = one_of_each_kind(&self.components);
        if let Some(j) = self.components.iter().position(|own| !kinds.iter().all(|kind| own.is_like(kind))) {
            return Err(Error::parameter(
                "components",
                format!("component {j} must have the shape of component 0"),
            ));
        }
        if let Some(logit) = self.logit() {
            same_length("lists of log-odds", logit.coefficients().len(), "components", self.k())?;
            self.weighting.logit = Some(Logit::new(logit.design().clone(), logit.coefficients().to_vec())?);
        }
        self.weighting.n_columns = self.weighting.n_columns.max(self.weighting.n_read());
        if self.extra_term().is_some() && !self.weighting.is_absent() {
            let what = "covariates and groups do not combine with noise or zero inflation";
            return Err(Error::unsupported(what, "leave one out"));
        }
        if self.components[0].n_columns() == 0 {
            return Err(Error::NoColumns);
        }
        if let Some(Noise { volume, .. }) = self.noise {
            check_volume(volume)?;
        }
        if self.noise.is_some() && self.zero_weight.is_some() {
            return Err(Error::unsupported("noise does not combine with zero inflation", "leave one out"));
        }
        let mut weights: Vec<f64> = self.term_weights().collect();
        make_shares("weights", &mut weights)?;
        self.set_term_weights(weights);
        Ok(self)
    }

    /// Declares the number of free parameters, when some are shared or fixed. A fit does this itself.
    pub fn with_n_parameters(self, n_parameters: usize) -> Self {
        Self { n_parameters: Some(n_parameters), ..self }
    }

    /// The number of components, without any noise or point mass.
    pub fn k(&self) -> usize {
        self.components.len()
    }

    /// The number of cells in a row: those of the components, then any covariates or group.
    pub fn n_columns(&self) -> usize {
        self.components[0].n_columns() + self.weighting.n_columns
    }

    /// The columns that are not modelled.
    pub fn given_columns(&self) -> Vec<usize> {
        let first = &self.components[0];
        first.given_columns().into_iter().chain(first.n_columns()..self.n_columns()).collect()
    }

    /// How the weights depend on covariates, if they do.
    pub fn logit(&self) -> Option<&Logit> {
        self.weighting.logit.as_ref()
    }

    /// Whether rows end in a group, and share its component.
    pub fn has_groups(&self) -> bool {
        self.weighting.has_groups
    }

    /// The weight of each component for one `row`, from any covariates of its own.
    pub fn weights_at(&self, row: &[f64]) -> Result<Vec<f64>> {
        self.check_width(row.len())?;
        let covariates = &row[..row.len() - usize::from(self.has_groups())];
        Ok(self.logit().map_or_else(
            || self.weights.clone(),
            |logit| logit.weights_for(&logit.design().terms_of(covariates)),
        ))
    }

    /// The parameters of component `j`, and then any log-odds and odds ratios of its weight.
    pub fn parameters_of(&self, j: usize) -> Vec<Parameter> {
        let own = &self.components[j];
        [own.parameters(), self.logit().map_or_else(Vec::new, |logit| logit.parameters(j, own.n_columns()))]
            .concat()
    }

    /// The mixing weights πⱼ: with covariates their averages over the fitted rows, and with groups their shares of those.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The components.
    pub fn components(&self) -> &[C] {
        &self.components
    }

    /// The noise, if any.
    pub fn noise(&self) -> Option<Noise> {
        self.noise
    }

    /// The weight of the point mass at 0, if the mixture is zero-inflated. Results number that term k.
    pub fn zero_weight(&self) -> Option<f64> {
        self.zero_weight
    }

    /// The weight of each term: the components, then any noise or point mass.
    pub fn term_weights(&self) -> impl Iterator<Item = f64> {
        self.weights.iter().copied().chain(self.extra_weight())
    }

    /// The name of term k, if there is one: `noise` or `zero`.
    pub fn extra_term(&self) -> Option<&'static str> {
        self.noise.map(|_| "noise").or(self.zero_weight.map(|_| "zero"))
    }

    /// The weight of any noise or point mass.
    pub fn extra_weight(&self) -> Option<f64> {
        self.noise.map(|noise| noise.weight).or(self.zero_weight)
    }

    /// The number of free parameters, with the mixing weights.
    pub fn n_parameters(&self) -> usize {
        self.n_parameters.unwrap_or_else(|| {
            self.logit().map_or(self.n_terms() - 1, Logit::n_free)
                + self.components.iter().map(C::n_parameters).sum::<usize>()
        })
    }

    /// One pass over `data`: the log-likelihood and the expected statistics.
    pub(crate) fn pass<F: Real>(&self, data: &Dataset<F>, economy: Economy) -> Result<Statistics> {
        self.check_width(data.n_columns())?;
        if self.has_groups() {
            return self.grouped_pass(data);
        }
        let terms = self.terms();
        let piece = |blocks: Range<usize>| {
            blocks.clone().try_for_each(|index| self.check_covariates_of(data, index))?;
            Stretch::run(self.kernel(), &terms, data, blocks, economy)
        };
        let mut total =
            reduce(data.n_blocks(), self.row_cost(), &piece, &|left, right| Ok(left?.merge(&right?)))?;
        total.mixing = total.sums.split_off(total.sums.len() - self.weighting.n_sums(self.k()));
        Ok(total)
    }

    /// Refuses missing covariates and unknown levels.
    pub(super) fn check_covariates<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        let end = rows.n_columns() - usize::from(self.has_groups());
        self.logit().map_or(Ok(()), |logit| logit.design().check(&rows.select(0..end)))
    }

    pub(super) fn check_covariates_of<F: Real>(&self, data: &Dataset<F>, block: usize) -> Result<()> {
        let checked = self.check_covariates(&data.block(block));
        checked.map_err(|error| error.map_row(|row| data.row_number_in(block, row)))
    }

    /// The kernel of its components, for whole rows.
    pub(crate) fn kernel<F: Real>(&self) -> Box<dyn Kernel<F> + '_> {
        let (kernel, columns) = (C::kernel(&self.component_refs()), self.components[0].n_columns());
        if self.weighting.is_absent() {
            return kernel;
        }
        Box::new(Leading { kernel, columns, odds: self.weighting.row_logit().map(Odds::new) })
    }

    /// What the weights are shares of: each term's groups, or else its rows.
    pub(crate) fn counts_in<'a>(&self, statistics: &'a Statistics) -> &'a [f64] {
        let Statistics { counts, mixing, .. } = statistics;
        if self.has_groups() { &mixing[mixing.len() - self.k()..] } else { counts }
    }

    /// The same components with constant weights, row by row.
    pub(crate) fn plain(self) -> Self {
        Self { weighting: Weighting::ignoring(self.weighting.n_columns), ..self }
    }

    /// Puts the components in this `order`.
    pub(crate) fn reorder(&mut self, order: &[usize]) {
        fn pick<T: Clone>(all: &[T], order: &[usize]) -> Vec<T> {
            order.iter().filter_map(|&j| all.get(j).cloned()).collect()
        }
        if let Some(logit) = self.logit() {
            let sorted = Logit::new(logit.design().clone(), pick(logit.coefficients(), order));
            self.weighting.logit = Some(sorted.expect("they are the same coefficients"));
        }
        self.weights = pick(&self.weights, order);
        self.components = pick(&self.components, order);
        self.classes = pick(&self.classes, order);
    }

    /// The M-steps that its slowest component takes to its estimate.
    pub(crate) fn n_steps(&self) -> usize {
        self.components.iter().map(C::n_steps).max().unwrap_or(1)
    }

    pub(crate) fn n_terms(&self) -> usize {
        self.k() + usize::from(self.extra_term().is_some())
    }

    pub(crate) fn set_term_weights(&mut self, mut weights: Vec<f64>) {
        if let Some(extra) = self.noise.as_mut().map(|noise| &mut noise.weight).or(self.zero_weight.as_mut())
        {
            *extra = weights.pop().unwrap_or_default();
        }
        self.weights = weights;
    }

    pub(crate) fn terms(&self) -> Terms {
        let mut offsets: Vec<f64> = self.term_weights().map(f64::ln).collect();
        if self.weighting.row_logit().is_some() {
            // The kernel adds each row's own.
            offsets.fill(0.0);
        }
        if let Some(noise) = self.noise {
            offsets[self.k()] -= noise.volume.ln();
        }
        let zeros = self.zero_weight.map_or_else(Vec::new, |_| modelled_columns(&self.components[0]));
        Terms { offsets, k: self.k(), width: width(&self.components), zeros, classes: self.classes.clone() }
    }

    pub(crate) fn component_refs(&self) -> Vec<&C> {
        self.components.iter().collect()
    }

    /// Roughly the multiply-adds that a pass spends on one row.
    pub(crate) fn row_cost(&self) -> usize {
        self.k() * (2 * width(&self.components) + 40)
    }

    pub(crate) fn check_width(&self, data: usize) -> Result<()> {
        if data == self.n_columns() { Ok(()) } else { Err(Error::Shape { model: self.n_columns(), data }) }
    }
}

pub(crate) fn check_volume(volume: f64) -> Result<()> {
    if volume > 0.0 && volume.is_finite() {
        return Ok(());
    }
    Err(Error::parameter("noise volume", format!("it must be finite and above 0, not {volume}")))
}
