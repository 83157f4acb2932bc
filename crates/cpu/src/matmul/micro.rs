//! The innermost loop: a tile of the product that is held in registers.

use tenon_core::{Element, c64, c128};

use super::Matrix;
use crate::isa::Isa;
use crate::vectorized;

/// The rows of a full tile. With two vectors a row that fills 12 of AVX2's 16 registers, and with four, 24 of 32.
pub(super) const ROWS: usize = 6;

/// An element type that matrices are multiplied in.
pub trait Number: Element {
    /// `self + a * b`, in one rounding where `isa` can. Integers wrap.
    fn add_product(self, a: Self, b: Self, isa: Isa) -> Self;

    fn plus(self, other: Self) -> Self;

    /// The widths of panel that there are kernels for, widest first, and those kernels.
    #[doc(hidden)]
    fn kernels() -> &'static [(usize, TileKernel<Self>)];
}

/// Adds `a` times a panel into the `a.rows` rows at `c`, or overwrites them.
///
/// # Safety
/// `a` has 1 to [`ROWS`] rows. The panel has `a.columns` rows, and its rows and `c`'s have the kernel's width.
pub type TileKernel<T> = unsafe fn(a: Matrix<'_, T>, panel: Matrix<'_, T>, c: *mut T, c_stride: isize, add: bool);

macro_rules! number {
    ($T:ty, $lanes:literal, |$sum:ident, $a:ident, $b:ident, $isa:pat_param| $add_product:expr, $plus:expr) => {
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

            fn kernels() -> &'static [(usize, TileKernel<Self>)] {
                // `$lanes` elements fill 32 bytes.
                static ALL: [(usize, TileKernel<$T>); 4] = [
                    (8 * $lanes, wide_tile::<$T, { 8 * $lanes }>),
                    (4 * $lanes, wide_tile::<$T, { 4 * $lanes }>),
                    (2 * $lanes, tile::<$T, { 2 * $lanes }>),
                    ($lanes, tile::<$T, $lanes>),
                ];
                match Isa::chosen() {
                    Isa::Avx512 => &ALL,
                    Isa::Avx2 | Isa::Neon => &ALL[2..],
                    Isa::Scalar => &ALL[3..],
                }
            }
        }
    };
}

number!(f32, 8, |sum, a, b, isa| if isa == Isa::Scalar { sum + a * b } else { a.mul_add(b, sum) }, std::ops::Add::add);
number!(f64, 4, |sum, a, b, isa| if isa == Isa::Scalar { sum + a * b } else { a.mul_add(b, sum) }, std::ops::Add::add);
number!(i32, 8, |sum, a, b, _| sum.wrapping_add(a.wrapping_mul(b)), i32::wrapping_add);
number!(i64, 2, |sum, a, b, _| sum.wrapping_add(a.wrapping_mul(b)), i64::wrapping_add);
number!(c64, 2, |sum, a, b, _| sum + a * b, std::ops::Add::add);
number!(c128, 1, |sum, a, b, _| sum + a * b, std::ops::Add::add);

/// Only AVX-512 has the registers for these, so no other copy is compiled.
unsafe fn wide_tile<T: Number, const WIDTH: usize>(
    a: Matrix<'_, T>,
    panel: Matrix<'_, T>,
    c: *mut T,
    c_stride: isize,
    add: bool,
) {
    vectorized!(|isa| {
        assert!(isa == Isa::Avx512);
        // SAFETY: the contract of `TileKernel`.
        unsafe { by_rows::<T, WIDTH>(a, panel, c, c_stride, add, isa) }
    });
}

unsafe fn tile<T: Number, const WIDTH: usize>(
    a: Matrix<'_, T>,
    panel: Matrix<'_, T>,
    c: *mut T,
    c_stride: isize,
    add: bool,
) {
    // SAFETY: the contract of `TileKernel`.
    vectorized!(|isa| unsafe { by_rows::<T, WIDTH>(a, panel, c, c_stride, add, isa) });
}

/// A tile of fewer rows is done as 4, 2 and 1, which halves the code to compile.
#[inline(always)]
unsafe fn by_rows<T: Number, const WIDTH: usize>(
    a: Matrix<'_, T>,
    panel: Matrix<'_, T>,
    c: *mut T,
    c_stride: isize,
    add: bool,
    isa: Isa,
) {
    // SAFETY: each piece's rows are among `a`'s.
    unsafe {
        if a.rows == ROWS {
            return accumulate::<T, ROWS, WIDTH>(a, 0, panel, c, c_stride, add, isa);
        }
        if a.rows & 4 != 0 {
            accumulate::<T, 4, WIDTH>(a, 0, panel, c, c_stride, add, isa);
        }
        if a.rows & 2 != 0 {
            accumulate::<T, 2, WIDTH>(a, a.rows & 4, panel, c, c_stride, add, isa);
        }
        if a.rows & 1 != 0 {
            accumulate::<T, 1, WIDTH>(a, a.rows - 1, panel, c, c_stride, add, isa);
        }
    }
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "plain counted loops are the form that LLVM keeps in registers")]
unsafe fn accumulate<T: Number, const HEIGHT: usize, const WIDTH: usize>(
    a: Matrix<'_, T>,
    first_row: usize,
    panel: Matrix<'_, T>,
    c: *mut T,
    c_stride: isize,
    add: bool,
    isa: Isa,
) {
    let mut sums = [[T::default(); WIDTH]; HEIGHT];
    // SAFETY: the contract of `TileKernel`.
    unsafe {
        for k in 0..a.columns {
            let right = panel.at(k, 0).cast::<[T; WIDTH]>().read();
            for row in 0..HEIGHT {
                let left = a.at(first_row + row, k).read();
                for column in 0..WIDTH {
                    sums[row][column] = sums[row][column].add_product(left, right[column], isa);
                }
            }
        }
        for row in 0..HEIGHT {
            let line = c.offset((first_row + row) as isize * c_stride).cast::<[T; WIDTH]>();
            if add {
                let old = line.read();
                for column in 0..WIDTH {
                    sums[row][column] = sums[row][column].plus(old[column]);
                }
            }
            line.write(sums[row]);
        }
    }
}
