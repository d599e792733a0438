//! Choosing k and the family by an information criterion.
//!
//! Every candidate is screened by short runs from starts that the candidates of one k share. The
//! leaders then get the whole search, and no candidate is left below a model that is nested in it.

use std::fmt;
use std::ops::{ControlFlow, RangeInclusive};

use super::candidates::{Entry, entries, restore_nesting, screen, screen_classes};
use super::classes::Classes;
use crate::erased::{in_parallel, sorted};
use crate::error::check_k;
use crate::problem::{Subsample, summarize_and_sample};
use crate::{
    Criterion, Dataset, Em, Error, Family, Fit, Notice, Observer, Progress, Real, Result, Rows, Source,
    Stage, Start, Stop, Summary,
};

/// A criterion within this of the best is a near tie: the data barely tells the two apart.
const NEAR_TIE: f64 = 2.0;

/// The candidates that get the whole search whatever their screening, and the lag behind the best
/// within which up to as many more do.
const LEADERS: usize = 4;
const LEADERS_LAG: f64 = 20.0;

/// So few values of k for one family all get the whole search, unless the rows are sampled.
const FEW_CANDIDATES: usize = 20;

/// The most candidates of one choice.
const MOST_CANDIDATES: usize = 10_000;

/// A choice among numbers of components and families, made by [`Em::select`].
#[derive(Clone)]
pub struct Select<Fam: Family> {
    pub(super) em: Em<Fam>,
    pub(super) ks: Vec<usize>,
    pub(super) families: Vec<Fam>,
    pub(super) criterion: Criterion,
    per_class: Option<RangeInclusive<usize>>,
}

impl<Fam: Family<Component: fmt::Debug> + fmt::Debug> fmt::Debug for Select<Fam> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { em, ks, families, criterion, per_class } = self;
        f.debug_struct("Select")
            .field("em", em)
            .field("ks", ks)
            .field("families", families)
            .field("criterion", criterion)
            .field("per_class", per_class)
            .finish()
    }
}

/// One model of a choice.
#[derive(Debug)]
#[non_exhaustive]
pub struct Candidate<C> {
    /// Its place in the list of families.
    pub family: usize,
    /// Its number of components.
    pub k: usize,
    /// Its fit, or the reason that it has none.
    pub fit: Result<Fit<C>>,
    /// Whether it had the whole search. If not, it lagged after screening, and its fit is rough.
    pub searched: bool,
    /// Whether a start that other candidates gave it ended above its own search, and so above a fit
    /// of this model alone.
    pub borrowed: bool,
}

/// The outcome of a choice.
#[derive(Debug)]
pub struct Selection<C> {
    /// Every candidate, by k and then by family. Of families that are one model at some k, such as
    /// the structures of a single column, only the first is there.
    pub candidates: Vec<Candidate<C>>,
    /// The criterion that chose.
    pub criterion: Criterion,
    best: usize,
}

impl<C> Candidate<C> {
    /// The value of `criterion`, if there is a fit.
    pub fn value(&self, criterion: Criterion) -> Option<f64> {
        self.fit.as_ref().ok().map(|fit| fit.report.score.by(criterion))
    }

    /// A fit with a flawed component loses to any without.
    fn rank(&self, criterion: Criterion) -> (u8, f64) {
        self.fit
            .as_ref()
            .map_or((2, 0.0), |fit| (u8::from(!fit.report.is_regular()), fit.report.score.by(criterion)))
    }
}

impl<C> Selection<C> {
    /// The winner.
    pub fn chosen(&self) -> &Candidate<C> {
        &self.candidates[self.best]
    }

    /// The winner's fit.
    pub fn best(&self) -> &Fit<C> {
        self.chosen().fit.as_ref().expect("a choice without any fit is an error")
    }

    /// Whether `candidate` is regular, not the winner, and within 2 of it.
    pub fn is_near_tie(&self, candidate: &Candidate<C>) -> bool {
        let (ours, best) = (candidate.rank(self.criterion), self.chosen().rank(self.criterion));
        !std::ptr::eq(candidate, self.chosen()) && ours.0 == best.0 && ours.1 <= best.1 + NEAR_TIE
    }
}

