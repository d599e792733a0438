//! The unit of work of a component.

use std::any::Any;
use std::ops::Range;
use std::sync::OnceLock;

use crate::{Error, Real, Result};

/// The most rows in a [`Block`].
pub const BLOCK_ROWS: usize = 256;

/// `rows` rounded up to whole cache lines, and so to whole vectors.
pub(crate) fn padded<F>(rows: usize) -> usize {
    rows.next_multiple_of(64 / size_of::<F>())
}

/// Up to [`BLOCK_ROWS`] rows, stored column by column. A missing cell is NaN.
///
/// The length is always a whole number of vectors: a short block repeats its last row, and the
/// driver gives the repeats no weight. A component treats all rows alike.
#[derive(Clone, Copy)]
pub struct Block<'a, F> {
    cells: &'a [F],
    len: usize,
    n_columns: usize,
    has_missing: bool,
    memo: Option<&'a Memo>,
    first_column: usize,
}

impl<'a, F: Real> Block<'a, F> {
    pub(crate) fn new(cells: &'a [F], len: usize, has_missing: bool, memo: Option<&'a Memo>) -> Self {
        Self { cells, len, n_columns: cells.len() / len, has_missing, memo, first_column: 0 }
    }

    /// A block of `n_rows` whole rows, whose `cells` lie column by column.
    ///
    /// # Panics
    ///
    /// Unless `n_rows` is a [`padded_len`](Self::padded_len) from 1 to [`BLOCK_ROWS`].
    pub fn from_columns(cells: &'a [F], n_rows: usize) -> Self {
        assert!(n_rows == Self::padded_len(n_rows).min(BLOCK_ROWS), "a block cannot have {n_rows} rows");
        Self::new(cells, n_rows, false, None)
    }

    /// The length of a block that holds so many rows.
    pub fn padded_len(rows: usize) -> usize {
        padded::<F>(rows)
    }

    /// A block of as many rows as this one with other cells, column by column, none of them missing.
    pub fn with_cells<'b>(&self, cells: &'b [F]) -> Block<'b, F> {
        Block::new(cells, self.len, false, None)
    }

    /// The number of rows.
    #[inline(always)]
    pub fn n_rows(&self) -> usize {
        self.len
    }

    /// The number of columns.
    #[inline(always)]
    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    /// All cells, one column after another.
    #[inline(always)]
    pub fn cells(&self) -> &'a [F] {
        self.cells
    }

    /// One column.
    #[inline(always)]
    pub fn column(&self, column: usize) -> &'a [F] {
        &self.cells[column * self.len..][..self.len]
    }

    /// Each column in turn.
    #[inline(always)]
    pub fn columns(&self) -> std::slice::ChunksExact<'a, F> {
        self.cells.chunks_exact(self.len)
    }

    /// A view of some of the columns.
    pub fn select(&self, columns: Range<usize>) -> Self {
        let cells = &self.cells[columns.start * self.len..columns.end * self.len];
        Self { cells, n_columns: columns.len(), first_column: self.first_column + columns.start, ..*self }
    }

    /// False if no cell is missing. A view of some columns answers for the whole block.
    #[inline(always)]
    pub fn has_missing(&self) -> bool {
        self.has_missing
    }

    /// Checks that every cell that is not missing is `valid`. `expected` completes "expected …".
    pub fn require(&self, expected: &'static str, valid: impl Fn(f64) -> bool) -> Result<()> {
        let bad = |x: &F| !x.is_nan() & !valid(x.wide());
        // The scan without an early exit is the one that vectorises.
        if !crate::vectorized!(_ => self.cells.iter().fold(false, |any, x| any | bad(x))) {
            return Ok(());
        }
        let at = self.cells.iter().position(bad).unwrap_or_default();
        Err(self.refuse(at % self.len, at / self.len, expected))
    }

    /// Checks that no cell is missing.
    pub fn require_complete(&self, expected: &'static str) -> Result<()> {
        match self.has_missing.then(|| self.cells.iter().position(|x| x.is_nan())).flatten() {
            Some(at) => Err(self.refuse(at % self.len, at / self.len, expected)),
            None => Ok(()),
        }
    }

    /// The error for one bad cell. The driver turns `row` into the caller's numbering.
    pub fn refuse(&self, row: usize, column: usize, expected: &'static str) -> Error {
        Error::Cell {
            row,
            column: self.first_column + column,
            value: self.column(column)[row].wide(),
            expected,
        }
    }

    /// Hands `work` something that is derived from the cells alone, such as ln x!, and keeps it for
    /// later passes and other components. It is found again by its type and by `variant`, so give
    /// it a type of your own.
    #[inline]
    pub fn with_derived<T: Any + Send + Sync, R>(
        &self,
        variant: u64,
        derive: impl FnOnce() -> T,
        work: impl FnOnce(&T) -> R,
    ) -> R {
        match self.memo {
            Some(memo) => {
                work(memo.get([variant, self.first_column as u64, self.cells.len() as u64], derive))
            }
            None => work(&derive()),
        }
    }
}

/// A list of derived values that only grows, so that threads read it without a lock.
#[derive(Default)]
pub(crate) struct Memo(OnceLock<Box<Entry>>);

struct Entry {
    key: [u64; 3],
    value: Box<dyn Any + Send + Sync>,
    next: Memo,
}

impl Memo {
    pub fn get<T: Any + Send + Sync>(&self, key: [u64; 3], derive: impl FnOnce() -> T) -> &T {
        let (mut memo, mut derive) = (self, Some(derive));
        loop {
            let entry = memo.0.get_or_init(|| {
                let value = derive.take().expect("the search ends at the entry that it adds")();
                Box::new(Entry { key, value: Box::new(value), next: Memo::default() })
            });
            match entry.value.downcast_ref() {
                Some(value) if entry.key == key => return value,
                _ => memo = &entry.next,
            }
        }
    }
}
