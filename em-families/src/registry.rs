//! The families that have a name: those that are built in, and any that a program adds.

use std::fmt;
use std::str::FromStr;
use std::sync::{LazyLock, PoisonError, RwLock};

use em_bernoulli::{Bernoulli, Binomial};
use em_bounded::{Beta, VonMises};
use em_categorical::Categorical;
use em_core::univariate::Univariate;
use em_core::{Error, Result};
use em_gaussian::Gaussian;
use em_lifetime::{Exponential, Gamma, LogNormal, Weibull};
use em_poisson::{Multinomial, NegativeBinomial, Poisson};
use em_student::StudentT;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::{AnyComponent, AnyFamily, Cells, Plugin, Spec};

/// Defines [`Kind`] from each built-in family's variant, name and plain form.
macro_rules! kinds {
    ($($variant:ident: $name:literal => $family:expr,)*) => {
        /// A family by its name. In a mixed model, the columns are grouped in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Kind {
            $(#[doc = concat!("`", $name, "`.")] $variant,)*
            /// One that was [registered](Self::register).
            Registered(Registered),
        }

        impl Kind {
            /// Every built-in family.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Its name at the command line and in the model file.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Registered(Registered(name)) => name,
                }
            }

            pub(crate) fn entry(self) -> &'static dyn Entry {
                match self {
                    $(Self::$variant => {
                        static ENTRY: LazyLock<Box<dyn Entry>> = LazyLock::new(|| Box::new($family));
                        &**ENTRY
                    })*
                    Self::Registered(_) => {
                        registered().into_iter().find(|entry| entry.0 == self).expect("it was registered").1
                    }
                }
            }
        }
    };
}

kinds! {
    Gaussian: "gaussian" => Gaussian::full(),
    StudentT: "student-t" => StudentT::new(Gaussian::full()),
    Poisson: "poisson" => Poisson::new(),
    Bernoulli: "bernoulli" => Bernoulli::new(),
    Categorical: "categorical" => Categorical::new(),
    Binomial: "binomial" => Binomial::new(em_bernoulli::Trials::LastColumn),
    NegativeBinomial: "negative-binomial" => NegativeBinomial::family(),
    Multinomial: "multinomial" => Multinomial::new(),
    Beta: "beta" => Beta::family(),
    VonMises: "von-mises" => VonMises::family(),
    Exponential: "exponential" => Exponential::family(),
    Gamma: "gamma" => Gamma::family(),
    Weibull: "weibull" => Weibull::family(),
    LogNormal: "lognormal" => LogNormal::family(),
}

/// The name of a family that a program has added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Registered(&'static str);

static REGISTERED: RwLock<Vec<(Kind, &dyn Entry)>> = RwLock::new(Vec::new());

fn registered() -> Vec<(Kind, &'static dyn Entry)> {
    REGISTERED.read().unwrap_or_else(PoisonError::into_inner).clone()
}

impl Kind {
    /// Adds a family for the rest of the program. Options, reports and model files then know it by its `name`.
    ///
    /// ```
    /// use em_core::Kinds;
    /// use em_families::Kind;
    /// use em_lifetime::{Exponential, Univariate, Weibull};
    ///
    /// let kind = Kind::register("bathtub", Kinds::new(Exponential::family(), 1, Weibull::family()))?;
    /// assert_eq!("bathtub".parse::<Kind>()?, kind);
    /// # Ok::<(), em_core::Error>(())
    /// ```
    pub fn register(name: &'static str, family: impl Plugin) -> Result<Self> {
        let is_plain =
            !name.is_empty() && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        if !is_plain || name == "mixed" || name.parse::<Self>().is_ok() {
            let problem = format!("{name:?} must be a new name of small letters, digits and hyphens");
            return Err(Error::parameter("family", problem));
        }
        let kind = Self::Registered(Registered(name));
        REGISTERED.write().unwrap_or_else(PoisonError::into_inner).push((kind, Box::leak(Box::new(family))));
        Ok(kind)
    }

    /// The built-in families, and then the registered ones.
    pub fn known() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().chain(registered().into_iter().map(|entry| entry.0))
    }

    /// What its columns hold.
    pub fn cells(self) -> Cells {
        self.entry().cells()
    }
}

/// A [`Plugin`] as a trait object.
pub(crate) trait Entry: Send + Sync {
    fn cells(&self) -> Cells;
    fn family(&self, spec: &Spec) -> Result<AnyFamily>;
    fn read(&self, json: Value, spec: &Spec) -> Result<AnyComponent>;
    /// `None` for a component of another family.
    fn write(&self, component: &AnyComponent) -> Option<Value>;
}

impl<P: Plugin> Entry for P {
    fn cells(&self) -> Cells {
        Plugin::cells(self)
    }

    fn family(&self, spec: &Spec) -> Result<AnyFamily> {
        self.with(spec).map(AnyFamily::new)
    }

    fn read(&self, json: Value, spec: &Spec) -> Result<AnyComponent> {
        self.with(spec)?.adopt(&P::read(json, spec)?).map(AnyComponent::new)
    }

    fn write(&self, component: &AnyComponent) -> Option<Value> {
        component.get().map(P::write)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().replace('_', "-");
        Self::known().find(|kind| kind.name().eq_ignore_ascii_case(&name)).ok_or_else(|| {
            let names = Self::known().map(Self::name).collect::<Vec<_>>().join(", ");
            Error::parameter("family", format!("{text:?} is not one of {names}"))
        })
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}
