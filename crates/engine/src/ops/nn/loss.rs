//! Losses between corresponding elements.

use std::f64::consts::TAU;

use tenon_cpu::loss as function;

use crate::dispatch::chain;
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

    /// The power of two by which to shrink the losses between two tensors, so that each fits if their mean does.
    fn scale(self, input: &Tensor, target: &Tensor) -> Result<f64> {
        if self != LossReduction::Mean {
            return Ok(1.0);
        }
        let count: f64 = broadcast_sizes(input.sizes(), target.sizes())?.iter().map(|&size| size as f64).product();
        Ok((-count.max(1.0).log2().ceil()).exp2())
    }

    /// [`LossReduction::apply`] for losses that were multiplied by their [`LossReduction::scale`].
    fn apply_scaled(self, losses: Tensor, scale: f64) -> Result<Tensor> {
        if self == LossReduction::Mean {
            losses.sum()? / (scale * losses.numel() as f64)
        } else {
            self.apply(Ok(losses))
        }
    }
}

/// Works out a `loss` of `inputs` of a half type in f32, where its terms have room, and rounds it once.
pub(super) fn in_full_range<const N: usize>(
    inputs: [&Tensor; N],
    loss: impl FnOnce([&Tensor; N]) -> Result<Tensor>,
) -> Result<Tensor> {
    let dtype = common_dtype(&inputs)?;
    if !dtype.is_half() {
        return loss(inputs);
    }
    let widened = inputs.iter().map(|input| input.to_dtype(DType::F32)).collect::<Result<Vec<_>>>()?;
    loss(std::array::from_fn(|index| &widened[index]))?.to_dtype(dtype)
}

/// `losses * weight`, in which a weight of zero leaves out even an infinite loss.
pub(super) fn weigh(losses: &Tensor, weight: &Tensor) -> Result<Tensor> {
    Call::named("weigh")
        .pointwise(&function::WEIGH, Promote::Common, &[losses, weight])?
        .gradient(Keep::OTHERS, |b, i| b.grad * b.input(1 - i))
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
    let dtype = common_dtype(&[input, target])?;
    let scale = reduction.scale(input, target)?;
    let losses =
        call.pointwise_with(&function::SQUARED_ERROR, Promote::To(dtype.widened()), &[input, target], &[scale.into()])?;
    let losses = losses
        .gradient(Keep::INPUTS, move |b, i| squared_error_slope(b.grad, &b.input(i)?, &b.input(1 - i)?, 2.0 * scale));
    reduction.apply_scaled(losses?, scale)?.to_dtype(dtype)
}

/// `grad * factor * (input - target)`.
#[op]
fn squared_error_slope(call: Call, grad: &Tensor, input: &Tensor, target: &Tensor, factor: f64) -> Result<Tensor> {
    let inputs = [grad, input, target];
    let promote = Promote::To(grad.dtype());
    let slopes = call.pointwise_with(&function::SQUARED_ERROR_SLOPE, promote, &inputs, &[factor.into()])?;
    slopes.gradient(Keep::INPUTS, move |b, i| {
        let [grad, input, target] = b.inputs()?;
        match i {
            0 => squared_error_slope(b.grad, &input, &target, factor),
            _ => (b.grad * grad)? * if i == 1 { factor } else { -factor },
        }
    })
}

/// `|input - target|`.
#[op]
pub fn l1_loss(
    input: &Tensor,
    target: &Tensor,
    #[default(LossReduction::Mean)] reduction: LossReduction,
) -> Result<Tensor> {
    in_full_range([input, target], |[input, target]| reduction.apply((input - target)?.abs()))
}

/// A parabola of some `curvature` up to a distance of `knee`, which goes on as a line of the given `slope`.
struct Bend {
    knee: f64,
    slope: f64,
    curvature: f64,
}

