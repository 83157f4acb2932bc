//! The step between the spectrum of a real signal and that of its pairs, in which each bin mixes with its mirror image.

use num_complex::Complex;
use tenon_cpu::isa::Isa;

use crate::Real;

/// Takes the step in either direction, from the second bin on. `isa` is the set that is running.
#[inline(always)]
pub fn recombine<T: Real>(from: &[Complex<T>], to: &mut [Complex<T>], twiddles: &[Complex<T>], scale: T, isa: Isa) {
    let (len, half) = (from.len(), from.len() / 2);
    let (to, twiddles) = (&mut to[..len], &twiddles[..half]);
    if len % 2 == 1 {
        to[half] = from[half].conj().scale(scale + scale);
    }
    let done = match isa {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: these sets have AVX2, and the lengths fit.
        Isa::Avx2 | Isa::Avx512 => unsafe { avx::recombine(from, to, twiddles, scale) },
        _ => 0,
    };
    for k in done..half {
        let bin = from[k];
        let mirrored = from[len - 1 - k].conj();
        let even = bin + mirrored;
        let odd = (bin - mirrored) * twiddles[k];
        (to[k], to[len - 1 - k]) = ((even + odd).scale(scale), (even - odd).conj().scale(scale));
    }
}

/// The same arithmetic in vectors, which the compiler would fill with gathers.
#[cfg(target_arch = "x86_64")]
mod avx {
    use std::arch::x86_64::*;

    use num_complex::Complex;

    use crate::Real;

    macro_rules! of {
        ($value:expr, $x:ident => $shuffle:expr) => {{
            let $x = $value;
            $shuffle
        }};
    }

    macro_rules! whole_vectors {
        ($from:ident, $to:ident, $twiddles:ident, $load:ident $store:ident $add:ident $sub:ident $mul:ident $addsub:ident,
         $scale:expr, $signs:expr, |$x:ident| $reversed:expr, $swapped:expr, $real:expr, $imaginary:expr) => {{
            let (lanes, scale, signs) = (16 / size_of::<T>(), $scale, $signs);
            let done = $twiddles.len() / lanes * lanes;
            for k in (0..done).step_by(lanes) {
                let mirror = $from.len() - lanes - k;
                let (bin, twiddle) = ($load($from.as_ptr().add(k).cast()), $load($twiddles.as_ptr().add(k).cast()));
                let mirrored = $mul(of!($load($from.as_ptr().add(mirror).cast()), $x => $reversed), signs);
                let (even, gap) = ($add(bin, mirrored), $sub(bin, mirrored));
                let odd = $addsub($mul(gap, of!(twiddle, $x => $real)), $mul(of!(gap, $x => $swapped), of!(twiddle, $x => $imaginary)));
                $store($to.as_mut_ptr().add(k).cast(), $mul($add(even, odd), scale));
                $store($to.as_mut_ptr().add(mirror).cast(), of!($mul($sub(even, odd), $mul(scale, signs)), $x => $reversed));
            }
            done
        }};
    }

    /// Does the bins that fill whole vectors, and tells how many that was at each end.
    ///
    /// # Safety
    /// The processor has AVX2. `to` is as long as `from`, and `twiddles` at most half as long.
    #[inline(always)]
    pub unsafe fn recombine<T: Real>(
        from: &[Complex<T>],
        to: &mut [Complex<T>],
        twiddles: &[Complex<T>],
        scale: T,
    ) -> usize {
        // SAFETY: the caller's promise, and each branch reads `T` as what it is.
        unsafe {
            if size_of::<T>() == 4 {
                whole_vectors!(from, to, twiddles,
                    _mm256_loadu_ps _mm256_storeu_ps _mm256_add_ps _mm256_sub_ps _mm256_mul_ps _mm256_addsub_ps,
                    _mm256_set1_ps(scale.cast()), _mm256_setr_ps(1.0, -1.0, 1.0, -1.0, 1.0, -1.0, 1.0, -1.0),
                    |x| _mm256_castpd_ps(_mm256_permute4x64_pd::<0x1b>(_mm256_castps_pd(x))),
                    _mm256_permute_ps::<0xb1>(x), _mm256_moveldup_ps(x), _mm256_movehdup_ps(x))
            } else {
                whole_vectors!(from, to, twiddles,
                    _mm256_loadu_pd _mm256_storeu_pd _mm256_add_pd _mm256_sub_pd _mm256_mul_pd _mm256_addsub_pd,
                    _mm256_set1_pd(scale.cast()), _mm256_setr_pd(1.0, -1.0, 1.0, -1.0),
                    |x| _mm256_permute4x64_pd::<0x4e>(x),
                    _mm256_permute_pd::<5>(x), _mm256_movedup_pd(x), _mm256_permute_pd::<15>(x))
            }
        }
    }
}
