//! The singular value decomposition.

use tenon_linalg::Svd;

use super::matrix::{Shape, batched, diagonals, ensure_phase_is_free, gaps, is_differentiated};
use crate::ops::prelude::*;

/// `U`, descending real `S` and `Vᴴ`, with `U diag(S) Vᴴ = a`. With `full_matrices` both `U` and `Vᴴ` are square, and
/// otherwise they have `min(m, n)` vectors. NaN or infinity is an error. `driver` must be absent on the CPU.
#[op(out, returns(u, s, vh))]
pub fn linalg_svd(
    call: Call,
    a: &Tensor,
    #[default(true)] full_matrices: bool,
    #[default(None)] driver: Option<&str>,
) -> Result<(Tensor, Tensor, Tensor)> {
    decompose(call, a, Some(full_matrices), driver)
}

/// The singular values in descending order. NaN or infinity is an error. `driver` must be absent on the CPU.
#[op(out)]
pub fn linalg_svdvals(call: Call, a: &Tensor, #[default(None)] driver: Option<&str>) -> Result<Tensor> {
    Ok(decompose(call, a, is_differentiated(a).then_some(false), driver)?.1)
}

/// Computes no vectors if `full` is absent.
fn decompose(call: Call, a: &Tensor, full: Option<bool>, driver: Option<&str>) -> Result<(Tensor, Tensor, Tensor)> {
    let shape @ Shape { m, n, .. } = Shape::of(a, "the matrix")?;
    if let Some(driver) = driver {
        bail!(Argument, "the CPU has no choice of driver, but {driver:?} was asked for");
    }
    if m < n {
        let (u, values, vh) = decompose(call, &a.mt()?, full, None)?;
        return Ok((vh.mt()?, values, u.mt()?));
    }
    let [u, vh] = match full {
        Some(full) => [shape.with(&[if full { m } else { n }, m]), shape.with(&[n, n])],
        None => [smallvec![0, 0], smallvec![0, 0]],
    };
    call.primitive(&batched(Svd), [a])
        .strided()
        .outputs([(&u, a.dtype()), (&shape.with(&[n]), a.dtype().to_real()), (&vh, a.dtype())])?
        .map(|(u, values, vh): (Tensor, Tensor, Tensor)| Ok((u.mt()?, values, vh)))?
        .gradient(Keep::OUTPUTS, |b, _| gradient(b))
}

/// For `m ≥ n`. The columns of `U` past the `n`th are arbitrary, and have no part in it.
fn gradient(b: &Backward<'_>) -> Result<Tensor> {
    let (values, vh) = (b.output(1)?, b.output(2)?);
    let n = values.size(-1)?;
    let u = b.output(0)?.narrow(-1, 0, n)?;
    if let (None, Some(grad_values), None) = (b.grad_of(0), b.grad_of(1), b.grad_of(2)) {
        return (u * grad_values.unsqueeze(-2))?.matmul(&vh);
    }
    let grads = b.all_grads()?;
    let grad_u = grads[0].narrow(-1, 0, n)?;
    let along_u = u.mh()?.matmul(&grad_u)?;
    let along_v = vh.matmul(&grads[2].mh()?)?;
    let (turn_u, turn_v) = ((&along_u - along_u.mh())?, (&along_v - along_v.mh())?);
    let (by_column, by_row) = (values.unsqueeze(-2)?, values.unsqueeze(-1)?);
    // Dividing by the difference and the sum in turn squares nothing, and so holds at any scale.
    let sums = (&by_column + &by_row)?;
    let sums = sums.masked_fill(&sums.eq_scalar(0)?, 1)?;
    let mixing = ((&turn_u * &by_column + (&turn_v * by_row)?)? / sums / gaps(&values)?)?;
    let mut inner = (mixing.triu_with(1)? + mixing.tril_with(-1) + grads[1].diag_embed()?)?;
    if u.dtype().is_complex() {
        ensure_phase_is_free(&(diagonals(&turn_u)? + diagonals(&turn_v))?)?;
        inner = (inner + (diagonals(&turn_u)? / (&values * 2.0))?.diag_embed())?;
    }
    let mut left = u.matmul(&inner)?;
    if u.size(-2)? > n && b.grad_of(0).is_some() {
        left = (left + (grad_u - u.matmul(&along_u))? / by_column)?;
    }
    left.matmul(&vh)
}
