//! The error function, the gamma function and their relatives.

use super::{Function, function};
use crate::math::special;

pub static ERF: Function = function! {
    f64 => |x| libm::erf(x),
};

pub static ERFC: Function = function! {
    f64 => |x| libm::erfc(x),
};

pub static ERFINV: Function = function! {
    f64 => |x| special::erfinv(x),
};

pub static LGAMMA: Function = function! {
    f64 => |x| libm::lgamma(x),
};

pub static DIGAMMA: Function = function! {
    f64 => |x| special::digamma(x),
};

pub static POLYGAMMA: Function = function! {
    f64 => |x; order| special::polygamma(order, x),
};
