//! The laws that every family must obey, for use in its tests.
//!
//! Give a [`Kit`] the family and a mixture of it with known parameters. It draws rows from the
//! mixture, tries each [`Law`] on them, and explains what fails. The draws are seeded, and the
//! statistical laws allow six standard errors or more, so a sound family does not fail by chance.
//!
//! ```no_run
//! use em_core::Mixture;
//! use em_core::conformance::Kit;
//! use em_poisson::{Counts, Poisson};
//!
//! let truth = Mixture::new(vec![0.3, 0.7], vec![Counts::new(vec![2.0])?, Counts::new(vec![9.0])?])?;
//! Kit::new(Poisson::new(), truth).check();
//! # Ok::<(), em_core::Error>(())
//! ```

mod density;
mod evaluate;
mod fits;
mod sums;

use std::fmt;

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::sums::Bench;
use crate::random::{Random, stream};
use crate::{BLOCK_ROWS, Family, Mixture, MixtureComponent, Sample, Samples};

/// Nothing, or what was seen to go wrong.
type Verdict<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Something that the driver relies on. Each displays as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Law {
    /// The density integrates to 1 and is that of the sampler.
    Density,
    /// The sums of pieces add up to those of the whole.
    Merging,
    /// A weight of 3 equals three rows.
    Weights,
    /// Rows of weight 0, and the length of a block, change nothing.
    Blocks,
    /// The kernel agrees with `log_density` and `accumulate`.
    Kernel,
    /// `f32` rows agree with `f64` ones.
    Precision,
    /// Every instruction set agrees.
    Simd,
    /// Rebased sums give the estimate that they gave before.
    Rebase,
    /// Re-estimation maximises the weighted likelihood, with any prior.
    Estimate,
    /// EM never falls.
    Ascent,
    /// A default fit finds the known mixture again.
    Recovery,
    /// If missing cells are handled, they are integrated out, and the other laws hold with them.
    Missing,
    /// A mixture reloads exactly from JSON.
    Saving,
}

impl Law {
    /// Every law, those that others rest on first.
    pub const ALL: [Self; 13] = {
        use Law::*;
        [
            Density, Merging, Weights, Blocks, Kernel, Precision, Simd, Rebase, Estimate, Ascent, Recovery,
            Missing, Saving,
        ]
    };
}

impl fmt::Display for Law {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Density => "`log_density` must have every normalising constant and agree with `sample`",
            Self::Merging => "`accumulate` must add a plain sum over rows to what `sums` holds",
            Self::Weights => "`accumulate` must multiply each row's statistics by its weight",
            Self::Blocks => "a row's results must not depend on the other rows of its block, or their number",
            Self::Kernel => "`kernel` must agree with `log_density` and `accumulate`",
            Self::Precision => "f32 rows must give the results of f64 ones; add terms that cancel in f64",
            Self::Simd => "every instruction set must give the same results, whatever its vectors' length",
            Self::Rebase => {
                "sums that depend on a component's parameters need a `rebase` that moves them, or must be \
                 those of `univariate::newton`"
            }
            Self::Estimate => "the M-step must maximise the weighted likelihood plus `log_prior`",
            Self::Ascent => "no step of EM may lower the likelihood plus `log_prior`",
            Self::Recovery => "a default fit must find the mixture that its rows were drawn from",
            Self::Missing => "a component that `handles_missing` must integrate NaN cells out",
            Self::Saving => "a mixture must reload exactly from its JSON",
        })
    }
}

/// A law that a family breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{law:?}: {law}, but {seen}.")]
pub struct Failure {
    /// The law.
    pub law: Law,
    /// What was seen instead.
    pub seen: String,
}

/// Saves a mixture and loads it again.
type Reload<C> = fn(&Mixture<C>) -> Verdict<Mixture<C>>;

/// A family on trial. The module's page has an example.
#[must_use = "a kit does nothing until it is checked"]
pub struct Kit<Fam: Family> {
    family: Fam,
    truth: Mixture<Fam::Component>,
    reload: Option<Reload<Fam::Component>>,
    given: Vec<usize>,
    edit: fn(&mut [f64]),
    draw_given: Option<fn(&mut Random, &mut [f64])>,
    laws: Vec<Law>,
    seed: u64,
}

impl<Fam: Family<Component: Sample>> Kit<Fam> {
    /// A trial of `family` on rows drawn from `truth`: two or more distinct components, each of a
    /// weight of 0.1 or more, that the family can fit (so they share what it shares).
    pub fn new(family: Fam, truth: Mixture<Fam::Component>) -> Self
    where
        Fam::Component: Serialize + DeserializeOwned,
    {
        let reload: Reload<_> = |mixture| Ok(serde_json::from_str(&serde_json::to_string(mixture)?)?);
        Self { reload: Some(reload), ..Self::without_serde(family, truth) }
    }

    /// [`new`](Self::new) for components that are never saved.
    pub fn without_serde(family: Fam, truth: Mixture<Fam::Component>) -> Self {
        Self {
            family,
            given: truth.components()[0].given_columns(),
            truth,
            reload: None,
            edit: |_| {},
            draw_given: None,
            laws: Law::ALL.into(),
            seed: 0,
        }
    }

