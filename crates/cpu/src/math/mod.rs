//! Elementary functions that vectorize, and what the libraries lack.
//!
//! The `f32` functions have no branches or calls, so inside `vectorized!` they become vector code. They use
//! `mul_add` throughout and give the same bits on every instruction set.

pub mod complex;
pub mod special;

use num_complex::Complex;

/// Evaluates a polynomial whose coefficients run from the highest power down.
#[inline(always)]
pub fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// e^x, within 1 ULP.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this leaves a number's nearest integer in the low bits of the sum.
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - std::f32::consts::LN_2 as f64) as f32;

    let x = x.clamp(-104.0, 89.0);
    let rounded = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let r = n.mul_add(-LN_2_LOW, n.mul_add(-std::f32::consts::LN_2, x));
    let series = polynomial(r, [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    // Two factors reach the subnormals and infinity, which one power of two cannot.
    let n = rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    let power_of_two = |n: i32| f32::from_bits((n.wrapping_add(127) << 23) as u32);
    series * power_of_two(n >> 1) * power_of_two(n - (n >> 1))
}

/// `a / b` by Smith's method, which does not overflow where the quotient is representable.
#[inline]
pub fn complex_divide<T: num_traits::Float>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    if b.re.is_zero() && b.im.is_zero() {
        Complex::new(a.re / T::zero(), a.im / T::zero())
    } else if b.re.abs() >= b.im.abs() {
        let ratio = b.im / b.re;
        Complex::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
    } else {
        let ratio = b.re / b.im;
        Complex::new(a.re * ratio + a.im, a.im * ratio - a.re) / (b.im + b.re * ratio)
    }
}

#[cfg(test)]
mod tests {
    /// The largest error of `ours` over a sweep of all `f32`, in units in the last place of `exact`.
    pub(crate) fn worst_ulps(ours: fn(f32) -> f32, exact: fn(f64) -> f64) -> f64 {
        let sweep = (0..=u32::MAX).step_by(9973).map(f32::from_bits).chain([f32::INFINITY, f32::NEG_INFINITY]);
        let errors = sweep.map(|x| match (ours(x), exact(x.into())) {
            (got, want) if got == want as f32 && got.is_infinite() || got.is_nan() && want.is_nan() => 0.0,
            (got, want) if !got.is_finite() || !(want as f32).is_finite() => f64::INFINITY,
            (got, want) => {
                (f64::from(got) - want).abs() / f64::from((want as f32).abs().next_up() - (want as f32).abs())
            }
        });
        errors.fold(0.0, f64::max)
    }

    #[test]
    fn exp_is_within_one_ulp() {
        assert!(worst_ulps(super::exp, f64::exp) <= 1.0);
    }
}
