//! The bound under every covariance: Σ − diag(h²/2π) is positive semidefinite, where h is each
//! column's rounding. At the bound a cell's density is 1/h, as if it had probability 1, so the
//! likelihood is bounded. Nothing is added to a covariance that lies above it.

use nalgebra::DMatrix;

use crate::factor::{cholesky, invert_lower, principal_axes};

/// A scatter or covariance: a square matrix, or its diagonal as a column.
pub type Spread = DMatrix<f64>;

/// A covariance within this ratio of the bound is at it. That covers its rounding error at [`numerical`].
pub const TOUCHING: f64 = 1.001;

/// The bound that a matrix's precision sets moves by this ratio, so that it stays put while EM runs.
const NOTCH: f64 = 4.0;

/// The share of a column's variance below which its conditional variance is mostly rounding error.
pub fn numerical(epsilon: f64) -> f64 {
    epsilon.cbrt().powi(2)
}

#[derive(Clone, Debug)]
pub struct Bound {
    /// The diagonal of the bound.
    pub variances: Vec<f64>,
    /// [`numerical`] of the working precision.
    pub numerical: f64,
}

impl Bound {
    /// The bound under one column of `spread`. On finely rounded data it is raised to what a matrix can resolve.
    pub fn under(&self, spread: &Spread, column: usize) -> f64 {
        self.under_variance(if spread.is_square() { spread[(column, column)] } else { 0.0 }, column)
    }

    /// The bound under what other columns, or factors, leave of a column's `variance`.
    pub fn under_variance(&self, variance: f64, column: usize) -> f64 {
        let resolved = self.numerical * variance;
        if resolved <= self.variances[column] {
            return self.variances[column];
        }
        self.variances[column].max(NOTCH.powf(resolved.log(NOTCH).floor()))
    }

    /// `spread` + `times` the bound.
    fn added(&self, spread: &Spread, times: f64) -> Spread {
        let mut sum = spread.clone();
        for i in 0..spread.nrows() {
            sum[(i, i.min(spread.ncols() - 1))] += times * self.under(spread, i);
        }
        sum
    }

    /// Whether `spread` lies above the bound and does not touch it.
    pub fn is_cleared_by(&self, spread: &Spread) -> bool {
        let excess = self.added(spread, -TOUCHING);
        if excess.is_square() { cholesky(excess).is_some() } else { excess.iter().all(|&x| x > 0.0) }
    }

    /// The likeliest covariance within the bound, for rows whose covariance is `spread`.
    pub fn raise(&self, spread: Spread) -> Option<Spread> {
        if self.is_cleared_by(&spread) { Some(spread) } else { Some(self.beside(&spread)?.raised(1.0)) }
    }

    /// `spread` and the bound along axes on which both are diagonal. `None` if it is far from positive.
    pub fn beside(&self, spread: &Spread) -> Option<Pencil> {
        let d = spread.nrows();
        if spread.ncols() == 1 {
            return Some(Pencil {
                axes: None,
                ln_scale: 0.0,
                own: spread.data.as_vec().clone(),
                bound: self.variances.clone(),
            });
        }
        // With L Lᵀ their sum, the eigenvalues of L⁻¹ B L⁻ᵀ are the bound's shares, from 0 to 1. Those
        // that matter are the large ones, which stay accurate however the columns' scales differ.
        let root = cholesky(self.added(spread, 1.0))?;
        let (ln_scale, mut half) = ((0..d).map(|i| 2.0 * root[(i, i)].ln()).sum(), invert_lower(&root));
        for (i, mut column) in half.column_iter_mut().enumerate() {
            column *= self.under(spread, i).sqrt();
        }
        let (axes, shares) = principal_axes(&half * half.transpose())?;
        let bound: Vec<f64> = shares.iter().map(|share| share.max(f64::EPSILON.powi(2))).collect();
        Some(Pencil {
            axes: Some(root * axes),
            ln_scale,
            own: bound.iter().map(|share| 1.0 - share).collect(),
            bound,
        })
    }

    /// The largest variance that the bound has along the i-th of any of these `axes`, for each i.
    pub fn along(&self, axes: &[Spread]) -> Self {
        let variance = |axes: &Spread, i: usize| {
            axes.column(i).iter().zip(&self.variances).map(|(x, b)| x * x * b).sum()
        };
        let largest = |i: usize| axes.iter().map(|axes| variance(axes, i)).fold(0.0, f64::max);
        Self { variances: (0..self.variances.len()).map(largest).collect(), ..*self }
    }
}

/// A covariance A diag(own) Aᵀ and the bound A diag(bound) Aᵀ.
pub struct Pencil {
    /// A, unless it is the identity.
    axes: Option<Spread>,
    /// ln |A Aᵀ|.
    ln_scale: f64,
    own: Vec<f64>,
    bound: Vec<f64>,
}

/// A variance of 0 counts as this share of the bound, so that any volume can be reached by scaling it.
const LEAST_RATIO: f64 = 1e-9;

impl Pencil {
    /// The covariance × `factor`, raised to the bound along each axis.
    pub fn raised(&self, factor: f64) -> Spread {
        let variances = self
            .own
            .iter()
            .zip(&self.bound)
            .map(|(own, bound)| (factor * own.max(LEAST_RATIO * bound)).max(*bound));
        let variances = Spread::from_iterator(self.own.len(), 1, variances);
        self.axes.as_ref().map_or_else(|| variances.clone(), |axes| along(axes, &variances))
    }

    /// For m from 0 to d, ln of the determinant when the m widest axes, for their bound, are not raised
    /// and the rest are at it. That of [`raised`](Self::raised) is the largest of these + m ln factor.
    pub fn ln_determinants(&self) -> Vec<f64> {
        let mut ratios: Vec<f64> =
            self.own.iter().zip(&self.bound).map(|(own, bound)| (own / bound).max(LEAST_RATIO)).collect();
        ratios.sort_by(|a, b| b.total_cmp(a));
        let mut totals = vec![self.ln_scale + self.bound.iter().map(|bound| bound.ln()).sum::<f64>()];
        for (m, ratio) in ratios.into_iter().enumerate() {
            totals.push(totals[m] + ratio.ln());
        }
        totals
    }
}

/// D diag(variances) Dᵀ.
pub fn along(axes: &Spread, variances: &Spread) -> Spread {
    let d = axes.nrows();
    let mut matrix = axes * Spread::from_fn(d, d, |i, j| variances[i] * axes[(j, i)]);
    matrix.fill_upper_triangle_with_lower_triangle();
    matrix
}
