//! Exact densities and sums for single pairs of a row and a component. Here lanes run across columns.

use em_core::kernel::Pair;
use em_core::simd::{Scratch, Simd, SimdBase, SimdFloat, Vector, load, splat, store};
use em_core::{BLOCK_ROWS, Block, MixtureComponent, Real, for_tiles, vectorized};

use crate::{Normal, sums};

/// The length of the widest vector of `f64`.
const LINE: usize = 8;

/// The most rows of one component that are summed in one go.
const RUN: usize = 32;

/// Copies of the rows and parameters, in lines of `stride` values that are padded with zeros.
pub struct Pairs {
    d: usize,
    stride: usize,
    full: bool,
    /// The length of one component's parameters, and of its sums.
    size: usize,
    /// The rows of one block.
    rows: Scratch<f64>,
    /// For each component, μ and then the inverse variances or each column of L⁻¹.
    parameters: Scratch<f64>,
    log_peaks: Vec<f64>,
    /// For each component, Σ w t and then Σ w t² or each column of Σ w t tᵀ.
    sums: Scratch<f64>,
    /// t = x − μ for the rows of one component, then w t.
    offsets: Scratch<f64>,
}

impl Pairs {
    pub fn new(normals: &[&Normal]) -> Self {
        let (d, full) = (normals[0].mean.len(), normals[0].covariance.is_full());
        let stride = d.next_multiple_of(LINE);
        let size = stride * (1 + if full { d.next_multiple_of(4) } else { 1 });
        let [mut parameters, sums, rows, offsets] =
            [normals.len() * size, normals.len() * size, BLOCK_ROWS * stride, 2 * RUN * stride]
                .map(Scratch::zeros);
        for (normal, own) in normals.iter().zip(parameters.chunks_exact_mut(size)) {
            let spread = if full { normal.whitening.as_slice() } else { &normal.precision };
            for (out, line) in
                own.chunks_exact_mut(stride).zip([normal.mean()].into_iter().chain(spread.chunks(d)))
            {
                out[..d].copy_from_slice(line);
            }
        }
        let log_peaks = normals.iter().map(|normal| normal.log_peak).collect();
        Self { d, stride, full, size, rows, parameters, log_peaks, sums, offsets }
    }

    /// Takes the block that the next pairs refer to.
    pub fn read<F: Real>(&mut self, block: &Block<F>) {
        let (n, stride) = (block.n_rows(), self.stride);
        for (tile, rows) in self.rows[..n * stride].chunks_exact_mut(LINE * stride).enumerate() {
            let mut rows = rows.chunks_exact_mut(stride);
            let mut rows: [&mut [f64]; LINE] =
                std::array::from_fn(|_| &mut rows.next().unwrap_or_default()[..self.d]);
            for i in 0..self.d {
                let cells = &block.cells()[i * n + tile * LINE..][..LINE];
                rows.iter_mut().zip(cells).for_each(|(row, x)| row[i] = x.wide());
            }
        }
    }

    /// Sets the value of each pair to its log-density. Pairs of one component are best adjacent.
    pub fn evaluate(&mut self, pairs: &mut [Pair]) {
        if !self.full {
            return vectorized!(simd => for pair in pairs {
                pair.value = self.diagonal_density(simd, pair.component as usize, pair.row as usize);
            });
        }
        vectorized!(simd => for own in pairs.chunk_by_mut(|a, b| a.component == b.component) {
            let (fours, rest) = own.as_chunks_mut::<4>();
            for four in fours {
                self.full_densities(simd, four);
            }
            for one in rest.as_chunks_mut::<1>().0 {
                self.full_densities(simd, one);
            }
        });
    }

    /// Adds each pair to the sums, with its value as the weight.
    pub fn accumulate(&mut self, pairs: &[Pair]) {
        vectorized!(simd => for own in pairs.chunk_by(|a, b| a.component == b.component) {
            if self.full {
                for run in own.chunks(RUN) {
                    self.add_full(simd, run);
                }
            } else {
                self.add_diagonal(simd, own);
            }
        });
    }

    #[inline(always)]
    fn diagonal_density<S: Simd>(&self, simd: S, j: usize, row: usize) -> f64 {
        let (x, own) = (&self.rows[row * self.stride..][..self.stride], &self.parameters[j * self.size..]);
        let (mean, precision) = (&own[..self.stride], &own[self.stride..][..self.stride]);
        let mut q = [splat(simd, 0.0); 4];
        for_tiles!(self.stride, Vector::<f64, S>::LEN, 4, |at, N| {
            let t = difference::<N, S>(simd, &x[at..], load::<N, f64, S>(simd, &mean[at..]));
            let precision = load::<N, f64, S>(simd, &precision[at..]);
            for v in 0..N {
                q[v] = (t[v] * precision[v]).mul_add(t[v], q[v]);
            }
        });
        self.log_peaks[j] - 0.5 * ((q[0] + q[1]) + (q[2] + q[3])).reduce_sum()
    }

