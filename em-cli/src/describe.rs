//! `em describe`: a model as a distribution.

use anyhow::{Result, ensure};
use em_families::{Model, Refusal};

use crate::args::{self, refused};
use crate::{model_file, output, report};

pub fn run(args: &args::Describe) -> Result<()> {
    let named = |refusal| refused(&refusal, |_| String::new());
    let mut model = args.saved.load(&[], args.output.as_ref())?;
    ensure!(
        !model.spec.given.is_regression(),
        "a regression has no distribution apart from its predictors; use `em predict` on rows of those"
    );
    if !args.given.is_empty() {
        model = model.conditional(&args.given).map_err(named)?;
    }
    let places = places(&model, &args.columns).map_err(named)?;
    if let Some(path) = &args.output {
        let row = model.row();
        let marginal = model.marginal(&places.iter().map(|&at| row[at].0).collect::<Vec<_>>());
        model_file::save(path, &marginal.map_err(named)?, true)?;
    }
    output::print(&report::description(
        &model,
        &model.describe(&places, &args.quantiles, &args.at),
        args.json,
    ))
}

/// The places in a row of the columns in some lists, or of all. A column's own name may hold commas.
fn places(model: &Model, lists: &[String]) -> Result<Vec<usize>, Refusal> {
    if lists.is_empty() {
        return Ok((0..model.mixture.n_columns()).collect());
    }
    let names = lists
        .iter()
        .flat_map(|list| if model.find(list).is_ok() { vec![&list[..]] } else { list.split(',').collect() });
    names.map(|name| model.find(name)).collect()
}
