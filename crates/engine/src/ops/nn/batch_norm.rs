//! Norms that keep running statistics: batch and instance norm.

use tenon_cpu::normalize::{BatchMoments, BatchNorm, BatchNormBackward};

use super::standardize::{Statistics, check_per_channel, composed_gradients, fitted, is_tracked, parameter_dtype};
use crate::dispatch::check_writable;
use crate::ops::prelude::*;

// Places among the inputs of `BatchNorm`.
const INPUT: usize = 0;
const WEIGHT: usize = 1;
const MEAN: usize = 3;
const VARIANCE: usize = 4;

/// The results of [`BatchMoments`] for the channels along `axis`, in the working dtype.
#[op]
fn channel_moments(call: Call, input: &Tensor, axis: i64, eps: f64) -> Result<(Tensor, Tensor, Tensor, Tensor)> {
    let axis = axis as usize;
    let per_channel = (&input.sizes()[axis..=axis], input.dtype().widened());
    call.primitive(&BatchMoments { axis, eps }, [input]).widened().outputs([per_channel; 4])?.no_gradient()
}

/// The gradient of the input, and the flat ones of the weight and the bias, which are in the working dtype. The channels lie
/// along `axis`, and the caller has checked the shapes and dtypes.
#[op]
pub(crate) fn batch_norm_gradients(
    call: Call,
    grad: &Tensor,
    input: &Tensor,
    mean: &Tensor,
    rstd: &Tensor,
    weight: Option<&Tensor>,
    axis: i64,
    training: bool,
) -> Result<(Tensor, Tensor, Tensor)> {
    let axis = axis as usize;
    let working = input.dtype().widened();
    if is_tracked(&[Some(grad), Some(input), weight]) {
        let per_channel = Axes(!(1 << axis)).collapse(input.sizes(), true);
        let operands = [grad, input, &mean.reshape(&per_channel)?, &rstd.reshape(&per_channel)?];
        let statistics = if training { Statistics::MeanAndVariance } else { Statistics::Given };
        return composed_gradients(operands, weight, &per_channel, statistics);
    }
    let kernel = BatchNormBackward { axis, training };
    let per_channel = (&input.sizes()[axis..=axis], working);
    let primitive = call.primitive(&kernel, [Some(grad), Some(input), Some(mean), Some(rstd), weight]);
    primitive.widened().outputs([(input.sizes(), input.dtype()), per_channel, per_channel])?.no_gradient()
}

/// The arguments that batch and instance norm have in common, checked against each other.
struct Arguments<'a> {
    input: &'a Tensor,
    affine: [Option<&'a Tensor>; 2],
    running: [Option<&'a Tensor>; 2],
    /// Whether the input's own statistics are used, and update the running ones.
    training: bool,
    parameter_dtype: DType,
}

impl<'a> Arguments<'a> {
    fn new(input: &'a Tensor, parameters: [Option<&'a Tensor>; 4], training: bool) -> Result<Self> {
        ensure!(input.rank() >= 2, Shape, "the input must have samples and channels, but is {input:?}");
        for (parameter, name) in parameters.into_iter().zip(["weight", "bias", "running_mean", "running_var"]) {
            check_per_channel(parameter, input.sizes()[1], name)?;
        }
        let [weight, bias, running @ ..] = parameters;
        if training {
            running.into_iter().flatten().try_for_each(check_writable)?;
        } else {
            ensure!(running.iter().all(Option::is_some), Argument, "inference needs running_mean and running_var");
        }
        let parameter_dtype = parameter_dtype(input, &parameters)?;
        Ok(Arguments { input, affine: [weight, bias], running, training, parameter_dtype })
    }

    /// The result, and the means and reciprocal deviations that were used.
    fn normalize(&self, call: Call, momentum: f64, eps: f64) -> Result<(Tensor, Tensor, Tensor)> {
        let rank = self.input.rank();
        let training = self.training;
        let has_channels_last = !self.input.is_contiguous() && rank > 2 && self.input.strides()[1] == 1;
        let (input, axis) = if has_channels_last { (&self.input.movedim(1, -1)?, rank - 1) } else { (self.input, 1) };
        let (mean, variance, residual, deviation) = match self.running {
            [Some(mean), Some(variance)] if !training => (mean.clone(), variance.clone(), None, None),
            _ => {
                let (mean, variance, residual, deviation) = channel_moments(input, axis as i64, eps)?;
                (mean, variance, Some(residual), Some(deviation))
            }
        };
        let [weight, bias] = self.affine;
        let kernel = BatchNorm { axis, eps };
        let shapes = [(input.sizes(), input.dtype()), (&input.sizes()[axis..=axis], input.dtype().widened())];
        let inputs = [Some(input), weight, bias, Some(&mean), Some(&variance), residual.as_ref(), deviation.as_ref()];
        let primitive = call.primitive(&kernel, inputs);
        let keep = Keep::input(INPUT) | Keep::input(WEIGHT) | Keep::input(MEAN) | Keep::output(1);
        let (output, rstd): (Tensor, Tensor) =
            primitive.widened().outputs(shapes)?.constant([1]).gradients(keep, move |b| {
                ensure!(!b.needs(MEAN) && !b.needs(VARIANCE), Autograd, "running statistics have no gradient");
                let input = b.input(INPUT)?;
                let weight = b.optional_input(WEIGHT)?;
                let mean = b.input(MEAN)?;
                let rstd = b.output(1)?;
                fitted(b, batch_norm_gradients(b.grad, &input, &mean, &rstd, weight.as_ref(), axis as i64, training)?)
            })?;
        let output = if has_channels_last { output.movedim(-1, 1)? } else { output };
        if training && input.numel() > 0 {
            self.update([&mean, &variance], input.numel() / mean.numel(), momentum)?;
        }
        Ok((output, mean, rstd))
    }

    /// Moves the running statistics toward a mean and a biased variance of `count` elements.
    fn update(&self, observed: [&Tensor; 2], count: i64, momentum: f64) -> Result<()> {
        no_grad(|| {
            let blend = |index: usize, weight: f64| {
                let Some(running) = self.running[index] else { return Ok(None) };
                let kept = (running.to_dtype(observed[index].dtype())? * (1.0 - momentum))?;
                Ok(Some((running, kept.add_with(&observed[index].reshape(running.sizes())?, weight)?)))
            };
            let blended: [Result<_>; 2] = [blend(0, momentum), blend(1, momentum * count as f64 / (count - 1) as f64)];
            let blended = blended.into_iter().collect::<Result<Vec<_>>>()?;
            blended.iter().flatten().try_for_each(|(running, value)| running.copy_(value))
        })
    }
}

