//! Linear predictors, for regressions and for covariates on the mixing weights.

mod curvature;
mod terms;

use serde::{Deserialize, Serialize};

pub use curvature::Curvature;
pub use terms::Terms;

use crate::random::mix;
use crate::simd::{self, Aligned};
use crate::{Block, ColumnSummary, Error, Place, Real, Result};

/// The most coefficients of one linear predictor.
pub const MAX_TERMS: usize = 1000;

/// Terms are kept between passes if a column has at most so many. More would take far more memory than the rows.
const MOST_KEPT: usize = 4;

/// A coefficient has no finite estimate if a typical change in its column moves the predictor by so much more than
/// the data can tell. The curvature then falls with the tolerance of the fit, far below this.
const UNBOUNDED: f64 = 100.0;

/// What a column of predictors holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Predictor {
    /// A number, which has one coefficient.
    Number,
    /// The number of a level, from 0. Each level but the first has a coefficient.
    Level,
}

/// One column of a [`Design`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Coding {
    /// Numbers that lie about this one. Sums are taken about it, so that no digits cancel.
    About(f64),
    /// So many levels.
    Levels(usize),
}

impl Coding {
    fn n_terms(self) -> usize {
        if let Self::Levels(levels) = self { levels.saturating_sub(1) } else { 1 }
    }
}

/// How some columns become terms: an intercept, then each number, and an indicator of each level but the first.
///
/// Coefficients are those of the plain terms. Sums are of the terms less their centres.
///
/// ```
/// use em_core::linear::{Coding, Design};
///
/// let design = Design::new(vec![Coding::About(40.0), Coding::Levels(3)])?;
/// assert_eq!(design.predict(&[1.0, 0.5, 10.0, 20.0], &[30.0, 2.0]), 1.0 + 15.0 + 20.0);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Vec<Coding>", try_from = "Vec<Coding>")]
pub struct Design {
    columns: Vec<Coding>,
    /// For each term.
    centres: Vec<f64>,
}

/// Designs are equal if they have the same terms, whatever their centres.
impl PartialEq for Design {
    fn eq(&self, other: &Self) -> bool {
        let levels = |own: &Coding| if let Coding::Levels(levels) = *own { Some(levels) } else { None };
        self.columns.iter().map(levels).eq(other.columns.iter().map(levels))
    }
}

impl From<Design> for Vec<Coding> {
    fn from(design: Design) -> Self {
        design.columns
    }
}

impl TryFrom<Vec<Coding>> for Design {
    type Error = Error;

    fn try_from(columns: Vec<Coding>) -> Result<Self> {
        Self::new(columns)
    }
}

impl Design {
    /// The design of these columns.
    pub fn new(columns: Vec<Coding>) -> Result<Self> {
        if columns.iter().fold(1, |terms, column| column.n_terms().saturating_add(terms)) > MAX_TERMS {
            let what = format!("the predictors and their levels make over {MAX_TERMS} terms");
            return Err(Error::unsupported(what, "group the levels, or leave some columns out"));
        }
        let centre = |column: &Coding| {
            vec![if let Coding::About(centre) = *column { centre } else { 0.0 }; column.n_terms()]
        };
        Ok(Self { centres: [0.0].into_iter().chain(columns.iter().flat_map(centre)).collect(), columns })
    }

    /// The design for the last of some `columns`. One of levels has as many as its largest cell calls for.
    pub fn of(predictors: &[Predictor], columns: &[ColumnSummary]) -> Result<Self> {
        let coding = |(predictor, column): (&Predictor, &ColumnSummary)| match predictor {
            Predictor::Number => Coding::About(column.mean),
            Predictor::Level => Coding::Levels((column.max as usize).saturating_add(1)),
        };
        match columns.len().checked_sub(predictors.len()).filter(|&first| first > 0) {
            Some(first) => Self::new(predictors.iter().zip(&columns[first..]).map(coding).collect()),
            None => Err(Error::unsupported("no column is left to model", "put those before the predictors")),
        }
    }

