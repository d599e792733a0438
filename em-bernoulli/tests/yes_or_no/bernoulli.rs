use em_bernoulli::{Bernoulli, Bits};
use em_core::conformance::Kit;
use em_core::{Dataset, Em, Error, Mixture, Notice, Result, Rows, simd};

use crate::{GAP, assert_within};

/// `k` equally likely patterns of `d` bits.
fn patterns(k: usize, d: usize) -> Result<Mixture<Bits>> {
    let p = |j: usize, i: usize| {
        if (i + j / 2 * (i / 2) + j).is_multiple_of(2) { 0.85 - 0.01 * j as f64 } else { 0.1 }
    };
    let bits = (0..k).map(|j| Bits::new((0..d).map(|i| p(j, i)).collect()));
    Mixture::new(vec![1.0 / k as f64; k], bits.collect::<Result<_>>()?)
}

#[test]
fn it_obeys_the_laws() -> Result<()> {
    Kit::new(Bernoulli::new(), patterns(3, 11)?).check();
    Kit::new(Bernoulli::new().with_prior(), patterns(2, 4)?).check();
    Ok(())
}

#[test]
fn every_shape_and_instruction_set_gives_the_plain_product() -> Result<()> {
    for d in (1..=20).chain([63, 64, 65, 130]) {
        let mixture = patterns(1 + d % 19, d)?;
        let mut rows = mixture.sample(1 + 14 * d, 0)?;
        rows.cells.iter_mut().step_by(7).filter(|_| d % 2 == 0).for_each(|x| *x = GAP);
        let plain = |row: &[f64]| {
            let cell = |(&x, &p): (&f64, &f64)| if x.is_nan() { 1.0 } else { x * p + (1.0 - x) * (1.0 - p) };
            let each =
                mixture.components().iter().map(|bits| row.iter().zip(bits.p()).map(cell).product::<f64>());
            (each.sum::<f64>() / mixture.k() as f64).ln()
        };
        let expected: Vec<f64> = rows.cells.chunks(d).map(plain).collect();
        simd::at_every_level(|| assert_within(&mixture.score_samples(&rows).unwrap(), &expected, 1e-12));
    }
    Ok(())
}

/// Short rows multiply probabilities, unless some are tiny; long rows go in convoys of blocks.
#[test]
fn every_kind_of_pass_gives_the_plain_sums() -> Result<()> {
    let shapes = [
        (5, 24, 700, 0.1),
        (1, 3, 9, 0.1),
        (16, 33, 300, 0.1),
        (3, 20, 300, 1e-9),
        (17, 9, 300, 0.1),
        (19, 70, 5000, 0.1),
    ];
    for ((k, d, n, rare), gap) in shapes.into_iter().flat_map(|shape| [(shape, usize::MAX), (shape, 197)]) {
        let rarer =
            |bits: &Bits| Bits::new(bits.p().iter().map(|&p| if p < 0.5 { rare } else { p }).collect());
        let truth = patterns(k, d)?;
        let mixture = Mixture::new(
            truth.weights().to_vec(),
            truth.components().iter().map(rarer).collect::<Result<_>>()?,
        )?;
        let mut rows = truth.sample(n, 0)?;
        rows.cells.iter_mut().step_by(gap).skip(1).for_each(|x| *x = GAP);
        let weights: Vec<f64> = (0..n).map(|row| 1.0 + (row % 3 * (k % 2)) as f64).collect();

        let (mut totals, mut counts, mut sums) = ([0.0; 2], vec![0.0; k], vec![0.0; 2 * k * d]);
        for (row, weight) in rows.cells.chunks(d).zip(&weights) {
            let observed = || row.iter().enumerate().filter(|(_, x)| !x.is_nan());
            let density = |bits: &Bits| {
                observed().map(|(i, &x)| if x == 1.0 { bits.p()[i] } else { 1.0 - bits.p()[i] }).product()
            };
            let densities: Vec<f64> = mixture.components().iter().map(density).collect();
            let total: f64 = densities.iter().sum();
            totals[0] += weight * (total / k as f64).ln();
            totals[1] += weight * (total / densities.iter().copied().fold(0.0, f64::max)).ln();
            for (j, density) in densities.iter().enumerate() {
                counts[j] += weight * density / total;
                observed().for_each(|(i, &x)| sums[2 * (j * d + i) + x as usize] += weight * density / total);
            }
        }
        let data =
            Dataset::new(if k % 2 == 0 { Rows::from(&rows) } else { Rows::from(&rows).weighted(&weights) })?;
        simd::at_every_level(|| {
            let found = mixture.expect(&data).unwrap();
            assert_within(&[found.log_likelihood, found.doubt], &totals, 1e-7);
            assert_within(&found.counts, &counts, 1e-10);
            assert_within(&found.sums, &sums, 1e-10);
        });
    }
    Ok(())
}

