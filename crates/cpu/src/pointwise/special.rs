//! The error function, the gamma function, their relatives, and orthogonal polynomials.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::{Function, formula, function};
use crate::math::{self, error_function, gamma, incomplete_gamma, orthogonal, zeta};

pub static ERF: Function = function! {
    cost 4:
    #[simd] f32 => |x| math::erf(x),
    #[simd] f64 => |x| error_function::erf(x),
};

pub static ERFC: Function = function! {
    cost 4:
    #[simd] f32 => |x| math::erfc(x),
    #[simd] f64 => |x| error_function::erfc(x),
};

pub static ERF_GRADIENT: Function = formula! {
    cost 4: floats => |grad, x; peak| grad * ((-(x * x)).exp() * peak)
};

pub static ERFINV: Function = function! {
    cost 8:
    #[simd] floats => |x| error_function::erfinv(x),
};

pub static ERFINV_GRADIENT: Function = formula! {
    cost 4: floats => |grad, y| grad * ((y * y).exp() * FRAC_2_SQRT_PI.recip())
};

pub static ERFCX: Function = function! {
    cost 8:
    #[simd] f64 => |x| error_function::erfcx(x),
};

pub static NDTR: Function = function! {
    cost 4:
    #[simd] f32 => |x| math::normal_distribution(x).0,
    #[simd] f64 => |x| error_function::ndtr(x),
};

pub static NDTR_GRADIENT: Function = formula! {
    cost 4: floats => |grad, x; peak| grad * ((x * x * -0.5).exp() * peak)
};

pub static LOG_NDTR: Function = function! {
    cost 8:
    #[simd] f64 => |x| error_function::log_ndtr(x),
};

pub static LOG_NDTR_GRADIENT: Function = function! {
    cost 8:
    #[simd] f64 => |grad, x| grad * (FRAC_2_SQRT_PI * FRAC_1_SQRT_2 / error_function::erfcx(-x * FRAC_1_SQRT_2)),
};

pub static NDTRI: Function = function! {
    cost 8:
    #[simd] f64 => |x| error_function::ndtri(x),
};

pub static NDTRI_GRADIENT: Function = formula! {
    cost 4: floats => |grad, y; peak| grad * ((y * y * 0.5).exp() / peak)
};

pub static LGAMMA: Function = function! {
    cost 16:
    #[simd] f64 => |x| gamma::lgamma(x),
};

pub static DIGAMMA: Function = function! {
    cost 16:
    #[simd] f64 => |x| gamma::digamma(x),
};

pub static TRIGAMMA: Function = function! {
    cost 16:
    #[simd] f64 => |x| gamma::trigamma(x),
};

pub static POLYGAMMA: Function = function! {
    cost 16:
    f64 => |x; order| zeta::polygamma(order, x),
};

pub static LGAMMA_GRADIENT: Function = function! {
    cost 16:
    #[simd] f64 => |grad, x| grad * if_normal(gamma::digamma(x)); or zeta::scaled_polygamma(grad, 0.0, x),
};

pub static DIGAMMA_GRADIENT: Function = function! {
    cost 16:
    #[simd] f64 => |grad, x| grad * if_normal(gamma::trigamma(x)); or zeta::scaled_polygamma(grad, 1.0, x),
};

#[inline(always)]
fn if_normal(x: f64) -> f64 {
    if (x.abs() >= f64::MIN_POSITIVE) & (x.abs() <= f64::MAX) { x } else { f64::NAN }
}

pub static SCALED_POLYGAMMA: Function = function! {
    cost 16:
    f64 => |grad, x; order| zeta::scaled_polygamma(grad, order, x),
};

pub static ZETA: Function = function! {
    cost 16:
    f64 => |power, x| zeta::zeta(power, x),
};

pub static GAMMA_BELOW: Function = function! {
    cost 16:
    f64 => |a, x| incomplete_gamma::shares(a, x).0,
};

pub static GAMMA_ABOVE: Function = function! {
    cost 16:
    f64 => |a, x| incomplete_gamma::shares(a, x).1,
};

pub static GAMMA_DRAW_SLOPE: Function = function! {
    cost 16:
    f64 => |a, x| incomplete_gamma::draw_slope(a, x),
};

pub static CHEBYSHEV: Function = function! {
    cost 4:
    f64 => |x, degree; kind| orthogonal::chebyshev(x, degree, kind),
};

pub static SHIFTED_CHEBYSHEV: Function = function! {
    cost 4:
    f64 => |x, degree; kind| orthogonal::chebyshev(2.0 * x - 1.0, degree, kind),
};

pub static HERMITE: Function = function! {
    cost 4:
    f64 => |x, degree; scale| orthogonal::hermite(x, degree, scale),
};

pub static LAGUERRE: Function = function! {
    cost 4:
    f64 => |x, degree| orthogonal::laguerre(x, degree),
};

pub static LEGENDRE: Function = function! {
    cost 4:
    f64 => |x, degree| orthogonal::legendre(x, degree),
};