fn huber(call: Call, input: &Tensor, target: &Tensor, reduction: LossReduction, bend: Bend) -> Result<Tensor> {
    let Bend { knee, slope, curvature } = bend;
    let dtype = common_dtype(&[input, target])?;
    let scale = reduction.scale(input, target)?;
    let (slope, curvature) = (scale * slope, scale * curvature);
    let parameters = [knee, slope, curvature].map(Scalar::from);
    let losses = call.pointwise_with(&function::HUBER, Promote::To(dtype.widened()), &[input, target], &parameters)?;
    let losses = losses.gradient(Keep::INPUTS, move |b, i| {
        chain(b.grad, &function::HUBER_GRADIENT, [b.input(i)?, b.input(1 - i)?], &parameters, |[own, other]| {
            let difference = (own - other)?;
            let outer = (difference.sgn()? * slope)?;
            if knee == 0.0 {
                return Ok(outer);
            }
            difference.abs()?.ge_scalar(knee)?.choose(&outer, &(&difference * curvature)?)
        })
    });
    reduction.apply_scaled(losses?, scale)?.to_dtype(dtype)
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
    huber(call, input, target, reduction, Bend { knee: delta, slope: delta, curvature: 1.0 })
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
    huber(call, input, target, reduction, Bend { knee: beta, slope: 1.0, curvature: 1.0 / beta })
}

fn check_same_shape(input: &Tensor, target: &Tensor) -> Result<()> {
    ensure!(input.sizes() == target.sizes(), Shape, "the input {input:?} and the target {target:?} differ in shape");
    Ok(())
}

fn weighted(losses: Tensor, weight: Option<&Tensor>) -> Result<Tensor> {
    let Some(weight) = weight else { return Ok(losses) };
    weigh(&losses, &weight.expand(losses.sizes())?)?.to_dtype(losses.dtype())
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
        let check = move |extreme: Scalar| {
            let extreme: f64 = extreme.to();
            ensure!((0.0..=1.0).contains(&extreme), Argument, "the {name} must be between 0 and 1, but has {extreme}");
            Ok(())
        };
        least.check_item(check)?;
        most.check_item(check)?;
    }
    let losses =
        call.pointwise(&function::BINARY_CROSS_ENTROPY, Promote::To(input.dtype().widened()), &[input, target])?;
    let losses = losses.gradient(Keep::INPUTS, |b, i| {
        let [input, target] = b.inputs()?;
        let p = input.to_dtype(input.dtype().widened())?;
        match i {
            0 => b.grad * ((&p - target) / ((1.0 - &p) * &p)?.clamp_min(LEAST_VARIANCE)?),
            _ => b.grad * ((-&p)?.log1p()? - p.log()),
        }
    })?;
    narrowed(reduction.apply(weighted(losses, weight)), input)
}

/// `binary_cross_entropy` of `sigmoid(input)`, without its overflow. `pos_weight` multiplies the positive term.
#[op]
pub fn binary_cross_entropy_with_logits(
    call: Call,
    input: &Tensor,
    target: &Tensor,
    #[default(None)] weight: Option<&Tensor>,
    #[default(None)] pos_weight: Option<&Tensor>,
    #[default(LossReduction::Mean)] reduction: LossReduction,
) -> Result<Tensor> {
    check::float(input, "the input")?;
    check::float(target, "the target")?;
    let logits = input.expand(target.sizes())?;
    let pos_weight = pos_weight.map_or_else(|| Tensor::number(1), |weight| weight.expand(target.sizes()))?;
    let promote = Promote::To(input.dtype().promote(target.dtype())?.widened());
    let losses = call.pointwise(&function::LOGISTIC, promote, &[&logits, target, &pos_weight])?;
    reduction.apply(weighted(losses.gradient(Keep::INPUTS, logistic_gradient)?, weight))?.to_dtype(target.dtype())
}

