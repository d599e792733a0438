//! Many quadratic functions of a row at once, as one matrix product.

use em_core::simd::{Lookahead, Simd, SimdBase, SimdFloat, Vector, splat, store, with_scratch};
use em_core::{Block, Real, for_tiles, vectorized};

use super::tiles::{PANEL, combine, tile_len};
use crate::Normal;

/// The features of a centred row u that follow the uᵢ themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Squares {
    /// Every uᵢ².
    Each,
    /// Σ uᵢ² over each group of so many columns.
    Sums(usize),
    None,
}

impl Squares {
    /// The number of features of `d` columns.
    pub fn features(self, d: usize) -> usize {
        match self {
            Self::Each => 2 * d,
            Self::Sums(group) => d + d.div_ceil(group),
            Self::None => d,
        }
    }
}

/// Coordinates u = (x − centre) × scale. Both are exact in the rows' precision.
#[derive(Clone)]
pub struct Frame {
    pub centre: Vec<f64>,
    pub scale: Vec<f64>,
}

/// Linear functions of a row's features, in the precision `G`.
pub struct Quadratics<G> {
    pub frame: Frame,
    pub squares: Squares,
    /// For each panel of functions, their constants and then their coefficients of each feature.
    coefficients: Vec<G>,
}

impl<G: Real> Quadratics<G> {
    /// `k` functions. `define` writes the coefficients of one's features, and returns its constant.
    pub fn new(
        frame: Frame,
        squares: Squares,
        k: usize,
        mut define: impl FnMut(&Frame, usize, &mut [f64]) -> f64,
    ) -> Self {
        let mut own = vec![0.0; 1 + squares.features(frame.centre.len())];
        let mut coefficients = vec![G::zero(); k * own.len()];
        for (index, panel) in coefficients.chunks_mut(PANEL * own.len()).enumerate() {
            let functions = panel.len() / own.len();
            for i in 0..functions {
                own[0] = define(&frame, PANEL * index + i, &mut own[1..]);
                panel.chunks_exact_mut(functions).zip(&own).for_each(|(out, &own)| out[i] = G::of(own));
            }
        }
        Self { frame, squares, coefficients }
    }

    /// A function for each of `normals` about their common centre, which cancels when one is far from
    /// it for its width. `define` also returns that squared distance; `None` if it costs many digits.
    pub fn near_centre(
        normals: &[&Normal],
        squares: Squares,
        define: impl Fn(&Normal, &Frame, &mut [f64]) -> (f64, f64),
    ) -> Option<Self> {
        let (centre, mut farthest) = (super::centre::<G>(normals), 0.0);
        let d = centre.len();
        let scale = (0..d).map(|i| G::of(normals[0].covariance.get(i, i).sqrt().recip()).wide()).collect();
        let functions =
            Self::new(Frame { centre, scale }, squares, normals.len(), |frame, j, coefficients| {
                let (constant, distance) = define(normals[j], frame, coefficients);
                farthest = f64::max(farthest, distance);
                constant
            });
        // This keeps ten digits in `f64`, and in `f32` loses about one.
        (farthest <= if size_of::<G>() == size_of::<f64>() { 1e5 } else { 8.0 * d as f64 })
            .then_some(functions)
    }

    /// Writes a column of `out` for each function.
    pub fn evaluate<F: Real>(&self, rows: &Block<F>, out: &mut [G]) {
        let len = tile_len::<G>(self.squares.features(rows.n_columns()));
        with_scratch(len, |tile| vectorized!(simd => self.evaluate_with(simd, rows, tile, out)));
    }

    #[inline(always)]
    fn evaluate_with<F: Real, S: Simd>(&self, simd: S, rows: &Block<F>, tile: &mut [G], out: &mut [G]) {
        let (n, width) = (rows.n_rows(), 1 + self.squares.features(rows.n_columns()));
        let steps = n / (4 * Vector::<G, S>::LEN) * (self.coefficients.len() / (PANEL * width));
        let mut ahead = Lookahead::new(rows.cells(), rows.cells().len(), steps);
        for_tiles!(n, Vector::<G, S>::LEN, 4, |at, N| {
            self.write_features::<N, F, S>(simd, rows, at, tile);
            let (mut rest, mut first) = (&self.coefficients[..], at);
            while let Some((panel, others)) = rest.split_at_checked(PANEL * width) {
                ahead.step();
                write_panel::<N, PANEL, G, S>(simd, tile, panel, &mut out[first..], n);
                (rest, first) = (others, first + PANEL * n);
            }
            if rest.len() > width {
                write_panel::<N, 2, G, S>(simd, tile, rest, &mut out[first..], n);
            } else if !rest.is_empty() {
                write_panel::<N, 1, G, S>(simd, tile, rest, &mut out[first..], n);
            }
        });
    }

    #[inline(always)]
    fn write_features<const N: usize, F: Real, S: Simd>(
        &self,
        simd: S,
        rows: &Block<F>,
        at: usize,
        tile: &mut [G],
    ) {
        let (lanes, zero) = (Vector::<G, S>::LEN, splat(simd, G::zero()));
        let (n, d, cells) = (rows.n_rows(), rows.n_columns(), rows.cells());
        let (Frame { centre, scale }, kind) = (&self.frame, self.squares);
        let ((linear, mut squares), centre, scale) =
            (tile.split_at_mut(d * N * lanes), &centre[..d], &scale[..d]);
        let (mut total, mut summed) = ([zero; N], 0);
        for i in 0..d {
            let (cells, mut u) = (&cells[i * n + at..][..N * lanes], [zero; N]);
            for v in 0..N {
                u[v] = Vector::<G, S>::from_fn(
                    simd,
                    #[inline(always)]
                    |lane| G::of(((cells[v * lanes + lane] - F::of(centre[i])) * F::of(scale[i])).wide()),
                );
                total[v] = u[v].mul_add(u[v], total[v]);
            }
            store::<N, G, S>(u, &mut linear[i * N * lanes..]);
            summed += 1;
            if kind == Squares::Each || kind == Squares::Sums(summed) || (kind != Squares::None && i + 1 == d)
            {
                store::<N, G, S>(total, squares);
                (squares, total, summed) = (&mut squares[N * lanes..], [zero; N], 0);
            }
        }
    }
}

/// Writes `OUT` functions of the features in `tile`, `stride` apart.
#[inline(always)]
fn write_panel<const N: usize, const OUT: usize, G: Real, S: Simd>(
    simd: S,
    tile: &[G],
    panel: &[G],
    out: &mut [G],
    stride: usize,
) {
    let (constants, coefficients) = panel.split_at(OUT);
    let values = combine::<N, OUT, G, S>(simd, std::array::from_fn(|i| constants[i]), tile, coefficients);
    for (i, values) in values.into_iter().enumerate() {
        store::<N, G, S>(values, &mut out[i * stride..]);
    }
}
