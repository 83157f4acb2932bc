//! Sampling `[batch, channels, ..]` at scattered points, and its transpose.
//!
//! Both kernels can use the derivatives of the weights in place of the weights, so together they give every
//! gradient of every order.

use num_traits::Float;
use tenon_core::{Element, Input, Inputs, Kernel, Output, Result, with_dtype};

use super::stencil::{BLOCK, Sampler, Stencils};
use crate::parallel::{self, SharedPointer};

/// So many points read one plane before the next, which may not fit the cache beside it.
const SPAN: usize = 32 * BLOCK;

/// Reads the first input at the points `[batch, .., coordinates]` of the second.
pub struct SamplePoints(pub Sampler);

/// Adds each value of the first input into zeros, with the weights that [`SamplePoints`] reads its point with.
pub struct SpreadPoints(pub Sampler);

impl Kernel for SamplePoints {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => sample::<T>(self.0, inputs[0], inputs[1], &mut outputs[0]))
    }
}

impl Kernel for SpreadPoints {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        with_dtype!(inputs[0].dtype(), T in floats => spread::<T>(self.0, inputs[0], inputs[1], &mut outputs[0]))
    }
}

fn sample<T: Element + Float>(
    sampler: Sampler,
    image: Input<'_>,
    grid: Input<'_>,
    output: &mut Output<'_>,
) -> Result<()> {
    if output.numel() == 0 {
        return Ok(());
    }
    let ([batch, channels, points], sizes) = (output.around(1), &image.sizes()[2..]);
    let (planes, grid, plane_len) = (image.slice::<T>(), grid.slice::<T>(), image.around(1)[2]);
    let (spans, results) = (points.div_ceil(SPAN), SharedPointer(output.slice_mut::<T>().as_mut_ptr()));
    parallel::ranges(batch * spans, SPAN.min(points) * 4 * (channels + 8), |tasks| {
        let blocks = (0..SPAN.min(points)).step_by(BLOCK).map(|_| Stencils::new(sampler, sizes));
        let mut blocks = blocks.collect::<Result<Vec<_>>>()?;
        for (item, start) in tasks.map(|task| (task / spans, task % spans * SPAN)) {
            let count = SPAN.min(points - start);
            let grid = &grid[(item * points + start) * sizes.len()..][..count * sizes.len()];
            blocks.iter_mut().zip(grid.chunks(BLOCK * sizes.len())).for_each(|(stencils, grid)| stencils.place(grid));
            for plane in item * channels..(item + 1) * channels {
                // SAFETY: this span of this plane of the output belongs to this task alone.
                let sums = unsafe { std::slice::from_raw_parts_mut(results.get().add(plane * points + start), count) };
                for (stencils, sums) in blocks.iter().zip(sums.chunks_mut(BLOCK)) {
                    stencils.read(&planes[plane * plane_len..][..plane_len], sums);
                }
            }
        }
        Ok(())
    })
}

fn spread<T: Element + Float>(
    sampler: Sampler,
    values: Input<'_>,
    grid: Input<'_>,
    image: &mut Output<'_>,
) -> Result<()> {
    if image.numel() == 0 {
        return Ok(());
    }
    let ([batch, channels, points], sizes, plane_len) = (values.around(1), &image.sizes()[2..], image.around(1)[2]);
    let (values, grid) = (values.slice::<T>(), grid.slice::<T>());
    parallel::rows(batch * channels, plane_len + 8 * points, image.slice_mut::<T>(), |ours, planes| {
        planes.fill(T::zero());
        let mut stencils = Stencils::new(sampler, sizes)?;
        for item in ours.start / channels..ours.end.div_ceil(channels) {
            for start in (0..points).step_by(BLOCK) {
                let count = BLOCK.min(points - start);
                stencils.place(&grid[(item * points + start) * sizes.len()..][..count * sizes.len()]);
                for plane in ours.start.max(item * channels)..ours.end.min((item + 1) * channels) {
                    let values = &values[plane * points + start..][..count];
                    stencils.add_to(&mut planes[(plane - ours.start) * plane_len..][..plane_len], values);
                }
            }
        }
        Ok(())
    })
}
