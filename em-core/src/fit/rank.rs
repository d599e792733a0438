//! Runs are ranked by their objective. The one exception is a component that rests on too few rows.

use std::cmp::Ordering;

use super::{Problem, Run, Stop};
use crate::{Family, Flaw};

/// A component with fewer observations than this has none.
const NO_ROWS: f64 = 1e-3;

/// A component under this share of the mean size is small.
const SMALL: f64 = 0.8;

/// A run with the flaws of its components.
#[derive(Clone)]
pub(crate) struct Ranked<C> {
    pub run: Run<C>,
    pub flaws: Vec<(usize, Flaw)>,
    /// 0 if it is regular. If not, 1, and one more for each flawed component that is also small: on
    /// few rows every component is a handful, and the likelihood must decide.
    pub demerits: usize,
    /// How many runs ended where it did.
    pub times: usize,
}

impl<C> Ranked<C> {
    pub fn objective(&self) -> f64 {
        self.run.at.objective
    }

    pub fn has_converged(&self) -> bool {
        matches!(self.run.stop, Some(Stop::Converged | Stop::ParametersSettled))
    }

    /// Whether this run has fewer demerits than `other`, or as many and is higher by over `margin`.
    pub fn beats(&self, other: &Self, margin: f64) -> bool {
        (other.demerits, self.objective()) > (self.demerits, other.objective() + margin)
    }

    /// The better is the lesser.
    pub fn order(&self, other: &Self) -> Ordering {
        self.demerits.cmp(&other.demerits).then(other.objective().total_cmp(&self.objective()))
    }
}

impl<Fam: Family> Problem<Fam> {
    /// Finds the flaws of `run`, each of whose rows stands for `thinning` observations.
    pub(crate) fn rank(&self, run: Run<Fam::Component>, thinning: f64) -> Ranked<Fam::Component> {
        let (mixture, counts) = (&run.at.mixture, &run.at.statistics.counts);
        let mut groups = None;
        let flaw = |(j, component): (usize, &Fam::Component)| {
            let mut share: f64 = 1.0;
            if self.survey.summary.missing() > 0 {
                for columns in
                    self.em.family.thin_columns(component).into_iter().filter(|own| !own.is_empty())
                {
                    let groups = groups.get_or_insert_with(|| mixture.likeliest(&self.survey.sample));
                    share = share.min(self.share_observing(&columns, |row| groups[row] == j));
                }
            }
            let rows = counts[j] / thinning;
            Some((
                j,
                if rows < NO_ROWS { Flaw::Empty } else { self.em.family.flaw(component, share * rows)? },
            ))
        };
        let flaws: Vec<_> = mixture.components.iter().enumerate().filter_map(flaw).collect();
        let small = SMALL * run.at.statistics.weight() / mixture.k() as f64;
        let demerits = flaws.len().min(1) + flaws.iter().filter(|flawed| counts[flawed.0] < small).count();
        Ranked { run, flaws, demerits, times: 1 }
    }

    /// The share of some rows of the sample that have a value in all of `columns`.
    fn share_observing(&self, columns: &[usize], chosen: impl Fn(usize) -> bool) -> f64 {
        let (sample, mut observing, mut total) = (&self.survey.sample, 0.0, 0.0);
        for row in (0..sample.n_rows()).filter(|&row| chosen(row)) {
            total += sample.weight(row);
            observing += sample.weight(row)
                * f64::from(columns.iter().all(|&column| !sample.cell(row, column).is_nan()));
        }
        if total > 0.0 { observing / total } else { 1.0 }
    }
}
