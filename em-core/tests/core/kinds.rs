//! Components of different kinds in one mixture.

use em_core::conformance::{Kit, Law};
use em_core::random::Random;
use em_core::{
    Block, Degenerate, Either, Em, Error, Family, Kinds, Mixture, MixtureComponent, Parameter, Product, Real,
    Result, Sample, Summary, simd,
};
use em_gaussian::{Gaussian, Normal};
use em_lifetime::{Exponential, PerColumn, Univariate};
use em_poisson::{Counts, Poisson};

use crate::support::assert_close;

/// The enum that an author writes first.
#[derive(Clone, Debug)]
enum Visits {
    Never,
    Poisson(Counts),
}

impl MixtureComponent for Visits {
    fn n_columns(&self) -> usize {
        1
    }

    fn n_statistics(&self) -> usize {
        if let Self::Poisson(own) = self { own.n_statistics() } else { 0 }
    }

    fn parameters(&self) -> Vec<Parameter> {
        if let Self::Poisson(own) = self { own.parameters() } else { Vec::new() }
    }

    fn log_density<F: Real>(&self, rows: &Block<F>, out: &mut [F]) {
        match self {
            Self::Never => {
                simd::map(out, rows.column(0), |_, x| if x == F::zero() { x } else { F::neg_infinity() })
            }
            Self::Poisson(own) => own.log_density(rows, out),
        }
    }

    fn accumulate<F: Real>(&self, rows: &Block<F>, weights: &[F], sums: &mut [f64]) {
        if let Self::Poisson(own) = self {
            own.accumulate(rows, weights, sums);
        }
    }

    fn reestimate(&self, count: f64, sums: &[f64]) -> Result<Self, Degenerate> {
        if let Self::Poisson(own) = self {
            own.reestimate(count, sums).map(Self::Poisson)
        } else {
            Ok(Self::Never)
        }
    }
}

impl Sample for Visits {
    fn sample(&self, random: &mut Random, row: &mut [f64]) -> Result<()> {
        row[0] = 0.0;
        if let Self::Poisson(own) = self { own.sample(random, row) } else { Ok(()) }
    }
}

#[derive(Clone)]
struct Patients;

impl Family for Patients {
    type Component = Visits;

    fn broad(&self, summary: &Summary) -> Result<Visits> {
        Poisson::new().broad(summary).map(Visits::Poisson)
    }

    fn kinds(&self, summary: &Summary) -> Result<Vec<Visits>> {
        Ok(vec![Visits::Never, self.broad(summary)?])
    }
}

/// A family that does not say which component is the point mass.
#[derive(Clone)]
struct Forgetful;

impl Family for Forgetful {
    type Component = Visits;

    fn broad(&self, summary: &Summary) -> Result<Visits> {
        Patients.broad(summary)
    }
}

fn patients(rates: &[f64]) -> Result<Mixture<Visits>> {
    let poissons = rates.iter().map(|&rate| Counts::new(vec![rate]).map(Visits::Poisson));
    let components = [Ok(Visits::Never)].into_iter().chain(poissons).collect::<Result<Vec<_>>>()?;
    Mixture::new(vec![1.0 / components.len() as f64; components.len()], components)
}

#[test]
fn the_kit_tells_of_a_kind_that_a_fit_loses() -> Result<()> {
    Kit::without_serde(Patients, patients(&[3.0, 15.0])?).check();
    let failures = Kit::without_serde(Forgetful, patients(&[3.0, 15.0])?).failures();
    assert!(
        matches!(&failures[..], [only] if only.law == Law::Recovery && only.seen.contains("Family::kinds"))
    );
    Ok(())
}

#[test]
fn the_search_the_choice_and_the_bootstrap_keep_the_kinds() -> Result<()> {
    let rows = patients(&[3.0, 15.0, 40.0, 90.0, 160.0, 260.0, 400.0])?.sample(1500, 1)?;
    let em = Em::new(Patients, 8);
    let (fit, inflated) = (em.fit(&rows)?, Em::new(Poisson::new(), 7).zero_inflated().fit(&rows)?);
    assert_close(&[fit.report.score.bic()], &[inflated.report.score.bic()], 1e-7);
    assert_eq!(em.select(7..=9).fit(&rows)?.chosen().k, 8);
    let errors = em.bootstrap(&fit.mixture, &rows, 50)?.estimates;
    assert_eq!(Vec::from_iter(errors.iter().map(Vec::len)), [1, 2, 2, 2, 2, 2, 2, 2]);
    assert_close(&[errors[7][1].standard_error], &[(400_f64 / 187.0).sqrt()], 0.3);
    Ok(())
}

/// Some of the Gaussian's draws are below 0, which an exponential by itself refuses.
#[test]
fn two_families_obey_the_laws_together() -> Result<()> {
    let waits = Either::First(PerColumn::new(vec![Exponential { rate: 0.1 }])?);
    let normal = |mean, variance| Normal::univariate(mean, variance).map(Either::Second);
    let truth = Mixture::new(vec![0.4, 0.3, 0.3], vec![waits, normal(-2.0, 4.0)?, normal(20.0, 1.0)?])?;
    let family = Kinds::new(Exponential::family(), 1, Gaussian::diagonal());
    assert_close(&[truth.mean()[0], truth.column(0)?.cdf(-2.0)], &[9.4, 0.15], 1e-12);
    Kit::new(family.clone(), truth.clone()).check();

    let with_counts =
        |(own, rate): (&Either<_, _>, f64)| Ok(Product::new(own.clone(), 1, Counts::new(vec![rate])?));
    let joined = truth.components().iter().zip([1.0, 5.0, 9.0]).map(with_counts).collect::<Result<_>>()?;
    Kit::new(Product::new(family, 1, Poisson::new()), truth.with_components(joined)?).check();
    Ok(())
}

#[test]
fn a_row_that_no_kind_allows_is_refused_by_its_number() {
    let family = Kinds::new(Exponential::family(), 1, em_lifetime::Gamma::family());
    assert!(matches!(Em::new(family, 2).fit(&[0.0, 1.0, 2.0, -3.0]), Err(Error::Impossible { row: 3 })));
}
