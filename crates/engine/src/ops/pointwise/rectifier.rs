//! Activation functions that are made of straight pieces, or nearly.

use tenon_cpu::pointwise as function;

use crate::dispatch::chain;
use crate::dispatch::evaluate;
use crate::ops::prelude::*;

/// Where `low < x < high`.
fn between(x: &Tensor, low: impl Into<Scalar>, high: impl Into<Scalar>) -> Result<Tensor> {
    x.gt_scalar(low)?.logical_and(&x.lt_scalar(high)?)
}

/// Each element, or zero where it is negative.
#[op(inplace, pointwise)]
pub fn relu(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::RELU, Promote::Common, &[input])?.gradient(Keep::OUTPUTS, |b, _| {
        let y = b.output(0)?;
        if !b.is_recorded() {
            return evaluate(&function::RELU_GRADIENT, &[b.grad, &y]);
        }
        b.grad.masked_fill(&y.le_scalar(0)?, 0)
    })
}

/// Each element limited to `[0, 6]`.
#[op(inplace, pointwise)]
pub fn relu6(call: Call, input: &Tensor) -> Result<Tensor> {
    call.hardtanh(input, 0, 6)
}

/// Each element, times `negative_slope` where it is negative.
#[op(inplace, out, pointwise)]
pub fn leaky_relu(call: Call, input: &Tensor, #[default(0.01)] negative_slope: Scalar) -> Result<Tensor> {
    check::float(input, "input")?;
    leak(call, input, &Tensor::number(negative_slope)?)
}

/// Each element, times `weight` where it is negative. There is one weight, or one for each index of dimension 1.
#[op]
pub fn prelu(call: Call, input: &Tensor, weight: &Tensor) -> Result<Tensor> {
    check::same_dtype(input, weight)?;
    let channels = input.sizes().get(1).copied().unwrap_or(1);
    let fits = weight.rank() <= 1 && (weight.numel() == 1 || weight.numel() == channels);
    ensure!(fits, Shape, "the weight {weight:?} must hold 1 slope or {channels}, one for each channel of {input:?}");
    let sizes: Dims = (0..input.rank()).map(|axis| if axis == 1 { weight.numel() } else { 1 }).collect();
    leak(call, input, &weight.reshape(&sizes)?)
}

fn leak(call: Call, input: &Tensor, slope: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::LEAK, Promote::Common, &[input, slope])?.gradient(Keep::INPUTS, |b, i| {
        let [x, slope] = b.inputs()?;
        let is_positive = x.gt_scalar(0)?;
        match i {
            0 => is_positive.choose(b.grad, &(b.grad * slope)?),
            _ => (b.grad * x)?.masked_fill(&is_positive, 0),
        }
    })
}

/// Each element, or `value` where it is at most `threshold`.
#[op(inplace, out, pointwise)]
pub fn threshold(call: Call, input: &Tensor, threshold: Scalar, value: Scalar) -> Result<Tensor> {
    let parameters = [threshold.check_fits(input.dtype().widened())?, value.check_fits(input.dtype().widened())?];
    call.pointwise_with(&function::THRESHOLD, Promote::Common, &[input], &parameters)?
        .gradient(Keep::INPUTS, move |b, _| b.grad.masked_fill(&b.input(0)?.le_scalar(threshold)?, 0))
}

/// Each element limited to `[min_val, max_val]`. Unlike `clamp` it keeps the dtype, and has no gradient at a bound.
#[op(inplace, out, pointwise)]
pub fn hardtanh(
    call: Call,
    input: &Tensor,
    #[default(-1)] min_val: Scalar,
    #[default(1)] max_val: Scalar,
) -> Result<Tensor> {
    let dtype = input.dtype();
    ensure!(dtype != DType::Bool, DType, "bool is not supported");
    let is_negative = min_val.to::<i64>() < 0 || max_val.to::<i64>() < 0;
    ensure!(!(dtype.is_unsigned() && is_negative), Argument, "{dtype} cannot be limited to [{min_val}, {max_val}]");
    let bounds = [min_val.check_fits(dtype.widened())?, max_val.check_fits(dtype.widened())?];
    call.pointwise_with(&function::LIMIT, Promote::To(dtype), &[input], &bounds)?
        .gradient(Keep::input(0), move |b, _| between(&b.input(0)?, min_val, max_val)?.choose_or_scalar(b.grad, 0))
}

/// `relu6(input + 3) / 6`.
#[op(inplace, out, pointwise)]
pub fn hardsigmoid(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::HARD_SIGMOID, Promote::Common, &[input])?.gradient(Keep::INPUTS, |b, _| {
        let slope = |[x]: [Tensor; 1]| between(&x, -3, 3)?.to_dtype(x.dtype())? / 6.0;
        chain(b.grad, &function::HARD_SIGMOID_GRADIENT, [b.input(0)?], &[], slope)
    })
}

/// `input * hardsigmoid(input)`.
#[op(inplace, out, pointwise)]
pub fn hardswish(call: Call, input: &Tensor) -> Result<Tensor> {
    call.pointwise(&function::HARD_SWISH, Promote::Common, &[input])?.gradient(Keep::INPUTS, |b, _| {
        chain(b.grad, &function::HARD_SWISH_GRADIENT, [b.input(0)?], &[], |[x]| {
            let curved = ((&x / 3.0)? + 0.5)?;
            x.lt_scalar(3)?.choose_or_scalar(&curved, 1)?.masked_fill(&x.le_scalar(-3)?, 0)
        })
    })
}

/// Each element, or zero where its magnitude is at most `lambd`.
#[op(out, pointwise)]
pub fn hardshrink(call: Call, input: &Tensor, #[default(0.5)] lambd: Scalar) -> Result<Tensor> {
    shrink(call, &function::HARD_SHRINK, input, lambd)
}

/// Each element moved toward zero by `lambd`, but not past it.
#[op(out, pointwise)]
pub fn softshrink(call: Call, input: &Tensor, #[default(0.5)] lambd: Scalar) -> Result<Tensor> {
    ensure!(lambd.to::<f64>() >= 0.0, Argument, "lambd must not be negative, but is {lambd}");
    shrink(call, &function::SOFT_SHRINK, input, lambd.check_fits(input.dtype())?)
}

fn shrink(call: Call, function: &'static function::Function, input: &Tensor, lambd: Scalar) -> Result<Tensor> {
    call.pointwise_with(function, Promote::Common, &[input], &[lambd])?.gradient(Keep::INPUTS, move |b, _| {
        let slope = |[x]: [Tensor; 1]| x.ones_like()?.masked_fill(&x.abs()?.le_scalar(lambd)?, 0);
        chain(b.grad, &function::SHRINK_GRADIENT, [b.input(0)?], &[lambd], slope)
    })
}
