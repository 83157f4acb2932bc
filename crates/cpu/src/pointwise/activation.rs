//! Activation functions and their derivatives.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use tenon_core::c128;

use super::{Function, function};
use crate::math::{self, Ieee, complex};

/// The tanh approximation of `gelu` is `x * sigmoid(GELU_LINEAR * x + GELU_CUBIC * x³)`.
pub const GELU_LINEAR: f64 = SQRT_2 * FRAC_2_SQRT_PI;
pub const GELU_CUBIC: f64 = 0.044715 * GELU_LINEAR;

pub static RELU: Function = function! {
    #[simd] floats => |x| if x < 0.0 { 0.0 } else { x },
    signed => |x| x.max(0),
    unsigned => |x| x,
};

pub static RELU_GRADIENT: Function = function! {
    #[simd] floats => |grad, y| if y <= 0.0 { 0.0 } else { grad },
};

pub static LEAK: Function = function! {
    #[simd] floats => |x, slope| if x > 0.0 { x } else { x * slope },
};

pub static THRESHOLD: Function = function! {
    floats | integers => |x; threshold, value| if x <= threshold { value } else { x },
};

pub static HARD_SIGMOID: Function = function! {
    #[simd] floats => |x| (x + 3.0).clamp(0.0, 6.0) / 6.0,
};

pub static HARD_SWISH: Function = function! {
    #[simd] floats => |x| x * (x + 3.0).clamp(0.0, 6.0) / 6.0,
};

pub static HARD_SHRINK: Function = function! {
    floats => |x; limit| if x.abs() <= limit { 0.0 } else { x },
};

pub static SOFT_SHRINK: Function = function! {
    floats => |x; limit| if x.abs() <= limit { x * 0.0 } else { x - limit.copysign(x) },
};

pub static SIGMOID: Function = function! {
    cost 4:
    #[simd] floats => |x| math::sigmoid(x),
    c128 => |z| complex::divide(T::ONE, 1.0 + complex::exp(-z)),
};

pub static SIGMOID_GRADIENT: Function = function! {
    #[simd] floats => |grad, y| grad * (1.0 - y) * y,
    c128 => |grad, y| grad * ((1.0 - y) * y).conj(),
};

pub static LOG_SIGMOID: Function = function! {
    cost 4:
    #[simd] floats => |x| -math::softplus(-x),
};

pub static SILU: Function = function! {
    cost 4:
    #[simd] floats => |x| x * math::sigmoid(x),
    c128 => |z| complex::divide(z, 1.0 + complex::exp(-z)),
};

pub static SILU_GRADIENT: Function = function! {
    cost 4:
    #[simd] floats => |grad, x| grad * gated_slope(math::sigmoid(x), x),
};

pub static GELU: Function = function! {
    cost 4:
    #[simd] f32 => |x| x * math::normal_distribution(x).0,
    f64 => |x| 0.5 * x * libm::erfc(-FRAC_1_SQRT_2 * x),
};

pub static GELU_GRADIENT: Function = function! {
    cost 4:
    #[simd] f32 => |grad, x| {
        let (distribution, density) = math::normal_distribution(x);
        grad * x.mul_add(density, distribution)
    },
    f64 => |grad, x| grad * 0.5 * (libm::erfc(-FRAC_1_SQRT_2 * x) + x * (-0.5 * x * x).exp() * (0.5 * GELU_LINEAR)),
};

pub static GELU_TANH: Function = function! {
    cost 4:
    #[simd] floats => |x| x * gelu_gate(gelu_cubic(x, 1.0)),
};

pub static GELU_TANH_GRADIENT: Function = function! {
    cost 4:
    #[simd] floats => |grad, x| grad * gated_slope(gelu_gate(gelu_cubic(x, 1.0)), gelu_cubic(x, 3.0)),
};

pub static SOFTPLUS: Function = function! {
    cost 4:
    #[simd] floats => |x; beta, threshold| if x * beta > threshold { x } else { math::softplus(x * beta) / beta },
};

pub static MISH: Function = function! {
    cost 4:
    #[simd] floats => |x| {
        // tanh(ln(1 + e)) is n / (n + 2), for n = e (e + 2).
        let e = math::exp(x.at_most(20.0));
        let n = e * (e + 2.0);
        x * (n / (n + 2.0))
    },
};

pub static ELU: Function = function! {
    cost 4:
    #[simd] floats => |x; alpha, scale, input_scale| {
        let curved = math::expm1(x * input_scale) * (alpha * scale);
        if x > 0.0 { x * scale } else { curved }
    },
};

/// The derivative of `x * sigmoid(u)`, from `sigmoid(u)` and `x * du/dx`.
#[inline(always)]
fn gated_slope<T: Ieee>(gate: T, growth: T) -> T {
    gate * growth.mul_add(T::one() - gate, T::one())
}

/// The polynomial of `gelu`'s approximation, with its cubic term multiplied by `weight`.
#[inline(always)]
fn gelu_cubic<T: Ieee>(x: T, weight: f64) -> T {
    x * (x * x).mul_add(T::of(weight * GELU_CUBIC), T::of(GELU_LINEAR))
}

/// The sigmoid, but zero where it is under 1e-19, for the reason that [`math::normal_distribution`] gives.
#[inline(always)]
fn gelu_gate<T: Ieee>(x: T) -> T {
    const REACH: f64 = 44.0;
    if x < T::of(-REACH) { T::zero() } else { math::sigmoid(x.at_least(-REACH).at_most(REACH)) }
}
