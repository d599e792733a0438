//! Which columns of a file to model.

use anyhow::Result;
use em_families::text::list;
use em_families::{Cells, Column, Families, Holds, Role, Settings, are_two_values};
use em_table::{Choice, Defaults, Reader, Reason, quoted};

use super::Input;
use super::read::select;
use crate::args;

/// The name of a column that is not modelled, and the reason.
pub type LeftOut = (String, String);

/// The columns to model, and what each holds.
pub struct Chosen {
    pub families: Families,
    pub columns: Vec<(String, Holds)>,
    /// The columns that the user might expect among them.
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

/// The columns that the options name, or else every one that the family can model.
pub fn choose(args: &args::Fit, settings: &Settings, inputs: &[Input]) -> Result<Chosen> {
    let input = &inputs[0];
    let mut reader = input.open()?;
    for part in inputs {
        if reader.columns().iter().any(|column| column.kind == em_table::Kind::Empty) {
            reader.look_ahead(part.open()?).map_err(|error| part.blame(error))?;
        }
    }
    let holds = |column: &em_table::Column| {
        if column.kind == em_table::Kind::Text { Holds::Text } else { Holds::Numbers }
    };
    let all: Vec<_> = reader.columns().iter().map(|column| (column.name.clone(), holds(column))).collect();
    let find = |name: &str| reader.find(name).map_err(|error| input.blame(error));

    let named: Vec<usize> = args.column_family.iter().map(|(name, _)| find(name)).collect::<Result<_>>()?;
    let families = match args.family()? {
        Some(args::Family::Mixed) => Families::Mixed(
            named.iter().zip(&args.column_family).map(|(&at, own)| (all[at].0.clone(), own.1)).collect(),
        ),
        Some(args::Family::Single(kind)) => Families::Single(kind),
        None => Families::Single(em_families::Kind::Gaussian),
    };
    let weights = args.weights.as_deref().map(find).transpose()?;
    let mut reserved = Vec::from_iter(weights.map(|at| (at, Role::Weights)));
    for (name, role) in args.labels.iter().map(|name| (name, Role::Labels)).chain(settings.roles()) {
        reserved.push((find(name)?, role));
    }

    let mut columns = expand(&args.columns, input, &reader)?;
    let mut left_out = Vec::new();
    if columns.is_empty() {
        let decided: Vec<usize> = reserved.iter().map(|&(at, _)| at).chain(named.clone()).collect();
        let choice =
            by_default(reader, &families, &all, &decided, weights).map_err(|error| input.blame(error))?;
        left_out
            .extend(choice.left_out.iter().map(|&(column, why)| (all[column].0.clone(), why.to_string())));
        columns = [choice.columns, named].concat();
        columns.sort_unstable();
        columns.dedup();
    } else {
        columns.extend(named.iter().filter(|column| !columns.contains(column)).collect::<Vec<_>>());
    }
    for (reserved, role) in reserved {
        let taken = columns.extract_if(.., |&mut column| column == reserved);
        left_out.extend(taken.map(|column| (all[column].0.clone(), format!("the {}", role.noun()))));
    }
    if columns.is_empty() {
        let reasons = list(left_out.iter().map(|(name, why)| format!("{} is {why}", quoted(name))));
        let remedy = "name some with --columns, give --separator, or use --family categorical for text";
        let reasons = if left_out.is_empty() { "each has another role" } else { &reasons };
        return Err(input.blame(format!("there is no column to model ({reasons}); {remedy}")));
    }
    Ok(Chosen {
        families,
        columns: columns.into_iter().map(|column| all[column].clone()).collect(),
        left_out,
    })
}

/// Every column that its family can model, judged from the first rows, except those `decided` already.
fn by_default(
    reader: Reader,
    families: &Families,
    all: &[(String, Holds)],
    decided: &[usize],
    weights: Option<usize>,
) -> em_table::Result<Choice> {
    let text = matches!(families.of("", Holds::Text).cells(), Cells::TwoValues | Cells::Levels);
    let mut choice =
        reader.default_columns(Defaults { reserved: decided, text, weighted: weights.is_some() });
    if choice.columns.is_empty() {
        return Ok(choice);
    }
    let column = |at: usize| Column::new("", Role::Modelled(families.of(&all[at].0, all[at].1)));
    let candidates: Vec<Column> = choice.columns.iter().map(|&at| column(at)).collect();
    let mut selection = select(&reader, &candidates, &choice.columns);
    if let Some(weights) = weights {
        selection = selection.weights(weights);
    }
    let mut batches = reader.select(selection);
    let Some(mut batch) = batches.next().transpose()? else { return Ok(choice) };
    choice.drop_ids(&mut batch);
    let is_prose = |&mut at: &mut usize| column(at).is_two_valued() && !are_two_values(batches.levels(at));
    choice.left_out.extend(choice.columns.extract_if(.., is_prose).map(|at| (at, Reason::Text)));
    choice.left_out.sort_by_key(|&(at, _)| at);
    Ok(choice)
}
