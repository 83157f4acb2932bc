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
    let axes = Axes::reduced(dim, input.rank())?;
    let correction = correction.map_or(Ok(1.0), |given| given.check_fits(DType::F64).map(Scalar::to::<f64>))?;
    let count = axes.count(input.sizes()) as f64;
    let divisor = (count - correction).max(0.0);
    if input.dtype().is_complex() {
        let spreads = if root {
            // Each factor is applied where it cannot overflow.
            let terms = (half_deviations(input, dim)? / count.max(1.0).sqrt())?;
            terms.linalg_vector_norm_with(2, dim, keepdim, None)? * (2.0 * (count / divisor).sqrt())
        } else {
            let of_parts = |parts: Tensor| parts.var_corrected_with(dim, Some(correction.into()), keepdim);
            of_parts(input.real()?)? + of_parts(input.imag()?)
        };
        return Ok((spreads?, input.mean_dims_with(dim, keepdim, None)?));
    }
    let lines = grouped(input, axes)?;
    let sizes = axes.collapse(input.sizes(), keepdim);
    let kernel = Moments { divisor, root };
    let results = call.primitive(&kernel, [&lines]).widened().outputs([(&sizes[..], input.dtype()); 2])?;
    let keep = if root { Keep::INPUTS | Keep::output(0) } else { Keep::INPUTS };
    results.gradient(keep, move |b, _| {
        let lines = b.input(0)?;
        let kept = [b.sizes(0)[0], 1, b.sizes(0)[2]];
        let of_mean =
            b.grad_of(1).map(|grad| (grad / b.sizes(0)[1].max(1))?.reshape(&kept)?.expand(b.sizes(0))).transpose()?;
        if let (None, Some(of_mean)) = (b.grad_of(0), &of_mean) {
            return Ok(of_mean.clone());
        }
        let working = lines.dtype().widened();
        let per_line = |values: &Tensor| values.to_dtype(working)?.reshape(&kept);
        let halves = half_deviations(&lines.to_dtype(working)?, Some(&[1]))?;
        let slopes = (per_line(b.grad)? / if lines.numel() == 0 { 1.0 } else { divisor })?;
        let of_spread = if root {
            let deviations = per_line(&b.output(0)?)?;
            let is_flat = deviations.eq_scalar(0)?;
            (halves / deviations.masked_fill(&is_flat, 1))? * (slopes.masked_fill(&is_flat, 0)? * 2.0)
        } else {
            halves * (slopes * 4.0)
        };
        if let Some(of_mean) = of_mean { of_spread + of_mean } else { of_spread }
    })
}

/// Half of each deviation from the mean along `dim`, which cannot overflow. A second mean takes off the first one's
/// rounding.
pub(crate) fn half_deviations(input: &Tensor, dim: Option<&[i64]>) -> Result<Tensor> {
    let rough = (input.mean_dims_with(dim, true, None)? * -0.5)?.add_with(input, 0.5)?;
    &rough - rough.mean_dims_with(dim, true, None)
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
