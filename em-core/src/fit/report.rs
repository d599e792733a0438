//! What a fit tells its caller.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Mixture, MixtureComponent, Notice, Posterior, Score, Statistics, Stop, Summary};

/// A fitted mixture and the account of how it was found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound(deserialize = "C: MixtureComponent + Deserialize<'de>"))]
pub struct Fit<C> {
    /// The mixture. Unless a start or labels give an order, its components ascend in their first parameter.
    pub mixture: Mixture<C>,
    /// The account.
    pub report: Report,
    pub(crate) summary: Summary,
    pub(crate) statistics: Statistics,
}

/// The account of a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The log-likelihood of exactly the returned parameters, and the information criteria.
    pub score: Score,
    /// Why the fit stopped.
    pub stop: Stop,
    /// E-steps on all the rows, with those of the search and of rejected steps.
    pub passes: usize,
    /// The objective (the log-likelihood plus any log prior) after each accepted iteration of the
    /// winning run on all rows, since its last search move.
    pub trace: Vec<f64>,
    /// The total responsibility of each component, then of any noise or point mass.
    pub sizes: Vec<f64>,
    /// The distinct maxima that runs on all rows converged to, best first, with that of the fit.
    pub maxima: Vec<Maximum>,
    /// The number of rows in the search's sample, if it was not all of them.
    pub sample_rows: Option<usize>,
    /// The number of missing cells.
    pub missing_cells: usize,
    /// Whether the weights were [relative](crate::Rows::relative), and so scaled to a mean of 1.
    pub has_relative_weights: bool,
    /// What the user should know.
    pub notices: Vec<Notice>,
    /// Under variational Bayes, the posterior and its bound. That is then the objective, and what the `maxima` give.
    #[serde(default)]
    pub posterior: Option<Posterior>,
}

impl Report {
    /// Whether a convergence test was met.
    pub fn converged(&self) -> bool {
        self.stop.is_convergence()
    }

    /// Whether no component has a [`Flaw`](crate::Flaw).
    pub fn is_regular(&self) -> bool {
        !self.notices.iter().any(|notice| matches!(notice, Notice::Flawed { .. }))
    }
}

/// The score, why the fit stopped, and a line for each notice.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { score, stop, passes, .. } = self;
        let Score { log_likelihood, n_parameters, .. } = score;
        writeln!(
            f,
            "log-likelihood {log_likelihood:.2} with {n_parameters} free parameters, BIC {:.2}",
            score.bic()
        )?;
        if let Some(Posterior { elbo, .. }) = self.posterior {
            writeln!(f, "variational bound {elbo:.2}")?;
        }
        write!(f, "{stop} ({passes} passes)")?;
        Notice::describe_all(&self.notices, &[]).iter().try_for_each(|notice| write!(f, "\nnote: {notice}"))
    }
}

/// The mixture, then the report.
impl<C: MixtureComponent> fmt::Display for Fit<C> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.mixture.fmt(f)?;
        write!(f, "\n{}", self.report)
    }
}

/// A local maximum that the search met.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Maximum {
    /// Its log-likelihood plus any log prior; but for the fit's own, to the search's looser tolerance.
    pub objective: f64,
    /// Its log-likelihood.
    pub log_likelihood: f64,
    /// How many runs ended there.
    pub times: usize,
    /// Whether no component has a [`Flaw`](crate::Flaw).
    pub regular: bool,
}
