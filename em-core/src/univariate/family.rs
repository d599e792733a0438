//! The family of a distribution on the line.

use std::marker::PhantomData;

use super::{PerColumn, Range, Univariate};
use crate::special::least_variance;
use crate::{
    ColumnSummary, Degenerate, Error, Family, Flaw, MixtureComponent, Notice, Overview, Parameter, Result,
    Summary, Support, Tally,
};

/// Components that have a `D` in each column. [`Univariate::family`] makes one.
///
/// No component is narrower than [the rounding of the data](least_variance).
#[derive(Clone, Debug)]
pub struct Independent<D> {
    is_censored: bool,
    /// For each column, once it is prepared.
    least_variances: Vec<f64>,
    mean_size: f64,
    of: PhantomData<D>,
}

impl<D> Default for Independent<D> {
    fn default() -> Self {
        Self { is_censored: false, least_variances: Vec::new(), mean_size: 0.0, of: PhantomData }
    }
}

impl<D> Independent<D> {
    /// Right-censored times: a row has its times, and then the event of each, 1 if observed and 0 if censored.
    pub fn censored(self) -> Self {
        Self { is_censored: true, ..self }
    }

    fn n_modelled(&self, columns: &[ColumnSummary]) -> usize {
        columns.len() / (1 + usize::from(self.is_censored))
    }
}

impl<D: Univariate> Family for Independent<D> {
    type Component = PerColumn<D>;

    fn broad(&self, summary: &Summary) -> Result<PerColumn<D>> {
        if self.is_censored && !summary.columns.len().is_multiple_of(2) {
            return Err(Error::unsupported(
                "each column of times needs its events",
                "put those after the times",
            ));
        }
        let rough = |column: &ColumnSummary| {
            let values = D::broad(column).parameters().into_iter().zip(D::PARAMETERS);
            let in_range = |(value, (_, range)): (f64, &(_, Range))| {
                if value.is_finite() { value } else { 1.0 }.clamp(range.ends()[0], range.ends()[1])
            };
            D::from_parameters(&values.map(in_range).collect::<Vec<_>>())
        };
        let own =
            PerColumn::new(summary.columns[..self.n_modelled(&summary.columns)].iter().map(rough).collect())?;
        if self.is_censored { own.censored() } else { Ok(own) }
    }

    fn prepare(&mut self, data: &Overview, k: usize) -> Result<Vec<Notice>> {
        let (columns, d) = (&data.summary.columns, self.n_modelled(&data.summary.columns));
        if let Some(column) = (d..columns.len()).find(|&column| columns[column].max == 0.0) {
            return Err(Error::Column {
                column,
                problem: "has no event, so no time is known; an observed one is 1",
            });
        }
        let held = |j| D::PARAMETERS.iter().filter(|(name, _)| data.fixed.holds(name, j)).count();
        if (0..k).any(|j| (1..D::PARAMETERS.len()).contains(&held(j))) {
            return Err(Error::unsupported(
                "this family's parameters are estimated together",
                "fix all of a component's",
            ));
        }
        let least = |column: &ColumnSummary| {
            if D::SUPPORT == Support::Counts { 0.0 } else { least_variance(column.rounding) }
        };
        self.least_variances = columns[..d].iter().map(least).collect();
        self.mean_size = data.summary.n() / k as f64;
        Ok(Vec::from_iter(data.constant_notice()))
    }

    fn adopt(&self, component: &PerColumn<D>) -> Result<PerColumn<D>> {
        let own = PerColumn::new(component.columns().to_vec())?;
        if self.is_censored { own.censored() } else { Ok(own) }
    }

    /// Scales on which a component is about as wide wherever it lies, and a whole column has a spread near 1.
    fn coordinates(&self, columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        for (&x, column) in row.iter().zip(&columns[..self.n_modelled(columns)]) {
            let spread = |size: f64| (column.variance / (size * size)).ln_1p().sqrt();
            match D::SUPPORT {
                Support::Real => out.push((x - column.mean) / column.variance.sqrt()),
                Support::Positive | Support::NonNegative | Support::Counts => {
                    out.push((x + column.rounding).ln() / spread(column.mean));
                }
                Support::Shares => out.push((x / (1.0 - x)).ln() / spread(column.mean * (1.0 - column.mean))),
                Support::Angles => out.extend([x.cos(), x.sin()]),
            }
        }
    }

    fn reestimate(&self, tally: &Tally<PerColumn<D>>) -> Result<PerColumn<D>, Degenerate> {
        tally.component.estimate(tally.sums, &self.least_variances)
    }

    fn fixable(&self, _component: &PerColumn<D>) -> Vec<&'static str> {
        D::PARAMETERS.iter().map(|(name, _)| *name).collect()
    }

    /// Counts have a bounded likelihood, and a density with one parameter cannot close in on its rows.
    fn flaw(&self, component: &PerColumn<D>, rows: f64) -> Option<Flaw> {
        let (held, mut columns) =
            (component.held_columns(), component.columns().iter().zip(&self.least_variances).enumerate());
        if columns.any(|(at, (own, &least))| own.variance() < least && !held.contains(&at)) {
            return Some(Flaw::Thin);
        }
        let can_close_in = D::SUPPORT != Support::Counts && D::PARAMETERS.len() > 1;
        let needed = if can_close_in { D::PARAMETERS.len() as f64 } else { 0.0 };
        let is_narrow = can_close_in && !(held.is_empty() && self.limits(component).is_empty());
        (rows.round() <= Flaw::handful(needed, is_narrow, self.mean_size) && can_close_in)
            .then_some(Flaw::Handful)
    }

    fn thin_columns(&self, component: &PerColumn<D>) -> Vec<Vec<usize>> {
        component.held_columns().into_iter().map(|column| vec![column]).collect()
    }

    /// Those at an end of their range, and those of a column with no event, which could be any that are large.
    fn limits(&self, component: &PerColumn<D>) -> Vec<Parameter> {
        let is_at_end = |(parameter, range): &(Parameter, Range)| {
            range.ends().contains(&parameter.value)
                || parameter.place.column().is_some_and(|at| component.eventless.contains(&at))
        };
        component.ranged().filter(is_at_end).map(|(parameter, _)| parameter).collect()
    }

    fn contains(&self, other: &Self) -> bool {
        self.is_censored == other.is_censored
    }
}
