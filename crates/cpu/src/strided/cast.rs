//! Converting contiguous elements from one dtype to another.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use tenon_core::{Bool, DType, Element, Result, f16, with_dtype};

use super::{BLOCK_BYTES, Block, binary16};
use crate::vectorized;

/// Converts `len` elements. The two runs must be valid for their dtypes and must not overlap.
pub type CastLoop = unsafe fn(to: *mut u8, from: *const u8, len: usize);

macro_rules! cast_loop {
    (|$to:ident: $To:ty, $from:ident: $From:ty| $body:expr) => {
        (|to, from, len| {
            // SAFETY: the contract of `CastLoop`.
            let $to = unsafe { from_raw_parts_mut(to.cast::<$To>(), len) };
            // SAFETY: as above.
            let $from = unsafe { from_raw_parts(from.cast::<$From>(), len) };
            $body
        }) as CastLoop
    };
}

/// The common pairs are compiled for each instruction set. A half type meets every other type by way of f32.
pub fn cast_loop(from: DType, to: DType) -> CastLoop {
    use DType::{BF16, F16, F32, F64, I32, I64, U8};
    let found: Result<CastLoop> = match (from, to) {
        (F16, F32) => Ok(cast_loop!(|to: f32, from: f16| vectorized!(|isa| binary16::widen(to, from, isa)))),
        (F32, F16) => Ok(cast_loop!(|to: f16, from: f32| vectorized!(|isa| binary16::narrow(to, from, isa)))),
        (BF16, F32) => Ok(cast_loop!(|to: u32, from: u16| vectorized!(map(to, from, |bits| u32::from(bits) << 16)))),
        (F32, BF16) => {
            Ok(cast_loop!(|to: u16, from: f32| vectorized!(map(to, from, |x| (round_to_bf16(x) >> 16) as u16))))
        }
        (F32, _) if to.is_integer() => {
            with_dtype!(to, To in integers => Ok(cast_loop!(|to: To, from: f32| truncate(to, from))))
        }
        (F32, F64 | DType::Bool) => with_dtype!(to, To in f64 | bool => Ok(wide::<f32, To>())),
        (F64 | I32 | I64 | U8 | DType::Bool, F32) => {
            with_dtype!(from, From in f64 | i32 | i64 | u8 | bool => Ok(wide::<From, f32>()))
        }
        (I32 | U8 | DType::Bool, I64) => with_dtype!(from, From in i32 | u8 | bool => Ok(wide::<From, i64>())),
        (F64 | I64, DType::Bool) => with_dtype!(from, From in f64 | i64 => Ok(wide::<From, Bool>())),
        (I64 | DType::Bool, F64) => with_dtype!(from, From in i64 | bool => Ok(wide::<From, f64>())),
        (F16 | BF16, _) => {
            with_dtype!(from, From in halves => with_dtype!(to, To in all => Ok(by_way_of_f32::<From, To>())))
        }
        (_, F16 | BF16) => {
            with_dtype!(from, From in all => with_dtype!(to, To in halves => Ok(by_way_of_f32::<From, To>())))
        }
        _ => with_dtype!(from, From in floats | integers | bool | complexes => {
            with_dtype!(to, To in floats | integers | bool | complexes => Ok(cast_loop!(|to: To, from: From| map(to, from, From::cast))))
        }),
    };
    found.expect("every pair of dtypes has a loop")
}

fn wide<From: Element, To: Element>() -> CastLoop {
    cast_loop!(|to: To, from: From| vectorized!(map(to, from, From::cast)))
}

fn by_way_of_f32<From: Element, To: Element>() -> CastLoop {
    #[inline(never)]
    unsafe fn run(to: *mut u8, to_dtype: DType, from: *const u8, from_dtype: DType, len: usize) {
        const STEP: usize = BLOCK_BYTES / size_of::<f32>();
        let widen = cast_loop(from_dtype, DType::F32);
        let narrow = cast_loop(DType::F32, to_dtype);
        let mut block = Block::EMPTY;
        for start in (0..len).step_by(STEP) {
            // SAFETY: the contract of `CastLoop`, and a step fits the block.
            unsafe {
                widen(block.data(), from.add(start * from_dtype.size()), STEP.min(len - start));
                narrow(to.add(start * to_dtype.size()), block.data(), STEP.min(len - start));
            }
        }
    }
    // SAFETY: the contract of `CastLoop`.
    |to, from, len| unsafe { run(to, To::DTYPE, from, From::DTYPE, len) }
}

/// Only the conversion to i32 has a vector instruction everywhere, and that is for runs without a larger value.
fn truncate<To: Element>(to: &mut [To], from: &[f32]) {
    for (to, from) in to.chunks_mut(1024).zip(from.chunks(1024)) {
        let largest = vectorized!(from.iter().fold(0, |largest, value| value.abs().to_bits().max(largest)));
        if largest < (i32::MAX as f32).to_bits() {
            // SAFETY: every value is a number within the range of i32.
            vectorized!(map(to, from, |value| unsafe { value.to_int_unchecked::<i32>() }.cast()));
        } else {
            map(to, from, f32::cast);
        }
    }
}

#[inline(always)]
fn map<From: Copy, To>(to: &mut [To], from: &[From], convert: impl Fn(From) -> To) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = convert(from);
    }
}

/// The upper half of the result is the nearest bf16.
#[inline(always)]
pub(crate) fn round_to_bf16(value: f32) -> u32 {
    let bits = value.to_bits();
    let nearest_even = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    if value.is_nan() { bits | 0x40_0000 } else { nearest_even }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agrees_with_the_element_cast<From: Element, To: Element>(values: &[f64]) {
        let from: Vec<From> = values.iter().map(|value| value.cast()).collect();
        let mut to = vec![To::default(); from.len()];
        // SAFETY: both vectors hold that many elements.
        unsafe { cast_loop(From::DTYPE, To::DTYPE)(to.as_mut_ptr().cast(), from.as_ptr().cast(), from.len()) };
        let expected: Vec<To> = from.iter().map(|value| value.cast()).collect();
        assert_eq!(format!("{to:?}"), format!("{expected:?}"), "{} to {}", From::DTYPE, To::DTYPE);
    }

    #[test]
    fn every_loop_agrees_with_the_element_cast() {
        let values = [0.0, -0.0, 0.1, -1.9, 255.5, -300.0, 2049.0, 7e4, -2e9, 6e-8, 3e9, 1e19, f64::INFINITY, f64::NAN];
        tenon_core::for_each_element!(From in all => tenon_core::for_each_element!(To in all => {
            agrees_with_the_element_cast::<From, To>(&values[..10]);
            agrees_with_the_element_cast::<From, To>(&values);
        }));
    }

    #[test]
    fn bf16_rounding_agrees_with_the_half_crate() {
        for high in 0..=u32::from(u16::MAX) {
            for low in [0, 1, 0x7fff, 0x8000, 0x8001, 0xffff] {
                let value = f32::from_bits(high << 16 | low);
                assert_eq!((round_to_bf16(value) >> 16) as u16, tenon_core::bf16::from_f32(value).to_bits());
            }
        }
    }
}
