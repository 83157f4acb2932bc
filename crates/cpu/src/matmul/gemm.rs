//! Blocking a product for the caches and the threads.
//!
//! A task packs a block of the right operand that stays in the second-level cache, and sweeps strips of the left
//! one, which stay in the first, across it. Only the blocking of the inner dimension affects rounding, and that
//! depends on its length alone.

use std::ops::Range;

use tenon_core::{Result, memory};

use super::micro::{ROWS, TileKernel};
use super::{Matrix, MatrixMut, Number, narrow};
use crate::parallel;

/// The inner dimension is taken this many bytes of a row at a time.
const DEPTH_BYTES: usize = 1536;
/// The size of a packed block.
const BLOCK_BYTES: usize = 192 << 10;
const WIDEST_PANEL: usize = 64;

/// What a product is added to.
#[derive(Clone, Copy)]
pub enum Start<'a, T> {
    Zero,
    /// What the destination holds.
    Destination,
    /// One value for each row.
    RowBias(&'a [T]),
    /// One value for each column.
    ColumnBias(&'a [T]),
}

impl<T: Number> Start<'_, T> {
    /// Writes the starting values of the part of a row that begins at `column`.
    pub(super) fn fill(self, line: &mut [T], row: usize, column: usize) {
        match self {
            Start::Zero => line.fill(T::default()),
            Start::Destination => {}
            Start::RowBias(bias) => line.fill(bias[row]),
            Start::ColumnBias(bias) => line.copy_from_slice(&bias[column..][..line.len()]),
        }
    }
}

/// A right operand that is made on demand.
pub trait Panels<T>: Sync {
    /// Writes the given part into `panel`, row after row, each `width` long. What is written past
    /// `columns.len()` in a row is ignored, but is best zero: a subnormal there would be slow.
    fn pack(&self, rows: Range<usize>, columns: Range<usize>, width: usize, panel: &mut [T]);

    /// The panels of `rows` from `column` on, if they were packed beforehand. Only [`Packed`] has them.
    fn ready(&self, _rows: &Range<usize>, _column: usize) -> Option<&[T]> {
        None
    }
}

/// A right operand that is packed once, for the many short products of a recurrence.
pub struct Packed<'a, T> {
    matrix: Matrix<'a, T>,
    /// For each block of rows in turn, the panels across all the columns.
    blocks: memory::Scratch<T>,
    depth: usize,
    block_len: usize,
}

impl<'a, T: Number> Packed<'a, T> {
    /// `matrix` is not empty.
    pub fn new(matrix: Matrix<'a, T>) -> Result<Self> {
        let (depth, width) = (depth::<T>(matrix.rows), T::kernels()[0].0);
        let (across, down) = (matrix.columns.div_ceil(width), matrix.rows.div_ceil(depth));
        let mut blocks = memory::scratch(down * across * depth * width)?;
        parallel::rows(down * across, depth * width, &mut blocks[..], |indices, spaces| {
            for (index, space) in indices.zip(spaces.chunks_exact_mut(depth * width)) {
                let (top, left) = (index / across * depth, index % across * width);
                let (rows, columns) = (top..matrix.rows.min(top + depth), left..matrix.columns.min(left + width));
                matrix.pack(rows, columns.clone(), narrowest_kernel::<T>(T::kernels(), columns.len()).0, space);
            }
            Ok(())
        })?;
        Ok(Packed { matrix, blocks, depth, block_len: across * depth * width })
    }
}

impl<T: Number> Panels<T> for Packed<'_, T> {
    fn pack(&self, rows: Range<usize>, columns: Range<usize>, width: usize, panel: &mut [T]) {
        self.matrix.pack(rows, columns, width, panel);
    }

    fn ready(&self, rows: &Range<usize>, column: usize) -> Option<&[T]> {
        Some(&self.blocks[rows.start / self.depth * self.block_len + column * self.depth..])
    }
}

/// How much of an inner dimension is taken at a time.
fn depth<T>(inner: usize) -> usize {
    inner.div_ceil(inner.div_ceil(DEPTH_BYTES / size_of::<T>()).max(1)).max(1)
}

fn narrowest_kernel<T>(kernels: &[(usize, TileKernel<T>)], columns: usize) -> (usize, TileKernel<T>) {
    *kernels.iter().rfind(|(width, _)| *width >= columns).unwrap_or(&kernels[0])
}

impl<T: Number> Panels<T> for Matrix<'_, T> {
    fn pack(&self, rows: Range<usize>, columns: Range<usize>, width: usize, panel: &mut [T]) {
        if columns.len() < width {
            panel.fill(T::default());
        }
        let source = self.part(rows, columns);
        let destination = MatrixMut::new(panel, source.rows, source.columns, width).0;
        // SAFETY: two valid matrices of one shape and dtype.
        unsafe { destination.tile().assign(T::DTYPE, source.tile(), T::DTYPE) };
    }
}

/// `c = start + a × b`, on the thread team if it is free.
pub fn multiply<T: Number>(c: MatrixMut<'_, T>, start: Start<'_, T>, a: Matrix<'_, T>, b: Matrix<'_, T>) -> Result<()> {
    assert!(a.rows == c.0.rows && a.columns == b.rows && b.columns == c.0.columns);
    if narrow::suits(a, b) { narrow::multiply(c, start, a, b) } else { multiply_panels(c, start, a, &b) }
}

