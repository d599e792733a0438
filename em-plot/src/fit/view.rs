//! Which views suit which columns.

use em_core::{MixtureComponent, Result};
use em_families::Kind;

use super::histogram::Histogram;
use super::plane::Plane;
use super::profile::Profile;
use super::scatter::{Cloud, MOST_DOTS};
use super::subject::{MOST_DRAWN, Subject};
use crate::draw::shorten;
use crate::{Figure, Panel, Style};

/// The most columns that are shown in pairs.
const MOST_PAIRED: usize = 5;

/// A way to look at a mixture in one panel. It is chosen for the fit, and can show any iteration.
pub(super) enum View {
    Histogram(Histogram),
    Plane(Plane),
    /// The share of successes against the number of trials.
    Funnel,
    Profile,
}

impl View {
    pub fn main(subject: &Subject) -> Self {
        match subject.measured[..] {
            [column] => Self::Histogram(Histogram::new(subject, column)),
            [x, y] => Self::Plane(Plane::of_columns(subject, x, y)),
            [_, ..] => Self::Plane(Plane::of_greatest_difference(subject)),
            [] if subject.model.columns.len() > 1 => Self::Profile,
            [] => match subject.model.spec.kind_of(0) {
                Kind::Binomial if subject.trials().is_none() => Self::Funnel,
                Kind::Gaussian | Kind::StudentT | Kind::Poisson | Kind::Binomial => {
                    Self::Histogram(Histogram::new(subject, 0))
                }
                Kind::Bernoulli | Kind::Categorical => Self::Profile,
            },
        }
    }

    pub fn panel(&self, subject: &Subject, dots: usize) -> Result<Panel> {
        match self {
            Self::Histogram(histogram) => histogram.panel(subject),
            Self::Plane(plane) => Ok(Cloud::new(subject, dots)?.panel(plane)),
            Self::Funnel => Ok(Cloud::new(subject, dots)?.funnel()),
            Self::Profile => Ok(Profile::discrete(subject)[0].panel(subject, 8)),
        }
    }
}

/// Adds the key and every view of the fit.
pub(super) fn all(figure: Figure, subject: &Subject) -> Result<Figure> {
    let (view, measured) = (View::main(subject), subject.measured.len());
    let is_paired = (3..=MOST_PAIRED).contains(&measured);
    let has_sum = (is_paired || matches!(view, View::Histogram(_))) && subject.keys().len() != 1;
    let mut figure =
        figure.keys(subject.keys().into_iter().chain(has_sum.then(|| (Style::INK, "sum".into()))));
    figure = match &view {
        _ if is_paired => pairs(figure, subject)?,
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
        View::Profile => figure,
    };
    let means = (measured > MOST_PAIRED).then(|| Profile::means(subject));
    let has_others = subject.model.columns.len() > 1 || matches!(view, View::Profile);
    let discrete = if has_others { Profile::discrete(subject) } else { Vec::new() };
    figure = means.iter().chain(&discrete).fold(figure, |figure, profile| profile.add(figure, subject));
    Ok(omissions(subject).into_iter().fold(figure, Figure::note))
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
    let names =
        subject.constant.iter().take(4).map(|&column| shorten(&subject.model.columns[column], 11, 120.0));
    let more = subject.constant.get(4).map(|_| format!("and {} more", subject.constant.len() - 4));
    let names = names.chain(more).collect::<Vec<_>>().join(", ");
    let constant = (!subject.constant.is_empty()).then(|| format!("Constant, and not drawn: {names}."));
    let crowded = subject.mixture.k() > MOST_DRAWN;
    let lighter = crowded.then(|| format!("Only the {MOST_DRAWN} heaviest components have lines."));
    constant.into_iter().chain(lighter).collect()
}
