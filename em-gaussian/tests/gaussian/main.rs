//! Gaussian mixtures against textbook formulas, laws and hard data.

mod bound;
mod density;
mod factors;
mod hard;
mod kernels;
mod missing;
mod prior;
mod regularized;
mod structures;
mod support;
