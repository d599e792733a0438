//! One Student t component.

use std::f64::consts::LN_2;

use em_core::random::Random;
use em_core::simd::{self, map, with_scratch};
use em_core::special::gamma_shape;
use em_core::{
    Block, Degenerate, Distribution, Error, Marginal, MixtureComponent, Parameter, Real, Result, Rows,
    Sample, Support,
};
use em_gaussian::{Covariance, Normal};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::function::gamma::{digamma, ln_gamma};

/// The range of estimated degrees of freedom. Above it a t is as good as a Gaussian, and below it
/// draws overflow.
pub(crate) const DF_RANGE: (f64, f64) = (0.1, 200.0);

/// With q the squared Mahalanobis distance, the density
/// Γ((ν + d)/2) / Γ(ν/2) × (νπ)^(−d/2) |Σ|^(−1/2) (1 + q/ν)^(−(ν + d)/2).
///
/// Its statistics are Σ w u, Σ w (u − ln u − 1), and a Gaussian's with the weights w u, where each
/// function of the hidden u stands for its expectation given the row.
///
/// A fit sets apart each column that is constant or that others determine. Such a column does not
/// count in d, since it would thin the tails of the rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct Student {
    pub(crate) normal: Normal,
    pub(crate) df: f64,
    /// The columns that are set apart, in ascending order.
    pub(crate) apart: Vec<usize>,
    /// Terms that depend on ν and on the number of observed cells, for each such number.
    terms: Vec<Terms>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Terms {
    /// ln(this density / the Gaussian's) at the mean.
    peak_ratio: f64,
    /// ln E u − E ln u.
    jensen_gap: f64,
}

#[derive(Serialize, Deserialize)]
struct Written {
    mean: Vec<f64>,
    scale: Covariance,
    df: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    apart: Vec<usize>,
}

impl From<Student> for Written {
    fn from(student: Student) -> Self {
        Self {
            mean: student.mean().to_vec(),
            scale: student.scale().clone(),
            df: student.df,
            apart: student.apart,
        }
    }
}

impl TryFrom<Written> for Student {
    type Error = Error;

    fn try_from(Written { mean, scale, df, apart }: Written) -> Result<Self> {
        if !apart.iter().chain([&mean.len()]).is_sorted_by(|a, b| a < b) {
            return Err(Error::parameter("apart", "it must list columns of the mean, in ascending order"));
        }
        Ok(Self::new(mean, scale, df)?.setting_apart(&apart))
    }
}

impl Student {
    /// A t distribution with a positive definite scale and `df` from 0.1 to 10⁶.
    pub fn new(mean: Vec<f64>, scale: Covariance, df: f64) -> Result<Self> {
        Self::checked(Normal::new(mean, scale)?, df)
    }

    pub(crate) fn checked(normal: Normal, df: f64) -> Result<Self> {
        if !(0.1..=1e6).contains(&df) {
            return Err(Error::parameter(
                "df",
                format!("the degrees of freedom must be from 0.1 to 1,000,000, not {df}"),
            ));
        }
        Ok(Self::of(normal, df))
    }

    pub(crate) fn of(normal: Normal, df: f64) -> Self {
        let terms = (0..=normal.n_columns()).map(|observed| {
            let (cells, shape) = (observed as f64, (df + observed as f64) / 2.0);
            let peak_ratio = ln_gamma(shape) - ln_gamma(df / 2.0) - cells / 2.0 * (df.ln() - LN_2);
            Terms { peak_ratio, jensen_gap: shape.ln() - digamma(shape) }
        });
        Self { terms: terms.collect(), normal, df, apart: Vec::new() }
    }

    pub(crate) fn setting_apart(self, columns: &[usize]) -> Self {
        Self { apart: columns.to_vec(), ..self }
    }

    /// The centre μ.
    pub fn mean(&self) -> &[f64] {
        self.normal.mean()
    }

