//! The conditional means and covariances of missing cells, under a full covariance.
//!
//! Each row has a small system Λₘₘ of its own. Eight rows solve theirs together, one in each lane, which
//! wastes little since a dataset sorts its rows by how many cells they miss, and then by which.

use std::array::from_fn;
use std::f64::consts::TAU;

use em_core::simd::{self, Scratch, Simd, SimdBase, Vector, store};
use em_core::{Block, Real, for_tiles, vectorized};

use super::tiles::{PANEL, combine, tile_len};
use crate::Normal;
use crate::missing::Correction;
use crate::sums::triangle;

const LANES: usize = 8;
type Lanes = [f64; LANES];

/// The a-th slot of some rows has the a-th missing column of each. A row that has no more gets d, which
/// lies beyond every table.
type Slot = [usize; LANES];

/// Where a block's gaps are.
struct Gaps {
    /// The slots of each eight rows.
    tiles: Vec<Vec<Slot>>,
    /// The columns that have any gap.
    columns: Vec<usize>,
}

impl Gaps {
    fn of<F: Real>(rows: &Block<F>) -> Self {
        let has_gap = |&column: &usize| rows.column(column).iter().any(|x| x.is_nan());
        let columns: Vec<usize> = (0..rows.n_columns()).filter(has_gap).collect();
        let tile = |first: usize| {
            let (mut slots, mut counts) = (vec![[rows.n_columns(); LANES]; columns.len() + 1], [0; LANES]);
            for &column in &columns {
                for (lane, x) in rows.column(column)[first..][..LANES].iter().enumerate() {
                    slots[counts[lane]][lane] = if x.is_nan() { column } else { rows.n_columns() };
                    counts[lane] += usize::from(x.is_nan());
                }
            }
            slots[..counts.into_iter().max().unwrap_or(0)].to_vec()
        };
        Self { tiles: (0..rows.n_rows()).step_by(LANES).map(tile).collect(), columns }
    }
}

/// Adds −C Λₘₒ (xₒ − μₒ) to the missing cells of `filled`, and makes the `correction`.
pub fn regress<F: Real>(normal: &Normal, rows: &Block<F>, filled: &mut [F], mut correction: Correction<F>) {
    let work = |gaps: &Gaps| {
        if gaps.columns.is_empty() {
            return;
        }
        let mut pulls = Scratch::new(rows.cells().len());
        vectorized!(simd => pull(simd, normal, &rows.with_cells(filled), &gaps.columns, &mut pulls));
        vectorized!(_ => solve_tiles(normal, gaps, &pulls, filled, &mut correction));
    };
    rows.with_derived(0, || Gaps::of(rows), work);
}

/// Writes some `columns` of Λ (x − μ), for `rows` whose gaps are filled.
#[inline(always)]
fn pull<F: Real, S: Simd>(simd: S, normal: &Normal, rows: &Block<F>, columns: &[usize], out: &mut [f64]) {
    let (n, d, lanes, inverse) =
        (rows.n_rows(), rows.n_columns(), Vector::<f64, S>::LEN, normal.inverse().as_slice());
    let (mut tile, mut panels) =
        (Scratch::new(tile_len::<f64>(d)), Scratch::zeros(d * columns.len().next_multiple_of(PANEL)));
    for (at, &column) in columns.iter().enumerate() {
        let panel = panels[at / PANEL * PANEL * d..].as_chunks_mut::<PANEL>().0;
        panel.iter_mut().zip(&inverse[column * d..][..d]).for_each(|(own, &entry)| own[at % PANEL] = entry);
    }
    for_tiles!(n, lanes, 4, |at, N| {
        for ((centred, cells), &mean) in
            tile.chunks_exact_mut(N * lanes).zip(rows.columns()).zip(normal.mean())
        {
            for (t, x) in centred.iter_mut().zip(&cells[at..][..N * lanes]) {
                *t = x.wide() - mean;
            }
        }
        for (panel, columns) in panels.chunks_exact(PANEL * d).zip(columns.chunks(PANEL)) {
            for (sums, column) in
                combine::<N, PANEL, f64, S>(simd, [0.0; PANEL], &tile, panel).into_iter().zip(columns)
            {
                store::<N, f64, S>(sums, &mut out[column * n + at..]);
            }
        }
    });
}

#[inline(always)]
fn solve_tiles<F: Real>(
    normal: &Normal,
    gaps: &Gaps,
    pulls: &[f64],
    filled: &mut [F],
    correction: &mut Correction<F>,
) {
    let (n, d, mut first) = (LANES * gaps.tiles.len(), normal.mean.len(), 0);
    let mut system = System::new(gaps.tiles.iter().map(Vec::len).max().unwrap_or(0));
    // Rows that miss the same cells share one system.
    for run in gaps.tiles.chunk_by(|a, b| a == b) {
        let (slots, rows) = (&run[0][..], first..first + LANES * run.len());
        first = rows.end;
        if slots.is_empty() {
            continue;
        }
        system.factor(normal.inverse().as_slice(), d, slots);
        for at in rows.clone().step_by(LANES) {
            let shifts = system
                .solve(slots, |slot| from_fn(|lane| *pulls.get(slot[lane] * n + at + lane).unwrap_or(&0.0)));
            for (slot, shifts) in slots.iter().zip(shifts) {
                for lane in 0..LANES {
                    if let Some(cell) = filled.get_mut(slot[lane] * n + at + lane) {
                        *cell = F::of(cell.wide() - shifts[lane]);
                    }
                }
            }
        }
        match correction {
            Correction::None => {}
            Correction::Widths(out) => {
                let widths = system.widths(d, slots);
                out[rows].iter_mut().enumerate().for_each(|(row, sum)| *sum += F::of(widths[row % LANES]));
            }
            Correction::Covariances { weights, sums } => {
                let mut totals = [0.0; LANES];
                weights[rows]
                    .iter()
                    .enumerate()
                    .for_each(|(row, weight)| totals[row % LANES] += weight.wide());
                system.add_inverses(slots, totals, &mut sums[d..]);
            }
        }
    }
}

