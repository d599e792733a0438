//! What the data's columns can support: their rounding, and which of them carry no information.

use std::f64::consts::TAU;

use em_core::{ColumnSummary, Notice, Overview, Summary, simd};
use nalgebra::DMatrix;

use em_core::special::least_variance;

use crate::bound::{Bound, numerical};

/// The errors of floating point that a computed value may carry, and that a constant's rounding is at
/// least, so that they change no membership.
const FLOAT_ERRORS: f64 = 8.0;
const CONSTANT_ERRORS: f64 = 1024.0;

/// Others determine a column only if they leave less than this share of its variance. A column of two
/// values is within its rounding of anything.
const MOST_LEFT: f64 = 1e-3;

/// The rows that dependence is tested on: at least so many, and more while that takes few multiply-adds.
const TESTED_ROWS: usize = 2048;
const TESTED_WORK: usize = 4_000_000;

/// A residual is known to be within rounding once there are so many rows for each column.
const ROWS_PER_COLUMN: usize = 10;

/// The least variance of a residual, in [`numerical`] shares of its column's. Every component must get
/// the same one back from its Σ.
const RESIDUAL_MARGIN: f64 = 30.0;

/// The least variance of each column. A constant one borrows the finest rounding of the others, or that
/// of its own last digit if that is finer.
pub fn least_variances(summary: &Summary) -> Vec<f64> {
    let finest = summary.columns.iter().map(|column| column.rounding).filter(|&h| h > 0.0).reduce(f64::min);
    let rounding = |column: &ColumnSummary| {
        if !column.is_constant() {
            return column.rounding;
        }
        let error = CONSTANT_ERRORS * summary.epsilon * column.mean.abs();
        last_digit(column.mean, summary.epsilon).min(finest.unwrap_or(1.0)).max(error)
    };
    summary
        .columns
        .iter()
        .map(|column| least_variance(rounding(column)).max(smallest_variance(summary)))
        .collect()
}

/// Rows are squared, and so are their inverses, in the working precision.
pub fn smallest_variance(summary: &Summary) -> f64 {
    if summary.epsilon > f64::EPSILON { 1e-26 } else { 1e-280 }
}

/// The place of the last decimal of `value`, or 1 if it is whole.
fn last_digit(value: f64, epsilon: f64) -> f64 {
    let is_last =
        |step: &f64| (value - (value / step).round() * step).abs() <= FLOAT_ERRORS * epsilon * value.abs();
    (0..=f64::MAX_10_EXP).map(|decimals| 10_f64.powi(-decimals)).find(is_last).unwrap_or(0.0)
}

/// The columns of the data, sorted into those that are fitted and those that are set apart.
#[derive(Clone, Debug)]
pub struct Columns {
    /// The columns that the covariance structure applies to.
    pub free: Vec<usize>,
    /// The least variance of every column.
    pub least: Vec<f64>,
    /// Each column that is constant or determined by free ones, with its slopes on those and the
    /// variance that every component gives its residual.
    apart: Vec<(usize, Vec<f64>, f64)>,
}

impl Columns {
    /// Every column free and exact.
    pub fn plain(d: usize) -> Self {
        Self { free: (0..d).collect(), least: vec![0.0; d], apart: Vec::new() }
    }

    /// Sets the constant columns apart.
    pub fn new(summary: &Summary) -> Self {
        let least = least_variances(summary);
        let (constant, free): (Vec<_>, _) =
            (0..least.len()).partition(|&column| summary.columns[column].is_constant());
        let apart = constant.into_iter().map(|column| (column, Vec::new(), least[column])).collect();
        Self { free, least, apart }
    }

    /// Every column free. The rounding bounds those that vary, so that none of `k` components sits on a repeated value.
    pub fn under_ridge(summary: &Summary, k: usize) -> Self {
        let least = |column: &ColumnSummary| if k > 1 { least_variance(column.rounding) } else { 0.0 };
        let least = summary.columns.iter().map(|column| least(column).max(smallest_variance(summary)));
        Self { least: least.collect(), ..Self::plain(summary.columns.len()) }
    }

    /// The bound on the free columns.
    pub fn bound(&self, epsilon: f64) -> Bound {
        Bound {
            variances: self.free.iter().map(|&column| self.least[column]).collect(),
            numerical: numerical(epsilon),
        }
    }

