//! Quotients and remainders.

use tenon_cpu::pointwise::{self as function, Function};

use crate::dispatch::chain;
use crate::ops::prelude::*;

/// How a quotient becomes a whole number.
#[mode]
pub enum RoundingMode {
    /// Toward zero, as in C.
    Trunc,
    /// Down, as in Python.
    Floor,
}

/// Applies a kind of division that keeps integers, once it is known that none would be divided by zero.
fn whole_division<'a>(
    call: Call,
    function: &'static Function,
    dividend: &'a Tensor,
    divisor: &'a Tensor,
) -> Result<Computed<'a, Tensor>> {
    let dtype = common_dtype(&[dividend, divisor])?;
    if dtype.is_integer() && !broadcast_sizes(dividend.sizes(), divisor.sizes())?.contains(&0) {
        let refusal = || error!(Numeric, "integer division by zero, in {dividend:?} / {divisor:?}");
        divisor.to_dtype(dtype)?.require(refusal)?;
    }
    call.pointwise(function, Promote::To(dtype), &[dividend, divisor])
}

/// What a division that rounds by `mode` leaves over.
fn left_over(call: Call, mode: RoundingMode, dividend: &Tensor, divisor: &Tensor) -> Result<Tensor> {
    let function = match mode {
        RoundingMode::Trunc => &function::TRUNCATED_REMAINDER,
        RoundingMode::Floor => &function::FLOORED_REMAINDER,
    };
    let keep = if divisor.requires_grad() { Keep::INPUTS } else { Keep::NOTHING };
    whole_division(call, function, dividend, divisor)?.gradient(keep, move |b, i| {
        if i == 0 {
            return Ok(b.grad.clone());
        }
        let [dividend, divisor] = b.inputs()?;
        let quotient = dividend.div_rounded(&divisor, Some(mode))?;
        chain(b.grad, &function::MODULUS_GRADIENT, [dividend, divisor, quotient], &[], |[.., quotient]| -quotient)
    })
}

/// `grad` times the conjugate of `a / b`.
pub(super) fn through_ratio(grad: &Tensor, a: Tensor, b: Tensor) -> Result<Tensor> {
    chain(grad, &function::RATIO_GRADIENT, [a, b], &[], |[a, b]| a / b)
}

/// The gradient of `factor * a / b` along `b`.
pub(super) fn through_divisor(grad: &Tensor, factor: Scalar, a: Tensor, b: Tensor) -> Result<Tensor> {
    chain(grad, &function::DIVISOR_GRADIENT, [a, b], &[factor], |[a, b]| (a / &b / &b)?.mul_scalar(factor)?.neg())
}

/// `input / other`. Integers divide as floats.
#[op(name = "div.Tensor", inplace, out, pointwise)]
pub fn div(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::DIVIDE, Promote::Inexact, &[input, other])?.gradient(
        Keep::OTHERS | Keep::input(1),
        |b, i| {
            let divisor = b.input(1)?;
            if i == 0 { b.grad / divisor.conj() } else { through_divisor(b.grad, 1.into(), b.input(0)?, divisor) }
        },
    )
}

/// `input / other`. Integers divide as floats.
#[op(name = "div.Scalar", inplace, pointwise)]
pub fn div_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.div(input, &Tensor::number(other)?)
}

/// `input / other`, rounded to a whole number if there is a `rounding_mode` ("trunc" or "floor").
/// Rounded integers stay integers, and a zero divisor is then an error.
#[op(name = "div.Tensor_mode", inplace, out, pointwise)]
pub fn div_rounded(call: Call, input: &Tensor, other: &Tensor, rounding_mode: Option<RoundingMode>) -> Result<Tensor> {
    let function = match rounding_mode {
        None => return call.div(input, other),
        Some(RoundingMode::Trunc) => &function::TRUNCATED_QUOTIENT,
        Some(RoundingMode::Floor) => &function::FLOORED_QUOTIENT,
    };
    whole_division(call, function, input, other)?.gradient(Keep::NOTHING, |b, _| b.grad.zeros_like())
}

