//! Which columns to model when the user names none.

use std::collections::HashSet;
use std::fmt;

use em_families::text::trim;

use crate::column::words;
use crate::{Batch, Kind, Reader};

/// Fewer values than this run in sequence by chance.
const MIN_COUNTED_ROWS: usize = 5;

/// What the default choice of columns depends on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Defaults<'a> {
    /// Columns that have another role, such as weights or labels. They are neither chosen nor reported.
    pub reserved: &'a [usize],
    /// Whether text columns can be modelled, as levels.
    pub text: bool,
    /// Whether rows have weights. A column that counts the rows may then be a frequency table's values.
    pub weighted: bool,
}

/// Why a column is left out. It displays as a phrase: "text", "a row index".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It holds text.
    Text,
    /// All its cells are missing.
    Empty,
    /// It is the column that R and pandas write row names in.
    Index,
    /// It counts the rows, or it has an ID's name and a different whole number in each row.
    Id,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "text",
            Self::Empty => "empty",
            Self::Index => "a row index",
            Self::Id => "an ID",
        })
    }
}

/// The columns to model by default. Only the rows can show an ID, so finish with [`Choice::drop_ids`].
///
/// ```
/// use em_table::{Defaults, Reader, Reason, Selection};
///
/// let reader = Reader::from_bytes("id,site,mass\n1,north,3.5\n2,south,4.5\n")?;
/// let mut choice = reader.default_columns(Defaults::default());
/// let mut batch = reader.select(Selection::new().numbers(choice.columns.clone())).read_all()?;
/// choice.drop_ids(&mut batch);
///
/// assert_eq!(choice.columns, [2]);
/// assert_eq!(choice.left_out, [(0, Reason::Id), (1, Reason::Text)]);
/// assert_eq!(batch.values(), [3.5, 4.5]);
/// # Ok::<(), em_table::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Choice {
    /// The positions in the file of the chosen columns, of which there may be none.
    pub columns: Vec<usize>,
    /// The positions of the others, in order, each with the reason to tell the user.
    pub left_out: Vec<(usize, Reason)>,
    named_as_ids: Vec<usize>,
    weighted: bool,
}

impl Reader {
    /// Chooses the columns to model, leaving out text, empty columns and a row index.
    pub fn default_columns(&self, defaults: Defaults) -> Choice {
        let (mut columns, mut left_out) = (Vec::new(), Vec::new());
        // Backwards, so that an index in the first column knows whether any other column is chosen.
        for (i, column) in self.columns.iter().enumerate().rev() {
            let heading = trim(&column.heading);
            let is_index = (i == 0 && self.has_header && matches!(heading, "" | "Unnamed: 0"))
                || heading.starts_with("__index_level_")
                || self.index.contains(&column.heading);
            match column.kind {
                _ if defaults.reserved.contains(&i) => {}
                // Reading values further down as numbers cannot lose them silently.
                Kind::Empty if !self.may_fill => left_out.push((i, Reason::Empty)),
                _ if is_index && (i > 0 || !columns.is_empty()) => left_out.push((i, Reason::Index)),
                Kind::Text if !defaults.text => left_out.push((i, Reason::Text)),
                _ => columns.push(i),
            }
        }
        columns.reverse();
        left_out.reverse();
        let named_as_ids = columns.iter().copied().filter(|&i| is_id_name(&self.columns[i].name)).collect();
        Choice { columns, left_out, named_as_ids, weighted: defaults.weighted }
    }
}

impl Choice {
    /// Moves IDs from `columns` to `left_out` and removes them from the batch, but never the only column.
    ///
    /// The batch's values must begin with `columns`, in order. It may hold all rows or just the first batch.
    /// Levels count the rows when no value occurs twice, so a column of names is an ID too.
    pub fn drop_ids(&mut self, batch: &mut Batch) {
        let mut i = 0;
        while i < self.columns.len() && self.columns.len() > 1 {
            let counts = !self.weighted && batch.rows() >= MIN_COUNTED_ROWS && counts_rows(batch.column(i));
            if counts || self.named_as_ids.contains(&self.columns[i]) && tells_rows_apart(batch.column(i)) {
                batch.drop_column(i);
                self.left_out.push((self.columns.remove(i), Reason::Id));
            } else {
                i += 1;
            }
        }
        self.left_out.sort_by_key(|&(column, _)| column);
    }
}

fn is_id_name(name: &str) -> bool {
    let plain = words(name);
    matches!(plain.as_str(), "id" | "index" | "row" | "rownames" | "obs" | "")
        || plain.ends_with(" id")
        || name.ends_with("Id")
}

fn counts_rows(values: impl Iterator<Item = f64> + Clone) -> bool {
    values.clone().zip(values.skip(1)).all(|(above, value)| above.fract() == 0.0 && value - above == 1.0)
}

fn tells_rows_apart(values: impl Iterator<Item = f64> + Clone) -> bool {
    let mut values = values.filter(|value| !value.is_nan());
    let mut seen = HashSet::new();
    // Sorted IDs, the usual kind, need no memory to check.
    values.clone().all(|value| value.fract() == 0.0)
        && (values.clone().is_sorted_by(|a, b| a < b) || values.all(|value| seen.insert(value.to_bits())))
}
