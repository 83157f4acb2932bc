//! Sampling `[batch, channels, ..]` at scattered points, and its transpose.
//!
//! Both kernels can use the derivatives of the weights in place of the weights, so together they give every
//! gradient of every order.

use num_traits::Float;
use tenon_core::{Element, Input, Inputs, Kernel, Output, Result, memory, with_dtype};

use super::stencil::{BLOCK, Sampler, Stencils};
use crate::parallel::{self, SharedPointer};

/// So many points read one plane before the next, which may not fit the cache beside it.
const SPAN: usize = 32 * BLOCK;
/// So many channels are put side by side, to be read as one vector.
const LANES: usize = 4;

/// Reads the first input at the points `[batch, .., coordinates]` of the second.
#[derive(Clone, Debug, PartialEq)]
pub struct SamplePoints(pub Sampler);

/// Adds each value of the first input into zeros, with the weights that [`SamplePoints`] reads its point with.
#[derive(Clone, Debug, PartialEq)]
pub struct SpreadPoints(pub Sampler);

impl Kernel for SamplePoints {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([image, grid], []) = inputs.named();
        with_dtype!(image.dtype(), T in floats => sample::<T>(self.0, image, grid, &mut outputs[0]))
    }
}

impl Kernel for SpreadPoints {
    fn run(&self, inputs: &Inputs<'_>, outputs: &mut [Output<'_>]) -> Result<()> {
        let ([values, grid], []) = inputs.named();
        with_dtype!(values.dtype(), T in floats => spread::<T>(self.0, values, grid, &mut outputs[0]))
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
    let [batch, channels, points] = output.around(1);
    let sizes = &image.sizes()[2..];
    let planes = image.slice::<T>();
    let grid = grid.slice::<T>();
    let plane_len = image.around(1)[2];
    // Rearranging the image pays only if there are channels to fill a vector, and most of it will be read.
    if channels < LANES - 1 || 2 * points < plane_len {
        return sample_groups::<T, 1>(sampler, planes.as_chunks().0, sizes, grid, output);
    }
    let groups = channels.div_ceil(LANES);
    let mut pixels = memory::zeroed::<T>(batch * groups * plane_len * LANES)?;
    parallel::rows(batch * groups, plane_len * LANES, &mut pixels[..], |ours, pixels| {
        for (index, group) in ours.enumerate() {
            let (item, first) = (group / groups, group % groups * LANES);
            let pixels = &mut pixels.as_chunks_mut::<LANES>().0[index * plane_len..][..plane_len];
            for lane in 0..LANES.min(channels - first) {
                let plane = &planes[(item * channels + first + lane) * plane_len..];
                pixels.iter_mut().zip(plane).for_each(|(pixel, &sample)| pixel[lane] = sample);
            }
        }
        Ok(())
    })?;
    sample_groups::<T, LANES>(sampler, pixels.as_chunks().0, sizes, grid, output)
}

/// Samples an image `[batch, groups, ..sizes]` whose pixels each hold a group of `WIDTH` channels.
fn sample_groups<T: Element + Float, const WIDTH: usize>(
    sampler: Sampler,
    pixels: &[[T; WIDTH]],
    sizes: &[i64],
    grid: &[T],
    output: &mut Output<'_>,
) -> Result<()> {
    let [batch, channels, points] = output.around(1);
    let plane_len = sizes.iter().product::<i64>() as usize;
    let spans = points.div_ceil(SPAN);
    let results = SharedPointer(output.slice_mut::<T>().as_mut_ptr());
    let groups = channels.div_ceil(WIDTH);
    parallel::ranges(batch * spans, SPAN.min(points) * 4 * (channels + 8), |tasks| {
        let blocks = (0..SPAN.min(points)).step_by(BLOCK).map(|_| Stencils::new(sampler, sizes));
        let mut blocks = blocks.collect::<Result<Vec<_>>>()?;
        for (item, start) in tasks.map(|task| (task / spans, task % spans * SPAN)) {
            let count = SPAN.min(points - start);
            let grid = &grid[(item * points + start) * sizes.len()..][..count * sizes.len()];
            blocks.iter_mut().zip(grid.chunks(BLOCK * sizes.len())).for_each(|(stencils, grid)| stencils.place(grid));
            for group in 0..groups {
                let pixels = &pixels[(item * groups + group) * plane_len..][..plane_len];
                for (stencils, first) in blocks.iter().zip((start..start + count).step_by(BLOCK)) {
                    let sums = stencils.read(pixels);
                    for lane in 0..WIDTH.min(channels - group * WIDTH) {
                        let at = (item * channels + group * WIDTH + lane) * points + first;
                        // SAFETY: this span of each plane of the output belongs to this task alone.
                        let run =
                            unsafe { std::slice::from_raw_parts_mut(results.get().add(at), BLOCK.min(points - first)) };
                        run.iter_mut().zip(&sums).for_each(|(result, sum)| *result = sum[lane]);
                    }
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
    let [batch, channels, points] = values.around(1);
    let sizes = &image.sizes()[2..];
    let plane_len = image.around(1)[2];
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
