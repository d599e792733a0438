//! The Gaussian family: what it refuses, and which components it distrusts.

use std::borrow::Cow;
use std::sync::Arc;

use em_core::{
    Belief, ColumnSummary, Degenerate, Error, Family, Fixed, Flaw, MixtureComponent, Notice, Overview,
    Result, Summary, Tally,
};

use crate::columns::{Columns, least_variances, smallest_variance};
use crate::prepared::{HELD_SHARE, Prepared};
use crate::prior::Prior;
use crate::structure::Part;
use crate::{Covariance, Normal, NormalWishart, Structure};

/// The most entries in all the covariance matrices of a mixture: 2 GiB of them.
const MOST_ENTRIES: usize = 1 << 28;

/// A column is thin if the others leave less than this share of its variance; or its root, in a
/// component that is held across several columns.
const THIN: f64 = 0.01;

/// Gaussian components with one covariance [`Structure`]. Its parameters that can be fixed are
/// `"mean"` and `"covariance"`.
///
/// ```
/// use em_core::Em;
/// use em_gaussian::{Gaussian, Structure};
///
/// let rows = [[0.0, 0.1], [0.4, -0.2], [-0.3, 0.0], [0.1, 0.5], [9.0, 9.2], [9.5, 8.7], [8.6, 9.1], [9.1, 9.6]];
/// let choice = Em::new(Gaussian::full(), 1).select(1..=2).among(Structure::all().map(Gaussian::new)).fit(&rows)?;
/// assert_eq!(choice.best().mixture.k(), 2);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Gaussian {
    structure: Structure,
    wants_prior: bool,
    ridge: f64,
    belief: NormalWishart,
    prepared: Option<Arc<Prepared>>,
}

impl Gaussian {
    /// Components with this covariance structure.
    pub fn new(structure: Structure) -> Self {
        Self { structure, wants_prior: false, ridge: 0.0, belief: NormalWishart::default(), prepared: None }
    }

    /// Each component has its own covariance matrix.
    pub fn full() -> Self {
        Self::new(Structure::FULL)
    }

    /// Each component has its own variance in each column, and no correlations.
    pub fn diagonal() -> Self {
        Self::new(Structure::DIAGONAL)
    }

    /// Each component has one variance.
    pub fn spherical() -> Self {
        Self::new(Structure::SPHERICAL)
    }

    /// All components share one covariance matrix.
    pub fn tied() -> Self {
        Self::new(Structure::TIED)
    }

    /// Finds the posterior mode under a normal–inverse-Wishart prior, with which a full covariance needs
    /// no more rows than columns. It is mclust's for VVV, EEE and one column; `docs/design.md` has the rest.
    pub fn with_prior(self) -> Self {
        Self { wants_prior: true, ..self }
    }

    /// Adds `ridge` to every variance in each M-step, as scikit-learn's `reg_covar` does. Any number of rows will then do.
    ///
    /// ```
    /// let fit = em_core::Em::new(em_gaussian::Gaussian::full().ridge(0.5), 1).fit(&[1.0, 5.0])?;
    /// assert!((fit.mixture.variance()[0] - 4.5).abs() < 1e-12);
    /// # Ok::<(), em_core::Error>(())
    /// ```
    pub fn ridge(self, ridge: f64) -> Self {
        Self { ridge, ..self }
    }

    /// Sets the prior that [variational Bayes](em_core::Em::variational) takes. Other fits ignore it.
    pub fn with_belief(self, belief: NormalWishart) -> Self {
        Self { belief, ..self }
    }

    /// The covariance structure.
    pub fn structure(&self) -> Structure {
        self.structure
    }

