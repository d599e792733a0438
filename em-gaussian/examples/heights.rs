//! The program of the README.

use em_core::{Em, Result};
use em_gaussian::Gaussian;

fn main() -> Result<()> {
    let heights = [158.0, 161.5, 163.0, 160.0, 165.5, 179.0, 183.5, 181.0, 177.5, 185.0];
    let fit = Em::new(Gaussian::full(), 2).fit(&heights)?;
    println!("{fit}");
    println!("170 is in component {}", fit.mixture.predict(&[170.0])?[0]);
    println!("they part at {:.1}", fit.mixture.column(0)?.cutoffs()[0].at);
    Ok(())
}
