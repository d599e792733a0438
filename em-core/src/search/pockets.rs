//! Partitions that set a few rows apart, where k-means would cut the bulk in half.

use rand::RngExt;

use crate::kmeans::{distances_to, draw};
use crate::random::Random;
use crate::{Dataset, Real, simd};

/// Group 1 for a random number of the nearest rows of one row, and 0 for the rest. That row is
/// drawn by a power of its distance from the mean, so that it is often in a small outlying group.
pub(super) fn pocket<F: Real>(points: &Dataset<F>, random: &mut Random) -> Vec<usize> {
    let (n, d) = (points.n_rows(), points.n_columns());
    let mut chances = distances_to(points, &mean(points));
    let (farthest, power) = (
        chances.iter().fold(F::min_positive_value(), |a, &b| a.max(b)),
        random.random_range(0..=1 + d.min(12) as i32),
    );
    chances
        .iter_mut()
        .enumerate()
        .for_each(|(row, x)| *x = (*x / farthest).powi(power) * F::of(points.weight(row)));
    let centre: Vec<F> = points.row(draw(&chances, simd::sum(&chances), random)).map(F::of).collect();

    let distances = distances_to(points, &centre);
    let least = (2 * d + 4).min(n / 2) as f64;
    let size = least * (n as f64 / (4.0 * least)).max(1.0).powf(random.random());
    let radius =
        *distances.clone().select_nth_unstable_by(size as usize, |a, b| a.wide().total_cmp(&b.wide())).1;
    distances.into_iter().map(|distance| usize::from(distance <= radius)).collect()
}

/// Group 1 for the rows that are farther from the mean than a Gaussian's would be, if there are several.
pub(super) fn outliers<F: Real>(points: &Dataset<F>) -> Option<Vec<usize>> {
    let distances = distances_to(points, &mean(points));
    let weights: Vec<F> = (0..points.n_rows()).map(|row| F::of(points.weight(row))).collect();
    // A χ² with d degrees of freedom passes d + 2√(dx) + 2x with a chance below e⁻ˣ.
    let (d, x) = (points.n_columns() as f64, 7.0);
    let border =
        simd::dot(&weights, &distances) / simd::sum(&weights) * (1.0 + 2.0 * (x / d).sqrt() + 2.0 * x / d);
    let groups: Vec<usize> = distances.iter().map(|distance| usize::from(distance.wide() > border)).collect();
    (groups.iter().sum::<usize>() > 2 + groups.len() / 2000).then_some(groups)
}

fn mean<F: Real>(points: &Dataset<F>) -> Vec<F> {
    let (mut sums, mut total) = (vec![0.0; points.n_columns()], 0.0);
    for (index, block) in points.blocks().enumerate() {
        let ones = [F::one(); crate::BLOCK_ROWS];
        let weights = points.weights_of(index).unwrap_or(&ones[..points.rows_of(index).len()]);
        sums.iter_mut().zip(block.columns()).for_each(|(sum, column)| *sum += simd::dot(weights, column));
        total += simd::sum(weights);
    }
    sums.into_iter().map(|sum| F::of(sum / total)).collect()
}
