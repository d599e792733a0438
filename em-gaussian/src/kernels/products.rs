//! Diagonal, spherical or tied components as two matrix products.
//!
//! With u the row about one common centre, every log-density is linear in a few features of u, and
//! the statistics are sums of the same features. That form cancels when a component is far from the
//! centre for its width, so it is used only where few digits are lost.

use em_core::kernel::{Kernel, Separate, Stretch};
use em_core::simd::{self, Simd, with_scratch};
use em_core::{BLOCK_ROWS, Block, MixtureComponent, Real, Result, vectorized};
use nalgebra::DVector;

use super::quadratics::{Frame, Quadratics, Squares};
use super::tiles::{PANEL, dots, spaced};
use crate::{Covariance, Normal, sums};

pub struct Products<'a, F> {
    /// Serves the blocks and components that the products do not.
    separate: Separate<'a, Normal>,
    /// The log-densities; for tied components, less that of `common`.
    densities: Quadratics<F>,
    /// A component at the centre, with the covariance that all share.
    common: Option<Normal>,
    /// The features that are summed.
    summed: Squares,
    /// For each component, Σ w and then Σ w × each feature, padded to whole panels.
    about_centre: Vec<f64>,
}

impl<'a, F: Real> Products<'a, F> {
    /// `None` unless the products suit `normals`.
    pub fn new(normals: &[&'a Normal]) -> Option<Self> {
        let (k, d, first) = (normals.len(), normals[0].mean.len(), normals[0]);
        let is_round = |normal: &&Normal| matches!(normal.covariance, Covariance::Spherical(_));
        // With few components or columns, preparing the features costs more than they save.
        let squares = match first.covariance {
            _ if d < 4 || k < 3 => return None,
            Covariance::Full(_) if normals.iter().all(|normal| normal.covariance == first.covariance) => {
                Squares::None
            }
            Covariance::Full(_) => return None,
            _ if normals.iter().all(is_round) => Squares::Sums(d),
            _ if k >= 8 => Squares::Each,
            _ => return None,
        };
        let scale = (0..d).map(|i| F::of(first.covariance.get(i, i).sqrt().recip()).wide()).collect();
        let (frame, mut spread) = (Frame { centre: super::centre::<F>(normals), scale }, 0.0);
        let densities = Quadratics::new(frame, squares, k, |frame, j, coefficients| {
            let define = if squares == Squares::None { define_tied } else { define_diagonal };
            let (constant, own_spread) = define(normals[j], frame, coefficients);
            spread = f64::max(spread, own_spread);
            constant
        });
        // This keeps ten digits in `f64`, and in `f32` loses about one.
        let farthest = if size_of::<F>() == size_of::<f64>() { 1e5 } else { 8.0 * d as f64 };
        (spread <= farthest).then(|| Self {
            separate: Separate::new(normals),
            common: (squares == Squares::None).then(|| first.moved_to(densities.frame.centre.clone())),
            densities,
            summed: Squares::Each,
            about_centre: Vec::new(),
        })
    }

    /// The length of a component's part of `about_centre`.
    fn width(&self) -> usize {
        1 + self.summed.features(self.densities.frame.centre.len()).next_multiple_of(PANEL)
    }

    /// Adds the sums about the centre of the `chosen` components.
    fn sum(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64], chosen: &[usize]) {
        let width = self.width();
        self.about_centre.resize(self.separate.components.len() * width, 0.0);
        chosen.iter().for_each(|&j| self.about_centre[j * width] += counts[j]);
        with_scratch(
            (PANEL + 1) * spaced::<F>(rows.n_rows()),
            |scratch| vectorized!(simd => self.sum_with(simd, rows, weights, chosen, scratch)),
        );
    }

