//! Groups of rows that share a component. The last cell of a row tells its group.
//!
//! A group's log-density is the total of its rows', so a pass reads the rows twice: for the densities, and with
//! each group's responsibilities for the sums.

use std::ops::Range;

use nalgebra::DMatrix;

use super::{Mixture, Odds, Predictions};
use crate::data::parallel::reduce;
use crate::simd::{self, Scratch};
use crate::{Block, Dataset, Error, MixtureComponent, Real, Result, Statistics};

/// Bayes' rule on whole groups.
struct Posterior {
    /// For each group, a line of responsibilities.
    shares: Vec<f64>,
    /// ln p(group).
    log_densities: Vec<f64>,
}

fn without_group<'a, F: Real>(rows: &Block<'a, F>) -> Block<'a, F> {
    rows.select(0..rows.n_columns() - 1)
}

/// Writes the `share` of each of a block's `rows` in each of `k` components, as a kernel takes them.
fn spread<F: Real>(weights: &mut [F], k: usize, rows: Range<usize>, share: impl Fn(usize, usize) -> f64) {
    weights.fill(F::zero());
    for (j, weights) in weights.chunks_exact_mut(weights.len() / k).enumerate() {
        weights.iter_mut().zip(rows.clone()).for_each(|(weight, row)| *weight = F::of(share(row, j)));
    }
}

impl<C: MixtureComponent> Mixture<C> {
    /// For each group, a line of ln πⱼ.
    fn log_weights<F: Real>(&self, data: &Dataset<F>) -> Result<Vec<f64>> {
        let (groups, k) = (data.groups()?, self.k());
        let Some(logit) = self.logit() else { return Ok(self.terms().offsets.repeat(groups.count())) };
        (0..data.n_blocks()).try_for_each(|index| self.check_covariates_of(data, index))?;
        groups.require_constant(data, self.components[0].n_columns())?;
        let (mut odds, mut lines) = (Odds::new(logit), Vec::new());
        for (index, heads) in groups.heads.blocks().enumerate() {
            let mut own = Scratch::<F>::zeros(k * heads.n_rows());
            odds.add_log_weights(&without_group(&heads), &mut own);
            let line = |at: usize| own[at..].iter().step_by(heads.n_rows()).map(|own| own.wide());
            lines.extend((0..groups.heads.rows_of(index).len()).flat_map(line));
        }
        Ok(lines)
    }

    /// The sums of the mixing weights, from a line of `shares` for each of the `heads` of the groups.
    fn mixing_sums<F: Real>(&self, heads: &Dataset<F>, shares: &[f64]) -> Vec<f64> {
        let (k, mut odds) = (self.k(), self.logit().map(Odds::new));
        for (index, block) in heads.blocks().enumerate() {
            let (Some(odds), block) = (&mut odds, without_group(&block)) else { break };
            let mut weights = Scratch::<F>::zeros(k * block.n_rows());
            odds.add_log_weights(&block, &mut weights);
            spread(&mut weights, k, heads.rows_of(index), |group, j| shares[group * k + j]);
            odds.accumulate(&block, &weights);
        }
        let counts = (0..k).map(|j| shares[j..].iter().step_by(k).sum());
        odds.map_or_else(Vec::new, Odds::finish).into_iter().chain(counts).collect()
    }

    fn by_group<F: Real>(&self, data: &Dataset<F>) -> Result<Posterior> {
        let (groups, k) = (data.groups()?, self.k());
        let piece = |blocks: Range<usize>| {
            let mut densities = Vec::new();
            self.scan(data, blocks, |index, own| {
                let len = own.top.len();
                for (at, row) in data.rows_of(index).enumerate() {
                    densities.extend((0..k).map(|j| data.weight(row) * own.terms[j * len + at].wide()));
                }
            });
            vec![densities]
        };
        let pieces = reduce(data.n_blocks(), self.row_cost(), &piece, &|left, right| [left, right].concat());
        let mut shares = self.log_weights(data)?;
        for (densities, &group) in pieces.iter().flat_map(|piece| piece.chunks_exact(k)).zip(&groups.of_rows)
        {
            shares[group * k..].iter_mut().zip(densities).for_each(|(total, own)| *total += own);
        }

        let mut log_densities = Vec::with_capacity(groups.count());
        for (group, line) in shares.chunks_exact_mut(k).enumerate() {
            let top = line.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            if !top.is_finite() {
                let row = groups.of_rows.iter().position(|&own| own == group).unwrap_or_default();
                return Err(Error::Impossible { row: data.row_number(row) });
            }
            line.iter_mut().for_each(|term| *term = (*term - top).exp());
            let total: f64 = line.iter().sum();
            line.iter_mut().for_each(|term| *term /= total);
            log_densities.push(top + total.ln());
        }
        Ok(Posterior { shares, log_densities })
    }

    /// For each group, a line of responsibilities.
    pub(super) fn group_shares<F: Real>(&self, data: &Dataset<F>) -> Result<Vec<f64>> {
        Ok(self.by_group(data)?.shares)
    }

    /// The E-step. The `counts` are of rows, and the sums of the mixing weights are of groups.
    pub(super) fn grouped_pass<F: Real>(&self, data: &Dataset<F>) -> Result<Statistics> {
        let (groups, k, Posterior { shares, log_densities }) =
            (data.groups()?, self.k(), self.by_group(data)?);
        let piece = |blocks: Range<usize>| {
            let (mut kernel, mut counts) = (self.kernel(), vec![0.0; k]);
            for index in blocks {
                let block = data.block(index);
                let mut weights = Scratch::<F>::zeros(k * block.n_rows());
                kernel.log_densities(&block, &mut weights);
                let share = |row: usize, j: usize| data.weight(row) * shares[groups.of_rows[row] * k + j];
                spread(&mut weights, k, data.rows_of(index), share);
                let own: Vec<f64> = weights.chunks_exact(block.n_rows()).map(simd::sum).collect();
                kernel.accumulate(&block, &weights, &own);
                simd::map(&mut counts, &own, |total, own| total + own);
            }
            Statistics { counts, sums: kernel.finish(), ..Statistics::default() }
        };
        Ok(Statistics {
            log_likelihood: simd::sum(&log_densities),
            doubt: shares.chunks_exact(k).map(|line| -line.iter().copied().fold(0.0, f64::max).ln()).sum(),
            mixing: self.mixing_sums(&groups.heads, &shares),
            ..reduce(data.n_blocks(), self.row_cost(), &piece, &|left: Statistics, right| left.merge(&right))
        })
    }

    /// Each row gets the memberships of its group, and an equal share of that group's log-density.
    pub(super) fn grouped_predictions<F: Real>(&self, data: &Dataset<F>) -> Result<Predictions<F>> {
        let (groups, k, n) = (data.groups()?, self.k(), data.n_rows());
        let Posterior { shares, log_densities } = self.by_group(data)?;
        let (mut sizes, mut of_rows) = (vec![0.0; groups.count()], vec![0; n]);
        for (row, &group) in groups.of_rows.iter().enumerate() {
            sizes[group] += 1.0;
            of_rows[data.row_number(row)] = group;
        }
        let likeliest = |group: &usize| {
            (0..k).rev().max_by(|a, b| shares[group * k + a].total_cmp(&shares[group * k + b]))
        };
        Ok(Predictions {
            components: of_rows.iter().filter_map(likeliest).collect(),
            probabilities: DMatrix::from_fn(n, k, |row, j| F::of(shares[of_rows[row] * k + j])),
            log_densities: of_rows.iter().map(|&group| F::of(log_densities[group] / sizes[group])).collect(),
        })
    }
}
