//! The ways in which a caller's cells may lie, and the conversions to [`Rows`].

use std::fmt;

use nalgebra::{Dim, Matrix, RawStorage};

use super::Rows;
use crate::{Error, Real, Result};

/// The rows that are packed together. A block has a whole number of them.
pub(super) const TILE: usize = 8;

/// A cell that can be read in the precision `F`.
pub(super) trait Number<F>: Copy + Sync {
    fn real(self) -> F;
}

impl<F: Real> Number<F> for F {
    #[inline(always)]
    fn real(self) -> F {
        self
    }
}

/// Cells of a known `shape`: so many rows and columns.
pub(super) trait Table<F>: Sync {
    fn cell(&self, shape: [usize; 2], row: usize, column: usize) -> F;

    /// Checks that every row has so many cells.
    fn check(&self, n_columns: usize) -> Result<()> {
        if n_columns == 0 { Err(Error::NoColumns) } else { Ok(()) }
    }

    /// Writes the `chosen` rows to `block` column by column, repeating the last to fill it.
    fn pack(&self, shape: [usize; 2], chosen: &[usize], block: &mut [F]) {
        pack(shape[1], chosen, block, |row| move |column| self.cell(shape, row, column));
    }
}

/// Packs a few rows at a time, so that the lines being read stay in the cache across the columns.
fn pack<F, L: Fn(usize) -> F>(d: usize, chosen: &[usize], block: &mut [F], line: impl Fn(usize) -> L) {
    let len = block.len() / d;
    for first in (0..len).step_by(TILE) {
        let lines: [L; TILE] = std::array::from_fn(|at| line(chosen[(first + at).min(chosen.len() - 1)]));
        for column in 0..d {
            let out = &mut block[column * len + first..][..TILE];
            out.iter_mut().zip(&lines).for_each(|(out, line)| *out = line(column));
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Storage<'a, T> {
    ByRow(&'a [T]),
    ByColumn(&'a [T]),
    Nested(&'a [Vec<T>]),
}

impl<F, T: Number<F>> Table<F> for Storage<'_, T> {
    #[inline(always)]
    fn cell(&self, [n_rows, n_columns]: [usize; 2], row: usize, column: usize) -> F {
        match self {
            Self::ByRow(cells) => cells[row * n_columns + column].real(),
            Self::ByColumn(cells) => cells[column * n_rows + row].real(),
            Self::Nested(rows) => rows[row][column].real(),
        }
    }

    fn check(&self, expected: usize) -> Result<()> {
        match *self {
            Self::Nested([]) => Ok(()),
            _ if expected == 0 => Err(Error::NoColumns),
            Self::Nested(rows) => match rows.iter().position(|row| row.len() != expected) {
                Some(row) => Err(Error::RaggedRow { row, found: rows[row].len(), expected }),
                None => Ok(()),
            },
            Self::ByRow(cells) | Self::ByColumn(cells) => match cells.len() % expected {
                0 => Ok(()),
                found => Err(Error::RaggedRow { row: cells.len() / expected, found, expected }),
            },
        }
    }

    fn pack(&self, [n, d]: [usize; 2], chosen: &[usize], block: &mut [F]) {
        fn read<F, T: Number<F>>(line: &[T]) -> impl Fn(usize) -> F {
            move |column| line[column].real()
        }
        match *self {
            Self::ByRow(cells) => pack(d, chosen, block, |row| read(&cells[row * d..][..d])),
            Self::Nested(rows) => pack(d, chosen, block, |row| read(&rows[row][..d])),
            Self::ByColumn(cells) => {
                pack(d, chosen, block, |row| move |column| cells[column * n + row].real())
            }
        }
    }
}

impl<F, T: Number<F>, R: Dim, C: Dim, S: RawStorage<T, R, C> + Sync> Table<F> for Matrix<T, R, C, S> {
    #[inline(always)]
    fn cell(&self, _shape: [usize; 2], row: usize, column: usize) -> F {
        self[(row, column)].real()
    }
}

#[cfg(feature = "ndarray")]
impl<F, T: Number<F>, S: ndarray::Data<Elem = T> + Sync> Table<F> for ndarray::ArrayBase<S, ndarray::Ix2> {
    #[inline(always)]
    fn cell(&self, _shape: [usize; 2], row: usize, column: usize) -> F {
        self[(row, column)].real()
    }
}

#[cfg(feature = "ndarray")]
impl<F, T: Number<F>, S: ndarray::Data<Elem = T> + Sync> Table<F> for ndarray::ArrayBase<S, ndarray::Ix1> {
    #[inline(always)]
    fn cell(&self, _shape: [usize; 2], row: usize, _column: usize) -> F {
        self[row].real()
    }
}

/// Conversions from a slice, a vector and an array of one type of row.
macro_rules! from_slices {
    ([$($generics:tt)*] $row:ty => $float:ty, |$rows:ident| $cells:expr, $n_columns:expr) => {
        impl<'a, $($generics)*> From<&'a [$row]> for Rows<'a, $float> {
            fn from($rows: &'a [$row]) -> Self {
                Self::new($cells, $rows.len(), $n_columns)
            }
        }

        impl<'a, $($generics)*> From<&'a Vec<$row>> for Rows<'a, $float> {
            fn from(rows: &'a Vec<$row>) -> Self {
                rows.as_slice().into()
            }
        }

        impl<'a, const N: usize, $($generics)*> From<&'a [$row; N]> for Rows<'a, $float> {
            fn from(rows: &'a [$row; N]) -> Self {
                rows.as_slice().into()
            }
        }
    };
}

/// Conversions from every table of one type of cell, whose slices are a variant of [`Cells`].
macro_rules! from_tables {
    ([$($generics:tt)*] $variant:ident($cell:ty) => $float:ty) => {
        from_slices!([const D: usize, $($generics)*] [$cell; D] => $float,
            |rows| Cells::$variant(Storage::ByRow(rows.as_flattened())), D);
        from_slices!([$($generics)*] Vec<$cell> => $float,
            |rows| Cells::$variant(Storage::Nested(rows)), rows.first().map_or(0, Vec::len));

        impl<'a, R: Dim, C: Dim, S: RawStorage<$cell, R, C> + Sync, $($generics)*>
            From<&'a Matrix<$cell, R, C, S>> for Rows<'a, $float>
        {
            fn from(matrix: &'a Matrix<$cell, R, C, S>) -> Self {
                Self::new(Cells::Other(matrix), matrix.nrows(), matrix.ncols())
            }
        }

        #[cfg(feature = "ndarray")]
        impl<'a, S: ndarray::Data<Elem = $cell> + Sync, $($generics)*>
            From<&'a ndarray::ArrayBase<S, ndarray::Ix2, $cell>> for Rows<'a, $float>
        {
            fn from(array: &'a ndarray::ArrayBase<S, ndarray::Ix2, $cell>) -> Self {
                Self::new(Cells::Other(array), array.nrows(), array.ncols())
            }
        }

        #[cfg(feature = "ndarray")]
        impl<'a, S: ndarray::Data<Elem = $cell> + Sync, $($generics)*>
            From<&'a ndarray::ArrayBase<S, ndarray::Ix1, $cell>> for Rows<'a, $float>
        {
            fn from(array: &'a ndarray::ArrayBase<S, ndarray::Ix1, $cell>) -> Self {
                Self::new(Cells::Other(array), array.len(), 1)
            }
        }
    };
}

from_tables!([F: Real] Real(F) => F);
from_slices!([] f64 => f64, |values| Cells::Real(Storage::ByRow(values)), 1);
from_slices!([] f32 => f32, |values| Cells::Real(Storage::ByRow(values)), 1);

/// Defines [`Cells`] and the conversions for some types that are read as `f64`.
macro_rules! whole_numbers {
    ($($variant:ident($cell:ty),)*) => {
        /// Borrowed cells of any type. A slice cannot be a trait object, so each type has a variant.
        #[derive(Clone, Copy)]
        pub(super) enum Cells<'a, F> {
            Real(Storage<'a, F>),
            $($variant(Storage<'a, $cell>),)*
            Other(&'a dyn Table<F>),
        }

        impl<F: Real> Cells<'_, F> {
            #[inline]
            pub fn table(&self) -> &dyn Table<F> {
                match self {
                    Self::Real(cells) => cells,
                    $(Self::$variant(cells) => cells,)*
                    Self::Other(table) => *table,
                }
            }
        }

        $(
            impl<F: Real> Number<F> for $cell {
                #[inline(always)]
                fn real(self) -> F {
                    F::of(self as i128 as f64)
                }
            }

            from_tables!([] $variant($cell) => f64);
            from_slices!([] $cell => f64, |values| Cells::$variant(Storage::ByRow(values)), 1);
        )*
    };
}

whole_numbers! { Bool(bool), U8(u8), U16(u16), U32(u32), U64(u64), Usize(usize), I8(i8), I16(i16), I32(i32), I64(i64), }

impl<F> fmt::Debug for Cells<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("..")
    }
}
