//! Losses between corresponding elements.

use std::f64::consts::TAU;

use tenon_cpu::loss as function;

use crate::ops::prelude::*;

/// What becomes of the losses of a batch.
#[mode(numbered)]
pub enum LossReduction {
    /// They are returned as they are.
    None,
    /// Their mean.
    Mean,
    /// Their sum.
    Sum,
}

impl LossReduction {
    pub(super) fn apply(self, losses: Result<Tensor>) -> Result<Tensor> {
        match self {
            LossReduction::None => losses,
            LossReduction::Mean => losses?.mean(),
            LossReduction::Sum => losses?.sum(),
        }
    }
}

/// Rounds a loss that was worked out in f32 to the half type of `model`, if it has one.
pub(super) fn narrowed(loss: Result<Tensor>, model: &Tensor) -> Result<Tensor> {
    if model.dtype().is_half() { loss?.to_dtype(model.dtype()) } else { loss }
}

/// `(input - target)²`.
#[op(out)]
pub fn mse_loss(
    call: Call,
    input: &Tensor,
    target: &Tensor,
    #[default(LossReduction::Mean)] reduction: LossReduction,
) -> Result<Tensor> {
    let losses = call.pointwise(&function::SQUARED_ERROR, Promote::Common, &[input, target])?;
    reduction.apply(losses.gradient(Keep::INPUTS, |b, i| squared_error_slope(b.grad, &b.input(i)?, &b.input(1 - i)?)))
}

/// `2 * grad * (input - target)`.
#[op]
fn squared_error_slope(call: Call, grad: &Tensor, input: &Tensor, target: &Tensor) -> Result<Tensor> {
    let slopes = call.pointwise(&function::SQUARED_ERROR_SLOPE, Promote::To(grad.dtype()), &[grad, input, target])?;
    slopes.gradient(Keep::INPUTS, |b, i| match i {
        0 => squared_error_slope(b.grad, &b.input(1)?, &b.input(2)?),
        _ => (b.grad * b.input(0))? * if i == 1 { 2.0 } else { -2.0 },
    })
}

/// `|input - target|`.
#[op]
pub fn l1_loss(
    input: &Tensor,
    target: &Tensor,
    #[default(LossReduction::Mean)] reduction: LossReduction,
) -> Result<Tensor> {
    reduction.apply((input - target)?.abs())
}

/// A parabola up to a distance of `knee`, which goes on as a line of the given `slope`.
fn huber(call: Call, input: &Tensor, target: &Tensor, knee: f64, slope: f64) -> Result<Tensor> {
    let parameters = [knee, slope, slope / knee].map(Scalar::from);
    let losses = call.pointwise_with(&function::HUBER, Promote::Common, &[input, target], &parameters)?;
    losses.gradient(Keep::INPUTS, move |b, i| {
        let difference = (b.input(i)? - b.input(1 - i)?)?;
        let outer = (difference.sgn()? * slope)?;
        if knee == 0.0 {
            return b.grad * outer;
        }
        b.grad * difference.abs()?.ge_scalar(knee)?.choose(&outer, &(&difference * (slope / knee))?)
    })
}

/// With `d = |input - target|`: `d² / 2` below `delta`, and `delta * (d - delta / 2)` from there.
#[op(out)]
pub fn huber_loss(
    call: Call,
    input: &Tensor,
    target: &Tensor,
    #[default(LossReduction::Mean)] reduction: LossReduction,
    #[default(1.0)] delta: f64,
) -> Result<Tensor> {
    ensure!(delta > 0.0, Argument, "delta must be positive, not {delta}");
    reduction.apply(huber(call, input, target, delta, delta))
}

/// With `d = |input - target|`: `d² / (2 * beta)` below `beta`, and `d - beta / 2` from there.
#[op(out)]
pub fn smooth_l1_loss(
    call: Call,
    input: &Tensor,
    target: &Tensor,
    #[default(LossReduction::Mean)] reduction: LossReduction,
    #[default(1.0)] beta: f64,
) -> Result<Tensor> {
    ensure!(beta >= 0.0, Argument, "beta must not be negative, but is {beta}");
    reduction.apply(huber(call, input, target, beta, 1.0))
}

fn check_same_shape(input: &Tensor, target: &Tensor) -> Result<()> {
    ensure!(input.sizes() == target.sizes(), Shape, "the input {input:?} and the target {target:?} differ in shape");
    Ok(())
}

fn weighted(losses: Tensor, weight: Option<&Tensor>) -> Result<Tensor> {
    let Some(weight) = weight else { return Ok(losses) };
    (&losses * weight.expand(losses.sizes()))?.to_dtype(losses.dtype())
}

