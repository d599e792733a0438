//! The one seam between the driver and the data.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};

use crate::parallel::reduce;
use crate::pass::{Cutoff, pass};
use crate::random::uniform;
use crate::{Dataset, Error, Mixture, MixtureComponent, Real, Result, Rows, Statistics, Summary};

/// Data that mixtures of `C` can be fitted to, wherever it lies.
///
/// Anything that can be read again in [`Pieces`] is a source, a [`Dataset`] included. Implement this
/// trait itself only when the passes run elsewhere, by calling it there on each piece and merging.
pub trait Source<C>: Sync {
    /// Describes the rows, counting the distinct ones until there are `enough`.
    fn summarize(&self, enough: usize) -> Result<Summary>;

    /// Checks every row against `component`, and every label against `k`.
    fn check(&self, component: &C, k: usize) -> Result<()>;

    /// Takes the rows that `draw` chooses.
    fn sample(&self, draw: &Draw<C>) -> Result<Drawn>;

    /// Runs the E-step.
    fn pass(&self, mixture: &Mixture<C>, cutoff: Cutoff) -> Result<Statistics>;
}

/// Rows that can be read again and again, a piece at a time, such as a file larger than memory.
///
/// ```
/// use em_core::{Dataset, Pieces, Result};
///
/// /// A million rows, of which a thousand exist at a time.
/// struct Ramp;
///
/// impl Pieces for Ramp {
///     type Real = f64;
///
///     fn for_each(&self, visit: &mut dyn FnMut(&Dataset) -> Result<()>) -> Result<()> {
///         (0..1_000_000).step_by(1000).try_for_each(|first| {
///             let values: Vec<f64> = (first..first + 1000).map(|row| row as f64).collect();
///             visit(&Dataset::new(&values)?.starting_at(first))
///         })
///     }
/// }
/// ```
pub trait Pieces: Sync {
    /// The precision of the rows.
    type Real: Real;

    /// Visits the same pieces in the same order at each call. Number each piece's rows with
    /// [`Dataset::starting_at`].
    fn for_each(&self, visit: &mut dyn FnMut(&Dataset<Self::Real>) -> Result<()>) -> Result<()>;
}

impl<F: Real> Pieces for Dataset<F> {
    type Real = F;

    fn for_each(&self, visit: &mut dyn FnMut(&Self) -> Result<()>) -> Result<()> {
        visit(self)
    }
}

/// Merges what `of` makes of each piece that has rows.
fn fold<P: Pieces, T: Default>(
    pieces: &P,
    of: impl Fn(&Dataset<P::Real>) -> Result<T>,
    merge: impl Fn(T, T) -> T,
) -> Result<T> {
    let mut total = None;
    pieces.for_each(&mut |piece| {
        if piece.n_rows() > 0 {
            let part = of(piece)?;
            total = Some(match total.take() {
                Some(total) => merge(total, part),
                None => part,
            });
        }
        Ok(())
    })?;
    Ok(total.unwrap_or_default())
}

impl<P: Pieces, C: MixtureComponent> Source<C> for P {
    fn summarize(&self, enough: usize) -> Result<Summary> {
        fold(self, |piece| Ok(Summary::of(piece, enough)), Summary::merge)
    }

    fn check(&self, component: &C, k: usize) -> Result<()> {
        fold(self, |piece| check(piece, component, k), |(), ()| ())
    }

    fn sample(&self, draw: &Draw<C>) -> Result<Drawn> {
        fold(self, |piece| draw.from(piece), Drawn::merge)
    }

    fn pass(&self, mixture: &Mixture<C>, cutoff: Cutoff) -> Result<Statistics> {
        let of = |piece: &Dataset<P::Real>| {
            mixture.check_width(piece.n_columns())?;
            pass(mixture, piece, cutoff)
        };
        fold(self, of, |total, part| total.merge(&part))
    }
}

fn check<F: Real>(data: &Dataset<F>, component: &impl MixtureComponent, k: usize) -> Result<()> {
    if component.n_columns() != data.n_columns() {
        return Err(Error::Shape { model: component.n_columns(), data: data.n_columns() });
    }
    let check_block = |index: usize| {
        let number = |row| data.row_number_in(index, row);
        check_rows(component, &data.block(index)).map_err(|error| error.map_row(number))?;
        match data.labels_of(index).and_then(|_| data.rows_of(index).find(|&row| data.label(row) >= Some(k)))
        {
            Some(row) => {
                Err(Error::Label { row: data.row_number(row), label: data.label(row).unwrap_or_default(), k })
            }
            None => Ok(()),
        }
    };
    reduce(
        data.n_blocks(),
        data.n_columns(),
        &|mut blocks: Range<usize>| blocks.try_for_each(check_block),
        &Result::and,
    )
}

/// Refuses rows that `component` cannot take.
pub(crate) fn check_rows<F: Real>(component: &impl MixtureComponent, rows: &crate::Block<F>) -> Result<()> {
    if !component.handles_missing() {
        rows.require_complete("a value, since this family does not handle missing cells")?;
    }
    component.check(rows)
}

