//! From the options of `em fit` to the library's settings.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use anyhow::{Result, bail, ensure};
use em_core::{Em, Fixed, MAX_COMPONENTS, Mixture, Start, Volume};
use em_families::{AnyComponent, AnyFamily, Kind, Layout, Model, Spec, Trials};

use super::watch::MUST_STOP;
use crate::args::{self, Family};
use crate::data::{Input, LeftOut, Schema, Wishes, expand};
use crate::model_file;

/// What to fit.
pub struct Plan<'a> {
    pub args: &'a args::Fit,
    /// The family with each covariance structure to try.
    pub specs: Vec<Spec>,
    pub ks: RangeInclusive<usize>,
    pub left_out: Vec<LeftOut>,
    columns: Vec<String>,
    start: Option<Model>,
}

impl<'a> Plan<'a> {
    /// The plan, and the columns that it reads.
    pub fn new(args: &'a args::Fit, inputs: &[Input]) -> Result<(Self, Schema)> {
        let start =
            args.start.as_ref().map(|path| model_file::load(path, args.trials.as_ref())).transpose()?;
        let (spec, schema, mut left_out) = match &start {
            Some(start) => (start.spec.clone(), from_start(args, start, &inputs[0])?, Vec::new()),
            None => from_data(args, &inputs[0])?,
        };
        left_out.extend(only_in_later_files(args, inputs)?);
        let spec = Spec { df: args.df.or(spec.df), prior: args.prior || spec.prior, ..spec };
        for (option, is_given, applies) in [
            ("--covariance", args.covariance.is_some(), spec.has_covariance()),
            ("--df", args.df.is_some(), spec.uses(Kind::StudentT)),
            ("--trials", args.trials.is_some(), spec.uses(Kind::Binomial)),
        ] {
            ensure!(
                !is_given || applies,
                "{option} does not apply to this {} model; leave it out, or set --family",
                spec.name()
            );
        }
        ensure!(
            spec.trials.is_some() || !spec.uses(Kind::Binomial),
            "binomial counts need their trials; give a number or a column with --trials"
        );

        if let (Some(name), None) =
            (args.fix.iter().flat_map(|fix| &fix.names).find(|&name| name != Fixed::WEIGHT), &start)
        {
            bail!("--fix {name} has no value to keep; give a model that holds it with --start");
        }

        let modelled = schema.row().len() - usize::from(trials_column(spec.trials.as_ref()).is_some());
        let columns = schema.row()[..modelled].iter().map(|field| field.name.clone()).collect();
        let structures = args.covariance.as_ref().map_or(vec![spec.structure], |given| given.0.clone());
        let specs = structures.into_iter().map(|structure| Spec { structure, ..spec.clone() }).collect();
        let known_labels = start.as_ref().and_then(|start| start.labels.as_deref());
        let schema = schema
            .labelled(args.labels.as_deref(), known_labels)
            .weighted(args.weights.as_deref(), args.relative_weights);
        let k = start.as_ref().map_or(1, |start| start.mixture.k());
        let plan = Self { args, specs, ks: args.k.clone().unwrap_or(k..=k), left_out, columns, start };
        if let Some(path) = &args.start {
            ensure!(plan.ks == (k..=k), "{} has {k} components; leave out -k", path.display());
        }
        ensure!(
            args.checkpoint.is_none() || !plan.is_choice(),
            "a checkpoint holds one model and not a choice; give one k and one covariance, or no --checkpoint"
        );
        Ok((plan, schema))
    }

    /// Takes k from the labels, now that they have been read, if nothing else gives it.
    pub fn settle(mut self, schema: &Schema) -> Result<Self> {
        let Some(n) = schema.labels().map(<[_]>::len) else { return Ok(self) };
        ensure!(n > 0, "the column of labels is empty; fill some in, or leave out --labels");
        ensure!(
            n <= MAX_COMPONENTS,
            "there are {n} distinct labels, and the limit is {MAX_COMPONENTS}; name another column"
        );
        if self.args.k.is_none() && self.start.is_none() {
            self.ks = n..=n;
        }
        ensure!(
            n <= *self.ks.end(),
            "there are {n} distinct labels, too many for {} components; raise -k",
            self.ks.end()
        );
        self.ks = n.max(*self.ks.start())..=*self.ks.end();
        Ok(self)
    }

    pub fn is_choice(&self) -> bool {
        self.specs.len() > 1 || self.args.k.as_ref().is_some_and(|ks| ks.start() < ks.end())
    }

