//! The four element types, behind the few operations that the algorithms need.

use std::ops::{Add, AddAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use faer::complex::Complex;
use faer::traits::num_traits::Float;
use faer::traits::{ComplexField, RealField};
use tenon_core::Element;

use crate::spectral::general::Eigen;

pub trait Number:
    Element
    + ComplexField
    + Eigen
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
{
    /// The type of a real or an imaginary part.
    type Part: Real;
    /// The complex type of the same precision.
    type Complex: Number<Part = Self::Part>;
    const ZERO: Self;
    const ONE: Self;

    /// A real type drops `im`.
    fn new(re: Self::Part, im: Self::Part) -> Self;
    fn re(self) -> Self::Part;
    fn im(self) -> Self::Part;

    #[inline(always)]
    fn from_real(re: Self::Part) -> Self {
        Self::new(re, Self::Part::ZERO)
    }

    #[inline(always)]
    fn to_complex(self) -> Self::Complex {
        Number::new(self.re(), self.im())
    }

    #[inline(always)]
    fn conjugate(self) -> Self {
        Self::new(self.re(), -self.im())
    }

    #[inline(always)]
    fn scaled(self, factor: Self::Part) -> Self {
        Self::new(self.re() * factor, self.im() * factor)
    }

    #[inline(always)]
    fn squared_modulus(self) -> Self::Part {
        if Self::IS_REAL { self.re() * self.re() } else { self.re() * self.re() + self.im() * self.im() }
    }

    #[inline(always)]
    fn modulus(self) -> Self::Part {
        if Self::IS_REAL { self.re().abs() } else { self.re().hypot(self.im()) }
    }

    /// `|re| + |im|`, which is within √2 of the modulus and much cheaper.
    #[inline(always)]
    fn size(self) -> Self::Part {
        if Self::IS_REAL { self.re().abs() } else { self.re().abs() + self.im().abs() }
    }

    /// A quotient that never squares the divisor, and so holds at any scale.
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        if Self::IS_REAL {
            return Self::from_real(self.re() / divisor.re());
        }
        let largest = divisor.re().abs().max(divisor.im().abs());
        let direction = Self::new(divisor.re() / largest, divisor.im() / largest);
        let turned = self * direction.conjugate().scaled(direction.squared_modulus().recip());
        Self::new(turned.re() / largest, turned.im() / largest)
    }

    /// The number of modulus 1 in the same direction, and 1 for zero.
    #[inline(always)]
    fn phase(self) -> Self {
        let modulus = self.modulus();
        if modulus == Self::Part::ZERO { Self::ONE } else { Self::new(self.re() / modulus, self.im() / modulus) }
    }
}

pub trait Real: Number<Part = Self> + Float + RealField {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value.cast()
    }

    /// The least number that keeps every digit when it is multiplied by epsilon.
    #[inline(always)]
    fn tiny() -> Self {
        Self::min_positive_value() / Self::epsilon()
    }
}

macro_rules! numbers {
    ($($real:ty),+) => {$(
        impl Real for $real {}
        numbers!(@one $real, $real, 0.0, 1.0, |re, _im| re, |x| (x, 0.0));
        numbers!(@one Complex<$real>, $real, Complex::ZERO, Complex::ONE, |re, im| Complex { re, im }, |x| (x.re, x.im));
    )+};
    (@one $T:ty, $real:ty, $zero:expr, $one:expr, |$re:ident, $im:ident| $new:expr, |$x:ident| $parts:expr) => {
        impl Number for $T {
            type Part = $real;
            type Complex = Complex<$real>;
            const ZERO: Self = $zero;
            const ONE: Self = $one;

            #[inline(always)]
            fn new($re: $real, $im: $real) -> Self {
                $new
            }

            #[inline(always)]
            fn re(self) -> $real {
                let $x = self;
                $parts.0
            }

            #[inline(always)]
            fn im(self) -> $real {
                let $x = self;
                $parts.1
            }
        }
    };
}

numbers!(f32, f64);
