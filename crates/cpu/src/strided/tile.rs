//! Moving a small two-dimensional piece of an operand.

use std::mem::MaybeUninit;

use tenon_core::{DType, with_width};

use super::cast_loop;
use super::transpose::transpose;

pub(crate) const BLOCK_BYTES: usize = 8 << 10;

/// Stack space for one operand's tile.
#[repr(align(64))]
pub(crate) struct Block(MaybeUninit<[u8; BLOCK_BYTES]>);

impl Block {
    pub const EMPTY: Block = Block(MaybeUninit::uninit());

    pub fn data(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

/// A rectangle of elements. Strides are in bytes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Tile {
    pub data: *mut u8,
    pub rows: usize,
    pub columns: usize,
    pub row_stride: isize,
    pub column_stride: isize,
}

impl Tile {
    /// One row.
    pub fn line(data: *const u8, columns: usize, column_stride: isize) -> Tile {
        Tile { data: data.cast_mut(), rows: 1, columns, row_stride: 0, column_stride }
    }

    /// A tile of this shape that lies row after row at `data`.
    pub fn packed_at(self, data: *mut u8, dtype: DType) -> Tile {
        let width = dtype.size() as isize;
        Tile { data, row_stride: self.columns as isize * width, column_stride: width, ..self }
    }

    pub fn has_packed_rows(self, dtype: DType) -> bool {
        self.columns == 1 || self.column_stride == dtype.size() as isize
    }

    pub fn is_packed(self, dtype: DType) -> bool {
        self.has_packed_rows(dtype) && (self.rows == 1 || self.row_stride == (self.columns * dtype.size()) as isize)
    }

    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> *mut u8 {
        self.data.wrapping_offset(row as isize * self.row_stride + column as isize * self.column_stride)
    }

    /// Copies `source`, of the same shape, into this tile.
    ///
    /// # Safety
    /// Both tiles hold valid elements of their dtypes and do not overlap. If the dtypes differ, each fits a [`Block`].
    #[inline]
    pub unsafe fn assign(self, dtype: DType, source: Tile, source_dtype: DType) {
        // SAFETY: the caller's promise.
        unsafe {
            if dtype == source_dtype {
                with_width!(dtype, T => self.copy_elements::<T>(source));
            } else {
                self.convert(dtype, source, source_dtype);
            }
        }
    }

    #[inline(never)]
    unsafe fn convert(self, dtype: DType, source: Tile, source_dtype: DType) {
        let (mut before, mut after) = (Block::EMPTY, Block::EMPTY);
        let from = if source.is_packed(source_dtype) { source } else { source.packed_at(before.data(), source_dtype) };
        let to = if self.is_packed(dtype) { self } else { self.packed_at(after.data(), dtype) };
        // SAFETY: `from` and `to` are packed, and are either the caller's tiles or blocks large enough for them.
        unsafe {
            if from != source {
                from.assign(source_dtype, source, source_dtype);
            }
            cast_loop(source_dtype, dtype)(to.data, from.data, self.rows * self.columns);
            if to != self {
                self.assign(dtype, to, dtype);
            }
        }
    }

    #[inline(never)]
    unsafe fn copy_elements<T: Copy>(self, source: Tile) {
        let width = size_of::<T>() as isize;
        let Tile { rows, columns, .. } = self;
        // SAFETY: every address is that of an element of one of the tiles.
        unsafe {
            let copy = |row, column| self.at(row, column).cast::<T>().write(source.at(row, column).cast::<T>().read());
            if columns < 8 && rows > columns {
                (0..columns).for_each(|column| (0..rows).for_each(|row| copy(row, column)));
            } else if self.column_stride == width && source.column_stride == width {
                (0..rows).for_each(|row| {
                    self.at(row, 0).copy_from_nonoverlapping(source.at(row, 0), columns * size_of::<T>())
                });
            } else if self.column_stride == width && source.column_stride == 0 {
                for row in 0..rows {
                    let value = source.at(row, 0).cast::<T>().read();
                    crate::vectorized!(
                        std::slice::from_raw_parts_mut(self.at(row, 0).cast::<T>(), columns).fill(value)
                    );
                }
            } else if self.column_stride == width && source.column_stride == -width {
                for row in 0..rows {
                    let to = std::slice::from_raw_parts_mut(self.at(row, 0).cast::<T>(), columns);
                    let from = std::slice::from_raw_parts(source.at(row, columns - 1).cast::<T>(), columns);
                    crate::vectorized!(to.iter_mut().zip(from.iter().rev()).for_each(|(to, &from)| *to = from));
                }
            } else {
                let transposed = self.column_stride == width && source.row_stride == width;
                let (done_rows, done_columns) =
                    if transposed { transpose(self, source, size_of::<T>()) } else { (0, 0) };
                for row in 0..rows {
                    (if row < done_rows { done_columns } else { 0 }..columns).for_each(|column| copy(row, column));
                }
            }
        }
    }
}
