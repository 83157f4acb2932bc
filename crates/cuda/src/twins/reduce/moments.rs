//! Means and variances along the middle axis of a tensor of rank 3.

use tenon_core::Result;
use tenon_cpu::reduce::{IntegerMean, Moments};

use super::lines::{Lines, Work};
use super::numbers::{SPREAD, spread_folds};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Source, source};

static MOMENTS: Source = source!("moments.cu", SPREAD);

impl Twin for Moments {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let input = job.input(0);
        let [spreads, means] = job.outputs();
        let kernel = job.kernel(&MOMENTS, "moments", &[&input.dtype()])?;
        let work = Work::Folds(spread_folds(input.dtype()));
        Lines::middle(input.around(1)).launch(
            job,
            kernel,
            work,
            &[&input, &spreads, &means, &self.divisor, &self.root],
        )?;
        Ok(Outcome::Launched)
    }
}

impl Twin for IntegerMean {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let input = job.input(0);
        let [means] = job.outputs();
        let kernel = job.kernel(&MOMENTS, "integer_mean", &[&input.dtype()])?;
        Lines::middle(input.around(1)).launch(job, kernel, Work::Folds(1), &[&input, &means])?;
        Ok(Outcome::Launched)
    }
}
