//! The table and the histogram of a few components. An entry of either is a line of `W` values,
//! one for each component, so that a look-up serves them all.

use std::cell::Cell;

use super::LevelTable;
use super::codes::{BATCH, Codes, Packing};
use crate::simd::Scratch;
use crate::{BLOCK_ROWS, Real, vectorized};

/// The most components in a panel.
pub const WIDEST: usize = 16;

/// Evaluates an expression with the length of a line of `$k` components as the constant `$width`. Lines
/// are whole vectors, since one that straddles two costs more than the lanes that it saves.
macro_rules! with_width {
    ($k:expr, |$width:ident| $body:expr) => {
        with_width!($k, $width, $body, 2 4 8 12)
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

/// Evaluates an expression on the lines and codes of each block in each batch of `$groups`, with the
/// batch's size as the constant `$size`.
macro_rules! for_runs {
    ($blocks:expr, $groups:expr, $all:expr, |$lines:ident, $codes:ident, $batch:ident, $size:ident| $body:expr) => {
        vectorized!(_ => for $batch in 0..$groups.div_ceil(BATCH) {
            for (block, $lines) in $blocks.iter().zip($all.chunks_mut(BLOCK_ROWS)) {
                let $codes = block.batch($batch);
                match $groups - $batch * BATCH {
                    1 => { const $size: usize = 1; $body }
                    2 => { const $size: usize = 2; $body }
                    3 => { const $size: usize = 3; $body }
                    _ => { const $size: usize = BATCH; $body }
                }
            }
        })
    };
}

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
        for_runs!(blocks, groups, lines, |lines, codes, batch, G| {
            let start = (batch == 0).then_some(&start);
            match scale {
                Scale::Linear => gather::<W, G>(Scale::Linear, table, start, codes, lines),
                Scale::Logarithmic => gather::<W, G>(Scale::Logarithmic, table, start, codes, lines),
            }
        });
    }

    /// Adds each row's line of weights to the histogram, at each of its codes.
    pub fn tally<const W: usize>(&mut self, (blocks, groups): (&[Codes], usize), lines: &mut [[f64; W]]) {
        let histogram = Cell::from_mut(self.histogram.as_chunks_mut::<W>().0).as_slice_of_cells();
        for_runs!(blocks, groups, lines, |lines, codes, _batch, G| scatter::<W, G>(histogram, codes, lines));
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

/// Combines each line, or else `start`, with the entries at its row's first `G` codes.
#[inline(always)]
fn gather<const W: usize, const G: usize>(
    scale: Scale,
    table: &[[f64; W]],
    start: Option<&[f64; W]>,
    codes: &[[u32; BATCH]],
    lines: &mut [[f64; W]],
) {
    for (line, codes) in lines.iter_mut().zip(codes) {
        let mut total = *start.unwrap_or(line);
        for &code in &codes[..G] {
            total = scale.combine(total, &table[code as usize]);
        }
        *line = total;
    }
}

/// Adds each line to the entries at its row's first `G` codes. The addresses are worked out a row
/// ahead, so that the processor need not guess which loads follow which stores.
#[inline(always)]
fn scatter<const W: usize, const G: usize>(
    histogram: &[Cell<[f64; W]>],
    codes: &[[u32; BATCH]],
    lines: &[[f64; W]],
) {
    let (mut entries, mut line) = ([&histogram[0]; G], [0.0; W]);
    for (next_line, codes) in lines.iter().zip(codes) {
        let mut next_entries = entries;
        for g in 0..G {
            next_entries[g] = &histogram[codes[g] as usize];
        }
        entries.iter().for_each(|entry| entry.set(sum(entry.get(), &line)));
        (entries, line) = (next_entries, *next_line);
    }
    entries.iter().for_each(|entry| entry.set(sum(entry.get(), &line)));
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
