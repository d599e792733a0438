//! From files to the rows that a model reads.
//!
//! A [`Schema`] says which columns make a row and how their cells become numbers. It reads any file as
//! [`Chunk`]s. A [`Table`] is the data of a fit, held in memory if it fits and read again if not.

mod choose;
mod field;
mod input;
mod memory;
mod schema;
mod table;

pub use choose::{LeftOut, Wishes, expand};
pub use field::Field;
pub use input::Input;
pub use memory::LEAST_MEMORY;
pub use schema::{Cells, Chunk, Schema};
pub use table::Table;
