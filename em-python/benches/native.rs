//! Times the library's own calls for `overhead.py`: `native FILE COLUMNS K`, where the file holds
//! rows of `f64`. Prints the seconds of a fit and of `predict_proba`, and the log-likelihood.

use std::error::Error;
use std::time::Instant;

use em_core::{Em, Rows};
use em_gaussian::Gaussian;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, columns, k] = &arguments[..] else { return Err("usage: native FILE COLUMNS K".into()) };
    let cells: Vec<f64> =
        std::fs::read(file)?.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect();
    let (rows, em) = (Rows::row_major(&cells, columns.parse()?), Em::new(Gaussian::full(), k.parse()?));

    let start = Instant::now();
    let fit = em.fit(rows)?;
    let fitted = Instant::now();
    std::hint::black_box(fit.mixture.predict_proba(rows)?);
    let seconds = [fitted - start, fitted.elapsed()].map(|time| time.as_secs_f64());
    println!("{} {} {}", seconds[0], seconds[1], fit.report.score.log_likelihood);
    Ok(())
}
