//! The conformance kit catches a component that is broken in each way, and passes a sound one.

use std::f64::consts::TAU;

use em_core::conformance::{Kit, Law};
use em_core::kernel::{Kernel, Separate};
use em_core::random::Random;
use em_core::simd::{Simd, SimdBase, Vector};
use em_core::{
    Block, Degenerate, Family, Mixture, MixtureComponent, Parameter, Real, Result, Sample, Summary, Tally,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Fault {
    None,
    ConstantOffByTenPercent,
    SamplerTooWide,
    OverwritesSums,
    SquaresWeights,
    WeighsPadding,
    AddsToOut,
    KernelSwapsComponents,
    CancelsInF32,
    AssumesTwoLanes,
    ForgetsRebase,
    DividesByCountLessOne,
    PriorWithoutLogPrior,
    Overshoots,
    KeepsItsVariance,
    TakesMissingAsMean,
    CountsMissingRows,
    SavesAsF32,
}

/// A Gaussian on the line, with one fault. It is its own family.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(into = "Saved", from = "Saved")]
struct Bell {
    mean: f64,
    variance: f64,
    fault: Fault,
}

type Saved = (f64, f64, Fault);

impl From<Bell> for Saved {
    fn from(Bell { mean, variance, fault }: Bell) -> Self {
        (if fault == Fault::SavesAsF32 { f64::from(mean as f32) } else { mean }, variance, fault)
    }
}

impl From<Saved> for Bell {
    fn from((mean, variance, fault): Saved) -> Self {
        Self { mean, variance, fault }
    }
}

fn lanes() -> usize {
    fn of<S: Simd>(_: S) -> usize {
        Vector::<f64, S>::LEN
    }
    em_core::vectorized!(simd => of(simd))
}

impl MixtureComponent for Bell {
    fn handles_missing(&self) -> bool {
        true
    }

    fn n_columns(&self) -> usize {
        1
    }

    fn n_statistics(&self) -> usize {
        3
    }

    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::new("mean", self.mean), Parameter::new("variance", self.variance)]
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        let peak = -0.5 * (TAU * self.variance).ln();
        for (out, &x) in out.iter_mut().zip(rows.column(0)) {
            let density = peak - 0.5 * (x.wide() - self.mean).powi(2) / self.variance;
            *out = match self.fault {
                Fault::TakesMissingAsMean if x.is_nan() => F::of(peak),
                _ if x.is_nan() => F::zero(),
                Fault::ConstantOffByTenPercent => F::of(density + 0.1),
                Fault::AddsToOut => *out + F::of(density),
                Fault::CancelsInF32 => F::of(density + 1e6) - F::of(1e6),
                _ => F::of(density),
            };
        }
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        if self.fault == Fault::OverwritesSums {
            sums.fill(0.0);
        }
        let stride = if self.fault == Fault::AssumesTwoLanes { lanes() / 2 } else { 1 };
        for (weight, x) in weights.iter().zip(rows.column(0)).step_by(stride) {
            let weight = match self.fault {
                Fault::SquaresWeights => weight.wide().powi(2),
                Fault::WeighsPadding => weight.wide().max(1e-4),
                _ => weight.wide(),
            };
            if !x.is_nan() {
                (0..3).for_each(|power| sums[power] += weight * (x.wide() - self.mean).powi(power as i32));
            }
        }
    }

    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        let shift = sums[1] / sums[0];
        let scatter = sums[2] - shift * sums[1];
        let variance = match self.fault {
            Fault::DividesByCountLessOne => scatter / (sums[0] - 1.0),
            Fault::CountsMissingRows => scatter / count,
            Fault::KeepsItsVariance => self.variance,
            _ => scatter / sums[0],
        };
        let mean = self.mean + shift * if self.fault == Fault::Overshoots { 2.5 } else { 1.0 };
        if variance > 0.0 { Ok(Self { mean, variance, ..*self }) } else { Err(Degenerate("no variance")) }
    }

    fn rebase(&self, to: &Self, _count: f64, sums: &mut [f64]) {
        let delta = if self.fault == Fault::ForgetsRebase { 0.0 } else { self.mean - to.mean };
        sums[2] += delta * (2.0 * sums[1] + delta * sums[0]);
        sums[1] += delta * sums[0];
    }

    fn kernel<'a, F: Real>(components: &[&'a Self]) -> Box<dyn Kernel<F> + 'a> {
        let mut components = components.to_vec();
        if components[0].fault == Fault::KernelSwapsComponents {
            components.reverse();
        }
        Box::new(Separate::new(&components))
    }
}

