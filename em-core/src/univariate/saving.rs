//! A [`PerColumn`] is saved as a list for each parameter, as in `{"shape": [2], "rate": [0.5], "censored": true}`.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{PerColumn, Univariate};

const CENSORED: &str = "censored";

/// The number of columns, for a distribution that has no parameter to show it.
const COLUMNS: &str = "columns";

#[derive(Deserialize)]
#[serde(untagged, expecting = "a parameter must be a list with a number for each column")]
enum Entry {
    Values(Vec<f64>),
    Flag(bool),
    Count(u16),
}

impl<D: Univariate> Serialize for PerColumn<D> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        for (at, (name, _)) in D::PARAMETERS.iter().enumerate() {
            map.serialize_entry(
                name,
                &self.columns().iter().map(|own| own.parameters()[at]).collect::<Vec<_>>(),
            )?;
        }
        if D::PARAMETERS.is_empty() {
            map.serialize_entry(COLUMNS, &self.columns().len())?;
        }
        if self.is_censored() {
            map.serialize_entry(CENSORED, &true)?;
        }
        map.end()
    }
}

impl<'de, D: Univariate> Deserialize<'de> for PerColumn<D> {
    fn deserialize<R: Deserializer<'de>>(from: R) -> Result<Self, R::Error> {
        let mut entries = BTreeMap::<String, Entry>::deserialize(from)?;
        let is_censored = matches!(entries.remove(CENSORED), Some(Entry::Flag(true)));
        let count = if let Some(Entry::Count(count)) = entries.remove(COLUMNS) { count.into() } else { 0 };
        let list = |&(name, _): &(&str, _)| match entries.remove(name) {
            Some(Entry::Values(values)) => Ok(values),
            _ => Err(R::Error::custom(format!("it needs {name:?}, with a number for each column"))),
        };
        let lists: Vec<Vec<f64>> = D::PARAMETERS.iter().map(list).collect::<Result<_, _>>()?;
        if let Some(name) = entries.keys().next() {
            return Err(R::Error::custom(format!("{name:?} is not one of its parameters")));
        }
        let d = lists.first().map_or(count, Vec::len);
        if lists.iter().any(|list| list.len() != d) {
            return Err(R::Error::custom("each of its parameters must have a number for each column"));
        }
        let column = |at: usize| D::from_parameters(&lists.iter().map(|list| list[at]).collect::<Vec<_>>());
        let own = Self::new((0..d).map(column).collect());
        own.and_then(|own| if is_censored { own.censored() } else { Ok(own) }).map_err(R::Error::custom)
    }
}
