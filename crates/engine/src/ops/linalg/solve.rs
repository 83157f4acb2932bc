//! Square systems and inverses.

use tenon_linalg::{Solve, SolveTriangular};

use super::matrix::{Shape, batched, holds_vectors, identity, system};
use crate::ops::prelude::*;

/// The shape in which a kernel writes the solutions for the right-hand sides `b`.
pub(super) fn transposed_sizes(b: &Tensor) -> Dims {
    let mut sizes = Dims::from_slice(b.sizes());
    sizes.swap(b.rank() - 2, b.rank() - 1);
    sizes
}

/// The `X` with `a X = b`, or `X a = b` unless `left`. `b` holds vectors if it has rank 1 or the shape of `a` without
/// its last dimension, and otherwise matrices. Batches are broadcast. A singular matrix is an error.
#[op(out)]
pub fn linalg_solve(call: Call, a: &Tensor, b: &Tensor, #[default(true)] left: bool) -> Result<Tensor> {
    if holds_vectors(a, b) {
        ensure!(left, Shape, "X A = B needs matrices, but {b:?} holds vectors for {a:?}");
        return solve_matrices(call, a, &b.unsqueeze(-1)?, true)?.squeeze_dim(-1);
    }
    solve_matrices(call, a, b, left)
}

fn solve_matrices(call: Call, a: &Tensor, b: &Tensor, left: bool) -> Result<Tensor> {
    let [matrices, sides] = system(a, b, left)?;
    if matrices.numel() > a.numel() {
        // A matrix that the batch shares is factored once.
        let (factors, pivots) = a.linalg_lu_factor()?;
        return call.linalg_lu_solve(&factors, &pivots, b, left, false);
    }
    match left {
        true => call.eliminate(&matrices, Some(&sides), true),
        false => call.eliminate(&matrices.mt()?, Some(&sides.mt()?), true)?.mt(),
    }
}

/// `a⁻¹ b` for equal batches, or `a⁻¹` without `b`. A singular matrix is an error if `strict`.
#[op]
pub(super) fn eliminate(call: Call, a: &Tensor, b: Option<&Tensor>, strict: bool) -> Result<Tensor> {
    let kernel = batched(Solve { strict });
    let solutions =
        call.primitive(&kernel, [Some(a), b]).strided().output(&transposed_sizes(b.unwrap_or(a)), a.dtype())?;
    let solutions = solutions.map(|solutions| solutions.mt())?;
    if b.is_none() {
        return solutions.gradient(Keep::OUTPUTS, |step, _| {
            let adjoint = step.output(0)?.mh()?;
            adjoint.matmul(step.grad)?.matmul(&adjoint)?.neg()
        });
    }
    solutions.gradients(Keep::input(0) | Keep::OUTPUTS, |step| {
        let grad_b = eliminate(&step.input(0)?.mh()?, Some(step.grad), false)?;
        let grad_a = step.needs(0).then(|| (-&grad_b)?.matmul(&step.output(0)?.mh()?));
        Ok(vec![grad_a.transpose()?, Some(grad_b)])
    })
}

/// The inverse of each matrix. A singular one is an error.
#[op(out)]
pub fn linalg_inv(call: Call, a: &Tensor) -> Result<Tensor> {
    Shape::square(a, "the matrix")?;
    call.eliminate(a, None, true)
}

/// `linalg_solve`, and the `info` of `linalg_lu_factor_ex` for `a`. Without `check_errors`, a singular matrix gives
/// infinities or NaNs.
#[op(out, returns(solution, info))]
pub fn linalg_solve_ex(
    a: &Tensor,
    b: &Tensor,
    #[default(true)] left: bool,
    #[default(false)] check_errors: bool,
) -> Result<(Tensor, Tensor)> {
    Shape::square(a, "the matrix")?;
    let (factors, pivots, info) = a.linalg_lu_factor_ex_with(true, check_errors)?;
    if holds_vectors(a, b) {
        ensure!(left, Shape, "X A = B needs matrices, but {b:?} holds vectors for {a:?}");
        return Ok((factors.linalg_lu_solve(&pivots, &b.unsqueeze(-1)?)?.squeeze_dim(-1)?, info));
    }
    Ok((factors.linalg_lu_solve_with(&pivots, b, left, false)?, info))
}

