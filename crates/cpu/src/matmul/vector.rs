//! The registers that the kernels work in.
//!
//! They are named outright because LLVM, left to vectorize a tile itself, splits some rows into scalars and spills.

use super::Number;
use crate::isa::Isa;

/// Elements side by side, with nothing else.
///
/// # Safety
/// A method may be called only if the processor has the register.
pub(crate) trait Vector<T>: Copy {
    const LANES: usize = size_of::<Self>() / size_of::<T>();

    unsafe fn splat(value: T) -> Self;

    /// `self + a * b`.
    unsafe fn add_product(self, a: Self, b: Self) -> Self;

    unsafe fn plus(self, other: Self) -> Self;

    /// There must also be [`Vector::LANES`] elements at `data`.
    #[inline(always)]
    unsafe fn load(data: *const T) -> Self {
        // SAFETY: the caller's promise.
        unsafe { data.cast::<Self>().read_unaligned() }
    }

    /// Reads `count` elements, which is at most [`Vector::LANES`], and touches nothing after them.
    #[inline(always)]
    unsafe fn load_part(data: *const T, count: usize) -> Self {
        // SAFETY: zero bits are a number, and the rest is the caller's promise.
        unsafe {
            let mut vector = std::mem::zeroed::<Self>();
            let lanes = (&raw mut vector).cast::<T>();
            (0..Self::LANES).filter(|&lane| lane < count).for_each(|lane| lanes.add(lane).write(data.add(lane).read()));
            vector
        }
    }

    /// Writes as [`Vector::load_part`] reads.
    #[inline(always)]
    unsafe fn store_part(self, data: *mut T, count: usize) {
        // SAFETY: the caller's promise.
        unsafe { data.copy_from_nonoverlapping((&raw const self).cast(), count) };
    }
}

impl<T: Number, const LANES: usize> Vector<T> for [T; LANES] {
    #[inline(always)]
    unsafe fn splat(value: T) -> Self {
        [value; LANES]
    }

    #[inline(always)]
    unsafe fn add_product(mut self, a: Self, b: Self) -> Self {
        for lane in 0..LANES {
            self[lane] = self[lane].add_product(a[lane], b[lane], Isa::Scalar);
        }
        self
    }

    #[inline(always)]
    unsafe fn plus(mut self, other: Self) -> Self {
        for lane in 0..LANES {
            self[lane] = self[lane].plus(other[lane]);
        }
        self
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! vectors {
    (@parts $T:ty, []) => {};
    (@parts $T:ty, [$load:ident, $store:ident]) => {
        #[inline(always)]
        unsafe fn load_part(data: *const $T, count: usize) -> Self {
            // SAFETY: the caller's promise, and registers of one size differ only in name.
            unsafe { std::mem::transmute_copy(&$load(data.cast(), count * size_of::<$T>() / 4)) }
        }

        #[inline(always)]
        unsafe fn store_part(self, data: *mut $T, count: usize) {
            // SAFETY: as above.
            unsafe { $store(data.cast(), count * size_of::<$T>() / 4, std::mem::transmute_copy(&self)) }
        }
    };
    ($parts:tt $($V:ident of $T:ty: $splat:ident, $plus:ident, |$sum:ident, $a:ident, $b:ident| $add_product:expr;)+) => {$(
        impl super::Vector<$T> for $V {
            #[inline(always)]
            unsafe fn splat(value: $T) -> Self {
                // SAFETY: the processor has the register.
                unsafe { $splat(value) }
            }

            #[inline(always)]
            unsafe fn add_product(self, $a: Self, $b: Self) -> Self {
                let $sum = self;
                // SAFETY: the processor has the register.
                unsafe { $add_product }
            }

            #[inline(always)]
            unsafe fn plus(self, other: Self) -> Self {
                // SAFETY: the processor has the register.
                unsafe { $plus(self, other) }
            }

            vectors!(@parts $T, $parts);
        }
    )+};
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    #[inline(always)]
    unsafe fn first_of_8(words: usize) -> __m256i {
        // SAFETY: the processor has the register.
        unsafe { _mm256_cmpgt_epi32(_mm256_set1_epi32(words as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)) }
    }

    #[inline(always)]
    unsafe fn load_256(data: *const f32, words: usize) -> __m256 {
        // SAFETY: the contract of `load_part`.
        unsafe { _mm256_maskload_ps(data, first_of_8(words)) }
    }

    #[inline(always)]
    unsafe fn store_256(data: *mut f32, words: usize, vector: __m256) {
        // SAFETY: the contract of `store_part`. AMD's processors are slow to store under a mask.
        unsafe {
            if words == 8 {
                return _mm256_storeu_ps(data, vector);
            }
            let mut rest = _mm256_castps256_ps128(vector);
            let mut place = data;
            if words & 4 != 0 {
                _mm_storeu_ps(place, rest);
                (rest, place) = (_mm256_extractf128_ps::<1>(vector), place.add(4));
            }
            if words & 2 != 0 {
                _mm_storeu_si64(place.cast(), _mm_castps_si128(rest));
                (rest, place) = (_mm_movehl_ps(rest, rest), place.add(2));
            }
            if words & 1 != 0 {
                _mm_store_ss(place, rest);
            }
        }
    }

    #[inline(always)]
    unsafe fn load_512(data: *const f32, words: usize) -> __m512 {
        // SAFETY: the contract of `load_part`.
        unsafe { _mm512_maskz_loadu_ps(((1u32 << words) - 1) as u16, data) }
    }

    #[inline(always)]
    unsafe fn store_512(data: *mut f32, words: usize, vector: __m512) {
        // SAFETY: the contract of `store_part`.
        unsafe { _mm512_mask_storeu_ps(data, ((1u32 << words) - 1) as u16, vector) }
    }

    vectors! {
        [load_256, store_256]
        __m256 of f32: _mm256_set1_ps, _mm256_add_ps, |sum, a, b| _mm256_fmadd_ps(a, b, sum);
        __m256d of f64: _mm256_set1_pd, _mm256_add_pd, |sum, a, b| _mm256_fmadd_pd(a, b, sum);
        __m256i of i32: _mm256_set1_epi32, _mm256_add_epi32, |sum, a, b| _mm256_add_epi32(sum, _mm256_mullo_epi32(a, b));
    }

    vectors! {
        [load_512, store_512]
        __m512 of f32: _mm512_set1_ps, _mm512_add_ps, |sum, a, b| _mm512_fmadd_ps(a, b, sum);
        __m512d of f64: _mm512_set1_pd, _mm512_add_pd, |sum, a, b| _mm512_fmadd_pd(a, b, sum);
        __m512i of i32: _mm512_set1_epi32, _mm512_add_epi32, |sum, a, b| _mm512_add_epi32(sum, _mm512_mullo_epi32(a, b));
        __m512i of i64: _mm512_set1_epi64, _mm512_add_epi64, |sum, a, b| _mm512_add_epi64(sum, _mm512_mullo_epi64(a, b));
    }
}

#[cfg(target_arch = "aarch64")]
mod neon {
    use std::arch::aarch64::*;

    vectors! {
        []
        float32x4_t of f32: vdupq_n_f32, vaddq_f32, |sum, a, b| vfmaq_f32(sum, a, b);
        float64x2_t of f64: vdupq_n_f64, vaddq_f64, |sum, a, b| vfmaq_f64(sum, a, b);
        int32x4_t of i32: vdupq_n_s32, vaddq_s32, |sum, a, b| vmlaq_s32(sum, a, b);
    }
}
