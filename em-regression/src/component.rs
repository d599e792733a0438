//! One regression.

use em_core::linear::{Curvature, Design, Terms, entry};
use em_core::random::Random;
use em_core::univariate::Values;
use em_core::{
    Block, ColumnSummary, Degenerate, Distribution, Error, Marginal, MixtureComponent, Parameter, Real,
    Result, Sample, Support, simd,
};
use serde::{Deserialize, Serialize};

use crate::Response;
use crate::response::Observed;

/// A response whose mean is a function of intercept + Σ coefficient × term.
///
/// Its statistics are the gradient g of its coefficients, their curvature H, and Σ w × residual², all about its own
/// coefficients. Newton's step is exact for a linear response.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct Line {
    pub(crate) response: Response,
    pub(crate) design: Design,
    coefficients: Vec<f64>,
    /// Those of the terms less their centres, about which its sums are taken.
    pub(crate) centred: Vec<f64>,
    pub(crate) variance: f64,
    /// Whether its family held the variance at the bound.
    pub(crate) is_held: bool,
    /// The curvature that gave its coefficients.
    pub(crate) curvature: Option<Curvature>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    intercept: f64,
    coefficients: Vec<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variance: Option<f64>,
    response: Response,
    design: Design,
}

impl From<Line> for Written {
    fn from(line: Line) -> Self {
        let (intercept, coefficients) = (line.coefficients[0], line.coefficients[1..].into());
        Self {
            intercept,
            coefficients,
            variance: line.variance(),
            response: line.response,
            design: line.design,
        }
    }
}

impl TryFrom<Written> for Line {
    type Error = Error;

    fn try_from(Written { intercept, coefficients, variance, response, design }: Written) -> Result<Self> {
        Self::new(response, design, [vec![intercept], coefficients].concat(), variance)
    }
}

impl PartialEq for Line {
    fn eq(&self, other: &Self) -> bool {
        self.is_like(other) && (&self.coefficients, self.variance) == (&other.coefficients, other.variance)
    }
}

/// The sums of one component.
#[derive(Clone, Copy)]
pub(crate) struct Sums<'a> {
    pub gradient: &'a [f64],
    pub curvature: &'a [f64],
    pub squares: f64,
}

impl<'a> Sums<'a> {
    pub fn of(line: &Line, sums: &'a [f64]) -> Self {
        let (gradient, rest) = sums.split_at(line.design.n_terms());
        Self { gradient, curvature: &rest[..rest.len() - 1], squares: rest[rest.len() - 1] }
    }

    /// The gradient and the sum of squares after a `step` in the centred coefficients.
    pub fn after(&self, step: &[f64]) -> (Vec<f64>, f64) {
        let pull =
            |a: usize| step.iter().enumerate().map(|(b, own)| entry(self.curvature, a, b) * own).sum::<f64>();
        let gradient: Vec<f64> = (0..step.len()).map(|a| self.gradient[a] - pull(a)).collect();
        let squares = self.squares - simd::dot(step, self.gradient) - simd::dot(step, &gradient);
        (gradient, squares)
    }

    /// The weight of the rows that have a linear response.
    pub fn weight(&self) -> f64 {
        self.curvature[0]
    }
}

impl Line {
    /// A regression with its intercept and then its other `coefficients`. Only a linear one has a `variance`.
    pub fn new(
        response: Response,
        design: Design,
        coefficients: Vec<f64>,
        variance: Option<f64>,
    ) -> Result<Self> {
        if coefficients.len() != design.n_terms() || !coefficients.iter().all(|own| own.is_finite()) {
            let problem = format!("there must be a finite intercept, and {} more", design.n_terms() - 1);
            return Err(Error::parameter("coefficients", problem));
        }
        match (response, variance) {
            (Response::Linear, Some(variance)) if variance.is_normal() && variance > 0.0 => {}
            (Response::Linear, _) | (_, Some(_)) => {
                return Err(Error::parameter(
                    "variance",
                    "a linear regression has one above 0, and no other has any",
                ));
            }
            _ => {}
        }
        Ok(Self {
            response,
            centred: design.centred(&coefficients),
            design,
            coefficients,
            variance: variance.unwrap_or(1.0),
            is_held: false,
            curvature: None,
        })
    }

    /// The intercept, and then the coefficient of each other term of its [`design`](Self::design).
    pub fn coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// The variance about a linear regression.
    pub fn variance(&self) -> Option<f64> {
        (self.response == Response::Linear).then_some(self.variance)
    }

    /// What is regressed.
    pub fn response(&self) -> Response {
        self.response
    }

    /// How its predictors become terms.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// The same regression, with its sums about the means of the `columns` of a row.
    pub(crate) fn centred_on(&self, columns: &[ColumnSummary]) -> Self {
        let design = self.design.centred_on(columns);
        Self { centred: design.centred(&self.coefficients), design, ..self.clone() }
    }

    /// The regression after a `step` in its centred coefficients, with the variance that its `sums` then give.
    pub(crate) fn stepped(&self, sums: Sums, step: &[f64], curvature: Curvature) -> Result<Self, Degenerate> {
        let mut centred = self.centred.clone();
        simd::map(&mut centred, step, |own, step| own + step);
        let variance = match self.response {
            Response::Linear if sums.weight() > 0.0 => sums.after(step).1 / sums.weight(),
            _ => self.variance,
        };
        // A perfect fit may leave a little under 0, by rounding.
        if !centred.iter().all(|own| own.is_finite()) || variance * sums.weight() < -1e-9 * sums.squares.abs()
        {
            return Err(Degenerate("a regression has no estimate"));
        }
        let (coefficients, variance) = (self.design.plain(&centred), variance.max(f64::MIN_POSITIVE.sqrt()));
        let (response, design) = (self.response, self.design.clone());
        Ok(Self {
            response,
            design,
            coefficients,
            centred,
            variance,
            is_held: false,
            curvature: Some(curvature),
        })
    }

