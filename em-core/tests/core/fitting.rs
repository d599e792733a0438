//! Starts, stops, labels, fixed parameters, priors on the weights, and noise.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use em_core::{Dataset, Em, Error, Result, Rows, Stage, Start, Stop, Volume};
use em_gaussian::Gaussian;
use em_poisson::{Counts, Poisson};
use nalgebra::DMatrix;

use crate::support::{DAYS, NOTICES, assert_close, on_line, rows, three_groups, values};

const VALUES: [f64; 7] = [1.0, 2.0, 6.0, 3.0, 5.0, 7.0, 9.0];
const LABELS: [Option<usize>; 7] = [Some(1), Some(1), Some(1), Some(0), Some(0), Some(0), Some(0)];
/// The weights, means and variances of `VALUES` under `LABELS`.
const LABELLED: [f64; 6] = [4.0 / 7.0, 3.0 / 7.0, 6.0, 5.0, 3.0, 14.0 / 3.0];

fn em(k: usize) -> Em<Gaussian> {
    Em::new(Gaussian::full(), k)
}

/// Two Poissons from a start at which plain EM takes thousands of steps.
fn slow() -> Em<Poisson> {
    let counts = [1.0, 3.0].map(|rate| Counts::new(vec![rate]).unwrap());
    Em::new(Poisson::new(), 2)
        .start(Start::Model(em_core::Mixture::new(vec![0.5; 2], counts.into()).unwrap()))
}

fn notices() -> Rows<'static, f64> {
    Rows::from(&NOTICES).weighted(&DAYS)
}

#[test]
fn known_labels_give_the_closed_form() -> Result<()> {
    let fit = em(2).fit(Rows::from(&VALUES).labelled(&LABELS))?;
    assert_close(&values(&fit.mixture), &LABELLED, 1e-12);
    let group =
        |n: f64, variance: f64| n * ((n / 7.0).ln() - 0.5 * (std::f64::consts::TAU * variance).ln() - 0.5);
    assert_close(&[fit.report.score.log_likelihood], &[group(4.0, 5.0) + group(3.0, 14.0 / 3.0)], 1e-12);
    assert!(fit.report.converged());
    Ok(())
}

#[test]
fn a_few_labels_name_the_components() -> Result<()> {
    let rows = rows(8.0, 400, 1);
    let labels: Vec<_> = (0..400).map(|row| (row < 15).then(|| 2 - rows.components[row])).collect();
    let fit = em(3).fit(Rows::from(&rows).labelled(&labels))?;
    let predicted = fit.mixture.predict(&rows)?;
    assert!(predicted.iter().zip(&rows.components).filter(|&(ours, truth)| ours + truth != 2).count() <= 2);
    Ok(())
}

#[test]
fn memberships_start_with_their_m_step() -> Result<()> {
    let memberships = DMatrix::from_fn(7, 2, |row, j| f64::from(LABELS[row] == Some(j)));
    let fit = em(2).start(Start::Memberships(memberships)).steps(0).fit(&VALUES)?;
    assert_close(&values(&fit.mixture), &LABELLED, 1e-12);
    Ok(())
}

#[test]
fn every_kind_of_start_reaches_a_clear_maximum() -> Result<()> {
    let rows = rows(7.0, 500, 2);
    let best = em(3).start(Start::Model(three_groups(7.0))).fit(&rows)?;
    for start in [Start::Search, Start::KMeans(1), Start::KMeans(5), Start::Random(12)] {
        let fit = em(3).start(start).fit(&rows)?;
        assert_close(&values(&fit.mixture), &values(&best.mixture), 1e-3);
        assert!(fit.report.converged() && fit.report.notices.is_empty());
    }
    let maxima = em(3).start(Start::KMeans(5)).fit(&rows)?.report.maxima;
    assert_eq!(maxima.iter().map(|maximum| maximum.times).sum::<usize>(), 5);
    assert_close(&[maxima[0].objective], &[best.report.score.log_likelihood], 1e-4);
    Ok(())
}

