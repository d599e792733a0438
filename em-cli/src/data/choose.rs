//! Which columns of a file to model, and as what.

use anyhow::Result;
use em_families::{Cells, Kind};
use em_table::{Choice, Defaults, Reader, Reason, Selection, quoted};

use super::field::{Role, are_two_values};
use super::{Field, Input, Schema};
use crate::args::Family;
use crate::report::list;

/// What the user asked of the columns.
pub struct Wishes<'a> {
    pub family: Family,
    /// The lists given to `--columns`.
    pub columns: &'a [String],
    pub column_families: &'a [(String, Kind)],
    /// Columns with another role, and the role.
    pub reserved: Vec<(&'a str, &'static str)>,
}

/// The name of a column that is not modelled, and the reason.
pub type LeftOut = (String, String);

/// The columns to model, grouped by family.
pub struct Chosen {
    pub columns: Vec<(String, Kind)>,
    /// The columns that the user might expect among them, each with the reason that it is not.
    pub left_out: Vec<LeftOut>,
}

/// The positions of the columns in comma-separated lists. A column's own name may hold commas.
pub fn expand(lists: &[String], input: &Input, reader: &Reader) -> Result<Vec<usize>> {
    let names = lists.iter().flat_map(|list| match reader.find(list) {
        Ok(_) => vec![list.as_str()],
        Err(_) => list.split(',').collect(),
    });
    reader.find_all(names).map_err(|error| input.blame(error))
}

impl Wishes<'_> {
    pub fn choose(&self, input: &Input) -> Result<Chosen> {
        let reader = input.open()?;
        let all = reader.columns().to_vec();
        let find = |names: Vec<&str>| reader.find_all(names).map_err(|error| input.blame(error));
        let reserved = find(self.reserved.iter().map(|role| role.0).collect())?;
        let named = find(self.column_families.iter().map(|wish| wish.0.as_str()).collect())?;
        let kind = |column: usize| match (named.iter().rposition(|&other| other == column), self.family) {
            (Some(wish), _) => self.column_families[wish].1,
            (_, Family::Single(kind)) => kind,
            _ if all[column].kind == em_table::Kind::Text => Kind::Categorical,
            _ => Kind::Gaussian,
        };

        let (mut columns, mut left_out) = (expand(self.columns, input, &reader)?, Vec::new());
        if columns.is_empty() {
            let choice = self.by_default(reader, &reserved, &[&reserved[..], &named].concat(), kind);
            let choice = choice.map_err(|error| input.blame(error))?;
            left_out = choice
                .left_out
                .iter()
                .map(|&(column, why)| (all[column].name.clone(), why.to_string()))
                .collect();
            columns = [&choice.columns[..], &named].concat();
            columns.sort_unstable();
            columns.dedup();
        } else {
            columns.extend(named.iter().filter(|column| !columns.contains(column)).collect::<Vec<_>>());
        }
        for (column, role) in reserved.iter().zip(&self.reserved) {
            left_out.extend(
                columns.extract_if(.., |other| other == column).map(|_| (role.0.into(), role.1.into())),
            );
        }
        if columns.is_empty() {
            let reasons = list(left_out.iter().map(|(name, why)| format!("{} is {why}", quoted(name))));
            let remedy = "name some with --columns, or use --family categorical for text";
            let reasons = if left_out.is_empty() { "each has another role" } else { &reasons };
            return Err(input.blame(format!("there is no column to model ({reasons}); {remedy}")));
        }
        columns.sort_by_key(|&column| kind(column));
        let columns = columns.into_iter().map(|column| (all[column].name.clone(), kind(column))).collect();
        Ok(Chosen { columns, left_out })
    }

    /// Every column that the family can model, judged from the first rows, except those `decided` already.
    fn by_default(
        &self,
        reader: Reader,
        reserved: &[usize],
        decided: &[usize],
        kind: impl Fn(usize) -> Kind,
    ) -> em_table::Result<Choice> {
        let weights = self.reserved.iter().position(|role| role.1 == Self::WEIGHTS).map(|at| reserved[at]);
        let text = !matches!(self.family, Family::Single(kind) if Role::from(kind.cells()) == Role::Number);
        let mut choice =
            reader.default_columns(Defaults { reserved: decided, text, weighted: weights.is_some() });
        let (all, candidates) = (reader.columns(), choice.columns.clone());
        if candidates.is_empty() {
            return Ok(choice);
        }
        let select = |selection, &column: &usize| {
            let field = Field::new("", kind(column).cells().into());
            field.select(selection, column, field.is_read_as_levels(&all[column]))
        };
        let selection =
            weights.into_iter().fold(candidates.iter().fold(Selection::new(), select), Selection::weights);
        let mut batches = reader.select(selection);
        let Some(mut batch) = batches.next().transpose()? else { return Ok(choice) };
        choice.drop_ids(&mut batch);
        let is_prose = |column: &mut usize| {
            kind(*column).cells() == Cells::TwoValues && !are_two_values(batches.levels(*column))
        };
        choice.left_out.extend(choice.columns.extract_if(.., is_prose).map(|column| (column, Reason::Text)));
        choice.left_out.sort_by_key(|&(column, _)| column);
        Ok(choice)
    }

    pub const WEIGHTS: &'static str = "the weights";
}

impl Chosen {
    /// The modelled columns, then any column of trials.
    pub fn schema(&self, trials: Option<&str>) -> Schema {
        let modelled = self.columns.iter().map(|(name, kind)| Field::new(name, kind.cells().into()));
        Schema {
            fields: modelled.chain(trials.map(|name| Field::new(name, Role::Number))).collect(),
            is_relative: false,
        }
    }
}
