//! The E-step of all components. Small counts repeat, so the formulas see each value once, and cells look it up.

use super::cells::Part;
use super::{Cells, PerColumn, Support, Univariate, Values};
use crate::pass::Kernel;
use crate::simd::{self, Scratch};
use crate::{BLOCK_ROWS, Block, MixtureComponent, Real, vectorized};

/// The most entries of all tables together.
const MOST_ENTRIES: usize = 1 << 19;

/// The components whose entries lie together, and are added as one vector.
const LANES: usize = 4;
type Line = [f64; LANES];

pub(super) struct Together<'a, D> {
    components: Vec<&'a PerColumn<D>>,
    sums: Vec<f64>,
    /// For each column, if they hold counts.
    tables: Vec<Table>,
    /// The rows so far. A table grows no longer, so it costs no more than they would without it.
    rows: usize,
}

/// For each count from 0, lines with each component's log-density, and lines with its weight on that count.
#[derive(Clone, Default)]
struct Table {
    log_densities: Vec<Line>,
    weights: Vec<Line>,
}

/// For each column of a block, its cells as whole numbers with the largest, unless one is missing or large.
struct Codes(Vec<Option<(Vec<u16>, usize)>>);

impl Codes {
    fn of<F: Real>(rows: &Block<F>) -> Self {
        let codes = |cells: &[F]| {
            let codes: Vec<u16> = cells.iter().map(|x| x.to_u16()).collect::<Option<_>>()?;
            let largest = codes.iter().copied().max()?;
            Some((codes, largest.into()))
        };
        Self(rows.columns().map(codes).collect())
    }
}

/// The counts from `first`, up to a block of them and short of `end`.
fn counts(first: usize, end: usize) -> Values {
    (first..end.min(first + BLOCK_ROWS)).map(|count| count as f64).collect()
}

