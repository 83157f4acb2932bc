//! Converting contiguous elements from one dtype to another.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use half::slice::HalfFloatSliceExt;
use tenon_core::{Bool, DType, Element, Result, bf16, f16, with_dtype};

use crate::vectorized;

/// Converts `len` elements. The two runs must be valid for their dtypes and must not overlap.
pub(crate) type CastLoop = unsafe fn(to: *mut u8, from: *const u8, len: usize);

macro_rules! cast_loop {
    (|$to:ident: $To:ty, $from:ident: $From:ty| $body:expr) => {
        (|to, from, len| {
            // SAFETY: the contract of `CastLoop`.
            let ($to, $from) =
                unsafe { (from_raw_parts_mut(to.cast::<$To>(), len), from_raw_parts(from.cast::<$From>(), len)) };
            $body
        }) as CastLoop
    };
}

pub(crate) fn cast_loop(from: DType, to: DType) -> CastLoop {
    match (from, to) {
        (DType::F16, DType::F32) => cast_loop!(|to: f32, from: f16| from.convert_to_f32_slice(to)),
        (DType::F32, DType::F16) => cast_loop!(|to: f16, from: f32| to.convert_from_f32_slice(from)),
        (DType::BF16, DType::F32) => {
            cast_loop!(|to: u32, from: u16| vectorized!(map(to, from, |bits| u32::from(bits) << 16)))
        }
        (DType::F32, DType::BF16) => cast_loop!(|to: bf16, from: f32| vectorized!(map(to, from, round_to_bf16))),
        (DType::Bool, DType::F32) => cast_loop!(|to: f32, from: Bool| vectorized!(map(to, from, Bool::cast))),
        _ => {
            let found: Result<CastLoop> =
                with_dtype!(from, From in all => with_dtype!(to, To in all => Ok(plain::<From, To>())));
            found.expect("`all` has every dtype")
        }
    }
}

fn plain<From: Element, To: Element>() -> CastLoop {
    cast_loop!(|to: To, from: From| map(to, from, From::cast))
}

#[inline(always)]
fn map<From: Copy, To>(to: &mut [To], from: &[From], convert: impl Fn(From) -> To) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = convert(from);
    }
}

/// `bf16::from_f32` without its branches.
#[inline(always)]
fn round_to_bf16(value: f32) -> bf16 {
    let bits = value.to_bits();
    let nearest_even = bits.wrapping_add(0x7fff + (bits >> 16 & 1));
    bf16::from_bits((if value.is_nan() { bits | 0x40_0000 } else { nearest_even } >> 16) as u16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bf16_rounding_agrees_with_the_half_crate() {
        for high in 0..=u32::from(u16::MAX) {
            for low in [0, 1, 0x7fff, 0x8000, 0x8001, 0xffff] {
                let value = f32::from_bits(high << 16 | low);
                assert_eq!(round_to_bf16(value).to_bits(), bf16::from_f32(value).to_bits());
            }
        }
    }
}
