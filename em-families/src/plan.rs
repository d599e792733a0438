//! Settings bound to a table's columns, and the fits that they call for.

use em_core::{Bootstrap, Em, Mixture, Observer, RatioTest, Result, Rows, Source};

use crate::report::{Choice, Outcome};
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
            (None, [], Some(column)) if labels == 0 => {
                return Err(column.refuse("has no label; fill some in"));
            }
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
        let selection = select.fit_observed(data, observer)?;
        let model = self.model(&self.specs[selection.chosen().family], selection.best().mixture.clone());
        let outcome = Outcome::new(model, selection.best(), &self.schema);
        Ok(Outcome { choice: Some(Choice::new(selection, &self.specs, &self.schema)), ..outcome })
    }

    /// The standard errors of a `model` that the plan fitted to `rows`.
    pub fn bootstrap(&self, model: &Model, rows: Rows<f64>, replicates: usize) -> Result<Bootstrap> {
        self.settings.em(&model.spec, model.mixture.k())?.bootstrap(&model.mixture, rows, replicates)
    }

    /// Tests `k` components of `spec` against one more.
    pub fn ratio_test(&self, spec: &Spec, k: usize, rows: Rows<f64>, replicates: usize) -> Result<RatioTest> {
        self.settings.em(spec, k)?.likelihood_ratio_test(rows, replicates)
    }

    /// A mixture of `spec` with its names. Components beyond the labels have an empty one.
    pub fn model(&self, spec: &Spec, mixture: Mixture<AnyComponent>) -> Model {
        let own =
            self.schema.with_role(Role::Labels).and_then(Column::levels).filter(|labels| !labels.is_empty());
        let mut labels = own.map(<[_]>::to_vec).or_else(|| self.settings.start.as_ref()?.labels.clone());
        if let Some(labels) = &mut labels {
            labels.resize(mixture.k(), String::new());
        }
        let levels = |column: &Column| {
            let levels =
                column.levels().filter(|_| column.role.kind().is_some() || column.role.is_coded())?;
            Some((column.name.clone(), levels.to_vec()))
        };
        Model {
            spec: spec.clone(),
            columns: self.schema.modelled().map(|(name, _)| name.into()).collect(),
            levels: self.schema.row().iter().filter_map(levels).collect(),
            labels,
            mixture,
        }
    }
}
