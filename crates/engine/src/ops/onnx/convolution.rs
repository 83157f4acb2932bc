//! `Conv`, `ConvTranspose` and `Col2Im`.

use super::operand::integers;
use super::window::{AutoPad, Sliding, attribute, spatial_sizes};
use crate::ops::conv::{convolve, convolve_transposed, from_columns};
use crate::ops::prelude::*;

/// The spatial sizes of `w`, which a `kernel_shape` may only repeat.
fn kernel_of<'a>(w: &'a Tensor, kernel_shape: Option<&[i64]>) -> Result<&'a [i64]> {
    ensure!((3..=5).contains(&w.rank()), Shape, "w must have rank 3, 4 or 5, but is {w:?}");
    let kernel = &w.sizes()[2..];
    let stated = kernel_shape.unwrap_or_default();
    ensure!(stated.is_empty() || stated == kernel, Shape, "kernel_shape {stated:?} does not fit w, which is {w:?}");
    Ok(kernel)
}

/// ONNX's `Conv` of `[N, C, ..]` with `[M, C / group, ..]`, over one to three dimensions. `pads` holds the padding
/// before each dimension, and then that after each.
#[op]
pub fn onnx_conv(
    x: &Tensor,
    w: &Tensor,
    #[default(None)] b: Option<&Tensor>,
    #[default(AutoPad::NotSet)] auto_pad: AutoPad,
    #[default(None)] dilations: Option<&[i64]>,
    #[default(1)] group: i64,
    #[default(None)] kernel_shape: Option<&[i64]>,
    #[default(None)] pads: Option<&[i64]>,
    #[default(None)] strides: Option<&[i64]>,
) -> Result<Tensor> {
    let kernel = kernel_of(w, kernel_shape)?;
    let window = Sliding { auto_pad, dilations, pads, strides }.over(kernel, spatial_sizes(x, kernel)?)?;
    convolve(x, w, b, &window, group)
}

/// ONNX's `ConvTranspose` of `[N, C, ..]` with `[C, M / group, ..]`. `output_shape` sets the result's spatial sizes,
/// and then `pads` is ignored.
#[op]
pub fn onnx_conv_transpose(
    x: &Tensor,
    w: &Tensor,
    #[default(None)] b: Option<&Tensor>,
    #[default(AutoPad::NotSet)] auto_pad: AutoPad,
    #[default(None)] dilations: Option<&[i64]>,
    #[default(1)] group: i64,
    #[default(None)] kernel_shape: Option<&[i64]>,
    #[default(None)] output_padding: Option<&[i64]>,
    #[default(None)] output_shape: Option<&[i64]>,
    #[default(None)] pads: Option<&[i64]>,
    #[default(None)] strides: Option<&[i64]>,
) -> Result<Tensor> {
    let kernel = kernel_of(w, kernel_shape)?;
    let sliding = Sliding { auto_pad, dilations, pads, strides };
    let extra = attribute(output_padding, kernel.len(), 0, "output_padding")?;
    convolve_transposed(x, w, b, group, |positions| sliding.onto(kernel, positions, &extra, output_shape))
}

/// ONNX's `Col2Im`: sums the columns of `[N, C × block elements, blocks]` into images of `image_shape`, which has one
/// to three dimensions.
#[op]
pub fn onnx_col2im(
    input: &Tensor,
    image_shape: &Tensor,
    block_shape: &Tensor,
    #[default(None)] dilations: Option<&[i64]>,
    #[default(None)] pads: Option<&[i64]>,
    #[default(None)] strides: Option<&[i64]>,
) -> Result<Tensor> {
    check::rank(input, 3, "input")?;
    let window = Sliding { auto_pad: AutoPad::NotSet, dilations, pads, strides }
        .explicit(&integers(block_shape, "block_shape")?)?;
    from_columns(input, window.over(&integers(image_shape, "image_shape")?)?)
}