impl<Fam: Family> Em<Fam> {
    /// Chooses k among `ks`, in place of this fit's own, by BIC.
    pub fn select(&self, ks: impl IntoIterator<Item = usize>) -> Select<Fam> {
        let ks = ks.into_iter().take(MOST_CANDIDATES + 1).collect();
        Select {
            em: self.clone(),
            ks,
            families: vec![self.family.clone()],
            criterion: Criterion::Bic,
            per_class: None,
        }
    }
}

impl<Fam: Family> Select<Fam> {
    /// Also chooses among `families`, in place of the fit's own. They must take the same rows.
    pub fn among(self, families: impl IntoIterator<Item = Fam>) -> Self {
        Self { families: families.into_iter().collect(), ..self }
    }

    /// The criterion to choose by.
    pub fn criterion(self, criterion: Criterion) -> Self {
        Self { criterion, ..self }
    }

    /// Makes each label a [class](crate::Mixture::with_classes) of so many components. Each k is then their total,
    /// shared among the classes as the criterion likes best. Rows with no label count too. A k for which the classes
    /// are too small is left out.
    ///
    /// ```
    /// use em_core::{Em, Rows};
    /// use em_poisson::Poisson;
    ///
    /// // Class 0 lies on both sides of class 1.
    /// let counts = [0.0, 1.0, 2.0, 1.0, 20.0, 22.0, 19.0, 21.0, 80.0, 85.0, 78.0, 82.0];
    /// let labels = [0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0].map(Some);
    /// let select = Em::new(Poisson::default(), 2).select(2..=4).per_class(1..=2);
    /// let choice = select.fit(Rows::from(&counts).labelled(&labels))?;
    /// assert_eq!(choice.best().mixture.predict_classes(&[1.0, 20.0, 90.0])?.components, [0, 1, 0]);
    /// # Ok::<(), em_core::Error>(())
    /// ```
    pub fn per_class(self, components: RangeInclusive<usize>) -> Self {
        Self { per_class: Some(components), ..self }
    }

