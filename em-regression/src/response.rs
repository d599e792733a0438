//! The distributions of a response, each with its usual link.

use std::f64::consts::TAU;

use em_core::rand::RngExt;
use em_core::rand_distr::{Binomial, Poisson, StandardNormal};
use em_core::random::Random;
use em_core::simd;
use em_core::statrs::function::factorial::{ln_binomial, ln_factorial};
use em_core::univariate::Values;
use em_core::{Block, Real, Result, Support};
use serde::{Deserialize, Serialize};

/// A Poisson's predictor goes no higher than this, so that its mean has a square.
const HIGHEST: f64 = 300.0;

/// What is regressed, and so what a row holds before its predictors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Response {
    /// A number, Gaussian about the linear predictor.
    Linear,
    /// A count, whose mean is exp(predictor).
    Poisson,
    /// A count and its exposure, which multiplies that mean.
    PoissonWithExposure,
    /// Successes out of so many trials, whose log-odds are the predictor. With one trial, a logistic regression.
    Binomial(u64),
    /// Successes and their trials.
    BinomialWithTrials,
}

/// The responses of a block with their sizes, which are exposures or trials. A missing one has 0 for both.
pub(crate) struct Observed {
    y: Values,
    size: Values,
    /// The part of the log-density that no parameter enters.
    constant: Values,
}

impl Response {
    /// The cells of a row before its predictors.
    pub fn n_columns(self) -> usize {
        1 + usize::from(self.fixed_size().is_none())
    }

    fn fixed_size(self) -> Option<f64> {
        match self {
            Self::Linear | Self::Poisson => Some(1.0),
            Self::Binomial(trials) => Some(trials as f64),
            Self::PoissonWithExposure | Self::BinomialWithTrials => None,
        }
    }

    /// The exposure or the trials of a `row`, or 1.
    pub fn size_in(self, row: &[f64]) -> f64 {
        self.fixed_size().unwrap_or_else(|| row[1])
    }

    pub(crate) fn is_poisson(self) -> bool {
        matches!(self, Self::Poisson | Self::PoissonWithExposure)
    }

    /// The predictor at which the mean is about `y` out of `size`, kept finite by half a count.
    pub(crate) fn link(self, y: f64, size: f64) -> f64 {
        match self {
            Self::Linear => y,
            _ if self.is_poisson() => ((y + 0.5) / size).ln(),
            _ => ((y + 0.5) / (size - y + 0.5)).ln(),
        }
    }

    /// The mean at a linear `predictor`, for an exposure of 1 or one trial.
    pub fn mean(self, predictor: f64) -> f64 {
        match self {
            Self::Linear => predictor,
            _ if self.is_poisson() => predictor.min(HIGHEST).exp(),
            _ => 1.0 / (1.0 + (-predictor).exp()),
        }
    }

    pub(crate) fn draw(self, random: &mut Random, predictor: f64, size: f64, variance: f64) -> f64 {
        let mean = self.mean(predictor);
        match self {
            Self::Linear => mean + variance.sqrt() * random.sample::<f64, _>(StandardNormal),
            _ if self.is_poisson() => Poisson::new(size * mean).map_or(0.0, |own| random.sample(own)),
            _ => Binomial::new(size as u64, mean).map_or(0, |own| random.sample(own)) as f64,
        }
    }

