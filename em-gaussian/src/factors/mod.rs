//! Mixtures of factor analysers, for wide rows. Time and memory grow with d × Q.

mod component;
mod distribution;
mod family;
mod gaps;
mod kernel;
mod projected;
mod screen;
mod shortlist;
mod sums;

pub use component::Analyser;
pub use family::Factors;
