//! Counts that share a total.

use em_core::rand::RngExt;
use em_core::rand_distr::Binomial;
use em_core::random::Random;
use em_core::simd::{self, map};
use em_core::statrs::distribution::DiscreteCDF;
use em_core::statrs::function::factorial::ln_factorial;
use em_core::{
    BLOCK_ROWS, Block, ColumnSummary, Degenerate, Distribution, Error, Family, Marginal, MixtureComponent,
    Parameter, Real, Result, Sample, Summary, Support, Tally, missing_columns,
};
use serde::{Deserialize, Serialize};

use crate::component::logarithm;

/// The family of [`Shares`].
///
/// ```
/// use em_core::Em;
/// use em_poisson::Multinomial;
///
/// let fit = Em::new(Multinomial::new(), 2).fit(&[[9, 1, 0], [27, 3, 0], [0, 5, 5], [0, 20, 20]])?;
/// assert!((fit.mixture.components()[1].p()[0] - 0.9).abs() < 1e-6);
/// # Ok::<(), em_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Multinomial {
    prior_count: f64,
    total: Option<u64>,
}

impl Multinomial {
    /// The family with no prior.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts a Dirichlet(2, …, 2) prior on the shares, as if each column had one more count.
    pub fn with_prior(self) -> Self {
        Self { prior_count: 1.0, ..self }
    }

    /// Gives the components [this total](Shares::with_total) for their draws.
    pub fn with_total(self, total: u64) -> Self {
        Self { total: Some(total), ..self }
    }
}

/// Counts given their total n: f(x) = n! Π pᵢ^xᵢ / xᵢ!. A row with missing cells is multinomial in the others.
///
/// Its statistics are each column's weighted counts, or the expected ones where they are missing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Shares {
    p: Vec<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<u64>,
}

#[derive(Deserialize)]
struct Unchecked {
    p: Vec<f64>,
    total: Option<u64>,
}

impl TryFrom<Unchecked> for Shares {
    type Error = Error;

    fn try_from(Unchecked { p, total }: Unchecked) -> Result<Self> {
        Ok(Self { total, ..Self::new(p)? })
    }
}

/// For each row, the total of its observed counts and ln of their multinomial coefficient.
struct Totals {
    counts: [f64; BLOCK_ROWS],
    constants: [f64; BLOCK_ROWS],
}

impl Totals {
    fn of<F: Real>(rows: &Block<F>) -> Self {
        let (mut counts, mut constants) = ([0.0; BLOCK_ROWS], [0.0; BLOCK_ROWS]);
        for (row, x) in rows.columns().flat_map(|column| column.iter().enumerate()) {
            // A missing cell converts to 0.
            counts[row] += x.wide() as u64 as f64;
            constants[row] -= ln_factorial(x.wide() as u64);
        }
        constants.iter_mut().zip(counts).for_each(|(constant, n)| *constant += ln_factorial(n as u64));
        Self { counts, constants }
    }
}

impl Shares {
    /// Columns with these shares of a row's total. They must sum to 1; typed ones that miss it by under 2% are scaled.
    pub fn new(mut p: Vec<f64>) -> Result<Self> {
        em_core::special::make_shares("p", &mut p)?;
        Ok(Self { p, total: None })
    }

    /// Sets the total of a draw, and so of the moments. The density is always given a row's own.
    pub fn with_total(self, total: u64) -> Self {
        Self { total: Some(total), ..self }
    }

    /// Each column's share.
    pub fn p(&self) -> &[f64] {
        &self.p
    }

    /// The share of the columns that each row observes.
    fn observed<F: Real>(&self, rows: &Block<F>) -> [f64; BLOCK_ROWS] {
        let mut shares = [f64::MIN_POSITIVE; BLOCK_ROWS];
        for (column, &p) in rows.columns().zip(&self.p) {
            map(&mut shares, column, |share, x| if x.is_nan() { share } else { share + p });
        }
        shares
    }

    fn estimate(&self, sums: &[f64], prior_count: f64) -> Self {
        // An extrapolated sum may pass 0. Reflecting it keeps the share from locking there.
        let counts = sums.iter().map(|sum| sum.abs() + prior_count);
        let all: f64 = counts.clone().sum();
        if all > 0.0 { Self { p: counts.map(|count| count / all).collect(), ..*self } } else { self.clone() }
    }

    fn n(&self) -> f64 {
        self.total.map_or(f64::NAN, |total| total as f64)
    }
}

impl MixtureComponent for Shares {
    fn handles_missing(&self) -> bool {
        true
    }

    fn n_columns(&self) -> usize {
        self.p.len()
    }

    fn n_statistics(&self) -> usize {
        self.p.len()
    }

    fn parameters(&self) -> Vec<Parameter> {
        Parameter::per_column("p", &self.p)
    }

    fn n_parameters(&self) -> usize {
        self.p.len().saturating_sub(1)
    }

