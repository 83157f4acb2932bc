//! Sums and products.

use tenon_cpu::pointwise as function;

use super::division::{through_divisor, through_ratio};
use crate::dispatch::chain;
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
    call.pointwise_with(&function::ADD_SCALED, Promote::Common, &[input, other], &[alpha])?.gradient(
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

/// `other - alpha * input`.
#[op(name = "rsub.Tensor", pointwise)]
pub fn rsub(call: Call, input: &Tensor, other: &Tensor, #[default(1)] alpha: Scalar) -> Result<Tensor> {
    call.sub(other, input, alpha)
}

/// `other - alpha * input`.
#[op(name = "rsub.Scalar", pointwise)]
pub fn rsub_scalar(call: Call, input: &Tensor, other: Scalar, #[default(1)] alpha: Scalar) -> Result<Tensor> {
    call.sub(&Tensor::number(other)?, input, alpha)
}

/// `input + value * tensor1 * tensor2`.
#[op(inplace, out, pointwise)]
pub fn addcmul(
    call: Call,
    input: &Tensor,
    tensor1: &Tensor,
    tensor2: &Tensor,
    #[default(1)] value: Scalar,
) -> Result<Tensor> {
    let inputs = [input, tensor1, tensor2];
    let dtype = common_dtype(&inputs)?;
    call.pointwise_with(&function::ADD_PRODUCT, Promote::To(dtype), &inputs, &[value.check_fits(dtype.widened())?])?
        .gradient(Keep::input(1) | Keep::input(2), move |b, i| {
            if i == 0 {
                return Ok(b.grad.clone());
            }
            chain(b.grad, &function::PRODUCT_GRADIENT, [b.input(3 - i)?], &[value], |[other]| other.mul_scalar(value))
        })
}

/// `input + value * tensor1 / tensor2`. The last two may not both be integers.
#[op(inplace, out, pointwise)]
pub fn addcdiv(
    call: Call,
    input: &Tensor,
    tensor1: &Tensor,
    tensor2: &Tensor,
    #[default(1)] value: Scalar,
) -> Result<Tensor> {
    let is_inexact = tensor1.dtype().is_inexact() || tensor2.dtype().is_inexact();
    ensure!(is_inexact, DType, "{tensor1:?} / {tensor2:?} is an integer division: use div, which can round it");
    let inputs = [input, tensor1, tensor2];
    let dtype = common_dtype(&inputs)?;
    const DIVIDEND: usize = 1;
    const DIVISOR: usize = 2;
    call.pointwise_with(&function::ADD_QUOTIENT, Promote::To(dtype), &inputs, &[value.check_fits(dtype.widened())?])?
        .gradient(Keep::input(DIVIDEND) | Keep::input(DIVISOR), move |b, i| match i {
            DIVIDEND => through_ratio(b.grad, Tensor::number(value)?, b.input(DIVISOR)?),
            DIVISOR => through_divisor(b.grad, value, b.input(DIVIDEND)?, b.input(DIVISOR)?),
            _ => Ok(b.grad.clone()),
        })
}

/// `input + weight * (end - input)`, which is exactly `end` at a weight of 1.
/// All three have one dtype, except that a weight of rank 0 may have any.
#[op(name = "lerp.Tensor", inplace, out, pointwise)]
pub fn lerp(call: Call, input: &Tensor, end: &Tensor, weight: &Tensor) -> Result<Tensor> {
    check::same_dtype(input, end)?;
    if weight.rank() > 0 {
        check::same_dtype(input, weight)?;
    }
    ensure!(input.dtype().is_inexact(), DType, "there is nothing between the elements of {input:?} and {end:?}");
    const WEIGHT: usize = 2;
    call.pointwise(&function::INTERPOLATE, Promote::Common, &[input, end, weight])?.gradient(
        Keep::input(WEIGHT) | if weight.requires_grad() { Keep::INPUTS } else { Keep::NOTHING },
        |b, i| match i {
            0 => b.grad * (1.0 - b.input(WEIGHT)?)?.conj(),
            1 => b.grad * b.input(WEIGHT)?.conj(),
            _ => chain(b.grad, &function::WEIGHT_GRADIENT, b.inputs()?, &[], |[start, end]| end - start),
        },
    )
}

/// `input + weight * (end - input)`, which is exactly `end` at a weight of 1. Both tensors have one dtype.
#[op(name = "lerp.Scalar", inplace, out, pointwise)]
pub fn lerp_scalar(call: Call, input: &Tensor, end: &Tensor, weight: Scalar) -> Result<Tensor> {
    call.lerp(input, end, &Tensor::number(weight.check_fits(input.dtype().to_inexact().widened())?)?)
}
