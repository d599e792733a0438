//! A component with one distribution on the line for each column.

use std::fmt;
use std::sync::OnceLock;

use nalgebra::{DMatrix, DVector};

use super::cells::Part;
use super::kernel::Together;
use super::ruler::ruler;
use super::{Cells, Range, Univariate, Values, in_range};
use crate::pass::Kernel;
use crate::random::Random;
use crate::{
    Block, Degenerate, Distribution, Error, Marginal, MixtureComponent, Parameter, Place, Real, Result,
    Sample, Support, missing_columns, simd,
};

/// The sums that each column has before those of its distribution: the weight of its cells, and of its events.
const COUNTS: usize = 2;

/// A component with fewer events than this lies anywhere beyond the times that were seen.
const NO_EVENTS: f64 = 0.1;

/// Independent columns, each with a `D` of its own. If they are censored, a row has each one's event after them:
/// 1 if the time was observed, and 0 if it was only known to be exceeded.
///
/// Its statistics are, for each column, the weight of the cells that are not missing, that of those that are
/// not censored either, and then those of `D`.
#[derive(Clone)]
pub struct PerColumn<D> {
    columns: Vec<D>,
    is_censored: bool,
    /// The sums of each column.
    width: usize,
    held: Vec<usize>,
    /// The columns in which all its times were censored.
    pub(super) eventless: Vec<usize>,
    rulers: OnceLock<Vec<Option<DMatrix<f64>>>>,
}

impl<D: Univariate> PerColumn<D> {
    /// A component whose parameters are all in range.
    pub fn new(columns: Vec<D>) -> Result<Self> {
        for column in &columns {
            for (&(name, range), value) in D::PARAMETERS.iter().zip(column.parameters()) {
                if !range.holds(value) {
                    return Err(Error::parameter(
                        name,
                        format!("it must be {}, not {value}", range.describe()),
                    ));
                }
            }
        }
        let width = |first: &D| COUNTS + Cells::with(Values::zeros(0), |none| first.statistics(none).len());
        let width = columns.first().map_or(COUNTS, width);
        Ok(Self {
            columns,
            is_censored: false,
            width,
            held: Vec::new(),
            eventless: Vec::new(),
            rulers: OnceLock::new(),
        })
    }

    /// The same component for rows that end in their events.
    pub fn censored(self) -> Result<Self> {
        let count =
            |own: &D| COUNTS + Cells::with(Values::zeros(0), |none| own.censored_statistics(none).len());
        if !D::IS_LIFETIME || self.columns.iter().any(|own| count(own) != self.width) {
            return Err(Error::unsupported(
                "this family has no statistics for censored times",
                "leave out the events",
            ));
        }
        Ok(Self { is_censored: true, ..self })
    }

    /// The distribution of each column.
    pub fn columns(&self) -> &[D] {
        &self.columns
    }

    /// Whether a row ends in the events of its times.
    pub fn is_censored(&self) -> bool {
        self.is_censored
    }

    /// The estimate from `sums`, no narrower in any column than its `least_variances`.
    pub(super) fn estimate(&self, sums: &[f64], least_variances: &[f64]) -> Result<Self, Degenerate> {
        let (mut columns, mut held, mut eventless) = (self.columns.clone(), Vec::new(), Vec::new());
        for (at, sums) in sums.chunks_exact(self.width).enumerate().filter(|(_, sums)| sums[0] > 0.0) {
            let means: Vec<f64> = sums[COUNTS..].iter().map(|sum| sum / sums[0]).collect();
            let mut estimate = D::estimate(&means).and_then(in_range);
            if let (Some(own), Some(&least)) = (&estimate, least_variances.get(at))
                && own.variance() < least
                && let Some(wider) = own.widened(least)
            {
                estimate = in_range(wider);
                held.push(at);
            }
            eventless.extend((self.is_censored && sums[1] < NO_EVENTS * sums[0].min(1.0)).then_some(at));
            columns[at] = estimate.ok_or(Degenerate("a parameter left its range"))?;
        }
        Ok(Self { columns, held, eventless, rulers: OnceLock::new(), ..*self })
    }

