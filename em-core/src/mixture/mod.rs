//! A mixture and what can be asked of it.

mod marginal;
mod predict;
mod sample;

use serde::{Deserialize, Serialize};

pub use predict::Predictions;
pub use sample::Samples;

use crate::data::parallel::reduce;
use crate::error::{check_k, same_length};
use crate::pass::{Economy, Stretch};
use crate::{Dataset, Error, MixtureComponent, Real, Result, Statistics};

/// The density p(x) = Σⱼ πⱼ fⱼ(x), with an optional constant term for outliers.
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
    n_parameters: Option<usize>,
}

impl<C: MixtureComponent> TryFrom<Unchecked<C>> for Mixture<C> {
    type Error = Error;

    fn try_from(Unchecked { weights, components, noise, n_parameters }: Unchecked<C>) -> Result<Self> {
        Ok(Self { n_parameters, ..Self::with_noise(weights, components, noise)? })
    }
}

impl<C: MixtureComponent> Mixture<C> {
    /// A mixture of known components. The weights must sum to 1; typed ones that miss it by under
    /// 2% are scaled.
    pub fn new(weights: Vec<f64>, components: Vec<C>) -> Result<Self> {
        Self::with_noise(weights, components, None)
    }

    /// A mixture of known components and, if given, noise.
    pub fn with_noise(mut weights: Vec<f64>, components: Vec<C>, mut noise: Option<Noise>) -> Result<Self> {
        check_k(components.len())?;
        same_length("weights", weights.len(), "components", components.len())?;
        if let Some(j) = components.iter().position(|component| !component.is_like(&components[0])) {
            return Err(Error::parameter(
                "components",
                format!("component {j} must have the shape of component 0"),
            ));
        }
        if components[0].n_columns() == 0 {
            return Err(Error::NoColumns);
        }
        if let Some(Noise { volume, .. }) = noise {
            check_volume(volume)?;
        }
        let mut all: Vec<&mut f64> =
            weights.iter_mut().chain(noise.as_mut().map(|noise| &mut noise.weight)).collect();
        let total: f64 = all.iter().map(|weight| **weight).sum();
        if all.iter().any(|weight| **weight < 0.0) || !(0.98..=1.02).contains(&total) {
            return Err(Error::parameter(
                "weights",
                format!("they must be at least 0 and sum to 1, and they sum to {total}"),
            ));
        }
        // Saved weights are left alone, so that they reload exactly.
        if (total - 1.0).abs() > 1e-12 {
            all.iter_mut().for_each(|weight| **weight /= total);
        }
        Ok(Self { weights, components, noise, n_parameters: None })
    }

    /// Declares the number of free parameters, when some are shared or fixed. A fit does this itself.
    pub fn with_n_parameters(self, n_parameters: usize) -> Self {
        Self { n_parameters: Some(n_parameters), ..self }
    }

    /// The number of components, without any noise.
    pub fn k(&self) -> usize {
        self.components.len()
    }

    /// The number of cells in a row.
    pub fn n_columns(&self) -> usize {
        self.components[0].n_columns()
    }

    /// The mixing weights πⱼ.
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

    /// The number of free parameters, with the mixing weights.
    pub fn n_parameters(&self) -> usize {
        self.n_parameters.unwrap_or_else(|| {
            self.n_terms() - 1 + self.components.iter().map(C::n_parameters).sum::<usize>()
        })
    }

    /// One pass over `data`: the log-likelihood and the expected statistics.
    pub(crate) fn pass<F: Real>(&self, data: &Dataset<F>, economy: Economy) -> Result<Statistics> {
        self.check_width(data.n_columns())?;
        let (components, offsets) = (self.component_refs(), self.log_weights());
        let shape = (components.len(), components[0].n_statistics());
        let piece = |blocks| Stretch::run(C::kernel(&components), &offsets, shape, data, blocks, economy);
        reduce(data.n_blocks(), self.row_cost(), &piece, &|left, right| Ok(left?.merge(&right?)))
    }

    /// Components, then any noise.
    pub(crate) fn n_terms(&self) -> usize {
        self.k() + usize::from(self.noise.is_some())
    }

    /// The mixing weight of each term.
    pub(crate) fn term_weights(&self) -> impl Iterator<Item = f64> {
        self.weights.iter().copied().chain(self.noise.map(|noise| noise.weight))
    }

    /// ln πⱼ for each term, the noise's with its density.
    pub(crate) fn log_weights(&self) -> Vec<f64> {
        let noise = self.noise.map(|noise| noise.weight.ln() - noise.volume.ln());
        self.weights.iter().map(|weight| weight.ln()).chain(noise).collect()
    }

    pub(crate) fn component_refs(&self) -> Vec<&C> {
        self.components.iter().collect()
    }

    /// Roughly the multiply-adds that a pass spends on one row.
    pub(crate) fn row_cost(&self) -> usize {
        self.k() * (2 * self.components[0].n_statistics() + 40)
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
