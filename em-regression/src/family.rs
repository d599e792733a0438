//! The family of regressions, and what they share.

use em_core::linear::{Curvature, Design, MAX_TERMS, Predictor, entry};
use em_core::special::least_variance;
use em_core::{
    ColumnSummary, Degenerate, Error, Family, Fixed, Flaw, MixtureComponent, Notice, Overview, Parameter,
    Result, Summary, Tally,
};

use crate::component::Sums;
use crate::{Line, Response};

/// The family of [`Line`]s. The crate's front page has an example.
///
/// No coefficient is capped or ridged. One with no finite estimate, as under separation, is marked.
#[derive(Clone, Debug)]
pub struct Regression {
    response: Response,
    predictors: Vec<Predictor>,
    shared: Vec<usize>,
    is_tied: bool,
    /// What `prepare` learns.
    columns: Vec<ColumnSummary>,
    mean_size: f64,
}

impl Regression {
    /// Regressions of a response on these predictors and an intercept.
    pub fn new(response: Response, predictors: impl IntoIterator<Item = Predictor>) -> Self {
        let predictors = predictors.into_iter().collect();
        Self { response, predictors, shared: Vec::new(), is_tied: false, columns: Vec::new(), mean_size: 0.0 }
    }

    /// Gives all components one coefficient for each of these predictors, which count from 0.
    pub fn shared(self, predictors: impl IntoIterator<Item = usize>) -> Self {
        Self { shared: predictors.into_iter().collect(), ..self }
    }

    /// Gives linear regressions one variance.
    pub fn tied(self) -> Self {
        Self { is_tied: self.response == Response::Linear, ..self }
    }

    /// Whether each term's coefficient is shared.
    fn sharing(&self, design: &Design) -> Vec<bool> {
        design
            .places(0)
            .iter()
            .map(|place| place.column().is_some_and(|at| self.shared.contains(&at)))
            .collect()
    }

    /// Newton's step of all components together, each weighted by its precision. The unknowns are the steps of the
    /// shared coefficients from those of the first component, and then of each component's own.
    fn step_together(&self, tallies: &[&Tally<Line>]) -> Result<Vec<Line>, Degenerate> {
        let (first, sharing) = (&tallies[0].component.centred, self.sharing(&tallies[0].component.design));
        let (shared, own): (Vec<usize>, Vec<usize>) = (0..sharing.len()).partition(|&term| sharing[term]);
        let unknown = |j: usize, term: usize| match shared.binary_search(&term) {
            Ok(at) => at,
            Err(before) => shared.len() + j * own.len() + term - before,
        };
        let size = shared.len() + tallies.len() * own.len();
        let (mut gradient, mut curvature, mut steps) = (vec![0.0; size], vec![0.0; size * size], Vec::new());
        for (j, Tally { component, sums, .. }) in tallies.iter().enumerate() {
            let (sums, precision) =
                (Sums::of(component, sums), if self.is_tied { 1.0 } else { component.variance.recip() });
            let to_first = |(term, own): (usize, f64)| if sharing[term] { first[term] - own } else { 0.0 };
            steps.push(component.centred.iter().copied().enumerate().map(to_first).collect::<Vec<_>>());
            for (a, slope) in sums.after(&steps[j]).0.into_iter().enumerate() {
                gradient[unknown(j, a)] += precision * slope;
                for b in 0..sharing.len() {
                    curvature[unknown(j, a) * size + unknown(j, b)] +=
                        precision * entry(sums.curvature, a, b);
                }
            }
        }
        let solution = Curvature::new(size, |a, b| curvature[a * size + b]).solve(gradient);
        let next = |(j, (Tally { component, sums, .. }, mut step)): (usize, (&Tally<Line>, Vec<f64>))| {
            step.iter_mut().enumerate().for_each(|(term, step)| *step += solution[unknown(j, term)]);
            let own = Curvature::new(sharing.len(), |a, b| curvature[unknown(j, a) * size + unknown(j, b)]);
            component.stepped(Sums::of(component, sums), &step, own)
        };
        tallies.iter().copied().zip(steps).enumerate().map(next).collect()
    }
}

impl Family for Regression {
    type Component = Line;

    fn broad(&self, summary: &Summary) -> Result<Line> {
        let (columns, model) = (&summary.columns, self.response.n_columns() + self.predictors.len());
        if columns.len() != model {
            return Err(Error::Shape { model, data: columns.len() });
        }
        let design = Design::of(&self.predictors, columns)?;
        let means: Vec<f64> = columns.iter().map(|column| column.mean).collect();
        let mut coefficients = vec![0.0; design.n_terms()];
        coefficients[0] = Some(self.response.link(means[0], self.response.size_in(&means)))
            .filter(|own| own.is_finite())
            .unwrap_or(0.0);
        let variance = if columns[0].variance.is_normal() { columns[0].variance } else { 1.0 };
        Line::new(
            self.response,
            design,
            coefficients,
            (self.response == Response::Linear).then_some(variance),
        )
    }

