//! Bernoulli and binomial mixtures against the laws, statrs and closed forms.

mod bernoulli;
mod binomial;

const GAP: f64 = f64::NAN;

#[track_caller]
fn assert_within(found: &[f64], expected: &[f64], gap: f64) {
    let within =
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= gap);
    assert!(within, "{found:?} ≉ {expected:?}");
}
