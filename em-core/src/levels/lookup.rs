//! A kernel for independent columns that take a few values each.
//!
//! Several cells pack into one code. The density is then a table look-up for each code, and the
//! statistics a histogram of codes, for many components at once.

use std::ops::Range;

use crate::kernel::Kernel;
use crate::simd::Aligned;
use crate::{BLOCK_ROWS, Block, Real, vectorized};

/// The [`Kernel`] of components that are [`LevelTable`](super::LevelTable)s.
pub struct Lookup<'a> {
    levels: &'a [usize],
    log_probabilities: Vec<&'a [f64]>,
    /// For complete blocks, and for those with missing cells; built when first needed.
    tables: [Option<Tables>; 2],
}

/// Components that are treated at once.
const PANEL: usize = 16;

/// Adjacent columns whose cells share a code, in mixed radix with the first column lowest.
struct Group {
    columns: Range<usize>,
    /// Its entries in a table.
    entries: Range<usize>,
}

struct Tables {
    groups: Vec<Group>,
    /// 1 if "missing" is one more value of each column, else 0.
    extra: usize,
    /// Tells this packing from another of the same block.
    key: u64,
    panels: Vec<Panel>,
}

/// For each entry, a value for each of up to [`PANEL`] components, padded to `width`.
struct Panel {
    components: Range<usize>,
    width: usize,
    log_densities: Aligned<f64>,
    histogram: Aligned<f64>,
}

/// Groups whose tables stay in the first-level cache while a block goes by.
const BATCH: usize = 4;

/// For each batch of groups, each row's table entry in each group, and the number of groups.
struct Codes(Vec<[u32; BATCH]>, usize);

impl Codes {
    /// Each batch of `n` rows, with its number of groups.
    #[inline(always)]
    fn batches(&self, n: usize) -> impl Iterator<Item = (&[[u32; BATCH]], usize)> {
        self.0.chunks_exact(n).enumerate().map(|(index, batch)| (batch, BATCH.min(self.1 - index * BATCH)))
    }
}

impl<'a> Lookup<'a> {
    /// A kernel for components with these finite `log_probabilities` of each level of each column.
    pub fn new(levels: &'a [usize], log_probabilities: Vec<&'a [f64]>) -> Self {
        Self { levels, log_probabilities, tables: [None, None] }
    }

    fn tables(&mut self, missing: bool) -> &mut Tables {
        let extra = usize::from(missing);
        self.tables[extra].get_or_insert_with(|| Tables::new(self.levels, &self.log_probabilities, extra))
    }
}

impl Tables {
    fn new(levels: &[usize], log_probabilities: &[&[f64]], extra: usize) -> Self {
        // Large codes save look-ups, but the tables of a wide row must stay in the cache.
        let most = if levels.len() <= 64 { 256 } else { 64 };
        let mut groups: Vec<Group> = Vec::new();
        for (column, radix) in levels.iter().map(|levels| levels + extra).enumerate() {
            match groups.last_mut() {
                Some(last) if last.entries.len() * radix <= most => {
                    last.columns.end += 1;
                    last.entries.end = last.entries.start + last.entries.len() * radix;
                }
                last => {
                    let start = last.map_or(0, |last| last.entries.end);
                    groups.push(Group { columns: column..column + 1, entries: start..start + radix });
                }
            }
        }
        let key = levels.iter().fold(extra as u64, |key, &levels| crate::random::mix(key ^ levels as u64));
        let k = log_probabilities.len();
        let panel =
            |first: usize| Panel::new(first..k.min(first + PANEL), &groups, levels, log_probabilities, extra);
        Self { panels: (0..k).step_by(PANEL).map(panel).collect(), groups, extra, key }
    }

    fn encode<F: Real>(groups: &[Group], extra: usize, levels: &[usize], rows: &Block<F>) -> Codes {
        let mut codes = vec![[0; BATCH]; groups.len().div_ceil(BATCH) * rows.n_rows()];
        let mut packed = [F::zero(); BLOCK_ROWS];
        for (index, group) in groups.iter().enumerate() {
            packed.fill(F::zero());
            for column in group.columns.clone().rev() {
                let (radix, missing) = (F::of((levels[column] + extra) as f64), F::of(levels[column] as f64));
                crate::simd::map(&mut packed, rows.column(column), |code, x| {
                    code * radix + if x.is_nan() { missing } else { x }
                });
            }
            for (codes, packed) in
                codes[index / BATCH * rows.n_rows()..].iter_mut().zip(&packed[..rows.n_rows()])
            {
                codes[index % BATCH] = group.entries.start as u32 + packed.wide() as u32;
            }
        }
        Codes(codes, groups.len())
    }

    /// Hands `work` each panel with the codes of `rows`.
    fn each_panel<F: Real>(
        &mut self,
        levels: &[usize],
        rows: &Block<F>,
        mut work: impl FnMut(&mut Panel, &Codes),
    ) {
        let Self { groups, extra, key, panels } = self;
        let each = |codes: &Codes| panels.iter_mut().for_each(|panel| work(panel, codes));
        rows.with_derived(*key, || Self::encode(groups, *extra, levels, rows), each);
    }
}

/// A value for each component of a panel, for each row of a block.
#[repr(align(64))]
struct Lines<const W: usize>([[f64; W]; BLOCK_ROWS]);

