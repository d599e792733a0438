//! Newton's equations, of which some may be undetermined.

use super::entry;
use crate::simd::dot;

/// A term is determined if those before it leave this share of its curvature, which is far above rounding.
const LEAST_SHARE: f64 = 1e-11;

/// The Cholesky factor of a curvature H. A term that has none of its own, as a level has in a component that lacks
/// it, is passed over, and takes no step.
///
/// ```
/// use em_core::linear::Curvature;
///
/// let curvature = Curvature::of_triangle(2, &[4.0, 0.0, 0.0]);
/// assert_eq!(curvature.solve(vec![2.0, 7.0]), [0.5, 0.0]);
/// ```
#[derive(Clone, Debug)]
pub struct Curvature {
    /// The rows of the factor, each of which ends in 1 / its pivot, or in 0.
    rows: Vec<Vec<f64>>,
}

impl Curvature {
    /// The factor of so many `terms`, from each entry of the lower triangle.
    pub fn new(terms: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut rows: Vec<Vec<f64>> = Vec::with_capacity(terms);
        for a in 0..terms {
            let mut row = Vec::with_capacity(a + 1);
            for (b, above) in rows.iter().enumerate() {
                row.push((entry(a, b) - dot(&row, above)) * above[b]);
            }
            let pivot = entry(a, a) - dot(&row, &row);
            row.push(if pivot > LEAST_SHARE * entry(a, a).abs() { pivot.sqrt().recip() } else { 0.0 });
            rows.push(row);
        }
        Self { rows }
    }

    /// The factor of a lower `triangle`, row by row.
    pub fn of_triangle(terms: usize, triangle: &[f64]) -> Self {
        Self::new(terms, |a, b| entry(triangle, a, b))
    }

    /// Whether a term has curvature of its own.
    pub fn determines(&self, term: usize) -> bool {
        self.rows[term][term] > 0.0
    }

    /// Turns a `gradient` into standard deviations.
    pub fn whiten(&self, gradient: &mut [f64]) {
        for (at, row) in self.rows.iter().enumerate() {
            gradient[at] = (gradient[at] - dot(&gradient[..at], row)) * row[at];
        }
    }

    /// The step H⁻¹ × `gradient`.
    pub fn solve(&self, mut gradient: Vec<f64>) -> Vec<f64> {
        self.whiten(&mut gradient);
        for (at, row) in self.rows.iter().enumerate().rev() {
            gradient[at] *= row[at];
            let step = gradient[at];
            gradient[..at].iter_mut().zip(row).for_each(|(rest, factor)| *rest -= factor * step);
        }
        gradient
    }

    /// The diagonal of H⁻¹, which is infinite for a term that is not determined.
    pub fn variances(&self) -> Vec<f64> {
        let variance = |term: usize| {
            let mut unit: Vec<f64> = (0..self.rows.len()).map(|at| f64::from(at == term)).collect();
            self.whiten(&mut unit);
            if self.determines(term) { dot(&unit, &unit) } else { f64::INFINITY }
        };
        (0..self.rows.len()).map(variance).collect()
    }
}
