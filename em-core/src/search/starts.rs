//! Starts: partitions of the rows, of varied kinds, and the mixture that each gives.

use std::sync::OnceLock;

use nalgebra::DMatrix;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::pockets::{outliers, pocket};
use crate::fit::{Problem, Run};
use crate::kmeans::{lloyd, random_centres, spread_centres};
use crate::random::Random;
use crate::{Cutoff, Dataset, Family, Mixture, Result, Rows, Source};

/// A way to partition the rows. More tries of one kind tend to fail alike, so the search varies it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// k-means++ and Lloyd's steps.
    KMeans,
    /// The same with many more steps, for groups that overlap.
    Settled,
    /// k-means on decorrelated coordinates, which sees across long thin groups.
    Whitened,
    /// Around random rows.
    RandomRows,
    /// k-means along one random direction of the decorrelated coordinates.
    Projected,
    /// At random, which lets EM itself find what differs.
    Shuffled,
    /// The nearest rows of one, which is likely to be an outlying one, against the rest.
    Pocket,
}

impl Kind {
    /// The kind of the search's start number `index`.
    pub fn cycle(index: usize) -> Self {
        use Kind::*;
        [KMeans, Whitened, RandomRows, Shuffled, Whitened, Projected, RandomRows, Shuffled][index % 8]
    }
}

/// Above this many coordinates, decorrelating them costs more than the start is worth.
const MOST_WHITENED: usize = 48;

/// Rows, with the coordinates in which they are partitioned.
pub(crate) struct Ground {
    pub data: Dataset,
    /// The weight of one observation.
    pub unit: f64,
    points: Dataset<f32>,
    whitened: OnceLock<Option<Dataset<f32>>>,
}

impl Ground {
    pub fn new<Fam: Family>(problem: &Problem<Fam>, data: Dataset, unit: f64) -> Result<Self> {
        let (mut row, mut coordinates, mut cells) = (Vec::new(), Vec::new(), Vec::new());
        for index in 0..data.n_rows() {
            row.clear();
            row.extend(data.row(index));
            coordinates.clear();
            problem.em.family.coordinates(&problem.survey.summary.columns, &row, &mut coordinates);
            cells.extend(
                coordinates
                    .iter()
                    .map(|&x| if x.is_finite() { x.clamp(-1e12, 1e12) as f32 } else { f32::NAN }),
            );
        }
        fill_with_means(&mut cells, coordinates.len());
        let points = weighted_like(&data, Rows::row_major(&cells, coordinates.len()))?;
        Ok(Self { data, unit, points, whitened: OnceLock::new() })
    }

    /// Some of the rows, with new weights and without labels.
    pub fn subset(&self, rows: &[(usize, f64)]) -> Self {
        Self {
            data: self.data.subset(rows),
            unit: self.unit,
            points: self.points.subset(rows),
            whitened: OnceLock::new(),
        }
    }

    /// A group below `k` for each row.
    pub fn partition(&self, kind: Kind, k: usize, random: &mut Random) -> Vec<usize> {
        // On a large job, moves mend what k-means misses for less than more steps would cost.
        let steps = ((1 << 31) / (self.points.n_rows() * self.points.n_columns() * k).max(1)).clamp(2, 10);
        let k_means = |points: &Dataset<f32>, random: &mut Random| {
            lloyd(points, &mut spread_centres(points, k, random), steps, 5e-3)
        };
        match kind {
            _ if k == 1 => vec![0; self.data.n_rows()],
            Kind::KMeans => k_means(&self.points, random),
            Kind::Settled => lloyd(&self.points, &mut spread_centres(&self.points, k, random), 30, 1e-4),
            Kind::Whitened => k_means(self.whitened(), random),
            Kind::RandomRows => lloyd(&self.points, &mut random_centres(&self.points, k, random), 0, 0.0),
            Kind::Projected => {
                k_means(project(self.whitened(), random).as_ref().unwrap_or(&self.points), random)
            }
            Kind::Pocket => pocket(self.whitened(), random),
            Kind::Shuffled => (0..self.data.n_rows()).map(|_| random.random_range(0..k)).collect(),
        }
    }

    /// Group 1 for the outlying rows, if there are several.
    pub fn outliers(&self) -> Option<Vec<usize>> {
        outliers(self.whitened())
    }

    fn whitened(&self) -> &Dataset<f32> {
        self.whitened.get_or_init(|| whiten(&self.points)).as_ref().unwrap_or(&self.points)
    }

    /// The likeliest component of each row.
    pub fn groups_of<C: crate::MixtureComponent>(&self, mixture: &Mixture<C>) -> Vec<usize> {
        let mut groups = Vec::new();
        mixture.scan(&self.data, 0..self.data.n_blocks(), |index, posterior| {
            groups.extend(
                posterior.top_two(mixture.k()).take(self.data.rows_of(index).len()).map(|two| two[0]),
            );
        });
        groups
    }

