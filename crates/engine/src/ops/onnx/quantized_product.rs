//! `MatMulInteger`, `ConvInteger`, `QLinearMatMul` and `QLinearConv`. Their sums are exact in i32, and wrap.

use super::quantize::quantized;
use super::{AutoPad, onnx_conv_with};
use crate::ops::prelude::*;

fn check_bytes(tensor: &Tensor, name: &str) -> Result<()> {
    ensure!(matches!(tensor.dtype(), DType::U8 | DType::I8), DType, "{name} must be u8 or i8, but is {tensor:?}");
    Ok(())
}

/// A scale or a zero point broadcast like `target`, along whose dimension `dim` a vector runs; `dim` is negative.
/// With no `dim` there must be a single value.
fn spread(parameter: &Tensor, dim: Option<i64>, target: &Tensor) -> Result<Tensor> {
    if parameter.numel() == 1 {
        return parameter.reshape(&[]);
    }
    let Some(dim) = dim else { bail!(Shape, "{parameter:?} must be one scale or zero point for all of {target:?}") };
    let mut sizes = Dims::from_slice(parameter.sizes());
    if parameter.rank() == 1 {
        sizes.resize(dim.unsigned_abs() as usize, 1);
    }
    Layout::contiguous(&sizes)?.broadcast_to(target.sizes())?;
    parameter.reshape(&sizes)
}

/// `values - zero_point` in i32.
fn centred(values: &Tensor, zero_point: Option<&Tensor>, dim: Option<i64>, name: &str) -> Result<Tensor> {
    check_bytes(values, name)?;
    let wide = values.to_dtype(DType::I32)?;
    let Some(zero_point) = zero_point else { return Ok(wide) };
    check::same_dtype(values, zero_point)?;
    wide - spread(zero_point, dim, values)
}

/// Quantizes `sums` of products of two operands, each with its scale and the dimension that a vector of them runs along.
fn requantized(
    sums: &Tensor,
    operands: [(&Tensor, Option<i64>); 2],
    y_scale: &Tensor,
    y_zero_point: &Tensor,
) -> Result<Tensor> {
    check_bytes(y_zero_point, "y_zero_point")?;
    let [a, b, y] = [operands[0], operands[1], (y_scale, None)].map(|(scale, dim)| {
        check::float(scale, "a scale")?;
        spread(&scale.detach()?, dim, sums)?.to_dtype(scale.dtype().widened())
    });
    let steps = (sums.to_dtype(DType::F64)? * (a? * b / y?))?;
    quantized(&steps, Some(&spread(y_zero_point, None, sums)?), y_zero_point.dtype())
}

/// ONNX's `MatMulInteger`: `(a - a_zero_point) × (b - b_zero_point)` for u8 or i8 operands, exactly, in i32. A vector
/// of zero points has one for each row of `a`, or for each column of `b`.
#[op]
pub fn onnx_matmul_integer(
    a: &Tensor,
    b: &Tensor,
    #[default(None)] a_zero_point: Option<&Tensor>,
    #[default(None)] b_zero_point: Option<&Tensor>,
) -> Result<Tensor> {
    centred(a, a_zero_point, Some(-2), "a")?.matmul(&centred(b, b_zero_point, Some(-1), "b")?)
}

/// ONNX's `QLinearMatMul`: `onnx_matmul_integer` times `a_scale × b_scale / y_scale`, rounded to even, moved by
/// `y_zero_point` and saturated in its dtype.
#[op]
pub fn onnx_qlinear_matmul(
    a: &Tensor,
    a_scale: &Tensor,
    a_zero_point: &Tensor,
    b: &Tensor,
    b_scale: &Tensor,
    b_zero_point: &Tensor,
    y_scale: &Tensor,
    y_zero_point: &Tensor,
) -> Result<Tensor> {
    let sums = onnx_matmul_integer_with(a, b, Some(a_zero_point), Some(b_zero_point))?;
    requantized(&sums, [(a_scale, Some(-2)), (b_scale, Some(-1))], y_scale, y_zero_point)
}

/// The operands of a convolution in i32. Padding then stands for the input's zero point.
fn centred_image_and_filters(
    x: &Tensor,
    x_zero_point: Option<&Tensor>,
    w: &Tensor,
    w_zero_point: Option<&Tensor>,
) -> Result<(Tensor, Tensor)> {
    Ok((centred(x, x_zero_point, None, "x")?, centred(w, w_zero_point, Some(-(w.rank() as i64)), "w")?))
}

/// ONNX's `ConvInteger`: `onnx_conv` of `x - x_zero_point` with `w - w_zero_point` for u8 or i8 operands, exactly, in
/// i32. `w_zero_point` may have a value for each output channel.
#[op]
pub fn onnx_conv_integer(
    x: &Tensor,
    w: &Tensor,
    #[default(None)] x_zero_point: Option<&Tensor>,
    #[default(None)] w_zero_point: Option<&Tensor>,
    #[default(AutoPad::NotSet)] auto_pad: AutoPad,
    #[default(None)] dilations: Option<&[i64]>,
    #[default(1)] group: i64,
    #[default(None)] kernel_shape: Option<&[i64]>,
    #[default(None)] pads: Option<&[i64]>,
    #[default(None)] strides: Option<&[i64]>,
) -> Result<Tensor> {
    let (x, w) = centred_image_and_filters(x, x_zero_point, w, w_zero_point)?;
    onnx_conv_with(&x, &w, None, auto_pad, dilations, group, kernel_shape, pads, strides)
}

/// ONNX's `QLinearConv`: `onnx_conv_integer` plus the i32 bias `b`, times `x_scale × w_scale / y_scale`, rounded to even,
/// moved by `y_zero_point` and saturated in its dtype. `w_scale` may have a value for each output channel.
#[op]
pub fn onnx_qlinear_conv(
    x: &Tensor,
    x_scale: &Tensor,
    x_zero_point: &Tensor,
    w: &Tensor,
    w_scale: &Tensor,
    w_zero_point: &Tensor,
    y_scale: &Tensor,
    y_zero_point: &Tensor,
    #[default(None)] b: Option<&Tensor>,
    #[default(AutoPad::NotSet)] auto_pad: AutoPad,
    #[default(None)] dilations: Option<&[i64]>,
    #[default(1)] group: i64,
    #[default(None)] kernel_shape: Option<&[i64]>,
    #[default(None)] pads: Option<&[i64]>,
    #[default(None)] strides: Option<&[i64]>,
) -> Result<Tensor> {
    let (x, w) = centred_image_and_filters(x, Some(x_zero_point), w, Some(w_zero_point))?;
    let sums = onnx_conv_with(&x, &w, b, auto_pad, dilations, group, kernel_shape, pads, strides)?;
    requantized(&sums, [(x_scale, None), (w_scale, Some(1 - sums.rank() as i64))], y_scale, y_zero_point)
}
