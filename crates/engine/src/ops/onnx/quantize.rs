//! `QuantizeLinear`, `DequantizeLinear` and `DynamicQuantizeLinear`.

use super::bytes;
use super::operand::saturate;
use crate::ops::prelude::*;

/// The dtypes that can be quantized to, with ONNX's numbers for them.
const QUANTIZED: [(i64, DType); 4] = [(2, DType::U8), (3, DType::I8), (4, DType::U16), (5, DType::I16)];

/// Rounds `steps` to even, moves them by `zero_point` and saturates them.
pub(super) fn quantized(steps: &Tensor, zero_point: Option<&Tensor>, dtype: DType) -> Result<Tensor> {
    let whole = steps.detach()?.round()?.to_dtype(steps.dtype().widened())?;
    saturate(&zero_point.map_or(Ok(whole.clone()), |zero_point| whole + zero_point)?, dtype)
}

/// Which elements share a scale and a zero point.
struct Granularity<'a> {
    x: &'a Tensor,
    axis: i64,
    block_size: i64,
}

impl Granularity<'_> {
    fn new(x: &Tensor, axis: i64, block_size: i64) -> Result<Granularity<'_>> {
        ensure!(block_size >= 0, Argument, "block_size {block_size} is negative");
        Ok(Granularity { x, axis, block_size })
    }

    /// A scale or a zero point, shaped to broadcast over `x`.
    fn spread(&self, parameter: &Tensor, name: &str) -> Result<Tensor> {
        let Granularity { x, block_size, .. } = *self;
        if parameter.numel() == 1 && parameter.rank() <= 1 {
            return parameter.reshape(&[]);
        }
        let axis = check::position(self.axis, x.rank(), "axis")?;
        let length = x.sizes()[axis];
        if block_size == 0 {
            ensure!(parameter.sizes() == [length], Shape, "{name} needs 1 or {length} values, but is {parameter:?}");
            return parameter.reshape(&[&[length], &vec![1; x.rank() - axis - 1][..]].concat());
        }
        let mut sizes = Dims::from_slice(x.sizes());
        sizes[axis] = (length as u64).div_ceil(block_size as u64) as i64;
        ensure!(
            parameter.sizes() == &*sizes,
            Shape,
            "{name} for blocks of {block_size} must have the shape {sizes:?}, but is {parameter:?}"
        );
        parameter.index_select(axis as i64, &ops::arange_with(length, DType::I64)?.floor_divide_scalar(block_size)?)
    }
}

/// ONNX's `QuantizeLinear`: `round(x / y_scale) + y_zero_point`, saturated. There is one scale, one for each slice along
/// `axis`, or one for each block of `block_size` along it. The result has the zero point's dtype or `output_dtype`: 2
/// (u8, the default), 3 (i8), 4 (u16) or 5 (i16). `saturate` concerns only 8-bit floats, which Tenon lacks.
#[op]
pub fn onnx_quantize_linear(
    x: &Tensor,
    y_scale: &Tensor,
    #[default(None)] y_zero_point: Option<&Tensor>,
    #[default(1)] axis: i64,
    #[default(0)] block_size: i64,
    #[default(0)] output_dtype: i64,
    #[default(1)] saturate: i64,
) -> Result<Tensor> {
    let _ = saturate;
    ensure!(x.dtype().is_float() || x.dtype() == DType::I32, DType, "x must be a float or i32 tensor, but is {x:?}");
    ensure!(y_scale.dtype().is_float() || y_scale.dtype() == x.dtype(), DType, "{y_scale:?} cannot scale {x:?}");
    let own = y_zero_point.map(Tensor::dtype);
    let is_wanted =
        |&(number, dtype): &(i64, DType)| [0, number].contains(&output_dtype) && own.is_none_or(|own| own == dtype);
    let Some((_, dtype)) = QUANTIZED.into_iter().find(is_wanted) else {
        bail!(
            DType,
            "output_dtype {output_dtype} and the zero point {y_zero_point:?} must agree on u8, i8, u16 or i16"
        );
    };
    let granularity = Granularity::new(x, axis, block_size)?;
    if let Some(quantized) = bytes::quantize(&x.detach()?, y_scale, y_zero_point, dtype)? {
        return Ok(quantized);
    }
    let zero_point = y_zero_point.map(|zero_point| granularity.spread(zero_point, "y_zero_point")).transpose()?;
    let x = if x.dtype() == DType::I32 { x.to_dtype(DType::F64)? } else { x.detach()? };
    quantized(&(x / granularity.spread(y_scale, "y_scale"))?, zero_point.as_ref(), dtype)
}

/// ONNX's `DequantizeLinear`: `(x - x_zero_point) × x_scale` in the scale's dtype, with the granularity of
/// `onnx_quantize_linear`.
#[op]
pub fn onnx_dequantize_linear(
    x: &Tensor,
    x_scale: &Tensor,
    #[default(None)] x_zero_point: Option<&Tensor>,
    #[default(1)] axis: i64,
    #[default(0)] block_size: i64,
) -> Result<Tensor> {
    ensure!(x.dtype().is_integer(), DType, "x must be an integer tensor, but is {x:?}");
    check::float(x_scale, "x_scale")?;
    let granularity = Granularity::new(x, axis, block_size)?;
    if let Some(reals) = bytes::dequantize(x, x_scale, x_zero_point)? {
        return Ok(reals);
    }
    let mut steps = x.to_dtype(x_scale.dtype().widened())?;
    if let Some(zero_point) = x_zero_point {
        check::same_dtype(x, zero_point)?;
        steps = (steps - granularity.spread(zero_point, "x_zero_point"))?;
    }
    (steps * granularity.spread(x_scale, "x_scale"))?.to_dtype(x_scale.dtype())
}

/// ONNX's `DynamicQuantizeLinear`: `x` as u8, with the f32 scale and the zero point that fit its range and zero into
/// 0 to 255. If `x` holds only zeros the scale is 1.
#[op(returns(y, y_scale, y_zero_point))]
pub fn onnx_dynamic_quantize_linear(x: &Tensor) -> Result<(Tensor, Tensor, Tensor)> {
    check::float(x, "x")?;
    let x = x.detach()?.to_dtype(DType::F32)?;
    if let Some(results) = bytes::quantize_dynamically(&x)? {
        return Ok(results);
    }
    let least = x.amin()?.clamp_max(0)?;
    let most = x.amax()?.clamp_min(0)?;
    let scale = ((&most - &least)? / 255)?.masked_fill(&most.eq(&least)?, 1)?;
    let zero_point = quantized(&(-least / &scale)?, None, DType::U8)?;
    Ok((quantized(&(x / &scale)?, Some(&zero_point), DType::U8)?, scale, zero_point))
}
