//! The connectionist temporal classification loss.

use std::sync::Arc;

use tenon_core::memory;
use tenon_cpu::loss::{Ctc, CtcBackward, Transcripts};

use super::LossReduction;
use super::loss::narrowed;
use crate::ops::prelude::*;

fn integers(tensor: &Tensor, name: &str) -> Result<Vec<i64>> {
    ensure!(tensor.dtype().is_integer(), DType, "{name} must be an integer tensor, but is {tensor:?}");
    tensor.to_vec()
}

fn transcripts(
    log_probs: &Tensor,
    targets: &Tensor,
    durations: &[i64],
    lengths: &[i64],
    blank: i64,
) -> Result<Arc<Transcripts>> {
    check::float(log_probs, "log_probs")?;
    let (&[times, batch, classes], 1..) = (log_probs.sizes(), log_probs.numel()) else {
        bail!(Shape, "log_probs must be [time, samples, classes] and not empty, but is {log_probs:?}")
    };
    ensure!((0..classes).contains(&blank), Index, "the blank {blank} is out of range for {classes} classes");
    for (list, name) in [(durations, "input_lengths"), (lengths, "target_lengths")] {
        ensure!(list.len() as i64 == batch, Shape, "{name} has {} values for {batch} samples", list.len());
    }
    let row_len = match *targets.sizes() {
        [_] => None,
        [rows, row_len] if rows == batch => Some(row_len),
        _ => bail!(Shape, "targets must be {batch} transcripts in a row or one in each row, not {targets:?}"),
    };
    let labels = integers(targets, "targets")?;
    let mut spans = memory::vec_with_capacity(lengths.len())?;
    let mut checked = memory::vec_with_capacity(lengths.len())?;
    let mut start = 0;
    for (&duration, &length) in durations.iter().zip(lengths) {
        ensure!((0..=times).contains(&duration), Argument, "an input length must be from 0 to {times}, not {duration}");
        let room = row_len.unwrap_or(targets.numel() - start);
        ensure!((0..=room).contains(&length), Argument, "a target length is {length} where there are {room} labels");
        let span = start as usize..(start + length) as usize;
        for label in &labels[span.clone()] {
            ensure!((0..classes).contains(label), Index, "label {label} is out of range for {classes} classes");
        }
        spans.push(span);
        checked.push(duration as usize);
        start += row_len.unwrap_or(length);
    }
    ensure!(start == targets.numel(), Shape, "the target lengths add up to {start}, but targets is {targets:?}");
    Ok(Arc::new(Transcripts { labels, spans, durations: checked, blank: blank as usize }))
}

/// The shape of log alpha.
fn lattice(log_probs: &Tensor, transcripts: &Transcripts) -> [i64; 3] {
    [log_probs.sizes()[1], log_probs.sizes()[0], transcripts.most_states() as i64]
}

/// Runs `kernel` on the losses' gradient, the log-probabilities, the losses and log alpha.
fn differentiate(call: Call, kernel: &CtcBackward, inputs: [&Tensor; 4]) -> Result<Tensor> {
    let [_, log_probs, _, _] = inputs;
    let gradient = call.primitive(kernel, inputs).widened().output(log_probs.sizes(), log_probs.dtype())?;
    gradient.gradient(Keep::NOTHING, |_, _| Err(error!(Autograd, "the CTC loss has no second derivative")))
}

/// Each sample's unreduced `ctc_loss`, with the logarithms of its forward variables as `[samples, time, states]`.
#[op(name = "_ctc_loss", returns(neg_log_likelihood, log_alpha))]
pub fn native_ctc_loss(
    call: Call,
    log_probs: &Tensor,
    targets: &Tensor,
    input_lengths: &[i64],
    target_lengths: &[i64],
    #[default(0)] blank: i64,
    #[default(false)] zero_infinity: bool,
) -> Result<(Tensor, Tensor)> {
    let transcripts = transcripts(log_probs, targets, input_lengths, target_lengths, blank)?;
    let sizes = lattice(log_probs, &transcripts);
    let dtype = log_probs.dtype();
    let kernel = Ctc(transcripts.clone());
    let results = call.primitive(&kernel, [log_probs]).widened().outputs([(&sizes[..1], dtype), (&sizes, dtype)])?;
    let kernel = CtcBackward { transcripts, zero_infinity };
    results.constant([1]).gradient(Keep::INPUTS | Keep::OUTPUTS, move |b, _| {
        differentiate(Call::named("_ctc_loss_backward"), &kernel, [b.grad, &b.input(0)?, &b.output(0)?, &b.output(1)?])
    })
}

