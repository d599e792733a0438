//! The model file.

use std::collections::{BTreeMap, BTreeSet};

use em_core::{Error, Family, Fixed, Logit, Mixture, MixtureComponent, Noise, Place, Result};
use em_regression::Line;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::classes::{classes_of, letters};
use crate::coefficients::{Coefficients, Terms};
use crate::{AnyComponent, Cells, Given, Kind, Layout, Role, Spec, Trials};

/// The version of the model file that is written, and the newest that is read.
pub const FORMAT: u64 = 1;

/// The largest model file that is read: 1 GiB.
pub const MAX_MODEL_BYTES: usize = 1 << 30;

/// A mixture with all that is needed to apply it to a table. It reloads exactly.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The family and its options.
    pub spec: Spec,
    /// The modelled columns, in the order of a row. Those that it is given are not listed.
    pub columns: Vec<String>,
    /// For a column of levels, the value that each level number stands for. For a Bernoulli
    /// column, those of 0 and 1. A column that is not here holds the numbers themselves.
    pub levels: BTreeMap<String, Vec<String>>,
    /// The name of each component's class, if it was fitted to labels or merged. One beyond the labels has an empty name.
    pub labels: Option<Vec<String>>,
    /// The column that those labels came from.
    pub label_column: Option<String>,
    /// The mixture.
    pub mixture: Mixture<AnyComponent>,
}

/// The keys of the file, in the order that they are written.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: u64,
    family: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    covariance: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    factors: Option<usize>,
    columns: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    families: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trials: Option<Trials>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    events: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    predictors: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    shared: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exposure: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    covariates: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    df: Option<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    prior: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    ridge: Option<f64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    levels: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label_column: Option<String>,
    /// A note for people, which a front end adds to a fit that was cut short.
    #[serde(rename = "converged", skip_serializing)]
    _converged: Option<bool>,
    n_parameters: Option<usize>,
    weights: Vec<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    weight_model: Option<Vec<Coefficients>>,
    components: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    noise: Option<Noise>,
    #[serde(skip_serializing_if = "Option::is_none")]
    zero_weight: Option<f64>,
}

/// The names that a model has for the [`Place`]s of its parameters.
#[derive(Clone, Debug)]
pub struct Names<'a> {
    row: Vec<(&'a str, Role)>,
    levels: &'a BTreeMap<String, Vec<String>>,
}

impl<'a> Names<'a> {
    /// The columns that a parameter describes.
    pub fn columns(&self, place: Place) -> Vec<&'a str> {
        match place {
            Place::Whole => Vec::new(),
            Place::Column(column) | Place::Level(column, _) => vec![self.row[column].0],
            Place::Pair(first, second) => vec![self.row[first].0, self.row[second].0],
        }
    }

    /// The level that a parameter is about.
    pub fn level(&self, place: Place) -> Option<String> {
        let named = |column: usize, level: usize| Some(self.levels.get(self.row[column].0)?[level].clone());
        match place {
            Place::Column(column) => named(column, 1),
            Place::Level(column, level) => named(column, level).or(Some(level.to_string())),
            Place::Whole | Place::Pair(..) => None,
        }
    }

    /// Whether a parameter is the probability of a level, or of one of two values.
    pub fn is_chance(&self, place: Place) -> bool {
        matches!(place.column().and_then(|column| self.cells(column)), Some(Cells::TwoValues | Cells::Levels))
    }

    /// What a column holds, if it is modelled.
    pub fn cells(&self, column: usize) -> Option<Cells> {
        self.row[column].1.kind().map(Kind::cells)
    }
}

fn invalid(problem: impl ToString) -> Error {
    Error::parameter("model", problem.to_string())
}

/// Whether there are `count` names, and no two alike.
fn are_distinct(names: &[String], count: usize) -> bool {
    names.len() == count && names.iter().collect::<BTreeSet<_>>().len() == count
}

