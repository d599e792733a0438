//! From files to the rows that a model reads.
//!
//! [`read`] takes a schema's columns from any file as [`Chunk`]s. A [`Table`] is the data of a fit, held in
//! memory if it fits and read again if not.

mod choose;
mod input;
mod memory;
mod read;
mod table;

pub use choose::{LeftOut, choose, expand};
pub use input::Input;
pub use memory::{LEAST_MEMORY, economise};
pub use read::{Chunk, find, read};
pub use table::Table;
