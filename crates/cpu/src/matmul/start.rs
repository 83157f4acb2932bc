//! What a product is added to.

use std::ops::Range;

use super::{Matrix, Number};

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
    pub(super) fn transposed(self) -> Self {
        match self {
            Start::RowBias(bias) => Start::ColumnBias(bias),
            Start::ColumnBias(bias) => Start::RowBias(bias),
            other => other,
        }
    }

    pub(super) fn covers(self, c: Matrix<'_, T>) -> bool {
        match self {
            Start::RowBias(bias) => bias.len() >= c.rows,
            Start::ColumnBias(bias) => bias.len() >= c.columns,
            Start::Zero | Start::Destination => true,
        }
    }

    /// The start of the part of a product whose first element is `(row, column)`.
    #[inline(always)]
    pub(super) fn at(self, row: usize, column: usize) -> Self {
        match self {
            Start::RowBias(bias) => Start::RowBias(&bias[row..]),
            Start::ColumnBias(bias) => Start::ColumnBias(&bias[column..]),
            other => other,
        }
    }

    /// Writes the bias to a part of `c`, and says whether a product is to be added to that part or to overwrite it.
    ///
    /// # Safety
    /// The part must be writable and in no other use, and its rows contiguous.
    #[inline(always)]
    pub(super) unsafe fn prepare(self, c: Matrix<'_, T>, rows: Range<usize>, columns: Range<usize>) -> bool {
        // SAFETY: the caller's promise.
        let line = |row| unsafe { std::slice::from_raw_parts_mut(c.at(row, columns.start).cast_mut(), columns.len()) };
        match self {
            Start::Zero => return false,
            Start::Destination => {}
            Start::RowBias(bias) => rows.for_each(|row| line(row).fill(bias[row])),
            Start::ColumnBias(bias) => rows.for_each(|row| line(row).copy_from_slice(&bias[columns.clone()])),
        }
        true
    }
}
