//! Quasi-Newton acceleration of EM, on the statistics.
//!
//! EM maps statistics x to E(M(x)). Measured in standard deviations of the statistics, its step
//! f = E(M(x)) − x is the gradient of the log-likelihood (Sato 2001), so L-BFGS applies: it
//! lengthens the step along the directions in which EM crawls. The M-step turns the result into a
//! mixture with all the family's structure, and the driver rejects any step that loses.

use std::collections::VecDeque;

use super::run::Point;
use crate::component::rebase;
use crate::linear::Curvature;
use crate::simd::{dot, map};
use crate::{Logit, Mixture, MixtureComponent, Statistics};

/// The pairs of steps and changes in the gradient that are remembered: fewer, down to the least, where their
/// statistics would pass so many sums.
const MEMORY: usize = 12;
const LEAST_MEMORY: usize = 3;
const REMEMBERED_SUMS: usize = 1 << 20;

/// Iterations after which the ruler is taken again from the current mixture.
const RULER_LIFE: usize = 12;

/// What the accelerator expects of the iterations to come.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Forecast {
    /// The gain up to the maximum of its quadratic model; infinite if that has none.
    pub remaining: f64,
    /// About what one plain step gains.
    pub plain_gain: f64,
}

/// A change in the statistics, and the same in standard deviations.
#[derive(Clone)]
struct Change {
    raw: Statistics,
    standard: Vec<f64>,
}

impl Change {
    fn dot(&self, other: &Self) -> f64 {
        dot(&self.standard, &other.standard)
    }

    fn add(&mut self, factor: f64, other: &Self) {
        self.raw.add_scaled(factor, &other.raw);
        map(&mut self.standard, &other.standard, |a, b| a + factor * b);
    }
}

/// The components about which statistics are expressed, with their statistics there.
#[derive(Clone)]
struct Ruler<C> {
    components: Vec<C>,
    counts: Vec<f64>,
    typical: Vec<f64>,
    /// The sums of the mixing weights, and any logit with its curvature.
    mixing: Vec<f64>,
    logit: Option<(Logit, Curvature)>,
}

impl<C: MixtureComponent> Ruler<C> {
    fn new(at: &Point<C>) -> Self {
        let Statistics { sums, counts, .. } = &at.statistics;
        let each = sums.chunks((sums.len() / at.mixture.k()).max(1)).zip(counts);
        let typical =
            each.flat_map(|(sums, count)| sums.iter().map(|sum| sum / count.max(f64::MIN_POSITIVE)));
        Self {
            components: at.mixture.components.clone(),
            counts: at.statistics.counts.clone(),
            typical: typical.collect(),
            mixing: at.statistics.mixing.clone(),
            logit: at.mixture.logit().map(|logit| (logit.clone(), logit.curvature(&at.statistics.mixing))),
        }
    }

    fn measure(&self, raw: Statistics) -> Change {
        let width = raw.sums.len() / self.components.len();
        let per_deviation = |count: f64| if count > 0.0 { count.sqrt().recip() } else { 0.0 };
        let mut standard = Vec::with_capacity(raw.sums.len() + raw.counts.len());
        for (j, component) in self.components.iter().enumerate() {
            // Rows that a component gains bring typical statistics along; only the rest moves it.
            let (typical, sums, scale) = (
                &self.typical[j * width..][..width],
                &raw.sums[j * width..][..width],
                per_deviation(self.counts[j]),
            );
            standard.extend(
                sums.iter().zip(typical).map(|(sum, typical)| (sum - raw.counts[j] * typical) * scale),
            );
            let own = component.n_statistics();
            component.standardize(&typical[..own], &mut standard[j * width..][..own]);
        }
        if let Some((logit, curvature)) = &self.logit {
            let mut gradient = logit.gradient(&raw.mixing);
            curvature.whiten(&mut gradient);
            standard.extend(gradient);
        } else {
            let (changes, counts) = if self.mixing.is_empty() {
                (&raw.counts, &self.counts)
            } else {
                (&raw.mixing, &self.mixing)
            };
            standard.extend(changes.iter().zip(counts).map(|(change, &count)| change * per_deviation(count)));
        }
        Change { raw, standard }
    }
}

#[derive(Clone)]
pub(crate) struct Accelerator<C> {
    ruler: Ruler<C>,
    age: usize,
    /// The statistics whose M-step is the current mixture.
    position: Statistics,
    /// EM's step from there, and what L-BFGS adds to it.
    directions: Option<(Change, Change)>,
    /// The share of that addition which is being tried; 0 is EM's own step.
    share: f64,
    /// The longest addition to try, in standard deviations.
    radius: f64,
    retreats: usize,
    /// Steps s, the falls y in the gradient over them, and s·y.
    history: VecDeque<(Change, Change, f64)>,
}

