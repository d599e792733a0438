//! Standard errors and intervals by the nonparametric bootstrap.

use rand::RngExt;
use rand_distr::Binomial;
use serde::{Deserialize, Serialize};

use crate::component::nearest_turn;
use crate::driver::{Driver, Goal, Ranked, Run};
use crate::matching::pair_off;
use crate::random::{Random, stream};
use crate::{
    Dataset, Em, Family, Fixed, Mixture, MixtureComponent, Parameter, Real, Result, Rows, Start, Summary,
};

/// A replicate has lost a component if that has under this share of a row, or of its own rows if they are fewer.
const LOST: f64 = 0.5;

/// The spread of a fit's parameters over resamples of its rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bootstrap {
    /// For each component, its weight and then its [parameters](Mixture::parameters_of).
    pub estimates: Vec<Vec<Estimate>>,
    /// The weight of any noise or point mass.
    pub extra_weight: Option<Estimate>,
    /// The replicates that count.
    pub replicates: usize,
    /// The replicates that were left out because their fit did not converge, lost a component or degenerated.
    pub failed: usize,
}

/// A parameter and its uncertainty.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The parameter, with its value in the fit.
    #[serde(flatten)]
    pub parameter: Parameter,
    /// Its standard deviation over the replicates.
    pub standard_error: f64,
    /// Its 2.5th and 97.5th percentiles over the replicates. Those of an angle lie about its value, and so may pass π.
    pub interval: [f64; 2],
}

impl<Fam: Family> Em<Fam> {
    /// Refits `mixture`, which these settings fitted to `rows`, to resamples of them. Whole weights
    /// count as repeats. Relative weights, labels and missing cells stay with their rows. Groups are drawn
    /// whole, and a fit in two steps takes both again.
    pub fn bootstrap<'a, F: Real>(
        &self,
        mixture: &Mixture<Fam::Component>,
        rows: impl Into<Rows<'a, F>>,
        replicates: usize,
    ) -> Result<Bootstrap> {
        self.refuse_variational("the bootstrap")?;
        let data = Dataset::new(rows)?;
        let problem = Em { k: mixture.k(), steps: None, ..self.clone() }
            .start(Start::Model(mixture.clone()))
            .prepare(&data)?;
        let (summary, steps) = (&problem.summary, problem.two_steps());
        // A remaining gain of 10⁻³ is an error of 0.05 standard errors, which adds 0.1% to them.
        let goal = Goal::rough(Goal::of(&problem).tolerance.max(1e-3), self.max_passes);
        let first = problem.mixing.revived(mixture, summary.n())?;
        let refit = |replicate: usize| {
            let random = &mut stream(self.seed, replicate as u64);
            let resample = if mixture.has_groups() {
                resample_groups(&data, random).ok()?
            } else {
                resample(&data, summary, random)
            };
            let mut start = first.clone();
            if let Some([classes, _]) = &steps {
                start.weighting.logit = None;
                start = Driver::new(classes, &resample).climb_from(start, goal).ok()?.at.mixture;
                start.weighting = mixture.weighting.clone();
            }
            let driver = Driver::new(steps.as_ref().map_or(&problem, |[_, second]| second), &resample);
            // A component whose rows were not drawn dies, or wanders off to those of another.
            let has_all = |run: &Run<Fam::Component>| {
                let mut sizes = run.at.statistics.counts.iter().zip(&mixture.weights);
                sizes.all(|(&count, weight)| count >= LOST * (weight * summary.n()).min(1.0))
            };
            let start = driver.begin(start).ok().filter(has_all)?;
            let run = driver.climb(start, goal).ok().filter(|run| run.has_converged() && has_all(run))?;
            // A resample repeats rows, and a component may collapse onto a few of them.
            let Ranked { run, flaws, .. } = driver.rank(run);
            let is_held = |mixture: &Mixture<Fam::Component>, j: usize| {
                !mixture.components[j].held_columns().is_empty()
            };
            if flaws.iter().any(|&(j, _)| is_held(&run.at.mixture, j) && !is_held(mixture, j)) {
                return None;
            }
            Some(run.at.mixture)
        };
        let values = |refitted: Mixture<Fam::Component>| Values::of(&refitted);
        let mut fits = self.replicate(replicates, |replicate| refit(replicate).map(values))?;
        let periods: Vec<_> = mixture
            .components
            .iter()
            .enumerate()
            .map(|(j, own)| {
                [None]
                    .into_iter()
                    .chain(own.periods())
                    .chain(std::iter::repeat(None))
                    .take(named(mixture, j).len())
                    .collect::<Vec<_>>()
            })
            .collect();
        // Log-odds are against component 0, so with covariates each replicate keeps the order that it starts in.
        if summary.labelled == 0 && !self.fixed.holds_components() && mixture.logit().is_none() {
            let (original, mut first) = (Values::of(mixture), 0);
            for kin in mixture.components.chunk_by(Fam::Component::is_same_kind) {
                let places = first..first + kin.len();
                let fits = fits.iter_mut().map(|fit| &mut fit.components[places.clone()]).collect();
                align(&original.components[places.clone()], &periods[first], fits);
                first = places.end;
            }
        }
        let estimates = |j: usize| {
            let estimate = |(at, parameter): (usize, Parameter)| {
                let near =
                    |fit: &Values| nearest_turn(fit.components[j][at], parameter.value, periods[j][at]);
                Estimate::new(parameter, fits.iter().map(near).collect())
            };
            named(mixture, j).into_iter().enumerate().map(estimate).collect()
        };
        let extra_weight = mixture.extra_weight().map(|weight| {
            Estimate::new(
                Parameter::new(Fixed::WEIGHT, weight),
                fits.iter().filter_map(|fit| fit.extra_weight).collect(),
            )
        });
        let estimates = (0..mixture.k()).map(estimates).collect();
        Ok(Bootstrap { estimates, extra_weight, replicates: fits.len(), failed: replicates - fits.len() })
    }
}

