//! The named numbers of a component.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize};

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

    /// A name that is made at run time. Each distinct one is kept for good.
    pub fn name(text: String) -> &'static str {
        static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
        let name = names.get(text.as_str()).copied().unwrap_or_else(|| text.leak());
        names.insert(name);
        name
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
    pub fn column(self) -> Option<usize> {
        match self {
            Self::Whole => None,
            Self::Column(column) | Self::Pair(column, _) | Self::Level(column, _) => Some(column),
        }
    }
}

impl<'de> Deserialize<'de> for Parameter {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Written {
            name: String,
            place: Place,
            value: f64,
        }

        let Written { name, place, value } = Written::deserialize(from)?;
        Ok(Self { name: Self::name(name), place, value })
    }
}

/// `value`, moved by whole periods to lie nearest to `centre`.
pub(crate) fn nearest_turn(value: f64, centre: f64, period: Option<f64>) -> f64 {
    period.map_or(value, |period| value - period * ((value - centre) / period).round())
}