/// `_ctc_loss` with the lengths in tensors.
#[op(name = "_ctc_loss.Tensor", returns(neg_log_likelihood, log_alpha))]
pub fn native_ctc_loss_tensor(
    call: Call,
    log_probs: &Tensor,
    targets: &Tensor,
    input_lengths: &Tensor,
    target_lengths: &Tensor,
    #[default(0)] blank: i64,
    #[default(false)] zero_infinity: bool,
) -> Result<(Tensor, Tensor)> {
    let (durations, lengths) = (integers(input_lengths, "input_lengths")?, integers(target_lengths, "target_lengths")?);
    call.native_ctc_loss(log_probs, targets, &durations, &lengths, blank, zero_infinity)
}

/// The gradient of `_ctc_loss`, from its two results.
#[op(name = "_ctc_loss_backward")]
pub fn native_ctc_loss_backward(
    call: Call,
    grad: &Tensor,
    log_probs: &Tensor,
    targets: &Tensor,
    input_lengths: &[i64],
    target_lengths: &[i64],
    neg_log_likelihood: &Tensor,
    log_alpha: &Tensor,
    blank: i64,
    #[default(false)] zero_infinity: bool,
) -> Result<Tensor> {
    let transcripts = transcripts(log_probs, targets, input_lengths, target_lengths, blank)?;
    let sizes = lattice(log_probs, &transcripts);
    for (given, sizes) in [(grad, &sizes[..1]), (neg_log_likelihood, &sizes[..1]), (log_alpha, &sizes)] {
        check::same_dtype(log_probs, given)?;
        ensure!(given.sizes() == sizes, Shape, "{given:?} must have the shape {sizes:?}");
    }
    differentiate(call, &CtcBackward { transcripts, zero_infinity }, [grad, log_probs, neg_log_likelihood, log_alpha])
}

/// `_ctc_loss_backward` with the lengths in tensors.
#[op(name = "_ctc_loss_backward.Tensor")]
pub fn native_ctc_loss_backward_tensor(
    call: Call,
    grad: &Tensor,
    log_probs: &Tensor,
    targets: &Tensor,
    input_lengths: &Tensor,
    target_lengths: &Tensor,
    neg_log_likelihood: &Tensor,
    log_alpha: &Tensor,
    blank: i64,
    #[default(false)] zero_infinity: bool,
) -> Result<Tensor> {
    call.native_ctc_loss_backward(
        grad,
        log_probs,
        targets,
        &integers(input_lengths, "input_lengths")?,
        &integers(target_lengths, "target_lengths")?,
        neg_log_likelihood,
        log_alpha,
        blank,
        zero_infinity,
    )
}

/// Minus the log-probability of all alignments of each transcript in `targets` with `[time, samples, classes]`.
/// Transcripts are padded rows, or one after another. The mean first divides each loss by its transcript's length.
/// `zero_infinity` zeroes a sample that has no alignment. The gradient assumes that `log_probs` is a log-softmax.
#[op(name = "ctc_loss.IntList")]
pub fn ctc_loss(
    call: Call,
    log_probs: &Tensor,
    targets: &Tensor,
    input_lengths: &[i64],
    target_lengths: &[i64],
    #[default(0)] blank: i64,
    #[default(LossReduction::Mean)] reduction: LossReduction,
    #[default(false)] zero_infinity: bool,
) -> Result<Tensor> {
    let is_batched = log_probs.rank() != 2;
    let widened = log_probs.to_dtype(log_probs.dtype().widened())?;
    let batch = if is_batched { widened } else { widened.unsqueeze(1)? };
    let (mut losses, _) = call.native_ctc_loss(&batch, targets, input_lengths, target_lengths, blank, zero_infinity)?;
    if zero_infinity {
        losses = losses.masked_fill(&losses.eq_scalar(f64::INFINITY)?, 0)?;
    }
    if reduction == LossReduction::Mean {
        losses = (&losses / Tensor::from_slice(target_lengths, losses.sizes())?.clamp_min(1))?;
    }
    narrowed(reduction.apply(if is_batched { Ok(losses) } else { losses.squeeze_dim(0) }), log_probs)
}

/// `ctc_loss` with the lengths in tensors.
#[op(name = "ctc_loss.Tensor")]
pub fn ctc_loss_tensor(
    call: Call,
    log_probs: &Tensor,
    targets: &Tensor,
    input_lengths: &Tensor,
    target_lengths: &Tensor,
    #[default(0)] blank: i64,
    #[default(LossReduction::Mean)] reduction: LossReduction,
    #[default(false)] zero_infinity: bool,
) -> Result<Tensor> {
    let (durations, lengths) = (integers(input_lengths, "input_lengths")?, integers(target_lengths, "target_lengths")?);
    call.ctc_loss(log_probs, targets, &durations, &lengths, blank, reduction, zero_infinity)
}
