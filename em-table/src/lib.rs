//! Files to rows: CSV and TSV (gzipped or not), NumPy `.npy` and Parquet in, CSV out.
//!
//! A [`Reader`] works out a file's format and columns. The caller picks columns with a [`Selection`], then
//! takes the rows as bounded [`Batches`] or all at once. A [`Writer`] turns rows back into CSV.
//!
//! ```
//! use em_table::{Reader, Selection};
//!
//! let reader = Reader::from_bytes("Field notes\n\nSite;Mass\nnorth;3,5\nsouth;NA\nNorth;4\n")?;
//! let (site, mass) = (reader.find("site")?, reader.find("mass")?);
//! let mut batches = reader.select(Selection::new().numbers([mass]).levels([site]));
//! let batch = batches.read_all()?;
//!
//! assert_eq!(batch.row(0), [3.5, 0.0]);
//! assert!(batch.row(1)[0].is_nan());
//! assert_eq!(batch.place(1).to_string(), "line 5");
//! assert_eq!(batches.levels(site), ["north", "south"]);
//! # Ok::<(), em_table::Error>(())
//! ```

mod batch;
mod cell;
mod choice;
mod column;
mod error;
mod input;
mod npy;
mod options;
mod parquet;
mod piece;
mod reader;
mod selection;
mod text;
mod totals;
mod writer;

pub use batch::{Batch, Place};
pub use cell::Flaw;
pub use choice::{Choice, Defaults, Reason};
pub use column::{Column, Kind};
pub use em_families::files::{same_file, write_atomically};
pub use em_families::is_missing;
pub use em_families::text::{printable, quoted};
pub use error::{Error, Result};
pub use options::Options;
pub use reader::{Batches, Reader};
pub use selection::Selection;
pub use text::Dialect;
pub use writer::{Row, Writer};

/// The most columns that a file may have.
pub const MAX_COLUMNS: usize = 100_000;
/// The most bytes in one row of a text file.
pub const MAX_ROW_BYTES: usize = 64 << 20;
/// The most distinct values in a column that is read as levels.
pub const MAX_LEVELS: usize = 1_000_000;

/// About how many cells make one batch.
const BATCH_CELLS: usize = 1 << 18;
