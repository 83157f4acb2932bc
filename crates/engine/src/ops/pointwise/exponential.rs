//! Exponentials and logarithms.

use std::f64::consts::{LN_2, LN_10};

use tenon_cpu::pointwise as function;

use super::activation::through_gate;
use super::division::through_ratio;
use super::smooth::{smooth, smooth_by_result};
use crate::dispatch::chain;
use crate::ops::prelude::*;

/// e to the power of each element.
#[op(inplace, out, pointwise)]
pub fn exp(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth_by_result(call, &function::EXP, input, |y| Ok(y.clone()))
}

/// 2 to the power of each element.
#[op(inplace, out, pointwise)]
pub fn exp2(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth_by_result(call, &function::EXP2, input, |y| y * LN_2)
}

/// `exp(input) - 1`, which stays accurate near zero.
#[op(inplace, out, pointwise)]
pub fn expm1(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth_by_result(call, &function::EXPM1, input, |y| y + 1.0)
}

/// The natural logarithm of each element.
#[op(inplace, out, pointwise)]
pub fn log(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LOG, Promote::Inexact, &[input])?
        .gradient(Keep::INPUTS, |b, _| b.grad / b.input(0)?.conj())
}

/// The logarithm of each element to base 2.
#[op(inplace, out, pointwise)]
pub fn log2(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LOG2, Promote::Inexact, &[input])?.gradient(Keep::INPUTS, |b, _| {
        chain(b.grad, &function::LOG_GRADIENT, [b.input(0)?], &[LN_2.into()], |[x]| (x * LN_2)?.reciprocal())
    })
}

/// The logarithm of each element to base 10.
#[op(inplace, out, pointwise)]
pub fn log10(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LOG10, Promote::Inexact, &[input])?.gradient(Keep::INPUTS, |b, _| {
        chain(b.grad, &function::LOG_GRADIENT, [b.input(0)?], &[LN_10.into()], |[x]| (x * LN_10)?.reciprocal())
    })
}

/// `log(1 + input)`, which stays accurate near zero.
#[op(inplace, out, pointwise)]
pub fn log1p(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LOG1P, Promote::Inexact, &[input])?
        .gradient(Keep::INPUTS, |b, _| b.grad / (b.input(0)? + 1.0)?.conj())
}

/// `log(exp(input) + exp(other))`, without overflow.
#[op(out, pointwise)]
pub fn logaddexp(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LOG_ADD_EXP, Promote::Common, &[input, other])?.gradient(Keep::INPUTS, |b, i| {
        let widened = |index| b.input(index)?.to_dtype(b.grad.dtype().widened());
        through_gate(b.grad, (widened(i)? - widened(1 - i))?)
    })
}

/// `log2(2^input + 2^other)`, without overflow.
#[op(out, pointwise)]
pub fn logaddexp2(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LOG_ADD_EXP2, Promote::Common, &[input, other])?.gradient(Keep::INPUTS, |b, i| {
        let widened = |index| b.input(index)?.to_dtype(b.grad.dtype().widened());
        through_gate(b.grad, ((widened(i)? - widened(1 - i))? * LN_2)?)
    })
}

/// `input * 2^other`, which is exact for a whole `other` even where the power alone would not fit.
#[op(name = "ldexp.Tensor", inplace, out, pointwise)]
pub fn ldexp(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    let dtype = common_dtype(&[input, other])?;
    if dtype.is_complex() {
        return call.mul(input, &other.to_dtype(dtype)?.exp2()?);
    }
    call.pointwise(&function::LDEXP, Promote::Inexact, &[input, other])?.gradient(
        Keep::input(1) | Keep::OUTPUTS,
        |b, i| {
            let exponent = || b.input(1);
            if i == 0 { b.grad.ldexp(&exponent()?) } else { (b.grad * b.output(0))? * LN_2 }
        },
    )
}