    /// `groups` renumbered to agree with the known labels as far as they can, and overruled by them.
    fn obey_labels(&self, groups: &[usize], k: usize) -> Dataset {
        let mut votes = std::collections::BTreeMap::new();
        for (row, &group) in groups.iter().enumerate() {
            if let Some(label) = self.data.label(row) {
                *votes.entry((group, label)).or_insert(0.0) -= self.data.weight(row);
            }
        }
        let names = super::pair_off(
            k,
            votes.into_iter().map(|((group, label), cost)| (cost, group, label)).collect(),
        );
        self.data.with_labels(|row| self.data.label(row).or(Some(names[groups[row]])))
    }
}

/// The rows' worth of the pooled statistics that each group of a start gets. It keeps a small group
/// from being singular and a probability from locking at 0.
const PSEUDO_ROWS: f64 = 0.1;

impl<Fam: Family> Problem<Fam> {
    /// The M-step of a partition of `ground` into `k` groups.
    pub(crate) fn estimate_groups(
        &self,
        ground: &Ground,
        groups: &[usize],
        k: usize,
    ) -> Result<Mixture<Fam::Component>> {
        let blank = self.blank(k);
        let mut statistics = ground.obey_labels(groups, k).pass(&blank, Cutoff::Rounding)?;
        let (width, extra) = (statistics.sums.len() / k, PSEUDO_ROWS * ground.unit);
        let share = extra / statistics.weight();
        for at in 0..width {
            let pooled: f64 = statistics.sums[at..].iter().step_by(width).sum();
            statistics.sums[at..].iter_mut().step_by(width).for_each(|sum| *sum += share * pooled);
        }
        statistics.counts.iter_mut().for_each(|count| *count += extra);
        self.add_noise(self.maximize(&blank, &statistics)?)
    }

    /// A run on `ground` from a partition of it.
    pub(crate) fn begin_from(
        &self,
        ground: &Ground,
        groups: &[usize],
        k: usize,
    ) -> Result<Run<Fam::Component>> {
        let mut run = self.begin(self.estimate_groups(ground, groups, k)?, &ground.data)?;
        run.passes += 1;
        Ok(run)
    }
}

/// `rows`, which are all finite, with the weights of `data` on a scale that suits `f32`.
fn weighted_like<F: crate::Real>(data: &Dataset<F>, rows: Rows<f32>) -> Result<Dataset<f32>> {
    let points = Dataset::new(rows)?;
    let Some(_) = data.weights_of(0) else { return Ok(points) };
    let largest = (0..data.n_rows()).map(|row| data.weight(row)).fold(0.0, f64::max);
    Ok(points.with_weights(|row| data.weight(row) / largest))
}

/// Puts each unknown coordinate at the mean of the known ones. Only a start sees these values.
fn fill_with_means(cells: &mut [f32], width: usize) {
    if !cells.iter().any(|x| x.is_nan()) {
        return;
    }
    for column in 0..width {
        let known = cells[column..].iter().step_by(width).filter(|x| !x.is_nan());
        let (sum, count) = known.fold((0.0, 0.0), |(sum, count), &x| (sum + f64::from(x), count + 1.0));
        let mean = (sum / f64::max(count, 1.0)) as f32;
        cells[column..].iter_mut().step_by(width).filter(|x| x.is_nan()).for_each(|x| *x = mean);
    }
}

fn as_matrix(points: &Dataset<f32>) -> DMatrix<f64> {
    DMatrix::from_fn(points.n_rows(), points.n_columns(), |row, column| points.cell(row, column))
}

fn from_matrix(like: &Dataset<f32>, matrix: DMatrix<f64>) -> Option<Dataset<f32>> {
    weighted_like(like, Rows::from(&matrix.cast::<f32>())).ok()
}

/// The points with the identity as their covariance.
fn whiten(points: &Dataset<f32>) -> Option<Dataset<f32>> {
    let d = points.n_columns();
    if !(2..=MOST_WHITENED.min(points.n_rows() / 3)).contains(&d) {
        return None;
    }
    let mut centred = as_matrix(points);
    centred.column_iter_mut().for_each(|mut column| column.add_scalar_mut(-column.mean()));
    let mut covariance = centred.transpose() * &centred / points.n_rows() as f64;
    covariance += DMatrix::identity(d, d) * (1e-7 * covariance.trace());
    from_matrix(points, centred * covariance.cholesky()?.l().try_inverse()?.transpose())
}

fn project(points: &Dataset<f32>, random: &mut Random) -> Option<Dataset<f32>> {
    let direction = DMatrix::from_fn(points.n_columns(), 1, |_, _| random.sample::<f64, _>(StandardNormal));
    from_matrix(points, as_matrix(points) * direction)
}