    fn prepared(&self, d: usize) -> Cow<'_, Prepared> {
        match &self.prepared {
            Some(prepared) => Cow::Borrowed(prepared),
            None => Cow::Owned(Prepared::plain(self.structure, d)),
        }
    }

    /// The M-step of a scale mixture of Gaussians, such as Student's t: each component's `masses`
    /// entry totals the scaled weights that [`Normal::accumulate_scaled`] was given.
    pub fn maximize_scaled(
        &self,
        tallies: &[Tally<Normal>],
        masses: &[f64],
        fixed: &Fixed,
    ) -> Result<Vec<Normal>, Degenerate> {
        self.prepared(tallies[0].component.n_columns()).maximize(tallies, masses, fixed)
    }

    /// What standardises each column for a start. But a sphere is round in the columns' own units, so those keep
    /// their proportions. So do columns of which most span one range, such as pixels: there, one that seldom
    /// varies should count for little.
    pub(crate) fn scales(&self, columns: &[ColumnSummary]) -> Vec<f64> {
        let ranges = columns.iter().map(|column| column.max - column.min);
        let longest = ranges.clone().fold(0.0, f64::max);
        let has_one_unit = 2 * ranges.filter(|&range| range == longest).count() > columns.len();
        let widest = (has_one_unit || self.structure.shape == Part::Identity)
            .then(|| columns.iter().map(|column| column.variance).fold(0.0, f64::max));
        columns.iter().map(|column| widest.unwrap_or(column.variance).sqrt().recip()).collect()
    }

    fn check_size(&self, k: usize, d: usize) -> Result<()> {
        if self.structure.has_correlations() && k * d * d > MOST_ENTRIES {
            let what = format!("{k} covariance matrices of {d} columns are over the limit of 2²⁸ entries");
            return Err(Error::unsupported(
                what,
                "use a diagonal covariance, a few factors, or fewer columns or components",
            ));
        }
        Ok(())
    }

    /// Refuses data with too few rows for any regular fit.
    fn check_rows(&self, summary: &Summary, k: usize, d: usize) -> Result<()> {
        let Structure { volume, shape, orientation } = self.structure;
        let needed = match orientation {
            _ if d == 0 => 1,
            Part::Varying if shape == Part::Varying => k * (d + 1),
            Part::Identity if volume == Part::Varying || shape == Part::Varying => 2 * k,
            Part::Identity => k + 1,
            _ => k + d,
        };
        let rows = summary.n().round() as usize;
        if rows >= needed {
            return Ok(());
        }
        let what =
            format!("{k} component{} with {} covariance", if k == 1 { "" } else { "s" }, self.structure);
        let remedy = if orientation == Part::Identity || d == 1 {
            "use fewer components, a ridge or a prior"
        } else {
            "use a diagonal covariance, a few factors, fewer components, a ridge or a prior"
        };
        Err(Error::TooFewRows { rows, columns: d, needed, what, remedy })
    }
}

/// The most rows that are too few for a component of `d` columns, and for one at the bound. Its own
/// orientation takes twice as many rows as columns, and its own variance two. Half the `mean_size` is
/// enough for ties, and for a prior or a ridge, which is meant for few rows.
fn handful(structure: Structure, d: usize, mean_size: f64, has_prior: bool) -> [f64; 2] {
    let needed = match structure {
        Structure { orientation: Part::Varying, .. } => 2.0 * d as f64,
        Structure { volume: Part::Varying, .. } | Structure { shape: Part::Varying, .. } if d > 0 => 2.0,
        _ => return [f64::MIN; 2],
    };
    let needed = if has_prior { needed.min(mean_size / 2.0) } else { needed };
    [false, true].map(|is_held| Flaw::handful(needed, is_held, mean_size))
}

impl Family for Gaussian {
    type Component = Normal;

    fn broad(&self, summary: &Summary) -> Result<Normal> {
        self.check_size(1, summary.columns.len())?;
        let least = smallest_variance(summary);
        if let Some(column) =
            summary.columns.iter().position(|column| !column.is_constant() && column.variance < least)
        {
            return Err(Error::Column {
                column,
                problem: "varies too little for this precision; multiply it by a power of ten",
            });
        }
        let mean = summary.columns.iter().map(|column| column.mean).collect();
        let variances = summary
            .columns
            .iter()
            .zip(least_variances(summary))
            .map(|(column, least)| column.variance.max(least));
        self.adopt(&Normal::new(mean, Covariance::Diagonal(variances.collect()))?)
    }

    fn prepare(&mut self, data: &Overview, k: usize) -> Result<Vec<Notice>> {
        if !(0.0..1e100).contains(&self.ridge) {
            return Err(Error::parameter("ridge", format!("it must be from 0 to 1e100, not {}", self.ridge)));
        }
        if self.wants_prior && data.variational.is_some() {
            return Err(Error::unsupported(
                "variational Bayes has a prior of its own",
                "leave the other out",
            ));
        }
        let (summary, has_ridge) = (data.summary, self.ridge > 0.0);
        let is_regularized = has_ridge || self.wants_prior || data.variational.is_some();
        // A prior's default scale is 0 in a constant column.
        let is_ridged = has_ridge && !self.wants_prior && data.variational.is_none();
        let mut columns = if is_ridged { Columns::under_ridge(summary, k) } else { Columns::new(summary) };
        self.check_size(k, summary.columns.len())?;
        let structure = self.structure.simplest(k, columns.free.len());
        let estimated = (0..k).filter(|&j| !data.fixed.holds("covariance", j)).count();
        if !is_regularized && estimated > 0 {
            self.check_rows(summary, estimated, columns.free.len())?;
        }
        if structure.has_correlations() && !is_ridged {
            columns.find_dependent(data);
        }
        let conjugate =
            |sums| self.belief.on(data, (&self.broad(summary)?, sums), &columns, self.structure, k);
        let conjugate = data.variational.map(conjugate).transpose()?;
        let prior = self
            .wants_prior
            .then(|| Prior::new(data, &columns, structure, k, self.structure.has_correlations()))
            .or_else(|| Some(conjugate.as_ref()?.prior.clone()));
        let handful = handful(structure, columns.free.len(), summary.n() / k as f64, is_regularized);
        let (notices, epsilon) = (columns.notices(), summary.epsilon);
        self.prepared = Some(Arc::new(Prepared {
            asked: self.structure,
            structure,
            bound: columns.bound(epsilon),
            columns,
            prior,
            conjugate,
            ridge: self.ridge,
            epsilon,
            scales: self.scales(&summary.columns),
            handful,
            is_all_estimated: estimated == k,
        }));
        Ok(notices)
    }