impl Model {
    /// A model with no levels. Any classes of several components are labelled A, B, …
    pub fn new(spec: Spec, columns: Vec<String>, mixture: Mixture<AnyComponent>) -> Result<Self> {
        let labels = (mixture.n_classes() < mixture.k()).then(|| letters(&mixture));
        let model = Self { spec, columns, levels: BTreeMap::new(), labels, label_column: None, mixture };
        model.check().map(|()| model)
    }

    /// The name and the role of each cell of a row.
    pub fn row(&self) -> Vec<(&str, Role)> {
        self.spec.row(&self.columns)
    }

    /// The name of each cell of a row: each family's columns, then any trials or events of theirs.
    pub fn row_names(&self) -> Vec<String> {
        self.row().into_iter().map(|(name, _)| name.into()).collect()
    }

    /// The names of what its parameters describe.
    pub fn names(&self) -> Names<'_> {
        Names { row: self.row(), levels: &self.levels }
    }

    /// The model file.
    pub fn to_json(&self) -> Value {
        let (spec, mixture, groups) = (&self.spec, &self.mixture, self.spec.groups());
        let families = if let Layout::Mixed(kinds) = &spec.layout { Some(kinds) } else { None };
        let Given { predictors, shared, exposure, covariates, group, .. } = spec.given.clone();
        let [of_means, of_weights] = [&predictors, &covariates].map(|own| Terms::new(own, &self.levels).ok());
        let write = |component: &AnyComponent| {
            if let Some((terms, line)) = of_means.as_ref().zip(component.get()) {
                return terms.write_line(line);
            }
            let parts = groups.iter().zip(component.parts());
            let mut parts = parts
                .map(|((kind, _), part)| (kind.name(), spec.entry(*kind).write(part).unwrap_or_default()));
            if families.is_some() { parts.collect() } else { parts.next().map_or(Value::Null, |part| part.1) }
        };
        serde_json::json!(File {
            format: FORMAT,
            family: spec.name().into(),
            covariance: spec.has_covariance().then(|| spec.structure.to_string()),
            factors: spec.factors,
            columns: self.columns.clone(),
            families: families.map(|kinds| kinds.iter().map(Kind::to_string).collect()),
            trials: spec.trials.clone(),
            events: spec.events.clone(),
            predictors,
            shared,
            exposure,
            covariates,
            group,
            df: spec.df,
            prior: spec.prior,
            ridge: Some(spec.ridge).filter(|&ridge| ridge != 0.0),
            levels: self.levels.clone(),
            labels: self.labels.clone(),
            label_column: self.label_column.clone(),
            _converged: None,
            n_parameters: Some(mixture.n_parameters()),
            weights: mixture.weights().to_vec(),
            weight_model: of_weights.zip(mixture.logit()).map(|(terms, logit)| terms.write_logit(logit)),
            components: mixture.components().iter().map(write).collect(),
            noise: mixture.noise(),
            zero_weight: mixture.zero_weight(),
        })
    }

    /// Reads and checks a model file.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::from_json_with(text, None)
    }

    /// Reads and checks a model file, with `trials` in place of any that it has.
    pub fn from_json_with(text: &str, trials: Option<Trials>) -> Result<Self> {
        let file = File::parse(text)?;
        let spec = file.spec(trials)?;
        spec.check_factors().map_err(invalid)?;
        let terms = Terms::new(&file.predictors, &file.levels)?;
        let read = |(j, json): (usize, Value)| {
            read_component(json, &spec, &terms).map_err(|error| match error {
                Error::Parameter { problem, .. } => invalid(format!("component {j}: {problem}")),
                other => other,
            })
        };
        let components = file.components.into_iter().enumerate().map(read).collect::<Result<_>>()?;
        let mut mixture = match (file.noise, file.zero_weight) {
            (Some(_), Some(_)) => return Err(invalid("it has both \"noise\" and \"zero_weight\"")),
            (noise, None) => Mixture::with_noise(file.weights, components, noise)?,
            (None, zero_weight) => Mixture::with_zeros(file.weights, components, zero_weight)?,
        };
        if let Some(written) = &file.weight_model {
            mixture = mixture.with_logit(Terms::new(&file.covariates, &file.levels)?.read_logit(written)?)?;
        }
        if file.group.is_some() {
            mixture = mixture.with_groups()?;
        }
        if let Some(labels) = file.labels.as_ref().filter(|labels| labels.len() == mixture.k()) {
            mixture = mixture.with_classes(classes_of(labels))?;
        }
        let File { columns, levels, labels, label_column, .. } = file;
        let mut model = Self { spec, columns, levels, labels, label_column, mixture };
        model.check()?;
        let n_parameters = file.n_parameters.map_or_else(|| model.count_parameters(), Ok)?;
        model.mixture = model.mixture.with_n_parameters(n_parameters);
        Ok(model)
    }

    pub(crate) fn count_parameters(&self) -> Result<usize> {
        let components: Vec<_> = self.mixture.components().iter().collect();
        let terms = self.mixture.logit().map_or(1, |logit| logit.design().n_terms());
        let weights = (self.mixture.term_weights().count() - 1) * terms;
        Ok(weights + self.spec.family()?.n_parameters(&components, &Fixed::default()))
    }

    /// Checks that the names, the levels and the mixture fit together.
    pub fn check(&self) -> Result<()> {
        if matches!(&self.spec.layout, Layout::Mixed(kinds) if kinds.len() != self.columns.len()) {
            return Err(invalid("it must give one of \"families\" for each column"));
        }
        self.check_given()?;
        self.spec.check_factors().map_err(invalid)?;
        let (names, first, d) = (self.row_names(), &self.mixture.components()[0], self.mixture.n_columns());
        if self.columns.is_empty() || names.len() != d {
            return Err(invalid(format!("it names {} columns, and its components have {d}", names.len())));
        }
        let mut seen = BTreeMap::new();
        let is_twice =
            |&(name, role): &(_, Role)| seen.insert(name, role).is_some_and(|own| !own.goes_with(role));
        if let Some((name, _)) = self.row().into_iter().find(is_twice) {
            return Err(invalid(format!("it names the column {name:?} twice")));
        }
        if let Some(name) = self.spec.events.iter().find(|name| !seen.contains_key(name.as_str())) {
            return Err(invalid(format!("it has no column of times for the events in {name:?}")));
        }
        let classes = (0..self.mixture.k()).map(|j| self.mixture.class_of(j));
        if !classes.eq(self.labels.as_deref().map_or_else(|| (0..self.mixture.k()).collect(), classes_of)) {
            return Err(invalid("its \"labels\" must be one for each component, and alike within a class"));
        }
        // The family of each cell's part, unless that is of another, and the cell's number of levels.
        let mut counts = Vec::new();
        for ((kind, _), part) in self.spec.groups().into_iter().zip(first.parts()) {
            let own = (self.spec.given.is_regression() || self.spec.entry(kind).write(part).is_some())
                .then_some(kind);
            counts.extend((0..part.n_columns()).map(|column| match part {
                AnyComponent::Categorical(answers) => (own, Some(answers.levels()[column])),
                _ => (own, (kind.cells() == Cells::TwoValues).then_some(2)),
            }));
        }
        for (at, (name, role)) in self.row().into_iter().enumerate() {
            if let Some(kind) =
                role.kind().filter(|&kind| counts.get(at).is_none_or(|own| own.0 != Some(kind)))
            {
                return Err(invalid(format!("the components do not model {name:?} as {kind}")));
            }
        }
        let counts = self.row().into_iter().zip(counts).filter(|((_, role), _)| role.kind().is_some());
        let mut counts: BTreeMap<_, _> =
            counts.filter_map(|((name, _), count)| Some((name, count.1?))).collect();
        let coded = self.spec.given.coded.iter();
        counts.extend(coded.filter_map(|name| Some((name.as_str(), self.levels.get(name)?.len()))));
        match self.levels.iter().find(|(name, levels)| {
            !counts.get(name.as_str()).is_some_and(|&count| are_distinct(levels, count))
        }) {
            Some((name, _)) => Err(invalid(format!(
                "the levels of {name:?} must be distinct, one for each of its probabilities"
            ))),
            None => Ok(()),
        }
    }

    /// Checks that the mixture has the predictors, covariates and groups that are named.
    fn check_given(&self) -> Result<()> {
        let (given, mixture) = (&self.spec.given, &self.mixture);
        given.check(&self.spec, self.columns.len()).map_err(invalid)?;
        let (line, logit) =
            (mixture.components()[0].get().map(Line::design), mixture.logit().map(Logit::design));
        for (key, columns, is_named, design) in [
            ("predictors", &given.predictors, given.is_regression(), line),
            ("covariates", &given.covariates, !given.covariates.is_empty(), logit),
        ] {
            let terms = Terms::new(columns, &self.levels)?;
            if is_named != design.is_some_and(|design| terms.are_of(design)) {
                return Err(invalid(format!("its \"{key}\" must be those of its coefficients")));
            }
        }
        Ok(())
    }
}

