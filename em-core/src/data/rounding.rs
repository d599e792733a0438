//! The step to which a column's values are rounded.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::{Dataset, Summary};
use crate::Real;

/// A rounding is measured on so many cells, but on no fewer rows than it takes for neighbouring
/// values to show, and on no more than sort in a millisecond.
const CELLS: usize = 1 << 17;
const LEAST_ROWS: usize = 2048;
const MOST_ROWS: usize = 1 << 15;

/// Values this close, for their size, are one value with an error of floating point.
const FLOAT_ERROR: f64 = 4.0 * f64::EPSILON;

/// So are values this close for the column's spread: a difference of two numbers keeps their errors.
const INHERITED_ERROR: f64 = 1e-10;

/// The commonest values, with this share of the rows, are heaps if they are evenly spaced…
const HEAPED_SHARE: f64 = 0.75;
/// …over so many gaps, which are equal to within this ratio, as those of thirds or of converted units are.
const HEAPED_GAPS: usize = 4;
const EQUAL_GAPS: f64 = 1.1;

/// The most steps that two lone values are taken to be apart, and the part of one by which a value may be off.
const MOST_STEPS: u32 = 100;
const OFF_GRID: f64 = 1e-6;

/// Whether `low` and `high` differ only by an error of floating point.
pub(super) fn are_one(low: f64, high: f64) -> bool {
    high - low <= FLOAT_ERROR * low.abs().max(high.abs())
}

/// The finer of two roundings, of which 0 is unknown.
pub(super) fn finer(a: f64, b: f64) -> f64 {
    if a > 0.0 && b > 0.0 { a.min(b) } else { a.max(b) }
}

impl Summary {
    /// Each observation's chance to be among the rows that the rounding is measured on.
    pub(crate) fn rounding_rate(&self) -> f64 {
        let wanted = (CELLS / self.columns.len()).clamp(LEAST_ROWS, MOST_ROWS);
        if self.rows <= 2 * wanted { f64::INFINITY } else { wanted as f64 / self.n() }
    }

    /// Learns each column's rounding from some of the rows.
    pub(crate) fn measure_rounding<F: Real>(&mut self, sample: &Dataset<F>) {
        let columns =
            self.columns.par_iter_mut().enumerate().with_min_len(LEAST_ROWS / sample.n_rows().max(1) + 1);
        columns.filter(|(_, column)| column.varies()).for_each(|(index, column)| {
            let mut cells = Vec::with_capacity(sample.n_rows() + 2);
            for (at, block) in sample.blocks().enumerate() {
                let own = block.column(index).iter().zip(sample.rows_of(at)).filter(|(x, _)| !x.is_nan());
                cells.extend(own.map(|(x, row)| (x.wide(), sample.weight(row))));
            }
            cells.extend([(column.min, 0.0), (column.max, 0.0)]);
            column.rounding = finer(column.rounding, rounding(&distinct(cells)));
        });
    }
}

/// The distinct values in ascending order, each with its total weight.
fn distinct(mut cells: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    let merge = |cells: &mut Vec<(f64, f64)>, error: f64| {
        cells.dedup_by(|next, kept| {
            let same = are_one(kept.0, next.0) || next.0 - kept.0 <= error;
            kept.1 += if same { next.1 } else { 0.0 };
            same
        });
    };
    cells.sort_unstable_by(|a, b| {
        if a.0 < b.0 {
            Ordering::Less
        } else if a.0 > b.0 {
            Ordering::Greater
        } else {
            Ordering::Equal
        }
    });
    merge(&mut cells, 0.0);
    let quartile = |which: usize| cells[which * (cells.len() - 1) / 4].0;
    let error = INHERITED_ERROR * (quartile(3) - quartile(1));
    merge(&mut cells, error);
    cells
}

/// The smallest gap between `values`, unless they are heaped or only two.
fn rounding(values: &[(f64, f64)]) -> f64 {
    if let [(low, _), (high, _)] = *values {
        // One gap shows no grid, so take the widest that holds 0 too: 1 for the values 1 and 10.
        let holds_zero = |step: &f64| (low / step - (low / step).round()).abs() < OFF_GRID;
        return (1..=MOST_STEPS)
            .map(|steps| (high - low) / f64::from(steps))
            .find(holds_zero)
            .unwrap_or(high - low);
    }
    // Heights in whole and half inches are rounded to half an inch, though a few have tenths.
    let (heaps, step) = gaps(values, heap_weight(values));
    let is_heaped = heaps.iter().filter(|&&gap| gap <= EQUAL_GAPS * step).count() >= HEAPED_GAPS;
    if is_heaped { step } else { gaps(values, 0.0).1 }
}

/// The gaps between the values that have at least this `weight`, and the smallest of them.
fn gaps(values: &[(f64, f64)], weight: f64) -> (Vec<f64>, f64) {
    let values: Vec<f64> = values.iter().filter(|value| value.1 >= weight).map(|value| value.0).collect();
    let gaps: Vec<f64> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let smallest = gaps.iter().copied().fold(f64::INFINITY, f64::min);
    (gaps, smallest)
}

/// The weight of the lightest of the values that make up [`HEAPED_SHARE`].
fn heap_weight(values: &[(f64, f64)]) -> f64 {
    let mut weights: Vec<f64> = values.iter().map(|value| value.1).collect();
    weights.sort_unstable_by(|a, b| b.total_cmp(a));
    let mut wanted = HEAPED_SHARE * weights.iter().sum::<f64>();
    for weight in weights {
        wanted -= weight;
        if wanted <= 0.0 {
            return weight;
        }
    }
    0.0
}
