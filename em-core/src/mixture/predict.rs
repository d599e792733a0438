//! Memberships and densities, row by row.

use std::ops::Range;

use nalgebra::DMatrix;

use super::{Mixture, Weighting};
use crate::component::{check_rows, modelled_columns};
use crate::data::parallel::blocks_per_task;
use crate::data::{Memo, padded};
use crate::erased::in_parallel;
use crate::pass::Posterior;
use crate::simd::{self, with_scratch};
use crate::{BLOCK_ROWS, Block, Cutoff, Dataset, Error, MixtureComponent, Real, Result, Rows, vectorized};

/// Everything that a mixture says about each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictions<F = f64> {
    /// The likeliest component; k for noise or the point mass.
    pub components: Vec<usize>,
    /// P(component | row): a row for each row, and a column for each component and then any further term.
    pub probabilities: DMatrix<F>,
    /// ln p(row).
    pub log_densities: Vec<F>,
}

/// Where the results for one block go. What is not wanted is `None` or empty.
struct Outputs<'a, F> {
    components: Option<&'a mut [usize]>,
    probabilities: Vec<&'a mut [F]>,
    log_densities: Option<&'a mut [F]>,
}

impl<F: Real> Outputs<'_, F> {
    /// The smallest responsibility that matters; `None` if only the largest does.
    fn cutoff(&self) -> Option<Cutoff> {
        let rounding = self.log_densities.is_some().then_some(Cutoff::Rounding);
        if self.probabilities.is_empty() { rounding } else { Some(Cutoff::Underflow) }
    }

    /// Writes what is wanted of a `posterior` whose top is found.
    fn write(&mut self, posterior: &mut Posterior<F>, live: &mut [f64]) {
        let len = posterior.top.len();
        if let Some(out) = &mut self.components {
            posterior.write_leaders(out);
        }
        let Some(cutoff) = self.cutoff() else { return };
        posterior.share(false, cutoff, live);
        for (out, term) in self.probabilities.iter_mut().zip(posterior.terms.chunks_exact(len)) {
            vectorized!(_ => for ((out, &share), &total) in out.iter_mut().zip(term).zip(&*posterior.total) {
                *out = share / total;
            });
        }
        if let Some(out) = &mut self.log_densities {
            simd::ln(posterior.total);
            out.copy_from_slice(&posterior.total[..out.len()]);
            simd::map(out, posterior.top, |rest, top| top + rest);
        }
    }
}

fn is_empty<F: Real>(block: &Block<F>, row: usize) -> bool {
    block.columns().all(|cells| cells[row].is_nan())
}

impl<C: MixtureComponent> Mixture<C> {
    /// The likeliest component of each row; k for noise or the point mass. Weights and labels play no part.
    pub fn predict<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<Vec<usize>> {
        Ok(self.evaluate(&rows.into(), [true, false, false])?.components)
    }

    /// P(component | row): a row for each row, and a column for each component and then any further term.
    pub fn predict_proba<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<DMatrix<F>> {
        Ok(self.evaluate(&rows.into(), [false, true, false])?.probabilities)
    }

    /// ln p(row) for each row.
    pub fn score_samples<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<Vec<F>> {
        Ok(self.evaluate(&rows.into(), [false, false, true])?.log_densities)
    }

    /// [`predict`](Self::predict), [`predict_proba`](Self::predict_proba) and
    /// [`score_samples`](Self::score_samples) in one pass.
    pub fn predict_all<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<Predictions<F>> {
        self.evaluate(&rows.into(), [true; 3])
    }

    /// ln fⱼ(row), without the weights: a row for each row, and a column for each component.
    pub fn component_log_densities<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<DMatrix<F>> {
        let (rows, weighting) = (rows.into(), Weighting::ignoring(self.weighting.n_columns));
        let alone =
            |own: &C| Self { weighting: weighting.clone(), ..Self::unchecked(vec![1.0], vec![own.clone()]) };
        let columns: Vec<Vec<F>> =
            self.components.iter().map(|own| alone(own).score_samples(rows)).collect::<Result<_>>()?;
        Ok(DMatrix::from_vec(rows.n_rows(), self.k(), columns.concat()))
    }

