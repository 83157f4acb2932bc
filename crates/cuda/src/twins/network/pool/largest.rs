//! Max pooling.

use tenon_core::Result;
use tenon_cpu::pool::{MaxPool, MaxPoolAdjoint};

use super::{Planes, REGION};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Argument, Source, Words, source};
use crate::twins::common::Divisor;
use crate::twins::network::shared::{SCATTER, Scatter, is_real};

static LARGEST: Source = source!("largest.cu", REGION, SCATTER);

impl Twin for MaxPool {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let images = job.input(0);
        let values = job.outputs[0];
        let indices = job.outputs.get(1).copied();
        let dtype = images.dtype();
        let len = values.numel();
        let is_supported = (is_real(dtype) || dtype.is_integer()) && (images.numel() > 0 || len == 0);
        let Some(Planes { axis, words, team }) = Planes::of(&self.0).filter(|_| is_supported) else {
            return Ok(Outcome::Declined);
        };
        let kernel = job.kernel(&LARGEST, "max_pool", &[&dtype, &axis, &team.name()])?;
        kernel.launch(team.grid(len), &[&words, &images, &values, &indices, &len])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for MaxPoolAdjoint {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([values, indices], []) = job.named();
        let [images] = job.outputs();
        if !is_real(images.dtype()) {
            return Ok(Outcome::Declined);
        }
        let [regions, image_len] = [values, images].map(|stack| stack.numel() / self.planes.max(1));
        let mut terms = Words::new();
        [values, indices].append(&mut terms);
        Divisor(regions as i64).append(&mut terms);
        image_len.append(&mut terms);
        let scatter = Scatter { source: &LARGEST, kind: "Winners", terms: &terms, count: values.numel(), sums: images };
        let stretches = scatter.stretches(job)?;
        if job.raises(|flag| scatter.survey(job, &stretches, Some(flag)))? {
            return Ok(Outcome::Declined);
        }
        scatter.add_up(job, &stretches)?;
        Ok(Outcome::Launched)
    }
}