/// `-weight * (target * log(input) + (1 - target) * log(1 - input))` for probabilities. Logarithms stop at -100.
#[op(out)]
pub fn binary_cross_entropy(
    call: Call,
    input: &Tensor,
    target: &Tensor,
    #[default(None)] weight: Option<&Tensor>,
    #[default(LossReduction::Mean)] reduction: LossReduction,
) -> Result<Tensor> {
    /// Keeps the slope finite at 0 and 1.
    const LEAST_VARIANCE: f64 = 1e-12;

    check::float(input, "the input")?;
    check::same_dtype(input, target)?;
    check_same_shape(input, target)?;
    for (probabilities, name) in [(input, "input"), (target, "target")].into_iter().filter(|_| input.numel() > 0) {
        let (least, most) = no_grad(|| probabilities.aminmax())?;
        for extreme in [least.item()?.to::<f64>(), most.item()?.to()] {
            ensure!((0.0..=1.0).contains(&extreme), Argument, "the {name} must be between 0 and 1, but has {extreme}");
        }
    }
    let losses = call.pointwise(&function::BINARY_CROSS_ENTROPY, Promote::Common, &[input, target])?;
    let losses = losses.gradient(Keep::INPUTS, |b, i| {
        let p = b.input(0)?.to_dtype(b.dtype(0).widened())?;
        match i {
            0 => b.grad * (&p - b.input(1)) / ((1.0 - &p) * &p)?.clamp_min(LEAST_VARIANCE)?,
            _ => b.grad * ((-&p)?.log1p()? - p.log()),
        }
    })?;
    reduction.apply(weighted(losses, weight))
}

/// `binary_cross_entropy` of `sigmoid(input)`, without its overflow. `pos_weight` multiplies the positive term.
#[op]
pub fn binary_cross_entropy_with_logits(
    input: &Tensor,
    target: &Tensor,
    #[default(None)] weight: Option<&Tensor>,
    #[default(None)] pos_weight: Option<&Tensor>,
    #[default(LossReduction::Mean)] reduction: LossReduction,
) -> Result<Tensor> {
    check::float(input, "the input")?;
    check::float(target, "the target")?;
    let logits = input.to_dtype(input.dtype().widened())?.expand(target.sizes())?;
    let negative = (1.0 - target.to_dtype(target.dtype().widened())?)?;
    let mut log_likelihood = logits.log_sigmoid()?;
    if let Some(pos_weight) = pos_weight {
        log_likelihood = (log_likelihood * (pos_weight.expand(target.sizes())? * (1.0 - &negative) + &negative))?;
    }
    reduction.apply(weighted((negative * logits - log_likelihood)?, weight))?.to_dtype(target.dtype())
}

/// `log(1 + exp(-target * input))`, for targets of 1 and -1.
#[op(out)]
pub fn soft_margin_loss(
    input: &Tensor,
    target: &Tensor,
    #[default(LossReduction::Mean)] reduction: LossReduction,
) -> Result<Tensor> {
    check::float(input, "the input")?;
    let margins = (input.to_dtype(input.dtype().widened())? * target.expand(input.sizes()))?;
    reduction.apply(margins.log_sigmoid()?.neg())?.to_dtype(input.dtype())
}

/// `target * (log(target) - input)`, for an `input` of log-probabilities. With `log_target` the target is one too.
#[op]
pub fn kl_div(
    input: &Tensor,
    target: &Tensor,
    #[default(LossReduction::Mean)] reduction: LossReduction,
    #[default(false)] log_target: bool,
) -> Result<Tensor> {
    check::float(input, "the input")?;
    check::float(target, "the target")?;
    reduction.apply(if log_target { target.exp()? * (target - input) } else { target.xlogy(target)? - target * input })
}

/// `rate - target * log(rate)`, where the rate is `exp(input)` with `log_input`, and otherwise `input`, to which the
/// logarithm adds `eps`. `full` adds Stirling's approximation of `log(target!)`.
#[op]
pub fn poisson_nll_loss(
    input: &Tensor,
    target: &Tensor,
    log_input: bool,
    full: bool,
    eps: f64,
    reduction: LossReduction,
) -> Result<Tensor> {
    let losses = if log_input { input.exp()? - target * input } else { input - target * (input + eps)?.log() };
    if !full {
        return reduction.apply(losses);
    }
    let stirling = ((target * target.log() - target)? + 0.5 * (target * TAU)?.log()?)?;
    reduction.apply(losses + stirling.masked_fill(&target.le_scalar(1)?, 0)?)
}
