//! Products whose right operand fits the first-level cache. Nothing is packed, and a row may end within a vector.

#![allow(clippy::needless_range_loop, reason = "plain counted loops are the form that LLVM keeps in registers")]

use tenon_core::Result;

use super::dots::SHORTEST_SUM;
use super::micro::ROWS;
use super::{Matrix, MatrixMut, Number, Start, Vector, pieces};
use crate::parallel;
use crate::strided::{BLOCK_BYTES, Block};

/// A left operand with more rows is taken in pieces, which threads share.
const BAND: usize = 16 * ROWS;
/// The most rows or columns of the right operand.
const LONGEST: usize = 128;
/// A right operand that spans no more than this is read where it lies.
const NEAR_BYTES: usize = 24 << 10;

/// `c = a × b`, or `c += a × b`.
///
/// # Safety
/// The shapes fit, `c` is writable and in no other use, and `b` and `c` have contiguous rows.
pub(super) type SmallKernel<T> = unsafe fn(&[Matrix<'_, T>; 3], bool);

pub(super) fn suits<T: Number>(a: Matrix<'_, T>, b: Matrix<'_, T>) -> bool {
    let is_small = a.rows > 2 && b.rows.max(b.columns) <= LONGEST && (b.columns > 2 || b.rows < SHORTEST_SUM);
    let is_read_in_order = a.rows <= BAND || a.column_stride == 1;
    let fits = is_near(b) || b.rows * b.columns * size_of::<T>() <= BLOCK_BYTES;
    is_small && is_read_in_order && fits && !T::DTYPE.is_complex()
}

fn is_near<T>(b: Matrix<'_, T>) -> bool {
    b.column_stride == 1 && b.row_stride.unsigned_abs().saturating_mul(b.rows) <= NEAR_BYTES / size_of::<T>()
}

/// # Safety
/// The operands suit and fit `c`, which is writable, in no other use, and has contiguous rows.
#[inline]
pub(super) unsafe fn multiply<T: Number>(
    c: Matrix<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { if is_near(b) { multiply_in_bands(c, start, a, b) } else { multiply_by_copy(c, start, a, b) } }
}

#[inline(never)]
unsafe fn multiply_by_copy<T: Number>(
    c: Matrix<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
) -> Result<()> {
    let mut block = Block::EMPTY;
    // SAFETY: that of `multiply`, and `suits` checked that `b` fits a block.
    unsafe {
        let mut copy = MatrixMut::from_raw(block.data().cast(), b.rows, b.columns, b.columns);
        copy.assign(b);
        multiply_in_bands(c, start, a, copy.0)
    }
}

#[inline(always)]
unsafe fn multiply_in_bands<T: Number>(
    c: Matrix<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
) -> Result<()> {
    let kernel = T::kernels().small;
    if c.rows <= BAND {
        // SAFETY: that of `multiply`.
        unsafe { kernel(&[c, a, b], start.prepare(c, 0..c.rows, 0..c.columns)) };
        return Ok(());
    }
    let height = BAND / 4;
    parallel::ranges(c.rows.div_ceil(height), height * (b.rows / 8 + 1) * c.columns.max(8) / 2, |bands| {
        for rows in pieces(bands.start * height..c.rows.min(bands.end * height), height) {
            let band = [c.part(rows.clone(), 0..c.columns), a.part(rows.clone(), 0..a.columns), b];
            // SAFETY: as above, and bands have no row in common.
            unsafe { kernel(&band, start.prepare(c, rows, 0..c.columns)) };
        }
        Ok(())
    })
}

/// A [`SmallKernel`] whose tiles are at most `MOST` vectors wide.
#[inline(always)]
pub(super) unsafe fn kernel<T: Number, V: Vector<T>, const MOST: usize>(matrices: &[Matrix<'_, T>; 3], add: bool) {
    let (mut left, columns) = (0, matrices[0].columns);
    while left < columns {
        // Five vectors are better done as three and two than as four and one.
        let vectors = (columns - left).div_ceil(V::LANES);
        let count = if vectors == MOST + 1 && MOST > 2 { MOST - 1 } else { vectors.min(MOST) };
        // SAFETY: the contract of `SmallKernel`, and each band's last vector begins within the columns.
        unsafe {
            match count {
                4 if MOST >= 4 => band::<T, V, 4>(matrices, left, add),
                3 if MOST >= 3 => band::<T, V, 3>(matrices, left, add),
                2 => band::<T, V, 2>(matrices, left, add),
                _ => band::<T, V, 1>(matrices, left, add),
            }
        }
        left += count * V::LANES;
    }
}

#[inline(always)]
unsafe fn band<T: Number, V: Vector<T>, const COUNT: usize>(matrices: &[Matrix<'_, T>; 3], left: usize, add: bool) {
    let (mut done, rows) = (0, matrices[0].rows);
    // SAFETY: the contract of `SmallKernel`, and the tiles are within the rows.
    unsafe {
        while done + ROWS <= rows {
            tile::<T, V, ROWS, COUNT>(matrices, done, left, add);
            done += ROWS;
        }
        if done + 4 <= rows {
            tile::<T, V, 4, COUNT>(matrices, done, left, add);
            done += 4;
        }
        if done + 2 <= rows {
            tile::<T, V, 2, COUNT>(matrices, done, left, add);
            done += 2;
        }
        if done < rows {
            tile::<T, V, 1, COUNT>(matrices, done, left, add);
        }
    }
}

#[inline(always)]
unsafe fn tile<T: Number, V: Vector<T>, const HEIGHT: usize, const COUNT: usize>(
    &[c, a, b]: &[Matrix<'_, T>; 3],
    top: usize,
    left: usize,
    add: bool,
) {
    // A mask would take a register that a wide tile cannot spare, so there the last vector overlaps the one before.
    let width = (COUNT * V::LANES).min(c.columns - left);
    let offset = |part: usize| if part > 0 && part + 1 == COUNT { width - V::LANES } else { part * V::LANES };
    // SAFETY: the caller's promise, and no more of a row is touched than it has.
    unsafe {
        macro_rules! load {
            ($line:expr, $part:expr) => {
                if COUNT > 1 { V::load($line.add(offset($part))) } else { V::load_part($line, width) }
            };
        }
        let mut sums = [[V::splat(T::default()); COUNT]; HEIGHT];
        for k in 0..a.columns {
            let mut right = sums[0];
            for part in 0..COUNT {
                right[part] = load!(b.at(k, left), part);
            }
            for row in 0..HEIGHT {
                let factor = V::splat(a.at(top + row, k).read());
                for part in 0..COUNT {
                    sums[row][part] = sums[row][part].add_product(factor, right[part]);
                }
            }
        }
        for row in 0..HEIGHT {
            let line = c.at(top + row, left).cast_mut();
            for part in 0..if add { COUNT } else { 0 } {
                sums[row][part] = sums[row][part].plus(load!(line, part));
            }
            for part in 0..COUNT {
                let sum = sums[row][part];
                let place = line.add(offset(part));
                if COUNT > 1 { place.cast::<V>().write_unaligned(sum) } else { sum.store_part(place, width) }
            }
        }
    }
}