    /// A panel of features at a time, with four components at a time.
    #[inline(always)]
    fn sum_with<S: Simd>(
        &mut self,
        simd: S,
        rows: &Block<F>,
        weights: &[F],
        chosen: &[usize],
        scratch: &mut [F],
    ) {
        let (n, d, stride) = (rows.n_rows(), rows.n_columns(), spaced::<F>(rows.n_rows()));
        let (count, (total, panel)) = (self.summed.features(d), scratch.split_at_mut(stride));
        total.fill(F::zero());
        for first in (0..count).step_by(PANEL) {
            for (feature, out) in (first..count).zip(panel.chunks_exact_mut(stride)) {
                let column = if feature < d { feature } else { feature - d };
                let (centre, cells) = (F::of(self.densities.frame.centre[column]), rows.column(column));
                let each = out.iter_mut().zip(cells);
                match (self.summed, feature < d) {
                    (Squares::Sums(_), true) => {
                        for ((u, &x), total) in each.zip(&mut *total) {
                            (*u, *total) = (x - centre, *total + (x - centre) * (x - centre));
                        }
                    }
                    (Squares::Sums(_), false) => out.copy_from_slice(total),
                    (_, true) => {
                        for (u, &x) in each {
                            *u = x - centre;
                        }
                    }
                    (_, false) => {
                        for (square, &x) in each {
                            *square = (x - centre) * (x - centre);
                        }
                    }
                }
            }
            // A short last panel is padded with repeats, whose results are dropped.
            let kept = PANEL.min(count - first);
            let features = [panel, &panel[stride.min((kept - 1) * stride)..], &panel[(kept - 1) * stride..]];
            let mut job =
                Dots { n, features, weights, width: self.width(), sums: &mut self.about_centre[1 + first..] };
            for some in chosen.chunks(4) {
                match some.len() {
                    1 => job.add::<1, S>(simd, some),
                    2 => job.add::<2, S>(simd, some),
                    3 => job.add::<3, S>(simd, some),
                    _ => job.add::<4, S>(simd, some),
                }
            }
        }
    }

    /// The E-step of tied components whose M-step needs only the total of their scatters. That is
    /// the scatter of all rows about the centre, less what the means explain.
    fn expect_tied(mut self: Box<Self>, common: Normal, stretch: &mut Stretch<F>) -> Result<Vec<f64>> {
        let all: Vec<usize> = (0..self.separate.components.len()).collect();
        let mut total = vec![0.0; common.n_statistics()];
        self.summed = Squares::None;
        for block in stretch.ahead().take_while(|block| !block.has_missing()) {
            let (weights, counts) = stretch.weigh(|out| self.log_densities(&block, out))?;
            self.sum(&block, weights, counts, &all);
            let row_weights = &mut [F::zero(); BLOCK_ROWS][..block.n_rows()];
            weights
                .chunks_exact(block.n_rows())
                .for_each(|own| simd::map(row_weights, own, |sum, w| sum + w));
            common.accumulate(&block, row_weights, &mut total);
        }
        let firsts = self.about_centre.chunks_exact(self.width());
        let Separate { components, sums } = &mut self.separate;
        sums::share_out(components, stretch.offsets(), &common, total, firsts, sums);
        stretch.complete(&mut self.separate)?;
        Ok(self.separate.sums)
    }
}

/// The products of a panel of features with some components' weights.
struct Dots<'a, F> {
    n: usize,
    features: [&'a [F]; PANEL],
    weights: &'a [F],
    /// The first component's sums of these features; the others' follow `width` apart.
    sums: &'a mut [f64],
    width: usize,
}

impl<F: Real> Dots<'_, F> {
    #[inline(always)]
    fn add<const B: usize, S: Simd>(&mut self, simd: S, components: &[usize]) {
        let mut weights = [self.weights; B];
        for b in 0..B {
            weights[b] = &self.weights[components[b] * self.n..];
        }
        let totals = dots::<B, F, S>(simd, self.n, self.features, weights);
        for (b, &j) in components[..B].iter().enumerate() {
            let sums = &mut self.sums[j * self.width..][..PANEL];
            for i in 0..PANEL {
                sums[i] += totals[i][b].wide();
            }
        }
    }
}

