//! Every kernel against statrs and the textbook step, at every instruction set.

use em_core::{Dataset, Em, Error, Mixture, Noise, Real, Rows, Source, Start, simd};
use em_gaussian::{Covariance, Gaussian, Normal, Structure};
use nalgebra::{DMatrix, DVector};
use statrs::distribution::{Continuous, MultivariateNormal};

use crate::support::{assert_near, assert_normal, draw, mixture, parts};

const NAMED: [Structure; 4] = [Structure::FULL, Structure::DIAGONAL, Structure::SPHERICAL, Structure::TIED];

/// An E-step and an M-step by the formulas.
struct Step {
    log_densities: Vec<f64>,
    leaders: Vec<usize>,
    log_likelihood: f64,
    doubt: f64,
    counts: Vec<f64>,
    components: Vec<(DVector<f64>, DMatrix<f64>)>,
}

impl Step {
    fn new(structure: Structure, from: &Mixture<Normal>, rows: &DMatrix<f64>, weights: &[f64]) -> Self {
        let (n, d) = rows.shape();
        let density = |normal| {
            let (mean, covariance) = parts(normal);
            MultivariateNormal::new_from_nalgebra(mean, covariance).unwrap()
        };
        let densities: Vec<_> = from.components().iter().map(density).collect();
        let joint = DMatrix::from_fn(n, from.k(), |row, j| {
            from.weights()[j].ln() + densities[j].ln_pdf(&rows.row(row).transpose())
        });
        let (leaders, tops): (Vec<_>, Vec<_>) = joint.row_iter().map(|row| row.transpose().argmax()).unzip();
        let rests: Vec<f64> =
            (0..n).map(|row| joint.row(row).map(|x| (x - tops[row]).exp()).sum().ln()).collect();
        let log_densities: Vec<f64> = tops.iter().zip(&rests).map(|(top, rest)| top + rest).collect();
        let (mut counts, mut components) = (Vec::new(), Vec::new());
        for joint in joint.column_iter() {
            let r = DVector::from_fn(n, |row, _| weights[row] * (joint[row] - log_densities[row]).exp());
            let mean = rows.transpose() * &r / r.sum();
            let centred = DMatrix::from_fn(n, d, |row, i| (rows[(row, i)] - mean[i]) * r[row].sqrt());
            components.push((mean, centred.transpose() * centred));
            counts.push(r.sum());
        }
        let pooled = components.iter().map(|own| &own.1).sum::<DMatrix<f64>>() / counts.iter().sum::<f64>();
        for ((_, scatter), count) in components.iter_mut().zip(&counts) {
            *scatter = match structure {
                Structure::TIED => pooled.clone(),
                Structure::SPHERICAL => DMatrix::identity(d, d) * scatter.diagonal().mean() / *count,
                Structure::DIAGONAL => DMatrix::from_diagonal(&scatter.diagonal()) / *count,
                _ => &*scatter / *count,
            };
        }
        let total = |values: &[f64]| values.iter().zip(weights).map(|(value, weight)| value * weight).sum();
        Self {
            log_likelihood: total(&log_densities),
            doubt: total(&rests),
            log_densities,
            leaders,
            counts,
            components,
        }
    }
}

/// Checks two steps in the precision `F`: one from given components, and one from the family's own.
fn assert_steps<F: Real>(structure: Structure, start: &Mixture<Normal>, rows: &DMatrix<f64>, tolerance: f64) {
    let rows = rows.map(|x| F::of(x).wide());
    let ((n, d), cells) = (rows.shape(), rows.iter().map(|&x| F::of(x)).collect::<Vec<F>>());
    let weights: Vec<f64> = (0..n).map(|row| if d % 2 == 0 { 1.0 } else { 1.0 + (row % 3) as f64 }).collect();
    let view = Rows::column_major(&cells, d);
    let data = Dataset::new(if d % 2 == 0 { view } else { view.weighted(&weights) }).unwrap();
    let problem = Em::new(Gaussian::new(structure), start.k()).prepare(&data).unwrap();
    // An instruction set is forced on one thread.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let mut from = start.clone();
    for _ in 0..2 {
        let (step, mut next) = (Step::new(structure, &from, &rows, &weights), from.clone());
        let check = || {
            let densities: Vec<f64> = from.score_samples(view).unwrap().into_iter().map(F::wide).collect();
            assert_near(&densities, &step.log_densities, tolerance);
            assert_eq!(from.predict(view).unwrap(), step.leaders);
            for found in [from.expect(&data).unwrap(), data.pooled_pass(&from).unwrap()] {
                assert_near(
                    &[found.log_likelihood, found.doubt],
                    &[step.log_likelihood, step.doubt],
                    tolerance,
                );
                assert_near(&found.counts, &step.counts, 10.0 * tolerance);
                next = problem.maximize(&from, &found).unwrap();
                for (normal, (mean, covariance)) in next.components().iter().zip(&step.components) {
                    assert_normal(normal, mean, covariance, 100.0 * tolerance);
                }
            }
        };
        pool.install(|| simd::at_every_level(check));
        from = next;
    }
}

fn assert_both_precisions(structure: Structure, k: usize, d: usize, gap: f64, n: usize) {
    let start = mixture(structure, k, d, gap, d as u64);
    let rows = draw(&start, n, 0).0;
    assert_steps::<f64>(structure, &start, &rows, 1e-12);
    assert_steps::<f32>(structure, &start, &rows, 1e-5);
}

#[test]
fn every_width_takes_the_plain_step() {
    for d in (1..=20).chain([33]) {
        for structure in NAMED {
            assert_both_precisions(structure, 1 + d % 5, d, 0.3, 61 + 28 * d);
        }
    }
}

