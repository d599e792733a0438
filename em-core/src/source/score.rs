//! How well a mixture explains data as a whole.

use serde::{Deserialize, Serialize};

use super::Source;
use crate::error::same_length;
use crate::{
    Classification, Cutoff, Dataset, Error, Mixture, MixtureComponent, Real, Result, Rows, Statistics,
    Summary,
};

/// A way to weigh fit against size. Lower is better for all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Criterion {
    /// −2 ln L + p ln n.
    #[default]
    Bic,
    /// −2 ln L + 2p.
    Aic,
    /// BIC − 2 Σ ln(each row's largest responsibility), which favours separate groups.
    Icl,
    /// −2 ln L + p ln((n + 2) / 24): BIC adjusted for the sample size (Sclove, 1987).
    Abic,
    /// −2 ln L + p (ln n + 1): the consistent AIC (Bozdogan, 1987).
    Caic,
}

/// Its usual abbreviation.
impl std::fmt::Display for Criterion {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(match self {
            Self::Bic => "BIC",
            Self::Aic => "AIC",
            Self::Icl => "ICL",
            Self::Abic => "aBIC",
            Self::Caic => "CAIC",
        })
    }
}

/// The log-likelihood of a mixture, with what the information criteria need.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score {
    /// Σ weight × ln p(row), without any prior. [Relative](Rows::relative) weights are scaled to a mean of 1.
    pub log_likelihood: f64,
    /// The number of observations: the total of those weights.
    pub n: f64,
    /// The number of free parameters.
    pub n_parameters: usize,
    /// −Σ weight × ln(the row's largest responsibility).
    pub doubt: f64,
    /// The number of groups, if rows share their component. The doubt is then of groups.
    #[serde(default)]
    pub n_groups: Option<usize>,
}

impl Score {
    pub(crate) fn new<C: MixtureComponent>(mixture: &Mixture<C>, statistics: &Statistics, n: f64) -> Self {
        let &Statistics { log_likelihood, doubt, .. } = statistics;
        let n_groups =
            mixture.has_groups().then(|| mixture.counts_in(statistics).iter().sum::<f64>().round() as usize);
        Self { log_likelihood, n, n_parameters: mixture.n_parameters(), doubt, n_groups }
    }

    /// The Bayesian information criterion.
    pub fn bic(&self) -> f64 {
        -2.0 * self.log_likelihood + self.n_parameters as f64 * self.n.ln()
    }

    /// Akaike's information criterion.
    pub fn aic(&self) -> f64 {
        -2.0 * self.log_likelihood + 2.0 * self.n_parameters as f64
    }

    /// The integrated completed likelihood, on the scale of BIC.
    pub fn icl(&self) -> f64 {
        self.bic() + 2.0 * self.doubt
    }

    /// BIC adjusted for the sample size.
    pub fn abic(&self) -> f64 {
        -2.0 * self.log_likelihood + self.n_parameters as f64 * ((self.n + 2.0) / 24.0).ln()
    }

    /// The consistent AIC.
    pub fn caic(&self) -> f64 {
        self.bic() + self.n_parameters as f64
    }

    /// The value of one criterion.
    pub fn by(&self, criterion: Criterion) -> f64 {
        match criterion {
            Criterion::Bic => self.bic(),
            Criterion::Aic => self.aic(),
            Criterion::Icl => self.icl(),
            Criterion::Abic => self.abic(),
            Criterion::Caic => self.caic(),
        }
    }

    /// The geometric mean of each row's or group's largest responsibility: 1 when none is in doubt.
    pub fn certainty(&self) -> f64 {
        (-self.doubt / self.n_groups.map_or(self.n, |groups| groups as f64)).exp()
    }
}

/// Jensen's lower bound on the log-likelihood of parameters θ′, built at parameters θ.
/// It touches the log-likelihood at θ′ = θ, and the M-step maximises it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    /// Q(θ′ | θ) = Σᵢ Σⱼ rᵢⱼ ln π′ⱼ f′ⱼ(xᵢ): the expected complete-data log-likelihood.
    pub q: f64,
    /// −Σᵢ Σⱼ rᵢⱼ ln rᵢⱼ, for the responsibilities under θ.
    pub entropy: f64,
}

