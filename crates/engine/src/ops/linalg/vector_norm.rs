//! Norms of vectors.

use tenon_cpu::norm::Norm;

use crate::ops::prelude::*;

/// The `ord`-norms along the dimensions `dim`, or along all if there are none. 0 counts the nonzero elements, and
/// the infinities give the largest and smallest magnitudes. `dtype` widens the input first.
#[op(out)]
pub fn linalg_vector_norm(
    call: Call,
    input: &Tensor,
    #[default(2)] ord: Scalar,
    #[default(None)] dim: Option<&[i64]>,
    #[default(false)] keepdim: bool,
    #[default(None)] dtype: Option<DType>,
) -> Result<Tensor> {
    let input = &widened_to(input, dtype)?;
    let p = real_order(ord)?;
    let axes = Axes::reduced(dim, input.rank())?;
    let has_no_identity = p < 0.0 || p == f64::INFINITY;
    ensure!(
        !has_no_identity || axes.count(input.sizes()) > 0,
        Shape,
        "the {p}-norm of no elements is undefined, and {input:?} is empty along a reduced dimension"
    );
    let norms = call.composed([input], || {
        let magnitudes = if input.dtype().is_complex() { &input.abs()? } else { input };
        real_norms(magnitudes, p, axes.0 as i64)?.view(&axes.collapse(input.sizes(), keepdim))
    })?;
    norms.gradient(Keep::INPUTS | Keep::OUTPUTS, move |b, _| {
        let kept = axes.collapse(b.sizes(0), true);
        norm_gradient(&b.grad.reshape(&kept)?, &b.input(0)?, &b.output(0)?.reshape(&kept)?, p, axes)
    })
}

/// `input`, with each slice along `dim` whose `p`-norm is over `maxnorm` scaled down to that.
#[op(inplace, out)]
pub fn renorm(call: Call, input: &Tensor, p: Scalar, dim: i64, maxnorm: Scalar) -> Result<Tensor> {
    /// PyTorch leaves the norm a little under the limit.
    const MARGIN: f64 = 1e-7;
    ensure!(real_order(p)? > 0.0, Argument, "the order p must be positive, but is {p}");
    let is_limit = !maxnorm.dtype().is_complex() && maxnorm.to::<f64>() >= 0.0;
    ensure!(is_limit, Argument, "maxnorm must be real and not negative, but is {maxnorm}");
    ensure!(input.rank() >= 2, Shape, "{input:?} has fewer than 2 dimensions");
    let kept = input.axis(dim)? as i64;
    let limit = maxnorm.to::<f64>();
    let others: Dims = (0..input.rank() as i64).filter(|&other| other != kept).collect();
    let norms = input.linalg_vector_norm_with(p, Some(&others), true, Some(input.dtype().widened()))?;
    let factors = norms.gt_scalar(limit)?.choose_or_scalar(&(limit / (norms + MARGIN)?)?, 1)?;
    call.mul(input, &factors)?.to_dtype(input.dtype())
}

/// The norms of a real tensor over the axes whose bits are set, without a gradient.
#[op]
fn real_norms(call: Call, input: &Tensor, p: f64, axes: i64) -> Result<Tensor> {
    let axes = Axes(axes as u64);
    let (reduced, kept): (Dims, Dims) = (0..input.rank() as i64).partition(|&axis| axes.contains(axis as usize));
    let are_adjacent = reduced.windows(2).all(|pair| pair[0] + 1 == pair[1]);
    let (source, inner) = match reduced.last() {
        Some(&last) if are_adjacent => (input, input.sizes()[last as usize + 1..].iter().product::<i64>()),
        _ => (&input.permute(&[&kept[..], &reduced[..]].concat())?, 1),
    };
    let kernel = Norm { p, length: axes.count(input.sizes()) as usize, inner: inner as usize };
    let sizes = axes.collapse(input.sizes(), false);
    call.primitive(&kernel, [source]).widened().output(&sizes, input.dtype())?.no_gradient()
}

pub(super) fn real_order(ord: Scalar) -> Result<f64> {
    ensure!(!ord.dtype().is_complex(), Argument, "the order of a norm must be real, but is {ord:?}");
    Ok(ord.to())
}

/// `input` as the `dtype` that a norm was asked to work in.
pub(super) fn widened_to(input: &Tensor, dtype: Option<DType>) -> Result<Tensor> {
    ensure!(input.dtype().is_inexact(), DType, "a norm needs a float or complex tensor, not {input:?}");
    let Some(dtype) = dtype else { return Ok(input.clone()) };
    ensure!(
        dtype.category() == input.dtype().category() && input.dtype().promote(dtype)? == dtype,
        DType,
        "{dtype} is not a wider type of the same kind as {input:?}"
    );
    input.to_dtype(dtype)
}

/// The gradient of the `p`-norms of `x` over `axes`, which `grad` and `norms` keep with size 1. It is zero where the
/// norm has no derivative, and is shared among equal extremes.
pub(super) fn norm_gradient(grad: &Tensor, x: &Tensor, norms: &Tensor, p: f64, axes: Axes) -> Result<Tensor> {
    // Dividing by 1 where the norm is 0 keeps NaN out of the second derivative too.
    let divisor = || norms.masked_fill(&norms.eq_scalar(0)?, 1);
    match p {
        0.0 => x.zeros_like(),
        1.0 => x.sgn()? * grad,
        2.0 => (x / divisor())? * grad.masked_fill(&norms.eq_scalar(0)?, 0),
        f64::INFINITY | f64::NEG_INFINITY => {
            let magnitudes = x.abs()?;
            let is_extreme = (magnitudes.eq(norms)? + magnitudes.ne(&magnitudes))?;
            let dims: Dims = (0..x.rank() as i64).filter(|&axis| axes.contains(axis as usize)).collect();
            x.sgn()? * ((grad / is_extreme.sum_dims_with(Some(&dims), true, None)) * is_extreme)
        }
        _ => {
            let ratios = (x.abs()? / divisor())?;
            let is_zero = x.eq_scalar(0)?;
            x.sgn()? * ratios.masked_fill(&is_zero, 1)?.pow_scalar(p - 1.0)?.masked_fill(&is_zero, 0) * grad
        }
    }
}