    fn prepare(&mut self, data: &Overview, k: usize) -> Result<Vec<Notice>> {
        let (design, columns) = (self.broad(data.summary)?.design, &data.summary.columns);
        if let Some(at) = self.shared.iter().find(|&&at| at >= self.predictors.len()) {
            return Err(Error::parameter(
                "shared predictor",
                format!("{at} must be below {}", self.predictors.len()),
            ));
        }
        if !self.shared.is_empty() && k * design.n_terms() > 2 * MAX_TERMS {
            let what = format!("shared coefficients allow {} in all components together", 2 * MAX_TERMS);
            return Err(Error::unsupported(what, "use fewer predictors, levels or components"));
        }
        if self.response == Response::Linear && columns[0].is_constant() {
            return Err(Error::Column {
                column: 0,
                problem: "has one value, so there is nothing to predict; choose another",
            });
        }
        let row = |row: usize| (0..columns.len()).map(|column| data.cell(row, column)).collect::<Vec<_>>();
        design.check_rank(columns, (0..data.sample_rows()).map(row).filter(|row| !row[0].is_nan()))?;
        if k == 1 {
            (self.shared, self.is_tied) = (Vec::new(), false);
        }
        (self.columns, self.mean_size) = (columns.clone(), data.summary.n() / k as f64);
        Ok(Vec::new())
    }

    fn adopt(&self, line: &Line) -> Result<Line> {
        if line.response != self.response || line.design.columns().len() != self.predictors.len() {
            return Err(Error::parameter("start", "it must have the family's response and predictors"));
        }
        Ok(if self.columns.is_empty() { line.clone() } else { line.centred_on(&self.columns) })
    }

    /// The response on the scale of the predictor, and the predictors, which together count as much.
    fn coordinates(&self, columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        let first = self.response.n_columns();
        let spread = if self.response == Response::Linear { columns[0].variance.sqrt() } else { 1.0 };
        let origin = if self.response == Response::Linear { columns[0].mean } else { 0.0 };
        out.push((self.response.link(row[0], self.response.size_in(row)) - origin) / spread);
        let scale = |column: &ColumnSummary| (column.variance * self.predictors.len() as f64).sqrt();
        out.extend(
            row[first..].iter().zip(&columns[first..]).map(|(x, column)| (x - column.mean) / scale(column)),
        );
    }

    fn maximize(&self, tallies: &[Tally<Line>], _fixed: &Fixed) -> Result<Vec<Line>, Degenerate> {
        let live: Vec<&Tally<Line>> = tallies.iter().filter(|tally| tally.count > 0.0).collect();
        let mut lines = match self.shared.is_empty() || live.is_empty() {
            true => live.iter().map(|tally| self.reestimate(tally)).collect::<Result<_, _>>()?,
            false => self.step_together(&live)?,
        };
        if self.response == Response::Linear {
            let weights = live.iter().map(|tally| Sums::of(tally.component, tally.sums).weight());
            let scatter: f64 =
                lines.iter().zip(weights.clone()).map(|(line, weight)| weight * line.variance).sum();
            let pooled = Some(scatter / weights.sum::<f64>()).filter(|pooled| self.is_tied && *pooled > 0.0);
            let least = self
                .columns
                .first()
                .map_or(0.0, |column| least_variance(column.rounding).max(f64::EPSILON * column.variance));
            for line in &mut lines {
                let variance = pooled.unwrap_or(line.variance);
                (line.variance, line.is_held) = (variance.max(least), variance < least);
            }
        }
        let mut lines = lines.into_iter();
        Ok(tallies
            .iter()
            .filter_map(|tally| if tally.count > 0.0 { lines.next() } else { Some(tally.component.clone()) })
            .collect())
    }

    fn n_parameters(&self, lines: &[&Line], _fixed: &Fixed) -> usize {
        let shared = self.sharing(&lines[0].design).into_iter().filter(|&is_shared| is_shared).count();
        lines.len() * lines[0].n_parameters() - (lines.len() - 1) * (shared + usize::from(self.is_tied))
    }

    fn fixable(&self, _line: &Line) -> Vec<&'static str> {
        Vec::new()
    }

    /// Some line passes through as many rows as it has coefficients, and near twice as many by chance.
    fn flaw(&self, line: &Line, rows: f64) -> Option<Flaw> {
        let own = self.sharing(&line.design).into_iter().filter(|&is_shared| !is_shared).count() as f64;
        let observed = self
            .columns
            .first()
            .map_or(1.0, |y| y.weight / self.columns.iter().map(|own| own.weight).fold(0.0, f64::max));
        let needed = if self.response == Response::Linear && !self.is_tied { 2.0 * own } else { own };
        ((observed * rows).round() <= Flaw::handful(needed, line.is_held, self.mean_size))
            .then_some(Flaw::Handful)
    }

    fn limits(&self, line: &Line) -> Vec<Parameter> {
        let Some(curvature) = line.curvature.as_ref().filter(|_| !self.columns.is_empty()) else {
            return Vec::new();
        };
        let mut variances = curvature.variances();
        // The units of a linear response are its own, so only a coefficient that nothing determines is marked.
        variances
            .iter_mut()
            .filter(|own| self.response == Response::Linear && own.is_finite())
            .for_each(|own| *own = 0.0);
        line.design
            .unbounded(&variances, &self.columns)
            .into_iter()
            .map(|term| line.parameters()[term])
            .collect()
    }

    fn contains(&self, other: &Self) -> bool {
        (self.response, &self.predictors) == (other.response, &other.predictors)
            && self.shared.iter().all(|at| other.shared.contains(at))
            && (other.is_tied || !self.is_tied)
    }
}
