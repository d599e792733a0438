//! When single precision is too little.

use em_core::{Error, Rows};

use crate::{Model, Refusal};

/// Rounding to single precision is harmless if so many times its error would change a row's log-density by
/// no more than this, plus this share of it. That allows an error of about a thirtieth of a standard deviation.
const MAGNIFIED: f64 = 16.0;
const HARMLESS: [f64; 2] = [2.0, 0.01];

/// Whether rows in single precision could raise `error` where those in double precision would not.
pub fn may_cause(error: &Error) -> bool {
    match *error {
        Error::Cell { value, .. } | Error::Weight { value, .. } => {
            value.abs() > f64::from(f32::EPSILON.recip())
        }
        Error::TooFewDistinctRows { .. }
        | Error::Column { .. }
        | Error::Impossible { .. }
        | Error::Degenerate(_) => true,
        _ => false,
    }
}

/// Refuses a `model` that was fitted in single precision if that took away digits that matter to it. `cells`
/// are some of its rows in double precision, one after another.
///
/// ```
/// use em_families::{Model, precision};
///
/// let model = Model::from_json(r#"{"format": 1, "family": "gaussian", "columns": ["time"], "weights": [1],
///     "components": [{"mean": [1.7e9], "covariance": [[2500]]}]}"#)?;
/// assert!(precision::check(&model, &[1_700_000_000.0]).is_ok());
/// assert!(precision::check(&model, &[1_700_000_030.0]).is_err());
/// # Ok::<(), em_core::Error>(())
/// ```
pub fn check(model: &Model, cells: &[f64]) -> Result<(), Refusal> {
    let names = model.row_names();
    let score = |cells: &[f64]| model.mixture.score_samples(Rows::row_major(cells, names.len())).ok();
    let Some(own) = score(cells) else { return Ok(()) };
    // Whether the errors in the first so many columns are harmless.
    let is_harmless = |&columns: &usize| {
        let error =
            |at: usize, x: f64| if at % names.len() < columns { f64::from(x as f32) - x } else { 0.0 };
        let moved: Vec<f64> = cells.iter().enumerate().map(|(at, &x)| x + MAGNIFIED * error(at, x)).collect();
        let is_near =
            |(own, moved): (&f64, f64)| (own - moved).abs() <= HARMLESS[0] + HARMLESS[1] * own.abs();
        score(&moved).is_some_and(|moved| own.iter().zip(moved).all(is_near))
    };
    if is_harmless(&names.len()) {
        return Ok(());
    }
    let column = names[Vec::from_iter(1..names.len()).partition_point(is_harmless)].clone();
    Err(Refusal::Column { column, problem: "has more digits that matter than single precision holds".into() })
}
