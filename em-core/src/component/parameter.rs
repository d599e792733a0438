//! The named numbers of a component.

use serde::Serialize;

/// One named number of a component.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Parameter {
    /// What it is, such as `"mean"`.
    pub name: &'static str,
    /// What part of a row it describes.
    pub place: Place,
    /// Its value.
    pub value: f64,
}

/// What part of a row a [`Parameter`] describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Place {
    /// The component as a whole.
    Whole,
    /// One column.
    Column(usize),
    /// Two columns together.
    Pair(usize, usize),
    /// A column, and one of its levels.
    Level(usize, usize),
}

impl Parameter {
    /// A parameter of the component as a whole.
    pub fn new(name: &'static str, value: f64) -> Self {
        Self { name, place: Place::Whole, value }
    }

    /// One parameter for each column.
    pub fn per_column(name: &'static str, values: &[f64]) -> Vec<Self> {
        values
            .iter()
            .enumerate()
            .map(|(column, &value)| Self { name, place: Place::Column(column), value })
            .collect()
    }
}

impl Place {
    /// The column that it is about, or the first of two.
    pub(crate) fn column(self) -> Option<usize> {
        match self {
            Self::Whole => None,
            Self::Column(column) | Self::Pair(column, _) | Self::Level(column, _) => Some(column),
        }
    }
}
