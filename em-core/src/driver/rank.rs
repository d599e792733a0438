//! Runs are ranked by their objective. The one exception is a component that rests on too few rows.

use std::cmp::Ordering;

use super::control::Control;
use super::{Driver, Run};
use crate::{Dataset, Family, Flaw, MixtureComponent};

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

    /// Whether this run has fewer demerits than `other`, or as many and is higher by over `margin`.
    pub fn beats(&self, other: &Self, margin: f64) -> bool {
        (other.demerits, self.objective()) > (self.demerits, other.objective() + margin)
    }

    /// The better is the lesser.
    pub fn order(&self, other: &Self) -> Ordering {
        self.demerits.cmp(&other.demerits).then(other.objective().total_cmp(&self.objective()))
    }
}

impl<C: MixtureComponent> Ranked<C> {
    /// A copy without the accelerator's history.
    pub fn at_rest(&self) -> Self {
        let Run { at, trace, .. } = &self.run;
        let run = Run { at: at.clone(), trace: trace.clone(), control: Control::new(), ..self.run };
        Self { run, flaws: self.flaws.clone(), ..*self }
    }
}

impl<Fam: Family> Driver<'_, Fam> {
    /// Finds the flaws of `run`.
    pub fn rank(&self, run: Run<Fam::Component>) -> Ranked<Fam::Component> {
        let (family, sample) = (&self.problem.em.family, &self.problem.subsample.rows);
        let (mixture, counts) = (&run.at.mixture, &run.at.statistics.counts);
        let (mut groups, mut flaws) = (None, Vec::new());
        // Under variational Bayes, a component pays for its parameters, and may well be empty.
        for (j, component) in
            mixture.components.iter().enumerate().filter(|_| self.problem.variational.is_none())
        {
            let (rows, mut share) = (counts[j] / self.thinning, 1_f64);
            if self.problem.summary.missing() > 0 {
                for columns in family.thin_columns(component).into_iter().filter(|own| !own.is_empty()) {
                    let groups = groups.get_or_insert_with(|| mixture.likeliest(sample));
                    share = share.min(share_observing(sample, &columns, |row| groups[row] == j));
                }
            }
            let flaw = if rows < NO_ROWS { Some(Flaw::Empty) } else { family.flaw(component, share * rows) };
            flaws.extend(flaw.map(|flaw| (j, flaw)));
        }
        let small = SMALL * run.at.statistics.weight() / mixture.k() as f64;
        let demerits = flaws.len().min(1) + flaws.iter().filter(|flawed| counts[flawed.0] < small).count();
        Ranked { run, flaws, demerits, times: 1 }
    }
}

/// The share of the `chosen` rows that have a value in all of `columns`.
fn share_observing(data: &Dataset, columns: &[usize], chosen: impl Fn(usize) -> bool) -> f64 {
    let rows = (0..data.n_rows()).filter(|&row| chosen(row));
    let observing =
        rows.clone().filter(|&row| columns.iter().all(|&column| !data.cell(row, column).is_nan()));
    let total: f64 = rows.map(|row| data.weight(row)).sum();
    if total > 0.0 { observing.map(|row| data.weight(row)).sum::<f64>() / total } else { 1.0 }
}
