//! Every option of a fit, and which of them go together.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use em_core::{Criterion, Em, Fixed, Start, Volume, WeightPrior};
use em_gaussian::NormalWishart;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{
    AnyFamily, Cells, Given, Kind, Layout, Model, Refusal, Role, Schema, Setting, Spec, Structure, Trials,
};

/// What to fit to the columns of a [`Schema`], and how. What is `None` has the default of [`Em`], whose
/// methods of the same names say more.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The number of components, or those to choose among. By default, that of the start or the labels.
    pub k: Vec<usize>,
    /// The covariance structure, or those to choose among. By default, full; with factors, diagonal.
    #[serde(serialize_with = "codes", deserialize_with = "structures")]
    pub covariance: Vec<Structure>,
    /// The factors of each Gaussian, or the numbers to choose among. By default, none.
    pub factors: Vec<usize>,
    /// The fewest and the most components of each labelled class, to choose among. Any `k` is then their total.
    pub per_class: Option<[usize; 2]>,
    /// What chooses.
    pub criterion: Criterion,
    /// The trials of binomial columns.
    pub trials: Option<Trials>,
    /// The column of events of each column of times, in their order: 1 if it was observed, 0 if it is censored.
    pub events: Vec<String>,
    /// Any predictors, covariates and group.
    pub given: Given,
    /// Whether the components are fitted without the covariates, and then held.
    pub two_step: bool,
    /// Whether counts have a point mass at 0.
    pub zero_inflated: bool,
    /// The degrees of freedom of Student t columns, if they are not to be estimated.
    pub df: Option<f64>,
    /// Whether each family has its conjugate prior.
    pub prior: bool,
    /// What each M-step adds to the variances of Gaussian and Student t columns.
    pub ridge: Option<f64>,
    /// The prior on the weights, if the fit is by variational Bayes.
    pub variational: Option<WeightPrior>,
    /// That on each Gaussian.
    pub belief: NormalWishart,
    /// The concentration of a Dirichlet prior on the mixing weights.
    pub weight_prior: Option<f64>,
    /// The parameters that stay as they start, each in one component or in all. A name may be plural.
    pub fixed: Vec<(String, Option<usize>)>,
    /// Whether there is noise over the box that holds the data.
    pub noise: bool,
    /// The volume of noise, in place of that box.
    pub noise_volume: Option<f64>,
    /// The model to start from, with no search.
    #[serde(skip)]
    pub start: Option<Model>,
    /// The starts to make in place of the search.
    pub starts: Option<Starts>,
    /// The scale of the search.
    pub effort: Option<f64>,
    /// The seed of every random choice.
    pub seed: u64,
    /// The number of plain EM steps to take, with no stop test.
    pub steps: Option<usize>,
    /// The remaining gain in log-likelihood that counts as none.
    pub tolerance: Option<f64>,
    /// The same for each observation.
    pub tolerance_per_row: Option<f64>,
    /// The most passes of the final run.
    pub max_passes: Option<usize>,
    /// The most iterations of any run.
    pub max_iterations: Option<usize>,
    /// Whether to extrapolate EM's steps.
    pub accelerate: Option<bool>,
    /// Raised to stop the work.
    #[serde(skip)]
    pub stop: Arc<AtomicBool>,
}

/// So many starts of one kind, of which the best wins.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Starts {
    /// From k-means.
    KMeans(usize),
    /// From random rows.
    Random(usize),
}

fn codes<S: Serializer>(structures: &[Structure], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(structures.iter().map(|structure| structure.code()))
}

fn structures<'de, D: Deserializer<'de>>(names: D) -> Result<Vec<Structure>, D::Error> {
    Vec::<String>::deserialize(names)?
        .iter()
        .map(|name| name.parse().map_err(serde::de::Error::custom))
        .collect()
}

/// The driver's name for a parameter.
fn singular(name: &str) -> String {
    match name.trim().to_lowercase().as_str() {
        "probability" | "probabilities" => "p".into(),
        name => name.strip_suffix('s').unwrap_or(name).into(),
    }
}

