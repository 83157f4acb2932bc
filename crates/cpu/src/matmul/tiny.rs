//! Products of a few hundred multiplications, for which any preparation would cost more than the work.

use super::{Matrix, Number};
use crate::isa::Isa;

const MOST_MULTIPLICATIONS: usize = 512;
const LONGEST_SUM: usize = 31;

/// For `[m, k]` by `[k, n]`.
#[inline]
pub(super) fn suits(m: usize, k: usize, n: usize) -> bool {
    k <= LONGEST_SUM && (m * n).saturating_mul(k) <= MOST_MULTIPLICATIONS
}

/// `c = a × b`, or `c += a × b`.
///
/// # Safety
/// The shapes fit, and `c` is writable, in no other use, and has contiguous rows.
#[inline(always)]
pub(super) unsafe fn multiply<T: Number>(c: Matrix<'_, T>, a: Matrix<'_, T>, b: Matrix<'_, T>, add: bool, isa: Isa) {
    let (mut first, end) = (0, c.columns);
    // SAFETY: the caller's promise, and each band ends within the columns.
    unsafe {
        while end - first >= 8 && b.column_stride == 1 {
            band::<T, 8>(c, a, b, first, add, isa);
            first += 8;
        }
        while end - first >= 4 {
            band::<T, 4>(c, a, b, first, add, isa);
            first += 4;
        }
        match end - first {
            3 => band::<T, 3>(c, a, b, first, add, isa),
            2 => band::<T, 2>(c, a, b, first, add, isa),
            1 => band::<T, 1>(c, a, b, first, add, isa),
            _ => {}
        }
    }
}

/// [`multiply`] without loops for the square matrices of geometry.
///
/// # Safety
/// As for `multiply`.
#[inline(always)]
pub(super) unsafe fn multiply_unrolled<T: Number>(
    mut c: Matrix<'_, T>,
    mut a: Matrix<'_, T>,
    b: Matrix<'_, T>,
    add: bool,
    isa: Isa,
) {
    let is_square = T::DTYPE.is_float() && a.rows == a.columns && a.rows == b.columns;
    macro_rules! orders {
        ($($order:literal)+) => {
            match a.rows {
                $($order if is_square => {
                    (c.rows, a.columns) = ($order, $order);
                    // SAFETY: the caller's promise, and the band is all the columns.
                    unsafe { band::<T, $order>(c, a, b, 0, add, isa) }
                })+
                // SAFETY: the caller's promise.
                _ => unsafe { multiply(c, a, b, add, isa) },
            }
        };
    }
    orders!(2 3 4)
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "plain counted loops are the form that LLVM keeps in registers")]
unsafe fn band<T: Number, const WIDTH: usize>(
    c: Matrix<'_, T>,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
    first: usize,
    add: bool,
    isa: Isa,
) {
    for row in 0..c.rows {
        // SAFETY: as for `multiply`.
        unsafe {
            let line = c.at(row, first).cast_mut().cast::<[T; WIDTH]>();
            let mut sums = if add { line.read() } else { [T::default(); WIDTH] };
            for k in 0..a.columns {
                let left = a.at(row, k).read();
                let right: [T; WIDTH] = match b.column_stride {
                    1 => b.at(k, first).cast::<[T; WIDTH]>().read(),
                    // Volatile, since a gather instruction is slower than these few loads.
                    _ => std::array::from_fn(|column| b.at(k, first + column).read_volatile()),
                };
                for column in 0..WIDTH {
                    sums[column] = sums[column].add_product(left, right[column], isa);
                }
            }
            line.write(sums);
        }
    }
}