    /// ln p(row) for one row. After a thread's first call with a mixture, this allocates nothing of its own.
    pub fn score_row<F: Real>(&self, row: &[F]) -> Result<f64> {
        self.check_width(row.len())?;
        if row.len() > self.components[0].n_columns() {
            return Ok(self.score_samples(Rows::row_major(row, row.len()))?[0].wide());
        }
        let len = padded::<F>(1);
        with_scratch(len * (row.len() + 1), |scratch| {
            let (out, cells) = scratch.split_at_mut(len);
            let has_missing = Rows::row_major(row, row.len()).pack(&[0], cells)?;
            let block = Block::new(cells, len, has_missing, None);
            self.check_block(&block)?;
            let (mut top, mut total) =
                self.noise.map_or((f64::MIN, 0.0), |noise| (-self.log_volume(&block, 0), noise.weight));
            if let Some(weight) = self.zero_weight
                && !modelled_columns(&self.components[0]).iter().any(|&column| row[column].abs() > F::zero())
            {
                (top, total) = (0.0, weight);
            }
            for (component, &weight) in
                self.components.iter().zip(&self.weights).filter(|(_, weight)| **weight > 0.0)
            {
                component.log_density(&block, out);
                let gap = out[0].wide() - top;
                total = if gap > 0.0 { total * (-gap).exp() + weight } else { total + weight * gap.exp() };
                top = top.max(out[0].wide());
            }
            Some(top + total.ln()).filter(|density| density.is_finite()).ok_or(Error::Impossible { row: 0 })
        })
    }

    /// The density at `row`, or its probability if it is discrete. That is 0 outside the support, where
    /// [`score_row`](Self::score_row) gives an error.
    pub fn density(&self, row: &[f64]) -> Result<f64> {
        self.log_density(row).map(f64::exp)
    }

    /// The [`density`](Self::density) at each of `rows`.
    pub fn densities<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<Vec<f64>> {
        let rows = rows.into();
        let alone = |row: usize| {
            let cells: Vec<f64> = (0..rows.n_columns()).map(|column| rows.cell(row, column).wide()).collect();
            self.density(&cells).map_err(|error| error.map_row(|_| row))
        };
        match self.score_samples(rows) {
            Err(Error::Cell { .. } | Error::Impossible { .. }) => (0..rows.n_rows()).map(alone).collect(),
            logarithms => Ok(logarithms?.into_iter().map(|own| own.wide().exp()).collect()),
        }
    }

    /// ln of the [`density`](Self::density).
    pub fn log_density(&self, row: &[f64]) -> Result<f64> {
        let is_modelled = |column| !self.given_columns().contains(&column);
        match self.score_row(row) {
            Err(Error::Cell { column, value, .. }) if !value.is_nan() && is_modelled(column) => {
                Ok(f64::NEG_INFINITY)
            }
            Err(Error::Impossible { .. }) => Ok(f64::NEG_INFINITY),
            other => other,
        }
    }

    fn check_block<F: Real>(&self, block: &Block<F>) -> Result<()> {
        for row in (0..block.n_rows()).filter(|_| self.noise.is_some() && block.has_missing()) {
            let gap = block.columns().position(|cells| cells[row].is_nan());
            if let Some(column) = gap.filter(|_| !is_empty(block, row)) {
                return Err(block.refuse(
                    row,
                    column,
                    "a value, since a noise term does not handle missing cells",
                ));
            }
        }
        self.check_covariates(block)?;
        let block = &block.select(0..self.components[0].n_columns());
        // Components of one kind are together, unless a user has mixed them up.
        self.components.chunk_by(C::is_same_kind).try_for_each(|kind| check_rows(&kind[0], block))
    }

    /// ln of the volume over which any noise spreads in a row's observed columns, which are all or none.
    fn log_volume<F: Real>(&self, block: &Block<F>, row: usize) -> f64 {
        self.noise.filter(|_| !is_empty(block, row)).map_or(0.0, |noise| noise.volume.ln())
    }

    fn evaluate<F: Real>(
        &self,
        rows: &Rows<F>,
        [components, probabilities, densities]: [bool; 3],
    ) -> Result<Predictions<F>> {
        rows.check_shape()?;
        let n = rows.n_rows();
        if n > 0 {
            self.check_width(rows.n_columns())?;
        }
        if self.has_groups() && n > 0 {
            let data = Dataset::new(rows.bare())?;
            for index in 0..data.n_blocks() {
                self.check_block(&data.block(index))
                    .map_err(|error| error.map_row(|row| data.row_number_in(index, row)))?;
            }
            return self.grouped_predictions(&data);
        }
        let terms = if probabilities { self.n_terms() } else { 0 };
        let mut components = vec![0; if components { n } else { 0 }];
        let mut probabilities = vec![F::zero(); n * terms];
        let mut log_densities = vec![F::zero(); if densities { n } else { 0 }];

        let (mut labels, mut densities) =
            (components.chunks_mut(BLOCK_ROWS), log_densities.chunks_mut(BLOCK_ROWS));
        let mut columns: Vec<_> =
            probabilities.chunks_mut(n.max(1)).map(|column| column.chunks_mut(BLOCK_ROWS)).collect();
        let next_outputs = |_| Outputs {
            components: labels.next(),
            probabilities: columns.iter_mut().filter_map(Iterator::next).collect(),
            log_densities: densities.next(),
        };
        let mut outputs: Vec<_> = (0..n.div_ceil(BLOCK_ROWS)).map(next_outputs).collect();
        let step = blocks_per_task(self.row_cost());
        let task =
            |(task, outputs): (usize, &mut [Outputs<F>])| self.evaluate_blocks(rows, task * step, outputs);
        in_parallel(outputs.chunks_mut(step).enumerate(), task).into_iter().collect::<Result<()>>()?;
        Ok(Predictions {
            components,
            probabilities: DMatrix::from_vec(n, terms, probabilities),
            log_densities,
        })
    }