impl Settings {
    /// Starts from `model`, and takes from it each option that is not set.
    pub fn starting_from(mut self, model: Model) -> Self {
        let spec = &model.spec;
        if self.factors.is_empty() {
            self.factors.extend(spec.factors);
        }
        if self.covariance.is_empty() && spec.has_covariance() {
            self.covariance.push(spec.structure);
        }
        self.trials = self.trials.or(spec.trials.clone().filter(|_| spec.takes_trials()));
        if self.events.is_empty() {
            self.events.clone_from(&spec.events);
        }
        let (own, theirs) = (&mut self.given, spec.given.clone());
        for (own, theirs) in [
            (&mut own.predictors, theirs.predictors),
            (&mut own.shared, theirs.shared),
            (&mut own.covariates, theirs.covariates),
        ] {
            if own.is_empty() {
                *own = theirs;
            }
        }
        own.exposure = own.exposure.take().or(theirs.exposure);
        own.group = own.group.take().or(theirs.group);
        own.coded.extend(theirs.coded);
        self.zero_inflated |= model.mixture.zero_weight().is_some();
        self.df = self.df.or(spec.df.filter(|_| spec.uses(Kind::StudentT)));
        self.prior |= spec.prior;
        self.ridge = self.ridge.or(Some(spec.ridge));
        Self { start: Some(model), ..self }
    }

    /// The columns that it gives a role, so that they are not modelled.
    pub fn roles(&self) -> impl Iterator<Item = (&String, Role)> {
        let trials = self.trials.iter().flat_map(Trials::columns).map(|name| (name, Role::Trials));
        trials.chain(self.events.iter().map(|name| (name, Role::Event))).chain(self.given.row())
    }

    /// Whether there are several models to choose among.
    pub fn is_choice(&self) -> bool {
        self.k.len() > 1 || self.covariance.len() > 1 || self.factors.len() > 1 || self.per_class.is_some()
    }

    /// The family of `schema` with each covariance structure and number of factors. Refuses options that do not go together,
    /// for which it needs no rows.
    pub fn specs(&self, schema: &Schema) -> Result<Vec<Spec>, Refusal> {
        let events = schema.columns.iter().filter(|column| column.role == Role::Event);
        let mut given = self.given.clone();
        given
            .coded
            .extend(schema.columns.iter().filter(|own| own.role.is_coded()).map(|own| own.name.clone()));
        let spec = Spec {
            given,
            layout: schema.layout(),
            structure: Spec::usual_structure(!self.factors.is_empty()),
            factors: self.factors.first().copied(),
            trials: self.trials.clone(),
            events: events.map(|column| column.name.clone()).collect(),
            df: self.df,
            prior: self.prior,
            ridge: self.ridge.unwrap_or(0.0),
        };
        let has_columns = self.trials.as_ref().is_some_and(|trials| !trials.columns().is_empty());
        let are_counts =
            schema.modelled().all(|(_, kind)| kind.cells() == Cells::Counts && kind != Kind::Multinomial);
        for (setting, is_given, applies) in [
            (Setting::Covariance, !self.covariance.is_empty(), spec.has_covariance()),
            (Setting::Ridge, spec.ridge != 0.0, spec.has_covariance() && !spec.given.is_regression()),
            (Setting::Variational, self.variational.is_some(), spec.layout == Layout::Single(Kind::Gaussian)),
            (Setting::Df, self.df.is_some(), spec.uses(Kind::StudentT)),
            (Setting::Trials, self.trials.is_some(), spec.takes_trials()),
            (Setting::Trials, has_columns, spec.uses(Kind::Binomial)),
            (Setting::Event, !self.events.is_empty(), spec.has(Cells::Lifetimes)),
            (Setting::ZeroInflated, self.zero_inflated, are_counts),
        ] {
            if is_given && !applies {
                let name = spec.name();
                return setting
                    .refuse(format!("does not apply to this {name} model; leave it out, or set the family"));
            }
        }
        if self.trials.is_none() && spec.uses(Kind::Binomial) {
            return Setting::Trials
                .refuse("is not given, and binomial counts need their trials; give a number or a column");
        }
        spec.given.check(&spec, schema.modelled().count())?;
        self.check_given(schema)?;
        self.check_weighting()?;
        match self.per_class.and(self.keeps_classes_whole()) {
            Some(cause) => {
                return Setting::PerClass.refuse(format!("takes no {cause}; leave out one or the other"));
            }
            None if self.per_class.is_some() && schema.with_role(Role::Labels).is_none() => {
                return Setting::PerClass.refuse("needs labels; give some, or leave it out");
            }
            None => {}
        }
        self.check_start(&spec)?;
        let mut specs = Vec::new();
        for structure in
            self.covariance.iter().copied().chain(self.covariance.is_empty().then_some(spec.structure))
        {
            let counts =
                self.factors.iter().copied().map(Some).chain(self.factors.is_empty().then_some(None));
            specs.extend(counts.map(|factors| Spec { structure, factors, ..spec.clone() }));
        }
        specs.iter().try_for_each(Spec::check_factors).map(|()| specs)
    }

