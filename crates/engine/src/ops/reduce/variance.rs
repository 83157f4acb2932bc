//! Variances and standard deviations.

use tenon_cpu::reduce::Moments;

use super::fold::grouped;
use crate::ops::prelude::*;

/// The variances, or their roots, and the means.
fn moments(
    call: Call,
    input: &Tensor,
    dim: Option<&[i64]>,
    correction: Option<Scalar>,
    keepdim: bool,
    root: bool,
) -> Result<(Tensor, Tensor)> {
    ensure!(input.dtype().is_inexact(), DType, "{input:?} must be a float or complex tensor");
    if input.dtype().is_complex() {
        let of_parts = |parts: Tensor| parts.var_corrected_with(dim, correction, keepdim);
        let variances = (of_parts(input.real()?)? + of_parts(input.imag()?))?;
        return Ok((if root { variances.sqrt()? } else { variances }, input.mean_dims_with(dim, keepdim, None)?));
    }
    let axes = Axes::reduced(dim, input.rank())?;
    let (lines, sizes) = (grouped(input, axes)?, axes.collapse(input.sizes(), keepdim));
    let correction = correction.map_or(Ok(1.0), |given| given.check_fits(DType::F64).map(Scalar::to::<f64>))?;
    let divisor = (axes.count(input.sizes()) as f64 - correction).max(0.0);
    let kernel = Moments { divisor, root };
    let results = call.primitive(&kernel, [&lines]).widened().outputs([(&sizes[..], input.dtype()); 2])?;
    let keep = if root { Keep::INPUTS | Keep::output(0) } else { Keep::INPUTS };
    results.gradient(keep, move |b, _| {
        let (lines, kept) = (b.input(0)?, [b.sizes(0)[0], 1, b.sizes(0)[2]]);
        let of_mean =
            b.grad_of(1).map(|grad| (grad / b.sizes(0)[1].max(1))?.reshape(&kept)?.expand(b.sizes(0))).transpose()?;
        if let (None, Some(of_mean)) = (b.grad_of(0), &of_mean) {
            return Ok(of_mean.clone());
        }
        let slopes = match root {
            true => (b.grad / b.output(0))?.masked_fill(&b.output(0)?.eq_scalar(0)?, 0)?,
            false => (b.grad * 2.0)?,
        };
        let deviations = (&lines - lines.mean_dims_with(Some(&[1]), true, None))?;
        let of_spread = deviations * (slopes / if lines.numel() == 0 { 1.0 } else { divisor })?.reshape(&kept);
        if let Some(of_mean) = of_mean { of_spread + of_mean } else { of_spread }
    })
}

/// The variance of all n elements. The squares are divided by n - 1 if `unbiased`, or else by n.
#[op]
pub fn var(call: Call, input: &Tensor, #[default(true)] unbiased: bool) -> Result<Tensor> {
    call.var_dims(input, None, unbiased, false)
}

/// The variances along the dimensions `dim`, or along all if there are none.
#[op(name = "var.dim", out)]
pub fn var_dims(
    call: Call,
    input: &Tensor,
    dim: Option<&[i64]>,
    #[default(true)] unbiased: bool,
    #[default(false)] keepdim: bool,
) -> Result<Tensor> {
    call.var_corrected(input, dim, Some(unbiased.into()), keepdim)
}

/// The variances along the dimensions `dim`, or along all if there are none.
/// The squares are divided by their number less `correction`, which is 1 by default.
#[op(name = "var.correction", out, omit(t, tl, out_ttl))]
pub fn var_corrected(
    call: Call,
    input: &Tensor,
    #[default(None)] dim: Option<&[i64]>,
    #[default(None)] correction: Option<Scalar>,
    #[default(false)] keepdim: bool,
) -> Result<Tensor> {
    Ok(moments(call, input, dim, correction, keepdim, false)?.0)
}