    /// Each parameter with its range, column after column within each name.
    pub(super) fn ranged(&self) -> impl Iterator<Item = (Parameter, Range)> {
        let values: Vec<Vec<f64>> = self.columns.iter().map(D::parameters).collect();
        let places =
            (0..D::PARAMETERS.len()).flat_map(|at| (0..self.columns.len()).map(move |column| (at, column)));
        places.map(move |(at, column)| {
            let (name, range) = D::PARAMETERS[at];
            (Parameter { name, place: Place::Column(column), value: values[column][at] }, range)
        })
    }

    /// What the cells `x` of one `part` add to their rows' log-densities.
    pub(super) fn log_densities(&self, part: &Part, x: &Cells) -> Values {
        let own = &self.columns[part.column];
        if part.is_censored { own.log_survival(x) } else { own.log_density(x) }
    }

    /// Adds those cells to the component's `sums`, with these `weights`.
    pub(super) fn add_up(&self, part: &Part, x: &Cells, weights: &Values, sums: &mut [f64]) {
        let (own, weight) = (&self.columns[part.column], simd::sum(weights));
        let statistics = if part.is_censored { own.censored_statistics(x) } else { own.statistics(x) };
        let sums = &mut sums[part.column * self.width..][..self.width];
        sums[0] += weight;
        sums[1] += if part.is_censored { 0.0 } else { weight };
        sums[COUNTS..]
            .iter_mut()
            .zip(&statistics)
            .for_each(|(sum, own)| *sum += weighted_total(weights, own));
    }

    fn check_events<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        const EVENT: &str = "an event: 1 if the time was observed, or 0 if it is censored";
        let d = self.columns.len();
        rows.select(d..2 * d).require(EVENT, |x| (x == 0.0) | (x == 1.0))?;
        for (column, row) in (0..d).flat_map(|column| (0..rows.n_rows()).map(move |row| (column, row))) {
            let (time, event) = (rows.column(column)[row], rows.column(d + column)[row]);
            if event.is_nan() && !time.is_nan() {
                return Err(rows.refuse(row, d + column, EVENT));
            }
            if event == F::one() && time == F::zero() && D::SUPPORT == Support::Positive {
                return Err(rows.refuse(row, column, "a time above 0, such as half the unit of rounding"));
            }
        }
        Support::NonNegative.check(&rows.select(0..d))
    }
}

impl<D: PartialEq> PartialEq for PerColumn<D> {
    fn eq(&self, other: &Self) -> bool {
        (&self.columns, self.is_censored) == (&other.columns, other.is_censored)
    }
}

impl<D: fmt::Debug> fmt::Debug for PerColumn<D> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("PerColumn")
            .field("columns", &self.columns)
            .field("is_censored", &self.is_censored)
            .finish()
    }
}

impl<D: Univariate> MixtureComponent for PerColumn<D> {
    fn handles_missing(&self) -> bool {
        true
    }

    fn n_columns(&self) -> usize {
        self.columns.len() * (1 + usize::from(self.is_censored))
    }

    fn given_columns(&self) -> Vec<usize> {
        (self.columns.len()..self.n_columns()).collect()
    }

    fn n_statistics(&self) -> usize {
        self.columns.len() * self.width
    }

    fn parameters(&self) -> Vec<Parameter> {
        self.ranged().map(|(parameter, _)| parameter).collect()
    }

    fn n_steps(&self) -> usize {
        D::STEPS
    }

    fn periods(&self) -> Vec<Option<f64>> {
        self.ranged().map(|(_, range)| (range == Range::Angle).then_some(std::f64::consts::TAU)).collect()
    }

