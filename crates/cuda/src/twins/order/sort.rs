//! A run of places from the stable order of each line.

use tenon_core::{DType, Result};
use tenon_cpu::order::Sort;

use super::{KEY, LONGEST_LINE, sort_lines};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Grid, Source, source};
use crate::twins::common::{AXES, Divisor, THREADS, by_width};

static SORT: Source = source!("sort.cu", AXES, KEY, THREADS);

impl Twin for Sort {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let input = job.input(0);
        let [values, indices] = job.outputs();
        let dtype = input.dtype();
        let length = input.sizes().last().map_or(1, |&length| length as usize);
        if dtype.is_complex() || length > LONGEST_LINE {
            return Ok(Outcome::Declined);
        } else if indices.numel() == 0 {
            return Ok(Outcome::Launched);
        }

        let key = if dtype.size() == 8 { DType::U64 } else { DType::U32 };
        let keys = job.temporary(key, &[(input.numel() / length) as i64, length as i64])?;
        job.kernel(&SORT, "make_keys", &[&dtype])?
            .launch(Grid::threads(input.numel()), &[&keys, &input, &input.numel(), &self.descending])?;
        let sorted = sort_lines(job, keys, self.places.end)?;

        let count = indices.numel();
        let taken = Divisor(self.places.len() as i64);
        job.kernel(&SORT, "take", &[&by_width(dtype)])?.launch(
            Grid::threads(count),
            &[&values, &indices, &input, &sorted.positions, &count, &length, &self.places.start, &taken],
        )?;
        Ok(Outcome::Launched)
    }
}
