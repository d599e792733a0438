//! Starts: partitions of the rows, of varied kinds, and the mixture that each gives.

use std::collections::BTreeMap;

use nalgebra::DMatrix;
use rand::RngExt;

use crate::component::{modelled_columns, one_of_each_kind};
use crate::data::parallel::blocks_per_task;
use crate::driver::{Driver, Run};
use crate::erased::in_parallel;
use crate::kmeans::{distances_to, lloyd, random_centres, spread_centres};
use crate::linear::Curvature;
use crate::matching::pair_off;
use crate::random::Random;
use crate::{
    BLOCK_ROWS, Cutoff, Dataset, Family, Mixture, MixtureComponent, Problem, Real, Result, Rows, Source,
    Statistics, simd,
};

/// A way to partition the rows. For a regression on few predictors, the second and the third both give the last
/// group the rows that are nearest to a line through random ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seeding {
    /// k-means++ and Lloyd's steps.
    KMeans,
    /// k-means on decorrelated coordinates, which sees across long thin groups. On a line, where that would be
    /// k-means again, the last group lies within the others: it is the rows nearest to a random one.
    Whitened,
    /// Around random rows.
    RandomRows,
    /// At random, which lets EM itself find what differs.
    Shuffled,
}

/// Lloyd's steps stop at this relative gain, or within these multiply-adds and this range of steps:
/// moves mend what k-means misses for less than more steps would cost.
const LLOYD_GAIN: f64 = 5e-3;
const LLOYD_WORK: usize = 1 << 31;
const LLOYD_STEPS: [usize; 2] = [2, 10];

/// Coordinates are clipped to this, so that their squares stay in `f32`.
const FARTHEST: f64 = 1e12;

/// Above this many coordinates, decorrelating them costs more than the start is worth.
const MOST_WHITENED: usize = 48;
/// Decorrelating takes so many rows for each coordinate, and ignores what `f32` rounds off.
const WHITENED_ROWS: usize = 3;
const WHITENING_RIDGE: f64 = f32::EPSILON as f64;

/// The most coordinates in which random rows are likely to be of one regression, and the lines through such rows
/// of which the thinnest is taken.
const MOST_LINEAR: usize = 4;
const LINES: usize = 6;

/// The rows' worth of the pooled statistics that each group of a start gets. It keeps a small group
/// from being singular and a probability from locking at 0.
pub(super) const PSEUDO_ROWS: f64 = 0.1;

/// Rows, with the coordinates in which they are partitioned.
#[derive(Clone)]
pub(crate) struct Points {
    pub data: Dataset,
    /// The observations that a row stands for, at the least.
    pub thinning: f64,
    coordinates: Dataset<f32>,
    /// Whether the first coordinate is a response, and the others are a few predictors.
    has_lines: bool,
}

impl Points {
    pub fn new<Fam: Family>(problem: &Problem<Fam>, data: Dataset, thinning: f64) -> Result<Self> {
        let narrow = |x: f64| if x.is_finite() { x.clamp(-FARTHEST, FARTHEST) as f32 } else { f32::NAN };
        let Problem { em, summary, .. } = problem;
        let (columns, mut first) = (&summary.columns[..problem.broad().n_columns()], Vec::new());
        em.family.coordinates(columns, &Vec::from_iter(data.row(0).take(columns.len())), &mut first);
        let (width, step) =
            (first.len(), blocks_per_task(64 * data.n_columns()).min(data.n_blocks().div_ceil(2)));
        let mut cells = vec![0.0; data.n_rows() * width];
        in_parallel(
            (0..).step_by(step).zip(cells.chunks_mut((step * BLOCK_ROWS * width).max(1))),
            |(first, cells)| {
                let (mut rows, mut coordinates) = (Vec::new(), Vec::new());
                for (index, cells) in (first..).zip(cells.chunks_mut(BLOCK_ROWS * width)) {
                    data.copy_rows(index, &mut rows);
                    for (row, cells) in rows.chunks_exact(data.n_columns()).zip(cells.chunks_exact_mut(width))
                    {
                        coordinates.clear();
                        em.family.coordinates(columns, &row[..columns.len()], &mut coordinates);
                        simd::map(cells, &coordinates, |_, x| narrow(x));
                    }
                }
            },
        );
        fill_with_means(&mut cells, width);
        let coordinates = weighted_like(&data, Rows::row_major(&cells, width))?;
        let has_lines = (2..=MOST_LINEAR).contains(&width)
            && modelled_columns(problem.broad()).len() == 1
            && columns.len() > 1;
        Ok(Self { data, thinning, coordinates, has_lines })
    }

    /// Some of the rows, with new weights and without labels.
    pub fn subset(&self, rows: &[(usize, f64)]) -> Self {
        Self { data: self.data.subset(rows), coordinates: self.coordinates.subset(rows), ..*self }
    }

