//! The parametric bootstrap likelihood-ratio test of McLachlan (1987).

use serde::{Deserialize, Serialize};

use crate::random::subseed;
use crate::{Dataset, Em, Error, Family, Mixture, Real, Result, Rows, Sample, Source, Start};

/// A test of k components against k + 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RatioTest {
    /// The number of components under the null hypothesis.
    pub k: usize,
    /// Twice the gain in log-likelihood from one more component.
    pub statistic: f64,
    /// The same on each dataset drawn from the fit of k, less any whose fits failed or did not converge.
    pub replicates: Vec<f64>,
    /// (1 + replicates that reach the statistic) / (1 + replicates). A small one calls for more components.
    pub p_value: f64,
}

impl<Fam: Family<Component: Sample>> Em<Fam> {
    /// Tests this fit's k against k + 1. Every refit has the whole search.
    ///
    /// Whole weights count as repeats. Relative ones, labels, missing cells, noise and priors are refused, since the
    /// fitted mixture does not say how to draw them.
    pub fn likelihood_ratio_test<'a, F: Real>(
        &self,
        rows: impl Into<Rows<'a, F>>,
        replicates: usize,
    ) -> Result<RatioTest> {
        self.refuse_variational("the likelihood-ratio test")?;
        let data = Dataset::new(rows)?;
        let problem = self.prepare(&data)?;
        let summary = &problem.summary;
        let has_prior = self.concentration > 1.0 || problem.em.family.log_prior(&[problem.broad()]) != 0.0;
        let has_start = matches!(self.start, Start::Model(_) | Start::Memberships(_)) || self.steps.is_some();
        if summary.labelled + summary.missing() > 0
            || summary.is_relative
            || self.noise.is_some()
            || has_prior
            || has_start
        {
            let what = "the likelihood-ratio test takes no labels, missing cells, relative weights, noise, prior or start";
            return Err(Error::unsupported(what, "leave them out, or choose k by BIC"));
        }
        if summary.columns.iter().any(|column| column.is_given) {
            let what =
                "the likelihood-ratio test cannot draw trials, events, predictors, covariates or groups";
            return Err(Error::unsupported(what, "choose k by BIC"));
        }
        let (null, statistic, _) = self.ratio(&data)?;
        null.sample(1, self.seed)?;
        let replicate = |index: usize| {
            let rows = null.sample(summary.weight.round() as usize, subseed(self.seed, index as u64)).ok()?;
            let (_, ratio, has_converged) = self.ratio(&Dataset::new(&rows).ok()?).ok()?;
            has_converged.then_some(ratio)
        };
        let ratios: Vec<f64> = self.replicate(replicates, replicate)?;
        let reached = ratios.iter().filter(|&&ratio| ratio >= statistic).count();
        Ok(RatioTest {
            k: self.k,
            statistic,
            p_value: (1 + reached) as f64 / (1 + ratios.len()) as f64,
            replicates: ratios,
        })
    }

    /// The fit of k, the statistic, and whether both fits converged.
    fn ratio(&self, data: &dyn Source<Fam::Component>) -> Result<(Mixture<Fam::Component>, f64, bool)> {
        let (null, larger) = (self.fit_source(data)?, Em { k: self.k + 1, ..self.clone() }.fit_source(data)?);
        // The null with one component doubled is itself a regular mixture of k + 1.
        let counts = larger.report.is_regular() || !null.report.is_regular();
        let gain =
            if counts { larger.report.score.log_likelihood - null.report.score.log_likelihood } else { 0.0 };
        Ok((null.mixture, 2.0 * gain.max(0.0), null.report.converged() && larger.report.converged()))
    }
}
