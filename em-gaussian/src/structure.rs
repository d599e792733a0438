//! The 14 covariance structures of Celeux and Govaert (1995), and their M-steps.
//!
//! Each covariance is λ D A Dᵀ: a volume λ, an orientation D, and a diagonal shape A of determinant 1.

use std::fmt;
use std::str::FromStr;

use em_core::{Error, Result};
use nalgebra::DMatrix;

/// How one part of the covariance compares between components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Identity,
    Equal,
    Varying,
}

use Part::{Equal, Identity, Varying};

/// Which of volume, shape and orientation are **e**qual between components, **v**ary, or are the
/// **i**dentity. It parses from its code or from `full`, `diagonal`, `spherical` or `tied`.
///
/// ```
/// use em_gaussian::Structure;
///
/// assert_eq!("eee".parse::<Structure>()?, Structure::TIED);
/// assert_eq!(Structure::DIAGONAL.code(), "VVI");
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Structure {
    pub(crate) volume: Part,
    pub(crate) shape: Part,
    pub(crate) orientation: Part,
}

/// A scatter or covariance: a square matrix, or its diagonal as a column.
type Spread = DMatrix<f64>;

impl Structure {
    /// VVV: each component has its own matrix.
    pub const FULL: Self = Self::of(b"VVV");
    /// VVI: each component has its own variance in each column, and no correlations.
    pub const DIAGONAL: Self = Self::of(b"VVI");
    /// VII: each component has one variance.
    pub const SPHERICAL: Self = Self::of(b"VII");
    /// EEE: all components share one matrix.
    pub const TIED: Self = Self::of(b"EEE");

    const NAMED: [(Self, &str); 4] = [
        (Self::FULL, "full"),
        (Self::DIAGONAL, "diagonal"),
        (Self::SPHERICAL, "spherical"),
        (Self::TIED, "tied"),
    ];

    /// All 14, from the simplest.
    pub fn all() -> [Self; 14] {
        [
            b"EII", b"VII", b"EEI", b"VEI", b"EVI", b"VVI", b"EEE", b"VEE", b"EVE", b"VVE", b"EEV", b"VEV",
            b"EVV", b"VVV",
        ]
        .map(Self::of)
    }

    const fn of(code: &[u8; 3]) -> Self {
        const fn part(letter: u8) -> Part {
            match letter {
                b'E' => Equal,
                b'V' => Varying,
                _ => Identity,
            }
        }
        Self { volume: part(code[0]), shape: part(code[1]), orientation: part(code[2]) }
    }

    /// The three letters for volume, shape and orientation.
    pub fn code(self) -> String {
        [self.volume, self.shape, self.orientation]
            .iter()
            .map(|&part| ['I', 'E', 'V'][part as usize])
            .collect()
    }

    /// Whether columns may be correlated within a component.
    pub fn has_correlations(self) -> bool {
        self.orientation != Identity
    }

    /// Whether the components share all of their covariance, or none of it.
    pub(crate) fn is_uniform(self) -> bool {
        [self.shape, self.orientation].iter().all(|&part| part == Identity || part == self.volume)
    }

    /// The free parameters of `k` covariances of `d` columns.
    pub fn n_parameters(self, k: usize, d: usize) -> usize {
        let copies = |part| [0, k.min(1), k][part as usize];
        copies(self.volume) * d.min(1)
            + copies(self.shape) * d.saturating_sub(1)
            + copies(self.orientation) * (d * d - d) / 2
    }

    /// The covariances that maximise −½ Σⱼ (nⱼ ln|Σⱼ| + tr(Σⱼ⁻¹ Wⱼ)), for scatters W and counts n.
    /// An iterative M-step starts from the `previous` covariances, so it never loses.
    pub(crate) fn estimate(
        self,
        scatters: Vec<Spread>,
        counts: &[f64],
        previous: &dyn Fn(usize) -> Spread,
    ) -> Option<Vec<Spread>> {
        let volumes = || (0..counts.len()).map(|j| volume(&previous(j))).collect();
        match (self.shape, self.orientation) {
            (Equal, Varying) => {
                let (axes, lengths): (Vec<_>, Vec<_>) =
                    scatters.into_iter().map(principal_axes).collect::<Option<_>>()?;
                let variances = self.volume_and_shape(lengths, counts, volumes)?;
                Some(axes.iter().zip(variances).map(|(axes, variances)| along(axes, &variances)).collect())
            }
            (Varying, Equal) => self.common_axes(&scatters, counts, previous),
            _ => self.volume_and_shape(scatters, counts, volumes),
        }
    }