    /// The same terms, with each number about its mean in the last of some `columns`.
    pub fn centred_on(&self, columns: &[ColumnSummary]) -> Self {
        let own =
            self.columns.iter().zip(&columns[columns.len() - self.columns.len()..]).map(|pair| match pair {
                (Coding::About(_), column) => Coding::About(column.mean),
                (&levels, _) => levels,
            });
        Self::new(own.collect()).expect("it has as many terms")
    }

    /// Each column.
    pub fn columns(&self) -> &[Coding] {
        &self.columns
    }

    /// The number of coefficients, with the intercept.
    pub fn n_terms(&self) -> usize {
        self.centres.len()
    }

    /// The number of entries in a lower triangle of the terms.
    pub fn n_pairs(&self) -> usize {
        self.n_terms() * (self.n_terms() + 1) / 2
    }

    /// What each coefficient describes, if the columns begin at `first`.
    pub fn places(&self, first: usize) -> Vec<Place> {
        let own = (first..).zip(&self.columns).flat_map(|(at, &column)| {
            let place = move |level| {
                if let Coding::About(_) = column { Place::Column(at) } else { Place::Level(at, level) }
            };
            (1..=column.n_terms()).map(place)
        });
        [Place::Whole].into_iter().chain(own).collect()
    }

    /// The value of each term, for the last cells of a `row`.
    pub fn terms_of(&self, row: &[f64]) -> Vec<f64> {
        let own =
            self.columns.iter().zip(&row[row.len() - self.columns.len()..]).flat_map(|(&column, &x)| {
                let term = move |level: usize| {
                    if let Coding::About(_) = column { x } else { f64::from(x == level as f64) }
                };
                (1..=column.n_terms()).map(term)
            });
        [1.0].into_iter().chain(own).collect()
    }

    /// The linear predictor of one `row`.
    pub fn predict(&self, coefficients: &[f64], row: &[f64]) -> f64 {
        simd::dot(coefficients, &self.terms_of(row))
    }

    /// The coefficients of the terms less their centres.
    pub fn centred(&self, coefficients: &[f64]) -> Vec<f64> {
        [&[coefficients[0] + simd::dot(coefficients, &self.centres)], &coefficients[1..]].concat()
    }

    /// The reverse of [`centred`](Self::centred).
    pub fn plain(&self, centred: &[f64]) -> Vec<f64> {
        [&[centred[0] - simd::dot(centred, &self.centres)], &centred[1..]].concat()
    }

