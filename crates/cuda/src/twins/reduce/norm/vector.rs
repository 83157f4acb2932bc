//! Norms along a dimension.

use tenon_core::Result;
use tenon_cpu::norm::Norm;

use super::order::{ORDER, Order};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Source, source};
use crate::twins::reduce::lines::Lines;

static VECTOR: Source = source!("vector.cu", ORDER);

impl Twin for Norm {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let input = job.input(0);
        let [norms] = job.outputs();
        let order = Order::new(self.p, input.dtype());
        let kernel = job.kernel(&VECTOR, "vector_norms", &[&order.name, &input.dtype()])?;
        let lines = Lines::middle([norms.numel() / self.inner.max(1), self.length, self.inner]);
        lines.launch(job, kernel, order.work, &[&input, &norms, &self.p])?;
        Ok(Outcome::Launched)
    }
}
