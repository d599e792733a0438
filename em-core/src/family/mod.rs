//! What is to be fitted.

mod belief;
mod notice;

pub use belief::Belief;
pub use notice::{Flaw, Notice};

use crate::{ColumnSummary, Degenerate, MixtureComponent, Parameter, Result, Summary};

/// The specification of a mixture's components: their kind, what they share, their prior.
///
/// Only [`broad`](Self::broad) is required.
pub trait Family: Clone + Send + Sync {
    /// The fitted thing.
    type Component: MixtureComponent;

    /// A rough component that covers all the data. The rows are checked against it afterwards, so
    /// it must tolerate a summary of invalid ones.
    fn broad(&self, summary: &Summary) -> Result<Self::Component>;

    /// A [`broad`](Self::broad) component for each of the first places; the last serves all further ones. Replace it
    /// to give them different [kinds](MixtureComponent::is_same_kind), or join two families with [`Kinds`](crate::Kinds).
    fn kinds(&self, summary: &Summary) -> Result<Vec<Self::Component>> {
        Ok(vec![self.broad(summary)?])
    }

    /// Adapts a copy of the family to the data before a fit of `k` components, or refuses the fit.
    fn prepare(&mut self, _data: &Overview, _k: usize) -> Result<Vec<Notice>> {
        Ok(Vec::new())
    }

    /// A component of a given start, in the form whose statistics this family's M-step reads.
    fn adopt(&self, component: &Self::Component) -> Result<Self::Component> {
        Ok(component.clone())
    }

    /// Appends the coordinates in which k-means starts and splits measure `row`: always as many,
    /// with NaN for unknown ones. By default, each modelled cell in standard deviations of its column. A
    /// regression puts its response first.
    fn coordinates(&self, columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        let modelled = row.iter().zip(columns).filter(|(_, column)| !column.is_given);
        out.extend(modelled.map(|(x, column)| (x - column.mean) / column.variance.sqrt()));
    }

    /// The M-step of one component. Replace it to add a prior.
    fn reestimate(&self, tally: &Tally<Self::Component>) -> Result<Self::Component, Degenerate> {
        tally.component.reestimate(tally.count, tally.sums)
    }

    /// The M-step of all components. Replace it to share parameters between them.
    /// A component whose count is 0 is to be returned as it is.
    fn maximize(
        &self,
        tallies: &[Tally<Self::Component>],
        fixed: &Fixed,
    ) -> Result<Vec<Self::Component>, Degenerate> {
        let estimate = |(index, tally): (usize, &Tally<Self::Component>)| {
            let stays = tally.count == 0.0 || fixed.holds_all_of(tally.component, index);
            if stays { Ok(tally.component.clone()) } else { self.reestimate(tally) }
        };
        tallies.iter().enumerate().map(estimate).collect()
    }

    /// Whether [`maximize`](Self::maximize), once prepared, reads only a total of the sums that a shared
    /// parameter pools. A fit then lets the kernel [skip the parts](crate::kernel::Stretch::may_pool).
    fn pools_statistics(&self) -> bool {
        false
    }

    /// The number of free parameters of `components` together, without the mixing weights.
    fn n_parameters(&self, components: &[&Self::Component], fixed: &Fixed) -> usize {
        let free = components
            .iter()
            .enumerate()
            .filter(|&(index, component)| !fixed.holds_all_of(*component, index));
        free.map(|(_, component)| component.n_parameters()).sum()
    }

