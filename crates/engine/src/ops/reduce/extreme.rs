//! The largest and smallest elements. NaN beats every number, in both directions.

use tenon_cpu::reduce::{Extreme, MAX, MIN};

use super::fold::{fold, narrowed, unreduce};
use crate::ops::prelude::*;

/// `input` in a dtype that the kernels compare in, which leaves half types to the caller.
pub(super) fn comparable(input: &Tensor) -> Result<Tensor> {
    ensure!(!input.dtype().is_complex(), DType, "the elements of {input:?} have no order");
    if input.dtype() == DType::Bool { input.to_dtype(DType::U8) } else { Ok(input.clone()) }
}

/// The axes that `dim` means, along which there must be something to choose from.
pub(crate) fn occupied_axes(input: &Tensor, dim: &[i64]) -> Result<Axes> {
    let axes = Axes::reduced(Some(dim), input.rank())?;
    ensure!(input.numel() > 0 || !dim.is_empty(), Shape, "{input:?} has no elements to choose from");
    ensure!(axes.count(input.sizes()) > 0, Index, "{input:?} has no elements along the dimensions {dim:?}");
    Ok(axes)
}

/// The gradient of an operator that picks one value from its whole input: shared by all that equal it, NaN included.
pub(crate) fn among_equals(b: &Backward<'_>, _: usize) -> Result<Tensor> {
    let input = b.input(0)?;
    let value = b.output(0)?;
    let equals = value.eq(&value)?.choose(&input.eq(&value)?, &input.ne(&input)?)?;
    equals.choose(&(b.grad / equals.sum())?, &Tensor::number(0)?)
}

fn extremes<'a>(
    call: Call,
    input: &'a Tensor,
    axes: Axes,
    keepdim: bool,
    largest: bool,
) -> Result<Computed<'a, Tensor>> {
    ensure!(!input.dtype().is_complex(), DType, "the elements of {input:?} have no order");
    check::destination(&call, input.dtype())?;
    let dtype = if input.dtype() == DType::Bool { DType::U8 } else { input.dtype().widened() };
    fold(call, if largest { &MAX } else { &MIN }, input, axes, keepdim, dtype)
}

fn extreme_of_all(call: Call, input: &Tensor, largest: bool) -> Result<Tensor> {
    let extreme = extremes(call, input, occupied_axes(input, &[])?, false, largest)?;
    narrowed(extreme.gradient(Keep::INPUTS | Keep::OUTPUTS, among_equals)?, input.dtype())
}

fn extremes_along(call: Call, input: &Tensor, dim: &[i64], keepdim: bool, largest: bool) -> Result<Tensor> {
    let axes = occupied_axes(input, dim)?;
    let rule = move |b: &Backward<'_>, _| {
        let ties = b.input(0)?.eq(&unreduce(&b.output(0)?, axes, b.sizes(0))?)?;
        let ties = ties.to_dtype(b.grad.dtype())?;
        let counts = ties.sum_to_size(&axes.collapse(b.sizes(0), true))?;
        b.grad.reshape(counts.sizes())? / counts * ties
    };
    narrowed(
        extremes(call, input, axes, keepdim, largest)?.gradient(Keep::INPUTS | Keep::OUTPUTS, rule)?,
        input.dtype(),
    )
}

/// The largest element, or NaN if there is one. Ties share the gradient evenly.
#[op(out)]
pub fn max(call: Call, input: &Tensor) -> Result<Tensor> {
    extreme_of_all(call, input, true)
}

/// The smallest element, or NaN if there is one. Ties share the gradient evenly.
#[op(out)]
pub fn min(call: Call, input: &Tensor) -> Result<Tensor> {
    extreme_of_all(call, input, false)
}

/// `maximum` under another name.
#[op(name = "max.other", out, pointwise)]
pub fn max_other(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.maximum(input, other)
}

/// `minimum` under another name.
#[op(name = "min.other", out, pointwise)]
pub fn min_other(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.minimum(input, other)
}

/// The largest elements along the dimensions `dim`, or along all if there are none. Ties share the gradient evenly.
#[op(out)]
pub fn amax(call: Call, input: &Tensor, #[default([])] dim: &[i64], #[default(false)] keepdim: bool) -> Result<Tensor> {
    extremes_along(call, input, dim, keepdim, true)
}

