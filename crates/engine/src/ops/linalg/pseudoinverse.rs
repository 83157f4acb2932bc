//! The pseudoinverse and the rank, which both count small singular values as zero.

use super::matrix::{Shape, ensure_square};
use crate::ops::prelude::*;

/// The relative tolerance when none is given: the rounding error to expect of the singular values of `input`.
pub(super) fn default_rtol(input: &Tensor) -> Result<f64> {
    let Shape { m, n, .. } = Shape::of(input, "input")?;
    Ok(m.max(n) as f64 * epsilon(input.dtype()))
}

pub(super) fn epsilon(dtype: DType) -> f64 {
    if dtype.to_real() == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

pub(super) fn tolerance(value: f64) -> Result<Tensor> {
    ops::scalar_tensor_with(value, DType::F64)
}

/// Checks the arguments, and gives the absolute and relative tolerances in f64.
fn tolerances(input: &Tensor, atol: Option<&Tensor>, rtol: Option<&Tensor>, hermitian: bool) -> Result<[Tensor; 2]> {
    if hermitian {
        ensure_square(input, "a Hermitian input")?;
    }
    let real = |given: &Tensor| {
        ensure!(!given.dtype().is_complex(), DType, "a tolerance must be real, but is {given:?}");
        given.detach()?.to_dtype(DType::F64)
    };
    let default = tolerance(default_rtol(input)?)?;
    let atol = atol.map_or_else(|| tolerance(0.0), real)?;
    let rtol = rtol.map_or_else(|| default.masked_fill(&atol.gt_scalar(0)?, 0), real)?;
    Ok([atol, rtol])
}

/// Which of some singular values or eigenvalues are above both tolerances.
pub(super) fn significant(values: &Tensor, [atol, rtol]: &[Tensor; 2]) -> Result<Tensor> {
    let magnitudes = values.abs()?.to_dtype(DType::F64)?;
    if values.size(-1)? == 0 {
        return magnitudes.gt_scalar(0);
    }
    let largest = magnitudes.linalg_vector_norm_with(f64::INFINITY, Some(&[-1]), false, None)?;
    magnitudes.gt(&atol.maximum(&(rtol * largest)?)?.unsqueeze(-1)?)
}

/// `columns` divided by the `values` that are `kept`, and zero for the others.
pub(super) fn divide_columns(columns: &Tensor, values: &Tensor, kept: &Tensor) -> Result<Tensor> {
    columns * values.reciprocal()?.masked_fill(&kept.logical_not()?, 0)?.unsqueeze(-2)
}

/// The pseudoinverse. Singular values up to `max(atol, rtol × largest)` count as zero, and the tolerances broadcast over
/// the batch. `rtol` is by default `ε max(m, n)`, or 0 where `atol` is positive. `hermitian` reads the lower triangle.
#[op(name = "linalg_pinv.atol_rtol_tensor", out)]
pub fn linalg_pinv(
    call: Call,
    input: &Tensor,
    #[default(None)] atol: Option<&Tensor>,
    #[default(None)] rtol: Option<&Tensor>,
    #[default(false)] hermitian: bool,
) -> Result<Tensor> {
    let tolerances = tolerances(input, atol, rtol, hermitian)?;
    let inverses = call.composed([input], || {
        let (v, values, u) = match hermitian {
            true => input.linalg_eigh().map(|(values, vectors)| (vectors.clone(), values, vectors))?,
            false => input.linalg_svd_with(false, None).and_then(|(u, values, vh)| Ok((vh.mh()?, values, u)))?,
        };
        divide_columns(&v, &values, &significant(&values, &tolerances)?)?.matmul(&u.mh()?)
    })?;
    inverses.gradient(Keep::INPUTS | Keep::OUTPUTS, |b, _| pseudoinverse_gradient(b.grad, &b.input(0)?, &b.output(0)?))
}

/// It holds while the rank stays the same. No product in it is larger than the matrix.
pub(super) fn pseudoinverse_gradient(grad: &Tensor, a: &Tensor, inverse: &Tensor) -> Result<Tensor> {
    if a.size(-2)? < a.size(-1)? {
        return pseudoinverse_gradient(&grad.mt()?, &a.mt()?, &inverse.mt()?)?.mt();
    }
    let (grad, adjoint) = (grad.mh()?, inverse.mh()?);
    let core = inverse.matmul(&grad)?;
    let off_columns = (grad - a.matmul(&core))?.matmul(&inverse.matmul(&adjoint)?)?;
    let off_rows = (&core - core.matmul(&inverse.matmul(a)?))?;
    off_columns + adjoint.matmul(&(off_rows - core.mh())?)
}

/// The pseudoinverse, in which singular values up to `max(atol, rtol × largest)` count as zero.
#[op(name = "linalg_pinv.atol_rtol_float", out, omit(t, out_tt))]
pub fn linalg_pinv_scalar(
    call: Call,
    input: &Tensor,
    #[default(None)] atol: Option<f64>,
    #[default(None)] rtol: Option<f64>,
    #[default(false)] hermitian: bool,
) -> Result<Tensor> {
    let (atol, rtol) = (atol.map(tolerance).transpose()?, rtol.map(tolerance).transpose()?);
    call.linalg_pinv(input, atol.as_ref(), rtol.as_ref(), hermitian)
}

/// The pseudoinverse, in which singular values up to `rcond` times the largest count as zero.
#[op(name = "linalg_pinv.rcond_tensor", out, omit(tt, out_ttt))]
pub fn linalg_pinv_rcond(
    call: Call,
    input: &Tensor,
    rcond: &Tensor,
    #[default(false)] hermitian: bool,
) -> Result<Tensor> {
    call.linalg_pinv(input, None, Some(rcond), hermitian)
}

/// The pseudoinverse, in which singular values up to `rcond` times the largest count as zero.
#[op(name = "linalg_pinv", out, omit(td, out_ttd))]
pub fn linalg_pinv_rcond_scalar(
    call: Call,
    input: &Tensor,
    rcond: f64,
    #[default(false)] hermitian: bool,
) -> Result<Tensor> {
    call.linalg_pinv_scalar(input, None, Some(rcond), hermitian)
}

/// How many singular values are above `max(atol, rtol × largest)`, as i64. The tolerances broadcast over the batch.
/// `rtol` is by default `ε max(m, n)`, or 0 where `atol` is positive. `hermitian` reads the lower triangle.
#[op(name = "linalg_matrix_rank.atol_rtol_tensor", out)]
pub fn linalg_matrix_rank(
    input: &Tensor,
    #[default(None)] atol: Option<&Tensor>,
    #[default(None)] rtol: Option<&Tensor>,
    #[default(false)] hermitian: bool,
) -> Result<Tensor> {
    let tolerances = tolerances(input, atol, rtol, hermitian)?;
    let input = input.detach()?;
    let values = if hermitian { input.linalg_eigvalsh()? } else { input.linalg_svdvals()? };
    significant(&values, &tolerances)?.sum_dims(Some(&[-1]))
}

/// How many singular values are above `max(atol, rtol × largest)`, as i64.
#[op(name = "linalg_matrix_rank.atol_rtol_float", out, omit(t, out_tt))]
pub fn linalg_matrix_rank_scalar(
    input: &Tensor,
    #[default(None)] atol: Option<f64>,
    #[default(None)] rtol: Option<f64>,
    #[default(false)] hermitian: bool,
) -> Result<Tensor> {
    let (atol, rtol) = (atol.map(tolerance).transpose()?, rtol.map(tolerance).transpose()?);
    input.linalg_matrix_rank_with(atol.as_ref(), rtol.as_ref(), hermitian)
}

/// How many singular values are above `tol`, as i64.
#[op(name = "linalg_matrix_rank.tol_tensor", out, omit(tt, out_ttt))]
pub fn linalg_matrix_rank_tol(input: &Tensor, tol: &Tensor, #[default(false)] hermitian: bool) -> Result<Tensor> {
    input.linalg_matrix_rank_with(Some(tol), Some(&tolerance(0.0)?), hermitian)
}

/// How many singular values are above `tol`, as i64.
#[op(name = "linalg_matrix_rank", out, omit(td, out_ttd))]
pub fn linalg_matrix_rank_tol_scalar(input: &Tensor, tol: f64, #[default(false)] hermitian: bool) -> Result<Tensor> {
    input.linalg_matrix_rank_tol_with(&tolerance(tol)?, hermitian)
}
