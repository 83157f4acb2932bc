//! Max pooling and unpooling.

use tenon_cpu::pixels::PixelMaxPool;
use tenon_cpu::pool::{MaxPool, MaxPoolAdjoint, PixelMaxima};

use super::planes::{channels_last, flat, over_pixels, plane, pooled_as_pixels, sliding, with_plane};
use super::{Regions, Window, check_gradient};
use crate::ops::prelude::*;

/// The largest element of each region of the last dimensions of `input`, and its row-major index among them.
/// A region that lies wholly in the padding gives the lowest value of the dtype, and the index -1.
pub(crate) fn max_pool(input: &Tensor, regions: Regions) -> Result<(Tensor, Tensor)> {
    let sizes = with_plane(input, &regions.image(), &regions.counts())?;
    let rank = regions.counts().len();
    let call = Call::named("max_pool");
    let found = match pooled_as_pixels(input, &regions, &sizes)? {
        Some(pixels) => call.composed([input], || maxima_of_pixels(&pixels, regions, &channels_last(&sizes))),
        None => {
            let shapes = [(&sizes[..], input.dtype()), (&sizes, DType::I64)];
            call.primitive(&MaxPool(regions), [input]).widened().outputs(shapes)
        }
    };
    found?.gradient(Keep::output(1), move |b, _| to_the_largest(b.grad, &b.output(1)?, b.sizes(0), rank))
}

fn maxima_of_pixels(pixels: &Tensor, regions: Regions, sizes: &[i64]) -> Result<(Tensor, Tensor)> {
    let kernel = PixelMaxima(regions);
    let found = Call::named("over_pixels").primitive(&kernel, [pixels]);
    let (values, indices): (Tensor, Tensor) =
        found.outputs([(sizes, DType::F32), (sizes, DType::I64)])?.no_gradient()?;
    Ok((values.movedim(-1, 1)?, indices.movedim(-1, 1)?))
}

/// [`max_pool`] without the indices.
pub(crate) fn max_pool_values(input: &Tensor, regions: Regions) -> Result<Tensor> {
    if input.requires_grad() && crate::context::is_grad_enabled() {
        return Ok(max_pool(input, regions)?.0);
    }
    if let Some(pooled) = ops::onnx::bytes::max_pool(input, &regions)? {
        return Ok(pooled);
    }
    let sizes = with_plane(input, &regions.image(), &regions.counts())?;
    if let Some(pixels) = pooled_as_pixels(input, &regions, &sizes)? {
        return match regions {
            Regions::Sliding(sweep) if sweep.rank() == 2 => over_pixels(&PixelMaxPool(sweep), &[Some(&pixels)], &sizes),
            _ => Ok(max_pool(input, regions)?.0),
        };
    }
    let kernel = MaxPool(regions);
    Call::named("max_pool").primitive(&kernel, [input]).widened().output(&sizes, input.dtype())?.no_gradient()
}

/// Zeros of the shape `sizes`, with each of `values` added where `indices` points in the last `rank` dimensions.
fn to_the_largest(values: &Tensor, indices: &Tensor, sizes: &[i64], rank: usize) -> Result<Tensor> {
    let kernel = MaxPoolAdjoint { planes: sizes[..sizes.len() - rank].iter().product::<i64>() as usize };
    let primitive = Call::named("max_pool").primitive(&kernel, [values, indices]).widened();
    primitive.output(sizes, values.dtype())?.gradient(Keep::input(1), move |b, _| {
        let indices = flat(&b.input(1)?, rank)?;
        let nowhere = indices.lt_scalar(0)?;
        let gathered = flat(b.grad, rank)?.gather(-1, &indices.masked_fill(&nowhere, 0)?)?;
        gathered.masked_fill(&nowhere, 0)?.reshape(b.sizes(0))
    })
}

fn check_indices(indices: &Tensor, sizes: &[i64]) -> Result<()> {
    ensure!(indices.dtype() == DType::I64, DType, "the indices must be i64, but are {indices:?}");
    ensure!(indices.sizes() == sizes, Shape, "the indices {indices:?} must have the shape {sizes:?}");
    Ok(())
}

/// Planes of zeros of `output_size`, with each element of `input` at the index in its plane that `indices` gives.
fn unpool(input: &Tensor, indices: &Tensor, output_size: &[i64], rank: usize) -> Result<Tensor> {
    check::float(input, "the input")?;
    check_indices(indices, input.sizes())?;
    let sizes = with_plane(input, plane(input, rank)?, &check::repeated(output_size, rank, "output_size")?)?;
    ensure!(input.sizes()[1] > 0, Shape, "only the batch of {input:?} may be empty");
    let zeros = ops::zeros_with(&sizes, input.dtype())?;
    flat(&zeros, rank)?.scatter(-1, &flat(indices, rank)?, &flat(input, rank)?)?.view(&sizes)
}

