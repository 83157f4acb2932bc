//! Norms within each sample: layer, RMS and group norm.

use tenon_cpu::normalize::{GroupNorm, GroupNormBackward, Grouping};

use super::standardize::{
    Statistics, as_statistics_of, check_per_channel, composed_gradients, fitted, is_tracked, parameter_dtype,
};
use crate::ops::prelude::*;

/// How an input divides into samples, groups, the channels of a group, and positions.
type Division = [i64; 4];

type Gradients = (Option<Tensor>, Option<Tensor>, Option<Tensor>);

fn grouping(division: &[i64], centered: bool) -> Grouping {
    let [samples, groups, channels, positions] = [0, 1, 2, 3].map(|axis| division[axis] as usize);
    Grouping { samples, groups, channels, positions, centered }
}

/// The result, and the means and reciprocal deviations as `[samples, groups]` in the working dtype.
fn standardize(
    call: Call,
    [input, weight, bias]: [Option<&Tensor>; 3],
    division: Division,
    centered: bool,
    eps: f64,
) -> Result<(Tensor, Tensor, Tensor)> {
    let model = input.expect("only the parameters are optional");
    let kernel = GroupNorm { grouping: grouping(&division, centered), eps };
    let statistics = &division[..2];
    let working = model.dtype().widened();
    let shapes = [(model.sizes(), model.dtype()), (statistics, working), (statistics, working)];
    let results = call.primitive(&kernel, [input, weight, bias]).widened().outputs(shapes)?;
    results.constant([1, 2]).gradients(Keep::input(0) | Keep::input(1) | Keep::output(1) | Keep::output(2), move |b| {
        let input = b.input(0)?;
        let weight = b.optional_input(1)?;
        let mean = b.output(1)?;
        let rstd = b.output(2)?;
        fitted(b, standardize_backward(b.grad, &input, &mean, &rstd, weight.as_ref(), &division, centered)?)
    })
}

/// The gradient of the input, and the flat ones of the weight and the bias, which are in the working dtype.
#[op]
fn standardize_backward(
    call: Call,
    grad: &Tensor,
    input: &Tensor,
    mean: &Tensor,
    rstd: &Tensor,
    weight: Option<&Tensor>,
    division: &[i64],
    centered: bool,
) -> Result<(Tensor, Tensor, Tensor)> {
    if is_tracked(&[Some(grad), Some(input), weight]) {
        let per_run = [division[0], division[1], 1, 1];
        let per_channel = [division[1], division[2], 1];
        let operands =
            [&grad.reshape(division)?, &input.reshape(division)?, &mean.reshape(&per_run)?, &rstd.reshape(&per_run)?];
        let statistics = if centered { Statistics::MeanAndVariance } else { Statistics::MeanSquare };
        let (input_grad, weight_grad, bias_grad) = composed_gradients(operands, weight, &per_channel, statistics)?;
        return Ok((input_grad.reshape(input.sizes())?, weight_grad, bias_grad));
    }
    let kernel = GroupNormBackward(grouping(division, centered));
    let working = input.dtype().widened();
    let per_channel = (&[division[1] * division[2]][..], working);
    let primitive = call.primitive(&kernel, [Some(grad), Some(input), Some(mean), Some(rstd), weight]);
    primitive.widened().outputs([(input.sizes(), input.dtype()), per_channel, per_channel])?.no_gradient()
}

/// [`standardize_backward`] for a caller's own tensors. The parameters have the dtype and shape `parameters`.
fn chosen_gradients(
    [grad, input, mean, rstd]: [&Tensor; 4],
    weight: Option<&Tensor>,
    parameters: (DType, &[i64]),
    division: Division,
    output_mask: &[bool],
) -> Result<Gradients> {
    ensure!(output_mask.len() == 3, Argument, "output_mask needs 3 values, not {output_mask:?}");
    check::same_dtype(grad, input)?;
    ensure!(grad.sizes() == input.sizes(), Shape, "the gradient {grad:?} must have the shape of the input {input:?}");
    for (statistic, name) in [(mean, "mean"), (rstd, "rstd")] {
        parameter_dtype(input, &[Some(statistic)])?;
        check_per_channel(Some(statistic), division[0] * division[1], name)?;
    }
    let grads = standardize_backward(grad, input, mean, rstd, weight, &division, true)?;
    let finish = |index: usize, grad: Tensor, (dtype, sizes)| {
        output_mask[index].then(|| grad.to_dtype(dtype)?.reshape(sizes)).transpose()
    };
    let input_grad = finish(0, grads.0, (input.dtype(), input.sizes()))?;
    Ok((input_grad, finish(1, grads.1, parameters)?, finish(2, grads.2, parameters)?))
}

