//! What the model layer must know of each family: its cells, its options, and its part of the model file.

use std::fmt::Debug;

use em_bernoulli::{Bernoulli, Binomial, Bits, Successes};
use em_categorical::Categorical;
use em_core::univariate::{Independent, Univariate};
use em_core::{Error, Family, Kinds, Result, Support};
use em_gaussian::{Covariance, Gaussian, Normal};
use em_poisson::{Multinomial, Poisson};
use em_student::{Student, StudentT};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Component, Kind, Spec, Trials};

/// What a family's columns hold in a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cells {
    /// Measurements, which have a covariance structure.
    Measurements,
    /// Whole numbers.
    Counts,
    /// One of two values, which the model reads as 0 and 1.
    TwoValues,
    /// Text or codes, which the model reads as level numbers.
    Levels,
    /// Times, which may have columns of events.
    Lifetimes,
    /// Any other numbers.
    Quantities,
}

/// A family that can be [registered](Kind::register). Every [`Univariate`] family has this trait, and for
/// another an empty `impl` will do.
pub trait Plugin: Family<Component: Component + Serialize + DeserializeOwned> + Debug + 'static {
    /// What its columns hold.
    fn cells(&self) -> Cells {
        Cells::Quantities
    }

    /// The family with the options of `spec`. By default it has none.
    fn with(&self, spec: &Spec) -> Result<Self> {
        without_prior(spec, self.clone())
    }

    /// A component of the model file, which the family then [adopts](Family::adopt).
    fn read(json: Value, _spec: &Spec) -> Result<Self::Component> {
        parse(json)
    }

    /// A component for the model file.
    fn write(component: &Self::Component) -> Value {
        json!(component)
    }
}

pub(crate) fn parse<T: DeserializeOwned>(json: Value) -> Result<T> {
    serde_json::from_value(json).map_err(|error| Error::parameter("component", error.to_string()))
}

fn with_prior<T>(spec: &Spec, family: T, add: fn(T) -> T) -> Result<T> {
    Ok(if spec.prior { add(family) } else { family })
}

fn without_prior<T>(spec: &Spec, family: T) -> Result<T> {
    let what = format!("this {} model has a family with no prior", spec.name());
    if spec.prior { Err(Error::unsupported(what, "leave the prior out")) } else { Ok(family) }
}

/// Refuses correlations that the model's structure would drop.
fn check_correlations(covariance: &Covariance, spec: &Spec) -> Result<()> {
    match covariance {
        Covariance::Full(matrix)
            if !spec.structure.has_correlations() && matrix.upper_triangle() != matrix.lower_triangle() =>
        {
            let problem =
                format!("a {} covariance has no correlations; make them 0, or call it full", spec.structure);
            Err(Error::parameter("covariance", problem))
        }
        _ => Ok(()),
    }
}

impl Plugin for Gaussian {
    fn cells(&self) -> Cells {
        Cells::Measurements
    }

    fn with(&self, spec: &Spec) -> Result<Self> {
        with_prior(spec, Self::new(spec.structure).ridge(spec.ridge), Self::with_prior)
    }

    /// A person may give one component a number and another a matrix.
    fn read(json: Value, spec: &Spec) -> Result<Normal> {
        let normal: Normal = parse(json)?;
        check_correlations(normal.covariance(), spec).map(|()| normal)
    }
}

impl Plugin for StudentT {
    fn cells(&self) -> Cells {
        Cells::Measurements
    }

    fn with(&self, spec: &Spec) -> Result<Self> {
        let family = Self::new(Gaussian::full().with(spec)?);
        Ok(if let Some(df) = spec.df { family.df(df) } else { family })
    }

    fn read(json: Value, spec: &Spec) -> Result<Student> {
        let student: Student = parse(json)?;
        check_correlations(student.scale(), spec)?;
        match spec.df.filter(|&df| df != student.df()) {
            Some(df) => {
                Err(Error::parameter("df", format!("its df is {} and the model's is {df}", student.df())))
            }
            None => Ok(student),
        }
    }
}

impl Plugin for Poisson {
    fn cells(&self) -> Cells {
        Cells::Counts
    }

    fn with(&self, spec: &Spec) -> Result<Self> {
        with_prior(spec, self.clone(), Self::with_prior)
    }
}

impl Plugin for Bernoulli {
    fn cells(&self) -> Cells {
        Cells::TwoValues
    }

    fn with(&self, spec: &Spec) -> Result<Self> {
        with_prior(spec, *self, Self::with_prior)
    }
}

impl Plugin for Categorical {
    fn cells(&self) -> Cells {
        Cells::Levels
    }

    fn with(&self, spec: &Spec) -> Result<Self> {
        with_prior(spec, *self, Self::with_prior)
    }
}

/// The file gives the trials once, beside the components.
impl Plugin for Binomial {
    fn cells(&self) -> Cells {
        Cells::Counts
    }

    fn with(&self, spec: &Spec) -> Result<Self> {
        with_prior(spec, Self::new(spec.binomial_trials()?), Self::with_prior)
    }

    fn read(json: Value, spec: &Spec) -> Result<Successes> {
        Successes::new(parse::<Bits>(json)?.p().to_vec(), spec.binomial_trials()?)
    }

    fn write(component: &Successes) -> Value {
        json!({ "p": component.p() })
    }
}

/// Any trials are the total of a draw, unless they are a binomial's.
impl Plugin for Multinomial {
    fn cells(&self) -> Cells {
        Cells::Counts
    }

    fn with(&self, spec: &Spec) -> Result<Self> {
        let family = match spec.trials {
            Some(Trials::Fixed(total)) if !spec.uses(Kind::Binomial) => self.with_total(total),
            _ => *self,
        };
        with_prior(spec, family, Self::with_prior)
    }

    fn write(component: &Self::Component) -> Value {
        json!({ "p": component.p() })
    }
}

impl<D: Univariate> Plugin for Independent<D> {
    fn cells(&self) -> Cells {
        match D::SUPPORT {
            _ if D::IS_LIFETIME => Cells::Lifetimes,
            Support::Counts => Cells::Counts,
            _ => Cells::Quantities,
        }
    }

    fn with(&self, spec: &Spec) -> Result<Self> {
        let is_censored = D::IS_LIFETIME && !spec.events.is_empty();
        without_prior(spec, if is_censored { self.clone().censored() } else { self.clone() })
    }
}

/// Both kinds stay as they were registered, but for the events of times.
impl<A: Plugin, B: Plugin> Plugin for Kinds<A, B> {
    fn cells(&self) -> Cells {
        match (self.first.cells(), self.second.cells()) {
            (own @ (Cells::Counts | Cells::Lifetimes), other) if own == other => own,
            _ => Cells::Quantities,
        }
    }

    fn with(&self, spec: &Spec) -> Result<Self> {
        match self.cells() {
            Cells::Lifetimes => Ok(Self::new(self.first.with(spec)?, self.count, self.second.with(spec)?)),
            _ => without_prior(spec, self.clone()),
        }
    }
}
