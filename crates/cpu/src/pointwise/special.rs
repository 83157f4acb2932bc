//! The error function, the gamma function and their relatives.

use super::{Function, function};
use crate::math::{self, special};

pub static ERF: Function = function! {
    cost 4:
    #[simd] f32 => |x| math::erf(x),
    f64 => |x| libm::erf(x),
};

pub static ERFC: Function = function! {
    cost 4:
    #[simd] f32 => |x| math::erfc(x),
    f64 => |x| libm::erfc(x),
};

pub static ERFINV: Function = function! {
    cost 16:
    f64 => |x| special::erfinv(x),
};

pub static LGAMMA: Function = function! {
    cost 16:
    f64 => |x| libm::lgamma(x),
};

pub static DIGAMMA: Function = function! {
    cost 16:
    f64 => |x| special::digamma(x),
};

pub static POLYGAMMA: Function = function! {
    cost 16:
    f64 => |x; order| special::polygamma(order, x),
};
