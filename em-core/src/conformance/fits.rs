//! The laws of the M-step and of whole fits.

use nalgebra::DMatrix;
use rand::RngExt;

use super::{Kit, Reload, Verdict};
use crate::random::stream;
use crate::{Dataset, Em, Family, Mixture, MixtureComponent, Result, Rows, Sample, Samples, Start, Summary};

/// The change in a log-likelihood of some hundred rows that rounding, or an iterative M-step that
/// stops early, may explain.
const SLACK: f64 = 1e-6;

/// The family that has nothing but a component's own `reestimate`.
#[derive(Clone)]
struct Bare<C>(C);

impl<C: MixtureComponent> Family for Bare<C> {
    type Component = C;

    fn broad(&self, _summary: &Summary) -> Result<C> {
        Ok(self.0.clone())
    }
}

/// Checks that the M-step on labelled, weighted rows beats its rivals: the M-steps on slightly
/// different weights. They come in opposite pairs, so one of a pair wins wherever there is a slope.
fn maximises<Fam: Family>(
    family: Fam,
    truth: &Mixture<Fam::Component>,
    rows: &Samples,
    seed: u64,
) -> Verdict {
    let (labels, mut random): (Vec<_>, _) =
        (rows.components.iter().copied().map(Some).collect(), stream(seed, 2));
    let weigh = |weights: &[f64]| Dataset::new(Rows::from(rows).weighted(weights).labelled(&labels));
    let weights: Vec<f64> = labels.iter().map(|_| random.random_range(0.5..2.0)).collect();
    let data = weigh(&weights)?;
    let problem =
        Em::new(family, truth.k()).start(Start::Model(truth.clone())).fix_weights().prepare(&data)?;
    let step = |from: &Mixture<_>, data: &Dataset| problem.maximize(from, &from.expect(data)?);
    let height = |mixture: &Mixture<_>| mixture.expect(&data).map(|own| problem.objective(mixture, &own));

    // An estimate with hidden variables of its own takes many steps to settle.
    let (mut estimate, mut top, mut gain) = (problem.adopt(truth)?, f64::NEG_INFINITY, f64::INFINITY);
    for _ in 0..300 {
        if gain > 1e-4 * SLACK {
            estimate = step(&estimate, &data)?;
            let before = std::mem::replace(&mut top, height(&estimate)?);
            gain = top - before;
        }
    }
    let mut best = height(&problem.adopt(truth)?)?;
    for size in [0.5, 0.1, 0.02, 0.004].repeat(2) {
        let nudges: Vec<f64> = labels.iter().map(|_| random.random_range(-size..size)).collect();
        for sign in [-1.0, 1.0] {
            let nudged: Vec<f64> =
                weights.iter().zip(&nudges).map(|(w, nudge)| w * (1.0 + sign * nudge)).collect();
            best = best.max(height(&step(&estimate, &weigh(&nudged)?)?)?);
        }
    }
    if best - top <= SLACK + 1e4 * gain.max(0.0) {
        return Ok(());
    }
    Err(format!("other parameters beat its estimate by {:.2e} on {} rows", best - top, labels.len()).into())
}

impl<Fam: Family<Component: Sample>> Kit<Fam> {
    fn em(&self) -> Em<Fam> {
        Em::new(self.family.clone(), self.truth.k()).seed(self.seed)
    }

    pub(super) fn estimate(&self, rows: &Samples) -> Verdict {
        maximises(Bare(self.truth.components()[0].clone()), &self.truth, rows, self.seed)
            .map_err(|seen| format!("in the component's `reestimate`, {seen}"))?;
        maximises(self.family.clone(), &self.truth, rows, self.seed)
            .map_err(|seen| format!("in the family's M-step, {seen}").into())
    }

