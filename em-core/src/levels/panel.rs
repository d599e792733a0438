//! The table and the histogram of a few components. An entry of either is a line of `W` values,
//! one for each component, so that a look-up serves them all.

use std::cell::Cell;

use super::LevelTable;
use super::codes::{BATCH, Codes, Packing};
use crate::simd::Scratch;
use crate::{Real, vectorized};

/// The most components in a panel.
pub const WIDEST: usize = 16;

/// Evaluates an expression with the length of a line of `$k` components as the constant `$width`.
macro_rules! with_width {
    ($k:expr, |$width:ident| $body:expr) => {
        with_width!($k, $width, $body, 2 4 6 8 10 12)
    };
    ($k:expr, $width:ident, $body:expr, $($lengths:literal)*) => {
        match $k {
            $(k if k <= $lengths => {
                const $width: usize = $lengths;
                $body
            })*
            _ => {
                const $width: usize = $crate::levels::panel::WIDEST;
                $body
            }
        }
    };
}
pub(super) use with_width;

/// What a table holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// Logarithms, which add.
    Logarithmic,
    /// Probabilities, which multiply.
    Linear,
}

pub struct Panel {
    table: Scratch<f64>,
    histogram: Scratch<f64>,
}

impl Panel {
    pub fn new<const W: usize>(components: &[&LevelTable], packing: &Packing, scale: Scale) -> Self {
        let (mut table, histogram) =
            (Scratch::new(W * packing.n_entries()), Scratch::zeros(W * packing.n_entries()));
        let (neutral, mut first_level) = (f64::from(scale == Scale::Linear), 0);
        let sources: [&[f64]; W] = std::array::from_fn(|j| {
            let own = components[j.min(components.len() - 1)];
            if scale == Scale::Linear { &own.probabilities[..] } else { &own.logarithms[..] }
        });
        vectorized!(_ => for group in &packing.groups {
            // Each column repeats the entries so far once for each of its values.
            let (entries, mut filled) = (&mut table.as_chunks_mut::<W>().0[group.entries.clone()], 1);
            entries[0] = [neutral; W];
            for &levels in &packing.levels[group.columns.clone()] {
                for level in (0..levels + packing.extra).rev() {
                    let terms = if level < levels { sources.map(|own| own[first_level + level]) } else { [neutral; W] };
                    for at in 0..filled {
                        entries[level * filled + at] = scale.combine(entries[at], &terms);
                    }
                }
                (filled, first_level) = (filled * (levels + packing.extra), first_level + levels);
            }
        });
        Self { table, histogram }
    }

    /// Writes a line for each row of `blocks`: `start` with the entry of each of so many `groups`.
    pub fn look_up<const W: usize>(
        &self,
        scale: Scale,
        start: [f64; W],
        (blocks, groups): (&[Codes], usize),
        lines: &mut [[f64; W]],
    ) {
        let table = self.table.as_chunks::<W>().0;
        match scale {
            Scale::Linear => {
                vectorized!(_ => each_row(blocks, groups, lines, #[inline(always)] |line, codes, is_first| {
                    *line = gather(Scale::Linear, table, if is_first { start } else { *line }, codes);
                }))
            }
            Scale::Logarithmic => {
                vectorized!(_ => each_row(blocks, groups, lines, #[inline(always)] |line, codes, is_first| {
                    *line = gather(Scale::Logarithmic, table, if is_first { start } else { *line }, codes);
                }))
            }
        }
    }

    /// Adds each row's line of weights to the histogram, at each of its codes.
    pub fn tally<const W: usize>(&mut self, (blocks, groups): (&[Codes], usize), lines: &mut [[f64; W]]) {
        let histogram = Cell::from_mut(self.histogram.as_chunks_mut::<W>().0).as_slice_of_cells();
        vectorized!(_ => each_row(blocks, groups, lines, #[inline(always)] |&mut line, codes, _| {
            // With every address known before the first store, the processor need not guess which overlap.
            let mut entries = [&histogram[codes[0] as usize]; BATCH];
            entries.iter_mut().zip(codes).for_each(|(entry, &code)| *entry = &histogram[code as usize]);
            entries[..codes.len()].iter().for_each(|entry| entry.set(sum(entry.get(), &line)));
        }));
    }

    /// Adds the histogram's margins, the weight of each level, to each component's `sums`.
    pub fn add_margins<const W: usize>(&mut self, packing: &Packing, sums: &mut [f64]) {
        let n_levels = packing.levels.iter().sum::<usize>();
        let mut first_level = n_levels;
        vectorized!(_ => for group in packing.groups.iter().rev() {
            let mut entries = &mut self.histogram.as_chunks_mut::<W>().0[group.entries.clone()];
            for &levels in packing.levels[group.columns.clone()].iter().rev() {
                first_level -= levels;
                let part = entries.len() / (levels + packing.extra);
                for level in 0..levels + packing.extra {
                    let mut totals = [0.0; W];
                    for at in 0..part {
                        let entry = entries[level * part + at];
                        totals = sum(totals, &entry);
                        entries[at] = if level > 0 { sum(entries[at], &entry) } else { entry };
                    }
                    if level < levels {
                        let own = sums[first_level + level..].iter_mut().step_by(n_levels);
                        own.zip(totals).for_each(|(sum, total)| *sum += total);
                    }
                }
                entries = &mut entries[..part];
            }
        });
    }
}

