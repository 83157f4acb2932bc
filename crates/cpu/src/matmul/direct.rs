//! Products whose right operand is read where it lies, because it is small or is read only once.

use std::ops::Range;

use tenon_core::Result;

use super::blocked::depth;
use super::micro::{ROWS, Step};
use super::{Matrix, Number, Start, pieces, tiny};
use crate::{parallel, vectorized};

/// A right operand that spans no more than this stays in the first-level cache.
const SMALL_BYTES: usize = 24 << 10;
/// A larger one is read this many rows at a time, so that the processor can follow each as a stream.
const STREAMS: usize = 8;
/// Threads share the columns in multiples of this, and each takes a few.
const STRETCH: usize = 64;

pub(super) fn suits<T: Number>(a: Matrix<'_, T>, b: Matrix<'_, T>) -> bool {
    let narrowest = T::kernels().tiles.last().map_or(1, |kernel| kernel.0);
    let is_small = || b.rows <= rows_in_cache(b) && a.rows <= 16 * ROWS && b.columns & (narrowest - 1) == 0;
    b.column_stride == 1 && b.columns >= narrowest && (a.rows <= ROWS || is_small())
}

fn rows_in_cache<T>(b: Matrix<'_, T>) -> usize {
    SMALL_BYTES / size_of::<T>() / b.columns.max(b.row_stride.unsigned_abs())
}

/// # Safety
/// The shapes fit and none is empty, and `c` is writable, in no other use, and has contiguous rows.
pub(super) unsafe fn multiply<T: Number>(
    c: Matrix<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
) -> Result<()> {
    let depth = rows_in_cache(b).max(STREAMS).min(depth::<T>(a.columns));
    // One task a thread keeps the streams long.
    let stretches = c.columns.div_ceil(STRETCH);
    let tasks = if stretches <= 4 { 1 } else { stretches.div_ceil(4).min(parallel::available_threads()) };
    let boundary = |task: usize| if task == tasks { c.columns } else { stretches * task / tasks * STRETCH };
    parallel::ranges(tasks, (c.columns * a.columns).saturating_mul(c.rows + 2) / 16, |tasks| {
        // SAFETY: the caller's promise, and tasks have no column in common.
        unsafe { compute(c, start, a, b, boundary(tasks.start)..boundary(tasks.end), depth) };
        Ok(())
    })
}

unsafe fn compute<T: Number>(
    c: Matrix<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: Matrix<'_, T>,
    columns: Range<usize>,
    depth: usize,
) {
    // SAFETY: the caller gives us these columns.
    let has_start = unsafe { start.prepare(c, 0..c.rows, columns.clone()) };
    let tiles = T::kernels().tiles;
    for inner in pieces(0..a.columns, depth) {
        for rows in pieces(0..c.rows, ROWS) {
            let c = c.part(rows.clone(), columns.clone());
            let a = a.part(rows, inner.clone());
            let b = b.part(inner.clone(), columns.clone());
            let add = has_start || inner.start > 0;
            let start = if add { Start::Destination } else { Start::Zero };
            let mut step = Step { c, a, b, panel_stride: 0, start, rows_ahead: 0 };
            for &(width, kernel) in tiles {
                let covered = step.c.columns & !(width - 1);
                if covered > 0 {
                    step.panel_stride = width;
                    // SAFETY: these tiles are among our columns.
                    unsafe { kernel(&step) };
                    step.c.skip_columns(covered);
                    step.b.skip_columns(covered);
                }
            }
            if step.c.columns > 0 {
                // SAFETY: the rest of our columns.
                vectorized!(|isa| unsafe { tiny::multiply(step.c, a, step.b, add, isa) });
            }
        }
    }
}
