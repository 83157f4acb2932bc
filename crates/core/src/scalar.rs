//! A single number of any dtype.

use std::fmt;

use crate::{Category, DType, Element, Result, c64, c128, ensure};

/// One number, held without loss whatever dtype it came from.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
// After a one-byte tag the padding is copied in overlapping pieces, and each load then waits for the stores before it.
#[repr(u64)]
pub enum Scalar {
    /// True or false.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An unsigned integer, which may be too large for [`Scalar::Int`].
    UInt(u64),
    /// A real number.
    Float(f64),
    /// A complex number.
    Complex(c128),
}

impl Scalar {
    /// The dtype that holds this value exactly.
    #[inline]
    pub fn dtype(self) -> DType {
        match self {
            Scalar::Bool(_) => DType::Bool,
            Scalar::UInt(value) if i64::try_from(value).is_err() => DType::U64,
            Scalar::Int(_) | Scalar::UInt(_) => DType::I64,
            Scalar::Float(_) => DType::F64,
            Scalar::Complex(_) => DType::C128,
        }
    }

    /// The value as a `T`, converted as a tensor's elements are: integers wrap and imaginary parts are dropped.
    #[inline]
    pub fn to<T: Element>(self) -> T {
        T::from_scalar(self)
    }

    /// The exact value of a bool or an integer.
    #[inline]
    pub fn as_integer(self) -> Option<i128> {
        match self {
            Scalar::Bool(value) => Some(value.into()),
            Scalar::Int(value) => Some(value.into()),
            Scalar::UInt(value) => Some(value.into()),
            Scalar::Float(_) | Scalar::Complex(_) => None,
        }
    }

    /// Whether the value is exactly the real number `value`.
    #[inline]
    pub fn equals(self, value: f64) -> bool {
        self.to::<c128>() == c128::new(value, 0.0)
    }

    /// Refuses a value that would overflow `dtype` or lose its imaginary part there.
    pub fn check_fits(self, dtype: DType) -> Result<Self> {
        let c128 { re, im } = self.to();
        let fits = match dtype.category() {
            Category::Bool => true,
            Category::Integer => im == 0.0 && self.fits_integer(dtype),
            Category::Float | Category::Complex => {
                let largest = match dtype.to_real() {
                    DType::F16 => crate::f16::MAX.to_f64(),
                    DType::BF16 => crate::bf16::MAX.to_f64(),
                    DType::F32 => f32::MAX.into(),
                    _ => f64::MAX,
                };
                let in_range = |part: f64| !part.is_finite() || part.abs() <= largest;
                in_range(re) && if dtype.is_complex() { in_range(im) } else { im == 0.0 }
            }
        };
        ensure!(fits, Argument, "the value {self} does not fit in {dtype}");
        Ok(self)
    }

    fn fits_integer(self, dtype: DType) -> bool {
        let bits = 8 * dtype.size() as u32;
        let max = (1i128 << if dtype.is_unsigned() { bits } else { bits - 1 }) - 1;
        let min = if dtype.is_unsigned() { 0 } else { -max - 1 };
        match self {
            Scalar::Bool(_) => true,
            // As in PyTorch, a negative integer wraps into an unsigned dtype.
            Scalar::Int(value) => (min.min(-max)..=max).contains(&value.into()),
            Scalar::UInt(value) => i128::from(value) <= max,
            _ => (min as f64..=max as f64).contains(&self.to()),
        }
    }
}

macro_rules! from_number {
    ($($variant:ident: $($number:ty)+;)+) => {$($(
        impl From<$number> for Scalar {
            #[inline]
            fn from(value: $number) -> Self {
                Scalar::$variant(value.into())
            }
        }
    )+)+};
}

from_number! {
    Bool: bool;
    Int: i8 i16 i32 i64 u8 u16 u32;
    UInt: u64;
    Float: f32 f64 crate::f16 crate::bf16;
    Complex: c128;
}

impl From<c64> for Scalar {
    #[inline]
    fn from(value: c64) -> Self {
        Scalar::Complex(c128::new(value.re.into(), value.im.into()))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scalar::Bool(value) => value.fmt(f),
            Scalar::Int(value) => value.fmt(f),
            Scalar::UInt(value) => value.fmt(f),
            Scalar::Float(value) => write!(f, "{value:?}"),
            Scalar::Complex(value) => write!(f, "{:?}{:+?}i", value.re, value.im),
        }
    }
}
