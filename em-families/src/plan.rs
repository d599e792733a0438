//! Settings bound to a table's columns, and the fits that they call for.

use std::ops::RangeInclusive;

use em_core::{Bootstrap, Em, MAX_COMPONENTS, Mixture, Observer, RatioTest, Result, Rows, Source};

use crate::report::Outcome;
use crate::table::Table;
use crate::{AnyComponent, AnyFamily, Column, Model, Refusal, Role, Schema, Setting, Settings, Spec};

/// What to fit to one table. The crate's front page has an example.
///
/// Its work ends in the driver's errors, to which [`Schema::explain`] gives names.
#[derive(Clone, Debug)]
pub struct Plan {
    settings: Settings,
    schema: Schema,
    specs: Vec<Spec>,
    ks: Vec<usize>,
}

impl Plan {
    /// Checks `settings` against a `schema` whose levels are settled.
    pub fn new(settings: Settings, schema: Schema) -> Result<Self, Refusal> {
        let specs = settings.specs(&schema)?;
        let column = schema.with_role(Role::Labels);
        let labels = column.and_then(Column::levels).map_or(0, <[_]>::len);
        let mut ks = match (&settings.start, &settings.k[..], column) {
            (Some(start), ..) => vec![start.mixture.k()],
            (None, ks, Some(column)) if labels == 0 && (ks.is_empty() || settings.per_class.is_some()) => {
                return Err(column.refuse("has no label; fill some in"));
            }
            (None, ks, _) if let Some(each) = settings.per_class => totals(each, labels, ks)?,
            (None, [], Some(_)) => vec![labels],
            (None, [], None) => return Setting::K.refuse("is not given; give the number of components"),
            (None, ks, _) => ks.to_vec(),
        };
        ks.retain(|&k| k >= labels);
        if ks.is_empty() {
            return Setting::K.refuse(format!("is too small for {labels} distinct labels; raise it"));
        }
        Ok(Self { settings, schema, specs, ks })
    }

    /// The settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The columns.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The family and the number of components of its only model, or of the first of a choice.
    pub fn first(&self) -> (&Spec, usize) {
        (&self.specs[0], self.ks[0])
    }

    /// The driver's settings for that model.
    pub fn em(&self) -> Result<Em<AnyFamily>> {
        self.settings.em(&self.specs[0], self.ks[0])
    }

    /// Fits that model, from the start or from a mixture to [resume](Em::resume).
    pub fn fit(
        &self,
        data: &dyn Source<AnyComponent>,
        resumed: Option<Mixture<AnyComponent>>,
        observer: &mut Observer<AnyComponent>,
    ) -> Result<Outcome> {
        if resumed.is_none() && self.per_class(data)?.is_some() {
            return Ok(Outcome { candidates: None, ..self.choose(data, observer)? });
        }
        let em = match resumed {
            Some(mixture) => self.em()?.resume(mixture),
            None => self.em()?,
        };
        let fit = em.fit_observed(data, observer)?;
        Ok(Outcome::new(self.model(&self.specs[0], fit.mixture.clone()), &fit, &self.schema))
    }

    /// Chooses among all its models.
    pub fn choose(
        &self,
        data: &dyn Source<AnyComponent>,
        observer: &mut Observer<AnyComponent>,
    ) -> Result<Outcome> {
        let families = self.specs.iter().map(Spec::family).collect::<Result<Vec<_>>>()?;
        let select = self.em()?.select(self.ks.clone()).among(families).criterion(self.settings.criterion);
        let selection = match self.per_class(data)? {
            Some(each) => select.per_class(each).fit_observed(data, observer),
            None => select.fit_observed(data, observer),
        }?;
        let model = self.model(&self.specs[selection.chosen().family], selection.best().mixture.clone());
        let outcome = Outcome::new(model, selection.best(), &self.schema);
        let table = Table::of_choice(&selection, &self.specs, &self.schema);
        let models = selection
            .candidates
            .into_iter()
            .map(|own| Some(self.model(&self.specs[own.family], own.fit.ok()?.mixture)));
        Ok(Outcome { table, candidates: Some(models.collect()), ..outcome })
    }

    /// The components that each class may have, if that is not one. Components beyond the labels are for groups among
    /// the rows that have none, so if there are no such rows the classes share them.
    fn per_class(&self, data: &dyn Source<AnyComponent>) -> Result<Option<RangeInclusive<usize>>> {
        let (labels, most) =
            (self.labels().map_or(0, <[_]>::len), self.ks.iter().copied().max().unwrap_or(1));
        if let Some([fewest, most]) = self.settings.per_class {
            return Ok(Some(fewest..=most));
        } else if !(1..most).contains(&labels) || self.settings.keeps_classes_whole().is_some() {
            return Ok(None);
        }
        data.summarize(0).map(|summary| (summary.labelled == summary.rows).then_some(1..=most))
    }