fn by_layers(input: &Tensor, normalized_shape: &[i64], parameters: &[Option<&Tensor>]) -> Result<Division> {
    ensure!(!normalized_shape.is_empty(), Argument, "normalized_shape must have at least one size");
    let Some(leading) = input.sizes().strip_suffix(normalized_shape) else {
        bail!(Shape, "the shape of {input:?} must end with normalized_shape, {normalized_shape:?}")
    };
    for parameter in parameters.iter().flatten() {
        ensure!(parameter.sizes() == normalized_shape, Shape, "{parameter:?} must have the shape {normalized_shape:?}");
    }
    Ok([leading.iter().product(), 1, normalized_shape.iter().product(), 1])
}

fn by_groups(
    input: &Tensor,
    [samples, channels, positions]: [i64; 3],
    groups: i64,
    parameters: &[Option<&Tensor>],
) -> Result<Division> {
    ensure!(groups > 0, Argument, "the number of groups must be positive, not {groups}");
    ensure!(
        checked_numel(&[samples, channels, positions])? == input.numel(),
        Shape,
        "{input:?} is not {samples} samples of {channels} channels at {positions} positions"
    );
    ensure!(channels % groups == 0, Shape, "{groups} groups do not divide the {channels} channels of {input:?}");
    for parameter in parameters.iter().flatten() {
        ensure!(parameter.sizes() == [channels], Shape, "{parameter:?} must have the shape [{channels}]");
    }
    let division = [samples, groups, channels / groups, positions];
    checked_numel(&division).map(|_| division)
}

/// Standardizes over the trailing dimensions, whose sizes are `normalized_shape`, then multiplies by `weight` and
/// adds `bias`, which have that shape.
#[op]
pub fn layer_norm(
    call: Call,
    input: &Tensor,
    normalized_shape: &[i64],
    #[default(None)] weight: Option<&Tensor>,
    #[default(None)] bias: Option<&Tensor>,
    #[default(1e-5)] eps: f64,
    #[default(true)] cudnn_enable: bool,
) -> Result<Tensor> {
    let _ = cudnn_enable;
    let division = by_layers(input, normalized_shape, &[weight, bias])?;
    parameter_dtype(input, &[weight, bias])?;
    Ok(standardize(call, [Some(input), weight, bias], division, true, eps)?.0)
}

/// `layer_norm`, with the means and reciprocal standard deviations that it used.
#[op(returns(output, mean, rstd))]
pub fn native_layer_norm(
    call: Call,
    input: &Tensor,
    normalized_shape: &[i64],
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    eps: f64,
) -> Result<(Tensor, Tensor, Tensor)> {
    let division = by_layers(input, normalized_shape, &[weight, bias])?;
    let dtype = parameter_dtype(input, &[weight, bias])?;
    let (output, mean, rstd) = standardize(call, [Some(input), weight, bias], division, true, eps)?;
    let mut sizes = Dims::from_slice(input.sizes());
    sizes[input.rank() - normalized_shape.len()..].fill(1);
    Ok((output, mean.to_dtype(dtype)?.view(&sizes)?, rstd.to_dtype(dtype)?.view(&sizes)?))
}

/// The gradients of `native_layer_norm` that `output_mask` asks for.
#[op(returns(grad_input, grad_weight, grad_bias))]
pub fn native_layer_norm_backward(
    grad_out: &Tensor,
    input: &Tensor,
    normalized_shape: &[i64],
    mean: &Tensor,
    rstd: &Tensor,
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    output_mask: &[bool],
) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
    let division = by_layers(input, normalized_shape, &[weight, bias])?;
    let parameters = (parameter_dtype(input, &[weight, bias])?, normalized_shape);
    chosen_gradients([grad_out, input, mean, rstd], weight, parameters, division, output_mask)
}