/// [`multiply`] for a right operand with `a`'s columns as rows, and `c`'s columns.
pub fn multiply_panels<T: Number>(
    c: MatrixMut<'_, T>,
    start: Start<'_, T>,
    a: Matrix<'_, T>,
    b: &dyn Panels<T>,
) -> Result<()> {
    let (c, inner) = (c.0, a.columns);
    assert!(a.rows == c.rows);
    if c.rows == 0 || c.columns == 0 {
        return Ok(());
    }
    let kernels = T::kernels();
    let depth = depth::<T>(inner);
    let (width, threads) = (kernels[0].0, parallel::available_threads());
    let (panels, strips) = (c.columns.div_ceil(width), c.rows.div_ceil(ROWS));

    // Threads that split the rows each pack the same blocks, and those that split the columns each read all of `a`.
    let mut column_blocks = panels.div_ceil((BLOCK_BYTES / (depth * width * size_of::<T>())).max(1));
    let mut row_blocks = 1;
    if panels >= 4 * threads || panels >= strips {
        column_blocks = column_blocks.next_multiple_of(threads).min(panels);
    } else {
        row_blocks = threads.min(strips);
    }
    let share = |index: usize, of: usize, units: usize, unit: usize, end: usize| {
        units * index / of * unit..end.min(units * (index + 1) / of * unit)
    };
    let product = Product { c, start, a, b, kernels, depth };
    let tasks = row_blocks * column_blocks;
    parallel::ranges(tasks, (c.rows * c.columns / tasks).saturating_mul(inner / 8 + 1), |tasks| {
        let mut workspace = memory::scratch((panels.div_ceil(column_blocks) * width + ROWS) * depth)?;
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
    kernels: &'static [(usize, TileKernel<T>)],
    depth: usize,
}

impl<T: Number> Product<'_, T> {
    /// Cuts `columns` into panels, each with the narrowest kernel that covers it.
    fn panels(&self, columns: Range<usize>) -> impl Iterator<Item = (Range<usize>, usize, TileKernel<T>)> {
        pieces(columns, self.kernels[0].0).map(|columns| {
            let (width, kernel) = narrowest_kernel(self.kernels, columns.len());
            (columns, width, kernel)
        })
    }

    /// # Safety
    /// Nothing else uses this part of `c` meanwhile.
    unsafe fn compute(&self, rows: Range<usize>, columns: Range<usize>, workspace: &mut [T]) {
        // SAFETY: the caller gives us these elements of `c`, whose rows are contiguous.
        let line = |row, columns: &Range<usize>| unsafe {
            std::slice::from_raw_parts_mut(self.c.at(row, columns.start).cast_mut(), columns.len())
        };
        if self.a.columns == 0 {
            return rows.for_each(|row| self.start.fill(line(row, &columns), row, columns.start));
        }
        let (block, strip_space) = workspace.split_at_mut(workspace.len() - ROWS * self.depth);
        let panel_len = self.depth * self.kernels[0].0;
        let mut edge = [T::default(); ROWS * WIDEST_PANEL];

        for inner in pieces(0..self.a.columns, self.depth) {
            let block = self.b.ready(&inner, columns.start).unwrap_or_else(|| {
                for ((columns, width, _), panel) in self.panels(columns.clone()).zip(block.chunks_mut(panel_len)) {
                    self.b.pack(inner.clone(), columns, width, &mut panel[..inner.len() * width]);
                }
                block
            });
            let add = inner.start > 0 || !matches!(self.start, Start::Zero);
            for rows in pieces(rows.clone(), ROWS) {
                let mut strip = self.a.part(rows.clone(), inner.clone());
                if strip.column_stride != 1 && columns.len() > self.kernels[0].0 {
                    strip.transposed().pack(0..inner.len(), 0..rows.len(), ROWS, strip_space);
                    strip = Matrix::new(strip_space, inner.len(), rows.len(), ROWS).transposed();
                }
                if inner.start == 0 && add {
                    rows.clone().for_each(|row| self.start.fill(line(row, &columns), row, columns.start));
                }
                for ((columns, width, kernel), panel) in self.panels(columns.clone()).zip(block.chunks(panel_len)) {
                    let panel = Matrix::new(panel, inner.len(), width, width);
                    if columns.len() == width {
                        // SAFETY: a whole tile of our part of `c`.
                        unsafe {
                            kernel(
                                strip,
                                panel,
                                self.c.at(rows.start, columns.start).cast_mut(),
                                self.c.row_stride,
                                add,
                            )
                        };
                        continue;
                    }
                    // SAFETY: `edge` holds a whole tile.
                    unsafe { kernel(strip, panel, edge.as_mut_ptr(), width as isize, false) };
                    for (row, sums) in rows.clone().zip(edge.chunks(width)) {
                        for (element, &sum) in line(row, &columns).iter_mut().zip(sums) {
                            *element = if add { sum.plus(*element) } else { sum };
                        }
                    }
                }
            }
        }
    }
}

fn pieces(whole: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    whole.clone().step_by(size).map(move |start| start..whole.end.min(start + size))
}
