//! Latent classes against the laws and closed forms.

use em_categorical::{Answers, Categorical, MAX_LEVELS};
use em_core::conformance::Kit;
use em_core::{Em, Error, Mixture, Result, Rows};

const GAP: f64 = f64::NAN;

/// `k` equally likely classes, each of which favours other answers to questions with these `levels`.
fn classes(k: usize, levels: &[usize]) -> Result<Mixture<Answers>> {
    let question = |j: usize, levels: usize| {
        (0..levels).map(|level| 0.4 / levels as f64 + 0.6 * f64::from(level == j % levels)).collect()
    };
    let classes = (0..k).map(|j| Answers::new(levels.iter().map(|&levels| question(j, levels)).collect()));
    Mixture::new(vec![1.0 / k as f64; k], classes.collect::<Result<_>>()?)
}

#[test]
fn it_obeys_the_laws() -> Result<()> {
    Kit::new(Categorical::new(), classes(3, &[2, 3, 5, 4, 3, 1, 6])?).check();
    Kit::new(Categorical::new().with_prior(), classes(2, &[3, 4, 2, 9])?).check();
    Ok(())
}

#[test]
fn any_number_of_levels_gives_the_plain_product() -> Result<()> {
    for levels in [&[1][..], &[15, 16, 17], &[254, 2], &[255, 256, 257], &[2, MAX_LEVELS, 3], &[3; 40]] {
        let mixture = classes(5, levels)?;
        let mut rows = mixture.sample(301, 0)?;
        rows.cells.iter_mut().step_by(11).for_each(|x| *x = GAP);
        for (row, found) in rows.cells.chunks(levels.len()).zip(mixture.score_samples(&rows)?) {
            let cell = |(&x, p): (&f64, &[f64])| if x.is_nan() { 1.0 } else { p[x as usize] };
            let each =
                mixture.components().iter().map(|class| row.iter().zip(class.p()).map(cell).product::<f64>());
            assert!((found - (each.sum::<f64>() / 5.0).ln()).abs() < 1e-12, "{levels:?}");
        }
    }
    Ok(())
}

#[test]
fn one_class_has_the_shares_of_the_observed_answers() -> Result<()> {
    let rows = Rows::from(&[[0.0, 1.0], [2.0, GAP], [2.0, 0.0]]).weighted(&[1.0, 4.0, 3.0]);
    let cases = [
        (Categorical::new(), [0.125, 0.0, 0.875, 0.75, 0.25]),
        (Categorical::new().with_prior(), [2.0 / 11.0, 1.0 / 11.0, 8.0 / 11.0, 4.0 / 6.0, 2.0 / 6.0]),
    ];
    for (family, expected) in cases {
        let fit = Em::new(family, 1).fit(rows)?;
        let p = fit.mixture.components()[0].p().flatten();
        assert!(p.zip(expected).all(|(p, expected)| (p - expected).abs() < 1e-14), "{fit:?}");
        assert_eq!(fit.report.score.n_parameters, 3);
    }
    Ok(())
}

#[test]
fn a_missing_answer_is_filled_with_the_likeliest_level() -> Result<()> {
    let mixture = classes(3, &[3, 3, 4])?;
    assert_eq!(mixture.impute(&[[2.0, 2.0, GAP], [GAP, GAP, 1.0]])?, [2.0, 2.0, 2.0, 1.0, 1.0, 1.0]);
    assert_eq!(mixture.conditional(&[0.0, 1.0, GAP])?.components(), classes(3, &[4])?.components());
    Ok(())
}

#[test]
fn what_is_not_a_level_or_a_distribution_is_refused() -> Result<()> {
    for bad in [-1.0, 0.5, MAX_LEVELS as f64, 1e30] {
        let result = Em::new(Categorical::new(), 1).fit(&[[0.0, 1.0], [1.0, bad]]);
        assert!(matches!(result, Err(Error::Cell { row: 1, column: 1, .. })), "{result:?}");
    }
    let unseen = classes(2, &[4, 3])?.predict(&[[3.0, 3.0]]);
    assert!(matches!(unseen, Err(Error::Cell { row: 0, column: 1, value: 3.0, .. })));
    for bad in [vec![], vec![0.5, 0.6], vec![1.5, -0.5], vec![GAP, 1.0]] {
        assert!(matches!(Answers::new(vec![bad]), Err(Error::Parameter { name: "p", .. })));
    }
    Ok(())
}

#[test]
fn a_class_of_100_is_found_among_17_000_rows() -> Result<()> {
    let class = |j: usize| {
        let question = |i: usize| {
            (0..5)
                .map(|level| 0.08 + 0.6 * f64::from(level == (j * (1 + i % 4) + j / 5 * (i / 3)) % 5))
                .collect()
        };
        Answers::new((0..16).map(question).collect())
    };
    let weights = (0..8).map(|j| if j == 7 { 100.0 } else { 16_900.0 / 7.0 } / 17_000.0).collect();
    let truth = Mixture::new(weights, (0..8).map(class).collect::<Result<_>>()?)?;
    for seed in 0..3 {
        let (rows, em) = (truth.sample(17_000, seed)?, Em::new(Categorical::new(), 8).seed(seed));
        let found = em.fit(&rows)?.report;
        let best = em.start(em_core::Start::Model(truth.clone())).fit(&rows)?.report;
        assert!(
            found.sample_rows.is_some() && found.score.log_likelihood > best.score.log_likelihood - 1.0,
            "seed {seed}"
        );
    }
    Ok(())
}
