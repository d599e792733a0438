//! The categorical family.

use em_core::{
    ColumnSummary, Degenerate, Family, MixtureComponent, Notice, Overview, Parameter, Result, Summary, Tally,
};

use crate::{Answers, MAX_LEVELS};

/// Levels beyond this many share coordinates in the starts.
const MOST_COORDINATES: usize = 32;

/// The family of [`Answers`]. A column has as many levels as its largest cell calls for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Categorical {
    prior_count: f64,
}

impl Categorical {
    /// The family with no prior.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts a Dirichlet(2, …, 2) prior on each column, as if each level had been seen once more.
    pub fn with_prior(self) -> Self {
        Self { prior_count: 1.0 }
    }
}

fn levels(column: &ColumnSummary) -> usize {
    (column.max as usize).min(MAX_LEVELS - 1) + 1
}

impl Family for Categorical {
    type Component = Answers;

    fn broad(&self, summary: &Summary) -> Result<Answers> {
        Answers::new(
            summary.columns.iter().map(levels).map(|levels| vec![1.0 / levels as f64; levels]).collect(),
        )
    }

    fn prepare(&mut self, data: &Overview, _k: usize) -> Result<Vec<Notice>> {
        Ok(Vec::from_iter(data.constant_notice()))
    }

    /// One coordinate for each level, so that all levels are equally far apart.
    fn coordinates(&self, columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        for (&x, column) in row.iter().zip(columns) {
            let width = levels(column).min(MOST_COORDINATES);
            out.extend(
                (0..width).map(|at| if x.is_nan() { x } else { 1.5 * f64::from(x as usize % width == at) }),
            );
        }
    }

    fn reestimate(&self, tally: &Tally<Answers>) -> Result<Answers, Degenerate> {
        Ok(tally.component.estimate(tally.sums, self.prior_count))
    }

    fn log_prior(&self, components: &[&Answers]) -> f64 {
        self.prior_count
            * components.iter().map(|answers| em_core::simd::sum(answers.table.logarithms())).sum::<f64>()
    }

    fn edit_events(&self, _answers: &Answers, sums: &mut [f64], edit: fn(&mut f64)) {
        sums.iter_mut().for_each(edit);
    }

    fn limits(&self, answers: &Answers) -> Vec<Parameter> {
        answers.parameters().into_iter().filter(|p| p.value == 0.0 || p.value == 1.0).collect()
    }

    fn n_outcomes(&self, answers: &Answers) -> f64 {
        answers.levels().iter().map(|&levels| levels as f64).product()
    }

    fn contains(&self, other: &Self) -> bool {
        self.prior_count == other.prior_count
    }
}
