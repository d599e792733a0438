//! The guide's mixture of linear regressions.

use std::f64::consts::TAU;

use em_core::conformance::Kit;
use em_core::random::Random;
use em_core::{
    Block, Degenerate, Em, Family, Fixed, Flaw, Mixture, MixtureComponent, Parameter, Real, Result, Sample,
    Summary, Tally, simd,
};
use rand::RngExt;

/// For a row [x, y], y is Gaussian about intercept + slope × x.
#[derive(Clone, Copy, Debug)]
struct Line {
    intercept: f64,
    slope: f64,
    variance: f64,
}

impl Line {
    fn residuals<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        let (intercept, slope) = (F::of(self.intercept), F::of(self.slope));
        out.copy_from_slice(rows.column(1));
        simd::map(out, rows.column(0), |y, x| y - intercept - slope * x);
    }
}

impl MixtureComponent for Line {
    fn n_columns(&self) -> usize {
        2
    }

    fn given_columns(&self) -> Vec<usize> {
        vec![0]
    }

    fn n_statistics(&self) -> usize {
        5
    }

    fn parameters(&self) -> Vec<Parameter> {
        let named = [("intercept", self.intercept), ("slope", self.slope), ("variance", self.variance)];
        named.map(|(name, value)| Parameter::new(name, value)).into()
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        let (peak, fall) = (F::of(-0.5 * (TAU * self.variance).ln()), F::of(0.5 / self.variance));
        self.residuals(rows, out);
        simd::map(out, rows.column(0), |r, _| peak - fall * r * r);
    }

    /// The weighted sums of x, x², r, r² and x r, where r is the residual from this line.
    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        let x = rows.column(0);
        sums[0] += simd::dot(weights, x);
        sums[1] += simd::weighted_sum(weights, x, |x| x * x);
        simd::with_scratch(rows.n_rows(), |r| {
            self.residuals(rows, r);
            sums[2] += simd::dot(weights, r);
            sums[3] += simd::weighted_sum(weights, r, |r| r * r);
            simd::map(r, x, |r, x| r * x);
            sums[4] += simd::dot(weights, r);
        });
    }

    /// Least squares of r on x corrects the line.
    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        let [x, xx, r, rr, xr] = std::array::from_fn(|at| sums[at] / count);
        let tilt = (xr - x * r) / (xx - x * x);
        let variance = rr - r * r - tilt * (xr - x * r);
        let line = Self { intercept: self.intercept + r - tilt * x, slope: self.slope + tilt, variance };
        (xx > x * x && variance > 0.0).then_some(line).ok_or(Degenerate("a line fits its rows exactly"))
    }

    /// The residual from `to` is r + a + b x.
    fn rebase(&self, to: &Self, count: f64, sums: &mut [f64]) {
        let (a, b) = (self.intercept - to.intercept, self.slope - to.slope);
        let [x, xx, r, _, xr] = std::array::from_fn(|at| sums[at]);
        sums[2] += a * count + b * x;
        sums[4] += a * x + b * xx;
        sums[3] += a * (r + sums[2]) + b * (xr + sums[4]);
    }
}

#[derive(Clone)]
struct Lines;

impl Family for Lines {
    type Component = Line;

    fn broad(&self, summary: &Summary) -> Result<Line> {
        let y = summary.columns[summary.columns.len() - 1];
        Ok(Line { intercept: y.mean, slope: 0.0, variance: y.variance })
    }

    /// Any few rows lie near some line, whose likelihood has no bound.
    fn flaw(&self, _line: &Line, rows: f64) -> Option<Flaw> {
        (rows < 6.0).then_some(Flaw::Handful)
    }
}

/// Lines with one variance between them.
#[derive(Clone)]
struct EquallyNoisyLines;

impl Family for EquallyNoisyLines {
    type Component = Line;

    fn broad(&self, summary: &Summary) -> Result<Line> {
        Lines.broad(summary)
    }

    fn maximize(&self, tallies: &[Tally<Line>], fixed: &Fixed) -> Result<Vec<Line>, Degenerate> {
        let lines = Lines.maximize(tallies, fixed)?;
        let scatter: f64 = lines.iter().zip(tallies).map(|(line, tally)| tally.count * line.variance).sum();
        let variance = scatter / tallies.iter().map(|tally| tally.count).sum::<f64>();
        Ok(lines.into_iter().map(|line| Line { variance, ..line }).collect())
    }

    fn n_parameters(&self, lines: &[&Line], _fixed: &Fixed) -> usize {
        2 * lines.len() + 1
    }
}

/// The model says nothing of x, so any spread of it will do.
impl Sample for Line {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        let noise = self.variance.sqrt() * random.sample::<f64, _>(rand_distr::StandardNormal);
        row[0] = random.random_range(-3.0..3.0);
        row[1] = self.intercept + self.slope * row[0] + noise;
        Ok(())
    }
}

fn crossing_lines(variances: [f64; 2]) -> Result<Mixture<Line>> {
    let rising = Line { intercept: 0.0, slope: 2.0, variance: variances[0] };
    Mixture::new(vec![0.6, 0.4], vec![rising, Line { intercept: 1.0, slope: -1.0, variance: variances[1] }])
}

#[test]
fn both_families_obey_the_laws() -> Result<()> {
    Kit::without_serde(Lines, crossing_lines([0.2, 1.0])?).check();
    Kit::without_serde(EquallyNoisyLines, crossing_lines([0.5, 0.5])?).check();
    Ok(())
}

#[test]
fn the_slopes_are_found_and_the_variance_is_shared() -> Result<()> {
    let fit = Em::new(EquallyNoisyLines, 2).fit(&crossing_lines([0.5, 0.5])?.sample(2000, 3)?)?;
    let [rising, falling] = [0, 1].map(|j| fit.mixture.components()[j]);
    crate::support::assert_close(&[rising.slope, falling.slope, rising.variance], &[2.0, -1.0, 0.5], 0.06);
    assert_eq!((rising.variance, fit.report.score.n_parameters), (falling.variance, 6));
    Ok(())
}