    /// The scale Σ. For ν > 2 the covariance is Σ ν / (ν − 2).
    pub fn scale(&self) -> &Covariance {
        self.normal.covariance()
    }

    /// The degrees of freedom ν.
    pub fn df(&self) -> f64 {
        self.df
    }

    /// The number of columns that are not set apart.
    fn dimension(&self) -> usize {
        self.n_columns() - self.apart.len()
    }

    /// Lends `work` each row's squared distance, its ν + observed cells, and a spare column.
    fn with_distances<F: Real>(&self, rows: &Block<F>, work: impl FnOnce(&mut [F], &mut [F], &mut [F])) {
        with_scratch(3 * rows.n_rows(), |scratch| {
            let (distances, rest) = scratch.split_at_mut(rows.n_rows());
            let (shapes, spare) = rest.split_at_mut(rows.n_rows());
            self.normal.distances(rows, distances);
            shapes.fill(F::of(self.df + self.dimension() as f64));
            for column in
                (0..rows.n_columns()).filter(|column| rows.has_missing() && !self.apart.contains(column))
            {
                map(
                    shapes,
                    rows.column(column),
                    |shape, x| if x.is_nan() { shape - F::one() } else { shape },
                );
            }
            work(distances, shapes, spare);
        });
    }

    /// Writes one of the [`Terms`] for each row.
    fn fill_term<F: Real>(&self, rows: &Block<F>, shapes: &[F], term: impl Fn(&Terms) -> f64, out: &mut [F]) {
        if rows.has_missing() {
            map(out, shapes, |_, shape| F::of(term(&self.terms[(shape.wide() - self.df + 0.5) as usize])));
        } else {
            out.fill(F::of(term(&self.terms[self.dimension()])));
        }
    }
}

/// The ν at which ln(ν/2) − ψ(ν/2) equals `gap`, the mean of u − ln u − 1, within [`DF_RANGE`].
pub(crate) fn estimate_df(gap: f64) -> f64 {
    2.0 * gamma_shape(gap, [DF_RANGE.0 / 2.0, DF_RANGE.1 / 2.0])
}

impl MixtureComponent for Student {
    fn handles_missing(&self) -> bool {
        true
    }

    fn n_columns(&self) -> usize {
        self.normal.n_columns()
    }

    fn n_statistics(&self) -> usize {
        2 + self.normal.n_statistics()
    }

    fn parameters(&self) -> Vec<Parameter> {
        let rename = |parameter: Parameter| Parameter {
            name: if parameter.name == "mean" { "mean" } else { "scale" },
            ..parameter
        };
        self.normal.parameters().into_iter().map(rename).chain([Parameter::new("df", self.df)]).collect()
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        self.with_distances(rows, |distances, shapes, ratios| {
            let (half, df) = (F::of(0.5), F::of(self.df));
            self.normal.log_peaks(rows, out);
            self.fill_term(rows, shapes, |terms| terms.peak_ratio, ratios);
            map(out, ratios, |peak, ratio| peak + ratio);
            // ln(1 + q/ν). What the sum rounds off is put back, since a large ν would magnify its loss.
            map(distances, shapes, |q, _| q / df);
            map(ratios, distances, |_, x| F::one() + x);
            simd::ln(ratios);
            map(ratios, distances, |logarithm, x| {
                if x < F::one() { logarithm + (x - (F::one() + x - F::one())) } else { logarithm }
            });
            map(ratios, shapes, |logarithm, shape| half * shape * logarithm);
            map(out, ratios, |peak, fall| peak - fall);
        });
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        self.with_distances(rows, |u, shapes, spare| {
            self.fill_term(rows, shapes, |terms| terms.jensen_gap, spare);
            sums[1] += simd::dot(weights, spare);
            // E u = (ν + observed cells) / (ν + q).
            map(u, shapes, |q, shape| shape / (F::of(self.df) + q));
            spare.copy_from_slice(u);
            simd::ln(spare);
            map(spare, u, |logarithm, u| u - F::one() - logarithm);
            sums[1] += simd::dot(weights, spare);
            map(u, weights, |u, weight| u * weight);
            sums[0] += simd::sum(u);
            self.normal.accumulate_scaled(rows, weights, u, &mut sums[2..]);
        });
    }

    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        let normal = self.normal.reestimate_scaled(count, sums[0], &sums[2..])?;
        Ok(Self::of(normal, estimate_df(sums[1] / count)).setting_apart(&self.apart))
    }

    fn rebase(&self, to: &Self, _count: f64, sums: &mut [f64]) {
        self.normal.rebase(&to.normal, sums[0], &mut sums[2..]);
    }

    /// u − ln u has a variance of about 2/ν², and Σ w u moves no parameter by itself.
    fn standardize(&self, typical: &[f64], change: &mut [f64]) {
        (change[0], change[1]) = (0.0, change[1] * self.df / std::f64::consts::SQRT_2);
        self.normal.standardize(&typical[2..], &mut change[2..]);
    }

    fn held_columns(&self) -> Vec<usize> {
        self.normal.held_columns()
    }
}

