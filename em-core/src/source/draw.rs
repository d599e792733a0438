//! Samples of the rows.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Source;
use crate::data::parallel::reduce;
use crate::random::{mix, uniform};
use crate::{Dataset, Mixture, MixtureComponent, OwnedRows, Real, Result};

/// A rule for taking a sample. Each row is taken by a chance of its own, which depends on its
/// number and not on the pieces, so a sorted file gives a fair sample.
#[derive(Clone, Debug)]
pub struct Draw<C> {
    /// The chance for each unit of weight.
    pub rate: f64,
    /// The seed of the chances.
    pub seed: u64,
    /// A mixture and a log-density. Each component then gets an equal share of the sample, and the
    /// further below that density a row falls, the likelier it is taken.
    pub surprising: Option<(Mixture<C>, f64)>,
}

impl<C: MixtureComponent> Draw<C> {
    /// Every row.
    pub(crate) fn all() -> Self {
        Self { rate: f64::INFINITY, seed: 0, surprising: None }
    }

    /// The rows that it chooses of `source`, in which an observation weighs `unit`. The rate is for each
    /// observation, and in the sample one weighs 1.
    pub(crate) fn take_from(self, source: &dyn Source<C>, unit: f64) -> Result<Dataset> {
        if let Some(all) = source.in_memory().filter(|_| self.rate == f64::INFINITY && unit == 1.0) {
            return Ok(all.clone());
        }
        source.sample(&Self { rate: self.rate / unit, ..self })?.pack(unit)
    }

    pub(super) fn from<F: Real>(&self, data: &Dataset<F>) -> Result<Drawn> {
        let mixture = self.surprising.as_ref().map(|(mixture, _)| mixture);
        mixture.map(|mixture| mixture.check_width(data.n_columns())).transpose()?;
        let piece = |blocks| self.take(data, blocks);
        Ok(reduce(data.n_blocks(), mixture.map_or(16, Mixture::row_cost), &piece, &Drawn::merge))
    }

    fn take<F: Real>(&self, data: &Dataset<F>, blocks: Range<usize>) -> Drawn {
        let rows = data.rows_of(blocks.start).start..data.rows_of(blocks.end - 1).end;
        let scored = self.surprising.as_ref().map(|(mixture, _)| mixture.log_densities(data, blocks));
        let importance = |row: usize| {
            let (Some((mixture, usual)), Some(scored)) = (&self.surprising, &scored) else { return 1.0 };
            let (density, component) = scored[row - rows.start];
            let surprise = (usual - density).clamp(0.0, 100.0);
            (1.0 + surprise * surprise) / (mixture.k() as f64 * mixture.weights[component])
        };
        let mut drawn = Drawn { n_columns: data.n_columns(), ..Drawn::default() };
        for row in rows.clone() {
            let chance = (self.rate * data.weight(row) * importance(row)).min(1.0);
            if chance == 1.0 || uniform(self.seed, data.row_number(row)) < chance {
                drawn.numbers.push(data.row_number(row));
                drawn.cells.extend(data.row(row));
                drawn.weights.push(data.weight(row) / chance);
                drawn.labels.push(data.label(row));
            }
        }
        drawn
    }
}

/// The rows that a [`Draw`] took, weighted to stand for the whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Drawn {
    n_columns: usize,
    numbers: Vec<usize>,
    cells: Vec<f64>,
    weights: Vec<f64>,
    labels: Vec<Option<usize>>,
}

impl Drawn {
    /// The rows of two pieces together.
    pub fn merge(mut self, mut other: Self) -> Self {
        self.n_columns = self.n_columns.max(other.n_columns);
        self.numbers.append(&mut other.numbers);
        self.cells.append(&mut other.cells);
        self.weights.append(&mut other.weights);
        self.labels.append(&mut other.labels);
        self
    }

    /// Each distinct row of `data` once, with its total weight, unless there are over `most`.
    pub(super) fn distinct<F: Real>(data: &Dataset<F>, most: usize) -> Option<Self> {
        let (mut drawn, mut places, mut cells) =
            (Self { n_columns: data.n_columns(), ..Self::default() }, HashMap::new(), Vec::new());
        for index in 0..data.n_blocks() {
            data.copy_rows(index, &mut cells);
            for (row, cells) in data.rows_of(index).zip(cells.chunks_exact(data.n_columns())) {
                drawn.count(&mut places, cells, data.row_number(row), data.weight(row), data.label(row));
            }
            if drawn.weights.len() > most {
                return None;
            }
        }
        Some(drawn)
    }

    /// The [distinct rows](Source::distinct) of two pieces together, unless there are over `most`.
    pub fn merge_distinct(self, other: Self, most: usize) -> Option<Self> {
        let all = self.merge(other);
        let (mut drawn, mut places) = (Self { n_columns: all.n_columns, ..Self::default() }, HashMap::new());
        for (row, cells) in all.cells.chunks_exact(all.n_columns.max(1)).enumerate() {
            drawn.count(&mut places, cells, all.numbers[row], all.weights[row], all.labels[row]);
        }
        (drawn.weights.len() <= most).then_some(drawn)
    }

    /// Adds a row, or only its weight if it has one of the `places`.
    fn count(
        &mut self,
        places: &mut HashMap<u64, usize>,
        cells: &[f64],
        number: usize,
        weight: f64,
        label: Option<usize>,
    ) {
        let hash =
            cells.iter().fold(label.map_or(0, |label| label as u64 + 1), |hash, x| mix(hash ^ x.to_bits()));
        let place = *places.entry(hash).or_insert(self.weights.len());
        let is_known = self.labels.get(place) == Some(&label)
            && self.cells[place * cells.len()..].iter().zip(cells).all(|(a, b)| a.to_bits() == b.to_bits());
        if is_known {
            self.weights[place] += weight;
        } else {
            self.numbers.push(number);
            self.cells.extend(cells);
            self.weights.push(weight);
            self.labels.push(label);
        }
    }

    /// The rows as a dataset in which an observation weighs 1, and not `unit`. Their order does not depend on
    /// how they were cut into pieces.
    pub(crate) fn pack(mut self, unit: f64) -> Result<Dataset> {
        self.weights.iter_mut().for_each(|weight| *weight /= unit);
        if !self.numbers.is_sorted() {
            let mut order: Vec<usize> = (0..self.numbers.len()).collect();
            order.sort_by_key(|&row| self.numbers[row]);
            let width = self.n_columns;
            self.cells = order.iter().flat_map(|&row| &self.cells[row * width..][..width]).copied().collect();
            self.weights = order.iter().map(|&row| self.weights[row]).collect();
            self.labels = order.iter().map(|&row| self.labels[row]).collect();
        }
        let Self { cells: values, n_columns: width, weights, labels, .. } = self;
        let weights = weights.iter().any(|&weight| weight != 1.0).then_some(weights);
        let labels = labels.iter().any(Option::is_some).then_some(labels);
        OwnedRows { values, width, labels, weights, is_relative: false }.pack()
    }
}
