//! Missing cells. A row whose gaps hold their conditional means has the distance and the expected factors of its
//! observed cells, so the kernels serve it too. Only the determinant and the covariances need a correction.

use std::f64::consts::TAU;

use em_core::simd::{self, Scratch};
use em_core::{Block, MixtureComponent, Real};
use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

use super::Analyser;
use super::projected::Projected;
use super::sums::Sums;
use crate::normal::log_product;

/// What is known of the factors of a row that lacks some `columns`.
pub struct Gap<'a> {
    analyser: &'a Analyser,
    columns: &'a [usize],
    /// The rows of Λ for those columns, as columns.
    loadings: DMatrix<f64>,
    /// The root of M less the part of those columns: the precision of z.
    root: Cholesky<f64, Dyn>,
}

impl<'a> Gap<'a> {
    pub fn new(analyser: &'a Analyser, columns: &'a [usize]) -> Self {
        let (q, mut information) = (analyser.n_factors(), analyser.information.clone());
        let loadings =
            DMatrix::from_fn(q, columns.len(), |factor, at| analyser.loadings[(columns[at], factor)]);
        for (own, &column) in loadings.column_iter().zip(columns) {
            information.syger(-analyser.residual.precision[column], &own, &own, 1.0);
        }
        // No pivot is under 1, but for rounding.
        let root = Cholesky::new_with_substitute(information, 1.0).expect("the substitute has a root");
        Self { analyser, columns, loadings, root }
    }

    /// The expected factors, from the `evidence` Λᵀ Ψ⁻¹ t of the observed cells.
    pub fn factors(&self, mut evidence: DVector<f64>) -> DVector<f64> {
        self.root.solve_mut(&mut evidence);
        evidence
    }

    /// The mean of each missing column, given the expected `factors`.
    pub fn means(&self, factors: &DVector<f64>) -> impl Iterator<Item = f64> {
        let each = self.loadings.column_iter().zip(self.columns);
        each.map(|(loadings, &column)| self.analyser.mean()[column] + loadings.dot(factors))
    }

    /// Loadings that give the missing columns their conditional covariance.
    pub fn loadings(&self) -> DMatrix<f64> {
        self.root.l_dirty().solve_lower_triangular_unchecked(&self.loadings).transpose()
    }

    /// ln of the density of the observed cells, less that of the filled row.
    pub fn log_width(&self) -> f64 {
        let Analyser { residual, whitening, .. } = self.analyser;
        let ratios =
            (0..whitening.ncols()).map(|i| (self.root.l_dirty()[(i, i)] * whitening[(i, i)]).powi(-2));
        let variances = self.columns.iter().map(|&column| TAU / residual.precision[column]);
        0.5 * log_product(variances.chain(ratios))
    }

    /// Adds what the filled row lacks of the expected products. It has the doubt of a whole one.
    pub fn add_covariances(&self, weight: f64, sums: &mut Sums) {
        let covariance = self.root.inverse();
        let with_factors = &covariance * &self.loadings;
        for (at, &column) in self.columns.iter().enumerate() {
            let own = with_factors.column(at);
            sums.tz.row_mut(column).iter_mut().zip(&own).for_each(|(sum, own)| *sum += weight * own);
            sums.tt[column] +=
                weight * (own.dot(&self.loadings.column(at)) + self.analyser.noise().get(column, column));
        }
        sums.zz += (covariance - &self.analyser.doubt) * weight;
    }
}

impl Analyser {
    /// The cells of `rows` with conditional means in their gaps. It shows the gap of each row to `visit`.
    pub(super) fn fill<F: Real>(&self, rows: &Block<F>, mut visit: impl FnMut(usize, &Gap)) -> Scratch<F> {
        let (n, mut filled) = (rows.n_rows(), Scratch::new(rows.cells().len()));
        let mut missing = vec![Vec::new(); n];
        for (column, (out, cells)) in filled.chunks_exact_mut(n).zip(rows.columns()).enumerate() {
            let mean = F::of(self.mean()[column]);
            simd::map(out, cells, |_, x| if x.is_nan() { mean } else { x });
            missing.iter_mut().zip(cells).filter(|(_, x)| x.is_nan()).for_each(|(own, _)| own.push(column));
        }
        if !rows.has_missing() {
            return filled;
        }
        let projected = Projected::new(&[self], &rows.with_cells(&filled));
        for (row, columns) in missing.iter().enumerate().filter(|(_, columns)| !columns.is_empty()) {
            // The evidence is L u.
            let mut evidence = DVector::from_fn(self.n_factors(), |i, _| projected.u(0, i)[row].wide());
            self.whitening.solve_lower_triangular_unchecked_mut(&mut evidence);
            let gap = Gap::new(self, columns);
            for (&column, mean) in columns.iter().zip(gap.means(&gap.factors(evidence))) {
                filled[column * n + row] = F::of(mean);
            }
            visit(row, &gap);
        }
        filled
    }

    /// Λᵀ Ψ⁻¹ t, over the observed cells of `row`.
    pub(super) fn evidence(&self, row: &[f64]) -> DVector<f64> {
        let weighted = |j: usize, _| {
            if row[j].is_nan() { 0.0 } else { (row[j] - self.mean()[j]) * self.residual.precision[j] }
        };
        self.loadings.tr_mul(&DVector::from_fn(self.n_columns(), weighted))
    }
}
