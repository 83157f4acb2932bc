//! The sine and cosine of angles that are not huge.

use super::ieee::{Ieee, either_polynomial};

/// `sin(x - turns π)` for a non-negative x and the whole or half number of `turns` that is nearest, with its sign
/// changed if the last bit of `parity` is set.
#[inline(always)]
fn reduced_sin<T: Ieee>(x: T, turns: T, parity: T) -> T {
    const SINGLE: [f64; 5] = [-2.3873584e-8, 2.752453e-6, -0.00019840852, 0.008333331, -0.16666667];
    const DOUBLE: [f64; 8] = [
        2.721153147727978e-15,
        -7.642989461448434e-13,
        1.605893962974284e-10,
        -2.505210687132418e-8,
        2.7557319211121554e-6,
        -0.0001984126984120913,
        0.008333333333333194,
        -0.16666666666666666,
    ];
    // π in three parts, so that an angle beside a multiple of it keeps its digits.
    let [middle, low] = T::either([-8.742278e-8, -3.430249e-15], [1.2246467991473532e-16, -2.994769809718339e-33]);
    let r = turns.mul_add(T::of(-low), turns.mul_add(T::of(-middle), turns.mul_add(-T::PI(), x)));
    let magnitude = (either_polynomial(r * r, SINGLE, DOUBLE) * (r * r)).mul_add(r.abs(), r.abs());
    // At a peak the result is 1, which the polynomial may miss by a rounding.
    let is_peak = (r.abs() - T::FRAC_PI_2()).abs() < T::of(T::either(2e-4, 1e-8));
    let magnitude = if is_peak { T::one() } else { magnitude.at_most(1.0) };
    let sign = r.bits() & T::neg_zero().bits() ^ parity.bits() << (8 * size_of::<T>() - 1);
    let signed = T::with_bits(magnitude.bits() | sign);
    if x <= T::of(T::either(1e5, 1e9)) { signed } else { T::nan() }
}

/// The sine, within 2.5 ULP; or NaN for an angle beyond 10^5 (`f32`) or 10^9 (`f64`).
#[inline(always)]
pub fn try_sin<T: Ieee>(x: T) -> T {
    let rounded = x.abs().mul_add(T::FRAC_1_PI(), T::of(T::ROUNDER));
    let sine = reduced_sin(x.abs(), rounded - T::of(T::ROUNDER), rounded);
    T::with_bits(sine.bits() ^ x.bits() & T::neg_zero().bits())
}

/// The cosine, with the error and the limits of [`try_sin`].
#[inline(always)]
pub fn try_cos<T: Ieee>(x: T) -> T {
    let rounded = x.abs().mul_add(T::FRAC_1_PI(), T::of(-0.5)) + T::of(T::ROUNDER + 1.0);
    reduced_sin(x.abs(), rounded - T::of(T::ROUNDER + 1.0) + T::of(0.5), rounded)
}
