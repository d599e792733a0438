//! Mixtures over some of the columns.

use rayon::prelude::*;

use super::Mixture;
use crate::{Error, Marginal, Real, Result, Rows};

impl<C: Marginal> Mixture<C> {
    /// The distribution of `columns`, which must be ascending.
    pub fn marginal(&self, columns: &[usize]) -> Result<Self> {
        self.check_separable()?;
        self.with_components(self.marginals(columns)?)
    }

    /// The marginal of each component.
    pub(super) fn marginals(&self, columns: &[usize]) -> Result<Vec<C>> {
        if !columns.is_sorted_by(|a, b| a < b) || columns.last().is_none_or(|&last| last >= self.n_columns())
        {
            let problem = format!("{columns:?} must be ascending, not empty, and below {}", self.n_columns());
            return Err(Error::parameter("columns", problem));
        }
        self.components.iter().map(|component| component.marginal(columns)).collect()
    }

    /// The distribution of the NaN cells of `row` given the others. Its weights are the posterior
    /// probabilities of the components.
    pub fn conditional(&self, row: &[f64]) -> Result<Self> {
        self.check_separable()?;
        let weights = self.predict_proba(Rows::row_major(row, row.len()))?;
        if !row.iter().any(|x| x.is_nan()) {
            return Err(Error::parameter(
                "row",
                "it must have a NaN in each column whose distribution is wanted",
            ));
        }
        let components = self.components.iter().map(|component| component.conditional(row));
        let mut given = self.with_components(components.collect::<Result<_>>()?)?;
        given.set_term_weights(weights.as_slice().to_vec());
        Ok(given)
    }

    /// The cells of `rows`, one row after another, with each missing one replaced by the best guess
    /// given the rest of its row: the mean of a quantity, the likeliest level of a category.
    pub fn impute<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<Vec<f64>> {
        let (rows, width) = (rows.into(), self.n_columns());
        let posterior = self.predict_proba(rows)?;
        let mut cells = vec![0.0; rows.n_rows() * width];
        cells.par_chunks_mut(width).enumerate().with_min_len(256).for_each(|(index, row)| {
            row.iter_mut().enumerate().for_each(|(column, cell)| *cell = rows.cell(index, column).wide());
            if row.iter().any(|x| x.is_nan()) {
                let terms = self
                    .components
                    .iter()
                    .enumerate()
                    .map(|(j, component)| (posterior[(index, j)].wide(), component));
                // A point mass adds 0 to each mean. If it has the whole row, one component stays, with no weight.
                let terms = terms
                    .enumerate()
                    .filter(|&(j, term)| term.0 > 0.0 || (j == 0 && self.zero_weight.is_some()));
                C::impute(
                    &terms.map(|(_, term)| term).collect::<Vec<_>>(),
                    &mut row[..self.components[0].n_columns()],
                );
            }
        });
        Ok(cells)
    }

    fn check_separable(&self) -> Result<()> {
        match self.noise {
            _ if self.weighting.n_columns > 0 => Err(Error::unsupported(
                "a model with covariates or groups has no parts",
                "predict rows instead",
            )),
            Some(_) => {
                Err(Error::unsupported("noise has no volume in a part of the columns", "fit without noise"))
            }
            None => Ok(()),
        }
    }
}
