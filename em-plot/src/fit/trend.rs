//! Regressions along each predictor, and mixing weights along each covariate.

use std::collections::HashSet;

use em_core::linear::{Curvature, Design};
use em_core::{Logit, simd};
use em_families::Role;
use em_regression::{Line, Response};

use super::scatter::Cloud;
use super::subject::Subject;
use crate::{Axis, Panel, Point, Style};

/// The points of a curve.
const CURVE_POINTS: u32 = 80;

/// Another column follows a straight line, unless a cubic leaves under this share of what that does, as for a square.
const CURVED: f64 = 0.25;
const CUBIC: i32 = 4;

pub(super) const NOTE: &str = "Along one column, any others follow their trend in the rows.";

/// One predictor or covariate, with the terms of a typical row at some of its values.
pub(super) struct Trend {
    column: usize,
    is_coded: bool,
    axis: Axis,
    terms: Vec<(f64, Vec<f64>)>,
}

impl Trend {
    /// The trends of the first few columns whose role `is_own`, which together have this `design`.
    fn all(subject: &Subject, design: &Design, most: usize, is_own: fn(Role) -> bool) -> Vec<Self> {
        let columns: Vec<usize> = (0..subject.row.len()).filter(|&at| is_own(subject.row[at].1)).collect();
        let (data, end) = (&subject.sample.data, columns.last().map_or(0, |last| last + 1));
        // A rare level may be in none of the picked rows.
        let coded: Vec<usize> = columns.iter().copied().filter(|&at| subject.row[at].1.is_coded()).collect();
        let mut met = HashSet::new();
        let is_first = |&&row: &&usize| {
            coded.iter().filter(|&&at| met.insert((at, data.cell(row, at).to_bits()))).count() > 0
        };
        let firsts = subject
            .sample
            .shuffled
            .iter()
            .filter(is_first)
            .filter(|row| !subject.sample.picked.contains(row));
        let rows = subject
            .sample
            .picked
            .iter()
            .chain(firsts)
            .map(|&row| data.row(row).take(end).collect::<Vec<f64>>());
        let rows = rows.filter(|row| columns.iter().all(|&at| !row[at].is_nan()));
        let rows: Vec<(Vec<f64>, Vec<f64>)> = rows.map(|row| (design.terms_of(&row), row)).collect();
        let shown = subject.shown.iter().filter(|column| columns.contains(column));
        shown.filter_map(|&column| Self::new(subject, column, &rows)).take(subject.most(most)).collect()
    }

    /// The least-squares fit of the terms of `rows` to the levels of `column`, or to its powers.
    fn new(subject: &Subject, column: usize, rows: &[(Vec<f64>, Vec<f64>)]) -> Option<Self> {
        let ((name, _), summary) = (subject.row[column], subject.sample.columns[column]);
        let (levels, range) = (subject.model.levels.get(name), summary.max - summary.min);
        let (axis, places): (_, Vec<f64>) = match levels {
            Some(levels) => {
                (Axis::levels(name, levels.clone()), (0..levels.len()).map(|at| at as f64).collect())
            }
            None => (
                Axis::around(name, [summary.min, summary.max]),
                (0..=CURVE_POINTS)
                    .map(|at| summary.min + range * f64::from(at) / f64::from(CURVE_POINTS))
                    .collect(),
            ),
        };
        let basis = |x: f64| -> Vec<f64> {
            match levels {
                Some(_) => places.iter().map(|&level| f64::from(level == x)).collect(),
                None => (0..CUBIC).map(|power| ((x - summary.mean) / range).powi(power)).collect(),
            }
        };
        let bases: Vec<Vec<f64>> = rows.iter().map(|(_, row)| basis(row[column])).collect();
        let size = bases.first()?.len();
        let product = |a: usize, b: usize| bases.iter().map(|own| own[a] * own[b]).sum();
        let curvatures =
            [if levels.is_some() { size } else { 2 }, size].map(|size| (size, Curvature::new(size, product)));
        let fit = |term: usize| {
            let cells = || bases.iter().zip(rows.iter().map(|row| row.0[term]));
            let [straight, curved] = curvatures.each_ref().map(|(size, curvature)| {
                let fit =
                    curvature.solve((0..*size).map(|at| cells().map(|(own, y)| own[at] * y).sum()).collect());
                (cells().map(|(own, y)| (y - simd::dot(&fit, own)).powi(2)).sum::<f64>(), fit)
            });
            if curved.0 < CURVED * straight.0 { curved.1 } else { straight.1 }
        };
        let fits: Vec<Vec<f64>> = (0..rows[0].0.len()).map(fit).collect();
        let is_seen = |&&x: &&f64| levels.is_none() || rows.iter().any(|(_, row)| row[column] == x);
        let terms = places
            .iter()
            .filter(is_seen)
            .map(|&x| (x, fits.iter().map(|fit| simd::dot(fit, &basis(x))).collect()));
        Some(Self { column, is_coded: levels.is_some(), axis, terms: terms.collect() })
    }

