//! Probabilities and rates of 0, which EM neither reaches nor leaves.

use super::{Driver, Point, Run};
use crate::component::width;
use crate::error::unless_failed;
use crate::{Family, Mixture, MixtureComponent, Problem, Result};

/// An expected number of events that counts as none. At a maximum, any other is about 1 or more.
const NEGLIGIBLE_EVENTS: f64 = 1e-2;

/// A count is set free by raising it to this, so that a row with that event can join the component.
const RELEASED_EVENTS: f64 = 1.0;

/// Takes the estimates of a converged run that are all but 0 or 1 there, unless that loses. Left where
/// they stopped, they would decide the memberships of a row that no component allows.
pub(super) fn round_off<Fam: Family>(driver: &Driver<Fam>, run: &mut Run<Fam::Component>) -> Result<()> {
    let least = run.at.objective - run.at.negligible_loss();
    if let Some(rounded) =
        edited(driver.problem, &run.at, |events| *events *= f64::from(*events >= NEGLIGIBLE_EVENTS))
        && let Some(next) = unless_failed(driver.e_step(rounded))?
        && next.objective >= least
    {
        run.trace.push(next.objective);
        run.at = next;
    }
    Ok(())
}

/// The M-step of `run` with each probability that is stuck near 0 or 1 set free, if there is one.
pub(crate) fn released<Fam: Family>(
    problem: &Problem<Fam>,
    run: &Run<Fam::Component>,
) -> Option<Mixture<Fam::Component>> {
    edited(problem, &run.at, |events| *events = events.max(RELEASED_EVENTS))
}

/// The M-step after an `edit` of the counts of events, if that changes any.
fn edited<Fam: Family>(
    problem: &Problem<Fam>,
    at: &Point<Fam::Component>,
    edit: fn(&mut f64),
) -> Option<Mixture<Fam::Component>> {
    let mut statistics = at.statistics.clone();
    let sums = statistics.sums.chunks_mut(width(&at.mixture.components).max(1));
    for (component, sums) in at.mixture.components.iter().zip(sums) {
        problem.em.family.edit_events(component, &mut sums[..component.n_statistics()], edit);
    }
    if statistics == at.statistics { None } else { problem.m_step(&at.mixture, &statistics).ok() }
}
