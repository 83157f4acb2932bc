//! A float that neither overflows nor underflows, for working out again what went out of range on its way.
//!
//! It has only arithmetic, which is quick enough for long sums and products. A formula takes `math::Unbounded`.

use std::iter::{Product, Sum};
use std::ops::{Add, Div, Mul, Sub};

use tenon_core::Element;

/// 2^exponent, for an exponent from -1022 to 1023.
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

const BASE: f64 = power_of_two(512);
/// The product or the quotient of two fractions up to this, and down to its reciprocal, is a normal number.
const ROOT_OF_BASE: f64 = power_of_two(256);

/// `fraction × BASE^exponent`. It rounds as f64 does, and has the same zeros, infinities and NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rescaled {
    fraction: f64,
    exponent: i64,
}

impl Rescaled {
    pub const ZERO: Rescaled = Rescaled { fraction: 0.0, exponent: 0 };
    pub const ONE: Rescaled = Rescaled { fraction: 1.0, exponent: 0 };

    #[inline(always)]
    pub fn of<T: Element>(value: T) -> Rescaled {
        Rescaled::new(value.cast(), 0)
    }

    #[inline(always)]
    fn new(mut fraction: f64, mut exponent: i64) -> Rescaled {
        while fraction.abs() > ROOT_OF_BASE && fraction.is_finite() {
            fraction /= BASE;
            exponent += 1;
        }
        while fraction.abs() < 1.0 / ROOT_OF_BASE && fraction != 0.0 {
            fraction *= BASE;
            exponent -= 1;
        }
        Rescaled { fraction, exponent }
    }

    /// The nearest `T`, which may be zero or infinite.
    #[inline(always)]
    pub fn rounded<T: Element>(self) -> T {
        match self.exponent {
            0 => self.fraction,
            1 => self.fraction * BASE,
            2 => self.fraction * BASE * BASE,
            3.. => self.fraction * BASE * BASE * BASE,
            -1 => self.fraction / BASE,
            -2 => self.fraction / BASE / BASE,
            _ if self.fraction.is_finite() => self.fraction * 0.0,
            _ => self.fraction,
        }
        .cast()
    }

    /// Whether it is neither zero nor infinite nor NaN.
    pub fn is_ordinary(self) -> bool {
        self.fraction.is_normal()
    }

    pub fn is_positive(self) -> bool {
        self.fraction > 0.0
    }

    pub fn sqrt(self) -> Rescaled {
        let odd_part = if self.exponent & 1 == 1 { ROOT_OF_BASE } else { 1.0 };
        Rescaled::new(self.fraction.sqrt() * odd_part, self.exponent >> 1)
    }
}

impl Mul for Rescaled {
    type Output = Rescaled;

    #[inline(always)]
    fn mul(self, other: Rescaled) -> Rescaled {
        Rescaled::new(self.fraction * other.fraction, self.exponent + other.exponent)
    }
}

impl Div for Rescaled {
    type Output = Rescaled;

    #[inline(always)]
    fn div(self, other: Rescaled) -> Rescaled {
        Rescaled::new(self.fraction / other.fraction, self.exponent - other.exponent)
    }
}

impl Add for Rescaled {
    type Output = Rescaled;

    #[inline(always)]
    fn add(self, other: Rescaled) -> Rescaled {
        let (high, low) = if self.exponent >= other.exponent { (self, other) } else { (other, self) };
        match high.exponent - low.exponent {
            0 => Rescaled::new(high.fraction + low.fraction, high.exponent),
            // The exponent of a zero means nothing.
            _ if high.fraction == 0.0 => low,
            2.. if low.fraction.is_finite() => high,
            _ => Rescaled::new(high.fraction + low.fraction / BASE, high.exponent),
        }
    }
}

impl Sub for Rescaled {
    type Output = Rescaled;

    #[inline(always)]
    fn sub(self, other: Rescaled) -> Rescaled {
        self.add(Rescaled { fraction: -other.fraction, ..other })
    }
}

impl Sum for Rescaled {
    fn sum<I: Iterator<Item = Rescaled>>(terms: I) -> Rescaled {
        terms.fold(Rescaled::ZERO, Add::add)
    }
}

impl Product for Rescaled {
    fn product<I: Iterator<Item = Rescaled>>(factors: I) -> Rescaled {
        factors.fold(Rescaled::ONE, Mul::mul)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn within_range_it_is_f64() {
        let sizes = [0.0, 3e-300, 7e-150, 1e-77, 0.1, 3.0, 1e77, 2e77, 9e153, 1e300, f64::MAX, f64::INFINITY, f64::NAN];
        let values = || sizes.into_iter().flat_map(|size| [size, -size]);
        let agree = |ours: Rescaled, plain: f64| {
            let ours = ours.rounded::<f64>();
            assert!(ours == plain || ours.is_nan() && plain.is_nan() || plain.is_subnormal(), "{ours} for {plain}");
        };
        for (a, b) in values().flat_map(|a| values().map(move |b| (a, b))) {
            agree(Rescaled::of(a) + Rescaled::of(b), a + b);
            agree(Rescaled::of(a) - Rescaled::of(b), a - b);
            agree(Rescaled::of(a) * Rescaled::of(b), a * b);
            agree(Rescaled::of(a) / Rescaled::of(b), a / b);
            agree(Rescaled::of(a).sqrt(), a.sqrt());
        }
    }

    #[test]
    fn it_comes_back_from_far_out() {
        let factors = [power_of_two(-1000); 9].into_iter().chain([3.0]).chain([power_of_two(1000); 9]);
        assert_eq!(factors.map(Rescaled::of).product::<Rescaled>().rounded::<f64>(), 3.0);
    }
}
