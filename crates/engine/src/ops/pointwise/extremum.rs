//! The larger or smaller of two elements, and clamping.

use tenon_cpu::pointwise as function;

use crate::ops::prelude::*;

/// The gradient of one of two rivals: nothing where it `lost`, and half in a tie.
fn contested(b: &Backward<'_>, index: usize, lost: fn(&Tensor, &Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let (own, rival) = (b.input(index)?, b.input(1 - index)?);
    own.eq(&rival)?.choose(&(b.grad * 0.5)?, b.grad)?.masked_fill(&lost(&own, &rival)?, 0)
}

/// The gradient of one of two rivals, when the first has all of it where it `holds` or the second is NaN.
fn awarded(b: &Backward<'_>, index: usize, holds: fn(&Tensor, &Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let [first, second] = b.inputs()?;
    let to_first = holds(&first, &second)?.logical_or(&second.isnan()?)?;
    if index == 0 { to_first.choose_or_scalar(b.grad, 0) } else { b.grad.masked_fill(&to_first, 0) }
}

/// The larger of each pair; NaN if either is NaN.
#[op(out, pointwise)]
pub fn maximum(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::MAXIMUM, Promote::Common, &[input, other])?
        .gradient(Keep::INPUTS, |b, i| contested(b, i, ops::lt))
}

/// The smaller of each pair; NaN if either is NaN.
#[op(out, pointwise)]
pub fn minimum(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::MINIMUM, Promote::Common, &[input, other])?
        .gradient(Keep::INPUTS, |b, i| contested(b, i, ops::gt))
}

/// The larger of each pair; NaN only if both are NaN.
#[op(out, pointwise)]
pub fn fmax(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::MAXIMUM_NUMBER, Promote::Common, &[input, other])?
        .gradient(Keep::INPUTS, |b, i| awarded(b, i, ops::ge))
}

/// The smaller of each pair; NaN only if both are NaN.
#[op(out, pointwise)]
pub fn fmin(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::MINIMUM_NUMBER, Promote::Common, &[input, other])?
        .gradient(Keep::INPUTS, |b, i| awarded(b, i, ops::le))
}

/// Each element limited to `[min, max]`. One bound may be absent; `max` wins if they cross, and NaN spreads.
#[op(inplace, out, pointwise)]
pub fn clamp(
    call: Call,
    input: &Tensor,
    #[default(None)] min: Option<Scalar>,
    #[default(None)] max: Option<Scalar>,
) -> Result<Tensor> {
    let (low, high) = (min.map(Tensor::number).transpose()?, max.map(Tensor::number).transpose()?);
    let dtype = common_dtype(&[input, low.as_ref().unwrap_or(input), high.as_ref().unwrap_or(input)])?;
    for bound in [min, max].into_iter().flatten() {
        bound.check_fits(dtype.widened())?;
    }
    let (Some(min), Some(max)) = (min, max) else { return call.clamp_tensor(input, low.as_ref(), high.as_ref()) };
    call.pointwise_with(&function::LIMIT, Promote::To(dtype), &[input], &[min, max])?.gradient(
        Keep::INPUTS,
        move |b, _| {
            let x = b.input(0)?;
            x.ge_scalar(min)?.logical_and(&x.le_scalar(max)?)?.choose_or_scalar(b.grad, 0)
        },
    )
}

/// Each element limited to `[min, max]`. One bound may be absent; `max` wins if they cross, and NaN spreads.
#[op(name = "clamp.Tensor", inplace, out, pointwise, omit(t, out_tt))]
pub fn clamp_tensor(
    call: Call,
    input: &Tensor,
    #[default(None)] min: Option<&Tensor>,
    #[default(None)] max: Option<&Tensor>,
) -> Result<Tensor> {
    let (min, max) = match (min, max) {
        (Some(min), Some(max)) => (min, max),
        (Some(min), None) => return call.clamp_min_tensor(input, min),
        (None, Some(max)) => return call.clamp_max_tensor(input, max),
        (None, None) => bail!(Argument, "at least one of min and max must be given"),
    };
    call.pointwise(&function::CLAMP, Promote::Common, &[input, min, max])?.gradient(Keep::INPUTS, |b, i| {
        let [x, min, max] = b.inputs()?;
        let is_source = match i {
            0 => x.ge(&min)?.logical_and(&x.le(&max)?)?,
            1 => x.lt(&min)?.logical_and(&min.lt(&max)?)?,
            _ => x.gt(&max)?.logical_or(&max.lt(&min)?)?,
        };
        is_source.choose_or_scalar(b.grad, 0)
    })
}

/// Each element, raised to `min` if it is below.
#[op(inplace, out, pointwise)]
pub fn clamp_min(call: Call, input: &Tensor, min: Scalar) -> Result<Tensor> {
    call.clamp(input, Some(min), None)
}

/// Each element, raised to `min` if it is below.
#[op(name = "clamp_min.Tensor", inplace, out, pointwise)]
pub fn clamp_min_tensor(call: Call, input: &Tensor, min: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::MAXIMUM, Promote::Common, &[input, min])?.gradient(Keep::INPUTS, |b, i| {
        let [x, min] = b.inputs()?;
        if i == 0 { x.ge(&min)? } else { x.lt(&min)? }.choose_or_scalar(b.grad, 0)
    })
}

/// Each element, lowered to `max` if it is above.
#[op(inplace, out, pointwise)]
pub fn clamp_max(call: Call, input: &Tensor, max: Scalar) -> Result<Tensor> {
    call.clamp(input, None, Some(max))
}

/// Each element, lowered to `max` if it is above.
#[op(name = "clamp_max.Tensor", inplace, out, pointwise)]
pub fn clamp_max_tensor(call: Call, input: &Tensor, max: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::MINIMUM, Promote::Common, &[input, max])?.gradient(Keep::INPUTS, |b, i| {
        let [x, max] = b.inputs()?;
        if i == 0 { x.le(&max)? } else { x.gt(&max)? }.choose_or_scalar(b.grad, 0)
    })
}

/// Another name for `clamp`.
#[op(inplace, out, pointwise)]
pub fn clip(
    call: Call,
    input: &Tensor,
    #[default(None)] min: Option<Scalar>,
    #[default(None)] max: Option<Scalar>,
) -> Result<Tensor> {
    call.clamp(input, min, max)
}

/// Another name for `clamp`.
#[op(name = "clip.Tensor", inplace, out, pointwise, omit(t, out_tt))]
pub fn clip_tensor(
    call: Call,
    input: &Tensor,
    #[default(None)] min: Option<&Tensor>,
    #[default(None)] max: Option<&Tensor>,
) -> Result<Tensor> {
    call.clamp_tensor(input, min, max)
}
