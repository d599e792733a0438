//! Which views suit which columns.

use em_core::{MixtureComponent, Result};
use em_families::{Cells, Kind};

use super::histogram::Histogram;
use super::plane::Plane;
use super::profile::{ITEM_HEIGHT, Profile};
use super::scatter::{Cloud, MOST_DOTS};
use super::subject::{MOST_DRAWN, Subject};
use super::survival;
use super::trend::{self, Trend};
use crate::draw::{ROOM, shorten};
use crate::{Figure, Panel};

/// The most columns that are shown in pairs.
const MOST_PAIRED: usize = 5;

/// The most columns that get a panel each, and the panels in a row.
const MOST_PANELS: usize = 9;
pub(super) const ABREAST: usize = 3;
/// The height of such a panel.
const SMALL: f64 = 180.0;
/// About what its y axis and the gap beside it take of its width.
const MARGIN: f64 = 70.0;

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
    /// There is none if no modelled column is shown.
    pub fn main(subject: &Subject) -> Option<Self> {
        let (spec, discrete) = (&subject.model.spec, subject.holding(|cells| cells != Cells::Measurements));
        if spec.given.is_regression() {
            return Some(Trend::of_predictors(subject, MOST_PANELS))
                .filter(|own| !own.is_empty())
                .map(Self::Lines);
        }
        Some(match (&subject.measured[..], &discrete[..]) {
            (&[column], _) => Self::Histogram(Histogram::new(subject, column)),
            (&[x, y], _) => Self::Plane(Plane::of_columns(subject, x, y)),
            ([_, ..], _) => Self::Plane(Plane::of_greatest_difference(subject)),
            _ if let Some(&column) = subject.quantities().first() => Self::of_quantity(subject, column),
            (_, []) => return None,
            (_, &[column]) if subject.cells(column) == Some(Cells::Counts) => {
                match subject.row[column].1.kind() {
                    Some(Kind::Binomial) if subject.trials().is_some() => {
                        Self::Histogram(Histogram::new(subject, column))
                    }
                    Some(Kind::Binomial) if subject.model.columns.len() == 1 => Self::Funnel,
                    Some(Kind::Binomial | Kind::Multinomial) => Self::Profile,
                    _ => Self::Histogram(Histogram::new(subject, column)),
                }
            }
            _ => Self::Profile,
        })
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
            Self::Profile => Ok(Profile::discrete(subject, true)[0].panel(subject, 8)),
        }
    }
}

/// Whether the figure of the rows has a curve for the sum of the components.
pub(super) fn has_sum(subject: &Subject) -> bool {
    let has_curves = (3..=MOST_PAIRED).contains(&subject.measured.len())
        || !subject.quantities().is_empty()
        || matches!(View::main(subject), Some(View::Histogram(_)));
    has_curves && !subject.model.spec.given.is_regression() && subject.mixture.term_weights().count() > 1
}

/// The rows under the components: measurements, times and other numbers, a lone count, or a response.
pub(super) fn rows(subject: &Subject) -> Result<Figure> {
    let (Some(view), measured) = (View::main(subject), subject.measured.len()) else {
        return Ok(Figure::default());
    };
    // A lone quantity is the main view, and several get a small panel each.
    let quantities =
        Some(subject.quantities()).filter(|own| own.len() > 1 || measured > 0).unwrap_or_default();
    let figure = Figure::default();
    let figure = match &view {
        _ if (3..=MOST_PAIRED).contains(&measured) => pairs(figure, subject)?,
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
            let panels = trends.iter().map(|trend| trend.lines(subject, &cloud)).collect();
            let of = subject.model.spec.given.predictors.len();
            abreast(panels, 340.0).note(cloud.note(&[])).note(trend_note(subject, of))
        }
        View::Profile => return Ok(figure),
    };
    let shown = quantities.iter().take(subject.most(MOST_PANELS));
    let panels =
        shown.map(|&column| View::of_quantity(subject, column).panel(subject, 0)).collect::<Result<_>>()?;
    Ok(omissions(subject).into_iter().fold(figure.above(abreast(panels, SMALL)), Figure::note))
}

/// A line for each component down the columns of bits or counts, and down many measurements.
pub(super) fn profiles(subject: &Subject) -> Figure {
    let means = (subject.measured.len() > MOST_PAIRED).then(|| Profile::means(subject));
    let is_shown = subject.model.spec.given.is_regression()
        || (subject.holding(|_| true).len() == 1 && !matches!(View::main(subject), Some(View::Profile)));
    let discrete = if is_shown { Vec::new() } else { Profile::discrete(subject, false) };
    means.iter().chain(&discrete).fold(Figure::default(), |figure, profile| profile.add(figure, subject))
}

/// The weight of each component along each covariate.
pub(super) fn shares(subject: &Subject) -> Figure {
    let Some(logit) = subject.mixture.logit() else { return Figure::default() };
    let trends = Trend::of_covariates(subject, logit, MOST_PANELS);
    let note =
        trend_note(subject, if trends.is_empty() { 0 } else { subject.model.spec.given.covariates.len() });
    abreast(trends.iter().map(|trend| trend.shares(subject, logit)).collect(), SMALL).note(note)
}

/// How to read the trends of so many columns.
fn trend_note(subject: &Subject, columns: usize) -> String {
    let rest = if columns > subject.most(MOST_PANELS) {
        format!(" Only {MOST_PANELS} have a panel.")
    } else {
        String::new()
    };
    if columns > 1 { format!("{}{rest}", trend::NOTE) } else { rest }
}

/// Rows of small panels, or one panel of the height `alone`. One whose names would not fit along it lists them instead.
fn abreast(panels: Vec<Panel>, alone: f64) -> Figure {
    let (height, width) =
        (if panels.len() == 1 { alone } else { SMALL }, ROOM / panels.len().clamp(1, ABREAST) as f64);
    let (level, listed): (Vec<_>, Vec<_>) =
        panels.into_iter().partition(|panel| panel.shows_all_names(width - MARGIN));
    let figure =
        level.chunks(ABREAST).fold(Figure::default(), |figure, row| figure.row(height, row.to_vec()));
    listed.into_iter().map(Panel::transposed).fold(figure, |figure, panel| {
        figure.row((ITEM_HEIGHT * panel.y.names().len() as f64).max(SMALL / 2.0), [panel])
    })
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
    let names = subject.constant.iter().take(4).map(|&column| shorten(subject.row[column].0, 11, 120.0));
    let more = subject.constant.get(4).map(|_| format!("and {} more", subject.constant.len() - 4));
    let names = names.chain(more).collect::<Vec<_>>().join(", ");
    let constant = (!subject.constant.is_empty()).then(|| format!("Constant, and not drawn: {names}."));
    let crowded = subject.mixture.k() > MOST_DRAWN;
    let lighter = crowded.then(|| format!("Only the {MOST_DRAWN} heaviest components have lines."));
    let quantities = subject.quantities();
    let more = (quantities.len() > subject.most(MOST_PANELS))
        .then(|| format!("Only {MOST_PANELS} columns have a panel."));
    let censored =
        quantities.iter().any(|&column| subject.events_of(column).is_some()).then(|| survival::NOTE.into());
    [censored, constant, lighter, more].into_iter().flatten().collect()
}