/// Visits each row's line with each batch of its codes, and whether that is the first.
#[inline(always)]
fn each_row<T>(
    blocks: &[Codes],
    groups: usize,
    lines: &mut [T],
    mut visit: impl FnMut(&mut T, &[u32], bool),
) {
    for batch in 0..groups.div_ceil(BATCH) {
        let mut first = 0;
        for codes in blocks {
            let rows = lines[first..].iter_mut().zip(codes.batch(batch));
            // A constant length lets the loop over a batch unroll.
            match groups - batch * BATCH {
                1 => rows.for_each(
                    #[inline(always)]
                    |(line, codes)| visit(line, &codes[..1], batch == 0),
                ),
                2 => rows.for_each(
                    #[inline(always)]
                    |(line, codes)| visit(line, &codes[..2], batch == 0),
                ),
                3 => rows.for_each(
                    #[inline(always)]
                    |(line, codes)| visit(line, &codes[..3], batch == 0),
                ),
                _ => rows.for_each(
                    #[inline(always)]
                    |(line, codes)| visit(line, codes, batch == 0),
                ),
            }
            first += codes.rows;
        }
    }
}

#[inline(always)]
fn gather<const W: usize>(scale: Scale, table: &[[f64; W]], mut line: [f64; W], codes: &[u32]) -> [f64; W] {
    for &code in codes {
        line = scale.combine(line, &table[code as usize]);
    }
    line
}

impl Scale {
    #[inline(always)]
    fn combine<const W: usize>(self, mut line: [f64; W], other: &[f64; W]) -> [f64; W] {
        for j in 0..W {
            line[j] = if self == Self::Linear { line[j] * other[j] } else { line[j] + other[j] };
        }
        line
    }
}

#[inline(always)]
fn sum<const W: usize>(line: [f64; W], other: &[f64; W]) -> [f64; W] {
    Scale::Logarithmic.combine(line, other)
}

/// Copies `lines` into a column for each component.
pub fn to_columns<const W: usize, F: Real>(lines: &[[f64; W]], columns: &mut [F]) {
    for (j, column) in columns.chunks_exact_mut(lines.len()).take(W).enumerate() {
        column.iter_mut().zip(lines).for_each(|(value, line)| *value = F::of(line[j]));
    }
}

/// Copies a column for each component into `lines`.
pub fn to_lines<const W: usize, F: Real>(columns: &[F], lines: &mut [[f64; W]]) {
    for (j, column) in columns.chunks_exact(lines.len()).take(W).enumerate() {
        lines.iter_mut().zip(column).for_each(|(line, value)| line[j] = value.wide());
    }
}
