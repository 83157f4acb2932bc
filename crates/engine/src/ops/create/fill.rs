//! Tensors that hold one value, or none yet.

use crate::dispatch::{converted, write};
use crate::ops::prelude::*;

/// A tensor whose elements are unspecified.
#[op(name = "empty.memory_format", out, impure)]
pub fn empty(size: &[i64], options: Options, #[default(None)] memory_format: Option<MemoryFormat>) -> Result<Tensor> {
    let layout = memory_format.unwrap_or(MemoryFormat::Contiguous).layout(size)?;
    options.finish(Tensor::allocate(layout, options.dtype.unwrap_or(DType::F32), options.device)?)
}

/// A tensor like `input` whose elements are unspecified.
#[op(impure)]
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

/// `options`, whose dtype is by default that of `input`.
fn after(input: &Tensor, options: Options) -> Options {
    options.with_dtype(options.dtype.unwrap_or(input.dtype()))
}

/// `empty`, by default in the dtype of `input`.
#[op(impure)]
pub fn new_empty(input: &Tensor, size: &[i64], options: Options) -> Result<Tensor> {
    empty_with(size, after(input, options), None)
}

/// `full`, by default in the dtype of `input`.
#[op]
pub fn new_full(input: &Tensor, size: &[i64], fill_value: Scalar, options: Options) -> Result<Tensor> {
    full_with(size, fill_value, after(input, options))
}

/// `zeros`, by default in the dtype of `input`.
#[op]
pub fn new_zeros(input: &Tensor, size: &[i64], options: Options) -> Result<Tensor> {
    zeros_with(size, after(input, options))
}

/// `ones`, by default in the dtype of `input`.
#[op]
pub fn new_ones(input: &Tensor, size: &[i64], options: Options) -> Result<Tensor> {
    ones_with(size, after(input, options))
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

/// Sets every element to `value`, a tensor of rank 0.
#[op(name = "fill_.Tensor")]
pub fn fill_tensor_(input: &Tensor, value: &Tensor) -> Result<()> {
    check::rank(value, 0, "value")?;
    write("fill_", input, value)
}

/// A tensor like `input`, filled with `value`.
#[op(name = "fill.Scalar", pointwise)]
pub fn fill(call: Call, input: &Tensor, value: Scalar) -> Result<Tensor> {
    call.fill_tensor(input, &Tensor::number(value.check_fits(input.dtype())?)?)
}

/// A tensor like `input`, filled with `value`, a tensor of rank 0.
#[op(name = "fill.Tensor", pointwise)]
pub fn fill_tensor(call: Call, input: &Tensor, value: &Tensor) -> Result<Tensor> {
    check::rank(value, 0, "value")?;
    call.composed([input, value], || input.copy(value))?
        .gradient(Keep::NOTHING, |b, i| if i == 0 { b.grad.zeros_like() } else { Ok(b.grad.clone()) })
}

/// Sets the elements whose indices are all equal. Above rank 2 all sizes must be equal. With `wrap`, the diagonal of
/// a tall matrix begins again after each gap of one row.
#[op]
pub fn fill_diagonal_(input: &Tensor, fill_value: Scalar, #[default(false)] wrap: bool) -> Result<()> {
    let &[rows, columns, ..] = input.sizes() else { bail!(Shape, "{input:?} has fewer than 2 dimensions") };
    let is_cube = input.sizes().iter().all(|&size| size == rows);
    ensure!(input.rank() == 2 || is_cube, Shape, "the sizes of {input:?} are not all equal");
    if wrap && rows > columns + 1 && columns > 0 {
        let period = columns + 1;
        let wrapped = rows - rows % (columns + 1);
        let squares = input.narrow(0, 0, wrapped)?.unflatten(0, &[-1, period])?;
        squares.linalg_diagonal()?.fill_(fill_value)?;
        return input.narrow(0, wrapped, rows - wrapped)?.diagonal()?.fill_(fill_value);
    }
    (1..input.rank()).try_fold(input.clone(), |rest, _| rest.diagonal())?.fill_(fill_value)
}

/// A tensor with the given strides, none of them negative, whose elements are unspecified.
#[op(impure)]
pub fn empty_strided(size: &[i64], stride: &[i64], options: Options) -> Result<Tensor> {
    ensure!(size.len() == stride.len(), Shape, "the shape {size:?} and the strides {stride:?} differ in rank");
    ensure!(stride.iter().all(|&stride| stride >= 0), Argument, "one of the strides {stride:?} is negative");
    let length = Layout::new(size, stride, 0).extent()?.end;
    let memory = empty_with(&[length], options.with_requires_grad(false), None)?;
    options.finish(memory.as_strided(size, stride)?.bare())
}

/// The identity matrix of `n` rows.
#[op(out)]
pub fn eye(n: i64, options: Options) -> Result<Tensor> {
    eye_rectangular_with(n, n, options)
}

/// A matrix of `n` rows and `m` columns, with ones on its diagonal and zeros elsewhere.
#[op(name = "eye.m", out)]
pub fn eye_rectangular(n: i64, m: i64, options: Options) -> Result<Tensor> {
    let matrix = zeros_with(&[n, m], options.with_requires_grad(false))?;
    matrix.diagonal()?.fill_(1)?;
    options.finish(matrix)
}
