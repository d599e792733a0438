//! Running components on chosen rows and weights, with no driver in between.

use super::Verdict;
use crate::component::width;
use crate::pass::Kernel;
use crate::{BLOCK_ROWS, Block, Dataset, MixtureComponent, Real, Rows, Samples};

/// The weight that a component, given first, has on a row.
pub type Weights<'a> = &'a dyn Fn(usize, usize) -> f64;

/// What some components make of some rows.
pub struct Evaluation {
    /// For each row, each component's log-density.
    pub densities: Vec<Vec<f64>>,
    /// The sums of each component, one after another.
    pub sums: Vec<f64>,
}

/// The rows with these numbers.
pub fn pick(rows: &Samples, numbers: impl IntoIterator<Item = usize>) -> Samples {
    let mut picked = Samples { cells: Vec::new(), n_columns: rows.n_columns, components: Vec::new() };
    for row in numbers {
        picked.cells.extend(&rows.cells[row * rows.n_columns..][..rows.n_columns]);
        picked.components.push(rows.components[row]);
    }
    picked
}

/// What `log_density` and `accumulate` give.
pub fn plainly<F: Real, C: MixtureComponent>(
    components: &[C],
    rows: &Samples,
    weights: Weights,
) -> Verdict<Evaluation> {
    let sums = vec![vec![0.0; width(components)]; components.len()];
    evaluate::<F>(Box::new(Plain { components, sums }), components.len(), rows, weights)
}

/// What the components' own kernel gives.
pub fn by_kernel<F: Real, C: MixtureComponent>(
    components: &[C],
    rows: &Samples,
    weights: Weights,
) -> Verdict<Evaluation> {
    evaluate::<F>(C::kernel(&components.iter().collect::<Vec<_>>()), components.len(), rows, weights)
}

fn evaluate<F: Real>(
    mut kernel: Box<dyn Kernel<F> + '_>,
    k: usize,
    rows: &Samples,
    weight: Weights,
) -> Verdict<Evaluation> {
    let cells: Vec<F> = rows.cells.iter().map(|&x| F::of(x)).collect();
    let data = Dataset::new(Rows::row_major(&cells, rows.n_columns))?;
    let numbers: Vec<usize> = (0..data.n_rows()).map(|row| data.row_number(row)).collect();
    let mut densities = vec![vec![0.0; k]; numbers.len()];
    for (block, numbers) in data.blocks().zip(numbers.chunks(BLOCK_ROWS)) {
        // The NaNs show up a density that reads `out` or leaves some of it unwritten.
        let len = block.n_rows();
        let (mut out, mut weights, mut counts) =
            (vec![F::nan(); k * len], vec![F::zero(); k * len], vec![0.0; k]);
        kernel.log_densities(&block, &mut out);
        for (at, &row) in numbers.iter().enumerate() {
            for j in 0..k {
                densities[row][j] = out[j * len + at].wide();
                // A component of one kind may not allow the rows of another.
                let weight = if densities[row][j] == f64::NEG_INFINITY { 0.0 } else { weight(j, row) };
                weights[j * len + at] = F::of(weight);
                counts[j] += weight;
            }
        }
        kernel.accumulate(&block, &weights, &counts);
    }
    Ok(Evaluation { densities, sums: kernel.finish() })
}

/// Unlike the default kernel, this one skips no component and gathers no rows.
struct Plain<'a, C> {
    components: &'a [C],
    sums: Vec<Vec<f64>>,
}

impl<F: Real, C: MixtureComponent> Kernel<F> for Plain<'_, C> {
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
        let each = self.components.iter().zip(out.chunks_exact_mut(rows.n_rows()));
        each.for_each(|(component, out)| component.log_density(rows, out));
    }

    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], _counts: &[f64]) {
        let each = self.components.iter().zip(weights.chunks_exact(rows.n_rows())).zip(&mut self.sums);
        each.for_each(|((component, weights), sums)| {
            component.accumulate(rows, weights, &mut sums[..component.n_statistics()])
        });
    }

    fn finish(self: Box<Self>) -> Vec<f64> {
        self.sums.concat()
    }
}
