//! Scaled dot-product attention, a tile of scores at a time.
//!
//! What overflows is found again by a kernel that always follows and seldom has work, so the host never waits to look.

mod scores;

use scores::Scores;
use tenon_core::{DType, Result};
use tenon_cpu::attention::{Attention, AttentionBackward};

use super::tiling::{BLOCK, ENOUGH_BLOCKS, MATRICES, Matrices, TILE, packed};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Grid, Source, source};
use crate::twins::common::{RESCALED, SHARE};

static SCORES: Source = source!("scores.cuh", MATRICES, SHARE, TILE);
static OVERFLOW: Source = source!("overflow.cuh", SCORES, RESCALED);
static FORWARD: Source = source!("forward.cu", OVERFLOW, SCORES);
static BACKWARD: Source = source!("backward.cu", OVERFLOW, SCORES);

/// Few queries, as when one new token meets a long cache, share out the keys in slices of at least this many.
const SHORTEST_SLICE: usize = 128;

/// The size of a `Note`.
const NOTE_WORDS: usize = 6;

impl Twin for Attention {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let Some(scores) = Scores::new(job, self.scoring) else { return Ok(Outcome::Declined) };
        let Scores { dtype, heads, queries, value_depth, .. } = scores;
        let [results, statistics] = job.outputs();
        let (side, blocks) = scores.tiling(heads, queries, value_depth);
        let wanted = (4 * ENOUGH_BLOCKS).div_ceil(blocks);
        let length = scores.seen_keys().div_ceil(wanted).next_multiple_of(SHORTEST_SLICE);
        let slices = scores.seen_keys().div_ceil(length);

        let rows = heads * queries;
        let running = job.temporary(dtype, &[slices as i64, rows as i64, 2])?;
        let sums = job.temporary(dtype, &[slices as i64, rows as i64, value_depth as i64])?;
        let sliced = packed(&[&slices, &length, &running, &sums]);
        let gather = job.kernel(&FORWARD, "gather", &[&dtype, &side])?;
        gather.launch(Grid::blocks(blocks * slices, BLOCK), &[&scores, &sliced, &(blocks * slices)])?;

        let query = job.input(0);
        let side_by_side = if self.interleaved { query.size(query.sizes().len() - 3) } else { 1 };
        let finish = job.kernel(&FORWARD, "finish", &[&dtype])?;
        finish.launch(Grid::threads(32 * rows), &[&scores, &sliced, &side_by_side, &results, &statistics])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for AttentionBackward {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([_query, _key, _value], [_mask, Some(grad), Some(statistics), Some(alignments)]) = job.named() else {
            unreachable!("only the mask is optional")
        };
        let (Some(scores), Some(grad)) = (Scores::new(job, self.0), Matrices::by_rows(grad)) else {
            return Ok(Outcome::Declined);
        };
        let Scores { dtype, heads, key_heads, queries, keys, depth, value_depth, .. } = scores;
        let known = packed(&[&grad, &statistics, &alignments]);
        let gradients = job.outputs::<3>();
        let of_queries = ("of_queries", scores.tiling(heads, queries, depth));
        let of_keys = ("of_keys", scores.tiling(key_heads, keys, depth.max(value_depth)));
        for (entry, (side, blocks)) in [of_queries, of_keys] {
            let kernel = job.kernel(&BACKWARD, entry, &[&dtype, &side])?;
            kernel.launch(Grid::blocks(blocks, BLOCK), &[&scores, &known, &gradients, &blocks])?;
        }
        let notes = job.temporary(DType::U64, &[(heads * queries * NOTE_WORDS) as i64])?;
        let mend = job.kernel(&BACKWARD, "mend", &[&dtype])?;
        mend.launch(Grid::blocks(key_heads, BLOCK), &[&scores, &known, &gradients, &notes])?;
        Ok(Outcome::Launched)
    }
}
