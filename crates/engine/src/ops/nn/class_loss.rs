//! Negative log-likelihood and cross-entropy.

use tenon_cpu::loss::{CrossEntropy, CrossEntropyBackward, PickClass, SpreadClass};

use super::LossReduction;
use super::loss::{narrowed, weigh};
use crate::ops::prelude::*;

// Places among the inputs of each kernel.
const TARGET: usize = 1;
const WEIGHT: usize = 2;

/// Scores as `[samples, classes, ..]` in the working dtype, with i64 targets `[samples, ..]` and class weights.
struct Classified {
    scores: Tensor,
    target: Tensor,
    weight: Option<Tensor>,
}

pub(super) fn check_weight(weight: Option<&Tensor>, classes: i64) -> Result<()> {
    let Some(weight) = weight else { return Ok(()) };
    ensure!(
        weight.sizes() == [classes],
        Shape,
        "weight must have a value for each of {classes} classes, not {weight:?}"
    );
    Ok(())
}

impl Classified {
    fn new(input: &Tensor, target: &Tensor, weight: Option<&Tensor>) -> Result<Classified> {
        check::float(input, "the input")?;
        ensure!(
            matches!(target.dtype(), DType::I64 | DType::U8),
            DType,
            "the target must be i64 or u8, not {target:?}"
        );
        let fits = match (input.sizes(), target.sizes()) {
            ([_], [] | [1]) => true,
            ([samples, _, spatial @ ..], [count, positions @ ..]) => (samples, spatial) == (count, positions),
            _ => false,
        };
        ensure!(fits, Shape, "the target {target:?} must have the shape of the input {input:?} without its classes");
        let widen =
            |tensor: &Tensor| check::same_dtype(input, tensor).and_then(|()| tensor.to_dtype(input.dtype().widened()));
        let mut scores = input.clone();
        let mut target = target.to_dtype(DType::I64)?;
        if input.rank() == 1 {
            (scores, target) = (scores.unsqueeze(0)?, target.reshape(&[1])?);
        }
        check_weight(weight, scores.sizes()[1])?;
        Ok(Classified { scores, target, weight: weight.map(widen).transpose()? })
    }

    /// Reduces the samples' losses. A mean is over their weights.
    fn reduce(&self, input: &Tensor, (losses, weights): (Tensor, Tensor), reduction: LossReduction) -> Result<Tensor> {
        let loss = match reduction {
            LossReduction::None => losses.reshape(if input.rank() == 1 { &[] } else { self.target.sizes() }),
            // The sum of the losses may overflow where their mean does not.
            LossReduction::Mean => losses.mean()? / weights.mean(),
            LossReduction::Sum => losses.sum(),
        };
        narrowed(loss, input)
    }
}

fn refuse_weight_gradient(input: usize) -> Result<()> {
    ensure!(input == 0, Autograd, "the weights of classes have no gradient");
    Ok(())
}

/// Minus the weighted score of each target, and that weight.
#[op]
fn pick_class(
    call: Call,
    scores: &Tensor,
    target: &Tensor,
    weight: Option<&Tensor>,
    ignored: i64,
) -> Result<(Tensor, Tensor)> {
    let kernel = PickClass { ignored };
    let primitive = call.primitive(&kernel, [Some(scores), Some(target), weight]).widened();
    let picked = primitive.outputs([(target.sizes(), scores.dtype().widened()); 2])?;
    picked.constant([1]).gradient(Keep::OTHERS, move |b, i| {
        refuse_weight_gradient(i)?;
        spread_class(b.grad, &b.input(TARGET)?, b.optional_input(WEIGHT)?.as_ref(), ignored, b.sizes(0))
    })
}

/// The transpose of [`pick_class`], for scores of the shape `sizes`.
#[op]
fn spread_class(
    call: Call,
    values: &Tensor,
    target: &Tensor,
    weight: Option<&Tensor>,
    ignored: i64,
    sizes: &[i64],
) -> Result<Tensor> {
    let kernel = SpreadClass { ignored };
    let spread = call.primitive(&kernel, [Some(values), Some(target), weight]).output(sizes, values.dtype())?;
    spread.gradient(Keep::OTHERS, move |b, i| {
        refuse_weight_gradient(i)?;
        Ok(pick_class(b.grad, &b.input(TARGET)?, b.optional_input(WEIGHT)?.as_ref(), ignored)?.0)
    })
}

/// `nll_loss_nd` for an input of `[classes]` or `[samples, classes]`.
#[op(out)]
pub fn nll_loss(
    input: &Tensor,
    target: &Tensor,
    #[default(None)] weight: Option<&Tensor>,
    #[default(LossReduction::Mean)] reduction: LossReduction,
    #[default(-100)] ignore_index: i64,
) -> Result<Tensor> {
    ensure!(matches!(input.rank(), 1 | 2), Shape, "the input must have rank 1 or 2, but is {input:?}");
    input.nll_loss_nd_with(target, weight, reduction, ignore_index)
}

