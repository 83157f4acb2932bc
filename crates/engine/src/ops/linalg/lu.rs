//! The LU factorization, and solving with it.

use tenon_cpu::index::RowOrder;
use tenon_linalg::{Lu, SolveLu};

use super::matrix::{Shape, batched, diagonals, nothing, spread, system};
use super::solve::transposed_sizes;
use crate::ops::prelude::*;

/// The factors of `a = P L U` as one matrix, without the ones on the diagonal of `L`, and LAPACK's i32 pivots: step
/// `j` exchanges row `j` with the row that its pivot counts from 1. A zero pivot is an error. `pivot` must be true.
#[op(out, returns(factors, pivots))]
pub fn linalg_lu_factor(call: Call, a: &Tensor, #[default(true)] pivot: bool) -> Result<(Tensor, Tensor)> {
    factor(call, a, pivot, true)
}

/// A permutation matrix, a lower triangle with ones on its diagonal and an upper triangle, with `P L U = a`. The
/// matrix may be singular or not square. `pivot` must be true.
#[op(out, returns(p, l, u))]
pub fn linalg_lu(call: Call, a: &Tensor, #[default(true)] pivot: bool) -> Result<(Tensor, Tensor, Tensor)> {
    let (factors, pivots) = factor(call, a, pivot, false)?;
    factors.lu_unpack(&pivots)
}

/// `linalg_lu_factor`, and an i32 for each matrix: 0, or the first row, counted from 1, whose pivot is zero. That is an
/// error only with `check_errors`.
#[op(out, returns(factors, pivots, info))]
pub fn linalg_lu_factor_ex(
    call: Call,
    a: &Tensor,
    #[default(true)] pivot: bool,
    #[default(false)] check_errors: bool,
) -> Result<(Tensor, Tensor, Tensor)> {
    let (factors, pivots) = factor(call, a, pivot, check_errors)?;
    // After a first place that is never zero, the first of the largest is the first zero, if there is one.
    let is_zero = diagonals(&factors)?.eq_scalar(0)?.to_dtype(DType::U8)?.constant_pad_nd(&[1, 0])?;
    let info = is_zero.argmax_with(Some(-1), false)?.to_dtype(DType::I32)?;
    Ok((factors, pivots, info))
}

/// The results of `linalg_lu`, from those of `linalg_lu_factor`. What is not to be unpacked is empty.
#[op(out, returns(p, l, u))]
pub fn lu_unpack(
    lu_data: &Tensor,
    lu_pivots: &Tensor,
    #[default(true)] unpack_data: bool,
    #[default(true)] unpack_pivots: bool,
) -> Result<(Tensor, Tensor, Tensor)> {
    let shape = Shape::any(lu_data, "the factors")?;
    let dtype = lu_data.dtype();
    let (lower, upper) = if unpack_data { unpack(lu_data)? } else { (nothing(dtype)?, nothing(dtype)?) };
    if !unpack_pivots {
        return Ok((nothing(dtype)?, lower, upper));
    }
    ensure!(lu_pivots.dtype() == DType::I32, DType, "the pivots must be i32, but are {lu_pivots:?}");
    let expected = shape.with(&[shape.k()]);
    ensure!(lu_pivots.sizes() == &expected[..], Shape, "the pivots {lu_pivots:?} must have the shape {expected:?}");
    let permutation = ops::zeros_with(&shape.with(&[shape.m, shape.m]), dtype)?;
    if permutation.numel() > 0 {
        permutation.scatter_scalar_(-2, &row_order(lu_pivots, shape.m, false)?.unsqueeze(-2)?, 1)?;
    }
    Ok((permutation, lower, upper))
}

fn factor(call: Call, a: &Tensor, pivot: bool, strict: bool) -> Result<(Tensor, Tensor)> {
    let shape = Shape::of(a, "the matrix")?;
    let kernel = batched(Lu { strict });
    ensure!(pivot, Argument, "LU without pivoting is not available on the CPU");
    ensure!(shape.m <= i32::MAX.into(), Limit, "{a:?} has more rows than an i32 pivot can count");
    call.primitive(&kernel, [a])
        .strided()
        .outputs([(&transposed_sizes(a), a.dtype()), (&shape.with(&[shape.k()]), DType::I32)])?
        .map(|(factors, pivots): (Tensor, Tensor)| Ok((factors.mt()?, pivots)))?
        .gradient(Keep::OUTPUTS, |b, _| permute_rows(&factor_gradient(b.grad, &b.output(0)?)?, &b.output(1)?, true))
}

/// `L` and `U` from the matrix that holds both.
fn unpack(factors: &Tensor) -> Result<(Tensor, Tensor)> {
    let k = Shape::any(factors, "the factors")?.k();
    let lower = factors.narrow(-1, 0, k)?.tril_with(-1)?;
    let upper = factors.narrow(-2, 0, k)?.triu()?;
    if lower.numel() == 0 {
        return Ok((lower, upper));
    }
    Ok(((lower + ops::eye_rectangular_with(factors.size(-2)?, k, factors.dtype()))?, upper))
}