#[inline(always)]
fn times(a: &Lanes, b: &Lanes) -> Lanes {
    from_fn(|lane| a[lane] * b[lane])
}

/// `from` − Σ aᵢ bᵢ.
#[inline(always)]
fn less_products(mut from: Lanes, a: &[Lanes], b: &[Lanes]) -> Lanes {
    for (a, b) in a.iter().zip(b) {
        from = from_fn(|lane| from[lane] - a[lane] * b[lane]);
    }
    from
}

/// Takes `factor` × each of `others` from each of `out`.
#[inline(always)]
fn subtract(out: &mut [Lanes], factor: Lanes, others: &[Lanes]) {
    for (out, other) in out.iter_mut().zip(others) {
        *out = from_fn(|lane| out[lane] - factor[lane] * other[lane]);
    }
}

/// Λₘₘ = L D Lᵀ in each lane, with the identity in its spare slots.
struct System {
    /// The rows of L, one after another, each up to its diagonal of 1.
    lower: Vec<Lanes>,
    /// D⁻¹: the variance of each missing cell, given all cells but the earlier missing ones.
    variances: Vec<Lanes>,
    line: Vec<Lanes>,
}

impl System {
    fn new(size: usize) -> Self {
        let [lower, variances, line] = [triangle(size), size, size].map(|len| vec![[0.0; LANES]; len]);
        Self { lower, variances, line }
    }

    #[inline(always)]
    fn factor(&mut self, inverse: &[f64], d: usize, slots: &[Slot]) {
        for (i, own) in slots.iter().enumerate() {
            let (earlier, row) = self.lower.split_at_mut(triangle(i));
            let entry = |other: &Slot, spare: f64| {
                from_fn(|lane| *inverse.get(own[lane] * d + other[lane]).unwrap_or(&spare))
            };
            // `line` is this row of L D.
            for j in 0..i {
                self.line[j] = less_products(entry(&slots[j], 0.0), &self.line[..j], &earlier[triangle(j)..]);
                row[j] = times(&self.line[j], &self.variances[j]);
            }
            self.variances[i] = less_products(entry(own, 1.0), &self.line[..i], row).map(f64::recip);
            row[i] = [1.0; LANES];
        }
    }

    /// C × the vector that has this `value` in each slot.
    #[inline(always)]
    fn solve(&mut self, slots: &[Slot], value: impl Fn(&Slot) -> Lanes) -> &[Lanes] {
        let line = &mut self.line[..slots.len()];
        for (i, slot) in slots.iter().enumerate() {
            line[i] = less_products(value(slot), &line[..i], &self.lower[triangle(i)..]);
        }
        line.iter_mut().zip(&self.variances).for_each(|(own, variance)| *own = times(own, variance));
        for i in (1..slots.len()).rev() {
            let own = line[i];
            subtract(&mut line[..i], own, &self.lower[triangle(i)..]);
        }
        line
    }

    /// ½ ln |2π C|.
    #[inline(always)]
    fn widths(&mut self, d: usize, slots: &[Slot]) -> Lanes {
        let line = &mut self.line[..slots.len()];
        for ((own, variance), slot) in line.iter_mut().zip(&self.variances).zip(slots) {
            *own = from_fn(|lane| if slot[lane] < d { TAU * variance[lane] } else { 1.0 });
        }
        simd::ln(line.as_flattened_mut());
        line.iter().fold([0.0; LANES], |total, own| from_fn(|lane| total[lane] + 0.5 * own[lane]))
    }

    /// Adds each lane's C × its weight to a lower triangle of `sums`. It uses up the factors.
    #[inline(always)]
    fn add_inverses(&mut self, slots: &[Slot], weights: Lanes, sums: &mut [f64]) {
        let size = slots.len();
        // L becomes M = L⁻¹, and each row of C = Mᵀ D⁻¹ M is a sum of the later rows of M.
        for i in 1..size {
            let (earlier, row) = self.lower.split_at_mut(triangle(i));
            for p in 0..i {
                let factor = std::mem::take(&mut row[p]);
                subtract(&mut row[..=p], factor, &earlier[triangle(p)..]);
            }
        }
        for (a, own) in slots.iter().enumerate() {
            let line = &mut self.line[..=a];
            line.fill([0.0; LANES]);
            for i in a..size {
                let row = &self.lower[triangle(i)..];
                subtract(line, times(&times(&row[a], &self.variances[i]), &weights), row);
            }
            let starts = own.map(triangle);
            for (other, negated) in slots.iter().zip(&*line) {
                for lane in 0..LANES {
                    if let Some(sum) = sums.get_mut(starts[lane] + other[lane]) {
                        *sum -= negated[lane];
                    }
                }
            }
        }
    }
}
