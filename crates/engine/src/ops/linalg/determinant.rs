//! Determinants.

use tenon_core::c128;
use tenon_linalg::Determinant;

use super::matrix::{Shape, batched, holds_everywhere, identity};
use super::solve::eliminate;
use crate::ops::prelude::*;

/// The determinant of each matrix.
#[op(out)]
pub fn linalg_det(call: Call, a: &Tensor) -> Result<Tensor> {
    let shape = Shape::square(a, "the matrix")?;
    let kernel = batched(Determinant);
    let determinants = call.primitive(&kernel, [a]).strided().output(shape.batch, a.dtype())?;
    determinants
        .gradient(Keep::INPUTS | Keep::OUTPUTS, |b, _| per_matrix(b.grad)? * cofactors(&b.input(0)?, &b.output(0)?))
}

fn per_matrix(values: &Tensor) -> Result<Tensor> {
    values.unsqueeze(-1)?.unsqueeze(-1)
}

/// The conjugated cofactors of `a`, which a singular matrix has too.
fn cofactors(a: &Tensor, determinants: &Tensor) -> Result<Tensor> {
    if a.size(-1)? < 2 {
        return a.ones_like();
    }
    let determinants = per_matrix(determinants)?;
    let eye = identity(a.size(-1)?, a)?;
    let by_inverse = |a: &Tensor| eliminate(&a.mh()?, None, false)? * determinants.conj();
    let is_regular = determinants.ne_scalar(0)?;
    if holds_everywhere(&is_regular)? {
        return by_inverse(a);
    }
    // Each formula is given a harmless matrix in place of those that the other takes.
    let distinct = (ops::arange_from(1, a.size(-1)? + 1)?.to_dtype(a.dtype())? * &eye)?;
    let (u, values, vh) = is_regular.choose(&distinct, a)?.linalg_svd()?;
    let others = values.unsqueeze(-2)?.masked_fill(&eye.ne_scalar(0)?, 1)?.prod_dim(-1)?;
    let phase = per_matrix(&u.matmul(&vh)?.linalg_det()?)?.conj()?;
    let by_svd = ((u * others.unsqueeze(-2))?.matmul(&vh)? * phase)?;
    is_regular.choose(&by_inverse(&is_regular.choose(a, &eye)?)?, &by_svd)
}

/// The sign of each determinant, which has modulus 1 or is 0, and the logarithm of its magnitude. These hold where the
/// determinant itself would overflow.
#[op(out, returns(sign, logabsdet))]
pub fn linalg_slogdet(call: Call, a: &Tensor) -> Result<(Tensor, Tensor)> {
    let shape = Shape::square(a, "the matrix")?;
    let kernel = batched(Determinant);
    let outputs = [(shape.batch, a.dtype()), (shape.batch, a.dtype().to_real())];
    call.primitive(&kernel, [a]).strided().outputs(outputs)?.gradient(Keep::INPUTS | Keep::output(0), |b, _| {
        let mut weights = b.all_grads()?.swap_remove(1);
        if let Some(grad_sign) = b.grad_of(0).filter(|grad| grad.dtype().is_complex()) {
            let turn = (grad_sign * b.output(0)?.conj())?.imag()?;
            weights = (weights + turn.mul_scalar(c128::I))?;
        }
        per_matrix(&weights)? * eliminate(&b.input(0)?.mh()?, None, false)
    })
}
