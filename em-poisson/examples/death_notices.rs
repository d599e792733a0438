//! Hasselblad's (1969) counts of the death notices in The Times, on each day of 1910 to 1912.

use em_core::{Em, Result, Rows};
use em_poisson::Poisson;

fn main() -> Result<()> {
    let notices = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0];
    let days = [162.0, 267.0, 271.0, 185.0, 111.0, 61.0, 27.0, 8.0, 3.0, 1.0];

    let choice = Em::new(Poisson::new(), 1).select(1..=3).fit(Rows::from(&notices).weighted(&days))?;
    let mixture = &choice.best().mixture;
    for (weight, counts) in mixture.weights().iter().zip(mixture.components()) {
        println!("{:.0}% of days average {:.2} notices", 100.0 * weight, counts.rate()[0]);
    }
    Ok(())
}
