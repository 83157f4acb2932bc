//! Where a mask is true.

use std::iter::repeat;

use tenon_core::{DType, Result};
use tenon_cpu::index::Nonzero;

use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Argument, Grid, Source, Words, source};
use crate::twins::common::{AXES, Divisor, THREADS};

static NONZERO: Source = source!("nonzero.cu", AXES, THREADS);

const BLOCK: usize = 256;
/// Enough to fill a GPU, and few enough for each block to sum the counts of all those before it.
const MOST_PARTS: usize = 2048;

impl Twin for Nonzero {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let mask = job.input(0);
        let [coordinates] = job.outputs();
        if coordinates.numel() == 0 {
            return Ok(Outcome::Launched);
        }
        let length = mask.numel();
        let rank = mask.sizes().len();
        let rows = coordinates.size(0);
        let part_length = length.div_ceil(MOST_PARTS).next_multiple_of(4 * BLOCK);
        let parts = length.div_ceil(part_length);
        let counts = job.temporary(DType::I64, &[parts as i64])?;
        let grid = Grid::blocks(parts, BLOCK);
        job.kernel(&NONZERO, "count_in_parts", &[])?.launch(grid, &[&counts, &mask, &length, &parts, &part_length])?;

        let room = rank.next_power_of_two().max(4);
        let mut sizes = Words::new();
        mask.sizes().iter().rev().chain(repeat(&1)).take(room).for_each(|&size| Divisor(size).append(&mut sizes));
        let kernel = job.kernel(&NONZERO, "write_rows", &[&room])?;
        let has_changed = job.raises(|flag| {
            kernel.launch(
                grid,
                &[&coordinates, &rows, &counts, &mask, &length, &parts, &part_length, &rank, &sizes, flag],
            )
        })?;
        Ok(if has_changed { Outcome::Declined } else { Outcome::Launched })
    }
}