/// The standard deviation of all n elements. The squares are divided by n - 1 if `unbiased`, or else by n.
#[op]
pub fn std(call: Call, input: &Tensor, #[default(true)] unbiased: bool) -> Result<Tensor> {
    call.std_dims(input, None, unbiased, false)
}

/// The standard deviations along the dimensions `dim`, or along all if there are none.
#[op(name = "std.dim", out)]
pub fn std_dims(
    call: Call,
    input: &Tensor,
    dim: Option<&[i64]>,
    #[default(true)] unbiased: bool,
    #[default(false)] keepdim: bool,
) -> Result<Tensor> {
    call.std_corrected(input, dim, Some(unbiased.into()), keepdim)
}

/// The standard deviations along the dimensions `dim`, or along all if there are none.
/// The squares are divided by their number less `correction`, which is 1 by default.
#[op(name = "std.correction", out, omit(t, tl, out_ttl))]
pub fn std_corrected(
    call: Call,
    input: &Tensor,
    #[default(None)] dim: Option<&[i64]>,
    #[default(None)] correction: Option<Scalar>,
    #[default(false)] keepdim: bool,
) -> Result<Tensor> {
    Ok(moments(call, input, dim, correction, keepdim, true)?.0)
}

/// The variance and the mean of all n elements. The squares are divided by n - 1 if `unbiased`, or else by n.
#[op(returns(var, mean))]
pub fn var_mean(call: Call, input: &Tensor, #[default(true)] unbiased: bool) -> Result<(Tensor, Tensor)> {
    call.var_mean_dims(input, None, unbiased, false)
}

/// The variances and the means along the dimensions `dim`, or along all if there are none.
#[op(name = "var_mean.dim", returns(var, mean))]
pub fn var_mean_dims(
    call: Call,
    input: &Tensor,
    dim: Option<&[i64]>,
    #[default(true)] unbiased: bool,
    #[default(false)] keepdim: bool,
) -> Result<(Tensor, Tensor)> {
    call.var_mean_corrected(input, dim, Some(unbiased.into()), keepdim)
}

/// The variances and the means along the dimensions `dim`, or along all if there are none.
/// The squares are divided by their number less `correction`, which is 1 by default.
#[op(name = "var_mean.correction", returns(var, mean), omit(t, tl))]
pub fn var_mean_corrected(
    call: Call,
    input: &Tensor,
    #[default(None)] dim: Option<&[i64]>,
    #[default(None)] correction: Option<Scalar>,
    #[default(false)] keepdim: bool,
) -> Result<(Tensor, Tensor)> {
    moments(call, input, dim, correction, keepdim, false)
}

/// The standard deviation and the mean of all n elements. The squares are divided by n - 1 if `unbiased`, or else by n.
#[op(returns(std, mean))]
pub fn std_mean(call: Call, input: &Tensor, #[default(true)] unbiased: bool) -> Result<(Tensor, Tensor)> {
    call.std_mean_dims(input, None, unbiased, false)
}

/// The standard deviations and the means along the dimensions `dim`, or along all if there are none.
#[op(name = "std_mean.dim", returns(std, mean))]
pub fn std_mean_dims(
    call: Call,
    input: &Tensor,
    dim: Option<&[i64]>,
    #[default(true)] unbiased: bool,
    #[default(false)] keepdim: bool,
) -> Result<(Tensor, Tensor)> {
    call.std_mean_corrected(input, dim, Some(unbiased.into()), keepdim)
}

/// The standard deviations and the means along the dimensions `dim`, or along all if there are none.
/// The squares are divided by their number less `correction`, which is 1 by default.
#[op(name = "std_mean.correction", returns(std, mean), omit(t, tl))]
pub fn std_mean_corrected(
    call: Call,
    input: &Tensor,
    #[default(None)] dim: Option<&[i64]>,
    #[default(None)] correction: Option<Scalar>,
    #[default(false)] keepdim: bool,
) -> Result<(Tensor, Tensor)> {
    moments(call, input, dim, correction, keepdim, true)
}
