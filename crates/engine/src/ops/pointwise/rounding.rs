//! Rounding, and other functions of a number's representation.

use tenon_cpu::pointwise::{self as function, Function};

use crate::ops::prelude::*;

fn to_whole(call: Call, rounding: &'static Function, input: &Tensor) -> Result<Tensor> {
    let function = if input.dtype().is_integer() { &function::IDENTITY } else { rounding };
    call.pointwise(function, Promote::Common, &[input])?.gradient(Keep::NOTHING, |b, _| b.grad.zeros_like())
}

/// Each element rounded down to a whole number.
#[op(inplace, out, pointwise)]
pub fn floor(call: Call, input: &Tensor) -> Result<Tensor> {
    to_whole(call, &function::FLOOR, input)
}

/// Each element rounded up to a whole number.
#[op(inplace, out, pointwise)]
pub fn ceil(call: Call, input: &Tensor) -> Result<Tensor> {
    to_whole(call, &function::CEIL, input)
}

/// Each element rounded toward zero to a whole number.
#[op(inplace, out, pointwise)]
pub fn trunc(call: Call, input: &Tensor) -> Result<Tensor> {
    to_whole(call, &function::TRUNC, input)
}

/// Each element rounded to the nearest whole number. A tie goes to the even one.
#[op(inplace, out, pointwise)]
pub fn round(call: Call, input: &Tensor) -> Result<Tensor> {
    to_whole(call, &function::ROUND, input)
}

/// Each float rounded to `decimals` places after the point, or before it if that is negative. Ties go to even.
#[op(name = "round.decimals", inplace, out, pointwise)]
pub fn round_decimals(call: Call, input: &Tensor, decimals: i64) -> Result<Tensor> {
    if decimals == 0 {
        return call.round(input);
    }
    let function = if decimals > 0 { &function::ROUND_TO_FRACTION } else { &function::ROUND_TO_MULTIPLE };
    let scale = 10f64.powf(decimals.unsigned_abs() as f64);
    call.pointwise_with(function, Promote::Common, &[input], &[scale.into()])?
        .gradient(Keep::NOTHING, |b, _| b.grad.zeros_like())
}

/// `input - trunc(input)`: the part after the point, with the element's sign.
#[op(inplace, out, pointwise)]
pub fn frac(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::FRACTION, Promote::Common, &[input])?.gradient(Keep::NOTHING, |b, _| Ok(b.grad.clone()))
}

/// The float that follows `input` in the direction of `other`.
#[op(inplace, out, pointwise)]
pub fn nextafter(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::NEXT_AFTER, Promote::Common, &[input, other])?.gradient(Keep::INPUTS, |b, i| {
        if i == 1 {
            return b.grad.zeros_like();
        }
        let [input, other] = b.inputs()?;
        b.grad.masked_fill(&input.eq(&other)?, 0)
    })
}