#[test]
fn steps_are_those_taken_by_hand() -> Result<()> {
    let (data, mut mixture) = (Dataset::new(&rows(3.0, 300, 3))?, three_groups(1.0));
    let fit = em(3).start(Start::Model(mixture.clone())).steps(6).fit_source(&data)?;
    let problem = em(3).prepare(&data)?;
    for _ in 0..6 {
        mixture = problem.maximize(&mixture, &mixture.expect(&data)?)?;
    }
    assert_close(&values(&fit.mixture), &values(&mixture), 1e-13);
    assert_eq!((fit.report.stop, fit.report.trace.len(), fit.report.converged()), (Stop::Steps, 6, false));
    Ok(())
}

#[test]
fn slow_em_really_converges_and_acceleration_saves_passes() -> Result<()> {
    let (fast, plain) = (slow().fit(notices())?, slow().accelerate(false).fit(notices())?);
    for fit in [&fast, &plain] {
        assert_eq!(fit.report.stop, Stop::Converged);
        assert!((fit.report.score.log_likelihood + 1989.94586).abs() < 1e-4);
        assert_close(&values(&fit.mixture), &[0.3599, 0.6401, 1.2561, 2.6634], 3e-3);
    }
    assert!(10 * fast.report.passes < plain.report.passes);
    Ok(())
}

#[test]
fn each_stop_gives_its_reason() -> Result<()> {
    // One pass scores the start. The limit is on those after it, rejected steps included.
    for limit in 0..20 {
        let limited = slow().max_passes(limit).fit(notices())?.report;
        assert_eq!((limited.stop, limited.passes - 1, limited.converged()), (Stop::PassLimit, limit, false));
        assert!(limited.trace.len() <= limit);
    }
    let settled = slow().accelerate(false).tolerance(0.0).parameter_tolerance(1e-3).fit(notices())?.report;
    assert_eq!((settled.stop, settled.converged()), (Stop::ParametersSettled, true));
    let loose = slow().accelerate(false).tolerance(0.01).fit(notices())?.report;
    assert_eq!(loose.stop, Stop::Converged);
    assert!((1e-4..0.02).contains(&(-1989.94586 - loose.score.log_likelihood)), "{loose:?}");
    Ok(())
}

