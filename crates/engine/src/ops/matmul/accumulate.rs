//! Matrix products that are scaled and added to a tensor.

use super::product::{broadcast_product, check_batches, check_factors, unrounded_product};
use crate::ops::prelude::*;

/// `factor` as a number that leaves the dtype of what it multiplies alone. For integers it is truncated.
fn coefficient(factor: Scalar, dtype: DType) -> Result<Scalar> {
    let factor = factor.check_fits(dtype)?;
    Ok(match dtype {
        _ if factor.equals(1.0) || dtype.is_integer() => Scalar::Int(factor.to()),
        _ if dtype.is_complex() => Scalar::Complex(factor.to()),
        _ => Scalar::Float(factor.to()),
    })
}

/// `beta * input + alpha * (a × b)`, with `input` broadcast to the product.
fn add_product(call: Call, input: &Tensor, a: &Tensor, b: &Tensor, beta: Scalar, alpha: Scalar) -> Result<Tensor> {
    check_factors(a, b)?;
    check::same_dtype(input, a)?;
    let dtype = input.dtype();
    let (beta, alpha) = (coefficient(beta, dtype.widened())?, coefficient(alpha, dtype.widened())?);
    if beta.equals(1.0) && alpha.equals(1.0) && b.rank() > 1 && input.sizes() == &b.sizes()[b.rank() - 1..] {
        return broadcast_product(call, a, b, Some(input));
    }
    if dtype.is_half() {
        return scaled_sum(call, &input.to_dtype(DType::F32)?, &unrounded_product(a, b)?, beta, alpha)?.to_dtype(dtype);
    }
    scaled_sum(call, input, &a.matmul(b)?, beta, alpha)
}

fn scaled_sum(call: Call, input: &Tensor, product: &Tensor, beta: Scalar, alpha: Scalar) -> Result<Tensor> {
    input.layout().broadcast_to(product.sizes())?;
    let start = match beta {
        // Not a product with zero, which would let NaN through.
        _ if beta.equals(0.0) => input.masked_fill(&Tensor::number(true)?, 0)?,
        _ if beta.equals(1.0) => input.clone(),
        _ => input.mul_scalar(beta)?,
    };
    call.add(&start, product, alpha)
}

/// `beta * input + alpha * mm(mat1, mat2)`. `input` is broadcast, and if `beta` is 0 even its NaNs are ignored.
#[op(inplace, out)]
pub fn addmm(
    call: Call,
    input: &Tensor,
    mat1: &Tensor,
    mat2: &Tensor,
    #[default(1)] beta: Scalar,
    #[default(1)] alpha: Scalar,
) -> Result<Tensor> {
    check::rank(mat1, 2, "mat1")?;
    check::rank(mat2, 2, "mat2")?;
    add_product(call, input, mat1, mat2, beta, alpha)
}

/// `beta * input + alpha * mv(mat, vec)`. `input` is broadcast, and if `beta` is 0 even its NaNs are ignored.
#[op(inplace, out)]
pub fn addmv(
    call: Call,
    input: &Tensor,
    mat: &Tensor,
    vec: &Tensor,
    #[default(1)] beta: Scalar,
    #[default(1)] alpha: Scalar,
) -> Result<Tensor> {
    check::rank(mat, 2, "mat")?;
    check::rank(vec, 1, "vec")?;
    add_product(call, input, mat, vec, beta, alpha)
}

/// `beta * input + alpha * outer(vec1, vec2)`, in their common dtype. `input` is broadcast, and if `beta` is 0 even
/// its NaNs are ignored.
#[op(inplace, out)]
pub fn addr(
    call: Call,
    input: &Tensor,
    vec1: &Tensor,
    vec2: &Tensor,
    #[default(1)] beta: Scalar,
    #[default(1)] alpha: Scalar,
) -> Result<Tensor> {
    let dtype = input.dtype().promote(vec1.dtype())?.promote(vec2.dtype())?;
    for factor in [beta, alpha] {
        let is_alike = if factor.dtype() == DType::Bool {
            dtype == DType::Bool
        } else {
            dtype.is_inexact() || factor.dtype().is_integer()
        };
        ensure!(is_alike, DType, "the factor {factor} does not suit a result of {dtype}");
    }
    let wide = dtype.widened();
    let factor = |factor: Scalar| {
        if dtype == DType::Bool { Ok(Scalar::from(!factor.equals(0.0))) } else { coefficient(factor, wide) }
    };
    let product = vec1.to_dtype(wide)?.outer(&vec2.to_dtype(wide)?)?;
    scaled_sum(call, &input.to_dtype(wide)?, &product, factor(beta)?, factor(alpha)?)?.to_dtype(dtype)
}

/// `beta * input + alpha * bmm(batch1, batch2)`. `input` is broadcast, and if `beta` is 0 even its NaNs are ignored.
#[op(inplace, out)]
pub fn baddbmm(
    call: Call,
    input: &Tensor,
    batch1: &Tensor,
    batch2: &Tensor,
    #[default(1)] beta: Scalar,
    #[default(1)] alpha: Scalar,
) -> Result<Tensor> {
    check_batches(batch1, batch2)?;
    add_product(call, input, batch1, batch2, beta, alpha)
}

/// `beta * input` plus `alpha` times the sum of the matrices of `bmm(batch1, batch2)`. `input` is broadcast, and if
/// `beta` is 0 even its NaNs are ignored.
#[op(inplace, out)]
pub fn addbmm(
    call: Call,
    input: &Tensor,
    batch1: &Tensor,
    batch2: &Tensor,
    #[default(1)] beta: Scalar,
    #[default(1)] alpha: Scalar,
) -> Result<Tensor> {
    check_batches(batch1, batch2)?;
    let side_by_side = batch1.transpose(0, 1)?.flatten_with(1, 2)?;
    let stacked = batch2.flatten_with(0, 1)?;
    add_product(call, input, &side_by_side, &stacked, beta, alpha)
}