/// Calls a method of a panel with its width as a constant.
macro_rules! with_width {
    ($panel:ident.$method:ident($($argument:expr),*)) => {
        match $panel.width {
            4 => vectorized!(_ => $panel.$method::<4, _>($($argument),*)),
            6 => vectorized!(_ => $panel.$method::<6, _>($($argument),*)),
            8 => vectorized!(_ => $panel.$method::<8, _>($($argument),*)),
            10 => vectorized!(_ => $panel.$method::<10, _>($($argument),*)),
            12 => vectorized!(_ => $panel.$method::<12, _>($($argument),*)),
            _ => vectorized!(_ => $panel.$method::<PANEL, _>($($argument),*)),
        }
    };
}

impl Panel {
    fn new(
        components: Range<usize>,
        groups: &[Group],
        levels: &[usize],
        log_probabilities: &[&[f64]],
        extra: usize,
    ) -> Self {
        let width = [4, 6, 8, 10, 12].into_iter().find(|&width| width >= components.len()).unwrap_or(PANEL);
        let len = width * groups.last().map_or(0, |group| group.entries.end);
        let mut table = Aligned::zeros(len);
        let mut first_level = 0;
        for group in groups {
            // Each column repeats the entries so far once for each of its values.
            let (table, mut filled) = (&mut table[group.entries.start * width..], width);
            for column in group.columns.clone() {
                for level in (0..levels[column] + extra).rev() {
                    let mut terms = [0.0; PANEL];
                    for (term, own) in terms.iter_mut().zip(&log_probabilities[components.clone()]) {
                        *term = if level < levels[column] { own[first_level + level] } else { 0.0 };
                    }
                    table.copy_within(..filled, level * filled);
                    table[level * filled..][..filled]
                        .chunks_exact_mut(width)
                        .for_each(|entry| add(entry, &terms));
                }
                filled *= levels[column] + extra;
                first_level += levels[column];
            }
        }
        Self { components, width, log_densities: table, histogram: Aligned::zeros(len) }
    }

    #[inline(always)]
    fn look_up<const W: usize, F: Real>(&self, codes: &Codes, n: usize, out: &mut [F]) {
        let table = self.log_densities.as_chunks::<W>().0;
        let mut totals = Lines([[0.0; W]; BLOCK_ROWS]);
        for (batch, groups) in codes.batches(n) {
            for (total, codes) in totals.0.iter_mut().zip(batch) {
                let mut sum = *total;
                codes.iter().take(groups).for_each(|&code| add(&mut sum, &table[code as usize]));
                *total = sum;
            }
        }
        for (j, out) in out.chunks_exact_mut(n).skip(self.components.start).take(W).enumerate() {
            out.iter_mut().zip(&totals.0).for_each(|(out, total)| *out = F::of(total[j]));
        }
    }

    #[inline(always)]
    fn tally<const W: usize, F: Real>(&mut self, codes: &Codes, n: usize, weights: &[F]) {
        let histogram = self.histogram.as_chunks_mut::<W>().0;
        let mut shares = Lines([[0.0; W]; BLOCK_ROWS]);
        for (j, weights) in weights.chunks_exact(n).skip(self.components.start).take(W).enumerate() {
            shares.0.iter_mut().zip(weights).for_each(|(row, weight)| row[j] = weight.wide());
        }
        for (batch, groups) in codes.batches(n) {
            for (&shares, codes) in shares.0.iter().zip(batch) {
                codes.iter().take(groups).for_each(|&code| add(&mut histogram[code as usize], &shares));
            }
        }
    }

    /// Adds the histogram's margins, the weight of each level, to the components' sums.
    fn add_margins(&mut self, groups: &[Group], levels: &[usize], extra: usize, sums: &mut [f64]) {
        let (width, n_levels) = (self.width, levels.iter().sum::<usize>());
        let mut first_level = n_levels;
        for group in groups.iter().rev() {
            let mut table = &mut self.histogram[group.entries.start * width..group.entries.end * width];
            for column in group.columns.clone().rev() {
                first_level -= levels[column];
                let part = table.len() / (levels[column] + extra);
                for (level, entries) in table.chunks_exact(part).take(levels[column]).enumerate() {
                    let mut totals = [0.0; PANEL];
                    entries.chunks_exact(width).for_each(|entry| add(&mut totals, entry));
                    self.components
                        .clone()
                        .zip(totals)
                        .for_each(|(j, total)| sums[j * n_levels + first_level + level] += total);
                }
                let (rest, others) = table.split_at_mut(part);
                others.chunks_exact(part).for_each(|entries| add(rest, entries));
                table = rest;
            }
        }
    }
}

#[inline(always)]
fn add(totals: &mut [f64], terms: &[f64]) {
    totals.iter_mut().zip(terms).for_each(|(total, term)| *total += term);
}

impl<F: Real> Kernel<F> for Lookup<'_> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        let levels = self.levels;
        if levels.is_empty() {
            return out.fill(F::zero());
        }
        self.tables(rows.has_missing())
            .each_panel(levels, rows, |panel, codes| with_width!(panel.look_up(codes, rows.n_rows(), out)));
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], _counts: &[f64]) {
        let levels = self.levels;
        if !levels.is_empty() {
            self.tables(rows.has_missing()).each_panel(levels, rows, |panel, codes| {
                with_width!(panel.tally(codes, rows.n_rows(), weights))
            });
        }
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        let mut sums = vec![0.0; self.log_probabilities.len() * self.levels.iter().sum::<usize>()];
        for Tables { groups, extra, panels, .. } in self.tables.into_iter().flatten() {
            panels
                .into_iter()
                .for_each(|mut panel| panel.add_margins(&groups, self.levels, extra, &mut sums));
        }
        sums
    }
}
