//! Powers and roots.

use tenon_cpu::pointwise as function;

use crate::dispatch::chain;
use crate::ops::prelude::*;

/// `input` to the power of `exponent`. Integers wrap, and a negative integer power is truncated toward zero.
#[op(name = "pow.Tensor_Tensor", inplace, out, pointwise)]
pub fn pow(call: Call, input: &Tensor, exponent: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::POWER, Promote::Common, &[input, exponent])?.gradient(Keep::INPUTS, |b, i| {
        let operands = b.inputs()?;
        match i {
            0 => chain(b.grad, &function::BASE_GRADIENT, operands, &[], slope_along_base),
            _ => chain(b.grad, &function::EXPONENT_GRADIENT, operands, &[], slope_along_exponent),
        }
    })
}

fn slope_along_base([base, exponent]: [Tensor; 2]) -> Result<Tensor> {
    (&exponent * base.pow(&(&exponent - 1.0)?))?.masked_fill(&exponent.eq_scalar(0)?, 0)
}

fn slope_along_exponent([base, exponent]: [Tensor; 2]) -> Result<Tensor> {
    let mut is_regular = exponent.real()?.ge_scalar(0)?;
    if exponent.dtype().is_complex() {
        is_regular = is_regular.logical_and(&exponent.imag()?.eq_scalar(0)?)?;
    }
    (base.pow(&exponent)? * base.log())?.masked_fill(&base.eq_scalar(0)?.logical_and(&is_regular)?, 0)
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
        let (x, slope) = (b.input(0)?, |x: Tensor| x.pow_scalar(lowered)?.mul_scalar(exponent));
        let shortcuts = [
            (3.0, &function::CUBE_GRADIENT),
            (4.0, &function::FOURTH_POWER_GRADIENT),
            (0.5, &function::SQRT_GRADIENT),
            (1.5, &function::THREE_HALVES_GRADIENT),
        ];
        match shortcuts.iter().find(|(power, _)| exponent.equals(*power)) {
            Some((_, kernel)) => chain(b.grad, kernel, [x], &[], |[x]| slope(x)),
            None if exponent.equals(1.0) => b.grad * slope(x),
            None if exponent.equals(2.0) => {
                chain(b.grad, &function::PRODUCT_GRADIENT, [x], &[exponent], |[x]| slope(x))
            }
            None => chain(b.grad, &function::BASE_GRADIENT, [x, Tensor::number(exponent)?], &[], |[x, _]| slope(x)),
        }
    })
}

/// The number `input` to the power of each element of `exponent`.
#[op(name = "pow.Scalar", out, pointwise)]
pub fn scalar_pow(call: Call, input: Scalar, exponent: &Tensor) -> Result<Tensor> {
    call.pow(&Tensor::number(input)?, exponent)
}

/// `pow` in f64, or in c128 if either operand is complex.
#[op(name = "float_power.Tensor_Tensor", inplace, out, pointwise)]
pub fn float_power(call: Call, input: &Tensor, exponent: &Tensor) -> Result<Tensor> {
    let dtype = if input.dtype().is_complex() || exponent.dtype().is_complex() { DType::C128 } else { DType::F64 };
    check::destination(&call, dtype)?;
    call.pow(&input.to_dtype(dtype)?, &exponent.to_dtype(dtype)?)
}

/// `float_power` with a number for `exponent`.
#[op(name = "float_power.Tensor_Scalar", inplace, out, pointwise)]
pub fn float_power_scalar(call: Call, input: &Tensor, exponent: Scalar) -> Result<Tensor> {
    let dtype = if input.dtype().is_complex() || exponent.dtype().is_complex() { DType::C128 } else { DType::F64 };
    check::destination(&call, dtype)?;
    call.pow_scalar(&input.to_dtype(dtype)?, exponent)
}

/// `float_power` with a number for `input`.
#[op(name = "float_power.Scalar", out, pointwise)]
pub fn scalar_float_power(call: Call, input: Scalar, exponent: &Tensor) -> Result<Tensor> {
    call.float_power(&Tensor::number(input)?, exponent)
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
    call.pointwise(&function::RSQRT, Promote::Inexact, &[input])?.gradient(Keep::OUTPUTS, |b, _| {
        chain(b.grad, &function::RSQRT_GRADIENT, [b.output(0)?], &[], |[y]| y.pow_scalar(3)? * -0.5)
    })
}

/// `1 / input`. Integers divide as floats.
#[op(inplace, out, pointwise)]
pub fn reciprocal(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::RECIPROCAL, Promote::Inexact, &[input])?.gradient(Keep::OUTPUTS, |b, _| {
        chain(b.grad, &function::RECIPROCAL_GRADIENT, [b.output(0)?], &[], |[y]| y.square()?.neg())
    })
}

/// `sqrt(input² + other²)`, without overflow.
#[op(inplace, out, pointwise)]
pub fn hypot(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::HYPOT, Promote::Common, &[input, other])?.gradient(Keep::INPUTS, |b, i| {
        let operands = [b.input(i)?, b.input(1 - i)?];
        chain(b.grad, &function::HYPOT_GRADIENT, operands, &[], |[own, other]| &own / own.hypot(&other))
    })
}
