//! Powers and exponentials of matrices.

use super::matrix::{ensure_square, identity};
use super::solve::eliminate;
use crate::ops::prelude::*;

/// A square matrix to the power `n`. A negative power is that of the inverse, and an error for a singular matrix.
#[op(out)]
pub fn linalg_matrix_power(call: Call, input: &Tensor, n: i64) -> Result<Tensor> {
    ensure_square(input, "input")?;
    if n == 1 || n >= 0 && input.numel() == 0 {
        return call.copied(input, Some(MemoryFormat::Contiguous));
    }
    if n == 0 {
        let identities =
            call.composed([input], || identity(input.size(-1)?, input)?.expand(input.sizes())?.contiguous())?;
        return identities.gradient(Keep::NOTHING, |b, _| b.grad.zeros_like());
    }
    let base = if n < 0 { input.linalg_inv()? } else { input.clone() };
    let exponent = n.unsigned_abs();
    (0..exponent.ilog2()).rev().try_fold(base.clone(), |power, bit| {
        let square = power.matmul(&power)?;
        if exponent >> bit & 1 == 1 { square.matmul(&base) } else { Ok(square) }
    })
}

/// The exponential of a square matrix. It is NaN for one that holds NaN or infinity.
#[op]
pub fn linalg_matrix_exp(input: &Tensor) -> Result<Tensor> {
    ensure_square(input, "input")?;
    ensure!(input.dtype().is_inexact(), DType, "input must be a float or complex tensor, but is {input:?}");
    if input.size(-1)? == 1 || input.numel() == 0 {
        return input.exp();
    }
    let a = input.to_dtype(input.dtype().widened())?;
    // Up to these 1-norms, the approximant of that degree and its derivative are exact to rounding.
    let (degree, reach) = if a.dtype().to_real() == DType::F32 { (9, 5.0) } else { (13, 4.5) };
    let norms = a.detach()?.linalg_matrix_norm_with(1, &[-2, -1], true, None)?;
    let halvings = (norms / reach)?.log2()?.ceil()?.clamp_min(0)?;
    let halvings = halvings.masked_fill(&halvings.isinf()?, f64::NAN)?;
    let mut power = pade(&(a * (-&halvings)?.exp2())?, degree)?;
    let counts = halvings.nan_to_num()?;
    let fewest = counts.min()?.item()?.to::<i64>();
    let most = counts.max()?.item()?.to::<i64>();
    for step in 0..most {
        let square = power.matmul(&power)?;
        power = if step < fewest { square } else { counts.gt_scalar(step)?.choose(&square, &power)? };
    }
    power.to_dtype(input.dtype())
}

/// The diagonal Padé approximant to the exponential, of an odd degree: `(even - odd)⁻¹ (even + odd)`.
fn pade(a: &Tensor, degree: i64) -> Result<Tensor> {
    let next = |coefficient: f64, k: i64| coefficient * (degree - k) as f64 / ((2 * degree - k) * (k + 1)) as f64;
    let square = a.matmul(a)?;
    let mut coefficient = next(1.0, 0);
    let mut even = identity(a.size(-1)?, a)?;
    let mut odd = (&even * coefficient)?;
    let mut power = square.clone();
    for k in (2..degree).step_by(2) {
        if k > 2 {
            power = power.matmul(&square)?;
        }
        coefficient = next(coefficient, k - 1);
        even = even.add_with(&power, coefficient)?;
        coefficient = next(coefficient, k);
        odd = odd.add_with(&power, coefficient)?;
    }
    let odd = a.matmul(&odd)?;
    eliminate(&(&even - &odd)?, Some(&(even + odd)?), false)
}

/// For each element of the vectors `x`, a row of its powers from 0 up to `n`, which is by default their length.
#[op]
pub fn linalg_vander(x: &Tensor, #[default(None)] n: Option<i64>) -> Result<Tensor> {
    ensure!(
        x.dtype() != DType::Bool && !x.dtype().is_half(),
        DType,
        "{x:?} must hold integers, f32, f64 or complex numbers"
    );
    let column = x.atleast_1d()?.unsqueeze(-1)?;
    let count = n.unwrap_or(column.size(-2)?);
    ensure!(count > 1, Argument, "there must be more than one power, not {count}");
    let sizes = [&column.sizes()[..column.rank() - 1], &[count - 1]].concat();
    column.expand(&sizes)?.cumprod(-1)?.constant_pad_nd_with(&[1, 0], 1)
}