/// Writes a diagonal component's coefficients. Returns its constant, and its mean's squared distance
/// from the centre.
fn define_diagonal(normal: &Normal, frame: &Frame, coefficients: &mut [f64]) -> (f64, f64) {
    let (linear, squares) = coefficients.split_at_mut(normal.mean.len());
    let mut distance = 0.0;
    for (i, linear) in linear.iter_mut().enumerate() {
        let scale = frame.scale[i];
        let (offset, precision) =
            ((normal.mean[i] - frame.centre[i]) * scale, normal.precision[i] / scale / scale);
        (*linear, squares[i.min(squares.len() - 1)]) = (precision * offset, -0.5 * precision);
        // A width far from the first component's would leave the range of `f32`.
        distance += if (1e-12..1e12).contains(&precision) { *linear * offset } else { f64::INFINITY };
    }
    (normal.log_peak - 0.5 * distance, distance)
}

/// The same for ln f(x) − ln f(x + μ − centre), where the distance also counts what correlations cancel.
fn define_tied(normal: &Normal, frame: &Frame, coefficients: &mut [f64]) -> (f64, f64) {
    let offset = DVector::from_fn(coefficients.len(), |i, _| normal.mean[i] - frame.centre[i]);
    let whitened = &normal.whitening * &offset;
    let mut spread = whitened.norm_squared();
    for (i, column) in normal.whitening.column_iter().enumerate() {
        coefficients[i] = column.dot(&whitened) / frame.scale[i];
        spread += column.norm_squared() * offset[i] * offset[i];
    }
    (-0.5 * whitened.norm_squared(), spread)
}

impl<F: Real> Kernel<F> for Products<'_, F> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        if rows.has_missing() {
            return self.separate.log_densities(rows, out);
        }
        self.densities.evaluate(rows, out);
        if let Some(common) = &self.common {
            let shared = &mut [F::zero(); BLOCK_ROWS][..rows.n_rows()];
            common.log_density(rows, shared);
            out.chunks_exact_mut(rows.n_rows())
                .for_each(|own| simd::map(own, shared, |own, shared| own + shared));
        }
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        if rows.has_missing() || self.common.is_some() {
            return self.separate.accumulate(rows, weights, counts);
        }
        let dense: Vec<usize> =
            self.separate.gather(rows, weights, counts).map(|dense| dense.index).collect();
        if !dense.is_empty() {
            self.sum(rows, weights, counts, &dense);
        }
    }

    fn expect(mut self: Box<Self>, stretch: &mut Stretch<F>) -> Result<Vec<f64>> {
        if self.separate.components.iter().all(|normal| normal.is_pooled) {
            if let Some(common) = self.common.clone() {
                return self.expect_tied(common, stretch);
            }
            self.summed = self.densities.squares;
        }
        stretch.complete(&mut *self)?;
        Ok(self.finish())
    }

    fn finish(mut self: Box<Self>) -> Vec<f64> {
        let centre = &self.densities.frame.centre;
        let (d, features) = (centre.len(), self.summed.features(centre.len()));
        let (mut part, width) = (vec![0.0; 2 * d], self.width());
        let each = self.separate.components.iter().zip(self.separate.sums.chunks_exact_mut(2 * d));
        for ((normal, total), raw) in each.zip(self.about_centre.chunks_exact(width)) {
            part[..features].copy_from_slice(&raw[1..=features]);
            part[features..].fill(0.0);
            sums::rebase(normal, centre, &normal.mean, raw[0], &mut part);
            total.iter_mut().zip(&part).for_each(|(total, part)| *total += part);
            if self.summed != Squares::Each {
                let each = simd::sum(&total[d..]) / d as f64;
                total[d..].fill(each);
            }
        }
        self.separate.sums
    }
}
