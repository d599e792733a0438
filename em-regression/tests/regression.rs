//! Mixtures of regressions against the laws, published fits and statrs.

use em_core::conformance::Kit;
use em_core::nalgebra::{DMatrix, DVector};
use em_core::rand::RngExt;
use em_core::rand_distr::StandardNormal;
use em_core::random::{Random, stream};
use em_core::statrs::distribution::{Binomial, Continuous, Discrete, Normal, Poisson};
use em_core::{Em, Error, Mixture, Notice, Result, Rows, Sample};
use em_regression::{Coding, Design, Line, Predictor, Regression, Response};

use Predictor::{Level, Number};

const RESPONSES: [Response; 5] = [
    Response::Linear,
    Response::Poisson,
    Response::PoissonWithExposure,
    Response::Binomial(12),
    Response::BinomialWithTrials,
];

/// Two regressions on a number and a column of three levels, whose last coefficients agree.
fn truth(response: Response) -> Result<Mixture<Line>> {
    let line = |coefficients: [f64; 4], variance: f64| {
        let design = Design::new(vec![Coding::About(0.0), Coding::Levels(3)])?;
        Line::new(response, design, coefficients.into(), (response == Response::Linear).then_some(variance))
    };
    Mixture::new(vec![0.4, 0.6], vec![line([-1.0, 0.8, 0.3, -0.4], 0.2)?, line([2.0, -0.4, 0.3, -0.4], 0.2)?])
}

fn draw_given(random: &mut Random, row: &mut [f64]) {
    row.fill(f64::from(random.random_range(8..20)));
    let last = row.len() - 1;
    (row[last - 1], row[last]) = (random.random_range(-1.0..1.0), f64::from(random.random_range(0..3)));
}

