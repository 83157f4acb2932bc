//! Sampling `[batch, channels, ..]` at scattered points, and its transpose.

use tenon_core::{DType, Result};
use tenon_cpu::resample::{SamplePoints, Sampler, SpreadPoints};

use crate::Operand;
use crate::job::{Job, Outcome, Twin};
use crate::runtime::{Argument, Compiled, Grid, Source, Words, source};
use crate::twins::common::{AXES, Divisor, ELEMENTS};
use crate::twins::network::shared::{SCATTER, Scatter};

static STENCIL: Source = source!("stencil.cuh", ELEMENTS);
static POINTS: Source = source!("points.cu", AXES, SCATTER, STENCIL);

/// A thread finds the weights of a point once for this many channels.
const GROUP: usize = 8;

/// The kernel `entry` for sampling `image`, and the `Sampler` that it takes.
fn prepare(job: &Job<'_>, entry: &'static str, sampler: Sampler, image: Operand<'_>) -> Result<(Compiled, Words)> {
    let sizes = &image.sizes()[2..];
    let mut words = Words::new();
    [sampler.outside as i64, sampler.align_corners.into()].append(&mut words);
    for (&size, order) in sizes.iter().rev().zip(sampler.derivatives) {
        [size, order as i64].append(&mut words);
        (0..sampler.width()).for_each(|tap| sampler.polynomial(tap, order).append(&mut words));
    }
    Ok((job.kernel(&POINTS, entry, &[&image.dtype(), &sizes.len(), &sampler.width()])?, words))
}

impl Twin for SamplePoints {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([image, grid], []) = job.named();
        let [values] = job.outputs();
        let ([batch, channels, points], plane_len) = (values.around(1), image.around(1)[2]);
        let groups = channels.div_ceil(GROUP);
        let sizes = [points, groups].map(|size| Divisor(size as i64));
        let count = batch * groups * points;
        let (kernel, sampler) = prepare(job, "sample_points", self.0, image)?;
        let shape = [GROUP, channels, plane_len];
        kernel.launch(Grid::threads(count), &[&sampler, &image, &grid, &values, &sizes, &shape, &count])?;
        Ok(Outcome::Launched)
    }
}

impl Twin for SpreadPoints {
    fn launch(&self, job: &Job<'_>) -> Result<Outcome> {
        let ([values, grid], []) = job.named();
        let [image] = job.outputs();
        let ([batch, channels, points], plane_len) = (values.around(1), image.around(1)[2]);
        let taps = self.0.width().pow(image.sizes().len() as u32 - 2);

        let sizes = [batch, points, taps].map(|size| size as i64);
        let offsets = job.temporary(DType::I64, &sizes)?;
        let weights = job.temporary(image.dtype(), &sizes)?;
        let (kernel, sampler) = prepare(job, "list_taps", self.0, image)?;
        kernel.launch(Grid::threads(batch * points), &[&sampler, &grid, &offsets, &weights, &(batch * points)])?;

        let mut terms = Words::new();
        [values, offsets.operand(), weights.operand()].append(&mut terms);
        [taps, points * taps, channels].map(|size| Divisor(size as i64)).append(&mut terms);
        plane_len.append(&mut terms);
        let count = values.numel() * taps;
        let scatter = Scatter { source: &POINTS, kind: "Shares", terms: &terms, count, sums: image };
        let stretches = scatter.stretches(job)?;
        scatter.survey(job, &stretches, None)?;
        scatter.add_up(job, &stretches)?;
        Ok(Outcome::Launched)
    }
}
