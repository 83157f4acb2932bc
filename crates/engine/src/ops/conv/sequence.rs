//! Convolution of sequences that are laid out as time, batch, channel.

use super::backward::checked;
use super::convolution::{Settings, convolution};
use super::filtering::bias_gradient;
use crate::ops::prelude::*;

/// `sequence` as `[batch, channel, time]`.
fn time_last(sequence: &Tensor, name: &str) -> Result<Tensor> {
    check::rank(sequence, 3, name)?;
    sequence.permute(&[1, 2, 0])
}

fn time_first(sequence: &Tensor) -> Result<Tensor> {
    sequence.permute(&[2, 0, 1])?.contiguous()
}

/// Turns a weight of `[k, C, M]` into `[M, C, k]`, or back.
fn reversed(weight: &Tensor) -> Result<Tensor> {
    check::rank(weight, 3, "the weight")?;
    weight.transpose(0, 2)
}

/// The convolution over time of `input`, `[T, N, C]`, with `weight`, `[k, C, M]`, plus `bias`, `[M]`.
/// `pad` zeros are added at both ends.
#[op]
pub fn conv_tbc(input: &Tensor, weight: &Tensor, bias: &Tensor, #[default(0)] pad: i64) -> Result<Tensor> {
    let input = time_last(input, "the input")?;
    let weight = reversed(weight)?;
    time_first(&convolution(&input, &weight, Some(bias), &[1], &[pad], &[1], false, &[0], 1)?)
}

/// The gradients of the arguments of a `conv_tbc` whose result has the gradient `grad_output`.
#[op(returns(grad_input, grad_weight, grad_bias))]
pub fn conv_tbc_backward(
    grad_output: &Tensor,
    input: &Tensor,
    weight: &Tensor,
    bias: &Tensor,
    pad: i64,
) -> Result<(Tensor, Tensor, Tensor)> {
    let (grad, input) = (time_last(grad_output, "the gradient")?, time_last(input, "the input")?);
    let weight = reversed(weight)?;
    let channels = grad.sizes()[1];
    ensure!(bias.sizes() == [channels], Shape, "the bias {bias:?} must have the shape [{channels}]");
    let settings =
        Settings { stride: &[1], padding: &[pad], dilation: &[1], transposed: false, output_padding: &[], groups: 1 };
    let filtering = checked(&settings, &grad, &input, &weight)?;
    Ok((
        time_first(&filtering.input_gradient(&grad, &weight)?)?,
        reversed(&filtering.weight_gradient(&grad, &input)?)?.contiguous()?,
        bias_gradient(&grad)?,
    ))
}
