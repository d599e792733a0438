//! What can go wrong. Rows, columns and components count from 0.

/// The most components that a mixture may have.
pub const MAX_COMPONENTS: usize = 10_000;

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal, with its cause, its place and a remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message explains it and its fields")]
pub enum Error {
    #[error("there are no rows to fit; give at least one row with a weight above 0")]
    NoRows,
    #[error("the rows have no columns; give at least one")]
    NoColumns,
    #[error("row {row} has {found} values, not {expected}; give every row the same length")]
    RaggedRow { row: usize, found: usize, expected: usize },
    #[error("row {row}, column {column}: expected {expected}, found {value}; correct or remove it")]
    Cell { row: usize, column: usize, value: f64, expected: &'static str },
    #[error("row {row} has weight {value}; a weight must be finite and at least 0")]
    Weight { row: usize, value: f64 },
    #[error("row {row} has label {label}, but there are {k} components; raise k or number the labels from 0")]
    Label { row: usize, label: usize, k: usize },
    #[error("there are {found} {what} for {expected} {of}; give one for each")]
    Length { what: &'static str, found: usize, of: &'static str, expected: usize },
    #[error("column {column} has no values, only missing cells; leave it out")]
    EmptyColumn { column: usize },
    #[error("column {column} {problem}")]
    Column { column: usize, problem: &'static str },
    #[error("the model has {model} columns and the data has {data}; give the columns that it was fitted to")]
    Shape { model: usize, data: usize },
    #[error("a mixture cannot have {k} components; choose k from 1 to {MAX_COMPONENTS}")]
    Components { k: usize },
    #[error(
        "the data has only {distinct} distinct rows, too few for {k} components; lower k to {distinct} or less"
    )]
    TooFewDistinctRows { distinct: usize, k: usize },
    #[error(
        "{rows} rows are too few to estimate {what} for {columns} columns, which takes {needed}; {remedy}"
    )]
    TooFewRows { rows: usize, columns: usize, needed: usize, what: String, remedy: &'static str },
    #[error("row {row} is too far from every component to have a density; correct or remove it")]
    Impossible { row: usize },
    #[error("invalid {name}: {problem}")]
    Parameter { name: &'static str, problem: String },
    #[error("{what}; {remedy}")]
    Unsupported { what: String, remedy: &'static str },
    #[error("{0}; try fewer components, a simpler model or a prior")]
    Degenerate(#[from] Degenerate),
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// An invalid parameter or setting. `problem` should say what is allowed.
    pub fn parameter(name: &'static str, problem: impl Into<String>) -> Self {
        Self::Parameter { name, problem: problem.into() }
    }

    /// A combination that is not offered.
    pub fn unsupported(what: impl Into<String>, remedy: &'static str) -> Self {
        Self::Unsupported { what: what.into(), remedy }
    }

    /// Whether the error is the failure of one run, which another run or model may not share.
    /// Any other, such as one in reading the data, ends the fit.
    pub(crate) fn is_of_run(&self) -> bool {
        matches!(self, Self::Degenerate(_) | Self::Impossible { .. })
    }

    /// The row that the error is about, if any.
    pub fn row(&self) -> Option<usize> {
        match *self {
            Self::RaggedRow { row, .. }
            | Self::Cell { row, .. }
            | Self::Weight { row, .. }
            | Self::Label { row, .. }
            | Self::Impossible { row } => Some(row),
            _ => None,
        }
    }

    /// The same error with its row renumbered, as when a piece of the data raised it.
    pub fn map_row(mut self, renumber: impl FnOnce(usize) -> usize) -> Self {
        if let Self::RaggedRow { row, .. }
        | Self::Cell { row, .. }
        | Self::Weight { row, .. }
        | Self::Label { row, .. }
        | Self::Impossible { row } = &mut self
        {
            *row = renumber(*row);
        }
        self
    }
}

/// Statistics from which no component can be estimated, with the reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the fit degenerated: {0}")]
pub struct Degenerate(pub &'static str);

/// `None` for the failure of one run.
pub(crate) fn unless_failed<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_of_run() => Ok(None),
        other => other.map(Some),
    }
}

/// Checks that there are as many of one thing as of another.
pub(crate) fn same_length(what: &'static str, found: usize, of: &'static str, expected: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Length { what, found, of, expected }) }
}

pub(crate) fn check_k(k: usize) -> Result<()> {
    if (1..=MAX_COMPONENTS).contains(&k) { Ok(()) } else { Err(Error::Components { k }) }
}
