//! Questions beyond one fit: which model, how many components or clusters, how good, how sure.

mod bootstrap;
mod candidates;
mod classes;
mod contingency;
mod merging;
mod ratio_test;
mod select;

pub use bootstrap::{Bootstrap, Estimate};
pub use contingency::{Contingency, Deviance};
pub use merging::{Merger, Merging};
pub use ratio_test::RatioTest;
pub use select::{Candidate, Select, Selection};

use crate::erased::in_parallel;
use crate::{Degenerate, Em, Error, Family, Result};

impl<Fam: Family> Em<Fam> {
    /// The results of so many numbered replicates, less those that fail.
    fn replicate<T: Send>(
        &self,
        replicates: usize,
        one: impl Fn(usize) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        if !(2..=1_000_000).contains(&replicates) {
            return Err(Error::parameter(
                "number of replicates",
                format!("it must be from 2 to 1,000,000, not {replicates}"),
            ));
        }
        let results = in_parallel(0..replicates, |index| if self.is_stopped() { None } else { one(index) });
        let results: Vec<T> = results.into_iter().flatten().collect();
        match results.len() {
            _ if self.is_stopped() => Err(Error::Interrupted),
            count if count < 2.max(replicates.div_ceil(2)) => {
                Err(Degenerate("most replicates reached the pass limit, lost a component or collapsed")
                    .into())
            }
            _ => Ok(results),
        }
    }
}
