//! Exponentials and logarithms.

use std::f64::consts::{LN_2, LN_10};

use tenon_core::c128;

use super::{Function, function};
use crate::math::{self, complex};

pub static EXP: Function = function! {
    #[simd] f32 => |x| math::exp(x),
    f64 => |x| x.exp(),
    c128 => |z| complex::exp(z),
};

pub static EXP2: Function = function! {
    floats => |x| x.exp2(),
    c128 => |z| complex::exp(z * LN_2),
};

pub static EXPM1: Function = function! {
    floats => |x| x.exp_m1(),
    c128 => |z| complex::expm1(z),
};

pub static LOG: Function = function! {
    floats => |x| x.ln(),
    c128 => |z| complex::log(z),
};

pub static LOG2: Function = function! {
    floats => |x| x.log2(),
    c128 => |z| complex::log(z) / LN_2,
};

pub static LOG10: Function = function! {
    floats => |x| x.log10(),
    c128 => |z| complex::log(z) / LN_10,
};

pub static LOG1P: Function = function! {
    floats => |x| x.ln_1p(),
    c128 => |z| complex::log1p(z),
};

pub static LOG_ADD_EXP: Function = function! {
    // Equal infinities have no difference.
    floats => |a, b| a.max(b) + (if a == b { 0.0 } else { -(a - b).abs() }).exp().ln_1p(),
    c128 => |a, b| complex::log_add_exp(a, b),
};

pub static LOGIT: Function = function! {
    floats => |x; low, high| {
        let x = if x < low { low } else if x > high { high } else { x };
        (x / (1.0 - x)).ln()
    },
};

pub static XLOGY: Function = function! {
    floats => |x, y| if (x == 0.0) & !y.is_nan() { 0.0 } else { x * y.ln() },
};
