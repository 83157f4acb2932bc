//! How far apart corresponding vectors are.

use tenon_core::Device;
use tenon_cpu::norm::Cosines;

use crate::ops::prelude::*;

/// The `p`-norm of `x1 - x2 + eps` along the last dimension.
#[op]
pub fn pairwise_distance(
    x1: &Tensor,
    x2: &Tensor,
    #[default(2.0)] p: f64,
    #[default(1e-6)] eps: f64,
    #[default(false)] keepdim: bool,
) -> Result<Tensor> {
    ((x1 - x2)? + eps)?.linalg_vector_norm_with(p, Some(&[-1]), keepdim, None)
}

/// The cosine of the angle between vectors along `dim`. A length below `eps` counts as `eps`.
#[op]
pub fn cosine_similarity(
    x1: &Tensor,
    x2: &Tensor,
    #[default(1)] dim: i64,
    #[default(1e-8)] eps: f64,
) -> Result<Tensor> {
    let dtype = common_dtype(&[x1, x2])?;
    let sizes = broadcast_sizes(x1.sizes(), x2.sizes())?;
    ensure!(dtype.is_float(), DType, "{x1:?} and {x2:?} must have a float dtype in common");
    ensure!(eps >= 0.0, Argument, "eps must not be negative, but is {eps}");
    if let Some(cosines) = cosines_in_one_pass(x1, x2, dim, eps)? {
        return Ok(cosines);
    }
    // In units of its largest element, or of `eps`, a vector has a length that cannot overflow.
    let scaled = |vectors: &Tensor| {
        let vectors = vectors.to_dtype(dtype.widened())?.expand(&sizes)?;
        if vectors.numel() == 0 {
            return Ok(vectors);
        }
        let units = vectors.detach()?.linalg_vector_norm_with(f64::INFINITY, Some(&[dim]), true, None)?;
        vectors / units.clamp_min(eps)
    };
    let length = |vectors: &Tensor| at_least(&vectors.linalg_vector_norm_with(2, Some(&[dim]), false, None)?, 1.0);
    let (first, second) = (scaled(x1)?, scaled(x2)?);
    ((&first * &second)?.sum_dims(Some(&[dim]))? / (length(&first)? * length(&second)))?.to_dtype(dtype)
}

/// For rows of f32 on the CPU that need no gradient.
fn cosines_in_one_pass(x1: &Tensor, x2: &Tensor, dim: i64, least: f64) -> Result<Option<Tensor>> {
    /// Shorter rows do not pay for summing the lanes.
    const SHORTEST: i64 = 16;
    let is_plain = |x: &Tensor| {
        let needs_gradient = x.requires_grad() && crate::context::is_grad_enabled();
        x.dtype() == DType::F32 && x.device() == Device::Cpu && x.sizes() == x1.sizes() && !needs_gradient
    };
    let Some((&len, rows)) = x1.sizes().split_last() else { return Ok(None) };
    if !(is_plain(x1) && is_plain(x2) && len >= SHORTEST && x1.axis(dim)? == rows.len()) {
        return Ok(None);
    }
    let kernel = Cosines { least };
    Call::named("cosine_similarity").primitive(&kernel, [x1, x2]).output(rows, DType::F32)?.no_gradient().map(Some)
}

/// `max(length, least)`, with the gradient of `length` itself.
#[op]
fn at_least(call: Call, length: &Tensor, least: f64) -> Result<Tensor> {
    call.composed([length], || length.clamp_min(least))?.gradient(Keep::NOTHING, |b, _| Ok(b.grad.clone()))
}
