//! The Poisson family.

use em_core::{
    ColumnSummary, Degenerate, Family, MixtureComponent, Notice, Overview, Parameter, Result, Summary, Tally,
};

use crate::Counts;
use crate::component::{LARGEST, logarithm};

/// The family of [`Counts`]. The crate's front page has an example.
#[derive(Clone, Debug, Default)]
pub struct Poisson {
    /// With a prior, the row that it adds to each component. `prepare` fills it in.
    prior_row: Option<Vec<f64>>,
}

impl Poisson {
    /// The family with no prior.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts a Gamma prior on each rate, as if each component had one more row at the column means.
    pub fn with_prior(self) -> Self {
        Self { prior_row: Some(Vec::new()) }
    }
}

impl Family for Poisson {
    type Component = Counts;

    fn broad(&self, summary: &Summary) -> Result<Counts> {
        Counts::new(summary.columns.iter().map(|column| column.mean.clamp(0.0, LARGEST)).collect())
    }

    fn prepare(&mut self, data: &Overview, _k: usize) -> Result<Vec<Notice>> {
        if let Some(row) = &mut self.prior_row {
            *row = data.summary.columns.iter().map(|column| column.mean).collect();
        }
        Ok(Vec::from_iter(data.constant_notice()))
    }

    /// 2√x has a variance near 1 at every rate.
    fn coordinates(&self, _columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        out.extend(row.iter().map(|x| 2.0 * x.sqrt()));
    }

    fn reestimate(&self, &Tally { component, count, sums }: &Tally<Counts>) -> Result<Counts, Degenerate> {
        let Some(row) = &self.prior_row else { return component.reestimate(count, sums) };
        let extra = row.iter().flat_map(|&mean| [mean, 1.0]);
        component
            .reestimate(count, &sums.iter().zip(extra).map(|(sum, extra)| sum + extra).collect::<Vec<_>>())
    }

    fn log_prior(&self, components: &[&Counts]) -> f64 {
        let terms =
            components.iter().flat_map(|counts| counts.rate().iter().zip(self.prior_row.iter().flatten()));
        terms.map(|(&rate, mean)| mean * logarithm(rate) - rate).sum()
    }

    fn edit_events(&self, _counts: &Counts, sums: &mut [f64], edit: fn(&mut f64)) {
        sums.iter_mut().step_by(2).for_each(edit);
    }

    fn limits(&self, counts: &Counts) -> Vec<Parameter> {
        counts.parameters().into_iter().filter(|rate| rate.value == 0.0).collect()
    }

    fn contains(&self, other: &Self) -> bool {
        self.prior_row == other.prior_row
    }
}
