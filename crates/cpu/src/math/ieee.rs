//! What lets one algorithm serve `f32` and `f64`.

use num_traits::{Float, FloatConst, PrimInt, WrappingAdd, WrappingSub};
use tenon_core::Element;

/// `f32` or `f64`, and its bits.
pub trait Ieee: Float + FloatConst + Element {
    type Bits: PrimInt + WrappingAdd + WrappingSub;

    const FRACTION_BITS: usize;
    /// The exponent field of 1.
    const BIAS: f64;
    /// Adding this to a small number rounds it, and leaves the integer in the low bits of the sum.
    const ROUNDER: f64 = (3u64 << (Self::FRACTION_BITS - 1)) as f64;

    fn bits(self) -> Self::Bits;
    fn with_bits(bits: Self::Bits) -> Self;
    /// The nearest value.
    fn of(value: f64) -> Self;
    /// The first for `f32` and the second for `f64`.
    fn either<C>(single: C, double: C) -> C;

    /// 2 to the power of the biased exponent that is in the low bits.
    #[inline(always)]
    fn with_exponent(bits: Self::Bits) -> Self {
        Self::with_bits(bits << Self::FRACTION_BITS)
    }

    /// Unlike `min` this keeps NaN, and is one instruction.
    #[inline(always)]
    fn at_most(self, limit: f64) -> Self {
        if self > Self::of(limit) { Self::of(limit) } else { self }
    }

    /// Unlike `max` this keeps NaN, and is one instruction.
    #[inline(always)]
    fn at_least(self, limit: f64) -> Self {
        if self < Self::of(limit) { Self::of(limit) } else { self }
    }
}

macro_rules! ieee {
    ($($float:ident $bits:ident $choice:tt),+) => {$(
        impl Ieee for $float {
            type Bits = $bits;

            const FRACTION_BITS: usize = $float::MANTISSA_DIGITS as usize - 1;
            const BIAS: f64 = ($float::MAX_EXP - 1) as f64;

            #[inline(always)]
            fn bits(self) -> $bits {
                self.to_bits()
            }

            #[inline(always)]
            fn with_bits(bits: $bits) -> Self {
                $float::from_bits(bits)
            }

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn either<C>(single: C, double: C) -> C {
                (single, double).$choice
            }
        }
    )+};
}

ieee!(f32 u32 0, f64 u64 1);

/// Evaluates a polynomial whose coefficients run from the highest power down.
#[inline(always)]
pub fn polynomial<T: Ieee, const N: usize>(x: T, coefficients: [f64; N]) -> T {
    // Taking the terms in pairs halves the chain of operations that wait for each other.
    let (square, mut next) = (x * x, 2 - N % 2);
    let mut sum = T::of(coefficients[0]);
    if next == 2 {
        sum = sum.mul_add(x, T::of(coefficients[1]));
    }
    while next < N {
        sum = sum.mul_add(square, T::of(coefficients[next]).mul_add(x, T::of(coefficients[next + 1])));
        next += 2;
    }
    sum
}

/// Evaluates the first polynomial for `f32` and the second for `f64`.
#[inline(always)]
pub(super) fn either_polynomial<T: Ieee, const M: usize, const N: usize>(
    x: T,
    single: [f64; M],
    double: [f64; N],
) -> T {
    if T::either(true, false) { polynomial(x, single) } else { polynomial(x, double) }
}

/// What `LN_2` is short of ln 2.
#[inline(always)]
pub(super) fn ln_2_low<T: Ieee>() -> T {
    T::of(T::either(-1.9046542e-9, 2.3190468138462996e-17))
}
