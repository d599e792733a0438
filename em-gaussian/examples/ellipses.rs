//! Chooses the number of groups and their covariance structure, on simulated rows.

use em_core::{Em, Mixture, Result};
use em_gaussian::{Covariance, Gaussian, Normal, Structure};

fn main() -> Result<()> {
    let group = |x, y| Normal::new(vec![x, y], Covariance::Diagonal(vec![1.0, 0.2]));
    let truth =
        Mixture::new(vec![0.5, 0.3, 0.2], vec![group(0.0, 0.0)?, group(2.0, 3.0)?, group(5.0, 0.0)?])?;
    let rows = truth.sample(1000, 1)?;

    let structures = Structure::all();
    let choice =
        Em::new(Gaussian::full(), 1).select(1..=5).among(structures.map(Gaussian::new)).fit(&rows)?;
    let mixture = &choice.best().mixture;
    println!("{} groups with {} covariance", mixture.k(), structures[choice.chosen().family]);
    for (weight, normal) in mixture.weights().iter().zip(mixture.components()) {
        println!("weight {weight:.2}, mean {:.2?}", normal.mean());
    }
    println!("the row [2, ?] is filled as {:.2?}", mixture.impute(&[[2.0, f64::NAN]])?);
    Ok(())
}
