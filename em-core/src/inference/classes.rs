//! Starts for classes of several components.
//!
//! Each class gets a choice of its own, on the rows that are known or likely to be in it. For each total of
//! components, the best shares of it give a partition of all rows. Where few rows have labels, a fit that ignores
//! them may do better, so that gives a second partition.

use std::ops::{ControlFlow, RangeInclusive};

use super::Select;
use crate::erased::{in_parallel, sorted};
use crate::problem::Subsample;
use crate::{Dataset, Error, Family, Result, Selection};

/// What a row whose class is only likely counts for, beside one that has a label.
const GUESSED: f64 = 1e-6;

/// A component for each row of the sample, and a class for each component.
pub(super) struct Partition {
    pub groups: Vec<usize>,
    pub classes: Vec<usize>,
}

/// The best division of some rows into so many components, and its criterion.
struct Division {
    k: usize,
    groups: Vec<usize>,
    value: f64,
}

pub(super) struct Classes<'a> {
    sample: &'a Dataset,
    /// The components that a class may have.
    each: RangeInclusive<usize>,
    /// The known or likeliest class of each row.
    of_rows: Vec<usize>,
    /// The divisions of each class, and those of all rows whatever their labels.
    within: Vec<Vec<Division>>,
    across: Vec<Division>,
}

impl<'a> Classes<'a> {
    pub fn new<Fam: Family>(
        select: &Select<Fam>,
        each: RangeInclusive<usize>,
        count: usize,
        subsample: &'a Subsample,
    ) -> Result<Self> {
        let (sample, all) = (&subsample.rows, || 0..subsample.rows.n_rows());
        let thinned = |row: usize| (row, sample.weight(row) / subsample.thinning());
        let (mut of_rows, mut across): (Vec<usize>, _) =
            (all().filter_map(|row| sample.label(row)).collect(), Vec::new());
        if of_rows.len() < sample.n_rows() {
            of_rows = choose(select, vec![count], sample)?.best().mixture.likeliest(sample);
            across =
                divisions(select, select.ks.clone(), &sample.subset(&Vec::from_iter(all().map(thinned))))?;
        }
        let most = select.ks.iter().max().map_or(1, |&k| k.saturating_sub((count - 1) * each.start()));
        let divide = |class: usize| {
            let rows: Vec<_> = all().filter(|&row| of_rows[row] == class).map(thinned).collect();
            let mut own =
                divisions(select, (*each.start()..=most.min(*each.end())).collect(), &sample.subset(&rows))?;
            // A class that is too small for a fit of its own may still share a covariance.
            if own.is_empty() && each.contains(&1) {
                own.push(Division { k: 1, groups: vec![0; rows.len()], value: 0.0 });
            }
            Ok(own)
        };
        let within = in_parallel(0..count, divide).into_iter().collect::<Result<_>>()?;
        Ok(Self { sample, each, of_rows, within, across })
    }

    /// The partitions into `k` components. There are none if the classes are too small.
    pub fn partitions(&self, k: usize) -> impl Iterator<Item = Partition> {
        self.class_by_class(k).into_iter().chain(self.by_vote(k))
    }

    /// The divisions of the classes whose criteria have the least total, by dynamic programming.
    fn class_by_class(&self, k: usize) -> Option<Partition> {
        let mut best: Vec<Option<(f64, Vec<&Division>)>> = vec![None; k + 1];
        best[0] = Some((0.0, Vec::new()));
        for divisions in &self.within {
            let with_total = |total: usize| {
                let offers = divisions.iter().filter_map(|own| {
                    let (value, earlier) = best[total.checked_sub(own.k)?].as_ref()?;
                    Some((value + own.value, earlier, own))
                });
                let (value, earlier, own) = offers.min_by(|a, b| a.0.total_cmp(&b.0))?;
                Some((value, [&earlier[..], &[own]].concat()))
            };
            best = (0..=k).map(with_total).collect();
        }
        let (mut groups, mut classes) = (self.of_rows.clone(), Vec::new());
        for (class, division) in best.pop()??.1.into_iter().enumerate() {
            let rows = groups.iter_mut().zip(&self.of_rows).filter(|(_, own)| **own == class);
            rows.zip(&division.groups).for_each(|((group, _), own)| *group = classes.len() + own);
            classes.resize(classes.len() + division.k, class);
        }
        Some(Partition { groups, classes })
    }

    /// The division that ignores the labels, with each component in the class of most of its rows.
    fn by_vote(&self, k: usize) -> Option<Partition> {
        let (division, count) = (self.across.iter().find(|own| own.k == k)?, self.within.len());
        let mut votes = vec![vec![0.0; count]; k];
        for (row, (&group, &class)) in division.groups.iter().zip(&self.of_rows).enumerate() {
            votes[group][class] += self.sample.weight(row) * self.sample.label(row).map_or(GUESSED, |_| 1.0);
        }
        let winner = |votes: &Vec<f64>| (0..count).max_by(|&a, &b| votes[a].total_cmp(&votes[b]));
        let classes: Vec<usize> = votes.iter().filter_map(winner).collect();
        if !(0..count).all(|class| self.each.contains(&classes.iter().filter(|&&own| own == class).count())) {
            return None;
        }
        let (order, mut places) = (sorted(0..k, |&a, &b| classes[a].cmp(&classes[b])), vec![0; k]);
        order.iter().enumerate().for_each(|(place, &group)| places[group] = place);
        Some(Partition {
            groups: division.groups.iter().map(|&group| places[group]).collect(),
            classes: order.iter().map(|&group| classes[group]).collect(),
        })
    }
}

/// The plain choice among `ks` and the families of `select`.
fn choose<Fam: Family>(
    select: &Select<Fam>,
    ks: Vec<usize>,
    rows: &Dataset,
) -> Result<Selection<Fam::Component>> {
    let plain = select.em.select(ks).among(select.families.clone()).criterion(select.criterion);
    plain.fit_observed(rows, &mut |_| ControlFlow::Continue(()))
}

/// The best regular division of `rows` for each of `ks` that has one.
fn divisions<Fam: Family>(select: &Select<Fam>, mut ks: Vec<usize>, rows: &Dataset) -> Result<Vec<Division>> {
    ks.retain(|&k| k <= rows.n_rows());
    let candidates = match choose(select, ks, rows) {
        _ if select.em.is_stopped() => return Err(Error::Interrupted),
        Ok(selection) => selection.candidates,
        // What is wrong with all the rows is refused by the fit to those.
        Err(_) => Vec::new(),
    };
    let best = |same_k: &[super::Candidate<Fam::Component>]| {
        let fits = same_k.iter().filter_map(|own| own.fit.as_ref().ok());
        let fits = fits.filter(|fit| fit.report.is_regular() || fit.mixture.k() == 1);
        let (value, fit) = fits
            .map(|fit| (fit.report.score.by(select.criterion), fit))
            .min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Division { k: fit.mixture.k(), groups: fit.mixture.likeliest(rows), value })
    };
    Ok(candidates.chunk_by(|a, b| a.k == b.k).filter_map(best).collect())
}
