//! Model choice, the bootstrap and the likelihood-ratio test.

use em_bernoulli::Bernoulli;
use em_core::{Criterion, Em, Error, Mixture, Result, Rows, Start};
use em_gaussian::{Covariance, Gaussian, Normal};

use crate::support::{assert_close, on_line, rows};

fn em(k: usize) -> Em<Gaussian> {
    Em::new(Gaussian::full(), k).effort(0.2)
}

#[test]
fn the_choice_of_k_is_the_best_of_its_table() -> Result<()> {
    let rows = rows(7.0, 500, 1);
    for criterion in [Criterion::Bic, Criterion::Aic, Criterion::Icl] {
        let choice = em(1).select(1..=4).criterion(criterion).fit(&rows)?;
        let regular = choice.candidates.iter().flat_map(|own| &own.fit).filter(|fit| fit.report.is_regular());
        let least = regular.map(|fit| fit.report.score.by(criterion)).fold(f64::INFINITY, f64::min);
        assert_eq!(choice.chosen().value(criterion), Some(least));
        assert_eq!(choice.candidates.iter().map(|own| own.k).collect::<Vec<_>>(), [1, 2, 3, 4]);
        assert!(choice.chosen().k == 3 || criterion == Criterion::Aic);
        assert_close(
            &[choice.candidates[2].value(criterion).unwrap()],
            &[em(3).fit(&rows)?.report.score.by(criterion)],
            1e-6,
        );
    }
    Ok(())
}

/// A screening may miss the small group at k = 3. The choice must still be as good as the true model.
#[test]
fn a_small_group_does_not_make_a_larger_model_win() -> Result<()> {
    let means = [[0.0; 6], [4.0, 4.0, 4.0, 4.0, 0.0, 0.0], [8.0, 0.0, 4.0, 4.0, 0.0, 0.0]];
    let normals = means.iter().map(|mean| Normal::new(mean.to_vec(), Covariance::Spherical(1.0)));
    let truth = Mixture::new(vec![0.5, 0.43, 0.07], normals.collect::<Result<_>>()?)?;
    let select = Em::new(Gaussian::full(), 1).select(2..=4).among([Gaussian::spherical(), Gaussian::tied()]);
    let from_truth = Em::new(Gaussian::spherical(), 3).start(Start::Model(truth.clone()));
    for seed in 0..10 {
        let rows = truth.sample(200, seed)?;
        let [chosen, true_model] =
            [select.fit(&rows)?.best(), &from_truth.fit(&rows)?].map(|fit| fit.report.score.bic());
        assert!(chosen < true_model + 0.01, "seed {seed}: {chosen} is above {true_model}");
    }
    Ok(())
}

#[test]
fn icl_merges_groups_that_bic_tells_apart() -> Result<()> {
    let rows = on_line(&[[0.5, 0.0, 1.0], [0.5, 2.5, 1.0]]).sample(3000, 2)?;
    let chosen =
        |criterion| em(1).select(1..=2).criterion(criterion).fit(&rows).map(|choice| choice.chosen().k);
    assert_eq!((chosen(Criterion::Bic)?, chosen(Criterion::Icl)?), (2, 1));
    Ok(())
}

#[test]
fn a_choice_among_families_marks_ties_and_explains_failures() -> Result<()> {
    // On the line, tied is right, and full has one more parameter.
    let rows = on_line(&[[0.5, 0.0, 1.0], [0.5, 9.0, 1.0]]).sample(200, 3)?;
    let choice = em(1).select([1, 2, 201]).among([Gaussian::full(), Gaussian::tied()]).fit(&rows)?;
    assert_eq!((choice.chosen().k, choice.chosen().family), (2, 1));
    assert!(matches!(choice.candidates[4].fit, Err(Error::TooFewDistinctRows { distinct: 200, k: 201 })));
    let choice = em(1)
        .select(1..=2)
        .among([Gaussian::full(), Gaussian::tied()])
        .criterion(Criterion::Aic)
        .fit(&rows)?;
    assert_eq!(choice.candidates.iter().filter(|own| choice.is_near_tie(own)).count(), 1);
    Ok(())
}

#[test]
fn bootstrap_errors_match_those_of_theory() -> Result<()> {
    // Groups this far apart are as good as labelled.
    let rows = on_line(&[[0.3, 0.0, 1.0], [0.7, 50.0, 4.0]]).sample(1000, 4)?;
    for repeats in [1.0, 4.0] {
        let weights = vec![repeats; 1000];
        let rows = if repeats == 1.0 { Rows::from(&rows) } else { Rows::from(&rows).weighted(&weights) };
        let bootstrap = em(2).bootstrap(&em(2).fit(rows)?.mixture, rows, 400)?;
        assert_eq!((bootstrap.replicates, bootstrap.failed), (400, 0));
        for estimates in &bootstrap.estimates {
            let [weight, _, variance] = [0, 1, 2].map(|at| estimates[at].parameter.value);
            let n = 1000.0 * repeats;
            let theory = [weight * (1.0 - weight), variance / weight, 2.0 * variance * variance / weight];
            for (estimate, error) in estimates.iter().zip(theory.map(|spread| (spread / n).sqrt())) {
                let [low, high] = estimate.interval;
                assert_close(
                    &[estimate.standard_error / error, (high - low) / (3.92 * error)],
                    &[1.0; 2],
                    0.2,
                );
                assert!((low..high).contains(&estimate.parameter.value));
            }
        }
    }
    Ok(())
}

#[test]
fn the_ratio_test_tells_one_group_from_two() -> Result<()> {
    let two = on_line(&[[0.5, 0.0, 1.0], [0.5, 5.0, 1.0]]).sample(120, 5)?;
    let test = em(1).likelihood_ratio_test(&two, 19)?;
    let gain = em(2).fit(&two)?.report.score.log_likelihood - em(1).fit(&two)?.report.score.log_likelihood;
    assert_close(&[test.statistic, test.p_value], &[2.0 * gain, 0.05], 1e-9);
    assert!(test.replicates.len() == 19 && test.replicates.iter().all(|&ratio| ratio >= 0.0));
    let one = on_line(&[[1.0, 0.0, 1.0]]).sample(120, 5)?;
    assert!(em(1).likelihood_ratio_test(&one, 19)?.p_value > 0.1);
    Ok(())
}

#[test]
fn the_ratio_test_copies_the_missing_cells() -> Result<()> {
    // Each row keeps one of three bits, so no second class can gain anything.
    let cells: Vec<f64> =
        (0..180).map(|at| if at % 3 == at / 3 % 3 { f64::from(at % 7 < 3) } else { f64::NAN }).collect();
    let test = |cells: &[f64]| {
        Em::new(Bernoulli::new(), 1).effort(0.2).likelihood_ratio_test(Rows::row_major(cells, 3), 10)
    };
    assert!(test(&cells)?.replicates.iter().all(|&ratio| ratio < 1e-3));
    let whole: Vec<f64> = (0..180).map(|at| f64::from(at % 7 < 3)).collect();
    assert!(test(&whole)?.replicates.iter().any(|&ratio| ratio > 0.5));
    Ok(())
}