fn draw(truth: &Mixture<Line>, n: usize) -> Result<Vec<f64>> {
    let (random, mut cells) = (&mut stream(1, 0), vec![0.0; n * truth.n_columns()]);
    for row in cells.chunks_exact_mut(truth.n_columns()) {
        draw_given(random, row);
        truth.components()[usize::from(random.random_bool(0.6))].sample_given(random, row)?;
    }
    Ok(cells)
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], within: f64) {
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= within);
    assert!(is_close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

#[test]
fn each_response_obeys_the_laws_with_own_and_shared_coefficients() -> Result<()> {
    for response in RESPONSES {
        let family = Regression::new(response, [Number, Level]);
        Kit::new(family.clone(), truth(response)?).draw_given(draw_given).check();
        Kit::new(family.shared([1]).tied(), truth(response)?).draw_given(draw_given).check();
    }
    Ok(())
}

#[test]
fn the_densities_are_those_of_statrs() -> Result<()> {
    let (predictor, chance) = (-1.0 + 0.8 * 0.5 - 0.4, 1.0 / (1.0 + 1_f64.exp()));
    let expected = [
        Normal::new(predictor, 0.2_f64.sqrt()).unwrap().ln_pdf(3.0),
        Poisson::new(predictor.exp()).unwrap().ln_pmf(3),
        Poisson::new(7.0 * predictor.exp()).unwrap().ln_pmf(3),
        Binomial::new(chance, 12).unwrap().ln_pmf(3),
        Binomial::new(chance, 7).unwrap().ln_pmf(3),
    ];
    for (response, expected) in RESPONSES.into_iter().zip(expected) {
        let alone = Mixture::new(vec![1.0], truth(response)?.components()[..1].into())?;
        let row = [&[3.0, 7.0][..response.n_columns()], &[0.5, 2.0]].concat();
        assert_close(&[alone.score_row(&row)?], &[expected], 1e-12);
    }
    Ok(())
}

#[test]
fn one_component_is_least_squares_or_the_published_fit() -> Result<()> {
    let cells = draw(&truth(Response::Linear)?, 200)?;
    let term = |row: usize, at: usize| {
        [1.0, cells[3 * row + 1], f64::from(cells[3 * row + 2] == 1.0), f64::from(cells[3 * row + 2] == 2.0)]
            [at]
    };
    let responses = DVector::from_fn(200, |row, _| cells[3 * row]);
    let expected = DMatrix::from_fn(200, 4, term).svd(true, true).solve(&responses, 0.0).unwrap();
    let fit =
        Em::new(Regression::new(Response::Linear, [Number, Level]), 1).fit(Rows::row_major(&cells, 3))?;
    assert_close(fit.mixture.components()[0].coefficients(), expected.as_slice(), 1e-10);

    // Beetles killed by carbon disulphide (Bliss 1935), as Dobson (1990) fits them.
    let beetles = [
        [6.0, 59.0, 1.6907],
        [13.0, 60.0, 1.7242],
        [18.0, 62.0, 1.7552],
        [28.0, 56.0, 1.7842],
        [52.0, 63.0, 1.8113],
        [53.0, 59.0, 1.8369],
        [61.0, 62.0, 1.8610],
        [60.0, 60.0, 1.8839],
    ];
    let fit = Em::new(Regression::new(Response::BinomialWithTrials, [Number]), 1).fit(&beetles)?;
    assert_close(fit.mixture.components()[0].coefficients(), &[-60.72, 34.27], 0.01);
    Ok(())
}

#[test]
fn no_change_of_a_shared_or_an_own_coefficient_gains() -> Result<()> {
    for response in RESPONSES {
        let cells = draw(&truth(response)?, 600)?;
        let rows = Rows::row_major(&cells, response.n_columns() + 2);
        let fit =
            Em::new(Regression::new(response, [Number, Level]).shared([1]), 2).tolerance(1e-9).fit(rows)?;
        assert_eq!(fit.report.score.n_parameters, if response == Response::Linear { 9 } else { 7 });
        for (term, step) in (0..4).flat_map(|term| [(term, -1e-3), (term, 1e-3)]) {
            let moved = |(j, line): (usize, &Line)| {
                let mut coefficients = line.coefficients().to_vec();
                coefficients[term] += if term >= 2 || j == 0 { step } else { 0.0 };
                Line::new(response, line.design().clone(), coefficients, line.variance())
            };
            let lines = fit.mixture.components().iter().enumerate().map(moved).collect::<Result<_>>()?;
            assert!(
                fit.mixture.with_components(lines)?.log_likelihood(rows)? < fit.report.score.log_likelihood
            );
        }
    }
    Ok(())
}

#[test]
fn the_units_of_a_predictor_do_not_matter() -> Result<()> {
    for response in [Response::Linear, Response::Poisson] {
        let cells = draw(&truth(response)?, 300)?;
        let reached = |scale: f64, offset: f64| -> Result<f64> {
            let rows: Vec<[f64; 3]> =
                cells.as_chunks().0.iter().map(|&[y, x, level]| [y, scale * x + offset, level]).collect();
            Ok(Em::new(Regression::new(response, [Number, Level]), 2).fit(&rows)?.report.score.log_likelihood)
        };
        assert_close(&[reached(1e-12, 0.0)?, reached(1e3, 1.7e9)?], &[reached(1.0, 0.0)?; 2], 1e-4);
    }
    Ok(())
}

#[test]
fn a_tight_line_within_a_wide_one_is_found_and_a_handful_on_a_line_loses() -> Result<()> {
    let random = &mut stream(2, 0);
    let row = |at: u32| {
        let (x, noise) =
            (f64::from(random.random_range(135..300)) / 100.0, random.sample::<f64, _>(StandardNormal));
        let y = match at {
            ..4 => 9.0 - 2.0 * x,
            4..55 => x + 0.005 * noise,
            _ => 1.6 + 0.2 * x + 0.25 * noise,
        };
        [(1e3 * y).round() / 1e3, x]
    };
    let rows: Vec<[f64; 2]> = (0..150).map(row).collect();
    for seed in 0..5 {
        let fit = Em::new(Regression::new(Response::Linear, [Number]), 2).seed(seed).fit(&rows)?;
        assert_close(fit.mixture.components()[0].coefficients(), &[0.0, 1.0], 0.01);
    }
    Ok(())
}

#[test]
fn separation_is_marked_and_useless_predictors_are_refused() -> Result<()> {
    let rows: Vec<[f64; 2]> = (0..40).map(|x| [f64::from(x >= 20), f64::from(x)]).collect();
    let fit = Em::new(Regression::new(Response::Binomial(1), [Number]), 1).fit(&rows)?;
    assert!(fit.report.converged() && fit.report.score.log_likelihood > -1e-3);
    assert!(matches!(&fit.report.notices[..], [Notice::AtLimit { parameters, .. }] if parameters.len() == 2));

    let em = Em::new(Regression::new(Response::Linear, [Number; 2]), 2);
    for second in [|x: f64| 3.0 * x - 1.0, |_| 7.0] {
        let rows: Vec<[f64; 3]> = (0..40).map(f64::from).map(|x| [x.sin(), x, second(x)]).collect();
        assert!(matches!(em.fit(&rows), Err(Error::Column { column: 2, .. })));
    }
    let gap: Vec<[f64; 3]> = (0..40).map(f64::from).map(|x| [x.sin(), x, (x - 1.0).sqrt()]).collect();
    assert!(matches!(em.fit(&gap), Err(Error::Cell { row: 0, column: 2, .. })));
    Ok(())
}