/// A mantissa whose magnitude is from 1/2 up to 1, and an i32 exponent, with `ldexp(mantissa, exponent) = input`.
/// Zero, infinity and NaN are their own mantissas.
#[op(name = "frexp.Tensor", out, returns(mantissa, exponent))]
pub fn frexp(call: Call, input: &Tensor) -> Result<(Tensor, Tensor)> {
    check::float(input, "input")?;
    let exponent = call.pointwise(&function::BINARY_EXPONENT, Promote::Common, &[input])?.no_gradient()?;
    Ok((input.ldexp(&exponent.neg()?)?, exponent))
}

/// `log(input / (1 - input))`, the inverse of `sigmoid`. With `eps`, the input is first clamped to `[eps, 1 - eps]`.
#[op(inplace, out, pointwise)]
pub fn logit(call: Call, input: &Tensor, #[default(None)] eps: Option<f64>) -> Result<Tensor> {
    let eps = eps.filter(|eps| *eps >= 0.0);
    let (low, high) = eps.map_or((f64::NEG_INFINITY, f64::INFINITY), |eps| (eps, 1.0 - eps));
    call.pointwise_with(&function::LOGIT, Promote::Inexact, &[input], &[low.into(), high.into()])?.gradient(
        Keep::INPUTS,
        move |b, _| {
            let x = b.input(0)?;
            let margin = eps.unwrap_or(0.0);
            let inside = x.ge_scalar(margin)?.logical_and(&x.le_scalar(1.0 - margin)?)?;
            inside.choose_or_scalar(&(b.grad / (&x * (1.0 - &x)))?, if eps.is_some() { 0.0 } else { f64::NAN })
        },
    )
}

/// `input * log(other)`, but zero where `input` is zero and `other` is not NaN.
#[op(name = "xlogy.Tensor", inplace, out, pointwise)]
pub fn xlogy(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::XLOGY, Promote::Inexact, &[input, other])?.gradient(Keep::INPUTS, |b, i| {
        let [x, y] = b.inputs()?;
        if i == 1 {
            return through_ratio(b.grad, x, y);
        }
        b.grad.xlogy(&y)?.masked_fill(&x.eq_scalar(0)?.logical_and(&y.le_scalar(0)?)?, 0)
    })
}

/// `input * log(other)`, but zero where `input` is zero and `other` is not NaN.
#[op(name = "xlogy.Scalar_Other", inplace, out, pointwise)]
pub fn xlogy_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.xlogy(input, &Tensor::number(other)?)
}

/// `input * log(other)`, but zero where `input` is zero and `other` is not NaN.
#[op(name = "xlogy.Scalar_Self", out, pointwise)]
pub fn scalar_xlogy(call: Call, input: Scalar, other: &Tensor) -> Result<Tensor> {
    call.xlogy(&Tensor::number(input)?, other)
}

/// `input * log1p(other)`, but zero where `input` is zero and `other` is not NaN.
#[op(out, pointwise)]
pub fn special_xlog1py(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::XLOG1PY, Promote::Inexact, &[input, other])?.gradient(Keep::INPUTS, |b, i| {
        let [x, y] = b.inputs()?;
        if i == 1 {
            return through_ratio(b.grad, x, (y + 1.0)?);
        }
        b.grad.special_xlog1py(&y)?.masked_fill(&x.eq_scalar(0)?.logical_and(&y.le_scalar(-1)?)?, 0)
    })
}

/// `special_xlog1py` with a number for `other`.
#[op(name = "special_xlog1py.other_scalar", out, pointwise)]
pub fn special_xlog1py_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.special_xlog1py(input, &Tensor::number(other)?)
}

/// `special_xlog1py` with a number for `input`.
#[op(name = "special_xlog1py.self_scalar", out, pointwise)]
pub fn scalar_special_xlog1py(call: Call, input: Scalar, other: &Tensor) -> Result<Tensor> {
    call.special_xlog1py(&Tensor::number(input)?, other)
}

/// `-input * log(input)`, which is 0 at zero and minus infinity below it.
#[op(out, pointwise)]
pub fn special_entr(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth(call, &function::ENTROPY, input, |x| -1.0 - x.log()?)
}
