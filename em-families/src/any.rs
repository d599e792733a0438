//! The enums that stand for any family and any component. Each call is passed on once a block.

/// Defines `Kind`, `AnyFamily` and `AnyComponent` for a list of families, their components and their names.
macro_rules! families {
    ($($family:ident($component:ty): $name:literal,)*) => {
        /// One built-in family.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub enum Kind {
            $(#[doc = concat!("`", $name, "`.")] #[serde(rename = $name)] $family,)*
        }

        impl Kind {
            /// Every family.
            pub const ALL: &[Self] = &[$(Self::$family,)*];

            /// Its name at the command line and in the model file.
            pub fn name(self) -> &'static str {
                match self { $(Self::$family => $name,)* }
            }

            /// What its columns hold.
            pub fn cells(self) -> Cells {
                match self { $(Self::$family => <$family as Builtin>::CELLS,)* }
            }

            pub(crate) fn family(self, spec: &Spec) -> Result<AnyFamily> {
                Ok(match self { $(Self::$family => AnyFamily::$family(<$family as Builtin>::with(spec)?),)* })
            }

            pub(crate) fn read(self, json: Value, spec: &Spec) -> Result<AnyComponent> {
                Ok(match self { $(Self::$family => AnyComponent::$family(<$family as Builtin>::read(json, spec)?),)* })
            }
        }

        impl AnyComponent {
            /// Each group of columns with its family, its component and its JSON.
            pub(crate) fn parts(&self) -> Vec<(Kind, &Self, Value)> {
                match self {
                    $(Self::$family(component) => vec![(Kind::$family, self, <$family as Builtin>::write(component))],)*
                    Self::Mixed(product) => [product.first.parts(), product.second.parts()].concat(),
                }
            }
        }

        /// Any built-in family, or a product of them. [`Spec::family`] makes one.
        #[derive(Clone, Debug)]
        pub enum AnyFamily {
            $(#[doc = concat!("`", $name, "`.")] $family($family),)*
            /// Groups of columns, each with its own family.
            Mixed(Box<em_core::Product<Self, Self>>),
        }

        /// A component of an [`AnyFamily`]. Those of one mixture must be of one variant.
        #[derive(Clone, Debug, PartialEq)]
        pub enum AnyComponent {
            $(#[doc = concat!("`", $name, "`.")] $family($component),)*
            /// Groups of columns, each with its own component.
            Mixed(Box<em_core::Product<Self, Self>>),
        }

        $crate::any::delegate! {
            $($family: $component,)*
            Mixed: em_core::Product<AnyComponent, AnyComponent>,
        }
    };
}

/// Implements the core's traits on the two enums by asking the variant.
macro_rules! delegate {
    ($($variant:ident: $component:ty,)*) => {
        const _: () = {
            use std::borrow::Borrow;

            use em_core::kernel::Kernel;
            use em_core::random::Random;
            use em_core::*;

            /// The component of one family, inside the enum.
            trait Variant: Sized {
                fn of(any: &AnyComponent) -> Option<&Self>;
                fn any(self) -> AnyComponent;

                fn all<'a>(components: impl IntoIterator<Item = &'a AnyComponent>) -> Vec<&'a Self> {
                    components.into_iter().map(|any| Self::of(any).expect("a mixture has one kind of component")).collect()
                }
            }

            $(impl Variant for $component {
                fn of(any: &AnyComponent) -> Option<&Self> {
                    if let AnyComponent::$variant(component) = any { Some(component.borrow()) } else { None }
                }

                fn any(self) -> AnyComponent {
                    AnyComponent::$variant(self.into())
                }
            })*

            macro_rules! ask {
                ($any:expr, $own:pat => $call:expr) => {
                    match $any { $(AnyComponent::$variant($own) => $call,)* }
                };
            }

            macro_rules! ask_family {
                ($any:expr, $own:pat => $call:expr) => {
                    match $any { $(AnyFamily::$variant($own) => $call,)* }
                };
            }

            #[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
            impl MixtureComponent for AnyComponent {
                fn handles_missing(&self) -> bool {
                    ask!(self, own => own.handles_missing())
                }

                fn n_columns(&self) -> usize {
                    ask!(self, own => own.n_columns())
                }

                fn given_columns(&self) -> Vec<usize> {
                    ask!(self, own => own.given_columns())
                }

                fn n_statistics(&self) -> usize {
                    ask!(self, own => own.n_statistics())
                }

                fn parameters(&self) -> Vec<Parameter> {
                    ask!(self, own => own.parameters())
                }

                fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
                    ask!(self, own => own.log_density(rows, out))
                }

                fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
                    ask!(self, own => own.accumulate(rows, weights, sums))
                }

                fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
                    ask!(self, own => own.reestimate(count, sums).map(Variant::any))
                }

                fn n_parameters(&self) -> usize {
                    ask!(self, own => own.n_parameters())
                }

                fn check<F: Real>(&self, rows: &Block<F>) -> Result<()> {
                    ask!(self, own => own.check(rows))
                }

                fn rebase(&self, to: &Self, count: f64, sums: &mut [f64]) {
                    ask!(self, own => Variant::of(to).into_iter().for_each(|to| own.rebase(to, count, sums)))
                }

                fn standardize(&self, typical: &[f64], change: &mut [f64]) {
                    ask!(self, own => own.standardize(typical, change))
                }

                fn held_columns(&self) -> Vec<usize> {
                    ask!(self, own => own.held_columns())
                }

                fn is_like(&self, other: &Self) -> bool {
                    ask!(self, own => Variant::of(other).is_some_and(|other| own.is_like(other)))
                }

                fn kernel<'a, F: Real>(components: &[&'a Self]) -> Box<dyn Kernel<F> + 'a> {
                    type Make<F> = for<'a> fn(&[&'a AnyComponent]) -> Box<dyn Kernel<F> + 'a>;
                    static NARROW: Make<f32> = kernel;
                    static WIDE: Make<f64> = kernel;
                    simd::compiled_once::<Make<F>>(&NARROW, &WIDE)(components)
                }
            }

            fn kernel<'a, F: Real>(components: &[&'a AnyComponent]) -> Box<dyn Kernel<F> + 'a> {
                match components[0] {
                    $(AnyComponent::$variant(_) => <$component>::kernel(&Variant::all(components.iter().copied())),)*
                }
            }

            impl Sample for AnyComponent {
                fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
                    ask!(self, own => own.sample(random, row))
                }
            }

            impl Marginal for AnyComponent {
                fn marginal(&self, columns: &[usize]) -> Result<Self> {
                    ask!(self, own => own.marginal(columns).map(Variant::any))
                }

                fn conditional(&self, row: &[f64]) -> Result<Self> {
                    ask!(self, own => own.conditional(row).map(Variant::any))
                }

                fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
                    let (weights, all) = (components.iter().map(|term| term.0), components.iter().map(|term| term.1));
                    match components[0].1 {
                        $(Self::$variant(_) => <$component>::impute(&weights.zip(Variant::all(all)).collect::<Vec<_>>(), row),)*
                    }
                }
            }

            fn narrow<'a, C: Variant>(tally: &Tally<'a, AnyComponent>) -> Result<Tally<'a, C>, Degenerate> {
                let component = C::of(tally.component).ok_or(Degenerate(OTHER_FAMILY))?;
                Ok(Tally { component, count: tally.count, sums: tally.sums })
            }

            const OTHER_FAMILY: &str = "the components are of another family";

            #[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
            impl Family for AnyFamily {
                type Component = AnyComponent;

                fn broad(&self, summary: &Summary) -> Result<AnyComponent> {
                    ask_family!(self, own => own.broad(summary).map(Variant::any))
                }

                fn prepare(&mut self, data: &Overview, k: usize) -> Result<Vec<Notice>> {
                    ask_family!(self, own => own.prepare(data, k))
                }

                fn adopt(&self, component: &AnyComponent) -> Result<AnyComponent> {
                    let other = || Error::parameter("start", OTHER_FAMILY);
                    ask_family!(self, own => own.adopt(Variant::of(component).ok_or_else(other)?).map(Variant::any))
                }

                fn coordinates(&self, columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
                    ask_family!(self, own => own.coordinates(columns, row, out))
                }

                fn reestimate(&self, tally: &Tally<AnyComponent>) -> Result<AnyComponent, Degenerate> {
                    ask_family!(self, own => own.reestimate(&narrow(tally)?).map(Variant::any))
                }

                fn pools_statistics(&self) -> bool {
                    ask_family!(self, own => own.pools_statistics())
                }

                fn maximize(&self, tallies: &[Tally<AnyComponent>], fixed: &Fixed) -> Result<Vec<AnyComponent>, Degenerate> {
                    ask_family!(self, own => {
                        let components = own.maximize(&tallies.iter().map(narrow).collect::<Result<Vec<_>, _>>()?, fixed)?;
                        Ok(components.into_iter().map(Variant::any).collect())
                    })
                }

                fn n_parameters(&self, components: &[&AnyComponent], fixed: &Fixed) -> usize {
                    ask_family!(self, own => own.n_parameters(&Variant::all(components.iter().copied()), fixed))
                }

                fn fixable(&self, component: &AnyComponent) -> Vec<&'static str> {
                    ask_family!(self, own => Variant::of(component).map_or_else(Vec::new, |component| own.fixable(component)))
                }

                fn log_prior(&self, components: &[&AnyComponent]) -> f64 {
                    ask_family!(self, own => own.log_prior(&Variant::all(components.iter().copied())))
                }

                fn flaw(&self, component: &AnyComponent, rows: f64) -> Option<Flaw> {
                    ask_family!(self, own => own.flaw(Variant::of(component)?, rows))
                }

                fn thin_columns(&self, component: &AnyComponent) -> Vec<Vec<usize>> {
                    ask_family!(self, own => Variant::of(component).map_or_else(Vec::new, |component| own.thin_columns(component)))
                }

                fn edit_events(&self, component: &AnyComponent, sums: &mut [f64], edit: fn(&mut f64)) {
                    ask_family!(self, own => Variant::of(component).into_iter().for_each(|component| own.edit_events(component, sums, edit)))
                }

                fn limits(&self, component: &AnyComponent) -> Vec<Parameter> {
                    ask_family!(self, own => Variant::of(component).map_or_else(Vec::new, |component| own.limits(component)))
                }

                fn n_outcomes(&self, component: &AnyComponent) -> f64 {
                    ask_family!(self, own => Variant::of(component).map_or(f64::INFINITY, |component| own.n_outcomes(component)))
                }

                fn volume(&self, columns: &[ColumnSummary]) -> f64 {
                    ask_family!(self, own => own.volume(columns))
                }

                fn contains(&self, other: &Self) -> bool {
                    match (self, other) {
                        $((Self::$variant(own), Self::$variant(other)) => own.contains(other),)*
                        _ => false,
                    }
                }
            }
        };
    };
}

pub(crate) use {delegate, families};
