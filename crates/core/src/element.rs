//! The Rust type behind each dtype, and conversion between them.

pub use half::{bf16, f16};

use crate::{DType, Scalar};

/// A complex number with `f32` parts.
#[allow(non_camel_case_types)]
pub type c64 = num_complex::Complex<f32>;
/// A complex number with `f64` parts.
#[allow(non_camel_case_types)]
pub type c128 = num_complex::Complex<f64>;

/// An element of a bool tensor. Unlike Rust's `bool` it may hold any byte, since a host may write one.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Bool(u8);

impl Bool {
    /// Whether the byte is nonzero.
    #[inline(always)]
    pub fn get(self) -> bool {
        self.0 != 0
    }
}

impl From<bool> for Bool {
    #[inline(always)]
    fn from(value: bool) -> Self {
        Bool(value.into())
    }
}

impl From<Bool> for Scalar {
    #[inline(always)]
    fn from(value: Bool) -> Self {
        Scalar::Bool(value.get())
    }
}

impl PartialEq for Bool {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl PartialOrd for Bool {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        self.get().partial_cmp(&other.get())
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that is laid out as one element of a dtype. Every bit pattern is a valid value, and the
/// default is zero.
pub trait Element:
    Copy + Default + PartialEq + Into<Scalar> + Send + Sync + std::fmt::Debug + sealed::Sealed + 'static
{
    /// The dtype of a tensor of these.
    const DTYPE: DType;

    /// Converts as PyTorch does: integers wrap, floats truncate toward zero, imaginary parts are dropped.
    fn from_scalar(value: Scalar) -> Self;

    /// Converts to another element type. The [`Scalar`] in between is optimized away.
    #[inline(always)]
    fn cast<T: Element>(self) -> T {
        T::from_scalar(self.into())
    }
}

macro_rules! elements {
    ($($($element:ty = $dtype:ident),+ : |$value:ident| $convert:expr;)+) => {$($(
        impl sealed::Sealed for $element {}

        impl Element for $element {
            const DTYPE: DType = DType::$dtype;

            #[inline(always)]
            fn from_scalar($value: Scalar) -> Self {
                $convert
            }
        }
    )+)+};
}

elements! {
    Bool = Bool: |value| (value.to::<c128>() != c128::ZERO).into();
    u8 = U8, u16 = U16, u32 = U32, u64 = U64, i8 = I8, i16 = I16, i32 = I32, i64 = I64: |value| match value {
        Scalar::Bool(value) => value as Self,
        Scalar::Int(value) => value as Self,
        Scalar::UInt(value) => value as Self,
        Scalar::Float(re) | Scalar::Complex(c128 { re, .. }) if Self::DTYPE == DType::U64 && re > 0.0 => re as Self,
        // Through i64, so that a value out of range wraps where Rust's own cast would saturate.
        Scalar::Float(re) | Scalar::Complex(c128 { re, .. }) => re as i64 as Self,
    };
    f32 = F32, f64 = F64: |value| match value {
        Scalar::Bool(value) => u8::from(value).into(),
        Scalar::Int(value) => value as Self,
        Scalar::UInt(value) => value as Self,
        Scalar::Float(re) | Scalar::Complex(c128 { re, .. }) => re as Self,
    };
    f16 = F16, bf16 = BF16: |value| Self::from_f32(value.to());
    c64 = C64, c128 = C128: |value| match value {
        Scalar::Complex(value) => Self::new(value.re as _, value.im as _),
        real => Self::new(real.to(), 0.0),
    };
}

/// Evaluates an expression with a type name bound to a dtype's [`Element`].
///
/// `with_dtype!(dtype, T in floats | integers => run::<T>())` is an `Err` of kind `DType` for a dtype outside
/// those sets, so the expression must be a `Result`. The sets are `bool`, `signed`, `unsigned`, `integers`,
/// `halves`, `floats` (f32 and f64), `complexes`, `all`, and any single element type.
#[macro_export]
macro_rules! with_dtype {
    ($dtype:expr, $T:ident in $($set:ident)|+ => $body:expr) => {'found: {
        let dtype: $crate::DType = $dtype;
        $($crate::for_each_element!($T in $set => if dtype == <$T as $crate::Element>::DTYPE {
            break 'found $body;
        });)+
        Err($crate::error!(DType, "{dtype} is not supported"))
    }};
}

/// Repeats a statement for each element type of a set. See [`with_dtype!`] for the sets.
#[macro_export]
macro_rules! for_each_element {
    ($T:ident in [$($element:ty),+] => $body:expr) => {$({
        type $T = $element;
        $body;
    })+};
    ($T:ident in bool => $body:expr) => { $crate::for_each_element!($T in [$crate::Bool] => $body) };
    ($T:ident in signed => $body:expr) => { $crate::for_each_element!($T in [i64, i32, i16, i8] => $body) };
    ($T:ident in unsigned => $body:expr) => { $crate::for_each_element!($T in [u8, u16, u32, u64] => $body) };
    ($T:ident in integers => $body:expr) => {
        $crate::for_each_element!($T in [i64, i32, i16, i8, u8, u16, u32, u64] => $body)
    };
    ($T:ident in halves => $body:expr) => { $crate::for_each_element!($T in [$crate::f16, $crate::bf16] => $body) };
    ($T:ident in floats => $body:expr) => { $crate::for_each_element!($T in [f32, f64] => $body) };
    ($T:ident in complexes => $body:expr) => { $crate::for_each_element!($T in [$crate::c64, $crate::c128] => $body) };
    ($T:ident in all => $body:expr) => {
        $crate::for_each_element!($T in [
            f32, f64, i64, i32, i16, i8, u8, u16, u32, u64,
            $crate::Bool, $crate::f16, $crate::bf16, $crate::c64, $crate::c128
        ] => $body)
    };
    ($T:ident in $element:ident => $body:expr) => { $crate::for_each_element!($T in [$element] => $body) };
}

/// Like [`with_dtype!`] for code that only moves elements: binds one type per element width.
#[macro_export]
macro_rules! with_width {
    ($dtype:expr, $T:ident => $body:expr) => {
        match $crate::DType::size($dtype) {
            1 => {
                type $T = u8;
                $body
            }
            2 => {
                type $T = u16;
                $body
            }
            4 => {
                type $T = u32;
                $body
            }
            // Complex types, because a c64 is aligned only to 4 bytes and a c128 to 8.
            8 => {
                type $T = $crate::c64;
                $body
            }
            _ => {
                type $T = $crate::c128;
                $body
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_never_pass_through_a_float() {
        assert_eq!((i64::MAX - 1).cast::<u64>(), i64::MAX as u64 - 1);
        assert_eq!(u64::MAX.cast::<i64>(), -1);
    }

    #[test]
    fn floats_truncate_and_wrap() {
        assert_eq!((-1.9f32).cast::<u8>(), 255);
        assert_eq!(1e19f64.cast::<u64>(), 10_000_000_000_000_000_000);
    }

    #[test]
    fn any_nonzero_value_is_true() {
        assert_eq!(Bool(2).cast::<i32>(), 1);
        assert!(f32::NAN.cast::<Bool>().get() && c64::new(0.0, 1.0).cast::<Bool>().get());
    }
}