    fn check<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        match D::SUPPORT {
            _ if self.is_censored => self.check_events(rows),
            Support::Positive if D::IS_LIFETIME => {
                rows.require("a number above 0 (a column of events must be named as such)", |x| x > 0.0)
            }
            support => support.check(rows),
        }
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        let mut totals = Values::zeros(rows.n_rows());
        Part::for_each(rows, self.columns.len(), |part, x| {
            part.add_to(&mut totals, &self.log_densities(part, x))
        });
        simd::map(out, &totals, |_, total| F::of(total));
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        Part::for_each(rows, self.columns.len(), |part, x| self.add_up(part, x, &part.gather(weights), sums));
    }

    fn reestimate(&self, _count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        self.estimate(sums, &[])
    }

    fn standardize(&self, typical: &[f64], change: &mut [f64]) {
        let means = |sums: &[f64]| DVector::from_column_slice(&sums[COUNTS..]) / sums[0];
        let rulers = self.rulers.get_or_init(|| {
            typical.chunks_exact(self.width).map(|sums| ruler::<D>(means(sums).as_slice())).collect()
        });
        for ((change, typical), ruler) in
            change.chunks_exact_mut(self.width).zip(typical.chunks_exact(self.width)).zip(rulers)
        {
            // Cells that a column gains bring the usual statistics along; only the rest moves it.
            let moved = DVector::from_column_slice(&change[COUNTS..]) - change[0] * means(typical);
            change.fill(0.0);
            if let Some(ruler) = ruler {
                change[COUNTS..].copy_from_slice((ruler * moved / typical[0].sqrt()).as_slice());
            }
        }
    }

    fn held_columns(&self) -> Vec<usize> {
        self.held.clone()
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.columns.len(), self.is_censored) == (other.columns.len(), other.is_censored)
    }

    fn kernel<'a, F: Real>(components: &[&'a Self]) -> Box<dyn Kernel<F> + 'a> {
        Box::new(Together::new(components))
    }
}

/// Σ weight × value. A cell so far out that its statistic overflows has no weight, and adds nothing.
fn weighted_total(weights: &Values, values: &Values) -> f64 {
    Some(simd::dot(weights, values)).filter(|total| total.is_finite()).unwrap_or_else(|| {
        simd::sum(&weights.zip(values, |weight, value| if weight > 0.0 { weight * value } else { 0.0 }))
    })
}

/// Every time that is drawn is observed.
impl<D: Univariate> Sample for PerColumn<D> {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        row.fill(1.0);
        row.iter_mut().zip(&self.columns).for_each(|(x, own)| *x = own.sample(random));
        if row.iter().all(|x| x.is_finite()) {
            return Ok(());
        }
        Err(Error::unsupported(
            "a component gives infinity a probability, and drew it",
            "describe it instead",
        ))
    }
}

impl<D: Univariate> Marginal for PerColumn<D> {
    /// Times keep their events only if `columns` has the event of each.
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        let d = self.columns.len();
        let (times, events) = columns.split_at(columns.partition_point(|&column| column < d));
        let own = Self::new(times.iter().map(|&column| self.columns[column].clone()).collect())?;
        match events {
            [] => Ok(own),
            _ if times.iter().map(|time| time + d).eq(events.iter().copied()) => own.censored(),
            _ => Err(Error::parameter("columns", "they must have the event of every time, or of none")),
        }
    }

    fn conditional(&self, row: &[f64]) -> Result<Self> {
        self.marginal(&missing_columns(&row[..self.columns.len()]))
    }

    /// A time that is filled in counts as observed. A cell with no mean stays missing.
    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        let d = components[0].1.columns.len();
        for column in missing_columns(&row[..d]) {
            let part = |&(weight, own): &(f64, &Self)| [weight, own.mean_of(column), own.variance_of(column)];
            let [mean, _] = D::SUPPORT.blend(&components.iter().map(part).collect::<Vec<_>>());
            if mean.is_finite() {
                row[column] = if D::SUPPORT == Support::Counts { mean.round() } else { mean };
                row.get_mut(d + column).into_iter().for_each(|event| *event = 1.0);
            }
        }
    }
}

impl<D: Univariate> Distribution for PerColumn<D> {
    fn support_of(&self, _column: usize) -> Support {
        D::SUPPORT
    }

    fn mean_of(&self, column: usize) -> f64 {
        self.columns.get(column).map_or(f64::NAN, D::mean)
    }

    fn variance_of(&self, column: usize) -> f64 {
        self.columns.get(column).map_or(f64::NAN, D::variance)
    }

    fn cdf_of(&self, column: usize, x: f64) -> f64 {
        self.columns.get(column).map_or(f64::NAN, |own| own.cdf(x))
    }
}
