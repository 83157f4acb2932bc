//! Average pooling.

use tenon_core::{DType, Result};
use tenon_cpu::pool::{AveragePool, AveragePoolAdjoint, Divisor};

use super::{Planes, REGION};
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Grid, Source, source};
use crate::twins::network::shared::is_real;

static AVERAGE: Source = source!("average.cu", REGION);

/// A `Denominator`.
fn denominator(divisor: Divisor) -> [i64; 2] {
    match divisor {
        Divisor::Inside => [0, 0],
        Divisor::Padded => [0, 1],
        Divisor::Fixed(fixed) => [fixed, 0],
    }
}

impl Twin for AveragePool {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let images = job.input(0);
        let [means] = job.outputs();
        let dtype = images.dtype();
        let len = means.numel();
        let is_supported = (is_real(dtype) || dtype == DType::I64) && (images.numel() > 0 || len == 0);
        let Some(Planes { axis, words, team }) = Planes::of(&self.regions).filter(|_| is_supported) else {
            return Ok(Outcome::Declined);
        };
        let kernel = job.kernel(&AVERAGE, "average_pool", &[&dtype, &axis, &team.name()])?;
        kernel.launch(team.grid(len), &[&words, &denominator(self.divisor), &images, &means, &len])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for AveragePoolAdjoint {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let means = job.input(0);
        let [images] = job.outputs();
        let dtype = images.dtype();
        let len = images.numel();
        let Some(Planes { axis, words, .. }) = Planes::of(&self.0.regions).filter(|_| is_real(dtype)) else {
            return Ok(Outcome::Declined);
        };
        if means.numel() == 0 {
            job.clear(images)?;
        } else {
            let kernel = job.kernel(&AVERAGE, "share_out", &[&dtype, &axis])?;
            kernel.launch(Grid::threads(len), &[&words, &denominator(self.0.divisor), &means, &images, &len])?;
        }
        Ok(Outcome::Launched)
    }
}
