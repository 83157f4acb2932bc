//! The result of the CPU's shuffle, without its order of steps.

use tenon_core::{DType, Result};
use tenon_cpu::random::Permutation;

use super::PHILOX;
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Grid, Source, source};
use crate::twins::common::{BISECT, THREADS};
use crate::twins::order::{LONGEST_LINE, sort_lines};

static PERMUTATION: Source = source!("permutation.cu", BISECT, PHILOX, THREADS);

impl Twin for Permutation {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let [order] = job.outputs();
        let count = order.numel();
        if count > LONGEST_LINE {
            return Ok(Outcome::Declined);
        } else if count == 0 {
            return Ok(Outcome::Launched);
        }
        let picks = job.temporary(DType::U32, &[1, count as i64])?;
        let stream = self.0.reserve(2 * count);
        let grid = Grid::threads(count);
        job.kernel(&PERMUTATION, "make_picks", &[])?.launch(grid, &[&picks, &count, &stream])?;
        let sorted = sort_lines(job, picks, count)?;
        job.kernel(&PERMUTATION, "trace", &[])?
            .launch(grid, &[&order, &sorted.keys, &sorted.positions, &count, &stream])?;
        Ok(Outcome::Launched)
    }
}
