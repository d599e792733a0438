//! The traits of a component, for a type that is known only at run time.

use std::any::Any;
use std::fmt::{self, Debug};

use em_core::kernel::Kernel;
use em_core::random::Random;
use em_core::{
    Block, Degenerate, Distribution, Marginal, MixtureComponent, Parameter, Real, Result, Sample, Support,
    simd,
};

use super::{AnyComponent, all, own, pass_on};

/// What the model layer needs of a component. Any type with these traits has it.
pub trait Component: Distribution + Debug + PartialEq + 'static {}

impl<C: Distribution + Debug + PartialEq + 'static> Component for C {}

/// A component of a type that has no variant of its own.
pub struct OtherComponent(pub(super) Box<dyn Erased>);

macro_rules! plain_methods {
    ($($place:tt)*) => {
        pass_on! {
            $($place)*;
            fn handles_missing() -> bool;
            fn n_columns() -> usize;
            fn given_columns() -> Vec<usize>;
            fn n_statistics() -> usize;
            fn parameters() -> Vec<Parameter>;
            fn n_parameters() -> usize;
            fn n_steps() -> usize;
            fn periods() -> Vec<Option<f64>>;
            fn rebase(&to, count: f64, sums: &mut [f64]) -> ();
            fn standardize(typical: &[f64], change: &mut [f64]) -> ();
            fn held_columns() -> Vec<usize>;
        }
    };
}

macro_rules! moments {
    ($($place:tt)*) => {
        pass_on! {
            $($place)*;
            fn support_of(column: usize) -> Support;
            fn mean_of(column: usize) -> f64;
            fn variance_of(column: usize) -> f64;
            fn cdf_of(column: usize, x: f64) -> f64;
            fn mean_given(column: usize, row: &[f64]) -> f64;
            fn covariance_of(first: usize, second: usize) -> f64;
        }
    };
}

macro_rules! draws {
    ($($place:tt)*) => {
        pass_on! {
            $($place)*;
            fn sample(random: &mut Random, row: &mut [f64]) -> Result<()>;
            fn sample_given(random: &mut Random, row: &mut [f64]) -> Result<()>;
        }
    };
}

/// A [`Component`] as a trait object.
pub(super) trait Erased: Any + Debug + Send + Sync {
    plain_methods!(declare);
    moments!(declare);
    draws!(declare);
    fn narrow(&self) -> &dyn OnRows<f32>;
    fn wide(&self) -> &dyn OnRows<f64>;
    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<AnyComponent, Degenerate>;
    fn is_same_kind(&self, other: &AnyComponent) -> bool;
    fn is_like(&self, other: &AnyComponent) -> bool;
    fn marginal(&self, columns: &[usize]) -> Result<AnyComponent>;
    fn conditional(&self, row: &[f64]) -> Result<AnyComponent>;
    fn impute(&self, components: &[(f64, &AnyComponent)], row: &mut [f64]);
    fn boxed(&self) -> Box<dyn Erased>;
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<C: Component> Erased for C {
    plain_methods!(to MixtureComponent);
    moments!(to Distribution);
    draws!(to Sample);

    fn narrow(&self) -> &dyn OnRows<f32> {
        self
    }

    fn wide(&self) -> &dyn OnRows<f64> {
        self
    }

    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<AnyComponent, Degenerate> {
        MixtureComponent::reestimate(self, count, sums).map(AnyComponent::of)
    }

    fn is_same_kind(&self, other: &AnyComponent) -> bool {
        other.get().is_some_and(|other| MixtureComponent::is_same_kind(self, other))
    }

    fn is_like(&self, other: &AnyComponent) -> bool {
        other.get().is_some_and(|other| MixtureComponent::is_like(self, other))
    }

    fn marginal(&self, columns: &[usize]) -> Result<AnyComponent> {
        Marginal::marginal(self, columns).map(AnyComponent::of)
    }

    fn conditional(&self, row: &[f64]) -> Result<AnyComponent> {
        Marginal::conditional(self, row).map(AnyComponent::of)
    }

    fn impute(&self, components: &[(f64, &AnyComponent)], row: &mut [f64]) {
        let terms: Vec<(f64, &C)> = components.iter().map(|&(weight, any)| (weight, own(any))).collect();
        Marginal::impute(&terms, row)
    }

    fn boxed(&self) -> Box<dyn Erased> {
        Box::new(self.clone())
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

/// The methods that take rows of one precision.
pub(super) trait OnRows<F> {
    fn log_density(&self, rows: &Block<F>, out: &mut [F]);
    fn accumulate(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]);
    fn check(&self, rows: &Block<F>) -> Result<()>;
    fn kernel<'a>(&self, components: &[&'a AnyComponent]) -> Box<dyn Kernel<F> + 'a>;
}

impl<F: Real, C: Component> OnRows<F> for C {
    fn log_density(&self, rows: &Block<F>, out: &mut [F]) {
        MixtureComponent::log_density(self, rows, out)
    }

    fn accumulate(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        MixtureComponent::accumulate(self, rows, weights, sums)
    }

    fn check(&self, rows: &Block<F>) -> Result<()> {
        MixtureComponent::check(self, rows)
    }

    fn kernel<'a>(&self, components: &[&'a AnyComponent]) -> Box<dyn Kernel<F> + 'a> {
        <C as MixtureComponent>::kernel(&all(components))
    }
}

fn on_rows<F: Real>(component: &AnyComponent) -> &dyn OnRows<F> {
    type View<F> = fn(&AnyComponent) -> &dyn OnRows<F>;
    static NARROW: View<f32> = |any| any.erased().narrow();
    static WIDE: View<f64> = |any| any.erased().wide();
    simd::compiled_once::<View<F>>(&NARROW, &WIDE)(component)
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl MixtureComponent for AnyComponent {
    plain_methods!(erased);

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        on_rows(self).log_density(rows, out)
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        on_rows(self).accumulate(rows, weights, sums)
    }

    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        self.erased().reestimate(count, sums)
    }

    fn check<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        on_rows(self).check(rows)
    }

    fn is_same_kind(&self, other: &Self) -> bool {
        self.erased().is_same_kind(other)
    }

    fn is_like(&self, other: &Self) -> bool {
        self.erased().is_like(other)
    }

    fn kernel<'a, F: Real>(components: &[&'a Self]) -> Box<dyn Kernel<F> + 'a> {
        on_rows(components[0]).kernel(components)
    }
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl Sample for AnyComponent {
    draws!(erased);
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl Marginal for AnyComponent {
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        self.erased().marginal(columns)
    }

    fn conditional(&self, row: &[f64]) -> Result<Self> {
        self.erased().conditional(row)
    }

    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        components[0].1.erased().impute(components, row)
    }
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl Distribution for AnyComponent {
    moments!(erased);
}

impl Clone for OtherComponent {
    fn clone(&self) -> Self {
        Self(self.0.boxed())
    }
}

impl PartialEq for OtherComponent {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(&*other.0)
    }
}

impl Debug for OtherComponent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
