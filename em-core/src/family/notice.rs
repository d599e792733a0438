//! What a user should know about a fit, and its words.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Parameter;

/// The most names that a sentence lists.
const LISTED: usize = 12;

/// A reason to distrust a component. The built-in families bound their likelihood, so theirs are
/// never thin or collapsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Flaw {
    /// It has too few rows for its parameters.
    Handful,
    /// In some direction it is thinner than the rounding of the data.
    Thin,
    /// It has shrunk onto a few values.
    Collapsed,
    /// It has no rows.
    Empty,
}

impl Flaw {
    /// So few rows may share a value by chance, and gain from it what a bound allows.
    const CHANCE_TIES: f64 = 8.0;

    /// The most rows that are a [handful](Self::Handful) for a component whose likelihood has no bound on
    /// `needed` rows. One that `is_held` at a bound needs a few more, but no more than half the `mean_size`.
    pub fn handful(needed: f64, is_held: bool, mean_size: f64) -> f64 {
        if is_held { needed.max(Self::CHANCE_TIES.min(mean_size / 2.0)) } else { needed }
    }
}

/// Something about a fit that the user should know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are what the variants describe")]
pub enum Notice {
    /// These columns have one value each, and change no membership.
    Constant { columns: Vec<usize> },
    /// Earlier columns determine each of these, so they change no membership.
    Dependent { columns: Vec<usize> },
    /// A component is as narrow as the rounding of these columns allows.
    Spike { component: usize, columns: Vec<usize> },
    /// No run without a flaw was found, and this is the best of the others.
    Flawed { component: usize, flaw: Flaw },
    /// These estimates of a component lie at an end of their range.
    AtLimit { component: usize, parameters: Vec<Parameter> },
    /// Another maximum, only `lag` lower, puts this `share` of the rows in other components.
    Ambiguous { lag: f64, share: f64 },
    /// There are more free parameters than the table of all possible rows has free `cells`.
    Unidentified { parameters: usize, cells: usize },
    /// These covariates all but decide the component of some rows, so their coefficients have no finite estimate.
    Separation { columns: Vec<usize> },
    /// A choice took the largest k that it was given.
    LargestK { k: usize },
}

impl Notice {
    /// The notice as a sentence. Columns beyond `names` go by their numbers.
    pub fn describe(&self, names: &[String]) -> String {
        sentence(&[self], names)
    }

    /// A sentence for each kind of notice, in which like ones are put together.
    ///
    /// ```
    /// use em_core::Notice;
    ///
    /// let spikes = [0, 2].map(|component| Notice::Spike { component, columns: vec![1] });
    /// let sentences = Notice::describe_all(&spikes, &["age".into(), "dose".into()]);
    /// assert_eq!(sentences.len(), 1);
    /// assert!(sentences[0].starts_with("components 0, 2 are as narrow as the rounding of dose allows"));
    /// ```
    pub fn describe_all(notices: &[Self], names: &[String]) -> Vec<String> {
        let mut groups: Vec<Vec<&Self>> = Vec::new();
        for notice in notices {
            match groups.iter_mut().find(|group| group[0].is_like(notice)) {
                Some(group) => group.push(notice),
                None => groups.push(vec![notice]),
            }
        }
        groups.iter().map(|group| sentence(group, names)).collect()
    }

    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Flawed { flaw, .. }, Self::Flawed { flaw: other, .. }) => flaw == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }

    pub(crate) fn shift_columns(mut self, by: usize) -> Self {
        if let Self::Constant { columns } | Self::Dependent { columns } | Self::Spike { columns, .. } =
            &mut self
        {
            columns.iter_mut().for_each(|column| *column += by);
        }
        self
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.describe(&[]))
    }
}

/// One sentence for notices that are alike.
fn sentence(notices: &[&Notice], names: &[String]) -> String {
    let name = |column: usize| names.get(column).cloned().unwrap_or_else(|| format!("column {column}"));
    let (mut components, mut columns, mut estimates) = (Vec::new(), Vec::new(), Vec::new());
    for notice in notices {
        match notice {
            Notice::Constant { columns: own }
            | Notice::Dependent { columns: own }
            | Notice::Separation { columns: own } => columns.extend(own),
            Notice::Spike { component, columns: own } => {
                components.push(*component);
                columns.extend(own);
            }
            Notice::Flawed { component, .. } => components.push(*component),
            Notice::AtLimit { component, parameters } => {
                components.push(*component);
                estimates
                    .extend(parameters.iter().map(|parameter| (parameter.name, parameter.place.column())));
            }
            _ => {}
        }
    }
    let columns = list(columns, name);
    let (plural, is, has) = if components.len() > 1 { ("s", "are", "have") } else { ("", "is", "has") };
    let components = format!("component{plural} {}", list(components, |component| component.to_string()));
    match notices[0] {
        Notice::Constant { .. } => format!("constant, so with no effect on memberships: {columns}"),
        Notice::Dependent { .. } => {
            format!("determined by other columns, so with no effect on memberships: {columns}")
        }
        Notice::Spike { .. } => format!(
            "{components} {is} as narrow as the rounding of {columns} allows, so the likelihood depends on that rounding"
        ),
        Notice::Flawed { flaw, .. } => {
            let problem = match flaw {
                Flaw::Handful => format!("{has} too few rows to trust"),
                Flaw::Thin => format!("{is} thinner than the rounding of the data"),
                Flaw::Collapsed => format!("{has} collapsed onto a few values"),
                Flaw::Empty => format!("{has} no rows"),
            };
            format!("{components} {problem}; try fewer components, a simpler model or a prior")
        }
        Notice::AtLimit { .. } => {
            let estimates = list(estimates, |(parameter, column)| match column {
                Some(column) => format!("{parameter} of {}", name(column)),
                None => parameter.into(),
            });
            format!(
                "{components} {has} estimates at an end of their range, where standard errors do not hold: {estimates}"
            )
        }
        Notice::Ambiguous { lag, share } => format!(
            "another maximum, only {lag:.2} lower, puts {:.0}% of the rows in other components, so the groups are \
             in doubt; try fewer components or a simpler model",
            100.0 * share
        ),
        Notice::Unidentified { parameters, cells } => format!(
            "the model has {parameters} free parameters and the table of possible rows only {cells} free cells, so \
             other estimates fit as well; use fewer components or more columns"
        ),
        Notice::Separation { .. } => format!(
            "some values of {columns} rule a component out, so their log-odds have no finite estimate and no standard error"
        ),
        Notice::LargestK { k } => {
            format!("k = {k} is the largest that was tried, so a larger one may be better")
        }
    }
}

/// The first few of the distinct `items`, and how many more there are.
fn list<T: Ord>(mut items: Vec<T>, name: impl Fn(T) -> String) -> String {
    items.sort_unstable();
    items.dedup();
    let more =
        if items.len() > LISTED { format!(" and {} more", items.len() - LISTED) } else { String::new() };
    items.into_iter().take(LISTED).map(name).collect::<Vec<_>>().join(", ") + &more
}
