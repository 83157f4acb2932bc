//! The gradients of a convolution, for callers that do their own differentiation.

use super::convolution::Settings;
use super::filtering::{Filtering, bias_gradient};
use crate::ops::prelude::*;

/// An `output_mask` argument: which of `N` results are wanted.
pub(crate) fn wanted<const N: usize>(output_mask: &[bool]) -> Result<[bool; N]> {
    output_mask.try_into().map_err(|_| error!(Argument, "output_mask needs {N} values, not {output_mask:?}"))
}

/// Refuses a gradient that does not have the shape `sizes` and the dtype of `model`.
pub(crate) fn check_gradient(grad: &Tensor, sizes: &[i64], model: &Tensor) -> Result<()> {
    ensure!(grad.sizes() == sizes, Shape, "the gradient {grad:?} must have the shape {sizes:?}");
    check::same_dtype(grad, model)
}

pub(super) fn checked(
    settings: &Settings<'_>,
    grad_output: &Tensor,
    input: &Tensor,
    weight: &Tensor,
) -> Result<Filtering> {
    let filtering = settings.filtering(input, weight)?;
    check_gradient(grad_output, &filtering.output_sizes(), input)?;
    Ok(filtering)
}

/// The gradients of the input, weight and bias of a `convolution` whose result has the gradient `grad_output`.
/// Those that `output_mask` does not ask for are absent. `bias_sizes` is ignored.
#[op(returns(grad_input, grad_weight, grad_bias))]
pub fn convolution_backward(
    grad_output: &Tensor,
    input: &Tensor,
    weight: &Tensor,
    bias_sizes: Option<&[i64]>,
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    transposed: bool,
    output_padding: &[i64],
    groups: i64,
    output_mask: &[bool],
) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
    let _ = bias_sizes;
    let settings = Settings { stride, padding, dilation, transposed, output_padding, groups };
    let filtering = checked(&settings, grad_output, input, weight)?;
    let [of_input, of_weight, of_bias] = wanted(output_mask)?;
    Ok((
        of_input.then(|| filtering.input_gradient(grad_output, weight)).transpose()?,
        of_weight.then(|| filtering.weight_gradient(grad_output, input)).transpose()?,
        of_bias.then(|| bias_gradient(grad_output)).transpose()?,
    ))
}

/// `convolution_backward` without `bias_sizes`.
#[op(returns(grad_input, grad_weight, grad_bias))]
pub fn convolution_backward_overrideable(
    grad_output: &Tensor,
    input: &Tensor,
    weight: &Tensor,
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    transposed: bool,
    output_padding: &[i64],
    groups: i64,
    output_mask: &[bool],
) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
    convolution_backward(
        grad_output,
        input,
        weight,
        None,
        stride,
        padding,
        dilation,
        transposed,
        output_padding,
        groups,
        output_mask,
    )
}

/// The gradients of the `grad_output`, `input` and `weight` of `convolution_backward`, from those of its results.
/// Each is absent if none of the given gradients reaches it. As in PyTorch, `output_mask` has no effect.
#[op(returns(grad_grad_output, grad_input, grad_weight))]
pub fn _convolution_double_backward(
    grad_grad_input: Option<&Tensor>,
    grad_grad_weight: Option<&Tensor>,
    grad_grad_bias: Option<&Tensor>,
    grad_output: &Tensor,
    weight: &Tensor,
    input: &Tensor,
    stride: &[i64],
    padding: &[i64],
    dilation: &[i64],
    transposed: bool,
    output_padding: &[i64],
    groups: i64,
    output_mask: &[bool],
) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
    wanted::<3>(output_mask)?;
    let settings = Settings { stride, padding, dilation, transposed, output_padding, groups };
    let filtering = checked(&settings, grad_output, input, weight)?;
    let mut terms = Vec::new();
    let mut grad_input = None;
    let mut grad_weight = None;
    if let Some(grad) = grad_grad_input {
        check_gradient(grad, input.sizes(), input)?;
        terms.push(filtering.output(grad, weight, None)?);
        grad_weight = Some(filtering.weight_gradient(grad_output, grad)?);
    }
    if let Some(grad) = grad_grad_weight {
        check_gradient(grad, weight.sizes(), weight)?;
        terms.push(filtering.output(input, grad, None)?);
        grad_input = Some(filtering.input_gradient(grad_output, grad)?);
    }
    if let Some(grad) = grad_grad_bias {
        check_gradient(grad, &grad_output.sizes()[1..2], weight)?;
        let mut column: Dims = smallvec![1; input.rank() - 1];
        column[0] = grad.numel();
        terms.push(grad.reshape(&column)?.expand(grad_output.sizes())?);
    }
    let total = terms.into_iter().map(Ok).reduce(|sum, term| sum? + term).transpose()?;
    Ok((total, grad_input, grad_weight))
}
