//! Average pooling.

use tenon_cpu::pool::{AveragePool, AveragePoolAdjoint, PixelMeans, PixelShares};

use super::planes::{over_pixels, pooled_as_pixels, sliding, with_plane};
use super::{Divisor, Regions, check_gradient};
use crate::ops::prelude::*;

/// The sum of each region of the last dimensions of `input`, over `divisor`.
pub(crate) fn average_pool(input: &Tensor, regions: Regions, divisor: Divisor) -> Result<Tensor> {
    let sizes = with_plane(input, &regions.image(), &regions.counts())?;
    let kernel = AveragePool { regions, divisor };
    let call = Call::named("avg_pool");
    let means = match pooled_as_pixels(input, &kernel.regions, &sizes)? {
        Some(pixels) => call.composed([input], || over_pixels(&PixelMeans(kernel.clone()), &[Some(&pixels)], &sizes)),
        None => call.primitive(&kernel, [input]).widened().output(&sizes, input.dtype()),
    };
    means?.gradient(Keep::NOTHING, move |b, _| share_out(b.grad, kernel.clone(), b.sizes(0)))
}

/// The gradient of the `input` of [`average_pool`].
pub(super) fn average_pool_backward(
    grad: &Tensor,
    input: &Tensor,
    regions: Regions,
    divisor: Divisor,
) -> Result<Tensor> {
    check_gradient(grad, &with_plane(input, &regions.image(), &regions.counts())?, input)?;
    share_out(grad, AveragePool { regions, divisor }, input.sizes())
}

fn share_out(means: &Tensor, pool: AveragePool, sizes: &[i64]) -> Result<Tensor> {
    let call = Call::named("avg_pool");
    let shares = match pooled_as_pixels(means, &pool.regions, sizes)? {
        Some(pixels) => call.composed([means], || over_pixels(&PixelShares(pool.clone()), &[Some(&pixels)], sizes)),
        None => call.primitive(&AveragePoolAdjoint(pool.clone()), [means]).widened().output(sizes, means.dtype()),
    };
    shares?.gradient(Keep::NOTHING, move |b, _| average_pool(b.grad, pool.regions.clone(), pool.divisor))
}

fn divisor(count_include_pad: bool, divisor_override: Option<i64>) -> Result<Divisor> {
    Ok(match divisor_override {
        Some(0) => bail!(Argument, "divisor_override must not be 0"),
        Some(divisor) => Divisor::Fixed(divisor),
        None if count_include_pad => Divisor::Padded,
        None => Divisor::Inside,
    })
}

/// The mean of each window over `input`, `[N, C, L]` or `[C, L]`, placed as in `max_pool1d`.
/// Padding counts as zeros if `count_include_pad` is set.
#[op]
pub fn avg_pool1d(
    input: &Tensor,
    kernel_size: &[i64],
    #[default([])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default(false)] ceil_mode: bool,
    #[default(true)] count_include_pad: bool,
) -> Result<Tensor> {
    let regions = sliding(input, 1, kernel_size, stride, padding, &[1], ceil_mode)?;
    average_pool(input, regions, divisor(count_include_pad, None)?)
}

/// The mean of each window over `input`, `[N, C, H, W]` or `[C, H, W]`, placed as in `max_pool2d`.
/// Padding counts as zeros if `count_include_pad` is set. `divisor_override` replaces the count.
#[op(out)]
pub fn avg_pool2d(
    input: &Tensor,
    kernel_size: &[i64],
    #[default([])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default(false)] ceil_mode: bool,
    #[default(true)] count_include_pad: bool,
    #[default(None)] divisor_override: Option<i64>,
) -> Result<Tensor> {
    let regions = sliding(input, 2, kernel_size, stride, padding, &[1], ceil_mode)?;
    average_pool(input, regions, divisor(count_include_pad, divisor_override)?)
}

/// The mean of each window over `input`, `[N, C, D, H, W]` or `[C, D, H, W]`, placed as in `max_pool3d`.
/// Padding counts as zeros if `count_include_pad` is set. `divisor_override` replaces the count.
#[op(out)]
pub fn avg_pool3d(
    input: &Tensor,
    kernel_size: &[i64],
    #[default([])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default(false)] ceil_mode: bool,
    #[default(true)] count_include_pad: bool,
    #[default(None)] divisor_override: Option<i64>,
) -> Result<Tensor> {
    let regions = sliding(input, 3, kernel_size, stride, padding, &[1], ceil_mode)?;
    let image = regions.image();
    let size = check::repeated(kernel_size, 3, "kernel_size")?;
    let fits = image.iter().zip(&size).all(|(extent, size)| size <= extent);
    ensure!(fits, Shape, "the kernel {size:?} is larger than the input {image:?}");
    average_pool(input, regions, divisor(count_include_pad, divisor_override)?)
}

/// The gradient of the input of `avg_pool2d`, from that of its result.
#[op]
pub fn avg_pool2d_backward(
    grad_output: &Tensor,
    input: &Tensor,
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: Option<i64>,
) -> Result<Tensor> {
    let regions = sliding(input, 2, kernel_size, stride, padding, &[1], ceil_mode)?;
    average_pool_backward(grad_output, input, regions, divisor(count_include_pad, divisor_override)?)
}