    /// The names that [`maximize`](Self::maximize) can hold fixed. By default a component is fixed
    /// whole, by the name that all its parameters have.
    fn fixable(&self, component: &Self::Component) -> Vec<&'static str> {
        let mut names: Vec<_> = component.parameters().iter().map(|parameter| parameter.name).collect();
        names.dedup();
        if names.len() == 1 { names } else { Vec::new() }
    }

    /// ln of the prior density of `components`, up to a constant.
    fn log_prior(&self, _components: &[&Self::Component]) -> f64 {
        0.0
    }

    /// What the M-step charges `component` for each of its rows, as a ridge does. The E-step knows nothing of it, so
    /// the log-likelihood may fall. A step is judged by its gain less the change in these charges.
    fn penalty(&self, _component: &Self::Component) -> f64 {
        0.0
    }

    /// Its prior, once it is prepared for [variational Bayes](crate::Em::variational). Most families have none.
    fn belief(&self) -> Option<&dyn Belief> {
        None
    }

    /// Why `component`, fitted to so many `rows`, is an accident of the sample, if it is.
    /// A run with a flaw loses to any run without, so keep this for a handful of rows.
    fn flaw(&self, _component: &Self::Component, _rows: f64) -> Option<Flaw> {
        None
    }

    /// The sets of columns in which `component` is thin. With missing cells, the `rows` of
    /// [`flaw`](Self::flaw) are the fewest that observe all of one set.
    fn thin_columns(&self, _component: &Self::Component) -> Vec<Vec<usize>> {
        Vec::new()
    }

    /// Calls `edit` on each of the `sums` that counts events, such as successes. EM neither reaches a
    /// probability of 0 nor leaves one, so the driver edits the counts that are near it.
    fn edit_events(&self, _component: &Self::Component, _sums: &mut [f64], _edit: fn(&mut f64)) {}

    /// The estimates of `component` that lie at an end of their range, such as a probability of 0.
    fn limits(&self, _component: &Self::Component) -> Vec<Parameter> {
        Vec::new()
    }

    /// How many different rows `component` allows. A mixture with as many parameters is not identified.
    fn n_outcomes(&self, _component: &Self::Component) -> f64 {
        f64::INFINITY
    }

    /// The volume of the smallest box, parallel to the axes, that holds the modelled columns. A
    /// constant one counts as 1 / the density of its value.
    fn volume(&self, columns: &[ColumnSummary]) -> f64 {
        columns.iter().filter(|column| column.varies()).map(|column| column.max - column.min).product()
    }

    /// Whether every mixture of `other` is one of this family too, once both are prepared. A choice
    /// keeps such models in order, and fits only one of two that contain each other.
    fn contains(&self, _other: &Self) -> bool {
        false
    }
}

/// What a family may learn of the data before a fit.
pub struct Overview<'a> {
    /// A description of all rows.
    pub summary: &'a Summary,
    /// The parameters that need not be estimated.
    pub fixed: &'a Fixed,
    /// Under variational Bayes, the sums that the family's [`broad`](Family::broad) component gathers from all rows.
    pub variational: Option<&'a [f64]>,
    pub(crate) sample: &'a crate::data::Dataset,
    pub(crate) first_column: usize,
}

impl Overview<'_> {
    /// The number of rows in a random sample, which is all of a small dataset.
    pub fn sample_rows(&self) -> usize {
        self.sample.n_rows()
    }

    /// The notice that names the constant modelled columns, if there are any.
    pub fn constant_notice(&self) -> Option<Notice> {
        let summary = &self.summary.columns;
        let columns: Vec<usize> = (0..summary.len())
            .filter(|&column| summary[column].is_constant() && !summary[column].is_given)
            .collect();
        (!columns.is_empty()).then_some(Notice::Constant { columns })
    }

    /// One cell of the sample.
    pub fn cell(&self, row: usize, column: usize) -> f64 {
        self.sample.cell(row, self.first_column + column)
    }

    /// The weight of one row of the sample.
    pub fn weight(&self, row: usize) -> f64 {
        self.sample.weight(row)
    }
}

/// A component with what it gathered in an E-step.
pub struct Tally<'a, C> {
    /// The component that accumulated the sums.
    pub component: &'a C,
    /// The total of its responsibilities.
    pub count: f64,
    /// Its statistics.
    pub sums: &'a [f64],
}

/// The parameters that stay as they start.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fixed {
    /// A name, and its component unless it is fixed in all.
    pub(crate) entries: Vec<(String, Option<usize>)>,
}

impl Fixed {
    /// The name of the mixing weights.
    pub const WEIGHT: &'static str = "weight";

    /// Whether the parameter `name` of a component is fixed.
    pub fn holds(&self, name: &str, component: usize) -> bool {
        self.entries
            .iter()
            .any(|(fixed, index)| fixed == name && index.is_none_or(|index| index == component))
    }

    /// Whether anything but mixing weights is fixed.
    pub(crate) fn holds_components(&self) -> bool {
        self.entries.iter().any(|(name, _)| name != Self::WEIGHT)
    }

    /// What is fixed in the components at `places`, when those are numbered from 0.
    pub(crate) fn among(&self, places: &[usize]) -> Self {
        let renumbered = |(name, index): &(String, Option<usize>)| match index {
            Some(index) => Some((name.clone(), Some(places.iter().position(|place| place == index)?))),
            None => Some((name.clone(), None)),
        };
        Self { entries: self.entries.iter().filter_map(renumbered).collect() }
    }

    pub(crate) fn holds_all_of(&self, component: &impl MixtureComponent, index: usize) -> bool {
        self.holds_components()
            && component.parameters().iter().all(|parameter| self.holds(parameter.name, index))
    }
}

/// The components at the first `k` places of a family's [`kinds`](Family::kinds).
pub(crate) fn first_places<C: Clone>(kinds: &[C], k: usize) -> impl Iterator<Item = C> {
    kinds.iter().chain(kinds.last().into_iter().cycle()).take(k).cloned()
}
