//! Batch norm, in which each channel is a line.

use tenon_core::Result;
use tenon_cpu::normalize::{BatchMoments, BatchNorm, BatchNormBackward};

use super::STANDARDIZE;
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Source, source};
use crate::twins::reduce::lines::{Lines, Work};
use crate::twins::reduce::numbers::spread_folds;

static BATCH: Source = source!("batch.cu", STANDARDIZE);

impl Twin for BatchMoments {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let input = job.input(0);
        let outputs = job.outputs::<4>();
        let kernel = job.kernel(&BATCH, "batch_moments", &[&input.dtype()])?;
        let work = Work::Folds(spread_folds(input.dtype()));
        Lines::channels(input.around(self.axis)).launch(job, kernel, work, &[&input, &outputs])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for BatchNorm {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let input = job.input(0);
        let outputs = job.outputs::<2>();
        let per_channel = [1, 2, 3, 4, 5, 6].map(|index| job.optional(index));
        let kernel = job.kernel(&BATCH, "batch_norm", &[&input.dtype()])?;
        let lines = Lines::channels(input.around(self.axis));
        lines.launch(job, kernel, Work::FoldsAndWrites(0), &[&input, &per_channel, &outputs, &self.eps])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for BatchNormBackward {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([grads, input], []) = job.named();
        let outputs = job.outputs::<3>();
        let per_channel = [2, 3, 4].map(|index| job.optional(index));
        let kernel = job.kernel(&BATCH, "batch_norm_backward", &[&input.dtype()])?;
        let lines = Lines::channels(input.around(self.axis));
        lines.launch(
            job,
            kernel,
            Work::FoldsAndWrites(1),
            &[&grads, &input, &per_channel, &outputs, &self.training],
        )?;
        Ok(Outcome::Launched)
    }
}