    /// Fits every candidate to `rows` and chooses.
    pub fn fit<'a, F: Real>(&self, rows: impl Into<Rows<'a, F>>) -> Result<Selection<Fam::Component>> {
        self.fit_observed(&Dataset::new(rows)?, &mut |_| ControlFlow::Continue(()))
    }

    /// [`fit`](Self::fit) for any source, with an observer that sees the best candidate so far. If
    /// it breaks, the choice is among those fitted by then.
    pub fn fit_observed(
        &self,
        data: &dyn Source<Fam::Component>,
        observer: &mut Observer<Fam::Component>,
    ) -> Result<Selection<Fam::Component>> {
        self.em.refuse_variational("a choice of model, since it finds k itself")?;
        let (summary, subsample) = summarize_and_sample(&self.widest()?, data)?;
        let classes = self.classes(&summary, &subsample)?;
        let (mut all, mut going) = (Vec::new(), true);
        for &k in &self.ks {
            if going {
                let mut own = entries(&self.em, &self.families, k, &summary, &subsample);
                match &classes {
                    Some(classes) => screen_classes(&mut own, classes.partitions(k).collect(), data)?,
                    None => screen(&mut own, None, data)?,
                }
                all.append(&mut own);
                going = all.is_empty() || self.show(&all, observer);
            }
        }
        if all.is_empty() {
            return Err(Error::unsupported(
                "the classes have too few rows for so many components",
                "fit fewer",
            ));
        }
        if going && classes.is_none() {
            self.look_back(&mut all, data)?;
        }
        while going {
            if classes.is_none() {
                restore_nesting(&mut all, data)?;
            }
            let mut leaders = self.leaders(&mut all, &subsample);
            if leaders.is_empty() {
                break;
            } else if subsample.is_whole() {
                let search = |entry: &mut Entry<Fam>| entry.search(data, &mut |_| ControlFlow::Continue(()));
                in_parallel(leaders, search).into_iter().collect::<Result<()>>()?;
            } else {
                leaders[0].search(data, observer)?;
            }
            going = !all.iter().any(Entry::is_interrupted) && self.show(&all, observer);
        }

        let best = self.best(&all);
        let mut candidates: Vec<_> = all.into_iter().map(|entry| entry.candidate).collect();
        let k = candidates[best].k;
        match &mut candidates[best].fit {
            Ok(fit) if !going => fit.report.stop = Stop::Interrupted,
            Ok(fit) if self.ks.iter().all(|&other| other <= k) && self.ks.iter().any(|&other| other < k) => {
                fit.report.notices.push(Notice::LargestK { k });
            }
            Ok(_) => {}
            Err(_) => return Err(candidates.swap_remove(best).fit.err().unwrap_or(Error::NoRows)),
        }
        Ok(Selection { candidates, criterion: self.criterion, best })
    }

    /// The settings of the largest candidate, checked.
    fn widest(&self) -> Result<Em<Fam>> {
        self.ks.iter().try_for_each(|&k| check_k(k))?;
        if !(1..=MOST_CANDIDATES).contains(&(self.ks.len() * self.families.len())) {
            return Err(Error::parameter("candidates", format!("there must be from 1 to {MOST_CANDIDATES}")));
        }
        if !matches!(self.em.start, Start::Search) || self.em.steps.is_some() || self.em.checkpoint.is_some()
        {
            return Err(Error::unsupported(
                "a choice of model makes its own starts",
                "give no start or steps, or one model",
            ));
        }
        let em = Em {
            k: self.ks.iter().copied().max().unwrap_or(1),
            family: self.families[0].clone(),
            ..self.em.clone()
        };
        em.check().map(|()| em)
    }

    /// The starts of a choice within classes, if it is one.
    fn classes<'a>(&self, summary: &Summary, subsample: &'a Subsample) -> Result<Option<Classes<'a>>> {
        let Some(each) = self.per_class.clone() else { return Ok(None) };
        let problem = match summary.last_label {
            None => "no row has a label",
            _ if each.is_empty() || each.contains(&0) => "each class must have at least one",
            _ if self.em.n_weight_columns() > 0 => "they do not combine with covariates or groups",
            Some(last) => return Classes::new(self, each, last + 1, subsample).map(Some),
        };
        Err(Error::parameter("components of each class", problem))
    }

    /// Screens again with one component fewer than the best has. A small group that those starts
    /// missed would otherwise make the larger model win.
    fn look_back(&self, all: &mut [Entry<Fam>], data: &dyn Source<Fam::Component>) -> Result<()> {
        let Ok(best) = &all[self.best(all)].candidate.fit else { return Ok(()) };
        let larger = best.mixture.clone();
        let mut each_k = all.chunk_by_mut(|a, b| a.candidate.k == b.candidate.k);
        match each_k.find(|own| own[0].candidate.k > 1 && own[0].candidate.k + 1 == larger.k()) {
            Some(fewer) => screen(fewer, Some(&larger), data),
            None => Ok(()),
        }
    }

    /// The candidates that should have the whole search and have not had it, best first.
    fn leaders<'a>(&self, all: &'a mut [Entry<Fam>], subsample: &Subsample) -> Vec<&'a mut Entry<Fam>> {
        let few = self.families.len() == 1 && all.len() <= FEW_CANDIDATES && subsample.is_whole();
        let places = ((LEADERS as f64 * self.em.effort).ceil() as usize).max(1);
        let sorted = sorted(all, |a, b| self.compare(a, b));
        let best = sorted[0].candidate.rank(self.criterion).1;
        let leads = |(place, entry): &(usize, &mut Entry<Fam>)| {
            let lag = entry.candidate.rank(self.criterion).1 - best;
            few || *place == 0
                || (*place < places && subsample.is_whole())
                || (*place < 2 * places && lag < LEADERS_LAG * subsample.thinning())
        };
        let leaders = sorted.into_iter().enumerate().filter(leads).map(|(_, entry)| entry);
        leaders.filter(|entry| entry.problem.is_some() && !entry.candidate.searched).collect()
    }

    fn compare(&self, a: &Entry<Fam>, b: &Entry<Fam>) -> std::cmp::Ordering {
        let [a, b] = [a, b].map(|entry| entry.candidate.rank(self.criterion));
        a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))
    }

    /// The place of the best candidate.
    fn best(&self, all: &[Entry<Fam>]) -> usize {
        (0..all.len()).min_by(|&a, &b| self.compare(&all[a], &all[b])).unwrap_or_default()
    }

    /// Shows the observer the best candidate. Returns whether to go on.
    fn show(&self, all: &[Entry<Fam>], observer: &mut Observer<Fam::Component>) -> bool {
        let is_going =
            all[self.best(all)].candidate.fit.as_ref().map_or(true, |Fit { mixture, report, .. }| {
                let stage = Stage::Candidates(all.len());
                observer(&Progress { stage, mixture, objective: report.score.log_likelihood }).is_continue()
            });
        is_going && !self.em.is_stopped()
    }
}
