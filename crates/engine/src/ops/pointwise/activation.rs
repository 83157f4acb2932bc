//! The smooth activation functions of neural networks.

use std::f64::consts::FRAC_1_SQRT_2;

use tenon_cpu::pointwise::{self as function, GELU_CUBIC, GELU_LINEAR, PEAK_DENSITY, SATURATION};

use crate::dispatch::{chain, evaluate};
use crate::ops::prelude::*;

/// What `gelu` takes for the normal distribution function.
#[mode]
pub enum GeluApproximation {
    /// The function itself.
    #[names("none")]
    Exact,
    /// `(1 + tanh(sqrt(2 / π) * (x + 0.044715 x³))) / 2`.
    Tanh,
}

/// `1 / (1 + exp(-input))`.
#[op(inplace, out, pointwise)]
pub fn sigmoid(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::SIGMOID, Promote::Inexact, &[input])?.gradient(Keep::OUTPUTS, |b, _| {
        let y = b.output(0)?;
        if !b.is_recorded() {
            return evaluate(&function::SIGMOID_GRADIENT, &[b.grad, &y]);
        }
        b.grad * (&y * (1.0 - &y))?.conj()
    })
}

/// `log(sigmoid(input))`, without overflow.
#[op(out, pointwise)]
pub fn log_sigmoid(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LOG_SIGMOID, Promote::Common, &[input])?
        .gradient(Keep::INPUTS, |b, _| through_gate(b.grad, b.input(0)?.neg()?))
}

/// `input * sigmoid(input)`.
#[op(inplace, out, pointwise)]
pub fn silu(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::SILU, Promote::Common, &[input])?.gradient(Keep::INPUTS, |b, _| {
        chain(b.grad, &function::SILU_GRADIENT, [b.input(0)?], &[], |[x]| {
            let x = saturated(x)?;
            gated_slope(&x.sigmoid()?, &x)
        })
    })
}

/// `grad * sigmoid(logit)`.
pub(super) fn through_gate(grad: &Tensor, logit: Tensor) -> Result<Tensor> {
    chain(grad, &function::GATE, [logit], &[], |[logit]| logit.sigmoid())
}

/// Brings a real `x` in to where an activation's derivative is as constant, and no power of it overflows.
fn saturated(x: Tensor) -> Result<Tensor> {
    if x.dtype().is_complex() { Ok(x) } else { x.hardtanh_with(-SATURATION, SATURATION) }
}

/// The derivative of `x * sigmoid(u)`, from that `gate` and `x * du/dx`.
fn gated_slope(gate: &Tensor, growth: &Tensor) -> Result<Tensor> {
    gate * ((growth * (1.0 - gate))? + 1.0)
}

/// `input` times the standard normal distribution function there. `approximate` is "none" or "tanh".
#[op(inplace, out, pointwise)]
pub fn gelu(call: Call, input: &Tensor, #[default(Exact)] approximate: GeluApproximation) -> Result<Tensor> {
    let (function, gradient) = match approximate {
        GeluApproximation::Exact => (&function::GELU, &function::GELU_GRADIENT),
        GeluApproximation::Tanh => (&function::GELU_TANH, &function::GELU_TANH_GRADIENT),
    };
    call.pointwise(function, Promote::Common, &[input])?.gradient(Keep::INPUTS, move |b, _| {
        chain(b.grad, gradient, [b.input(0)?], &[], |[x]| gelu_slope(&saturated(x)?, approximate))
    })
}

fn gelu_slope(x: &Tensor, approximate: GeluApproximation) -> Result<Tensor> {
    if approximate == GeluApproximation::Tanh {
        let linear = (x * GELU_LINEAR)?;
        let cubic = (x.pow_scalar(3)? * GELU_CUBIC)?;
        return gated_slope(&(&linear + &cubic)?.sigmoid()?, &linear.add_with(&cubic, 3)?);
    }
    let distribution = ((x * -FRAC_1_SQRT_2)?.erfc()? * 0.5)?;
    let density = ((x.square()? * -0.5)?.exp()? * PEAK_DENSITY)?;
    distribution.addcmul(x, &density)
}

