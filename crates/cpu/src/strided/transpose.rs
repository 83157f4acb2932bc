//! Copying between tiles that run in different directions, a square of 16-byte vectors at a time.

use super::{BLOCK_BYTES, Block, Tile};

/// Lines that are a multiple of this many bytes apart compete for a few sets of the first-level cache.
const CONFLICTING_STRIDE: isize = 1024;

#[cfg(target_arch = "x86_64")]
mod vector {
    use std::arch::x86_64::*;

    pub type Vector = __m128i;

    /// Elements of `width` bytes from `a` and `b` in turn.
    #[inline(always)]
    pub fn interleave(width: usize, a: Vector, b: Vector) -> [Vector; 2] {
        // SAFETY: every x86-64 processor has SSE2.
        unsafe {
            match width {
                1 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
                2 => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
                4 => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
                _ => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
            }
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod vector {
    pub type Vector = [u8; 16];

    /// Elements of `width` bytes from `a` and `b` in turn. For NEON this compiles to a pair of zips.
    #[inline(always)]
    pub fn interleave(width: usize, a: Vector, b: Vector) -> [Vector; 2] {
        let byte = |at: usize| [a, b][at / width % 2][at / width / 2 * width + at % width];
        [std::array::from_fn(byte), std::array::from_fn(|at| byte(16 + at))]
    }
}

use vector::{Vector, interleave};

/// Copies the whole squares from a `source` with packed columns to a `destination` with packed rows, and gives the
/// rows and columns done.
///
/// # Safety
/// Both tiles hold valid elements of `width` bytes, have one shape and do not overlap.
pub(super) unsafe fn transpose(destination: Tile, source: Tile, width: usize) -> (usize, usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            1 => squares::<16>(destination, source),
            2 => squares::<8>(destination, source),
            4 => squares::<4>(destination, source),
            8 => squares::<2>(destination, source),
            _ => (0, 0),
        }
    }
}

unsafe fn squares<const SIDE: usize>(destination: Tile, source: Tile) -> (usize, usize) {
    let (rows, columns) = (destination.rows / SIDE * SIDE, destination.columns / SIDE * SIDE);
    let row_bytes = columns * 16 / SIDE;
    // SAFETY: each square is within the tiles, or within a block that is large enough for all of them.
    unsafe {
        if source.column_stride % CONFLICTING_STRIDE == 0 && rows * row_bytes <= BLOCK_BYTES {
            // A line of the source would be evicted between squares, so each is used up at once.
            let mut block = Block::EMPTY;
            let staged = Tile { data: block.data(), row_stride: row_bytes as isize, ..destination };
            for column in (0..columns).step_by(SIDE) {
                (0..rows).step_by(SIDE).for_each(|row| square::<SIDE>(staged, source, row, column));
            }
            (0..rows).for_each(|row| destination.at(row, 0).copy_from_nonoverlapping(staged.at(row, 0), row_bytes));
        } else {
            for row in (0..rows).step_by(SIDE) {
                (0..columns).step_by(SIDE).for_each(|column| square::<SIDE>(destination, source, row, column));
            }
        }
    }
    (rows, columns)
}

#[inline(always)]
unsafe fn square<const SIDE: usize>(destination: Tile, source: Tile, row: usize, column: usize) {
    // SAFETY: the caller keeps the square within the source.
    let load = |k| unsafe { source.at(row, column + k).cast::<Vector>().read_unaligned() };
    let mut lines: [Vector; SIDE] = std::array::from_fn(load);
    // Each perfect shuffle moves one bit of the row's number to the column's.
    for _ in 0..SIDE.ilog2() {
        let before = lines;
        for k in 0..SIDE / 2 {
            [lines[2 * k], lines[2 * k + 1]] = interleave(16 / SIDE, before[k], before[k + SIDE / 2]);
        }
    }
    for (k, line) in lines.into_iter().enumerate() {
        // SAFETY: and within the destination.
        unsafe { destination.at(row + k, column).cast::<Vector>().write_unaligned(line) };
    }
}
