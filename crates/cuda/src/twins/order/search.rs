//! Binary search in sorted lines.

use tenon_core::Result;
use tenon_cpu::order::Search;

use super::KEY;
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Grid, Source, source};
use crate::twins::common::{AXES, Divisor, THREADS};

static SEARCH: Source = source!("search.cu", AXES, KEY, THREADS);

impl Twin for Search {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([sorted, values], []) = job.named();
        let [places] = job.outputs();
        if sorted.numel() == 0 || places.numel() == 0 {
            job.clear(places)?;
            return Ok(Outcome::Launched);
        } else if sorted.dtype().is_complex() {
            return Ok(Outcome::Declined);
        }
        let count = places.numel();
        let length = sorted.size(sorted.sizes().len() - 1);
        let per_line = Divisor((count / (sorted.numel() / length)) as i64);
        job.kernel(&SEARCH, "search", &[&sorted.dtype()])?
            .launch(Grid::threads(count), &[&places, &sorted, &values, &count, &per_line, &length, &self.right])?;
        Ok(Outcome::Launched)
    }
}
