//! A family by name, with its options.

use std::fmt;
use std::str::FromStr;

use em_core::{Error, Product, Result};
use serde::{Deserialize, Serialize};

use crate::{AnyFamily, Cells, Kind, Structure};

/// A family and its options, as a user gives them.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// The family of each column.
    pub layout: Layout,
    /// The covariance structure of Gaussian and Student t columns.
    pub structure: Structure,
    /// The trials of binomial columns.
    pub trials: Option<Trials>,
    /// The degrees of freedom of Student t columns, if they are not to be estimated.
    pub df: Option<f64>,
    /// Whether each family has its conjugate prior.
    pub prior: bool,
}

/// Which family models which column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// One family for all.
    Single(Kind),
    /// A family for each column. They must be sorted, so that each family's columns are together.
    Mixed(Vec<Kind>),
}

/// How many trials binomial counts are out of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "trials must be a whole number or the name of a column")]
pub enum Trials {
    /// The same number for every row.
    Fixed(u64),
    /// The number in this column, which follows the modelled ones in a row.
    Column(String),
}

impl Trials {
    /// The name of their column, if they have one.
    pub fn column(&self) -> Option<&str> {
        if let Self::Column(name) = self { Some(name) } else { None }
    }
}

impl Spec {
    /// One family for every column, with a full covariance and no prior.
    pub fn new(kind: Kind) -> Self {
        Self {
            layout: Layout::Single(kind),
            structure: Structure::FULL,
            trials: None,
            df: None,
            prior: false,
        }
    }

    /// The family's name, or `mixed`.
    pub fn name(&self) -> &'static str {
        match self.layout {
            Layout::Single(kind) => kind.name(),
            Layout::Mixed(_) => "mixed",
        }
    }

    /// The family of one modelled column.
    pub fn kind_of(&self, column: usize) -> Kind {
        match &self.layout {
            Layout::Single(kind) => *kind,
            Layout::Mixed(kinds) => kinds[column],
        }
    }

    /// Each family in use, with its number of columns if there are several.
    pub(crate) fn groups(&self) -> Vec<(Kind, usize)> {
        match &self.layout {
            Layout::Single(kind) => vec![(*kind, 0)],
            Layout::Mixed(kinds) => kinds.chunk_by(Kind::eq).map(|group| (group[0], group.len())).collect(),
        }
    }

    /// Whether any column is of this family.
    pub fn uses(&self, kind: Kind) -> bool {
        self.groups().iter().any(|group| group.0 == kind)
    }

    /// Whether the covariance structure applies to any column.
    pub fn has_covariance(&self) -> bool {
        self.groups().iter().any(|group| group.0.cells() == Cells::Measurements)
    }

    /// The family to fit.
    pub fn family(&self) -> Result<AnyFamily> {
        self.fold(|kind| kind.family(self), |product| AnyFamily::Mixed(product.into()))
    }

    /// The product of what `part` makes for each family.
    pub(crate) fn fold<T>(
        &self,
        mut part: impl FnMut(Kind) -> Result<T>,
        join: impl Fn(Product<T, T>) -> T,
    ) -> Result<T> {
        let mut groups = self.groups();
        if !groups.is_sorted_by(|a, b| a.0 < b.0) {
            let order = Kind::ALL.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ");
            return Err(Error::parameter(
                "families",
                format!("the columns must be grouped in the order {order}"),
            ));
        }
        let last = part(groups.pop().ok_or(Error::NoColumns)?.0)?;
        groups
            .into_iter()
            .try_rfold(last, |rest, (kind, columns)| Ok(join(Product::new(part(kind)?, columns, rest))))
    }

    pub(crate) fn binomial_trials(&self) -> Result<em_bernoulli::Trials> {
        match self.trials {
            Some(Trials::Fixed(n)) => Ok(em_bernoulli::Trials::Fixed(n)),
            Some(Trials::Column(_)) => Ok(em_bernoulli::Trials::LastColumn),
            None => Err(Error::unsupported(
                "binomial counts need their trials",
                "give their number or their column",
            )),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().replace('_', "-");
        Self::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(&name)).ok_or_else(|| {
            let names = Self::ALL.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ");
            Error::parameter("family", format!("{text:?} is not one of {names}"))
        })
    }
}