    /// A group below `k` for each row.
    pub fn partition(&self, kind: Seeding, k: usize, random: &mut Random) -> Vec<usize> {
        let (own, n) = (&self.coordinates, self.data.n_rows());
        let steps = (LLOYD_WORK / (n * own.n_columns() * k).max(1)).clamp(LLOYD_STEPS[0], LLOYD_STEPS[1]);
        let mut k_means = |points: &Dataset<f32>, k: usize| {
            lloyd(points, &mut spread_centres(points, k, random), steps, LLOYD_GAIN)
        };
        match kind {
            _ if k == 1 => vec![0; n],
            Seeding::KMeans => k_means(own, k),
            Seeding::Whitened | Seeding::RandomRows
                if self.has_lines || (kind, own.n_columns()) == (Seeding::Whitened, 1) =>
            {
                let mut groups = k_means(own, k - 1);
                let (centre, size) = (random.random_range(0..n), random.random_range(n / k / 4..=n / k));
                let within =
                    if self.has_lines { self.along_a_line(size, random) } else { self.nearest(centre, size) };
                within.into_iter().for_each(|row| groups[row] = k - 1);
                groups
            }
            Seeding::Whitened => k_means(whiten(own).as_ref().unwrap_or(own), k),
            Seeding::RandomRows => lloyd(own, &mut random_centres(own, k, random), 0, 0.0),
            Seeding::Shuffled => (0..n).map(|_| random.random_range(0..k)).collect(),
        }
    }

    /// The estimate from a partition into `k` groups.
    pub fn estimate<Fam: Family>(
        &self,
        problem: &Problem<Fam>,
        groups: &[usize],
        k: usize,
    ) -> Result<Mixture<Fam::Component>> {
        let by_group = problem.mixing.has_groups().then(|| by_group(groups, &self.data)).transpose()?;
        let (mut mixture, mut rows) =
            (problem.blank(k), self.obey_labels(by_group.as_deref().unwrap_or(groups), k));
        if problem.has_kinds() {
            rows = without_impossible_labels(&rows, &mixture);
        }
        for _ in 0..mixture.n_steps() {
            let mut statistics = rows.pass(&mixture, Cutoff::Rounding)?;
            add_pseudo_rows(&mut statistics, &mixture.components, PSEUDO_ROWS * self.thinning);
            mixture = problem.m_step(&mixture, &statistics)?;
        }
        problem.mixing.adopt(mixture)
    }

    /// A run from a partition, by a driver on these rows.
    pub fn begin<Fam: Family>(&self, driver: &Driver<Fam>, groups: &[usize]) -> Result<Run<Fam::Component>> {
        driver.add_passes(driver.problem.broad().n_steps());
        driver.begin(self.estimate(driver.problem, groups, driver.problem.em.k)?)
    }

    /// So many rows that are nearest to one.
    pub fn nearest(&self, row: usize, count: usize) -> Vec<usize> {
        let centre: Vec<f32> = self.coordinates.row(row).map(|x| x as f32).collect();
        lowest(&distances_to(&self.coordinates, &centre), count)
    }

    /// So many rows that are nearest to a line through random ones: of a few lines, that which they hug most.
    fn along_a_line(&self, count: usize, random: &mut Random) -> Vec<usize> {
        let (own, d) = (&self.coordinates, self.coordinates.n_columns());
        let band = |_| {
            let rows: Vec<usize> = (0..d).map(|_| random.random_range(0..own.n_rows())).collect();
            // The intercept takes the place of the response.
            let term = |row: usize, at: usize| if at == 0 { 1.0 } else { own.cell(row, at) };
            let curvature =
                Curvature::new(d, |a, b| rows.iter().map(|&row| term(row, a) * term(row, b)).sum());
            let moment = |at: usize| rows.iter().map(|&row| term(row, at) * own.cell(row, 0)).sum();
            let line = curvature.solve((0..d).map(moment).collect());
            let mut gaps = Vec::new();
            for (index, block) in own.blocks().enumerate() {
                let first = gaps.len();
                gaps.extend(
                    block.column(0)[..own.rows_of(index).len()].iter().map(|&y| f64::from(y) - line[0]),
                );
                for (x, &slope) in block.columns().zip(&line).skip(1) {
                    simd::map(&mut gaps[first..], x, |gap, x| gap - slope * f64::from(x));
                }
            }
            gaps.iter_mut().for_each(|gap| *gap = gap.abs());
            let rows = lowest(&gaps, count);
            (gaps[rows[rows.len() - 1]], rows)
        };
        (0..LINES).map(band).min_by(|a, b| a.0.total_cmp(&b.0)).map_or_else(Vec::new, |band| band.1)
    }

    /// The mean coordinates of some rows with their weights.
    pub fn centre(&self, rows: &[(usize, f64)]) -> Vec<f64> {
        let total: f64 = rows.iter().map(|row| row.1).sum();
        let mut centre = vec![0.0; self.coordinates.n_columns()];
        for &(row, weight) in rows {
            centre.iter_mut().zip(self.coordinates.row(row)).for_each(|(sum, x)| *sum += weight / total * x);
        }
        centre
    }