impl<C: MixtureComponent> Accelerator<C> {
    /// An accelerator for a run that has just taken a plain step from `before`.
    pub fn new(before: &Point<C>) -> Self {
        Self {
            ruler: Ruler::new(before),
            age: 0,
            position: before.statistics.clone(),
            directions: None,
            share: 0.0,
            radius: 0.0,
            retreats: 0,
            history: VecDeque::new(),
        }
    }

    /// Learns from the step that led to `at`, and plans the next.
    pub fn arrive(&mut self, at: &Point<C>) -> Forecast {
        let last = self.directions.take().map(|(gradient, extra)| {
            let mut step = gradient.clone();
            step.add(self.share, &extra);
            self.position.add_scaled(1.0, &step.raw);
            (step, gradient)
        });
        let mut gradient = at.statistics.clone();
        rebase(&mut gradient, &at.mixture.components, &self.ruler.components);
        gradient.add_scaled(-1.0, &self.position);
        let mut gradient = self.ruler.measure(gradient);

        let mut concave = true;
        if let Some((step, mut fall)) = last {
            fall.add(-1.0, &gradient);
            let (curvature, length) = (step.dot(&fall), step.dot(&step).sqrt());
            self.radius = if self.retreats > 0 { length } else { self.radius.max(3.0 * length) };
            concave = curvature > 1e-8 * length * length;
            if !concave {
                // Where the objective is convex, go as far as the radius allows.
                fall = step.clone();
                fall.add(
                    gradient.dot(&step).abs() / (length * self.radius).max(f64::MIN_POSITIVE) - 1.0,
                    &step,
                );
            }
            self.remember(step, fall);
        }
        self.age += 1;
        if self.age.is_multiple_of(RULER_LIFE) {
            self.take_ruler(at, &mut gradient);
        }

        let mut extra = self.newton_step(&gradient);
        let plain_gain = gradient.dot(&gradient);
        let remaining =
            if concave && !self.history.is_empty() { gradient.dot(&extra).abs() } else { f64::INFINITY };
        extra.add(-1.0, &gradient);
        let length = extra.dot(&extra).sqrt();
        self.share = if length > 0.0 { (self.radius / length).min(1.0) } else { 0.0 };
        (self.directions, self.retreats) = (Some((gradient, extra)), 0);
        Forecast { remaining, plain_gain }
    }

    /// The statistics to try next, expressed about `current`; `None` for EM's own step.
    pub fn propose(&self, current: &Mixture<C>) -> Option<Statistics> {
        let (gradient, extra) = self.directions.as_ref().filter(|_| self.share > 0.0)?;
        let mut statistics = self.position.clone();
        statistics.add_scaled(1.0, &gradient.raw);
        statistics.add_scaled(self.share, &extra.raw);
        rebase(&mut statistics, &self.ruler.components, &current.components);
        Some(statistics)
    }

    /// The proposal was impossible, which cost no pass to find out.
    pub fn shorten(&mut self) {
        self.share = if self.share > 1e-3 { self.share / 3.0 } else { 0.0 };
    }

    /// The proposal lost likelihood.
    pub fn retreat(&mut self) {
        self.retreats += 1;
        self.share = if self.retreats < 2 { self.share / 4.0 } else { 0.0 };
        if self.share == 0.0 {
            self.history.clear();
        }
    }

    fn remember(&mut self, step: Change, fall: Change) {
        let curvature = step.dot(&fall);
        if curvature > 0.0 {
            self.history.push_front((step, fall, curvature));
            self.history
                .truncate((REMEMBERED_SUMS / self.position.sums.len().max(1)).clamp(LEAST_MEMORY, MEMORY));
        }
    }

    /// Re-expresses and measures everything with the components at `at`.
    fn take_ruler(&mut self, at: &Point<C>, gradient: &mut Change) {
        let old = std::mem::replace(&mut self.ruler, Ruler::new(at)).components;
        rebase(&mut self.position, &old, &at.mixture.components);
        let convert = |ruler: &Ruler<C>, mut raw: Statistics| {
            rebase(&mut raw, &old, &ruler.components);
            ruler.measure(raw)
        };
        *gradient = convert(&self.ruler, std::mem::take(&mut gradient.raw));
        for (step, fall, _) in std::mem::take(&mut self.history).into_iter().rev() {
            self.remember(convert(&self.ruler, step.raw), convert(&self.ruler, fall.raw));
        }
    }

    /// The two-loop recursion of L-BFGS, with EM's step as the first guess.
    fn newton_step(&self, gradient: &Change) -> Change {
        let mut direction = gradient.clone();
        let mut shares = [0.0; MEMORY];
        for ((step, fall, curvature), share) in self.history.iter().zip(&mut shares) {
            *share = step.dot(&direction) / curvature;
            direction.add(-*share, fall);
        }
        for ((step, fall, curvature), share) in self.history.iter().zip(&shares).rev() {
            direction.add(share - fall.dot(&direction) / curvature, step);
        }
        direction
    }
}
