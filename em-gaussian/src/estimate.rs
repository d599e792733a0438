//! The M-steps of the 14 structures, within the bound.
//!
//! Each raises −½ Σⱼ (nⱼ ln|Σⱼ| + tr(Σⱼ⁻¹ Wⱼ)), for counts n and scatters W. Most give its maximum. An
//! iterative one starts from the previous covariances, so it never loses.
//!
//! EEV, VEV, EVE and VVE are bounded along their own axes. That bounds the determinant as much, and
//! is the same bound where the columns have the same rounding.

use rayon::prelude::*;

use crate::Structure;
use crate::bound::{Bound, Spread, along};
use crate::factor::principal_axes;
use crate::structure::Part::{Equal, Identity, Varying};

/// The most rounds of an iterative M-step. The next M-step goes on from where it stops.
const MOST_SWEEPS: usize = 20;

/// Such a step has settled when no volume changes by this ratio, or a sweep gains this for each row.
const SETTLED_VOLUME: f64 = 1e-6;
const SETTLED_GAIN: f64 = 1e-8;

/// The entries of covariances whose M-step is worth another thread.
const TASK_ENTRIES: usize = 1500;

/// What `work` makes of an item for each component, whose covariance has so many `entries`.
pub fn for_components<T: Send, U: Send>(
    items: Vec<T>,
    entries: usize,
    work: impl Fn(usize, T) -> U + Sync,
) -> Vec<U> {
    let each = items.into_par_iter().enumerate().with_min_len(TASK_ENTRIES / entries.max(1) + 1);
    each.map(|(j, item)| work(j, item)).collect()
}

/// One M-step of the covariances.
pub struct Step<'a> {
    pub structure: Structure,
    pub counts: &'a [f64],
    pub previous: &'a dyn Fn(usize) -> Spread,
}

/// Covariances D diag(variances) Dᵀ, with one D or one for each.
struct Oriented {
    axes: Vec<Spread>,
    variances: Vec<Spread>,
    /// Σⱼ (nⱼ ln|Σⱼ| + tr(Σⱼ⁻¹ Wⱼ)).
    cost: f64,
    is_held: bool,
}

impl Oriented {
    fn cheaper(self, other: Option<Self>) -> Self {
        other.filter(|other| other.cost < self.cost).unwrap_or(self)
    }
}

