//! The 14 covariance structures of Celeux and Govaert (1995).
//!
//! Each covariance is λ D A Dᵀ: a volume λ, an orientation D, and a diagonal shape A of determinant 1.

use std::fmt;
use std::str::FromStr;

use em_core::{Error, Result};

/// How one part of the covariance compares between components. Each is a special case of the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

    /// The simplest structure that is the same model for `k` components of `d` columns.
    pub(crate) fn simplest(self, k: usize, d: usize) -> Self {
        let most = if k == 1 { Equal } else { Varying };
        let rest = if d <= 1 { Identity } else { most };
        Self {
            volume: self.volume.min(most),
            shape: self.shape.min(rest),
            orientation: self.orientation.min(rest),
        }
    }

    /// Whether `other` is a special case of this structure.
    pub(crate) fn contains(self, other: Self) -> bool {
        self.volume >= other.volume && self.shape >= other.shape && self.orientation >= other.orientation
    }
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