/// Divides by the root mean square over the trailing dimensions, whose sizes are `normalized_shape`, then
/// multiplies by `weight`. By default `eps` is the machine epsilon of f64 for f64, and otherwise that of f32.
#[op]
pub fn rms_norm(
    call: Call,
    input: &Tensor,
    normalized_shape: &[i64],
    #[default(None)] weight: Option<&Tensor>,
    #[default(None)] eps: Option<f64>,
) -> Result<Tensor> {
    let division = by_layers(input, normalized_shape, &[weight])?;
    let dtype = input.dtype();
    let eps = eps.unwrap_or(if dtype.to_real() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() });
    let weight = weight.map(|weight| weight.to_dtype(dtype.widened())).transpose()?;
    if dtype.is_complex() {
        let trailing: Dims = (-(normalized_shape.len() as i64)..0).collect();
        let scaled = input / ((input * input)?.mean_dims_with(Some(&trailing), true, None)? + eps)?.sqrt();
        return if let Some(weight) = weight { scaled * weight } else { scaled };
    }
    check::float(input, "the input")?;
    Ok(standardize(call, [Some(input), weight.as_ref(), None], division, false, eps)?.0)
}

/// Standardizes each of `num_groups` groups of the channels of each sample in `[samples, channels, ..]`, then
/// multiplies by `weight` and adds `bias`, which have a value for each channel.
#[op]
pub fn group_norm(
    call: Call,
    input: &Tensor,
    num_groups: i64,
    #[default(None)] weight: Option<&Tensor>,
    #[default(None)] bias: Option<&Tensor>,
    #[default(1e-5)] eps: f64,
    #[default(true)] cudnn_enabled: bool,
) -> Result<Tensor> {
    let _ = cudnn_enabled;
    let &[samples, channels, ref spatial @ ..] = input.sizes() else {
        bail!(Shape, "the input must have samples and channels, but is {input:?}")
    };
    let division = by_groups(input, [samples, channels, spatial.iter().product()], num_groups, &[weight, bias])?;
    parameter_dtype(input, &[weight, bias])?;
    Ok(standardize(call, [Some(input), weight, bias], division, true, eps)?.0)
}

/// `group_norm` of an input seen as `[samples, channels, positions]`, with each group's mean and reciprocal
/// standard deviation.
#[op(returns(output, mean, rstd))]
pub fn native_group_norm(
    call: Call,
    input: &Tensor,
    weight: Option<&Tensor>,
    bias: Option<&Tensor>,
    samples: i64,
    channels: i64,
    positions: i64,
    groups: i64,
    eps: f64,
) -> Result<(Tensor, Tensor, Tensor)> {
    let division = by_groups(input, [samples, channels, positions], groups, &[weight, bias])?;
    let dtype = parameter_dtype(input, &[weight, bias])?;
    let (output, mut mean, mut rstd) = standardize(call, [Some(input), weight, bias], division, true, eps)?;
    if is_tracked(&[Some(input)]) {
        let runs = input.reshape(&[samples, groups, division[2] * positions])?;
        let tracked = as_statistics_of(&runs, &mean.unsqueeze(2)?, &rstd.unsqueeze(2)?, true)?;
        (mean, rstd) = (tracked.0.squeeze_dim(2)?, tracked.1.squeeze_dim(2)?);
    }
    Ok((output, mean.to_dtype(dtype)?, rstd.to_dtype(dtype)?))
}

/// The gradients of `native_group_norm` that `output_mask` asks for.
#[op(returns(grad_input, grad_weight, grad_bias))]
pub fn native_group_norm_backward(
    grad_out: &Tensor,
    input: &Tensor,
    mean: &Tensor,
    rstd: &Tensor,
    weight: Option<&Tensor>,
    samples: i64,
    channels: i64,
    positions: i64,
    groups: i64,
    output_mask: &[bool],
) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
    let division = by_groups(input, [samples, channels, positions], groups, &[weight])?;
    let parameters = (parameter_dtype(input, &[weight])?, &[channels][..]);
    chosen_gradients([grad_out, input, mean, rstd], weight, parameters, division, output_mask)
}