    fn check<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        Support::Counts.check(rows)
    }

    /// The large terms cancel, so they are added in `f64` whatever the precision of the rows.
    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        let (mut totals, counts) =
            rows.with_derived(0, || Totals::of(rows), |own| (own.constants, own.counts));
        for (column, &p) in rows.columns().zip(&self.p) {
            let ln_p = logarithm(p);
            map(&mut totals, column, |total, x| if x.is_nan() { total } else { total + x.wide() * ln_p });
        }
        if rows.has_missing() {
            let mut shares = self.observed(rows);
            simd::ln(&mut shares);
            map(&mut shares, &counts, |ln_share, n| n * ln_share);
            map(&mut totals, &shares, |total, own| total - own);
        }
        map(out, &totals, |_, total| F::of(total));
    }

    /// A missing count is expected to be pᵢ × the observed total / the observed share.
    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        if !rows.has_missing() {
            return sums
                .iter_mut()
                .zip(rows.columns())
                .for_each(|(sum, column)| *sum += simd::dot(weights, column));
        }
        let mut scales = rows.with_derived(0, || Totals::of(rows), |own| own.counts);
        map(&mut scales, weights, |n, weight| n * weight.wide());
        map(&mut scales, &self.observed(rows), |n, share| n / share.max(f64::EPSILON));
        for ((sum, column), &p) in sums.iter_mut().zip(rows.columns()).zip(&self.p) {
            let mut expected = scales;
            map(&mut expected, column, |scale, x| if x.is_nan() { scale * p } else { 0.0 });
            *sum += simd::weighted_sum(weights, column, |x| x) + simd::sum(&expected[..column.len()]);
        }
    }

    fn reestimate(&self, _count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        Ok(self.estimate(sums, 0.0))
    }

    /// A count's variance is about its mean. A change in the total moves no share.
    fn standardize(&self, typical: &[f64], change: &mut [f64]) {
        let growth = simd::sum(change) / simd::sum(typical).max(f64::MIN_POSITIVE);
        map(change, typical, |change, typical| (change - growth * typical) / typical.max(1e-6).sqrt());
    }
}

impl Sample for Shares {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        let none = || {
            Error::unsupported("a multinomial is given each row's total", "give a number of trials to draw")
        };
        let (mut left, mut share) = (self.total.ok_or_else(none)?, 1.0);
        for (at, (x, &p)) in row.iter_mut().zip(&self.p).enumerate() {
            let chance = if at + 1 == self.p.len() { 1.0 } else { (p / share).min(1.0) };
            let count = Binomial::new(left, chance).map_or(0, |binomial| random.sample(binomial));
            (*x, left, share) = (count as f64, left - count, share - p);
        }
        Ok(())
    }
}

impl Marginal for Shares {
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        match columns.len() {
            0 => Ok(Self { p: Vec::new(), total: Some(0) }),
            all if all == self.p.len() => Ok(self.clone()),
            _ => Err(Error::unsupported(
                "the counts of a multinomial are tied by their total",
                "ask for all or none",
            )),
        }
    }

    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        let (missing, total) = (missing_columns(row), row.iter().filter(|x| !x.is_nan()).sum::<f64>());
        let scale =
            |own: &Self| total / (1.0 - missing.iter().map(|&at| own.p[at]).sum::<f64>()).max(f64::EPSILON);
        for &column in &missing {
            row[column] = components
                .iter()
                .map(|(weight, own)| weight * own.p[column] * scale(own))
                .sum::<f64>()
                .round();
        }
    }
}

impl Distribution for Shares {
    fn support_of(&self, _column: usize) -> Support {
        Support::Counts
    }

    fn mean_of(&self, column: usize) -> f64 {
        self.n() * self.p[column]
    }

    fn variance_of(&self, column: usize) -> f64 {
        self.mean_of(column) * (1.0 - self.p[column])
    }

    fn cdf_of(&self, column: usize, x: f64) -> f64 {
        let binomial =
            self.total.and_then(|n| em_core::statrs::distribution::Binomial::new(self.p[column], n).ok());
        binomial.map_or(f64::NAN, |binomial| binomial.cdf(x as u64))
    }

    fn covariance_of(&self, first: usize, second: usize) -> f64 {
        -self.mean_of(first) * self.p[second]
    }
}

impl Family for Multinomial {
    type Component = Shares;

    fn broad(&self, summary: &Summary) -> Result<Shares> {
        match summary.columns.len() {
            1 => Err(Error::unsupported(
                "a multinomial needs two or more columns of counts",
                "give one for each kind",
            )),
            d => self.adopt(&Shares::new(vec![1.0 / d as f64; d])?),
        }
    }

    fn adopt(&self, shares: &Shares) -> Result<Shares> {
        Ok(Shares { p: shares.p.clone(), total: self.total.or(shares.total) })
    }

    /// The root of a share has about the same variance wherever it lies.
    fn coordinates(&self, _columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        let total: f64 = row.iter().filter(|x| !x.is_nan()).sum();
        out.extend(row.iter().map(|x| 4.0 * (x / total).sqrt()));
    }

    fn reestimate(&self, tally: &Tally<Shares>) -> Result<Shares, Degenerate> {
        Ok(tally.component.estimate(tally.sums, self.prior_count))
    }

    fn log_prior(&self, components: &[&Shares]) -> f64 {
        self.prior_count * components.iter().flat_map(|own| &own.p).map(|&p| logarithm(p)).sum::<f64>()
    }

    fn edit_events(&self, _shares: &Shares, sums: &mut [f64], edit: fn(&mut f64)) {
        sums.iter_mut().for_each(edit);
    }

    fn limits(&self, shares: &Shares) -> Vec<Parameter> {
        shares.parameters().into_iter().filter(|p| p.value == 0.0 || p.value == 1.0).collect()
    }

    fn contains(&self, other: &Self) -> bool {
        self.prior_count == other.prior_count
    }
}