    fn labels(&self) -> Option<&[String]> {
        self.schema.with_role(Role::Labels).and_then(Column::levels).filter(|labels| !labels.is_empty())
    }

    /// The standard errors of a `model` that the plan fitted to `rows`.
    pub fn bootstrap(&self, model: &Model, rows: Rows<f64>, replicates: usize) -> Result<Bootstrap> {
        self.settings.em(&model.spec, model.mixture.k())?.bootstrap(&model.mixture, rows, replicates)
    }

    /// Tests `k` components of `spec` against one more.
    pub fn ratio_test(&self, spec: &Spec, k: usize, rows: Rows<f64>, replicates: usize) -> Result<RatioTest> {
        self.settings.em(spec, k)?.likelihood_ratio_test(rows, replicates)
    }

    /// Refuses, before any fit, a [test](Self::ratio_tests) that cannot work on `data`.
    pub fn check_ratio_test(&self, data: &dyn Source<AnyComponent>) -> Result<()> {
        self.em()?.check_ratio_test(data)
    }

    /// Adds to an `outcome` the test of each k against one more, up to the chosen k or the last but one, in the chosen
    /// family. Each k is `shown` first.
    pub fn ratio_tests(
        &self,
        outcome: &mut Outcome,
        rows: Rows<f64>,
        replicates: usize,
        shown: impl Fn(usize),
    ) -> Result<()> {
        let (family, chosen) = (outcome.table.chosen().family, outcome.model.mixture.k());
        let has_fit =
            |k: usize| outcome.table.of_chosen_family().any(|line| line.k == k && line.standing.regular);
        let ks: Vec<usize> =
            self.ks.iter().copied().filter(|&k| k <= chosen || (has_fit(k) && has_fit(k + 1))).collect();
        for k in ks {
            shown(k);
            let test = self.ratio_test(&outcome.model.spec, k, rows, replicates)?;
            let larger =
                outcome.table.lines.iter_mut().filter(|line| (line.k, line.family) == (k + 1, family));
            larger.for_each(|line| line.p_value = Some(test.p_value));
            outcome.ratio_tests.push(test);
        }
        Ok(())
    }

    /// A mixture of `spec` with its names. Components beyond the labels have an empty one.
    pub fn model(&self, spec: &Spec, mixture: Mixture<AnyComponent>) -> Model {
        let (start, column) = (self.settings.start.as_ref(), self.schema.with_role(Role::Labels));
        let classes = self.labels().map(<[_]>::to_vec).or_else(|| start?.classes());
        let label = |classes: &[String], j| classes.get(mixture.class_of(j)).cloned().unwrap_or_default();
        let labels: Option<Vec<String>> =
            classes.map(|all| (0..mixture.k()).map(|j| label(&all, j)).collect());
        let label_column = column.map(|column| column.name.clone()).or_else(|| start?.label_column.clone());
        let levels = |column: &Column| {
            let levels =
                column.levels().filter(|_| column.role.kind().is_some() || column.role.is_coded())?;
            Some((column.name.clone(), levels.to_vec()))
        };
        Model {
            spec: spec.clone(),
            columns: self.schema.modelled().map(|(name, _)| name.into()).collect(),
            levels: self.schema.row().iter().filter_map(levels).collect(),
            label_column: label_column.filter(|_| labels.is_some()),
            labels,
            mixture,
        }
    }
}

/// The totals that so many `classes` may have, of those that are `asked` for or else of all.
fn totals([fewest, most]: [usize; 2], classes: usize, asked: &[usize]) -> Result<Vec<usize>, Refusal> {
    if !(1..=most).contains(&fewest) || most.saturating_mul(classes) > MAX_COMPONENTS {
        return Setting::PerClass
            .refuse(format!("must be at least 1, and at most {MAX_COMPONENTS} for all {classes} classes"));
    }
    let [low, high] = [fewest, most].map(|each| each * classes);
    match Vec::from_iter((low..=high).filter(|k| asked.is_empty() || asked.contains(k))) {
        totals if totals.is_empty() => Setting::K
            .refuse(format!("is the total of the classes, so at least {low} and at most {high}; correct it")),
        totals => Ok(totals),
    }
}