impl Step<'_> {
    pub fn estimate(&self, scatters: Vec<Spread>, bound: &Bound) -> Option<Vec<Spread>> {
        let Oriented { axes, variances, .. } = match (self.structure.shape, self.structure.orientation) {
            (Equal, Varying) => self.own_axes(&scatters, bound)?,
            (Varying, Equal) => self.common_axes(&scatters, bound)?,
            _ => return self.volume_and_shape(scatters, bound),
        };
        Some(axes.iter().cycle().zip(&variances).map(|(axes, variances)| along(axes, variances)).collect())
    }

    fn total(&self) -> f64 {
        self.counts.iter().sum()
    }

    /// The M-step when the orientation is settled or goes with the shape.
    fn volume_and_shape(&self, mut scatters: Vec<Spread>, bound: &Bound) -> Option<Vec<Spread>> {
        if self.structure.shape == Identity {
            scatters.iter_mut().for_each(|scatter| scatter.fill(scatter.mean()));
        }
        let is_round = self.structure.shape == Identity;
        let raise = |covariance: Spread| {
            let mut raised = bound.raise(covariance)?;
            if is_round {
                raised.fill(raised.max());
            }
            Some(raised)
        };
        match (self.structure.volume, self.structure.shape) {
            (Equal, Identity | Equal) => {
                Some(vec![raise(pooled(&scatters, |_| self.total()))?; scatters.len()])
            }
            (Equal, _) => self.equal_volumes(&scatters, bound),
            (_, Equal) => self.equal_shapes(&scatters, bound),
            _ => {
                let (entries, counts) = (scatters[0].len(), self.counts);
                for_components(scatters, entries, |j, scatter| raise(scatter / counts[j]))
                    .into_iter()
                    .collect()
            }
        }
    }

    /// Each Σⱼ is Wⱼ/nⱼ × tⱼ, raised to the bound, where the determinants are equal and Σ nⱼ/tⱼ = n.
    fn equal_volumes(&self, scatters: &[Spread], bound: &Bound) -> Option<Vec<Spread>> {
        if let Some(volumes) = scatters.iter().map(volume).collect::<Option<Vec<f64>>>() {
            let shared = volumes.iter().sum::<f64>() / self.total();
            let free: Vec<Spread> =
                scatters.iter().zip(&volumes).map(|(scatter, own)| scatter * (shared / own)).collect();
            if free.iter().all(|covariance| bound.is_cleared_by(covariance)) {
                return Some(free);
            }
        }
        let pencils =
            scatters.iter().zip(self.counts).map(|(scatter, &count)| bound.beside(&(scatter / count)));
        let pencils: Vec<_> = pencils.collect::<Option<_>>()?;
        let levels: Vec<Vec<f64>> = pencils.iter().map(|pencil| pencil.ln_determinants()).collect();
        let factor = |own: &[f64], level: f64| {
            (1..own.len()).map(|m| (level - own[m]) / m as f64).fold(f64::MAX, f64::min).exp()
        };
        // The common ln |Σ| lies between that of the bound and the largest with t = 1.
        let mut low = levels.iter().map(|own| own[0]).fold(f64::MIN, f64::max);
        let mut high = levels.iter().flatten().copied().fold(f64::MIN, f64::max);
        for _ in 0..f64::MANTISSA_DIGITS {
            let middle = low.midpoint(high);
            let rows: f64 =
                levels.iter().zip(self.counts).map(|(own, count)| count / factor(own, middle)).sum();
            *(if rows > self.total() { &mut low } else { &mut high }) = middle;
        }
        Some(pencils.iter().zip(&levels).map(|(pencil, own)| pencil.raised(factor(own, high))).collect())
    }

    /// Σⱼ = λⱼ A: the best A for the λⱼ, and the best λⱼ for A, in turn. With the least λ scaled to 1,
    /// the bound on all is the bound on A.
    fn equal_shapes(&self, scatters: &[Spread], bound: &Bound) -> Option<Vec<Spread>> {
        let mut volumes: Vec<f64> =
            (0..scatters.len()).map(|j| volume(&(self.previous)(j))).collect::<Option<_>>()?;
        let (d, mut shape) = (scatters[0].nrows(), Spread::zeros(0, 0));
        for _ in 0..MOST_SWEEPS {
            let smallest = volumes.iter().copied().fold(f64::MAX, f64::min);
            volumes.iter_mut().for_each(|volume| *volume /= smallest);
            shape = bound.raise(pooled(scatters, |j| self.total() * volumes[j]))?;
            let inverse =
                if shape.is_square() { shape.clone().cholesky()?.inverse() } else { shape.map(f64::recip) };
            // λ A clears the bound B if λ is at least 1, or tr(A⁻¹ B).
            let least = (0..d)
                .map(|i| bound.variances[i] * inverse[(i, i.min(inverse.ncols() - 1))])
                .sum::<f64>()
                .min(1.0);
            let mut change = 0.0;
            for ((volume, scatter), count) in volumes.iter_mut().zip(scatters).zip(self.counts) {
                let next = (inverse.dot(scatter) / (d as f64 * count)).max(least);
                change = f64::max(change, (next / std::mem::replace(volume, next) - 1.0).abs());
            }
            if change < SETTLED_VOLUME {
                break;
            }
        }
        Some(volumes.iter().map(|&volume| &shape * volume).collect())
    }

    /// The best variances along `axes`, for scatters that are `turned` to them.
    fn on_axes(&self, axes: Vec<Spread>, turned: &[Spread], bound: &Bound) -> Option<Oriented> {
        let lengths: Vec<Spread> = turned
            .iter()
            .map(|scatter| Spread::from_fn(scatter.nrows(), 1, |i, _| scatter[(i, i)]))
            .collect();
        let bound = bound.along(&axes);
        let variances = self.volume_and_shape(lengths.clone(), &bound)?;
        let mut cost = 0.0;
        for ((variances, lengths), count) in variances.iter().zip(&lengths).zip(self.counts) {
            cost += variances
                .iter()
                .zip(lengths)
                .map(|(variance, length)| count * variance.ln() + length / variance)
                .sum::<f64>();
        }
        let is_held = !variances.iter().all(|variances| bound.is_cleared_by(variances));
        Some(Oriented { axes, variances, cost, is_held })
    }

    /// One shape in varying orientations. Each has the axes of its scatter, unless the bound holds it:
    /// then those of the raised scatter, or the previous ones, may do better.
    fn own_axes(&self, scatters: &[Spread], bound: &Bound) -> Option<Oriented> {
        let with_axes_of = |matrix: &dyn Fn(usize) -> Option<Spread>| {
            let axes: Vec<Spread> =
                (0..scatters.len()).map(|j| Some(principal_axes(matrix(j)?)?.0)).collect::<Option<_>>()?;
            let turned: Vec<Spread> =
                axes.iter().zip(scatters).map(|(axes, scatter)| turn(scatter, axes, bound)).collect();
            self.on_axes(axes, &turned, bound)
        };
        let best = with_axes_of(&|j| Some(scatters[j].clone()))?;
        if !best.is_held {
            return Some(best);
        }
        let raised =
            |j: usize| Some(bound.raise(&scatters[j] / self.counts[j])? + &scatters[j] / self.counts[j]);
        Some(best.cheaper(with_axes_of(&raised)).cheaper(with_axes_of(&|j| Some((self.previous)(j)))))
    }

    /// One orientation for varying shapes: the best variances for the axes, and the best rotation of
    /// each pair of axes for the variances, in turn (Flury and Gautschi 1986).
    fn common_axes(&self, scatters: &[Spread], bound: &Bound) -> Option<Oriented> {
        let (k, previous) = (scatters.len(), self.previous);
        let turn_all =
            |axes: &Spread| scatters.iter().map(|scatter| turn(scatter, axes, bound)).collect::<Vec<_>>();
        let with_axes_of = |matrix: Spread| {
            let (axes, _) = principal_axes(matrix)?;
            self.on_axes(vec![axes.clone()], &turn_all(&axes), bound)
        };
        // Matrices that share axes have those of any generic combination. Copies of one may tell nothing.
        let combination = pooled(&(0..k).map(previous).collect::<Vec<_>>(), |j| ((j + 2) as f64).sqrt());
        let mut best = with_axes_of(combination)?;
        if k == 1 || previous(0) == previous(1) {
            best = best.cheaper(with_axes_of(pooled(scatters, |_| 1.0)));
        }
        let mut turned = turn_all(&best.axes[0]);
        for _ in 0..MOST_SWEEPS {
            let (mut axes, before) = (best.axes[0].clone(), best.cost);
            sweep(&mut axes, &mut turned, &best.variances);
            best = best.cheaper(self.on_axes(vec![axes], &turned, bound));
            if before - best.cost < SETTLED_GAIN * self.total() {
                break;
            }
        }
        Some(best)
    }
}

