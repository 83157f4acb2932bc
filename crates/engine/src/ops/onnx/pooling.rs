//! `AveragePool`, `LpPool`, `MaxPool` and `MaxUnpool`.

use super::operand::{in_wide_float, integers};
use super::window::{AutoPad, Sliding, attribute, spatial_sizes};
use crate::ops::conv::{Divisor, Regions, Window, average_pool, max_pool};
use crate::ops::prelude::*;

pub(super) fn regions(x: &Tensor, kernel: &[i64], sliding: Sliding, ceil_mode: i64) -> Result<Regions> {
    let image = spatial_sizes(x, kernel)?;
    ensure!(!image.contains(&0), Shape, "a spatial dimension of {x:?} is empty");
    // Automatic padding comes with its own rule for the output's sizes.
    let overhangs = ceil_mode != 0 && sliding.auto_pad == AutoPad::NotSet;
    sliding.over(kernel, image)?.with_ceil_mode(overhangs).over(image).map(Regions::Sliding)
}

/// ONNX's `AveragePool` of `[N, C, ..]` over one to three dimensions. `pads` holds the padding before each dimension,
/// and then that after each. Strides are 1 by default. With `count_include_pad` the divisor is always the kernel's
/// size, even where `ceil_mode` lets a window overhang the padding.
#[op]
pub fn onnx_average_pool(
    x: &Tensor,
    kernel_shape: &[i64],
    #[default(AutoPad::NotSet)] auto_pad: AutoPad,
    #[default(0)] ceil_mode: i64,
    #[default(0)] count_include_pad: i64,
    #[default(None)] dilations: Option<&[i64]>,
    #[default(None)] pads: Option<&[i64]>,
    #[default(None)] strides: Option<&[i64]>,
) -> Result<Tensor> {
    check::float(x, "x")?;
    let regions = regions(x, kernel_shape, Sliding { auto_pad, dilations, pads, strides }, ceil_mode)?;
    let divisor = if count_include_pad == 0 { Divisor::Inside } else { Divisor::Fixed(kernel_shape.iter().product()) };
    average_pool(x, regions, divisor)
}

/// ONNX's `LpPool`: the `p`-norm of each window, placed as in `onnx_average_pool`.
#[op]
pub fn onnx_lp_pool(
    x: &Tensor,
    kernel_shape: &[i64],
    #[default(AutoPad::NotSet)] auto_pad: AutoPad,
    #[default(0)] ceil_mode: i64,
    #[default(None)] dilations: Option<&[i64]>,
    #[default(2)] p: i64,
    #[default(None)] pads: Option<&[i64]>,
    #[default(None)] strides: Option<&[i64]>,
) -> Result<Tensor> {
    ensure!(p >= 1, Argument, "p must be at least 1, not {p}");
    let regions = regions(x, kernel_shape, Sliding { auto_pad, dilations, pads, strides }, ceil_mode)?;
    in_wide_float(x, |x| {
        let sums = average_pool(&x.abs()?.pow_scalar(p)?, regions, Divisor::Fixed(1))?;
        // A root is infinitely steep at zero, where a norm's gradient is taken to be zero.
        let is_zero = sums.eq_scalar(0)?;
        sums.masked_fill(&is_zero, 1)?.pow_scalar(1.0 / p as f64)?.masked_fill(&is_zero, 0)
    })
}

/// Row-major `indices` into a plane of `sizes`, as column-major ones.
fn column_major(indices: &Tensor, sizes: &[i64]) -> Result<Tensor> {
    let mut rest = indices.clone();
    let mut result = ops::zeros_like(indices)?;
    for &size in sizes.iter().rev() {
        result = ((result * size)? + rest.remainder_scalar(size))?;
        rest = rest.floor_divide_scalar(size)?;
    }
    Ok(result)
}

/// ONNX's `MaxPool`, with windows placed as in `onnx_average_pool`. The indices count through the whole of `x`, and
/// with `storage_order` 1 column-major within each channel. A window that holds only padding has the index -1.
#[op(returns(y, indices))]
pub fn onnx_max_pool(
    x: &Tensor,
    kernel_shape: &[i64],
    #[default(AutoPad::NotSet)] auto_pad: AutoPad,
    #[default(0)] ceil_mode: i64,
    #[default(None)] dilations: Option<&[i64]>,
    #[default(None)] pads: Option<&[i64]>,
    #[default(0)] storage_order: i64,
    #[default(None)] strides: Option<&[i64]>,
) -> Result<(Tensor, Tensor)> {
    ensure!(matches!(storage_order, 0 | 1), Argument, "storage_order must be 0 or 1, not {storage_order}");
    let (y, found) = max_pool(x, regions(x, kernel_shape, Sliding { auto_pad, dilations, pads, strides }, ceil_mode)?)?;
    let (planes, image) = x.sizes().split_at(2);
    let in_plane = if storage_order == 0 { found.clone() } else { column_major(&found, image)? };
    let mut shape = Dims::from_elem(1, x.rank());
    shape[..2].copy_from_slice(planes);
    let starts =
        (ops::arange_with(planes[0] * planes[1], DType::I64)? * image.iter().product::<i64>())?.view(&shape)?;
    Ok((y, (in_plane + starts)?.masked_fill(&found.lt_scalar(0)?, -1)?))
}

/// ONNX's `MaxUnpool`: zeros, with each element of `x` at its index in `i`, which counts through the whole result.
/// The result has `output_shape`, or else the smallest shape that would pool to that of `x`.
#[op]
pub fn onnx_max_unpool(
    x: &Tensor,
    i: &Tensor,
    kernel_shape: &[i64],
    #[default(None)] output_shape: Option<&Tensor>,
    #[default(None)] pads: Option<&[i64]>,
    #[default(None)] strides: Option<&[i64]>,
) -> Result<Tensor> {
    ensure!(i.dtype() == DType::I64, DType, "the indices must be i64, but are {i:?}");
    ensure!(i.sizes() == x.sizes(), Shape, "the indices {i:?} must have the shape of {x:?}");
    let positions = spatial_sizes(x, kernel_shape)?;
    let rank = kernel_shape.len();
    let (pads, strides) = (attribute(pads, 2 * rank, 0, "pads")?, attribute(strides, rank, 1, "strides")?);
    // A window for each axis, since there may be more axes than one window has.
    let window = |axis| Window::new(&[kernel_shape[axis]], &[strides[axis]], &[1], &[pads[axis]], &[pads[rank + axis]]);
    let windows = (0..rank).map(window).collect::<Result<Vec<_>>>()?;
    let shape = match output_shape {
        Some(shape) => integers(shape, "output_shape")?,
        None => {
            let image =
                windows.iter().zip(positions).map(|(window, &count)| Ok(window.onto(&[count], &[0])?.image()[0]));
            x.sizes()[..2].iter().copied().map(Ok).chain(image).collect::<Result<_>>()?
        }
    };
    ensure!(shape.len() == x.rank(), Shape, "output_shape {shape:?} must have the rank of {x:?}");
    ops::zeros_with(&[checked_numel(&shape)?], x.options())?.scatter(0, &i.flatten()?, &x.flatten()?)?.view(&shape)
}
