//! The normal–Wishart posterior of variational Bayes (Attias 2000; Bishop 2006, section 10.2).
//!
//! With N rows, a component's precision Λ is Wishart with ν = ν₀ + N degrees of freedom and the mean Σ⁻¹, and its
//! mean has the precision (β₀ + N) Λ. A diagonal or spherical Σ restricts that posterior, and not the prior.

use std::f64::consts::{LN_2, TAU};

use em_core::serde_json::{Value, json};
use em_core::statrs::function::gamma::{digamma, ln_gamma};
use em_core::{Belief, Error, Overview, Result};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use crate::columns::Columns;
use crate::factor::cholesky;
use crate::prior::Prior;
use crate::sums::Moments;
use crate::{Covariance, Normal, Structure};

/// The prior of each Gaussian under [variational Bayes](em_core::Em::variational). The defaults are scikit-learn's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NormalWishart {
    /// The centre of the means. By default, the column means.
    pub mean: Option<Vec<f64>>,
    /// β₀, the rows' worth of that centre. By default, 1.
    pub mean_precision: Option<f64>,
    /// ν₀, which is above the number of columns less 1. By default, that number.
    pub degrees_of_freedom: Option<f64>,
    /// The inverse of the Wishart's scale. By default, the sample covariance in the form of the structure.
    pub covariance: Option<Covariance>,
}

/// That prior, for the free columns of some data.
#[derive(Clone, Debug)]
pub struct Conjugate {
    pub prior: Prior,
    /// Its covariance in all columns.
    covariance: Covariance,
    log_determinant: f64,
    /// The rows that each posterior of a tied covariance counts: an equal share of all.
    tied_rows: Option<f64>,
}

impl NormalWishart {
    /// The prior for `k` components, from the `sums` of the `broad` one.
    pub(crate) fn on(
        &self,
        data: &Overview,
        (broad, sums): (&Normal, &[f64]),
        columns: &Columns,
        structure: Structure,
        k: usize,
    ) -> Result<Conjugate> {
        let (d, n, full) = (broad.mean.len(), data.summary.n(), structure.has_correlations());
        if ![Structure::FULL, Structure::TIED, Structure::DIAGONAL, Structure::SPHERICAL].contains(&structure)
        {
            let what = format!("variational Bayes has no {structure} covariance");
            return Err(Error::unsupported(what, "use full, tied, diagonal or spherical"));
        }
        let mean = self.mean.clone().unwrap_or_else(|| broad.mean.to_vec());
        let (shrinkage, rows) =
            (self.mean_precision.unwrap_or(1.0), self.degrees_of_freedom.unwrap_or(d as f64));
        for (name, is_valid, rule) in [
            (
                "prior mean",
                mean.len() == d && mean.iter().all(|own| own.is_finite()),
                format!("{d} finite numbers"),
            ),
            ("prior precision of the mean", (1e-100..1e100).contains(&shrinkage), "above 0".into()),
            ("prior degrees of freedom", rows > d as f64 - 1.0 && rows < 1e100, format!("above {}", d - 1)),
        ] {
            if !is_valid {
                return Err(Error::parameter(name, format!("it must be {rule}")));
            }
        }

        let sample = Moments::new(broad, n, sums, full, None).scatter / (n - 1.0).max(1.0);
        let covariance = match &self.covariance {
            Some(given) => Normal::new(mean.clone(), given.clone())?.covariance,
            None if full => Covariance::Full(sample),
            None if structure == Structure::SPHERICAL => Covariance::Spherical(sample.mean()),
            None => Covariance::Diagonal(sample.data.into()),
        };
        let variances = columns.restrict(DMatrix::from_fn(d, 1, |i, _| covariance.get(i, i)), false);
        let whole = full.then(|| columns.restrict(covariance.to_matrix(d), true));
        let root = whole
            .clone()
            .filter(|own| self.covariance.is_some() || n > own.nrows() as f64)
            .and_then(cholesky);
        let (scale, diagonal) = match whole.zip(root) {
            Some((whole, root)) => (whole, root.map_diagonal(|own| own * own).data.into()),
            // Too few rows leave only the variances.
            None if full => (DMatrix::from_diagonal(&variances.column(0)), variances.data.into()),
            None => (variances.clone(), Vec::from(variances.data)),
        };
        Ok(Conjugate {
            prior: Prior { mean, shrinkage, scale, rows, full },
            covariance,
            log_determinant: diagonal.iter().map(|own| own.ln()).sum(),
            tied_rows: (structure == Structure::TIED).then_some(n / k as f64),
        })
    }
}

impl Conjugate {
    /// d, ν and β after so many `rows`.
    fn posterior(&self, rows: f64) -> [f64; 3] {
        let Prior { scale, rows: degrees, shrinkage, .. } = &self.prior;
        [scale.nrows() as f64, degrees + self.tied_rows.unwrap_or(rows), shrinkage + rows]
    }

    /// Σ function((ν − i) / 2) over the columns i.
    fn over_columns(&self, degrees: f64, function: fn(f64) -> f64) -> f64 {
        (0..self.prior.scale.nrows()).map(|i| function((degrees - i as f64) / 2.0)).sum()
    }
}

impl Belief for Conjugate {
    fn tilt(&self, rows: f64) -> f64 {
        let [d, degrees, beta] = self.posterior(rows);
        0.5 * (self.over_columns(degrees, digamma) - d * (degrees / 2.0).ln() - d / beta)
    }

    fn cost(&self, rows: f64) -> f64 {
        let ([d, degrees, beta], Prior { rows: first, shrinkage, .. }) = (self.posterior(rows), &self.prior);
        let of_mean = d * (shrinkage / beta - 1.0 + (beta / shrinkage).ln());
        let of_precision = first * (d * degrees.ln() - self.log_determinant) - degrees * d
            + (degrees - first) * self.over_columns(degrees, digamma);
        0.5 * (of_mean + of_precision) + self.over_columns(*first, ln_gamma)
            - self.over_columns(degrees, ln_gamma)
    }

    /// The Wishart's powers of π are left out, as the posterior has them too.
    fn log_normalizer(&self, rows: f64) -> f64 {
        let (Prior { shrinkage, rows: degrees, .. }, d) = (&self.prior, self.prior.scale.nrows() as f64);
        0.5 * (degrees * (self.log_determinant - d * LN_2) + d * shrinkage.ln() - rows * d * TAU.ln())
            - self.over_columns(*degrees, ln_gamma)
    }

    fn describe(&self) -> Value {
        let Prior { mean, shrinkage, rows, .. } = &self.prior;
        json!({
            "mean": mean,
            "mean_precision": shrinkage,
            "degrees_of_freedom": rows,
            "covariance": self.covariance,
            "tied_rows": self.tied_rows,
        })
    }
}