/// Standardizes each channel of `[samples, channels, ..]`, then multiplies by `weight` and adds `bias`. Inference
/// uses the running statistics. Training uses the batch's, and moves the running ones toward them by `momentum`.
#[op(impure)]
pub fn batch_norm(
    call: Call,
    input: &Tensor,
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    running_mean: Option<&Tensor>,
    running_var: Option<&Tensor>,
    training: bool,
    momentum: f64,
    eps: f64,
    cudnn_enabled: bool,
) -> Result<Tensor> {
    let _ = cudnn_enabled;
    if input.sizes() == [0] {
        return input.copied();
    }
    Ok(Arguments::new(input, [weight, bias, running_mean, running_var], training)?.normalize(call, momentum, eps)?.0)
}

/// `batch_norm`, with the batch's means and reciprocal standard deviations, which are empty in inference.
#[op(out, returns(output, save_mean, save_invstd), impure)]
pub fn native_batch_norm(
    call: Call,
    input: &Tensor,
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    running_mean: Option<&Tensor>,
    running_var: Option<&Tensor>,
    training: bool,
    momentum: f64,
    eps: f64,
) -> Result<(Tensor, Tensor, Tensor)> {
    let arguments = Arguments::new(input, [weight, bias, running_mean, running_var], training)?;
    ensure!(!training || input.numel() > 0, Shape, "{input:?} has no elements to take statistics of");
    let (output, mean, rstd) = arguments.normalize(call, momentum, eps)?;
    let dtype = arguments.parameter_dtype;
    let saved = |found: Tensor| if training { found.to_dtype(dtype) } else { ops::empty_with(&[0], dtype, None) };
    Ok((output, saved(mean)?, saved(rstd)?))
}

/// `native_batch_norm` with running statistics, which training updates.
#[op(name = "_native_batch_norm_legit", out, returns(output, save_mean, save_invstd), impure)]
pub fn native_batch_norm_legit(
    call: Call,
    input: &Tensor,
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    running_mean: &Tensor,
    running_var: &Tensor,
    training: bool,
    momentum: f64,
    eps: f64,
) -> Result<(Tensor, Tensor, Tensor)> {
    call.native_batch_norm(input, weight, bias, Some(running_mean), Some(running_var), training, momentum, eps)
}

/// `native_batch_norm` without running statistics.
#[op(name = "_native_batch_norm_legit.no_stats", out, returns(output, save_mean, save_invstd))]
pub fn native_batch_norm_legit_no_stats(
    call: Call,
    input: &Tensor,
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    training: bool,
    momentum: f64,
    eps: f64,
) -> Result<(Tensor, Tensor, Tensor)> {
    call.native_batch_norm(input, weight, bias, None, None, training, momentum, eps)
}

/// `native_batch_norm` in inference.
#[op(name = "_native_batch_norm_legit_no_training", returns(output, save_mean, save_invstd))]
pub fn native_batch_norm_legit_no_training(
    call: Call,
    input: &Tensor,
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    running_mean: &Tensor,
    running_var: &Tensor,
    momentum: f64,
    eps: f64,
) -> Result<(Tensor, Tensor, Tensor)> {
    call.native_batch_norm(input, weight, bias, Some(running_mean), Some(running_var), false, momentum, eps)
}

/// Standardizes each channel of each sample in `[samples, channels, ..]` by itself, and moves the running statistics
/// toward the samples' average. Without `use_input_stats` it is `batch_norm` in inference.
#[op(impure)]
pub fn instance_norm(
    call: Call,
    input: &Tensor,
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    running_mean: Option<&Tensor>,
    running_var: Option<&Tensor>,
    use_input_stats: bool,
    momentum: f64,
    eps: f64,
    cudnn_enabled: bool,
) -> Result<Tensor> {
    let arguments = Arguments::new(input, [weight, bias, running_mean, running_var], use_input_stats)?;
    if !use_input_stats || input.numel() == 0 {
        return Ok(arguments.normalize(call, momentum, eps)?.0);
    }
    let (samples, channels) = (input.sizes()[0], input.sizes()[1]);
    let output = call.group_norm(input, channels, weight, bias, eps, cudnn_enabled)?;
    if running_mean.is_some() || running_var.is_some() {
        let instances = input.reshape(&[samples * channels, -1])?;
        let (means, variances, ..) = channel_moments(&instances, 0, eps)?;
        let average = |moments: Tensor| moments.view(&[samples, channels])?.mean_dims(Some(&[0]));
        arguments.update([&average(means)?, &average(variances)?], instances.sizes()[1], momentum)?;
    }
    Ok(output)
}
