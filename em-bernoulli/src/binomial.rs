//! Counts of successes.

use em_core::random::Random;
use em_core::simd::{map, weighted_sum, with_scratch};
use em_core::{
    BLOCK_ROWS, Block, ColumnSummary, Degenerate, Distribution, Error, Family, Marginal, MixtureComponent,
    Parameter, Real, Result, Sample, Summary, Support, Tally, missing_columns,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use statrs::distribution::DiscreteCDF;
use statrs::function::factorial::ln_binomial;

use crate::PRIOR_COUNT;

/// How many trials a row's counts are out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trials {
    /// The same number for every row.
    Fixed(u64),
    /// The number in the row's last column, which is not modelled. It may be missing where all counts are.
    LastColumn,
    /// A number for each count: a row has its counts, and then the trials of each.
    ColumnEach,
}

impl Trials {
    /// The number of counts in a row of so many cells.
    fn n_counts(self, cells: usize) -> usize {
        match self {
            Self::Fixed(_) => cells,
            Self::LastColumn => cells - 1,
            Self::ColumnEach => cells / 2,
        }
    }

    /// The column with the trials of one of `d` counts, or else their fixed number.
    fn column_of(self, count: usize, d: usize) -> Result<usize, f64> {
        match self {
            Self::Fixed(n) => Err(n as f64),
            Self::LastColumn => Ok(d),
            Self::ColumnEach => Ok(d + count),
        }
    }

    /// The trials of one count in a whole `row`.
    fn in_row(self, row: &[f64], count: usize) -> f64 {
        self.column_of(count, self.n_counts(row.len())).map_or_else(|n| n, |column| row[column])
    }
}

/// The family of [`Successes`]. The crate's front page has an example.
#[derive(Clone, Copy, Debug)]
pub struct Binomial {
    trials: Trials,
    prior_count: f64,
}

impl Binomial {
    /// The family with no prior.
    pub fn new(trials: Trials) -> Self {
        Self { trials, prior_count: 0.0 }
    }

    /// Puts a Beta(2, 2) prior on each probability, as if one more success and failure had been seen.
    pub fn with_prior(self) -> Self {
        Self { prior_count: PRIOR_COUNT, ..self }
    }
}

/// Independent counts out of n trials: f(x) = Π C(n, xᵢ) pᵢ^xᵢ (1 − pᵢ)^(n − xᵢ).
///
/// Its statistics are each column's weighted successes and failures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Successes {
    p: Vec<f64>,
    trials: Trials,
}

#[derive(Deserialize)]
struct Unchecked {
    p: Vec<f64>,
    trials: Trials,
}

impl TryFrom<Unchecked> for Successes {
    type Error = Error;

    fn try_from(Unchecked { p, trials }: Unchecked) -> Result<Self> {
        Self::new(p, trials)
    }
}

/// Σ ln C(n, x) for each row.
struct LogCoefficients([f64; BLOCK_ROWS]);

/// ln p and ln(1 − p), finite even at 0 and 1, so that 0 × ln 0 is 0.
fn logarithms(p: f64) -> [f64; 2] {
    [p.ln(), (-p).ln_1p()].map(|logarithm| logarithm.max(f64::MIN_POSITIVE.ln()))
}

impl Successes {
    /// Counts whose trials succeed with these probabilities.
    pub fn new(p: Vec<f64>, trials: Trials) -> Result<Self> {
        crate::check_probabilities(&p)?;
        if matches!(trials, Trials::Fixed(n) if !(1..=1 << 53).contains(&n)) {
            return Err(Error::parameter("trials", "there must be from 1 to 2⁵³"));
        }
        Ok(Self { p, trials })
    }

    /// Each column's probability of success.
    pub fn p(&self) -> &[f64] {
        &self.p
    }

    /// The trials.
    pub fn trials(&self) -> Trials {
        self.trials
    }

    fn trials_at<F: Real>(&self, rows: &Block<F>, row: usize, column: usize) -> f64 {
        self.trials
            .column_of(column, self.p.len())
            .map_or_else(|n| n, |trials| rows.column(trials)[row].wide())
    }

    /// Lends `work` the failures n − x of one column.
    fn with_failures<F: Real, T>(&self, rows: &Block<F>, column: usize, work: impl FnOnce(&[F]) -> T) -> T {
        with_scratch(rows.n_rows(), |failures| {
            match self.trials.column_of(column, self.p.len()) {
                Ok(trials) => failures.copy_from_slice(rows.column(trials)),
                Err(n) => failures.fill(F::of(n)),
            }
            map(failures, rows.column(column), |n, x| n - x);
            work(failures)
        })
    }

