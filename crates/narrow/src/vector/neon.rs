//! Vectors of NEON, with and without its dot products.

use std::arch::aarch64::*;
use std::arch::asm;
use std::mem::transmute;

use super::{MOST_PIECES, Task, Vector, halves};

#[inline(never)]
pub unsafe fn plain<T: Task>(task: T) {
    unsafe { task.run::<Neon<false>>() }
}

#[target_feature(enable = "dotprod")]
pub unsafe fn with_dot_products<T: Task>(task: T) {
    unsafe { task.run::<Neon<true>>() }
}

#[derive(Clone, Copy)]
struct Neon<const DOT: bool>(uint8x16_t);

/// Calls an intrinsic on vectors, whatever type it gives them.
macro_rules! on {
    ($intrinsic:expr, $($vector:expr),+) => {{
        #[allow(clippy::missing_transmute_annotations, clippy::useless_transmute)]
        Neon(unsafe { transmute($intrinsic($(transmute($vector.0)),+)) })
    }};
}

/// Its intrinsic is not stable.
#[inline]
#[target_feature(enable = "dotprod")]
unsafe fn sdot(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    unsafe {
        asm!("sdot {0:v}.4s, {1:v}.16b, {2:v}.16b", inout(vreg) sums, in(vreg) a, in(vreg) b, options(pure, nomem, nostack));
    }
    sums
}

#[inline(always)]
unsafe fn add_products_of_bytes(sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    unsafe {
        let low = vmull_s8(vget_low_s8(a), vget_low_s8(b));
        let high = vmull_high_s8(a, b);
        vaddq_s32(sums, vpaddq_s32(vpaddlq_s16(low), vpaddlq_s16(high)))
    }
}

#[inline(always)]
unsafe fn widen_first_four(halves: uint8x16_t) -> uint8x16_t {
    let floats;
    unsafe { asm!("fcvtl {0:v}.4s, {1:v}.4h", out(vreg) floats, in(vreg) halves, options(pure, nomem, nostack)) };
    floats
}

impl<const DOT: bool> Vector for Neon<DOT> {
    const PIECES: usize = 1;
    const IS_ROOMY: bool = true;
    const FULL_BIAS: u8 = 128;

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        Self(unsafe { vld1q_u8(from) })
    }

    #[inline(always)]
    unsafe fn splat(lane: u32) -> Self {
        Self(unsafe { vreinterpretq_u8_u32(vdupq_n_u32(lane)) })
    }

    #[inline(always)]
    unsafe fn repeat(from: *const u8) -> Self {
        unsafe { Self::load(from) }
    }

    #[inline(always)]
    unsafe fn gather(from: &[*const u8; MOST_PIECES], offset: usize) -> Self {
        unsafe { Self::load(from[0].add(offset)) }
    }

    #[inline(always)]
    unsafe fn widen_f16(from: *const u8) -> Self {
        Self(unsafe { widen_first_four(vcombine_u8(vld1_u8(from), vdup_n_u8(0))) })
    }

    #[inline(always)]
    unsafe fn widen_bf16(from: *const u8) -> Self {
        Self(unsafe { vreinterpretq_u8_u32(vshll_n_u16::<16>(vreinterpret_u16_u8(vld1_u8(from)))) })
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        unsafe { vst1q_u8(to, self.0) }
    }

    #[inline(always)]
    unsafe fn store_f16(self, to: *mut u8) {
        let halves: uint8x8_t;
        unsafe {
            asm!("fcvtn {0:v}.4h, {1:v}.4s", out(vreg) halves, in(vreg) self.0, options(pure, nomem, nostack));
            vst1_u8(to, halves);
        }
    }

    #[inline(always)]
    unsafe fn store_bf16(self, to: *mut u8) {
        unsafe {
            let bits = vreinterpretq_u32_u8(self.0);
            let floats = vreinterpretq_f32_u8(self.0);
            let is_odd = vandq_u32(vshrq_n_u32::<16>(bits), vdupq_n_u32(1));
            let rounded = vaddq_u32(vaddq_u32(bits, vdupq_n_u32(0x7fff)), is_odd);
            let chosen = vbslq_u32(vceqq_f32(floats, floats), rounded, vorrq_u32(bits, vdupq_n_u32(1 << 22)));
            vst1_u8(to, vreinterpret_u8_u16(vshrn_n_u32::<16>(chosen)));
        }
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        on!(vandq_u8, self, other)
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        on!(vorrq_u8, self, other)
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        on!(veorq_u8, self, other)
    }

    #[inline(always)]
    fn shift_lanes_up(self, bits: u32) -> Self {
        let counts = unsafe { Self::splat(bits) };
        on!(vshlq_u32, self, counts)
    }

    #[inline(always)]
    fn shift_lanes_down(self, bits: u32) -> Self {
        self.shift_lanes_up(bits.wrapping_neg())
    }

    #[inline(always)]
    fn with_fifth_bits(self, bits: u64) -> Self {
        let own = self.pieces([1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128]);
        let bytes = Self(unsafe { vcombine_u8(vdup_n_u8(bits as u8), vdup_n_u8((bits >> 8) as u8)) });
        let is_set: Self = on!(vtstq_u8, bytes, own);
        self.or(is_set.and(self.bytes(16)))
    }

    #[inline(always)]
    fn shuffle(self, pattern: Self) -> Self {
        on!(vqtbl1q_u8, self, pattern)
    }

    #[inline(always)]
    unsafe fn gather_f16(from: &[*const u8; MOST_PIECES], offset: usize) -> Self {
        Self(unsafe { widen_first_four(vreinterpretq_u8_u16(vdupq_n_u16(halves(from, 1, offset) as u16))) })
    }

    #[inline(always)]
    fn to_floats(self) -> Self {
        on!(vcvtq_f32_s32, self)
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        on!(vaddq_f32, self, other)
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        on!(vmulq_f32, self, other)
    }

    #[inline(always)]
    fn add_product(self, a: Self, b: Self) -> Self {
        on!(vfmaq_f32, self, a, b)
    }

    #[inline(always)]
    fn add_small_products(self, unsigned: Self, signed: Self) -> Self {
        if DOT { on!(sdot, self, unsigned, signed) } else { on!(add_products_of_bytes, self, unsigned, signed) }
    }

    #[inline(always)]
    fn add_full_products(self, unsigned: Self, signed: Self) -> Self {
        self.add_small_products(unsigned.xor(self.bytes(0x80)), signed)
    }

    #[inline(always)]
    fn totals([a, b, c, d]: [Self; 4]) -> [f32; 4] {
        let (first, second): (Self, Self) = (on!(vpaddq_f32, a, b), on!(vpaddq_f32, c, d));
        let sums: Self = on!(vpaddq_f32, first, second);
        unsafe { transmute::<uint8x16_t, [f32; 4]>(sums.0) }
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> [Self; 2] {
        [on!(vzip1q_u32, self, other), on!(vzip2q_u32, self, other)]
    }
}