    pub(crate) fn check<F: Real>(self, rows: &Block<F>) -> Result<()> {
        if self == Self::Linear {
            return Ok(());
        }
        Support::Counts.check(&rows.select(0..if self.is_poisson() { 1 } else { self.n_columns() }))?;
        for (row, y) in rows.column(0).iter().map(|y| y.wide()).enumerate().filter(|(_, y)| !y.is_nan()) {
            let size = self.fixed_size().unwrap_or_else(|| rows.column(1)[row].wide());
            match self {
                Self::PoissonWithExposure if !(size > 0.0 || (size == 0.0 && y == 0.0)) => {
                    return Err(rows.refuse(row, 1, "an exposure above 0"));
                }
                _ if size.is_nan() => return Err(rows.refuse(row, 1, "a number of trials")),
                Self::Binomial(1) if y > 1.0 => return Err(rows.refuse(row, 0, "0 or 1")),
                _ if y > size && !self.is_poisson() => {
                    return Err(rows.refuse(row, 0, "no more successes than trials"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Hands `work` the responses of `rows`, which are worked out once.
    pub(crate) fn with_observed<F: Real, T>(self, rows: &Block<F>, work: impl FnOnce(&Observed) -> T) -> T {
        let derive = || {
            let y: Values = rows.column(0).iter().map(|y| y.wide()).collect();
            let size = self
                .fixed_size()
                .map_or_else(|| rows.column(1).iter().map(|x| x.wide()).collect(), |size| y.all(size));
            let (size, y) = (
                size.zip(&y, |size, y| if y.is_nan() { 0.0 } else { size }),
                y.map(|y| if y.is_nan() { 0.0 } else { y }),
            );
            let constant = y.zip(&size, |y, size| match self {
                Self::Linear => -0.5 * size * TAU.ln(),
                _ if self.is_poisson() => {
                    (if y > 0.0 { y * size.ln() } else { 0.0 }) - ln_factorial(y as u64)
                }
                _ => ln_binomial(size as u64, y as u64),
            });
            Observed { y, size, constant }
        };
        let variant = match self {
            Self::Binomial(trials) => trials,
            _ => !(u64::from(self.is_poisson()) + 2 * self.n_columns() as u64),
        };
        rows.with_derived(variant, derive, work)
    }

    /// Turns each row's linear predictor into its log-density.
    pub(crate) fn log_density(
        self,
        Observed { y, size, constant }: &Observed,
        variance: f64,
        out: &mut Values,
    ) {
        if self == Self::Linear {
            let (fall, peak) = (0.5 / variance, -0.5 * variance.ln());
            simd::map(out, y, move |mean, y| peak - fall * (y - mean) * (y - mean));
            simd::map(out, size, |own, size| own * size);
        } else {
            let partition = if self.is_poisson() {
                capped_exp(out)
            } else {
                out.map(|own| -own.abs())
                    .exp()
                    .ln_1p()
                    .zip(out, |rest, own| if own > 0.0 { own + rest } else { rest })
            };
            *out = *out * *y - partition * *size;
        }
        simd::map(out, constant, |own, constant| own + constant);
    }

    /// Turns each row's linear predictor into its `slope`, and writes its `curvature`, both times the variance. That
    /// of a count is the mean of its information and what was observed of it, which keeps a step under 2.
    pub(crate) fn slopes(
        self,
        Observed { y, size, .. }: &Observed,
        slope: &mut Values,
        curvature: &mut Values,
    ) {
        if self == Self::Linear {
            simd::map(slope, y, |mean, y| y - mean);
            simd::map(slope, size, |residual, size| residual * size);
            return curvature.copy_from_slice(size);
        }
        // What would raise the predictor, and what would lower it.
        let (rise, fall) = if self.is_poisson() {
            (*y, capped_exp(slope) * *size)
        } else {
            // The chances of a failure and a success, each with all its digits.
            let small = slope.map(|own| -own.abs()).exp();
            let chance = |sign: f64| {
                small.zip(slope, move |small, own| {
                    (if sign * own > 0.0 { 1.0 } else { small }) / (1.0 + small)
                })
            };
            (*y * chance(-1.0), (*size - *y) * chance(1.0))
        };
        (*slope, *curvature) = (rise - fall, rise.zip(&fall, |rise, fall| 0.5 * (rise + fall)));
    }
}

fn capped_exp(predictors: &Values) -> Values {
    predictors.map(|own| if own < HIGHEST { own } else { HIGHEST }).exp()
}
