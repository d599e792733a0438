//! A normal–inverse-Wishart prior, restricted to a structure. By default it is that of Fraley and Raftery (2007).

use em_core::Overview;
use nalgebra::{DMatrix, DVector};

use crate::structure::Part;
use crate::sums::Moments;
use crate::{Normal, Structure, columns::Columns};

/// The rows' worth of the column means that each component's mean gets.
const SHRINKAGE: f64 = 0.01;

/// What the prior adds to each component, on the free columns.
#[derive(Clone, Debug)]
pub struct Prior {
    pub mean: Vec<f64>,
    /// The rows' worth of that mean.
    pub shrinkage: f64,
    /// Added to the scatter.
    pub scale: DMatrix<f64>,
    /// Added to the count that divides it.
    pub rows: f64,
    pub full: bool,
}

impl Prior {
    /// With d + 2 degrees of freedom and a scale of the sample covariance / k^(2/d). Without
    /// correlations, or rows enough to estimate them, that is its diagonal.
    pub fn new(data: &Overview, columns: &Columns, structure: Structure, k: usize, full: bool) -> Self {
        let (summary, d, n) = (&data.summary.columns, columns.free.len(), data.summary.n());
        let unbiased = n / (n - 1.0).max(1.0);
        let variances = DMatrix::from_fn(d, 1, |i, _| summary[columns.free[i]].variance * unbiased);
        let mut scale = variances.clone();
        if full {
            let correlations = correlations(data, &columns.free).unwrap_or_else(|| DMatrix::identity(d, d));
            scale = DMatrix::from_fn(d, d, |i, j| {
                correlations[(i, j)] * variances[i].sqrt() * variances[j].sqrt()
            });
        }
        // Components that share their whole covariance share one prior on it.
        let shared = structure.volume == Part::Equal && structure.is_uniform();
        let sharers = if shared { k as f64 } else { 1.0 };
        Self {
            mean: summary.iter().map(|column| column.mean).collect(),
            shrinkage: SHRINKAGE,
            scale: scale / ((k as f64).powf(2.0 / d.max(1) as f64) * sharers),
            rows: (2 * d + 3) as f64 / sharers + 1.0,
            full,
        }
    }

    /// Turns `moments` of rows of this `mass` into those of the posterior mode. A fixed mean has no mass.
    pub fn update(&self, moments: &mut Moments, columns: &Columns, mass: Option<f64>) {
        let pull = mass.map_or(0.0, |mass| self.shrinkage / (mass + self.shrinkage));
        let offset = self.offset(&moments.mean, columns);
        let spread = if self.full {
            &offset * offset.transpose()
        } else {
            DMatrix::from_fn(offset.len(), 1, |i, _| offset[i].powi(2))
        };
        moments.scatter += &self.scale + spread * (self.shrinkage * (1.0 - pull));
        moments.mean.iter_mut().zip(&self.mean).for_each(|(mean, centre)| *mean += pull * (centre - *mean));
    }

    /// −½ (rows × ln|Σ| + tr(Σ⁻¹ scale) + shrinkage × the mean's squared distance from the centre).
    pub fn log_density(&self, normal: &Normal, columns: &Columns) -> f64 {
        let offset = self.offset(&normal.mean, columns);
        if !self.full {
            let term = |(i, &column): (usize, &usize)| {
                let variance = normal.covariance.get(column, column);
                self.rows * variance.ln() + (self.scale[i] + self.shrinkage * offset[i].powi(2)) / variance
            };
            return -0.5 * columns.free.iter().enumerate().map(term).sum::<f64>();
        }
        let spread = &self.scale + self.shrinkage * &offset * offset.transpose();
        if columns.all_free() && normal.covariance.is_full() {
            return -0.5 * (self.rows * normal.log_determinant() + normal.inverse().dot(&spread));
        }
        let Some(cholesky) = columns.restrict(normal.covariance.to_matrix(self.mean.len()), true).cholesky()
        else {
            return f64::NEG_INFINITY;
        };
        -0.5 * (self.rows * cholesky.ln_determinant() + cholesky.inverse().dot(&spread))
    }

    fn offset(&self, mean: &[f64], columns: &Columns) -> DVector<f64> {
        DVector::from_iterator(
            columns.free.len(),
            columns.free.iter().map(|&column| mean[column] - self.mean[column]),
        )
    }
}

/// The correlations of the sample, with missing cells at their column's mean, unless they are singular.
fn correlations(data: &Overview, columns: &[usize]) -> Option<DMatrix<f64>> {
    let mut rows = DMatrix::from_fn(data.sample_rows(), columns.len(), |row, i| {
        let offset = data.cell(row, columns[i]) - data.summary.columns[columns[i]].mean;
        if offset.is_nan() { 0.0 } else { offset * data.weight(row).sqrt() }
    });
    rows.column_iter_mut().for_each(|mut column| column.unscale_mut(column.norm()));
    let correlations = rows.transpose() * rows;
    let regular = correlations.clone().cholesky()?.l_dirty().diagonal().iter().all(|&root| root > 1e-6);
    regular.then_some(correlations)
}