    fn estimate(&self, sums: &[f64], prior_count: f64) -> Self {
        let proportion = |(&old, &[successes, failures]): (&f64, &[f64; 2])| {
            // An extrapolated sum may pass 0. Reflecting it keeps the probability from locking there.
            let (successes, failures) = (successes.abs() + prior_count, failures.abs() + prior_count);
            if successes + failures > 0.0 { successes / (successes + failures) } else { old }
        };
        Self { p: self.p.iter().zip(sums.as_chunks().0).map(proportion).collect(), trials: self.trials }
    }

    fn fixed_trials(&self) -> Result<u64> {
        match self.trials {
            Trials::Fixed(n) => Ok(n),
            _ => Err(Error::unsupported(
                "the model has no number of trials of its own",
                "give it a fixed number",
            )),
        }
    }
}

impl MixtureComponent for Successes {
    fn handles_missing(&self) -> bool {
        true
    }

    fn n_columns(&self) -> usize {
        let d = self.p.len();
        self.trials.column_of(d.saturating_sub(1), d).map_or(d, |last| last + 1)
    }

    fn given_columns(&self) -> Vec<usize> {
        (self.p.len()..self.n_columns()).collect()
    }

    fn n_statistics(&self) -> usize {
        2 * self.p.len()
    }

    fn parameters(&self) -> Vec<Parameter> {
        Parameter::per_column("p", &self.p)
    }

    fn check<F: Real>(&self, rows: &Block<F>) -> Result<()> {
        for column in (0..self.p.len()).filter(|_| rows.has_missing()) {
            let lacks_trials = |&row: &usize| {
                self.trials_at(rows, row, column).is_nan() && !rows.column(column)[row].is_nan()
            };
            if let (Some(row), Ok(trials)) =
                ((0..rows.n_rows()).find(lacks_trials), self.trials.column_of(column, self.p.len()))
            {
                return Err(rows.refuse(row, trials, "a number of trials"));
            }
        }
        Support::Counts.check(rows)?;
        for column in 0..self.p.len() {
            if let Some(row) =
                self.with_failures(rows, column, |failures| failures.iter().position(|&x| x < F::zero()))
            {
                return Err(rows.refuse(row, column, "no more successes than trials"));
            }
        }
        Ok(())
    }

    /// The large terms cancel, so they are added in `f64` whatever the precision of the rows.
    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        let coefficients = || {
            let mut totals = [0.0; BLOCK_ROWS];
            for column in 0..self.p.len() {
                for (row, x) in rows.column(column).iter().enumerate().filter(|(_, x)| !x.is_nan()) {
                    totals[row] += ln_binomial(self.trials_at(rows, row, column) as u64, x.wide() as u64);
                }
            }
            LogCoefficients(totals)
        };
        let mut totals = rows.with_derived(
            self.fixed_trials().unwrap_or(!(self.p.len() as u64)),
            coefficients,
            |coefficients| coefficients.0,
        );
        for (column, &p) in self.p.iter().enumerate() {
            let mut add = |counts: &[F], logarithm: f64| {
                map(
                    &mut totals,
                    counts,
                    |total, x| if x.is_nan() { total } else { total + x.wide() * logarithm },
                )
            };
            let [success, failure] = logarithms(p);
            add(rows.column(column), success);
            self.with_failures(rows, column, |failures| add(failures, failure));
        }
        map(out, &totals, |_, total| F::of(total));
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        for (column, [successes, failures]) in sums.as_chunks_mut().0.iter_mut().enumerate() {
            *successes += weighted_sum(weights, rows.column(column), |x| x);
            *failures += self.with_failures(rows, column, |failures| weighted_sum(weights, failures, |x| x));
        }
    }

    fn reestimate(&self, _count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        Ok(self.estimate(sums, 0.0))
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.p.len(), self.trials) == (other.p.len(), other.trials)
    }

    fn standardize(&self, typical: &[f64], change: &mut [f64]) {
        for ((change, typical), p) in
            change.as_chunks_mut::<2>().0.iter_mut().zip(typical.as_chunks::<2>().0).zip(&self.p)
        {
            let variance = (typical[0] + typical[1]) * p * (1.0 - p);
            *change = [((1.0 - p) * change[0] - p * change[1]) / variance.max(1e-6).sqrt(), 0.0];
        }
    }
}

impl Sample for Successes {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        let n = self.fixed_trials()?;
        for (x, &p) in row.iter_mut().zip(&self.p) {
            *x = random.sample(
                rand_distr::Binomial::new(n, p).map_err(|error| Error::parameter("p", error.to_string()))?,
            ) as f64;
        }
        Ok(())
    }
}

