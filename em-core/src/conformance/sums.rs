//! The laws of the E-step. Each computes the same thing in two ways.

use super::Verdict;
use super::evaluate::{Evaluation, Weights, by_kernel, pick, plainly};
use crate::component::width;
use crate::{BLOCK_ROWS, MixtureComponent, Samples, simd};

/// The relative differences that rounding may explain, in `f64` and in `f32`.
const WIDE: f64 = 1e-9;
const NARROW: f64 = 1e-3;

/// Components, and rows to try them on.
pub struct Bench<'a, C> {
    components: &'a [C],
    rows: &'a Samples,
    n: usize,
    /// The usual size of each sum's term for one row. A sum whose terms cancel is judged by it.
    sizes: Vec<f64>,
}

/// Weights between 0 and 1 with no pattern that a block shares.
fn uneven(component: usize, row: usize) -> f64 {
    ((row * 37 + component * 11) % 101 + 1) as f64 / 102.0
}

/// Whether `a` and `b` are within `tolerance` of each other, beside their own size and `size`.
fn agree(a: f64, b: f64, size: f64, tolerance: f64) -> bool {
    a == b || (a - b).abs() / (size + a.abs().max(b.abs())) <= tolerance
}

impl<'a, C: MixtureComponent> Bench<'a, C> {
    pub fn new(components: &'a [C], rows: &'a Samples) -> Verdict<Self> {
        let mut sizes = vec![0.0; components.len() * width(components)];
        for row in 0..32 {
            let alone = plainly::<f64, C>(components, &pick(rows, [row]), &|_, _| 1.0)?;
            sizes.iter_mut().zip(alone.sums).for_each(|(size, term)| *size += term.abs() / 32.0);
        }
        Ok(Self { components, rows, n: rows.components.len(), sizes })
    }

    fn run(&self, numbers: impl IntoIterator<Item = usize>, weights: Weights) -> Verdict<Evaluation> {
        plainly::<f64, C>(self.components, &pick(self.rows, numbers), weights)
    }

    fn same_sums(&self, [a, b]: [(&Evaluation, &str); 2], tolerance: f64) -> Verdict {
        let (width, rows) = (width(self.components), a.0.densities.len() as f64);
        if a.0.sums.len() != b.0.sums.len() {
            return Err(
                format!("there are {} sums {} and {} {}", a.0.sums.len(), a.1, b.0.sums.len(), b.1).into()
            );
        }
        for (at, ((x, y), size)) in a.0.sums.iter().zip(&b.0.sums).zip(&self.sizes).enumerate() {
            if !agree(*x, *y, size * rows, tolerance) {
                let (sum, j) = (at % width, at / width);
                return Err(format!("sum {sum} of component {j} is {x} {} and {y} {}", a.1, b.1).into());
            }
        }
        Ok(())
    }

    /// Compares the sums, and the densities of the rows that both have.
    fn same(&self, [a, b]: [(&Evaluation, &str); 2], tolerance: f64) -> Verdict {
        let rows = self.rows.cells.chunks_exact(self.rows.n_columns);
        for ((ours, theirs), row) in a.0.densities.iter().zip(&b.0.densities).zip(rows) {
            if let Some(j) = (0..ours.len()).find(|&j| !agree(ours[j], theirs[j], 1.0, tolerance)) {
                let both = format!("{} {} and {} {}", ours[j], a.1, theirs[j], b.1);
                return Err(format!("component {j} gives the row {row:?} a log-density of {both}").into());
            }
        }
        self.same_sums([a, b], tolerance)
    }

    pub fn merging(&self) -> Verdict {
        let whole = self.run(0..self.n, &|_, _| 1.0)?;
        let mut merged = self.run(0..100, &|_, _| 1.0)?;
        for first in (100..self.n).step_by(100) {
            let piece = self.run(first..self.n.min(first + 100), &|_, _| 1.0)?;
            merged.sums.iter_mut().zip(piece.sums).for_each(|(total, sum)| *total += sum);
        }
        self.same_sums([(&whole, "in one go"), (&merged, "as the total of pieces")], WIDE)
    }

