//! Blocking a product for the caches and the threads.
//!
//! A task packs a block of the right operand that stays in the second-level cache, and sweeps strips of the left
//! one, which stay in the first, across it. Only the blocking of the inner dimension affects rounding, and that
//! depends on its length alone.

use std::ops::Range;

use once_cell::sync::Lazy;
use tenon_core::{Result, memory};

use super::micro::{CACHE_LINE, ROWS, Step, TileKernel};
use super::number::Kernels;
use super::{Matrix, MatrixMut, Number, Panels, Start, pieces};
use crate::isa::prefetch;
use crate::parallel;

/// The inner dimension is taken this many bytes of a row at a time.
const DEPTH_BYTES: usize = 1536;
/// The size of a packed block: a third of the second-level cache, where the system tells its size.
static BLOCK_BYTES: Lazy<usize> = Lazy::new(|| {
    #[cfg(target_env = "gnu")]
    // SAFETY: this only asks for a number.
    let cache = unsafe { libc::sysconf(libc::_SC_LEVEL2_CACHE_SIZE) };
    #[cfg(not(target_env = "gnu"))]
    let cache = 0;
    (cache / 3).clamp(192 << 10, 512 << 10) as usize
});
/// A transposed left operand is gathered this many rows at a time, which uses whole cache lines. A line could not
/// wait for the next strip: columns that lie a power of two apart evict each other.
const BAND: usize = 8 * ROWS;

/// The length of the nearly equal pieces that an inner dimension is taken in.
pub(super) fn depth<T>(inner: usize) -> usize {
    let most = DEPTH_BYTES / size_of::<T>();
    if inner <= most { inner } else { inner.div_ceil(inner.div_ceil(most)).next_multiple_of(16) }
}

/// [`multiply`](super::multiply) for a right operand with `a`'s columns as rows, and `c`'s columns.
pub fn multiply_panels<T: Number>(
    mut c: MatrixMut<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: &dyn Panels<T>,
) -> Result<()> {
    assert!(a.rows == c.0.rows && start.covers(c.0));
    if c.0.rows == 0 || c.0.columns == 0 || a.columns == 0 {
        c.reset(start);
        return Ok(());
    }
    let c = c.0;
    let kernels = T::kernels();
    let depth = depth::<T>(a.columns);
    let width = kernels.tiles[0].0;
    let threads = parallel::available_threads();
    let (panels, strips) = (c.columns.div_ceil(width), c.rows.div_ceil(ROWS));

    // Threads that split the rows each pack the same blocks, and those that split the columns each read all of `a`.
    let mut column_blocks = panels.div_ceil((*BLOCK_BYTES / (depth * width * size_of::<T>())).max(1));
    let mut row_blocks = 1;
    if column_blocks >= threads && panels >= 8 * threads || c.columns > c.rows && panels >= threads {
        column_blocks = column_blocks.next_multiple_of(threads).min(panels);
    } else {
        row_blocks = threads.min(strips);
    }
    let share = |index: usize, of: usize, units: usize, unit: usize, end: usize| {
        let boundary = |index: usize| (index * (units / of) + index.min(units % of)) * unit;
        boundary(index)..end.min(boundary(index + 1))
    };
    let product = Product { c, start, a, b, kernels, depth };
    let tasks = row_blocks * column_blocks;
    parallel::ranges(tasks, (c.rows * c.columns / tasks).saturating_mul(a.columns / 8 + 1), |tasks| {
        let mut workspace = memory::scratch((panels.div_ceil(column_blocks) * width + BAND) * depth + ROWS * width)?;
        for task in tasks {
            let rows = share(task / column_blocks, row_blocks, strips, ROWS, c.rows);
            let columns = share(task % column_blocks, column_blocks, panels, width, c.columns);
            // SAFETY: tasks have no element of `c` in common.
            unsafe { product.compute(rows, columns, &mut workspace) };
        }
        Ok(())
    })
}

struct Product<'a, T: 'static> {
    c: Matrix<'a, T>,
    start: Start<'a, T>,
    a: Matrix<'a, T>,
    b: &'a dyn Panels<T>,
    kernels: &'static Kernels<T>,
    depth: usize,
}

