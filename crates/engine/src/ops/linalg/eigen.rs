//! Eigenvalues and eigenvectors.

use tenon_linalg::{Eig, Eigh};

use super::matrix::{Shape, batched, diagonals, ensure_phase_is_free, gaps, is_differentiated};
use super::solve::eliminate;
use crate::ops::prelude::*;

/// The half of a Hermitian matrix that is read.
#[mode]
pub enum Triangle {
    /// The diagonal and what is below it.
    #[names("L", "l")]
    Lower,
    /// The diagonal and what is above it.
    #[names("U", "u")]
    Upper,
}

/// The ascending real eigenvalues of a symmetric or Hermitian matrix, and its orthonormal eigenvectors as columns.
/// Only the triangle `uplo`, "L" or "U", is read. NaN or infinity there is an error.
#[op(out, returns(eigenvalues, eigenvectors))]
pub fn linalg_eigh(call: Call, input: &Tensor, #[default(Triangle::Lower)] uplo: Triangle) -> Result<(Tensor, Tensor)> {
    hermitian(call, input, uplo, true)
}

/// The ascending real eigenvalues of a symmetric or Hermitian matrix, from its triangle `uplo`: "L" or "U".
#[op(out)]
pub fn linalg_eigvalsh(call: Call, input: &Tensor, #[default(Triangle::Lower)] uplo: Triangle) -> Result<Tensor> {
    Ok(hermitian(call, input, uplo, is_differentiated(input))?.0)
}

/// The complex eigenvalues of a square matrix, in no particular order, and eigenvectors of length 1 as columns.
/// NaN or infinity is an error.
#[op(out, returns(eigenvalues, eigenvectors))]
pub fn linalg_eig(call: Call, input: &Tensor) -> Result<(Tensor, Tensor)> {
    general(call, input, true)
}

/// The complex eigenvalues of a square matrix, in no particular order.
#[op(out)]
pub fn linalg_eigvals(call: Call, input: &Tensor) -> Result<Tensor> {
    Ok(general(call, input, is_differentiated(input))?.0)
}

fn decompose<'a>(
    call: Call,
    kernel: &dyn tenon_core::Kernel,
    input: &'a Tensor,
    dtypes: [DType; 2],
    vectors: bool,
) -> Result<Computed<'a, (Tensor, Tensor)>> {
    let shape = Shape::any(input, "input")?;
    let outputs =
        [(&shape.with(&[shape.n])[..], dtypes[0]), (if vectors { input.sizes() } else { &[0, 0] }, dtypes[1])];
    let results = call.primitive(kernel, [input]).strided().outputs(outputs)?;
    results.map(|(values, vectors): (Tensor, Tensor)| Ok((values, vectors.mt()?)))
}

fn hermitian(call: Call, input: &Tensor, uplo: Triangle, vectors: bool) -> Result<(Tensor, Tensor)> {
    Shape::square(input, "input")?;
    let input = if uplo == Triangle::Upper { &input.mh()? } else { input };
    let results = decompose(call, &batched(Eigh), input, [input.dtype().to_real(), input.dtype()], vectors)?;
    results.gradient(Keep::OUTPUTS, |b, _| {
        let vectors = b.output(1)?;
        let adjoint = vectors.mh()?;
        let Some(grad_vectors) = b.grad_of(1) else { return (vectors * b.grad.unsqueeze(-2))?.matmul(&adjoint) };
        let above = projected(&adjoint, grad_vectors)?;
        let above = ((&above - above.mh())?.triu_with(1)? / (gaps(&b.output(0)?)? * 2.0))?;
        vectors.matmul(&(&above + above.mh() + b.grad.diag_embed()?)?)?.matmul(&adjoint)
    })
}

fn general(call: Call, input: &Tensor, vectors: bool) -> Result<(Tensor, Tensor)> {
    Shape::square(input, "input")?;
    let results = decompose(call, &batched(Eig), input, [input.dtype().to_complex()?; 2], vectors)?;
    results.gradient(Keep::OUTPUTS, |b, _| {
        let vectors = b.output(1)?;
        let adjoint = vectors.mh()?;
        let mut inner = b.grad.diag_embed()?;
        if let Some(grad_vectors) = b.grad_of(1) {
            let mixing = projected(&adjoint, grad_vectors)?;
            // What would change the lengths of the eigenvectors has no effect.
            let stretching = adjoint.matmul(&(vectors * diagonals(&mixing)?.real()?.unsqueeze(-2))?)?;
            let mixing = ((mixing - stretching)? / gaps(&b.output(0)?)?.conj())?;
            inner = (inner + mixing.triu_with(1) + mixing.tril_with(-1)?)?;
        }
        let grad = eliminate(&adjoint, Some(&inner.matmul(&adjoint)?), true)?;
        if b.dtype(0).is_complex() { Ok(grad) } else { grad.real() }
    })
}

/// The gradient of the eigenvectors in their own basis.
fn projected(adjoint: &Tensor, grad_vectors: &Tensor) -> Result<Tensor> {
    let projected = adjoint.matmul(grad_vectors)?;
    if projected.dtype().is_complex() {
        ensure_phase_is_free(&diagonals(&projected)?.imag()?)?;
    }
    Ok(projected)
}
