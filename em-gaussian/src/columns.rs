//! What the data's columns can support: their resolution, and which of them carry no information.

use std::f64::consts::TAU;

use em_core::{Notice, Overview, simd};
use nalgebra::DMatrix;

/// The variance of a constant column, at which its density is 1.
pub const CONSTANT_VARIANCE: f64 = 1.0 / TAU;

/// The columns of the data, sorted into those that are fitted and those that are set apart.
#[derive(Clone, Debug)]
pub struct Columns {
    /// The columns that the covariance structure applies to.
    pub free: Vec<usize>,
    /// For each column, the smallest gap h between its values.
    pub resolution: Vec<f64>,
    /// For each column, the variance h²/12 of its rounding; 0 for one with two values or so.
    pub rounding: Vec<f64>,
    /// Each column that is constant or determined by free ones, with its slopes on those and the
    /// variance that every component gives its residual.
    apart: Vec<(usize, Vec<f64>, f64)>,
}

impl Columns {
    /// Every column free and exact.
    pub fn plain(d: usize) -> Self {
        Self { free: (0..d).collect(), resolution: vec![0.0; d], rounding: vec![0.0; d], apart: Vec::new() }
    }

    /// Measures the columns and sets the constant ones apart.
    pub fn new(data: &Overview) -> Self {
        let columns = &data.summary.columns;
        let resolution: Vec<f64> = (0..columns.len()).map(|column| resolution(data, column)).collect();
        let rounding = resolution
            .iter()
            .zip(columns)
            .map(|(h, column)| if column.variance > 0.26 * h * h { h * h / 12.0 } else { 0.0 });
        let (constant, free): (Vec<_>, _) =
            (0..columns.len()).partition(|&column| columns[column].is_constant());
        let apart = constant.into_iter().map(|column| (column, Vec::new(), CONSTANT_VARIANCE)).collect();
        Self { free, rounding: rounding.collect(), resolution, apart }
    }

    /// Sets apart each column that earlier ones determine to within rounding.
    ///
    /// Gram–Schmidt works on the rows, not on their covariance, which would square the rounding
    /// error and take distant groups for a dependence.
    pub fn find_dependent(&mut self, data: &Overview) {
        let (candidates, d) = (std::mem::take(&mut self.free), self.resolution.len());
        let complete = |row: &usize| {
            data.summary.missing() == 0 || candidates.iter().all(|&column| !data.cell(*row, column).is_nan())
        };
        let rows = spread_out(
            (0..data.sample_rows()).filter(complete).collect(),
            2048.max(4 * d).max(4_000_000 / (d * d)),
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
            let noise = |column: usize| {
                let summary = &data.summary.columns[column];
                let of_floats =
                    (8.0 * data.summary.epsilon * summary.min.abs().max(summary.max.abs())).powi(2);
                of_floats
                    + if rows.len() >= 10 * candidates.len() { 2.0 * self.rounding[column] } else { 0.0 }
            };
            let noise = noise(column)
                + self
                    .free
                    .iter()
                    .zip(&slopes)
                    .map(|(&free, slope)| slope * slope * noise(free))
                    .sum::<f64>();
            if rows.len() > candidates.len() + 1 && left <= n * noise && left < 1e-3 * total {
                // Wide enough that the residuals do not matter, and that Σ keeps it through rounding.
                let least = crate::floor::numerical(data.summary.epsilon) * 30.0 * summary.variance;
                self.apart.push((
                    column,
                    slopes,
                    (self.resolution[column].powi(2) / TAU).max(100.0 * left / n).max(least),
                ));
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
        let mut slopes = DMatrix::zeros(self.resolution.len(), self.free.len());
        self.free.iter().enumerate().for_each(|(at, &column)| slopes[(column, at)] = 1.0);
        for (column, own, _) in &self.apart {
            own.iter().enumerate().for_each(|(at, &slope)| slopes[(*column, at)] = slope);
        }
        let mut all = if full { &slopes * free * slopes.transpose() } else { slopes * free };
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
fn spread_out(rows: Vec<usize>, most: usize) -> Vec<usize> {
    let step = rows.len().div_ceil(most).max(1);
    rows.into_iter().step_by(step).collect()
}

/// The smallest gap between a column's values that is not an error of floating point.
fn resolution(data: &Overview, column: usize) -> f64 {
    let summary = &data.summary.columns[column];
    let sampled = (0..data.sample_rows())
        .step_by(data.sample_rows().div_ceil(2048).max(1))
        .map(|row| data.cell(row, column));
    let mut values: Vec<f64> = sampled.filter(|x| !x.is_nan()).chain([summary.min, summary.max]).collect();
    values.sort_unstable_by(f64::total_cmp);
    let gaps = values.windows(2).filter(|pair| pair[1] - pair[0] > 4.0 * f64::EPSILON * pair[1].abs());
    gaps.map(|pair| pair[1] - pair[0]).fold(summary.max - summary.min, f64::min)
}