    /// Steps through [`Kernel::expect`](crate::kernel::Kernel::expect) and without it: it is not
    /// used on rows that have labels, even unknown ones.
    pub(super) fn short_cuts(&self, rows: &Samples) -> Verdict {
        let (em, unknown) =
            (self.em().start(Start::Model(self.truth.clone())).steps(2), vec![None; rows.components.len()]);
        let (short, plain) = (em.fit(rows)?, em.fit(Rows::from(rows).labelled(&unknown))?);
        let [short, plain] = [short, plain].map(|fit| fit.report.score.log_likelihood);
        if (short - plain).abs() <= SLACK {
            return Ok(());
        }
        Err(format!("two steps reach a log-likelihood of {short} by `expect`, and {plain} without").into())
    }

    /// Climbs from blurred memberships, far from the maximum, and from the truth, near it.
    pub(super) fn ascent(&self, rows: &Samples) -> Verdict {
        let k = self.truth.k();
        let blurred = |row: usize, j: usize| 0.7 / k as f64 + 0.3 * f64::from(rows.components[row] == j);
        let blurred = DMatrix::from_fn(rows.components.len(), k, blurred);
        for start in [Start::Memberships(blurred), Start::Model(self.truth.clone())] {
            let trace = self.em().start(start).steps(40).fit(rows)?.report.trace;
            if let Some(at) = (1..trace.len()).find(|&at| trace[at] < trace[at - 1] - SLACK) {
                return Err(format!("step {} went from {} to {}", at + 1, trace[at - 1], trace[at]).into());
            }
        }
        Ok(())
    }

    /// The fit must be as likely as the truth, and the truth must lie in the fit's confidence region.
    pub(super) fn recovery(&self) -> Verdict {
        let (rows, em) = (self.draw(4000)?, self.em());
        let (fit, data) = (em.fit(&rows)?, Dataset::new(&rows)?);
        let mut pairs = fit.mixture.components().iter().zip(self.truth.components());
        if let Some(j) = pairs.position(|(found, known)| !found.is_same_kind(known)) {
            return Err(format!(
                "its component {j} is of another kind; `Family::kinds` gives each place its kind"
            )
            .into());
        }
        let problem = em.prepare(&data)?;
        let height = |mixture: &Mixture<_>| mixture.expect(&data).map(|own| problem.objective(mixture, &own));
        let gain = height(&fit.mixture)? - height(&problem.adopt(&self.truth)?)?;
        // Twice the gain is about χ² with p degrees of freedom (Wilks), which passes
        // p + 2√(20 p) + 40 with a chance below e⁻²⁰ (Laurent and Massart).
        let p = fit.report.score.n_parameters as f64;
        let most = 0.5 * p + (20.0 * p).sqrt() + 20.0;
        let cause = match gain {
            ..-0.1 => "a parameter is not estimated, or `broad` and `coordinates` give poor starts",
            _ if gain > most => "the sampler draws from other parameters than the density has",
            _ => return Ok(()),
        };
        Err(format!(
            "its log-likelihood less the truth's is {gain:.1}, not from 0 to {most:.0}; perhaps {cause}"
        )
        .into())
    }

    /// Saves a fitted mixture, whose parameters have all their digits.
    pub(super) fn saving(&self, reload: Reload<Fam::Component>, rows: &Samples) -> Verdict {
        let saved = self.em().start(Start::Model(self.truth.clone())).steps(1).fit(rows)?.mixture;
        let loaded = reload(&saved)?;
        let parameters = |mixture: &Mixture<Fam::Component>| -> Vec<_> {
            mixture.components().iter().flat_map(MixtureComponent::parameters).collect()
        };
        if let Some((a, b)) = parameters(&saved).iter().zip(&parameters(&loaded)).find(|(a, b)| a != b) {
            return Err(format!("a {} of {} came back as {}", a.name, a.value, b.value).into());
        }
        if saved.score_samples(rows)? != loaded.score_samples(rows)? {
            return Err("the same parameters came back with other densities".into());
        }
        Ok(())
    }
}
