//! The columns of a fit, with their roles and levels.

use std::borrow::Cow;
use std::collections::HashMap;

use em_families::{Column, Families, Holds, Role, Settings};
use pyo3::prelude::*;

use crate::model::Model;
use crate::{parse, refusal, refused};

/// It never changes: learning gives a new one. Columns go by their places, and any labels come last.
#[pyclass(frozen, module = "em_mixtures._core")]
pub struct Schema(pub em_families::Schema);

#[pymethods]
impl Schema {
    /// Reads a pickle.
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        parse(json).map(Self)
    }

    fn __getnewargs__(&self) -> (String,) {
        (serde_json::json!(self.0).to_string(),)
    }

    /// From JSON of the families, each column's name and what it holds, and the settings.
    #[staticmethod]
    fn choose(json: &str) -> PyResult<Self> {
        let (families, columns, settings): (Families, Vec<(String, Holds)>, Settings) = parse(json)?;
        Ok(Self(em_families::Schema::new(&families, &columns, &settings)))
    }

    #[staticmethod]
    fn of(model: &Model) -> Self {
        Self(model.schema.clone())
    }

    /// With labels, which are those of `start` if it has any.
    #[pyo3(signature = (start, name = None))]
    fn labelled(&self, start: Option<&Model>, name: Option<&str>) -> Self {
        let mut schema = self.0.clone();
        let name = name.or_else(|| start?.model.label_column.as_deref()).unwrap_or("labels");
        schema.add_labels(name, start.map(|start| &start.model));
        Self(schema)
    }

    /// With the levels of some columns learnt from the spellings of their `values`, and settled.
    fn learn(&self, values: HashMap<usize, Vec<String>>, matching: &str) -> PyResult<Self> {
        let mut schema = self.0.clone();
        schema.match_levels(serde_json::from_value(matching.into()).map_err(refusal)?);
        for (place, column) in schema.columns.iter_mut().enumerate() {
            column.learn(values.get(&place).into_iter().flatten().map(String::as_str)).map_err(refused)?;
            column.settle().map_err(refused)?;
        }
        Ok(Self(schema))
    }

    /// The name of each cell of a row.
    fn row(&self) -> Vec<&str> {
        self.0.row().iter().map(|column| column.name.as_str()).collect()
    }

    /// The name and family of each modelled column.
    fn families(&self) -> Vec<(&str, &str)> {
        self.0.modelled().map(|(name, kind)| (name, kind.name())).collect()
    }

    /// The levels of each column, unless it holds numbers.
    fn levels(&self) -> Vec<Option<&[String]>> {
        self.0.columns.iter().map(Column::levels).collect()
    }

    /// The places of the columns whose levels a fit learns, each with whether it has two values.
    fn unlearnt(&self) -> Vec<(usize, bool)> {
        let is_open = |(_, own): &(usize, &Column)| own.levels() == Some(&[]) && own.role != Role::Group;
        self.0.row().iter().enumerate().filter(is_open).map(|(at, own)| (at, own.is_two_valued())).collect()
    }

    fn holds_bits(&self, place: usize) -> bool {
        self.0.columns[place].holds_bits()
    }

    /// The level of each of `values` in one column: NaN if it is missing, and −1 if it is not known.
    /// Groups are numbered afresh in each call.
    fn numbers(&self, place: usize, values: Vec<String>) -> PyResult<Vec<f64>> {
        let mut column = Cow::Borrowed(&self.0.columns[place]);
        if column.role == Role::Group {
            column.to_mut().learn(values.iter().map(String::as_str)).map_err(refused)?;
            column.to_mut().settle().map_err(refused)?;
        }
        Ok(values.iter().map(|value| column.number(value).unwrap_or(-1.0)).collect())
    }
}
