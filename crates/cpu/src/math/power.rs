//! Powers, and the length of a vector in the plane. Each gives NaN for the rare arguments that need a slower way.

use std::f64::consts::{LN_2, LOG2_E};

use super::exponential::{curvature, exp_in_range};
use super::fits;
use super::ieee::{Ieee, ln_2_low};
use super::logarithm::{log1p_near_zero, split};

/// x^y, within 1 ULP; or NaN if x is zero, either is not finite, or there is no real power.
#[inline(always)]
pub fn try_pow(x: f32, y: f32) -> f32 {
    let (n, f) = split(f64::from(x.abs()));
    let exponent = f64::from(y) * n.mul_add(LN_2, log1p_near_zero(f, 0.0));
    let magnitude = exp_in_range(exponent.abs().at_most(200.0).copysign(exponent)) as f32;
    let (is_whole, is_even) = (y.trunc() == y, (0.5 * y).trunc() == 0.5 * y);
    let sign = if is_even { 1.0 } else { 1f32.copysign(x) };
    // This is zero only if both are finite.
    let probe = x.mul_add(0.0, y * 0.0);
    if (probe == 0.0) & ((x > 0.0) | (x < 0.0) & is_whole) { magnitude * sign } else { f32::NAN }
}

/// x^y, within 1 ULP and exact where it can be; or NaN if x or the power is not a normal number.
#[inline(always)]
pub fn try_pow_double(x: f64, y: f64) -> f64 {
    let (log_high, log_low) = long_log(x.abs());
    let exponent = y * log_high;
    let magnitude = long_exp(exponent, y.mul_add(log_low, y.mul_add(log_high, -exponent)));
    let (is_whole, is_even) = (y.trunc() == y, (0.5 * y).trunc() == 0.5 * y);
    let sign = if is_even { 1.0 } else { 1f64.copysign(x) };
    let is_in_range = (x.abs() >= f64::MIN_POSITIVE) & (x.abs() <= f64::MAX) & (exponent.abs() < 708.0);
    if is_in_range & ((x > 0.0) | is_whole) { magnitude * sign } else { f64::NAN }
}

/// ln x as the sum of two numbers. A power magnifies its error up to 700 times, so one would not do.
#[inline(always)]
fn long_log(x: f64) -> (f64, f64) {
    const TWO_THIRDS: f64 = 2.0 / 3.0;
    const TWO_THIRDS_LOW: f64 = 3.700743415417188e-17;
    // ln(1 + f) = 2s + 2s³/3 + ..., and each `_low` is what the rounding of its namesake lost.
    let (n, f) = split(x);
    let divisor = 2.0 + f;
    let reciprocal = 1.0 / divisor;
    let s = f * reciprocal;
    let s_low = (s.mul_add(-divisor, f) - s * (f - (divisor - 2.0))) * reciprocal;
    let square = s * s;
    let cube = s * square;
    let cube_low = s.mul_add(square, -cube) + s * s.mul_add(s, -square);
    let second = cube * TWO_THIRDS;
    let second_low = cube.mul_add(TWO_THIRDS, -second) + cube.mul_add(TWO_THIRDS_LOW, cube_low * TWO_THIRDS);
    let slope = 2.0 * square.mul_add(1.0 + square, 1.0);
    let rest = (cube * square).mul_add(fits::power_logarithm(square), s_low.mul_add(slope, second_low));

    let whole = n * LN_2;
    let whole_low = n.mul_add(ln_2_low::<f64>(), n.mul_add(LN_2, -whole));
    let (fraction, fraction_low) = ordered_sum(2.0 * s, second);
    let (total, total_low) = ordered_sum(whole, fraction);
    ordered_sum(total, rest + (total_low + (fraction_low + whole_low)))
}

/// The rounded sum, and what it lost. `large` is zero or at least as large as `small`.
#[inline(always)]
fn ordered_sum(large: f64, small: f64) -> (f64, f64) {
    let sum = large + small;
    (sum, small - (sum - large))
}

/// e^(high + low), if that is a normal number.
#[inline(always)]
fn long_exp(high: f64, low: f64) -> f64 {
    let rounder = f64::ROUNDER + f64::BIAS;
    let rounded = high.mul_add(LOG2_E, rounder);
    let n = rounded - rounder;
    let r = n.mul_add(-LN_2, high);
    let r_low = n.mul_add(-ln_2_low::<f64>(), low);
    let (line, line_low) = ordered_sum(1.0, r);
    let bend = curvature(r) * (r * r);
    (line + (bend + r_low.mul_add(line + bend, line_low))) * f64::with_exponent(rounded.to_bits())
}

/// `sqrt(a² + b²)`, within 1.5 ULP; or NaN if a square leaves the range.
#[inline(always)]
pub fn try_hypot<T: Ieee>(a: T, b: T) -> T {
    let squares = a.mul_add(a, b * b);
    let is_in_range = (squares >= T::min_positive_value() / T::epsilon()) & (squares < T::infinity());
    if is_in_range | (a.abs() + b.abs() == T::zero()) { squares.sqrt() } else { T::nan() }
}