/// The largest element in each window over `input`, `[N, C, L]` or `[C, L]`. An empty `stride` means
/// `kernel_size`. With `ceil_mode` a last window may overhang the padding, if it begins before the input ends.
#[op]
pub fn max_pool1d(
    input: &Tensor,
    kernel_size: &[i64],
    #[default([])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default([1])] dilation: &[i64],
    #[default(false)] ceil_mode: bool,
) -> Result<Tensor> {
    max_pool_values(input, sliding(input, 1, kernel_size, stride, padding, dilation, ceil_mode)?)
}

/// `max_pool1d`, and the row-major index of each result within its channel: the last NaN, or the first of equals.
#[op(returns(values, indices))]
pub fn max_pool1d_with_indices(
    input: &Tensor,
    kernel_size: &[i64],
    #[default([])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default([1])] dilation: &[i64],
    #[default(false)] ceil_mode: bool,
) -> Result<(Tensor, Tensor)> {
    max_pool(input, sliding(input, 1, kernel_size, stride, padding, dilation, ceil_mode)?)
}

/// The largest element in each window over `input`, `[N, C, H, W]` or `[C, H, W]`. An empty `stride` means
/// `kernel_size`. With `ceil_mode` a last window may overhang the padding, if it begins before the input ends.
#[op]
pub fn max_pool2d(
    input: &Tensor,
    kernel_size: &[i64],
    #[default([])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default([1])] dilation: &[i64],
    #[default(false)] ceil_mode: bool,
) -> Result<Tensor> {
    max_pool_values(input, sliding(input, 2, kernel_size, stride, padding, dilation, ceil_mode)?)
}

/// `max_pool2d`, and the row-major index of each result within its channel: the last NaN, or the first of equals.
#[op(out, returns(values, indices))]
pub fn max_pool2d_with_indices(
    input: &Tensor,
    kernel_size: &[i64],
    #[default([])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default([1])] dilation: &[i64],
    #[default(false)] ceil_mode: bool,
) -> Result<(Tensor, Tensor)> {
    max_pool(input, sliding(input, 2, kernel_size, stride, padding, dilation, ceil_mode)?)
}

/// The largest element in each window over `input`, `[N, C, D, H, W]` or `[C, D, H, W]`. An empty `stride` means
/// `kernel_size`. With `ceil_mode` a last window may overhang the padding, if it begins before the input ends.
#[op]
pub fn max_pool3d(
    input: &Tensor,
    kernel_size: &[i64],
    #[default([])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default([1])] dilation: &[i64],
    #[default(false)] ceil_mode: bool,
) -> Result<Tensor> {
    max_pool_values(input, sliding(input, 3, kernel_size, stride, padding, dilation, ceil_mode)?)
}

/// `max_pool3d`, and the row-major index of each result within its channel: the last NaN, or the first of equals.
#[op(out, returns(values, indices))]
pub fn max_pool3d_with_indices(
    input: &Tensor,
    kernel_size: &[i64],
    #[default([])] stride: &[i64],
    #[default([0])] padding: &[i64],
    #[default([1])] dilation: &[i64],
    #[default(false)] ceil_mode: bool,
) -> Result<(Tensor, Tensor)> {
    max_pool(input, sliding(input, 3, kernel_size, stride, padding, dilation, ceil_mode)?)
}

/// The gradient of the input of `max_pool2d_with_indices`, from its `indices` and the gradient of its values.
#[op]
pub fn max_pool2d_with_indices_backward(
    grad_output: &Tensor,
    input: &Tensor,
    kernel_size: &[i64],
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    ceil_mode: bool,
    indices: &Tensor,
) -> Result<Tensor> {
    let regions = sliding(input, 2, kernel_size, stride, padding, dilation, ceil_mode)?;
    check_gradient(grad_output, &with_plane(input, &regions.image(), &regions.counts())?, input)?;
    check_indices(indices, grad_output.sizes())?;
    to_the_largest(grad_output, indices, input.sizes(), 2)
}

/// Puts each element of `input` back where `max_pool2d_with_indices` found it, in channels of `output_size` that are
/// otherwise zero.
#[op(out)]
pub fn max_unpool2d(input: &Tensor, indices: &Tensor, output_size: &[i64]) -> Result<Tensor> {
    unpool(input, indices, output_size, 2)
}

/// Puts each element of `input` back where `max_pool3d_with_indices` found it, in channels of `output_size` that are
/// otherwise zero. `stride` and `padding` are only checked.
#[op(out)]
pub fn max_unpool3d(
    input: &Tensor,
    indices: &Tensor,
    output_size: &[i64],
    stride: &[i64],
    padding: &[i64],
) -> Result<Tensor> {
    Window::new(&[1; 3], stride, &[1], padding, padding)?;
    unpool(input, indices, output_size, 3)
}
