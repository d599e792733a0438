//! Errors that carry names.

use std::fmt;

use crate::text::quoted;

/// A setting that a refusal is about. Each front end has its own name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the option of that name")]
pub enum Setting {
    K,
    PerClass,
    Covariance,
    Factors,
    Df,
    Ridge,
    Variational,
    Trials,
    Event,
    ZeroInflated,
    Noise,
    Predictors,
    Shared,
    Exposure,
    Covariates,
    Coded,
    TwoStep,
    Group,
    Start,
    Levels,
}

/// A refusal with the column or setting that it is about. Rows count from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the fields are the place and the rest of the message")]
pub enum Refusal {
    /// One cell is wrong.
    Cell { row: usize, column: String, problem: String },
    /// A row is.
    Row { row: usize, problem: String },
    /// A column is. It is the subject of `problem`.
    Column { column: String, problem: String },
    /// A column has two spellings that may or may not be one level.
    Twins { column: String, spellings: [String; 2] },
    /// A setting is wrong. It is the subject of `problem`.
    Setting { setting: Setting, problem: String },
    /// Anything else.
    Other(String),
}

impl Refusal {
    /// The message, with a front end's words for the `place` of a row and the `name` of a setting.
    ///
    /// ```
    /// let refusal = em_families::Refusal::Row { row: 2, problem: "it is impossible".into() };
    /// assert_eq!(refusal.describe(|row| format!("line {}", row + 2), |_| "an option"), "line 4: it is impossible");
    /// ```
    pub fn describe(&self, place: impl FnOnce(usize) -> String, name: fn(Setting) -> &'static str) -> String {
        match self {
            Self::Cell { row, column, problem } => {
                format!("{}, column {}: {problem}", place(*row), quoted(column))
            }
            Self::Row { row, problem } => format!("{}: {problem}", place(*row)),
            Self::Column { column, problem } => format!("column {} {problem}", quoted(column)),
            Self::Twins { column, spellings: [first, second] } => format!(
                "column {} has both {} and {}, which differ only in letter case or in how a number is written; \
                 set {} to exact to keep such codes apart, or to loose to merge them",
                quoted(column),
                quoted(first),
                quoted(second),
                name(Setting::Levels)
            ),
            Self::Setting { setting, problem } => format!("{} {problem}", name(*setting)),
            Self::Other(message) => message.clone(),
        }
    }
}

impl Setting {
    /// Its plain name.
    pub fn name(self) -> &'static str {
        match self {
            Self::K => "k",
            Self::PerClass => "per_class",
            Self::Covariance => "covariance",
            Self::Factors => "factors",
            Self::Df => "df",
            Self::Ridge => "ridge",
            Self::Variational => "variational",
            Self::Trials => "trials",
            Self::Event => "event",
            Self::ZeroInflated => "zero_inflated",
            Self::Noise => "noise",
            Self::Predictors => "predictors",
            Self::Shared => "shared",
            Self::Exposure => "exposure",
            Self::Covariates => "covariates",
            Self::Coded => "coded",
            Self::TwoStep => "two_step",
            Self::Group => "group",
            Self::Start => "start",
            Self::Levels => "levels",
        }
    }

    pub(crate) fn refuse<T>(self, problem: impl Into<String>) -> Result<T, Refusal> {
        Err(Refusal::Setting { setting: self, problem: problem.into() })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.describe(|row| format!("row {row}"), Setting::name))
    }
}

impl std::error::Error for Refusal {}
