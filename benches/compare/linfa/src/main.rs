//! linfa's side of the comparison: `linfa-peer ROWS D K STEPS` prints the seconds that the steps took.
//! ROWS holds little-endian f64s, one row after another.

use std::time::Instant;

use linfa::prelude::*;
use linfa_clustering::{GaussianMixtureModel, GmmError, GmmInitMethod};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let (d, k, steps): (usize, usize, u64) = (arguments[2].parse()?, arguments[3].parse()?, arguments[4].parse()?);
    let bytes = std::fs::read(&arguments[1])?;
    let cells: Vec<f64> = bytes.as_chunks().0.iter().map(|&cell| f64::from_le_bytes(cell)).collect();
    let rows = DatasetBase::from(ndarray::Array2::from_shape_vec((cells.len() / d, d), cells)?);
    // linfa takes no given start. From a random one it runs out of steps, which shows that it took them all.
    let settings = GaussianMixtureModel::params(k).init_method(GmmInitMethod::Random).tolerance(1e-300).max_n_iterations(steps);
    let (began, mut best) = (Instant::now(), f64::INFINITY);
    while began.elapsed().as_secs_f64() < 0.5 {
        let start = Instant::now();
        let Err(GmmError::NotConverged(_)) = settings.fit(&rows) else { return Err("linfa stopped early".into()) };
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{best}");
    Ok(())
}
