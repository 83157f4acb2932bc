//! Max pooling whose windows begin at uneven, random steps.

use super::planes::{channel_plane, flat, sliding, with_plane};
use crate::ops::prelude::*;

/// Where each of `count` windows begins, if the last can begin at `last`: `[planes, count]`, from a draw for each plane.
fn starts(draws: &Tensor, count: i64, last: i64) -> Result<Tensor> {
    let is_last = ops::arange_with(count, DType::I64)?.eq_scalar(count - 1)?;
    let step = ops::scalar_tensor_with(last, draws.options())?.div_scalar((count - 1).max(1))?;
    let reached = ((ops::arange_with(count, draws.dtype())? + draws)? * &step)?.trunc()?;
    let starts = (reached - (draws * step)?.trunc())?.masked_fill(&is_last, last)?;
    let is_inside = starts.ge_scalar(0)?.logical_and(&starts.le_scalar(last)?)?;
    is_inside
        .require(|| error!(Argument, "a random sample moves a window out of the input: it must be from 0 to 1"))?;
    starts.to_dtype(DType::I64)
}

/// `draw_of` tells for each spatial axis which of a plane's random samples it takes.
fn pool(
    input: &Tensor,
    kernel_size: &[i64],
    output_size: &[i64],
    random_samples: &Tensor,
    draw_of: &[i64],
) -> Result<(Tensor, Tensor)> {
    let rank = draw_of.len();
    check::float(input, "input")?;
    check::same_dtype(input, random_samples)?;
    let image = channel_plane(input, rank)?;
    let counts = check::repeated(output_size, rank, "output_size")?;
    let positions = sliding(input, rank, kernel_size, &[1], &[0], &[1], false)?.counts();
    let fits = counts.iter().zip(&positions).all(|(count, positions)| (1..=*positions).contains(count));
    ensure!(fits, Shape, "{input:?} has no room for {counts:?} windows of {kernel_size:?}");

    let planes = &input.sizes()[..input.rank() - rank];
    let (batch, channels) = (if planes.len() == 2 { planes[0] } else { 1 }, planes[planes.len() - 1]);
    let suits = matches!(*random_samples.sizes(), [n, c, axes] if n >= batch && c == channels && axes == rank as i64);
    ensure!(suits, Shape, "the random samples {random_samples:?} must have the shape [{batch}, {channels}, {rank}]");
    let draws = random_samples.detach()?.narrow(0, 0, batch)?.flatten_with(0, 1)?.to_dtype(input.dtype().widened())?;

    // The indices within a plane of each window's first element, and of a window's elements from its first.
    let mut corners = ops::zeros_with(&[batch * channels, 1], DType::I64)?;
    let mut taps = ops::zeros_with(&[1], DType::I64)?;
    for axis in 0..rank {
        let starts = starts(&draws.narrow(1, draw_of[axis], 1)?, counts[axis], positions[axis] - 1)?;
        corners = starts.unsqueeze(1)?.add_with(&corners.unsqueeze(2)?, image[axis])?.flatten_with(1, 2)?;
        taps = ops::arange(image[axis] - positions[axis] + 1)?.add_with(&taps.unsqueeze(1)?, image[axis])?.flatten()?;
    }
    let windows = (corners.unsqueeze(1)? + taps.unsqueeze(1))?;
    let images = flat(input, rank)?.flatten_with(0, -2)?;
    let elements = images.gather(1, &windows.flatten_with(1, 2)?)?.view(windows.sizes())?;
    let (values, winners) = elements.max_dim(1)?;
    let sizes = with_plane(input, image, &counts)?;
    Ok((values.view(&sizes)?, (corners + taps.take(&winners))?.view(&sizes)?))
}

/// The largest elements of `output_size` windows over `[N, C, H, W]` or `[C, H, W]`, and their indices within their
/// channels. `random_samples` is `[N, C, 2]`, from 0 to 1, and shifts the windows along W and along H.
#[op(out, returns(values, indices))]
pub fn fractional_max_pool2d(
    input: &Tensor,
    kernel_size: &[i64],
    output_size: &[i64],
    random_samples: &Tensor,
) -> Result<(Tensor, Tensor)> {
    pool(input, kernel_size, output_size, random_samples, &[1, 0])
}

/// `fractional_max_pool2d` over `[N, C, D, H, W]` or `[C, D, H, W]`. The three samples go with D, H and W.
#[op(out, returns(values, indices))]
pub fn fractional_max_pool3d(
    input: &Tensor,
    kernel_size: &[i64],
    output_size: &[i64],
    random_samples: &Tensor,
) -> Result<(Tensor, Tensor)> {
    pool(input, kernel_size, output_size, random_samples, &[0, 1, 2])
}
