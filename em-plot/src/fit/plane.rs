//! Two directions through the measurements.

use nalgebra::{DMatrix, DVector};

use super::subject::{Subject, greatest, within_reach};
use crate::draw::span;
use crate::{Axis, Point};

/// The most columns in a projection, whose cost is their cube.
const MOST_PROJECTED: usize = 256;

/// The radius of an ellipse, in standard deviations.
const RADIUS: f64 = 2.0;

#[derive(Clone)]
pub(super) struct Plane {
    pub x: Direction,
    pub y: Direction,
}

/// Σ weight × (cell − origin) over some columns.
#[derive(Clone)]
pub(super) struct Direction {
    terms: Vec<Term>,
    pub axis: Axis,
}

#[derive(Clone)]
struct Term {
    column: usize,
    weight: f64,
    origin: f64,
}

impl Direction {
    /// With an axis that holds the rows and the ellipses.
    fn new(subject: &Subject, label: String, terms: Vec<Term>) -> Self {
        let mut direction = Self { terms, axis: Axis::new("", 0.0, 1.0) };
        let shape = |&j: &usize| {
            (
                direction.of(|column| subject.mean(j, column)),
                direction.covariance(&direction, subject, j).sqrt(),
            )
        };
        let shapes: Vec<(f64, f64)> = subject.drawn.iter().map(shape).collect();
        let reach =
            |z: f64| shapes.iter().flat_map(move |(mean, spread)| [mean - z * spread, mean + z * spread]);
        let (data, rows) = (&subject.sample.data, subject.sample.picked.iter());
        let (low, high) =
            within_reach(rows.map(|&row| direction.of(|column| data.cell(row, column))), reach(3.0));
        // Rows with missing cells have no place yet, so leave room for them.
        let is_sparse = direction.terms.len() > 1
            && direction.columns().any(|column| subject.sample.columns[column].missing > 0);
        direction.axis = Axis::around(label, reach(if is_sparse { 3.0 } else { RADIUS }).chain([low, high]));
        direction
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.terms.iter().map(|term| term.column)
    }

    fn of(&self, cell: impl Fn(usize) -> f64) -> f64 {
        self.terms.iter().map(|term| term.weight * (cell(term.column) - term.origin)).sum()
    }

    fn covariance(&self, other: &Self, subject: &Subject, j: usize) -> f64 {
        let pairs = self.terms.iter().flat_map(|a| other.terms.iter().map(move |b| (a, b)));
        pairs.map(|(a, b)| a.weight * subject.covariance(j, a.column, b.column) * b.weight).sum()
    }
}

impl Plane {
    pub fn of_columns(subject: &Subject, x: usize, y: usize) -> Self {
        let along = |column: usize| {
            Direction::new(
                subject,
                subject.row[column].0.to_string(),
                vec![Term { column, weight: 1.0, origin: 0.0 }],
            )
        };
        Self { x: along(x), y: along(y) }
    }

    /// Fisher's discriminant directions: those in which the means differ most against the pooled
    /// covariance. Where the means do not differ, the covariances decide; failing that, the pooled one.
    pub fn of_greatest_difference(subject: &Subject) -> Self {
        let (summary, weights) = (&subject.sample.columns, subject.mixture.weights());
        let apart =
            |&column: &usize| subject.disagreement(|j| subject.mean(j, column)) / summary[column].variance;
        let chosen = greatest(MOST_PROJECTED, &subject.measured.iter().map(apart).collect::<Vec<_>>());
        let columns: Vec<usize> = chosen.into_iter().map(|at| subject.measured[at]).collect();
        let (d, terms) = (columns.len(), || subject.drawn.iter().map(|&j| (j, weights[j])));
        let total = terms().map(|term| term.1).sum::<f64>().max(f64::MIN_POSITIVE);
        let average =
            |value: &dyn Fn(usize) -> f64| terms().map(|(j, weight)| weight / total * value(j)).sum::<f64>();
        let origins: Vec<f64> = columns.iter().map(|&a| average(&|j| subject.mean(j, a))).collect();
        let units: Vec<f64> =
            columns.iter().map(|&a| average(&|j| subject.covariance(j, a, a)).sqrt().max(1e-150)).collect();
        let covariance = |j| {
            DMatrix::from_fn(d, d, |a, b| subject.covariance(j, columns[a], columns[b]) / units[a] / units[b])
        };
        let pooled =
            terms().fold(DMatrix::zeros(d, d), |sum, (j, weight)| sum + covariance(j) * (weight / total));

        // Directions with next to no variance are those of columns that others determine.
        let mut eigen = pooled.clone().symmetric_eigen();
        eigen.eigenvalues.apply(|value| *value = if *value > 1e-8 { value.sqrt().recip() } else { 0.0 });
        let whiten = eigen.recompose();
        let mut difference = &pooled * (1e-6 / d as f64);
        for (j, weight) in terms() {
            let mean =
                &whiten * DVector::from_fn(d, |a, _| (subject.mean(j, columns[a]) - origins[a]) / units[a]);
            difference += &mean * mean.transpose() * weight;
            if subject.drawn.len() <= 12 {
                let shape = &whiten * (covariance(j) - &pooled) * &whiten;
                difference += &shape * &shape * (weight / d as f64);
            }
        }
        let eigen = difference.symmetric_eigen();
        let mut order = greatest(2, eigen.eigenvalues.as_slice());
        order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        let along = |rank: usize| {
            let loadings = &whiten * eigen.eigenvectors.column(order[rank]);
            let chief = loadings.iamax();
            let term = |a: usize| Term {
                column: columns[a],
                weight: loadings[a] * loadings[chief].signum() / units[a],
                origin: origins[a],
            };
            let name = subject.row[columns[chief]].0;
            Direction::new(
                subject,
                format!("direction {}, led by {name}", rank + 1),
                (0..d).map(term).collect(),
            )
        };
        Self { x: along(0), y: along(1) }
    }

    /// The surroundings of component `j`, if it is a mere speck here.
    pub fn close_up(&self, subject: &Subject, j: usize) -> Option<Self> {
        let (xs, ys): (Vec<f64>, Vec<f64>) = self.ellipse(subject, j).into_iter().unzip();
        let near = |direction: &Direction, (low, high): (f64, f64)| {
            let is_speck = direction.axis.share(high) - direction.axis.share(low) < 0.05;
            let axis = Axis::new(&direction.axis.label, low - (high - low) / 2.0, high + (high - low) / 2.0);
            is_speck.then(|| Direction { axis, ..direction.clone() })
        };
        Some(Self { x: near(&self.x, span(xs))?, y: near(&self.y, span(ys))? })
    }

    pub fn is_projection(&self) -> bool {
        self.x.terms.len() > 1
    }

    pub fn place(&self, cell: impl Fn(usize) -> f64 + Copy) -> Point {
        (self.x.of(cell), self.y.of(cell))
    }

    /// The outline of component `j`: a circle, mapped by the Cholesky factor of its covariance here.
    pub fn ellipse(&self, subject: &Subject, j: usize) -> Vec<Point> {
        let (x, y) = self.place(|column| subject.mean(j, column));
        let across = self.x.covariance(&self.x, subject, j).sqrt();
        let lean = self.x.covariance(&self.y, subject, j) / across;
        let up = (self.y.covariance(&self.y, subject, j) - lean * lean).max(0.0).sqrt();
        let circle = (0..=72).map(|step| f64::from(5 * step).to_radians().sin_cos());
        circle.map(|(sin, cos)| (x + RADIUS * across * cos, y + RADIUS * (lean * cos + up * sin))).collect()
    }
}
