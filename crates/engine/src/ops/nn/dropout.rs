//! Zeroing elements or channels at random.

use tenon_cpu::pointwise::MASKED_SCALE;

use crate::ops::prelude::*;

/// Minus the value that SELU tends to, which alpha dropout gives to what it drops.
const SELU_SATURATION: f64 = 1.758_099_340_847_376_6;

/// What is kept or dropped together.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Element,
    Channel,
}

pub(crate) fn check_probability(p: f64) -> Result<()> {
    ensure!((0.0..=1.0).contains(&p), Argument, "the dropout probability must be between 0 and 1, not {p}");
    Ok(())
}

fn draw_kept(input: &Tensor, p: f64, unit: Unit) -> Result<Tensor> {
    ensure!(input.dtype().is_inexact(), DType, "dropout needs a float or complex tensor, not {input:?}");
    let mut sizes = Dims::from_slice(input.sizes());
    if unit == Unit::Channel && p < 1.0 {
        ensure!(input.rank() >= 2, Shape, "the input must have samples and channels, but is {input:?}");
        sizes[2..].fill(1);
    }
    let kept = ops::empty_with(&sizes, DType::Bool, None)?;
    kept.bernoulli_with_(1.0 - p, None)?;
    Ok(kept)
}

/// `input * kept * scale`.
#[op]
pub(crate) fn masked_scale(call: Call, input: &Tensor, kept: &Tensor, scale: f64) -> Result<Tensor> {
    call.pointwise_with(&MASKED_SCALE, Promote::To(input.dtype()), &[input, kept], &[scale.into()])?.gradient(
        Keep::input(1),
        move |b, _| {
            let kept = b.input(1)?;
            b.grad.masked_scale(&kept, scale)
        },
    )
}

/// What makes up for dropping a share `p`.
pub(crate) fn compensation(p: f64) -> f64 {
    if p == 1.0 { 0.0 } else { 1.0 / (1.0 - p) }
}

fn drop_to_zero(call: Call, input: &Tensor, p: f64, train: bool, unit: Unit) -> Result<Tensor> {
    check_probability(p)?;
    if p == 0.0 || !train || input.numel() == 0 {
        return Ok(input.clone());
    }
    call.masked_scale(input, &draw_kept(input, p, unit)?, compensation(p))
}

fn drop_to_saturation(call: Call, input: &Tensor, p: f64, train: bool, unit: Unit) -> Result<Tensor> {
    if !(train && 0.0 < p && p < 1.0) || input.numel() == 0 {
        return drop_to_zero(call, input, p, train, unit);
    }
    let kept = draw_kept(input, p, unit)?;
    let scale = ((SELU_SATURATION * SELU_SATURATION * p + 1.0) * (1.0 - p)).sqrt().recip();
    let shift = ((kept.to_dtype(input.dtype())? + (p - 1.0))? * (SELU_SATURATION * scale))?;
    call.add(&input.masked_scale(&kept, scale)?, &shift, 1)
}

/// In training, zeroes each element with probability `p` and divides the others by `1 - p`. Otherwise `input` itself.
#[op(inplace, pointwise, impure)]
pub fn dropout(call: Call, input: &Tensor, p: f64, train: bool) -> Result<Tensor> {
    drop_to_zero(call, input, p, train, Unit::Element)
}

/// `dropout` of whole channels of `[samples, channels, ..]`.
#[op(inplace, pointwise, impure)]
pub fn feature_dropout(call: Call, input: &Tensor, p: f64, train: bool) -> Result<Tensor> {
    drop_to_zero(call, input, p, train, Unit::Channel)
}

/// The `dropout` for SELU networks, which keeps a mean of 0 and a variance of 1.
#[op(inplace, pointwise, impure)]
pub fn alpha_dropout(call: Call, input: &Tensor, p: f64, train: bool) -> Result<Tensor> {
    drop_to_saturation(call, input, p, train, Unit::Element)
}

/// `alpha_dropout` of whole channels of `[samples, channels, ..]`.
#[op(inplace, pointwise, impure)]
pub fn feature_alpha_dropout(call: Call, input: &Tensor, p: f64, train: bool) -> Result<Tensor> {
    drop_to_saturation(call, input, p, train, Unit::Channel)
}

/// `dropout` into a new tensor, with a bool mask of the elements that it kept. An absent `train` is true.
#[op(returns(output, mask), impure)]
pub fn native_dropout(call: Call, input: &Tensor, p: f64, train: Option<bool>) -> Result<(Tensor, Tensor)> {
    check_probability(p)?;
    if train == Some(false) {
        return Ok((input.copied()?, ops::ones_with(input.sizes(), DType::Bool)?));
    }
    let kept = draw_kept(input, p, Unit::Element)?;
    Ok((call.masked_scale(input, &kept, compensation(p))?, kept))
}