impl<T: Number> Product<'_, T> {
    /// The panels that are likely to be needed after these, if they were packed beforehand. They come from memory, so
    /// each strip asks for its share of them.
    fn next_block(&self, inner: &Range<usize>, columns: &Range<usize>) -> &[T] {
        let (rows, column) =
            if inner.end < self.a.columns { (inner.end..inner.end, columns.start) } else { (0..0, columns.end) };
        self.b.ready(&rows, column).unwrap_or_default()
    }

    /// # Safety
    /// Nothing else uses this part of `c` meanwhile.
    unsafe fn compute(&self, rows: Range<usize>, columns: Range<usize>, workspace: &mut [T]) {
        let (width, kernel) = self.kernels.tiles[0];
        let (block, spare) = workspace.split_at_mut(workspace.len() - BAND * self.depth - ROWS * width);
        let (edge, band) = spare.split_at_mut(ROWS * width);
        // The columns that do not fill a panel get the narrowest kernel that covers them.
        let whole = columns.len() / width;
        let rest = columns.start + whole * width..columns.end;
        let (rest_width, rest_kernel) = self.kernels.narrowest_covering(rest.len());

        for inner in pieces(0..self.a.columns, self.depth) {
            let ready = self.b.ready(&inner, columns.start);
            let panel_stride = width * if ready.is_some() { self.depth } else { inner.len() };
            if ready.is_none() {
                let (panels, rest_panel) = block.split_at_mut(whole * panel_stride);
                self.b.pack_many(inner.clone(), columns.start..rest.start, width, panels);
                if !rest.is_empty() {
                    self.b.pack(inner.clone(), rest.clone(), rest_width, &mut rest_panel[..inner.len() * rest_width]);
                }
            }
            let (panels, rest_panel) = ready.unwrap_or(block).split_at(whole * panel_stride);
            let mut ahead = self.next_block(&inner, &columns).chunks((panels.len() * ROWS).div_ceil(rows.len()).max(1));
            for strip in pieces(rows.clone(), ROWS) {
                ahead
                    .next()
                    .unwrap_or_default()
                    .iter()
                    .step_by(CACHE_LINE / size_of::<T>())
                    .for_each(|line| prefetch(line));
                let mut a = self.a.part(strip.clone(), inner.clone());
                let rows_ahead = if a.column_stride == 1 { ROWS.min(rows.end - strip.end) } else { 0 };
                if a.column_stride != 1 && whole > 1 {
                    let place = (strip.start - rows.start) % BAND;
                    if place == 0 {
                        gather(self.a.part(strip.start..rows.end.min(strip.start + BAND), inner.clone()), band);
                    }
                    a = Matrix::new(&band[place * inner.len()..], inner.len(), strip.len(), ROWS).transposed();
                }
                let start =
                    if inner.start > 0 { Start::Destination } else { self.start.at(strip.start, columns.start) };
                let c = self.c.part(strip, columns.clone());
                let b = Matrix::new(panels, whole * inner.len(), width, width);
                let mut step = Step { c, a, b, panel_stride, start, rows_ahead };
                // SAFETY: our part of `c`, with a panel for each whole tile.
                unsafe { kernel(&step) };
                if !rest.is_empty() {
                    step.c.skip_columns(whole * width);
                    step.start = start.at(0, whole * width);
                    step.b = Matrix::new(rest_panel, inner.len(), rest_width, rest_width);
                    // SAFETY: the rest of our part of `c`.
                    unsafe { last_tile(step, rest_kernel, edge) };
                }
            }
        }
    }
}

/// Copies rows that are not contiguous into column-major strips, so that each panel need not gather them again.
fn gather<T: Number>(band: Matrix<'_, T>, space: &mut [T]) {
    let whole = if band.row_stride == 1 { band.rows / ROWS } else { 0 };
    let depth = band.columns;
    let columns = space.as_chunks_mut::<ROWS>().0;
    for k in 0..depth {
        for strip in 0..whole {
            prefetch(band.at(strip * ROWS, k + 6));
            // SAFETY: a column of a whole strip, which is contiguous.
            columns[strip * depth + k] = unsafe { band.at(strip * ROWS, k).cast::<[T; ROWS]>().read() };
        }
    }
    for rows in pieces(whole * ROWS..band.rows, ROWS) {
        let mut strip = MatrixMut::new(&mut space[rows.start * depth..], depth, rows.len(), ROWS);
        strip.assign(band.part(rows, 0..depth).transposed());
    }
}

/// Runs a kernel that may be wider than `step.c`, in which case its tile goes by way of `edge`.
///
/// # Safety
/// As for the kernel, but for the width of `step.c`.
unsafe fn last_tile<T: Number>(step: Step<'_, T>, kernel: TileKernel<T>, edge: &mut [T]) {
    let (c, width) = (step.c, step.b.columns);
    // SAFETY: the caller's promise, and `edge` holds a whole tile.
    unsafe {
        if c.columns == width {
            return kernel(&step);
        }
        kernel(&Step { c: MatrixMut::new(edge, c.rows, width, width).0, start: Start::Zero, ..step });
        let add = step.start.prepare(c, 0..c.rows, 0..c.columns);
        for row in 0..c.rows {
            let line = std::slice::from_raw_parts_mut(c.at(row, 0).cast_mut(), c.columns);
            for (element, &sum) in line.iter_mut().zip(&edge[row * width..]) {
                *element = if add { sum.plus(*element) } else { sum };
            }
        }
    }
}
