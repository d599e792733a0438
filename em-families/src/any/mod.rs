//! Any family and any component, chosen at run time. Each call is passed on once a block.

mod component;
mod family;

use std::any::Any;

use em_bernoulli::{Bernoulli, Binomial, Bits, Successes};
use em_categorical::{Answers, Categorical};
use em_core::Product;
use em_gaussian::{Gaussian, Normal};
use em_poisson::{Counts, Poisson};
use em_student::{Student, StudentT};

pub use component::{Component, OtherComponent};
pub use family::OtherFamily;

/// Defines an enum of some types, of products, and of any other type that has the trait `$erased`.
macro_rules! any {
    ($(#[$meta:meta])* $any:ident, $other:ident: $erased:path { $($variant:ident($own:ty),)* }) => {
        $(#[$meta])*
        #[non_exhaustive]
        pub enum $any {
            $(#[doc = concat!("[`", stringify!($own), "`].")] $variant($own),)*
            /// Groups of columns, each with its own.
            Mixed(Box<Product<Self, Self>>),
            /// Any other, which [`get`](Self::get) gives back.
            Other($other),
        }

        impl $any {
            /// The one of type `T`, if it is that.
            pub fn get<T: Any>(&self) -> Option<&T> {
                (self.erased() as &dyn Any).downcast_ref()
            }

            fn erased(&self) -> &dyn $erased {
                match self {
                    $(Self::$variant(own) => own,)*
                    Self::Mixed(product) => &**product,
                    Self::Other(other) => &*other.0,
                }
            }

            /// Puts `own` in its variant.
            fn of(own: impl $erased) -> Self {
                let own: Box<dyn $erased> = Box::new(own);
                $(if (&*own as &dyn Any).is::<$own>() {
                    return Self::$variant(*(own as Box<dyn Any>).downcast().expect("it is of that type"));
                })*
                if (&*own as &dyn Any).is::<Product<Self, Self>>() {
                    return Self::Mixed((own as Box<dyn Any>).downcast().expect("it is of that type"));
                }
                Self::Other($other(own))
            }
        }
    };
}

any! {
    /// Any family that has a [`Kind`](crate::Kind), or a product of them. [`Spec::family`](crate::Spec::family) makes one.
    #[derive(Clone, Debug)]
    AnyFamily, OtherFamily: family::Erased {
        Gaussian(Gaussian),
        StudentT(StudentT),
        Poisson(Poisson),
        Bernoulli(Bernoulli),
        Categorical(Categorical),
        Binomial(Binomial),
    }
}

any! {
    /// A component of an [`AnyFamily`]. Those of one mixture must be of one type.
    #[derive(Clone, Debug, PartialEq)]
    AnyComponent, OtherComponent: component::Erased {
        Gaussian(Normal),
        StudentT(Student),
        Poisson(Counts),
        Bernoulli(Bits),
        Categorical(Answers),
        Binomial(Successes),
    }
}

impl AnyFamily {
    /// A family of any type.
    pub fn new(family: impl em_core::Family<Component: Component> + std::fmt::Debug + 'static) -> Self {
        Self::of(family)
    }
}

impl AnyComponent {
    /// A component of any type.
    pub fn new(component: impl Component) -> Self {
        Self::of(component)
    }

    /// Its part for each group of columns.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Mixed(product) => [product.first.parts(), product.second.parts()].concat(),
            _ => vec![self],
        }
    }
}

/// Writes methods that are passed on as they are, in one of three places: the trait `Erased`, its implementation
/// for a type with the trait `$own`, and that trait's for the enum. A first argument may be `&component`.
macro_rules! pass_on {
    (declare; $(fn $name:ident($(&$component:ident $(,)?)? $($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($component: &AnyComponent,)? $($argument: $type),*) -> $result;)*
    };
    (to $own:ident; $(fn $name:ident($(&$component:ident $(,)?)? $($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($component: &AnyComponent,)? $($argument: $type),*) -> $result {
            $own::$name(self, $(own($component),)? $($argument),*)
        })*
    };
    (erased; $(fn $name:ident($(&$component:ident $(,)?)? $($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($component: &AnyComponent,)? $($argument: $type),*) -> $result {
            self.erased().$name($($component,)? $($argument),*)
        })*
    };
}

use pass_on;

/// The component inside `any`, which has been found to be of its mixture's type.
fn own<C: Any>(any: &AnyComponent) -> &C {
    any.get().expect("a mixture has one type of component")
}

fn all<'a, C: Any>(components: &[&'a AnyComponent]) -> Vec<&'a C> {
    components.iter().map(|&any| own(any)).collect()
}
