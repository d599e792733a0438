//! Models of some of the columns: marginals and conditionals, by name.

use em_core::{Error, Family, Mixture, MixtureComponent, Product};

use crate::text::{fold, list, quoted};
use crate::{AnyComponent, Cells, Column, Kind, Layout, Model, Refusal, Role, Schema, Spec, Trials};

impl Model {
    /// The place in a row of the column of this `name`, in any letter case.
    pub fn find(&self, name: &str) -> Result<usize, Refusal> {
        let row = self.row();
        let exact = row.iter().position(|own| own.0 == name);
        exact.or_else(|| row.iter().position(|own| fold(own.0) == fold(name))).ok_or_else(|| {
            let problem =
                format!("is not in the model; choose among {}", list(row.iter().map(|own| quoted(own.0))));
            Refusal::Column { column: name.into(), problem }
        })
    }

    /// The model of some of the modelled columns, in its own order. They keep their trials and events.
    ///
    /// ```
    /// use em_families::Model;
    ///
    /// let model = Model::from_json(r#"{"format": 1, "family": "gaussian", "columns": ["x", "y"], "weights": [1],
    ///     "components": [{"mean": [0, 10], "covariance": [[1, 0.5], [0.5, 1]]}]}"#)?;
    /// assert_eq!(model.marginal(&["y"])?.mixture.mean(), [10.0]);
    /// assert!((model.conditional(&[("x", "2")])?.mixture.mean()[0] - 11.0).abs() < 1e-12);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn marginal(&self, columns: &[impl AsRef<str>]) -> Result<Self, Refusal> {
        let mut is_kept = vec![false; self.mixture.n_columns()];
        for name in columns {
            is_kept[self.find(name.as_ref())?] = true;
        }
        let (spec, columns) = self.keeping(&is_kept)?;
        let cells =
            spec.row(&columns).into_iter().map(|(name, _)| self.find(name)).collect::<Result<Vec<_>, _>>()?;
        self.part(spec, columns, self.mixture.marginal(&cells))
    }

    /// The model of the other columns, `given` a value of some, as a table would spell it. A time that is given
    /// was observed, unless its event is given too.
    pub fn conditional(&self, given: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Self, Refusal> {
        let schema = Schema::of(self);
        let blank = |column: &Column| if column.role == Role::Event { 1.0 } else { f64::NAN };
        let mut row: Vec<f64> = schema.columns.iter().map(blank).collect();
        for (name, text) in given {
            let (at, text) = (self.find(name.as_ref())?, text.as_ref());
            let column = &schema.columns[at];
            let number =
                if column.levels().is_some() { column.number(text) } else { text.trim().parse().ok() };
            row[at] = number
                .ok_or_else(|| column.refuse(format!("cannot be {}; correct the value", quoted(text))))?;
        }
        let (spec, columns) = self.keeping(&row.iter().map(|x| x.is_nan()).collect::<Vec<_>>())?;
        let mixture = self.mixture.conditional(&row);
        // What is left of a binomial has one number of trials, and a Student t has more degrees of freedom.
        let trials = match spec.trials.as_ref().map(Trials::columns) {
            Some([first, ..]) => Some(Trials::Fixed(row[self.find(first)?] as u64)),
            _ => spec.trials,
        };
        self.part(Spec { trials, events: Vec::new(), df: None, ..spec }, columns, mixture)
    }

    /// The spec and the names of the modelled columns whose cells are kept.
    fn keeping(&self, is_kept: &[bool]) -> Result<(Spec, Vec<String>), Refusal> {
        let modelled = self.row().into_iter().zip(is_kept);
        let modelled: Vec<_> =
            modelled.filter_map(|((name, role), &is_kept)| Some((name, role.kind()?, is_kept))).collect();
        // Of names that go with the columns of some families in turn, those whose column is kept.
        let partners = |names: &[String], is_own: &dyn Fn(Kind) -> bool| -> Vec<String> {
            let own = modelled.iter().filter(|column| is_own(column.1)).zip(names);
            own.filter(|(column, _)| column.2).map(|(_, name)| name.clone()).collect()
        };
        let (names, kinds): (Vec<String>, Vec<Kind>) =
            modelled.iter().filter(|column| column.2).map(|&(name, kind, _)| (name.into(), kind)).unzip();
        if names.is_empty() {
            return Err(Refusal::Other("no modelled column is left; keep at least one".into()));
        }
        let mut spec = self.spec.clone();
        if let Layout::Mixed(own) = &mut spec.layout {
            *own = kinds;
        }
        spec.events = partners(&spec.events, &|kind| kind.cells() == Cells::Lifetimes);
        if let Some(Trials::Columns(all)) = &spec.trials {
            spec.trials = Some(Trials::in_columns(partners(all, &|kind| kind == Kind::Binomial)));
        }
        spec.trials = spec.trials.clone().filter(|_| spec.takes_trials());
        Ok((spec, names))
    }

    /// The model of some `columns`, from a `mixture` that may have parts with none.
    fn part(
        &self,
        spec: Spec,
        columns: Vec<String>,
        mixture: em_core::Result<Mixture<AnyComponent>>,
    ) -> Result<Self, Refusal> {
        let build = || {
            let mixture = mixture?;
            let trimmed = |component: &AnyComponent| {
                let mut parts = component.parts().into_iter().filter(|part| part.n_columns() > 0).rev();
                let join = |product: Product<_, _>| AnyComponent::Mixed(product.into());
                spec.fold(
                    |kind| spec.entry(kind).family(&spec)?.adopt(parts.next().ok_or(Error::NoColumns)?),
                    join,
                )
            };
            let mixture = mixture
                .with_components(mixture.components().iter().map(trimmed).collect::<em_core::Result<_>>()?)?;
            let mut levels = self.levels.clone();
            levels.retain(|name, _| columns.contains(name));
            let (labels, label_column) = (self.labels.clone(), self.label_column.clone());
            let mut model = Self { spec, columns, levels, labels, label_column, mixture };
            model.mixture = model.mixture.clone().with_n_parameters(model.count_parameters()?);
            Ok(model)
        };
        build().map_err(|error| match Schema::of(self).explain(&error) {
            Refusal::Cell { column, problem, .. } => {
                Refusal::Column { column, problem: format!("has a bad value: {problem}") }
            }
            Refusal::Row { .. } => Refusal::Other("no component allows those values; correct them".into()),
            other => other,
        })
    }
}
