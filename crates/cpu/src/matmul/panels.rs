//! Right operands in the order that the kernel reads them: panels of a few columns, row after row.

use std::ops::Range;

use tenon_core::{Result, memory};

use super::blocked::depth;
use super::{Matrix, MatrixMut, Number, pieces};
use crate::isa::prefetch;
use crate::{parallel, vectorized};

/// Packing asks for the row that it will reach after this many more.
pub(super) const ROWS_AHEAD: usize = 8;

/// A right operand that is made on demand.
pub trait Panels<T>: Sync {
    /// Writes the given part into `panel`, row after row, each `width` long. What is written past
    /// `columns.len()` in a row is ignored, but is best zero: a subnormal there would be slow.
    fn pack(&self, rows: Range<usize>, columns: Range<usize>, width: usize, panel: &mut [T]);

    /// Packs a whole number of panels, one after another in `block`.
    fn pack_many(&self, rows: Range<usize>, columns: Range<usize>, width: usize, block: &mut [T]) {
        pack_each(self, rows, columns, width, block);
    }

    /// The panels of `rows` from `column` on, if they were packed beforehand.
    fn ready(&self, _rows: &Range<usize>, _column: usize) -> Option<&[T]> {
        None
    }
}

fn pack_each<T>(
    b: &(impl Panels<T> + ?Sized),
    rows: Range<usize>,
    columns: Range<usize>,
    width: usize,
    block: &mut [T],
) {
    for (columns, panel) in pieces(columns, width).zip(block.chunks_mut(rows.len() * width)) {
        b.pack(rows.clone(), columns, width, panel);
    }
}

impl<T: Number> Panels<T> for Matrix<'_, T> {
    fn pack(&self, rows: Range<usize>, columns: Range<usize>, width: usize, panel: &mut [T]) {
        if columns.len() < width {
            panel.fill(T::default());
        }
        let source = self.part(rows, columns);
        MatrixMut::new(panel, source.rows, source.columns, width).assign(source);
    }

    /// Contiguous rows are dealt out to all the panels at once, so that memory is read in order.
    fn pack_many(&self, rows: Range<usize>, columns: Range<usize>, width: usize, block: &mut [T]) {
        const UNIT: usize = 64;
        let source = self.part(rows.clone(), columns.clone());
        let bytes = width * size_of::<T>();
        if source.column_stride != 1 || !bytes.is_multiple_of(UNIT) {
            return pack_each(self, rows, columns, width, block);
        }
        assert!(block.len() == source.rows * source.columns && source.columns.is_multiple_of(width));
        let block = block.as_mut_ptr().cast::<[u8; UNIT]>();
        let panels = source.columns / width;
        let units = bytes / UNIT;
        vectorized!(for row in 0..source.rows {
            let [from, later] = [row, row + ROWS_AHEAD].map(|row| source.at(row, 0).cast::<[u8; UNIT]>());
            for unit in 0..units {
                for panel in 0..panels {
                    let at = panel * units + unit;
                    let to = (panel * source.rows + row) * units + unit;
                    prefetch(later.wrapping_add(at));
                    // SAFETY: the unit is within a row of the source, and the block has room for all of them.
                    unsafe { block.add(to).write(from.add(at).read()) };
                }
            }
        });
    }
}

/// Where the panels of a whole matrix lie: for each block of rows in turn, those across all the columns.
#[derive(Clone, Copy)]
pub(super) struct PanelLayout {
    pub depth: usize,
    width: usize,
    across: usize,
    down: usize,
}

impl PanelLayout {
    /// For a matrix that is not empty.
    pub fn new<T: Number>(rows: usize, columns: usize) -> PanelLayout {
        let depth = depth::<T>(rows);
        let width = T::kernels().tiles[0].0;
        PanelLayout { depth, width, across: columns.div_ceil(width), down: rows.div_ceil(depth) }
    }

    pub fn len(self) -> usize {
        self.down * self.across * self.depth * self.width
    }

    /// Where the panel begins that has this first row and column.
    pub fn offset(self, row: usize, column: usize) -> usize {
        (row / self.depth * self.across * self.width + column) * self.depth
    }

    pub fn pack<T: Number>(self, matrix: Matrix<'_, T>, blocks: &mut [T]) -> Result<()> {
        let PanelLayout { depth, width, across, down } = self;
        parallel::rows(down * across, depth * width, blocks, |indices, spaces| {
            for (index, space) in indices.zip(spaces.chunks_exact_mut(depth * width)) {
                let (top, left) = (index / across * depth, index % across * width);
                let (rows, columns) = (top..matrix.rows.min(top + depth), left..matrix.columns.min(left + width));
                matrix.pack(rows, columns.clone(), T::kernels().narrowest_covering(columns.len()).0, space);
            }
            Ok(())
        })
    }
}

/// All the panels of a matrix, packed beforehand.
#[derive(Clone, Copy)]
pub struct Ready<'a, T> {
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) layout: PanelLayout,
    blocks: &'a [T],
}

impl<'a, T: Number> Ready<'a, T> {
    pub fn new(blocks: &'a [T], rows: usize, columns: usize) -> Self {
        let layout = PanelLayout::new::<T>(rows, columns);
        assert!(blocks.len() == layout.len());
        Ready { rows, columns, layout, blocks }
    }
}

impl<T: Number> Panels<T> for Ready<'_, T> {
    fn pack(&self, _: Range<usize>, _: Range<usize>, _: usize, _: &mut [T]) {
        unreachable!("every panel is ready");
    }

    fn ready(&self, rows: &Range<usize>, column: usize) -> Option<&[T]> {
        self.blocks.get(self.layout.offset(rows.start, column)..)
    }
}

/// A right operand that is packed once, for many short products.
pub struct Packed<T> {
    rows: usize,
    columns: usize,
    blocks: memory::Scratch<T>,
}

impl<T: Number> Packed<T> {
    /// `matrix` is not empty.
    pub fn new(matrix: Matrix<'_, T>) -> Result<Self> {
        let layout = PanelLayout::new::<T>(matrix.rows, matrix.columns);
        let mut blocks = memory::scratch(layout.len())?;
        layout.pack(matrix, &mut blocks)?;
        Ok(Packed { rows: matrix.rows, columns: matrix.columns, blocks })
    }

    pub fn panels(&self) -> Ready<'_, T> {
        Ready::new(&self.blocks, self.rows, self.columns)
    }
}
