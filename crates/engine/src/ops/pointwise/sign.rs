//! Signs and magnitudes.

use tenon_cpu::pointwise as function;

use crate::ops::prelude::*;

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
        let direction = b.output(0)?;
        let magnitude = b.input(0)?.abs()?;
        let across = b.grad - &direction * (b.grad * direction.conj())?.real();
        (across / &magnitude)?.masked_fill(&magnitude.eq_scalar(0)?, 0)
    })
}

/// 1 where a real element is positive, -1 where it is negative, and zero for zero and NaN.
#[op(inplace, out, pointwise)]
pub fn sign(call: Call, input: &Tensor) -> Result<Tensor> {
    ensure!(!input.dtype().is_complex(), DType, "{input:?} has no sign: use sgn for its direction");
    call.sgn(input)
}

/// 1 where `input` is positive, `values` where it is zero, and otherwise 0. Both have one dtype.
#[op(inplace, out, pointwise)]
pub fn heaviside(call: Call, input: &Tensor, values: &Tensor) -> Result<Tensor> {
    check::same_dtype(input, values)?;
    check::destination(&call, input.dtype())?;
    call.pointwise(&function::HEAVISIDE, Promote::Common, &[input, values])?.no_gradient()
}

/// Where the sign bit is set, as it is in -0.0.
#[op(out, pointwise)]
pub fn signbit(call: Call, input: &Tensor) -> Result<Tensor> {
    match input.dtype() {
        dtype if dtype.is_inexact() => call.pointwise(&function::SIGN_BIT, Promote::Common, &[input])?.no_gradient(),
        dtype if dtype.is_unsigned() || dtype == DType::Bool => input.zeros_like_with(DType::Bool, None),
        _ => call.lt_scalar(input, 0),
    }
}

/// The magnitude of `input` with the sign of `other`, as floats.
#[op(name = "copysign.Tensor", inplace, out, pointwise)]
pub fn copysign(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::COPY_SIGN, Promote::Inexact, &[input, other])?.gradient(
        Keep::input(0) | Keep::OUTPUTS,
        |b, i| {
            if i == 0 { b.grad * (b.input(0)?.sign()? * b.output(0)?.sign()) } else { b.grad.zeros_like() }
        },
    )
}

/// The magnitude of `input` with the sign of `other`, as floats.
#[op(name = "copysign.Scalar", inplace, out, pointwise)]
pub fn copysign_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.copysign(input, &Tensor::number(other)?)
}
