//! The fit of discrete rows against their own frequencies.

use serde::{Deserialize, Serialize};

use crate::{Dataset, Family, Mixture, MixtureComponent, Result, Source};

/// A table of more cells is nearly empty for any data, and one of more filled cells would crowd the memory.
const MOST_CELLS: f64 = (1_u64 << 32) as f64;
const MOST_FILLED: usize = 1 << 18;

/// The contingency table of the rows that have no missing cell.
///
/// ```
/// use em_bernoulli::Bernoulli;
/// use em_core::{Contingency, Dataset, Em, Rows};
///
/// // Two bits that always agree: one component expects each of their two patterns half as often as it comes.
/// let data = Dataset::new(Rows::row_major(&[0.0, 0.0, 1.0, 1.0], 2).weighted(&[10.0, 10.0]))?;
/// let (family, mixture) = (Bernoulli::default(), Em::new(Bernoulli::default(), 1).fit_source(&data)?.mixture);
/// let found = Contingency::new(&family, &mixture, &data)?.unwrap().deviance(&mixture)?;
/// assert!((found.g_squared - 40.0 * 2_f64.ln()).abs() < 1e-9 && found.degrees_of_freedom == 1);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Contingency {
    /// Each pattern that occurs, weighted by its count.
    patterns: Dataset,
    cells: f64,
    /// Σ count × ln(count / n): the log-likelihood that no model exceeds.
    saturated: f64,
}

/// How far a model falls short of a [`Contingency`] table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Deviance {
    /// G² = 2 Σ observed × ln(observed / expected).
    pub g_squared: f64,
    /// The cells, less 1, less the free parameters.
    pub degrees_of_freedom: i64,
}

impl Contingency {
    /// The table of `data` for mixtures of `family` that are `like` one. There is none unless their rows take at
    /// most 2³² values, are given no other column or label, and include a complete one.
    pub fn new<Fam: Family>(
        family: &Fam,
        like: &Mixture<Fam::Component>,
        data: &dyn Source<Fam::Component>,
    ) -> Result<Option<Self>> {
        let cells = family.n_outcomes(&like.components[0]);
        if cells > MOST_CELLS || !like.given_columns().is_empty() || like.noise.is_some() {
            return Ok(None);
        }
        let summary = data.summarize(0)?;
        if summary.labelled > 0 {
            return Ok(None);
        }
        let Some(distinct) = data.distinct(MOST_FILLED)? else { return Ok(None) };
        let rows = distinct.pack(summary.unit())?;
        let complete = (0..rows.n_rows()).filter(|&row| rows.row(row).all(|x| !x.is_nan()));
        let counts: Vec<(usize, f64)> = complete.map(|row| (row, rows.weight(row))).collect();
        let n: f64 = counts.iter().map(|pattern| pattern.1).sum();
        let saturated = counts.iter().map(|(_, count)| count * (count / n).ln()).sum();
        Ok((n > 0.0).then(|| Self { patterns: rows.subset(&counts), cells, saturated }))
    }

    /// The deviance of one such mixture.
    pub fn deviance<C: MixtureComponent>(&self, mixture: &Mixture<C>) -> Result<Deviance> {
        Ok(Deviance {
            g_squared: (2.0 * (self.saturated - mixture.expect(&self.patterns)?.log_likelihood)).max(0.0),
            degrees_of_freedom: self.cells as i64 - 1 - mixture.n_parameters() as i64,
        })
    }
}
