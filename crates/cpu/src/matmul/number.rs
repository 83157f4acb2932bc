//! The types that matrices are multiplied in, and their kernels for each instruction set.

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::{float32x4_t, float64x2_t, int32x4_t};
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m256, __m256d, __m256i, __m512, __m512d, __m512i};
use std::ops::Add;

use tenon_core::{Element, c64, c128};

use super::Matrix;
use super::micro::{self, DotKernel, GROUP, GatheredKernel, GatheredStep, Step, TileKernel};
use super::small::{self, SmallKernel};
use super::vector::Vector;
use crate::isa::Isa;

/// An element type that matrices are multiplied in.
pub trait Number: Element {
    /// `self + a * b`, in one rounding where `isa` can. Integers wrap.
    fn add_product(self, a: Self, b: Self, isa: Isa) -> Self;

    fn plus(self, other: Self) -> Self;

    #[doc(hidden)]
    fn kernels() -> &'static Kernels<Self>;
}

/// The inner loops for the chosen instruction set.
pub struct Kernels<T: 'static> {
    /// Each with its width, a power of two, widest first.
    pub(super) tiles: &'static [(usize, TileKernel<T>)],
    /// Of the same widths.
    pub(super) gathered: &'static [(usize, GatheredKernel<T>)],
    pub(super) small: SmallKernel<T>,
    pub(super) dots: DotKernel<T>,
}

impl<T> Kernels<T> {
    pub(super) fn narrowest_covering(&self, columns: usize) -> (usize, TileKernel<T>) {
        narrowest_covering(self.tiles, columns)
    }
}

/// The widest of `kernels`, if none covers so many columns.
pub(super) fn narrowest_covering<K: Copy>(kernels: &[(usize, K)], columns: usize) -> (usize, K) {
    *kernels.iter().rfind(|(width, _)| *width >= columns).unwrap_or(&kernels[0])
}

/// Compiles tiles that are `$count` vectors wide, and the other kernels in the vector that is named first.
macro_rules! kernels {
    ($(#[$features:meta])? $T:ty: $Widest:ty, $($count:literal of $V:ty),+) => {{
        $(#[$features])?
        unsafe fn tiles<V: Vector<$T>, const COUNT: usize>(step: &Step<'_, $T>) {
            // SAFETY: the contract of `TileKernel`, and these kernels are given out only if the processor has `V`.
            unsafe { micro::tiles::<$T, V, COUNT>(step) }
        }
        $(#[$features])?
        unsafe fn gathered<V: Vector<$T>, const COUNT: usize>(step: &GatheredStep<'_, $T>) {
            // SAFETY: as above, for `GatheredKernel`.
            unsafe { micro::gathered::<$T, V, COUNT>(step) }
        }
        $(#[$features])?
        unsafe fn small(matrices: &[Matrix<'_, $T>; 3], add: bool) {
            // SAFETY: as above, for `SmallKernel`.
            unsafe { small::kernel::<$T, $Widest, { [$($count),+][0] }>(matrices, add) }
        }
        $(#[$features])?
        unsafe fn dots(vector: &[$T], group: Matrix<'_, $T>) -> [$T; GROUP] {
            // SAFETY: as above, for `DotKernel`.
            unsafe { micro::dots::<$T, $Widest>(vector, group) }
        }
        static KERNELS: Kernels<$T> = Kernels {
            tiles: &[$(($count * <$V as Vector<$T>>::LANES, tiles::<$V, $count>)),+],
            gathered: &[$(($count * <$V as Vector<$T>>::LANES, gathered::<$V, $count>)),+],
            small,
            dots,
        };
        &KERNELS
    }};
}

macro_rules! number {
    ($T:ty, $plus:path, |$sum:ident, $a:ident, $b:ident, $isa:pat_param| $add_product:expr,
     $Plain:ty $(, $Neon:ty, $Avx2:ty, $Avx512:ty)?) => {
        impl Number for $T {
            #[inline(always)]
            fn add_product(self, $a: Self, $b: Self, $isa: Isa) -> Self {
                let $sum = self;
                $add_product
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            fn kernels() -> &'static Kernels<Self> {
                match Isa::chosen() {
                    $(
                        #[cfg(target_arch = "x86_64")]
                        Isa::Avx512 => kernels!(
                            #[target_feature(enable = "avx2,fma,avx512f,avx512dq,avx512vl")]
                            $T: $Avx512, 4 of $Avx512, 2 of $Avx512, 1 of $Avx512, 1 of $Avx2
                        ),
                        #[cfg(target_arch = "x86_64")]
                        Isa::Avx2 => kernels!(#[target_feature(enable = "avx2,fma")] $T: $Avx2, 2 of $Avx2, 1 of $Avx2),
                        #[cfg(target_arch = "aarch64")]
                        Isa::Neon => kernels!($T: $Neon, 4 of $Neon, 2 of $Neon),
                    )?
                    _ => kernels!($T: $Plain, 2 of $Plain),
                }
            }
        }
    };
}

macro_rules! fused {
    ($sum:ident, $a:ident, $b:ident, $isa:ident) => {
        if $isa == Isa::Scalar { $sum + $a * $b } else { $a.mul_add($b, $sum) }
    };
}

number!(f32, Add::add, |sum, a, b, isa| fused!(sum, a, b, isa), [f32; 4], float32x4_t, __m256, __m512);
number!(f64, Add::add, |sum, a, b, isa| fused!(sum, a, b, isa), [f64; 2], float64x2_t, __m256d, __m512d);
number!(i32, i32::wrapping_add, |sum, a, b, _| sum.plus(a.wrapping_mul(b)), [i32; 4], int32x4_t, __m256i, __m512i);
number!(i64, i64::wrapping_add, |sum, a, b, _| sum.plus(a.wrapping_mul(b)), [i64; 1], [i64; 1], [i64; 4], __m512i);
// All but thin complex products are done as real ones.
number!(c64, Add::add, |sum, a, b, _| sum + a * b, [c64; 2]);
number!(c128, Add::add, |sum, a, b, _| sum + a * b, [c128; 1]);
