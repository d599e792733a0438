//! Greedy k-means++ and Lloyd's steps.

use std::ops::Range;

use rand::RngExt;

use crate::data::parallel::reduce;
use crate::error::check_k;
use crate::random::{Random, stream};
use crate::simd::{self, Select, Simd, SimdBase, SimdFloat, Vector, load, splat, store};
use crate::{BLOCK_ROWS, Block, Dataset, Error, Real, Result, Rows, for_tiles, vectorized};

/// The multiply-adds that seeding may take.
const SEEDING_WORK: usize = 1 << 30;

/// The result of [`kmeans`].
#[derive(Clone, Debug, PartialEq)]
pub struct KMeans {
    /// The centres.
    pub centres: Vec<Vec<f64>>,
    /// The nearest centre of each row.
    pub labels: Vec<usize>,
}

/// Partitions complete rows around `k` centres in their own units: EM with hard borders.
///
/// ```
/// let groups = em_core::kmeans(&[1.0, 2.0, 11.0, 12.0], 2, 0)?;
/// assert_eq!(groups.centres[groups.labels[0]], [1.5]);
/// # Ok::<(), em_core::Error>(())
/// ```
pub fn kmeans<'a, F: Real>(rows: impl Into<Rows<'a, F>>, k: usize, seed: u64) -> Result<KMeans> {
    check_k(k)?;
    let rows = rows.into();
    let points = Dataset::new(rows)?;
    if rows.weights.is_some_and(|weights| weights.contains(&0.0))
        || points.blocks().any(|block| block.has_missing())
    {
        return Err(Error::unsupported(
            "k-means takes no missing cells or weights of 0",
            "leave out those rows",
        ));
    }
    let distinct = crate::data::Summary::of(&points, k).distinct_rows();
    if distinct < k {
        return Err(Error::TooFewDistinctRows { distinct, k });
    }
    let mut centres = spread_centres(&points, k, &mut stream(seed, 0));
    let labels = lloyd(&points, &mut centres, 300, 0.0);
    let centres = centres.chunks(points.n_columns()).map(|centre| centre.iter().map(|x| x.wide()).collect());
    Ok(KMeans { centres: centres.collect(), labels })
}

/// Centres at rows drawn by weight.
pub(crate) fn random_centres<F: Real>(points: &Dataset<F>, k: usize, random: &mut Random) -> Vec<F> {
    let mut chances: Vec<F> = (0..points.n_rows()).map(|row| F::of(points.weight(row))).collect();
    let mut next = |_| {
        let row = draw(&chances, simd::sum(&chances), random);
        chances[row] = F::zero();
        points.row(row).map(F::of)
    };
    (0..k).flat_map(&mut next).collect()
}

/// k-means++: each centre is the best of a few rows drawn by weight × squared distance to the others.
pub(crate) fn spread_centres<F: Real>(points: &Dataset<F>, k: usize, random: &mut Random) -> Vec<F> {
    let tries = 2 + (k as f64).ln() as usize;
    // Seeding reads the rows k × tries times, so a large job seeds on a random part of them.
    let enough = (SEEDING_WORK / (k * tries * points.n_columns())).max(16 * k);
    if points.n_rows() > 2 * enough {
        let part = (0..points.n_rows()).filter(|_| random.random_range(0..points.n_rows()) < enough);
        let part = points.subset(&part.map(|row| (row, points.weight(row))).collect::<Vec<_>>());
        return spread_centres(&part, k, random);
    }
    let mut centres = random_centres(points, 1, random);
    let mut costs = costs_with(points, &centres, None);
    for _ in 1..k {
        let total = simd::sum(&costs);
        let candidates: Vec<F> =
            (0..tries).flat_map(|_| points.row(draw(&costs, total, random)).map(F::of)).collect();
        let piece = |blocks: Range<usize>| {
            let mut totals = vec![0.0; tries];
            for index in blocks {
                for (total, candidate) in totals.iter_mut().zip(candidates.chunks(points.n_columns())) {
                    *total += simd::sum(
                        &block_costs(points, index, candidate, Some(&costs))[..points.rows_of(index).len()],
                    );
                }
            }
            totals
        };
        let totals = reduce(points.n_blocks(), tries * (points.n_columns() + 4), &piece, &add);
        let best = (0..tries).min_by(|&a, &b| totals[a].total_cmp(&totals[b])).unwrap_or_default();
        let centre = &candidates[best * points.n_columns()..][..points.n_columns()];
        costs = costs_with(points, centre, Some(&costs));
        centres.extend(centre);
    }
    centres
}

/// Each row's squared distance from `centre`.
pub(crate) fn distances_to<F: Real>(points: &Dataset<F>, centre: &[F]) -> Vec<F> {
    let mut distances = Vec::with_capacity(points.n_rows());
    for (index, block) in points.blocks().enumerate() {
        distances.extend_from_slice(&nearest(&block, centre)[1][..points.rows_of(index).len()]);
    }
    distances
}

