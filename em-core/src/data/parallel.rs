//! Threads that leave no trace in the result.

use std::ops::Range;

use super::BLOCK_ROWS;

/// Multiply-adds below which handing work to another thread costs more than it saves.
const LEAST_WORK: usize = 1 << 20;

/// Splits `0..blocks` into pieces, runs `piece` on each and merges the results in order.
///
/// The pieces and the order of merging depend on the size of the job alone, so the result has the
/// same bits at any thread count. `row_cost` is the work for one row, in multiply-adds.
pub(crate) fn reduce<T: Send>(
    blocks: usize,
    row_cost: usize,
    piece: &(dyn Fn(Range<usize>) -> T + Sync),
    merge: &(dyn Fn(T, T) -> T + Sync),
) -> T {
    // A piece sets up a kernel and its sums, so beyond 8 pieces each gets 16 blocks or more.
    let worthwhile = (blocks * BLOCK_ROWS).saturating_mul(row_cost) / LEAST_WORK;
    let pieces = worthwhile.min((blocks / 16).clamp(8, 256)).min(blocks).max(1);
    halve(0..blocks, pieces.ilog2(), piece, merge)
}

fn halve<T: Send>(
    blocks: Range<usize>,
    depth: u32,
    piece: &(dyn Fn(Range<usize>) -> T + Sync),
    merge: &(dyn Fn(T, T) -> T + Sync),
) -> T {
    if depth == 0 {
        return piece(blocks);
    }
    let middle = blocks.start.midpoint(blocks.end);
    let half = |blocks| halve(blocks, depth - 1, piece, merge);
    let (left, right) = rayon::join(|| half(blocks.start..middle), || half(middle..blocks.end));
    merge(left, right)
}

/// The fewest blocks that are worth a task of their own, when each row costs `row_cost`.
pub(crate) fn blocks_per_task(row_cost: usize) -> usize {
    (LEAST_WORK / (BLOCK_ROWS * row_cost.max(1))).max(16)
}
