//! Quotients and remainders. The operators refuse an integer divisor of zero; these loops only survive one.

use num_traits::Float;
use tenon_core::{c64, c128};

use super::{Function, formula, function};
use crate::math::{Ieee, complex};

pub static DIVIDE: Function = function! {
    #[cheap] f32 => |a, b| a / b,
    #[simd] f64 => |a, b| a / b,
    #[simd] c64 => |a, b| complex::try_divide(a, b); or complex::divide(a, b),
    c128 => |a, b| complex::divide(a, b),
};

/// The gradient of a function whose derivative is `a / b`.
pub static RATIO_GRADIENT: Function = formula! {
    floats | c128 => |grad, a, b| grad * a / b
};

/// The gradient of `factor * a / b` along `b`.
pub static DIVISOR_GRADIENT: Function = formula! {
    floats | c128 => |grad, a, b; factor| -(grad * (factor * a / (b * b)))
};

pub static TRUNCATED_QUOTIENT: Function = function! {
    #[simd] floats => |a, b| (a / b).trunc(),
    integers => |a, b| if b == 0 { 0 } else { a.wrapping_div(b) },
};

pub static FLOORED_QUOTIENT: Function = function! {
    #[simd] floats => |a, b| try_floored_quotient(a, b); or floored_quotient(a, b),
    signed => |a, b| if b == 0 { 0 } else { a.wrapping_div(b) - T::from(opposes(a.wrapping_rem(b), b)) },
    unsigned => |a, b| a.checked_div(b).unwrap_or(0),
};

pub static TRUNCATED_REMAINDER: Function = function! {
    #[simd] floats => |a, b| try_remainder(a, b); or a % b,
    integers => |a, b| a.checked_rem(b).unwrap_or(0),
};

pub static FLOORED_REMAINDER: Function = function! {
    #[simd] floats => |a, b| toward_divisor(try_remainder(a, b), b); or toward_divisor(a % b, b),
    integers => |a, b| toward_divisor(a.checked_rem(b).unwrap_or(0), b),
};

/// The gradient of a remainder along `b`. A `quotient` that overflowed had no fraction to lose.
pub static MODULUS_GRADIENT: Function = function! {
    floats => |grad, a, b, quotient| {
        if quotient.is_finite() { -grad * quotient } else { formula!(@in Unbounded [grad a b] -grad * a / b) }
    },
};

#[allow(clippy::useless_conversion, reason = "the other widths need it")]
pub static GCD: Function = function! {
    integers => |a, b| gcd(a.abs_diff(0).into(), b.abs_diff(0).into()) as T,
};

#[allow(clippy::useless_conversion, reason = "the other widths need it")]
pub static LCM: Function = function! {
    signed => |a, b| (lcm(a.unsigned_abs().into(), b.unsigned_abs().into()) as T).wrapping_abs(),
    unsigned => |a, b| lcm(a.into(), b.into()) as T,
};

/// Whether the remainder of a truncating division shows that the quotient was rounded up.
#[inline(always)]
fn opposes<T: Default + PartialOrd>(remainder: T, divisor: T) -> bool {
    let zero = T::default();
    (remainder != zero) & ((remainder < zero) != (divisor < zero))
}

/// Turns the remainder of a truncating division into that of a flooring one.
#[inline(always)]
fn toward_divisor<T: Copy + Default + PartialOrd + std::ops::Add<Output = T>>(remainder: T, divisor: T) -> T {
    if opposes(remainder, divisor) { remainder + divisor } else { remainder }
}

/// Exactly `a % b`, or NaN unless the rounded quotient shows the true one's whole part.
#[inline(always)]
fn try_remainder<T: Ieee>(a: T, b: T) -> T {
    let quotient = (a / b).trunc().abs();
    let remainder = quotient.mul_add(-b.abs(), a.abs());
    if (quotient < T::of(0.25) / T::epsilon()) & (remainder >= T::zero()) { remainder.copysign(a) } else { T::nan() }
}

/// [`floored_quotient`], or NaN where [`try_remainder`] gives that.
#[inline(always)]
fn try_floored_quotient<T: Ieee>(a: T, b: T) -> T {
    let quotient = (a / b).trunc();
    let remainder = try_remainder(a, b);
    let floor = if opposes(remainder, b) { quotient - T::one() } else { quotient };
    if remainder.is_nan() { remainder } else { floor }
}

/// The floor of the exact quotient, which `(a / b).floor()` misses when the division rounds up to a whole number.
fn floored_quotient<T: Float + Default>(a: T, b: T) -> T {
    if b.is_zero() {
        return a / b;
    }
    let remainder = a % b;
    let nearly_whole = (a - remainder) / b - if opposes(remainder, b) { T::one() } else { T::zero() };
    if nearly_whole.is_zero() {
        return T::zero().copysign(a / b);
    }
    let (below, excess) = (nearly_whole.floor(), nearly_whole - nearly_whole.floor());
    if excess + excess > T::one() { below + T::one() } else { below }
}

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

fn lcm(a: u64, b: u64) -> u64 {
    a.checked_div(gcd(a, b)).unwrap_or(0).wrapping_mul(b)
}
