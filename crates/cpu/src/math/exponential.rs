//! The exponential, and functions that are ratios of it.

use super::ieee::{Ieee, either_polynomial, ln_2_low};

/// `(e^r - 1 - r) / r²` for |r| ≤ ln 2 / 2, by a minimax polynomial.
#[inline(always)]
pub(super) fn curvature<T: Ieee>(r: T) -> T {
    const SINGLE: [f64; 5] = [0.0013882499, 0.00836658, 0.0416672, 0.16666543, 0.49999997];
    const DOUBLE: [f64; 10] = [
        2.505375096276494e-8,
        2.762616178706414e-7,
        2.75574079450221e-6,
        2.480150497809776e-5,
        0.00019841269718257363,
        0.0013888888931795438,
        0.008333333333389991,
        0.04166666666657611,
        0.16666666666666588,
        0.5000000000000006,
    ];
    either_polynomial(r, SINGLE, DOUBLE)
}

/// e^r - 1 for |r| ≤ ln 2 / 2.
#[inline(always)]
pub(super) fn expm1_near_zero<T: Ieee>(r: T) -> T {
    curvature(r).mul_add(r * r, r)
}

/// For e^x = 2^n (1 + excess), gives the excess and bits that end in `n + offset`.
#[inline(always)]
fn split<T: Ieee>(x: T, offset: f64) -> (T, T::Bits) {
    let rounder = T::of(T::ROUNDER + offset);
    let rounded = x.mul_add(T::LOG2_E(), rounder);
    let n = rounded - rounder;
    (expm1_near_zero(n.mul_add(-ln_2_low::<T>(), n.mul_add(-T::LN_2(), x))), rounded.bits())
}

/// `2^n (1 + excess)`, from bits that end in n plus twice the bias. Two factors reach the subnormals and infinity,
/// which one power of two cannot.
#[inline(always)]
fn join<T: Ieee>(excess: T, exponents: T::Bits) -> T {
    let half = exponents >> 1;
    let factor = T::with_exponent(half);
    excess.mul_add(factor, factor) * T::with_exponent(exponents - half)
}

/// e^x, within 1.25 ULP.
#[inline(always)]
pub fn exp<T: Ieee>(x: T) -> T {
    let (excess, exponents) = split(x.abs().at_most(T::either(104.0, 746.0)).copysign(x), 2.0 * T::BIAS);
    join(excess, exponents)
}

/// e^x / 2 for an x that is not negative. It is finite wherever that fits.
#[inline(always)]
pub(super) fn half_exp<T: Ieee>(x: T) -> T {
    let (excess, exponents) = split(x.at_most(T::either(104.0, 746.0)), 2.0 * T::BIAS - 1.0);
    join(excess, exponents)
}

/// [`exp`] for an argument that is known to be small or negative.
#[inline(always)]
pub(super) fn exp_before_overflow<T: Ieee>(x: T) -> T {
    let (excess, exponents) = split(x.at_least(T::either(-104.0, -746.0)), 2.0 * T::BIAS);
    join(excess, exponents)
}

/// e^x for `x <= 0`, as a share of a total of at least 1. It is within 1.25 ULP, except that a share near the
/// subnormals is zero: they would slow everything that follows.
#[inline(always)]
pub fn exp_share<T: Ieee>(x: T) -> T {
    let (excess, exponent) = split(x, T::BIAS);
    let factor = T::with_exponent(exponent);
    if x < T::of(T::either(-80.0, -700.0)) { T::zero() } else { excess.mul_add(factor, factor) }
}

/// [`exp`] for an argument whose result is known to be a normal number.
#[inline(always)]
pub(super) fn exp_in_range<T: Ieee>(x: T) -> T {
    let (excess, exponent) = split(x, T::BIAS);
    let factor = T::with_exponent(exponent);
    excess.mul_add(factor, factor)
}

/// 2^x, within 1.25 ULP and exact at whole numbers.
#[inline(always)]
pub fn exp2<T: Ieee>(x: T) -> T {
    let x = x.at_most(1.5 * T::BIAS).at_least(-1.5 * T::BIAS);
    let rounder = T::of(T::ROUNDER + 2.0 * T::BIAS);
    let rounded = x + rounder;
    join(expm1_near_zero((x - (rounded - rounder)) * T::LN_2()), rounded.bits())
}

/// e^x - 1, within 2 ULP.
#[inline(always)]
pub fn expm1<T: Ieee>(x: T) -> T {
    // Half the result is found first, since 2^n may overflow where the result does not.
    let (excess, exponent) = split(x.at_most(T::either(89.0, 710.0)).at_least(-40.0), T::BIAS - 1.0);
    let factor = T::with_exponent(exponent);
    let half = excess.mul_add(factor, factor - T::of(0.5));
    if x.abs() < T::of(1e-20) { x } else { half + half }
}

/// The hyperbolic tangent, within 3 ULP.
#[inline(always)]
pub fn tanh<T: Ieee>(x: T) -> T {
    let (excess, exponent) = split((x + x).abs().at_most(40.0), T::BIAS);
    let factor = T::with_exponent(exponent);
    let grown = excess.mul_add(factor, factor - T::one());
    (grown / (grown + T::of(2.0))).copysign(x)
}

/// `1 / (1 + e^-x)`, within 3 ULP.
#[inline(always)]
pub fn sigmoid<T: Ieee>(x: T) -> T {
    let decayed = exp_before_overflow(-x.abs());
    (if x < T::zero() { decayed } else { T::one() }) / (T::one() + decayed)
}
