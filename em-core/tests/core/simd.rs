//! The operations on columns, at every instruction set, against the standard library.

use em_core::{Real, simd};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::seeded;

/// Checks that `fast` is within `ulps` units in the last place of `exact`, or has its special value.
fn assert_matches<F: Real>(values: &[f64], fast: fn(&mut [F]), exact: fn(f64) -> f64, ulps: fn(f64) -> f64) {
    let values: Vec<F> = values.iter().map(|&x| F::of(x)).collect();
    simd::at_every_level(|| {
        let mut results = values.clone();
        fast(&mut results);
        for (x, found) in values.iter().zip(results).map(|(x, found)| (x.wide(), found.wide())) {
            let expected = F::of(exact(x)).wide();
            let allowed = ulps(x) * F::epsilon().wide() * expected.abs().max(F::min_positive_value().wide());
            let close = expected.is_finite() && (found - expected).abs() <= allowed;
            assert!(
                close || found == expected || (found.is_nan() && expected.is_nan()),
                "{x:e}: {found:e} ≉ {expected:e}"
            );
        }
    });
}

fn assert_exp_and_ln(values: &[f64]) {
    // A change in the last place of x moves eˣ by up to |x| units.
    assert_matches::<f64>(values, simd::exp, f64::exp, |x| 4.0 + x.abs());
    assert_matches::<f32>(values, simd::exp, f64::exp, |x| 4.0 + x.abs());
    assert_matches::<f64>(values, simd::ln, f64::ln, |_| 4.0);
    assert_matches::<f32>(values, simd::ln, f64::ln, |_| 4.0);
}

#[test]
fn exp_and_ln_keep_their_special_values() {
    let special = [0.0, -0.0, 1.0, -1.0, 88.5, -100.0, 709.5, 710.0, -745.0, -800.0, 1e-310, 1e-40, f64::MAX];
    for x in special.into_iter().chain([f64::INFINITY, f64::NEG_INFINITY, f64::NAN]) {
        assert_exp_and_ln(&[x; 32]);
        assert_exp_and_ln(&[[2.5, x, 0.1]; 11].concat());
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn exp_and_ln_match_std(shares in vec(-1.0..1.0, 0..100)) {
        for reach in [1e-6, 1.0, 80.0, 700.0] {
            assert_exp_and_ln(&shares.iter().map(|share| share * reach).collect::<Vec<f64>>());
            assert_exp_and_ln(&shares.iter().map(|share| f64::exp(share * reach)).collect::<Vec<f64>>());
        }
    }

    /// Small whole numbers add up exactly in any order.
    #[test]
    fn sums_match_the_plain_formula(pairs in vec((-50..50_i16, -50..50_i16), 0..300)) {
        let (a, b): (Vec<f32>, Vec<f32>) = pairs.iter().map(|&(a, b)| (f32::from(a), f32::from(b))).unzip();
        let total = |term: fn(f64, f64) -> f64| pairs.iter().map(|&(a, b)| term(a.into(), b.into())).sum::<f64>();
        let wide = |values: &[f32]| values.iter().map(|x| x.wide()).collect::<Vec<_>>();
        let gappy: Vec<f32> = b.iter().map(|&x| if x < 0.0 { f32::NAN } else { x }).collect();
        simd::at_every_level(|| {
            assert_eq!([simd::sum(&a), simd::sum(&wide(&a))], [total(|a, _| a); 2]);
            assert_eq!([simd::dot(&a, &b), simd::dot(&wide(&a), &wide(&b))], [total(|a, b| a * b); 2]);
            assert_eq!(simd::weighted_sum(&a, &gappy, |x| x + 1.0), total(|a, b| a * (b + 1.0).max(0.0)));
        });
    }
}
