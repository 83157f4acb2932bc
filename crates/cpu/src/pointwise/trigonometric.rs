//! Circular and hyperbolic functions, and their inverses.

use std::f64::consts::PI;

use tenon_core::c128;

use super::{Function, function};
use crate::math::{self, complex};

pub static SIN: Function = function! {
    cost 4:
    #[simd] floats => |x| math::try_sin(x); or x.sin(),
    c128 => |z| complex::turned(complex::sinh, z),
};

pub static COS: Function = function! {
    cost 4:
    #[simd] floats => |x| math::try_cos(x); or x.cos(),
    c128 => |z| complex::cosh(T::new(-z.im, z.re)),
};

pub static TAN: Function = function! {
    cost 4:
    floats => |x| x.tan(),
    c128 => |z| complex::turned(complex::tanh, z),
};

pub static ASIN: Function = function! {
    cost 4:
    floats => |x| x.asin(),
    c128 => |z| complex::asin(z),
};

pub static ACOS: Function = function! {
    cost 4:
    floats => |x| x.acos(),
    c128 => |z| complex::acos(z),
};

pub static ATAN: Function = function! {
    cost 4:
    floats => |x| x.atan(),
    c128 => |z| complex::turned(complex::atanh, z),
};

pub static ATAN2: Function = function! {
    cost 4:
    floats => |y, x| y.atan2(x),
};

pub static SINH: Function = function! {
    cost 4:
    floats => |x| x.sinh(),
    c128 => |z| complex::sinh(z),
};

pub static COSH: Function = function! {
    cost 4:
    floats => |x| x.cosh(),
    c128 => |z| complex::cosh(z),
};

pub static TANH: Function = function! {
    cost 4:
    #[simd] floats => |x| math::tanh(x),
    c128 => |z| complex::tanh(z),
};

pub static TANH_GRADIENT: Function = function! {
    #[simd] floats => |grad, y| grad * y.mul_add(-y, 1.0),
    c128 => |grad, y| grad * (1.0 - y * y).conj(),
};

pub static ASINH: Function = function! {
    cost 4:
    f64 => |x| libm::asinh(x),
    c128 => |z| complex::turned(complex::asin, z),
};

pub static ACOSH: Function = function! {
    cost 4:
    f64 => |x| if x < 1.0 { T::NAN } else { libm::acosh(x) },
    c128 => |z| complex::acosh(z),
};

pub static ATANH: Function = function! {
    cost 4:
    f64 => |x| libm::atanh(x),
    c128 => |z| complex::atanh(z),
};

pub static SINC: Function = function! {
    cost 4:
    f64 => |x| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) },
    c128 => |z| if z == T::ZERO { T::ONE } else { complex::divide(complex::turned(complex::sinh, PI * z), PI * z) },
};
