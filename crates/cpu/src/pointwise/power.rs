//! Powers and roots. Integers wrap.

use tenon_core::{Bool, Element, c64, c128};

use super::{Function, formula, function};
use crate::math::{self, complex};

pub static POWER: Function = function! {
    cost 8:
    #[simd] f32 => |x, y| math::try_pow(x, y); or x.powf(y),
    #[simd] f64 => |x, y| math::try_pow_double(x, y); or x.powf(y),
    c128 => |z, w| complex::pow(z, w),
    signed => |x, n| match (x, n) {
        (_, 0..) | (-1 | 1, _) => wrapping_power(x.cast(), n.cast()).cast::<T>(),
        _ => 0,
    },
    unsigned => |x, n| wrapping_power(x.cast(), n.cast()).cast::<T>(),
};

pub static BASE_GRADIENT: Function = formula! {
    cost 8: floats | c128 => |grad, x, y| {
        // Rounding `y - 1` would cost as many digits as the logarithm of x has.
        let (exponent, divisor) = if x.is_finite() & !x.is_zero() { (y, x) } else { (y - 1.0, 1.0.into()) };
        let slope = y * x.pow(exponent) / divisor;
        grad * if y.is_zero() { y } else { slope }
    }
};

pub static EXPONENT_GRADIENT: Function = formula! {
    cost 8: floats | c128 => |grad, x, y| {
        let power = x.pow(y);
        let log = x.ln();
        let is_flat = (x.is_zero() & y.is_zero()) | (power.is_zero() & !log.is_nan());
        grad * if is_flat { 0.0.into() } else { power * log }
    }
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
    #[simd] complexes => |z| z * z,
    integers => |x| x.wrapping_mul(x),
};

pub static CUBE: Function = function! {
    #[simd] floats => |x| x * x * x,
    complexes => |z| z * z * z,
    integers => |x| x.wrapping_mul(x).wrapping_mul(x),
};

pub static CUBE_GRADIENT: Function = formula! {
    floats | c128 => |grad, x| grad * (x * x * 3.0)
};

pub static FOURTH_POWER_GRADIENT: Function = formula! {
    floats | c128 => |grad, x| grad * (x * x * x * 4.0)
};

pub static THREE_HALVES_GRADIENT: Function = formula! {
    floats | c128 => |grad, x| grad * (x.sqrt() * 1.5)
};

pub static SQRT: Function = function! {
    #[simd] floats => |x| x.sqrt(),
    c128 => |z| complex::sqrt(z),
};

pub static SQRT_GRADIENT: Function = formula! {
    floats | c128 => |grad, x| grad / (x.sqrt() * 2.0)
};

pub static RSQRT: Function = function! {
    #[simd] floats => |x| 1.0 / x.sqrt(),
    c128 => |z| complex::divide(T::ONE, complex::sqrt(z)),
};

pub static RSQRT_GRADIENT: Function = formula! {
    floats | c128 => |grad, y| grad * (y * y * y * -0.5)
};

pub static RECIPROCAL: Function = function! {
    #[simd] floats => |x| 1.0 / x,
    #[simd] c64 => |z| complex::try_divide(T::ONE, z); or complex::divide(T::ONE, z),
    c128 => |z| complex::divide(T::ONE, z),
};

pub static RECIPROCAL_GRADIENT: Function = formula! {
    floats | c128 => |grad, y| -(grad * (y * y))
};

pub static HYPOT: Function = function! {
    #[simd] floats => |a, b| math::try_hypot(a, b); or a.hypot(b),
};

pub static HYPOT_GRADIENT: Function = formula! {
    floats => |grad, own, other| {
        let (own, other) = (own.limit(), other.limit());
        grad * (own / (own * own + other * other).sqrt())
    }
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