/// `linalg_inv`, and the `info` of `linalg_lu_factor_ex`. Without `check_errors`, a singular matrix gives infinities
/// or NaNs.
#[op(out, returns(inverse, info))]
pub fn linalg_inv_ex(a: &Tensor, #[default(false)] check_errors: bool) -> Result<(Tensor, Tensor)> {
    let shape = Shape::square(a, "the matrix")?;
    a.linalg_solve_ex_with(&identity(shape.n, a)?.expand(a.sizes())?, true, check_errors)
}

/// The `X` with `input X = b`, or `X input = b` unless `left`, reading one triangle of `input`. With `unitriangular`
/// its diagonal counts as ones. A zero on the diagonal gives infinities or NaNs.
#[op(out)]
pub fn linalg_solve_triangular(
    call: Call,
    input: &Tensor,
    b: &Tensor,
    upper: bool,
    #[default(true)] left: bool,
    #[default(false)] unitriangular: bool,
) -> Result<Tensor> {
    let [matrices, sides] = system(input, b, left)?;
    match left {
        true => call.substitute(&matrices, &sides, upper, unitriangular, false),
        false => call.substitute(&matrices.mt()?, &sides.mt()?, !upper, unitriangular, false)?.mt(),
    }
}

/// `a⁻¹ b` for a triangular `a` and equal batches. A zero on the diagonal is an error if `strict`.
#[op]
pub(super) fn substitute(call: Call, a: &Tensor, b: &Tensor, upper: bool, unit: bool, strict: bool) -> Result<Tensor> {
    let kernel = batched(SolveTriangular { upper, unit, strict });
    let solutions = call.primitive(&kernel, [a, b]).strided().output(&transposed_sizes(b), a.dtype())?;
    solutions.map(|solutions| solutions.mt())?.gradients(Keep::input(0) | Keep::OUTPUTS, move |step| {
        let grad_b = substitute(&step.input(0)?.mh()?, step.grad, !upper, unit, false)?;
        let grad_a = step.needs(0).then(|| {
            let whole = (-&grad_b)?.matmul(&step.output(0)?.mh()?)?;
            let skipped = i64::from(unit);
            if upper { whole.triu_with(skipped) } else { whole.tril_with(-skipped) }
        });
        Ok(vec![grad_a.transpose()?, Some(grad_b)])
    })
}

/// The inverse of `input` as a matrix whose rows are its first `ind` dimensions. Those come last in the result.
#[op(out)]
pub fn linalg_tensorinv(input: &Tensor, #[default(2)] ind: i64) -> Result<Tensor> {
    ensure!(ind > 0, Argument, "ind must be positive, but is {ind}");
    let Some((rows, columns)) = input.sizes().split_at_checked(ind as usize) else {
        bail!(Index, "ind {ind} is more than the rank of {input:?}");
    };
    as_square(input, rows, columns)?.linalg_inv()?.reshape(&[columns, rows].concat())
}

/// The `X` for which contracting the last dimensions of `input` with all of `X` gives `other`. The dimensions `dims`
/// of `input` are first moved to its end.
#[op(out)]
pub fn linalg_tensorsolve(input: &Tensor, other: &Tensor, #[default(None)] dims: Option<&[i64]>) -> Result<Tensor> {
    let input = match dims {
        Some(dims) => &input.movedim_dims(dims, &(-(dims.len() as i64)..0).collect::<Dims>())?,
        None => input,
    };
    let Some((rows, columns)) = input.sizes().split_at_checked(other.rank()) else {
        bail!(Shape, "{other:?} has more dimensions than {input:?}");
    };
    as_square(input, rows, columns)?.linalg_solve(&other.flatten()?)?.reshape(columns)
}

fn as_square(input: &Tensor, rows: &[i64], columns: &[i64]) -> Result<Tensor> {
    let (m, n) = (checked_numel(rows)?, checked_numel(columns)?);
    ensure!(m == n, Shape, "{input:?} is not square: {rows:?} has {m} elements and {columns:?} has {n}");
    input.reshape(&[m, n])
}
