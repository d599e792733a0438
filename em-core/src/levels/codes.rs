//! Several cells in one code.

use std::ops::Range;
use std::sync::Arc;

use crate::{BLOCK_ROWS, Block, Real};

/// Groups whose tables stay in the first-level cache while the rows go by.
pub const BATCH: usize = 4;

/// The most columns of a row whose tables all fit in the second-level cache.
pub const SHORT: usize = 64;

/// Adjacent columns whose cells share a code, in mixed radix with the first column lowest.
pub struct Group {
    pub columns: Range<usize>,
    /// Its entries in a table.
    pub entries: Range<usize>,
}

/// How the columns fall into groups.
pub struct Packing<'a> {
    pub levels: &'a [usize],
    /// 1 if "missing" is one more value of each column, else 0.
    pub extra: usize,
    pub groups: Vec<Group>,
    /// Tells this packing from another of the same block.
    key: u64,
}

/// For each batch of groups, each row's table entry in each group.
#[derive(Clone)]
pub struct Codes {
    entries: Arc<[[u32; BATCH]]>,
    pub rows: usize,
}

impl Codes {
    #[inline(always)]
    pub fn batch(&self, index: usize) -> &[[u32; BATCH]] {
        &self.entries[index * self.rows..][..self.rows]
    }
}

impl<'a> Packing<'a> {
    pub fn new(levels: &'a [usize], missing: bool) -> Self {
        // Large codes save look-ups, but the tables of a wide row must stay in the cache.
        let (most, extra) = (if levels.len() <= SHORT { 256 } else { 128 }, usize::from(missing));
        let mut groups: Vec<Group> = Vec::new();
        for (column, radix) in levels.iter().map(|levels| levels + extra).enumerate() {
            match groups.last_mut() {
                Some(last) if last.entries.len() * radix <= most => {
                    last.columns.end += 1;
                    last.entries.end = last.entries.start + last.entries.len() * radix;
                }
                last => {
                    let start = last.map_or(0, |last| last.entries.end);
                    groups.push(Group { columns: column..column + 1, entries: start..start + radix });
                }
            }
        }
        let key = levels.iter().fold(extra as u64, |key, &levels| crate::random::mix(key ^ levels as u64));
        Self { levels, extra, groups, key }
    }

    /// The number of entries in a table.
    pub fn n_entries(&self) -> usize {
        self.groups.last().map_or(0, |group| group.entries.end)
    }

    /// The codes of `rows`, which are worked out once for all passes.
    pub fn codes<F: Real>(&self, rows: &Block<F>) -> Codes {
        rows.with_derived(self.key, || self.encode(rows), Codes::clone)
    }

    fn encode<F: Real>(&self, rows: &Block<F>) -> Codes {
        let n = rows.n_rows();
        let mut entries = vec![[0; BATCH]; self.groups.len().div_ceil(BATCH) * n];
        for (index, group) in self.groups.iter().enumerate() {
            let mut packed = [F::zero(); BLOCK_ROWS];
            for column in group.columns.clone().rev() {
                let levels = self.levels[column];
                let (radix, missing) = (F::of((levels + self.extra) as f64), F::of(levels as f64));
                crate::simd::map(&mut packed, rows.column(column), |code, x| {
                    code * radix + if x.is_nan() { missing } else { x }
                });
            }
            for (entries, packed) in entries[index / BATCH * n..].iter_mut().zip(&packed[..n]) {
                entries[index % BATCH] = group.entries.start as u32 + packed.wide() as u32;
            }
        }
        Codes { entries: entries.into(), rows: n }
    }
}
