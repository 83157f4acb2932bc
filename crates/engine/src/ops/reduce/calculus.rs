//! Differences and integrals of samples along a dimension.

use super::fold::{all_but_first, all_but_last};
use crate::ops::prelude::*;

/// The differences of neighbours along `dim`, taken `n` times, after `prepend` and `append` are joined on. For bools
/// it is whether the neighbours differ.
#[op(out)]
pub fn diff(
    input: &Tensor,
    #[default(1)] n: i64,
    #[default(-1)] dim: i64,
    #[default(None)] prepend: Option<&Tensor>,
    #[default(None)] append: Option<&Tensor>,
) -> Result<Tensor> {
    ensure!(input.rank() > 0, Shape, "{input:?} has no dimension to take differences along");
    ensure!(n >= 0, Argument, "the order {n} is negative");
    let axis = input.axis(dim)?;
    let pieces = [prepend, Some(input), append];
    let others = |piece: &Tensor| Axes(1 << axis).collapse(piece.sizes(), true);
    for piece in pieces.into_iter().flatten() {
        ensure!(others(piece) == others(input), Shape, "{piece:?} and {input:?} differ outside dimension {dim}");
    }
    let pieces: Vec<Tensor> = pieces.into_iter().flatten().cloned().collect();
    let mut result = if n == 0 || pieces.len() == 1 { input.clone() } else { ops::cat_with(&pieces, dim)? };
    let length = result.sizes()[axis];
    if n == 0 || n >= length || result.numel() == 0 {
        return result.narrow(dim, 0, length - n.min(length))?.copied();
    }
    for _ in 0..n {
        let later = all_but_first(&result, dim)?;
        let earlier = all_but_last(&result, dim)?;
        result = if result.dtype() == DType::Bool { later.ne(&earlier) } else { later - earlier }?;
    }
    Ok(result)
}

/// The sum of each pair of neighbouring samples.
fn sides(y: &Tensor, dim: i64) -> Result<Tensor> {
    ensure!(y.dtype() != DType::Bool, DType, "the samples {y:?} must be numbers");
    all_but_first(y, dim)? + all_but_last(y, dim)
}

/// Twice the area of each trapezoid between samples `y` at the points `x`.
fn doubled_areas(y: &Tensor, x: &Tensor, dim: i64) -> Result<Tensor> {
    ensure!(x.dtype() != DType::Bool, DType, "the points {x:?} must be numbers");
    let axis = ops::existing_axis(y, dim)?;
    let mut sizes = Dims::from_slice(x.sizes());
    if x.rank() == 1 {
        ensure!(x.numel() == y.sizes()[axis], Shape, "{x:?} must have a point for each sample of {y:?} along {dim}");
        sizes = Axes(!(1 << axis)).collapse(y.sizes(), true);
    }
    sizes.insert_many(0, (sizes.len()..y.rank()).map(|_| 1));
    let x = x.reshape(&sizes)?;
    let dim = axis as i64;
    sides(y, dim)? * (all_but_first(&x, dim)? - all_but_last(&x, dim))
}

fn half_of(dx: Scalar) -> Result<f64> {
    ensure!(!matches!(dx, Scalar::Bool(_) | Scalar::Complex(_)), DType, "dx {dx} must be a real number");
    Ok(dx.to::<f64>() / 2.0)
}

/// The integral along `dim` of the samples `y` at the points `x`, by the trapezoid rule. `x` is a vector, or
/// broadcasts with `y`.
#[op(name = "trapezoid.x")]
pub fn trapezoid(y: &Tensor, x: &Tensor, #[default(-1)] dim: i64) -> Result<Tensor> {
    let axis = ops::existing_axis(y, dim)?;
    if y.sizes()[axis] == 0 {
        return y.sum_dims_with(Some(&[dim]), false, Some(y.dtype()));
    }
    doubled_areas(y, x, dim)?.sum_dims(Some(&[axis as i64]))? / 2.0
}

/// The integral along `dim` of the samples `y`, which are `dx` apart, by the trapezoid rule.
#[op(name = "trapezoid.dx")]
pub fn trapezoid_scalar(y: &Tensor, #[default(1)] dx: Scalar, #[default(-1)] dim: i64) -> Result<Tensor> {
    if y.sizes()[ops::existing_axis(y, dim)?] == 0 {
        return y.sum_dims_with(Some(&[dim]), false, Some(y.dtype()));
    }
    ensure!(y.dtype() != DType::Bool, DType, "the samples {y:?} must be numbers");
    let dtype = y.dtype().to_inexact();
    (sides(&y.to_dtype(dtype.widened())?, dim)?.sum_dims(Some(&[dim]))? * half_of(dx)?)?.to_dtype(dtype)
}

/// `trapezoid` up to each sample but the first.
#[op(name = "cumulative_trapezoid.x")]
pub fn cumulative_trapezoid(y: &Tensor, x: &Tensor, #[default(-1)] dim: i64) -> Result<Tensor> {
    doubled_areas(y, x, dim)?.cumsum(y.axis(dim)? as i64)? / 2.0
}

/// `trapezoid` up to each sample but the first, for samples that are `dx` apart.
#[op(name = "cumulative_trapezoid.dx")]
pub fn cumulative_trapezoid_scalar(y: &Tensor, #[default(1)] dx: Scalar, #[default(-1)] dim: i64) -> Result<Tensor> {
    (sides(y, dim)? * half_of(dx)?)?.cumsum(dim)
}
