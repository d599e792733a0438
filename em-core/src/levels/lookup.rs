//! A kernel for independent columns that take a few values each.
//!
//! Several cells pack into one code. The density is then a table look-up for each code, and the
//! statistics a histogram of codes, for many components at once.

use super::LevelTable;
use super::codes::{Codes, Packing, SHORT};
use super::panel::{Panel, Scale, WIDEST, to_columns, to_lines, with_width};
use crate::pass::{Kernel, Stretch};
use crate::simd::with_scratch;
use crate::{BLOCK_ROWS, Block, Real, Result};

/// The blocks that share one trip through tables too large for the cache.
const CONVOY: usize = 16;

/// The [`Kernel`] of components that are [`LevelTable`]s.
pub struct Lookup<'a> {
    components: Vec<&'a LevelTable>,
    scale: Scale,
    /// For complete blocks, and for those with missing cells; built when first needed.
    tables: [Option<Tables<'a>>; 2],
}

struct Tables<'a> {
    packing: Packing<'a>,
    /// Each panel, with its number of components.
    panels: Vec<(Panel, usize)>,
}

impl<'a> Lookup<'a> {
    pub fn new(components: Vec<&'a LevelTable>) -> Self {
        Self { components, scale: Scale::Logarithmic, tables: [None, None] }
    }

    fn tables(&mut self, missing: bool) -> &mut Tables<'a> {
        self.tables[usize::from(missing)].get_or_insert_with(|| {
            let packing = Packing::new(self.components[0].levels(), missing);
            let panel = |own: &[_]| with_width!(own.len(), |W| Panel::new::<W>(own, &packing, self.scale));
            let panels = self.components.chunks(WIDEST).map(|own| (panel(own), own.len())).collect();
            Tables { packing, panels }
        })
    }

    /// A lower bound of ln p(row), from the least likely level of each column.
    fn least_log_density(&self, offsets: &[f64]) -> f64 {
        let least = |(own, offset): (&&LevelTable, &f64)| {
            let columns = own.split(&own.logarithms);
            offset + columns.map(|levels| levels.iter().copied().fold(0.0, f64::min)).sum::<f64>()
        };
        self.components.iter().zip(offsets).map(least).fold(f64::NEG_INFINITY, f64::max)
    }

    /// The E-step of rows so short that their probabilities can be multiplied as they are.
    fn expect_linear<const W: usize, F: Real>(&mut self, stretch: &mut Stretch<F>) {
        self.scale = Scale::Linear;
        let weights = std::array::from_fn(|j| stretch.offsets().get(j).map_or(0.0, |offset| offset.exp()));
        with_scratch(W * BLOCK_ROWS, |lines| {
            for block in stretch.ahead() {
                let Tables { packing, panels } = self.tables(block.has_missing());
                let (codes, panel) = ([packing.codes(&block)], &mut panels[0].0);
                let (codes, lines) =
                    ((&codes[..], packing.groups.len()), &mut lines.as_chunks_mut().0[..block.n_rows()]);
                panel.look_up::<W>(Scale::Linear, weights, codes, lines);
                stretch.weigh_lines(lines);
                panel.tally(codes, lines);
            }
        });
    }

    /// The E-step of long rows, a convoy of blocks at a time.
    fn expect_in_convoys<F: Real>(&mut self, stretch: &mut Stretch<F>) -> Result<()> {
        while let Some(missing) = stretch.ahead().next().map(|block| block.has_missing()) {
            let tables = self.tables(missing);
            let convoy = stretch.ahead().take(CONVOY).take_while(|block| block.has_missing() == missing);
            let blocks: Vec<Codes> = convoy.map(|block| tables.packing.codes(&block)).collect();
            tables.with_lines(&blocks, |tables, lines| {
                tables.look_up(&blocks, lines);
                for (index, codes) in blocks.iter().enumerate() {
                    let rows = index * BLOCK_ROWS..index * BLOCK_ROWS + codes.rows;
                    let (weights, _) = stretch.weigh(|out| tables.write(lines, rows.clone(), out))?;
                    tables.read(weights, rows, lines);
                }
                tables.tally(&blocks, lines);
                Ok::<_, crate::error::Error>(())
            })?;
        }
        Ok(())
    }
}