/// The smallest elements along the dimensions `dim`, or along all if there are none. Ties share the gradient evenly.
#[op(out)]
pub fn amin(call: Call, input: &Tensor, #[default([])] dim: &[i64], #[default(false)] keepdim: bool) -> Result<Tensor> {
    extremes_along(call, input, dim, keepdim, false)
}

/// The smallest and the largest elements: along `dim`, or of all.
#[op(out, returns(min, max))]
pub fn aminmax(
    input: &Tensor,
    #[default(None)] dim: Option<i64>,
    #[default(false)] keepdim: bool,
) -> Result<(Tensor, Tensor)> {
    Ok((input.amin_with(dim.as_slice(), keepdim)?, input.amax_with(dim.as_slice(), keepdim)?))
}

/// The largest magnitudes along the dimensions `dim`, or along all if there are none. The lowest value of a signed
/// integer dtype has the largest of all, which wraps back to that value.
#[op(out)]
pub fn max_abs(input: &Tensor, #[default([])] dim: &[i64], #[default(false)] keepdim: bool) -> Result<Tensor> {
    let magnitudes = if input.dtype() == DType::Bool { input.clone() } else { input.abs()? };
    let unsigned = match magnitudes.dtype() {
        DType::I8 => DType::U8,
        DType::I16 => DType::U16,
        DType::I32 => DType::U32,
        DType::I64 => DType::U64,
        other => other,
    };
    narrowed(magnitudes.to_dtype(unsigned)?.amax_with(dim, keepdim)?, magnitudes.dtype())
}

fn located(call: Call, input: &Tensor, dim: i64, keepdim: bool, largest: bool) -> Result<(Tensor, Tensor)> {
    let axes = occupied_axes(input, &[dim])?;
    let compared = comparable(input)?;
    let kernel = Extreme { axis: input.axis(dim)?, largest };
    let sizes = axes.collapse(input.sizes(), keepdim);
    let found = call.primitive(&kernel, [&compared]).widened();
    let found = found.outputs([(&sizes, compared.dtype()), (&sizes, DType::I64)])?;
    let (values, indices) = found.gradient(Keep::output(1), move |b, _| {
        let kept = axes.collapse(b.sizes(0), true);
        ops::gather_gradient(&b.grad.reshape(&kept)?, b.sizes(0), dim, &b.output(1)?.reshape(&kept)?)
    })?;
    Ok((narrowed(values, input.dtype())?, indices))
}

/// The largest elements along `dim`, and the first index of each. NaN is larger than any number.
#[op(name = "max.dim", out, returns(values, indices))]
pub fn max_dim(call: Call, input: &Tensor, dim: i64, #[default(false)] keepdim: bool) -> Result<(Tensor, Tensor)> {
    located(call, input, dim, keepdim, true)
}

/// The smallest elements along `dim`, and the first index of each. NaN is smaller than any number.
#[op(name = "min.dim", out, returns(values, indices))]
pub fn min_dim(call: Call, input: &Tensor, dim: i64, #[default(false)] keepdim: bool) -> Result<(Tensor, Tensor)> {
    located(call, input, dim, keepdim, false)
}

fn location(call: Call, input: &Tensor, dim: Option<i64>, keepdim: bool, largest: bool) -> Result<Tensor> {
    ensure!(input.dtype() != DType::Bool, DType, "{input:?} must hold numbers: convert it to u8");
    check::destination(&call, DType::I64)?;
    if let Some(dim) = dim {
        return Ok(located(call, input, dim, keepdim, largest)?.1);
    }
    let (_, index) = located(call, &input.flatten()?, 0, false, largest)?;
    if keepdim { index.reshape(&Axes::all(input.rank()).collapse(input.sizes(), true)) } else { Ok(index) }
}

/// The index of the first largest element, or of the first NaN: along `dim`, or in the flattened input.
#[op(out)]
pub fn argmax(
    call: Call,
    input: &Tensor,
    #[default(None)] dim: Option<i64>,
    #[default(false)] keepdim: bool,
) -> Result<Tensor> {
    location(call, input, dim, keepdim, true)
}

/// The index of the first smallest element, or of the first NaN: along `dim`, or in the flattened input.
#[op(out)]
pub fn argmin(
    call: Call,
    input: &Tensor,
    #[default(None)] dim: Option<i64>,
    #[default(false)] keepdim: bool,
) -> Result<Tensor> {
    location(call, input, dim, keepdim, false)
}