/// Moves `centres` for up to `steps` steps, or until one gains under `tolerance` of the total
/// squared distance. Returns each row's nearest centre.
pub(crate) fn lloyd<F: Real>(
    points: &Dataset<F>,
    centres: &mut [F],
    steps: usize,
    tolerance: f64,
) -> Vec<usize> {
    let (d, k) = (points.n_columns(), centres.len() / points.n_columns());
    // For each centre the sums of its rows and their weight; last of all, the total cost.
    let (mut labels, mut sums, mut last_cost) = (Vec::new(), vec![0.0; k * (d + 1) + 1], f64::INFINITY);
    for step in 0.. {
        // Only the rows that change their centre change the sums.
        let piece = |blocks: Range<usize>| {
            let (mut own, mut changes) =
                (Vec::with_capacity(blocks.len() * BLOCK_ROWS), vec![0.0; sums.len()]);
            for index in blocks {
                let (block, rows) = (points.block(index), points.rows_of(index));
                let ([nearest, distances], mut moves) =
                    (nearest(&block, centres), Vec::with_capacity(2 * BLOCK_ROWS));
                for (at, row) in rows.enumerate() {
                    let (label, weight) = (nearest[at].wide() as u32 as usize, points.weight(row));
                    if step < steps && labels.get(row) != Some(&label) {
                        moves.push((at, label * (d + 1), weight));
                        moves.extend(labels.get(row).map(|old| (at, old * (d + 1), -weight)));
                    }
                    changes[k * (d + 1)] += weight * distances[at].wide();
                    own.push(label);
                }
                for (column, cells) in block.columns().chain([&[F::one(); BLOCK_ROWS][..]]).enumerate() {
                    moves.iter().for_each(|&(at, first, weight)| {
                        changes[first + column] += weight * cells[at].wide()
                    });
                }
            }
            (own, changes)
        };
        let merge = |left: (Vec<usize>, _), right: (Vec<usize>, _)| {
            ([left.0, right.0].concat(), add(left.1, right.1))
        };
        let changes;
        (labels, changes) = reduce(points.n_blocks(), (k + 4) * (d + 2), &piece, &merge);
        let cost = changes[k * (d + 1)];
        if step == steps || last_cost - cost <= tolerance * cost {
            break;
        }
        (sums, last_cost) = (add(sums, changes), cost);
        // What rounding leaves of the sums of a centre that has lost all its rows means nothing.
        let mut has_rows = vec![false; k];
        labels.iter().for_each(|&label| has_rows[label] = true);
        for ((centre, sums), has_rows) in centres.chunks_mut(d).zip(sums.chunks(d + 1)).zip(has_rows) {
            if has_rows && sums[d] > 0.0 {
                centre.iter_mut().zip(sums).for_each(|(x, sum)| *x = F::of(sum / sums[d]));
            }
        }
    }
    labels
}

fn add(mut left: Vec<f64>, right: Vec<f64>) -> Vec<f64> {
    left.iter_mut().zip(right).for_each(|(a, b)| *a += b);
    left
}

/// An index drawn in proportion to `chances`, which sum to `total`.
pub(crate) fn draw<F: Real>(chances: &[F], total: f64, random: &mut Random) -> usize {
    let mut target = random.random::<f64>() * total;
    let mut passes = |amount: f64| {
        let beyond = target >= amount;
        target -= if beyond { amount } else { 0.0 };
        beyond
    };
    let first = BLOCK_ROWS * chances.chunks(BLOCK_ROWS).take_while(|chunk| passes(simd::sum(chunk))).count();
    let row = first + chances.iter().skip(first).take_while(|chance| passes(chance.wide())).count();
    row.min(chances.len() - 1)
}

/// Each row's weight × squared distance to `centre`, or its `old` cost if that is less.
fn costs_with<F: Real>(points: &Dataset<F>, centre: &[F], old: Option<&[F]>) -> Vec<F> {
    let mut costs = Vec::with_capacity(points.n_rows());
    for index in 0..points.n_blocks() {
        costs.extend_from_slice(&block_costs(points, index, centre, old)[..points.rows_of(index).len()]);
    }
    costs
}

#[inline]
fn block_costs<F: Real>(
    points: &Dataset<F>,
    index: usize,
    centre: &[F],
    old: Option<&[F]>,
) -> [F; BLOCK_ROWS] {
    let [_, mut costs] = nearest(&points.block(index), centre);
    if let Some(weights) = points.weights_of(index) {
        simd::map(&mut costs, weights, |cost, weight| cost * weight);
    }
    if let Some(old) = old {
        simd::map(&mut costs, &old[points.rows_of(index)], |new, old| if new < old { new } else { old });
    }
    costs
}

/// Each row's nearest centre and its squared distance.
#[inline]
fn nearest<F: Real>(block: &Block<F>, centres: &[F]) -> [[F; BLOCK_ROWS]; 2] {
    let mut out = [[F::zero(); BLOCK_ROWS]; 2];
    vectorized!(simd => nearest_with(simd, block, centres, &mut out));
    out
}

#[inline(always)]
fn nearest_with<F: Real, S: Simd>(simd: S, block: &Block<F>, centres: &[F], out: &mut [[F; BLOCK_ROWS]; 2]) {
    let (zero, d) = (splat(simd, F::zero()), block.n_columns());
    for_tiles!(block.n_rows(), Vector::<F, S>::LEN, 4, |at, N| {
        let (mut labels, mut least) = ([zero; N], [splat(simd, F::infinity()); N]);
        let (mut label, mut rest) = (zero, centres);
        while let Some((centre, others)) = rest.split_at_checked(d) {
            let mut distances = [zero; N];
            for (column, &middle) in centre.iter().enumerate() {
                let x = load::<N, F, S>(simd, &block.cells()[column * block.n_rows() + at..]);
                for i in 0..N {
                    distances[i] = (x[i] - middle).mul_add(x[i] - middle, distances[i]);
                }
            }
            for i in 0..N {
                labels[i] = distances[i].simd_lt(least[i]).select(label, labels[i]);
                least[i] = least[i].min(distances[i]);
            }
            (label, rest) = (label + F::one(), others);
        }
        store::<N, F, S>(labels, &mut out[0][at..]);
        store::<N, F, S>(least, &mut out[1][at..]);
    });
}
