//! Normalizing exponentials.

use tenon_cpu::reduce::{Softmax, SoftmaxGradient};

use super::fold::{narrowed, unreduce};
use crate::ops::prelude::*;

fn normalized(call: Call, input: &Tensor, dim: i64, dtype: Option<DType>, log: bool) -> Result<Tensor> {
    let input = &narrowed(input.clone(), dtype.unwrap_or(input.dtype()))?;
    check::float(input, "input")?;
    check::destination(&call, input.dtype())?;
    let axis = input.axis(dim)?;
    let kernel = Softmax { axis, log };
    let result = call.primitive(&kernel, [input]).widened().output(input.sizes(), input.dtype())?;
    result.gradient(Keep::OUTPUTS, move |b, _| {
        let result = b.output(0)?;
        if !b.is_recorded() && axis + 1 >= result.rank() {
            return softmax_gradient(b.grad, &result, log);
        }
        let working = result.dtype().widened();
        let (grad, result) = (b.grad.to_dtype(working)?, result.to_dtype(working)?);
        let total = |terms: &Tensor| terms.sum_dims_with(Some(&[dim]), true, None);
        if log { &grad - result.exp()? * total(&grad) } else { (&grad - total(&(&grad * &result)?))? * result }
    })
}

#[op]
fn softmax_gradient(call: Call, grad: &Tensor, result: &Tensor, log: bool) -> Result<Tensor> {
    let kernel = SoftmaxGradient { log };
    call.primitive(&kernel, [grad, result]).widened().output(result.sizes(), result.dtype())?.no_gradient()
}

/// `exp(input) / sum(exp(input))` along `dim`, without overflow, after converting `input` to `dtype`.
#[op(name = "softmax.int", out)]
pub fn softmax(call: Call, input: &Tensor, dim: i64, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
    normalized(call, input, dim, dtype, false)
}

/// The logarithm of `softmax`, which stays accurate where that underflows.
#[op(name = "log_softmax.int", out)]
pub fn log_softmax(call: Call, input: &Tensor, dim: i64, #[default(None)] dtype: Option<DType>) -> Result<Tensor> {
    normalized(call, input, dim, dtype, true)
}

fn widening(input: &Tensor, half_to_float: bool) -> Result<Option<DType>> {
    ensure!(!half_to_float || input.dtype().is_half(), DType, "half_to_float needs f16 or bf16, but got {input:?}");
    Ok(half_to_float.then_some(DType::F32))
}

/// `softmax`. With `half_to_float`, an f16 or bf16 input gives f32.
#[op(name = "_softmax", out)]
pub fn softmax_widening(call: Call, input: &Tensor, dim: i64, half_to_float: bool) -> Result<Tensor> {
    normalized(call, input, dim, widening(input, half_to_float)?, false)
}

/// `log_softmax`. With `half_to_float`, an f16 or bf16 input gives f32.
#[op(name = "_log_softmax", out)]
pub fn log_softmax_widening(call: Call, input: &Tensor, dim: i64, half_to_float: bool) -> Result<Tensor> {
    normalized(call, input, dim, widening(input, half_to_float)?, true)
}

/// `log(sum(exp(input)))` along the dimensions `dim`, or along all if there are none, without overflow.
#[op(out)]
pub fn logsumexp(call: Call, input: &Tensor, dim: &[i64], #[default(false)] keepdim: bool) -> Result<Tensor> {
    let axes = Axes::reduced(Some(dim), input.rank())?;
    let dtype = input.dtype().to_inexact();
    let input = &input.to_dtype(dtype.widened())?;
    let logs = call.composed([input], || {
        if input.numel() == 0 {
            return input.sum_dims_with(Some(dim), keepdim, None)?.log();
        }
        let peaks = input.real()?.amax_with(dim, true)?;
        let shifts = peaks.masked_fill(&peaks.abs()?.eq_scalar(f64::INFINITY)?, 0)?;
        let terms = (input - &shifts)?;
        terms.exp_()?;
        (terms.sum_dims_with(Some(dim), true, None)?.log()? + shifts)?.reshape(&axes.collapse(input.sizes(), keepdim))
    })?;
    let dims = Dims::from_slice(dim);
    let rule = move |b: &Backward<'_>, _| {
        let shares = (b.input(0)? - unreduce(&b.output(0)?, axes, b.sizes(0)))?.exp()?;
        // The shares would add up to one, but for the rounding of the result, which grows with its size.
        let totals = shares.sum_dims_with(Some(&dims), true, None)?;
        let totals = totals.masked_fill(&totals.isnan()?.logical_or(&totals.eq_scalar(0)?)?, 1)?.conj()?;
        shares.conj()? * (b.grad.reshape(totals.sizes())? / totals)
    };
    narrowed(logs.gradient(Keep::INPUTS | Keep::OUTPUTS, rule)?, dtype)
}
