//! The QR factorization.

use tenon_linalg::Qr;

use super::matrix::{Shape, batched, diagonals};
use crate::ops::prelude::*;

/// How much of a QR factorization of an `m × n` matrix to compute.
#[mode]
pub enum QrMode {
    /// `min(m, n)` columns of `Q`, and as many rows of `R`.
    Reduced,
    /// All `m` columns of `Q`, and as many rows of `R`.
    Complete,
    /// The reduced `R`, and an empty `Q`.
    R,
}

/// `Q` with orthonormal columns and an upper triangular `R`, with `Q R = a` and LAPACK's signs. `mode` is "reduced",
/// "complete" (a square `Q`) or "r" (an empty `Q`). Only a `Q` of `min(m, n)` columns has a gradient.
#[op(out, returns(q, r))]
pub fn linalg_qr(call: Call, a: &Tensor, #[default(QrMode::Reduced)] mode: QrMode) -> Result<(Tensor, Tensor)> {
    let shape = Shape::of(a, "the matrix")?;
    let rank = if mode == QrMode::Complete { shape.m } else { shape.k() };
    let q_sizes = if mode == QrMode::R { smallvec![0] } else { shape.with(&[rank, shape.m]) };
    let has_gradient = mode != QrMode::R && rank == shape.k();
    call.primitive(&batched(Qr { rank: rank as usize }), [a])
        .strided()
        .outputs([(&q_sizes, a.dtype()), (&shape.with(&[shape.n, rank]), a.dtype())])?
        .map(|(q, r): (Tensor, Tensor)| Ok((if mode == QrMode::R { q } else { q.mt()? }, r.mt()?)))?
        .gradient(Keep::OUTPUTS, move |b, _| {
            ensure!(has_gradient, Autograd, "mode {mode:?} has no gradient for the shape {:?}", b.sizes(0));
            let grads = b.all_grads()?;
            let q = b.output(0)?;
            let r = b.output(1)?;
            let extra = r.size(-1)? - rank;
            if extra == 0 {
                return gradient(&grads[0], &grads[1], &q, &r);
            }
            // The columns past the square part are `Q` times those of `R`.
            let grad_r = grads[1].split_with_sizes_with(&[rank, extra], -1)?;
            let r = r.split_with_sizes_with(&[rank, extra], -1)?;
            let grad_q = (&grads[0] + q.matmul(&r[1].matmul(&grad_r[1].mh()?)?))?;
            ops::cat_with(&[gradient(&grad_q, &grad_r[0], &q, &r[0])?, q.matmul(&grad_r[1])?], -1)
        })
}

/// For a square `r`.
fn gradient(grad_q: &Tensor, grad_r: &Tensor, q: &Tensor, r: &Tensor) -> Result<Tensor> {
    let adjoint = r.mh()?;
    let mixed = (grad_r.matmul(&adjoint)? - q.mh()?.matmul(grad_q))?;
    let above = mixed.triu_with(1)?;
    let hermitian = (&above + above.mh() + diagonals(&mixed)?.real()?.diag_embed()?)?;
    adjoint.linalg_solve_triangular_with(&(grad_q + q.matmul(&hermitian))?, false, false, false)
}
