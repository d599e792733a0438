//! The family of factor analysers: its starts, its bound and what it refuses.

use std::sync::Arc;

use em_core::random::stream;
use em_core::{
    ColumnSummary, Degenerate, Error, Family, Fixed, Flaw, MixtureComponent, Notice, Overview, Result,
    Summary, Tally, simd,
};
use nalgebra::DMatrix;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::Analyser;
use super::component::{check_limit, n_parameters, scale_rows};
use super::sums::Estimate;
use crate::bound::{Bound, TOUCHING};
use crate::columns::{Columns, spread_out};
use crate::normal::SINGULAR;
use crate::{Covariance, Gaussian, Normal, Structure};

/// The most loadings of a mixture: 512 MiB of them.
const MOST_LOADINGS: usize = 1 << 26;

/// The size of arbitrary loadings, in standard deviations of the noise: in a broad component, and for a factor that
/// a start lacks. EM never leaves loadings of 0.
const BROAD: f64 = 0.5;
const FAINT: f64 = 0.01;

/// Starts see wider rows along so many leading axes, which so many steps of the power method find on so many rows.
const AXES: usize = 48;
const AXES_STEPS: usize = 2;
const AXES_ROWS: usize = 2048;

/// Gaussian components whose covariance is a few factors plus noise, for rows too wide for a full one.
///
/// ```
/// use em_core::{Em, Mixture};
/// use em_gaussian::{Analyser, Covariance, Factors};
/// use nalgebra::DMatrix;
///
/// let truth = Analyser::new(vec![0.0; 100], DMatrix::repeat(100, 1, 2.0), Covariance::Spherical(1.0))?;
/// let rows = Mixture::new(vec![1.0], vec![truth])?.sample(80, 0)?;
/// let choice = Em::new(Factors::new(1), 1).select(1..=2).among([1, 2, 3].map(Factors::new)).fit(&rows)?;
/// let [found] = choice.best().mixture.components() else { panic!("one component is best") };
/// assert_eq!(found.loadings().shape(), (100, 1));
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Factors {
    count: usize,
    is_spherical: bool,
    prepared: Option<Arc<Prepared>>,
}

#[derive(Debug)]
struct Prepared {
    columns: Columns,
    bound: Bound,
    epsilon: f64,
    /// The mean number of rows of a component.
    mean_size: f64,
    /// What standardises each column for a start, and the axes of wide rows.
    scales: Vec<f64>,
    axes: Option<DMatrix<f64>>,
}

impl Factors {
    /// Components with so many factors, and a variance of noise for each column.
    pub fn new(count: usize) -> Self {
        Self { count, is_spherical: false, prepared: None }
    }

    /// Components with so many factors and one variance of noise each: probabilistic principal components.
    pub fn spherical(count: usize) -> Self {
        Self { is_spherical: true, ..Self::new(count) }
    }

    /// The family with no factors.
    fn plain(&self) -> Gaussian {
        Gaussian::new(if self.is_spherical { Structure::SPHERICAL } else { Structure::DIAGONAL })
    }

    /// Refuses a number of factors that `k` components of `d` columns cannot have.
    fn check_count(&self, k: usize, d: usize) -> Result<()> {
        let count = self.count;
        if !(1..d).contains(&count) {
            let problem =
                format!("there must be at least 1, and fewer than the columns that vary ({d}), not {count}");
            return Err(Error::parameter("factors", problem));
        }
        if k * d * count > MOST_LOADINGS {
            let what = format!("{k} × {d} × {count} loadings are over the limit of 2²⁶");
            return Err(Error::unsupported(what, "use fewer factors, columns or components"));
        }
        check_limit(count)
    }

    /// The noise within the bound, and the columns that it holds. A constant column has the least variance.
    fn bounded(
        &self,
        prepared: &Prepared,
        estimate: &Estimate,
    ) -> Result<(Covariance, Vec<usize>), Degenerate> {
        let Prepared { columns: Columns { free, least, .. }, bound, .. } = prepared;
        let floor = |at: usize| bound.under_variance(estimate.variances[free[at]], at);
        let pooled = self.is_spherical.then(|| {
            let total: f64 = free.iter().map(|&column| estimate.noise[column]).sum();
            (total / free.len() as f64, (0..free.len()).map(floor).fold(0.0, f64::max))
        });
        let (mut noise, mut held) = (least.clone(), Vec::new());
        for (at, &column) in free.iter().enumerate() {
            let own_floor = floor(at);
            let (wanted, floor) = pooled.unwrap_or((estimate.noise[column], own_floor));
            // No rows give a variance that rounding does not explain.
            if wanted < -floor || wanted.is_nan() {
                return Err(SINGULAR);
            }
            noise[column] = wanted.max(floor);
            held.extend((noise[column] <= TOUCHING * own_floor).then_some(column));
        }
        let is_one = self.is_spherical && free.len() == least.len();
        Ok((if is_one { Covariance::Spherical(noise[0]) } else { Covariance::Diagonal(noise) }, held))
    }
}

/// Standard normal numbers that are always the same. Those of the first column are positive.
fn arbitrary(rows: usize, columns: usize) -> DMatrix<f64> {
    let mut random = stream(0, 0);
    let mut matrix = DMatrix::from_fn(rows, columns, |_, _| random.sample(StandardNormal));
    matrix.column_mut(0).apply(|entry: &mut f64| *entry = entry.abs());
    matrix
}

