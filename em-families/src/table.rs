//! The table of fit that a paper gives: a line for each model that was fitted.

use em_core::{Candidate, Criterion, Deviance, Fit, Score, Selection};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::report::{joined, score};
use crate::{AnyComponent, Schema, Spec};

/// The keys of [`Line::to_json`] that make the columns of a spreadsheet, in order.
pub const COLUMNS: [&str; 21] = [
    "k",
    "covariance",
    "factors",
    "log_likelihood",
    "n_parameters",
    "aic",
    "bic",
    "abic",
    "caic",
    "icl",
    "entropy",
    "smallest_class",
    "g_squared",
    "df",
    "p_value",
    "chosen",
    "near_tie",
    "searched",
    "converged",
    "regular",
    "error",
];

/// The candidates of a choice, or the one model of a fit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    /// What chose.
    pub criterion: Criterion,
    /// What tells each family apart from the others, such as `VEV` or `diagonal Q=3`.
    pub families: Vec<String>,
    /// By k, and then by family.
    pub lines: Vec<Line>,
}

/// One model. A figure that does not apply, or is yet to be found, is `None`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Line {
    /// Its number of components.
    pub k: usize,
    /// Its place among the families.
    pub family: usize,
    /// The code of its covariance structure.
    pub covariance: Option<String>,
    /// Its number of factors.
    pub factors: Option<usize>,
    /// Its log-likelihood and criteria.
    pub score: Option<Score>,
    /// Its [relative entropy](em_core::Classification::relative_entropy).
    pub entropy: Option<f64>,
    /// The weight of its lightest class.
    pub smallest_class: Option<f64>,
    /// G² and its degrees of freedom.
    pub deviance: Option<Deviance>,
    /// That of the likelihood-ratio test of one component fewer against it.
    pub p_value: Option<f64>,
    /// How it fared.
    pub standing: Standing,
}

/// How a candidate fared. [`Candidate`] and [`Selection`] explain the flags.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[expect(missing_docs, reason = "they are documented where they come from")]
pub struct Standing {
    pub chosen: bool,
    pub near_tie: bool,
    pub searched: bool,
    pub borrowed: bool,
    /// Whether it has a fit, and that has no flawed component.
    pub regular: bool,
    /// Whether it has a fit, and that has converged.
    pub converged: bool,
    /// Why it has no fit.
    pub error: Option<String>,
}

fn name(spec: &Spec) -> String {
    match spec.factors {
        Some(factors) => format!("{} Q={factors}", spec.structure),
        None if spec.has_covariance() => spec.structure.code(),
        None => spec.name().into(),
    }
}

impl Table {
    /// That of one `fit`.
    pub(crate) fn of_fit(fit: &Fit<AnyComponent>, spec: &Spec) -> Self {
        let mut line = Line::new(fit.mixture.k(), Some(fit)).of(spec);
        (line.standing.chosen, line.standing.searched) = (true, true);
        Self { criterion: Criterion::default(), families: vec![name(spec)], lines: vec![line] }
    }

    /// That of a choice among `families` of these names.
    pub fn new(selection: &Selection<AnyComponent>, families: Vec<String>) -> Self {
        let line = |candidate: &Candidate<AnyComponent>| {
            let line = Line::new(candidate.k, candidate.fit.as_ref().ok());
            let standing = Standing {
                chosen: std::ptr::eq(candidate, selection.chosen()),
                near_tie: selection.is_near_tie(candidate),
                searched: candidate.searched,
                borrowed: candidate.borrowed,
                error: candidate.fit.as_ref().err().map(ToString::to_string),
                ..line.standing
            };
            Line { family: candidate.family, standing, ..line }
        };
        Self {
            criterion: selection.criterion,
            families,
            lines: selection.candidates.iter().map(line).collect(),
        }
    }

    /// That of a choice among `specs`, with the columns of `schema` named in its errors.
    pub(crate) fn of_choice(selection: &Selection<AnyComponent>, specs: &[Spec], schema: &Schema) -> Self {
        let table = Self::new(selection, specs.iter().map(name).collect());
        let named = |(mut line, candidate): (Line, &Candidate<AnyComponent>)| {
            line.standing.error = candidate.fit.as_ref().err().map(|error| schema.explain(error).to_string());
            line.of(&specs[candidate.family])
        };
        Self { lines: table.lines.into_iter().zip(&selection.candidates).map(named).collect(), ..table }
    }

    /// The winner.
    ///
    /// # Panics
    ///
    /// If the table has been edited to have none.
    pub fn chosen(&self) -> &Line {
        self.lines.iter().find(|line| line.standing.chosen).expect("a table has a winner")
    }

    /// The lines of the winner's family.
    pub fn of_chosen_family(&self) -> impl Iterator<Item = &Line> {
        let family = self.chosen().family;
        self.lines.iter().filter(move |line| line.family == family)
    }
}

impl Line {
    fn new(k: usize, fit: Option<&Fit<AnyComponent>>) -> Self {
        let smallest = |Fit { mixture, .. }: &Fit<AnyComponent>| {
            mixture
                .class_totals(mixture.term_weights())
                .into_iter()
                .take(mixture.n_classes())
                .fold(1.0, f64::min)
        };
        Self {
            k,
            score: fit.map(|fit| fit.report.score),
            smallest_class: fit.map(smallest),
            standing: Standing {
                regular: fit.is_some_and(|fit| fit.report.is_regular()),
                converged: fit.is_some_and(|fit| fit.report.converged()),
                ..Standing::default()
            },
            ..Self::default()
        }
    }

    fn of(self, spec: &Spec) -> Self {
        Self {
            covariance: spec.has_covariance().then(|| spec.structure.code()),
            factors: spec.factors,
            ..self
        }
    }

    /// The value of a criterion, if it has a fit.
    pub fn value(&self, criterion: Criterion) -> Option<f64> {
        self.score.map(|score| score.by(criterion))
    }

    /// The figures of its fit.
    pub(crate) fn figures(&self) -> Value {
        let own = json!({
            "entropy": self.entropy,
            "smallest_class": self.smallest_class,
            "g_squared": self.deviance.map(|deviance| deviance.g_squared),
            "df": self.deviance.map(|deviance| deviance.degrees_of_freedom),
            "p_value": self.p_value,
        });
        joined([self.score.as_ref().map(score).unwrap_or_default(), own])
    }

    /// One flat record. A key that does not apply is left out.
    pub fn to_json(&self) -> Value {
        let name = json!({ "k": self.k, "covariance": self.covariance, "factors": self.factors });
        joined([name, self.figures(), json!(self.standing)])
    }
}
