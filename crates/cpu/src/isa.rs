//! The run-time choice of instruction set.

use std::ffi::CStr;

use once_cell::sync::Lazy;

/// The instruction sets that kernels are compiled for, narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isa {
    /// Only what the target guarantees.
    Scalar,
    Neon,
    /// With FMA and F16C.
    Avx2,
    /// F, BW, DQ and VL.
    Avx512,
}

static CHOSEN: Lazy<Isa> = Lazy::new(|| {
    let supported = Isa::supported();
    let asked = std::env::var("TENON_ISA").unwrap_or_default();
    let lowered = supported.iter().find(|isa| isa.name().to_bytes().eq_ignore_ascii_case(asked.as_bytes()));
    *lowered.or(supported.last()).expect("scalar code always runs")
});

impl Isa {
    /// The widest set that the processor has, unless `TENON_ISA` names a narrower one.
    #[inline]
    pub fn chosen() -> Isa {
        *CHOSEN
    }

    pub fn name(self) -> &'static CStr {
        match self {
            Isa::Scalar => c"scalar",
            Isa::Neon => c"neon",
            Isa::Avx2 => c"avx2",
            Isa::Avx512 => c"avx512",
        }
    }

    fn supported() -> &'static [Isa] {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("fma") && has!("f16c") {
                let wide = has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
                return if wide { &[Isa::Scalar, Isa::Avx2, Isa::Avx512] } else { &[Isa::Scalar, Isa::Avx2] };
            }
        }
        if cfg!(target_arch = "aarch64") { &[Isa::Scalar, Isa::Neon] } else { &[Isa::Scalar] }
    }
}

/// Asks for the cache line at `address`, which need not be valid, to be brought near.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing, so any address will do.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    let _ = address;
}

/// How many bytes ahead a loop asks for what it streams. The processor's own guesses stop at the end of each page.
pub const AHEAD: usize = 2048;

/// Asks for `bytes` from `address` on in the first-level cache, for a loop that will reach them in a moment.
#[inline(always)]
pub fn prefetch_run<T>(address: *const T, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..bytes.div_ceil(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: as for `prefetch`.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.wrapping_byte_add(64 * line).cast()) };
    }
    let _ = (address, bytes);
}

/// Compiles an expression once per instruction set, and runs the chosen one.
///
/// Only code that is inlined into the expression gains, so mark what it calls `#[inline(always)]`. With
/// `vectorized!(|isa| ...)`, `isa` is a constant in each copy.
#[macro_export]
macro_rules! vectorized {
    (|$isa:pat_param| $body:expr) => {
        $crate::isa::with_chosen(
            #[inline(always)]
            |$isa| $body,
        )
    };
    ($body:expr) => {
        $crate::vectorized!(|_| $body)
    };
}

#[doc(hidden)]
#[inline(always)]
pub fn with_chosen<R>(body: impl FnOnce(Isa) -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma,f16c")]
        fn avx2<R>(body: impl FnOnce(Isa) -> R) -> R {
            body(Isa::Avx2)
        }
        #[target_feature(enable = "avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl")]
        fn avx512<R>(body: impl FnOnce(Isa) -> R) -> R {
            body(Isa::Avx512)
        }
        match Isa::chosen() {
            // SAFETY: a set is chosen only if the processor has all of its features.
            Isa::Avx512 => unsafe { avx512(body) },
            // SAFETY: as above.
            Isa::Avx2 => unsafe { avx2(body) },
            Isa::Scalar | Isa::Neon => body(Isa::Scalar),
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    body(Isa::chosen())
}
