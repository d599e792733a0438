//! What a pass asks of the components.

use super::Stretch;
use crate::{Block, Real, Result};

/// Under this many sums, gathering a component's rows costs more than it saves.
pub(crate) const FEW_STATISTICS: usize = 12;

/// Evaluates and tallies every component of a mixture on a run of blocks, on one thread.
///
/// In `out` and `weights`, component j has the j-th run of `rows.n_rows()` values.
pub trait Kernel<F> {
    /// Writes each component's log-densities.
    fn log_densities(&mut self, rows: &Block<F>, out: &mut [F]);

    /// Like `log_densities`, but may write −∞ wherever `offsets[j]` + ln fⱼ is over `margin` below the
    /// row's largest, since the responsibility would be lost in rounding.
    fn leading_log_densities(&mut self, rows: &Block<F>, _offsets: &[f64], _margin: f64, out: &mut [F]) {
        self.log_densities(rows, out);
    }

    /// Adds the block that `log_densities` just saw to the sums. `counts` totals each component's
    /// weights; where it is 0, they are all 0.
    fn accumulate(&mut self, rows: &Block<F>, weights: &[F], counts: &[f64]);

    /// The sums of each component, one after another.
    fn finish(self: Box<Self>) -> Vec<f64>;

    /// The whole E-step of a `stretch` with no labels, noise or point mass, up to [`finish`](Self::finish).
    /// Replace it if there is a shorter way than every density of one block after another. The sums
    /// must be the plain ones, unless the stretch [may pool](Stretch::may_pool) them.
    fn expect(mut self: Box<Self>, stretch: &mut Stretch<F>) -> Result<Vec<f64>>
    where
        F: Real,
    {
        stretch.complete(&mut *self)?;
        Ok(self.finish())
    }
}
