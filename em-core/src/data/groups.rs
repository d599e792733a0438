//! The groups that the last column tells.

use std::collections::HashMap;

use super::Dataset;
use crate::{Error, Real, Result};

pub(crate) struct Groups<F> {
    /// The group of each row, numbered as they are met.
    pub of_rows: Vec<usize>,
    /// The first row of each group.
    pub heads: Dataset<F>,
    /// A row and a column whose cell differs from that of its head, in the last column that has one.
    varying: Option<[usize; 2]>,
}

impl<F: Real> Groups<F> {
    /// The groups, or else a row that has none.
    pub(super) fn of(data: &Dataset<F>) -> Result<Self, usize> {
        let (mut numbers, mut heads, last) = (HashMap::new(), Vec::new(), data.n_columns() - 1);
        // Beyond this, whole numbers have been rounded into one another.
        let largest = F::epsilon().wide().recip();
        let mut number = |row: usize| {
            // Adding 0 makes −0 and 0 one value.
            let name = Some(data.cell(row, last) + 0.0).filter(|name| name.abs() <= largest).ok_or(row)?;
            Ok(*numbers.entry(name.to_bits()).or_insert_with(|| {
                heads.push((row, 1.0));
                heads.len() - 1
            }))
        };
        let of_rows: Vec<usize> = (0..data.n_rows()).map(&mut number).collect::<Result<_, usize>>()?;
        let mut cells = (0..last).rev().flat_map(|column| (0..data.n_rows()).map(move |row| [row, column]));
        let varying =
            cells.find(|&[row, column]| data.cell(row, column) != data.cell(heads[of_rows[row]].0, column));
        Ok(Self { of_rows, heads: data.subset(&heads), varying })
    }

    pub fn count(&self) -> usize {
        self.heads.n_rows()
    }

    /// Refuses a column of `data`, from `first` on, that varies within a group.
    pub fn require_constant(&self, data: &Dataset<F>, first: usize) -> Result<()> {
        match self.varying.filter(|&[_, column]| column >= first) {
            Some(cell) => Err(refusal(data, cell, "the same covariate as in the other rows of its group")),
            None => Ok(()),
        }
    }
}

pub(super) fn refusal<F: Real>(
    data: &Dataset<F>,
    [row, column]: [usize; 2],
    expected: &'static str,
) -> Error {
    Error::Cell { row: data.row_number(row), column, value: data.cell(row, column), expected }
}
