//! Questions that take many fits: which model, how many components, how sure.

mod bootstrap;
mod ratio_test;
mod select;

pub use bootstrap::{Bootstrap, Estimate};
pub use ratio_test::RatioTest;
pub use select::{Candidate, Select, Selection};

use crate::{Error, Result};

fn check_replicates(replicates: usize) -> Result<()> {
    if (2..=1_000_000).contains(&replicates) {
        return Ok(());
    }
    Err(Error::parameter("number of replicates", format!("it must be from 2 to 1,000,000, not {replicates}")))
}
