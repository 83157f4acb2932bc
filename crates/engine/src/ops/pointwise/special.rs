//! The error function, the gamma function and their relatives.

use std::f64::consts::FRAC_2_SQRT_PI;

use tenon_cpu::pointwise as function;

use super::smooth::{smooth, smooth_by_result};
use crate::ops::prelude::*;

/// The error function of each element.
#[op(inplace, out, pointwise)]
pub fn erf(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth(call, &function::ERF, input, |x| x.square()?.neg()?.exp()? * FRAC_2_SQRT_PI)
}

/// `1 - erf(input)`, which stays accurate where it is small.
#[op(inplace, out, pointwise)]
pub fn erfc(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth(call, &function::ERFC, input, |x| x.square()?.neg()?.exp()? * -FRAC_2_SQRT_PI)
}

/// The inverse error function of each element; NaN outside `[-1, 1]`.
#[op(inplace, out, pointwise)]
pub fn erfinv(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth_by_result(call, &function::ERFINV, input, |y| y.square()?.exp()? / FRAC_2_SQRT_PI)
}

/// The logarithm of the magnitude of the gamma function.
#[op(inplace, out, pointwise)]
pub fn lgamma(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth(call, &function::LGAMMA, input, Tensor::digamma)
}

/// The derivative of `lgamma`. It is NaN at the negative integers.
#[op(inplace, out, pointwise)]
pub fn digamma(call: Call, input: &Tensor) -> Result<Tensor> {
    smooth(call, &function::DIGAMMA, input, |x| polygamma(1, x))
}

/// The `n`th derivative of `digamma`.
#[op(out, pointwise)]
pub fn polygamma(call: Call, n: i64, input: &Tensor) -> Result<Tensor> {
    ensure!(n >= 0, Argument, "the order n must not be negative, but is {n}");
    call.pointwise_with(&function::POLYGAMMA, Promote::Inexact, &[input], &[n.into()])?
        .gradient(Keep::INPUTS, move |b, _| b.grad * polygamma(n.saturating_add(1), &b.input(0)?))
}

/// Overwrites `input` with the `n`th derivative of `digamma` there.
#[op(pointwise)]
pub fn polygamma_(input: &Tensor, n: i64) -> Result<()> {
    ensure!(input.dtype().is_inexact(), DType, "a result of f32 cannot be written to {}", input.dtype());
    // The gradient keeps its argument, so that must not be what is overwritten.
    input.copy_(&polygamma(n, &input.copied()?)?)
}
