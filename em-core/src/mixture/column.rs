//! One column of a mixture, as a distribution on the line.

use rand::{Rng, RngExt};
use serde::Serialize;
use statrs::distribution::{Continuous, ContinuousCDF, Discrete};
use statrs::statistics::{self, Max, Median, Min};

use super::Mixture;
use crate::special::least_where;
use crate::{Distribution, Error, Result, Support};

/// Cut-offs are looked for between so many quantiles of each component, spread evenly in their log-odds, up to this.
const PROBES: i32 = 48;
const FARTHEST_ODDS: f64 = 9.0;

/// The distribution of one column of a mixture, without any noise. It has the traits of `statrs` and `rand`.
///
/// ```
/// use em_core::Mixture;
/// use em_gaussian::Normal;
///
/// let both = vec![Normal::univariate(0.0, 1.0)?, Normal::univariate(4.0, 1.0)?];
/// let x = Mixture::new(vec![0.5, 0.5], both)?.column(0)?;
/// assert!((x.cdf(2.0) - 0.5).abs() < 1e-12);
/// assert!((x.quantile(0.5) - 2.0).abs() < 1e-12);
/// assert!((x.cutoffs()[0].at - 2.0).abs() < 1e-12);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OneColumn<C>(Mixture<C>);

/// A value at which the likeliest component changes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Boundary {
    /// The least value that belongs to `above`.
    pub at: f64,
    /// The likeliest component just below it; k for a point mass.
    pub below: usize,
    /// The likeliest from there on.
    pub above: usize,
}

impl<C: Distribution> Mixture<C> {
    /// The distribution of one modelled column, with its cdf, quantiles and cut-offs.
    pub fn column(&self, column: usize) -> Result<OneColumn<C>> {
        if self.given_columns().contains(&column) {
            return Err(Error::Column { column, problem: "is given and not modelled; ask for another" });
        }
        let (own, total) = (self.marginals(&[column])?, 1.0 - self.noise.map_or(0.0, |noise| noise.weight));
        let weights = self.weights.iter().map(|weight| weight / total).collect();
        Self::with_zeros(weights, own, self.zero_weight).map(OneColumn)
    }
}

impl<C: Distribution> OneColumn<C> {
    /// The mixture of this column alone.
    pub fn mixture(&self) -> &Mixture<C> {
        &self.0
    }

    /// The density at `x`, or its probability if it is discrete: 0 outside the support.
    pub fn density(&self, x: f64) -> f64 {
        self.ln_pdf(x).exp()
    }

    /// P(X ≤ `x`).
    pub fn cdf(&self, x: f64) -> f64 {
        let term =
            |(weight, term): (f64, Option<&C>)| weight * term.map_or(f64::from(x >= 0.0), |own| cdf(own, x));
        self.0.located_terms().map(term).sum::<f64>().clamp(0.0, 1.0)
    }

    /// The least x with P(X ≤ x) ≥ `p`. NaN unless `p` is from 0 to 1.
    pub fn quantile(&self, p: f64) -> f64 {
        match p {
            0.0..1.0 => least_where([self.min(), self.max()], |x| self.cdf(x) >= p),
            1.0 => self.max(),
            _ => f64::NAN,
        }
    }

    /// The values at which the likeliest component changes, ascending. A wide component wins again beyond
    /// a narrow one. Only values within the central 99.98% of some component are searched.
    pub fn cutoffs(&self) -> Vec<Boundary> {
        let chances = (-PROBES..=PROBES)
            .map(|at| 1.0 / (1.0 + (FARTHEST_ODDS * f64::from(at) / f64::from(PROBES)).exp()));
        let quantiles = self.0.components.iter().flat_map(|own| {
            chances.clone().map(|p| least_where(own.support_of(0).ends(), |x| cdf(own, x) >= p))
        });
        let mut probes: Vec<f64> = quantiles.chain(self.0.zero_weight.map(|_| 0.0)).collect();
        probes.sort_by(f64::total_cmp);
        probes.dedup();

        let is_count = self.0.components.iter().all(|own| own.support_of(0) == Support::Counts);
        let likeliest =
            |x: f64| self.0.predict(&[if is_count { x.floor() } else { x }]).ok().map(|found| found[0]);
        let probes: Vec<(f64, usize)> = probes.into_iter().filter_map(|x| Some((x, likeliest(x)?))).collect();
        let mut cutoffs = Vec::new();
        for &[(mut at, mut below), (end, last)] in probes.array_windows() {
            while below != last {
                at = least_where([at, end], |x| likeliest(x).is_some_and(|own| own != below));
                let above = likeliest(at).unwrap_or(last);
                cutoffs.push(Boundary { at, below, above });
                below = above;
            }
        }
        cutoffs
    }

    fn ends(&self, end: usize) -> impl Iterator<Item = f64> {
        self.0.components.iter().map(move |own| own.support_of(0).ends()[end])
    }
}

/// A component's cdf at any `x`.
fn cdf(component: &impl Distribution, x: f64) -> f64 {
    let support = component.support_of(0);
    match support.ends() {
        _ if x.is_nan() => x,
        [low, _] if x < low || x == f64::NEG_INFINITY => 0.0,
        [_, high] if x >= high => 1.0,
        _ if support == Support::Counts => component.cdf_of(0, x.floor().min(Support::LARGEST_COUNT)),
        _ => component.cdf_of(0, x),
    }
}

impl<C: Distribution> Min<f64> for OneColumn<C> {
    fn min(&self) -> f64 {
        self.ends(0).fold(f64::INFINITY, f64::min)
    }
}

impl<C: Distribution> Max<f64> for OneColumn<C> {
    fn max(&self) -> f64 {
        self.ends(1).fold(f64::NEG_INFINITY, f64::max)
    }
}

impl<C: Distribution> Median<f64> for OneColumn<C> {
    fn median(&self) -> f64 {
        self.quantile(0.5)
    }
}

impl<C: Distribution> statistics::Distribution<f64> for OneColumn<C> {
    fn mean(&self) -> Option<f64> {
        Some(self.0.moments(0)[0]).filter(|mean| !mean.is_nan())
    }

    fn variance(&self) -> Option<f64> {
        Some(self.0.moments(0)[1]).filter(|variance| !variance.is_nan())
    }
}

impl<C: Distribution> Continuous<f64, f64> for OneColumn<C> {
    fn pdf(&self, x: f64) -> f64 {
        self.density(x)
    }

    fn ln_pdf(&self, x: f64) -> f64 {
        if x.is_nan() { x } else { self.0.log_density(&[x]).unwrap_or(f64::NAN) }
    }
}

impl<C: Distribution> ContinuousCDF<f64, f64> for OneColumn<C> {
    fn cdf(&self, x: f64) -> f64 {
        self.cdf(x)
    }

    fn inverse_cdf(&self, p: f64) -> f64 {
        self.quantile(p)
    }
}

impl<C: Distribution> Discrete<u64, f64> for OneColumn<C> {
    fn pmf(&self, x: u64) -> f64 {
        self.density(x as f64)
    }

    fn ln_pmf(&self, x: u64) -> f64 {
        self.ln_pdf(x as f64)
    }
}

/// By the quantile of a uniform number. [`Mixture::sample_with`] is far quicker for many draws.
impl<C: Distribution> rand::distr::Distribution<f64> for OneColumn<C> {
    fn sample<R: Rng + ?Sized>(&self, generator: &mut R) -> f64 {
        self.quantile(generator.sample(rand::distr::Open01))
    }
}
