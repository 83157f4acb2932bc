//! Logarithms, and functions that are made of one.

use num_traits::{WrappingAdd, WrappingSub};

use super::exponential::{exp_before_overflow, exp_in_range};
use super::ieee::{Ieee, either_polynomial, ln_2_low};

/// For a positive normal x = 2^n (1 + f) with the factor within √2 of 1, gives n and f.
#[inline(always)]
fn split<T: Ieee>(x: T) -> (T, T) {
    let lowest = T::FRAC_1_SQRT_2().bits();
    let exponent = x.bits().wrapping_add(&(T::one().bits() - lowest)) >> T::FRACTION_BITS;
    let factor = x.bits().wrapping_add(&T::one().bits()).wrapping_sub(&(exponent << T::FRACTION_BITS));
    let n = T::with_bits(T::of(T::ROUNDER).bits() | exponent) - T::of(T::ROUNDER + T::BIAS);
    (n, T::with_bits(factor) - T::one())
}

/// [`split`] for subnormal numbers too.
#[inline(always)]
fn split_any<T: Ieee>(x: T) -> (T, T) {
    let is_subnormal = x < T::min_positive_value();
    let (n, f) = split(if is_subnormal { x / T::epsilon() } else { x });
    (n - T::of(if is_subnormal { T::FRACTION_BITS as f64 } else { 0.0 }), f)
}

/// `ln(1 + f) + addend`, for an f from [`split`] and a small addend.
#[inline(always)]
fn log1p_near_zero<T: Ieee>(f: T, addend: T) -> T {
    const SINGLE: [f64; 3] = [0.29871854, 0.3997754, 0.66666776];
    const DOUBLE: [f64; 7] = [
        0.14796095976919765,
        0.1531403674397113,
        0.18183564832453203,
        0.22222198564126708,
        0.2857142874246862,
        0.3999999999941435,
        0.6666666666666734,
    ];
    // ln(1 + f) = 2 atanh(s), whose first term 2s is f - sf. A minimax polynomial gives the others.
    let s = f / (f + T::of(2.0));
    f + s.mul_add(either_polynomial(s * s, SINGLE, DOUBLE).mul_add(s * s, -f), addend)
}

/// `logarithm` if x is positive and finite, and otherwise what every logarithm of x is.
#[inline(always)]
fn with_limits<T: Ieee>(x: T, logarithm: T) -> T {
    let outside = if x == T::zero() { T::neg_infinity() } else { T::nan() };
    let inside = if x == T::infinity() { x } else { logarithm };
    if x > T::zero() { inside } else { outside }
}

/// The natural logarithm, within 1.5 ULP.
#[inline(always)]
pub fn log<T: Ieee>(x: T) -> T {
    let (n, f) = split_any(x);
    with_limits(x, n.mul_add(T::LN_2(), log1p_near_zero(f, n * ln_2_low())))
}

/// The logarithm to base 2, within 2 ULP and exact at powers of two.
#[inline(always)]
pub fn log2<T: Ieee>(x: T) -> T {
    let (n, f) = split_any(x);
    with_limits(x, log1p_near_zero(f, T::zero()).mul_add(T::LOG2_E(), n))
}

/// `ln(1 + x)`, within 1.5 ULP.
#[inline(always)]
pub fn log1p<T: Ieee>(x: T) -> T {
    if x == T::zero() { x } else { with_limits(T::one() + x, log1p_of_finite(x)) }
}

#[inline(always)]
fn log1p_of_finite<T: Ieee>(x: T) -> T {
    let sum = T::one() + x;
    let ((n, f), lost) = (split(sum), (x - (sum - T::one())) / sum);
    n.mul_add(T::LN_2(), log1p_near_zero(f, n.mul_add(ln_2_low(), lost)))
}

/// `ln(1 + e^x)`, within 2.5 ULP.
#[inline(always)]
pub fn softplus<T: Ieee>(x: T) -> T {
    x.at_least(0.0) + log1p_of_finite(exp_before_overflow(-x.abs()))
}

/// x^y, within 1 ULP; or NaN if x is zero, either is not finite, or there is no real power.
#[inline(always)]
pub fn try_pow(x: f32, y: f32) -> f32 {
    let (n, f) = split(f64::from(x.abs()));
    let exponent = f64::from(y) * n.mul_add(std::f64::consts::LN_2, log1p_near_zero(f, 0.0));
    let magnitude = exp_in_range(exponent.abs().at_most(200.0).copysign(exponent)) as f32;
    let (is_whole, is_even) = (y.trunc() == y, (0.5 * y).trunc() == 0.5 * y);
    let sign = if is_even { 1.0 } else { 1f32.copysign(x) };
    // This is zero only if both are finite.
    let probe = x.mul_add(0.0, y * 0.0);
    if (probe == 0.0) & ((x > 0.0) | (x < 0.0) & is_whole) { magnitude * sign } else { f32::NAN }
}