    /// What allows a class only one component, if anything does.
    pub(crate) fn keeps_classes_whole(&self) -> Option<&'static str> {
        let causes = [
            (self.variational.is_some(), "variational Bayes"),
            (self.start.is_some() || self.starts.is_some(), "start"),
            (self.steps.is_some(), "set number of steps"),
            (!self.fixed.is_empty(), "fixed parameters"),
            (!self.given.covariates.is_empty(), "covariates"),
            (self.given.group.is_some(), "groups"),
            (self.noise || self.noise_volume.is_some() || self.zero_inflated, "noise or zero inflation"),
        ];
        causes.iter().find(|cause| cause.0).map(|cause| cause.1)
    }

    /// Checks that there is a given column for each that needs one, and that noise can go with them.
    fn check_given(&self, schema: &Schema) -> Result<(), Refusal> {
        let count = |is_own: fn(Kind) -> bool| schema.modelled().filter(|&(_, kind)| is_own(kind)).count();
        let (times, counts) =
            (count(|kind| kind.cells() == Cells::Lifetimes), count(|kind| kind == Kind::Binomial));
        if ![0, times].contains(&self.events.len()) {
            let problem = format!("names {} for {times} columns of times", self.events.len());
            return Setting::Event
                .refuse(format!("{problem}; name one for each, or choose the columns to model"));
        }
        if let Some(Trials::Columns(names)) = &self.trials
            && names.len() != counts
        {
            let problem = format!("names {} for {counts} columns of counts", names.len());
            return Setting::Trials.refuse(format!("{problem}; name one for all, or one for each"));
        }
        if (self.noise || self.noise_volume.is_some()) && (self.zero_inflated || !self.events.is_empty()) {
            return Setting::Noise
                .refuse("does not combine with censored times or zero inflation; leave it out");
        }
        Ok(())
    }

    /// Checks what goes with covariates, groups and a posterior on the weights.
    fn check_weighting(&self) -> Result<(), Refusal> {
        let (has_covariates, has_groups) = (!self.given.covariates.is_empty(), self.given.group.is_some());
        let has_extra_term = self.noise || self.noise_volume.is_some() || self.zero_inflated;
        let holds_weights = self.weight_prior.is_some_and(|concentration| concentration != 1.0)
            || self.fixed.iter().any(|(name, _)| singular(name) == Fixed::WEIGHT);
        let extra = "does not combine with noise or zero inflation; leave one out";
        for (setting, conflicts, problem) in [
            (
                Setting::Variational,
                self.variational.is_some() && self.is_choice(),
                "finds k itself; give only the largest, and one covariance",
            ),
            (
                Setting::Variational,
                self.variational.is_some() && !(self.given.is_empty() && self.factors.is_empty()),
                "takes no predictors, covariates, groups or factors; leave them out",
            ),
            (
                Setting::TwoStep,
                self.two_step && !has_covariates,
                "needs covariates; name some, or leave it out",
            ),
            (
                Setting::TwoStep,
                self.two_step && self.is_choice(),
                "holds the classes of one model; choose that first, without the covariates",
            ),
            (
                Setting::Covariates,
                has_covariates && holds_weights,
                "does not combine with fixed weights or a prior on them; leave one out",
            ),
            (Setting::Covariates, has_covariates && has_extra_term, extra),
            (Setting::Group, has_groups && has_extra_term, extra),
        ] {
            if conflicts {
                return setting.refuse(problem);
            }
        }
        Ok(())
    }

    fn check_start(&self, spec: &Spec) -> Result<(), Refusal> {
        let Some(start) = &self.start else {
            return match self.fixed.iter().map(|(name, _)| singular(name)).find(|name| name != Fixed::WEIGHT)
            {
                Some(name) => {
                    Setting::Start.refuse(format!("is not given, so a fixed {name} has no value; give one"))
                }
                None => Ok(()),
            };
        };
        let k = start.mixture.k();
        if self.k.iter().any(|&own| own != k) {
            return Setting::K
                .refuse(format!("differs from the start, which has {k} components; make them agree"));
        }
        if start.spec.factors.is_some() != spec.factors.is_some() {
            return Setting::Factors.refuse("needs a start that has factors; give one, or no start");
        }
        let has_own_trials = !spec.uses(Kind::Binomial) || start.spec.trials == spec.trials;
        let has_own_events = BTreeSet::from_iter(&self.events) == BTreeSet::from_iter(&start.spec.events);
        let (own, theirs) = (&spec.given, &start.spec.given);
        // A start with constant weights may gain covariates or groups.
        let has_own_terms = (&own.predictors, &own.exposure) == (&theirs.predictors, &theirs.exposure)
            && (theirs.covariates.is_empty() || own.covariates == theirs.covariates)
            && theirs.row().all(|cell| own.row().any(|own| own == cell));
        if start.spec.layout != spec.layout || !has_own_trials || !has_own_events || !has_own_terms {
            return Setting::Start.refuse(
                "has other families, trials, events, predictors, covariates or groups than this fit; make them agree",
            );
        }
        Ok(())
    }

    /// The driver's settings for one model.
    pub(crate) fn em(&self, spec: &Spec, k: usize) -> em_core::Result<Em<AnyFamily>> {
        let em = match (self.variational, spec.family()?) {
            (Some(weights), AnyFamily::Gaussian(family)) => {
                Em::new(AnyFamily::Gaussian(family.with_belief(self.belief.clone())), k).variational(weights)
            }
            _ => spec.em(k)?,
        };
        let mut em = em.seed(self.seed).stop_when(self.stop.clone());
        em = em.start(match (&self.start, self.starts) {
            (Some(start), _) => Start::Model(start.mixture.clone()),
            (None, Some(Starts::KMeans(tries))) => Start::KMeans(tries),
            (None, Some(Starts::Random(tries))) => Start::Random(tries),
            (None, None) => Start::Search,
        });
        for (name, component) in &self.fixed {
            em = match *component {
                Some(component) => em.fix_in(component, &singular(name)),
                None => em.fix(&singular(name)),
            };
        }
        em =
            set(em, self.noise_volume.map(Volume::Given).or(self.noise.then_some(Volume::OfData)), Em::noise);
        em = if self.zero_inflated { em.zero_inflated() } else { em };
        em = if self.two_step { em.two_step() } else { em };
        em = set(em, self.weight_prior, Em::weight_prior);
        em = set(em, self.effort, Em::effort);
        em = set(em, self.steps, Em::steps);
        em = set(em, self.tolerance, Em::tolerance);
        em = set(em, self.tolerance_per_row, Em::tolerance_per_row);
        em = set(em, self.max_iterations, Em::max_iterations);
        em = set(em, self.max_passes, Em::max_passes);
        Ok(set(em, self.accelerate, Em::accelerate))
    }
}

/// `em` with an option, if it has a value.
fn set<T>(
    em: Em<AnyFamily>,
    value: Option<T>,
    option: fn(Em<AnyFamily>, T) -> Em<AnyFamily>,
) -> Em<AnyFamily> {
    match value {
        Some(value) => option(em, value),
        None => em,
    }
}
