//! Sums and means.

use tenon_cpu::reduce::{IntegerMean, SUM, Total};

use super::fold::{accumulated, fold, grouped, narrowed, rounded, unreduce, working};
use crate::ops::nn::is_tracked;
use crate::ops::prelude::*;

/// The sum of `input` as `dtype`, left in the working dtype.
#[inline]
fn total(call: Call, input: &Tensor, axes: Axes, keepdim: bool, dtype: DType) -> Result<Tensor> {
    if dtype.is_float() {
        return real_total(call, input, axes, keepdim, dtype, 1);
    }
    let converted = (dtype != input.dtype()).then(|| rounded(input, dtype)).transpose()?;
    fold(call, &SUM, converted.as_ref().unwrap_or(input), axes, keepdim, working(dtype))?
        .gradient(Keep::NOTHING, move |b, _| unreduce(&b.grad.to_dtype(b.dtype(0))?, axes, b.sizes(0)))
}

/// A [`total`] of a float `dtype`, over a `divisor`.
fn real_total(call: Call, input: &Tensor, axes: Axes, keepdim: bool, dtype: DType, divisor: i64) -> Result<Tensor> {
    let converted = (dtype != input.dtype()).then(|| rounded(input, dtype)).transpose()?;
    let kernel = Total { axes: axes.0, divisor };
    let primitive = call.primitive(&kernel, [converted.as_ref().unwrap_or(input)]).strided();
    primitive.output(&axes.collapse(input.sizes(), keepdim), working(dtype))?.gradient(Keep::NOTHING, move |b, _| {
        let shares = if divisor == 1 { b.grad.clone() } else { (b.grad / divisor)? };
        unreduce(&shares.to_dtype(b.dtype(0))?, axes, b.sizes(0))
    })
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
    let dtype = accumulated(&call, input, dtype)?;
    narrowed(total(call, input, Axes::reduced(dim, input.rank())?, keepdim, dtype)?, dtype)
}

/// Undoes broadcasting: sums `input` down to the shape `size`.
#[op]
pub fn sum_to_size(call: Call, input: &Tensor, size: &[i64]) -> Result<Tensor> {
    if input.sizes() == size && input.rank() > 0 {
        return call.alias(input);
    }
    let strides = Layout::contiguous(size)?.broadcast_to(input.sizes())?.strides;
    let stretched = strides.iter().enumerate().filter(|&(_, &stride)| stride == 0);
    let axes = Axes(stretched.map(|(axis, _)| 1 << axis).sum());
    let dtype = accumulated(&call, input, None)?;
    narrowed(total(call, input, axes, false, dtype)?, dtype)?.reshape(size)
}

/// The mean of all the elements. Integers need a `dtype`; an integer one gives the exact mean, truncated toward zero.
#[op]
pub fn mean(call: Call, input: &Tensor, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
    call.mean_dims(input, None, false, dtype)
}

/// The means along the dimensions `dim`, or along all if there are none. Integers need a `dtype`; an integer one
/// gives the exact means, truncated toward zero.
#[op(name = "mean.dim", out)]
pub fn mean_dims(
    call: Call,
    input: &Tensor,
    dim: Option<&[i64]>,
    #[default(false)] keepdim: bool,
    #[default(None)] dtype: Option<DType>,
) -> Result<Tensor> {
    let axes = Axes::reduced(dim, input.rank())?;
    if let Some(integer) = dtype.filter(|dtype| dtype.is_integer()) {
        return integer_mean(call, &input.to_dtype(integer)?, axes, keepdim);
    }
    let dtype = dtype.unwrap_or(input.dtype());
    ensure!(dtype.is_inexact(), DType, "the mean of {input:?} needs a float, complex or integer dtype");
    let count = axes.count(input.sizes());
    if dtype.is_float() && count > 0 {
        return narrowed(real_total(call, input, axes, keepdim, dtype, count)?, dtype);
    }
    let sums = total(call, input, axes, keepdim, dtype)?;
    let means = match count {
        // A division by zero would put NaN in the second derivative as well.
        0 => sums + (ops::zeros_with(&[], dtype)? / 0),
        count => sums / count,
    };
    narrowed(means?, dtype)
}

fn integer_mean(call: Call, input: &Tensor, axes: Axes, keepdim: bool) -> Result<Tensor> {
    let sizes = axes.collapse(input.sizes(), keepdim);
    if input.numel() == 0 {
        ensure!(sizes.contains(&0), Numeric, "the integer mean of no elements of {input:?} divides by zero");
        return ops::empty_with(&sizes, input.options(), None);
    }
    call.primitive(&IntegerMean, [&grouped(input, axes)?]).output(&sizes, input.dtype())?.no_gradient()
}

/// The sums along the dimensions `dim`, or along all if there are none, counting NaN as zero.
#[op(out)]
pub fn nansum(
    call: Call,
    input: &Tensor,
    #[default(None)] dim: Option<&[i64]>,
    #[default(false)] keepdim: bool,
    #[default(None)] dtype: Option<DType>,
) -> Result<Tensor> {
    ensure!(!input.dtype().is_complex(), DType, "{input:?} must be real");
    let numbers = match input.dtype().is_float() {
        // That takes one pass, but gives an infinity no gradient.
        true if !is_tracked(&[Some(input)]) => {
            &input.nan_to_num_with(None, Some(f64::INFINITY), Some(f64::NEG_INFINITY))?
        }
        true => &input.masked_fill(&input.ne(input)?, 0)?,
        false => input,
    };
    call.sum_dims(numbers, dim, keepdim, dtype)
}

/// The means of the elements that are not NaN, along the dimensions `dim` or along all if there are none.
#[op(out)]
pub fn nanmean(
    call: Call,
    input: &Tensor,
    #[default(None)] dim: Option<&[i64]>,
    #[default(false)] keepdim: bool,
    #[default(None)] dtype: Option<DType>,
) -> Result<Tensor> {
    let axes = Axes::reduced(dim, input.rank())?;
    let dtype = dtype.unwrap_or(input.dtype());
    check::float(input, "input")?;
    ensure!(dtype.is_inexact(), DType, "dtype must be float or complex, but is {dtype}");
    let is_number = input.eq(input)?;
    let numbers = rounded(&is_number.choose(input, &Tensor::number(0)?)?, dtype)?;
    // In double precision, a sum of narrower floats cannot overflow.
    let sums = total(call, &numbers, axes, keepdim, working(dtype).promote(DType::F64)?)?;
    narrowed((sums / is_number.sum_dims_with(dim, keepdim, None))?, dtype)
}

/// The sum of a matrix's diagonal.
#[op]
pub fn trace(call: Call, input: &Tensor) -> Result<Tensor> {
    check::rank(input, 2, "input")?;
    call.sum(&input.diagonal()?, None)
}
