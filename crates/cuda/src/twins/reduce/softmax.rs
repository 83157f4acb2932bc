//! Softmax, its logarithm, and their gradients.

use tenon_core::Result;
use tenon_cpu::reduce::{Softmax, SoftmaxGradient};

use super::lines::{LINES, Lines, Work};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Source, source};

static SOFTMAX: Source = source!("softmax.cu", LINES);

impl Twin for Softmax {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let input = job.input(0);
        let [output] = job.outputs();
        if input.numel() == 0 {
            return Ok(Outcome::Launched);
        }
        let kernel = job.kernel(&SOFTMAX, "softmax", &[&input.dtype()])?;
        let lines = Lines::middle(input.around(self.axis));
        lines.launch(job, kernel, Work::FoldsAndWrites(2), &[&input, &output, &self.log])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for SoftmaxGradient {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([grads, results], []) = job.named();
        let [output] = job.outputs();
        if grads.numel() == 0 {
            return Ok(Outcome::Launched);
        }
        let entry = if self.log { "log_softmax_gradient" } else { "softmax_gradient" };
        let kernel = job.kernel(&SOFTMAX, entry, &[&grads.dtype()])?;
        Lines::last(&grads).launch(job, kernel, Work::FoldsAndWrites(1), &[&grads, &results, &output])?;
        Ok(Outcome::Launched)
    }
}
