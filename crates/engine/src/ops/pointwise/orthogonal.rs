//! Orthogonal polynomials. A degree is truncated toward zero, a negative one gives 0, and none has a gradient.

use tenon_cpu::math::orthogonal::HIGHEST_DEGREE;
use tenon_cpu::pointwise::{self as function, Function};

use crate::ops::prelude::*;

fn polynomial(call: Call, family: &'static Function, variant: &[Scalar], x: &Tensor, n: &Tensor) -> Result<Tensor> {
    ensure!(!n.dtype().is_complex(), DType, "the degree {n:?} is complex");
    let is_allowed = ops::doubled(&n.detach()?)?.gt_scalar(HIGHEST_DEGREE)?.logical_not()?;
    is_allowed.require(|| error!(Limit, "a degree is over the limit of 2^20"))?;
    call.pointwise_with(family, Promote::Inexact, &[x, n], variant)?.no_gradient()
}

/// Chebyshev's polynomial of the first kind of the degree `n` at `x`, or 0 if `n` is negative. It has no gradient.
#[op(out, pointwise)]
pub fn special_chebyshev_polynomial_t(call: Call, x: &Tensor, n: &Tensor) -> Result<Tensor> {
    polynomial(call, &function::CHEBYSHEV, &[1.into()], x, n)
}

/// `special_chebyshev_polynomial_t` with a number for `n`.
#[op(name = "special_chebyshev_polynomial_t.n_scalar", out, pointwise)]
pub fn special_chebyshev_polynomial_t_scalar(call: Call, x: &Tensor, n: Scalar) -> Result<Tensor> {
    call.special_chebyshev_polynomial_t(x, &Tensor::number(n)?)
}

/// `special_chebyshev_polynomial_t` with a number for `x`.
#[op(name = "special_chebyshev_polynomial_t.x_scalar", out, pointwise)]
pub fn scalar_special_chebyshev_polynomial_t(call: Call, x: Scalar, n: &Tensor) -> Result<Tensor> {
    call.special_chebyshev_polynomial_t(&Tensor::number(x)?, n)
}

/// Chebyshev's polynomial of the second kind of the degree `n` at `x`, or 0 if `n` is negative. It has no gradient.
#[op(out, pointwise)]
pub fn special_chebyshev_polynomial_u(call: Call, x: &Tensor, n: &Tensor) -> Result<Tensor> {
    polynomial(call, &function::CHEBYSHEV, &[2.into()], x, n)
}

/// `special_chebyshev_polynomial_u` with a number for `n`.
#[op(name = "special_chebyshev_polynomial_u.n_scalar", out, pointwise)]
pub fn special_chebyshev_polynomial_u_scalar(call: Call, x: &Tensor, n: Scalar) -> Result<Tensor> {
    call.special_chebyshev_polynomial_u(x, &Tensor::number(n)?)
}

/// `special_chebyshev_polynomial_u` with a number for `x`.
#[op(name = "special_chebyshev_polynomial_u.x_scalar", out, pointwise)]
pub fn scalar_special_chebyshev_polynomial_u(call: Call, x: Scalar, n: &Tensor) -> Result<Tensor> {
    call.special_chebyshev_polynomial_u(&Tensor::number(x)?, n)
}

/// `special_chebyshev_polynomial_t` at `2 x - 1`, which is orthogonal from 0 to 1.
#[op(out, pointwise)]
pub fn special_shifted_chebyshev_polynomial_t(call: Call, x: &Tensor, n: &Tensor) -> Result<Tensor> {
    polynomial(call, &function::SHIFTED_CHEBYSHEV, &[1.into()], x, n)
}

/// The physicists' Hermite polynomial of the degree `n` at `x`, or 0 if `n` is negative. It has no gradient.
#[op(out, pointwise)]
pub fn special_hermite_polynomial_h(call: Call, x: &Tensor, n: &Tensor) -> Result<Tensor> {
    polynomial(call, &function::HERMITE, &[2.into()], x, n)
}

