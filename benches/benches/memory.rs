//! The heap that a default fit takes beside the caller's rows, and that scoring one row takes.

use std::hint::black_box;
use std::time::Instant;

use em_core::{Em, Mixture, Result};
use em_gaussian::{Analyser, Covariance, Factors, Gaussian, Normal};
use nalgebra::DMatrix;
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// The most bytes that `work` holds at once.
fn peak<T>(work: impl FnOnce() -> Result<T>) -> Result<(usize, T)> {
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    let result = work()?;
    Ok((HEAP.peak_usage() - before, result))
}

fn main() -> Result<()> {
    println!("| n | d | k | Rows, MB | Fit, MB | n × k values, MB | `score_row`, bytes |");
    println!("| --- | --- | --- | --- | --- | --- | --- |");
    for (n, d, k) in [(500_000, 16, 8), (5_000_000, 16, 8), (500_000, 16, 64), (5_000_000, 2, 8)] {
        let normal = |j: usize| {
            let mean = (0..d).map(|i| 40.0 * ((j + 1) as f64 * ((i + 2) as f64).sqrt()).fract());
            Normal::new(mean.collect(), Covariance::Spherical(1.0))
        };
        let rows = Mixture::new(vec![1.0 / k as f64; k], (0..k).map(normal).collect::<Result<_>>()?)?
            .sample(n, 0)?;
        let (fitting, fit) = peak(|| Em::new(Gaussian::full(), k).fit(&rows))?;
        let score = || fit.mixture.score_row(black_box(&rows.cells[..d]));
        score()?;
        let [rows, fitting, memberships] = [8 * n * d, fitting, 8 * n * k].map(|bytes| bytes / 1_000_000);
        println!("| {n} | {d} | {k} | {rows} | {fitting} | {memberships} | {} |", peak(score)?.0);
    }
    factors()
}

/// The same for factor analysers on wide rows.
fn factors() -> Result<()> {
    let (n, d, k, q) = (50_000, 768, 32, 8);
    let wave = |i: usize| ((i * i) as f64).sin();
    let analyser = |j: usize| {
        let (mean, loadings) =
            ((0..d).map(|i| wave(j * d + i)), (0..d * q).map(|i| wave((k + j) * d * q + i)));
        Analyser::new(mean.collect(), DMatrix::from_iterator(d, q, loadings), Covariance::Spherical(1.0))
    };
    let rows =
        Mixture::new(vec![1.0 / k as f64; k], (0..k).map(analyser).collect::<Result<_>>()?)?.sample(n, 0)?;
    let began = Instant::now();
    let (fitting, _) = peak(|| Em::new(Factors::new(q), k).fit(&rows))?;
    let [rows, fitting] = [8 * n * d, fitting].map(|bytes| bytes / 1_000_000);
    println!(
        "\n{k} components of {q} factors on {n} × {d}: rows {rows} MB, fit {fitting} MB in {:.1?}.",
        began.elapsed()
    );
    Ok(())
}
