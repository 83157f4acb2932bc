//! Sums, means, products and extremes over any axes of a strided input.

use tenon_core::Result;
use tenon_cpu::reduce::{MAX, MIN, PRODUCT, Reduce, SUM, Total};

use super::lines::{LINES, Lines, Work};
use super::numbers::RANGE;
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Source, source};

static MONOID: Source = source!("monoid.cu", LINES, RANGE);

impl Twin for Reduce {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let input = job.input(0);
        let [results] = job.outputs();
        let names = [(&SUM, "Sum"), (&PRODUCT, "Product"), (&MAX, "Max"), (&MIN, "Min")];
        let known = names.into_iter().find(|&(monoid, _)| monoid == self.monoid && monoid.computes_in(results.dtype()));
        let Some((_, monoid)) = known else { return Ok(Outcome::Declined) };
        let (lines, [kept, folded]) = Lines::anywhere(&input, self.axes);
        let kernel = job.kernel(&MONOID, "reduce", &[&monoid, &input.dtype(), &results.dtype(), &kept, &folded])?;
        lines.launch(job, kernel, Work::Folds(1), &[&input, &results])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for Total {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let input = job.input(0);
        let [results] = job.outputs();
        let (lines, [kept, folded]) = Lines::anywhere(&input, self.axes);
        let kernel = job.kernel(&MONOID, "total", &[&input.dtype(), &results.dtype(), &kept, &folded])?;
        lines.launch(job, kernel, Work::Folds(1), &[&input, &results, &self.divisor])?;
        Ok(Outcome::Launched)
    }
}
