//! The gamma function and its relatives.

use std::f64::consts::PI;

use tenon_cpu::pointwise::{self as function, Function};

use crate::dispatch::chain;
use crate::ops::prelude::*;

/// The gradient of a function whose derivative is the `polygamma` of that `order`.
fn through_polygamma(b: &Backward<'_>, order: i64) -> Result<Tensor> {
    let kernel = match order {
        0 => &function::LGAMMA_GRADIENT,
        1 => &function::DIGAMMA_GRADIENT,
        _ => &function::SCALED_POLYGAMMA,
    };
    chain(b.grad, kernel, [b.input(0)?], &[order.into()], |[x]| polygamma(order, &x))
}

/// The logarithm of the magnitude of the gamma function.
#[op(inplace, out, pointwise)]
pub fn lgamma(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LGAMMA, Promote::Inexact, &[input])?
        .gradient(Keep::INPUTS, |b, _| through_polygamma(b, 0))
}

/// The derivative of `lgamma`. It is NaN at the negative integers.
#[op(inplace, out, pointwise)]
pub fn digamma(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::DIGAMMA, Promote::Inexact, &[input])?
        .gradient(Keep::INPUTS, |b, _| through_polygamma(b, 1))
}

/// The `n`th derivative of `digamma`.
#[op(out, pointwise)]
pub fn polygamma(call: Call, n: i64, input: &Tensor) -> Result<Tensor> {
    ensure!(n >= 0, Argument, "the order n must not be negative, but is {n}");
    let kernel = match n {
        0 => &function::DIGAMMA,
        1 => &function::TRIGAMMA,
        _ => &function::POLYGAMMA,
    };
    call.pointwise_with(kernel, Promote::Inexact, &[input], &[n.into()])?
        .gradient(Keep::INPUTS, move |b, _| through_polygamma(b, n.saturating_add(1)))
}

/// Overwrites `input` with the `n`th derivative of `digamma` there.
#[op(pointwise)]
pub fn polygamma_(input: &Tensor, n: i64) -> Result<()> {
    ensure!(input.dtype().is_inexact(), DType, "a result of f32 cannot be written to {}", input.dtype());
    // The gradient keeps its argument, so that must not be what is overwritten.
    input.copy_(&polygamma(n, &input.copied()?)?)
}

/// The logarithm of the multivariate gamma function of the dimension `p`.
#[op(inplace, out, pointwise)]
pub fn mvlgamma(input: &Tensor, p: i64) -> Result<Tensor> {
    ensure!(p >= 1, Argument, "the dimension p must be at least 1, but is {p}");
    ensure!(input.dtype() != DType::Bool, DType, "{input:?} must hold numbers");
    let dtype = input.dtype().to_inexact();
    let halves = (ops::arange_with(p, dtype.widened())? * 0.5)?;
    let shape = [&[p][..], &vec![1; input.rank()]].concat();
    let terms = (input.to_dtype(dtype.widened())? - halves.view(&shape))?.lgamma()?;
    (terms.sum_dims(Some(&[0]))? + p as f64 * (p - 1) as f64 * PI.ln() / 4.0)?.to_dtype(dtype)
}

/// A share of the gamma distribution, which grows with x at `sign` times its density.
fn share(call: Call, kernel: &'static Function, shape: &Tensor, x: &Tensor, sign: f64) -> Result<Tensor> {
    call.pointwise(kernel, Promote::Common, &[shape, x])?.gradient(Keep::INPUTS, move |b, i| {
        ensure!(i == 1, Autograd, "there is no gradient along the shape of a gamma distribution");
        let [shape, x] = b.inputs()?;
        let (shape, x) = (ops::doubled(&shape)?, ops::doubled(&x)?);
        let log_density = (((&shape - 1.0)?.xlogy(&x)? - &x)? - shape.lgamma())?;
        b.grad * (log_density.exp()? * sign)
    })
}

/// The regularized lower incomplete gamma function: the share of the gamma distribution of the shape `input` that
/// lies below `other`. Only `other` has a gradient.
#[op(inplace, out, pointwise)]
pub fn igamma(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    share(call, &function::GAMMA_BELOW, input, other, 1.0)
}

/// `1 - igamma(input, other)`, which stays accurate where it is small.
#[op(inplace, out, pointwise)]
pub fn igammac(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    share(call, &function::GAMMA_ABOVE, input, other, -1.0)
}

/// Hurwitz's zeta function: the sum of `(other + k)^-input` over all k from 0. Only `other` has a gradient.
#[op(out, pointwise)]
pub fn special_zeta(call: Call, input: &Tensor, other: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::ZETA, Promote::Inexact, &[input, other])?.gradient(Keep::INPUTS, |b, i| {
        ensure!(i == 1, Autograd, "there is no gradient along the power of the zeta function");
        let [power, offset] = b.inputs()?;
        b.grad * (power.neg()? * (&power + 1.0)?.special_zeta(&offset))
    })
}

/// `special_zeta` with a number for `other`.
#[op(name = "special_zeta.other_scalar", out, pointwise)]
pub fn special_zeta_scalar(call: Call, input: &Tensor, other: Scalar) -> Result<Tensor> {
    call.special_zeta(input, &Tensor::number(other)?)
}

/// `special_zeta` with a number for `input`.
#[op(name = "special_zeta.self_scalar", out, pointwise)]
pub fn scalar_special_zeta(call: Call, input: Scalar, other: &Tensor) -> Result<Tensor> {
    call.special_zeta(&Tensor::number(input)?, other)
}
