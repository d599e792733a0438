//! What is known of the data before a fit.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Dataset;
use super::rounding::{are_one, finer};
use crate::data::parallel::reduce;
use crate::random::mix;
use crate::{BLOCK_ROWS, Real, vectorized};

/// The rows that are summed side by side.
const LANES: usize = 4;

/// The weighted moments and the range of one column's observed cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnSummary {
    /// The total weight of the cells that are not missing.
    pub weight: f64,
    /// Their mean.
    pub mean: f64,
    /// Their variance, with `weight` as the divisor.
    pub variance: f64,
    /// The smallest.
    pub min: f64,
    /// The largest.
    pub max: f64,
    /// The number of missing cells.
    pub missing: usize,
    /// The step to which the values are rounded, which a fit measures before it prepares its
    /// family. It is 0 until then, and in a constant column.
    #[serde(default)]
    pub rounding: f64,
    /// Whether the column is [given](crate::MixtureComponent::given_columns), and not modelled. A fit
    /// marks that before it prepares its family.
    #[serde(default)]
    pub is_given: bool,
}

impl ColumnSummary {
    /// A column of a block of so many `rows`, whose padding has no weight.
    fn of<F: Real>(cells: &[F], rows: usize, weights: &[F]) -> Self {
        let Some(origin) = cells.iter().find(|x| !x.is_nan()).map(|x| x.wide()) else {
            return Self { missing: rows, ..Self::default() };
        };
        // For each lane: the weight, the two moments about the origin, the least, the greatest and the gaps.
        let mut totals = [0.0, 0.0, 0.0, origin, origin, 0.0].map(|start| [start; LANES]);
        vectorized!(_ => for (first, cells) in (0..).step_by(LANES).zip(cells.as_chunks::<LANES>().0) {
            let mut own = [0.0; LANES];
            own.iter_mut().zip(&weights[first..][..LANES]).for_each(|(own, weight)| *own = weight.wide());
            let [weight, first, second, min, max, missing] = &mut totals;
            for lane in 0..LANES {
                let x = cells[lane].wide();
                let (w, offset) = if x.is_nan() { (0.0, 0.0) } else { (own[lane], x - origin) };
                weight[lane] += w;
                first[lane] += w * offset;
                second[lane] += w * offset * offset;
                min[lane] = if x < min[lane] { x } else { min[lane] };
                max[lane] = if x > max[lane] { x } else { max[lane] };
                missing[lane] += if x.is_nan() { 1.0 } else { 0.0 };
            }
        });
        let [weight, first, second, _, _, missing] = totals.map(|lanes| lanes.iter().sum::<f64>());
        let (min, max) =
            (totals[3].into_iter().fold(origin, f64::min), totals[4].into_iter().fold(origin, f64::max));
        // The padding repeats the last row.
        let missing = missing as usize - if cells[rows - 1].is_nan() { cells.len() - rows } else { 0 };
        let shift = first / weight;
        Self {
            weight,
            mean: origin + shift,
            variance: (second / weight - shift * shift).max(0.0),
            min,
            max,
            missing,
            ..Self::default()
        }
    }

    fn merge(self, other: Self) -> Self {
        let (weight, missing) = (self.weight + other.weight, self.missing + other.missing);
        if self.weight == 0.0 || other.weight == 0.0 {
            return Self { missing, ..if self.weight == 0.0 { other } else { self } };
        }
        let (share, gap) = (other.weight / weight, other.mean - self.mean);
        Self {
            weight,
            mean: self.mean + share * gap,
            variance: (1.0 - share) * (self.variance + share * gap * gap) + share * other.variance,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            missing,
            rounding: finer(self.rounding, other.rounding),
            is_given: self.is_given,
        }
    }

    /// Whether the column is modelled and has more than one value.
    pub(crate) fn varies(&self) -> bool {
        !self.is_given && !self.is_constant()
    }