    /// A structure with correlations needs a matrix; any other does without one that is diagonal.
    fn adopt(&self, normal: &Normal) -> Result<Normal> {
        let d = normal.n_columns();
        let covariance = match (&normal.covariance, self.structure.has_correlations()) {
            (Covariance::Full(_), true) | (Covariance::Spherical(_) | Covariance::Diagonal(_), false) => {
                return Ok(normal.clone());
            }
            (diagonal, true) => {
                self.check_size(1, d)?;
                Covariance::Full(diagonal.to_matrix(d))
            }
            (Covariance::Full(matrix), false) => Covariance::Diagonal(matrix.diagonal().data.into()),
        };
        Normal::new(normal.mean.to_vec(), covariance)
    }

    fn coordinates(&self, columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        let known = self.prepared.as_ref().map(|prepared| Cow::from(&prepared.scales));
        let scales = known.unwrap_or_else(|| self.scales(columns).into());
        out.extend(
            row.iter().zip(columns).zip(&*scales).map(|((x, column), scale)| (x - column.mean) * scale),
        );
    }

    fn maximize(&self, tallies: &[Tally<Normal>], fixed: &Fixed) -> Result<Vec<Normal>, Degenerate> {
        self.maximize_scaled(tallies, &tallies.iter().map(|tally| tally.count).collect::<Vec<_>>(), fixed)
    }

    /// A sphere takes the total over its columns, and a tied matrix that over all components.
    fn pools_statistics(&self) -> bool {
        let is_all_estimated = self.prepared.as_ref().is_some_and(|prepared| prepared.is_all_estimated);
        self.structure.shape == Part::Identity || (self.structure == Structure::TIED && is_all_estimated)
    }

    fn n_parameters(&self, components: &[&Normal], fixed: &Fixed) -> usize {
        let d = self.prepared(components[0].n_columns()).columns.free.len();
        let free = |name| (0..components.len()).filter(|&j| !fixed.holds(name, j)).count();
        free("mean") * d + self.structure.n_parameters(free("covariance"), d)
    }

    fn fixable(&self, _normal: &Normal) -> Vec<&'static str> {
        vec!["mean", "covariance"]
    }

    fn log_prior(&self, components: &[&Normal]) -> f64 {
        let Some(Prepared { columns, prior: Some(prior), .. }) = self.prepared.as_deref() else { return 0.0 };
        components.iter().map(|normal| prior.log_density(normal, columns)).sum()
    }

    fn penalty(&self, normal: &Normal) -> f64 {
        if self.ridge > 0.0 { 0.5 * self.ridge * normal.total_precision() } else { 0.0 }
    }

    fn belief(&self) -> Option<&dyn Belief> {
        Some(self.prepared.as_ref()?.conjugate.as_ref()?)
    }

    fn flaw(&self, normal: &Normal, rows: f64) -> Option<Flaw> {
        let handful = self.prepared.as_ref()?.handful[usize::from(!normal.held.is_empty())];
        (rows.round() <= handful).then_some(Flaw::Handful)
    }

    /// Each column that is held at the bound by itself, and those that all but determine each other.
    fn thin_columns(&self, normal: &Normal) -> Vec<Vec<usize>> {
        let Columns { free, least, .. } = &self.prepared(normal.n_columns()).columns;
        let variance = |column: usize| normal.covariance.get(column, column);
        let (alone, mut together): (Vec<usize>, Vec<usize>) =
            normal.held.iter().partition(|&&column| variance(column) <= HELD_SHARE * least[column]);
        let thin = if together.is_empty() { THIN } else { THIN.sqrt() };
        together.extend(
            free.iter().filter(|&&column| normal.residual_variance(column, free) < thin * variance(column)),
        );
        alone.into_iter().map(|column| vec![column]).chain([together]).collect()
    }

    fn volume(&self, columns: &[ColumnSummary]) -> f64 {
        self.prepared(columns.len()).columns.volume(columns)
    }

    fn contains(&self, other: &Self) -> bool {
        let structure =
            |family: &Self| family.prepared.as_ref().map_or(family.structure, |prepared| prepared.structure);
        (self.wants_prior, self.ridge) == (other.wants_prior, other.ridge)
            && structure(self).contains(structure(other))
    }
}
