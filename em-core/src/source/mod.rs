//! The one seam between the driver and the data.

mod draw;
mod score;

use std::ops::Range;

pub use draw::{Draw, Drawn};
pub use score::{Bound, Criterion, Score};
pub(crate) use score::{refuse_noise_with_missing, refuse_relative_weights};

use crate::component::{check_rows, one_of_each_kind};
use crate::data::parallel::reduce;
use crate::erased::in_parallel;
use crate::pass::Economy;
use crate::{
    Classification, Cutoff, Dataset, Error, Mixture, MixtureComponent, Real, Result, Statistics, Summary,
};

/// The cells of the sample on which [`Source::classify`] judges by default.
const CLASSIFIED_CELLS: f64 = 1e6;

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

    /// The same for a family that [pools statistics](crate::Family::pools_statistics), which may be quicker.
    fn pooled_pass(&self, mixture: &Mixture<C>) -> Result<Statistics> {
        self.pass(mixture, Cutoff::Rounding)
    }

    /// Each distinct row once with its total weight, unless there are over `most`. A fit then needs no other pass.
    fn distinct(&self, _most: usize) -> Result<Option<Drawn>> {
        Ok(None)
    }

    /// How clearly each of `mixtures` sorts the rows, which are known to be valid. By default that is judged on a
    /// sample of about a million cells.
    fn classify(&self, mixtures: &[&Mixture<C>]) -> Result<Vec<Classification>>
    where
        C: MixtureComponent,
    {
        let summary = self.summarize(0)?;
        let most = CLASSIFIED_CELLS / summary.columns.len() as f64;
        let is_whole = summary.rows as f64 <= most || mixtures.iter().any(|own| own.has_groups());
        let rate = if is_whole { f64::INFINITY } else { most / summary.weight };
        self.sample(&Draw { rate, seed: 0, surprising: None })?.pack(1.0)?.classify(mixtures)
    }

    /// All the rows, if they lie here as one dataset. A search on all of them then needs no copy.
    fn in_memory(&self) -> Option<&Dataset> {
        None
    }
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

    /// The only piece, if there is one and it is held in memory.
    fn only_piece(&self) -> Option<&Dataset<Self::Real>> {
        None
    }
}

impl<F: Real> Pieces for Dataset<F> {
    type Real = F;

    fn for_each(&self, visit: &mut dyn FnMut(&Self) -> Result<()>) -> Result<()> {
        visit(self)
    }

    fn only_piece(&self) -> Option<&Self> {
        Some(self)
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
        pass(self, mixture, Economy { cutoff, may_pool: false })
    }

    fn pooled_pass(&self, mixture: &Mixture<C>) -> Result<Statistics> {
        pass(self, mixture, Economy { cutoff: Cutoff::Rounding, may_pool: true })
    }

    fn distinct(&self, most: usize) -> Result<Option<Drawn>> {
        let mut all = Some(Drawn::default());
        let read = self.for_each(&mut |piece| {
            all = all.take().and_then(|all| all.merge_distinct(Drawn::distinct(piece, most)?, most));
            // The rest need not be read.
            all.as_ref().map(drop).ok_or(Error::Interrupted)
        });
        if all.is_some() { read.map(|()| all) } else { Ok(None) }
    }

    fn classify(&self, mixtures: &[&Mixture<C>]) -> Result<Vec<Classification>> {
        if mixtures.iter().any(|own| own.has_groups()) && self.only_piece().is_none() {
            return self.sample(&Draw::<C>::all())?.pack(1.0)?.classify(mixtures);
        }
        let each =
            |piece: &Dataset<_>| in_parallel(mixtures, |own| own.classify(piece)).into_iter().collect();
        fold(self, each, |all: Vec<Classification>, more| {
            all.into_iter().zip(more).map(|(a, b)| a.merge(b)).collect()
        })
    }

    fn in_memory(&self) -> Option<&Dataset> {
        (self.only_piece()? as &dyn std::any::Any).downcast_ref()
    }
}

fn pass(
    pieces: &impl Pieces,
    mixture: &Mixture<impl MixtureComponent>,
    economy: Economy,
) -> Result<Statistics> {
    fold(pieces, |piece| mixture.pass(piece, economy), |total, part| total.merge(&part))
}

fn check<F: Real>(data: &Dataset<F>, component: &impl MixtureComponent, k: usize) -> Result<()> {
    // Further columns may be those of the mixing weights, which a pass checks.
    if component.n_columns() > data.n_columns() {
        return Err(Error::Shape { model: component.n_columns(), data: data.n_columns() });
    }
    let check_block = |index: usize| {
        let number = |row| data.row_number_in(index, row);
        check_rows(component, &data.block(index).select(0..component.n_columns()))
            .map_err(|error| error.map_row(number))?;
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

/// A component with under this share of the rows may have lost its responsibilities to the cutoff.
const STARVED: f64 = 1e-8;

impl<C: MixtureComponent> Mixture<C> {
    /// The E-step: the log-likelihood and the expected statistics, for
    /// [`Problem::maximize`](crate::Problem::maximize) of any family.
    pub fn expect(&self, data: &dyn Source<C>) -> Result<Statistics> {
        self.check_source(data)?;
        if self.has_groups() && data.in_memory().is_none() {
            // A group may lie in several pieces.
            return self.expect(&Draw::all().take_from(data, 1.0)?);
        }
        Ok(self.expect_checked(data, false)?.0)
    }

    pub(crate) fn check_source(&self, data: &dyn Source<C>) -> Result<()> {
        one_of_each_kind(&self.components).into_iter().try_for_each(|kind| data.check(kind, self.k()))
    }

    /// The E-step on rows that are known to be valid, and the passes that it took.
    pub(crate) fn expect_checked(&self, data: &dyn Source<C>, may_pool: bool) -> Result<(Statistics, usize)> {
        let statistics = if may_pool { data.pooled_pass(self) } else { data.pass(self, Cutoff::Rounding) }?;
        if statistics.counts.is_empty() {
            return Err(Error::NoRows);
        }
        let least = STARVED * statistics.weight();
        if self.weights.iter().zip(&statistics.counts).any(|(&weight, &count)| weight > 0.0 && count < least)
        {
            return Ok((data.pass(self, Cutoff::Underflow)?, 2));
        }
        Ok((statistics, 1))
    }
}