    /// The M-step when the orientation is settled or goes with the shape.
    fn volume_and_shape(
        self,
        scatters: Vec<Spread>,
        counts: &[f64],
        volumes: impl FnOnce() -> Option<Vec<f64>>,
    ) -> Option<Vec<Spread>> {
        let (k, total) = (counts.len(), counts.iter().sum::<f64>());
        let pooled = |scale: &dyn Fn(usize) -> f64| {
            (1..k).fold(&scatters[0] * scale(0), |sum, j| sum + &scatters[j] * scale(j))
        };
        let mut covariances = match (self.volume, self.shape) {
            (Equal, Identity | Equal) => vec![pooled(&|_| 1.0 / total); k],
            (Equal, _) => {
                let volumes: Vec<f64> = scatters.iter().map(volume).collect::<Option<_>>()?;
                let shared = volumes.iter().sum::<f64>() / total;
                scatters.into_iter().zip(&volumes).map(|(scatter, own)| scatter * (shared / own)).collect()
            }
            (_, Equal) => {
                // The best shape for the volumes, and the best volumes for the shape, in turn.
                let (mut volumes, mut shape) = (volumes()?, Spread::zeros(0, 0));
                for _ in 0..MOST_SWEEPS {
                    shape = pooled(&|j| 1.0 / volumes[j]);
                    shape /= volume(&shape)?;
                    let inverse = if shape.is_square() {
                        shape.clone().cholesky()?.inverse()
                    } else {
                        shape.map(f64::recip)
                    };
                    let mut change = 0.0;
                    for j in 0..k {
                        let next = inverse.dot(&scatters[j]) / (shape.nrows() as f64 * counts[j]);
                        change =
                            f64::max(change, (next / std::mem::replace(&mut volumes[j], next) - 1.0).abs());
                    }
                    if change < 1e-6 {
                        break;
                    }
                }
                volumes.iter().map(|&volume| &shape * volume).collect()
            }
            _ => {
                scatters.into_iter().zip(counts).map(|(scatter, &count)| scatter / count).collect::<Vec<_>>()
            }
        };
        if self.shape == Identity {
            covariances.iter_mut().for_each(|variances| variances.fill(variances.mean()));
        }
        Some(covariances)
    }

    /// One orientation for varying shapes: the best variances for the axes, and the best rotation of
    /// each pair of axes for the variances, in turn (Flury and Gautschi 1986).
    fn common_axes(
        self,
        scatters: &[Spread],
        counts: &[f64],
        previous: &dyn Fn(usize) -> Spread,
    ) -> Option<Vec<Spread>> {
        let (k, d) = (counts.len(), scatters[0].nrows());
        // Matrices that share axes have those of any generic combination. Copies of one tell nothing.
        let fresh = k == 1 || previous(0) == previous(1);
        let term = |j: usize| if fresh { scatters[j].clone() } else { previous(j) * ((j + 2) as f64).sqrt() };
        let (mut axes, _) = principal_axes((1..k).fold(term(0), |sum, j| sum + term(j)))?;
        let mut turned: Vec<Spread> = scatters.iter().map(|scatter| axes.tr_mul(scatter) * &axes).collect();
        let best_variances = |turned: &[Spread]| {
            let diagonals = turned.iter().map(|scatter| Spread::from_fn(d, 1, |i, _| scatter[(i, i)]));
            self.volume_and_shape(diagonals.collect(), counts, || None)
        };
        let mut variances = best_variances(&turned)?;
        for _ in 0..MOST_SWEEPS {
            let mut gain = 0.0;
            for (p, q) in (0..d).flat_map(|p| (0..p).map(move |q| (p, q))) {
                // Turning by θ changes Σ tr(Σ⁻¹ W) to a constant + a cos 2θ + b sin 2θ.
                let (mut a, mut b) = (0.0, 0.0);
                for (scatter, variances) in turned.iter().zip(&variances) {
                    let contrast = variances[p].recip() - variances[q].recip();
                    a += contrast * 0.5 * (scatter[(p, p)] - scatter[(q, q)]);
                    b += contrast * scatter[(p, q)];
                }
                let length = (a * a + b * b).sqrt();
                if a < 0.0 && length > 0.0 {
                    let cos = (0.5 - 0.5 * a / length).sqrt();
                    let sin = -0.5 * b / (length * cos);
                    gain += a + length;
                    rotate(axes.as_mut_slice(), [p * d, q * d], 1, d, cos, sin);
                    for scatter in &mut turned {
                        rotate(scatter.as_mut_slice(), [p * d, q * d], 1, d, cos, sin);
                        rotate(scatter.as_mut_slice(), [p, q], d, d, cos, sin);
                    }
                }
            }
            variances = best_variances(&turned)?;
            if gain < 1e-8 * counts.iter().sum::<f64>() {
                break;
            }
        }
        Some(variances.iter().map(|variances| along(&axes, variances)).collect())
    }
}

/// The most rounds of an iterative M-step. The next M-step goes on from where it stops.
const MOST_SWEEPS: usize = 20;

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

/// The eigenvectors as columns and the eigenvalues, largest first.
fn principal_axes(matrix: Spread) -> Option<(Spread, Spread)> {
    let d = matrix.nrows();
    let eigen = matrix.try_symmetric_eigen(f64::EPSILON, 100 * d)?;
    let mut order: Vec<usize> = (0..d).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    Some((
        eigen.eigenvectors.select_columns(&order),
        Spread::from_fn(d, 1, |i, _| eigen.eigenvalues[order[i]]),
    ))
}

/// D diag(variances) Dᵀ.
fn along(axes: &Spread, variances: &Spread) -> Spread {
    let d = axes.nrows();
    let mut matrix = axes * Spread::from_fn(d, d, |i, j| variances[i] * axes[(j, i)]);
    matrix.fill_upper_triangle_with_lower_triangle();
    matrix
}

impl fmt::Display for Structure {
    /// The name if it has one, and otherwise the code.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(
            &Self::NAMED
                .iter()
                .find(|named| named.0 == *self)
                .map_or_else(|| self.code(), |named| named.1.into()),
        )
    }
}

impl FromStr for Structure {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is = |name: &str| name.eq_ignore_ascii_case(text.trim());
        let found =
            Self::all().into_iter().find(|structure| is(&structure.code()) || is(&structure.to_string()));
        found.or(is("diag").then_some(Self::DIAGONAL)).ok_or_else(|| {
            let codes = Self::all().map(Self::code).join(", ");
            Error::parameter(
                "covariance structure",
                format!("{text:?} is not full, diagonal, spherical, tied or one of {codes}"),
            )
        })
    }
}
