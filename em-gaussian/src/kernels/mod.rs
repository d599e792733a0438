//! The vector code for complete rows. Lanes run across rows, so one column is as efficient as many.

mod diagonals;
mod distances;
mod moments;
mod tiles;

pub use diagonals::Diagonals;
pub use distances::{distances, pack_whitening};
pub use moments::moments;
