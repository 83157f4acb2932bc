//! Logarithms, and functions that are made of one.

use std::f64::consts::{LOG10_2, LOG10_E};

use num_traits::{WrappingAdd, WrappingSub};

use super::exponential::exp_before_overflow;
use super::ieee::{Ieee, either_polynomial, ln_2_low};

/// For a positive normal x = 2^n (1 + f) with the factor within √2 of 1, gives n and f.
#[inline(always)]
pub(super) fn split<T: Ieee>(x: T) -> (T, T) {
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
pub(super) fn log1p_near_zero<T: Ieee>(f: T, addend: T) -> T {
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

/// The logarithm to base 10, within 2.5 ULP and exact at powers of ten.
#[inline(always)]
pub fn log10<T: Ieee>(x: T) -> T {
    let (n, f) = split_any(x);
    let log10_2_low = T::of(T::either(-1.4320989e-8, -2.8037281277851704e-18));
    let fraction = log1p_near_zero(f, T::zero()).mul_add(T::of(LOG10_E), n * log10_2_low);
    with_limits(x, n.mul_add(T::of(LOG10_2), fraction))
}

/// `ln(1 + x)`, within 1.5 ULP.
#[inline(always)]
pub fn log1p<T: Ieee>(x: T) -> T {
    if x == T::zero() { x } else { with_limits(T::one() + x, log1p_of_finite(x)) }
}

#[inline(always)]
fn log1p_of_finite<T: Ieee>(x: T) -> T {
    let sum = T::one() + x;
    let (n, f) = split(sum);
    let lost = (x - (sum - T::one())) / sum;
    n.mul_add(T::LN_2(), log1p_near_zero(f, n.mul_add(ln_2_low(), lost)))
}

/// `ln(1 + e^x)`, within 2.5 ULP.
#[inline(always)]
pub fn softplus<T: Ieee>(x: T) -> T {
    x.at_least(0.0) + log1p_of_finite(exp_before_overflow(-x.abs()))
}
