//! Whole rows projected onto the factors, which gives both their densities and their statistics.

use em_core::simd::{self, Scratch};
use em_core::{Block, MixtureComponent, Real};

use super::Analyser;
use super::sums::Sums;
use crate::kernels::{Cross, Projection, Routines, pack_panels};

/// A block as some components see it. Each has a column of tᵀ Ψ⁻¹ t and then those of u = Pᵀ t, where t = x − μ.
pub struct Projected<F: Real> {
    cells: Scratch<F>,
    n: usize,
    /// The cells of one component.
    each: usize,
}

impl<F: Real> Projected<F> {
    pub fn new(all: &[&Analyser], rows: &Block<F>) -> Self {
        let (n, columns) = (rows.n_rows(), 1 + all[0].panels.len() / rows.n_columns().max(1));
        let each = n * columns.max(1 + all[0].n_factors());
        let mut cells = Scratch::zeros(all.len() * each);
        let parts = all.iter().zip(cells.chunks_exact_mut(each));
        let parts =
            parts.map(|(own, out)| Projection { diagonal: &own.residual, panels: own.panels.get(), out });
        (Routines::get().project)(rows, &mut Vec::from_iter(parts));
        Self { cells, n, each }
    }

    /// One column of a component's u.
    pub fn u(&self, component: usize, factor: usize) -> &[F] {
        &self.cells[component * self.each + (factor + 1) * self.n..][..self.n]
    }

    /// Writes a component's squared distances tᵀ Ψ⁻¹ t − uᵀu, with the first term lowered by this share.
    pub fn distances(&self, component: usize, own: &Analyser, slack: f64, out: &mut [F]) {
        let kept = F::of(1.0 - slack);
        simd::map(out, &self.cells[component * self.each..][..self.n], |_, squares| kept * squares);
        for factor in 0..own.n_factors() {
            simd::map(out, self.u(component, factor), |rest, u| rest - u * u);
        }
    }

    /// Writes the log-densities of each component.
    pub fn log_densities(&self, all: &[&Analyser], out: &mut [F]) {
        for (j, (own, out)) in all.iter().zip(out.chunks_exact_mut(self.n)).enumerate() {
            self.distances(j, own, 0.0, out);
            // Both terms overflow on a row that is far enough.
            let density = |distance: F| F::of(own.log_peak) - F::of(0.5) * distance;
            simd::map(
                out,
                self.u(j, 0),
                |rest, _| if rest.is_finite() { density(rest) } else { F::neg_infinity() },
            );
        }
    }

    /// Adds the statistics of each component to its part of `sums`.
    pub fn accumulate(&self, all: &[&Analyser], rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        let parts =
            all.iter().zip(weights.chunks_exact(self.n)).zip(sums.chunks_exact_mut(all[0].n_statistics()));
        let parts =
            parts.enumerate().filter_map(|(j, ((own, weights), sums))| self.weigh(j, own, weights, sums));
        (Routines::get().cross)(rows, &mut Vec::from_iter(parts));
    }

    /// Adds the sums of the expected factors z = L⁻ᵀ u alone, and returns the work that is left, if any row has weight.
    fn weigh<'a>(
        &self,
        j: usize,
        own: &'a Analyser,
        weights: &[F],
        sums: &'a mut [f64],
    ) -> Option<Cross<'a, F>> {
        let chosen: Vec<usize> = (0..self.n).filter(|&row| weights[row] != F::zero()).collect();
        let (m, q) = (Some(chosen.len()).filter(|&m| m > 0)?, own.n_factors());
        let gather =
            |out: &mut [F], all: &[F]| out.iter_mut().zip(&chosen).for_each(|(out, &row)| *out = all[row]);
        let (mut factors, mut weighted) = (Scratch::new(q * m), Scratch::new((q + 1) * m));
        factors.chunks_exact_mut(m).enumerate().for_each(|(a, u)| gather(u, self.u(j, a)));
        gather(&mut weighted[..m], weights);
        let (weights, products) = weighted.split_at_mut(m);
        for (a, product) in products.chunks_exact_mut(m).enumerate() {
            // Each z takes only its own u and later ones.
            let (z, later) = factors[a * m..].split_at_mut(m);
            let slope = |b: usize| F::of(own.whitening[(b, a)]);
            simd::map(z, weights, |u, _| slope(a) * u);
            for (slope, u) in (a + 1..q).map(slope).zip(later.chunks_exact(m)) {
                simd::map(z, u, |z, u| z + slope * u);
            }
            product.copy_from_slice(weights);
            simd::map(product, z, |weight, z| weight * z);
        }
        let (Sums { mut z, mut zz, .. }, count) = (Sums::of(own, sums), simd::sum(weights));
        for (a, product) in products.chunks_exact(m).enumerate() {
            z[a] += simd::sum(product);
            for (b, other) in factors.chunks_exact(m).enumerate().take(a + 1) {
                zz[(a, b)] += simd::dot(product, other) + count * own.doubt[(a, b)];
                zz[(b, a)] = zz[(a, b)];
            }
        }
        let (panels, sums) = (pack_panels(&weighted, m), &mut sums[..(q + 2) * own.n_columns()]);
        Some(Cross { means: own.residual.mean.get(), chosen, panels, sums })
    }
}