    #[inline(always)]
    fn full_densities<const R: usize, S: Simd>(&mut self, simd: S, pairs: &mut [Pair; R]) {
        let (lanes, stride, j) = (Vector::<f64, S>::LEN, self.stride, pairs[0].component as usize);
        let (mean, whitening) = self.parameters[j * self.size..][..self.size].split_at(stride);
        let (rows, offsets, mut q) = (&*self.rows, &mut self.offsets[..R * stride], [splat(simd, 0.0); R]);
        for_tiles!(self.d, lanes, 2, |at, N| {
            let (mean, end) = (load::<N, f64, S>(simd, &mean[at..]), self.d.min(at + N * lanes));
            for r in 0..R {
                let t = difference::<N, S>(simd, &rows[pairs[r].row as usize * stride + at..], mean);
                store::<N, f64, S>(t, &mut offsets[r * stride + at..]);
            }
            let (mut t, mut z) = ([&offsets[..end]; R], [[splat(simd, 0.0); N]; R]);
            for r in 0..R {
                t[r] = &offsets[r * stride..][..end];
            }
            for i in 0..end {
                let column = load::<N, f64, S>(simd, &whitening[i * stride + at..]);
                for r in 0..R {
                    for v in 0..N {
                        z[r][v] = column[v].mul_add(t[r][i], z[r][v]);
                    }
                }
            }
            for r in 0..R {
                for z in z[r] {
                    q[r] = z.mul_add(z, q[r]);
                }
            }
        });
        for r in 0..R {
            pairs[r].value = self.log_peaks[j] - 0.5 * q[r].reduce_sum();
        }
    }

    #[inline(always)]
    fn add_diagonal<S: Simd>(&mut self, simd: S, pairs: &[Pair]) {
        let (stride, first) = (self.stride, pairs[0].component as usize * self.size);
        let (rows, mean, sums) = (&*self.rows, &self.parameters[first..], &mut self.sums[first..]);
        for_tiles!(stride, Vector::<f64, S>::LEN, 2, |at, N| {
            let mean = load::<N, f64, S>(simd, &mean[at..]);
            let (mut ones, mut twos) =
                (load::<N, f64, S>(simd, &sums[at..]), load::<N, f64, S>(simd, &sums[stride + at..]));
            for pair in pairs {
                let t = difference::<N, S>(simd, &rows[pair.row as usize * stride + at..], mean);
                for v in 0..N {
                    let weighted = t[v] * pair.value;
                    (ones[v], twos[v]) = (ones[v] + weighted, weighted.mul_add(t[v], twos[v]));
                }
            }
            store::<N, f64, S>(ones, &mut sums[at..]);
            store::<N, f64, S>(twos, &mut sums[stride + at..]);
        });
    }

    /// For each few columns j, their products with the columns i ≤ j, four i at a time.
    #[inline(always)]
    fn add_full<S: Simd>(&mut self, simd: S, pairs: &[Pair]) {
        let (lanes, stride, first) =
            (Vector::<f64, S>::LEN, self.stride, pairs[0].component as usize * self.size);
        let (rows, mean, (ones, twos)) =
            (&*self.rows, &self.parameters[first..], self.sums[first..].split_at_mut(stride));
        let (offsets, weighted) = self.offsets.split_at_mut(RUN * stride);
        for_tiles!(self.d, lanes, 2, |at, N| {
            let (mean, mut total) =
                (load::<N, f64, S>(simd, &mean[at..]), load::<N, f64, S>(simd, &ones[at..]));
            let weighted = &mut weighted[..pairs.len() * N * lanes];
            for (r, (pair, weighted)) in pairs.iter().zip(weighted.chunks_exact_mut(N * lanes)).enumerate() {
                let mut t = difference::<N, S>(simd, &rows[pair.row as usize * stride + at..], mean);
                store::<N, f64, S>(t, &mut offsets[r * stride + at..]);
                for v in 0..N {
                    t[v] *= pair.value;
                    total[v] += t[v];
                }
                store::<N, f64, S>(t, weighted);
            }
            store::<N, f64, S>(total, &mut ones[at..]);
            for i in (0..self.d.min(at + N * lanes)).step_by(4) {
                let mut sums = [[splat(simd, 0.0); N]; 4];
                for (r, weighted) in weighted.chunks_exact(N * lanes).enumerate() {
                    let (weighted, t) = (load::<N, f64, S>(simd, weighted), &offsets[r * stride + i..][..4]);
                    for a in 0..4 {
                        for v in 0..N {
                            sums[a][v] = weighted[v].mul_add(t[a], sums[a][v]);
                        }
                    }
                }
                for (a, mut sums) in sums.into_iter().enumerate() {
                    let line = &mut twos[(i + a) * stride + at..];
                    let before = load::<N, f64, S>(simd, line);
                    for v in 0..N {
                        sums[v] += before[v];
                    }
                    store::<N, f64, S>(sums, line);
                }
            }
        });
    }

    /// Adds the sums to `totals`, which are in the order of `normal`'s statistics.
    pub fn add_to(&self, normal: &Normal, totals: &mut [f64]) {
        let (d, stride) = (self.d, self.stride);
        for (totals, own) in
            totals.chunks_exact_mut(normal.n_statistics()).zip(self.sums.chunks_exact(self.size))
        {
            for j in 0..d {
                totals[j] += own[j];
                for i in if self.full { 0 } else { j }..=j {
                    totals[sums::second(normal, j, i)] +=
                        own[stride * (1 + if self.full { i } else { 0 }) + j];
                }
            }
        }
    }
}

#[inline(always)]
fn difference<const N: usize, S: Simd>(simd: S, x: &[f64], mean: [Vector<f64, S>; N]) -> [Vector<f64, S>; N] {
    let mut x = load::<N, f64, S>(simd, x);
    for v in 0..N {
        x[v] -= mean[v];
    }
    x
}
