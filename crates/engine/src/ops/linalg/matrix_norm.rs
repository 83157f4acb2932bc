//! Norms of matrices, and condition numbers.

use super::matrix::{Shape, ensure_square};
use super::solve::eliminate;
use super::vector_norm::{real_order, widened_to};
use crate::ops::prelude::*;

/// The matrix norms that go by a name.
#[mode]
pub enum MatrixNorm {
    /// The root of the sum of the squared magnitudes.
    #[names("fro")]
    Frobenius,
    /// The sum of the singular values.
    #[names("nuc")]
    Nuclear,
}

/// The norms of the matrices with rows and columns `dim`: the largest singular value for `ord` 2, the largest sum of
/// magnitudes in a column for 1, and in a row for infinity. A negative `ord` takes the smallest instead.
#[op(out)]
pub fn linalg_matrix_norm(
    input: &Tensor,
    ord: Scalar,
    #[default([-2, -1])] dim: &[i64],
    #[default(false)] keepdim: bool,
    #[default(None)] dtype: Option<DType>,
) -> Result<Tensor> {
    let p = matrix_order(ord)?;
    over_matrices(input, dim, keepdim, dtype, |matrices| {
        let candidates = match p.abs() {
            2.0 => matrices.linalg_svdvals()?,
            p => matrices.linalg_vector_norm_with(1, Some(&[if p == 1.0 { -2 } else { -1 }]), false, None)?,
        };
        match p > 0.0 {
            true if candidates.size(-1)? == 0 => candidates.sum_dims(Some(&[-1])),
            true => candidates.amax_with(&[-1], false),
            false => candidates.amin_with(&[-1], false),
        }
    })
}

/// The Frobenius ("fro") or nuclear ("nuc") norms of the matrices with rows and columns `dim`.
#[op(name = "linalg_matrix_norm.str_ord", out, spelled, omit(tslb, tsl, ts, out_ttslb, out_ttsl, out_tts))]
pub fn linalg_matrix_norm_str(
    input: &Tensor,
    #[default(MatrixNorm::Frobenius)] ord: MatrixNorm,
    #[default([-2, -1])] dim: &[i64],
    #[default(false)] keepdim: bool,
    #[default(None)] dtype: Option<DType>,
) -> Result<Tensor> {
    over_matrices(input, dim, keepdim, dtype, |matrices| match ord {
        MatrixNorm::Frobenius => matrices.linalg_vector_norm_with(2, Some(&[-2, -1]), false, None),
        MatrixNorm::Nuclear => matrices.linalg_svdvals()?.sum_dims(Some(&[-1])),
    })
}

fn matrix_order(ord: Scalar) -> Result<f64> {
    let p = real_order(ord)?;
    ensure!(matches!(p.abs(), 1.0 | 2.0 | f64::INFINITY), Argument, "the order must be ±1, ±2 or ±infinity, not {p}");
    Ok(p)
}

/// Applies `norm`, which reduces the last two dimensions, to the dimensions `dim`.
fn over_matrices(
    input: &Tensor,
    dim: &[i64],
    keepdim: bool,
    dtype: Option<DType>,
    norm: impl FnOnce(&Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    Shape::any(input, "input")?;
    ensure!(dim.len() == 2, Argument, "a matrix norm needs two dimensions, not {dim:?}");
    let axes = Axes::new(dim, input.rank())?;
    let norms = norm(&widened_to(input, dtype)?.movedim_dims(dim, &[-2, -1])?)?;
    if keepdim { norms.reshape(&axes.collapse(input.sizes(), true)) } else { Ok(norms) }
}

/// A vector norm along one dimension `dim`, or a matrix norm over two. Without `dim`, the rank of `input` decides;
/// without `ord`, it is the 2-norm of the elements.
#[op(out)]
pub fn linalg_norm(
    input: &Tensor,
    #[default(None)] ord: Option<Scalar>,
    #[default(None)] dim: Option<&[i64]>,
    #[default(false)] keepdim: bool,
    #[default(None)] dtype: Option<DType>,
) -> Result<Tensor> {
    let count = dim.map_or(input.rank(), <[i64]>::len);
    match dim {
        Some(dim) => ensure!(matches!(count, 1 | 2), Argument, "a norm needs one or two dimensions, not {dim:?}"),
        None => ensure!(ord.is_none() || matches!(count, 1 | 2), Shape, "{input:?} is not a vector or a matrix"),
    }
    match ord {
        Some(ord) if count == 2 => input.linalg_matrix_norm_with(ord, dim.unwrap_or(&[0, 1]), keepdim, dtype),
        _ => input.linalg_vector_norm_with(ord.unwrap_or(Scalar::Int(2)), dim, keepdim, dtype),
    }
}

/// The Frobenius ("fro") or nuclear ("nuc") norm of a matrix, or of those with rows and columns `dim`.
#[op(name = "linalg_norm.ord_str", out, spelled, omit(tslb, tsl, ts, out_ttslb, out_ttsl, out_tts))]
pub fn linalg_norm_str(
    input: &Tensor,
    ord: MatrixNorm,
    #[default(None)] dim: Option<&[i64]>,
    #[default(false)] keepdim: bool,
    #[default(None)] dtype: Option<DType>,
) -> Result<Tensor> {
    ensure!(dim.is_some() || input.rank() == 2, Shape, "{input:?} is not a matrix");
    input.linalg_matrix_norm_str_with(ord, dim.unwrap_or(&[0, 1]), keepdim, dtype)
}

/// The condition number `‖input‖ ‖input⁻¹‖` in the matrix norm `p`, by default 2. Only for ±2 may the matrix be other
/// than square. A singular one gives infinity or a huge number.
#[op(out)]
pub fn linalg_cond(input: &Tensor, #[default(None)] p: Option<Scalar>) -> Result<Tensor> {
    let shape = Shape::of(input, "input")?;
    let p = p.map_or(Ok(2.0), matrix_order)?;
    if input.numel() == 0 {
        return ops::zeros_with(shape.batch, input.dtype().to_real());
    }
    if p.abs() != 2.0 {
        return through_inverse(input, |matrices| matrices.linalg_matrix_norm(p));
    }
    let values = input.linalg_svdvals()?;
    let (largest, smallest) = (values.select(-1, 0)?, values.select(-1, -1)?);
    if p > 0.0 { largest / smallest } else { smallest / largest }
}

/// The condition number of a square matrix in the Frobenius ("fro") or nuclear ("nuc") norm.
#[op(name = "linalg_cond.p_str", out, spelled)]
pub fn linalg_cond_str(input: &Tensor, p: MatrixNorm) -> Result<Tensor> {
    Shape::square(input, "input")?;
    if p == MatrixNorm::Frobenius {
        return through_inverse(input, Tensor::linalg_matrix_norm_str);
    }
    let values = input.linalg_svdvals()?;
    values.sum_dims(Some(&[-1]))? * values.reciprocal()?.sum_dims(Some(&[-1]))
}

fn through_inverse(input: &Tensor, norm: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    ensure_square(input, "input")?;
    let inverse = eliminate(input, None, false)?;
    let conditions = (norm(input)? * norm(&inverse))?;
    let is_singular = inverse.isfinite()?.logical_not()?.sum_dims(Some(&[-2, -1]))?.gt_scalar(0)?;
    conditions.masked_fill(&is_singular.logical_or(&conditions.isnan()?)?, f64::INFINITY)
}