impl Sample for Bell {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        let deviation = self.variance.sqrt() * if self.fault == Fault::SamplerTooWide { 1.25 } else { 1.0 };
        row[0] = self.mean + deviation * random.sample::<f64, _>(rand_distr::StandardNormal);
        Ok(())
    }
}

impl Family for Bell {
    type Component = Self;

    fn broad(&self, summary: &Summary) -> Result<Self> {
        Ok(Self { mean: summary.columns[0].mean, variance: summary.columns[0].variance, ..*self })
    }

    fn reestimate(&self, tally: &Tally<Self>) -> Result<Self, Degenerate> {
        let extra = if self.fault == Fault::PriorWithoutLogPrior { 10.0 } else { 0.0 };
        let sums = [tally.sums[0], tally.sums[1], tally.sums[2] + extra];
        MixtureComponent::reestimate(tally.component, tally.count, &sums)
    }
}

fn kit(fault: Fault) -> Kit<Bell> {
    let bells = vec![Bell { mean: -1.0, variance: 0.5, fault }, Bell { mean: 3.0, variance: 2.0, fault }];
    Kit::new(bells[0], Mixture::new(vec![0.4, 0.6], bells).unwrap())
}

/// Checks that `law` catches `fault`, and that its explanation has these `words`.
#[track_caller]
fn assert_caught(fault: Fault, law: Law, words: &str) {
    // Whole fits take most of the time, so they are left out where they are not the point.
    let kit = if law == Law::Recovery { kit(fault) } else { kit(fault).skip(Law::Recovery) };
    let failures = kit.failures();
    let failure = failures.iter().find(|failure| failure.law == law);
    assert!(failure.is_some_and(|failure| failure.to_string().contains(words)), "{fault:?}: {failures:#?}");
}

#[test]
fn a_sound_component_passes_at_every_seed() {
    (0..4).for_each(|seed| kit(Fault::None).seed(seed).check());
}

#[test]
fn a_wrong_density_is_caught() {
    assert_caught(Fault::ConstantOffByTenPercent, Law::Density, "is about 1.1");
    assert_caught(Fault::SamplerTooWide, Law::Density, "times the sampler's");
    assert_caught(Fault::SamplerTooWide, Law::Recovery, "the sampler draws from other parameters");
}

#[test]
fn wrong_sums_are_caught() {
    assert_caught(Fault::OverwritesSums, Law::Merging, "as the total of pieces");
    assert_caught(Fault::SquaresWeights, Law::Weights, "with repeated rows");
    assert_caught(Fault::ForgetsRebase, Law::Rebase, "estimate its mean");
}

#[test]
fn a_dependence_on_the_block_is_caught() {
    assert_caught(Fault::WeighsPadding, Law::Blocks, "beside rows of weight 0");
    assert_caught(Fault::AddsToOut, Law::Blocks, "NaN");
}

#[test]
fn wrong_fast_paths_are_caught() {
    assert_caught(Fault::KernelSwapsComponents, Law::Kernel, "in the kernel");
    assert_caught(Fault::CancelsInF32, Law::Precision, "in f32");
    // Where every vector has two lanes, the assumption is true.
    if lanes() > 2 {
        assert_caught(Fault::AssumesTwoLanes, Law::Simd, "with another");
    }
}

#[test]
fn a_wrong_m_step_is_caught() {
    assert_caught(Fault::DividesByCountLessOne, Law::Estimate, "the component's `reestimate`");
    assert_caught(Fault::PriorWithoutLogPrior, Law::Estimate, "the family's M-step");
    assert_caught(Fault::Overshoots, Law::Ascent, "went from");
    assert_caught(Fault::KeepsItsVariance, Law::Recovery, "a parameter is not estimated");
}

#[test]
fn wrong_missing_cells_are_caught() {
    assert_caught(Fault::TakesMissingAsMean, Law::Missing, "Density fails");
    assert_caught(Fault::CountsMissingRows, Law::Missing, "Estimate fails");
}

#[test]
#[should_panic(expected = "Saving: a mixture must reload exactly from its JSON, but a mean of")]
fn a_lossy_file_is_caught_and_explained() {
    kit(Fault::SavesAsF32).check();
}

#[test]
fn a_law_can_be_skipped() {
    kit(Fault::SavesAsF32).skip(Law::Saving).check();
}