/// `input / other`, rounded to a whole number if there is a `rounding_mode` ("trunc" or "floor").
/// Rounded integers stay integers, and a zero divisor is then an error.
#[op(name = "div.Scalar_mode", inplace, pointwise)]
pub fn div_rounded_scalar(
    call: Call,
    input: &Tensor,
    other: Scalar,
    rounding_mode: Option<RoundingMode>,
) -> Result<Tensor> {
    call.div_rounded(input, &Tensor::number(other)?, rounding_mode)
}

/// Another name for `div`.
#[op(name = "divide.Tensor", inplace, out, pointwise)]
pub fn divide(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.div(input, other)
}

/// Another name for `div`.
#[op(name = "divide.Scalar", inplace, pointwise)]
pub fn divide_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.div_scalar(input, other)
}

/// Another name for `div`.
#[op(name = "divide.Tensor_mode", inplace, out, pointwise)]
pub fn divide_rounded(
    call: Call,
    input: &Tensor,
    other: &Tensor,
    rounding_mode: Option<RoundingMode>,
) -> Result<Tensor> {
    call.div_rounded(input, other, rounding_mode)
}

/// Another name for `div`.
#[op(name = "divide.Scalar_mode", inplace, pointwise)]
pub fn divide_rounded_scalar(
    call: Call,
    input: &Tensor,
    other: Scalar,
    rounding_mode: Option<RoundingMode>,
) -> Result<Tensor> {
    call.div_rounded_scalar(input, other, rounding_mode)
}

/// Another name for `div`.
#[op(name = "true_divide.Tensor", inplace, out, pointwise)]
pub fn true_divide(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.div(input, other)
}

/// Another name for `div`.
#[op(name = "true_divide.Scalar", inplace, pointwise)]
pub fn true_divide_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.div_scalar(input, other)
}

/// `input / other`, rounded down. An integer divisor of zero is an error.
#[op(inplace, out, pointwise)]
pub fn floor_divide(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.div_rounded(input, other, Some(RoundingMode::Floor))
}

/// `input / other`, rounded down. An integer divisor of zero is an error.
#[op(name = "floor_divide.Scalar", inplace, pointwise)]
pub fn floor_divide_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.floor_divide(input, &Tensor::number(other)?)
}

/// What is left of `input` after `floor_divide` by `other`. It has the sign of `other`.
/// An integer divisor of zero is an error.
#[op(name = "remainder.Tensor", inplace, out, pointwise)]
pub fn remainder(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    left_over(call, RoundingMode::Floor, input, other)
}

/// What is left of `input` after `floor_divide` by `other`. It has the sign of `other`.
/// An integer divisor of zero is an error.
#[op(name = "remainder.Scalar", inplace, out, pointwise)]
pub fn remainder_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.remainder(input, &Tensor::number(other)?)
}

/// What is left of `input` after `floor_divide` by `other`. It has the sign of `other`.
/// An integer divisor of zero is an error.
#[op(name = "remainder.Scalar_Tensor", pointwise)]
pub fn scalar_remainder(call: Call, input: Scalar, other: &Tensor) -> Result<Tensor> {
    call.remainder(&Tensor::number(input)?, other)
}

/// What is left of `input` after a division by `other` that rounds toward zero. It has the sign of `input`.
/// An integer divisor of zero is an error.
#[op(name = "fmod.Tensor", inplace, out, pointwise)]
pub fn fmod(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    left_over(call, RoundingMode::Trunc, input, other)
}

/// What is left of `input` after a division by `other` that rounds toward zero. It has the sign of `input`.
/// An integer divisor of zero is an error.
#[op(name = "fmod.Scalar", inplace, out, pointwise)]
pub fn fmod_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.fmod(input, &Tensor::number(other)?)
}

/// The greatest common divisor of two integers; zero if both are zero.
#[op(inplace, out, pointwise)]
pub fn gcd(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::GCD, Promote::Common, &[input, other])?.no_gradient()
}

/// The least common multiple of two integers, which wraps; zero if either is zero.
#[op(inplace, out, pointwise)]
pub fn lcm(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LCM, Promote::Common, &[input, other])?.no_gradient()
}
