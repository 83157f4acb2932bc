//! The largest or smallest element of each line or of each prefix, and where it is.

use tenon_core::Result;
use tenon_cpu::reduce::{Extreme, RunningExtreme};

use super::lines::{Lines, SCAN, Work};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Source, source};

static EXTREME: Source = source!("extreme.cu", SCAN);

impl Twin for Extreme {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        locate(job, "extreme", Work::Folds(1), self.axis, self.largest)
    }
}

impl Twin for RunningExtreme {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        locate(job, "running_extreme", Work::Scans, self.axis, self.largest)
    }
}

fn locate(job: &Job<'_>, entry: &'static str, work: Work, axis: usize, is_largest: bool) -> Result<Outcome> {
    let input = job.input(0);
    let [values, positions] = job.outputs();
    if input.numel() == 0 {
        return Ok(Outcome::Launched);
    }
    let kernel = job.kernel(&EXTREME, entry, &[&input.dtype()])?;
    Lines::middle(input.around(axis)).launch(job, kernel, work, &[&input, &values, &positions, &is_largest])?;
    Ok(Outcome::Launched)
}
