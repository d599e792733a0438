//! What a fit tells its caller.

use std::fmt;
use std::ops::ControlFlow;

use serde::Serialize;

use crate::{Flaw, Mixture, Score, Statistics, Summary};

/// A fitted mixture and the account of how it was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit<C> {
    /// The mixture. Unless a start or labels give an order, its components ascend in their first parameter.
    pub mixture: Mixture<C>,
    /// The account.
    pub report: Report,
    pub(crate) summary: Summary,
    pub(crate) statistics: Statistics,
}

/// The account of a fit.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    /// The log-likelihood of exactly the returned parameters, and the information criteria.
    pub score: Score,
    /// Why the fit stopped.
    pub stop: Stop,
    /// Passes over all the rows, with those of the search and of rejected steps.
    pub passes: usize,
    /// The objective (the log-likelihood plus any log prior) after each accepted iteration of the
    /// winning run on all rows, since its last search move or the last time that a floor took hold.
    pub trace: Vec<f64>,
    /// The total responsibility of each component, then of any noise.
    pub sizes: Vec<f64>,
    /// The distinct maxima that the search met, best first, on its sample.
    pub maxima: Vec<Maximum>,
    /// The number of rows in the search's sample, if it was not all of them.
    pub sample_rows: Option<usize>,
    /// The number of missing cells.
    pub missing_cells: usize,
    /// What the user should know.
    pub notices: Vec<Notice>,
}

impl Report {
    /// Whether a convergence test was met.
    pub fn converged(&self) -> bool {
        matches!(self.stop, Stop::Converged | Stop::ParametersSettled)
    }

    /// Whether no component has a [`Flaw`].
    pub fn is_regular(&self) -> bool {
        !self.notices.iter().any(|notice| matches!(notice, Notice::Flawed { .. }))
    }
}

/// Why a fit stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The projected remaining gain fell below the tolerance.
    Converged,
    /// The change in the parameters fell below its tolerance.
    ParametersSettled,
    /// The passes ran out.
    PassLimit,
    /// The steps that were asked for were taken.
    Steps,
    /// The observer stopped it.
    Interrupted,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Converged => "converged",
            Self::ParametersSettled => "converged: the parameters settled",
            Self::PassLimit => "not converged: the pass limit was reached",
            Self::Steps => "stopped after the steps asked for",
            Self::Interrupted => "not converged: interrupted",
        })
    }
}

/// A local maximum that the search met.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Maximum {
    /// Its objective, to the search's looser tolerance.
    pub objective: f64,
    /// How many runs ended there.
    pub times: usize,
    /// Whether no component has a [`Flaw`].
    pub regular: bool,
}

/// Something about a fit that the user should know.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the indices that the variants describe")]
pub enum Notice {
    /// These columns have one value each, and change no membership.
    Constant { columns: Vec<usize> },
    /// Earlier columns determine each of these, so they change no membership.
    Dependent { columns: Vec<usize> },
    /// A component's rows, which no other explains, do not vary in these columns.
    Spike { component: usize, columns: Vec<usize> },
    /// No run without a flaw was found, and this is the best of the others.
    Flawed { component: usize, flaw: Flaw },
}

impl Notice {
    /// The notice as a sentence. Columns beyond `names` go by their numbers.
    pub fn describe(&self, names: &[String]) -> String {
        let list = |columns: &[usize]| {
            let name =
                |&column: &usize| names.get(column).cloned().unwrap_or_else(|| format!("column {column}"));
            let more =
                if columns.len() > 12 { format!(" and {} more", columns.len() - 12) } else { String::new() };
            columns.iter().take(12).map(name).collect::<Vec<_>>().join(", ") + &more
        };
        match self {
            Self::Constant { columns } => {
                format!("constant, so with no effect on memberships: {}", list(columns))
            }
            Self::Dependent { columns } => {
                format!("determined by other columns, so with no effect on memberships: {}", list(columns))
            }
            Self::Spike { component, columns } => format!(
                "component {component} is a spike on repeated values of {}: its variance is held at a floor \
                 set by the data's resolution, on which the likelihood depends",
                list(columns)
            ),
            Self::Flawed { component, flaw } => {
                let problem = match flaw {
                    Flaw::Handful => "rests on too few rows to trust",
                    Flaw::Thin => "is thinner than the rounding of the data",
                    Flaw::Collapsed => "has collapsed onto a few values and is held at a variance floor",
                    Flaw::Empty => "has no rows",
                };
                format!("component {component} {problem}; try fewer components, a simpler model or a prior")
            }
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

/// Watches a fit on the caller's thread, and may stop it.
pub type Observer<'a, C> = dyn FnMut(&Progress<C>) -> ControlFlow<()> + 'a;

/// The state of a fit under way.
pub struct Progress<'a, C> {
    /// What is being done.
    pub stage: Stage,
    /// The best mixture so far.
    pub mixture: &'a Mixture<C>,
    /// Its objective; during the search, an estimate from the sample.
    pub objective: f64,
}

/// The part of a fit that is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// So many candidates of a model choice have been looked at.
    Candidates(usize),
    /// The search has tried so many starts and moves.
    Search(usize),
    /// The final run has taken so many iterations.
    Iteration(usize),
}
