//! The Gaussian family: what it refuses, its M-step, and which components it distrusts.

use std::borrow::Cow;
use std::sync::Arc;

use em_core::{
    ColumnSummary, Degenerate, Error, Family, Fixed, Flaw, MixtureComponent, Notice, Overview, Result,
    Summary, Tally,
};
use nalgebra::DMatrix;

use crate::columns::{CONSTANT_VARIANCE, Columns};
use crate::floor::{self, Floor, SINGULAR};
use crate::prior::Prior;
use crate::structure::Part;
use crate::sums::Moments;
use crate::{Covariance, Normal, Structure};

/// The most entries in all the covariance matrices of a mixture: 2 GiB of them.
const MOST_ENTRIES: usize = 1 << 28;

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
    prepared: Option<Arc<Prepared>>,
}

/// What the family has learnt of the data.
#[derive(Clone, Debug)]
struct Prepared {
    columns: Columns,
    prior: Option<Prior>,
    epsilon: f64,
    numerical: f64,
    unit: f64,
}

impl Gaussian {
    /// Components with this covariance structure.
    pub fn new(structure: Structure) -> Self {
        Self { structure, wants_prior: false, prepared: None }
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

    /// Finds the posterior mode under Fraley and Raftery's conjugate prior, under which no
    /// component collapses and a full covariance needs no more rows than columns.
    pub fn with_prior(self) -> Self {
        Self { wants_prior: true, ..self }
    }

    /// The covariance structure.
    pub fn structure(&self) -> Structure {
        self.structure
    }

    fn prepared(&self, d: usize) -> Cow<'_, Prepared> {
        let plain =
            || Prepared { columns: Columns::plain(d), prior: None, epsilon: 0.0, numerical: 0.0, unit: 1.0 };
        self.prepared.as_deref().map_or_else(|| Cow::Owned(plain()), Cow::Borrowed)
    }

    /// The M-step of a scale mixture of Gaussians, such as Student's t: each component's `masses`
    /// entry totals the scaled weights that [`Normal::accumulate_scaled`] was given.
    pub fn maximize_scaled(
        &self,
        tallies: &[Tally<Normal>],
        masses: &[f64],
        fixed: &Fixed,
    ) -> Result<Vec<Normal>, Degenerate> {
        let (d, full) = (tallies[0].component.n_columns(), self.structure.has_correlations());
        let prepared = self.prepared(d);
        let Prepared { columns, prior, epsilon, numerical, unit } = &*prepared;
        let (mut means, mut scatters, mut counts, mut places) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (j, (tally, &mass)) in tallies.iter().zip(masses).enumerate() {
            let mass = (tally.count > 0.0 && !fixed.holds("mean", j)).then_some(mass);
            let mut moments = match mass {
                Some(mass) => Moments::new(tally.component, mass, tally.sums, full, Some(*epsilon)),
                None => Moments::about_own_mean(tally.component, tally.sums, full),
            };
            moments.scatter = columns.restrict(moments.scatter, full);
            if let Some(prior) = prior {
                prior.update(&mut moments, columns, mass);
            }
            let count = tally.count + prior.as_ref().map_or(0.0, |prior| prior.rows);
            if count > 0.0 && !fixed.holds("covariance", j) {
                scatters.push(moments.scatter);
                counts.push(count);
                places.push(j);
            }
            means.push(moments.mean);
        }

        let previous = |at: usize| {
            let covariance = &tallies[places[at]].component.covariance;
            columns.restrict(
                if full {
                    covariance.to_matrix(d)
                } else {
                    DMatrix::from_fn(d, 1, |i, _| covariance.get(i, i))
                },
                full,
            )
        };
        let idle = places.is_empty() || columns.free.is_empty();
        let estimates = if idle {
            scatters
        } else {
            self.structure.estimate(scatters, &counts, &previous).ok_or(SINGULAR)?
        };
        let mut estimates = places.iter().zip(estimates).peekable();
        let (total, shared) = (counts.iter().sum::<f64>(), self.structure.volume == Part::Equal);
        let is_pooled = self.structure.shape == Part::Identity
            || (self.structure == Structure::TIED && places.len() == tallies.len());
        let build = |(j, (tally, mean)): (usize, (&Tally<Normal>, Vec<f64>))| {
            let Some((_, estimate)) = estimates.next_if(|(place, _)| **place == j) else {
                return Normal::factor(mean, tally.component.covariance.clone()).map_err(|_| SINGULAR);
            };
            let floor = Floor {
                columns,
                epsilon: *epsilon,
                numerical: *numerical,
                rows: if shared { total } else { tally.count } / unit,
            };
            let covariance = self.covariance(columns, estimate);
            let mut normal =
                floor.build(mean, covariance, &tally.component.floors, self.structure.is_uniform())?;
            normal.is_pooled = is_pooled;
            Ok(normal)
        };
        tallies.iter().zip(means).enumerate().map(build).collect()
    }

    /// The covariance of all columns, from an estimate for the free ones.
    fn covariance(&self, columns: &Columns, estimate: DMatrix<f64>) -> Covariance {
        match self.structure.has_correlations() {
            true => Covariance::Full(columns.extend(estimate, true)),
            false if self.structure.shape == Part::Identity && columns.all_free() => {
                Covariance::Spherical(estimate[0])
            }
            false => Covariance::Diagonal(columns.extend(estimate, false).data.into()),
        }
    }