    /// `groups` renumbered to agree with the known labels as far as they can, and overruled by them.
    fn obey_labels(&self, groups: &[usize], k: usize) -> Dataset {
        let mut votes = BTreeMap::new();
        for (row, &group) in groups.iter().enumerate() {
            if let Some(label) = self.data.label(row) {
                *votes.entry((group, label)).or_insert(0.0) -= self.data.weight(row);
            }
        }
        let names =
            pair_off(k, votes.into_iter().map(|((group, label), cost)| (cost, group, label)).collect());
        self.data.with_labels(|row| self.data.label(row).or(Some(names[groups[row]])))
    }
}

/// Whether two partitions differ only in the numbers of their groups.
pub(super) fn is_same_partition(first: &[usize], second: &[usize]) -> bool {
    let (mut forth, mut back) = (BTreeMap::new(), BTreeMap::new());
    first
        .iter()
        .zip(second)
        .all(|(a, b)| *forth.entry(a).or_insert(b) == b && *back.entry(b).or_insert(a) == a)
}

/// A `partition` of the rows in which each group follows its last row.
fn by_group(partition: &[usize], data: &Dataset) -> Result<Vec<usize>> {
    let groups = data.groups()?;
    let mut parts = vec![0; groups.count()];
    groups.of_rows.iter().zip(partition).for_each(|(&group, &part)| parts[group] = part);
    Ok(groups.of_rows.iter().map(|&group| parts[group]).collect())
}

/// Gives each of `components` so many more `rows`, which have the average statistics of its kind.
fn add_pseudo_rows<C: MixtureComponent>(statistics: &mut Statistics, components: &[C], rows: f64) {
    let width = statistics.sums.len() / components.len();
    for kind in one_of_each_kind(components) {
        let places: Vec<usize> =
            (0..components.len()).filter(|&j| components[j].is_same_kind(kind)).collect();
        let share = rows / places.iter().map(|&j| statistics.counts[j]).sum::<f64>();
        for at in 0..kind.n_statistics() {
            let pooled: f64 = places.iter().map(|j| statistics.sums[j * width + at]).sum();
            places.iter().for_each(|j| statistics.sums[j * width + at] += share * pooled);
        }
    }
    statistics.counts.iter_mut().for_each(|count| *count += rows);
}

/// `rows`, with no label on any that its component of `mixture` does not allow.
fn without_impossible_labels<C: MixtureComponent>(rows: &Dataset, mixture: &Mixture<C>) -> Dataset {
    let mut is_allowed = Vec::new();
    mixture.scan(rows, 0..rows.n_blocks(), |index, posterior| {
        posterior.find_top();
        is_allowed.extend(posterior.top[..rows.rows_of(index).len()].iter().map(|top| top.is_finite()));
    });
    rows.with_labels(|row| rows.label(row).filter(|_| is_allowed[row]))
}

/// `rows`, which are all finite, with the weights of `data` on a scale that suits `f32`.
fn weighted_like<F: Real>(data: &Dataset<F>, rows: Rows<f32>) -> Result<Dataset<f32>> {
    let points = Dataset::new(rows)?;
    let Some(_) = data.weights_of(0) else { return Ok(points) };
    let largest = (0..data.n_rows()).map(|row| data.weight(row)).fold(0.0, f64::max);
    Ok(points.with_weights(|row| data.weight(row) / largest))
}

/// Puts each unknown coordinate at the mean of the known ones. Only a start sees these values.
fn fill_with_means(cells: &mut [f32], width: usize) {
    if !simd::sum(cells).is_nan() {
        return;
    }
    for column in 0..width {
        let known = cells[column..].iter().step_by(width).filter(|x| !x.is_nan());
        let (sum, count) = known.fold((0.0, 0.0), |(sum, count), &x| (sum + f64::from(x), count + 1.0));
        let mean = (sum / f64::max(count, 1.0)) as f32;
        cells[column..].iter_mut().step_by(width).filter(|x| x.is_nan()).for_each(|x| *x = mean);
    }
}

/// The places of the lowest `values`, the highest of them last: `count`, but at least one and at most half.
pub(super) fn lowest<F: Real>(values: &[F], count: usize) -> Vec<usize> {
    let (mut places, count): (Vec<usize>, _) =
        ((0..values.len()).collect(), count.min(values.len() / 2).max(1));
    places.select_nth_unstable_by(count - 1, |&a, &b| values[a].wide().total_cmp(&values[b].wide()));
    places.truncate(count);
    places
}

/// The points with the identity as their covariance.
fn whiten(points: &Dataset<f32>) -> Option<Dataset<f32>> {
    let d = points.n_columns();
    if !(2..=MOST_WHITENED.min(points.n_rows() / WHITENED_ROWS)).contains(&d) {
        return None;
    }
    let mut centred = DMatrix::from_fn(points.n_rows(), d, |row, column| points.cell(row, column));
    centred.column_iter_mut().for_each(|mut column| column.add_scalar_mut(-column.mean()));
    let mut covariance = centred.transpose() * &centred / points.n_rows() as f64;
    covariance += DMatrix::identity(d, d) * (WHITENING_RIDGE * covariance.trace());
    let whitened = centred * covariance.cholesky()?.l().try_inverse()?.transpose();
    weighted_like(points, Rows::from(&whitened.cast::<f32>())).ok()
}