    /// Whether every observed cell has the same value, but for errors of floating point.
    pub fn is_constant(&self) -> bool {
        are_one(self.min, self.max)
    }
}

/// A description of the whole data. Those of its pieces [`merge`](Self::merge).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The number of rows whose weight is above 0.
    pub rows: usize,
    /// Their total weight.
    pub weight: f64,
    /// Whether the weights are [relative](crate::Rows::relative), and not numbers of repeats.
    #[serde(default)]
    pub is_relative: bool,
    /// The number of rows whose component is known.
    pub labelled: usize,
    /// The largest label.
    pub last_label: Option<usize>,
    /// Each column.
    pub columns: Vec<ColumnSummary>,
    /// The machine epsilon of the working precision.
    pub epsilon: f64,
    /// Hashes of distinct rows, up to as many as were asked for.
    distinct: BTreeSet<u64>,
}

impl Summary {
    /// Describes `data`, counting its distinct rows only until there are `enough`.
    pub fn of<F: Real>(data: &Dataset<F>, enough: usize) -> Self {
        let of_block = |index: usize| {
            let (rows, weights) = (data.rows_of(index).len(), data.weights_of(index));
            let mut padded = [F::zero(); BLOCK_ROWS];
            padded[..rows].copy_from_slice(weights.unwrap_or(&[F::one(); BLOCK_ROWS][..rows]));
            let columns = data.block(index).columns().map(|cells| ColumnSummary::of(cells, rows, &padded));
            let labels =
                data.labels_of(index).unwrap_or_default().iter().filter(|&&label| label != super::UNLABELLED);
            Self {
                rows,
                weight: weights.map_or(rows as f64, |weights| weights.iter().map(|w| w.wide()).sum()),
                is_relative: data.is_relative,
                labelled: labels.clone().count(),
                last_label: labels.max().map(|&label| label as usize),
                columns: columns.collect(),
                epsilon: F::epsilon().wide(),
                distinct: BTreeSet::new(),
            }
        };
        let of_blocks = |blocks: Range<usize>| blocks.map(of_block).fold(Self::default(), Self::merge);
        let mut summary = reduce(data.n_blocks(), 16 * data.n_columns(), &of_blocks, &Self::merge);
        for row in 0..data.n_rows() {
            if summary.distinct.len() >= enough {
                break;
            }
            // Adding 0 makes −0 and 0 one value.
            let bits = data.row(row).map(|x| if x.is_nan() { u64::MAX } else { (x + 0.0).to_bits() });
            summary.distinct.insert(bits.fold(0, |hash, bits| mix(hash ^ bits)));
        }
        summary
    }

    /// The description of two pieces together.
    pub fn merge(mut self, mut other: Self) -> Self {
        if self.rows == 0 {
            return other;
        }
        for (column, other) in self.columns.iter_mut().zip(other.columns) {
            *column = column.merge(other);
        }
        self.distinct.append(&mut other.distinct);
        self.rows += other.rows;
        self.weight += other.weight;
        self.is_relative |= other.is_relative;
        self.labelled += other.labelled;
        self.last_label = self.last_label.max(other.last_label);
        self
    }

    /// The description of some of the columns.
    pub fn select(&self, columns: Range<usize>) -> Self {
        Self { columns: self.columns[columns].to_vec(), ..self.clone() }
    }

    /// The number of missing cells in the modelled columns.
    pub fn missing(&self) -> usize {
        self.columns.iter().filter(|column| !column.is_given).map(|column| column.missing).sum()
    }

    /// The weight that counts as one observation: the mean of relative weights, and otherwise 1.
    pub fn unit(&self) -> f64 {
        if self.is_relative { self.weight / self.rows as f64 } else { 1.0 }
    }

    /// The number of observations: the n of BIC.
    pub fn n(&self) -> f64 {
        if self.is_relative { self.rows as f64 } else { self.weight }
    }

    pub(crate) fn distinct_rows(&self) -> usize {
        self.distinct.len()
    }
}
