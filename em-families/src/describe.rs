//! A model as a distribution, column by column.

use em_core::{Boundary, MixtureComponent, Place};
use serde::Serialize;

use crate::{Cells, Model};

/// What a model says of one of its columns. What does not exist, or is not finite, is left out.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// Its name.
    pub column: String,
    /// Its mean.
    pub mean: Option<f64>,
    /// Its standard deviation.
    pub sd: Option<f64>,
    /// Each probability that was asked for, with its quantile.
    pub quantiles: Vec<(f64, f64)>,
    /// The values at which the likeliest component changes, by this column alone.
    pub cutoffs: Vec<Boundary>,
    /// Each value that was asked for.
    pub points: Vec<Point>,
    /// In place of all these, each level with its probability.
    pub levels: Vec<(String, f64)>,
}

/// A value of a column.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Point {
    /// The value.
    pub at: f64,
    /// Its density, or its probability if the column is discrete.
    pub density: f64,
    /// The probability of no more than it.
    pub cdf: f64,
}

impl Model {
    /// Describes the modelled columns at these `places` of a row, with quantiles at some `probabilities`, and
    /// the density and cdf at some `points`. Noise has no location, and no part in it.
    pub fn describe(&self, places: &[usize], probabilities: &[f64], points: &[f64]) -> Vec<Description> {
        let (names, means, variances) = (self.names(), self.mixture.mean(), self.mixture.variance());
        let describe = |&at: &usize| {
            let (cells, column) = (names.cells(at)?, names.columns(Place::Column(at))[0].into());
            let mut description = Description { column, ..Description::default() };
            let own = self.mixture.column(at).ok();
            if let (Cells::TwoValues | Cells::Levels, Some(own)) = (cells, &own) {
                let parameters = own.mixture().components()[0].parameters();
                let count = parameters.iter().filter(|own| matches!(own.place, Place::Level(..))).count();
                let levels = (0..if cells == Cells::TwoValues { 2 } else { count }).filter_map(|level| {
                    Some((names.level(Place::Level(at, level))?, own.density(level as f64)))
                });
                return Some(Description { levels: levels.collect(), ..description });
            }
            description.mean = Some(means[at]).filter(|mean| mean.is_finite());
            description.sd = Some(variances[at].sqrt()).filter(|sd| sd.is_finite());
            if let Some(own) = own {
                description.quantiles = probabilities.iter().map(|&p| (p, own.quantile(p))).collect();
                description.cutoffs = own.cutoffs();
                description.points = points
                    .iter()
                    .map(|&at| Point { at, density: own.density(at), cdf: own.cdf(at) })
                    .collect();
            }
            Some(description)
        };
        places.iter().filter_map(describe).collect()
    }
}