#[test]
fn many_overlapping_components_take_the_plain_step() {
    for (k, d) in [(8, 4), (9, 7), (10, 2), (19, 5)] {
        for structure in NAMED {
            assert_both_precisions(structure, k, d, 0.2, 70 * k);
        }
    }
}

/// At the small gaps, a screen leaves several components for a row, or gives up.
#[test]
fn separate_components_take_the_plain_step() {
    for (k, d, gap) in [(12, 9, 20.0), (16, 17, 4.0), (24, 6, 2.0), (40, 3, 4.0), (60, 2, 7.0), (14, 35, 6.0)]
    {
        for structure in NAMED {
            assert_both_precisions(structure, k, d, gap, k * (40 + 2 * d));
        }
    }
}

/// Sums about a common centre would keep no digits of these.
#[test]
fn groups_far_apart_for_their_width_keep_their_digits() {
    for (k, structure) in [4, 12].into_iter().flat_map(|k| NAMED.map(|structure| (k, structure))) {
        let start = mixture(structure, k, 6, 1e7, 1);
        assert_steps::<f64>(structure, &start, &draw(&start, 64 * k, 0).0, 1e-10);
    }
}

/// Each component is narrow in its own columns, so a round ceiling is of no use.
#[test]
fn needles_take_the_plain_step() {
    let needle = |j: usize| {
        let variances = (0..8).map(|i| if (i + j).is_multiple_of(4) { 400.0 } else { 0.25 }).collect();
        Normal::new(
            (0..8).map(|i| ((j * (i + 3)) % 31 * 6) as f64).collect(),
            Covariance::Diagonal(variances),
        )
    };
    let start = Mixture::new(vec![1.0 / 30.0; 30], (0..30).map(|j| needle(j).unwrap()).collect()).unwrap();
    assert_steps::<f64>(Structure::DIAGONAL, &start, &draw(&start, 1024, 0).0, 1e-12);
}

/// Labels, even unknown ones, keep a pass from every short cut.
#[test]
fn short_cuts_keep_missing_cells_noise_outliers_and_fixed_parameters() {
    for (gap, structure) in [0.5, 12.0].into_iter().flat_map(|gap| NAMED.map(|structure| (gap, structure))) {
        let start = mixture(structure, 12, 8, gap, 2);
        let (rows, unknown) = (draw(&start, 2000, 0).0, [None; 2000]);
        let (mut gapped, mut outlying) = (rows.clone(), rows.clone());
        gapped.iter_mut().step_by(53).for_each(|x| *x = f64::NAN);
        outlying[700] = 1e3;
        let noise = Some(Noise { weight: 0.1, volume: 1e12 });
        let noisy = Mixture::with_noise(vec![0.075; 12], start.components().to_vec(), noise).unwrap();
        let em = |start: &Mixture<Normal>| {
            Em::new(Gaussian::new(structure), 12).start(Start::Model(start.clone())).steps(3)
        };
        let cases = [
            (em(&start), &gapped),
            (em(&start), &outlying),
            (em(&noisy), &outlying),
            (em(&start).fix_in(1, "covariance"), &rows),
            (em(&start).fix_in(2, "mean"), &rows),
        ];
        for (em, rows) in cases {
            let (short, plain) =
                (em.fit(rows).unwrap(), em.fit(Rows::from(rows).labelled(&unknown)).unwrap());
            assert_near(&short.report.trace, &plain.report.trace, 1e-11);
        }
    }
}

#[test]
fn a_screen_copes_with_a_weight_of_zero_and_rows_beyond_f32() {
    let parts = mixture(Structure::DIAGONAL, 12, 9, 20.0, 1);
    let weights = (0..12).map(|j| f64::from(j > 0) / 11.0).collect();
    let model = Mixture::new(weights, parts.components().to_vec()).unwrap();
    let mut rows = draw(&parts, 512, 0).0;
    rows[300] = 1e100;
    let each: Vec<f64> =
        rows.row_iter().map(|row| model.score_row(row.transpose().as_slice()).unwrap()).collect();
    for (found, expected) in model.score_samples(&rows).unwrap().into_iter().zip(each) {
        assert_near(&[found], &[expected], 1e-12);
    }
    let thin = |normal: &Normal| Normal::new(normal.mean().to_vec(), Covariance::Spherical(1e-150)).unwrap();
    let model =
        Mixture::new(parts.weights().to_vec(), parts.components().iter().map(thin).collect()).unwrap();
    assert!(matches!(model.score(&rows), Err(Error::Impossible { row: 300 })));
}

#[test]
fn the_statistics_of_a_pooling_familys_fit_serve_any_other() -> Result<(), Error> {
    for (own, other) in [(Structure::TIED, Structure::FULL), (Structure::SPHERICAL, Structure::DIAGONAL)] {
        let start = mixture(own, 4, 8, 1.0, 1);
        let rows = draw(&start, 600, 0).0;
        let data = Dataset::new(&rows)?;
        let fitted = Em::new(Gaussian::new(own), 4).start(Start::Model(start)).steps(1).fit(&rows)?.mixture;
        let next =
            Em::new(Gaussian::new(other), 4).prepare(&data)?.maximize(&fitted, &fitted.expect(&data)?)?;
        for (normal, (mean, covariance)) in
            next.components().iter().zip(&Step::new(other, &fitted, &rows, &[1.0; 600]).components)
        {
            assert_normal(normal, mean, covariance, 1e-10);
        }
    }
    Ok(())
}