/// `log(1 + exp(beta * input)) / beta`, or `input` itself where `beta * input` exceeds `threshold`.
#[op(out, pointwise)]
pub fn softplus(
    call: Call,
    input: &Tensor,
    #[default(1)] beta: Scalar,
    #[default(20)] threshold: Scalar,
) -> Result<Tensor> {
    call.pointwise_with(&function::SOFTPLUS, Promote::Common, &[input], &[beta, threshold])?.gradient(
        Keep::INPUTS,
        move |b, _| {
            chain(b.grad, &function::SOFTPLUS_GRADIENT, [b.input(0)?], &[beta, threshold], |[x]| {
                let scaled = x.mul_scalar(beta)?;
                scaled.sigmoid()?.masked_fill(&scaled.gt_scalar(threshold)?, 1)
            })
        },
    )
}

/// `input * tanh(softplus(input))`.
#[op(inplace, out, pointwise)]
pub fn mish(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::MISH, Promote::Common, &[input])?.gradient(Keep::INPUTS, |b, _| {
        chain(b.grad, &function::MISH_GRADIENT, [b.input(0)?], &[], |[x]| {
            let x = saturated(x)?;
            let gate = x.softplus()?.tanh()?;
            gate.addcmul(&(&x * x.sigmoid())?, &(1.0 - gate.square()?)?)
        })
    })
}

/// `scale * input` where that is positive, and `scale * alpha * (exp(input_scale * input) - 1)` elsewhere.
#[op(inplace, out, pointwise)]
pub fn elu(
    call: Call,
    input: &Tensor,
    #[default(1)] alpha: Scalar,
    #[default(1)] scale: Scalar,
    #[default(1)] input_scale: Scalar,
) -> Result<Tensor> {
    call.pointwise_with(&function::ELU, Promote::Common, &[input], &[alpha, scale, input_scale])?.gradient(
        Keep::INPUTS,
        move |b, _| {
            let slope_at_zero = alpha.to::<f64>() * scale.to::<f64>() * input_scale.to::<f64>();
            chain(b.grad, &function::ELU_GRADIENT, [b.input(0)?], &[scale, input_scale, slope_at_zero.into()], |[x]| {
                // An exponential that overflowed on the side not taken would make the second derivative NaN.
                let is_positive = x.gt_scalar(0)?;
                let curved = (x.masked_fill(&is_positive, 0)?.mul_scalar(input_scale)?.exp()? * slope_at_zero)?;
                curved.masked_fill(&is_positive, scale)
            })
        },
    )
}

/// `elu` with the `alpha` and `scale` that preserve a mean of 0 and a variance of 1.
#[op(inplace, pointwise)]
pub fn selu(call: Call, input: &Tensor) -> Result<Tensor> {
    call.elu(input, 1.673_263_242_354_377_2, 1.050_700_987_355_480_5, 1)
}

/// `input` where that is positive, and `alpha * (exp(input / alpha) - 1)` elsewhere.
#[op(inplace, pointwise)]
pub fn celu(call: Call, input: &Tensor, #[default(1.0)] alpha: Scalar) -> Result<Tensor> {
    ensure!(!alpha.equals(0.0), Argument, "alpha must not be zero");
    call.elu(input, alpha, 1, 1.0 / alpha.to::<f64>())
}

/// The first half of `input` along `dim`, times the `sigmoid` of the second.
#[op(out)]
pub fn glu(call: Call, input: &Tensor, #[default(-1)] dim: i64) -> Result<Tensor> {
    check::float(input, "input")?;
    ensure!(input.rank() > 0, Shape, "{input:?} has no dimension to halve");
    let size = input.size(dim)?;
    ensure!(size % 2 == 0, Shape, "dimension {dim} of {input:?} has an odd size, and cannot be halved");
    let halves = input.split_with_sizes_with(&[size / 2; 2], dim)?;
    call.pointwise(&function::GATE, Promote::Common, &[&halves[0], &halves[1]])?.gradient(Keep::INPUTS, |b, i| {
        if i == 0 {
            let logit = b.input(1)?;
            return through_gate(b.grad, logit);
        }
        chain(b.grad, &function::GATE_GRADIENT, b.inputs()?, &[], |[x, logit]| {
            x * (logit.sigmoid()? * logit.neg()?.sigmoid())
        })
    })
}
