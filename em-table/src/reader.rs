//! Opening a table and streaming its rows.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use crate::input::{Input, Stream};
use crate::piece::{Piece, Plan};
use crate::totals::Sums;
use crate::{Batch, Column, Dialect, Result, Selection, column, npy, parquet, text};

/// The rows of a file in one format.
pub(crate) trait Source: Send {
    /// The next few megabytes, in order. There are no pieces only at the end.
    fn read(&mut self, plan: Plan) -> Result<Vec<Piece>>;
}

/// An open table whose columns are known and whose rows are still to be read.
pub struct Reader {
    pub(crate) source: Box<dyn Source>,
    pub(crate) columns: Vec<Column>,
    pub(crate) has_header: bool,
    pub(crate) dialect: Dialect,
    size: Option<u64>,
}

impl Reader {
    /// Opens a file, or standard input if the path is `-`. The content decides the format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        if path.as_ref() == Path::new("-") {
            return Self::from_read(io::stdin());
        }
        Self::from_file(File::open(path)?)
    }

    /// Reads an open file from its beginning.
    pub fn from_file(mut file: File) -> Result<Self> {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Self::from_read(file);
        }
        file.rewind()?;
        Self::start(Box::new(file.try_clone()?), Some(file), Some(metadata.len()))
    }

    /// Reads a table that is in memory.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let bytes = bytes.into();
        let size = bytes.len() as u64;
        Self::start(Box::new(Cursor::new(bytes)), None, Some(size))
    }

    /// Reads a table from a stream.
    pub fn from_read(stream: impl Read + Send + 'static) -> Result<Self> {
        Self::start(Box::new(stream), None, None)
    }

    fn start(stream: Stream, file: Option<File>, size: Option<u64>) -> Result<Self> {
        let reader = match Input::new(stream, file)? {
            Input::Text(stream) => text::open(stream),
            Input::Npy(file) => npy::open(file),
            Input::Parquet(file) => parquet::open(file),
        };
        Ok(Self { size, ..reader? })
    }

    pub(crate) fn new(source: impl Source + 'static, columns: Vec<Column>, has_header: bool) -> Self {
        Self { source: Box::new(source), columns, has_header, dialect: Dialect::default(), size: None }
    }

    /// The columns, in the file's order. There is at least one.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Whether the file names its columns.
    pub fn has_header(&self) -> bool {
        self.has_header
    }

    /// The separator and decimal mark of a text file, or those of plain CSV for a binary one.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The input's size in bytes, before any decompression. A pipe has none, and cannot be read again.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// The position of the column with this name.
    ///
    /// An exact match wins. Failing that, letter case and padding are ignored, and then the difference
    /// between spaces, dots and underscores.
    ///
    /// ```
    /// let reader = em_table::Reader::from_bytes("Age,Body Mass\n3,41\n")?;
    /// assert_eq!(reader.find("body_mass")?, 1);
    /// let error = reader.find("agge").unwrap_err();
    /// assert_eq!(error.to_string(), "there is no column 'agge'; the nearest name is 'Age'");
    /// # Ok::<(), em_table::Error>(())
    /// ```
    pub fn find(&self, name: &str) -> Result<usize> {
        column::find(&self.columns, name)
    }

    /// [`find`](Self::find) for many names, without a search of every column for each.
    pub fn find_all<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Vec<usize>> {
        let mut unique = HashMap::new();
        for (i, column) in self.columns.iter().enumerate() {
            unique.entry(column.name.as_str()).and_modify(|position| *position = None).or_insert(Some(i));
        }
        let find = |name| unique.get(name).copied().flatten().map_or_else(|| self.find(name), Ok);
        names.into_iter().map(find).collect()
    }

    /// Starts reading the selected columns. Reading panics if one of them is out of range.
    pub fn select(self, selection: Selection) -> Batches {
        Batches { sums: Sums::new(&selection), rows: Rows { reader: self, selection, failed: false } }
    }
}

/// The rows of a table, as non-empty batches from a few megabytes of input each. An error ends them.
///
/// ```
/// use em_table::{Reader, Selection};
///
/// let mut sum = 0.0;
/// for batch in Reader::from_bytes("1.5\n2.5\n")?.select(Selection::new().numbers([0])) {
///     sum += batch?.column(0).sum::<f64>();
/// }
/// assert_eq!(sum, 4.0);
/// # Ok::<(), em_table::Error>(())
/// ```
pub struct Batches {
    rows: Rows,
    sums: Sums,
}

impl Batches {
    /// Reads all remaining rows as one batch.
    pub fn read_all(&mut self) -> Result<Batch> {
        let mut all = Batch::new(&self.rows.selection);
        let mut parts = self.rows.read()?;
        while !parts.is_empty() {
            let mut keep = || parts.iter().for_each(|part| append(&mut all, part, &mut self.sums));
            parts = if parts.len() > 1 {
                // Touching fresh memory takes long enough to be worth overlapping with the next read.
                rayon::join(|| self.rows.read(), keep).0?
            } else {
                keep();
                self.rows.read()?
            };
        }
        self.sums.finish()?;
        all.values.shrink_to_fit();
        Ok(all)
    }

    /// The levels so far of the file's column at this position, each as first spelled.
    /// There are none unless the column was selected as levels.
    pub fn levels(&self, column: usize) -> &[String] {
        let chosen = self.rows.selection.values.iter().filter(|&&(chosen, _)| chosen == column);
        chosen.filter_map(|(_, levels)| levels.as_ref()).next().map_or(&[], |levels| levels.names())
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut batch = Batch::new(&self.rows.selection);
        while batch.rows() == 0 {
            match self.rows.read() {
                Ok(parts) if parts.is_empty() => return self.sums.finish().err().map(Err),
                Ok(parts) => parts.iter().for_each(|part| append(&mut batch, part, &mut self.sums)),
                Err(error) => {
                    self.sums = Sums::default();
                    return Some(Err(error));
                }
            }
        }
        Some(Ok(batch))
    }
}

fn append(batch: &mut Batch, part: &Batch, sums: &mut Sums) {
    sums.add(part);
    batch.append(part);
}

struct Rows {
    reader: Reader,
    selection: Selection,
    failed: bool,
}

impl Rows {
    /// The next rows, in parts. There are none at the end, or after an error.
    fn read(&mut self) -> Result<Vec<Batch>> {
        if self.failed {
            return Ok(Vec::new());
        }
        let Reader { source, columns, dialect, .. } = &mut self.reader;
        let plan = Plan { columns, selection: &self.selection, decimal_comma: dialect.decimal_comma };
        source
            .read(plan)
            .and_then(|pieces| {
                pieces.into_iter().map(|piece| piece.finish(columns, &mut self.selection)).collect()
            })
            .inspect_err(|_| self.failed = true)
    }
}