impl File {
    fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u64,
        }
        if text.len() > MAX_MODEL_BYTES {
            return Err(invalid("the file is over the limit of 1 GiB"));
        }
        let text = text.trim_start_matches('\u{feff}');
        let Version { format } = serde_json::from_str(text)
            .map_err(|error| invalid(format!("this is not a model file: {error}")))?;
        if format != FORMAT {
            return Err(invalid(format!(
                "its format is {format} and this version reads {FORMAT}; upgrade em"
            )));
        }
        serde_json::from_str(text).map_err(invalid)
    }

    fn spec(&self, trials: Option<Trials>) -> Result<Spec> {
        let layout = match &self.families {
            _ if !self.family.eq_ignore_ascii_case("mixed") => Layout::Single(self.family.parse()?),
            Some(names) => Layout::Mixed(names.iter().map(|name| name.parse()).collect::<Result<_>>()?),
            None => return Err(invalid("a mixed model must list the \"families\" of its columns")),
        };
        let structure = self
            .covariance
            .as_deref()
            .map_or(Ok(Spec::usual_structure(self.factors.is_some())), str::parse)?;
        let named = self.predictors.iter().chain(&self.covariates);
        Ok(Spec {
            given: Given {
                predictors: self.predictors.clone(),
                shared: self.shared.clone(),
                exposure: self.exposure.clone(),
                covariates: self.covariates.clone(),
                group: self.group.clone(),
                coded: named.filter(|&name| self.levels.contains_key(name)).cloned().collect(),
            },
            layout,
            structure,
            factors: self.factors,
            trials: match (trials, &self.trials) {
                (Some(Trials::Column(list)), Some(Trials::Columns(_))) => {
                    Some(Trials::in_columns(list.split(',').map(String::from).collect()))
                }
                (given, own) => given.or(own.clone()),
            },
            events: self.events.clone(),
            df: self.df,
            prior: self.prior,
            ridge: self.ridge.unwrap_or(0.0),
        })
    }
}

fn read_component(mut json: Value, spec: &Spec, terms: &Terms) -> Result<AnyComponent> {
    if spec.given.is_regression() {
        return terms.read_line(json, spec.response()?).map(AnyComponent::new);
    }
    let mut take = |kind: Kind| match spec.layout {
        Layout::Single(_) => Ok(json.take()),
        Layout::Mixed(_) => json
            .get_mut(kind.name())
            .map(Value::take)
            .ok_or_else(|| invalid(format!("it has no \"{kind}\" part"))),
    };
    spec.fold(|kind| spec.entry(kind).read(take(kind)?, spec), |product| AnyComponent::Mixed(product.into()))
}
