//! The columns that make a row, and what each is for.

use std::collections::BTreeMap;

use em_core::Error;
use serde::{Deserialize, Serialize};

use crate::{Cells, Column, Given, Kind, Layout, Matching, Model, Refusal, Role, Settings, Spec};

/// What a table's column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "they are what they say")]
pub enum Holds {
    Numbers,
    Booleans,
    Text,
}

/// The families that a user asks for.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Families {
    /// One for all columns.
    Single(Kind),
    /// Those of some columns, by name. The others go by what they hold.
    Mixed(BTreeMap<String, Kind>),
}

impl Families {
    /// The family of a column.
    pub fn of(&self, name: &str, holds: Holds) -> Kind {
        match (self, holds) {
            (Self::Single(kind), _) => *kind,
            (Self::Mixed(named), _) if let Some(kind) = named.get(name) => *kind,
            (_, Holds::Numbers) => Kind::Gaussian,
            (_, Holds::Booleans) => Kind::Bernoulli,
            (_, Holds::Text) => Kind::Categorical,
        }
    }
}

/// The columns to read from any table, by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    /// The cells of a row, which are each family's modelled columns and then any that it is given. Any
    /// labels and weights follow.
    pub columns: Vec<Column>,
    /// Whether the weights are relative even if they are whole.
    pub has_relative_weights: bool,
    is_mixed: bool,
}

impl Schema {
    /// The schema that models `columns`, but for those to which the `settings` give other roles. Its levels are
    /// yet to be learnt.
    pub fn new(families: &Families, columns: &[(String, Holds)], settings: &Settings) -> Self {
        let reserved: Vec<&String> = settings.roles().map(|(name, _)| name).collect();
        let mut events = settings.events.iter();
        // Each column of times takes its events along.
        let mut modelled: Vec<_> = (columns.iter().filter(|(name, _)| !reserved.contains(&name)))
            .map(|(name, holds)| (name.clone(), families.of(name, *holds)))
            .map(|(name, kind)| {
                (name, kind, (kind.cells() == Cells::Lifetimes).then(|| events.next()).flatten())
            })
            .collect();
        modelled.sort_by_key(|&(_, kind, _)| kind);
        let mut given = settings.given.clone();
        let is_linear = |name| given.predictors.contains(name) || given.covariates.contains(name);
        let text = columns.iter().filter(|(name, holds)| *holds != Holds::Numbers && is_linear(name));
        given.coded.extend(text.map(|(name, _)| name.clone()).collect::<Vec<_>>());
        let spec = Spec {
            given,
            layout: Layout::Mixed(modelled.iter().map(|&(_, kind, _)| kind).collect()),
            trials: settings.trials.clone(),
            events: modelled.iter().filter_map(|&(_, _, event)| event.cloned()).collect(),
            ..Spec::new(Kind::Gaussian)
        };
        let names: Vec<String> = modelled.into_iter().map(|(name, ..)| name).collect();
        Self {
            columns: spec.row(&names).into_iter().map(|(name, role)| Column::new(name, role)).collect(),
            has_relative_weights: false,
            is_mixed: matches!(families, Families::Mixed(_)),
        }
    }

    /// The columns of a model's rows, with its levels.
    pub fn of(model: &Model) -> Self {
        let column = |(name, role)| Column::settled(name, role, model.levels.get(name).map(Vec::as_slice));
        Self {
            columns: model.row().into_iter().map(column).collect(),
            has_relative_weights: false,
            is_mixed: matches!(model.spec.layout, Layout::Mixed(_)),
        }
    }

    /// Also reads those columns of `given` that it lacks, as when a start gains covariates or a group.
    pub fn add_given(&mut self, given: &Given) {
        for (name, role) in given.row() {
            if !self.columns.iter().any(|own| (&own.name, own.role) == (name, role)) {
                let end = self.row().partition_point(|own| own.role != Role::Group);
                self.columns.insert(end, Column::new(name, role));
            }
        }
    }

    /// Also reads labels, which are those of a `start` that has any, or else are learnt.
    pub fn add_labels(&mut self, name: &str, start: Option<&Model>) {
        let column = match start.and_then(Model::classes) {
            Some(known) => Column::settled(name, Role::Labels, Some(&known)),
            None => Column::new(name, Role::Labels),
        };
        self.columns.insert(self.row().len(), column);
    }

    /// Also reads weights.
    pub fn add_weights(&mut self, name: &str, is_relative: bool) {
        self.columns.push(Column::new(name, Role::Weights));
        self.has_relative_weights = is_relative;
    }

    /// Says which spellings are one level, in each column that has yet to learn its levels.
    pub fn match_levels(&mut self, matching: Matching) {
        self.columns.iter_mut().for_each(|column| column.match_levels(matching));
    }

    /// The columns that make a row.
    pub fn row(&self) -> &[Column] {
        let is_cell = |column: &Column| !matches!(column.role, Role::Labels | Role::Weights);
        &self.columns[..self.columns.partition_point(is_cell)]
    }

    /// The name and the family of each modelled column.
    pub fn modelled(&self) -> impl Iterator<Item = (&str, Kind)> {
        self.columns.iter().filter_map(|column| Some((column.name.as_str(), column.role.kind()?)))
    }

    /// The first column that has this role.
    pub fn with_role(&self, role: Role) -> Option<&Column> {
        self.columns.iter().find(|column| column.role == role)
    }

    pub(crate) fn layout(&self) -> Layout {
        let kinds: Vec<Kind> = self.modelled().map(|(_, kind)| kind).collect();
        match kinds.first() {
            Some(&kind) if !self.is_mixed => Layout::Single(kind),
            _ => Layout::Mixed(kinds),
        }
    }

    /// A notice for each column in which levels were met that the model does not know.
    pub fn unseen(&self) -> impl Iterator<Item = String> {
        self.columns.iter().filter_map(Column::unseen)
    }

    /// All that a user should know of how the columns were read.
    pub(crate) fn notices(&self) -> impl Iterator<Item = String> {
        self.columns
            .iter()
            .flat_map(|column| [column.unseen(), column.look_alikes(), column.marks(), column.no_labels()])
            .flatten()
    }

    /// An error of the driver, with names for its numbers.
    pub fn explain(&self, error: &Error) -> Refusal {
        match *error {
            Error::Cell { row, column, value, expected } => Refusal::Cell {
                row,
                column: self.columns[column].name.clone(),
                problem: format!("expected {expected}, found {}; correct or remove it", shown(value)),
            },
            Error::Weight { row, value } => {
                let problem = format!(
                    "a weight must be a finite number of at least 0, not {}; correct it",
                    shown(value)
                );
                match self.with_role(Role::Weights) {
                    Some(weights) => Refusal::Cell { row, column: weights.name.clone(), problem },
                    None => Refusal::Row { row, problem },
                }
            }
            Error::Impossible { row } => {
                let problem = "every component gives this row a probability of 0; correct or remove it";
                Refusal::Row { row, problem: problem.into() }
            }
            Error::EmptyColumn { column } => {
                self.columns[column].refuse("has only missing cells; leave it out")
            }
            Error::Column { column, problem } => self.columns[column].refuse(problem),
            _ => Refusal::Other(error.to_string()),
        }
    }
}

fn shown(value: f64) -> String {
    match value.abs() {
        size if size.is_nan() => "a missing cell".into(),
        1e16.. => format!("{value:e}"),
        _ => value.to_string(),
    }
}
