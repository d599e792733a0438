//! Reads a typed model of mixed columns, draws rows from it, and saves the fit to them.

use em_core::{Em, Result};
use em_families::Model;

const TYPED: &str = r#"{
    "format": 1, "family": "mixed", "columns": ["spend", "visits"], "families": ["gaussian", "poisson"],
    "weights": [0.7, 0.3],
    "components": [
        {"gaussian": {"mean": [20], "covariance": 25}, "poisson": {"rate": [1.5]}},
        {"gaussian": {"mean": [60], "covariance": 100}, "poisson": {"rate": [6]}}
    ]
}"#;

fn main() -> Result<()> {
    let Model { spec, columns, mixture, .. } = Model::from_json(TYPED)?;
    let fit = Em::new(spec.family()?, 2).fit(&mixture.sample(1000, 1)?)?;
    println!("{:#}", Model::new(spec, columns, fit.mixture)?.to_json());
    Ok(())
}
