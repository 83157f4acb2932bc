//! The operands of attention. `scores.cuh` has the other half.

use tenon_core::DType;
use tenon_cpu::attention::Scoring;

use crate::job::Job;
use crate::runtime::{Argument, Words};
use crate::twins::product::tiling::{ENOUGH_BLOCKS, Matrices};

/// The columns of a result that one block gathers.
const BAND: usize = 128;

pub(super) struct Scores {
    pub dtype: DType,
    /// They are counted across the batch.
    pub heads: usize,
    pub key_heads: usize,
    pub queries: usize,
    pub keys: usize,
    pub depth: usize,
    pub value_depth: usize,
    /// The queries, the keys, the values, an additive mask and a bool one.
    matrices: [Matrices; 5],
    scoring: Scoring,
}

impl Scores {
    /// None if an operand's batch has too many axes.
    pub fn new(job: &Job<'_>, scoring: Scoring) -> Option<Scores> {
        let ([query, key, value], [mask]) = job.named();
        let dtype = query.dtype();
        let axis = query.sizes().len() - 2;
        let ([heads, queries, depth], [key_heads, keys, value_depth]) = (query.around(axis), value.around(axis));
        let mask = |dtype: DType| match mask {
            Some(mask) if mask.dtype() == dtype => Matrices::by_rows(mask),
            _ => Some(Matrices::absent()),
        };
        let [query, key, value] = [query, key, value].map(Matrices::by_rows);
        let matrices = [query?, key?, value?, mask(dtype)?, mask(DType::Bool)?];
        Some(Scores { dtype, heads, key_heads, queries, keys, depth, value_depth, matrices, scoring })
    }

    /// How many keys some query may see.
    pub fn seen_keys(&self) -> usize {
        if self.scoring.causal { self.keys.min(self.queries) } else { self.keys }
    }

    /// The side of a tile of scores, and the number of blocks, for results of `[heads, rows, width]`.
    pub fn tiling(&self, heads: usize, rows: usize, width: usize) -> (usize, usize) {
        let blocks = |side: usize| heads * rows.div_ceil(side) * width.div_ceil(BAND);
        // The larger tile of f64 would not fit in shared memory.
        let is_large = self.dtype == DType::F32 && self.queries.min(self.keys) > 32 && 2 * blocks(64) >= ENOUGH_BLOCKS;
        let side = if is_large { 64 } else { 32 };
        (side, blocks(side))
    }
}

impl Argument for Scores {
    fn append(&self, words: &mut Words) {
        [self.heads, self.heads / self.key_heads, self.queries, self.keys, self.depth, self.value_depth].append(words);
        self.matrices.append(words);
        self.scoring.scale.append(words);
        self.scoring.causal.append(words);
    }
}