    pub fn of_predictors(subject: &Subject, most: usize) -> Vec<Self> {
        let Some(line) = subject.mixture.components()[0].get::<Line>() else { return Vec::new() };
        match line.design().columns() {
            [] => vec![Self::of_exposure(subject)],
            _ => Self::all(subject, line.design(), most, |role| matches!(role, Role::Predictor(_))),
        }
    }

    pub fn of_covariates(subject: &Subject, logit: &Logit, most: usize) -> Vec<Self> {
        Self::all(subject, logit.design(), most, |role| matches!(role, Role::Covariate(_)))
    }

    /// The trend of a regression that has an exposure and no predictor.
    fn of_exposure(subject: &Subject) -> Self {
        let ends = [subject.sample.columns[1].min, subject.sample.columns[1].max];
        let terms = ends.map(|x| (x, vec![1.0])).into();
        Self { column: 1, is_coded: false, axis: Axis::around(subject.row[1].0, ends), terms }
    }

    fn draw(&self, panel: &mut Panel, style: Style, value: impl Fn(&[f64]) -> f64) {
        let points: Vec<Point> = self.terms.iter().map(|(x, terms)| (*x, value(terms))).collect();
        match self.is_coded {
            true => panel.dotted_line(&points, style.towards(Style::INK, 0.3)),
            false => panel.line(points, style.towards(Style::INK, 0.3).sized(1.8)),
        }
    }

    /// The rows, and the line of each component through them. A count is shown for each trial or unit of exposure.
    pub fn lines(&self, subject: &Subject, cloud: &Cloud) -> Panel {
        let lines: Vec<&Line> = subject.mixture.components().iter().filter_map(|own| own.get()).collect();
        let (response, name) = (lines[0].response(), subject.row[0].0);
        let label = match (response, subject.model.names().level(em_core::Place::Column(0))) {
            (_, Some(level)) => format!("chance that {name} = {level}"),
            (Response::Binomial(trials @ 2..), _) => format!("{name} / {trials}"),
            _ if response.n_columns() > 1 => format!("{name} / {}", subject.row[1].0),
            _ => name.into(),
        };
        let height = |row: &[f64]| row[0] / response.size_in(row);
        let heights = cloud.answered(0).map(|dot| height(&dot.cells));
        let mut panel = Panel::new(self.axis.clone(), Axis::around(label, heights));
        let rows = cloud.answered(0).enumerate().map(|(at, dot)| {
            // The dots of a level lie side by side, by the golden ratio.
            let shift = if self.is_coded { 0.5 * ((0.618_034 * at as f64).fract() - 0.5) } else { 0.0 };
            ((dot.cells[self.column] + shift, height(&dot.cells)), dot)
        });
        cloud.draw(&mut panel, rows, |_| false);
        for &j in &subject.drawn {
            self.draw(&mut panel, subject.style(j), |terms| {
                response.mean(simd::dot(lines[j].coefficients(), terms))
            });
        }
        panel
    }

    /// The mixing weight of each component.
    pub fn shares(&self, subject: &Subject, logit: &Logit) -> Panel {
        let mut panel = Panel::new(self.axis.clone(), Axis::around("share", [0.0, 1.0]));
        subject
            .drawn
            .iter()
            .for_each(|&j| self.draw(&mut panel, subject.style(j), |terms| logit.weights_for(terms)[j]));
        panel
    }
}
