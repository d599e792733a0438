//! Which columns to read, and how.

use em_families::Levels;

/// The columns to read, by their positions in the file. A column may be asked for in several ways.
///
/// Numbers and levels become the columns of [`Batch::values`](crate::Batch::values) in the order of the
/// calls. Verbatim columns are counted apart, for [`Batch::text`](crate::Batch::text).
///
/// ```
/// use em_table::{Reader, Selection};
///
/// let reader = Reader::from_bytes("sex,height\nM,1.80\n f ,1.62\n")?;
/// let selection = Selection::new().numbers([1]).known_levels(0, ["F", "M"]).verbatim([1]);
/// let batch = reader.select(selection).read_all()?;
/// assert_eq!(batch.values(), [1.8, 1.0, 1.62, 0.0]);
/// assert_eq!(batch.text(0, 0), "1.80");
/// # Ok::<(), em_table::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The columns that become numbers, with a dictionary if they are levels.
    pub(crate) values: Vec<(usize, Option<Levels>)>,
    pub(crate) verbatim: Vec<usize>,
    pub(crate) weights: Option<usize>,
    pub(crate) has_empty_rows: bool,
}

impl Selection {
    /// No columns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads columns as finite numbers, with NaN for a missing cell. Any other cell is an error.
    pub fn numbers(mut self, columns: impl IntoIterator<Item = usize>) -> Self {
        self.values.extend(columns.into_iter().map(|column| (column, None)));
        self
    }

    /// Reads a column of row weights as numbers. In a row of weight 0, bad cells and levels are missing.
    pub fn weights(self, column: usize) -> Self {
        Self { weights: Some(column), ..self.numbers([column]) }
    }

    /// Reads columns as levels 0, 1, 2, … in order of first appearance, with NaN for a missing cell.
    ///
    /// [`Levels`] says which spellings are one level.
    pub fn levels(mut self, columns: impl IntoIterator<Item = usize>) -> Self {
        self.values.extend(columns.into_iter().map(|column| (column, Some(Levels::default()))));
        self
    }

    /// Reads a column as levels, of which the first are given. Any others are numbered after them.
    pub fn known_levels(self, column: usize, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.levels_from(column, Levels::settled(names.into_iter().map(Into::into).collect()))
    }

    /// Reads a column as levels that go on from these, and are matched as these are.
    pub fn levels_from(mut self, column: usize, levels: Levels) -> Self {
        self.values.push((column, Some(levels)));
        self
    }

    /// Keeps the text of columns as it is written.
    pub fn verbatim(mut self, columns: impl IntoIterator<Item = usize>) -> Self {
        self.verbatim.extend(columns);
        self
    }

    /// Also reads the rows of a text file whose cells are all empty, so that output can line up with it.
    pub fn empty_rows(self) -> Self {
        Self { has_empty_rows: true, ..self }
    }

    pub(crate) fn dictionary(&self, column: usize) -> Option<&Levels> {
        self.values.iter().filter(|value| value.0 == column).find_map(|(_, levels)| levels.as_ref())
    }
}