/// A source as a fit reads it: an observation weighs 1, and the passes are counted.
pub(crate) struct Metered<'a, C> {
    source: &'a dyn Source<C>,
    /// What an observation weighs in the source.
    unit: f64,
    passes: AtomicUsize,
}

impl<'a, C> Metered<'a, C> {
    pub fn new(source: &'a dyn Source<C>, unit: f64) -> Self {
        Self { source, unit, passes: AtomicUsize::new(0) }
    }

    pub fn passes(&self) -> usize {
        self.passes.load(Ordering::Relaxed)
    }

    /// Counts passes over a copy of the rows.
    pub fn add_passes(&self, passes: usize) {
        self.passes.fetch_add(passes, Ordering::Relaxed);
    }

    /// The rows that `draw` chooses, whose rate is for each observation.
    pub fn draw(&self, draw: Draw<C>) -> Result<Dataset> {
        let mut drawn = self.source.sample(&Draw { rate: draw.rate / self.unit, ..draw })?;
        drawn.weights.iter_mut().for_each(|weight| *weight /= self.unit);
        drawn.pack()
    }
}

impl<C: MixtureComponent> Metered<'_, C> {
    /// The E-step on rows that are known to be valid.
    pub fn expect(&self, mixture: &Mixture<C>) -> Result<Statistics> {
        let (statistics, passes) = mixture.expect_checked(self.source)?;
        self.add_passes(passes);
        Ok(statistics.scaled(self.unit.recip()))
    }
}

/// A rule for taking a sample. Each row is taken by a chance of its own, which depends on its
/// number and not on the pieces, so a sorted file gives a fair sample.
#[derive(Clone, Debug)]
pub struct Draw<C> {
    /// The chance for each unit of weight.
    pub rate: f64,
    /// The seed of the chances.
    pub seed: u64,
    /// A mixture and a log-density. Each component then gets an equal share of the sample, and the
    /// further below that density a row falls, the likelier it is taken.
    pub surprising: Option<(Mixture<C>, f64)>,
}

impl<C: MixtureComponent> Draw<C> {
    fn from<F: Real>(&self, data: &Dataset<F>) -> Result<Drawn> {
        let mixture = self.surprising.as_ref().map(|(mixture, _)| mixture);
        mixture.map(|mixture| mixture.check_width(data.n_columns())).transpose()?;
        let piece = |blocks| self.take(data, blocks);
        Ok(reduce(data.n_blocks(), mixture.map_or(16, Mixture::row_cost), &piece, &Drawn::merge))
    }

    fn take<F: Real>(&self, data: &Dataset<F>, blocks: Range<usize>) -> Drawn {
        let rows = data.rows_of(blocks.start).start..data.rows_of(blocks.end - 1).end;
        let scored = self.surprising.as_ref().map(|(mixture, _)| mixture.log_densities(data, blocks));
        let importance = |row: usize| {
            let (Some((mixture, usual)), Some(scored)) = (&self.surprising, &scored) else { return 1.0 };
            let (density, component) = scored[row - rows.start];
            let surprise = (usual - density).clamp(0.0, 100.0);
            (1.0 + surprise * surprise) / (mixture.k() as f64 * mixture.weights[component])
        };
        let mut drawn = Drawn { n_columns: data.n_columns(), ..Drawn::default() };
        for row in rows.clone() {
            let chance = (self.rate * data.weight(row) * importance(row)).min(1.0);
            if chance == 1.0 || uniform(self.seed, data.row_number(row)) < chance {
                drawn.numbers.push(data.row_number(row));
                drawn.cells.extend(data.row(row));
                drawn.weights.push(data.weight(row) / chance);
                drawn.labels.push(data.label(row));
            }
        }
        drawn
    }
}

/// The rows that a [`Draw`] took, weighted to stand for the whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Drawn {
    n_columns: usize,
    numbers: Vec<usize>,
    cells: Vec<f64>,
    weights: Vec<f64>,
    labels: Vec<Option<usize>>,
}

impl Drawn {
    /// The rows of two pieces together.
    pub fn merge(mut self, mut other: Self) -> Self {
        self.n_columns = self.n_columns.max(other.n_columns);
        self.numbers.append(&mut other.numbers);
        self.cells.append(&mut other.cells);
        self.weights.append(&mut other.weights);
        self.labels.append(&mut other.labels);
        self
    }

    /// The sample as a dataset. Its order does not depend on how the rows were cut into pieces.
    fn pack(mut self) -> Result<Dataset> {
        if !self.numbers.is_sorted() {
            let mut order: Vec<usize> = (0..self.numbers.len()).collect();
            order.sort_by_key(|&row| self.numbers[row]);
            let width = self.n_columns;
            self.cells = order.iter().flat_map(|&row| &self.cells[row * width..][..width]).copied().collect();
            self.weights = order.iter().map(|&row| self.weights[row]).collect();
            self.labels = order.iter().map(|&row| self.labels[row]).collect();
        }
        let mut rows = Rows::row_major(&self.cells, self.n_columns);
        if self.weights.iter().any(|&weight| weight != 1.0) {
            rows = rows.weighted(&self.weights);
        }
        if self.labels.iter().any(Option::is_some) {
            rows = rows.labelled(&self.labels);
        }
        Dataset::new(rows)
    }
}