    fn check_size(&self, k: usize, d: usize) -> Result<()> {
        if self.structure.has_correlations() && k * d * d > MOST_ENTRIES {
            let what = format!("{k} covariance matrices of {d} columns are over the limit of 2²⁸ entries");
            return Err(Error::unsupported(
                what,
                "use a diagonal covariance, or fewer columns or components",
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
        let rows = (summary.weight / summary.unit()).round() as usize;
        if rows >= needed {
            return Ok(());
        }
        let what =
            format!("{k} component{} with {} covariance", if k == 1 { "" } else { "s" }, self.structure);
        let remedy = if orientation == Part::Identity || d == 1 {
            "use fewer components or a prior"
        } else {
            "use a diagonal covariance, fewer components or a prior"
        };
        Err(Error::TooFewRows { rows, columns: d, needed, what, remedy })
    }
}

impl Family for Gaussian {
    type Component = Normal;

    fn broad(&self, summary: &Summary) -> Result<Normal> {
        self.check_size(1, summary.columns.len())?;
        // Rows are squared, and so are their inverses, in the working precision.
        let least = if summary.epsilon > f64::EPSILON { 1e-26 } else { 1e-280 };
        if let Some(column) =
            summary.columns.iter().position(|column| !column.is_constant() && column.variance < least)
        {
            return Err(Error::Column {
                column,
                problem: "varies too little for this precision; multiply it by a power of ten",
            });
        }
        let variance =
            |column: &ColumnSummary| if column.is_constant() { CONSTANT_VARIANCE } else { column.variance };
        let mean = summary.columns.iter().map(|column| column.mean).collect();
        self.adopt(&Normal::new(mean, Covariance::Diagonal(summary.columns.iter().map(variance).collect()))?)
    }

    fn prepare(&mut self, data: &Overview, k: usize) -> Result<Vec<Notice>> {
        let (summary, mut columns) = (data.summary, Columns::new(data));
        self.check_size(k, summary.columns.len())?;
        let estimated = (0..k).filter(|&j| !data.fixed.holds("covariance", j)).count();
        if !self.wants_prior && estimated > 0 {
            self.check_rows(summary, estimated, columns.free.len())?;
        }
        if self.structure.has_correlations() && columns.free.len() > 1 {
            columns.find_dependent(data);
        }
        let prior = self.wants_prior.then(|| Prior::new(data, &columns, self.structure, k));
        let (notices, epsilon) = (columns.notices(), summary.epsilon);
        self.prepared = Some(Arc::new(Prepared {
            columns,
            prior,
            epsilon,
            numerical: floor::numerical(epsilon),
            unit: summary.unit(),
        }));
        Ok(notices)
    }

    /// A structure with correlations needs a matrix; any other does without one that is diagonal.
    fn adopt(&self, normal: &Normal) -> Result<Normal> {
        let d = normal.n_columns();
        let covariance = match (&normal.covariance, self.structure.has_correlations()) {
            (Covariance::Full(_), true) | (Covariance::Spherical(_) | Covariance::Diagonal(_), false) => {
                let mut normal = normal.clone();
                normal.is_pooled = false;
                return Ok(normal);
            }
            (diagonal, true) => {
                self.check_size(1, d)?;
                Covariance::Full(diagonal.to_matrix(d))
            }
            (Covariance::Full(matrix), false) => Covariance::Diagonal(matrix.diagonal().data.into()),
        };
        Normal::new(normal.mean.to_vec(), covariance)
    }

    /// A sphere is round in the columns' own units, so those keep their proportions.
    fn coordinates(&self, columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        let widest = (self.structure.shape == Part::Identity)
            .then(|| columns.iter().map(|column| column.variance).fold(0.0, f64::max));
        out.extend(
            row.iter()
                .zip(columns)
                .map(|(x, column)| (x - column.mean) / widest.unwrap_or(column.variance).sqrt()),
        );
    }

    fn maximize(&self, tallies: &[Tally<Normal>], fixed: &Fixed) -> Result<Vec<Normal>, Degenerate> {
        self.maximize_scaled(tallies, &tallies.iter().map(|tally| tally.count).collect::<Vec<_>>(), fixed)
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

    fn flaw(&self, normal: &Normal, rows: f64) -> Option<Flaw> {
        let Prepared { columns, prior: None, .. } = self.prepared.as_deref()? else { return None };
        let Structure { volume, shape, orientation } = self.structure;
        let handful = match orientation {
            _ if columns.free.is_empty() => 0,
            Part::Varying => 2 * columns.free.len(),
            _ if volume == Part::Varying || shape == Part::Varying => 2,
            _ => 0,
        };
        if rows < handful as f64 + 0.5 {
            return Some(Flaw::Handful);
        }
        // Thick enough if Σ less the rounding noise is still positive definite.
        let held = normal.held_columns();
        let spherical = matches!(normal.covariance, Covariance::Spherical(_));
        let tested: Vec<usize> =
            columns.free.iter().copied().filter(|column| !held.contains(column)).collect();
        let is_thick = |&column: &usize| normal.covariance.get(column, column) > columns.rounding[column];
        let thick = match normal.covariance.select(&tested) {
            Covariance::Full(mut matrix) => {
                tested
                    .iter()
                    .enumerate()
                    .for_each(|(at, &column)| matrix[(at, at)] -= columns.rounding[column]);
                matrix.cholesky().is_some()
            }
            _ => (spherical && !held.is_empty()) || tested.iter().all(is_thick),
        };
        (!thick).then_some(Flaw::Thin)
    }
}
