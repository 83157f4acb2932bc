//! Circular and hyperbolic functions, and their inverses.

use std::f64::consts::PI;

use tenon_cpu::pointwise as function;

use super::smooth::smooth;
use crate::dispatch::{chain, evaluate};
use crate::ops::prelude::*;

/// The sine of each angle, in radians.
#[op(inplace, out, pointwise)]
pub fn sin(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth(call, &function::SIN, input, Tensor::cos)
}

/// The cosine of each angle, in radians.
#[op(inplace, out, pointwise)]
pub fn cos(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth(call, &function::COS, input, |x| x.sin()?.neg())
}

/// The tangent of each angle, in radians.
#[op(inplace, out, pointwise)]
pub fn tan(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::TAN, Promote::Inexact, &[input])?.gradient(Keep::OUTPUTS, |b, _| {
        chain(b.grad, &function::TAN_GRADIENT, [b.output(0)?], &[], |[y]| y.square()? + 1.0)
    })
}

/// The inverse sine of each element.
#[op(inplace, out, pointwise)]
pub fn asin(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::ASIN, Promote::Inexact, &[input])?.gradient(Keep::INPUTS, |b, _| {
        chain(b.grad, &function::ASIN_GRADIENT, [b.input(0)?], &[1.into()], |[x]| (1.0 - x.square()?)?.rsqrt())
    })
}

/// The inverse cosine of each element.
#[op(inplace, out, pointwise)]
pub fn acos(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::ACOS, Promote::Inexact, &[input])?.gradient(Keep::INPUTS, |b, _| {
        chain(b.grad, &function::ASIN_GRADIENT, [b.input(0)?], &[(-1).into()], |[x]| {
            (1.0 - x.square()?)?.rsqrt()?.neg()
        })
    })
}

/// The inverse tangent of each element.
#[op(inplace, out, pointwise)]
pub fn atan(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::ATAN, Promote::Inexact, &[input])?.gradient(Keep::INPUTS, |b, _| {
        chain(b.grad, &function::ATAN_GRADIENT, [b.input(0)?], &[], |[x]| (x.square()? + 1.0)?.reciprocal())
    })
}

/// The angle of the point (`other`, `input`), from -π to π.
#[op(inplace, out, pointwise)]
pub fn atan2(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::ATAN2, Promote::Inexact, &[input, other])?.gradient(Keep::INPUTS, |b, i| {
        let operands = [b.input(i)?, b.input(1 - i)?];
        let sign = if i == 0 { 1.0 } else { -1.0 };
        chain(b.grad, &function::ATAN2_GRADIENT, operands, &[sign.into()], |[own, other]| {
            let radius = own.hypot(&other)?;
            ((other * sign)? / &radius / &radius)?.masked_fill(&radius.eq_scalar(0)?, 0)
        })
    })
}

/// The hyperbolic sine of each element.
#[op(inplace, out, pointwise)]
pub fn sinh(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth(call, &function::SINH, input, Tensor::cosh)
}

/// The hyperbolic cosine of each element.
#[op(inplace, out, pointwise)]
pub fn cosh(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth(call, &function::COSH, input, Tensor::sinh)
}

/// The hyperbolic tangent of each element.
#[op(inplace, out, pointwise)]
pub fn tanh(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::TANH, Promote::Inexact, &[input])?.gradient(Keep::OUTPUTS, |b, _| {
        let y = b.output(0)?;
        if !b.is_recorded() {
            return evaluate(&function::TANH_GRADIENT, &[b.grad, &y]);
        }
        b.grad * (1.0 - y.square()?)?.conj()
    })
}

/// The inverse hyperbolic sine of each element.
#[op(inplace, out, pointwise)]
pub fn asinh(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::ASINH, Promote::Inexact, &[input])?.gradient(Keep::INPUTS, |b, _| {
        chain(b.grad, &function::ASINH_GRADIENT, [b.input(0)?], &[], |[x]| (x.square()? + 1.0)?.rsqrt())
    })
}

/// The inverse hyperbolic cosine of each element.
#[op(inplace, out, pointwise)]
pub fn acosh(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::ACOSH, Promote::Inexact, &[input])?.gradient(Keep::INPUTS, |b, _| {
        let kernel =
            if b.dtype(0).is_complex() { &function::COMPLEX_ACOSH_GRADIENT } else { &function::ACOSH_GRADIENT };
        chain(b.grad, kernel, [b.input(0)?], &[], |[x]| (&x + 1.0)?.rsqrt()? * (x - 1.0)?.rsqrt())
    })
}

/// The inverse hyperbolic tangent of each element.
#[op(inplace, out, pointwise)]
pub fn atanh(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::ATANH, Promote::Inexact, &[input])?.gradient(Keep::INPUTS, |b, _| {
        chain(b.grad, &function::ATANH_GRADIENT, [b.input(0)?], &[], |[x]| (1.0 - x.square()?)?.reciprocal())
    })
}

/// `sin(πx) / (πx)` of each element, and 1 at zero.
#[op(inplace, out, pointwise)]
pub fn sinc(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::SINC, Promote::Inexact, &[input])?.gradient(Keep::INPUTS, |b, _| {
        chain(b.grad, &function::SINC_GRADIENT, [b.input(0)?], &[], |[x]| {
            // At zero the series stands in, so that the second derivative is right there too.
            let is_zero = x.eq_scalar(0)?;
            let apart = x.masked_fill(&is_zero, 1)?;
            let slope = (((&apart * PI)?.cos()? - apart.sinc())? / &apart)?;
            is_zero.choose(&(x * (-PI * PI / 3.0))?, &slope)
        })
    })
}

/// Each angle in degrees, as radians.
#[op(inplace, out, pointwise)]
pub fn deg2rad(call: Call, input: &Tensor) -> Result<Tensor> {
    rescale_angle(call, input, PI / 180.0)
}

/// Each angle in radians, as degrees.
#[op(inplace, out, pointwise)]
pub fn rad2deg(call: Call, input: &Tensor) -> Result<Tensor> {
    rescale_angle(call, input, 180.0 / PI)
}

fn rescale_angle(call: Call, input: &Tensor, factor: f64) -> Result<Tensor> {
    ensure!(!input.dtype().is_complex(), DType, "an angle is real, but the input is {input:?}");
    call.mul_scalar(input, factor)
}