impl Bound {
    /// Q + entropy.
    pub fn value(&self) -> f64 {
        self.q + self.entropy
    }
}

impl<C: MixtureComponent> Mixture<C> {
    /// The log-likelihood of `rows` and the information criteria.
    pub fn score<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<Score> {
        let data = Dataset::new(rows)?;
        if self.noise.is_some() || self.has_groups() {
            return self.score_source(&data);
        }
        let statistics = self.expect(&data)?.scaled(data.unit().recip());
        Ok(Score::new(self, &statistics, statistics.weight()))
    }

    /// [`score`](Self::score) for data that is packed already or lies elsewhere.
    pub fn score_source(&self, data: &dyn Source<C>) -> Result<Score> {
        self.score_parts(&data.summarize(0)?, self.expect(data)?)
    }

    /// [`score`](Self::score) for data that is seen once, from the merged summaries and
    /// [statistics](Self::expect) of its pieces.
    pub fn score_parts(&self, summary: &Summary, statistics: Statistics) -> Result<Score> {
        if self.noise.is_some() {
            refuse_noise_with_missing(summary)?;
        }
        if self.has_groups() {
            refuse_relative_weights(summary)?;
        }
        Ok(Score::new(self, &statistics.scaled(summary.unit().recip()), summary.n()))
    }

    /// How clearly it sorts the rows of `data` into its classes.
    pub fn classification(&self, data: &dyn Source<C>) -> Result<Classification> {
        self.check_source(data)?;
        data.classify(&[self])?.pop().filter(|own| !own.assigned.is_empty()).ok_or(Error::NoRows)
    }

    /// The [log-likelihood](Score::log_likelihood) of `rows`.
    pub fn log_likelihood<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<f64> {
        Ok(self.score(rows)?.log_likelihood)
    }

    /// The bound that this mixture's responsibilities put on the log-likelihood of `other`.
    pub fn bound<'a, F: Real>(&self, other: &Self, rows: impl Into<Rows<'a, F>>) -> Result<Bound> {
        let data = Dataset::new(rows)?;
        if self.weighting.n_columns + other.weighting.n_columns > 0 {
            return Err(Error::unsupported("the bound takes no covariates or groups", "leave them out"));
        }
        same_length("terms", other.n_terms(), "terms of the first mixture", self.n_terms())?;
        self.check_source(&data)?;
        other.check_source(&data)?;
        let (offsets, mut live) = (other.terms().offsets, vec![0.0; self.n_terms()]);
        let (mut bound, unit) = (Bound { q: 0.0, entropy: 0.0 }, data.unit());
        other.scan(&data, 0..data.n_blocks(), |index, theirs| {
            self.scan(&data, index..index + 1, |_, ours| {
                ours.exponentiate(Cutoff::Rounding, &mut live);
                for (at, row) in data.rows_of(index).enumerate() {
                    for (j, offset) in offsets.iter().enumerate() {
                        let cell = j * ours.top.len() + at;
                        let r = (ours.terms[cell] / ours.total[at]).wide();
                        if r > 0.0 {
                            bound.q += data.weight(row) / unit * r * (offset + theirs.terms[cell].wide());
                            bound.entropy -= data.weight(row) / unit * r * r.ln();
                        }
                    }
                }
            });
        });
        Ok(bound)
    }
}

/// Noise has no density for a part of a row.
pub(crate) fn refuse_noise_with_missing(summary: &Summary) -> Result<()> {
    match summary.missing() {
        0 => Ok(()),
        _ => Err(Error::unsupported(
            "a noise term does not handle missing cells",
            "leave out the noise or those rows",
        )),
    }
}

/// Within a group, a weight is the number of a row's repeats.
pub(crate) fn refuse_relative_weights(summary: &Summary) -> Result<()> {
    let what = "groups do not combine with relative weights";
    if summary.is_relative {
        Err(Error::unsupported(what, "give whole repeats, or no weights"))
    } else {
        Ok(())
    }
}
