//! Powers and roots.

use tenon_cpu::pointwise as function;

use super::smooth::smooth_by_result;
use crate::ops::prelude::*;

/// `input` to the power of `exponent`. Integers wrap, and a negative integer power is truncated toward zero.
#[op(name = "pow.Tensor_Tensor", inplace, out, pointwise)]
pub fn pow(call: Call, input: &Tensor, exponent: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::POWER, Promote::Common, &[input, exponent])?.gradient(Keep::INPUTS, |b, i| {
        let dtype = b.grad.dtype();
        let (base, exponent) = (b.input(0)?.to_dtype(dtype)?, b.input(1)?.to_dtype(dtype)?);
        let (slope, is_flat) = if i == 0 {
            (&exponent * base.pow(&(&exponent - 1.0)?), exponent.eq_scalar(0)?)
        } else {
            let mut is_regular = exponent.real()?.ge_scalar(0)?;
            if dtype.is_complex() {
                is_regular = is_regular.logical_and(&exponent.imag()?.eq_scalar(0)?)?;
            }
            (base.pow(&exponent)? * base.log(), base.eq_scalar(0)?.logical_and(&is_regular)?)
        };
        b.grad * slope?.masked_fill(&is_flat, 0)?.conj()
    })
}

/// `input` to the power of `exponent`. Integers wrap, and are refused a negative integer power.
#[op(name = "pow.Tensor_Scalar", inplace, out, pointwise)]
pub fn pow_scalar(call: Call, input: &Tensor, exponent: Scalar) -> Result<Tensor> {
    let number = Tensor::number(exponent)?;
    let dtype = common_dtype(&[input, &number])?;
    if dtype.is_integer() {
        ensure!(exponent.to::<f64>() >= 0.0, Argument, "{input:?} cannot be raised to the negative power {exponent}");
    }
    let shortcuts = [
        (1.0, &function::IDENTITY),
        (2.0, &function::SQUARE),
        (3.0, &function::CUBE),
        (0.5, &function::SQRT),
        (-0.5, &function::RSQRT),
        (-1.0, &function::RECIPROCAL),
        (0.0, &function::ONE),
    ];
    let powers = match shortcuts.iter().find(|(power, _)| exponent.equals(*power)) {
        Some((_, function)) => call.pointwise(function, Promote::To(dtype), &[input])?,
        None => {
            exponent.check_fits(dtype.widened())?;
            call.pointwise(&function::POWER, Promote::To(dtype), &[input, &number])?
        }
    };
    powers.gradient(Keep::input(0), move |b, _| {
        if exponent.equals(0.0) {
            return b.grad.zeros_like();
        }
        let lowered = match exponent {
            Scalar::Complex(power) => Scalar::Complex(power - 1.0),
            real => Scalar::Float(real.to::<f64>() - 1.0),
        };
        b.grad * b.input(0)?.pow_scalar(lowered)?.mul_scalar(exponent)?.conj()
    })
}

/// The number `input` to the power of each element of `exponent`.
#[op(name = "pow.Scalar", out, pointwise)]
pub fn scalar_pow(call: Call, input: Scalar, exponent: &Tensor) -> Result<Tensor> {
    call.pow(&Tensor::number(input)?, exponent)
}

/// Each element times itself. Bools give i64.
#[op(inplace, out, pointwise)]
pub fn square(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pow_scalar(input, 2)
}

/// The square root of each element.
#[op(inplace, out, pointwise)]
pub fn sqrt(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::SQRT, Promote::Inexact, &[input])?
        .gradient(Keep::OUTPUTS, |b, _| b.grad / (b.output(0)?.conj()? * 2.0))
}

/// `1 / sqrt(input)`.
#[op(inplace, out, pointwise)]
pub fn rsqrt(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth_by_result(call, &function::RSQRT, input, |y| y.pow_scalar(3)? * -0.5)
}

/// `1 / input`. Integers divide as floats.
#[op(inplace, out, pointwise)]
pub fn reciprocal(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth_by_result(call, &function::RECIPROCAL, input, |y| y.square()?.neg())
}

/// `sqrt(input² + other²)`, without overflow.
#[op(inplace, out, pointwise)]
pub fn hypot(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::HYPOT, Promote::Common, &[input, other])?
        .gradient(Keep::INPUTS | Keep::OUTPUTS, |b, i| b.grad * (b.input(i)? / b.output(0)))
}
