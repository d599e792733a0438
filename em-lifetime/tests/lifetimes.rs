//! Mixtures of times against the laws, statrs, SciPy and mpmath.

use em_core::conformance::Kit;
use em_core::statrs::distribution::{self as reference, Continuous, ContinuousCDF};
use em_core::statrs::statistics::Distribution;
use em_core::univariate::{Cells, ColumnSummary, Range, Support, Values};
use em_core::{Em, Error, Mixture, Notice, Result, Start};
use em_lifetime::{Exponential, Gamma, LogNormal, PerColumn, Univariate, Weibull};

fn two<D: Univariate>(parameters: [&[f64]; 2], is_censored: bool) -> Result<Mixture<PerColumn<D>>> {
    let part = |values| {
        let own = PerColumn::new(vec![D::from_parameters(values)])?;
        if is_censored { own.censored() } else { Ok(own) }
    };
    Mixture::new(vec![0.4, 0.6], vec![part(parameters[0])?, part(parameters[1])?])
}

fn censor(row: &mut [f64]) {
    row.copy_from_slice(&[row[0].min(25.0), f64::from(row[0] < 25.0)]);
}

fn obeys_the_laws<D: Univariate>(parameters: [&[f64]; 2]) -> Result<()> {
    Kit::new(D::family(), two(parameters, false)?).check();
    Kit::new(D::family().censored(), two(parameters, true)?).edit_rows(censor).check();
    Ok(())
}

#[test]
fn each_obeys_the_laws_with_and_without_censoring() -> Result<()> {
    obeys_the_laws::<Exponential>([&[0.05], &[2.0]])?;
    obeys_the_laws::<Gamma>([&[0.8, 1.0], &[12.0, 0.6]])?;
    obeys_the_laws::<Weibull>([&[0.8, 1.0], &[4.0, 22.0]])?;
    obeys_the_laws::<LogNormal>([&[0.0, 0.9], &[3.0, 0.3]])
}

fn agrees(
    own: impl Univariate,
    other: impl Continuous<f64, f64> + ContinuousCDF<f64, f64> + Distribution<f64>,
) {
    let near = |a: f64, b: f64| assert!((a - b).abs() <= 1e-8 * (1.0 + b.abs()), "{own:?}: {a} is not {b}");
    near(own.mean(), other.mean().unwrap());
    near(own.variance(), other.variance().unwrap());
    let times = [1e-3, 0.4, 2.0, 7.0, 30.0];
    let (densities, survivals) =
        Cells::with(Values::from_iter(times), |t| (own.log_density(t), own.log_survival(t)));
    for (at, t) in times.into_iter().enumerate() {
        near(densities[at], other.ln_pdf(t));
        near(survivals[at], other.sf(t).ln());
        near(own.cdf(t), other.cdf(t));
    }
}

#[test]
fn the_formulas_are_those_of_statrs() {
    agrees(Exponential { rate: 0.7 }, reference::Exp::new(0.7).unwrap());
    agrees(Gamma { shape: 2.5, rate: 0.8 }, reference::Gamma::new(2.5, 0.8).unwrap());
    agrees(Weibull { shape: 1.6, scale: 3.0 }, reference::Weibull::new(1.6, 3.0).unwrap());
    agrees(LogNormal { log_mean: 0.5, log_sd: 0.9 }, reference::LogNormal::new(0.5, 0.9).unwrap());
}

/// mpmath's ln P(T > t) and E(ln T | T > t), on both sides of where the method changes, and far beyond underflow.
#[test]
fn tails_keep_their_digits() {
    for (shape, t, survival, mean_log) in [
        (0.05, 1e-06, -7.23251718010e-01, -6.36614252895e+00),
        (0.05, 3.5, -7.86246217727e+00, 1.45148988610e+00),
        (0.05, 3.9, -8.34851069503e+00, 1.54422226913e+00),
        (2.5, 9.0, -5.82716963572e+00, 2.31246704143e+00),
        (2.5, 11.0, -7.55478573993e+00, 2.49178594090e+00),
        (2.5, 2000.0, -1.98888257927e+03, 7.60140258432e+00),
        (400.0, 380.0, -1.72629528349e-01, 6.00471392379e+00),
        (400.0, 464.0, -6.80684413990e+00, 6.15309358492e+00),
    ] {
        let gamma = Gamma { shape, rate: 1.0 };
        let own = Cells::with(Values::from_iter([t]), |t| {
            [gamma.log_survival(t)[0], gamma.censored_statistics(t)[1][0]]
        });
        assert!(
            (own[0] / survival - 1.0).abs() < 1e-9 && (own[1] / mean_log - 1.0).abs() < 1e-9,
            "{shape} {t}: {own:?}"
        );
    }
    for (z, survival) in [
        (-1.5_f64, -6.9143455612234e-02),
        (0.3_f64, -9.6210281816885e-01),
        (4.0_f64, -1.0360101486527e+01),
        (30.0_f64, -4.5432124395634e+02),
        (90.0_f64, -4.0554188716222e+03),
    ] {
        let own = Cells::with(Values::from_iter([z.exp()]), |t| {
            LogNormal { log_mean: 0.0, log_sd: 1.0 }.log_survival(t)[0]
        });
        assert!((own / survival - 1.0).abs() < 1e-12, "{z}: {own}");
    }
}