/// `lines` has an equal part for each panel, which begins with a line for each row.
impl Tables<'_> {
    fn with_lines<T>(&mut self, blocks: &[Codes], work: impl FnOnce(&mut Self, &mut [f64]) -> T) -> T {
        with_scratch(self.panels.len() * WIDEST * blocks.len() * BLOCK_ROWS, |lines| work(self, lines))
    }

    fn look_up(&self, blocks: &[Codes], lines: &mut [f64]) {
        let (codes, part) = ((blocks, self.packing.groups.len()), lines.len() / self.panels.len());
        for ((panel, k), lines) in self.panels.iter().zip(lines.chunks_exact_mut(part)) {
            with_width!(*k, |W| panel.look_up(Scale::Logarithmic, [0.0; W], codes, lines.as_chunks_mut().0));
        }
    }

    fn tally(&mut self, blocks: &[Codes], lines: &mut [f64]) {
        let (codes, part) = ((blocks, self.packing.groups.len()), lines.len() / self.panels.len());
        for ((panel, k), lines) in self.panels.iter_mut().zip(lines.chunks_exact_mut(part)) {
            with_width!(*k, |W| panel.tally::<W>(codes, lines.as_chunks_mut().0));
        }
    }

    /// Copies the lines of some `rows` into a column for each component.
    fn write<F: Real>(&self, lines: &[f64], rows: std::ops::Range<usize>, columns: &mut [F]) {
        let parts = lines.chunks_exact(lines.len() / self.panels.len());
        for (columns, lines) in columns.chunks_mut(WIDEST * rows.len()).zip(parts) {
            with_width!(columns.len() / rows.len(), |W| to_columns::<W, F>(
                &lines.as_chunks().0[rows.clone()],
                columns
            ));
        }
    }

    /// Copies a column for each component into the lines of some `rows`.
    fn read<F: Real>(&self, columns: &[F], rows: std::ops::Range<usize>, lines: &mut [f64]) {
        let parts = lines.chunks_exact_mut(lines.len() / self.panels.len());
        for (columns, lines) in columns.chunks(WIDEST * rows.len()).zip(parts) {
            with_width!(columns.len() / rows.len(), |W| to_lines::<W, F>(
                columns,
                &mut lines.as_chunks_mut().0[rows.clone()]
            ));
        }
    }
}

impl<F: Real> Kernel<F> for Lookup<'_> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        let tables = self.tables(rows.has_missing());
        if tables.packing.groups.is_empty() {
            return out.fill(F::zero());
        }
        let blocks = [tables.packing.codes(rows)];
        tables.with_lines(&blocks, |tables, lines| {
            tables.look_up(&blocks, lines);
            tables.write(lines, 0..rows.n_rows(), out);
        });
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], _counts: &[f64]) {
        let tables = self.tables(rows.has_missing());
        let blocks = [tables.packing.codes(rows)];
        tables.with_lines(&blocks, |tables, lines| {
            tables.read(weights, 0..rows.n_rows(), lines);
            tables.tally(&blocks, lines);
        });
    }

    fn expect(mut self: Box<Self>, stretch: &mut Stretch<F>) -> Result<Vec<f64>> {
        let k = self.components.len();
        if self.components[0].levels().len() > SHORT {
            self.expect_in_convoys(stretch)?;
        } else if k <= WIDEST && Stretch::<F>::takes_lines(self.least_log_density(stretch.offsets())) {
            with_width!(k, |W| self.expect_linear::<W, F>(stretch));
        } else {
            stretch.complete(&mut *self)?;
        }
        Ok(Kernel::<F>::finish(self))
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        let n_levels = self.components[0].logarithms.len();
        let mut sums = vec![0.0; self.components.len() * n_levels];
        for Tables { packing, panels } in self.tables.into_iter().flatten() {
            for (index, (mut panel, k)) in panels.into_iter().enumerate() {
                let sums = &mut sums[index * WIDEST * n_levels..][..k * n_levels];
                with_width!(k, |W| panel.add_margins::<W>(&packing, sums));
            }
        }
        sums
    }
}
