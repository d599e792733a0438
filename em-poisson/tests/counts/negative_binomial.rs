//! Counts that vary more than Poisson's.

use em_core::conformance::Kit;
use em_core::{Em, Mixture, Notice, Result};
use em_poisson::{NegativeBinomial, PerColumn, Univariate};
use statrs::distribution::{self as reference, Discrete, DiscreteCDF};

fn part(mean: f64, size: f64) -> Result<PerColumn<NegativeBinomial>> {
    PerColumn::new(vec![NegativeBinomial { mean, size }])
}

#[test]
fn it_obeys_the_laws() -> Result<()> {
    let truth = Mixture::new(vec![0.4, 0.6], vec![part(2.0, 0.7)?, part(60.0, 25.0)?])?;
    Kit::new(NegativeBinomial::family(), truth).check();
    // More components than a line of the table holds, and counts on both sides of its length.
    let parts = [1.0, 12.0, 70.0, 300.0, 2000.0].map(|mean| part(mean, 30.0));
    Kit::new(
        NegativeBinomial::family(),
        Mixture::new(vec![0.2; 5], parts.into_iter().collect::<Result<_>>()?)?,
    )
    .check();
    Ok(())
}

#[test]
fn the_density_is_that_of_statrs_and_tends_to_poissons() -> Result<()> {
    for (mean, size, count) in [(3.0, 0.01, 0), (3.0, 0.01, 400), (8.0, 11.5, 5), (900.0, 40.0, 700)] {
        let own = Mixture::new(vec![1.0], vec![part(mean, size)?])?.column(0)?;
        let other = reference::NegativeBinomial::new(size, size / (size + mean)).unwrap();
        assert!((own.ln_pmf(count) - other.ln_pmf(count)).abs() < 1e-10);
        assert!((own.cdf(count as f64 + 0.5) - other.cdf(count)).abs() < 1e-10);
    }
    let limit = Mixture::new(vec![1.0], vec![part(4.0, 1e9)?])?.score_row(&[7.0])?;
    assert!((limit - reference::Poisson::new(4.0).unwrap().ln_pmf(7)).abs() < 1e-8);
    Ok(())
}

#[test]
fn the_size_is_found_however_small_and_is_marked_where_there_is_none() -> Result<()> {
    for (mean, size) in [(0.3, 0.5), (20.0, 0.03), (1e6, 0.4), (5e4, 300.0)] {
        let rows = Mixture::new(vec![1.0], vec![part(mean, size)?])?.sample(4000, 1)?;
        let fit = Em::new(NegativeBinomial::family(), 1).fit(&rows)?;
        assert!((fit.mixture.components()[0].columns()[0].size / size - 1.0).abs() < 0.25, "{fit}");
        assert!(fit.report.passes < 40, "{fit}");
    }
    let even = Em::new(NegativeBinomial::family(), 1).fit(&[3, 4, 4, 5, 4])?;
    assert!(matches!(even.report.notices[..], [Notice::AtLimit { .. }]), "{even}");
    Ok(())
}