/// `count` factors: the first of `known`, and then arbitrary ones of this `size`.
fn with_factors(residual: &Normal, known: &DMatrix<f64>, count: usize, size: f64) -> Result<Analyser> {
    let (mut loadings, deviations) = (arbitrary(residual.n_columns(), count), residual.std_dev());
    loadings = scale_rows(&loadings, |j| size * deviations[j]);
    let kept = known.ncols().min(count);
    loadings.columns_mut(0, kept).copy_from(&known.columns(0, kept));
    Analyser::new(residual.mean().into(), loadings, residual.covariance().clone())
}

/// A cell about its column's mean, where a missing one lies, on the scale of a start.
fn standard(x: f64, column: &ColumnSummary, scale: f64) -> f64 {
    Some((x - column.mean) * scale).filter(|x| x.is_finite()).unwrap_or(0.0)
}

/// Orthonormal columns that about span the leading principal axes of the standardised rows.
fn leading_axes(data: &Overview, scales: &[f64]) -> DMatrix<f64> {
    let (rows, columns) = (spread_out((0..data.sample_rows()).collect(), AXES_ROWS), &data.summary.columns);
    let cells = DMatrix::from_fn(rows.len(), scales.len(), |i, j| {
        standard(data.cell(rows[i], j), &columns[j], scales[j])
    });
    let step = |axes: DMatrix<f64>, _| ((&cells * axes).transpose() * &cells).transpose().qr().q();
    (0..AXES_STEPS).fold(arbitrary(scales.len(), AXES), step)
}

impl Family for Factors {
    type Component = Analyser;

    fn broad(&self, summary: &Summary) -> Result<Analyser> {
        let d = summary.columns.len();
        self.check_count(1, d)?;
        with_factors(&self.plain().broad(summary)?, &DMatrix::zeros(d, 0), self.count, BROAD)
    }

    fn prepare(&mut self, data: &Overview, k: usize) -> Result<Vec<Notice>> {
        let (summary, columns) = (data.summary, Columns::new(data.summary));
        let (rows, d, needed) = (summary.n().round() as usize, columns.free.len(), k * (self.count + 2));
        self.check_count(k, d)?;
        if rows < needed {
            let what = format!("{k} × {} factors", self.count);
            return Err(Error::TooFewRows {
                rows,
                columns: d,
                needed,
                what,
                remedy: "use fewer factors or components",
            });
        }
        let (notices, scales) = (columns.notices(), self.plain().scales(&summary.columns));
        self.prepared = Some(Arc::new(Prepared {
            bound: columns.bound(summary.epsilon),
            columns,
            epsilon: summary.epsilon,
            mean_size: summary.n() / k as f64,
            axes: (d > AXES && k > 1).then(|| leading_axes(data, &scales)),
            scales,
        }));
        Ok(notices)
    }

    /// A start with another number of factors loses its last ones, or gains faint ones.
    fn adopt(&self, analyser: &Analyser) -> Result<Analyser> {
        if analyser.n_factors() == self.count {
            return Ok(analyser.clone());
        }
        self.check_count(1, analyser.n_columns())?;
        with_factors(&analyser.residual, &analyser.loadings, self.count, FAINT)
    }

    fn coordinates(&self, columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        let Some(Prepared { scales, axes, .. }) = self.prepared.as_deref() else {
            return self.plain().coordinates(columns, row, out);
        };
        let cells =
            row.iter().zip(columns).zip(scales).map(|((&x, column), &scale)| standard(x, column, scale));
        let Some(axes) = axes else { return out.extend(cells) };
        let cells: Vec<f64> = cells.collect();
        out.extend(axes.as_slice().chunks(cells.len()).map(|axis| simd::dot(axis, &cells)));
    }

    fn reestimate(
        &self,
        &Tally { component, count, sums }: &Tally<Analyser>,
    ) -> Result<Analyser, Degenerate> {
        let Some(prepared) = &self.prepared else { return component.reestimate(count, sums) };
        let estimate = Estimate::new(component, count, sums, Some(prepared.epsilon))?;
        let (noise, held) = self.bounded(prepared, &estimate)?;
        // Factors keep their signs, so that the estimates of a bootstrap can be compared.
        let mut analyser = estimate.with_noise(noise, &component.loadings)?;
        analyser.residual.held = held;
        Ok(analyser)
    }

    fn n_parameters(&self, components: &[&Analyser], _: &Fixed) -> usize {
        let d =
            self.prepared.as_ref().map_or(components[0].n_columns(), |prepared| prepared.columns.free.len());
        components.len() * n_parameters(d, self.count, self.is_spherical)
    }

    /// Q + 1 rows lie in the span of Q factors, and leave no noise.
    fn flaw(&self, analyser: &Analyser, rows: f64) -> Option<Flaw> {
        let (needed, is_held) = (2.0 * (self.count + 1) as f64, !analyser.residual.held.is_empty());
        (rows.round() <= Flaw::handful(needed, is_held, self.prepared.as_ref()?.mean_size))
            .then_some(Flaw::Handful)
    }

    fn thin_columns(&self, analyser: &Analyser) -> Vec<Vec<usize>> {
        analyser.residual.held.iter().map(|&column| vec![column]).collect()
    }

    fn volume(&self, columns: &[ColumnSummary]) -> f64 {
        match &self.prepared {
            Some(prepared) => prepared.columns.volume(columns),
            None => self.plain().volume(columns),
        }
    }

    fn contains(&self, other: &Self) -> bool {
        self.count >= other.count && (other.is_spherical || !self.is_spherical)
    }
}