    /// Hands `work` the terms, the responses and the linear predictors of `rows`.
    fn on_rows<F: Real>(&self, rows: &Block<F>, work: impl FnOnce(&Terms, &Observed, &mut Values)) {
        self.design.with_terms(rows, |terms| {
            let mut predictors = Values::zeros(rows.n_rows());
            terms.predict(&self.centred, &mut predictors);
            self.response.with_observed(rows, |observed| work(terms, observed, &mut predictors))
        })
    }
}

impl MixtureComponent for Line {
    fn handles_missing(&self) -> bool {
        true
    }

    fn n_columns(&self) -> usize {
        self.response.n_columns() + self.design.columns().len()
    }

    fn given_columns(&self) -> Vec<usize> {
        (1..self.n_columns()).collect()
    }

    fn n_statistics(&self) -> usize {
        self.design.n_terms() + self.design.n_pairs() + 1
    }

    fn parameters(&self) -> Vec<Parameter> {
        let each =
            self.design.places(self.response.n_columns()).into_iter().zip(&self.coefficients).enumerate();
        let named = each.map(|(at, (place, &value))| Parameter {
            name: if at == 0 { "intercept" } else { "coefficient" },
            place,
            value,
        });
        named.chain(self.variance().map(|variance| Parameter::new("variance", variance))).collect()
    }

    fn n_steps(&self) -> usize {
        if self.response == Response::Linear { 1 } else { 3 }
    }

    fn check<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        self.design.check(rows)?;
        self.response.check(rows)
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        self.on_rows(rows, |_, observed, values| {
            self.response.log_density(observed, self.variance, values);
            simd::map(out, values, |_, own| F::of(own));
        })
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        let (moments, rest) = sums.split_at_mut(self.design.n_terms());
        let (products, squares) = rest.split_at_mut(self.design.n_pairs());
        self.on_rows(rows, |terms, observed, slopes| {
            let mut weighted = Values::zeros(rows.n_rows());
            self.response.slopes(observed, slopes, &mut weighted);
            simd::map(&mut weighted, weights, |curvature, weight| curvature * weight.wide());
            terms.add_products(&weighted, products);
            weighted.copy_from_slice(slopes);
            simd::map(&mut weighted, weights, |slope, weight| slope * weight.wide());
            terms.add_moments(&weighted, moments);
            squares[0] += if self.response == Response::Linear { simd::dot(&weighted, slopes) } else { 0.0 };
        })
    }

    fn reestimate(&self, _count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        let sums = Sums::of(self, sums);
        let curvature = Curvature::of_triangle(self.design.n_terms(), sums.curvature);
        self.stepped(sums, &curvature.solve(sums.gradient.into()), curvature)
    }

    fn rebase(&self, to: &Self, _count: f64, sums: &mut [f64]) {
        let mut step = to.centred.clone();
        simd::map(&mut step, &self.centred, |to, from| to - from);
        let (gradient, squares) = Sums::of(self, sums).after(&step);
        sums[..gradient.len()].copy_from_slice(&gradient);
        sums[sums.len() - 1] = if self.response == Response::Linear { squares } else { 0.0 };
    }

    /// A change in H alone moves nothing, since the sums are about the component's own coefficients.
    fn standardize(&self, typical: &[f64], change: &mut [f64]) {
        let (terms, typical) = (self.design.n_terms(), Sums::of(self, typical));
        let own = Sums::of(self, change);
        let excess = own.squares - self.variance * own.weight();
        let (gradient, rest) = change.split_at_mut(terms);
        Curvature::of_triangle(terms, typical.curvature).whiten(gradient);
        gradient.iter_mut().for_each(|own| *own /= self.variance.sqrt());
        rest.fill(0.0);
        if self.response == Response::Linear && typical.weight() > 0.0 && !self.is_held {
            rest[0] = excess / (self.variance * (2.0 * typical.weight()).sqrt());
        }
    }

    fn held_columns(&self) -> Vec<usize> {
        if self.is_held { vec![0] } else { Vec::new() }
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.response, &self.design) == (other.response, &other.design)
    }
}

impl Sample for Line {
    fn sample(&self, _random: &mut Random, _row: &mut [f64]) -> Result<()> {
        Err(Error::unsupported("a regression cannot draw its predictors", "predict rows instead"))
    }

    fn sample_given(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        let predictor = self.design.predict(&self.coefficients, row);
        row[0] = self.response.draw(random, predictor, self.response.size_in(row), self.variance);
        Ok(())
    }
}

impl Marginal for Line {
    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        if row[0].is_nan() {
            let mean: f64 = components.iter().map(|(weight, own)| weight * own.mean_given(0, row)).sum();
            row[0] = if components[0].1.response == Response::Linear { mean } else { mean.round() };
        }
    }
}

/// A response has moments only at given predictors.
impl Distribution for Line {
    fn support_of(&self, _column: usize) -> Support {
        if self.response == Response::Linear { Support::Real } else { Support::Counts }
    }

    fn mean_of(&self, _column: usize) -> f64 {
        f64::NAN
    }

    fn variance_of(&self, _column: usize) -> f64 {
        f64::NAN
    }

    fn cdf_of(&self, _column: usize, _x: f64) -> f64 {
        f64::NAN
    }

    fn mean_given(&self, _column: usize, row: &[f64]) -> f64 {
        self.response.size_in(row) * self.response.mean(self.design.predict(&self.coefficients, row))
    }
}