/// Σⱼ scatterⱼ / divisor(j).
fn pooled(scatters: &[Spread], divisor: impl Fn(usize) -> f64) -> Spread {
    (1..scatters.len()).fold(&scatters[0] / divisor(0), |sum, j| sum + &scatters[j] / divisor(j))
}

/// Dᵀ W D, with no variance below what its terms can resolve.
fn turn(scatter: &Spread, axes: &Spread, bound: &Bound) -> Spread {
    let mut turned = axes.tr_mul(scatter) * axes;
    for (i, axis) in axes.column_iter().enumerate() {
        let size: f64 = axis.iter().enumerate().map(|(l, x)| x * x * scatter[(l, l)]).sum();
        turned[(i, i)] = turned[(i, i)].max(bound.numerical * size);
    }
    turned
}

/// Gives each pair of `axes` its best rotation for the `variances`, and keeps the scatters `turned` to them.
fn sweep(axes: &mut Spread, turned: &mut [Spread], variances: &[Spread]) {
    let d = axes.nrows();
    for (p, q) in (0..d).flat_map(|p| (0..p).map(move |q| (p, q))) {
        // Turning by θ changes Σ tr(Σ⁻¹ W) to a constant + a cos 2θ + b sin 2θ.
        let (mut a, mut b) = (0.0, 0.0);
        for (scatter, variances) in turned.iter().zip(variances) {
            let contrast = variances[p].recip() - variances[q].recip();
            a += contrast * 0.5 * (scatter[(p, p)] - scatter[(q, q)]);
            b += contrast * scatter[(p, q)];
        }
        let length = (a * a + b * b).sqrt();
        if a < 0.0 && length > 0.0 {
            let cos = (0.5 - 0.5 * a / length).sqrt();
            let sin = -0.5 * b / (length * cos);
            rotate(axes.as_mut_slice(), [p * d, q * d], 1, d, cos, sin);
            for scatter in &mut *turned {
                rotate(scatter.as_mut_slice(), [p * d, q * d], 1, d, cos, sin);
                rotate(scatter.as_mut_slice(), [p, q], d, d, cos, sin);
            }
        }
    }
}

/// Rotates two lines of a square matrix, which begin at `starts` and advance by `step`.
fn rotate(matrix: &mut [f64], starts: [usize; 2], step: usize, d: usize, cos: f64, sin: f64) {
    for [p, q] in (0..d).map(|i| starts.map(|start| start + i * step)) {
        (matrix[p], matrix[q]) = (cos * matrix[p] + sin * matrix[q], cos * matrix[q] - sin * matrix[p]);
    }
}

/// The d-th root of the determinant, if the matrix is positive definite.
fn volume(spread: &Spread) -> Option<f64> {
    let log = if spread.is_square() {
        spread.clone().cholesky()?.ln_determinant()
    } else {
        spread.iter().map(|x| x.ln()).sum()
    };
    log.is_finite().then(|| (log / spread.nrows() as f64).exp())
}
