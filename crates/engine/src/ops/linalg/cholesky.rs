//! The Cholesky factorization, and solving with it.

use tenon_linalg::Cholesky;

use super::matrix::{Shape, batched, identity, system};
use super::solve::substitute;
use crate::ops::prelude::*;

/// The lower triangular `L` with `L Lᴴ = input`, or its adjoint if `upper`. Only that triangle of `input` is read.
/// A matrix that is not positive definite is an error.
#[op(out)]
pub fn linalg_cholesky(call: Call, input: &Tensor, #[default(false)] upper: bool) -> Result<Tensor> {
    Ok(call.linalg_cholesky_ex(input, upper, true)?.0)
}

/// The Cholesky factor, and an i32 for each matrix: 0, or the order of its first leading minor that is not positive,
/// in which case its factor is unspecified. That is an error only with `check_errors`.
#[op(out, returns(factor, info))]
pub fn linalg_cholesky_ex(
    call: Call,
    input: &Tensor,
    #[default(false)] upper: bool,
    #[default(false)] check_errors: bool,
) -> Result<(Tensor, Tensor)> {
    let shape = Shape::square(input, "input")?;
    let kernel = batched(Cholesky { strict: check_errors });
    // The transpose of `Uᴴ U` is `Uᵀ (Uᵀ)ᴴ`, so its lower factor is `Uᵀ`.
    let source = if upper { &input.mt()? } else { input };
    call.primitive(&kernel, [source])
        .strided()
        .outputs([(input.sizes(), input.dtype()), (shape.batch, DType::I32)])?
        .map(|(factor, info): (Tensor, Tensor)| Ok((if upper { factor } else { factor.mt()? }, info)))?
        .gradient(Keep::output(0), move |b, _| match upper {
            true => factor_gradient(&b.grad.mh()?, &b.output(0)?.mh()?)?.mt(),
            false => factor_gradient(b.grad, &b.output(0)?),
        })
}

fn factor_gradient(grad: &Tensor, lower: &Tensor) -> Result<Tensor> {
    let adjoint = lower.mh()?;
    let triangle = adjoint.matmul(grad)?.tril()?;
    let symmetric = ((&triangle + triangle.tril_with(-1)?.mh())? * 0.5)?;
    lower.linalg_solve_triangular_with(&adjoint.linalg_solve_triangular(&symmetric, true)?, false, false, false)
}

/// The `X` with `A X = input`, where `input2` is the lower Cholesky factor of `A`, or the upper if `upper`.
#[op(out)]
pub fn cholesky_solve(call: Call, input: &Tensor, input2: &Tensor, #[default(false)] upper: bool) -> Result<Tensor> {
    let [factor, sides] = system(input2, input, true)?;
    let solutions = call.composed([input, input2], || solve(&factor, &sides, upper, false))?;
    solutions.gradients(Keep::input(1) | Keep::OUTPUTS, move |b| {
        let factor = b.input(1)?;
        let grad_sides = b.grad.cholesky_solve_with(&factor, upper)?;
        let grad_factor = b.needs(1).then(|| through_product(&grad_sides.matmul(&b.output(0)?.mh()?)?, &factor, upper));
        Ok(vec![Some(grad_sides), grad_factor.transpose()?])
    })
}

/// The inverse of the matrix that has `input` as its lower Cholesky factor, or as its upper if `upper`.
#[op(out)]
pub fn cholesky_inverse(call: Call, input: &Tensor, #[default(false)] upper: bool) -> Result<Tensor> {
    let shape = Shape::square(input, "input")?;
    let inverses = call.composed([input], || {
        if input.numel() == 0 {
            return input.zeros_like();
        }
        let inverse = solve(input, &identity(shape.n, input)?.expand(input.sizes())?, upper, true)?;
        let half = (inverse * 0.5)?;
        &half + half.mh()
    })?;
    inverses.gradient(Keep::INPUTS | Keep::OUTPUTS, move |b, _| {
        let inverse = b.output(0)?;
        through_product(&inverse.matmul(b.grad)?.matmul(&inverse)?, &b.input(0)?, upper)
    })
}

fn solve(factor: &Tensor, sides: &Tensor, upper: bool, strict: bool) -> Result<Tensor> {
    let adjoint = &factor.mh()?;
    let (first, second) = if upper { (adjoint, factor) } else { (factor, adjoint) };
    let halfway = substitute(first, sides, false, false, strict)?;
    substitute(second, &halfway, true, false, false)
}

/// The gradient of a factor, where that of the matrix it multiplies out to is minus `descent`.
fn through_product(descent: &Tensor, factor: &Tensor, upper: bool) -> Result<Tensor> {
    let symmetric = (-(descent + descent.mh())?)?;
    if upper { factor.matmul(&symmetric) } else { symmetric.matmul(factor) }
}
