//! Which views suit which columns.

use em_core::{MixtureComponent, Result};
use em_families::{Cells, Kind};

use super::histogram::Histogram;
use super::plane::Plane;
use super::profile::Profile;
use super::scatter::{Cloud, MOST_DOTS};
use super::subject::{MOST_DRAWN, Subject};
use super::survival;
use super::trend::{self, Trend};
use crate::draw::shorten;
use crate::{Figure, Panel, Style};

/// The most columns that are shown in pairs.
const MOST_PAIRED: usize = 5;

/// The most columns that get a panel each, and the panels in a row.
const MOST_PANELS: usize = 9;
const ABREAST: usize = 3;
/// The height of such a panel.
const SMALL: f64 = 180.0;

/// A way to look at a mixture in one panel. It is chosen for the fit, and can show any iteration.
pub(super) enum View {
    Histogram(Histogram),
    /// A column of times, and that of their events.
    Survival(usize, usize),
    Plane(Plane),
    /// The share of successes against the number of trials.
    Funnel,
    Profile,
    /// Regressions, along some of their predictors.
    Lines(Vec<Trend>),
}

impl View {
    pub fn main(subject: &Subject) -> Self {
        match subject.measured[..] {
            _ if subject.model.spec.given.is_regression() => {
                Self::Lines(Trend::of_predictors(subject, MOST_PANELS))
            }
            [column] => Self::Histogram(Histogram::new(subject, column)),
            [x, y] => Self::Plane(Plane::of_columns(subject, x, y)),
            [_, ..] => Self::Plane(Plane::of_greatest_difference(subject)),
            [] if let Some(&column) = subject.quantities().first() => Self::of_quantity(subject, column),
            [] if subject.model.columns.len() > 1 || subject.cells(0) != Some(Cells::Counts) => Self::Profile,
            [] if subject.model.spec.uses(Kind::Binomial) && subject.trials().is_none() => Self::Funnel,
            [] => Self::Histogram(Histogram::new(subject, 0)),
        }
    }

    fn of_quantity(subject: &Subject, column: usize) -> Self {
        match subject.events_of(column) {
            Some(events) => Self::Survival(column, events),
            None => Self::Histogram(Histogram::new(subject, column)),
        }
    }

    pub fn panel(&self, subject: &Subject, dots: usize) -> Result<Panel> {
        match self {
            Self::Histogram(histogram) => histogram.panel(subject),
            Self::Survival(column, events) => survival::panel(subject, *column, *events),
            Self::Plane(plane) => Ok(Cloud::new(subject, dots)?.panel(plane)),
            Self::Funnel => Ok(Cloud::new(subject, dots)?.funnel()),
            Self::Lines(trends) => Ok(trends[0].lines(subject, &Cloud::new(subject, dots)?)),
            Self::Profile => Ok(Profile::discrete(subject)[0].panel(subject, 8)),
        }
    }
}

/// Adds the key and every view of the fit.
pub(super) fn all(figure: Figure, subject: &Subject) -> Result<Figure> {
    let (view, measured) = (View::main(subject), subject.measured.len());
    let is_paired = (3..=MOST_PAIRED).contains(&measured);
    // A lone quantity is the main view, and several get a small panel each.
    let quantities =
        Some(subject.quantities()).filter(|own| own.len() > 1 || measured > 0).unwrap_or_default();
    let has_curves =
        is_paired || !quantities.is_empty() || matches!(view, View::Histogram(_) | View::Survival(..));
    let has_sum = has_curves && subject.keys().len() != 1;
    let mut figure =
        figure.keys(subject.keys().into_iter().chain(has_sum.then(|| (Style::INK, "sum".into()))));
    figure = match &view {
        _ if is_paired => pairs(figure, subject)?,
        _ if measured == 0 && !quantities.is_empty() => figure,
        View::Survival(..) => figure.row(300.0, [view.panel(subject, 0)?]),
        View::Histogram(histogram) => {
            let figure = figure.row(300.0, [histogram.panel(subject)?]).note(histogram.note(subject));
            figure.row(150.0, histogram.close_ups(subject)?)
        }
        View::Plane(plane) => {
            let cloud = Cloud::new(subject, MOST_DOTS)?;
            let figure =
                figure.row(400.0, [cloud.panel(plane)]).note(cloud.note(std::slice::from_ref(plane)));
            figure.row(170.0, close_ups(subject, plane)?)
        }
        View::Funnel => {
            let cloud = Cloud::new(subject, MOST_DOTS)?;
            figure.row(300.0, [cloud.funnel()]).note(cloud.note(&[]))
        }
        View::Lines(trends) => {
            let cloud = Cloud::new(subject, MOST_DOTS / trends.len().min(ABREAST))?;
            abreast(figure, trends.iter().map(|trend| trend.lines(subject, &cloud)).collect(), 340.0)
                .note(cloud.note(&[]))
        }
        View::Profile => figure,
    };
    let panels = quantities
        .iter()
        .take(MOST_PANELS)
        .map(|&column| View::of_quantity(subject, column).panel(subject, 0));
    figure = abreast(figure, panels.collect::<Result<_>>()?, SMALL);
    let means = (measured > MOST_PAIRED).then(|| Profile::means(subject));
    let has_others = subject.model.columns.len() > 1 || matches!(view, View::Profile);
    let discrete = if has_others { Profile::discrete(subject) } else { Vec::new() };
    figure = means.iter().chain(&discrete).fold(figure, |figure, profile| profile.add(figure, subject));
    if let Some(logit) = subject.mixture.logit() {
        let trends = Trend::of_covariates(subject, logit, MOST_PANELS);
        figure = abreast(figure, trends.iter().map(|trend| trend.shares(subject, logit)).collect(), SMALL);
    }
    Ok(omissions(subject).into_iter().fold(figure, Figure::note))
}

