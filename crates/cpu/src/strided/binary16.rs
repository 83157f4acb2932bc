//! Converting between f16 and f32. The `half` crate makes a call for each vector, so F16C leaves it only the tail.
//!
//! These are for use within `vectorized!`, whose `isa` they take.

use half::slice::HalfFloatSliceExt;
use tenon_core::f16;

use crate::isa::Isa;

#[inline(always)]
pub(crate) fn widen(to: &mut [f32], from: &[f16], isa: Isa) {
    let done = vectors::widen(to, from, isa);
    if done < from.len() {
        from[done..].convert_to_f32_slice(&mut to[done..]);
    }
}

#[inline(always)]
pub(crate) fn narrow(to: &mut [f16], from: &[f32], isa: Isa) {
    let done = vectors::narrow(to, from, isa);
    if done < from.len() {
        to[done..].convert_from_f32_slice(&from[done..]);
    }
}

/// Each function converts the whole vectors, and tells how many elements that was.
#[cfg(target_arch = "x86_64")]
mod vectors {
    use std::arch::x86_64::*;

    use super::{Isa, f16};

    /// Runs `$wide` on each 16 elements with AVX-512, or `$narrow` on each 8 with F16C.
    macro_rules! each {
        ($isa:ident, |$to:ident, $from:ident| $wide:expr, $narrow:expr) => {{
            let lanes = if $isa == Isa::Avx512 { 16 } else { 8 };
            let done = if $isa >= Isa::Avx2 { $from.len() / lanes * lanes } else { 0 };
            for (to, from) in $to[..done].chunks_exact_mut(lanes).zip($from.chunks_exact(lanes)) {
                let ($to, $from) = (to.as_mut_ptr(), from.as_ptr());
                // SAFETY: each gets as many elements as it converts, on a processor that has its instructions.
                unsafe { if $isa == Isa::Avx512 { $wide } else { $narrow } }
            }
            done
        }};
    }

    #[inline(always)]
    pub fn widen(to: &mut [f32], from: &[f16], isa: Isa) -> usize {
        each!(
            isa,
            |to, from| _mm512_storeu_ps(to, _mm512_cvtph_ps(_mm256_loadu_si256(from.cast()))),
            _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128(from.cast())))
        )
    }

    #[inline(always)]
    pub fn narrow(to: &mut [f16], from: &[f32], isa: Isa) -> usize {
        each!(
            isa,
            |to, from| _mm256_storeu_si256(
                to.cast(),
                _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm512_loadu_ps(from))
            ),
            _mm_storeu_si128(to.cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm256_loadu_ps(from)))
        )
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod vectors {
    pub use none as widen;
    pub use none as narrow;

    #[inline(always)]
    pub fn none<To, From>(_: &mut [To], _: &[From], _: super::Isa) -> usize {
        0
    }
}
