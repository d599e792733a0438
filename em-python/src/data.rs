//! Rows as Python hands them over.

use em_core::{Dataset, Real, Result, Rows, Source};
use em_families::{AnyComponent, Schema, Spec};
use numpy::{Element, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::remote::Remote;
use crate::work::Caller;

/// A source of any precision and place.
pub type AnySource<'a> = Box<dyn Source<AnyComponent> + 'a>;

/// A contiguous matrix of either order and precision.
#[derive(FromPyObject)]
enum Matrix<'py> {
    Wide(PyReadonlyArray2<'py, f64>),
    Narrow(PyReadonlyArray2<'py, f32>),
}

/// The package's `Rows`: cells, weights, labels with −1 for unknown ones, and whether the weights are relative.
#[derive(FromPyObject)]
pub struct Arrays<'py> {
    cells: Matrix<'py>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    #[pyo3(from_py_with = labels)]
    labels: Option<Vec<Option<usize>>>,
    relative: bool,
}

fn labels(labels: &Bound<PyAny>) -> PyResult<Option<Vec<Option<usize>>>> {
    let labels: Option<PyReadonlyArray1<i64>> = labels.extract()?;
    Ok(labels.map(|labels| labels.as_array().iter().map(|&label| label.try_into().ok()).collect()))
}

/// Borrowed rows of either precision, which other threads may read.
#[derive(Clone, Copy)]
pub enum AnyRows<'a> {
    Wide(Rows<'a, f64>),
    Narrow(Rows<'a, f32>),
}

/// Evaluates an expression on [`AnyRows`] in their own precision.
macro_rules! with_rows {
    ($any:expr, |$rows:ident| $body:expr) => {
        match $any {
            $crate::data::AnyRows::Wide($rows) => $body,
            $crate::data::AnyRows::Narrow($rows) => $body,
        }
    };
}
pub(crate) use with_rows;

impl Arrays<'_> {
    /// Borrows NumPy's memory as it lies.
    pub fn rows(&self) -> PyResult<AnyRows<'_>> {
        Ok(match &self.cells {
            Matrix::Wide(cells) => AnyRows::Wide(self.borrow(cells)?),
            Matrix::Narrow(cells) => AnyRows::Narrow(self.borrow(cells)?),
        })
    }

    /// The same for work that is done in double precision only.
    pub fn wide(&self) -> PyResult<Rows<'_, f64>> {
        match &self.cells {
            Matrix::Wide(cells) => self.borrow(cells),
            Matrix::Narrow(_) => Err(crate::refusal("the rows must be float64")),
        }
    }

    fn borrow<'a, F: Real + Element>(&'a self, cells: &'a PyReadonlyArray2<F>) -> PyResult<Rows<'a, F>> {
        let order = if cells.is_c_contiguous() { Rows::row_major } else { Rows::column_major };
        let mut rows = order(cells.as_slice()?, cells.shape()[1]);
        if let Some(weights) = &self.weights {
            rows = rows.weighted(weights.as_slice()?);
        }
        if self.relative {
            rows = rows.relative();
        }
        Ok(self.labels.as_ref().map_or(rows, |labels| rows.labelled(labels)))
    }
}

impl AnyRows<'_> {
    /// Checks and packs the rows, numbering them from `first_row`.
    pub fn pack(self, first_row: usize) -> Result<AnySource<'static>> {
        let number = |error: em_core::Error| error.map_row(|row| first_row + row);
        with_rows!(self, |rows| Ok(Box::new(Dataset::new(rows).map_err(number)?.starting_at(first_row))))
    }
}

/// Rows in memory, or a function that puts a question to rows elsewhere.
pub enum Data<'py> {
    Here(Arrays<'py>),
    Elsewhere(Py<PyAny>),
}

impl<'py> FromPyObject<'_, 'py> for Data<'py> {
    type Error = PyErr;

    fn extract(data: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if data.is_callable() {
            Ok(Self::Elsewhere(data.to_owned().unbind()))
        } else {
            data.extract().map(Self::Here)
        }
    }
}

/// [`Data`] that other threads may read.
pub enum View<'a> {
    Here(AnyRows<'a>),
    Elsewhere(&'a Py<PyAny>),
}

impl Data<'_> {
    pub fn view(&self) -> PyResult<View<'_>> {
        Ok(match self {
            Self::Here(arrays) => View::Here(arrays.rows()?),
            Self::Elsewhere(ask) => View::Elsewhere(ask),
        })
    }
}

impl<'a> View<'a> {
    /// The source for mixtures of `spec` over the columns of `schema`.
    pub fn open<'s>(
        self,
        caller: &'s Caller<'a>,
        spec: &'s Spec,
        schema: &'s Schema,
    ) -> Result<AnySource<'s>> {
        match self {
            Self::Here(rows) => rows.pack(0),
            Self::Elsewhere(ask) => Ok(Box::new(Remote { ask, caller, spec, schema })),
        }
    }
}
