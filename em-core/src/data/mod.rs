//! Data, from a caller's [`Rows`] to the packed [`Block`]s of a [`Dataset`].

mod block;
mod dataset;
mod groups;
mod owned;
mod packed;
pub(crate) mod parallel;
mod rounding;
mod rows;
mod storage;
mod summary;

pub use block::{BLOCK_ROWS, Block};
pub(crate) use block::{Memo, padded};
pub use dataset::Dataset;
pub(crate) use dataset::UNLABELLED;
pub use owned::OwnedRows;
pub use rows::Rows;
pub use summary::{ColumnSummary, Summary};
