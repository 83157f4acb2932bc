//! Running sums and products along an axis. Single precision runs in double, as on the CPU.
//!
//! Complex lines are taken in order, except for sums: another order would choose other branches of the logarithm,
//! and could overflow in a product.

use tenon_core::{DType, Result};
use tenon_cpu::reduce::{Recurrence, Scan, Step};

use super::lines::{Lines, Work};
use super::numbers::{AFFINE, RANGE};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Source, source};

static RUNNING: Source = source!("running.cu", AFFINE, RANGE);

impl Twin for Scan {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let input = job.input(0);
        let [output] = job.outputs();
        if input.numel() == 0 {
            return Ok(Outcome::Launched);
        }
        let step = match self.step {
            Step::Add => "Add",
            Step::Multiply => "Multiply",
            Step::LogAddExp => "LogAddExp",
        };
        // Integers wrap, which only unsigned ones may.
        let dtype = if input.dtype() == DType::I64 { DType::U64 } else { input.dtype() };
        let is_in_order = dtype.is_complex() && self.step != Step::Add;
        let kernel = job.kernel(&RUNNING, "running", &[&step, &dtype, &is_in_order])?;
        let work = if is_in_order { Work::InOrder } else { Work::Scans };
        Lines::middle(input.around(self.axis)).launch(job, kernel, work, &[&input, &output])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for Recurrence {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([terms, links], []) = job.named();
        let [output] = job.outputs();
        if terms.numel() == 0 {
            return Ok(Outcome::Launched);
        }
        let kernel = job.kernel(&RUNNING, "recurrence", &[&terms.dtype()])?;
        let work = if terms.dtype().is_complex() { Work::InOrder } else { Work::Scans };
        Lines::middle(terms.around(self.axis)).launch(job, kernel, work, &[&terms, &links, &output])?;
        Ok(Outcome::Launched)
    }
}