/// Weeks of remission under 6-MP (Freireich and others 1963), and SciPy's maxima.
#[test]
fn censored_fits_are_those_of_scipy() -> Result<()> {
    let relapsed = [6, 6, 6, 7, 10, 13, 16, 22, 23].map(|weeks| [weeks, 1]);
    let rows =
        [&relapsed[..], &[6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35].map(|weeks| [weeks, 0])].concat();
    let found = [
        Em::new(Gamma::family().censored(), 1).fit(&rows)?.report,
        Em::new(Weibull::family().censored(), 1).fit(&rows)?.report,
        Em::new(LogNormal::family().censored(), 1).fit(&rows)?.report,
    ];
    for (report, expected) in found.iter().zip([-41.43942, -41.65868, -40.68016]) {
        assert!((report.score.log_likelihood - expected).abs() < 1e-4, "{report}");
    }
    Ok(())
}

#[test]
fn acceleration_speeds_up_newtons_steps() -> Result<()> {
    let truth = two::<Weibull>([&[1.2, 8.0], &[2.5, 18.0]], false)?;
    let rows = truth.sample(3000, 1)?;
    let em = Em::new(Weibull::family(), 2).start(Start::Model(two([&[1.0, 3.0], &[1.0, 30.0]], false)?));
    let (quick, plain) = (em.fit(&rows)?.report, em.accelerate(false).fit(&rows)?.report);
    assert!((quick.score.log_likelihood - plain.score.log_likelihood).abs() < 1e-3);
    assert!(5 * quick.passes < plain.passes, "{quick} beside {plain}");
    Ok(())
}

/// A third of the times are 30 days exactly, and the rest are rounded to days.
#[test]
fn a_component_on_tied_times_is_held_at_their_rounding() -> Result<()> {
    fn check<D: Univariate>(times: &[f64]) -> Result<()> {
        let fit = Em::new(D::family(), 2).fit(times)?;
        let least =
            fit.mixture.components().iter().map(|own| own.columns()[0].variance()).fold(f64::MAX, f64::min);
        assert!((least * std::f64::consts::TAU - 1.0).abs() < 1e-3, "{fit}");
        assert!(fit.report.converged() && matches!(fit.report.notices[..], [Notice::Spike { .. }]), "{fit}");
        Ok(())
    }
    let spread = two::<Gamma>([&[3.0, 0.05]; 2], false)?.sample(200, 1)?.cells;
    let times: Vec<f64> = spread.into_iter().map(f64::ceil).chain([30.0; 100]).collect();
    check::<Gamma>(&times).and(check::<Weibull>(&times)).and(check::<LogNormal>(&times))
}

/// Half never fail, so nothing says when they would.
#[test]
fn a_component_with_no_events_is_marked() -> Result<()> {
    let rows: Vec<[f64; 2]> =
        (1..=40).flat_map(|at| [[-(f64::from(at) / 41.0).ln(), 1.0], [50.0, 0.0]]).collect();
    let fit = Em::new(Exponential::family().censored(), 2).fit(&rows)?;
    assert!((fit.mixture.weights()[0] - 0.5).abs() < 1e-3, "{fit}");
    assert!(matches!(fit.report.notices[..], [Notice::AtLimit { component: 0, .. }]), "{fit}");
    Ok(())
}

#[test]
fn bad_times_and_events_are_refused_with_their_place() {
    let place =
        |bad: [f64; 2]| match Em::new(Weibull::family().censored(), 1).fit(&[[1.0, 1.0], [2.0, 1.0], bad]) {
            Err(Error::Cell { row: 2, column, .. }) => Some(column),
            other => other.map(|_| None).unwrap(),
        };
    assert_eq!([[-1.0, 0.0], [0.0, 1.0], [3.0, 2.0], [3.0, f64::NAN]].map(place), [0, 0, 1, 1].map(Some));
    assert_eq!([[0.0, 0.0], [f64::NAN, f64::NAN]].map(place), [None; 2]);
    let none = Em::new(Gamma::family().censored(), 1).fit(&[[1.0, 0.0], [2.0, 0.0]]);
    assert!(matches!(none, Err(Error::Column { column: 1, .. })));
}

/// A cure model that is known by its cdf alone: `share` of the times are exponential, and the rest never end.
#[derive(Clone, Debug, PartialEq)]
struct Cured {
    share: f64,
}

impl Univariate for Cured {
    const SUPPORT: Support = Support::NonNegative;
    const PARAMETERS: &[(&str, Range)] = &[("share", Range::Within([0.0, 1.0]))];

    fn from_parameters(values: &[f64]) -> Self {
        Self { share: values[0] }
    }

    fn parameters(&self) -> Vec<f64> {
        vec![self.share]
    }

    fn broad(_: &ColumnSummary) -> Self {
        Self { share: 1.0 }
    }

    fn log_density(&self, t: &Cells) -> Values {
        self.share.ln() - t.values()
    }

    fn statistics(&self, _: &Cells) -> Vec<Values> {
        Vec::new()
    }

    fn estimate(_: &[f64]) -> Option<Self> {
        Some(Self { share: 1.0 })
    }

    fn cdf(&self, t: f64) -> f64 {
        -self.share * (-t).exp_m1()
    }
}

#[test]
fn moments_and_draws_follow_from_the_cdf() -> Result<()> {
    let (whole, half) = (Cured { share: 1.0 }, Cured { share: 0.5 });
    assert!((whole.mean() - 1.0).abs() < 1e-9 && (whole.variance() - 1.0).abs() < 1e-8);
    assert_eq!(half.mean(), f64::INFINITY);
    let draws = |own| Mixture::new(vec![1.0], vec![PerColumn::new(vec![own])?])?.sample(50, 1);
    assert!(draws(whole).is_ok() && draws(half).is_err());
    Ok(())
}
