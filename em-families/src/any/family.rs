//! The trait of a family, for a type that is known only at run time.

use std::any::Any;
use std::fmt::{self, Debug};

use em_core::{
    Belief, ColumnSummary, Degenerate, Error, Family, Fixed, Flaw, Notice, Overview, Parameter, Result,
    Summary, Tally,
};

use super::{AnyComponent, AnyFamily, Component, all, own, pass_on};

const OTHER_FAMILY: &str = "the components are of another family";

/// A family of a type that has no variant of its own.
pub struct OtherFamily(pub(super) Box<dyn Erased>);

macro_rules! plain_methods {
    ($($place:tt)*) => {
        pass_on! {
            $($place)*;
            fn coordinates(columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) -> ();
            fn pools_statistics() -> bool;
            fn fixable(&component) -> Vec<&'static str>;
            fn penalty(&component) -> f64;
            fn belief() -> Option<&dyn Belief>;
            fn flaw(&component, rows: f64) -> Option<Flaw>;
            fn thin_columns(&component) -> Vec<Vec<usize>>;
            fn edit_events(&component, sums: &mut [f64], edit: fn(&mut f64)) -> ();
            fn limits(&component) -> Vec<Parameter>;
            fn n_outcomes(&component) -> f64;
            fn volume(columns: &[ColumnSummary]) -> f64;
        }
    };
}

/// A [`Family`] as a trait object.
pub(super) trait Erased: Any + Debug + Send + Sync {
    plain_methods!(declare);
    fn broad(&self, summary: &Summary) -> Result<AnyComponent>;
    fn kinds(&self, summary: &Summary) -> Result<Vec<AnyComponent>>;
    fn prepared(&self, data: &Overview, k: usize) -> Result<(AnyFamily, Vec<Notice>)>;
    fn adopt(&self, component: &AnyComponent) -> Result<AnyComponent>;
    fn reestimate(&self, tally: &Tally<AnyComponent>) -> Result<AnyComponent, Degenerate>;
    fn maximize(
        &self,
        tallies: &[Tally<AnyComponent>],
        fixed: &Fixed,
    ) -> Result<Vec<AnyComponent>, Degenerate>;
    fn n_parameters(&self, components: &[&AnyComponent], fixed: &Fixed) -> usize;
    fn log_prior(&self, components: &[&AnyComponent]) -> f64;
    fn contains(&self, other: &AnyFamily) -> bool;
    fn boxed(&self) -> Box<dyn Erased>;
}

fn narrow<'a, C: Any>(tally: &Tally<'a, AnyComponent>) -> Result<Tally<'a, C>, Degenerate> {
    let component = tally.component.get().ok_or(Degenerate(OTHER_FAMILY))?;
    Ok(Tally { component, count: tally.count, sums: tally.sums })
}

impl<Fam: Family<Component: Component> + Debug + 'static> Erased for Fam {
    plain_methods!(to Family);

    fn broad(&self, summary: &Summary) -> Result<AnyComponent> {
        Family::broad(self, summary).map(AnyComponent::of)
    }

    fn kinds(&self, summary: &Summary) -> Result<Vec<AnyComponent>> {
        Ok(Family::kinds(self, summary)?.into_iter().map(AnyComponent::of).collect())
    }

    fn prepared(&self, data: &Overview, k: usize) -> Result<(AnyFamily, Vec<Notice>)> {
        let mut family = self.clone();
        let notices = family.prepare(data, k)?;
        Ok((AnyFamily::of(family), notices))
    }

    fn adopt(&self, component: &AnyComponent) -> Result<AnyComponent> {
        let component = component.get().ok_or_else(|| Error::parameter("start", OTHER_FAMILY))?;
        Family::adopt(self, component).map(AnyComponent::of)
    }

    fn reestimate(&self, tally: &Tally<AnyComponent>) -> Result<AnyComponent, Degenerate> {
        Family::reestimate(self, &narrow(tally)?).map(AnyComponent::of)
    }

    fn maximize(
        &self,
        tallies: &[Tally<AnyComponent>],
        fixed: &Fixed,
    ) -> Result<Vec<AnyComponent>, Degenerate> {
        let tallies = tallies.iter().map(narrow).collect::<Result<Vec<_>, _>>()?;
        Ok(Family::maximize(self, &tallies, fixed)?.into_iter().map(AnyComponent::of).collect())
    }

    fn n_parameters(&self, components: &[&AnyComponent], fixed: &Fixed) -> usize {
        Family::n_parameters(self, &all(components), fixed)
    }

    fn log_prior(&self, components: &[&AnyComponent]) -> f64 {
        Family::log_prior(self, &all(components))
    }

    fn contains(&self, other: &AnyFamily) -> bool {
        other.get().is_some_and(|other| Family::contains(self, other))
    }

    fn boxed(&self) -> Box<dyn Erased> {
        Box::new(self.clone())
    }
}

#[deny(clippy::missing_trait_methods, reason = "a wrapper must pass on every method")]
impl Family for AnyFamily {
    type Component = AnyComponent;

    plain_methods!(erased);

    fn broad(&self, summary: &Summary) -> Result<AnyComponent> {
        self.erased().broad(summary)
    }

    fn kinds(&self, summary: &Summary) -> Result<Vec<AnyComponent>> {
        self.erased().kinds(summary)
    }

    fn prepare(&mut self, data: &Overview, k: usize) -> Result<Vec<Notice>> {
        let (prepared, notices) = self.erased().prepared(data, k)?;
        *self = prepared;
        Ok(notices)
    }

    fn adopt(&self, component: &AnyComponent) -> Result<AnyComponent> {
        self.erased().adopt(component)
    }

    fn reestimate(&self, tally: &Tally<AnyComponent>) -> Result<AnyComponent, Degenerate> {
        self.erased().reestimate(tally)
    }

    fn maximize(
        &self,
        tallies: &[Tally<AnyComponent>],
        fixed: &Fixed,
    ) -> Result<Vec<AnyComponent>, Degenerate> {
        self.erased().maximize(tallies, fixed)
    }

    fn n_parameters(&self, components: &[&AnyComponent], fixed: &Fixed) -> usize {
        self.erased().n_parameters(components, fixed)
    }

    fn log_prior(&self, components: &[&AnyComponent]) -> f64 {
        self.erased().log_prior(components)
    }

    fn contains(&self, other: &Self) -> bool {
        self.erased().contains(other)
    }
}

impl Clone for OtherFamily {
    fn clone(&self) -> Self {
        Self(self.0.boxed())
    }
}

impl Debug for OtherFamily {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}
