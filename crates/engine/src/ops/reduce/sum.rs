//! Sums and means.

use tenon_core::Category;
use tenon_cpu::reduce::{Reduce, SUM};

use crate::ops::prelude::*;

/// The dtype of a sum or product of `input` when none is asked for.
pub(crate) fn accumulated(input: DType) -> DType {
    match input {
        DType::U16 | DType::U32 | DType::U64 => DType::U64,
        _ if input.is_inexact() => input,
        _ => DType::I64,
    }
}

/// The dtype in which a sum or product of `dtype` is worked out. Integers wrap, so i64 serves them all.
pub(crate) fn working(dtype: DType) -> DType {
    if dtype.category() == Category::Integer { DType::I64 } else { dtype.widened() }
}

/// The result of a reduction over `axes`, repeated to the input's `sizes` again.
pub(crate) fn unreduce(reduced: &Tensor, axes: Axes, sizes: &[i64]) -> Result<Tensor> {
    reduced.reshape(&axes.collapse(sizes, true))?.expand(sizes)
}

/// The sum of `input` as `dtype`, left in the working dtype.
fn total(call: Call, input: &Tensor, axes: Axes, keepdim: bool, dtype: DType) -> Result<Tensor> {
    // Rounding to a half type, or to an integer from a float, changes what is summed.
    let input = if working(dtype) == dtype || input.dtype().is_integer() && dtype.is_integer() {
        input
    } else {
        &input.to_dtype(dtype)?
    };
    let kernel = Reduce { monoid: &SUM, axes: axes.0 };
    let sums =
        call.primitive(&kernel, [input]).strided().output(&axes.collapse(input.sizes(), keepdim), working(dtype))?;
    sums.gradient(Keep::NOTHING, move |b, _| unreduce(&b.grad.to_dtype(b.dtype(0))?, axes, b.sizes(0)))
}

/// The sum of all the elements. Integers and bools sum to i64 by default, and u16, u32 and u64 to u64.
#[op]
pub fn sum(call: Call, input: &Tensor, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
    call.sum_dims(input, None, false, dtype)
}

/// The sums along the dimensions `dim`, or along all if there are none.
#[op(name = "sum.dim_IntList", out)]
pub fn sum_dims(
    call: Call,
    input: &Tensor,
    dim: Option<&[i64]>,
    #[default(false)] keepdim: bool,
    #[default(None)] dtype: Option<DType>,
) -> Result<Tensor> {
    let dtype = dtype.unwrap_or(accumulated(input.dtype()));
    let sums = total(call, input, Axes::reduced(dim, input.rank())?, keepdim, dtype)?;
    if sums.dtype() == dtype { Ok(sums) } else { sums.to_dtype(dtype) }
}

/// Undoes broadcasting: sums `input` down to the shape `size`.
#[op]
pub(crate) fn sum_to_size(call: Call, input: &Tensor, size: &[i64]) -> Result<Tensor> {
    let strides = Layout::contiguous(size)?.broadcast_to(input.sizes())?.strides;
    let stretched = strides.iter().enumerate().filter(|&(_, &stride)| stride == 0);
    let axes = Axes(stretched.map(|(axis, _)| 1 << axis).sum());
    total(call, input, axes, false, input.dtype())?.to_dtype(input.dtype())?.reshape(size)
}

/// The mean of all the elements.
#[op]
pub fn mean(call: Call, input: &Tensor, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
    call.mean_dims(input, None, false, dtype)
}

/// The means along the dimensions `dim`, or along all if there are none.
#[op(name = "mean.dim", out)]
pub fn mean_dims(
    call: Call,
    input: &Tensor,
    dim: Option<&[i64]>,
    #[default(false)] keepdim: bool,
    #[default(None)] dtype: Option<DType>,
) -> Result<Tensor> {
    let (axes, dtype) = (Axes::reduced(dim, input.rank())?, dtype.unwrap_or(input.dtype()));
    ensure!(dtype.is_inexact(), DType, "the mean of {input:?} needs a dtype");
    (total(call, input, axes, keepdim, dtype)? / axes.count(input.sizes()))?.to_dtype(dtype)
}