#[test]
fn one_component_has_the_shares_of_the_observed_cells() -> Result<()> {
    let rows = Rows::from(&[[1.0, 0.0], [0.0, GAP], [1.0, 1.0]]).weighted(&[1.0, 2.0, 3.0]);
    let p =
        |family: Bernoulli| Em::new(family, 1).fit(rows).map(|fit| fit.mixture.components()[0].p().to_vec());
    assert_within(&p(Bernoulli::new())?, &[4.0 / 6.0, 3.0 / 4.0], 1e-14);
    assert_within(&p(Bernoulli::new().with_prior())?, &[5.0 / 8.0, 4.0 / 6.0], 1e-14);
    Ok(())
}

#[test]
fn rows_too_wide_for_a_plain_product_are_sorted_rightly() -> Result<()> {
    let bits =
        |first: f64| Bits::new((0..1500).map(|i| if i % 2 == 0 { first } else { 1.0 - first }).collect());
    let rows = Mixture::new(vec![0.5; 2], vec![bits(0.3)?, bits(0.7)?])?.sample(24, 1)?;
    let found = Em::new(Bernoulli::new(), 2).fit(&rows)?.mixture.predict(&rows)?;
    assert!(found.iter().zip(&rows.components).all(|(a, b)| a ^ b == found[0] ^ rows.components[0]));
    Ok(())
}

#[test]
fn constant_columns_are_named_and_a_new_value_in_one_still_has_memberships() -> Result<()> {
    let rows = patterns(2, 6)?.sample(200, 2)?;
    let wider: Vec<Vec<f64>> = rows.cells.chunks(6).map(|row| [row, &[0.0, 1.0]].concat()).collect();
    let (plain, fit) = (Em::new(Bernoulli::new(), 2).fit(&rows)?, Em::new(Bernoulli::new(), 2).fit(&wider)?);
    assert_eq!(fit.report.notices, [Notice::Constant { columns: vec![6, 7] }]);
    assert_within(&[fit.report.score.log_likelihood], &[plain.report.score.log_likelihood], 1e-4);
    let unseen = fit.mixture.predict_proba(&[[1.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 0.0]])?;
    assert_within(
        unseen.as_slice(),
        plain.mixture.predict_proba(&[[1.0, 0.0, 1.0, 1.0, 0.0, 0.0]])?.as_slice(),
        1e-3,
    );
    Ok(())
}

#[test]
fn a_missing_bit_is_filled_with_its_likelier_value() -> Result<()> {
    assert_eq!(patterns(2, 3)?.impute(&[[1.0, GAP, GAP], [GAP, 1.0, 0.0]])?, [1.0, 0.0, 1.0, 0.0, 1.0, 0.0]);
    Ok(())
}

#[test]
fn what_is_not_a_bit_or_a_probability_is_refused() {
    let result = Em::new(Bernoulli::new(), 1).fit(&[[0.0, 1.0], [1.0, 1.0], [2.0, 0.0]]);
    assert!(matches!(result, Err(Error::Cell { row: 2, column: 0, value: 2.0, .. })));
    for bad in [-0.1, 1.1, GAP] {
        assert!(matches!(Bits::new(vec![bad]), Err(Error::Parameter { name: "p", .. })));
    }
}

#[test]
fn a_pattern_that_no_class_allows_gets_one_answer_from_every_seed() -> Result<()> {
    let classes = [[0.0, 0.7, 0.8, 0.2, 0.3, 0.8], [0.6, 0.0, 0.2, 0.8, 0.7, 0.3]]
        .map(|p| Bits::new(p.into()).unwrap());
    let (rows, mut answers) = (Mixture::new(vec![0.5; 2], classes.into())?.sample(300, 3)?, Vec::new());
    for seed in 0..6 {
        let fit = Em::new(Bernoulli::new(), 2).seed(seed).fit(&rows)?;
        let marked =
            fit.report.notices.iter().filter(|notice| matches!(notice, Notice::AtLimit { .. })).count();
        let [first, second] = [0, 1].map(|j| fit.mixture.components()[j].p()[j]);
        assert_eq!((first, second, marked), (0.0, 0.0, 2));
        answers.push(fit.mixture.predict_proba(&[[1.0, 1.0, 1.0, 1.0, 0.0, 0.0]])?[0]);
    }
    assert!((0.01..0.99).contains(&answers[0]));
    assert_within(&answers, &[answers[0]; 6], 1e-3);
    Ok(())
}

#[test]
fn more_parameters_than_cells_get_a_notice() -> Result<()> {
    let rows = patterns(2, 3)?.sample(500, 0)?;
    let notice = Notice::Unidentified { parameters: 11, cells: 7 };
    let is_told = |k| Em::new(Bernoulli::new(), k).fit(&rows).map(|fit| fit.report.notices.contains(&notice));
    assert_eq!((is_told(2)?, is_told(3)?), (false, true));
    Ok(())
}
