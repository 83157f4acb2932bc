//! Least squares.

use super::matrix::{Shape, holds_everywhere, holds_vectors, identity, nothing, spread};
use super::pseudoinverse::{default_rtol, divide_columns, epsilon, pseudoinverse_gradient, significant, tolerance};
use super::solve::substitute;
use crate::ops::prelude::*;

/// LAPACK's least-squares routines, which differ in what they assume and report.
#[mode]
pub enum LeastSquaresDriver {
    /// Assumes full rank, and reports residuals.
    #[names("gels", "GELS")]
    Gels,
    /// Reports the rank.
    #[names("gelsy", "GELSY")]
    Gelsy,
    /// Reports residuals, the rank and the singular values.
    #[names("gelsd", "GELSD")]
    Gelsd,
    /// The same as `Gelsd`.
    #[names("gelss", "GELSS")]
    Gelss,
}

/// The shortest `X` that minimizes `‖input X - b‖`, where singular values up to `rcond` times the largest count as zero.
/// "gelsy" (the default `driver`) also gives the rank; "gelsd" and "gelss" the rank, singular values and, for tall
/// matrices of full rank, squared residuals; "gels" needs full rank and gives the residuals. The others are left empty.
#[op(out, returns(solution, residuals, rank, singular_values))]
pub fn linalg_lstsq(
    call: Call,
    input: &Tensor,
    b: &Tensor,
    #[default(None)] rcond: Option<f64>,
    #[default(None)] driver: Option<LeastSquaresDriver>,
) -> Result<(Tensor, Tensor, Tensor, Tensor)> {
    let shape = Shape::of(input, "input")?;
    let driver = driver.unwrap_or(LeastSquaresDriver::Gelsy);
    check::same_dtype(input, b)?;
    let is_vector = holds_vectors(input, b);
    ensure!(
        (input.rank() - 1..=input.rank()).contains(&b.rank()),
        Shape,
        "{b:?} must have the rank of {input:?}, or one less"
    );
    let sides = if is_vector { &b.unsqueeze(-1)? } else { b };
    let rows = sides.size(-2)?;
    ensure!(rows == shape.m, Shape, "cannot fit {input:?} to {b:?}: the row counts {} and {rows} differ", shape.m);
    let rcond = match rcond {
        None => default_rtol(input)?,
        Some(rcond) if rcond < 0.0 => epsilon(input.dtype()) / 2.0,
        Some(rcond) => rcond,
    };
    let results = call.composed([input, sides], || fit(input, sides, rcond, driver))?.constant([2]);
    let rcond = if driver == LeastSquaresDriver::Gels { 0.0 } else { rcond };
    let (solution, rank, values): (Tensor, Tensor, Tensor) = results.gradient(Keep::INPUTS, move |step, i| {
        let [a, sides] = step.inputs()?;
        let inverse = a.linalg_pinv_rcond_scalar(rcond)?;
        match i {
            0 => pseudoinverse_gradient(&step.grad.matmul(&sides.mh()?)?, &a, &inverse),
            _ => inverse.mh()?.matmul(step.grad),
        }
    })?;
    let has_residuals =
        shape.m > shape.n && driver != LeastSquaresDriver::Gelsy && holds_everywhere(&rank.eq_scalar(shape.n)?)?;
    let residuals = match has_residuals {
        true => {
            let misfit = (input.matmul(&solution)? - sides)?;
            (misfit.conj()? * &misfit)?.real()?.sum_dims(Some(&[-2]))?
        }
        false => nothing(input.dtype().to_real())?,
    };
    Ok((if is_vector { solution.squeeze_dim(-1)? } else { solution }, residuals, rank, values))
}

/// The solution, and the rank and singular values if `driver` reports them.
fn fit(a: &Tensor, b: &Tensor, rcond: f64, driver: LeastSquaresDriver) -> Result<(Tensor, Tensor, Tensor)> {
    let shape = Shape::any(a, "input")?;
    let no_values = nothing(a.dtype().to_real())?;
    let batch = broadcast_sizes(shape.batch, Shape::any(b, "b")?.batch)?;
    if matches!(driver, LeastSquaresDriver::Gels | LeastSquaresDriver::Gelsy) {
        let is_tall = shape.m >= shape.n;
        let (q, r) = if is_tall { a.linalg_qr()? } else { a.mh()?.linalg_qr()? };
        if driver == LeastSquaresDriver::Gels || is_well_conditioned(&r, rcond)? {
            let solution = match is_tall {
                true => substitute(&spread(&r, &batch)?, &q.mh()?.matmul(b)?, true, false, true)?,
                false => q.matmul(&substitute(&spread(&r.mh()?, &batch)?, &spread(b, &batch)?, false, false, true)?)?,
            };
            let rank = if driver == LeastSquaresDriver::Gels {
                nothing(DType::I64)
            } else {
                ops::full(shape.batch, shape.k())
            };
            return Ok((solution, rank?, no_values));
        }
    }
    let (u, values, vh) = a.linalg_svd_with(false, None)?;
    let kept = significant(&values, &[tolerance(0.0)?, tolerance(rcond)?])?;
    let solution = divide_columns(&vh.mh()?, &values, &kept)?.matmul(&u.mh()?.matmul(b)?)?;
    Ok((solution, kept.sum_dims(Some(&[-1]))?, if driver == LeastSquaresDriver::Gelsy { no_values } else { values }))
}

/// Whether the triangles `r` surely have no singular value to drop. Frobenius norms bound their condition from above.
fn is_well_conditioned(r: &Tensor, rcond: f64) -> Result<bool> {
    if r.numel() == 0 {
        return Ok(true);
    }
    let inverse = r.linalg_solve_triangular(&identity(r.size(-1)?, r)?, true)?;
    let bound = (r.linalg_matrix_norm_str()? * inverse.linalg_matrix_norm_str())?;
    holds_everywhere(&(bound * rcond)?.lt_scalar(1)?)
}