/// `special_hermite_polynomial_h` with a number for `n`.
#[op(name = "special_hermite_polynomial_h.n_scalar", out, pointwise)]
pub fn special_hermite_polynomial_h_scalar(call: Call, x: &Tensor, n: Scalar) -> Result<Tensor> {
    call.special_hermite_polynomial_h(x, &Tensor::number(n)?)
}

/// `special_hermite_polynomial_h` with a number for `x`.
#[op(name = "special_hermite_polynomial_h.x_scalar", out, pointwise)]
pub fn scalar_special_hermite_polynomial_h(call: Call, x: Scalar, n: &Tensor) -> Result<Tensor> {
    call.special_hermite_polynomial_h(&Tensor::number(x)?, n)
}

/// The probabilists' Hermite polynomial of the degree `n` at `x`, or 0 if `n` is negative. It has no gradient.
#[op(out, pointwise)]
pub fn special_hermite_polynomial_he(call: Call, x: &Tensor, n: &Tensor) -> Result<Tensor> {
    polynomial(call, &function::HERMITE, &[1.into()], x, n)
}

/// `special_hermite_polynomial_he` with a number for `n`.
#[op(name = "special_hermite_polynomial_he.n_scalar", out, pointwise)]
pub fn special_hermite_polynomial_he_scalar(call: Call, x: &Tensor, n: Scalar) -> Result<Tensor> {
    call.special_hermite_polynomial_he(x, &Tensor::number(n)?)
}

/// `special_hermite_polynomial_he` with a number for `x`.
#[op(name = "special_hermite_polynomial_he.x_scalar", out, pointwise)]
pub fn scalar_special_hermite_polynomial_he(call: Call, x: Scalar, n: &Tensor) -> Result<Tensor> {
    call.special_hermite_polynomial_he(&Tensor::number(x)?, n)
}

/// Laguerre's polynomial of the degree `n` at `x`, or 0 if `n` is negative. It has no gradient.
#[op(out, pointwise)]
pub fn special_laguerre_polynomial_l(call: Call, x: &Tensor, n: &Tensor) -> Result<Tensor> {
    polynomial(call, &function::LAGUERRE, &[], x, n)
}

/// `special_laguerre_polynomial_l` with a number for `n`.
#[op(name = "special_laguerre_polynomial_l.n_scalar", out, pointwise)]
pub fn special_laguerre_polynomial_l_scalar(call: Call, x: &Tensor, n: Scalar) -> Result<Tensor> {
    call.special_laguerre_polynomial_l(x, &Tensor::number(n)?)
}

/// `special_laguerre_polynomial_l` with a number for `x`.
#[op(name = "special_laguerre_polynomial_l.x_scalar", out, pointwise)]
pub fn scalar_special_laguerre_polynomial_l(call: Call, x: Scalar, n: &Tensor) -> Result<Tensor> {
    call.special_laguerre_polynomial_l(&Tensor::number(x)?, n)
}

/// Legendre's polynomial of the degree `n` at `x`, or 0 if `n` is negative. It has no gradient.
#[op(out, pointwise)]
pub fn special_legendre_polynomial_p(call: Call, x: &Tensor, n: &Tensor) -> Result<Tensor> {
    polynomial(call, &function::LEGENDRE, &[], x, n)
}

/// `special_legendre_polynomial_p` with a number for `n`.
#[op(name = "special_legendre_polynomial_p.n_scalar", out, pointwise)]
pub fn special_legendre_polynomial_p_scalar(call: Call, x: &Tensor, n: Scalar) -> Result<Tensor> {
    call.special_legendre_polynomial_p(x, &Tensor::number(n)?)
}

/// `special_legendre_polynomial_p` with a number for `x`.
#[op(name = "special_legendre_polynomial_p.x_scalar", out, pointwise)]
pub fn scalar_special_legendre_polynomial_p(call: Call, x: Scalar, n: &Tensor) -> Result<Tensor> {
    call.special_legendre_polynomial_p(&Tensor::number(x)?, n)
}