impl Sample for Student {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        self.normal.sample(random, row)?;
        let chi_squared = rand_distr::ChiSquared::new(self.df)
            .map_err(|error| Error::parameter("df", error.to_string()))?;
        let scale = (self.df / random.sample(chi_squared)).sqrt();
        row.iter_mut().zip(self.mean()).for_each(|(x, mean)| *x = mean + scale * (*x - mean));
        Ok(())
    }
}

impl Marginal for Student {
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        Ok(Self::of(self.normal.marginal(columns)?, self.df))
    }

    /// A t with ν + observed cells degrees of freedom, whose scale is the Gaussian conditional's / E u.
    fn conditional(&self, row: &[f64]) -> Result<Self> {
        // In a marginal of a product, this part may have no columns.
        if row.is_empty() {
            return Ok(self.clone());
        }
        let (given, mut df, mut u) = (self.normal.conditional(row)?, self.df, 1.0);
        for rows in em_core::Dataset::new(Rows::row_major(row, row.len()))?.blocks() {
            self.with_distances(&rows, |distances, shapes, _| {
                (df, u) = (shapes[0], shapes[0] / (self.df + distances[0]))
            });
        }
        let scale = match given.covariance().clone() {
            Covariance::Spherical(variance) => Covariance::Spherical(variance / u),
            Covariance::Diagonal(variances) => {
                Covariance::Diagonal(variances.iter().map(|variance| variance / u).collect())
            }
            Covariance::Full(matrix) => Covariance::Full(matrix / u),
        };
        Ok(Self::of(Normal::new(given.mean().to_vec(), scale)?, df))
    }

    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        Normal::impute(
            &components.iter().map(|&(weight, student)| (weight, &student.normal)).collect::<Vec<_>>(),
            row,
        );
    }
}

impl Distribution for Student {
    fn support_of(&self, _column: usize) -> Support {
        Support::Real
    }

    fn mean_of(&self, column: usize) -> f64 {
        if self.df > 1.0 { self.mean()[column] } else { f64::NAN }
    }

    fn variance_of(&self, column: usize) -> f64 {
        if self.df > 1.0 && self.df <= 2.0 { f64::INFINITY } else { self.covariance_of(column, column) }
    }

    fn cdf_of(&self, column: usize, x: f64) -> f64 {
        let scale = self.scale().get(column, column).sqrt();
        StudentsT::new(self.mean()[column], scale, self.df).map_or(f64::NAN, |t| t.cdf(x))
    }

    fn covariance_of(&self, first: usize, second: usize) -> f64 {
        if self.df > 2.0 { self.scale().get(first, second) * self.df / (self.df - 2.0) } else { f64::NAN }
    }
}