    /// Names the columns that the density is conditional on, in place of the component's
    /// [own](MixtureComponent::given_columns). The sampler must draw them too, alike in every component.
    pub fn given(self, columns: impl IntoIterator<Item = usize>) -> Self {
        Self { given: columns.into_iter().collect(), ..self }
    }

    /// Draws the given cells of each row, such as predictors, for [`Sample::sample_given`].
    pub fn draw_given(self, draw: fn(&mut Random, &mut [f64])) -> Self {
        Self { draw_given: Some(draw), ..self }
    }

    /// Changes each row after it is drawn, as censoring does. [`Law::Density`] sees the rows as drawn.
    pub fn edit_rows(self, edit: fn(&mut [f64])) -> Self {
        Self { edit, ..self }
    }

    /// Leaves out a law that does not apply. [`Law::Density`] counts whole numbers and measures
    /// others by length, so it does not apply to rows that lie on a surface, as shares do.
    pub fn skip(mut self, law: Law) -> Self {
        self.laws.retain(|&other| other != law);
        self
    }

    /// The seed of the draws. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Tries every law.
    ///
    /// # Panics
    ///
    /// If any fails, with an explanation of each.
    #[track_caller]
    pub fn check(&self) {
        let failures: Vec<String> = self.failures().iter().map(Failure::to_string).collect();
        assert!(
            failures.is_empty(),
            "the family breaks these laws; mend the first:\n{}",
            failures.join("\n")
        );
    }

    /// Tries every law, and returns those that fail. One fault often breaks several.
    pub fn failures(&self) -> Vec<Failure> {
        let failure = |&law: &Law| {
            let verdict = self.draw(2 * BLOCK_ROWS + 89).and_then(|rows| self.judge(law, &rows));
            verdict.err().map(|seen| Failure { law, seen: seen.to_string() })
        };
        self.laws.iter().filter_map(failure).collect()
    }

    fn judge(&self, law: Law, rows: &Samples) -> Verdict {
        let bench = || Bench::new(self.truth.components(), rows);
        match law {
            Law::Density => (0..self.truth.k()).try_for_each(|j| self.normalises(j, &[])),
            Law::Merging => bench()?.merging(),
            Law::Weights => bench()?.weights(),
            Law::Blocks => bench()?.blocks(),
            Law::Kernel => bench()?.kernel().and_then(|()| self.short_cuts(rows)),
            Law::Precision => bench()?.precision(),
            Law::Simd => bench()?.simd(),
            Law::Rebase => bench()?.rebase(),
            Law::Estimate => self.estimate(rows),
            Law::Ascent => self.ascent(rows),
            Law::Recovery => self.recovery(),
            Law::Missing => self.missing(rows),
            Law::Saving => self.reload.map_or(Ok(()), |reload| self.saving(reload, rows)),
        }
    }

    fn sample(&self, mixture: &Mixture<Fam::Component>, n: usize) -> Verdict<Samples> {
        let Some(draw_given) = self.draw_given else { return Ok(mixture.sample(n, self.seed)?) };
        let (n_columns, mut random) = (mixture.n_columns(), stream(self.seed, 0));
        let components: Vec<usize> =
            (&mut random).sample_iter(WeightedIndex::new(mixture.weights())?).take(n).collect();
        let mut cells = vec![0.0; n * n_columns];
        for (row, &j) in cells.chunks_exact_mut(n_columns).zip(&components) {
            draw_given(&mut random, row);
            mixture.components()[j].sample_given(&mut random, row)?;
        }
        Ok(Samples { cells, n_columns, components })
    }

    /// Rows from the truth, which its own `check` accepts.
    fn draw(&self, n: usize) -> Verdict<Samples> {
        if self.truth.k() < 2 || self.truth.extra_term().is_some() {
            return Err(
                "the kit needs a known mixture of two or more components, with no further term".into()
            );
        }
        let mut rows = self.sample(&self.truth, n)?;
        rows.cells.chunks_exact_mut(rows.n_columns).for_each(self.edit);
        self.truth.predict(&rows).map_err(|error| format!("the sampler's rows are refused: {error}"))?;
        Ok(rows)
    }

    fn missing(&self, rows: &Samples) -> Verdict {
        // A product may handle missing cells in some of its columns only.
        let (first, width) = (&self.truth.components()[0], rows.n_columns);
        let mut optional = Vec::new();
        for column in (0..width).filter(|column| first.handles_missing() && !self.given.contains(column)) {
            let mut row = rows.cells[..width].to_vec();
            row[column] = f64::NAN;
            if !matches!(self.truth.score_row(&row), Err(crate::error::Error::Cell { .. })) {
                optional.push(column);
            }
        }
        if optional.is_empty() {
            return Ok(());
        }
        let (mut rows, mut random) = (rows.clone(), stream(self.seed, 1));
        for row in rows.cells.chunks_exact_mut(width) {
            optional.iter().filter(|_| random.random_bool(0.15)).for_each(|&column| row[column] = f64::NAN);
        }
        for &law in &self.laws {
            let verdict = match law {
                Law::Density => {
                    self.normalises(0, &optional[..1]).and_then(|()| self.normalises(1, &optional))
                }
                Law::Recovery | Law::Missing | Law::Saving => Ok(()),
                _ => self.judge(law, &rows),
            };
            verdict.map_err(|seen| format!("with some cells missing, {law:?} fails: {seen}"))?;
        }
        Ok(())
    }
}
