//! The parametric bootstrap likelihood-ratio test of McLachlan (1987).

use serde::{Deserialize, Serialize};

use crate::random::subseed;
use crate::{
    Dataset, Em, Error, Family, Mixture, MixtureComponent, Real, Result, Rows, Sample, Samples, Source, Start,
};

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
    /// Whole weights count as repeats, and each data set lacks the cells that `rows` lack.
    /// [`check_ratio_test`](Self::check_ratio_test) says what is refused.
    pub fn likelihood_ratio_test<'a, F: Real>(
        &self,
        rows: impl Into<Rows<'a, F>>,
        replicates: usize,
    ) -> Result<RatioTest> {
        let data = Dataset::new(rows)?;
        self.check_ratio_test(&data)?;
        let (null, statistic, _) = self.ratio(&data)?;
        let replicate = |index: usize| {
            let rows = drawn_like(&null, &data, subseed(self.seed, index as u64)).ok()?;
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

    /// Refuses, with no fit, what the test cannot take: a fitted mixture does not say how to draw labels, relative
    /// weights, noise or given columns, and a prior or a start would not suit both models.
    pub fn check_ratio_test(&self, data: &dyn Source<Fam::Component>) -> Result<()> {
        self.refuse_variational("the likelihood-ratio test")?;
        let problem = self.prepare(data)?;
        let (summary, broad) = (&problem.summary, problem.broad());
        let has_prior = self.concentration > 1.0 || problem.em.family.log_prior(&[broad]) != 0.0;
        let causes = [
            (summary.labelled > 0, "labels"),
            (summary.is_relative, "relative weights"),
            (self.noise.is_some(), "noise term"),
            (has_prior, "prior"),
            (matches!(self.start, Start::Model(_) | Start::Memberships(_)), "start"),
            (self.steps.is_some(), "set number of steps"),
            (self.is_grouped(), "groups"),
            (self.n_weight_columns() > 0, "covariates"),
            (!broad.given_columns().is_empty(), "column that is given and not modelled"),
        ];
        match causes.iter().find(|cause| cause.0) {
            Some((_, cause)) => Err(Error::unsupported(
                format!("the likelihood-ratio test takes no {cause}"),
                "leave out one or the other",
            )),
            None => problem.blank(1).sampler().map(drop),
        }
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

/// A draw from `mixture` for each observation of `data`, without the cells that it lacks.
fn drawn_like<C: Sample, F: Real>(mixture: &Mixture<C>, data: &Dataset<F>, seed: u64) -> Result<Samples> {
    let repeats = |row: usize| data.weight(row).round() as usize;
    let mut drawn = mixture.sample((0..data.n_rows()).map(repeats).fold(0, usize::saturating_add), seed)?;
    let originals = (0..data.n_rows()).flat_map(|row| std::iter::repeat_n(row, repeats(row)));
    for (cells, row) in drawn.cells.chunks_exact_mut(data.n_columns()).zip(originals) {
        cells.iter_mut().zip(data.row(row)).filter(|(_, x)| x.is_nan()).for_each(|(cell, x)| *cell = x);
    }
    Ok(drawn)
}
