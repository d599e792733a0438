//! Many components of which few matter to any row.
//!
//! A Gaussian falls off at least as fast as a round one with its largest variance. That ceiling is
//! cheap: d + 1 multiply-adds, in `f32`. The component with a row's highest ceiling is evaluated
//! exactly, and then only those whose ceilings come within the margin of that value.

use em_core::kernel::{Kernel, Pair, Stretch};
use em_core::simd::{Select, Simd, SimdBase, SimdMask, Vector, load, splat, store, with_scratch};
use em_core::{Block, MixtureComponent, Real, Result, for_tiles, vectorized};

use super::pairs::Pairs;
use super::quadratics::{Frame, Quadratics, Squares};
use crate::{Covariance, Normal};

/// The fewest components that are worth a screen.
pub const FEWEST: usize = 8;
/// With more sums than this for each diagonal component, converting a row costs what the screen would save.
const WIDEST: f64 = 16.0;

/// A kernel that screens for as long as that pays, and leaves the rest to a dense one.
pub struct Screened<'a, F> {
    normals: Vec<&'a Normal>,
    /// Set up by the first block; holds `None` once it has been given up.
    screen: Option<Option<Screen>>,
    dense: Option<Box<dyn Kernel<F> + 'a>>,
    shortlist: Vec<Pair>,
}

struct Screen {
    /// Upper bounds of ln πⱼ fⱼ.
    ceilings: Quadratics<f32>,
    exact: Pairs,
    /// The longest shortlist, for each row, that is faster than the dense kernel.
    most: f64,
}

impl<'a, F: Real> Screened<'a, F> {
    pub fn new(normals: &[&'a Normal]) -> Self {
        Self { normals: normals.to_vec(), screen: None, dense: None, shortlist: Vec::new() }
    }

    fn dense(&mut self) -> &mut dyn Kernel<F> {
        &mut **self.dense.get_or_insert_with(|| super::dense(&self.normals))
    }

    /// Lists the log-densities that may come within `margin` of their row's top, if they are few.
    fn shortlist(&mut self, rows: &Block<F>, offsets: &[f64], margin: f64) -> Option<&mut Screen> {
        let normals = &self.normals;
        let screen =
            self.screen.get_or_insert_with(|| Screen::new::<F>(normals, offsets, margin)).as_mut()?;
        // The widest vectors of `f32` have 16 lanes.
        if rows.has_missing() || !rows.n_rows().is_multiple_of(16) {
            return None;
        }
        while screen.most > 0.0 {
            if screen.list(rows, offsets, margin, &mut self.shortlist) {
                return Some(screen);
            }
            // Diagonal components can be their own ceilings, at twice the cost.
            let is_diagonal = matches!(normals[0].covariance, Covariance::Diagonal(_));
            if is_diagonal && screen.ceilings.squares != Squares::Each {
                screen.ceilings = ceilings(normals, offsets, screen.ceilings.frame.clone(), Squares::Each);
            } else {
                screen.most = 0.0;
            }
        }
        None
    }
}

impl Screen {
    /// `None` unless the means are usually over the `margin` apart.
    fn new<F: Real>(normals: &[&Normal], offsets: &[f64], margin: f64) -> Option<Self> {
        let (k, centre) = (normals.len() as f64, super::centre::<F>(normals));
        let mut sums = vec![[0.0; 2]; centre.len()];
        for normal in normals {
            for (i, [within, between]) in sums.iter_mut().enumerate() {
                *within += normal.covariance.get(i, i);
                *between += (normal.mean[i] - centre[i]).powi(2);
            }
        }
        let statistics = normals[0].n_statistics() as f64;
        // A pair by itself costs several times what it does in a dense kernel, the more so if it is narrow.
        let most = 0.15 * k * (statistics + 10.0) / (statistics + 60.0) + statistics / (statistics + 60.0);
        let half_squared_gap: f64 = sums.iter().map(|[within, between]| between / within).sum();
        let is_cheaper = normals[0].covariance.is_full() || statistics < WIDEST * k;
        (most >= 1.5 && is_cheaper && half_squared_gap > 1.25 * margin).then(|| {
            let scale = sums.iter().map(|[within, _]| F::of((k / within).sqrt()).wide()).collect();
            // Sixteen columns that share a largest variance give a closer ceiling for little more work.
            let group =
                if matches!(normals[0].covariance, Covariance::Diagonal(_)) { 16 } else { centre.len() };
            let ceilings = ceilings(normals, offsets, Frame { centre, scale }, Squares::Sums(group));
            Self { ceilings, exact: Pairs::new(normals), most }
        })
    }

