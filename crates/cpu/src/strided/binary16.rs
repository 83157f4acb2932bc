//! Converting between f16 and f32. The `half` crate makes a call for each vector, so F16C leaves it only the tail.

use half::slice::HalfFloatSliceExt;
use tenon_core::f16;

pub(super) fn widen(to: &mut [f32], from: &[f16]) {
    let done = vectors::widen(to, from);
    from[done..].convert_to_f32_slice(&mut to[done..]);
}

pub(super) fn narrow(to: &mut [f16], from: &[f32]) {
    let done = vectors::narrow(to, from);
    to[done..].convert_from_f32_slice(&from[done..]);
}

/// Each function converts the whole vectors, and tells how many elements that was.
#[cfg(target_arch = "x86_64")]
mod vectors {
    use std::arch::x86_64::*;

    use super::f16;
    use crate::isa::Isa;

    #[inline(always)]
    fn each<To, From>(to: &mut [To], from: &[From], convert: impl Fn(*mut To, *const From)) -> usize {
        crate::vectorized!(|isa| {
            let done = if isa >= Isa::Avx2 { from.len() / 8 * 8 } else { 0 };
            for (to, from) in to[..done].chunks_exact_mut(8).zip(from.chunks_exact(8)) {
                convert(to.as_mut_ptr(), from.as_ptr());
            }
            done
        })
    }

    pub fn widen(to: &mut [f32], from: &[f16]) -> usize {
        // SAFETY: `each` gives eight elements, and only if the processor has F16C.
        each(
            to,
            from,
            #[inline(always)]
            |to, from| unsafe { _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128(from.cast()))) },
        )
    }

    pub fn narrow(to: &mut [f16], from: &[f32]) -> usize {
        // SAFETY: as above.
        each(
            to,
            from,
            #[inline(always)]
            |to, from| unsafe {
                _mm_storeu_si128(to.cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_loadu_ps(from)));
            },
        )
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod vectors {
    pub use none as widen;
    pub use none as narrow;

    pub fn none<To, From>(_: &mut [To], _: &[From]) -> usize {
        0
    }
}