    fn last_of<'a, F: Real>(&self, rows: &Block<'a, F>) -> Block<'a, F> {
        rows.select(rows.n_columns() - self.columns.len()..rows.n_columns())
    }

    /// Refuses an unknown level in the last columns of `rows`, and a missing cell unless all of its row's are.
    pub fn check<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        let own = self.last_of(rows);
        for (at, &column) in self.columns.iter().enumerate() {
            let is_gap = |&row: &usize| {
                own.column(at)[row].is_nan() && rows.columns().any(|cells| !cells[row].is_nan())
            };
            if let Some(row) = rows.has_missing().then(|| (0..rows.n_rows()).find(is_gap)).flatten() {
                return Err(own.refuse(
                    row,
                    at,
                    "a value (not NA or NaN), since the model is conditional on this column",
                ));
            }
            if let Coding::Levels(levels) = column {
                let is_known = |x: f64| (x >= 0.0) & (x < levels as f64) & (x == x.floor());
                own.select(at..at + 1)
                    .require("the number of a level that the model has, counted from 0", is_known)?;
            }
        }
        Ok(())
    }

    /// Hands `work` the terms of the last columns of `rows`.
    pub fn with_terms<F: Real, T>(&self, rows: &Block<F>, work: impl FnOnce(&Terms) -> T) -> T {
        let (own, len) = (self.last_of(rows), rows.n_rows());
        let bits = |column: &Coding| {
            if let Coding::About(centre) = column { centre.to_bits() } else { column.n_terms() as u64 }
        };
        let derive = || {
            let mut cells = Aligned::zeros(self.n_terms() * len);
            cells[..len].fill(1.0);
            let sources = self.columns.iter().enumerate();
            let sources = sources.flat_map(|(at, &column)| {
                (1..=column.n_terms()).map(move |level| (at, column, level as f64))
            });
            for (term, (at, column, level)) in cells[len..].chunks_exact_mut(len).zip(sources) {
                match column {
                    Coding::About(centre) => {
                        simd::map(
                            term,
                            own.column(at),
                            |_, x| if x.is_nan() { 0.0 } else { x.wide() - centre },
                        )
                    }
                    Coding::Levels(_) => simd::map(term, own.column(at), |_, x| f64::from(x.wide() == level)),
                }
            }
            Terms { cells, len }
        };
        if self.n_terms() > MOST_KEPT * (1 + self.columns.len()) {
            return work(&derive());
        }
        own.with_derived(self.columns.iter().fold(0, |hash, column| mix(hash ^ bits(column))), derive, work)
    }

    /// Refuses the last of some `columns` if one is constant, or the others determine it in a sample of `rows`.
    pub fn check_rank(&self, columns: &[ColumnSummary], rows: impl Iterator<Item = Vec<f64>>) -> Result<()> {
        let first = columns.len() - self.columns.len();
        if let Some(column) = (first..columns.len()).find(|&column| columns[column].is_constant()) {
            return Err(Error::Column {
                column,
                problem: "has one value, so it predicts nothing; leave it out",
            });
        }
        let (mut products, mut is_met) = (vec![0.0; self.n_pairs()], vec![false; self.n_terms()]);
        let mut usual = None;
        for row in rows.filter(|row| !row[first..].iter().any(|x| x.is_nan())) {
            // About one row, a term that the sample never varies is 0, and is not judged.
            let mut terms = self.terms_of(&row);
            let usual: &Vec<f64> = usual.get_or_insert_with(|| terms.clone());
            terms.iter_mut().zip(usual).skip(1).for_each(|(term, usual)| *term -= usual);
            is_met.iter_mut().zip(&terms).for_each(|(is_met, &term)| *is_met |= term != 0.0);
            let pairs = (0..terms.len()).flat_map(|a| (0..=a).map(move |b| (a, b)));
            products.iter_mut().zip(pairs).for_each(|(product, (a, b))| *product += terms[a] * terms[b]);
        }
        let curvature = Curvature::of_triangle(self.n_terms(), &products);
        let dependent = (1..self.n_terms()).find(|&term| is_met[term] && !curvature.determines(term));
        match dependent.and_then(|term| self.places(first)[term].column()) {
            Some(column) => {
                let problem =
                    "is determined by the predictors before it, or the rows are too few; leave it out";
                Err(Error::Column { column, problem })
            }
            None => Ok(()),
        }
    }

    /// The terms whose coefficient has no finite estimate, from the `variances` of the coefficients and the
    /// `columns` that end in the design's.
    pub fn unbounded(&self, variances: &[f64], columns: &[ColumnSummary]) -> Vec<usize> {
        let places = self.places(columns.len() - self.columns.len());
        let spread = |place| if let Place::Column(column) = place { columns[column].variance } else { 1.0 };
        (0..self.n_terms())
            .filter(|&term| variances[term] * spread(places[term]) > UNBOUNDED * UNBOUNDED)
            .collect()
    }
}

/// The entry (a, b) of a symmetric matrix, from its lower `triangle` row by row.
pub fn entry(triangle: &[f64], a: usize, b: usize) -> f64 {
    triangle[a.max(b) * (a.max(b) + 1) / 2 + a.min(b)]
}
