//! What holds of every pass and every fit.

use em_core::{Dataset, Em, Mixture, Rows, Start, Statistics};
use em_gaussian::{Gaussian, Normal};
use proptest::prelude::*;

use crate::support::{assert_close, rows, seeded, three_groups, values};

fn flat(statistics: &Statistics) -> Vec<f64> {
    [&[statistics.log_likelihood, statistics.doubt][..], &statistics.counts, &statistics.sums].concat()
}

fn expect(mixture: &Mixture<Normal>, cells: &[f64]) -> Statistics {
    mixture.expect(&Dataset::new(Rows::row_major(cells, 2)).unwrap()).unwrap()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn responsibilities_sum_to_one(seed: u64, n in 1..600_usize, gap in 0.0..2000.0) {
        let (mixture, rows) = (three_groups(3.0), rows(gap, n, seed));
        let all = mixture.predict_all(&rows)?;
        for (row, &component) in all.probabilities.row_iter().zip(&all.components) {
            prop_assert!((row.sum() - 1.0).abs() < 1e-14 && row.min() >= 0.0 && row[component] == row.max());
        }
        prop_assert_eq!(&all.components, &mixture.predict(&rows)?);
        let statistics = expect(&mixture, &rows.cells);
        assert_close(&statistics.counts, all.probabilities.row_sum().as_slice(), 1e-12);
        assert_close(&[statistics.log_likelihood], &[all.log_densities.iter().sum()], 1e-12);
    }

    #[test]
    fn one_row_scores_as_it_does_among_many(seed: u64, gap in 0.0..2000.0) {
        let (mixture, mut rows) = (three_groups(3.0), rows(gap, 41, seed));
        rows.cells.iter_mut().step_by(7).for_each(|x| *x = f64::NAN);
        let singly: Vec<f64> = rows.cells.chunks(2).map(|row| mixture.score_row(row).unwrap()).collect();
        assert_close(&singly, &mixture.score_samples(&rows)?, 1e-12);
    }

    #[test]
    fn merging_equals_accumulating(seed: u64, left in 1..400_usize, right in 1..400_usize) {
        let (mixture, cells) = (three_groups(2.0), rows(3.0, left + right, seed).cells);
        let merged = expect(&mixture, &cells[..2 * left]).merge(&expect(&mixture, &cells[2 * left..]));
        assert_close(&flat(&merged), &flat(&expect(&mixture, &cells)), 1e-10);
    }

    #[test]
    fn weights_equal_repeats(seed: u64, times in proptest::collection::vec(0..4_u8, 150..400)) {
        let (rows, weights) = (rows(4.0, times.len(), seed), times.iter().map(|&n| n.into()).collect::<Vec<f64>>());
        let repeats: Vec<f64> = rows.cells.chunks(2).zip(&times).flat_map(|(row, &n)| row.repeat(n.into())).collect();
        let em = Em::new(Gaussian::full(), 3).start(Start::Model(three_groups(3.0))).steps(5);
        let weighted = em.fit(Rows::from(&rows).weighted(&weights))?;
        let repeated = em.fit(Rows::row_major(&repeats, 2))?;
        assert_close(&values(&weighted.mixture), &values(&repeated.mixture), 1e-9);
        assert_close(&[weighted.report.score.icl()], &[repeated.report.score.icl()], 1e-10);
    }

    #[test]
    fn the_likelihood_gains_at_least_what_q_gains(seed: u64, gap in 0.5..6.0) {
        let (rows, mut old) = (rows(3.0, 301, seed), three_groups(gap));
        let problem = Em::new(Gaussian::full(), 3).prepare(&Dataset::new(&rows)?)?;
        for _ in 0..4 {
            let new = problem.maximize(&old, &expect(&old, &rows.cells))?;
            let (touching, raised) = (old.bound(&old, &rows)?, old.bound(&new, &rows)?);
            let (before, after) = (old.log_likelihood(&rows)?, new.log_likelihood(&rows)?);
            assert_close(&[touching.value(), touching.entropy], &[before, raised.entropy], 1e-12);
            prop_assert!(raised.q > touching.q && after - before >= raised.q - touching.q - 1e-9);
            old = new;
        }
    }

    #[test]
    fn the_report_describes_the_returned_mixture(seed: u64, passes in 1..30_usize) {
        let rows = rows(2.5, 200, seed);
        let fit = Em::new(Gaussian::full(), 3).seed(seed).effort(0.0).max_passes(passes).fit(&rows)?;
        let (reported, own) = (fit.report.score, fit.mixture.score(&rows)?);
        assert_close(&[reported.log_likelihood, reported.icl()], &[own.log_likelihood, own.icl()], 1e-12);
        assert_close(&fit.report.sizes, &expect(&fit.mixture, &rows.cells).counts, 1e-10);
    }
}

#[test]
fn one_seed_gives_the_same_bits_at_any_thread_count() {
    let work = || {
        let (small, large) = (rows(3.0, 300, 1), rows(4.0, 60_000, 2));
        let em = Em::new(Gaussian::full(), 3).seed(5).effort(0.2);
        let (searched, sampled) = (em.fit(&small).unwrap(), em.fit(&large).unwrap());
        let bootstrap = em.bootstrap(&searched.mixture, &small, 8).unwrap();
        let chosen = em.select(2..=3).fit(&small).unwrap().best().clone();
        (sampled.mixture.predict_all(&large).unwrap(), large, searched, sampled, bootstrap, chosen)
    };
    let on = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work);
    let alone = on(1);
    assert!(alone == on(2) && alone == on(5));
}

#[test]
fn the_criteria_follow_their_formulas() {
    let (mixture, rows) = (three_groups(2.0), rows(2.0, 100, 0));
    let (score, all) = (mixture.score(&rows).unwrap(), mixture.predict_all(&rows).unwrap());
    let deviance = -2.0 * all.log_densities.iter().sum::<f64>();
    let bic = deviance + 17.0 * 100_f64.ln();
    let icl = bic - 2.0 * all.probabilities.row_iter().map(|row| row.max().ln()).sum::<f64>();
    assert_close(&[score.aic(), score.bic(), score.icl()], &[deviance + 34.0, bic, icl], 1e-12);
}

#[test]
fn every_layout_of_rows_is_the_same_data() {
    let (mixture, matrix) =
        (three_groups(2.0), nalgebra::DMatrix::from_row_slice(3, 2, &[0.0, 1.0, 2.0, 3.0, 4.0, -1.0]));
    let arrays = [[0.0, 1.0], [2.0, 3.0], [4.0, -1.0]];
    let (vectors, expected) = (arrays.map(Vec::from), mixture.score_samples(&arrays).unwrap());
    for rows in [(&matrix).into(), (&vectors).into(), Rows::column_major(&[0.0, 2.0, 4.0, 1.0, 3.0, -1.0], 2)]
    {
        assert_eq!(mixture.score_samples::<f64>(rows).unwrap(), expected);
    }
}

#[test]
fn samples_follow_the_weights_in_random_order() {
    let components = rows(3.0, 20_000, 9).components;
    for half in components.chunks(10_000) {
        let shares = [0, 1, 2].map(|j| half.iter().filter(|&&own| own == j).count() as f64 / 1e4);
        assert_close(&shares, &[0.5, 0.3, 0.2], 0.02);
    }
}