impl<'a, D: Univariate> Together<'a, D> {
    pub fn new(components: &[&'a PerColumn<D>]) -> Self {
        let tables = if D::SUPPORT == Support::Counts && !components[0].is_censored() {
            components[0].n_columns()
        } else {
            0
        };
        let sums = vec![0.0; components.len() * components[0].n_statistics()];
        Self { components: components.to_vec(), sums, tables: vec![Table::default(); tables], rows: 0 }
    }

    /// Visits each part of `rows`, with its codes if its column's table holds them.
    fn for_each<F: Real>(
        &mut self,
        rows: &Block<F>,
        mut visit: impl FnMut(&mut Self, &Part, &Cells, Option<&[u16]>),
    ) {
        let (k, d) = (self.components.len(), self.components[0].columns().len());
        if self.tables.is_empty() {
            return Part::for_each(rows, d, |part, x| visit(self, part, x, None));
        }
        let longest = self.rows.min(MOST_ENTRIES / (k * d));
        rows.with_derived(
            0,
            || Codes::of(rows),
            |Codes(codes)| {
                Part::for_each(rows, d, |part, x| {
                    let own = codes[part.column].as_ref().filter(|&&(_, largest)| largest < longest);
                    own.into_iter().for_each(|&(_, largest)| self.lengthen(part.column, largest + 1));
                    visit(self, part, x, own.map(|own| &own.0[..]))
                })
            },
        )
    }

    /// The lines that hold a number for each component.
    fn lines(&self) -> usize {
        self.components.len().div_ceil(LANES)
    }

    fn lengthen(&mut self, column: usize, len: usize) {
        let (lines, table) = (self.lines(), &mut self.tables[column]);
        for first in (table.weights.len() / lines..len).step_by(BLOCK_ROWS) {
            let own: Vec<Values> = Cells::with(counts(first, len), |x| {
                self.components.iter().map(|own| own.log_densities(&Part::whole(column), x)).collect()
            });
            for (at, own) in (0..own[0].len()).flat_map(|at| own.chunks(LANES).map(move |own| (at, own))) {
                table
                    .log_densities
                    .push(std::array::from_fn(|lane| own.get(lane).map_or(0.0, |own| own[at])));
            }
        }
        table.weights.resize(table.log_densities.len(), Line::default());
    }

    /// Lines for each group of components and each of so many `rows`, if there are tables.
    fn lines_for(&self, rows: usize) -> Scratch<f64> {
        Scratch::zeros(if self.tables.is_empty() { 0 } else { self.lines() * rows * LANES })
    }

    fn add_up(&mut self, j: usize, part: &Part, x: &Cells, weights: &Values) {
        let width = self.sums.len() / self.components.len();
        self.components[j].add_up(part, x, weights, &mut self.sums[j * width..][..width]);
    }
}

#[inline(always)]
fn add(total: &mut Line, line: Line) {
    *total = std::array::from_fn(|lane| total[lane] + line[lane]);
}

impl<F: Real, D: Univariate> Kernel<F> for Together<'_, D> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        let (n, lines) = (rows.n_rows(), self.lines());
        let (mut totals, mut looked_up) = (Scratch::<f64>::zeros(out.len()), self.lines_for(n));
        let looked_up: &mut [Line] = looked_up.as_chunks_mut().0;
        self.rows += n;
        self.for_each(rows, |kernel, part, x, codes| match codes {
            Some(codes) => vectorized!(_ => for (line, totals) in looked_up.chunks_exact_mut(n).enumerate() {
                let table = &kernel.tables[part.column].log_densities[line..];
                for (total, &code) in totals.iter_mut().zip(codes) {
                    add(total, table[lines * usize::from(code)]);
                }
            }),
            None => {
                for (own, totals) in kernel.components.iter().zip(totals.chunks_exact_mut(n)) {
                    part.add_to(totals, &own.log_densities(part, x));
                }
            }
        });
        for (totals, own) in totals.chunks_mut(LANES * n).zip(looked_up.chunks_exact(n)) {
            for (totals, lane) in totals.chunks_exact_mut(n).zip(0..LANES) {
                totals.iter_mut().zip(own).for_each(|(total, line)| *total += line[lane]);
            }
        }
        simd::map(out, &totals, |_, total| F::of(total));
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
        let (n, lines, mut by_row) = (rows.n_rows(), self.lines(), self.lines_for(rows.n_rows()));
        let by_row: &mut [Line] = by_row.as_chunks_mut().0;
        for (weights, own) in weights.chunks(LANES * n).zip(by_row.chunks_exact_mut(n)) {
            for (weights, lane) in weights.chunks_exact(n).zip(0..LANES) {
                own.iter_mut().zip(weights).for_each(|(line, weight)| line[lane] = weight.wide());
            }
        }
        self.for_each(rows, |kernel, part, x, codes| match codes {
            Some(codes) => vectorized!(_ => for (line, weights) in by_row.chunks_exact(n).enumerate() {
                let table = &mut kernel.tables[part.column].weights[line..];
                for (&weights, &code) in weights.iter().zip(codes) {
                    add(&mut table[lines * usize::from(code)], weights);
                }
            }),
            None => {
                for (j, weights) in weights.chunks_exact(n).enumerate().filter(|&(j, _)| counts[j] > 0.0) {
                    kernel.add_up(j, part, x, &part.gather(weights));
                }
            }
        });
    }

    fn finish(mut self: Box<Self>) -> Vec<f64> {
        let lines = self.lines();
        for (column, table) in std::mem::take(&mut self.tables).into_iter().enumerate() {
            for (first, own) in (0..).step_by(BLOCK_ROWS).zip(table.weights.chunks(BLOCK_ROWS * lines)) {
                Cells::with(counts(first, table.weights.len() / lines), |x| {
                    for j in 0..self.components.len() {
                        let weights = own[j / LANES..].iter().step_by(lines).map(|line| line[j % LANES]);
                        self.add_up(j, &Part::whole(column), x, &weights.collect());
                    }
                });
            }
        }
        self.sums
    }
}