/// Minus the log-probability of each target class in `[samples, classes, ..]`, times that class's `weight`. The
/// mean divides by the sum of those weights. Targets equal to `ignore_index` count for nothing.
#[op]
pub fn nll_loss_nd(
    input: &Tensor,
    target: &Tensor,
    #[default(None)] weight: Option<&Tensor>,
    #[default(LossReduction::Mean)] reduction: LossReduction,
    #[default(-100)] ignore_index: i64,
) -> Result<Tensor> {
    let given = Classified::new(input, target, weight)?;
    given.reduce(input, pick_class(&given.scores, &given.target, given.weight.as_ref(), ignore_index)?, reduction)
}

/// `nll_loss_nd` of the log-softmax of the logits `[samples, classes, ..]`. A `target` of the input's shape holds
/// probabilities in place of classes. `label_smoothing` is the part of each target that is spread over all classes.
#[op]
pub fn cross_entropy_loss(
    call: Call,
    input: &Tensor,
    target: &Tensor,
    #[default(None)] weight: Option<&Tensor>,
    #[default(LossReduction::Mean)] reduction: LossReduction,
    #[default(-100)] ignore_index: i64,
    #[default(0.0)] label_smoothing: f64,
) -> Result<Tensor> {
    let smoothing = label_smoothing;
    ensure!((0.0..=1.0).contains(&smoothing), Argument, "label_smoothing must be between 0 and 1, not {smoothing}");
    if input.sizes() == target.sizes() {
        ensure!(ignore_index < 0, Argument, "a target of probabilities cannot ignore the index {ignore_index}");
        return against_probabilities(input, target, weight, reduction, smoothing);
    }
    let given = Classified::new(input, target, weight)?;
    let (logits, target) = match given.scores.rank() {
        2 => (&given.scores, &given.target),
        _ => (&given.scores.movedim(1, -1)?.flatten_with(0, -2)?, &given.target.flatten()?),
    };
    let kernel = CrossEntropy { ignored: ignore_index, smoothing };
    let per_sample = (target.sizes(), logits.dtype().widened());
    let primitive = call.primitive(&kernel, [Some(logits), Some(target), given.weight.as_ref()]).widened();
    let results = primitive.outputs([per_sample, per_sample, (&[target.numel(), 2], per_sample.1)])?;
    let (losses, weights, _): (Tensor, Tensor, Tensor) =
        results.constant([1, 2]).gradient(Keep::INPUTS | Keep::output(2), move |b, i| {
            refuse_weight_gradient(i)?;
            let logits = b.input(0)?;
            let target = b.input(TARGET)?;
            let weight = b.optional_input(WEIGHT)?;
            if b.is_recorded() {
                return composed_gradient(b.grad, &logits.to_dtype(b.grad.dtype())?, &target, weight.as_ref(), kernel);
            }
            cross_entropy_backward(&logits, &target, weight.as_ref(), &b.output(2)?, b.grad, ignore_index, smoothing)
        })?;
    given.reduce(input, (losses, weights), reduction)
}

#[op]
fn cross_entropy_backward(
    call: Call,
    logits: &Tensor,
    target: &Tensor,
    weight: Option<&Tensor>,
    totals: &Tensor,
    grad: &Tensor,
    ignored: i64,
    smoothing: f64,
) -> Result<Tensor> {
    let kernel = CrossEntropyBackward(CrossEntropy { ignored, smoothing });
    let primitive = call.primitive(&kernel, [Some(logits), Some(target), weight, Some(totals), Some(grad)]);
    primitive.widened().output(logits.sizes(), logits.dtype())?.no_gradient()
}

/// What [`cross_entropy_backward`] gives, in operators that can be differentiated again.
fn composed_gradient(
    grad: &Tensor,
    logits: &Tensor,
    target: &Tensor,
    weight: Option<&Tensor>,
    CrossEntropy { ignored, smoothing }: CrossEntropy,
) -> Result<Tensor> {
    let mut by_log_probs = spread_class(&(grad * (1.0 - smoothing))?, target, weight, ignored, logits.sizes())?;
    if smoothing > 0.0 {
        let share =
            grad.masked_fill(&target.eq_scalar(ignored)?, 0)?.unsqueeze(1)? * (smoothing / logits.sizes()[1] as f64);
        by_log_probs = (by_log_probs - if let Some(weight) = weight { share * weight } else { share })?;
    }
    &by_log_probs - logits.softmax(1)? * by_log_probs.sum_dims_with(Some(&[1]), true, None)
}

fn against_probabilities(
    input: &Tensor,
    target: &Tensor,
    weight: Option<&Tensor>,
    reduction: LossReduction,
    smoothing: f64,
) -> Result<Tensor> {
    check::float(input, "the input")?;
    check::float(target, "a target of the input's shape")?;
    let dim = if input.rank() == 1 { 0 } else { 1 };
    let classes = input.size(dim)?;
    check_weight(weight, classes)?;
    let mut shares = target.to_dtype(target.dtype().widened())?;
    if smoothing > 0.0 {
        shares = ((shares * (1.0 - smoothing))? + smoothing / classes as f64)?;
    }
    if let Some(weight) = weight {
        shares = (shares * weight.reshape(&Axes(!(1 << dim)).collapse(input.sizes(), true)))?;
    }
    let log_probs = input.to_dtype(input.dtype().widened())?.log_softmax(dim)?;
    let dtype = common_dtype(&[input, target, weight.unwrap_or(input)])?;
    reduction.apply(weigh(&log_probs, &shares)?.sum_dims(Some(&[dim]))?.neg())?.to_dtype(dtype)
}