/// The gradient of `L U`. The square part goes both ways; what is right of it or below it depends on one factor only.
fn factor_gradient(grad: &Tensor, factors: &Tensor) -> Result<Tensor> {
    let shape @ Shape { m, n, .. } = Shape::any(factors, "the factors")?;
    let k = shape.k();
    let square = |x: &Tensor| x.narrow(-2, 0, k)?.narrow(-1, 0, k);
    let (right, below) = (|x: &Tensor| x.narrow(-1, k, n - k), |x: &Tensor| x.narrow(-2, k, m - k));
    let (lower, upper) = unpack(&square(factors)?)?;
    let corner = square(grad)?;
    let (lower, upper) = (lower.mh()?, upper.mh()?);
    let mut from_lower = lower.matmul(&corner.tril_with(-1)?)?;
    let mut from_upper = corner.triu()?.matmul(&upper)?;
    if n > k {
        from_lower = (from_lower - right(grad)?.matmul(&right(factors)?.mh()?))?;
    } else if m > k {
        from_upper = (from_upper - below(factors)?.mh()?.matmul(&below(grad)?))?;
    }
    let core = (from_lower.tril_with(-1)? + from_upper.triu())?;
    let undo_lower = |x: &Tensor| lower.linalg_solve_triangular_with(x, true, true, true);
    let undo_upper = |x: &Tensor| upper.linalg_solve_triangular_with(x, false, false, false);
    match n > k {
        true => undo_lower(&ops::cat_with(&[undo_upper(&core)?, right(grad)?], -1)?),
        false => undo_upper(&ops::cat_with(&[undo_lower(&core)?, below(grad)?], -2)?),
    }
}

/// For each of the `m` rows of `L U`, the row of the matrix that it is; or the other way round.
fn row_order(pivots: &Tensor, m: i64, inverse: bool) -> Result<Tensor> {
    let sizes = [&pivots.sizes()[..pivots.rank() - 1], &[m]].concat();
    let kernel = RowOrder { inverse };
    let pivots = pivots.to_dtype(DType::I64)?;
    Call::named("row_order").primitive(&kernel, [&pivots]).output(&sizes, DType::I64)?.no_gradient()
}

/// `Pᵀ x`, or `P x` if `inverse`.
fn permute_rows(x: &Tensor, pivots: &Tensor, inverse: bool) -> Result<Tensor> {
    x.gather(-2, &row_order(pivots, x.size(-2)?, inverse)?.unsqueeze(-1)?.expand(x.sizes())?)
}

/// The `X` with `A X = b`, or `X A = b` unless `left`, from the results of `linalg_lu_factor` for a square `A`.
/// With `adjoint`, `Aᴴ` takes the place of `A`.
#[op(out)]
pub fn linalg_lu_solve(
    call: Call,
    lu: &Tensor,
    pivots: &Tensor,
    b: &Tensor,
    #[default(true)] left: bool,
    #[default(false)] adjoint: bool,
) -> Result<Tensor> {
    let [factors, sides] = system(lu, b, left)?;
    ensure!(pivots.dtype() == DType::I32, DType, "the pivots must be i32, but are {pivots:?}");
    ensure!(pivots.sizes() == &lu.sizes()[..lu.rank() - 1], Shape, "{pivots:?} is not a pivot for each row of {lu:?}");
    let pivots = spread(&pivots.unsqueeze(-1)?, Shape::any(&factors, "lu")?.batch)?;
    match left {
        true => solve(call, &factors, &pivots, &sides, adjoint),
        false => solve(call, &factors, &pivots, &sides.mh()?, !adjoint)?.mh(),
    }
}

fn solve(call: Call, factors: &Tensor, pivots: &Tensor, sides: &Tensor, adjoint: bool) -> Result<Tensor> {
    const FACTORS: usize = 0;
    const PIVOTS: usize = 2;
    let kernel = batched(SolveLu { adjoint });
    let solutions =
        call.primitive(&kernel, [factors, sides, pivots]).strided().output(&transposed_sizes(sides), sides.dtype())?;
    solutions.map(|solutions| solutions.mt())?.gradients(
        Keep::input(FACTORS) | Keep::input(PIVOTS) | Keep::OUTPUTS,
        move |b| {
            let factors = b.input(FACTORS)?;
            let pivots = b.input(PIVOTS)?.squeeze_dim(-1)?;
            let grad_sides = factors.linalg_lu_solve_with(&pivots, b.grad, true, !adjoint)?;
            let grad_factors = b.needs(0).then(|| {
                let solutions = &b.output(0)?;
                let (lower, upper) = unpack(&factors)?;
                // The gradient of `L U` is `rows × columnsᴴ`.
                let (rows, columns) = if adjoint { (solutions, &grad_sides) } else { (&grad_sides, solutions) };
                let rows = (-permute_rows(rows, &pivots, false)?)?;
                let grad_lower = rows.matmul(&upper.matmul(columns)?.mh()?)?.tril_with(-1)?;
                grad_lower + lower.mh()?.matmul(&rows)?.matmul(&columns.mh()?)?.triu()
            });
            Ok(vec![grad_factors.transpose()?, Some(grad_sides), None])
        },
    )
}
