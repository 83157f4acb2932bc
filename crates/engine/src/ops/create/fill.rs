//! Tensors that hold one value, or none yet.

use crate::dispatch::{converted, write};
use crate::ops::prelude::*;

/// A tensor whose elements are unspecified.
#[op(name = "empty.memory_format", out)]
pub fn empty(size: &[i64], options: Options, #[default(None)] memory_format: Option<MemoryFormat>) -> Result<Tensor> {
    let layout = memory_format.unwrap_or(MemoryFormat::Contiguous).layout(size)?;
    options.finish(Tensor::allocate(layout, options.dtype.unwrap_or(DType::F32), options.device)?)
}

/// A tensor like `input` whose elements are unspecified.
#[op]
pub fn empty_like(
    input: &Tensor,
    options: Options,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    let layout = MemoryFormat::layout_like(memory_format, input)?;
    options.finish(Tensor::allocate(layout, options.dtype.unwrap_or(input.dtype()), options.device)?)
}

fn constant(layout: Layout, value: Scalar, dtype: DType, options: Options) -> Result<Tensor> {
    options.finish(converted(&Tensor::number(value.check_fits(dtype)?)?, layout, dtype)?)
}

/// A tensor filled with `fill_value`. Its dtype is by default bool, i64, f32 or c64, as the value suggests.
#[op(out)]
pub fn full(size: &[i64], fill_value: Scalar, options: Options) -> Result<Tensor> {
    let dtype = options.dtype.map_or_else(|| common_dtype(&[&Tensor::number(fill_value)?]), Ok)?;
    constant(Layout::contiguous(size)?, fill_value, dtype, options)
}

/// A tensor like `input`, filled with `fill_value`.
#[op]
pub fn full_like(
    input: &Tensor,
    fill_value: Scalar,
    options: Options,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    let layout = MemoryFormat::layout_like(memory_format, input)?;
    constant(layout, fill_value, options.dtype.unwrap_or(input.dtype()), options)
}

/// A tensor of zeros.
#[op(out)]
pub fn zeros(size: &[i64], options: Options) -> Result<Tensor> {
    full_with(size, 0.0, options)
}

/// Zeros in a tensor like `input`.
#[op]
pub fn zeros_like(
    input: &Tensor,
    options: Options,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    full_like_with(input, 0, options, memory_format)
}

/// A tensor of ones.
#[op(out)]
pub fn ones(size: &[i64], options: Options) -> Result<Tensor> {
    full_with(size, 1.0, options)
}

/// Ones in a tensor like `input`.
#[op]
pub fn ones_like(
    input: &Tensor,
    options: Options,
    #[default(None)] memory_format: Option<MemoryFormat>,
) -> Result<Tensor> {
    full_like_with(input, 1, options, memory_format)
}

/// A tensor of rank 0 that holds `value`; f32 by default.
#[op]
pub fn scalar_tensor(value: Scalar, options: Options) -> Result<Tensor> {
    constant(Layout::contiguous(&[])?, value, options.dtype.unwrap_or(DType::F32), options)
}

/// Sets every element to `value`.
#[op(name = "fill_.Scalar")]
pub fn fill_(input: &Tensor, value: Scalar) -> Result<()> {
    write("fill_", input, &Tensor::number(value.check_fits(input.dtype())?)?)
}

/// Sets every element to zero.
#[op]
pub fn zero_(input: &Tensor) -> Result<()> {
    input.fill_(0)
}