    fn list<F: Real>(
        &mut self,
        rows: &Block<F>,
        offsets: &[f64],
        margin: f64,
        pairs: &mut Vec<Pair>,
    ) -> bool {
        let n = rows.n_rows();
        with_scratch((offsets.len() + 2) * n, |scratch| {
            let (levels, rest) = scratch.split_at_mut(n);
            let (leaders, ceilings) = rest.split_at_mut(n);
            self.ceilings.evaluate(rows, ceilings);
            vectorized!(simd => find_leaders(simd, ceilings, leaders, levels));
            // A row may overflow `f32`.
            if !levels.iter().all(|level| level.is_finite()) {
                return false;
            }
            list_by_component(leaders, offsets.len(), pairs);
            self.exact.read(rows);
            self.exact.evaluate(pairs);
            for pair in &*pairs {
                let (j, row) = (pair.component as usize, pair.row as usize);
                levels[row] = ((offsets[j] + pair.value - margin) as f32).max(f32::MIN);
                ceilings[j * n + row] = f32::NEG_INFINITY;
            }
            let most = (self.most * n as f64) as usize;
            let is_short = vectorized!(simd => list_above(simd, ceilings, levels, most, pairs));
            if is_short {
                self.exact.evaluate(&mut pairs[n..]);
            }
            is_short
        })
    }
}

/// ln π + ln f(μ) − ½ Σ pᵢ (uᵢ − mᵢ)², where m is the mean in the `frame` and p is low enough.
fn ceilings(normals: &[&Normal], offsets: &[f64], frame: Frame, squares: Squares) -> Quadratics<f32> {
    let d = frame.centre.len();
    // The rounding of the product, as a share of its terms.
    let slack = 4.0 * f64::from(f32::EPSILON) * (d + 8) as f64;
    let (mut variances, group) = (vec![0.0; d], if let Squares::Sums(group) = squares { group } else { 1 });
    Quadratics::new(frame, squares, normals.len(), |Frame { centre, scale }, j, coefficients| {
        let normal = normals[j];
        match &normal.covariance {
            Covariance::Spherical(variance) => variances.fill(*variance),
            Covariance::Diagonal(own) => variances.copy_from_slice(own),
            // By Gershgorin's theorem, Σ is below the diagonal matrix of its rows' absolute sums.
            Covariance::Full(matrix) => {
                for (i, row) in matrix.as_slice().chunks_exact(d).enumerate() {
                    variances[i] =
                        row.iter().zip(scale).map(|(entry, scale)| entry.abs() * scale).sum::<f64>()
                            / scale[i];
                }
            }
        }
        let ((linear, squares), mut distance) = (coefficients.split_at_mut(d), 0.0);
        for (square, first) in squares.iter_mut().zip((0..d).step_by(group)) {
            let columns = first..d.min(first + group);
            // Any lower precision is a ceiling too, so keep within the range of `f32`.
            let largest = columns.clone().map(|i| variances[i] * scale[i] * scale[i]).fold(1e-12, f64::max);
            let precision = if largest < 1e12 { largest.recip() } else { 0.0 };
            *square = -0.5 * precision * (1.0 - slack);
            for i in columns {
                let offset = (normal.mean[i] - centre[i]) * scale[i];
                linear[i] = precision * offset;
                distance += linear[i] * offset;
            }
        }
        let peak = (offsets[j] + normal.log_peak).max(f32::MIN.into());
        peak + slack * peak.abs() - 0.5 * distance * (1.0 - slack)
    })
}

/// Writes the place and the value of each row's highest ceiling.
#[inline(always)]
fn find_leaders<S: Simd>(simd: S, ceilings: &[f32], leaders: &mut [f32], highest: &mut [f32]) {
    let n = leaders.len();
    for_tiles!(n, Vector::<f32, S>::LEN, 4, |at, N| {
        let (mut places, mut tops) = ([splat(simd, 0.0_f32); N], [splat(simd, f32::NEG_INFINITY); N]);
        let (mut place, mut first) = (splat(simd, 0.0_f32), at);
        while first < ceilings.len() {
            let values = load::<N, f32, S>(simd, &ceilings[first..]);
            for v in 0..N {
                places[v] = values[v].simd_gt(tops[v]).select(place, places[v]);
                tops[v] = values[v].max(tops[v]);
            }
            (place, first) = (place + 1.0, first + n);
        }
        store::<N, f32, S>(places, &mut leaders[at..]);
        store::<N, f32, S>(tops, &mut highest[at..]);
    });
}

/// Sets `pairs` to each row with its leader, sorted by a count of each of the `k` components.
fn list_by_component(leaders: &[f32], k: usize, pairs: &mut Vec<Pair>) {
    let mut ends = vec![0; k];
    leaders.iter().for_each(|&j| ends[j as u32 as usize] += 1);
    (1..k).for_each(|j| ends[j] += ends[j - 1]);
    pairs.resize(leaders.len(), Pair { component: 0, row: 0, value: 0.0 });
    for (row, &leader) in leaders.iter().enumerate().rev() {
        let component = leader as u32;
        ends[component as usize] -= 1;
        pairs[ends[component as usize]] = Pair { component, row: row as u32, value: 0.0 };
    }
}

/// Adds the pairs whose ceiling is not below their row's level. Returns false if there are over `most`.
#[inline(always)]
fn list_above<S: Simd>(
    simd: S,
    ceilings: &[f32],
    levels: &[f32],
    most: usize,
    pairs: &mut Vec<Pair>,
) -> bool {
    let lanes = Vector::<f32, S>::LEN;
    for (ceilings, component) in ceilings.chunks_exact(levels.len()).zip(0..) {
        for ((ceilings, levels), first) in ceilings.chunks(64).zip(levels.chunks(64)).zip((0..).step_by(64)) {
            let mut bits = 0;
            for (i, (ceilings, levels)) in
                ceilings.chunks_exact(lanes).zip(levels.chunks_exact(lanes)).enumerate()
            {
                let ([ceilings], [levels]) =
                    (load::<1, f32, S>(simd, ceilings), load::<1, f32, S>(simd, levels));
                bits |= (!ceilings.simd_lt(levels)).to_bitmask() << (i * lanes);
            }
            while bits != 0 {
                pairs.push(Pair { component, row: first + bits.trailing_zeros(), value: 0.0 });
                bits &= bits - 1;
            }
        }
        if pairs.len() > most {
            return false;
        }
    }
    true
}

impl<F: Real> Kernel<F> for Screened<'_, F> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        self.dense().log_densities(rows, out);
    }

    fn leading_log_densities(&mut self, rows: &Block<F>, offsets: &[f64], margin: f64, out: &mut [F]) {
        if self.shortlist(rows, offsets, margin).is_none() {
            return self.log_densities(rows, out);
        }
        out.fill(F::neg_infinity());
        for &Pair { component, row, value } in &self.shortlist {
            out[component as usize * rows.n_rows() + row as usize] = F::of(value);
        }
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        self.dense().accumulate(rows, weights, counts);
    }

    fn expect(mut self: Box<Self>, stretch: &mut Stretch<F>) -> Result<Vec<f64>> {
        for block in stretch.ahead() {
            if self.shortlist(&block, stretch.offsets(), stretch.margin()).is_none() {
                break;
            }
            stretch.weigh_pairs(&mut self.shortlist)?;
            self.screen.iter_mut().flatten().for_each(|screen| screen.exact.accumulate(&self.shortlist));
        }
        let mut sums = match stretch.ahead().len() {
            0 => vec![0.0; self.normals.len() * self.normals[0].n_statistics()],
            _ => super::dense(&self.normals).expect(stretch)?,
        };
        self.screen.iter().flatten().for_each(|screen| screen.exact.add_to(self.normals[0], &mut sums));
        Ok(sums)
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        self.dense.unwrap_or_else(|| super::dense(&self.normals)).finish()
    }
}