impl Marginal for Successes {
    /// Any columns of trials must be kept with their counts.
    fn marginal(&self, columns: &[usize]) -> Result<Self> {
        let (counts, given) = columns.split_at(columns.partition_point(|&column| column < self.p.len()));
        let mut needed: Vec<usize> =
            counts.iter().filter_map(|&at| self.trials.column_of(at, self.p.len()).ok()).collect();
        needed.dedup();
        if needed != given {
            return Err(Error::parameter(
                "columns",
                "they must include those of the trials, with their counts",
            ));
        }
        let trials = match (counts.len(), self.trials) {
            (0, _) => Trials::Fixed(1),
            (1, Trials::ColumnEach) => Trials::LastColumn,
            (_, trials) => trials,
        };
        Self::new(counts.iter().map(|&column| self.p[column]).collect(), trials)
    }

    fn conditional(&self, row: &[f64]) -> Result<Self> {
        let missing = missing_columns(&row[..self.p.len()]);
        let trials = missing.first().map_or(1.0, |&first| self.trials.in_row(row, first));
        if missing.iter().any(|&column| self.trials.in_row(row, column) != trials) {
            return Err(Error::unsupported(
                "the missing counts have no one number of trials",
                "give them one",
            ));
        }
        Self::new(missing.into_iter().map(|column| self.p[column]).collect(), Trials::Fixed(trials as u64))
    }

    /// Counts out of unknown trials stay missing.
    fn impute(components: &[(f64, &Self)], row: &mut [f64]) {
        let Self { p, trials } = components[0].1;
        for column in missing_columns(&row[..p.len()]) {
            let chance: f64 = components.iter().map(|(weight, own)| weight * own.p[column]).sum();
            row[column] = (trials.in_row(row, column) * chance).round();
        }
    }
}

impl Distribution for Successes {
    fn support_of(&self, _column: usize) -> Support {
        Support::Counts
    }

    fn mean_of(&self, column: usize) -> f64 {
        self.fixed_trials().map_or(f64::NAN, |n| n as f64 * self.p[column])
    }

    fn variance_of(&self, column: usize) -> f64 {
        self.fixed_trials().map_or(f64::NAN, |_| self.mean_of(column) * (1.0 - self.p[column]))
    }

    fn cdf_of(&self, column: usize, x: f64) -> f64 {
        let binomial = self
            .fixed_trials()
            .ok()
            .and_then(|n| statrs::distribution::Binomial::new(self.p[column], n).ok());
        binomial.map_or(f64::NAN, |binomial| binomial.cdf(x as u64))
    }
}

impl Family for Binomial {
    type Component = Successes;

    fn broad(&self, summary: &Summary) -> Result<Successes> {
        match self.trials.n_counts(summary.columns.len()) {
            0 => Err(Error::unsupported("the only column is that of the trials", "put the counts before it")),
            d => Successes::new(vec![0.5; d], self.trials),
        }
    }

    fn adopt(&self, component: &Successes) -> Result<Successes> {
        if component.trials != self.trials {
            return Err(Error::parameter(
                "trials",
                format!("the start has {:?} and the family {:?}", component.trials, self.trials),
            ));
        }
        Ok(component.clone())
    }

    /// Rates, since raw counts would group by their number of trials. The arcsine evens out their variance.
    fn coordinates(&self, _columns: &[ColumnSummary], row: &[f64], out: &mut Vec<f64>) {
        let counts = 0..self.trials.n_counts(row.len());
        out.extend(counts.map(|at| 4.0 * (row[at] / self.trials.in_row(row, at)).sqrt().asin()));
    }

    fn reestimate(&self, tally: &Tally<Successes>) -> Result<Successes, Degenerate> {
        Ok(tally.component.estimate(tally.sums, self.prior_count))
    }

    fn log_prior(&self, components: &[&Successes]) -> f64 {
        self.prior_count * components.iter().flat_map(|own| &own.p).flat_map(|&p| logarithms(p)).sum::<f64>()
    }

    fn edit_events(&self, _own: &Successes, sums: &mut [f64], edit: fn(&mut f64)) {
        sums.iter_mut().for_each(edit);
    }

    fn limits(&self, own: &Successes) -> Vec<Parameter> {
        own.parameters().into_iter().filter(|p| p.value == 0.0 || p.value == 1.0).collect()
    }

    fn n_outcomes(&self, own: &Successes) -> f64 {
        own.fixed_trials().map_or(f64::INFINITY, |n| (n as f64 + 1.0).powf(own.p.len() as f64))
    }

    fn contains(&self, other: &Self) -> bool {
        (self.trials, self.prior_count) == (other.trials, other.prior_count)
    }
}
