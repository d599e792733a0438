//! The cells of a column that a formula sees: those that are observed, or those that are censored.

use super::Values;
use crate::data::Memo;
use crate::{Block, Real, simd};

/// Some cells of one column, none of them missing.
pub struct Cells<'a> {
    read: &'a dyn Fn() -> Values,
    memo: &'a Memo,
}

impl Cells<'_> {
    /// Lends `work` some `values` as cells.
    pub fn with<T>(values: Values, work: impl FnOnce(&Cells) -> T) -> T {
        work(&Cells { read: &|| values, memo: &Memo::default() })
    }

    /// The cells themselves.
    pub fn values(&self) -> Values {
        (self.read)()
    }

    /// Their logarithms, which are [`derived`](Self::derived) once.
    #[inline]
    pub fn ln(&self) -> Values {
        self.derived(Values::ln)
    }

    /// A function of the cells that no parameter enters. It is computed once for all components and passes.
    pub fn derived(&self, derive: fn(Values) -> Values) -> Values {
        *self.memo.get([derive as usize as u64, 0, 0], || derive(self.values()))
    }
}

impl std::fmt::Debug for Cells<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.values().fmt(f)
    }
}

/// The rows of a block in which one column is observed, or those in which it is censored.
pub(super) struct Part {
    pub column: usize,
    pub is_censored: bool,
    /// `None` for all the rows.
    rows: Option<Vec<u8>>,
    memo: Memo,
}

impl Part {
    /// All of one column, observed.
    pub fn whole(column: usize) -> Self {
        Self { column, is_censored: false, rows: None, memo: Memo::default() }
    }

    /// Visits each part of the first `d` columns. Any others are their events.
    pub fn for_each<F: Real>(rows: &Block<F>, d: usize, mut visit: impl FnMut(&Part, &Cells)) {
        rows.with_derived(
            d as u64,
            || Self::all(rows, d),
            |parts: &Vec<Part>| {
                for part in parts {
                    visit(part, &Cells { read: &|| part.gather(rows.column(part.column)), memo: &part.memo });
                }
            },
        )
    }

    fn all<F: Real>(block: &Block<F>, d: usize) -> Vec<Self> {
        let part = |(column, is_censored): (usize, bool)| {
            let (cells, events) =
                (block.column(column), (block.n_columns() > d).then(|| block.column(d + column)));
            let is_own = |&row: &usize| match events.is_some_and(|events| events[row] == F::zero()) {
                // To have lasted beyond 0 says nothing.
                true => is_censored && cells[row] > F::zero(),
                false => !is_censored && !cells[row].is_nan(),
            };
            let rows: Vec<u8> = (0..cells.len()).filter(is_own).map(|row| row as u8).collect();
            let is_any = !rows.is_empty();
            let rows = (rows.len() < cells.len()).then_some(rows);
            is_any.then(|| Self { column, is_censored, rows, memo: Memo::default() })
        };
        (0..d).flat_map(|column| [(column, false), (column, true)]).filter_map(part).collect()
    }

    /// Its own among `all`, which has a number for each row of the block.
    pub fn gather<F: Real>(&self, all: &[F]) -> Values {
        let mut own = Values::zeros(self.rows.as_ref().map_or(all.len(), Vec::len));
        match &self.rows {
            Some(rows) => {
                own.iter_mut().zip(rows).for_each(|(own, &row)| *own = all[usize::from(row)].wide())
            }
            None => simd::map(&mut own, all, |_, x| x.wide()),
        }
        own
    }

    /// Adds its `own` numbers to those of `all` the rows.
    pub fn add_to(&self, all: &mut [f64], own: &[f64]) {
        match &self.rows {
            Some(rows) => rows.iter().zip(own).for_each(|(&row, own)| all[usize::from(row)] += own),
            None => simd::map(all, own, |total, own| total + own),
        }
    }
}
