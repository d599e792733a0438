//! The E-step's view of all components at once.
//!
//! A kernel that counts the blocks it is given, and leaves the work to the default one:
//!
//! ```
//! use em_core::kernel::{Kernel, Separate, Stretch};
//! use em_core::{Block, MixtureComponent, Real, Result};
//!
//! struct Counting<'a, C>(Separate<'a, C>, &'a mut usize);
//!
//! impl<F: Real, C: MixtureComponent> Kernel<F> for Counting<'_, C> {
//!     fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]) {
//!         self.0.log_densities(rows, out);
//!     }
//!
//!     fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]) {
//!         self.0.accumulate(rows, weights, counts);
//!     }
//!
//!     fn finish(self: Box<Self>) -> Vec<f64> {
//!         self.0.sums
//!     }
//!
//!     fn expect(mut self: Box<Self>, stretch: &mut Stretch<F>) -> Result<Vec<f64>> {
//!         for block in stretch.ahead() {
//!             let (weights, counts) = stretch.weigh(|out| self.log_densities(&block, out))?;
//!             self.accumulate(&block, weights, counts);
//!             *self.1 += 1;
//!         }
//!         Ok(self.0.sums)
//!     }
//! }
//! ```

pub use crate::component::{Dense, Separate, accumulate_sparse};
pub use crate::pass::{Kernel, Pair, Stretch};