    /// The settings for one model.
    pub fn em(&self, spec: &Spec, k: usize) -> Result<Em<AnyFamily>> {
        let args = self.args;
        let mut em =
            Em::new(spec.family()?, k).seed(args.seed).effort(args.effort).stop_when(MUST_STOP.clone());
        em = self.start.iter().map(|start| Start::Model(start.mixture.clone())).fold(em, Em::start);
        em = args.steps.into_iter().fold(em, Em::steps);
        em = args.tolerance.into_iter().fold(em, Em::tolerance);
        em = args.max_passes.into_iter().fold(em, Em::max_passes);
        em = args.weight_prior.into_iter().fold(em, Em::weight_prior);
        em = args
            .noise_volume
            .map(Volume::Given)
            .or(args.noise.then_some(Volume::OfData))
            .into_iter()
            .fold(em, Em::noise);
        for fix in &args.fix {
            for name in &fix.names {
                em = match &fix.components {
                    Some(components) => {
                        components.iter().fold(em, |em, &component| em.fix_in(component, name))
                    }
                    None => em.fix(name),
                };
            }
        }
        Ok(em)
    }

    /// Everything but the data that decides where a fit ends.
    pub fn settings(&self) -> String {
        let args = self.args;
        let model = (&self.specs, &self.ks, &args.fix, args.weight_prior, args.noise, args.noise_volume);
        let start = self.start.as_ref().map(|start| start.to_json().to_string());
        format!("{:?}", (model, start, args.seed, args.effort, args.f32, args.relative_weights))
    }

    /// A fitted mixture with its names. Components beyond the labels have an empty one.
    pub fn model(&self, spec: &Spec, schema: &Schema, mixture: Mixture<AnyComponent>) -> Model {
        let mut labels = schema.labels().map(<[_]>::to_vec).or_else(|| self.start.as_ref()?.labels.clone());
        labels.iter_mut().for_each(|labels| labels.resize(mixture.k(), String::new()));
        Model { spec: spec.clone(), columns: self.columns.clone(), levels: schema.levels(), labels, mixture }
    }
}

fn trials_column(trials: Option<&Trials>) -> Option<&str> {
    if let Some(Trials::Column(name)) = trials { Some(name) } else { None }
}

fn family(args: &args::Fit) -> Result<Option<Family>> {
    match args.family {
        family if args.column_family.is_empty() => Ok(family),
        Some(Family::Single(kind)) => bail!("--column-family makes a mixed model; leave out --family {kind}"),
        _ => Ok(Some(Family::Mixed)),
    }
}

fn from_data(args: &args::Fit, input: &Input) -> Result<(Spec, Schema, Vec<LeftOut>)> {
    let family = family(args)?.unwrap_or(Family::Single(Kind::Gaussian));
    let trials = trials_column(args.trials.as_ref());
    let roles = [
        (args.weights.as_deref(), Wishes::WEIGHTS),
        (args.labels.as_deref(), "the labels"),
        (trials, "the trials"),
    ];
    let reserved = roles.into_iter().filter_map(|(name, role)| Some((name?, role))).collect();
    let wishes = Wishes { family, columns: &args.columns, column_families: &args.column_family, reserved };
    let chosen = wishes.choose(input)?;
    let layout = match family {
        Family::Single(kind) => Layout::Single(kind),
        Family::Mixed => Layout::Mixed(chosen.columns.iter().map(|column| column.1).collect()),
    };
    let spec = Spec { layout, trials: args.trials.clone(), ..Spec::new(Kind::Gaussian) };
    Ok((spec, chosen.schema(trials), chosen.left_out))
}

/// The columns of a starting model, if the options agree with it.
fn from_start(args: &args::Fit, start: &Model, input: &Input) -> Result<Schema> {
    let own = if let Layout::Single(kind) = start.spec.layout { Family::Single(kind) } else { Family::Mixed };
    let name = start.spec.name();
    ensure!(
        family(args)?.is_none_or(|family| family == own),
        "the starting model is {name}; leave out --family"
    );
    let (schema, reader) = (Schema::of(start), input.open()?);
    let positions = &schema.find(input, &reader)?[..start.columns.len()];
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
fn only_in_later_files(args: &args::Fit, inputs: &[Input]) -> Result<BTreeSet<LeftOut>> {
    let mut left_out = BTreeSet::new();
    if args.columns.is_empty() && args.start.is_none() && inputs.len() > 1 {
        let first = inputs[0].open()?;
        for input in &inputs[1..] {
            let reader = input.open()?;
            let extra = reader.columns().iter().filter(|column| first.find(&column.name).is_err());
            left_out.extend(extra.map(|column| (column.name.clone(), "not in the first file".into())));
        }
    }
    Ok(left_out)
}
