//! Powers and roots. Integers wrap.

use tenon_core::{Bool, Element, c128};

use super::{Function, function};
use crate::math::{self, complex};

pub static POWER: Function = function! {
    cost 8:
    #[simd] f32 => |x, y| math::try_pow(x, y); or x.powf(y),
    f64 => |x, y| x.powf(y),
    c128 => |z, w| complex::pow(z, w),
    signed => |x, n| match (x, n) {
        (_, 0..) | (-1 | 1, _) => wrapping_power(x.cast(), n.cast()).cast::<T>(),
        _ => 0,
    },
    unsigned => |x, n| wrapping_power(x.cast(), n.cast()).cast::<T>(),
};

pub static ONE: Function = function! {
    floats | integers | complexes | bool => |_x| 1u8.cast::<T>(),
};

pub static IDENTITY: Function = function! {
    floats | integers | complexes => |x| x,
    bool => |x| Bool::from(x.get()),
};

pub static SQUARE: Function = function! {
    #[simd] floats => |x| x * x,
    complexes => |z| z * z,
    integers => |x| x.wrapping_mul(x),
};

pub static CUBE: Function = function! {
    floats | complexes => |x| x * x * x,
    integers => |x| x.wrapping_mul(x).wrapping_mul(x),
};

pub static SQRT: Function = function! {
    #[simd] floats => |x| x.sqrt(),
    c128 => |z| complex::sqrt(z),
};

pub static RSQRT: Function = function! {
    #[simd] floats => |x| 1.0 / x.sqrt(),
    c128 => |z| complex::divide(T::ONE, complex::sqrt(z)),
};

pub static RECIPROCAL: Function = function! {
    #[simd] floats => |x| 1.0 / x,
    complexes => |z| complex::divide(T::ONE, z),
};

pub static HYPOT: Function = function! {
    floats => |a, b| a.hypot(b),
};

/// Its low bits are the power in any narrower type, signed or not.
fn wrapping_power(mut base: u64, mut exponent: u64) -> u64 {
    let mut power = 1u64;
    while exponent != 0 {
        if exponent & 1 == 1 {
            power = power.wrapping_mul(base);
        }
        (base, exponent) = (base.wrapping_mul(base), exponent >> 1);
    }
    power
}