fn named<C: MixtureComponent>(mixture: &Mixture<C>, j: usize) -> Vec<Parameter> {
    [vec![Parameter::new(Fixed::WEIGHT, mixture.weights[j])], mixture.parameters_of(j)].concat()
}

/// The numbers of one fit.
struct Values {
    /// Each component's weight and parameters.
    components: Vec<Vec<f64>>,
    extra_weight: Option<f64>,
}

impl Values {
    fn of<C: MixtureComponent>(mixture: &Mixture<C>) -> Self {
        let values = |j| named(mixture, j).iter().map(|parameter| parameter.value).collect();
        Self { components: (0..mixture.k()).map(values).collect(), extra_weight: mixture.extra_weight() }
    }
}

/// The rows with multinomial weights, as if drawn again with replacement.
fn resample<F: Real>(data: &Dataset<F>, summary: &Summary, random: &mut Random) -> Dataset<F> {
    if data.weights_of(0).is_none() || summary.is_relative {
        let mut counts = vec![0.0; data.n_rows()];
        (0..data.n_rows()).for_each(|_| counts[random.random_range(0..data.n_rows())] += 1.0);
        return data.with_weights(|row| counts[row] * data.weight(row));
    }
    let (mut draws, mut weight) = (summary.weight.round() as u64, summary.weight);
    data.with_weights(|row| {
        let share = (data.weight(row) / weight).clamp(0.0, 1.0);
        let count = Binomial::new(draws, share).map_or(0, |binomial| random.sample(binomial));
        (draws, weight) = (draws - count, weight - data.weight(row));
        count as f64
    })
}

/// Groups drawn again with replacement. Each draw is a group of its own.
fn resample_groups<F: Real>(data: &Dataset<F>, random: &mut Random) -> Result<Dataset<F>> {
    let groups = data.groups()?;
    let mut members = vec![Vec::new(); groups.count()];
    groups.of_rows.iter().enumerate().for_each(|(row, &group)| members[group].push(row));
    let (mut cells, mut weights, mut labels) = (Vec::new(), Vec::new(), Vec::new());
    for draw in 0..groups.count() {
        for &row in &members[random.random_range(0..groups.count())] {
            cells.extend(data.row(row).take(data.n_columns() - 1).chain([draw as f64]).map(F::of));
            weights.push(data.weight(row));
            labels.push(data.label(row));
        }
    }
    Dataset::new(Rows::row_major(&cells, data.n_columns()).weighted(&weights).labelled(&labels))
}

/// Reorders each replicate's components of one kind to lie nearest the original ones. Each parameter is
/// measured in its median deviation, which a few exchanged replicates do not affect.
fn align(originals: &[Vec<f64>], periods: &[Option<f64>], fits: Vec<&mut [Vec<f64>]>) {
    let k = originals.len();
    let deviation = |j: usize, values: &[f64], at: usize| {
        (nearest_turn(values[at], originals[j][at], periods[at]) - originals[j][at]).abs()
    };
    let scale = |at: usize| {
        let deviations = fits.iter().flat_map(|fit| (0..k).map(move |j| deviation(j, &fit[j], at)));
        (at, percentile(&sorted(deviations.collect()), 0.5))
    };
    let scales: Vec<(usize, f64)> = (0..periods.len()).map(scale).filter(|&(_, scale)| scale > 0.0).collect();
    for fit in fits {
        let distance = |j: usize, other: usize| {
            scales.iter().map(|&(at, scale)| deviation(j, &fit[other], at) / scale).sum::<f64>()
        };
        let offers = (0..k * k).map(|pair| (distance(pair / k, pair % k), pair / k, pair % k)).collect();
        let order = pair_off(k, offers);
        let total = |order: &mut dyn Iterator<Item = usize>| {
            order.enumerate().map(|(j, other)| distance(j, other)).sum::<f64>()
        };
        if total(&mut order.iter().copied()) < total(&mut (0..k)) {
            fit.clone_from_slice(&order.into_iter().map(|other| fit[other].clone()).collect::<Vec<_>>());
        }
    }
}

impl Estimate {
    fn new(parameter: Parameter, values: Vec<f64>) -> Self {
        let (values, n) = (sorted(values), |values: &[f64]| values.len() as f64);
        let shift = values.iter().map(|value| value - values[0]).sum::<f64>() / n(&values);
        let variance =
            values.iter().map(|value| (value - values[0] - shift).powi(2)).sum::<f64>() / (n(&values) - 1.0);
        Self {
            parameter,
            standard_error: variance.sqrt(),
            interval: [0.025, 0.975].map(|p| percentile(&values, p)),
        }
    }
}

fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_unstable_by(f64::total_cmp);
    values
}

fn percentile(sorted: &[f64], p: f64) -> f64 {
    let place = p * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + place.fract() * (above - below)
}
