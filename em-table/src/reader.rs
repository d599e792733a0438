//! Opening a table and streaming its rows.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::Path;

use crate::cell::classify;
use crate::input::{self, Stream};
use crate::piece::{Piece, Plan};
use crate::totals::Foot;
use crate::{Batch, Column, Dialect, Kind, Options, Result, Selection, column};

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
    /// The names of the columns that hold a pandas index.
    pub(crate) index: Vec<String>,
    /// Whether a column that is [`Kind::Empty`] may have values further down.
    pub(crate) may_fill: bool,
    options: Options,
    size: Option<u64>,
}

impl Reader {
    /// Opens a file, or standard input if the path is `-`. The content decides the format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, Options::default())
    }

    /// [`open`](Self::open) with options.
    pub fn open_with(path: impl AsRef<Path>, options: Options) -> Result<Self> {
        if path.as_ref() == Path::new("-") {
            return Self::start(Box::new(io::stdin()), None, None, options);
        }
        Self::from_file_with(File::open(path)?, options)
    }

    /// Reads an open file from its beginning.
    pub fn from_file(file: File) -> Result<Self> {
        Self::from_file_with(file, Options::default())
    }

    /// [`from_file`](Self::from_file) with options.
    pub fn from_file_with(mut file: File, options: Options) -> Result<Self> {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Self::start(Box::new(file), None, None, options);
        }
        file.rewind()?;
        Self::start(Box::new(file.try_clone()?), Some(file), Some(metadata.len()), options)
    }

    /// Reads a table that is in memory.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let bytes = bytes.into();
        Ok(Self { size: Some(bytes.len() as u64), ..Self::from_read(Cursor::new(bytes))? })
    }

    /// Reads a table from a stream.
    pub fn from_read(stream: impl Read + Send + 'static) -> Result<Self> {
        Self::start(Box::new(stream), None, None, Options::default())
    }

    fn start(stream: Stream, file: Option<File>, size: Option<u64>, options: Options) -> Result<Self> {
        let reader = input::open(stream, file, &options)?;
        Ok(Self { size, options, ..reader })
    }

    pub(crate) fn new(source: impl Source + 'static, columns: Vec<Column>, has_header: bool) -> Self {
        let (source, (dialect, index, options)) = (Box::new(source), Default::default());
        Self { source, columns, has_header, dialect, index, may_fill: false, options, size: None }
    }

    /// Judges each column that is [`Kind::Empty`] by its first values in `rows`, which is this table again or a
    /// later part of it.
    pub fn look_ahead(&mut self, rows: Self) -> Result<()> {
        self.may_fill = false;
        let empty = self.columns.iter_mut().filter(|column| column.kind == Kind::Empty);
        let (mut empty, places): (Vec<_>, Vec<_>) =
            empty.filter_map(|column| rows.find(&column.name).ok().map(|place| (column, place))).unzip();
        let mut batches = rows.select(Selection::new().verbatim(places));
        while empty.iter().any(|column| column.kind == Kind::Empty)
            && let Some(batch) = batches.next().transpose()?
        {
            for (i, column) in empty.iter_mut().enumerate().filter(|(_, column)| column.kind == Kind::Empty) {
                let cells = (0..batch.rows()).map(|row| batch.text(row, i));
                column.kind = Kind::of(cells.map(|cell| (classify(cell, &self.options), cell)));
            }
        }
        Ok(())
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
        Batches { foot: Foot::new(&selection), reader: self, selection, is_over: false }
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
    reader: Reader,
    selection: Selection,
    foot: Foot,
    is_over: bool,
}

impl Batches {
    /// Reads all remaining rows as one batch.
    pub fn read_all(&mut self) -> Result<Batch> {
        let mut all = Batch::new(&self.selection);
        while !self.is_over {
            self.read_into(&mut all).inspect_err(|_| self.is_over = true)?;
        }
        all.values.shrink_to_fit();
        Ok(all)
    }

    /// The levels so far of the file's column at this position, each as first spelled.
    /// There are none unless the column was selected as levels.
    pub fn levels(&self, column: usize) -> &[String] {
        self.selection.dictionary(column).map_or(&[], |levels| levels.names())
    }

    fn read_into(&mut self, batch: &mut Batch) -> Result<()> {
        let Reader { source, columns, dialect, options, .. } = &mut self.reader;
        let pieces = source.read(Plan { columns, selection: &self.selection, dialect: *dialect, options })?;
        self.is_over = pieces.is_empty();
        for piece in pieces {
            self.foot.labelled = self.foot.labelled.or(piece.labelled);
            let part = piece.finish(columns, &mut self.selection)?;
            self.foot.add(&part);
            batch.append(&part);
        }
        if self.is_over { self.foot.check() } else { Ok(()) }
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut batch = Batch::new(&self.selection);
        while batch.rows() == 0 && !self.is_over {
            if let Err(error) = self.read_into(&mut batch) {
                self.is_over = true;
                return Some(Err(error));
            }
        }
        (batch.rows() > 0).then_some(Ok(batch))
    }
}