    fn evaluate_blocks<F: Real>(
        &self,
        rows: &Rows<F>,
        first_block: usize,
        outputs: &mut [Outputs<F>],
    ) -> Result<()> {
        let (mut kernel, terms) = (self.kernel(), self.terms());
        let offsets = &terms.offsets;
        let mut live = offsets.clone();
        let cells_len = BLOCK_ROWS * rows.n_columns();
        with_scratch(cells_len + Posterior::<F>::scratch_len(offsets.len(), BLOCK_ROWS), |scratch| {
            let (cells, scratch) = scratch.split_at_mut(cells_len);
            for (index, outputs) in (first_block..).zip(outputs) {
                let chosen: Vec<usize> =
                    (index * BLOCK_ROWS..rows.n_rows().min((index + 1) * BLOCK_ROWS)).collect();
                let number = |row: usize| chosen[row.min(chosen.len() - 1)];
                let (len, memo) = (padded::<F>(chosen.len()), Memo::default());
                let cells = &mut cells[..len * rows.n_columns()];
                let has_missing = rows.pack(&chosen, cells)?;
                let block = Block::new(cells, len, has_missing, Some(&memo));
                self.check_block(&block).map_err(|error| error.map_row(number))?;

                let mut posterior = Posterior::new(scratch, offsets, len);
                let margin = outputs.cutoff().map_or(0.0, Cutoff::margin::<F>);
                posterior.evaluate(&mut *kernel, &terms, &block, None, Some(margin));
                if let Some(noise) = self.noise.filter(|_| has_missing) {
                    for (row, term) in posterior.terms[self.k() * len..].iter_mut().enumerate() {
                        *term = F::of(noise.volume.ln() - self.log_volume(&block, row));
                    }
                }
                posterior.find_top();
                if let Some(row) = posterior.impossible_row() {
                    return Err(Error::Impossible { row: number(row) });
                }
                outputs.write(&mut posterior, &mut live);
            }
            Ok(())
        })
    }

    /// Visits each of `blocks` with the log-densities of every term, before any exponential.
    pub(crate) fn scan<F: Real>(
        &self,
        data: &Dataset<F>,
        blocks: Range<usize>,
        mut visit: impl FnMut(usize, &mut Posterior<F>),
    ) {
        let (mut kernel, terms) = (self.kernel(), self.terms());
        let offsets = &terms.offsets;
        with_scratch(Posterior::<F>::scratch_len(offsets.len(), BLOCK_ROWS), |scratch| {
            for index in blocks {
                let block = data.block(index);
                let mut posterior = Posterior::new(scratch, offsets, block.n_rows());
                posterior.evaluate(&mut *kernel, &terms, &block, data.labels_of(index), None);
                visit(index, &mut posterior);
            }
        });
    }

    /// For each row of some `blocks` of `data`, ln p(row) and the likeliest component.
    pub(crate) fn log_densities<F: Real>(
        &self,
        data: &Dataset<F>,
        blocks: Range<usize>,
    ) -> Vec<(f64, usize)> {
        let (mut scored, mut live) = (Vec::new(), vec![0.0; self.n_terms()]);
        self.scan(data, blocks, |index, posterior| {
            let leaders = posterior.top_two(self.k()).take(data.rows_of(index).len());
            posterior.exponentiate(Cutoff::Rounding, &mut live);
            scored.extend(posterior.log_densities().zip(leaders.map(|two| two[0])));
        });
        scored
    }

    /// The log-density that this `share` of the rows of `data` lie below.
    pub(crate) fn low_density(&self, data: &Dataset, share: f64) -> f64 {
        let mut densities = self.log_densities(data, 0..data.n_blocks());
        let rank = (share * densities.len() as f64) as usize;
        densities.select_nth_unstable_by(rank, |a, b| a.0.total_cmp(&b.0)).1.0
    }

    /// The likeliest component of each row of `data`.
    pub(crate) fn likeliest(&self, data: &Dataset) -> Vec<usize> {
        let mut groups = Vec::new();
        self.scan(data, 0..data.n_blocks(), |index, posterior| {
            groups.extend(posterior.top_two(self.k()).take(data.rows_of(index).len()).map(|two| two[0]));
        });
        groups
    }
}
