//! The driver, seen through the public API, with Gaussian and Poisson components.

mod bad_input;
mod classes;
mod distribution;
mod ecosystem;
mod fitting;
mod guide;
mod inference;
mod kinds;
mod kit;
mod laws;
mod layers;
mod packing;
mod reports;
mod simd;
mod sources;
mod steps;
mod support;
mod weighting;