/// Adds rows of small panels, or one panel of the height `alone`.
fn abreast(figure: Figure, panels: Vec<Panel>, alone: f64) -> Figure {
    let height = if panels.len() == 1 { alone } else { SMALL };
    panels.chunks(ABREAST).fold(figure, |figure, row| figure.row(height, row.to_vec()))
}

/// A panel for each speck that is more than one point, if there are only a few.
fn close_ups(subject: &Subject, plane: &Plane) -> Result<Vec<Panel>> {
    let spread_out =
        subject.drawn.iter().filter(|&&j| subject.mixture.components()[j].held_columns().is_empty());
    let specks: Vec<_> = spread_out.filter_map(|&j| Some((j, plane.close_up(subject, j)?))).collect();
    if !(1..=3).contains(&specks.len()) {
        return Ok(Vec::new());
    }
    let cloud = Cloud::new(subject, MOST_DOTS / 3)?;
    Ok(specks.iter().map(|(j, near)| cloud.panel(near).titled(format!("around component {j}"))).collect())
}

/// Each pair of columns, under the histogram of the first of them.
fn pairs(figure: Figure, subject: &Subject) -> Result<Figure> {
    let (columns, d) = (&subject.measured, subject.measured.len());
    let cloud = Cloud::new(subject, 3 * MOST_DOTS / (d * (d - 1)))?;
    let (mut planes, mut rows) = (Vec::new(), Vec::new());
    for (i, &y) in columns.iter().enumerate() {
        let own: Vec<Plane> = columns[..i].iter().map(|&x| Plane::of_columns(subject, x, y)).collect();
        let mut diagonal = Histogram::new(subject, y).panel(subject)?;
        (diagonal.x, diagonal.y) = (Plane::of_columns(subject, y, y).x.axis, diagonal.y.unmarked());
        let panels = own.iter().map(|plane| cloud.panel(plane)).chain([diagonal]).enumerate();
        rows.push(panels.map(|(place, panel)| panel.with_axis_text(i + 1 == d, place == 0)).collect());
        planes.extend(own);
    }
    Ok(figure.grid((560 / d) as f64, rows).note(cloud.note(&planes)))
}

fn omissions(subject: &Subject) -> Vec<String> {
    let given = &subject.model.spec.given;
    let names = subject.constant.iter().take(4).map(|&column| shorten(subject.row[column].0, 11, 120.0));
    let more = subject.constant.get(4).map(|_| format!("and {} more", subject.constant.len() - 4));
    let names = names.chain(more).collect::<Vec<_>>().join(", ");
    let constant = (!subject.constant.is_empty()).then(|| format!("Constant, and not drawn: {names}."));
    let crowded = subject.mixture.k() > MOST_DRAWN;
    let lighter = crowded.then(|| format!("Only the {MOST_DRAWN} heaviest components have lines."));
    let more = ([subject.quantities().len(), given.predictors.len(), given.covariates.len()]
        .iter()
        .any(|&count| count > MOST_PANELS))
    .then(|| format!("Only {MOST_PANELS} columns have a panel."));
    let censored = (!subject.model.spec.events.is_empty()).then(|| survival::NOTE.into());
    let trends = (given.predictors.len().max(given.covariates.len()) > 1).then(|| trend::NOTE.into());
    [censored, trends, constant, lighter, more].into_iter().flatten().collect()
}
