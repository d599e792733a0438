//! A family by name, with its options.

use std::sync::LazyLock;

use em_core::{Em, Error, Product, Result};
use em_gaussian::Factors;
use serde::{Deserialize, Serialize};

use crate::registry::Entry;
use crate::{AnyFamily, Cells, Given, Kind, Role, Structure};

/// A family and its options, as a user gives them.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// The family of each column.
    pub layout: Layout,
    /// The covariance structure of Gaussian and Student t columns.
    pub structure: Structure,
    /// The factors of each Gaussian, if it has any. The structure is then that of its noise.
    pub factors: Option<usize>,
    /// The trials of binomial columns.
    pub trials: Option<Trials>,
    /// The column of events of each column of times, if those are censored.
    pub events: Vec<String>,
    /// Any predictors, covariates and group.
    pub given: Given,
    /// The degrees of freedom of Student t columns, if they are not to be estimated.
    pub df: Option<f64>,
    /// Whether each family has its conjugate prior.
    pub prior: bool,
    /// What each M-step adds to the variances of Gaussian and Student t columns.
    pub ridge: f64,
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
#[serde(untagged, expecting = "trials must be a whole number or the name of a column, or a list of names")]
#[non_exhaustive]
pub enum Trials {
    /// The same number for every row.
    Fixed(u64),
    /// The number in this column, which follows the counts in a row.
    Column(String),
    /// A column for each column of counts.
    Columns(Vec<String>),
}

impl Trials {
    /// The names of their columns.
    pub fn columns(&self) -> &[String] {
        match self {
            Self::Fixed(_) => &[],
            Self::Column(name) => std::slice::from_ref(name),
            Self::Columns(names) => names,
        }
    }

    /// The trials in one column, or in one for each count.
    pub fn in_columns(mut names: Vec<String>) -> Self {
        if names.len() == 1 { Self::Column(names.remove(0)) } else { Self::Columns(names) }
    }
}

impl Spec {
    /// One family for every column, with a full covariance and no prior.
    pub fn new(kind: Kind) -> Self {
        Self {
            layout: Layout::Single(kind),
            structure: Structure::FULL,
            factors: None,
            trials: None,
            events: Vec::new(),
            given: Given::default(),
            df: None,
            prior: false,
            ridge: 0.0,
        }
    }

    /// The family's name, or `mixed`.
    pub fn name(&self) -> &'static str {
        match self.layout {
            Layout::Single(kind) => kind.name(),
            Layout::Mixed(_) => "mixed",
        }
    }

    /// Whether any family takes trials.
    pub fn takes_trials(&self) -> bool {
        self.uses(Kind::Binomial) || self.uses(Kind::Multinomial)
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

    /// The cells of a row whose modelled columns have these `names`. Each family's are followed by any
    /// that it is given, and those of [`Given::row`] come last.
    pub fn row<'a>(&'a self, names: &'a [String]) -> Vec<(&'a str, Role)> {
        let (mut row, mut names, mut events) = (Vec::new(), names.iter(), self.events.iter());
        for (kind, count) in self.groups() {
            let count = if count == 0 { names.len() } else { count };
            row.extend(names.by_ref().take(count).map(|name| (name.as_str(), Role::Modelled(kind))));
            if kind == Kind::Binomial {
                row.extend(
                    self.trials.iter().flat_map(Trials::columns).map(|name| (name.as_str(), Role::Trials)),
                );
            } else if kind.cells() == Cells::Lifetimes {
                row.extend(events.by_ref().take(count).map(|name| (name.as_str(), Role::Event)));
            }
        }
        row.extend(self.given.row().map(|(name, role)| (name.as_str(), role)));
        row
    }

    /// The number of cells that a group of so many `columns` has in a row.
    fn n_cells(&self, kind: Kind, columns: usize) -> usize {
        match kind {
            Kind::Binomial => columns + self.trials.as_ref().map_or(0, |trials| trials.columns().len()),
            _ if kind.cells() == Cells::Lifetimes && !self.events.is_empty() => 2 * columns,
            _ => columns,
        }
    }

    /// Whether any column holds these cells.
    pub fn has(&self, cells: Cells) -> bool {
        self.groups().iter().any(|group| group.0.cells() == cells)
    }

    /// Whether any column is of this family.
    pub fn uses(&self, kind: Kind) -> bool {
        self.groups().iter().any(|group| group.0 == kind)
    }

    /// Whether the covariance structure applies to any column.
    pub fn has_covariance(&self) -> bool {
        self.has(Cells::Measurements)
    }

    /// What makes, reads and writes its family of one `kind`.
    pub(crate) fn entry(&self, kind: Kind) -> &'static dyn Entry {
        static FACTORS: LazyLock<Factors> = LazyLock::new(|| Factors::new(1));
        if self.factors.is_some() { &*FACTORS } else { kind.entry() }
    }

    /// The family to fit.
    pub fn family(&self) -> Result<AnyFamily> {
        if self.given.is_regression() {
            return self.regression().map(AnyFamily::new);
        }
        self.fold(|kind| self.entry(kind).family(self), |product| AnyFamily::Mixed(product.into()))
    }

    /// The default fit of `k` components of its family, with any covariates and groups.
    pub fn em(&self, k: usize) -> Result<Em<AnyFamily>> {
        let covariates = self.given.covariates.iter().map(|name| self.given.holds(name));
        let em = Em::new(self.family()?, k).covariates(covariates);
        Ok(if self.given.group.is_some() { em.groups() } else { em })
    }

    /// The product of what `part` makes for each family.
    pub(crate) fn fold<T>(
        &self,
        mut part: impl FnMut(Kind) -> Result<T>,
        join: impl Fn(Product<T, T>) -> T,
    ) -> Result<T> {
        let mut groups = self.groups();
        if !groups.is_sorted_by(|a, b| a.0 < b.0) {
            let order = Kind::known().map(Kind::name).collect::<Vec<_>>().join(", ");
            return Err(Error::parameter(
                "families",
                format!("the columns must be grouped in the order {order}"),
            ));
        }
        let last = part(groups.pop().ok_or(Error::NoColumns)?.0)?;
        groups.into_iter().try_rfold(last, |rest, (kind, columns)| {
            Ok(join(Product::new(part(kind)?, self.n_cells(kind, columns), rest)))
        })
    }

    pub(crate) fn binomial_trials(&self) -> Result<em_bernoulli::Trials> {
        match self.trials {
            Some(Trials::Fixed(n)) => Ok(em_bernoulli::Trials::Fixed(n)),
            Some(Trials::Column(_)) => Ok(em_bernoulli::Trials::LastColumn),
            Some(Trials::Columns(_)) => Ok(em_bernoulli::Trials::ColumnEach),
            None => Err(Error::unsupported(
                "binomial counts need their trials",
                "give their number or their column",
            )),
        }
    }
}
