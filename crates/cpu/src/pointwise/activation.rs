//! Activation functions and their derivatives.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use tenon_core::c128;

use super::{Function, function};
use crate::math::{self, complex};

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
    floats => |x| 1.0 / (1.0 + (-x).exp()),
    c128 => |z| math::complex_divide(T::ONE, 1.0 + complex::exp(-z)),
};

pub static SIGMOID_GRADIENT: Function = function! {
    #[simd] floats => |grad, y| grad * (1.0 - y) * y,
    c128 => |grad, y| grad * ((1.0 - y) * y).conj(),
};

pub static LOG_SIGMOID: Function = function! {
    floats => |x| x.min(0.0) - (-x.abs()).exp().ln_1p(),
};

pub static SILU: Function = function! {
    floats => |x| x / (1.0 + (-x).exp()),
    c128 => |z| math::complex_divide(z, 1.0 + complex::exp(-z)),
};

pub static SILU_GRADIENT: Function = function! {
    floats => |grad, x| {
        let gate = 1.0 / (1.0 + (-x).exp());
        grad * gate * x.mul_add(1.0 - gate, 1.0)
    },
};

pub static GELU: Function = function! {
    f64 => |x| 0.5 * x * libm::erfc(-FRAC_1_SQRT_2 * x),
};

pub static GELU_GRADIENT: Function = function! {
    f64 => |grad, x| grad * 0.5 * (libm::erfc(-FRAC_1_SQRT_2 * x) + x * (-0.5 * x * x).exp() * (0.5 * GELU_LINEAR)),
};

pub static GELU_TANH: Function = function! {
    f64 => |x| x / (1.0 + (-x * (GELU_LINEAR + GELU_CUBIC * x * x)).exp()),
};

pub static GELU_TANH_GRADIENT: Function = function! {
    f64 => |grad, x| {
        let gate = 1.0 / (1.0 + (-x * (GELU_LINEAR + GELU_CUBIC * x * x)).exp());
        grad * gate * (x * (GELU_LINEAR + 3.0 * GELU_CUBIC * x * x) * (1.0 - gate) + 1.0)
    },
};

pub static SOFTPLUS: Function = function! {
    floats => |x; beta, threshold| if x * beta > threshold { x } else { (x * beta).exp().ln_1p() / beta },
};

pub static MISH: Function = function! {
    floats => |x| x * x.exp().ln_1p().tanh(),
};

pub static ELU: Function = function! {
    floats => |x; alpha, scale, input_scale| if x > 0.0 { x * scale } else { (x * input_scale).exp_m1() * (alpha * scale) },
};
