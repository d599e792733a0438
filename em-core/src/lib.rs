//! Mixture models by expectation-maximization: one driver for every distribution.
//!
//! A [`MixtureComponent`] has a density, sufficient statistics and an estimate; a [`Family`] says
//! which components to fit. [`Em`] does the rest (search, acceleration, weights, labels, threads)
//! and returns a [`Mixture`] with a [`Report`]. Families live in their own crates, such as
//! `em-gaussian` and `em-bernoulli`.
//!
//! | To | Use |
//! | --- | --- |
//! | fit | [`Em::fit`], on [`Rows`] or on any [`Source`] |
//! | choose k | [`Em::select`], [`Em::likelihood_ratio_test`] |
//! | judge latent classes | [`Mixture::classification`], [`Contingency`] |
//! | give a known class several components, or merge those that overlap | [`Select::per_class`], [`Mixture::merging`] |
//! | predict, score, sample, impute | [`Mixture`] |
//! | get a density, moments, quantiles and cut-offs | [`Mixture::density`], [`Mixture::mean`], [`Mixture::column`] |
//! | get standard errors | [`Em::bootstrap`] |
//! | step by hand | [`Mixture::expect`], [`Problem::maximize`] |
//! | relate classes to covariates, or keep groups of rows together | [`Em::covariates`], [`Em::groups`] |
//! | let the data empty the components that it does not need | [`Em::variational`] |
//! | fit data that is seen once | [`Online`] |
//! | join families on different columns, or on the same | [`Product`], [`Kinds`] |
//! | add a distribution on the line | [`univariate`] |
//!
//! A whole family, and a fit:
//!
//! ```
#![doc = include_str!("../examples/exponential.rs")]
//! ```

mod component;
#[cfg(feature = "conformance")]
pub mod conformance;
mod data;
mod driver;
mod erased;
mod error;
mod family;
mod fit;
mod inference;
pub mod kernel;
mod kinds;
mod kmeans;
mod levels;
pub mod linear;
mod matching;
mod mixture;
mod pass;
mod problem;
mod product;
pub mod random;
mod search;
mod settings;
pub mod simd;
mod source;
pub mod special;
pub mod univariate;

pub use component::{
    Distribution, Marginal, MixtureComponent, Parameter, Place, Sample, Support, missing_columns,
};
pub use data::{BLOCK_ROWS, Block, ColumnSummary, Dataset, OwnedRows, Rows, Summary};
pub use driver::{Observer, Progress, Stage, Stop};
pub use error::{Degenerate, Error, MAX_COMPONENTS, Result};
pub use family::{Belief, Family, Fixed, Flaw, Notice, Overview, Tally};
pub use fit::{Fit, Maximum, Memory, Online, OnlineState, Report};
pub use inference::{
    Bootstrap, Candidate, Contingency, Deviance, Estimate, Merger, Merging, RatioTest, Select, Selection,
};
pub use kinds::{Either, Kinds};
pub use kmeans::{KMeans, kmeans};
pub use levels::LevelTable;
pub use mixture::{
    Boundary, Classification, Logit, Mixture, Noise, OneColumn, Predictions, Sampler, Samples,
};
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use pass::{Cutoff, Statistics};
pub use problem::{Posterior, Problem};
pub use product::Product;
pub use settings::{Em, Start, Volume, WeightPrior};
pub use simd::real::Real;
pub use source::{Bound, Criterion, Draw, Drawn, Pieces, Score, Source};
/// The crates whose types this one's API has. `serde_json` is set to read every number back exactly.
pub use {nalgebra, rand, rand_distr, serde, serde_json, statrs};
