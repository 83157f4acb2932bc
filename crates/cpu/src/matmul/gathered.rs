//! Products whose left operand is read through tables of offsets, as the patches of an image can be.

use std::ops::Range;

use tenon_core::{Result, memory};

use super::micro::{GatheredStep, ROWS};
use super::number::narrowest_covering;
use super::{Matrix, MatrixMut, Number, Packed, Panels, pieces};

/// The rows and columns of the sums that are kept at a time. Both are whole numbers of any tile.
const BLOCK: [usize; 2] = [16 * ROWS, 64];

/// A matrix whose element `(i, k)` is `data[rows[i] + columns[k]]`.
#[derive(Clone, Copy)]
pub struct Gathered<'a, T> {
    data: &'a [T],
    rows: &'a [u32],
    columns: &'a [u32],
}

impl<'a, T: Number> Gathered<'a, T> {
    pub fn new(data: &'a [T], rows: &'a [u32], columns: &'a [u32]) -> Self {
        let farthest = |offsets: &[u32]| offsets.iter().copied().max().expect("it is not empty") as usize;
        assert!(farthest(rows) + farthest(columns) < data.len());
        Gathered { data, rows, columns }
    }

    /// Whether a right operand of so many columns keeps the kernels busy.
    pub fn suits(columns: usize) -> bool {
        let kernels = T::kernels().gathered;
        let (widest, rest) = (kernels[0].0, columns % kernels[0].0);
        let wasted = if rest == 0 { 0 } else { narrowest_covering(kernels, rest).0 - rest };
        columns >= widest.min(32) && 4 * wasted <= columns
    }

    /// `c = (self × b)ᵀ`, with a `bias` for each of its rows, on this thread.
    pub fn multiply_transposed(self, c: MatrixMut<'_, T>, bias: Option<&[T]>, b: &Packed<'_, T>) -> Result<()> {
        assert!((c.0.rows, c.0.columns, b.matrix.rows) == (b.matrix.columns, self.rows.len(), self.columns.len()));
        let mut sums = memory::scratch(BLOCK[0] * BLOCK[1])?;
        for columns in pieces(0..b.matrix.columns, BLOCK[1]) {
            let mut start = [T::default(); BLOCK[1]];
            if let Some(bias) = bias {
                start[..columns.len()].copy_from_slice(&bias[columns.clone()]);
            }
            for rows in pieces(0..self.rows.len(), BLOCK[0]) {
                self.add_up(&mut sums, &start, &self.rows[rows.clone()], b, columns.clone());
                let sums = Matrix::new(&sums, rows.len(), columns.len(), BLOCK[1]);
                MatrixMut(c.0.part(columns.clone(), rows)).assign(sums.transposed());
            }
        }
        Ok(())
    }

    /// Fills a block of `sums`. A short tile repeats its last row.
    fn add_up(self, sums: &mut [T], start: &[T; BLOCK[1]], rows: &[u32], b: &Packed<'_, T>, columns: Range<usize>) {
        let (kernels, sums) = (T::kernels().gathered, MatrixMut::new(sums, BLOCK[0], BLOCK[1], BLOCK[1]).0);
        let start = Matrix::new(start, BLOCK[0], BLOCK[1], 0);
        for inner in pieces(0..self.columns.len(), b.depth) {
            for panel in pieces(columns.clone(), kernels[0].0) {
                let (width, kernel) = narrowest_covering(kernels, panel.len());
                let left = panel.start - columns.start;
                let panel = b.ready(&inner, panel.start).expect("it is packed")[..inner.len() * width].as_ptr();
                for (top, strip) in (0..).step_by(ROWS).zip(rows.chunks(ROWS)) {
                    let [c, start] = [sums, if inner.start == 0 { start } else { sums }]
                        .map(|block| block.part(top..top + ROWS, left..left + width));
                    let rows = std::array::from_fn(|row| strip[row.min(strip.len() - 1)] as usize);
                    let rows = rows.map(|offset| self.data.as_ptr().wrapping_add(offset));
                    // SAFETY: the tile is within our block, and `new` checked the offsets.
                    unsafe { kernel(&GatheredStep { c, start, rows, columns: &self.columns[inner.clone()], panel }) };
                }
            }
        }
    }
}
