//! The columns that a model is conditional on: those of a regression, and those of the mixing weights.

use std::collections::BTreeSet;

use em_core::linear::Predictor;
use em_core::{Error, Result};
use em_regression::{Regression, Response};
use serde::{Deserialize, Serialize};

use crate::text::quoted;
use crate::{Kind, Layout, Model, Refusal, Role, Setting, Spec, Trials};

/// Columns by what they are for. Text is dummy-coded against its first level.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Given {
    /// Each component's mean depends on these and an intercept, through the family's usual link.
    pub predictors: Vec<String>,
    /// The predictors that have one coefficient for all components.
    pub shared: Vec<String>,
    /// The column that multiplies a Poisson rate.
    pub exposure: Option<String>,
    /// The mixing weights are a multinomial logit of these and an intercept.
    pub covariates: Vec<String>,
    /// Rows that have the same value of this column share a component.
    pub group: Option<String>,
    /// The predictors and covariates that hold levels. Any that hold text do, without being named.
    pub coded: BTreeSet<String>,
}

impl Given {
    /// Whether the components are regressions.
    pub fn is_regression(&self) -> bool {
        !self.predictors.is_empty() || self.exposure.is_some()
    }

    /// Whether it names no column.
    pub fn is_empty(&self) -> bool {
        self.row().next().is_none()
    }

    /// Its cells of a row, which follow all others. A column may be both a predictor and a covariate.
    pub fn row(&self) -> impl Iterator<Item = (&String, Role)> {
        let exposure = self.exposure.iter().map(|name| (name, Role::Exposure));
        let predictors = self.predictors.iter().map(|name| (name, Role::Predictor(self.holds(name))));
        let covariates = self.covariates.iter().map(|name| (name, Role::Covariate(self.holds(name))));
        exposure.chain(predictors).chain(covariates).chain(self.group.iter().map(|name| (name, Role::Group)))
    }

    pub(crate) fn holds(&self, name: &str) -> Predictor {
        if self.coded.contains(name) { Predictor::Level } else { Predictor::Number }
    }

    /// Refuses names that do not go together, or with a `spec` of so many modelled `columns`.
    pub(crate) fn check(&self, spec: &Spec, columns: usize) -> Result<(), Refusal> {
        if let Some(name) = self.shared.iter().find(|name| !self.predictors.contains(name)) {
            return Setting::Shared
                .refuse(format!("names {}, which is no predictor; name it there too", quoted(name)));
        }
        if let Some(name) = self
            .coded
            .iter()
            .find(|&name| !self.predictors.iter().chain(&self.covariates).any(|own| own == name))
        {
            return Setting::Coded
                .refuse(format!("names {}, which is no predictor or covariate; leave it out", quoted(name)));
        }
        if !self.is_regression() {
            return Ok(());
        }
        let setting = if self.exposure.is_some() { Setting::Exposure } else { Setting::Predictors };
        if spec.response().is_err() {
            let families =
                if self.exposure.is_some() { "poisson" } else { "gaussian, poisson, bernoulli or binomial" };
            return setting.refuse(format!(
                "does not apply to this {} model; set the family to {families}",
                spec.name()
            ));
        }
        if columns != 1 {
            return setting
                .refuse(format!("needs one response, and {columns} columns are modelled; choose one"));
        }
        if spec.prior {
            return setting.refuse("does not combine with a prior; leave that out");
        }
        Ok(())
    }
}

impl Spec {
    /// What its regressions are of.
    pub(crate) fn response(&self) -> Result<Response> {
        Ok(match (&self.layout, &self.trials, &self.given.exposure) {
            (Layout::Single(Kind::Poisson), _, Some(_)) => Response::PoissonWithExposure,
            (Layout::Single(Kind::Poisson), _, None) => Response::Poisson,
            (Layout::Single(Kind::Gaussian), _, None) => Response::Linear,
            (Layout::Single(Kind::Bernoulli), _, None) => Response::Binomial(1),
            (Layout::Single(Kind::Binomial), Some(Trials::Fixed(trials)), None) => {
                Response::Binomial(*trials)
            }
            (Layout::Single(Kind::Binomial), Some(Trials::Column(_)), None) => Response::BinomialWithTrials,
            _ => {
                let what = format!("this {} model cannot be a regression", self.name());
                return Err(Error::unsupported(what, "leave out the predictors and the exposure"));
            }
        })
    }

    /// Whether its regressions have one variance, as one column has in every structure of equal volumes.
    pub fn has_tied_variance(&self) -> bool {
        self.has_covariance() && self.structure.n_parameters(2, 1) == 1
    }

    pub(crate) fn regression(&self) -> Result<Regression> {
        let Given { predictors, shared, .. } = &self.given;
        let family = Regression::new(self.response()?, predictors.iter().map(|name| self.given.holds(name)))
            .shared((0..predictors.len()).filter(|&at| shared.contains(&predictors[at])));
        Ok(if self.has_tied_variance() { family.tied() } else { family })
    }
}

impl Model {
    /// The places in a row that decide its component and its expected response before it has any modelled cell.
    /// There are none without predictors or covariates.
    pub fn conditions(&self) -> Vec<usize> {
        let decides = |role: Role| match role {
            Role::Trials => self.spec.given.is_regression(),
            _ => matches!(role, Role::Exposure | Role::Predictor(_) | Role::Covariate(_)),
        };
        (0..).zip(self.row()).filter_map(|(at, (_, role))| decides(role).then_some(at)).collect()
    }

    /// Whole rows from the `cells` of their [`conditions`](Self::conditions), one row after another. The other cells
    /// are missing, and each row is a group of its own.
    ///
    /// ```
    /// let model = em_families::Model::from_json(r#"{"format": 1, "family": "poisson", "columns": ["claims"],
    ///     "predictors": ["age"], "weights": [1], "components": [{"intercept": 0, "coefficients": {"age": 0.5}}]}"#)?;
    /// let rows = model.unanswered(&[0.0, 2.0]);
    /// assert_eq!(model.mixture.expected(em_core::Rows::row_major(&rows, 2), 0)?, [1.0, 1_f64.exp()]);
    /// # Ok::<(), em_core::Error>(())
    /// ```
    pub fn unanswered(&self, cells: &[f64]) -> Vec<f64> {
        let (places, width) = (self.conditions(), self.mixture.n_columns());
        let given = cells.chunks_exact(places.len().max(1));
        let mut rows = vec![f64::NAN; given.len() * width];
        for (number, (row, given)) in rows.chunks_exact_mut(width).zip(given).enumerate() {
            places.iter().zip(given).for_each(|(&at, &cell)| row[at] = cell);
            if self.mixture.has_groups() {
                row[width - 1] = number as f64;
            }
        }
        rows
    }
}