    pub fn weights(&self) -> Verdict {
        let times = |row: usize| 1 + row % 3;
        let repeated = self.run((0..100).flat_map(|row| vec![row; times(row)]), &|_, _| 1.0)?;
        for share in [1.0, 0.125] {
            let mut weighted = self.run(0..100, &|_, row| share * times(row) as f64)?;
            weighted.sums.iter_mut().for_each(|sum| *sum /= share);
            self.same_sums([(&weighted, "with weights"), (&repeated, "with repeated rows")], WIDE)?;
        }
        Ok(())
    }

    pub fn blocks(&self) -> Verdict {
        for n in [1, 2, 7, 9, 17, 33, 100, BLOCK_ROWS - 1] {
            let short = self.run(0..n, &uneven)?;
            let long = self.run(0..BLOCK_ROWS, &|j, row| if row < n { uneven(j, row) } else { 0.0 })?;
            self.same([(&short, &format!("in a block of {n}")), (&long, "beside rows of weight 0")], WIDE)?;
        }
        Ok(())
    }

    /// A kernel may take short cuts where a component has few rows, or none.
    pub fn kernel(&self) -> Verdict {
        let sparse = |j: usize, row: usize| if j > 0 && row % 29 == j % 29 { uneven(j, row) } else { 0.0 };
        for weights in [&uneven as Weights, &sparse] {
            let fused = by_kernel::<f64, C>(self.components, self.rows, weights)?;
            self.same([(&fused, "in the kernel"), (&self.run(0..self.n, weights)?, "by itself")], WIDE)?;
        }
        Ok(())
    }

    pub fn precision(&self) -> Verdict {
        let mut rows = self.rows.clone();
        rows.cells.iter_mut().for_each(|x| *x = f64::from(*x as f32));
        let wide = plainly::<f64, C>(self.components, &rows, &uneven)?;
        [plainly::<f32, C>, by_kernel::<f32, C>].iter().try_for_each(|narrow| {
            self.same([(&narrow(self.components, &rows, &uneven)?, "in f32"), (&wide, "in f64")], NARROW)
        })
    }

    pub fn simd(&self) -> Verdict {
        let ways = [plainly::<f64, C>, by_kernel::<f64, C>, plainly::<f32, C>, by_kernel::<f32, C>];
        for (way, tolerance) in ways.into_iter().zip([WIDE, WIDE, NARROW, NARROW]) {
            let (best, mut others) = (way(self.components, self.rows, &uneven)?, Vec::new());
            simd::at_every_level(|| others.push(way(self.components, self.rows, &uneven)));
            for other in others {
                self.same([(&best, "with the best instruction set"), (&other?, "with another")], tolerance)?;
            }
        }
        Ok(())
    }

    /// The estimates are compared and not the sums, which may hold expectations that depend on the
    /// component, as those of a hidden scale or a missing cell do.
    pub fn rebase(&self) -> Verdict {
        let (k, width) = (self.components.len(), width(self.components));
        let sums = self.run(0..self.n, &uneven)?.sums;
        for (j, from) in self.components.iter().enumerate() {
            let next =
                (1..k).map(|step| (j + step) % k).find(|&other| self.components[other].is_same_kind(from));
            let Some(next) = next else { continue };
            let mut sums = sums[j * width..][..from.n_statistics()].to_vec();
            let count = (0..self.n).map(|row| uneven(j, row)).sum();
            let before = from.reestimate(count, &sums)?.parameters();
            from.rebase(&self.components[next], count, &mut sums);
            let after = self.components[next].reestimate(count, &sums)?.parameters();
            if let Some((a, b)) =
                before.iter().zip(&after).find(|(a, b)| !agree(a.value, b.value, 1e-6, 1e-6))
            {
                let both = format!("{}, and {} once rebased to component {next}", a.value, b.value);
                return Err(format!("the sums of component {j} estimate its {} as {both}", a.name).into());
            }
        }
        Ok(())
    }
}