fn logistic_gradient(b: &Backward<'_>, index: usize) -> Result<Tensor> {
    let operands = b.inputs()?;
    if index == 0 {
        return chain(b.grad, &function::LOGISTIC_GRADIENT, operands, &[], |[x, y, pos_weight]| {
            ((1.0 - &y) * x.sigmoid()?)? - (pos_weight * y)? * x.neg()?.sigmoid()
        });
    }
    let [x, y, pos_weight] = operands;
    let x = x.to_dtype(b.grad.dtype())?;
    match index {
        1 => b.grad * (weigh(&x.log_sigmoid()?, &(1.0 - pos_weight)?)? - x),
        _ => -b.grad * (x.log_sigmoid()? * y)?,
    }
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
    call: Call,
    input: &Tensor,
    target: &Tensor,
    #[default(LossReduction::Mean)] reduction: LossReduction,
    #[default(false)] log_target: bool,
) -> Result<Tensor> {
    check::float(input, "the input")?;
    check::float(target, "the target")?;
    let dtype = common_dtype(&[input, target])?;
    let divergence = if log_target { divergence_from_logs } else { divergence };
    reduction.apply(divergence(call, input, target, dtype.widened()))?.to_dtype(dtype)
}

fn divergence(call: Call, input: &Tensor, target: &Tensor, dtype: DType) -> Result<Tensor> {
    call.pointwise(&function::DIVERGENCE, Promote::To(dtype), &[input, target])?.gradient(Keep::INPUTS, move |b, i| {
        let [input, target] = b.inputs()?;
        let target = target.to_dtype(dtype)?;
        if i == 0 { -b.grad * target } else { b.grad * ((target.log()? + 1.0)? - input) }
    })
}

fn divergence_from_logs(call: Call, input: &Tensor, target: &Tensor, dtype: DType) -> Result<Tensor> {
    let inputs = [&Tensor::number(1)?, input, target];
    let losses = call.pointwise_with(&function::LOG_DIVERGENCE, Promote::To(dtype), &inputs, &[0.into()])?;
    losses.gradient(Keep::INPUTS, |b, i| {
        let [_one, input, target] = b.inputs()?;
        if i == 1 {
            return through_excess(&b.grad.neg()?, target, Tensor::number(0)?);
        }
        chain(b.grad, &function::LOG_DIVERGENCE, [input, target], &[1.into()], |[x, target]| {
            target.exp()? * ((&target - x)? + 1.0)
        })
    })
}

/// `grad * (exp(x) - count)`.
fn through_excess(grad: &Tensor, x: Tensor, count: Tensor) -> Result<Tensor> {
    chain(grad, &function::LOG_POISSON_GRADIENT, [x, count], &[], |[x, count]| x.exp()? - count)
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
    in_full_range([input, target], |[input, target]| {
        let losses = if log_input { poisson_from_logs(input, target) } else { poisson(input, target, eps) };
        reduction.apply(if full { losses + stirling(target)? } else { losses })
    })
}

fn poisson(rate: &Tensor, count: &Tensor, eps: f64) -> Result<Tensor> {
    let losses =
        Call::named("poisson").pointwise_with(&function::POISSON, Promote::Inexact, &[rate, count], &[eps.into()])?;
    losses.gradient(Keep::INPUTS, move |b, i| {
        if i == 1 {
            return -b.grad * (b.input(0)? + eps)?.log()?.conj()?;
        }
        chain(b.grad, &function::POISSON_GRADIENT, b.inputs()?, &[eps.into()], |[rate, count]| {
            1.0 - (count / (rate + eps))?
        })
    })
}

fn poisson_from_logs(log_rate: &Tensor, count: &Tensor) -> Result<Tensor> {
    let losses = Call::named("poisson").pointwise(&function::LOG_POISSON, Promote::Inexact, &[log_rate, count])?;
    losses.gradient(Keep::INPUTS, |b, i| {
        let [log_rate, count] = b.inputs()?;
        if i == 0 { through_excess(b.grad, log_rate, count) } else { -b.grad * log_rate.conj()? }
    })
}

/// Stirling's approximation of `log(count!)`, or zero for a count of at most 1.
fn stirling(count: &Tensor) -> Result<Tensor> {
    // The logarithm of a count of zero would make the gradient NaN.
    let is_small = count.le_scalar(1)?;
    let log = count.masked_fill(&is_small, 1)?.log()?;
    ((count * (&log - 1.0))? + 0.5 * (log + TAU.ln())?)?.masked_fill(&is_small, 0)
}