#[test]
fn the_observer_sees_each_iteration_and_may_stop_the_fit() -> Result<()> {
    let mut seen = Vec::new();
    let fit = slow().fit_observed(&Dataset::new(notices())?, &mut |progress| {
        seen.push((progress.stage, progress.objective));
        if seen.len() < 4 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    assert_eq!(seen, (1..).map(Stage::Iteration).zip(fit.report.trace).collect::<Vec<_>>());
    assert_eq!((fit.report.stop, fit.report.score.log_likelihood), (Stop::Interrupted, seen[3].1));
    Ok(())
}

#[test]
fn an_interrupted_search_keeps_its_best_mixture() -> Result<()> {
    let (data, mut seen) = (Dataset::new(&rows(3.0, 300, 4))?, Vec::new());
    let fit = em(3).fit_observed(&data, &mut |progress| {
        seen.push((progress.stage, progress.objective));
        ControlFlow::Break(())
    })?;
    assert!(matches!(seen[..], [(Stage::Search(_), _)]) && fit.report.stop == Stop::Interrupted, "{seen:?}");
    assert_close(&[fit.mixture.score_source(&data)?.log_likelihood], &[seen[0].1], 1e-6);
    Ok(())
}

#[test]
fn a_flag_stops_a_fit_and_a_bootstrap() -> Result<()> {
    let (rows, em) = (rows(3.0, 300, 4), em(3).stop_when(Arc::new(AtomicBool::new(true))));
    let fit = em.fit(&rows)?;
    assert_eq!(fit.report.stop, Stop::Interrupted);
    assert!(matches!(em.bootstrap(&fit.mixture, &rows, 10), Err(Error::Interrupted)));
    Ok(())
}

#[test]
fn a_resumed_fit_ends_as_an_unbroken_one() -> Result<()> {
    let (data, em, mut checkpoint) = (Dataset::new(&rows(3.5, 400, 8))?, em(3).effort(0.0), None);
    let unbroken = em.fit_observed(&data, &mut |progress| {
        if progress.stage == Stage::Iteration(2) {
            checkpoint = Some(progress.mixture.clone());
        }
        ControlFlow::Continue(())
    })?;
    let resumed = em.resume(checkpoint.unwrap()).fit_source(&data)?;
    assert_close(&values(&resumed.mixture), &values(&unbroken.mixture), 1e-3);
    Ok(())
}

#[test]
fn fixed_parameters_stay_and_are_not_counted() -> Result<()> {
    let start = em(2).start(Start::Model(on_line(&[[0.25, 5.0, 2.0], [0.75, 2.0, 3.0]])));
    let [first, second, ..] = LABELLED;
    // A variance about a fixed mean gains the square of that mean's error.
    let cases = [
        (start.clone().fix_weights(), [0.25, 0.75, 6.0, 5.0, 3.0, 14.0 / 3.0], 4),
        (start.clone().fix("mean"), [first, second, 5.0, 6.0, 2.0, 17.0 / 3.0], 3),
        (start.clone().fix("covariance"), [first, second, 6.0, 2.0, 3.0, 3.0], 3),
        (start.fix_in(0, "mean").fix_in(1, "covariance"), [first, second, 5.0, 6.0, 3.0, 3.0], 3),
    ];
    for (em, expected, n_parameters) in cases {
        let fit = em.fit(Rows::from(&VALUES).labelled(&LABELS))?;
        assert_close(&values(&fit.mixture), &expected, 1e-12);
        assert_eq!(fit.report.score.n_parameters, n_parameters);
    }
    assert_eq!(em(3).fix_weights().fit(&rows(7.0, 200, 0))?.mixture.weights(), [1.0 / 3.0; 3]);
    let fit = slow().fix_in(1, "rate").fit(notices())?;
    assert_eq!((fit.mixture.components()[1].rate(), fit.report.score.n_parameters), (&[3.0][..], 2));
    Ok(())
}

#[test]
fn free_weights_share_what_a_fixed_one_leaves() -> Result<()> {
    let fit = em(3).start(Start::Model(three_groups(9.0))).fix_in(0, "weight").fit(&rows(9.0, 300, 5))?;
    let (sizes, free) = (&fit.report.sizes, fit.report.sizes[1] + fit.report.sizes[2]);
    assert_close(fit.mixture.weights(), &[0.5, 0.5 * sizes[1] / free, 0.5 * sizes[2] / free], 1e-5);
    Ok(())
}

#[test]
fn a_prior_on_the_weights_adds_rows_to_each_component() -> Result<()> {
    let fit = em(2).weight_prior(4.0).fit(Rows::from(&VALUES).labelled(&LABELS))?;
    assert_close(fit.mixture.weights(), &[7.0 / 13.0, 6.0 / 13.0], 1e-12);
    let posterior = fit.report.score.log_likelihood + 3.0 * f64::ln(42.0 / 169.0);
    assert_close(&[*fit.report.trace.last().unwrap()], &[posterior], 1e-12);
    Ok(())
}

#[test]
fn noise_takes_the_outliers() -> Result<()> {
    let mut cells = on_line(&[[0.5, 0.0, 1.0], [0.5, 10.0, 1.0]]).sample(900, 6)?.cells;
    cells.extend((0..100).map(|step| -100.0 + 2.0 * f64::from(step)));
    for (volume, n_parameters) in [(Volume::Given(198.0), 6), (Volume::OfData, 7)] {
        let mixture = em(2).noise(volume).fit(&cells)?.mixture;
        let noise = mixture.noise().unwrap();
        assert_close(&values(&mixture), &[0.45, 0.45, 0.0, 1.0, 10.0, 1.0], 0.15);
        assert!((noise.weight - 0.1).abs() < 0.01 && noise.volume == 198.0);
        assert_eq!(
            (mixture.predict(&[0.0, 10.0, 60.0])?, mixture.n_parameters()),
            (vec![0, 1, 2], n_parameters)
        );
        let far = [mixture.score_row(&[60.0])?, mixture.score_samples(&[60.0])?[0]];
        assert_close(&far, &[(noise.weight / 198.0).ln(); 2], 1e-12);
    }
    Ok(())
}

#[test]
fn f32_rows_give_the_fit_of_f64_ones() -> Result<()> {
    let rows = rows(4.0, 3000, 7);
    let narrow: Vec<f32> = rows.cells.iter().map(|&x| x as f32).collect();
    let fit = em(3).fit(Rows::row_major(&narrow, 2))?;
    assert_close(&values(&fit.mixture), &values(&em(3).fit(&rows)?.mixture), 5e-3);
    assert!(fit.report.converged());
    Ok(())
}
