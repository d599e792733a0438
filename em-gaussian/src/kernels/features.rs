//! Weighted sums of a row's features for many components, as one matrix product.

use em_core::simd::{Simd, with_scratch};
use em_core::{Block, Real, vectorized};

use super::quadratics::Squares;
use super::tiles::{PANEL, dots, spaced};

/// For each component, Σ w and then Σ w × each feature of u = x − centre.
pub struct FeatureSums {
    squares: Squares,
    /// The length of one component's sums, which are padded to whole panels of features.
    width: usize,
    sums: Vec<f64>,
}

impl FeatureSums {
    pub fn new(k: usize, d: usize, squares: Squares) -> Self {
        let width = 1 + squares.features(d).next_multiple_of(PANEL);
        Self { squares, width, sums: vec![0.0; k * width] }
    }

    /// Each component's sums.
    pub fn iter(&self) -> impl Iterator<Item = &[f64]> {
        self.sums.chunks_exact(self.width)
    }

    /// Adds a block to the sums of the `chosen` components. Squares are summed each, all together or not at all.
    pub fn add<F: Real>(
        &mut self,
        rows: &Block<F>,
        centre: &[f64],
        weights: &[F],
        counts: &[f64],
        chosen: &[usize],
    ) {
        chosen.iter().for_each(|&j| self.sums[j * self.width] += counts[j]);
        with_scratch(
            (PANEL + 1) * spaced::<F>(rows.n_rows()),
            |scratch| vectorized!(simd => self.add_with(simd, rows, centre, weights, chosen, scratch)),
        );
    }

    /// A panel of features at a time, with four components at a time.
    #[inline(always)]
    fn add_with<F: Real, S: Simd>(
        &mut self,
        simd: S,
        rows: &Block<F>,
        centre: &[f64],
        weights: &[F],
        chosen: &[usize],
        scratch: &mut [F],
    ) {
        let (n, d, stride) = (rows.n_rows(), rows.n_columns(), spaced::<F>(rows.n_rows()));
        let (count, (total, panel)) = (self.squares.features(d), scratch.split_at_mut(stride));
        total.fill(F::zero());
        for first in (0..count).step_by(PANEL) {
            for (feature, out) in (first..count).zip(panel.chunks_exact_mut(stride)) {
                let column = if feature < d { feature } else { feature - d };
                let (centre, each) = (F::of(centre[column]), out.iter_mut().zip(rows.column(column)));
                match (self.squares, feature < d) {
                    (Squares::Sums(_), true) => {
                        for ((u, &x), total) in each.zip(&mut *total) {
                            (*u, *total) = (x - centre, *total + (x - centre) * (x - centre));
                        }
                    }
                    (Squares::Sums(_), false) => out.copy_from_slice(total),
                    (_, true) => each.for_each(|(u, &x)| *u = x - centre),
                    (_, false) => each.for_each(|(square, &x)| *square = (x - centre) * (x - centre)),
                }
            }
            // A short last panel repeats a feature.
            let last = PANEL.min(count - first) - 1;
            let features = [&panel[..n], &panel[last.min(1) * stride..], &panel[last * stride..]];
            for some in chosen.chunks(4) {
                match some.len() {
                    1 => self.add_dots::<1, F, S>(simd, first, features, weights, some),
                    2 => self.add_dots::<2, F, S>(simd, first, features, weights, some),
                    3 => self.add_dots::<3, F, S>(simd, first, features, weights, some),
                    _ => self.add_dots::<4, F, S>(simd, first, features, weights, some),
                }
            }
        }
    }

    /// Adds the products of the `features` from the `first` with the weights of `B` components.
    #[inline(always)]
    fn add_dots<const B: usize, F: Real, S: Simd>(
        &mut self,
        simd: S,
        first: usize,
        features: [&[F]; PANEL],
        weights: &[F],
        components: &[usize],
    ) {
        let (n, mut own) = (features[0].len(), [weights; B]);
        for b in 0..B {
            own[b] = &weights[components[b] * n..];
        }
        let totals = dots::<B, F, S>(simd, n, features, own);
        for b in 0..B {
            let sums = &mut self.sums[components[b] * self.width + 1 + first..][..PANEL];
            for i in 0..PANEL {
                sums[i] += totals[i][b].wide();
            }
        }
    }
}
