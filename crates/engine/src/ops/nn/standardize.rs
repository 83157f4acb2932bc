//! What the norms share.

use crate::context::is_grad_enabled;
use crate::ops::prelude::*;

/// Checks a norm's weight, bias and statistics, which have one dtype: the input's, or f32 if that is a half type.
/// Returns that dtype.
pub(super) fn parameter_dtype(input: &Tensor, parameters: &[Option<&Tensor>]) -> Result<DType> {
    check::float(input, "the input")?;
    let Some(first) = parameters.iter().flatten().next() else { return Ok(input.dtype()) };
    parameters.iter().flatten().try_for_each(|other| check::same_dtype(first, other))?;
    if first.dtype() != input.dtype().widened() {
        check::same_dtype(input, first)?;
    }
    Ok(first.dtype())
}

/// Refuses a `parameter` that does not have one value for each of `channels`.
pub(super) fn check_per_channel(parameter: Option<&Tensor>, channels: i64, name: &str) -> Result<()> {
    let Some(parameter) = parameter else { return Ok(()) };
    ensure!(parameter.numel() == channels, Shape, "{name} must have {channels} elements, but is {parameter:?}");
    Ok(())
}

/// Whether what is computed from `tensors` will be differentiated.
pub(crate) fn is_tracked(tensors: &[Option<&Tensor>]) -> bool {
    is_grad_enabled() && tensors.iter().flatten().any(|tensor| tensor.requires_grad())
}

/// The gradients of a norm's input, weight and bias in the shapes of those, as far as they are needed.
pub(super) fn fitted(b: &Backward<'_>, grads: (Tensor, Tensor, Tensor)) -> Result<Vec<Option<Tensor>>> {
    let fit = |(index, grad): (usize, Tensor)| b.needs(index).then(|| grad.reshape(b.sizes(index))).transpose();
    <[Tensor; 3]>::from(grads).into_iter().enumerate().map(fit).collect()
}

/// The `mean` and `rstd` that were found for `input`, as functions of it. They broadcast to its shape.
#[op]
pub(super) fn as_statistics_of(
    call: Call,
    input: &Tensor,
    mean: &Tensor,
    rstd: &Tensor,
    centered: bool,
) -> Result<(Tensor, Tensor)> {
    let count = input.numel() / mean.numel().max(1);
    let statistics = call.composed([input], || Ok((mean.clone(), rstd.clone())))?;
    statistics.constant((!centered).then_some(0)).gradient(Keep::INPUTS | Keep::OUTPUTS, move |b, _| {
        let rstd = b.output(1)?;
        let grads = b.all_grads()?;
        let standardized = standardized(&b.input(0)?, &b.output(0)?, &rstd, centered)?;
        (&grads[0] - &grads[1] * &rstd * &rstd * standardized)? / count
    })
}

/// `(input - mean) × rstd`, also where the difference would overflow. If the mean is the input's `own`, what its
/// rounding leaves is taken off, as the kernels do.
fn standardized(input: &Tensor, mean: &Tensor, rstd: &Tensor, own: bool) -> Result<Tensor> {
    let rough = (((mean * -0.5)?.add_with(input, 0.5)? * rstd)? * 2.0)?;
    if !own {
        return Ok(rough);
    }
    let epsilon = if mean.dtype() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
    let rounding = no_grad(|| {
        let average = (rough.sum_to_size(mean.sizes())? / (input.numel() / mean.numel().max(1)))?;
        let most = (mean.abs()? * epsilon * rstd)?;
        average.abs()?.le(&most)?.choose(&average, &Tensor::number(0)?)
    })?;
    rough - rounding
}

/// Where a norm's statistics came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Statistics {
    Given,
    MeanAndVariance,
    MeanSquare,
}

/// The gradients of a norm's input, weight and bias, in operators that can be differentiated again. The statistics
/// broadcast to the input's shape, and so does the shape `per_channel` of the parameters.
pub(super) fn composed_gradients(
    [grad, input, mean, rstd]: [&Tensor; 4],
    weight: Option<&Tensor>,
    per_channel: &[i64],
    statistics: Statistics,
) -> Result<(Tensor, Tensor, Tensor)> {
    let widen = |tensor: &Tensor| tensor.to_dtype(input.dtype().widened());
    let (grad, input, mut mean, mut rstd) = (widen(grad)?, widen(input)?, widen(mean)?, widen(rstd)?);
    if statistics != Statistics::Given {
        (mean, rstd) = as_statistics_of(&input, &mean, &rstd, statistics == Statistics::MeanAndVariance)?;
    }
    let standardized = standardized(&input, &mean, &rstd, statistics == Statistics::MeanAndVariance)?;
    let weighted = weight.map_or(Ok(grad.clone()), |weight| &grad * widen(weight)?.reshape(per_channel))?;
    let average = |tensor: &Tensor| tensor.sum_to_size(mean.sizes())? / (input.numel() / mean.numel().max(1));
    let mut remainder = weighted.clone();
    if statistics != Statistics::Given {
        remainder = (remainder - &standardized * average(&(&weighted * &standardized)?))?;
    }
    if statistics == Statistics::MeanAndVariance {
        remainder = (remainder - average(&weighted))?;
    }
    let total = |tensor: &Tensor| tensor.sum_to_size(per_channel)?.flatten();
    Ok(((remainder * rstd)?, total(&(&grad * standardized)?)?, total(&grad)?))
}
