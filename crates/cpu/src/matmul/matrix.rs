//! Borrowed matrices.

use std::marker::PhantomData;
use std::ops::Range;

use tenon_core::{Element, Input, Result};

use super::{Factor, Number, Start, pieces};
use crate::parallel;
use crate::strided::Tile;

/// A matrix with any strides, counted in elements.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    pub(super) data: *const T,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) row_stride: isize,
    pub(super) column_stride: isize,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: a matrix is a shared borrow.
unsafe impl<T: Sync> Sync for Matrix<'_, T> {}

impl<'a, T: Copy> Matrix<'a, T> {
    /// Rows that begin `row_stride` apart in `data`.
    pub fn new(data: &'a [T], rows: usize, columns: usize, row_stride: usize) -> Self {
        assert!(rows == 0 || columns == 0 || (rows - 1) * row_stride + columns <= data.len());
        // SAFETY: the last element is within `data`.
        unsafe { Matrix::from_raw(data.as_ptr(), [rows, columns], [row_stride as isize, 1]) }
    }

    /// # Safety
    /// Every element must be readable for `'a`.
    pub unsafe fn from_raw(
        data: *const T,
        [rows, columns]: [usize; 2],
        [row_stride, column_stride]: [isize; 2],
    ) -> Self {
        Matrix { data, rows, columns, row_stride, column_stride, borrow: PhantomData }
    }

    pub fn transposed(self) -> Self {
        Matrix {
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
            ..self
        }
    }

    #[inline(always)]
    pub(super) fn at(self, row: usize, column: usize) -> *const T {
        self.data.wrapping_offset(row as isize * self.row_stride + column as isize * self.column_stride)
    }

    #[inline(always)]
    pub(crate) fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        Matrix { data: self.at(rows.start, columns.start), rows: rows.len(), columns: columns.len(), ..self }
    }

    #[inline(always)]
    pub(super) fn skip_columns(&mut self, count: usize) {
        *self = self.part(0..self.rows, count..self.columns);
    }

    /// A row of a matrix whose rows are contiguous.
    #[inline(always)]
    pub(crate) fn row(self, row: usize) -> &'a [T] {
        assert!(row < self.rows && self.columns > 0 && (self.column_stride == 1 || self.columns == 1));
        // SAFETY: these are elements of the matrix.
        unsafe { std::slice::from_raw_parts(self.at(row, 0), self.columns) }
    }

    fn tile(self) -> Tile {
        let width = size_of::<T>() as isize;
        let Matrix { rows, columns, row_stride, column_stride, .. } = self;
        Tile {
            data: self.data.cast_mut().cast(),
            rows,
            columns,
            row_stride: row_stride * width,
            column_stride: column_stride * width,
        }
    }
}

impl<'a, T: Element> Matrix<'a, T> {
    /// The `index`th matrix of a batch, counted row-major.
    #[inline(always)]
    pub(crate) fn of_batch(input: Input<'a>, index: usize) -> Self {
        Factor::of_batch(input, index).typed()
    }
}

/// A matrix to write, whose rows are contiguous.
pub struct MatrixMut<'a, T>(pub(super) Matrix<'a, T>);

impl<'a, T: Copy> MatrixMut<'a, T> {
    /// Rows that begin `row_stride` apart in `data`.
    pub fn new(data: &'a mut [T], rows: usize, columns: usize, row_stride: usize) -> Self {
        assert!(rows <= 1 || row_stride >= columns);
        Matrix::new(data, rows, columns, row_stride);
        // SAFETY: `Matrix::new` checked the extent.
        unsafe { MatrixMut::from_raw(data.as_mut_ptr(), rows, columns, row_stride) }
    }

    /// # Safety
    /// The elements must be distinct, writable and in no other use for `'a`.
    pub(crate) unsafe fn from_raw(data: *mut T, rows: usize, columns: usize, row_stride: usize) -> Self {
        // SAFETY: the caller's promise.
        MatrixMut(unsafe { Matrix::from_raw(data, [rows, columns], [row_stride as isize, 1]) })
    }
}

impl<T: Number> MatrixMut<'_, T> {
    pub(super) fn assign(&mut self, source: Matrix<'_, T>) {
        assert!(self.0.rows == source.rows && self.0.columns == source.columns);
        // SAFETY: two valid matrices of one shape and dtype, of which one is borrowed exclusively.
        unsafe { self.0.tile().assign(T::DTYPE, source.tile(), T::DTYPE) };
    }

    /// Copies `source`, which is best a transposed matrix, on the thread team if it is free.
    pub(crate) fn assign_shared(&mut self, source: Matrix<'_, T>) -> Result<()> {
        const BAND: usize = 32;
        let (whole, Matrix { rows, columns, .. }) = (self.0, source);
        assert!(whole.rows == rows && whole.columns == columns);
        let long = rows.max(columns);
        let short = rows.min(columns);
        parallel::ranges(long.div_ceil(BAND), BAND * short, |bands| {
            for band in pieces(bands.start * BAND..long.min(bands.end * BAND), BAND * (1 + 256 / short.max(1))) {
                let (down, across) = if rows > columns { (band, 0..columns) } else { (0..rows, band) };
                MatrixMut(whole.part(down.clone(), across.clone())).assign(source.part(down, across));
            }
            Ok(())
        })
    }

    /// Leaves only the start, as a product of no terms does.
    pub(super) fn reset(&mut self, start: Start<'_, T>) {
        let rows = self.0.rows;
        let columns = self.0.columns;
        let zero = T::default();
        // SAFETY: the elements are ours, and strides of zero read only `zero`.
        unsafe {
            if columns > 0 && !start.prepare(self.0, 0..rows, 0..columns) {
                self.assign(Matrix::from_raw(&zero, [rows, columns], [0, 0]));
            }
        }
    }
}
