//! What is learnt of the data once, whatever the model: its summary, and the rows that the search works on.

use std::sync::Arc;

use crate::component::one_of_each_kind;
use crate::mixture::Weighting;
use crate::{
    Cutoff, Dataset, Draw, Em, Error, Family, Mixture, MixtureComponent, Result, Source, Start, Summary,
};

/// The least rows of the sample: enough to notice a group of one row in a few hundred.
const SAMPLE_ROWS: f64 = 4096.0;
/// The rows for each component: a few for each sum, up to a dozen for each column, within this range.
const ROWS_PER_SUM: usize = 3;
const ROWS_PER_COLUMN: usize = 12;
const ROWS_PER_COMPONENT: [usize; 2] = [128, 1024];
/// A sample repays its passes on all rows only if it leaves out this many rows for each that it takes.
const LEAST_THINNING: f64 = 4.0;

/// Rows are collapsed if there are at least so many, which repeat so many times on average, and if that leaves at
/// most so many rows and cells. Finding that there are more then takes under a millisecond.
const LEAST_COLLAPSED: usize = 2048;
const LEAST_REPEATS: usize = 4;
const MOST_DISTINCT: [usize; 2] = [1 << 13, 1 << 16];

/// Some of the rows, weighted to stand for all.
#[derive(Clone)]
pub(crate) struct Subsample {
    pub rows: Dataset,
    /// Each observation's chance to be among them; infinite if they are all the rows.
    pub rate: f64,
    /// Whether they give every pass exactly, and stand in for the source: the distinct rows, or all of some groups.
    pub is_collapsed: bool,
    /// Under variational Bayes, the sums of a broad component on all rows.
    pub sums: Option<Arc<[f64]>>,
}

impl Subsample {
    /// The [`rate`](Self::rate) for `k` such components.
    pub fn rate_for(summary: &Summary, component: &impl MixtureComponent, k: usize, effort: f64) -> f64 {
        let each = (ROWS_PER_SUM * component.n_statistics()).min(ROWS_PER_COLUMN * component.n_columns());
        let each = each.clamp(ROWS_PER_COMPONENT[0], ROWS_PER_COMPONENT[1]);
        let wanted = SAMPLE_ROWS.max((k * each) as f64) * effort.max(1.0).sqrt();
        if summary.rows as f64 <= LEAST_THINNING * wanted { f64::INFINITY } else { wanted / summary.n() }
    }

    /// How many observations one of its rows stands for, at the least.
    pub fn thinning(&self) -> f64 {
        self.rate.recip().max(1.0)
    }

    pub fn is_whole(&self) -> bool {
        self.rate == f64::INFINITY
    }
}

/// Describes, checks and samples `data` for a fit of up to `em.k` components.
pub(crate) fn summarize_and_sample<Fam: Family>(
    em: &Em<Fam>,
    data: &dyn Source<Fam::Component>,
) -> Result<(Arc<Summary>, Subsample)> {
    let mut summary = data.summarize(em.k)?;
    if summary.rows == 0 {
        return Err(Error::NoRows);
    }
    if let Some(column) = summary.columns.iter().position(|column| column.weight == 0.0) {
        return Err(Error::EmptyColumn { column });
    }
    let broads = super::broads(em, &super::of_components(em, &summary)?)?;
    let (component, k) =
        (&broads[broads.len() - 1], if matches!(em.start, Start::Model(_)) { 1 } else { em.k });
    let (model, width) = (component.n_columns() + em.n_weight_columns(), summary.columns.len());
    if model != width {
        return Err(Error::Shape { model, data: width });
    }
    one_of_each_kind(&broads).into_iter().try_for_each(|kind| data.check(kind, em.k))?;
    if broads.len() > 1 {
        // A row that no kind allows is refused here, where it has its own number.
        let all = Mixture::new(vec![1.0 / broads.len() as f64; broads.len()], broads.clone())?;
        data.pass(
            &Mixture { weighting: Weighting::ignoring(em.n_weight_columns()), ..all },
            Cutoff::Rounding,
        )?;
    }
    for column in component.given_columns().into_iter().chain(component.n_columns()..width) {
        summary.columns[column].is_given = true;
    }
    if em.is_grouped() && summary.columns[width - 1].missing > 0 {
        return Err(Error::Column {
            column: width - 1,
            problem: "has missing cells; give each row its group",
        });
    }
    let unit = summary.unit();

    let draw = |rate, seed| Draw { rate, seed, surprising: None }.take_from(data, unit);
    let most =
        (summary.rows / LEAST_REPEATS).min(MOST_DISTINCT[0]).min(MOST_DISTINCT[1] / summary.columns.len());
    let distinct =
        if summary.rows >= LEAST_COLLAPSED && !em.is_grouped() { data.distinct(most)? } else { None };
    let is_collapsed = distinct.is_some() || em.is_grouped();
    let rate =
        if is_collapsed { f64::INFINITY } else { Subsample::rate_for(&summary, component, k, em.effort) };
    let rows = distinct.map_or_else(|| draw(rate, em.seed), |distinct| distinct.pack(unit))?;

    // The rounding bounds the likelihood, so it must depend on neither the seed nor k.
    match summary.rounding_rate() {
        own if is_collapsed || own.min(rate) == f64::INFINITY => summary.measure_rounding(&rows),
        own => summary.measure_rounding(&draw(own, 0)?),
    }
    let sums = |_| -> Result<_> {
        // A labelled row counts only in its own component, so each label has a copy.
        let (broad, copies) =
            (em.family.broad(&super::of_components(em, &summary)?)?, summary.last_label.unwrap_or(0) + 1);
        let alike = Mixture {
            weighting: Weighting::ignoring(em.n_weight_columns()),
            ..Mixture::unchecked(vec![1.0 / copies as f64; copies], vec![broad; copies])
        };
        let sums = data.pass(&alike, Cutoff::Rounding)?.scaled(unit.recip()).sums;
        let width = sums.len() / copies;
        Ok((0..width).map(|at| sums[at..].iter().step_by(width).sum()).collect())
    };
    let sums = em.variational.map(sums).transpose()?;
    Ok((summary.into(), Subsample { rows, rate, is_collapsed, sums }))
}
