//! Sums, products and their kin. Integers wrap.

use tenon_core::{Bool, c64, c128};

use super::{Function, formula, function};
use crate::math::{Guarded, complex};

pub static ADD: Function = function! {
    #[cheap] f32 => |a, b| a + b,
    #[simd] f64 => |a, b| a + b,
    complexes => |a, b| a + b,
    #[simd] i32 | i64 => |a, b| a.wrapping_add(b),
    integers => |a, b| a.wrapping_add(b),
    bool => |a, b| Bool::from(a.get() | b.get()),
};

pub static ADD_SCALED: Function = function! {
    #[cheap] f32 => |a, b; alpha| alpha.mul_add(b, a),
    #[simd] f64 => |a, b; alpha| alpha.mul_add(b, a),
    #[simd] complexes => |a, b; alpha| a + alpha * b,
    integers => |a, b; alpha| a.wrapping_add(alpha.wrapping_mul(b)),
    bool => |a, b; alpha| Bool::from(a.get() | alpha.get() & b.get()),
};

pub static MULTIPLY: Function = function! {
    #[cheap] f32 => |a, b| a * b,
    #[simd] f64 => |a, b| a * b,
    #[simd] complexes => |a, b| a * b,
    #[simd] i32 | i64 => |a, b| a.wrapping_mul(b),
    integers => |a, b| a.wrapping_mul(b),
    bool => |a, b| Bool::from(a.get() & b.get()),
};

pub static NEGATE: Function = function! {
    #[cheap] f32 => |x| -x,
    #[simd] f64 => |x| -x,
    complexes => |x| -x,
    integers => |x| x.wrapping_neg(),
};

pub static ABS: Function = function! {
    #[cheap] f32 => |x| x.abs(),
    #[simd] f64 => |x| x.abs(),
    #[simd] c64 => |z| complex::magnitude(z),
    c128 => |z| z.norm(),
    signed => |x| x.wrapping_abs(),
    unsigned => |x| x,
};

/// Zero for zero and NaN; for a complex number, its direction.
pub static SIGN: Function = function! {
    #[simd] floats => |x| if x > 0.0 { 1.0 as T } else if x < 0.0 { -1.0 } else { 0.0 },
    complexes => |z| if z == T::ZERO { T::ZERO } else { complex::direction(z) },
    #[simd_i64] signed => |x| x.signum(),
    unsigned => |x| x.min(1),
    bool => |x| Bool::from(x.get()),
};

pub static SIGN_BIT: Function = function! {
    floats => |x| Bool::from(x.is_sign_negative()),
};

pub static COPY_SIGN: Function = function! {
    #[cheap] f32 => |a, b| a.copysign(b),
    f64 => |a, b| a.copysign(b),
};

pub static ADD_PRODUCT: Function = function! {
    #[simd] floats => |x, a, b; value| formula!(@in Guarded [x a b value] (value * a).mul_add(b, x));
        or formula!(@in Unbounded [x a b value] value * a * b + x),
    #[simd] c64 => |x, a, b; value| {
        let product = complex::widened(value) * complex::widened(a) * complex::widened(b);
        complex::narrowed(product + complex::widened(x))
    },
    c128 => |x, a, b; value| formula!(@either [x a b value] value * a * b + x),
    integers => |x, a, b; value| x.wrapping_add(value.wrapping_mul(a).wrapping_mul(b)),
};

pub static ADD_QUOTIENT: Function = formula! {
    floats | c128 => |x, a, b; value| x + value * a / b
};

/// The gradient of a function whose derivative is a multiple of x.
pub static PRODUCT_GRADIENT: Function = formula! {
    floats | c128 => |grad, x; factor| grad * (factor * x)
};

/// Measures from the nearer end, so that both ends are exact.
pub static INTERPOLATE: Function = function! {
    #[simd] floats => |start, end, weight| {
        let (origin, weight) = if weight.abs() < 0.5 { (start, weight) } else { (end, weight - 1.0) };
        Guarded::of(weight.mul_add(end - start, origin)).finish()
    }; or match weight {
        0.0 if !end.is_nan() => start,
        1.0 if !start.is_nan() => end,
        _ => formula!(@in Unbounded [start end weight] (1.0 - weight) * start + weight * end),
    },
    #[simd] c64 => |start, end, weight| {
        let (origin, weight) = if weight.norm_sqr() < 0.25 { (start, weight) } else { (end, weight - 1.0) };
        let change = complex::widened(weight) * (complex::widened(end) - complex::widened(start));
        complex::narrowed(complex::widened(origin) + change)
    },
    c128 => |start, end, weight| {
        let (origin, weight) = if weight.norm_sqr() < 0.25 { (start, weight) } else { (end, weight - 1.0) };
        formula!(@either [start end origin weight] origin + weight * (end - start))
    },
};

pub static WEIGHT_GRADIENT: Function = formula! {
    floats | c128 => |grad, start, end| grad * (end - start)
};