    /// Sets apart each column that earlier ones determine to within rounding.
    ///
    /// Gram–Schmidt works on the rows, not on their covariance, which would square the rounding
    /// error and take distant groups for a dependence.
    pub fn find_dependent(&mut self, data: &Overview) {
        let (candidates, d) = (std::mem::take(&mut self.free), self.least.len());
        let complete = |row: &usize| {
            data.summary.missing() == 0 || candidates.iter().all(|&column| !data.cell(*row, column).is_nan())
        };
        let rows = spread_out(
            (0..data.sample_rows()).filter(complete).collect(),
            TESTED_ROWS.max(4 * d).max(TESTED_WORK / (d * d)),
        );
        let n = rows.len() as f64;
        // For each free column, its residual on the earlier ones, and that as a sum of columns.
        let mut basis: Vec<(Vec<f64>, Vec<f64>, f64)> = Vec::new();
        for &column in &candidates {
            let summary = &data.summary.columns[column];
            let mut residual: Vec<f64> =
                rows.iter().map(|&row| data.cell(row, column) - summary.mean).collect();
            let mean = simd::sum(&residual) / n;
            residual.iter_mut().for_each(|x| *x -= mean);
            let (total, mut slopes) = (simd::dot(&residual, &residual), vec![0.0; basis.len()]);
            for (direction, recipe, length) in basis.iter().filter(|basis| basis.2 > 0.0) {
                let slope = simd::dot(&residual, direction) / length;
                simd::map(&mut residual, direction, |x, along| x - slope * along);
                simd::map(&mut slopes, recipe, |sum, part| sum + slope * part);
            }
            let left = simd::dot(&residual, &residual);
            // The variance of the residual, if those of the columns were these and independent.
            let of_residual = |variance: &dyn Fn(usize) -> f64| {
                let others =
                    self.free.iter().zip(&slopes).map(|(&free, slope)| slope * slope * variance(free));
                variance(column) + others.sum::<f64>()
            };
            let of_rounding = of_residual(&|column| self.least[column]);
            let of_floats = of_residual(&|column| {
                let ColumnSummary { min, max, .. } = data.summary.columns[column];
                (FLOAT_ERRORS * data.summary.epsilon * min.abs().max(max.abs())).powi(2)
            });
            let noise =
                of_floats + if rows.len() >= ROWS_PER_COLUMN * candidates.len() { of_rounding } else { 0.0 };
            if rows.len() > candidates.len() + 1 && left <= n * noise && left < MOST_LEFT * total {
                let resolved = RESIDUAL_MARGIN * numerical(data.summary.epsilon) * summary.variance;
                self.apart.push((column, slopes, (of_rounding + of_floats).max(resolved)));
            } else {
                self.free.push(column);
                basis.push((residual, slopes.iter().map(|slope| -slope).chain([1.0]).collect(), left));
            }
        }
    }

    pub fn notices(&self) -> Vec<Notice> {
        let those = |constant: bool| {
            let columns: Vec<usize> = self
                .apart
                .iter()
                .filter(|apart| apart.1.is_empty() == constant)
                .map(|apart| apart.0)
                .collect();
            (!columns.is_empty()).then_some(columns)
        };
        let constant = those(true).map(|columns| Notice::Constant { columns });
        constant.into_iter().chain(those(false).map(|columns| Notice::Dependent { columns })).collect()
    }

    /// That of the box which holds the data. A constant column counts as 1 / the density of its value.
    pub fn volume(&self, columns: &[ColumnSummary]) -> f64 {
        let width = |(column, least): (&ColumnSummary, &f64)| {
            if column.is_constant() { (TAU * least).sqrt() } else { column.max - column.min }
        };
        columns.iter().zip(&self.least).map(width).product()
    }

    pub fn all_free(&self) -> bool {
        self.apart.is_empty()
    }

    /// The part of a matrix, or of a diagonal given as a column, that is about the free columns.
    pub fn restrict(&self, spread: DMatrix<f64>, full: bool) -> DMatrix<f64> {
        match (self.all_free(), full) {
            (true, _) => spread,
            (false, true) => spread.select_rows(&self.free).select_columns(&self.free),
            (false, false) => spread.select_rows(&self.free),
        }
    }

    /// The covariance of all columns, from that of the free ones: B Σ Bᵀ plus the residual variances.
    pub fn extend(&self, free: DMatrix<f64>, full: bool) -> DMatrix<f64> {
        if self.all_free() {
            return free;
        }
        let d = self.least.len();
        // B × a matrix with a row for each free column.
        let spread = |own: &DMatrix<f64>| {
            let mut all = DMatrix::zeros(d, own.ncols());
            for (all, own) in
                all.as_mut_slice().chunks_exact_mut(d).zip(own.as_slice().chunks(own.nrows().max(1)))
            {
                self.free.iter().zip(own).for_each(|(&column, &entry)| all[column] = entry);
                for (column, slopes, _) in &self.apart {
                    all[*column] = slopes.iter().zip(own).map(|(slope, entry)| slope * entry).sum();
                }
            }
            all
        };
        let mut all = if full { spread(&spread(&free).transpose()) } else { spread(&free) };
        self.apart
            .iter()
            .for_each(|&(column, _, variance)| all[(column, if full { column } else { 0 })] += variance);
        if full {
            all.fill_upper_triangle_with_lower_triangle();
        }
        all
    }
}

/// At most `most` of `rows`, evenly spaced.
pub fn spread_out(rows: Vec<usize>, most: usize) -> Vec<usize> {
    let step = rows.len().div_ceil(most).max(1);
    rows.into_iter().step_by(step).collect()
}
