//! The list of families. To add one, give it a line in `families!` and implement [`Builtin`] for it.

use em_bernoulli::{Bernoulli, Binomial, Bits, Successes};
use em_categorical::{Answers, Categorical};
use em_core::{Error, Family, Result};
use em_gaussian::{Covariance, Gaussian, Normal};
use em_poisson::{Counts, Poisson};
use em_student::{Student, StudentT};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Spec;
use crate::any::families;

// Binomial is last, so that in a mixed model its column of trials ends the row.
families! {
    Gaussian(Normal): "gaussian",
    StudentT(Student): "student-t",
    Poisson(Counts): "poisson",
    Bernoulli(Bits): "bernoulli",
    Categorical(Answers): "categorical",
    Binomial(Successes): "binomial",
}

/// What a family's columns hold in a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cells {
    /// Measurements, which have a covariance structure.
    Measurements,
    /// Whole numbers.
    Counts,
    /// One of two values, which the model reads as 0 and 1.
    TwoValues,
    /// Text or codes, which the model reads as level numbers.
    Levels,
}

/// What a front end must know of a family.
pub(crate) trait Builtin: Family<Component: Serialize + DeserializeOwned> {
    const CELLS: Cells;

    /// The family with the options of `spec`.
    fn with(spec: &Spec) -> Result<Self>;

    /// A component of the model file.
    fn read(json: Value, _spec: &Spec) -> Result<Self::Component> {
        parse(json)
    }

    /// A component for the model file.
    fn write(component: &Self::Component) -> Value {
        serde_json::json!(component)
    }
}

fn parse<T: DeserializeOwned>(json: Value) -> Result<T> {
    serde_json::from_value(json).map_err(|error| Error::parameter("component", error.to_string()))
}

fn with_prior<T>(spec: &Spec, family: T, add: fn(T) -> T) -> Result<T> {
    Ok(if spec.prior { add(family) } else { family })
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

impl Builtin for Gaussian {
    const CELLS: Cells = Cells::Measurements;

    fn with(spec: &Spec) -> Result<Self> {
        with_prior(spec, Self::new(spec.structure), Self::with_prior)
    }

    /// A person may give one component a number and another a matrix.
    fn read(json: Value, spec: &Spec) -> Result<Self::Component> {
        let normal: Normal = parse(json)?;
        check_correlations(normal.covariance(), spec)?;
        Self::with(spec)?.adopt(&normal)
    }
}

impl Builtin for StudentT {
    const CELLS: Cells = Cells::Measurements;

    fn with(spec: &Spec) -> Result<Self> {
        let family = Self::new(Gaussian::with(spec)?);
        Ok(if let Some(df) = spec.df { family.df(df) } else { family })
    }

    fn read(json: Value, spec: &Spec) -> Result<Self::Component> {
        let student: Student = parse(json)?;
        check_correlations(student.scale(), spec)?;
        if let Some(df) = spec.df.filter(|&df| df != student.df()) {
            return Err(Error::parameter(
                "df",
                format!("its df is {} and the model's is {df}", student.df()),
            ));
        }
        Self::with(spec)?.adopt(&student)
    }
}

impl Builtin for Poisson {
    const CELLS: Cells = Cells::Counts;

    fn with(spec: &Spec) -> Result<Self> {
        with_prior(spec, Self::new(), Self::with_prior)
    }
}

impl Builtin for Bernoulli {
    const CELLS: Cells = Cells::TwoValues;

    fn with(spec: &Spec) -> Result<Self> {
        with_prior(spec, Self::new(), Self::with_prior)
    }
}

impl Builtin for Categorical {
    const CELLS: Cells = Cells::Levels;

    fn with(spec: &Spec) -> Result<Self> {
        with_prior(spec, Self::new(), Self::with_prior)
    }
}

/// The file gives the trials once, beside the components.
impl Builtin for Binomial {
    const CELLS: Cells = Cells::Counts;

    fn with(spec: &Spec) -> Result<Self> {
        with_prior(spec, Self::new(spec.binomial_trials()?), Self::with_prior)
    }

    fn read(json: Value, spec: &Spec) -> Result<Self::Component> {
        Successes::new(parse::<Bits>(json)?.p().to_vec(), spec.binomial_trials()?)
    }

    fn write(component: &Self::Component) -> Value {
        serde_json::json!({ "p": component.p() })
    }
}
