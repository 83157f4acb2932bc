//! Element types.

use std::fmt;

use crate::{Result, error};

/// The type of a tensor's elements. The numbers are the C ABI's, which are libtorch's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// 8-bit unsigned integer.
    U8 = 0,
    /// 8-bit signed integer.
    I8 = 1,
    /// 16-bit signed integer.
    I16 = 2,
    /// 32-bit signed integer.
    I32 = 3,
    /// 64-bit signed integer.
    I64 = 4,
    /// IEEE half precision.
    F16 = 5,
    /// IEEE single precision.
    F32 = 6,
    /// IEEE double precision.
    F64 = 7,
    /// Two `f32`: the real part, then the imaginary one.
    C64 = 9,
    /// Two `f64`: the real part, then the imaginary one.
    C128 = 10,
    /// One byte; any nonzero value is true.
    Bool = 11,
    /// The upper half of an `f32`.
    BF16 = 15,
    /// 16-bit unsigned integer.
    U16 = 27,
    /// 32-bit unsigned integer.
    U32 = 28,
    /// 64-bit unsigned integer.
    U64 = 29,
}

/// A kind of number. Each can hold the values of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    /// True or false.
    Bool,
    /// Signed or unsigned integers.
    Integer,
    /// Real floating-point numbers.
    Float,
    /// Complex numbers.
    Complex,
}

use DType::*;

impl DType {
    /// Every dtype.
    pub const ALL: &[DType] = &[Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, BF16, F32, F64, C64, C128];

    /// The dtype with the C ABI's number `code`.
    pub fn from_code(code: i32) -> Result<DType> {
        let found = Self::ALL.iter().copied().find(|&dtype| dtype as i32 == code);
        found.ok_or_else(|| error!(DType, "no dtype has the number {code}"))
    }

    /// Bytes per element.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Bool | U8 | I8 => 1,
            U16 | I16 | F16 | BF16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 | C64 => 8,
            C128 => 16,
        }
    }

    /// The kind of number.
    #[inline]
    pub const fn category(self) -> Category {
        match self {
            Bool => Category::Bool,
            U8 | U16 | U32 | U64 | I8 | I16 | I32 | I64 => Category::Integer,
            F16 | BF16 | F32 | F64 => Category::Float,
            C64 | C128 => Category::Complex,
        }
    }

    /// Whether this is one of the eight integer dtypes. Bool is not.
    #[inline]
    pub fn is_integer(self) -> bool {
        self.category() == Category::Integer
    }

    /// Whether this is an unsigned integer dtype.
    #[inline]
    pub fn is_unsigned(self) -> bool {
        matches!(self, U8 | U16 | U32 | U64)
    }

    /// Whether this is a real floating-point dtype.
    #[inline]
    pub fn is_float(self) -> bool {
        self.category() == Category::Float
    }

    /// Whether this is f16 or bf16.
    #[inline]
    pub fn is_half(self) -> bool {
        matches!(self, F16 | BF16)
    }

    /// Whether this is a complex dtype.
    #[inline]
    pub fn is_complex(self) -> bool {
        self.category() == Category::Complex
    }

    /// Whether this is floating-point or complex, and so can have a gradient.
    #[inline]
    pub fn is_inexact(self) -> bool {
        self.category() >= Category::Float
    }

    /// The dtype of a real or imaginary part; a real dtype is its own.
    #[inline]
    pub const fn to_real(self) -> DType {
        match self {
            C64 => F32,
            C128 => F64,
            real => real,
        }
    }

    /// The complex dtype whose parts have this dtype.
    pub fn to_complex(self) -> Result<DType> {
        match self {
            F32 | C64 => Ok(C64),
            F64 | C128 => Ok(C128),
            other => Err(error!(DType, "no complex dtype has {other} parts")),
        }
    }

    /// The dtype that arithmetic is done in: f32 for the half types, otherwise this one.
    #[inline]
    pub fn widened(self) -> DType {
        if self.is_half() { F32 } else { self }
    }

    /// The dtype of a result that need not be whole: f32 for bool and integers, otherwise this one.
    #[inline]
    pub fn to_inexact(self) -> DType {
        if self.is_inexact() { self } else { F32 }
    }

    /// The short name used in messages, such as `f32`.
    pub const fn name(self) -> &'static str {
        match self {
            Bool => "bool",
            U8 => "u8",
            U16 => "u16",
            U32 => "u32",
            U64 => "u64",
            I8 => "i8",
            I16 => "i16",
            I32 => "i32",
            I64 => "i64",
            F16 => "f16",
            BF16 => "bf16",
            F32 => "f32",
            F64 => "f64",
            C64 => "c64",
            C128 => "c128",
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
