//! The stable sort of unsigned keys, on which sorting, scattering and shuffling all stand.

use std::mem::swap;

use tenon_core::{DType, Result};

use crate::job::{Job, Temporary};
use crate::runtime::{Grid, Source, source};
use crate::twins::common::{AXES, BISECT, Divisor, THREADS};

static MERGE: Source = source!("merge.cu", AXES, BISECT, THREADS);

/// Positions are u32.
pub(crate) const LONGEST_LINE: usize = u32::MAX as usize;

/// How many keys a block holds in shared memory.
const TILE: usize = 2048;
const BLOCK: usize = 512;

/// Both are `[lines, length]`.
pub(crate) struct Sorted {
    pub keys: Temporary,
    /// Where in its line each key was, as u32.
    pub positions: Temporary,
}

/// Sorts each line of `keys`, which are u32 or u64, `[lines, length]`, and not empty. Only the first `kept` places of
/// a line are filled: each merge drops what lies beyond them, so a few cost little more than one pass.
pub(crate) fn sort_lines(job: &Job<'_>, keys: Temporary, kept: usize) -> Result<Sorted> {
    let dtype = keys.operand().dtype();
    let [lines, length] = [0, 1].map(|axis| keys.operand().size(axis));
    assert!(length <= LONGEST_LINE);
    let sizes = [lines as i64, length as i64];
    let mut sorted = Sorted { keys, positions: job.temporary(DType::U32, &sizes)? };

    let mut run = length.next_power_of_two().min(TILE);
    let slots = length.next_multiple_of(run);
    let tiles = (lines * slots).div_ceil(TILE);
    job.kernel(&MERGE, "sort_tiles", &[&dtype, &TILE, &BLOCK])?.launch(
        Grid::blocks(tiles, BLOCK),
        &[&sorted.keys, &sorted.positions, &tiles, &lines, &length, &Divisor(slots as i64), &run, &kept],
    )?;
    if run >= length {
        return Ok(sorted);
    }

    let merge = job.kernel(&MERGE, "merge_runs", &[&dtype, &TILE, &BLOCK])?;
    let mut merged = Sorted { keys: job.temporary(dtype, &sizes)?, positions: job.temporary(DType::U32, &sizes)? };
    while run < length {
        let pairs_of_line = length.div_ceil(2 * run);
        let tiles_of_pair = kept.min(2 * run).div_ceil(TILE);
        let tiles = lines * pairs_of_line * tiles_of_pair;
        let divisors = [tiles_of_pair, pairs_of_line].map(|count| Divisor(count as i64));
        merge.launch(
            Grid::blocks(tiles, BLOCK),
            &[
                &merged.keys,
                &merged.positions,
                &sorted.keys,
                &sorted.positions,
                &tiles,
                &divisors[0],
                &divisors[1],
                &length,
                &run,
                &kept,
            ],
        )?;
        swap(&mut sorted, &mut merged);
        run *= 2;
    }
    Ok(sorted)
}
