//! The error function and the normal distribution in `f32`, by minimax fits.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LOG2_E, SQRT_2};

use super::exponential::{exp_in_range, expm1_near_zero};
use super::ieee::{Ieee, polynomial};

/// Beyond this many standard deviations, the density is zero in `f32`.
const REACH: f64 = 14.5;

/// Results are found 2^40 times too large, so that only the last step can be subnormal.
const LIFT: f32 = 40.0;
const UNLIFT: f32 = 1.0 / (1u64 << LIFT as u32) as f32;

/// e^(scale x²), lifted, for a `scale` that is a negative power of two.
#[inline(always)]
fn lifted_bell(x: f32, scale: f32) -> f32 {
    // So few bits that its multiples are exact. The square is then never rounded, which the exponential would magnify.
    const LN_2_HIGH: f32 = 45_426.0 / 65_536.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    let rounder = (f32::ROUNDER + f32::BIAS) as f32 + LIFT;
    let rounded = (x * x).mul_add(scale * LOG2_E, rounder);
    let n = rounded - rounder;
    let factor = f32::with_exponent(rounded.to_bits());
    expm1_near_zero(n.mul_add(-LN_2_LOW, (scale * x).mul_add(x, n * -LN_2_HIGH))).mul_add(factor, factor)
}

/// The normal distribution's tail beyond x, over e^(-x²/2), for x from 0 to [`REACH`].
#[inline(always)]
fn tail_ratio(x: f32) -> f32 {
    polynomial(x, [0.0040930244, 0.040491924, 0.18283895, 0.43779606, 0.5])
        / polynomial(x, [0.01025957, 0.10150471, 0.46841773, 1.2009153, 1.6734769, 1.0])
}

/// The standard normal distribution function, within 7 ULP, and its density. Both are zero from where even their
/// products with x are subnormal: such activations make a matrix product crawl.
#[inline(always)]
pub fn normal_distribution(x: f32) -> (f32, f32) {
    const CUTOFF: f32 = 13.375;
    let distance = x.abs().at_most(CUTOFF.into());
    let bell = if distance == CUTOFF { 0.0 } else { lifted_bell(distance, -0.5) };
    let tail = bell * (UNLIFT * tail_ratio(distance));
    (if x < 0.0 { tail } else { 1.0 - tail }, bell * (UNLIFT * 0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2))
}

/// The error function, within 1.5 ULP.
#[inline(always)]
pub fn erf(x: f32) -> f32 {
    let a = x.abs().at_most(4.0);
    let near = polynomial(a * a, [-0.00062032585, 0.0050321817, -0.026791463, 0.11282455, -0.3761255, 0.12837915]);
    let far = polynomial(a, [0.00021480383, -0.00322179, 0.022912173, -0.10529696, -0.6356913, -0.12852247]);
    let tail = exp_in_range(far.mul_add(a, -a));
    if a < 0.875 { near.mul_add(a, a) } else { 1.0 - tail }.copysign(x)
}

/// `1 - erf(x)`, within 7 ULP.
#[inline(always)]
pub fn erfc(x: f32) -> f32 {
    let a = x.abs().at_most(REACH / std::f64::consts::SQRT_2);
    let tail = lifted_bell(a, -1.0) * (2.0 * UNLIFT * tail_ratio(SQRT_2 * a));
    if x < 0.0 { 2.0 - tail } else { tail }
}
