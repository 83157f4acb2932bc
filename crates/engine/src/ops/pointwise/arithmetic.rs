//! Sums, products and quotients.

use tenon_cpu::pointwise as function;

use crate::ops::prelude::*;

/// `input + alpha * other`.
#[op(name = "add.Tensor", inplace, out, pointwise)]
pub fn add(call: Call, input: &Tensor, other: &Tensor, #[default(1)] alpha: Scalar) -> Result<Tensor> {
    if alpha == Scalar::Int(1) {
        let sum = call.pointwise(&function::ADD, Promote::Common, &[input, other])?;
        return sum.gradient(Keep::NOTHING, |b, _| Ok(b.grad.clone()));
    }
    let dtype = common_dtype(&[input, other])?;
    let is_bool = alpha.dtype() == DType::Bool;
    let fits =
        alpha.dtype().category() <= dtype.category() && !is_bool || dtype == DType::Bool && !alpha.dtype().is_inexact();
    ensure!(fits, DType, "alpha {alpha} is not a number of the operands' dtype, {dtype}");
    call.pointwise_with(&function::ADD_SCALED, Promote::To(dtype), &[input, other], &[alpha])?.gradient(
        Keep::NOTHING,
        move |b, i| if i == 0 { Ok(b.grad.clone()) } else { b.grad * Tensor::number(alpha)?.conj() },
    )
}

/// `input + alpha * other`.
#[op(name = "add.Scalar", inplace, pointwise)]
pub fn add_scalar(call: Call, input: &Tensor, other: Scalar, #[default(1)] alpha: Scalar) -> Result<Tensor> {
    call.add(input, &Tensor::number(other)?, alpha)
}

/// `input - alpha * other`.
#[op(name = "sub.Tensor", inplace, out, pointwise)]
pub fn sub(call: Call, input: &Tensor, other: &Tensor, #[default(1)] alpha: Scalar) -> Result<Tensor> {
    let has_bool = input.dtype() == DType::Bool || other.dtype() == DType::Bool;
    ensure!(!has_bool, DType, "bools cannot be subtracted, in {input:?} - {other:?}: use logical_xor or logical_not");
    let negated = match alpha {
        Scalar::Float(value) => Scalar::Float(-value),
        Scalar::Complex(value) => Scalar::Complex(-value),
        Scalar::Bool(_) => alpha,
        integer => Scalar::Int(integer.to::<i64>().wrapping_neg()),
    };
    call.add(input, other, negated)
}

/// `input - alpha * other`.
#[op(name = "sub.Scalar", inplace, pointwise)]
pub fn sub_scalar(call: Call, input: &Tensor, other: Scalar, #[default(1)] alpha: Scalar) -> Result<Tensor> {
    call.sub(input, &Tensor::number(other)?, alpha)
}

/// `input * other`.
#[op(name = "mul.Tensor", inplace, out, pointwise)]
pub fn mul(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::MULTIPLY, Promote::Common, &[input, other])?
        .gradient(Keep::OTHERS, |b, i| b.grad * b.input(1 - i)?.conj())
}

/// `input * other`.
#[op(name = "mul.Scalar", inplace, pointwise)]
pub fn mul_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.mul(input, &Tensor::number(other)?)
}

/// `input / other`. Integers divide as floats.
#[op(name = "div.Tensor", inplace, out, pointwise)]
pub fn div(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::DIVIDE, Promote::Inexact, &[input, other])?.gradient(
        Keep::OTHERS | Keep::input(1),
        |b, i| {
            let divisor = b.input(1)?;
            if i == 0 { b.grad / divisor.conj() } else { -b.grad * (b.input(0)? / &divisor / &divisor)?.conj()? }
        },
    )
}

/// `input / other`. Integers divide as floats.
#[op(name = "div.Scalar", inplace, pointwise)]
pub fn div_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.div(input, &Tensor::number(other)?)
}

/// `-input`.
#[op(inplace, out, pointwise)]
pub fn neg(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::NEGATE, Promote::Common, &[input])?.gradient(Keep::NOTHING, |b, _| -b.grad)
}

/// The magnitude of each element, which for a complex number is real.
#[op(inplace, out, pointwise)]
pub fn abs(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::ABS, Promote::Common, &[input])?.gradient(Keep::INPUTS, |b, _| b.grad * b.input(0)?.sgn())
}

/// The sign of each element, or the direction of a complex one. It is zero for zero and NaN.
#[op(inplace, out, pointwise)]
pub fn sgn(call: Call, input: &Tensor) -> Result<Tensor> {
    let signs = call.pointwise(&function::SIGN, Promote::Common, &[input])?;
    if !input.dtype().is_complex() {
        return signs.gradient(Keep::NOTHING, |b, _| b.grad.zeros_like());
    }
    signs.gradient(Keep::INPUTS | Keep::OUTPUTS, |b, _| {
        let (direction, magnitude) = (b.output(0)?, b.input(0)?.abs()?);
        let across = b.grad - &direction * (b.grad * direction.conj())?.real();
        (across / &magnitude)?.masked_fill(&magnitude.eq_scalar(0)?, 0)
    })
}
