//! From the options of `em fit` to the model layer's settings and columns.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use em_core::WeightPrior;
use em_families::{Given, Layout, Model, Schema, Settings, Trials};

use crate::args::{self, Family};
use crate::data::{Input, LeftOut, choose, expand, find};
use crate::interrupt::MUST_STOP;
use crate::model_file;

pub fn settings(args: &args::Fit, input: &Input) -> Result<Settings> {
    let reader = input.open()?;
    // The columns in some lists, as the file spells them.
    let named = |lists: &[String]| -> Result<Vec<String>> {
        Ok(expand(lists, input, &reader)?.into_iter().map(|at| reader.columns()[at].name.clone()).collect())
    };
    let one =
        |name: &String| reader.find(name).map(|at| &reader.columns()[at]).map_err(|error| input.blame(error));
    let mut given = Given {
        predictors: named(&args.predictors)?,
        shared: named(&args.shared)?,
        exposure: args.exposure.as_ref().map(one).transpose()?.map(|column| column.name.clone()),
        covariates: named(&args.covariates)?,
        group: args.group.as_ref().map(one).transpose()?.map(|column| column.name.clone()),
        coded: named(&args.coded)?.into_iter().collect(),
    };
    let is_text = |name: &&String| one(name).is_ok_and(|column| column.kind == em_table::Kind::Text);
    given.coded.extend(given.predictors.iter().chain(&given.covariates).filter(is_text).cloned());
    let trials = match &args.trials {
        Some(Trials::Column(list)) => Some(Trials::in_columns(named(std::slice::from_ref(list))?)),
        other => other.clone(),
    };
    let weights = if args.dirichlet { WeightPrior::Dirichlet } else { WeightPrior::Sticks };
    let mut settings = Settings {
        k: args.k.clone().map(Vec::from_iter).unwrap_or_default(),
        covariance: args.covariance.clone().map(|given| given.0).unwrap_or_default(),
        factors: args.factors.clone().map(Vec::from_iter).unwrap_or_default(),
        per_class: args.per_class.as_ref().map(|each| [*each.start(), *each.end()]),
        criterion: args.criterion,
        trials,
        events: named(&args.event)?,
        given,
        two_step: args.two_step,
        zero_inflated: args.zero_inflated,
        df: args.df,
        prior: args.prior,
        ridge: args.ridge,
        variational: args.variational.then_some(weights(args.concentration)),
        weight_prior: args.weight_prior,
        fixed: args.fix.iter().flat_map(|fix| fix.0.clone()).collect(),
        noise: args.noise,
        noise_volume: args.noise_volume,
        effort: Some(args.effort),
        seed: args.seed,
        steps: args.steps,
        tolerance: args.tolerance,
        max_passes: args.max_passes,
        stop: MUST_STOP.clone(),
        ..Settings::default()
    };
    ensure!(
        args.checkpoint.is_none() || !settings.is_choice(),
        "a checkpoint holds one model and not a choice; give one k and one covariance, or no --checkpoint"
    );
    if let (Some(clusters), Some(&k)) = (args.clusters, settings.k.last()) {
        ensure!(clusters <= k, "--clusters is more than the {k} components; lower it, or raise -k");
        settings.k.retain(|&k| k >= clusters);
    }
    Ok(match &args.start {
        Some(path) => {
            let start = model_file::load(path, settings.trials.as_ref())?;
            settings.starting_from(start)
        }
        None => settings,
    })
}

/// The columns to read, and those that are left out.
pub fn schema(args: &args::Fit, settings: &Settings, inputs: &[Input]) -> Result<(Schema, Vec<LeftOut>)> {
    let start = settings.start.as_ref();
    let (mut schema, mut left_out) = match start {
        Some(start) => (from_start(args, start, &inputs[0])?, Vec::new()),
        None => {
            let chosen = choose(args, settings, inputs)?;
            (Schema::new(&chosen.families, &chosen.columns, settings), chosen.left_out)
        }
    };
    if args.columns.is_empty() && start.is_none() && inputs.len() > 1 {
        left_out.extend(only_in_later_files(inputs)?);
    }
    schema.add_given(&settings.given);
    if let Some(name) = &args.labels {
        schema.add_labels(name, start);
    }
    if let Some(name) = &args.weights {
        schema.add_weights(name, args.relative_weights);
    }
    schema.match_levels(args.levels.unwrap_or_default());
    Ok((schema, left_out))
}

/// The columns of a starting model, if the options agree with it.
fn from_start(args: &args::Fit, start: &Model, input: &Input) -> Result<Schema> {
    let own = if let Layout::Single(kind) = start.spec.layout { Family::Single(kind) } else { Family::Mixed };
    let name = start.spec.name();
    ensure!(
        args.family()?.is_none_or(|family| family == own),
        "the starting model is {name}; leave out --family"
    );
    let (schema, reader) = (Schema::of(start), input.open()?);
    let modelled = find(&schema, input, &reader)?.into_iter().zip(&schema.columns);
    let positions: &Vec<usize> =
        &modelled.filter_map(|(position, column)| column.role.kind().and(Some(position))).collect();
    let asked = expand(&args.columns, input, &reader)?;
    ensure!(
        asked.is_empty() || BTreeSet::from_iter(&asked) == BTreeSet::from_iter(positions),
        "the starting model has other columns than --columns names; leave out --columns"
    );
    for (column, kind) in &args.column_family {
        let place =
            reader.find(column).ok().and_then(|found| positions.iter().position(|&other| other == found));
        ensure!(
            place.is_some_and(|place| start.spec.kind_of(place) == *kind),
            "the starting model does not have {column} as {kind}; leave out --column-family"
        );
    }
    Ok(schema)
}

/// The first file decides the default columns, so any that it lacks are left out.
fn only_in_later_files(inputs: &[Input]) -> Result<BTreeSet<LeftOut>> {
    let (first, mut left_out) = (inputs[0].open()?, BTreeSet::new());
    for input in &inputs[1..] {
        let reader = input.open()?;
        let extra = reader.columns().iter().filter(|column| first.find(&column.name).is_err());
        left_out.extend(extra.map(|column| (column.name.clone(), "not in the first file".into())));
    }
    Ok(left_out)
}
